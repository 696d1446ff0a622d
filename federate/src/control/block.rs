//! The typed control records of a rig, in its segment's reserved region.
//!
//! Reading or writing them takes no slot, no lock, no allocation in shared memory and no system
//! call, so nothing can block or run out between a disarm and the bridges.
//!
//! ```text
//! 0   epoch            the number of disarms so far; any process may increment it
//! 1   disarm sender    the process id behind the latest local disarm
//! 2   flags            see `RunFlag`; they are only ever set
//! 8   version          of the directives; odd while they are being written
//! 9   directives       only the manager writes them
//! ... bridge records   one cache line for each bridge, which only that bridge's host writes
//! ```

use super::directives::{DIRECTIVE_WORDS, Directives};
use crate::{Plan, Services};
use pacer_shm_transport::{RESERVED_WORDS, ReservedRegion, SEATS, Segment};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

const EPOCH: usize = 0;
const DISARM_SENDER: usize = 1;
const FLAGS: usize = 2;
const VERSION: usize = 8;
const DIRECTIVES: usize = 9;
const RECORD_WORDS: usize = 8;
const RECORDS: usize = (DIRECTIVES + DIRECTIVE_WORDS).next_multiple_of(RECORD_WORDS);
const WORD_COUNT: usize = RECORDS + SEATS * RECORD_WORDS;
const _: () = assert!(cfg!(loom) || WORD_COUNT <= RESERVED_WORDS);

/// A step towards the end of a run. Once set, it stays set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunFlag {
    /// An operator has asked the manager to end the run.
    StopRequested = 1,
    /// The manager has seen that request.
    StopAcknowledged = 2,
    /// The run is ending: all outputs go to their safe values, and cannot be armed again.
    OutputsEnded = 4,
    /// The run is ending because its models have resigned.
    ModelsResigned = 8,
    /// The operator will not wait for ramps: the failsafe sends the safe values at once.
    RampsCancelled = 16,
}

/// What a bridge publishes for the manager, the operator and the other bridges.
///
/// Deadlines are instants of this host's `CLOCK_MONOTONIC`. `pacer-hil-bridges` defines the encoding
/// of the states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BridgeRecord<Word = u64> {
    /// Its safety rules run again before this. It is 0 if the bridge is not running and its
    /// device has the safe values.
    pub heartbeat_deadline: Word,
    /// The latest epoch that it has applied to its outputs.
    pub applied_epoch: Word,
    /// Whether its outputs are armed, and the latest arm record that it has applied.
    pub arming_state: Word,
    /// The fault that has disarmed its outputs.
    pub fault: Word,
    /// The state of its device's messages, and of its interlocks.
    pub input_states: [Word; 2],
    /// When each of `input_states` turns stale unless it is renewed.
    pub input_deadlines: [Word; 2],
}

impl<Word> BridgeRecord<Word> {
    /// A word that qualifies another comes first: `store` goes in this order, `load` in reverse.
    fn into_words(self) -> [Word; RECORD_WORDS] {
        let [device_deadline, interlock_deadline] = self.input_deadlines;
        let [device_state, interlock_state] = self.input_states;
        [
            self.heartbeat_deadline,
            device_deadline,
            interlock_deadline,
            device_state,
            interlock_state,
            self.fault,
            self.arming_state,
            self.applied_epoch,
        ]
    }

    fn from_words(words: [Word; RECORD_WORDS]) -> Self {
        let [
            heartbeat_deadline,
            device_deadline,
            interlock_deadline,
            device_state,
            interlock_state,
            fault,
            arming_state,
            applied_epoch,
        ] = words;
        Self {
            heartbeat_deadline,
            applied_epoch,
            arming_state,
            fault,
            input_states: [device_state, interlock_state],
            input_deadlines: [device_deadline, interlock_deadline],
        }
    }
}

impl BridgeRecord<&AtomicU64> {
    /// Reads each word. Together they may span two calls of [`store`](Self::store).
    pub fn load(self) -> BridgeRecord {
        let mut words = [0; RECORD_WORDS];
        for (word, shared) in words.iter_mut().zip(self.into_words()).rev() {
            *word = shared.load(Acquire);
        }
        BridgeRecord::from_words(words)
    }

    /// Makes the bridge's inputs stale, as when its process has ended.
    pub fn expire_inputs(self) {
        self.input_deadlines.iter().for_each(|deadline| deadline.store(0, Release));
    }

    /// Writes each word.
    pub fn store(self, record: BridgeRecord) {
        for (shared, word) in self.into_words().into_iter().zip(record.into_words()) {
            shared.store(word, Release);
        }
    }
}

#[derive(Clone)]
enum Memory {
    Segment(ReservedRegion),
    Heap(Arc<[AtomicU64]>),
}

/// A rig's control records on this host. Clones share them.
#[derive(Clone)]
pub struct ControlBlock(Memory);

impl ControlBlock {
    /// The block of the federation that `services` has joined.
    pub fn of(services: &Services) -> Self {
        Self::of_segment(services.medium().sentinel.segment())
    }

    pub(super) fn of_segment(segment: &Segment) -> Self {
        Self(Memory::Segment(segment.reserved_region()))
    }

    /// A block of this process alone, with its only writer of directives, for simulations.
    pub fn new_private() -> (Self, DirectiveWriter) {
        let block = Self(Memory::Heap((0..WORD_COUNT).map(|_| AtomicU64::new(0)).collect()));
        (block.clone(), DirectiveWriter(block))
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        match &self.0 {
            Memory::Segment(region) => region.words(),
            Memory::Heap(words) => words,
        }
    }

    /// The number of disarms so far. An arm or a force is valid only in the epoch that it names.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.words()[EPOCH].load(Acquire)
    }

    /// Makes all outputs safe, releases all forces and cancels any arm request on its way.
    /// Returns the new epoch.
    pub fn disarm(&self) -> u64 {
        self.add_disarms(1, std::process::id())
    }

    pub(super) fn add_disarms(&self, count: u64, sender: u32) -> u64 {
        self.words()[DISARM_SENDER].store(sender.into(), Relaxed);
        self.words()[EPOCH].fetch_add(count, AcqRel) + count
    }

    /// The id of the process that disarmed last, on its own host.
    pub fn disarm_sender(&self) -> u32 {
        self.words()[DISARM_SENDER].load(Relaxed) as u32
    }

    /// Whether any process has set `flag`.
    #[inline]
    pub fn has_flag(&self, flag: RunFlag) -> bool {
        self.flag_bits() & flag as u64 != 0
    }

    /// Sets `flag` for the rest of the run.
    pub fn set_flag(&self, flag: RunFlag) {
        self.set_flag_bits(flag as u64);
    }

    #[inline]
    pub(super) fn flag_bits(&self) -> u64 {
        self.words()[FLAGS].load(Acquire)
    }

    pub(super) fn set_flag_bits(&self, bits: u64) {
        self.words()[FLAGS].fetch_or(bits, AcqRel);
    }

    /// Brings `directives` up to date, and returns whether they have changed. It never waits: while
    /// the manager is writing, `directives` stay as they are.
    #[inline]
    pub fn refresh_directives(&self, directives: &mut Directives) -> bool {
        let version = self.words()[VERSION].load(Acquire);
        version != directives.version
            && version.is_multiple_of(2)
            && self.copy_directives(version, directives)
    }

    #[cold]
    fn copy_directives(&self, version: u64, directives: &mut Directives) -> bool {
        let words = std::array::from_fn(|index| self.words()[DIRECTIVES + index].load(Relaxed));
        fence(Acquire); // pairs with the fence in `write_directives`
        let is_consistent = self.words()[VERSION].load(Relaxed) == version;
        if is_consistent {
            directives.decode(&words);
            directives.version = version;
        }
        is_consistent
    }

    /// The current directives.
    pub fn read_directives(&self) -> Directives {
        let mut directives = Directives::default();
        // A write takes microseconds, unless the manager was stopped in it.
        for _ in 0..1000 {
            if self.refresh_directives(&mut directives) || self.words()[VERSION].load(Relaxed) == 0
            {
                break;
            }
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        directives
    }

    pub(super) fn write_directives(&self, directives: &Directives) {
        let version = self.words()[VERSION].load(Relaxed);
        self.words()[VERSION].store(version + 1, Relaxed);
        fence(Release);
        for (shared, word) in self.words()[DIRECTIVES..].iter().zip(directives.encode()) {
            shared.store(word, Relaxed);
        }
        self.words()[VERSION].store(version + 2, Release);
    }

    /// Whether the latest command was to arm, whatever faults have done since.
    pub fn is_armed(&self) -> bool {
        self.read_directives().arm.is_some_and(|arm| arm.epoch >= self.epoch())
    }

    /// The record of the bridge with this [`record_index`](Self::get_record_index).
    #[inline]
    pub fn bridge_record(&self, record_index: usize) -> BridgeRecord<&AtomicU64> {
        let words = self.words()[RECORDS..].as_chunks::<RECORD_WORDS>().0;
        BridgeRecord::from_words(words[record_index].each_ref())
    }

    /// The index of a bridge's record: the position of its name among the rig's federates.
    pub fn get_record_index(plan: &Plan, name: &str) -> Option<usize> {
        plan.federates.keys().position(|listed| listed == name)
    }
}

/// The right to write a block's [`Directives`]. Only the
/// [`Manager`](crate::manager::Manager) of a rig has one.
pub struct DirectiveWriter(pub(crate) ControlBlock);

impl DirectiveWriter {
    /// The block that it writes to.
    pub fn block(&self) -> &ControlBlock {
        &self.0
    }

    /// Replaces the directives. Readers see all of the change or none of it.
    pub fn write(&mut self, directives: &Directives) {
        self.0.write_directives(directives);
    }
}
