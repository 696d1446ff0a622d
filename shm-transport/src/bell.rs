//! Sleeping, and waking sleepers.
//!
//! A sender checks for sleepers without a fence, which would cost it more than the send itself.
//! Its message can therefore still be on its way to memory when a sleeper looks for the last time.
//! The sleeper covers that gap: it announces itself early, and limits its first sleep.

use crate::layout::{self, BELL, FUTEX, INTEREST, NAPS, SLEEPERS, TAKEN, bit, common_seats};
use crate::{Address, Mask, SEATS, Seats, fence, seats_in};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// The limit of a nap's first sleep.
const FIRST_SLEEP_NS: u64 = 1_000_000;

// An interest word is the number of the nap, above these fields.
const ANY_MESSAGE: u64 = 1 << 10;
const ANY_BOARD: u64 = 1 << 9;
const ONE_BOARD: u64 = 1 << 8;
const COMMON_BOARD: u64 = 1 << 11;
const NAP: u64 = 1 << 12;

/// What wakes a sleeper, besides the log and urgent messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interest {
    /// Whether messages that are not urgent do.
    pub any_message: bool,
    /// Whose board does.
    pub board: Awaited,
}

/// Whose board a sleeper waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// Nobody's.
    Nobody,
    /// That of one seat.
    Seat(u8),
    /// The common board.
    Common,
    /// Everybody's, and the common one.
    Anybody,
}

/// An announced intent to sleep. Look for work once more, then [`sleep`](Self::sleep).
pub struct Nap {
    seats: Seats,
    seat: usize,
    rings_heard: u32,
    has_slept: bool,
}

impl Nap {
    pub(crate) fn announce(seats: &Seats, seat: usize, interest: Interest) -> Self {
        let board = match interest.board {
            Awaited::Nobody => 0,
            Awaited::Seat(awaited) => ONE_BOARD | u64::from(awaited),
            Awaited::Common => COMMON_BOARD,
            Awaited::Anybody => ANY_BOARD,
        };
        let messages = if interest.any_message { ANY_MESSAGE } else { 0 };
        let rings_heard = seats.field(seat, FUTEX).load(Acquire) as u32;
        let word = seats.field(seat, INTEREST);
        word.store((word.load(Relaxed) & !(NAP - 1)).wrapping_add(NAP) | messages | board, Release);
        let (index, bit) = bit(seat);
        seats.word(SLEEPERS + index).fetch_or(bit, SeqCst);
        seats.word(NAPS).fetch_add(1, SeqCst);
        fence(SeqCst);
        Self { seats: seats.clone(), seat, rings_heard, has_slept: false }
    }

    /// Sleeps until woken, at most until `until_ns` on the monotonic clock. It may return early.
    /// False if a signal interrupted it.
    pub fn sleep(&mut self, now_ns: u64, until_ns: u64) -> bool {
        let limit = if self.has_slept { u64::MAX } else { now_ns + FIRST_SLEEP_NS };
        self.has_slept = true;
        let futex = layout::of(self.seat, FUTEX);
        self.seats.0.control().wait(futex, self.rings_heard, until_ns.min(limit))
    }

    /// Whether somebody has woken it. To sleep again takes a new nap.
    pub fn is_over(&self) -> bool {
        self.seats.field(self.seat, FUTEX).load(Acquire) as u32 != self.rings_heard
    }
}

impl Drop for Nap {
    fn drop(&mut self) {
        self.seats.stop_sleeping(self.seat);
    }
}

impl Seats {
    #[inline]
    pub(crate) fn sleepers(&self) -> Mask {
        let words = &self.0.control().words()[SLEEPERS..SLEEPERS + 4];
        std::array::from_fn(|index| words[index].load(Acquire))
    }

    /// Roughly how many occupants are not asleep.
    pub fn awake(&self) -> usize {
        let sleepers = self.sleepers();
        let asleep: u32 = sleepers.iter().map(|word| word.count_ones()).sum();
        // While a link is awake, so is the wire under it.
        let is_awake = |link: &Address| sleepers[0] & 1 << link.seat == 0 && self.is_present(*link);
        let wire = self.hosts().link().filter(is_awake).map_or(0, |_| 1);
        (self.word(TAKEN).load(Relaxed) as usize)
            .saturating_add(wire)
            .saturating_sub(asleep as usize)
    }

    pub(crate) fn stop_sleeping(&self, seat: usize) {
        let (index, bit) = bit(seat);
        self.word(SLEEPERS + index).fetch_and(!bit, Relaxed);
    }

    /// Ends the nap of whoever is in `seat`.
    pub(crate) fn ring(&self, seat: usize) {
        self.field(seat, FUTEX).fetch_add(1, Release);
        self.0.control().wake(layout::of(seat, FUTEX));
    }
}

/// Wakes sleepers, each once per nap. It remembers that privately and leaves the sleeper's own
/// words alone, so a waker that is stopped half way keeps nobody else from waking the sleeper.
pub struct Waker {
    seats: Seats,
    woken: Box<[u64; SEATS]>,
    /// The sleepers that an urgent message need not wake, and those that another need not. They
    /// hold until the next nap begins, so a burst costs the same for any number of sleepers.
    settled: [Mask; 2],
    naps_seen: u64,
}

impl Waker {
    /// A waker for the occupants of `seats`.
    pub fn new(seats: Seats) -> Self {
        Self { seats, woken: Box::new([0; SEATS]), settled: Default::default(), naps_seen: 0 }
    }

    /// Wakes those of `among` who are asleep.
    #[inline]
    pub fn wake(&mut self, among: &Mask) {
        self.wake_unsettled::<0>(among, |_| true);
    }

    #[inline]
    pub(crate) fn wake_for_message(&mut self, among: &Mask) {
        self.wake_unsettled::<1>(among, |interest| interest & ANY_MESSAGE != 0);
    }

    /// Wakes those who wait for the board of `seat`.
    #[inline]
    pub fn wake_for_board(&mut self, seat: u8) {
        let awaited = ONE_BOARD | u64::from(seat);
        self.wake_if(&[!0; 4], |interest| interest & ANY_BOARD != 0 || interest & 0x1FF == awaited);
    }

    /// Wakes those who wait for the common board.
    pub fn wake_for_common_board(&mut self) {
        self.wake_if(&[!0; 4], |interest| interest & (ANY_BOARD | COMMON_BOARD) != 0);
    }

    /// As [`Seats::ring_link`].
    #[inline]
    pub fn ring_link(&mut self) {
        if let Some(link) = self.seats.hosts().link() {
            self.ring_doorbell(link.seat.into());
        }
    }

    #[inline(never)]
    fn ring_doorbell(&mut self, seat: usize) {
        self.seats.field(seat, BELL).fetch_add(1, SeqCst);
        self.wake_one(seat);
    }

    pub(crate) fn wake_one(&mut self, seat: usize) {
        let (word, bit) = bit(seat);
        self.wake(&std::array::from_fn(|index| if index == word { bit } else { 0 }));
    }

    #[inline]
    fn wake_if(&mut self, among: &Mask, wanted: impl Fn(u64) -> bool) {
        if let Some(asleep) = common_seats(&self.seats.sleepers(), among) {
            self.wake_each(asleep, &wanted);
        }
    }

    #[inline(always)]
    fn wake_unsettled<const KIND: usize>(&mut self, among: &Mask, wanted: impl Fn(u64) -> bool) {
        let Some(asleep) = common_seats(&self.seats.sleepers(), among) else { return };
        let naps = self.seats.word(NAPS).load(Acquire); // pairs with `Nap::announce`
        if std::mem::replace(&mut self.naps_seen, naps) != naps {
            self.settled = Default::default();
        }
        if let Some(unsettled) = common_seats(&asleep, &self.settled[KIND].map(|word| !word)) {
            self.wake_each(unsettled, &wanted);
            (0..4).for_each(|word| self.settled[KIND][word] |= unsettled[word]);
        }
    }

    #[inline(never)]
    fn wake_each(&mut self, asleep: Mask, wanted: &impl Fn(u64) -> bool) {
        for seat in seats_in(asleep) {
            let interest = self.seats.field(seat, INTEREST).load(Acquire);
            if wanted(interest) && std::mem::replace(&mut self.woken[seat], interest) != interest {
                self.seats.ring(seat);
            }
        }
    }
}
