//! An observer's stream of events, on one timeline.

use super::{EVENTS_TOPIC, Event, Names, Order, bad};
use anyhow::{Result, bail};
use pacer_fom::{InteractionClassHandle, ObjectClassHandle};
use pacer_rti::{Callback, Federate};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a call waits for an event.
const PATIENCE: Duration = Duration::from_millis(2);
/// While it is busy, the observer empties the senders' rings after this many callbacks.
const BURST: u32 = 32;
/// It stops doing so while about this much waits in its own memory.
const MAX_QUEUED_BYTES: usize = 256 << 20;

/// An event, and when it happened.
pub struct Seen {
    /// In a rig, logical time since the first frame; elsewhere, wall time since the tap began.
    /// It never goes back, not even in a restore.
    pub at_ns: u64,
    pub event: Event,
}

/// Subscribes passively, and turns callbacks into [`Event`]s. The last one is `End`.
pub struct Tap {
    federate: Federate,
    names: Names,
    pending: VecDeque<Event>,
    began: Instant,
    at_ns: u64,
    /// What restores have added to the timeline. None until the first time after one is known.
    offset_ns: Option<u64>,
    restores: (u64, u64),
    /// The messages that were stamped for the future when the observer was last caught up. A restore
    /// takes these from every federate, so only further discarded messages are a gap.
    future_message_count: u64,
    missed: u64,
    callbacks: u32,
    /// A moving average of the size of a message.
    message_bytes: usize,
    /// Once it is told to stop: how many more callbacks it takes.
    remaining: Option<usize>,
}

impl Tap {
    /// Follows one class with its subclasses, or all. Unless `is_ordered`, messages come as they
    /// are sent, and not by their stamps.
    pub fn new(
        mut federate: Federate,
        class: Option<&str>,
        is_ordered: bool,
        keeps_bytes: bool,
    ) -> Result<Self> {
        let model = federate.object_model();
        let (objects, interactions) = match class {
            None => (Some(ObjectClassHandle(1)), Some(InteractionClassHandle(1))),
            Some(name) => model.class_handles(name).map_err(bad)?,
        };
        let names = Names::new(&federate, keeps_bytes);
        let members = federate.members().filter(|member| !member.role.is_bystander());
        let pending = members.map(|it| Event::Join { federate: it.name.as_str().into() }).collect();
        let (at_ns, restores) = (federate.schedule().present, federate.restores());
        if is_ordered {
            federate.enable_time_constrained()?;
            federate.enable_asynchronous_delivery()?;
        }
        federate.follow_classes(objects, interactions)?;
        Ok(Self {
            federate,
            names,
            pending,
            began: Instant::now(),
            at_ns,
            offset_ns: Some(0),
            restores,
            future_message_count: 0,
            missed: 0,
            callbacks: 0,
            message_bytes: 0,
            remaining: None,
        })
    }

    pub fn federate(&self) -> &Federate {
        &self.federate
    }

    /// How far the timeline has got.
    pub fn at_ns(&self) -> u64 {
        self.at_ns
    }

    /// The next event, or None if there is none for the moment. Once `stop` is set, it gives what
    /// has arrived and ends.
    pub fn next(&mut self, stop: &AtomicBool) -> Result<Option<Seen>> {
        if self.remaining.is_none() && stop.load(Relaxed) {
            self.take_in();
            let (unordered, ordered) = self.federate.queue_lengths();
            self.remaining = Some(unordered + ordered);
        }
        while self.pending.is_empty() && self.evoke()? {}
        if self.federate.plan().is_none() {
            self.at_ns = self.began.elapsed().as_nanos() as u64;
        }
        Ok(self.pending.pop_front().map(|event| Seen { at_ns: self.at_ns, event }))
    }

    /// Fails if the observer was cut off from a federation that goes on.
    pub fn conclude(&self, reason: &str) -> Result<()> {
        if !self.federate.is_joined() && self.federate.ending().is_none() {
            bail!("cut off from the federation: {}", crate::text::printable(reason));
        }
        Ok(())
    }

    /// Moves messages to the observer's own memory, where no sender overwrites them, if there is
    /// room. Gives how far a rig has got, short of any message in time stamp order that is to come.
    fn take_in(&mut self) -> Option<u64> {
        if self.federate.queued() * self.message_bytes > MAX_QUEUED_BYTES {
            return None;
        }
        let schedule = self.federate.schedule();
        // If this fails, so does the next evoke, or its callback says why.
        let next = self.federate.query_lits().ok()?;
        let timebase = self.federate.plan()?.timebase;
        let next_ns = next.map_or(u64::MAX, |next| timebase.elapsed_ns(next));
        (schedule.is_started && schedule.era == self.restores.0)
            .then(|| schedule.present.min(next_ns))
    }

    fn note_gap(&mut self) {
        let total = self.federate.missed_messages();
        if total > self.missed {
            self.pending.push_back(Event::Gap { missed: total - self.missed });
            self.missed = total;
        }
    }

    /// Takes one callback. False if none came.
    fn evoke(&mut self) -> Result<bool> {
        self.callbacks = self.callbacks.wrapping_add(1);
        if self.callbacks.is_multiple_of(BURST) {
            self.take_in();
        }
        let (mut event, mut bytes) = (None, None);
        let has_come = self.federate.evoke_callback(PATIENCE, |services, callback| {
            bytes = match &callback {
                Callback::ReflectAttributeValues { values, .. } => Some(size(values.clone())),
                Callback::ReceiveInteraction { values, .. } => Some(size(values.clone())),
                _ => None,
            };
            // Before its callback, which follows the discoveries that a restore brings.
            let (before, now) = (self.restores, services.restores());
            if now != before {
                (self.restores, self.offset_ns) = (now, None);
                self.names.list_members(services);
                let discarded = now.1 - before.1;
                let missed =
                    discarded.saturating_sub(std::mem::take(&mut self.future_message_count));
                self.pending.extend((missed > 0).then_some(Event::Gap { missed }));
                self.pending.push_back(Event::Restore { discarded });
            }
            event = self.names.event(services, callback);
        })?;
        if self.federate.is_time_constrained() && !self.federate.is_time_advancing() {
            // An observer is never granted the final time, so this lasts.
            let end = self.federate.time_type().final_time();
            let requested = self.federate.time_advance_request(end);
            requested
                .or_else(|error| if self.federate.is_joined() { Err(error) } else { Ok(()) })?;
        }
        if !has_come || self.federate.queued() == 0 {
            self.future_message_count = self.federate.queue_lengths().1 as u64;
            self.federate.report_caught_up();
        }
        if let Some(bytes) = bytes {
            self.message_bytes = (self.message_bytes * 7 + bytes) / 8;
            self.remaining = self.remaining.map(|count| count.saturating_sub(1));
        }
        let elapsed_ns = match event.as_ref().and_then(Event::message) {
            Some(message) if message.order == Order::Timestamp => {
                let stamp = message.stamp(self.federate.time_type());
                stamp.zip(self.federate.plan()).map(|(stamp, plan)| plan.timebase.elapsed_ns(stamp))
            }
            _ => self.take_in(),
        };
        if let Some(elapsed_ns) = elapsed_ns {
            let offset_ns = *self.offset_ns.get_or_insert(self.at_ns.saturating_sub(elapsed_ns));
            self.at_ns = self.at_ns.max(elapsed_ns.saturating_add(offset_ns));
        }
        self.note_gap();
        if let Some(Event::Post { topic, text }) = &event
            && topic == EVENTS_TOPIC
            && let Some(batch) = Event::parse_batch(text)
        {
            self.pending.extend(batch);
        } else {
            self.pending.extend(event);
        }
        if self.remaining.is_some_and(|count| count == 0 || !has_come) {
            self.pending.push_back(Event::End { reason: "it was interrupted".into() });
        }
        Ok(has_come)
    }
}

/// About how much memory a message takes while it waits.
fn size<'a, H>(values: impl Iterator<Item = (H, &'a [u8])>) -> usize {
    values.map(|(_, bytes)| 8 + bytes.len()).sum::<usize>() + 100
}
