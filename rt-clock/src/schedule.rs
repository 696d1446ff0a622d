//! The schedule: which instant of the wall clock belongs to which logical time.
//!
//! Logical times here are nanoseconds since the first frame. The time master publishes the schedule
//! ahead of its deadlines, and each federate waits for its own, so no grant passes through the master.

use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU64, fence};

#[cfg(loom)]
use loom::sync::atomic::{AtomicU64, fence};

/// Ties logical time `t0` to the instant `wall0`. Every deadline comes from this formula, never
/// from the previous wake-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tie {
    /// A logical time.
    pub t0: u64,
    /// Its instant on the monotonic clock.
    pub wall0: u64,
    /// Wall time per logical time: the inverse of the scale, and zero when unpaced.
    pub pace: f64,
}

impl Tie {
    /// The instant of logical time `time`.
    #[inline]
    pub fn instant(&self, time: u64) -> u64 {
        let span = (time.abs_diff(self.t0) as f64 * self.pace).ceil() as u64;
        if time >= self.t0 {
            self.wall0.saturating_add(span)
        } else {
            self.wall0.saturating_sub(span)
        }
    }

    /// The logical time at the instant `wall`. Unpaced, that is any time at all.
    pub fn time_at(&self, wall: u64) -> u64 {
        if !self.is_paced() {
            return u64::MAX;
        }
        let span = (wall.abs_diff(self.wall0) as f64 / self.pace) as u64;
        if wall >= self.wall0 { self.t0.saturating_add(span) } else { self.t0.saturating_sub(span) }
    }

    /// Whether the wall clock matters.
    #[inline]
    pub fn is_paced(&self) -> bool {
        self.pace > 0.0
    }
}

/// What the time master tells the federates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// Whether the clock has started. Until then nothing is granted.
    pub is_started: bool,
    /// Whether deadlines only serve to measure, and no grant waits for them.
    pub is_observed: bool,
    /// How many restores came before this schedule. It means nothing in another era.
    pub era: u64,
    /// The tie for times after its `t0`.
    pub tie: Tie,
    /// The tie for earlier times, so that a slip does not hide the lateness that caused it.
    pub earlier: Tie,
    /// Nothing later may be granted yet.
    pub horizon: u64,
    /// Nothing later has a deadline: the clock halts here.
    pub limit: u64,
    /// The latest frame that has begun.
    pub present: u64,
}

const FIELDS: usize = 11;

impl Schedule {
    /// The words that a published schedule takes: a version, and two copies. The master writes the
    /// one that is not current, so stopping it at any instruction holds no reader up.
    pub const WORDS: usize = 1 + 2 * FIELDS;

    /// The tie that covers `time`.
    #[inline]
    pub fn tie_for(&self, time: u64) -> &Tie {
        if time > self.tie.t0 { &self.tie } else { &self.earlier }
    }

    /// Makes this the schedule in `words`, which only one thread may write.
    pub fn publish(&self, words: &[AtomicU64]) {
        let version = words[0].load(Relaxed).wrapping_add(1);
        let Self { is_started, is_observed, era, tie, earlier, horizon, limit, present } = *self;
        let ties = [tie, earlier].map(|tie| [tie.t0, tie.wall0, tie.pace.to_bits()]);
        let flags = u64::from(is_started) | u64::from(is_observed) << 1;
        let fields =
            [flags, era, horizon, limit, present].into_iter().chain(ties.into_iter().flatten());
        // Who sees any of this copy also sees that the version before last is gone.
        fence(Release);
        Self::copy(words, version)
            .iter()
            .zip(fields)
            .for_each(|(word, field)| word.store(field, Relaxed));
        words[0].store(version, Release);
    }

    fn copy(words: &[AtomicU64], version: u64) -> &[AtomicU64] {
        &words[1 + (version & 1) as usize * FIELDS..][..FIELDS]
    }

    /// Changes whenever a schedule is published.
    #[inline]
    pub fn version(words: &[AtomicU64]) -> u64 {
        words[0].load(Acquire)
    }

    /// The schedule in `words`, and its version.
    pub fn read(words: &[AtomicU64]) -> (Self, u64) {
        loop {
            let version = Self::version(words);
            let copy = Self::copy(words, version);
            let [flags, era, horizon, limit, present, ties @ ..]: [u64; FIELDS] =
                std::array::from_fn(|index| copy[index].load(Relaxed));
            fence(Acquire);
            if words[0].load(Relaxed) == version {
                let [tie, earlier] = [0, 3].map(|at| Tie {
                    t0: ties[at],
                    wall0: ties[at + 1],
                    pace: f64::from_bits(ties[at + 2]),
                });
                return (
                    Self {
                        is_started: flags & 1 != 0,
                        is_observed: flags & 2 != 0,
                        era,
                        tie,
                        earlier,
                        horizon,
                        limit,
                        present,
                    },
                    version,
                );
            }
        }
    }
}
