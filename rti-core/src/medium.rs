//! What a federate needs from the world outside it.

use crate::{Member, Result, Stamp};
use pacer_fom::{ObjectModel, Source};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Where a federate is reached. Seats are reused; tickets are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// Its seat.
    pub seat: u8,
    /// Which of that seat's occupants it is.
    pub ticket: u64,
}

/// A set of seats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Audience(pub [u64; 4]);

impl Audience {
    #[inline]
    pub(crate) fn insert(&mut self, seat: u8) {
        self.0[usize::from(seat / 64)] |= 1 << (seat % 64);
    }

    /// Whether `seat` is in the set.
    #[inline]
    pub fn contains(&self, seat: u8) -> bool {
        self.0[usize::from(seat / 64)] & 1 << (seat % 64) != 0
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub(crate) fn first(&self) -> Option<u8> {
        let (index, word) = self.0.iter().enumerate().find(|(_, word)| **word != 0)?;
        Some(index as u8 * 64 + word.trailing_zeros() as u8)
    }

    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        self.without(self.without(other))
    }
}

/// The words in which a federate publishes its time. All are zero when it takes its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// The lowest stamp that it may still send, whatever it receives.
    Bound,
    /// How many messages it has sent in time stamp order.
    Sent,
    /// Odd while the next four words hold an offer: a better bound, on conditions.
    Offer,
    /// Its bound if no further message reaches it.
    OfferBound,
    /// Its lookahead, doubled, plus one if it waits in an `Available` request.
    OfferLookahead,
    /// The sum of the other regulators' `Sent` that the offer accounts for.
    OfferSeen,
    /// The version of the set of regulators that this sum is over.
    OfferRegulators,
    /// The lowest stamp that it can still receive in order.
    Accepts,
}

/// What a federate counts for others to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// Updates sent.
    Updates,
    /// Reflections delivered.
    Reflections,
    /// Interactions sent.
    InteractionsSent,
    /// Interactions delivered.
    InteractionsReceived,
    /// Instances that it has updated.
    InstancesUpdated,
    /// Instances that it has reflected.
    InstancesReflected,
    /// Instances registered.
    Registrations,
    /// Discoveries delivered.
    Discoveries,
    /// Instances deleted.
    Deletions,
    /// Removals delivered.
    Removals,
}

/// What a federate shows of itself for the MOM. Nothing else relies on it. All start at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    /// Its time, doubled, plus one while it is advancing.
    Time,
    /// Its lookahead, doubled, plus one if delivery is asynchronous.
    Lookahead,
    /// Twice the nanoseconds that it has spent advancing. While it is advancing: twice what the
    /// clock is ahead of those, plus one.
    Advancing,
    /// How many messages wait in receive order.
    ReceiveQueue,
    /// How many wait in time stamp order.
    OrderedQueue,
    /// The earliest of their stamps plus one, or zero.
    NextStamp,
}

/// How a message travels.
#[derive(Clone, Copy, Debug)]
pub struct Carriage {
    /// Whether it must arrive.
    pub is_reliable: bool,
    /// Whether a constrained recipient will hold it until the sender's bound has passed it.
    pub is_ordered: bool,
}

/// What became of an attempt to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sending {
    /// The message is on its way.
    Done,
    /// There is no room yet. The sender takes in its own messages, and tries again.
    Blocked,
    /// There is no room until this recipient is resigned, for the given reason.
    Outruns(Box<(Address, String)>),
}

/// One federate's access to the log, to the messages, to the others' time and to the clock.
pub trait Medium {
    /// Whether queues are allocated and touched at the start, so that no frame faults a page.
    const PREFAULTS: bool = true;

    /// A buffer that this federate has on loan, to write a value into.
    type Loan: AsRef<[u8]>;
    /// A value that lies in another federate's buffer, until this is dropped.
    type Borrowed: AsRef<[u8]>;

    /// This federate's address.
    fn address(&self) -> Address;
    /// Fails in a forked child of the process that has the address. There, `has_news` is true, and
    /// `take_absent` and `append_record` fail too.
    fn require_own_process(&self) -> Result<()> {
        Ok(())
    }
    /// The model that a snapshot's `modules` make.
    fn load_model(&self, modules: &[Source]) -> Result<Arc<ObjectModel>> {
        Ok(ObjectModel::load(modules)?.packed().into())
    }

    /// Whether `read_record` or `take_absent` may have something.
    fn has_news(&self) -> bool;
    /// Replaces `into` with the next record of the log. False at its end. Once a record is read,
    /// every message that was sent before it can be received.
    fn read_record(&mut self, into: &mut Vec<u8>) -> Result<bool>;
    /// If `read_record` has stopped because the next records were released, which happens only to an
    /// observer: the snapshot from which it goes on.
    fn take_snapshot(&mut self) -> Option<Vec<u8>> {
        None
    }
    /// Appends a record and moves past it, unless some record is still unread. It may ask for a
    /// `snapshot` of the state so far, from which joiners can start.
    fn append_record(&mut self, record: &[u8], snapshot: impl FnOnce() -> Vec<u8>) -> Result<bool>;
    /// Those who can no longer take part, each with the reason, if that has changed.
    fn take_absent(&mut self) -> Result<Vec<(Address, String)>>;
    /// Another federate has joined.
    fn meet(&mut self, member: &Member) -> Result<()>;
    /// A federate has left, or never joined. All its messages were received.
    fn part(&mut self, address: Address);

    /// Sends `message`. `progress` starts at zero, and is kept between attempts.
    fn send(
        &mut self,
        to: &Audience,
        message: &[u8],
        carriage: Carriage,
        progress: &mut usize,
    ) -> Result<Sending>;
    /// The seats from which messages may come.
    fn senders(&self) -> &[u8];
    /// The most messages that can be waiting from `seat`.
    fn max_waiting(&self, seat: u8) -> usize;
    /// Replaces `into` with the next message from `seat`. False if there is none.
    fn receive(&mut self, seat: u8, into: &mut Vec<u8>) -> Result<bool>;

    /// Sets aside `count` buffers of `bytes` each.
    fn reserve_loans(&mut self, _count: usize, _bytes: usize) -> Result<()> {
        Ok(())
    }
    /// A buffer of `len` bytes, if one is free.
    fn loan(&mut self, _len: usize) -> Result<Option<Self::Loan>> {
        Ok(None)
    }
    /// As `send`, for a message that goes on in a loaned buffer.
    fn send_with_loan(
        &mut self,
        to: &Audience,
        (message, loan): (&[u8], &Self::Loan),
        carriage: Carriage,
        progress: &mut usize,
    ) -> Result<Sending> {
        self.send(to, &[message, loan.as_ref()].concat(), carriage, progress)
    }
    /// The buffer in which the last message from `seat` goes on, unless it was received whole.
    fn take_borrowed(&mut self, _seat: u8) -> Option<Self::Borrowed> {
        None
    }

    /// Reads a word of any seat, with acquire ordering.
    fn load(&self, seat: u8, word: Word) -> u64;
    /// Writes a word of this seat, with release ordering.
    fn store(&mut self, word: Word, value: u64);
    /// A sequentially consistent fence.
    fn fence(&self);
    /// A fence that covers every host. After it, all have the records that this federate has read,
    /// and it sees the words that they stored before they had them.
    fn fence_everywhere(&self) {
        self.fence();
    }
    /// Whether a message can come ahead of the records that were committed before it was sent.
    fn may_overtake_records(&self) -> bool {
        false
    }
    /// Wakes those who wait for this seat's words.
    fn announce(&mut self);

    /// Writes a save durably, in place of any with the same label.
    fn write_save(&mut self, label: &str, content: &[u8]) -> std::result::Result<(), String>;
    /// Reads a save back.
    fn read_save(&mut self, label: &str) -> std::result::Result<Vec<u8>, String>;

    /// A monotonic clock, for update rates.
    fn now_ns(&self) -> u64;
    /// A hint that messages will come from `sender`.
    fn expect(&mut self, _sender: Address) {}
    /// A hint that it is about to receive from every sender.
    fn prefetch(&self) {}
    /// Adds one to a figure.
    fn tally(&mut self, _: Tally) {}
    /// Reads a figure of any member.
    fn tally_of(&self, _: Address, _: Tally) -> u64 {
        0
    }
    /// Sets a gauge of this seat.
    fn show(&mut self, _: Gauge, _value: u64) {}
    /// Reads a gauge of any seat.
    fn gauge(&self, _seat: u8, _: Gauge) -> u64 {
        0
    }
    /// A member's timing figures: an object whose keys are the attributes of `PacerTiming`.
    fn timing(&self, _: Address) -> serde_json::Value {
        serde_json::Value::Null
    }
    /// The name of a member's machine.
    fn host(&self, _: Address) -> String {
        String::new()
    }

    /// The time at which a newcomer starts.
    fn present(&self) -> Stamp {
        Stamp::ZERO
    }
    /// Whether senders have deadlines, and so cannot wait for this federate to read.
    fn is_paced(&self) -> bool {
        false
    }
    /// The time of this federate's latest frame that has begun, if it is not critical and `time` is
    /// too far behind the present.
    fn get_skip_target(&mut self, _time: Stamp) -> Option<Stamp> {
        None
    }
    /// Periodically, if this federate is not critical: how many messages were delivered so far.
    /// `has_news` is true at least as often.
    fn take_lag_check(&mut self) -> Option<u64> {
        None
    }
    /// This federate has dropped `count` queued updates whose values later ones replace.
    fn count_skipped_messages(&mut self, _count: u64) {}
    /// Whether `time` is close enough for its messages to be delivered ahead of its grant.
    fn is_near(&mut self, _time: Stamp) -> bool {
        true
    }
    /// Whether the wall clock allows a grant to `time`.
    fn is_due(&mut self, _time: Stamp) -> bool {
        true
    }
    /// [`requested`](Self::requested) is about to follow, after any announcement.
    fn requesting(&mut self) {}
    /// This federate has sent its step's data, and asks for `time` with so much `queued`.
    fn requested(&mut self, _time: Stamp, _queued: usize) {}
    /// This federate is being granted `time`.
    fn granted(&mut self, _time: Stamp) {}
    /// This federate is at `time` without a grant, after the federation's `restores`th restore.
    fn placed(&mut self, _time: Stamp, _restores: u64) {}
}
