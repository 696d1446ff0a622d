//! Counting overruns, and finding out who caused each.

use std::cmp::Reverse;

/// A federate's own report that its data came after the deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Late {
    /// The federate.
    pub runner: u32,
    /// The logical time whose deadline it missed.
    pub time: u64,
    /// The instant at which its data came. The deadline may have slipped since it looked.
    pub at: u64,
    /// Whether its work alone took longer than the step allows.
    pub is_overworked: bool,
}

/// A step whose data arrived after the next deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    /// The frame whose deadline was missed.
    pub frame: u64,
    /// By how much.
    pub late_ns: u64,
    /// The federate that caused it.
    pub culprit: u32,
}

/// Turns the federates' reports into one overrun per step.
#[derive(Default)]
pub(crate) struct Ledger {
    reports: Vec<(u64, Late)>,
    last: Option<Overrun>,
}

impl Ledger {
    pub fn report(&mut self, frame: u64, late: Late) {
        self.reports.push((frame, late));
    }

    /// The next overrun among the frames up to `complete`, for which all reports are in. `lateness`
    /// holds a report against the schedule as it is now.
    ///
    /// When one federate is late, all are while they catch up. So an overrun that follows another
    /// has the same culprit, unless somebody's own work was too long.
    pub fn settle(
        &mut self,
        complete: u64,
        lateness: impl Fn(&Late) -> Option<u64>,
    ) -> Option<Overrun> {
        self.reports.sort_unstable_by_key(|&(frame, _)| Reverse(frame));
        loop {
            let frame =
                self.reports.last().map(|last| last.0).filter(|&frame| frame <= complete)?;
            let first = self.reports.partition_point(|report| report.0 > frame);
            let (mut worst, mut late_ns) = (None, 0);
            for (_, late) in self.reports.drain(first..) {
                let Some(by) = lateness(&late) else { continue };
                (worst, late_ns) =
                    (worst.max(Some((late.is_overworked, by, late.runner))), late_ns.max(by));
            }
            if let Some((is_overworked, _, runner)) = worst
                && self.last.is_none_or(|last| last.frame != frame)
            {
                let inherited = self.last.filter(|last| last.frame + 1 == frame && !is_overworked);
                let culprit = inherited.map_or(runner, |last| last.culprit);
                self.last = Some(Overrun { frame, late_ns, culprit });
                return self.last;
            }
        }
    }
}
