//! A remote sender's ring, which the link writes.
//!
//! The sender keeps space in its own ring until it gets credit for what the readers here have read.
//! So whatever it sends has room here, and the link never waits. This ring is twice as large,
//! since a reader that is owed nothing can be half a ring behind when it is next owed a whole one.
//! A paced sender does not wait for credit where it allows an overflow queue, which is kept here.

use super::*;
use crate::layout::{KNOCKS, RING, bit};
use crate::seats::{Flags, RingUsage};
use crate::{Mask, Piece, Seats, Urgency, Waker, seats_in};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// Positions are reported, and credit is given, in this many steps to a ring.
pub const CREDIT_STEPS: u64 = 16;

/// How long the ring of an occupant that has left is kept for lossy readers alone.
const LOSSY_READER_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
struct Follower {
    ticket: u64,
    /// In the sender's own ring.
    credited: u64,
}

/// The seat, ring and notes of a remote occupant.
pub struct Proxy {
    seats: Seats,
    address: Address,
    offset: u64,
    writer: Writer,
    followers: Box<[Follower; SEATS]>,
    /// Positions in this ring, each with its counterpart in the sender's.
    milestones: VecDeque<(u64, u64)>,
    /// Who has had messages since the last milestone, and who urgent ones.
    addressed: Option<[Mask; 2]>,
    /// When only lossy readers were first found to need the ring.
    lossy_only_since: Option<Instant>,
}

impl Proxy {
    pub(crate) fn create(
        seats: Seats,
        address: Address,
        capacity: u64,
        notes_words: usize,
        worker: &Arc<OverflowWorker>,
    ) -> Result<Self> {
        let offset = seats.0.reserve(extent_bytes(2 * capacity, notes_words));
        let mut writer = Writer::create(&seats.0, offset, 2 * capacity, notes_words)?;
        writer.enable_overflow(&seats, worker);
        seats.field(address.seat.into(), RING).store(offset, SeqCst); // pairs with `ring_of`
        if !seats.claim_seat(address) {
            seats.0.release(offset);
            return Err(Error::Corrupt("a proxy's seat is taken"));
        }
        Ok(Self {
            seats,
            address,
            offset,
            writer: writer.with_patience(capacity / 2),
            followers: Box::new([Follower::default(); SEATS]),
            milestones: VecDeque::from([(0, 0)]),
            addressed: None,
            lossy_only_since: None,
        })
    }

    /// Whom it stands for.
    pub fn address(&self) -> Address {
        self.address
    }

    /// The size of the sender's own ring.
    pub fn capacity(&self) -> u64 {
        self.writer.capacity() / 2
    }

    /// The copy of the sender's notes.
    pub fn notes(&self) -> Notes {
        self.writer.notes()
    }

    /// Follows a change of the sender's mode.
    pub fn set_send_mode(&mut self, mode: SendMode) {
        self.writer.set_mode(mode);
    }

    fn reader(&self, seat: usize) -> Address {
        Address { seat: seat as u8, ticket: self.followers[seat].ticket }
    }

    /// Lets a local occupant follow the ring from here on, as the sender has done.
    pub fn attach(&mut self, reader: Address, kind: ReaderKind) {
        let seat = usize::from(reader.seat);
        self.writer.detach(seat);
        if self.seats.is_seated(reader) && !self.seats.flags(self.address).has_left() {
            self.followers[seat] = Follower { ticket: reader.ticket, credited: self.reached() };
            self.writer.attach(reader, kind);
            let (word, bit) = bit(self.address.seat.into());
            self.seats.field(seat, KNOCKS + word).fetch_or(bit, SeqCst);
            self.seats.alert(seat);
        }
    }

    /// Whether the sender can have written a piece of `len` bytes.
    pub fn takes(&self, len: usize) -> bool {
        len <= self.writer.max_fragment() && len as u64 <= self.capacity() / 4
    }

    /// Writes a piece that it [takes](Self::takes).
    pub fn write(&mut self, piece: &Piece, content: &[u8]) {
        // The sender may have had credit since the last run, and have moved readers on.
        if self.addressed.is_none() || !self.writer.has_room(content.len()) {
            while let Some((seat, _)) = self.writer.make_room(content.len()).blocking {
                if self.seats.is_present(self.reader(seat)) {
                    // The sender may have written these pieces in an earlier mode.
                    if !self.writer.mode().is_paced() && self.writer.release_unread_records(seat) {
                        continue;
                    }
                    self.seats.raise(self.reader(seat), Flags::OUTRUN);
                }
                self.writer.detach(seat);
            }
        }
        let flags = if piece.continues { CONTINUES } else { 0 }
            | if piece.is_unfinished { UNFINISHED } else { 0 };
        self.writer.write_record(&piece.audience, content, flags, piece.urgency.is_owed);
        let woken =
            &mut self.addressed.get_or_insert_default()[usize::from(piece.urgency.is_urgent)];
        (0..4)
            .for_each(|word| woken[word] |= piece.audience[word] & !self.writer.observers()[word]);
    }

    /// Lets the reader in `seat` know of messages that the link has dropped.
    pub fn count_missed(&mut self, seat: u8, count: u64) {
        // A reader notices a move only if it is a move forward.
        let urgency = Urgency { is_owed: false, is_urgent: false };
        self.write(
            &Piece { audience: Mask::default(), urgency, continues: false, is_unfinished: false },
            &[],
        );
        self.writer.count_missed(seat.into(), count);
    }

    fn reached(&self) -> u64 {
        self.milestones.back().map_or(0, |milestone| milestone.1)
    }

    /// Ends a run of pieces, with which the sender's ring has got to `position`.
    pub fn reach(&mut self, position: u64, waker: &mut Waker) {
        if let Some([addressed, urgently]) = self.addressed.take() {
            waker.wake(&urgently);
            waker.wake_for_message(&addressed);
        }
        let (head, count) = (self.writer.head(), self.milestones.len());
        let position = position.max(self.reached());
        // In either ring: most of the sender's may hold what never comes here.
        let since = |(here, there): (u64, u64)| (head - here).max(position - there);
        if count > 1 && since(self.milestones[count - 2]) < self.capacity() / (4 * CREDIT_STEPS) {
            self.milestones.pop_back();
        }
        self.milestones.push_back((head, position));
        while since(self.milestones[1]) > self.writer.capacity() {
            self.milestones.pop_front();
        }
    }

    fn kept_for(&self) -> impl Iterator<Item = usize> + use<> {
        let (attached, observers) = (self.writer.attached(), self.writer.observers());
        let recording = self.writer.recording();
        seats_in(std::array::from_fn(|word| attached[word] & !observers[word] | recording[word]))
    }

    /// Whether the sender should soon have credit for some reader.
    pub fn owes_credit(&self) -> bool {
        let least = self.reached().saturating_sub(self.capacity() / CREDIT_STEPS);
        self.kept_for().any(|seat| self.followers[seat].credited < least)
    }

    /// Tells `credit` of each reader that has got on by a step, and wakes those who are far behind.
    pub fn give_credit(&mut self, waker: &mut Waker, mut credit: impl FnMut(u8, u64)) {
        let (capacity, reached, mut behind) = (self.capacity(), self.reached(), Mask::default());
        for seat in self.kept_for() {
            if !self.seats.is_present(self.reader(seat)) {
                self.writer.detach(seat);
                continue;
            }
            let position = self.writer.debtor_position(seat).map_or(reached, |position| {
                let passed = self.milestones.iter().rfind(|milestone| milestone.0 <= position);
                passed.map_or(0, |milestone| milestone.1)
            });
            let credited = &mut self.followers[seat].credited;
            if position.saturating_sub(*credited) >= capacity / CREDIT_STEPS {
                *credited = position;
                credit(seat as u8, position);
            }
            if reached.saturating_sub(*credited) > capacity / 4 {
                let (word, bit) = bit(seat);
                behind[word] |= bit;
            }
        }
        waker.wake(&behind);
    }

    /// Frees the seat if its occupant was seen off and its ring is drained. Then drop this.
    pub fn try_vacate(&mut self) -> bool {
        let is_done = self.seats.flags(self.address).has_left()
            && match self.seats.get_ring_usage(self.offset) {
                RingUsage::Unused => true,
                RingUsage::LossyReaders => {
                    self.lossy_only_since.get_or_insert_with(Instant::now).elapsed()
                        > LOSSY_READER_TIMEOUT
                }
                RingUsage::InUse => false,
            };
        if is_done {
            self.seats.free(self.address, self.offset);
        }
        is_done
    }
}
