//! Foresees the next burst of messages, so that the link is awake for it.

/// Messages closer together than this are one burst.
const BURST_NS: u64 = 200_000;
/// The link is up this long before a burst is due, and waits as long after.
const MARGIN_NS: u64 = 60_000;
/// The most bursts in a period.
const MAX_BEATS: usize = 3;

#[derive(Default)]
pub struct Rhythm {
    last_ns: u64,
    /// When the last bursts began, the latest first.
    bursts: [u64; 2 * MAX_BEATS + 1],
}

impl Rhythm {
    pub fn hear(&mut self, now_ns: u64) {
        if now_ns - std::mem::replace(&mut self.last_ns, now_ns) >= BURST_NS {
            self.bursts.rotate_right(1);
            self.bursts[0] = now_ns;
        }
    }

    /// When to be awake, if the last two periods were alike.
    pub fn next(&self) -> Option<std::ops::Range<u64>> {
        let span = |from: usize, beats: usize| self.bursts[from] - self.bursts[from + beats];
        let is_regular = |&beats: &usize| {
            self.bursts[2 * beats] != 0 && span(0, beats).abs_diff(span(beats, beats)) < MARGIN_NS
        };
        let beats = (1..=MAX_BEATS).find(is_regular)?;
        let due = self.bursts[beats - 1] + span(0, 2 * beats) / 2;
        Some(due - MARGIN_NS..due + MARGIN_NS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the bursts at these microseconds find the link awake.
    fn foreseen(bursts: impl Iterator<Item = u64>) -> usize {
        let mut rhythm = Rhythm::default();
        let is_foreseen = |&at: &u64| {
            let is_awake = rhythm.next().is_some_and(|awake| awake.contains(&at));
            [0, 3000, 20_000].into_iter().for_each(|later| rhythm.hear(at + later));
            is_awake
        };
        bursts.map(|micros| 1_000_000_000 + micros * 1000).filter(is_foreseen).count()
    }

    #[test]
    fn frames_with_jitter_are_foreseen_from_the_fourth() {
        assert_eq!(foreseen((0..100).map(|frame| frame * 1000 + frame * 7 % 20)), 97);
    }

    #[test]
    fn two_senders_with_their_own_phases_are_both_foreseen() {
        assert_eq!(foreseen((0..100).flat_map(|frame| [frame * 1000, frame * 1000 + 300])), 195);
    }

    #[test]
    fn link_sleeps_through_bursts_without_a_rhythm() {
        let mut rhythm = Rhythm::default();
        for burst in 1..100 {
            rhythm.hear(burst * burst * 1_000_000);
            assert_eq!(rhythm.next(), None);
        }
    }
}
