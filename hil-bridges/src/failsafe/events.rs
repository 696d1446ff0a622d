//! A ring of events from a device's thread to `pacer run`. Writing to it never waits or allocates.

use crate::Nanos;
use crate::safety::{Fault, OutputState};
use pacer_rti::control::{decode_value, encode_value};
use pacer_rti::signals::Value;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Something that has happened to a bridge's outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BridgeEvent {
    /// When it happened, by this host's `CLOCK_MONOTONIC`.
    pub wall_ns: Nanos,
    /// The time of the bridge's latest frame then, in nanoseconds since the first.
    pub logical_ns: u64,
    /// What happened.
    pub kind: BridgeEventKind,
}

/// What a [`BridgeEvent`] reports.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum BridgeEventKind {
    /// The device was sent a value. It is reported when the output's state changes, and when its
    /// value does in any state but [`OutputState::Live`].
    Output { output: usize, state: OutputState, sent: Value },
    /// A fault has disarmed the outputs.
    Trip(Fault),
    /// This many events were dropped, as the ring was full.
    Gap(u64),
}

const SLOT_WORDS: usize = 4;
const TRIP_TAG: u64 = u64::MAX;

/// One writer and one reader. Each counter only grows, and has a cache line of its own.
pub(super) struct EventRing<'a> {
    write_count: &'a AtomicU64,
    read_count: &'a AtomicU64,
    dropped_count: &'a AtomicU64,
    slots: &'a [[AtomicU64; SLOT_WORDS]],
}

impl<'a> EventRing<'a> {
    const HEADER_WORDS: usize = 24;

    /// The size of a ring for this many outputs: several changes of all of them, and 4,096 more.
    pub fn count_words(output_count: usize) -> usize {
        Self::HEADER_WORDS + SLOT_WORDS * (4096 + 8 * output_count)
    }

    pub fn new(words: &'a [AtomicU64]) -> Self {
        let (header, slots) = words.split_at(Self::HEADER_WORDS);
        Self {
            write_count: &header[0],
            read_count: &header[8],
            dropped_count: &header[16],
            slots: slots.as_chunks().0,
        }
    }

    fn len(&self) -> usize {
        self.write_count.load(Relaxed).saturating_sub(self.read_count.load(Acquire)) as usize
    }

    pub fn is_half_full(&self) -> bool {
        self.len() >= self.slots.len() / 2
    }

    pub fn push(&self, event: BridgeEvent) {
        let (tag, bits) = match event.kind {
            BridgeEventKind::Output { output, state, sent } if self.len() < self.slots.len() => {
                let (type_tag, bits) = encode_value(sent);
                ((output as u64) << 16 | (state as u64) << 8 | u64::from(type_tag), bits)
            }
            BridgeEventKind::Trip(fault) if self.len() < self.slots.len() => {
                (TRIP_TAG, fault.to_word())
            }
            _ => {
                self.dropped_count.fetch_add(1, Relaxed);
                return;
            }
        };
        let write_count = self.write_count.load(Relaxed);
        let slot = &self.slots[write_count as usize % self.slots.len()];
        for (shared, word) in slot.iter().zip([event.wall_ns, event.logical_ns, tag, bits]) {
            shared.store(word, Relaxed);
        }
        self.write_count.store(write_count + 1, Release);
    }

    pub fn drain_into(&self, events: &mut Vec<BridgeEvent>) {
        let write_count = self.write_count.load(Acquire);
        for count in self.read_count.load(Relaxed)..write_count {
            let slot = &self.slots[count as usize % self.slots.len()];
            let [wall_ns, logical_ns, tag, bits] = slot.each_ref().map(|word| word.load(Relaxed));
            let kind = match OutputState::ALL.get(usize::from((tag >> 8) as u8)) {
                Some(&state) => BridgeEventKind::Output {
                    output: (tag >> 16) as usize,
                    state,
                    sent: decode_value(tag as u8, bits),
                },
                None => BridgeEventKind::Trip(Fault::from_word(bits)),
            };
            events.push(BridgeEvent { wall_ns, logical_ns, kind });
        }
        self.read_count.store(write_count, Release);
        if let Some(&last) = events.last()
            && let dropped_count @ 1.. = self.dropped_count.swap(0, Relaxed)
        {
            events.push(BridgeEvent { kind: BridgeEventKind::Gap(dropped_count), ..last });
        }
    }
}
