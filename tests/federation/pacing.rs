//! Deadlines come from the formula. No load can make a frame early, so only that is asserted.

use crate::peer::Peer;
use crate::rig::{Rig, plan, run_frames};
use crate::site::{Process, Site, eventually, hold, say};
use pacer_rt_clock::clock::now_ns;
use pacer_rti::manager::Order;
use pacer_rti::{Exception, Frame, FrameLoop, Phase, Plan, Scale, TimeType, Timebase};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

/// Checks that frames are numbered without a gap and that none is early, and says their count.
fn keep_time(site: &Site, name: &str, check: impl Fn(Frame)) {
    let (mut first_tie, mut next) = (None, 0);
    let count = run_frames(&mut Peer::join(site, name), |peer, frame| {
        let (now, tie) = (now_ns(), peer.rti.schedule().tie);
        assert_eq!(*first_tie.get_or_insert(tie), tie, "the schedule has drifted");
        let elapsed_ns = peer.rti.plan().unwrap().timebase.elapsed_ns(frame.time);
        assert!(now >= tie.wall0 + (elapsed_ns as f64 * tie.pace) as u64, "{frame:?} is early");
        assert_eq!(frame.number, next);
        next += 1;
        check(frame);
    });
    say(count);
}

fn run_to_end(site: &Site, plan: Plan, federate: impl FnOnce() -> Process) -> (u64, String) {
    let mut rig = Rig::new(site, plan);
    let mut federate = federate();
    rig.reach(Phase::PostProcessing);
    (rig.manager.reading().steps, federate.hear())
}

#[test]
fn hundred_thousand_frames_are_exactly_that_many_steps_on_one_formula() {
    let site = Site::new();
    let plan = Plan { scale: Scale::Real(100.0), ..plan(&site, Some(100_000), &[("a", "1ms")]) };
    let federate = || site.spawn("a", |site, name| keep_time(site, name, |_| {}));
    assert_eq!(run_to_end(&site, plan, federate), (100_000, "100000".into()));
}

#[test]
fn every_step_is_exact_when_time_starts_at_1_6e9_seconds() {
    for time_type in [TimeType::Integer64, TimeType::Float64] {
        let site = Site::new();
        let timebase = Timebase::new(time_type, None, Duration::from_secs(1_600_000_000));
        let plan = Plan { timebase, ..plan(&site, Some(300), &[("a", "1ms")]) };
        let federate = || {
            site.spawn("a", |site, name| {
                keep_time(site, name, |frame| {
                    let float = (1.6e9 + frame.number as f64 / 1e3).into();
                    let integer = (1_600_000_000_000_000 + frame.number as i64 * 1000).into();
                    assert!([float, integer].contains(&frame.time), "{frame:?}");
                })
            })
        };
        assert_eq!(run_to_end(&site, plan, federate), (300, "300".into()));
    }
}

#[test]
pub fn federates_of_three_rates_each_get_their_own_deadlines() {
    let site = Site::new();
    let rates = [("60", "60Hz"), ("120", "120Hz"), ("1000", "1000Hz")];
    let mut rig = Rig::new(&site, plan(&site, Some(1000), &rates));
    let federates = rates.map(|(name, _)| {
        site.spawn(name, |site, name| {
            let rate: f64 = name.parse().unwrap();
            keep_time(site, name, |frame| {
                assert_eq!(frame.time.as_i64(), (frame.number as f64 * 1e6 / rate).round() as i64);
            })
        })
    });
    rig.reach(Phase::PostProcessing);
    assert_eq!(federates.map(|mut federate| federate.hear()), ["60", "120", "1000"]);
}

/// Halts a rig for many periods, does `meanwhile`, and resumes it.
fn assert_no_burst(meanwhile: impl FnOnce(&mut Rig)) {
    const PERIOD_NS: u64 = 1_000_000;
    let site = Site::new();
    let mut rig = Rig::new(&site, plan(&site, None, &[("a", "1ms")]));
    let mut federate = site.spawn("a", |site, name| {
        let mut instants = Vec::new();
        run_frames(&mut Peer::join(site, name), |_, _| instants.push(now_ns()));
        instants.into_iter().chain([u64::MAX]).for_each(say);
    });
    rig.until(|rig| rig.manager.reading().steps > 10);
    rig.manager.order(Order::Freeze);
    rig.reach(Phase::Frozen);
    meanwhile(&mut rig);
    std::thread::sleep(Duration::from_millis(300));
    let (resumed_at, steps) = (now_ns(), rig.manager.reading().steps);
    rig.manager.order(Order::Resume);
    rig.until(|rig| rig.manager.reading().steps > steps + 20);
    rig.manager.order(Order::Stop);
    rig.reach(Phase::PostProcessing);
    let instants = std::iter::repeat_with(|| federate.hear().parse().unwrap());
    let later: Vec<u64> =
        instants.take_while(|&at| at != u64::MAX).filter(|&at| at > resumed_at).collect();
    assert!(later.len() >= 20);
    // The frame that it halted on may have been granted late, after the resumption.
    for (periods, at) in (0..).zip(later) {
        assert!(at >= resumed_at + periods * PERIOD_NS, "frame {periods} came in a burst");
    }
}

#[test]
pub fn frames_come_without_a_burst_after_a_freeze() {
    assert_no_burst(|_| {});
}

#[test]
pub fn frames_come_without_a_burst_after_a_restore() {
    assert_no_burst(|rig| {
        rig.manager.federate_mut().request_federation_save("here", None).unwrap();
        rig.until(|rig| rig.saves == 1);
        rig.manager.order(Order::Step(50));
        let steps = rig.manager.reading().steps;
        rig.until(|rig| rig.manager.reading().steps >= steps + 50);
        rig.reach(Phase::Frozen);
        rig.manager.federate_mut().request_federation_restore("here").unwrap();
        rig.until(|rig| {
            let schedule = rig.manager.federate().schedule();
            schedule.era == 1 && schedule.is_started
        });
    });
}

static IS_CLOCK_ERRATIC: AtomicBool = AtomicBool::new(false);

/// Stands in for the C library's function, so that one process can have its system clock set.
#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_int {
    type Real = extern "C" fn(libc::clockid_t, &mut libc::timespec) -> libc::c_int;
    static REAL: LazyLock<Real> = LazyLock::new(|| {
        // SAFETY: the C library defines the function with that signature.
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"clock_gettime".as_ptr())) }
    });
    static SHIFT_S: AtomicI64 = AtomicI64::new(86_400);
    let result = REAL(clock, time);
    if IS_CLOCK_ERRATIC.load(Relaxed) && [libc::CLOCK_REALTIME, libc::CLOCK_TAI].contains(&clock) {
        time.tv_sec += SHIFT_S.fetch_xor(-1, Relaxed);
    }
    result
}

#[test]
fn setting_the_system_clock_has_no_effect() {
    let site = Site::new();
    let manager = site.spawn("manager", |site, _| {
        IS_CLOCK_ERRATIC.store(true, Relaxed);
        assert!((0..2).any(|_| SystemTime::now().elapsed().is_err()), "the clock must jump");
        let federate = || {
            site.spawn("a", |site, name| {
                IS_CLOCK_ERRATIC.store(true, Relaxed);
                keep_time(site, name, |_| {});
            })
        };
        let plan = plan(site, Some(200), &[("a", "1ms")]);
        assert_eq!(run_to_end(site, plan, federate), (200, "200".into()));
    });
    manager.finish();
}

#[test]
fn nobody_runs_free_when_the_time_master_dies() {
    let site = Site::new();
    let manager = site.spawn("manager", |site, _| {
        let mut rig = Rig::new(site, plan(site, None, &[("a", "1ms")]));
        say("created");
        rig.until(|rig| rig.manager.reading().steps > 10);
        hold();
    });
    let mut manager = Some(manager.heard("created"));
    let mut peer = Peer::join(&site, "a");
    let mut frames = FrameLoop::new(&mut peer.rti).unwrap();
    let error = loop {
        match frames.next(&mut peer.rti, |_, _| {}) {
            Ok(Some(frame)) if frame.number == 20 => manager.take().unwrap().kill(),
            Ok(frame) => assert!(frame.unwrap().number <= 22),
            Err(error) => break error,
        }
    };
    assert_eq!(error.exception(), Exception::NotConnected);
    assert!(error.cause().contains("time master is lost"), "{error}");
    drop(peer);
    eventually(|| site.files().is_empty());
}
