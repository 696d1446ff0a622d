//! What a bridge shows of itself, in its federate's annex.
//!
//! ```text
//! 0 format   1 conditions published so far
//! 16 two conditions as JSON, of which the one that is not current is written
//!    for each path that ends here, in the order of the rig file: a histogram of its delays, and
//!    the number of them above its `max_delay`
//! ```

use super::status_thread::Ownership;
use crate::safety::{Arming, Fault};
use crate::{Counts, Mapping, Nanos, Status};
use pacer_rt_clock::histogram::{Distribution, SharedHistogram};
use pacer_rti::control::{ControlBlock, RunFlag};
use pacer_rti::{Annex, Federate, Member, Role};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

const FORMAT: u64 = u64::from_le_bytes(*b"bridge/2");
const PUBLISHED: usize = 1;
const TEXTS: usize = 16;
/// Room for every string in a condition at its longest, with each character escaped.
const TEXT_WORDS: usize = 2048;
const LONGEST_STRING: usize = 200;
const MAX_NEVER_OWNED: usize = 6;
const PATH_WORDS: usize = SharedHistogram::WORDS + 1;
const DELAYS: usize = TEXTS + 2 * TEXT_WORDS;

/// The state of a bridge and its counts, as an operator sees them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Why the link is down, if it is.
    pub link_error: Option<String>,
    /// Whether a message that the device should be sending is missing.
    pub silent: bool,
    /// Whether the outputs are armed; `None` if there are none that need it.
    pub armed: Option<bool>,
    /// The fault that has disarmed them.
    pub fault: Option<String>,
    /// The last fault that did, even if they were armed again.
    pub last_fault: Option<String>,
    /// An input that is not sent, as its instance is missing or another federate owns it.
    pub unowned: Option<String>,
    /// The first few inputs that the bridge has never owned.
    #[serde(default)]
    pub never_owned: Vec<String>,
    /// For each path that ends here, in the order of the rig file, the samples above its
    /// `max_delay`. Only [`Condition::with_delays`] fills it.
    #[serde(skip)]
    pub late_sample_counts: Vec<u64>,
    /// Why the last bad frame was dropped.
    pub last_bad_frame: Option<String>,
    /// Frames and errors.
    #[serde(flatten)]
    pub counts: Counts,
}

impl Condition {
    pub(super) fn new(
        mapping: &Mapping,
        bridge_index: usize,
        status: &Status,
        ownership: &Ownership,
    ) -> Self {
        let bridge = &mapping.bridges[bridge_index];
        let truncate = |text: String| text.chars().take(LONGEST_STRING).collect::<String>();
        let describe_fault = |fault: Fault| truncate(fault.describe(mapping, bridge_index));
        let get_input_name = |input: &usize| truncate(bridge.inputs[*input].signal.to_string());
        Self {
            link_error: status.link_error.as_deref().map(|error| truncate(error.into())),
            silent: status.is_silent,
            armed: bridge.actuates().then_some(status.arming == Arming::Armed),
            fault: status.arming.fault().map(describe_fault),
            last_fault: status.last_fault.map(describe_fault),
            unowned: ownership.unowned_input.as_ref().map(get_input_name),
            never_owned: ownership
                .never_owned_inputs
                .iter()
                .take(MAX_NEVER_OWNED)
                .map(get_input_name)
                .collect(),
            late_sample_counts: Vec::new(),
            last_bad_frame: status.last_reject.map(|why| truncate(why.to_string())),
            counts: status.counts,
        }
    }

    /// The condition of a member that is a bridge.
    pub fn of(federate: &Federate, member: &Member) -> Option<Self> {
        let mut condition = read(StatusRegion::of(federate, member)?.0.words())?;
        let block = ControlBlock::of(federate);
        let record_index = ControlBlock::get_record_index(federate.plan()?, &member.name);
        let heartbeat_deadline =
            record_index.map(|index| block.bridge_record(index).load().heartbeat_deadline);
        if condition.armed == Some(true)
            && heartbeat_deadline.is_some_and(|deadline| deadline < crate::now())
            && !block.has_flag(RunFlag::OutputsEnded)
        {
            // A stopped process publishes nothing, and its failsafe has taken over.
            condition.armed = Some(false);
            condition.fault = Some("the bridge's process does not respond".into());
        }
        Some(condition)
    }

    /// The condition and the delays in a copy of a bridge's annex.
    pub fn with_delays(annex: &[u64]) -> Option<(Self, Vec<Distribution>)> {
        let words: Vec<_> = annex.iter().copied().map(AtomicU64::new).collect();
        let paths = words.get(DELAYS..)?.as_chunks::<PATH_WORDS>().0;
        let late_sample_counts =
            paths.iter().map(|[.., late_count]| late_count.load(Relaxed)).collect();
        let delays =
            paths.iter().map(|[histogram @ .., _]| SharedHistogram::new(histogram).snapshot());
        Some((Self { late_sample_counts, ..read(&words)? }, delays.collect()))
    }

    /// The counts of errors that are not zero, as in "3 bad frames, 1 link loss".
    pub fn errors(&self) -> String {
        let Counts { bad, missed, link_losses, trips, .. } = self.counts;
        let counts = [
            (bad, "bad frame", "s"),
            (missed, "missed frame", "s"),
            (link_losses, "link loss", "es"),
            (trips, "fault", "s"),
        ];
        let found = counts.into_iter().filter(|it| it.0 > 0).map(|(count, what, plural)| {
            format!("{count} {what}{}", if count == 1 { "" } else { plural })
        });
        let mut found = Vec::from_iter(found);
        if let Some(cause) = self.last_bad_frame.as_ref().filter(|_| bad > 0) {
            found[0] += &format!(" (the last: {cause})");
        }
        found.join(", ")
    }
}

/// The state without the counts. It starts with "up" when nothing is wrong.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.link_error, &self.fault, &self.unowned) {
            (Some(cause), ..) => return write!(f, "down: {cause}"),
            (_, Some(fault), _) => return write!(f, "disarmed: {fault}"),
            (.., Some(signal)) => write!(f, "waiting to own {signal}")?,
            _ => f.write_str(if self.silent { "silent" } else { "up" })?,
        }
        self.armed.map_or(Ok(()), |armed| f.write_str(if armed { ", armed" } else { ", disarmed" }))
    }
}

fn text(words: &[AtomicU64], number: u64) -> Option<&[AtomicU64]> {
    words.get(TEXTS + (number % 2) as usize * TEXT_WORDS..)?.get(..TEXT_WORDS)
}

fn read(words: &[AtomicU64]) -> Option<Condition> {
    let published = words.get(PUBLISHED).filter(|_| words[0].load(Relaxed) == FORMAT)?;
    loop {
        let number = published.load(Acquire);
        let bytes = text(words, number)?.iter().flat_map(|word| word.load(Relaxed).to_le_bytes());
        let bytes = Vec::from_iter(bytes.take_while(|byte| *byte != 0));
        fence(Acquire); // pairs with `write`
        if published.load(Relaxed) == number {
            return serde_json::from_slice(&bytes).ok();
        }
    }
}

fn write(words: &[AtomicU64], condition: &Condition) {
    let mut bytes = serde_json::to_vec(condition).expect("a condition is plain data");
    bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    let number = words[PUBLISHED].load(Relaxed) + 1;
    // Who sees any of this text also sees that the one before last is gone.
    fence(Release);
    for (word, bytes) in text(words, number).into_iter().flatten().zip(bytes.as_chunks().0) {
        word.store(u64::from_le_bytes(*bytes), Relaxed);
    }
    words[0].store(FORMAT, Relaxed);
    words[PUBLISHED].store(number, Release);
}

/// A running bridge's annex.
#[derive(Clone)]
pub(super) struct StatusRegion(Annex);

impl StatusRegion {
    /// The size for a bridge at which this many paths end.
    pub fn count_words(path_count: usize) -> usize {
        DELAYS + path_count * PATH_WORDS
    }

    pub fn of(federate: &Federate, member: &Member) -> Option<Self> {
        let annex = (member.role == Role::Bridge).then(|| federate.annex(member))??;
        (annex.words().len() >= DELAYS).then_some(Self(annex))
    }

    pub fn publish(&self, condition: &Condition) {
        write(self.0.words(), condition);
    }

    /// Records a sample of the path with this index among those that end here.
    pub fn record_delay(&self, path_index: usize, delay: Nanos, is_late: bool) {
        let [histogram @ .., late_count] =
            &self.0.words()[DELAYS..].as_chunks::<PATH_WORDS>().0[path_index];
        SharedHistogram::new(histogram).record(delay);
        late_count.store(late_count.load(Relaxed) + u64::from(is_late), Relaxed);
    }
}

#[test]
fn condition_is_never_read_torn() {
    let words = Vec::from_iter((0..DELAYS).map(|_| AtomicU64::new(0)));
    let numbered = |sent: u64| {
        let fault = Some(format!("{sent:05}").repeat(40));
        Condition { counts: Counts { sent, ..Counts::default() }, fault, ..Condition::default() }
    };
    write(&words, &numbered(0));
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..20_000).for_each(|n| write(&words, &numbered(n))));
        while !writer.is_finished() {
            let condition = read(&words).unwrap();
            assert_eq!(condition, numbered(condition.counts.sent));
        }
    });
}
