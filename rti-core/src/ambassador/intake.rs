//! Taking messages in from the medium.

use super::Ambassador;
use super::inbox::LAST;
use super::time::Mode;
use crate::error::{error, require};
use crate::message::{Heading, Kind};
use crate::{Error, FederateHandle, Medium, ObjectInstanceHandle, Result};

/// The most that may wait for a federate that does not take its callbacks.
const MAX_QUEUED_BYTES: usize = 2 << 30;

/// A member, and its rank in the inbox.
type Sender = (FederateHandle, u16);

/// Where the messages of one seat come in.
#[derive(Default)]
struct Inlet {
    /// The seat's member and its rank, as far as the replica knows.
    sender: Option<Sender>,
    /// The next message, if it was looked ahead for, or sent after a record that is not yet applied.
    early: Vec<u8>,
}

pub(super) struct Inlets {
    by_seat: Box<[Inlet; 256]>,
    /// Which sender is polled first, so that none can starve the others.
    turn: usize,
    scratch: Vec<u8>,
}

impl Inlets {
    pub fn new() -> Self {
        Self {
            by_seat: Box::new(std::array::from_fn(|_| Inlet::default())),
            turn: 0,
            scratch: Vec::new(),
        }
    }
}

#[cold]
pub(super) fn damaged() -> Error {
    error!(RTIinternalError, "the shared memory is corrupt: a message is damaged")
}

impl<M: Medium> Ambassador<M> {
    pub(super) fn seat_senders(&mut self) {
        self.inbox
            .rank_senders(self.state.members().map(|member| (member.name.as_str(), member.handle)));
        self.inlets.by_seat.iter_mut().for_each(|inlet| inlet.sender = None);
        for member in self.state.members() {
            self.inlets.by_seat[usize::from(member.address.seat)].sender =
                Some((member.handle, self.inbox.rank(member.handle)));
        }
    }

    /// Puts the next message from `seat` in `bytes`, unless the log must be read first.
    #[inline(always)]
    fn receive(&mut self, seat: u8, bytes: &mut Vec<u8>) -> Result<Option<Sender>> {
        let inlet = &mut self.inlets.by_seat[usize::from(seat)];
        if !inlet.early.is_empty() {
            std::mem::swap(&mut inlet.early, bytes);
            inlet.early.clear();
        } else if !self.medium.receive(seat, bytes)? {
            return Ok(None);
        }
        let heading = Heading::read(bytes).filter(|heading| heading.kind() != Kind::Removal);
        let (heading, sender) = (heading.ok_or_else(damaged)?, inlet.sender);
        if heading.position(bytes) > self.state.execution.position {
            return self.set_aside(seat, bytes).map(|()| None);
        }
        if heading.has_loan() && sender.is_some() {
            self.take_in_loan(seat, bytes)?;
        }
        Ok(sender)
    }

    #[cold]
    fn set_aside(&mut self, seat: u8, bytes: &[u8]) -> Result<()> {
        self.inlets.by_seat[usize::from(seat)].early.extend_from_slice(bytes);
        // The next record may be the one that is being applied.
        let is_next = Heading::of(bytes).position(bytes) == self.state.execution.position + 1;
        let is_sound = is_next || self.medium.has_news() || self.medium.may_overtake_records();
        if is_sound { Ok(()) } else { Err(damaged()) }
    }

    /// Queues every message that was sent before the next record, and before now.
    pub(super) fn drain(&mut self) -> Result<()> {
        if self.refusal.is_some() {
            return Ok(());
        }
        if self.may_regulate { self.drain_with(|_| {}) } else { self.drain_and_skip() }
    }

    /// As `drain`, and calls `after_message` whenever it has queued one.
    #[inline(always)]
    pub(super) fn drain_with(&mut self, after_message: impl Fn(&mut Self)) -> Result<()> {
        let mut bytes = std::mem::take(&mut self.inlets.scratch);
        for index in 0..self.medium.senders().len() {
            let seat = self.medium.senders()[index];
            for _ in 0..self.medium.max_waiting(seat) + 1 {
                let Some(sender) = self.receive(seat, &mut bytes)? else { break };
                self.enqueue(sender, &bytes);
                after_message(self);
            }
        }
        self.inlets.scratch = bytes;
        require!(
            self.inbox.bytes() <= MAX_QUEUED_BYTES,
            RTIinternalError,
            "more than {} GB of messages are waiting; this federate must advance and evoke its callbacks",
            MAX_QUEUED_BYTES >> 30
        );
        Ok(())
    }

    /// Whether a message has come. It is kept where `receive` takes it without another copy.
    #[inline]
    pub(super) fn look_ahead(&mut self) -> Result<bool> {
        for index in 0..self.medium.senders().len() {
            let seat = self.medium.senders()[index];
            let early = &mut self.inlets.by_seat[usize::from(seat)].early;
            if !early.is_empty() || self.medium.receive(seat, early)? {
                return Ok(true);
            }
            early.clear();
        }
        Ok(false)
    }

    /// Queues a message that did not come through the medium.
    pub(super) fn take_in(&mut self, sender: FederateHandle, bytes: &[u8]) -> Result<()> {
        Heading::read(bytes).ok_or_else(damaged)?;
        self.enqueue((sender, self.inbox.rank(sender)), bytes);
        Ok(())
    }

    #[inline(always)]
    fn enqueue(&mut self, (sender, rank): Sender, bytes: &[u8]) {
        let (heading, clock) = (Heading::of(bytes), &self.local.clock);
        let stamp = heading.ordering(bytes).map(|timing| timing.stamp).filter(|&stamp| {
            clock.constraint == Mode::On || clock.constraint == Mode::Pending && stamp >= clock.time
        });
        if heading.kind() != Kind::Interaction {
            let Some(known) = self.view.get_mut(ObjectInstanceHandle(heading.subject(bytes)))
            else {
                return drop(self.borrowings.take(bytes));
            };
            known.last_stamp = known.last_stamp.max(stamp);
            // A removal in receive order must not overtake the updates that wait for their time.
            if let (Kind::Removal, None, Some(last)) = (heading.kind(), stamp, known.last_stamp)
                && self.inbox.next_stamp().is_some_and(|next| next <= last)
            {
                return self.inbox.push_ordered(sender, LAST, last, bytes);
            }
        }
        match stamp {
            Some(stamp) => self.inbox.push_ordered(sender, rank, stamp, bytes),
            None => self.inbox.push_message(sender, bytes),
        }
    }

    /// With nothing queued and nothing to hold back, a message goes straight to the federate.
    #[inline]
    pub(super) fn receive_from_anybody(
        &mut self,
        bytes: &mut Vec<u8>,
    ) -> Result<Option<FederateHandle>> {
        let count = self.medium.senders().len();
        for _ in 0..count {
            self.inlets.turn = if self.inlets.turn + 1 < count { self.inlets.turn + 1 } else { 0 };
            if let Some((sender, _)) =
                self.receive(self.medium.senders()[self.inlets.turn], bytes)?
            {
                return Ok(Some(sender));
            }
        }
        Ok(None)
    }
}
