//! The table of who takes part.

use crate::layout::{
    self, BOARD, BOARD_WORDS, COMMON_BOARD, GAP_COUNT, NEWS, OCCUPANT, PIN, READER_KIND, SEATS,
    TAKEN,
};
use crate::{AtomicU64, Error, ReaderKind, Result, Store, fence, loan, ring, seats_in};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

// An occupant word is a ticket with these flags in its low bits.
const LEFT: u64 = 1;
const DIED: u64 = 2;
const OUTRUN: u64 = 4;
const CUT: u64 = 8;
const FLAGS: u64 = 15;

/// What has become of an occupant. None are raised while it takes part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub u64);

impl Flags {
    pub(crate) const OUTRUN: Self = Self(OUTRUN);
    /// It was seen off.
    pub const LEFT: Self = Self(LEFT);
    /// Its host is lost.
    pub const CUT: Self = Self(CUT);

    /// Whether it was seen off.
    pub fn has_left(self) -> bool {
        self.0 & LEFT != 0
    }

    /// Whether its process has ended.
    pub fn has_died(self) -> bool {
        self.0 & DIED != 0
    }
}

/// One occupant of one seat. Seats are reused; tickets are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The seat's number.
    pub seat: u8,
    /// On its own host, the offset of the occupant's ring, and the byte that it keeps locked while it lives.
    pub ticket: u64,
}

/// Why an occupant no longer takes part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// Its process ended.
    Died,
    /// It left too much of the log, or of a remote sender's messages, unread.
    Outrun,
    /// Its host is lost: see [`Seats::cause_of_loss`].
    Cut,
}

/// Who on this host still needs the ring of an occupant that has left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RingUsage {
    Unused,
    LossyReaders,
    InUse,
}

/// A view of a segment's seats.
#[derive(Clone)]
pub struct Seats(pub(crate) Arc<Store>);

impl Seats {
    #[inline]
    pub(crate) fn word(&self, index: usize) -> &AtomicU64 {
        &self.0.control().words()[index]
    }

    #[inline]
    pub(crate) fn field(&self, seat: usize, field: usize) -> &AtomicU64 {
        self.word(layout::of(seat, field))
    }

    /// Words that the occupant of `seat` publishes: two groups of 16, on separate cache lines.
    #[inline]
    pub fn board(&self, seat: u8) -> &[AtomicU64] {
        &self.0.control().words()[layout::of(seat.into(), BOARD)..][..BOARD_WORDS]
    }

    /// Words that belong to the segment as a whole.
    #[inline]
    pub fn common_board(&self) -> &[AtomicU64] {
        &self.0.control().words()[COMMON_BOARD..][..BOARD_WORDS]
    }

    /// Takes the lowest free seat.
    pub(crate) fn claim(&self, ticket: u64) -> Result<Address> {
        let own = self.hosts().seats_of(self.hosts().here());
        let mut addresses = seats_in(own).map(|seat| Address { seat: seat as u8, ticket });
        let claimed = addresses.find(|&address| self.claim_seat(address));
        claimed.ok_or_else(|| Error::NoSeat(seats_in(own).count()))
    }

    /// False if the seat is taken.
    pub(crate) fn claim_seat(&self, address: Address) -> bool {
        let seat = address.seat.into();
        if self.field(seat, OCCUPANT).compare_exchange(0, address.ticket, SeqCst, Relaxed).is_err()
        {
            return false;
        }
        // Only a seat's occupant clears its bit: anybody else could be late, and clear a successor's.
        self.stop_sleeping(seat);
        self.set_reader_kind(address, ReaderKind::Reliable);
        self.field(seat, GAP_COUNT).store(0, Relaxed);
        self.recount();
        self.board(address.seat).iter().for_each(|word| word.store(0, Release));
        true
    }

    pub(crate) fn occupants(&self) -> impl Iterator<Item = (Address, u64)> {
        (0..SEATS).filter_map(|seat| {
            let word = self.field(seat, OCCUPANT).load(SeqCst);
            (word != 0)
                .then_some((Address { seat: seat as u8, ticket: word & !FLAGS }, word & FLAGS))
        })
    }

    /// The occupants on this host that still take part.
    pub(crate) fn present(&self) -> impl Iterator<Item = Address> {
        let all = self.occupants().filter(|&(_, flags)| flags == 0).map(|(address, _)| address);
        all.filter(|address| !self.hosts().is_remote(address.seat))
    }

    /// The occupants that are gone, and have not yet been seen off.
    pub fn absent(&self) -> impl Iterator<Item = (Address, Absence)> {
        let why = |flags| match flags {
            _ if flags & OUTRUN != 0 => Absence::Outrun,
            _ if flags & DIED != 0 => Absence::Died,
            _ => Absence::Cut,
        };
        self.occupants()
            .filter(|&(_, flags)| flags != 0 && flags & LEFT == 0)
            .map(move |(address, flags)| (address, why(flags)))
    }

    /// Whether `address` still takes part.
    pub fn is_present(&self, address: Address) -> bool {
        self.field(address.seat.into(), OCCUPANT).load(Acquire) == address.ticket
    }

    /// The flags of whoever is in the seat of `address`.
    pub fn flags(&self, address: Address) -> Flags {
        Flags(self.field(address.seat.into(), OCCUPANT).load(SeqCst) & FLAGS)
    }

    /// Raises flags that another host has raised.
    pub fn raise(&self, address: Address, flags: Flags) {
        if self.flag(address, flags.0 & FLAGS) {
            self.alert_all();
        }
    }

    pub(crate) fn is_seated(&self, address: Address) -> bool {
        self.field(address.seat.into(), OCCUPANT).load(Acquire) & !FLAGS == address.ticket
    }

    /// Whether `address` may still be running, even if it no longer takes part.
    pub(crate) fn may_be_alive(&self, address: Address) -> bool {
        let word = self.field(address.seat.into(), OCCUPANT).load(Acquire);
        word & !FLAGS == address.ticket && word & DIED == 0
    }

    pub(crate) fn pin(&self, address: Address) -> &AtomicU64 {
        self.field(address.seat.into(), PIN)
    }

    pub(crate) fn get_reader_kind(&self, address: Address) -> ReaderKind {
        ReaderKind::from_bits(self.field(address.seat.into(), READER_KIND).load(Relaxed))
    }

    /// Sets how much of the log is kept for `address`.
    pub fn set_reader_kind(&self, address: Address, kind: ReaderKind) {
        self.field(address.seat.into(), READER_KIND).store(kind as u64, Relaxed);
    }

    /// Tells `address` that a ring or a part of the log was released before it had read it.
    pub(crate) fn count_gap(&self, address: Address) {
        self.field(address.seat.into(), GAP_COUNT).fetch_add(1, SeqCst);
    }

    fn flag(&self, address: Address, flag: u64) -> bool {
        let raise =
            |word| (word & !FLAGS == address.ticket && word & flag != flag).then_some(word | flag);
        let occupant = self.field(address.seat.into(), OCCUPANT);
        let raised = occupant.try_update(SeqCst, SeqCst, raise).is_ok();
        if raised {
            self.recount();
            self.alert_link();
        }
        // That ends the waits for a link that is gone, and those of one who is expelled.
        if self.hosts().link().is_some() {
            self.report_progress();
        }
        raised
    }

    fn recount(&self) {
        // One that died asleep stays among the sleepers, so it must also count here.
        let mut counted = self.sleepers();
        for (word, bit) in self.present().map(|address| layout::bit(address.seat.into())) {
            counted[word] |= bit;
        }
        self.word(TAKEN).store(seats_in(counted).count() as u64, Relaxed);
    }

    /// Records that the others are done with `address`, apart from reading its ring.
    pub fn see_off(&self, address: Address) {
        if self.flag(address, LEFT) {
            self.alert(address.seat.into());
        }
    }

    pub(crate) fn outrun(&self, address: Address) {
        self.flag(address, OUTRUN);
        self.alert_all();
    }

    /// Makes the occupant of `seat` look at its knocks and at who is absent.
    pub(crate) fn alert(&self, seat: usize) {
        self.field(seat, NEWS).fetch_add(1, SeqCst);
        self.ring(seat);
    }

    fn alert_all(&self) {
        let seats = self.occupants().map(|(address, _)| address.seat);
        seats
            .filter(|&seat| !self.hosts().is_remote(seat))
            .for_each(|seat| self.alert(seat.into()));
    }

    /// Flags the dead, and frees each seat whose occupant was seen off and whose ring is drained.
    /// Returns how many more are kept only for lossy readers, unless it `ignores_lossy_readers`.
    pub(crate) fn inspect(
        &self,
        is_alive: impl Fn(Address) -> bool,
        ignores_lossy_readers: bool,
    ) -> usize {
        let (mut found_dead, mut kept_count) = (false, 0);
        for (address, flags) in self.occupants().filter(|&(address, _)| !is_alive(address)) {
            if flags & LEFT == 0 {
                self.flag(address, if self.hosts().is_remote(address.seat) { CUT } else { DIED });
                found_dead = true;
            } else if let Some(ring) = self.ring_of(address)
                && !self.is_exported(address)
            {
                let usage = self.get_ring_usage(ring);
                if usage == RingUsage::InUse || self.is_loan_held(ring, &is_alive) {
                    continue;
                }
                if usage == RingUsage::LossyReaders && !ignores_lossy_readers {
                    kept_count += 1;
                    continue;
                }
                ring::pools_of(&self.0, ring).for_each(|pool| self.0.release(pool));
                self.clear_desk(address);
                self.free(address, ring);
            }
        }
        if found_dead {
            self.alert_all();
        }
        kept_count
    }

    pub(crate) fn free(&self, address: Address, ring: u64) {
        self.list_ring_readers(ring).for_each(|(reader, _)| self.count_gap(reader));
        ring::release_ring(&self.0, ring);
        let vacate = |word| (word & !FLAGS == address.ticket).then_some(0);
        _ = self.field(address.seat.into(), OCCUPANT).try_update(SeqCst, Relaxed, vacate);
    }

    /// The ports on this host that have not closed `ring`.
    fn list_ring_readers(&self, ring: u64) -> impl Iterator<Item = (Address, ReaderKind)> {
        let hosts = self.hosts();
        ring::readers_of(&self.0, ring).filter(move |&(reader, _)| {
            !hosts.is_remote(reader.seat)
                && !hosts.is_for_link(reader.seat)
                && self.is_present(reader)
        })
    }

    pub(crate) fn get_ring_usage(&self, ring: u64) -> RingUsage {
        let usages = self.list_ring_readers(ring).map(|(_, kind)| match kind {
            ReaderKind::Lossy => RingUsage::LossyReaders,
            _ => RingUsage::InUse,
        });
        usages.max().unwrap_or(RingUsage::Unused)
    }

    /// Whether somebody holds a loaned buffer of the sender of `ring`.
    fn is_loan_held(&self, ring: u64, is_alive: impl Fn(Address) -> bool) -> bool {
        fence(SeqCst); // pairs with `Borrower::hold`
        let pools = ring::pools_of(&self.0, ring);
        pools.flat_map(|pool| loan::holders_of(&self.0, pool)).any(is_alive)
    }
}
