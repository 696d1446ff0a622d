//! What is kept of overruns and slips. Its size does not depend on how many there were.

use serde::{Deserialize, Serialize};

/// The timeline's bins double in width whenever the run outgrows this many.
const BINS: u64 = 512;
/// This many of the worst overruns are kept whole.
const WORST: usize = 20;

/// A step whose data came after the next deadline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overrun {
    /// The step's number.
    pub step: u64,
    /// Counted from the first frame, like `wall_s`.
    pub logical_s: f64,
    pub wall_s: f64,
    pub late_ns: u64,
    pub culprit: String,
    /// Whether the schedule slipped because of it.
    pub slipped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverrunLog {
    /// The most steps in a row that overran.
    pub longest_overrun_run: u64,
    /// The worst first.
    pub worst_overruns: Vec<Overrun>,
    pub timeline_bin_ms: u64,
    /// In the order of bin and culprit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Mark>,
    /// The first and the last step of the current run.
    #[serde(skip)]
    run: Option<(u64, u64)>,
}

/// The overruns of one culprit in one bin of wall time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub bin: u64,
    /// An index into the report's federates, or none for `pacer run` itself.
    pub federate: Option<usize>,
    pub overruns: u64,
    pub slips: u64,
    pub worst_ns: u64,
}

impl Default for OverrunLog {
    fn default() -> Self {
        let (worst_overruns, timeline) = Default::default();
        Self { longest_overrun_run: 0, worst_overruns, timeline_bin_ms: 1, timeline, run: None }
    }
}

impl OverrunLog {
    pub(super) fn add(&mut self, overrun: Overrun, federate: Option<usize>) {
        let first = match self.run {
            Some((first, last)) if matches!(overrun.step.checked_sub(last), Some(0 | 1)) => first,
            _ => overrun.step,
        };
        self.run = Some((first, overrun.step));
        self.longest_overrun_run = self.longest_overrun_run.max(overrun.step - first + 1);

        let ms = (overrun.wall_s * 1000.0) as u64;
        while ms / self.timeline_bin_ms >= BINS {
            self.timeline_bin_ms *= 2;
            for mark in std::mem::take(&mut self.timeline) {
                self.merge(Mark { bin: mark.bin / 2, ..mark });
            }
        }
        let (bin, slips) = (ms / self.timeline_bin_ms, overrun.slipped.into());
        self.merge(Mark { bin, federate, overruns: 1, slips, worst_ns: overrun.late_ns });

        let rank = self.worst_overruns.partition_point(|kept| kept.late_ns >= overrun.late_ns);
        self.worst_overruns.insert(rank, overrun);
        self.worst_overruns.truncate(WORST);
    }

    fn merge(&mut self, new: Mark) {
        let key = |mark: &Mark| (mark.bin, mark.federate);
        match self.timeline.binary_search_by_key(&key(&new), key) {
            Ok(index) => {
                let mark = &mut self.timeline[index];
                mark.overruns += new.overruns;
                mark.slips += new.slips;
                mark.worst_ns = mark.worst_ns.max(new.worst_ns);
            }
            Err(index) => self.timeline.insert(index, new),
        }
    }
}
