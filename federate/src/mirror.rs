//! What a link between hosts must know of a federation's segment: in which order its words are safe
//! to copy, and which of them are instants. Between hosts, instants are on the first host's clock.

use crate::connection::{LAYOUT, Label, read_label, refusal};
use crate::control::refused;
use crate::figures::*;
pub use crate::save_files::SaveFiles;
use crate::{Plan, Result, Rti, Ticker};
use pacer_rt_clock::schedule::{Schedule, Tie};
use pacer_rti_core::{Gauge, Word, find_obsolete_messages};
use pacer_shm_transport::{Gateway, Hosts, Seats, Segment, Waker};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The version of the records and messages that cross between hosts.
pub const VERSION: u64 = LAYOUT;

const BOUND: usize = Word::Bound as usize;
const SENT: usize = Word::Sent as usize;
const OFFER: usize = Word::Offer as usize;
const TERMS: std::ops::RangeInclusive<usize> =
    Word::OfferBound as usize..=Word::OfferRegulators as usize;
const ADVANCING: usize = GAUGES + Gauge::Advancing as usize;

/// Where a first host's link starts.
pub struct Origin {
    /// The link's place.
    pub gateway: Gateway,
    /// What a mirror needs for its label.
    pub label: Vec<u8>,
    /// What its log starts from.
    pub snapshot: Vec<u8>,
    /// The federation's saves.
    pub saves: SaveFiles,
}

/// Takes the link's seat in a federation that was created for `hosts`.
pub fn lead(rti: &Rti, federation: &str, hosts: &[String]) -> Result<Origin> {
    let failed = |error| refusal(federation, error);
    let segment = Segment::open(&rti.scope, federation).map_err(failed)?;
    let Label { plan, hosts: listed, .. } = read_label(&segment).map_err(failed)?;
    if listed != hosts {
        return Err(refused(format_args!(
            "{federation:?} spans the hosts {listed:?}, not {hosts:?}"
        )));
    }
    let (label, saves) =
        (segment.label().map_err(failed)?, rti.save_files(federation, plan.as_deref()));
    let (gateway, snapshot) = Gateway::open(segment, find_obsolete_messages).map_err(failed)?;
    Ok(Origin { gateway, label, snapshot, saves })
}

/// Makes a mirror of a federation. Nobody can join it until it is [`open`].
pub fn draft(
    rti: &Rti,
    federation: &str,
    hosts: Hosts,
    label: &[u8],
    snapshot: &[u8],
) -> Result<Gateway> {
    let mut label: Label = serde_json::from_slice(label).map_err(refused)?;
    // No other host has a say in where this one keeps files.
    let own = |plan: Arc<Plan>| Plan {
        saves: rti.settings().saves.clone(),
        ..Arc::unwrap_or_clone(plan)
    };
    label.plan = label.plan.map(own).map(Arc::new);
    let label = serde_json::to_vec(&label).map_err(refused)?;
    let segment = Segment::draft(&rti.scope, federation, hosts, &label, snapshot);
    Ok(segment
        .and_then(|segment| Gateway::open(segment, find_obsolete_messages))
        .map_err(|error| refusal(federation, error))?
        .0)
}

/// Lets federates join a mirror.
pub fn open(rti: &Rti, federation: &str, gateway: &Gateway) -> Result<()> {
    gateway.segment().publish(&rti.scope, federation).map_err(|error| refusal(federation, error))
}

/// A copy of a federate's board. Its offer word says only whether there is an offer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Board(pub [u64; 32]);

impl Board {
    /// Reads all but the count of messages.
    pub fn read(&mut self, words: &[AtomicU64]) {
        let mut load = |index: usize| self.0[index] = words[index].load(Acquire);
        [BOUND, OFFER].into_iter().chain(TERMS).chain([ERA]).for_each(&mut load);
        (ACCEPTS..=STEP).filter(|&index| index != ERA).for_each(load);
        self.0[OFFER] = u64::from(self.0[OFFER] == words[OFFER].load(Acquire)) & self.0[OFFER];
    }

    /// Reads the count, after all boards, so that no offer knows of more messages than are counted.
    pub fn read_count(&mut self, words: &[AtomicU64]) {
        self.0[SENT] = words[SENT].load(Acquire);
    }

    /// Writes what holds others back. That must be seen before the records that rely on it, whereas
    /// what lets them go on must be seen after the records that came first.
    pub fn write_restraints(&self, words: &[AtomicU64]) {
        Self::withdraw_offer(words);
        words[BOUND].fetch_min(self.0[BOUND], Release);
        words[ACCEPTS].fetch_max(self.0[ACCEPTS], Release);
    }

    /// Writes the count, before any board of the same batch. True if it has changed.
    pub fn write_count(&self, words: &[AtomicU64]) -> bool {
        words[SENT].swap(self.0[SENT], Release) != self.0[SENT]
    }

    /// Writes the rest. True if that may let others advance.
    pub fn write(&self, words: &[AtomicU64]) -> bool {
        let is_new = |index: usize| words[index].load(Relaxed) != self.0[index];
        let store = |index: usize| words[index].store(self.0[index], Release);
        let is_bound_new = is_new(BOUND);
        let is_offer_new =
            words[OFFER].load(Relaxed) & 1 != self.0[OFFER] & 1 || TERMS.into_iter().any(is_new);
        store(BOUND);
        if is_offer_new {
            Self::withdraw_offer(words);
            TERMS.for_each(store);
            words[OFFER].fetch_add(self.0[OFFER] & 1, Release);
        }
        (ACCEPTS..=STEP).filter(|&index| index != ERA).chain([ERA]).for_each(store);
        is_bound_new || is_offer_new
    }

    fn withdraw_offer(words: &[AtomicU64]) {
        words[OFFER].store(words[OFFER].load(Relaxed).next_multiple_of(2), Release);
    }

    /// Whether a federate with this board has recorded no times since it had `earlier`.
    pub fn has_timed_nothing_since(&self, earlier: &Self) -> bool {
        self.0[SINCE] == earlier.0[SINCE]
    }

    /// The word at `index` by a clock that is `ahead` nanoseconds ahead.
    pub fn shift(index: usize, word: u64, ahead: i64) -> u64 {
        match index {
            SINCE if word != 0 => word.saturating_add_signed(ahead),
            ADVANCING if word & 1 == 1 => word.wrapping_add_signed(ahead << 1),
            _ => word,
        }
    }
}

/// How much of a federate's notes to look through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The reports of lateness, which the time master needs at once.
    Reports,
    /// Also the counters and the annex.
    Counters,
    /// Also the histograms.
    All,
}

const LATE: usize = Count::Late as usize;

/// Brings `copy` up to date with a federate's notes, and tells `changed` in an order that is safe.
pub fn compare_notes(
    words: &[AtomicU64],
    copy: &mut [u64],
    depth: Depth,
    mut changed: impl FnMut(usize, u64),
) {
    let (end, reports) = (words.len(), words.get(LATE).map_or(0, |count| count.load(Acquire)));
    let known = copy.get(LATE).copied().unwrap_or(0);
    let mut note = |index: usize, word: u64| {
        if std::mem::replace(&mut copy[index], word) != word {
            changed(index, word);
        }
    };
    let mut compare = |range: std::ops::Range<usize>| {
        (range.start..range.end.min(end)).for_each(|index| note(index, words[index].load(Acquire)));
    };
    if depth >= Depth::Counters {
        [0..LATE, LATE + 1..COUNTER_WORDS, RIG_WORDS..end].into_iter().for_each(&mut compare);
    }
    if depth == Depth::All {
        compare(HISTOGRAMS..RIG_WORDS);
    }
    if reports != known {
        for number in known.max(reports.saturating_sub(LATE_REPORTS))..reports {
            let at = COUNTER_WORDS + 2 * (number % LATE_REPORTS) as usize;
            compare(at..at + 2);
        }
        note(LATE, reports);
    }
}

/// The note at `index` by a clock that is `ahead` nanoseconds ahead.
pub fn shift_note(index: usize, word: u64, ahead: i64) -> u64 {
    let is_instant = (COUNTER_WORDS..HISTOGRAMS).contains(&index) && index % 2 == 1;
    if is_instant { word.wrapping_add_signed(ahead << 1) } else { word }
}

/// Publishes the first host's schedule on a mirror, with every deadline `delay` nanoseconds later.
pub fn publish_schedule(seats: &Seats, waker: &mut Waker, schedule: &Schedule, delay: i64) {
    let shift = |tie: Tie| Tie { wall0: tie.wall0.saturating_add_signed(delay), ..tie };
    let schedule =
        Schedule { tie: shift(schedule.tie), earlier: shift(schedule.earlier), ..*schedule };
    let (former, _) = Schedule::read(seats.common_board());
    if former != schedule {
        crate::manager::publish(&schedule, &former, seats, waker);
    }
}

/// How many ticks this host has had, and the instant of the last.
pub fn ticks(seats: &Seats) -> (u64, u64) {
    Ticker(seats.clone()).read()
}

/// Counts another host's ticks.
pub fn add_ticks(seats: &Seats, count: u64, instant: u64) {
    Ticker(seats.clone()).add(count, instant);
}
