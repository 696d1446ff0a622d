//! Runs real federates beside the model, and lets them interrupt each other within their services.

use super::model::*;
use super::script::*;
use crate::memory::{Hub, Point};
use crate::support::{Federate, hub, named};
use fastrand::Rng;
use pacer_fom::ResignAction;
use pacer_rti_core::{Address, Callback, Medium, Parcel, TimeType};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What a federate owes a save or a restore.
#[derive(Clone, Copy, Default, PartialEq)]
enum Duty {
    #[default]
    None,
    Wait,
    Begin,
    Save,
    Restore,
}

#[derive(Default)]
struct Seat {
    /// Borrowed while it is within a service.
    federate: RefCell<Option<Federate>>,
    /// Its process, also after its death until it is resigned.
    address: Cell<Option<Address>>,
    is_dead: Cell<bool>,
    /// The call that it is making, until that takes effect.
    call: Cell<Option<Call>>,
    duty: Cell<Duty>,
    /// Whether it has completed the current save or restore.
    is_complete: Cell<bool>,
}

#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "it is printed after a failure")]
pub enum Entry {
    Calls(Call),
    Commits,
    Returns(bool),
    Gets(Seen),
    Dies,
    IsBuried,
}

pub struct Driver {
    pub hub: Hub,
    pub model: RefCell<Model>,
    pub rng: RefCell<Rng>,
    /// One in so many points within a service lets others act, if not zero.
    pub interruptions: Cell<u32>,
    pub themes: RefCell<Vec<Theme>>,
    /// What a federate does in place of a random call.
    pub program: RefCell<Option<Rc<dyn Fn(&Driver, usize)>>>,
    pub history: RefCell<Vec<(usize, Entry)>>,
    /// The model as of the last complete save, and as of the last one that was written.
    completed: RefCell<Option<Model>>,
    pub saved: RefCell<Option<Model>>,
    is_save_requested: Cell<bool>,
    seats: [Seat; SEATS],
    /// How many more interruptions there may be, so that they end.
    budget: Cell<u32>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.history.borrow().iter().for_each(|(who, entry)| eprintln!("{who} {entry:?}"));
        }
    }
}

impl Driver {
    pub fn new(time_type: TimeType, mut rng: Rng) -> Rc<Self> {
        let hub = hub(time_type);
        hub.conditions().ring_capacity = [1, 2, usize::MAX][rng.usize(..3)];
        hub.conditions().snapshot_interval = rng.usize(4..40);
        let driver = Rc::new(Self {
            hub: hub.clone(),
            model: RefCell::new(Model::new(Scale(time_type))),
            rng: RefCell::new(rng),
            interruptions: Cell::new(0),
            themes: RefCell::default(),
            program: RefCell::default(),
            history: RefCell::new(Vec::with_capacity(512)),
            completed: RefCell::default(),
            saved: RefCell::default(),
            is_save_requested: Cell::new(false),
            seats: Default::default(),
            budget: Cell::new(40),
        });
        let weak = Rc::downgrade(&driver);
        hub.set_hook(move |address, point| {
            _ = weak.upgrade().map(|driver| driver.pass(address, point))
        });
        driver
    }

    pub fn one_in(&self, count: u32) -> bool {
        count > 0 && self.rng.borrow_mut().u32(..count) == 0
    }

    pub fn anybody(&self) -> usize {
        self.rng.borrow_mut().usize(..SEATS)
    }

    fn note(&self, who: usize, entry: Entry) {
        self.history.borrow_mut().push((who, entry));
    }

    fn busy(&self) -> [bool; SEATS] {
        self.seats.each_ref().map(|seat| seat.federate.try_borrow_mut().is_err())
    }

    fn has_theme(&self, theme: Theme) -> bool {
        self.themes.borrow().contains(&theme)
    }

    fn at(&self, address: Address) -> Option<usize> {
        self.seats.iter().position(|seat| seat.address.get() == Some(address))
    }

    fn pass(&self, address: Address, point: Point) {
        if point == Point::Access && self.interruptions.get() == 0 {
            return;
        }
        if let Some(dead) = if let Point::Buried(dead) = point { self.at(dead) } else { None } {
            self.note(dead, Entry::IsBuried);
            self.apply(dead, Call::Resign(ResignAction::CancelThenDeleteThenDivest));
        }
        let Some(who) = self.at(address).filter(|&who| !self.seats[who].is_dead.get()) else {
            return;
        };
        match (point, self.seats[who].call.get()) {
            (Point::Saved, _) => self.saved.borrow_mut().clone_from(&self.completed.borrow()),
            (Point::Appended | Point::Send, Some(_)) => self.commit(who),
            // A send is routed as of its last look at the log, which the model cannot see.
            (
                _,
                Some(
                    Call::Send { subject: Subject::Event | Subject::Update(..), .. }
                    | Call::Publish(false),
                ),
            ) => return,
            _ => {}
        }
        if self.one_in(self.interruptions.get()) && self.budget.get() > 0 {
            self.budget.set(self.budget.get() - 1);
            if self.has_theme(Theme::Membership) && self.one_in(20) && self.at(address).is_some() {
                return self.kill(who);
            }
            let steps = self.rng.borrow_mut().u8(1..7);
            (0..steps).for_each(|_| self.step(self.anybody()));
        }
    }

    /// The call that `who` is making takes effect now.
    fn commit(&self, who: usize) {
        let Some(call) = self.seats[who].call.take() else { return };
        self.note(who, Entry::Commits);
        let is_allowed = self.model.borrow().allows(who, call);
        assert_ne!(is_allowed, Some(false), "refuse what is not allowed: {who} did {call:?}");
        self.apply(who, call);
    }

    fn apply(&self, who: usize, call: Call) {
        let mut model = self.model.borrow_mut();
        model.apply(who, call, self.busy());
        match call {
            Call::Resign(_) => self.seats[who].address.set(None),
            Call::Save(_) | Call::Restore => {
                self.is_save_requested.set(matches!(call, Call::Save(_)));
                self.seats.iter().for_each(|seat| seat.is_complete.set(false));
            }
            Call::SaveComplete(true) | Call::RestoreComplete(true) => {
                self.seats[who].is_complete.set(true);
                if model.joined().all(|one| self.seats[one].is_complete.get()) {
                    self.is_save_requested.set(false);
                    match call {
                        Call::SaveComplete(_) => *self.completed.borrow_mut() = Some(model.clone()),
                        _ => *model = self.saved.borrow().clone().unwrap(),
                    }
                }
            }
            _ => {}
        }
    }

    fn kill(&self, who: usize) {
        self.note(who, Entry::Dies);
        self.seats[who].is_dead.set(true);
        self.hub.kill(self.seats[who].address.get().unwrap());
        self.model.borrow_mut().conclude(who, false);
    }

    /// Whether `who` is a living member that is not within a service.
    pub fn is_ready(&self, who: usize) -> bool {
        let seat = &self.seats[who];
        !seat.is_dead.get() && seat.address.get().is_some() && !self.busy()[who]
    }

    pub fn call(&self, who: usize, call: Call) {
        if !self.is_ready(who) {
            return;
        }
        let (seat, model) = (&self.seats[who], || self.model.borrow());
        let mut federate = seat.federate.borrow_mut();
        self.note(who, Entry::Calls(call));
        seat.call.set(Some(call));
        let region = model().member(who).region;
        let is_allowed = model().allows(who, call);
        // These show in no record, and the others can tell before they return.
        let is_early =
            matches!(call, Call::Advance(_) | Call::Lookahead(_)) && is_allowed == Some(true);
        if is_early {
            self.commit(who);
        }
        let answer = perform(federate.as_mut().unwrap(), who, region.as_slice(), call);
        self.note(who, Entry::Returns(answer.is_ok()));
        if seat.is_dead.get() {
            return seat.call.set(None);
        }
        match answer {
            Ok(answer) => {
                // A report on a save or restore that has failed meanwhile adds no record.
                if model().members[who].is_some() && is_allowed.is_some() {
                    self.commit(who);
                }
                match (answer, call) {
                    (Answer::Region(region), _) => {
                        self.model.borrow_mut().member_mut(who).region = Some(region)
                    }
                    (Answer::Sent(Some(message)), Call::Send { id, stamp, .. }) => {
                        self.model.borrow_mut().note_handle(id, stamp.unwrap(), message)
                    }
                    _ => {}
                }
            }
            Err(error) => {
                let is_right = seat.call.get().is_some() && model().allows(who, call) != Some(true);
                assert!(is_right, "accept what is allowed: {who} got {error} for {call:?}");
            }
        }
        seat.call.set(None);
        self.model.borrow_mut().conclude(who, true);
    }

    /// Whether `who` is a member afterwards.
    pub fn join(&self, who: usize) -> bool {
        let seat = &self.seats[who];
        let mut slot = seat.federate.borrow_mut();
        *slot = None;
        let federate = slot.insert(self.hub.open().unwrap());
        // Opening has resigned its predecessor, if that was dead.
        assert!(seat.address.get().is_none(), "the dead are resigned: {who} is not");
        self.note(who, Entry::Calls(Call::Join));
        seat.address.set(Some(federate.medium().address()));
        seat.is_dead.set(false);
        seat.duty.take();
        seat.call.set(Some(Call::Join));
        _ = federate.join(&named(&"abcd"[who..=who]));
        if seat.call.take().is_some() {
            seat.address.set(None);
            *slot = None;
        }
        drop(slot);
        self.is_ready(who)
    }

    /// Makes the declarations and takes up the roles that most federates start with.
    pub fn enrol(&self, who: usize, omissions: u32) {
        let lookahead = self.rng.borrow_mut().u64(..4);
        let subscribe = |topic| Call::Subscribe { topic, is_regional: false, is_on: true };
        self.call(who, Call::PublishEvents);
        let mut calls = [
            Call::Publish(true),
            subscribe(EVENT),
            subscribe(POSITION),
            subscribe(FUEL),
            Call::Regulate(lookahead),
            Call::Constrain,
        ];
        self.rng.borrow_mut().shuffle(&mut calls);
        calls.into_iter().filter(|_| !self.one_in(omissions)).for_each(|call| self.call(who, call));
    }

    /// Takes one callback. False if there is none.
    pub fn poll(&self, who: usize) -> bool {
        if !self.is_ready(who) {
            return false;
        }
        let (seat, mut parcel) = (&self.seats[who], Parcel::default());
        let mut federate = seat.federate.borrow_mut();
        let callback = federate.as_mut().unwrap().next_callback(&mut parcel);
        if seat.is_dead.get() {
            return true;
        }
        let (callback, mut model) = (callback.unwrap(), self.model.borrow_mut());
        for seen in callback
            .iter()
            .flat_map(|callback| translate(Scale(federate.as_ref().unwrap().time_type()), callback))
        {
            self.note(who, Entry::Gets(seen));
            model.observe(who, seen);
        }
        model.conclude(who, true);
        seat.duty.set(match callback {
            None => return false,
            Some(Callback::InitiateFederateSave { .. }) => Duty::Begin,
            Some(Callback::FederationRestoreBegun) => Duty::Wait,
            Some(Callback::InitiateFederateRestore { .. }) => Duty::Restore,
            _ if !federate.as_ref().unwrap().is_saving_or_restoring() => Duty::None,
            _ => return true,
        });
        true
    }

    /// Does the next part of a save or restore, and fails one in so many. False if there is none.
    fn do_duty(&self, who: usize, failures: u32) -> bool {
        let (call, next) = match self.seats[who].duty.get() {
            _ if !self.is_ready(who) => return false,
            Duty::None | Duty::Wait => return false,
            Duty::Begin => (Call::SaveBegun, Duty::Save),
            Duty::Save => (Call::SaveComplete(!self.one_in(failures)), Duty::Wait),
            Duty::Restore => (Call::RestoreComplete(!self.one_in(failures)), Duty::Wait),
        };
        self.call(who, call);
        self.seats[who].duty.set(next);
        true
    }

    pub fn is_halted(&self, who: usize) -> bool {
        self.seats[who].duty.get() != Duty::None
    }

    /// Takes `members` through a save or restore, and no further than the callback that ends it.
    pub fn conclude_halt(&self, members: &[usize]) {
        for is_halted in [true, false] {
            for round in 0.. {
                assert!(round < 1000, "saves and restores conclude: this one does not");
                let mut left =
                    members.iter().filter(|&&who| self.is_halted(who) != is_halted).peekable();
                if left.peek().is_none() {
                    break;
                }
                left.for_each(|&who| _ = self.do_duty(who, 0) || self.poll(who));
            }
        }
    }

    /// Lets `who` do one thing.
    pub fn step(&self, who: usize) {
        let program = self.program.borrow().clone();
        if self.busy()[who] {
        } else if let Some(program) = program {
            program(self, who);
        } else if !self.is_ready(who) {
            if self.has_theme(Theme::Membership) && self.one_in(4) && self.join(who) {
                self.enrol(who, 5);
            }
        } else if self.has_theme(Theme::Membership) && self.one_in(100) {
            self.kill(who);
        } else if self.seats[who].duty.get() != Duty::None {
            _ = self.do_duty(who, 20) || self.poll(who);
        } else if self.one_in(3) {
            while self.poll(who) && !self.one_in(4) {}
        } else {
            let is_alone = self.busy() == [false; SEATS];
            let call = {
                let (rng, themes) = (&mut *self.rng.borrow_mut(), self.themes.borrow());
                choose(
                    &mut self.model.borrow_mut(),
                    who,
                    *rng.choice(&*themes).unwrap(),
                    is_alone,
                    rng,
                )
            };
            match call {
                Some(call) => self.call(who, call),
                None => _ = self.poll(who),
            }
        }
    }

    /// Delivers all that the RTI has, and checks that the model has no more.
    pub fn settle(&self) {
        let interruptions = self.interruptions.take();
        for round in 0.. {
            assert!(round < 1000, "time advances: the federates keep each other busy");
            let before = (self.hub.traffic(), self.history.borrow().len());
            (0..SEATS).for_each(|who| while self.poll(who) || self.do_duty(who, 0) {});
            if before == (self.hub.traffic(), self.history.borrow().len()) {
                break;
            }
        }
        for who in (0..SEATS).filter(|&who| self.is_ready(who)) {
            assert!(
                self.seats[who].duty.get() == Duty::None,
                "saves and restores conclude: {who} waits"
            );
            self.model.borrow().check_idle(who, self.is_save_requested.get());
            self.check_owners(who);
        }
        self.interruptions.set(interruptions);
    }

    fn check_owners(&self, who: usize) {
        let mut federate = self.seats[who].federate.borrow_mut();
        for (index, object) in self.model.borrow().objects.iter().enumerate() {
            for (holding, attribute) in object.holdings.iter().zip(attribute_handles()) {
                if object.is_live() && object.known[who] == Knowledge::Known {
                    let owns = federate
                        .as_mut()
                        .unwrap()
                        .is_attribute_owned_by_federate(handle(index), attribute);
                    assert_eq!(
                        owns.unwrap(),
                        holding.owner == Some(who),
                        "one owner: {who} about {index}"
                    );
                }
            }
        }
    }

    /// Has everybody take in what has come, and then what the others made of it. That leaves
    /// nothing to depend on who looked when.
    pub fn take_in(&self) {
        for who in (0..SEATS).chain(0..SEATS).filter(|&who| self.is_ready(who)) {
            _ = self.seats[who].federate.borrow_mut().as_mut().unwrap().query_galt();
        }
    }

    /// Has all ask for one time beyond everything so far, and checks that they get there.
    pub fn finish(&self) {
        self.interruptions.set(0);
        self.settle();
        let living = || (0..SEATS).filter(|&who| self.is_ready(who));
        let time_of = |who| self.model.borrow().member(who).time;
        let target = self.model.borrow().scale.add(0, 100_000);
        while living().any(|who| time_of(who) < target) {
            let idle: Vec<_> = living()
                .filter(|&who| {
                    time_of(who) < target && !self.model.borrow().member(who).is_waiting()
                })
                .collect();
            assert!(!idle.is_empty(), "time advances: everybody waits");
            for who in idle {
                let kind = if self.one_in(2) { Kind::Step } else { Kind::NextMessage };
                self.call(who, Call::Advance(Request { kind, target, is_available: false }));
            }
            self.settle();
        }
    }
}
