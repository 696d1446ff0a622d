//! What a federate records about itself, in shared memory that survives its death.
//!
//! ```text
//! board   0 time words of rti-core   16 accepts   17 gauges
//!         24 wanted + 1   25 granted   26 era   27 since   28 step
//! notes   0 grants   1 missed   2 FIFO   3 queued   4 late reports so far   5 finishing   6 tallies
//!         16 skipped frames   17 real-time check
//!         in a rig, 18: the latest late reports, then the four histograms, then any annex
//! ```

use pacer_rt_clock::histogram::{Distribution, SharedHistogram, Summary};
use pacer_rt_clock::master::Progress;
use pacer_rt_clock::overruns::Late;
use pacer_rti_core::Tally;
use serde_json::json;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(crate) const ACCEPTS: usize = 16;
pub(crate) const GAUGES: usize = 17;
pub(crate) const WANTED: usize = 24;
pub(crate) const GRANTED: usize = 25;
pub(crate) const ERA: usize = 26;
pub(crate) const SINCE: usize = 27;
pub(crate) const STEP: usize = 28;

#[derive(Clone, Copy)]
pub(crate) enum Count {
    Grants,
    Missed,
    IsFifo,
    Queued,
    Late,
    IsFinishing,
    SkippedFrames = 16,
    RealtimeCheck = 17,
}

#[derive(Clone, Copy)]
pub(crate) enum Timed {
    Lateness,
    Compute,
    Wait,
    Margin,
}

pub(crate) const TALLIES: usize = 6;
pub(crate) const COUNTER_WORDS: usize = 18;
pub(crate) const LATE_REPORTS: u64 = 4096;
pub(crate) const HISTOGRAMS: usize = COUNTER_WORDS + 2 * LATE_REPORTS as usize;
pub(crate) const RIG_WORDS: usize = HISTOGRAMS + 4 * SharedHistogram::WORDS;

/// A federate's notes. Only that federate writes them.
#[derive(Clone, Copy)]
pub(crate) struct Sheet<'a>(pub &'a [AtomicU64]);

impl<'a> Sheet<'a> {
    #[inline]
    pub fn get(self, count: Count) -> u64 {
        self.0[count as usize].load(Acquire)
    }

    #[inline]
    pub fn set(self, count: Count, value: u64) {
        self.0[count as usize].store(value, Release);
    }

    #[inline]
    pub fn bump(self, count: Count) {
        self.set(count, self.get(count).wrapping_add(1));
    }

    #[inline]
    fn tally(self, tally: Tally) -> u64 {
        self.0[TALLIES + tally as usize].load(Acquire)
    }

    /// Reflections and interactions delivered.
    pub fn count_received_messages(self) -> u64 {
        self.tally(Tally::Reflections) + self.tally(Tally::InteractionsReceived)
    }

    #[inline]
    pub fn count(self, tally: Tally) {
        let word = &self.0[TALLIES + tally as usize];
        word.store(word.load(Relaxed).wrapping_add(1), Release);
    }

    #[inline]
    pub fn histogram(self, timed: Timed) -> SharedHistogram<'a> {
        SharedHistogram::new(
            &self.0[HISTOGRAMS + timed as usize * SharedHistogram::WORDS..]
                [..SharedHistogram::WORDS],
        )
    }

    fn report(self, number: u64) -> &'a [AtomicU64] {
        &self.0[COUNTER_WORDS + 2 * (number % LATE_REPORTS) as usize..][..2]
    }

    pub fn report_late(self, time: u64, at: u64, is_overworked: bool) {
        let words = self.report(self.get(Count::Late));
        words[0].store(time, Relaxed);
        words[1].store(at << 1 | u64::from(is_overworked), Relaxed);
        self.bump(Count::Late);
    }

    /// The reports after the first `read`, which it moves on.
    pub fn late_reports(self, runner: u32, read: &mut u64) -> impl Iterator<Item = Late> + use<'a> {
        let written = self.get(Count::Late);
        (std::mem::replace(read, written).max(written.saturating_sub(LATE_REPORTS))..written).map(
            move |number| {
                let [time, late] = [0, 1].map(|index| self.report(number)[index].load(Relaxed));
                Late { runner, time, at: late >> 1, is_overworked: late & 1 == 1 }
            },
        )
    }

    /// The figures as the attributes of the MOM's `PacerTiming`.
    pub fn timing(self) -> serde_json::Value {
        let percentiles = |timed| {
            let Summary { p50, p99, p999, max } = self.histogram(timed).snapshot().summary();
            json!({ "P50": p50, "P99": p99, "P999": p999, "Max": max })
        };
        json!({
            "Grants": self.get(Count::Grants),
            "Overruns": self.get(Count::Late),
            "MissedMessages": self.get(Count::Missed),
            "IsRealTime": self.get(Count::IsFifo),
            "Lateness": percentiles(Timed::Lateness),
            "Compute": percentiles(Timed::Compute),
            "Wait": percentiles(Timed::Wait),
        })
    }

    pub fn figures(self) -> Figures {
        let [lateness, compute, wait, margin] =
            [Timed::Lateness, Timed::Compute, Timed::Wait, Timed::Margin]
                .map(|timed| self.histogram(timed).snapshot());
        Figures {
            sent: self.tally(Tally::Updates) + self.tally(Tally::InteractionsSent),
            received: self.count_received_messages(),
            grants: self.get(Count::Grants),
            missed: self.get(Count::Missed),
            skipped_frames: self.get(Count::SkippedFrames),
            queued: self.get(Count::Queued),
            is_fifo: self.get(Count::IsFifo) != 0,
            lateness,
            compute,
            wait,
            margin,
            annex: self.0[RIG_WORDS..].iter().map(|word| word.load(Acquire)).collect(),
        }
    }
}

/// A federate's figures since it joined. Times are recorded only in a rig.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// Updates and interactions sent.
    pub sent: u64,
    /// Reflections and interactions delivered.
    pub received: u64,
    /// Grants that moved its time.
    pub grants: u64,
    /// Messages that were dropped because it was too far behind: best-effort ones and, if it is not
    /// critical, updates whose values later ones replaced.
    pub missed: u64,
    /// Frames that its frame loop has skipped, if it is not critical.
    pub skipped_frames: u64,
    /// What was waiting for it at its last request.
    pub queued: u64,
    /// Whether it got `SCHED_FIFO`.
    pub is_fifo: bool,
    /// From each deadline to the grant's delivery.
    pub lateness: Distribution,
    /// From each grant to the next request.
    pub compute: Distribution,
    /// From each request to its grant.
    pub wait: Distribution,
    /// From each request to its deadline; zero for an overrun.
    pub margin: Distribution,
    /// In the figures that a manager gives, a copy of its [`Annex`].
    pub annex: Vec<u64>,
}

/// Words of shared memory in which a member of a rig keeps figures of its own for others to read,
/// at no cost to them. See [`Rti::with_annex`](crate::Rti::with_annex).
#[derive(Clone)]
pub struct Annex(pub(crate) pacer_shm_transport::Notes);

impl Annex {
    /// At least as many as were asked for. They may turn to zeros once the member has left.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        self.0.words().get(RIG_WORDS..).unwrap_or_default()
    }
}

/// Where a federate is in a rig, in nanoseconds of logical time since the first frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// Its time, and the time that it has asked for.
    pub progress: Progress,
    /// When it last asked or was granted, on the monotonic clock.
    pub since_ns: u64,
}

impl Pace {
    pub(crate) fn read(board: &[AtomicU64], era: u64) -> Self {
        let [its_era, wanted, granted, since_ns, step] =
            [ERA, WANTED, GRANTED, SINCE, STEP].map(|index| board[index].load(Acquire));
        let progress = Progress { wanted: wanted.checked_sub(1), granted, step };
        Self { progress: if its_era == era { progress } else { Progress::default() }, since_ns }
    }

    /// Whether it waits for a grant, as opposed to working on a frame.
    pub fn is_waiting(&self) -> bool {
        self.progress.wanted.is_some_and(|wanted| wanted > self.progress.granted)
    }
}
