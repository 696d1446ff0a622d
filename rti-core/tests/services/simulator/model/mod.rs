//! The reference model: one central RTI that knows everything at once.
//!
//! It says which calls are allowed and which callbacks are owed. Each check names its rule first.

mod messages;
mod objects;
mod time;

use super::script::{Call, Seen};
use messages::Letter;
pub use messages::{Id, Subject};
pub use objects::{Knowledge, News, Object, Step};
use pacer_rti_core::MessageRetractionHandle;
pub use time::{Kind, Mode, Request, Scale};

pub const SEATS: usize = 4;
/// The attributes, and what can be subscribed to.
pub const POSITION: usize = 0;
pub const FUEL: usize = 1;
pub const PRIVILEGE: usize = 2;
pub const EVENT: usize = 2;

pub type Range = (u64, u64);

#[derive(Clone, Copy, Default)]
pub struct Interest {
    pub is_everywhere: bool,
    pub is_regional: bool,
}

#[derive(Clone, Default)]
pub struct Member {
    pub time: u64,
    pub regulation: Mode,
    pub constraint: Mode,
    pub is_asynchronous: bool,
    pub lookahead: u64,
    /// The lowest stamp that it has promised to send, and the lowest that it can still receive.
    pub promise: u64,
    pub accepts: u64,
    pub request: Option<Request>,
    /// The lowest stamp that its pending flush has delivered.
    flushed: Option<u64>,

    pub is_publishing: bool,
    pub interests: [Interest; 3],
    /// Its one region, and that region's committed range.
    pub region: Option<pacer_rti_core::RegionHandle>,
    pub range: Option<Range>,

    letters: Vec<Letter>,
    received: Vec<Id>,
    pub retractable: Vec<(Id, u64, MessageRetractionHandle)>,
    owed: Vec<Seen>,
}

#[derive(Clone)]
pub struct Model {
    pub scale: Scale,
    pub members: [Option<Member>; SEATS],
    /// By handle, less one.
    pub objects: Vec<Object>,
    serials: [u8; SEATS],
    /// Messages whose sender is still within the service.
    in_flight: Vec<Letter>,
}

impl Model {
    pub fn new(scale: Scale) -> Self {
        let (members, objects, serials, in_flight) = Default::default();
        Self { scale, members, objects, serials, in_flight }
    }

    pub fn member(&self, who: usize) -> &Member {
        self.members[who].as_ref().unwrap()
    }

    pub fn member_mut(&mut self, who: usize) -> &mut Member {
        self.members[who].as_mut().unwrap()
    }

    pub fn joined(&self) -> impl Iterator<Item = usize> + use<> {
        let is_joined = self.members.each_ref().map(Option::is_some);
        (0..SEATS).filter(move |&who| is_joined[who])
    }

    pub fn next_id(&mut self, who: usize) -> Id {
        self.serials[who] += 1;
        (who as u8, self.serials[who])
    }

    /// Whether the RTI must accept `call` now. None if the model has no opinion.
    pub fn allows(&self, who: usize, call: Call) -> Option<bool> {
        let Some(me) = &self.members[who] else { return None };
        let is_granted = me.request.is_none();
        Some(match call {
            Call::Resign(action) => self.may_resign(who, action),
            Call::Regulate(_) => me.regulation == Mode::Off && is_granted,
            Call::Constrain => me.constraint == Mode::Off && is_granted,
            Call::StopRegulating => me.regulation == Mode::On,
            Call::StopConstraint => me.constraint == Mode::On,
            Call::Lookahead(_) => me.regulation == Mode::On && is_granted,
            Call::Advance(request) => !me.is_waiting() && request.target >= me.time,
            // The RTI may have forgotten who owned a deleted instance.
            Call::Send { subject: Subject::Update(object, _), .. }
                if self.objects[object].is_past_for(who) =>
            {
                return None;
            }
            Call::Send { subject, stamp, .. } => self.may_send(who, subject, stamp),
            Call::Retract(id, _) => {
                let is_it = |sent: &(Id, u64, _)| sent.0 == id && sent.1 > self.floor(who);
                me.retractable.iter().any(is_it)
            }
            Call::Register => me.is_publishing,
            Call::Publish(is_on) => is_on || !self.is_bidding(who),
            Call::Transfer(object, attribute, step) => {
                self.may_transfer(who, object, attribute, step)
            }
            Call::Associate(object, _) => self.objects[object].known[who] == Knowledge::Known,
            Call::Asynchronous(_) | Call::Subscribe { .. } | Call::CreateRegion | Call::Move(_) => {
                true
            }
            _ => return None,
        })
    }

    /// `busy` says who is in the middle of a service, and may not have seen this one yet.
    pub fn apply(&mut self, who: usize, call: Call, busy: [bool; SEATS]) {
        match call {
            Call::Join => {
                let letters = self.in_flight.iter().map(Letter::uncertain).collect();
                self.members[who] = Some(Member { letters, ..Member::default() });
            }
            Call::Resign(action) => {
                self.abandon(who, action);
                self.members[who] = None;
                if self.joined().next().is_none() {
                    self.objects.iter_mut().for_each(Object::vanish);
                }
            }
            Call::Regulate(lookahead) => {
                let me = self.member_mut(who);
                (me.regulation, me.lookahead, me.promise) = (Mode::Pending, lookahead, 0);
            }
            Call::StopRegulating => {
                self.member_mut(who).regulation = Mode::Off;
                self.member_mut(who).retractable.clear();
            }
            Call::Constrain => self.set_constraint(who, Mode::Pending),
            Call::StopConstraint => self.set_constraint(who, Mode::Off),
            Call::Lookahead(lookahead) => {
                self.member_mut(who).lookahead = lookahead;
                self.promise(who, self.member(who).time, true);
            }
            Call::Asynchronous(is_on) => self.member_mut(who).is_asynchronous = is_on,
            Call::Advance(request) => self.request(who, request),
            Call::Send { id, subject, stamp, is_regional } => {
                self.send(id, subject, stamp, is_regional)
            }
            Call::Retract(id, _) => self.retract(id, busy),
            Call::Publish(is_on) => self.publish(who, is_on),
            Call::Subscribe { topic, is_regional, is_on } => {
                let interest = &mut self.member_mut(who).interests[topic];
                *if is_regional {
                    &mut interest.is_regional
                } else {
                    &mut interest.is_everywhere
                } = is_on;
                self.doubt_unwanted(who);
            }
            Call::Move(range) => self.member_mut(who).range = Some(range),
            Call::Register => self.register(who),
            Call::Transfer(object, attribute, step) => self.transfer(who, object, attribute, step),
            Call::Associate(object, is_on) => self.associate(who, object, is_on),
            _ => {}
        }
        self.discover();
    }

    /// Checks a callback, and takes it as delivered.
    pub fn observe(&mut self, who: usize, seen: Seen) {
        match seen {
            Seen::Message { id, subject, stamp, is_ordered } => {
                self.deliver(who, id, subject, stamp, is_ordered)
            }
            Seen::Grant(time) => self.grant(who, time),
            Seen::Regulating(time) => self.start_regulating(who, time),
            Seen::Constrained(time) => self.start_constraint(who, time),
            _ => {
                let owed = &mut self.member_mut(who).owed;
                let index = owed.iter().position(|&owed| owed == seen);
                owed.remove(
                    index.unwrap_or_else(|| panic!("only owed callbacks: {who} got {seen:?}")),
                );
                if let Seen::Discover(object) = seen {
                    self.objects[object].known[who] = Knowledge::Known;
                }
            }
        }
    }

    /// Checks that nothing is due to a federate that the RTI has nothing for.
    pub fn check_idle(&self, who: usize, is_save_requested: bool) {
        let owed = &self.member(who).owed;
        assert!(owed.is_empty(), "every owed callback: {who} lacks {owed:?}");
        self.check_received_all(who);
        if !is_save_requested {
            self.check_must_wait(who);
        }
    }
}
