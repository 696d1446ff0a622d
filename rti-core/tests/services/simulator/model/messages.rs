//! Who is owed which message.

use super::{
    EVENT, FUEL, Kind, Knowledge, Member, Mode, Model, POSITION, PRIVILEGE, Range, SEATS, Seen,
};
use pacer_rti_core::MessageRetractionHandle;

/// A message's sender and number, which it carries as its tag.
pub type Id = (u8, u8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Event,
    /// An object, and whether position and fuel are in it.
    Update(usize, [bool; 2]),
    Removal(usize),
}

/// One federate's copy of an event, a removal, or one attribute of an update.
#[derive(Clone, Copy, Debug)]
pub(super) struct Letter {
    id: Id,
    subject: Subject,
    stamp: Option<u64>,
    is_sent_ordered: bool,
    is_ordered: bool,
    /// False if the standard leaves open whether it comes, as after a race with a declaration.
    is_certain: bool,
    is_retracted: bool,
    /// Whether it had arrived when its recipient last asked to advance.
    was_queued: bool,
}

impl Subject {
    fn parts(self) -> impl Iterator<Item = Self> {
        let parts = match self {
            Self::Update(object, has) => [
                has[POSITION].then_some(Self::Update(object, [true, false])),
                has[FUEL].then_some(Self::Update(object, [false, true])),
            ],
            whole => [Some(whole), None],
        };
        parts.into_iter().flatten()
    }

    fn topic(self) -> Option<usize> {
        match self {
            Self::Event => Some(EVENT),
            Self::Update(_, has) => Some(if has[POSITION] { POSITION } else { FUEL }),
            Self::Removal(_) => None,
        }
    }

    fn object(self) -> Option<usize> {
        match self {
            Self::Event => None,
            Self::Update(object, _) | Self::Removal(object) => Some(object),
        }
    }
}

impl Letter {
    pub fn uncertain(&self) -> Self {
        Self { is_certain: false, ..*self }
    }
}

impl Member {
    /// What it is certain to get in time stamp order, with the stamp and whether it was queued.
    pub(super) fn queue(&self) -> impl Iterator<Item = (Id, u64, bool)> {
        let ordered = self.letters.iter().filter(|letter| letter.is_certain && letter.is_ordered);
        ordered.map(|letter| (letter.id, letter.stamp.unwrap(), letter.was_queued))
    }

    fn subscribes(&self, topic: usize) -> bool {
        self.interests[topic].is_everywhere || self.interests[topic].is_regional
    }

    pub(super) fn is_reached(&self, topic: usize, sent: Option<Range>) -> bool {
        let overlaps = |(sent, wanted): (Range, Range)| {
            (sent.0..sent.1).any(|x| (wanted.0..wanted.1).contains(&x))
        };
        self.interests[topic].is_everywhere
            || self.interests[topic].is_regional && sent.zip(self.range).is_none_or(overlaps)
    }

    fn takes_receive_order(&self) -> bool {
        self.constraint != Mode::On || self.is_asynchronous || self.is_waiting()
    }
}

impl Model {
    fn is_sent_ordered(&self, who: usize, subject: Subject, stamp: Option<u64>) -> bool {
        stamp.is_some() && self.member(who).regulation == Mode::On && subject.topic() != Some(FUEL)
    }

    pub(super) fn may_send(&self, who: usize, subject: Subject, stamp: Option<u64>) -> bool {
        let is_timely =
            !self.is_sent_ordered(who, subject, stamp) || stamp >= Some(self.floor(who));
        let Some(object) = subject.object().map(|object| &self.objects[object]) else {
            return is_timely;
        };
        let owns = |attribute: usize| object.holdings[attribute].owner == Some(who);
        object.known[who] == Knowledge::Known
            && match subject {
                Subject::Removal(_) => object.is_live() && owns(PRIVILEGE) && is_timely,
                _ => subject.parts().all(|part| owns(part.topic().unwrap())) && is_timely,
            }
    }

    pub(super) fn send(&mut self, id: Id, whole: Subject, stamp: Option<u64>, is_regional: bool) {
        let who = usize::from(id.0);
        if whole.object().is_some_and(|object| self.objects[object].is_past_for(who)) {
            return;
        }
        for subject in whole.parts() {
            let is_sent_ordered = self.is_sent_ordered(who, subject, stamp);
            let [is_ordered, is_certain, is_retracted, was_queued] = [false; 4];
            let letter = Letter {
                id,
                subject,
                stamp,
                is_sent_ordered,
                is_ordered,
                is_certain,
                is_retracted,
                was_queued,
            };
            let range = match subject {
                Subject::Update(object, _) => self.update_range(object, subject.topic().unwrap()),
                _ => self.member(who).range.filter(|_| is_regional),
            };
            let object = subject.object().map(|object| self.objects[object]);
            // Moving the regions of a deleted instance need have no effect.
            let is_vague = range.is_some() && object.is_some_and(|object| !object.is_live());
            for other in self.joined().filter(|&other| other != who) {
                let reader = self.member_mut(other);
                let is_reached =
                    subject.topic().is_none_or(|topic| reader.is_reached(topic, range));
                if !is_reached && !is_vague && reader.subscribes(subject.topic().unwrap()) {
                    continue;
                }
                let is_known = object.is_none_or(|object| object.known[other] != Knowledge::None);
                let is_placed =
                    (reader.constraint, reader.regulation) != (Mode::Pending, Mode::Pending);
                reader.letters.push(Letter {
                    is_ordered: is_sent_ordered
                        && reader.constraint != Mode::Off
                        && stamp >= Some(reader.time),
                    is_certain: is_reached && is_known && is_placed && !is_vague,
                    ..letter
                });
            }
            match subject {
                Subject::Removal(object) => self.delete(who, object, is_sent_ordered.then_some(id)),
                _ => self.in_flight.push(letter),
            }
            if let Some(object) = subject.object().filter(|_| is_sent_ordered) {
                self.objects[object].last_stamp = self.objects[object].last_stamp.max(stamp);
            }
        }
    }

    /// The service of `who` has returned, or it has died within it.
    pub fn conclude(&mut self, who: usize, is_alive: bool) {
        for sent in self.in_flight.extract_if(.., |sent| usize::from(sent.id.0) == who) {
            let letters = self.members.iter_mut().flatten().flat_map(|member| &mut member.letters);
            letters
                .filter(|letter| letter.id == sent.id)
                .for_each(|letter| letter.is_certain &= is_alive);
        }
        if let Some(me) = &mut self.members[who] {
            me.letters.retain(|letter| !letter.is_retracted);
        }
    }

    pub fn note_handle(&mut self, id: Id, stamp: u64, handle: MessageRetractionHandle) {
        self.member_mut(id.0.into()).retractable.push((id, stamp, handle));
    }

    pub(super) fn retract(&mut self, id: Id, busy: [bool; SEATS]) {
        let sender = self.member_mut(id.0.into());
        let index = sender.retractable.iter().position(|sent| sent.0 == id).unwrap();
        sender.retractable.remove(index);
        for who in self.joined() {
            let reader = self.member_mut(who);
            for letter in
                reader.letters.iter_mut().filter(|one| one.id == id && one.is_sent_ordered)
            {
                (letter.is_retracted, letter.is_certain) = (true, false);
            }
            reader.letters.retain(|letter| busy[who] || !letter.is_retracted);
            if reader.received.contains(&id) {
                reader.owed.push(Seen::Retraction);
            }
        }
        self.objects.iter_mut().for_each(|object| _ = object.deletion.take_if(|by| *by == id));
    }

    pub(super) fn mark_queued(&mut self, who: usize) {
        for letter in &mut self.members[who].as_mut().unwrap().letters {
            letter.was_queued = self.in_flight.iter().all(|sent| sent.id != letter.id);
        }
    }

    pub(super) fn set_constraint(&mut self, who: usize, constraint: Mode) {
        self.mark_queued(who);
        let me = self.member_mut(who);
        (me.constraint, me.accepts) = (constraint, 0);
        for letter in &mut me.letters {
            letter.is_ordered = false;
            letter.is_certain &= letter.was_queued;
        }
    }

    pub(super) fn doubt_unwanted(&mut self, who: usize) {
        let me = self.member_mut(who);
        let wanted = [POSITION, FUEL, EVENT].map(|topic| me.subscribes(topic));
        for letter in &mut me.letters {
            letter.is_certain &= letter.subject.topic().is_none_or(|topic| wanted[topic]);
        }
    }

    pub(super) fn deliver(
        &mut self,
        who: usize,
        id: Option<Id>,
        whole: Subject,
        stamp: Option<u64>,
        is_ordered: bool,
    ) {
        if let Some(object) = whole.object() {
            let known = self.objects[object].known[who];
            assert_eq!(known, Knowledge::Known, "discover before reflect: {who} got {whole:?}");
        }
        for subject in whole.parts() {
            let me = self.member_mut(who);
            let is_it = |letter: &Letter| {
                letter.subject == subject
                    && letter.id.1 == id.map_or(0, |id| id.1)
                    && id.is_none_or(|id| id == letter.id)
            };
            let index = me.letters.iter().position(is_it);
            let letter = me
                .letters
                .remove(index.unwrap_or_else(|| panic!("only owed messages: {who} got {id:?}")));
            assert!(
                subject.topic().is_none_or(|topic| me.subscribes(topic)),
                "only owed messages: {who} does not subscribe to {letter:?}"
            );
            let is_right = if letter.is_certain {
                is_ordered == letter.is_ordered
            } else {
                letter.is_sent_ordered || !is_ordered
            };
            assert!(
                is_right && stamp == letter.stamp,
                "the right order type: {who} got {letter:?}"
            );
            if letter.is_retracted {
                me.owed.push(Seen::Retraction);
            } else if letter.is_sent_ordered {
                me.received.push(letter.id);
            }
            if is_ordered {
                let is_strict = me.request.is_some_and(|request| !request.is_available);
                let skipped =
                    me.queue().find(|other| (Some(other.1), other.0) < (stamp, letter.id));
                assert!(
                    !is_strict || skipped.is_none(),
                    "stamp, name and send order: {who} got {letter:?} before {skipped:?}"
                );
                self.deliver_at(who, stamp.unwrap());
            } else {
                Self::deliver_at_once(who, me, &letter, index.unwrap());
            }
        }
        if let Subject::Removal(object) = whole {
            self.forget(who, object);
        }
    }

    pub(super) fn forget(&mut self, who: usize, object: usize) {
        self.objects[object].known[who] = Knowledge::None;
        // What is still queued may yet come, if the deletion is retracted.
        for letter in &mut self.member_mut(who).letters {
            letter.is_certain &= letter.subject.object() != Some(object);
        }
    }

    /// `letter`, which was at `index`, is being delivered in receive order.
    fn deliver_at_once(who: usize, me: &mut Member, letter: &Letter, index: usize) {
        let is_removal = |letter: &Letter| letter.subject.topic().is_none();
        assert!(me.takes_receive_order(), "only while advancing: {who} got {letter:?}");
        let is_skipped = |earlier: &&Letter| {
            let is_its_update =
                is_removal(letter) && earlier.subject.object() == letter.subject.object();
            earlier.is_certain
                && (earlier.id.0 == letter.id.0 && earlier.id != letter.id)
                && if letter.is_sent_ordered {
                    false
                } else {
                    is_its_update || !earlier.is_sent_ordered && !is_removal(earlier)
                }
        };
        let skipped = me.letters[..index].iter().find(is_skipped);
        assert!(skipped.is_none(), "send order: {who} got {letter:?} before {skipped:?}");
        if let Some(request) = me
            .request
            .as_mut()
            .filter(|request| request.kind == Kind::NextMessage && is_removal(letter))
        {
            request.kind = Kind::Woken;
        }
    }

    pub(super) fn check_received_all(&self, who: usize) {
        let me = self.member(who);
        // A removal waits behind the updates that wait for their time.
        let may_wait = |letter: &Letter| match letter.subject {
            Subject::Removal(object) => {
                me.constraint != Mode::Off && self.objects[object].last_stamp >= Some(me.time)
            }
            _ => false,
        };
        let left =
            me.letters.iter().find(|one| one.is_certain && !one.is_ordered && !may_wait(one));
        assert!(
            left.is_none() || !me.takes_receive_order(),
            "every owed message: {who} lacks {left:?}"
        );
    }
}
