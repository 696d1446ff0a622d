//! The times at which a rig was frozen, which are left out of a path's delay.

use crate::Nanos;
use std::collections::VecDeque;
use std::ops::Range;

/// A rig that is stepped frame by frame has a freeze for each frame that a path spans.
const MAX_FREEZE_COUNT: usize = 1024;

#[derive(Default)]
pub(super) struct FreezeHistory(VecDeque<Range<Nanos>>);

impl FreezeHistory {
    /// Notes a freeze, from when the next frame was due until it came.
    pub fn add_freeze(&mut self, freeze: Range<Nanos>) {
        if self.0.len() == MAX_FREEZE_COUNT {
            self.0.pop_front();
        }
        self.0.push_back(freeze);
    }

    /// How long the rig has been frozen since `instant`.
    #[inline]
    pub fn measure_frozen_time(&self, instant: Nanos) -> Nanos {
        let later_freezes = self.0.iter().rev().take_while(|freeze| freeze.end > instant);
        later_freezes.map(|freeze| freeze.end.saturating_sub(freeze.start.max(instant))).sum()
    }
}

#[test]
fn only_the_frozen_time_after_an_instant_counts() {
    let mut history = FreezeHistory::default();
    history.add_freeze(100..200);
    history.add_freeze(300..350);
    assert_eq!(
        [50, 150, 250, 340, 400].map(|at| history.measure_frozen_time(at)),
        [150, 100, 50, 10, 0]
    );
}
