//! Random federations under random interleavings, compared with a reference model.
//!
//! `PACER_SEEDS=1000..2000` chooses the seeds. A failure prints its seed and all that happened.

mod driver;
mod model;
mod script;

use driver::{Driver, Entry};
use fastrand::Rng;
use model::{Kind, Request, SEATS, Subject};
use pacer_rti_core::TimeType;
use script::{Call, Seen, Theme};
use std::cell::RefCell;
use std::rc::Rc;

fn start(rng: &mut Rng, time_type: TimeType, omissions: u32) -> Rc<Driver> {
    use Theme::*;
    let driver = Driver::new(time_type, rng.fork());
    let mut themes = vec![Advance, Advance, Advance, Event];
    for theme in [
        Event,
        Update,
        Update,
        Retraction,
        Roles,
        Objects,
        Ownership,
        Regions,
        Declarations,
        Membership,
        Saves,
    ] {
        let weight = if matches!(theme, Ownership | Regions) { 4 } else { 1 };
        themes.extend(std::iter::repeat_n(theme, if rng.bool() { weight } else { 0 }));
    }
    driver.themes.replace(themes);
    for who in 0..rng.usize(2..=SEATS) {
        driver.join(who);
        driver.enrol(who, omissions);
        if who < 2 {
            driver.call(who, Call::Register);
        }
    }
    driver
}

fn random_federation(mut rng: Rng, time_type: TimeType) {
    let driver = start(&mut rng, time_type, 5);
    driver.interruptions.set([0, 60, 20, 8][rng.usize(..4)]);
    for _ in 0..rng.usize(30..120) {
        driver.step(driver.anybody());
        if driver.one_in(30) {
            driver.settle();
        }
    }
    driver.finish();
}

/// What each federate has got since the history was `from` long.
fn callbacks(driver: &Driver, from: usize) -> [Vec<Seen>; SEATS] {
    let mut all = <[Vec<Seen>; SEATS]>::default();
    for &(who, entry) in &driver.history.borrow()[from..] {
        all[who].extend(if let Entry::Gets(seen) = entry { Some(seen) } else { None });
    }
    all
}

/// Saves at a random moment and goes on. Then does the same from the save, in a new execution.
fn restored_federation(mut rng: Rng, time_type: TimeType) {
    let first = start(&mut rng, time_type, 5);
    first.themes.borrow_mut().retain(|theme| !matches!(theme, Theme::Saves | Theme::Membership));
    (0..rng.usize(10..60)).for_each(|_| first.step(first.anybody()));
    let members: Vec<_> = first.model.borrow().joined().collect();
    first.call(0, Call::Save(None));
    for &who in &members {
        while first.poll(who) {}
        let target = first.model.borrow().member(who).time;
        if first.model.borrow().member(who).constraint != model::Mode::Off && !first.is_halted(who)
        {
            first
                .call(who, Call::Advance(Request { kind: Kind::Step, target, is_available: true }));
        }
    }
    first.conclude_halt(&members);

    let second = Driver::new(time_type, rng.fork());
    second.hub.conditions().saves.clone_from(&first.hub.conditions().saves);
    second.saved.replace(first.saved.take());
    second.themes.replace(first.themes.borrow().clone());
    members.iter().rev().for_each(|&who| assert!(second.join(who)));
    second.call(0, Call::Restore);
    second.conclude_halt(&members);

    let [original, restored] = [&first, &second].map(|driver| {
        let from = driver.history.borrow().len();
        driver.rng.replace(rng.clone());
        driver.take_in();
        for _ in 0..30 {
            driver.step(driver.anybody());
            driver.take_in();
        }
        driver.finish();
        callbacks(driver, from)
    });
    assert_eq!(original, restored, "a restore repeats the callbacks");
}

/// Federates whose calls depend on all that they have received, under two schedules.
fn repeated_federation(mut rng: Rng, time_type: TimeType) {
    let (count, script) = (rng.usize(2..=SEATS), rng.u64(..));
    let [one, other] = [(); 2].map(|()| {
        let driver = Driver::new(time_type, Rng::with_seed(script));
        let mut order: Vec<_> = (0..count).collect();
        rng.shuffle(&mut order);
        order.into_iter().for_each(|who| assert!(driver.join(who)));
        (0..count).for_each(|who| driver.enrol(who, 0));
        (0..count).for_each(|who| driver.call(who, Call::Register));
        driver.settle();
        let from = driver.history.borrow().len();
        let minds: Rc<[_]> =
            (0..SEATS as u64).map(|who| RefCell::new((Rng::with_seed(script ^ who), 12))).collect();
        let program = minds.clone();
        driver.program.replace(Some(Rc::new(move |driver, who| react(driver, who, &program[who]))));
        driver.rng.replace(rng.fork());
        driver.interruptions.set(12);
        for round in 0.. {
            assert!(round < 10_000, "time advances: the federates do not finish");
            if (0..count).all(|who| minds[who].borrow().1 < 0) {
                break;
            }
            driver.step(driver.anybody());
        }
        driver.interruptions.set(0);
        driver.settle();
        callbacks(&driver, from)
    });
    assert_eq!(one, other, "the same sequence whatever the interleaving");
}

/// Takes a callback, or makes the next of the calls that its `mind` has left.
fn react(driver: &Driver, who: usize, mind: &RefCell<(Rng, i32)>) {
    if !driver.is_ready(who) {
        return;
    }
    if driver.model.borrow().member(who).is_waiting() {
        if driver.poll(who)
            && let Some(&(_, Entry::Gets(Seen::Message { id: Some(id), .. }))) =
                driver.history.borrow().last()
        {
            let rng = &mut mind.borrow_mut().0;
            *rng = Rng::with_seed(rng.u64(..) ^ u64::from(id.0) << 8 ^ u64::from(id.1));
        }
        return;
    }
    let call = {
        let ((rng, left), model) = (&mut *mind.borrow_mut(), &mut *driver.model.borrow_mut());
        *left -= 1;
        let (time, floor, scale) = (model.member(who).time, model.floor(who), model.scale);
        let advance = |kind, target| Call::Advance(Request { kind, target, is_available: false });
        match (*left, rng.u8(..8), model.member(who).retractable.last()) {
            (..-1, ..) => return,
            (-1, ..) => advance(Kind::Step, scale.add(0, 1000)),
            (_, 0, _) => advance(Kind::Step, scale.add(time, rng.u64(..4))),
            (_, 1..3, _) => advance(Kind::NextMessage, scale.add(time, rng.u64(..10))),
            (_, 3, Some(&(id, _, message))) => Call::Retract(id, message),
            (_, choice, _) => Call::Send {
                id: model.next_id(who),
                subject: if choice < 6 {
                    Subject::Event
                } else {
                    Subject::Update(who, [true, false])
                },
                stamp: Some(scale.add(floor, rng.u64(..3))),
                is_regional: false,
            },
        }
    };
    driver.call(who, call);
}

#[test]
fn random_federations_agree_with_the_reference_model() {
    let seeds = std::env::var("PACER_SEEDS").unwrap_or("0..2000".into());
    let (first, end) = seeds.split_once("..").expect("PACER_SEEDS is a range, such as 0..1000");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut rng = Rng::with_seed(seed);
        let time_type = if rng.bool() { TimeType::Integer64 } else { TimeType::Float64 };
        let run = match seed % 10 {
            0 => restored_federation,
            1 => repeated_federation,
            _ => random_federation,
        };
        let outcome = std::panic::catch_unwind(|| run(rng, time_type));
        assert!(
            outcome.is_ok(),
            "seed {seed} failed; repeat it with PACER_SEEDS={seed}..{}",
            seed + 1
        );
    }
}
