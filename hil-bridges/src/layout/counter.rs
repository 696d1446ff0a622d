//! Rolling frame counters, compared with serial number arithmetic (RFC 1982) for any modulus.

use super::{Reject, Slot};
use crate::time::SECOND;
use crate::{Message, Nanos};

/// The number of consecutive frames, behind the newest one and ascending, that show a restart.
const RESTART_FRAME_COUNT: u32 = 3;

/// A frame that is behind the newest one after this much silence comes from a restarted device.
const MAX_REORDER_DELAY: Nanos = SECOND;

/// A forward jump is a restart, not a loss, if it exceeds `MAX_BURST_LOSS` frames plus one for each
/// `MIN_FRAME_INTERVAL` since the newest frame.
const MAX_BURST_LOSS: u64 = 3000;
const MIN_FRAME_INTERVAL: Nanos = 50_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter {
    pub slot: Slot,
    pub modulus: u64,
}

impl Counter {
    /// How far `count` is ahead of `reference`, or `None` if it is behind.
    fn distance_ahead(self, reference: u64, count: u64) -> Option<u64> {
        let distance = (count + self.modulus - reference) % self.modulus;
        (distance <= self.modulus / 2).then_some(distance)
    }
}

#[derive(Clone, Copy)]
struct NewestFrame {
    count: u64,
    received: Nanos,
    /// Bit `n` is set if the frame `n + 1` counts before this one has not arrived.
    missing: u64,
}

#[derive(Clone, Copy)]
struct RestartCandidate {
    count: u64,
    frame_count: u32,
}

/// Checks the counter of one incoming message.
pub(crate) struct CounterTracker {
    counter: Option<Counter>,
    restart_silence: Nanos,
    newest: Option<NewestFrame>,
    candidate: Option<RestartCandidate>,
}

impl CounterTracker {
    pub fn new(message: &Message) -> Self {
        Self {
            counter: message.layout.counter,
            restart_silence: message.timeout.min(MAX_REORDER_DELAY),
            newest: None,
            candidate: None,
        }
    }

    /// Accepts any count in the next frame.
    pub fn reset(&mut self) {
        self.newest = None;
    }

    /// Rejects a repeated or reordered frame. Otherwise returns the number of frames skipped.
    pub fn check_frame(&mut self, frame: &[u8], now: Nanos) -> Result<u64, Reject> {
        let Some(counter) = self.counter else { return Ok(0) };
        let count = counter.slot.read(frame) % counter.modulus;
        let Some(newest) = &mut self.newest else { return Ok(self.synchronize(count, now)) };
        let silence = now.saturating_sub(newest.received);
        match counter.distance_ahead(newest.count, count) {
            Some(0) => Err(Reject::Repeated),
            Some(distance) if distance > MAX_BURST_LOSS + silence / MIN_FRAME_INTERVAL => {
                Ok(self.synchronize(count, now))
            }
            Some(distance) => {
                let skipped = !u64::MAX.unbounded_shl(distance as u32 - 1);
                let missing = newest.missing.unbounded_shl(distance as u32) | skipped;
                *newest = NewestFrame { count, received: now, missing };
                self.candidate = None;
                Ok(distance - 1)
            }
            None => {
                let distance_behind = (newest.count + counter.modulus - count) % counter.modulus;
                let bit = 1_u64.unbounded_shl(distance_behind as u32 - 1);
                let reordered = Reject::Reordered { count, newest: newest.count };
                let is_late = newest.missing & bit != 0;
                newest.missing &= !bit;
                if !is_late
                    && (silence > self.restart_silence || self.detect_restart(counter, count))
                {
                    return Ok(self.synchronize(count, now));
                }
                Err(reordered)
            }
        }
    }

    /// Starts a new sequence at `count`. Returns the number of frames skipped, which is 0.
    fn synchronize(&mut self, count: u64, now: Nanos) -> u64 {
        self.newest = Some(NewestFrame { count, received: now, missing: 0 });
        self.candidate = None;
        0
    }

    /// Records a `count` that is behind the newest frame, and returns whether it confirms a restart.
    fn detect_restart(&mut self, counter: Counter, count: u64) -> bool {
        let continued = self.candidate.filter(|candidate| {
            counter.distance_ahead(candidate.count, count).is_some_and(|distance| distance > 0)
        });
        let frame_count = continued.map_or(1, |candidate| candidate.frame_count + 1);
        self.candidate = Some(RestartCandidate { count, frame_count });
        frame_count >= RESTART_FRAME_COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::ByteOrder;
    use crate::tables::Type;

    fn create_tracker(modulus: u64) -> CounterTracker {
        let slot = Slot::new(0, Type::U64, ByteOrder::Little);
        let counter = Some(Counter { slot, modulus });
        CounterTracker { counter, restart_silence: SECOND, newest: None, candidate: None }
    }

    /// The accepted counts, and the total of skipped frames.
    fn check_counts(modulus: u64, counts: &[u64]) -> (Vec<u64>, u64) {
        let mut tracker = create_tracker(modulus);
        let (mut accepted, mut skipped_total) = (Vec::new(), 0);
        for count in counts {
            if let Ok(skipped) = tracker.check_frame(&count.to_le_bytes(), 1) {
                accepted.push(*count);
                skipped_total += skipped;
            }
        }
        (accepted, skipped_total)
    }

    #[test]
    fn late_frames_are_dropped_at_every_position_of_any_modulus() {
        for modulus in [10, 15, 16, 255, 256, 1000, 1 << 16, 1 << 32] {
            for start in modulus - 10..modulus {
                let wrap = |counts: &[u64]| -> Vec<u64> {
                    counts.iter().map(|count| (start + count) % modulus).collect()
                };
                let swapped = check_counts(modulus, &wrap(&[1, 2, 4, 3, 5]));
                assert_eq!(swapped, (wrap(&[1, 2, 4, 5]), 1), "{modulus} {start}");
                let overtaken = check_counts(modulus, &wrap(&[1, 6, 2, 3, 4, 5, 7]));
                assert_eq!(overtaken, (wrap(&[1, 6, 7]), 4), "{modulus} {start}");
            }
        }
    }

    #[test]
    fn duplicates_are_dropped() {
        assert_eq!(check_counts(256, &[1, 2, 3, 3, 1, 2, 4, 2, 2, 2, 5]), (vec![1, 2, 3, 4, 5], 0));
    }

    #[test]
    fn a_toggle_bit_is_a_counter() {
        assert_eq!(check_counts(2, &[0, 1, 1, 0, 1]), (vec![0, 1, 0, 1], 0));
    }

    #[test]
    fn a_restarted_device_resynchronizes_with_no_missed_frames() {
        assert_eq!(check_counts(1 << 32, &[900, 0, 1, 2, 3]), (vec![900, 2, 3], 0));
        assert_eq!(check_counts(1 << 16, &[40_000, 0, 1]), (vec![40_000, 0, 1], 0));
    }

    #[test]
    fn silence_ends_the_sequence_unless_the_counter_is_stuck() {
        let mut tracker = create_tracker(1 << 32);
        let mut check = |count: u64, now| tracker.check_frame(&count.to_le_bytes(), now);
        assert_eq!(check(900, SECOND), Ok(0));
        assert_eq!(check(900, 5 * SECOND), Err(Reject::Repeated));
        assert_eq!(check(0, 5 * SECOND), Ok(0));
        assert_eq!(check(10_001, 15 * SECOND), Ok(10_000));
    }
}
