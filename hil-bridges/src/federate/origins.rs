//! Finds when the input behind an output's value came from its device.
//!
//! The federates on a path pass nothing on, so this goes by time stamps: a value stamped `t` was
//! worked out one step before `t`, from the newest input stamped no later than that. The bridge at
//! the start of a path says in its tags when each input came.

use crate::{Mapping, Nanos, Signal};
use pacer_rti::{LogicalTime, Period, Plan, Timebase};
use std::collections::VecDeque;

/// A tag is this, then a path's index and its input's arrival for each path, as 64-bit numbers.
const TAG: &[u8] = b"pacer paths 1";

/// A path that ends at this bridge.
struct Trail {
    path: usize,
    /// The steps of the federates in between.
    via: Vec<Period>,
    /// The stamps of its latest inputs, in nanoseconds since the first frame, and their arrivals.
    inputs: VecDeque<(u64, Nanos)>,
}

/// A path that starts at this bridge.
struct Start {
    path: usize,
    input: usize,
    ends_elsewhere: bool,
}

pub(super) struct Origins {
    /// Tags go by the first host's clock, which is this far ahead.
    pub offset: i64,
    timebase: Timebase,
    trails: Vec<Trail>,
    starts: Vec<Start>,
    tag: Vec<u8>,
}

impl Origins {
    pub fn new(mapping: &Mapping, own: usize, plan: &Plan) -> Self {
        let trails = mapping.paths_to(own).map(|(index, path)| {
            let via: Vec<_> = path.via.iter().map(|(name, _)| plan.federate(name).step).collect();
            let longest = via.iter().map(|step| step.frame_ns(2)).sum::<Nanos>()
                + 2 * mapping.bridges[own].policy.step;
            let frames = longest / mapping.bridges[path.from.bridge].policy.step;
            let inputs = VecDeque::with_capacity(frames.min(1 << 20) as usize + 4);
            Trail { path: index, via, inputs }
        });
        let starts = mapping.paths.iter().enumerate().filter(|it| it.1.from.bridge == own);
        let starts: Vec<_> = starts
            .map(|(index, path)| Start {
                path: index,
                input: path.from.index,
                ends_elsewhere: path.to.iter().any(|end| end.bridge != own),
            })
            .collect();
        let tag = Vec::with_capacity(TAG.len() + 16 * starts.len());
        Self { offset: 0, timebase: plan.timebase, trails: trails.collect(), starts, tag }
    }

    /// The inputs of other bridges whose tags this one must see.
    pub fn signals(mapping: &Mapping, own: usize) -> impl Iterator<Item = Signal> {
        let starts = mapping.paths_to(own).map(|it| it.1.from).filter(move |it| it.bridge != own);
        starts.map(|from| mapping.bridges[from.bridge].inputs[from.index].signal.clone())
    }

    /// Notes the arrivals of the inputs that are sent with `stamp`, and gives their tag.
    #[inline]
    pub fn sent(&mut self, stamp: LogicalTime, arrival: impl Fn(usize) -> Option<Nanos>) -> &[u8] {
        self.tag.clear();
        for index in 0..self.starts.len() {
            let Start { path, input, ends_elsewhere } = self.starts[index];
            let Some(arrival) = arrival(input) else { continue };
            self.note(path, stamp, arrival);
            if ends_elsewhere {
                self.tag.extend(if self.tag.is_empty() { TAG } else { &[] });
                let arrival = arrival.saturating_add_signed(self.offset);
                self.tag.extend([path as u64, arrival].map(u64::to_le_bytes).as_flattened());
            }
        }
        &self.tag
    }

    /// Notes the arrivals in another bridge's tag.
    #[inline]
    pub fn received(&mut self, stamp: Option<LogicalTime>, tag: &[u8]) {
        let Some((entries, stamp)) = tag.strip_prefix(TAG).zip(stamp) else { return };
        for entry in entries.as_chunks().0.as_chunks::<2>().0 {
            let [path, arrival] = entry.map(u64::from_le_bytes);
            self.note(
                path as usize,
                stamp,
                arrival.saturating_add_signed(self.offset.saturating_neg()),
            );
        }
    }

    fn note(&mut self, path: usize, stamp: LogicalTime, arrival: Nanos) {
        let Some(Trail { inputs, .. }) = self.trails.iter_mut().find(|it| it.path == path) else {
            return;
        };
        let input = (self.timebase.elapsed_ns(stamp), arrival);
        if inputs.back() != Some(&input) {
            if inputs.len() == inputs.capacity() {
                inputs.pop_front();
            }
            inputs.push_back(input);
        }
    }

    /// Forgets the inputs, as their stamps mean nothing after a restore.
    pub fn clear(&mut self) {
        self.trails.iter_mut().for_each(|trail| trail.inputs.clear());
    }

    /// The arrival of the input behind the value at the end of `path` that is stamped `stamp`.
    pub fn of(&self, path: usize, stamp: LogicalTime) -> Option<Nanos> {
        let trail = self.trails.iter().find(|trail| trail.path == path)?;
        // Stamps are rounded to the unit of logical time.
        let slack = match self.timebase.start {
            LogicalTime::Integer64(_) => self.timebase.unit.frame_ns(1) / 2 + 1,
            LogicalTime::Float64(_) => 100,
        };
        let mut time = self.timebase.elapsed_ns(stamp);
        for step in trail.via.iter().rev() {
            time = step.frame_ns(step.frames_in(time + slack).checked_sub(1)?);
        }
        let known = trail.inputs.partition_point(|input| input.0 <= time + slack);
        Some(trail.inputs[known.checked_sub(1)?].1)
    }
}
