//! Following a reference clock, or ticks from hardware.

use super::{Drive, Master};
use crate::schedule::Tie;
use crate::units::Scale;

/// A smaller change of the reference's offset is the noise of reading it.
const NOISE_NS: u64 = 1000;
/// A change of more than this, and one part in `MAX_DRIFT` of the time between readings, means that
/// the reference was set. The kernel slews a clock by at most one part in 2,000.
const JUMP_NS: u64 = 100_000;
const MAX_DRIFT: u64 = 500;

impl Master {
    /// Takes a reading of the reference clock: its time minus the monotonic clock's. Deadlines
    /// follow its drift, and ignore its jumps.
    pub fn steer(&mut self, now: u64, offset: i64) {
        let (followed, read_at) = self.reference.unwrap_or((offset, now));
        let change = offset.saturating_sub(followed);
        if change.unsigned_abs() < NOISE_NS {
            self.reference = Some((followed, now));
            return;
        }
        self.reference = Some((offset, now));
        if self.schedule.is_started
            && change.unsigned_abs() <= JUMP_NS + (now - read_at) / MAX_DRIFT
        {
            for tie in [&mut self.schedule.tie, &mut self.schedule.earlier] {
                tie.wall0 = tie.wall0.saturating_add_signed(-change);
            }
        }
    }

    /// The first instant from `wall` on at which the reference shows a whole number of steps, so
    /// that rigs on one reference have their frames together.
    pub(super) fn aligned(&self, wall: u64) -> u64 {
        let Some((offset, _)) = self.reference.filter(|_| self.settings.scale == Scale::Real(1.0))
        else {
            return wall;
        };
        let (step, shown) = (self.settings.step, wall.saturating_add_signed(offset));
        wall + step.frame_ns(step.frames_in(shown.saturating_sub(1)) + 1).saturating_sub(shown)
    }

    /// Takes `count` ticks, of which the last came at the instant `at`. Each releases one frame;
    /// those that come while the clock is halted are dropped.
    pub fn pulse(&mut self, count: u64, at: u64) {
        let ticked = self.ticked.saturating_add(count).min(self.limit());
        if self.settings.drive == Drive::Ticks && self.schedule.is_started && ticked > self.ticked {
            let t0 = self.time_of(ticked).saturating_add(self.slack);
            let tie = Tie { t0, wall0: at, ..self.schedule.tie };
            (self.ticked, self.schedule.tie, self.schedule.earlier) = (ticked, tie, tie);
        }
    }
}
