//! How far ahead the time master opens time, and when it looks again.

use super::{Drive, MS, Master, State};

/// How soon it looks again when data is overdue.
const POLL_NS: u64 = 100_000;
/// A tick does not fit between deadlines that are closer than this. Where it shares a core with a
/// federate it then costs a frame, so it comes less often.
const SHORT_STEP_NS: f64 = 80_000.0;
const RARE_TICK_NS: u64 = 4 * MS;
/// Unpaced, the horizon is at least this many frames beyond the data.
const MIN_LEAD: u64 = 4;

impl Master {
    /// Moves the horizon one step beyond the data, or enough short steps to last until the next
    /// tick; and not much beyond the wall clock, so that an order takes effect soon.
    pub(super) fn open(&mut self, now: u64, arrived: u64, progress: u64) {
        let step_ns = self.step_wall_ns();
        let target = if self.settings.drive == Drive::Ticks {
            self.ticked = self.ticked.min(self.limit());
            self.ticked.min(arrived.saturating_add(1))
        } else if self.is_pacing() {
            let tick_ns = if step_ns < SHORT_STEP_NS { RARE_TICK_NS } else { MS } as f64;
            let window =
                if step_ns >= tick_ns { 1 } else { (2.0 * tick_ns / step_ns).ceil() as u64 };
            let soon =
                self.schedule.tie.time_at(now + 2 * step_ns.clamp(tick_ns, 5.0 * MS as f64) as u64);
            arrived.saturating_add(window).min(self.settings.step.frames_in(soon).saturating_add(1))
        } else if self.time_of(arrived) < u64::MAX / 2 {
            arrived.saturating_add(progress.saturating_mul(4).max(MIN_LEAD))
        } else if self.limit() < u64::MAX {
            self.limit()
        } else {
            self.horizon
        };
        self.horizon = target.clamp(self.horizon, self.limit());
    }

    pub(super) fn next_tick(&self, now: u64, arrived: u64) -> u64 {
        if self.state != State::Running {
            return now + 2 * MS;
        }
        // The longer nothing happens, the less often it looks.
        let patience = ((now - self.arrived.1) / 8).clamp(POLL_NS, 2 * MS);
        let step_ns = self.step_wall_ns();
        if self.settings.drive == Drive::Ticks {
            return now + POLL_NS;
        }
        if !self.is_pacing() {
            return now + patience.max(MS / 2);
        }
        let next_deadline = self.deadline(self.horizon.min(arrived.saturating_add(1)));
        if next_deadline <= now {
            return now + patience;
        }
        let last = if self.horizon == self.limit() {
            self.deadline(self.horizon) + POLL_NS / 2
        } else {
            u64::MAX
        };
        if step_ns < SHORT_STEP_NS {
            return last.min(now + RARE_TICK_NS);
        }
        // Half way between deadlines it is in nobody's way.
        let half_step = (step_ns / 2.0) as u64;
        let earliest = now + POLL_NS.max(MS.saturating_sub(step_ns as u64));
        let frame = self.settings.step.frames_in(self.schedule.tie.time_at(earliest + half_step));
        let midway = self.schedule.tie.instant(self.time_of(frame + 1)).saturating_sub(half_step);
        midway.clamp(now + POLL_NS, now + 5 * MS).min(last)
    }
}
