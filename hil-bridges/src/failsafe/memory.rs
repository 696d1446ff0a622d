//! Memory that `pacer run` shares with one bridge, and that outlives the bridge's processes.
//!
//! It is an anonymous file, which the bridge gets as its standard input, so it takes nothing from
//! the federation's shared memory. In 64-bit words:
//!
//! ```text
//! header     see the constants
//! values     for each output, its last value sent: as a float, and an integer's low 64 bits
//! sequences  for each outgoing message, its next sequence number
//! events     a ring for the bridge and one for its failsafe; see `events`
//! snapshot   the rig's files as they were at the start, in postcard's encoding
//! ```

use super::events::{BridgeEvent, BridgeEventKind, EventRing};
use crate::safety::Fault;
use crate::{Bridge, Nanos, RigSnapshot};
use memmap2::{MmapOptions, MmapRaw};
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use pacer_rti::signals::Value;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const FORMAT: u64 = u64::from_le_bytes(*b"bridge/2");
const OUTPUT_COUNT: usize = 1;
const MESSAGE_COUNT: usize = 2;
/// How many processes of the bridge have started.
const START_COUNT: usize = 3;
/// 1 from when the watchdog takes over until the bridge runs again.
const IS_TAKEN_OVER: usize = 4;
/// 1 if the failsafe is to send the safe values at once.
const SKIPS_RAMPS: usize = 5;
/// The logical time of the bridge's latest frame, in nanoseconds since the first.
const LOGICAL_NS: usize = 6;
/// 1 once a process of the bridge has opened the device.
const HAS_OPENED_DEVICE: usize = 7;
/// 1 from when the watchdog takes armed outputs over until somebody has counted that trip.
const HAS_UNCOUNTED_TRIP: usize = 8;
const HEADER_WORDS: usize = 16;
/// From here on, not every integer is a 64-bit float.
const EXACT_FLOAT_LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Who sends to the device. Each has its own ring of events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    Bridge,
    Failsafe,
}

/// A bridge's configuration, its last values sent and its events. Clones share them.
#[derive(Clone)]
pub struct BridgeMemory {
    file: Arc<File>,
    mapping: Arc<MmapRaw>,
    output_count: usize,
    message_count: usize,
}

fn count_words(output_count: usize, message_count: usize) -> usize {
    HEADER_WORDS + 2 * output_count + message_count + 2 * EventRing::count_words(output_count)
}

impl BridgeMemory {
    /// Memory for `bridge`, whose outputs have their initial values.
    pub fn create(bridge: &Bridge, snapshot: &RigSnapshot) -> io::Result<Self> {
        let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
        let mut file = File::from(memfd_create(c"pacer-bridge", flags)?);
        let (output_count, message_count) = (bridge.outputs.len(), bridge.outgoing.len());
        let mut words = vec![0; count_words(output_count, message_count)];
        words[0] = FORMAT;
        words[OUTPUT_COUNT] = output_count as u64;
        words[MESSAGE_COUNT] = message_count as u64;
        file.write_all(&Vec::from_iter(words.into_iter().flat_map(u64::to_ne_bytes)))?;
        file.write_all(&postcard::to_stdvec(snapshot).map_err(io::Error::other)?)?;
        let seals = SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_GROW | SealFlag::F_SEAL_SEAL;
        fcntl(&file, FcntlArg::F_ADD_SEALS(seals))?;
        // A program that reads its standard input gets the end of the file.
        file.seek(SeekFrom::End(0))?;
        let memory = Self::open(file)?;
        for (index, output) in bridge.outputs.iter().enumerate() {
            memory.store_value(index, output.rule.initial.into());
        }
        Ok(memory)
    }

    /// Maps the memory that [`create`](Self::create) made in another process.
    pub fn open(file: File) -> io::Result<Self> {
        let mut header = [0; 8 * HEADER_WORDS];
        let seals = SealFlag::from_bits_truncate(fcntl(&file, FcntlArg::F_GET_SEALS).unwrap_or(0));
        let is_read =
            seals.contains(SealFlag::F_SEAL_SHRINK) && file.read_exact_at(&mut header, 0).is_ok();
        let header = Vec::from_iter(header.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        let [output_count, message_count] =
            [OUTPUT_COUNT, MESSAGE_COUNT].map(|index| header[index] as u32 as usize);
        let byte_count = 8 * count_words(output_count, message_count);
        if !is_read || header[0] != FORMAT || file.metadata()?.len() < byte_count as u64 {
            return Err(io::Error::other(
                "standard input is not what `pacer run` of this version gives a bridge; \
                 a script that starts the driver must leave it as it is",
            ));
        }
        let mapping = MmapOptions::new().len(byte_count).populate().map_raw(&file)?;
        Ok(Self { file: Arc::new(file), mapping: Arc::new(mapping), output_count, message_count })
    }

    /// The file, to give a process of the bridge as its standard input.
    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// The rig's files as they were when the run began.
    pub fn read_snapshot(&self) -> io::Result<RigSnapshot> {
        let offset = self.mapping.len() as u64;
        let mut bytes = vec![0; (self.file.metadata()?.len() - offset) as usize];
        self.file.read_exact_at(&mut bytes, offset)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`; `open` has checked that
        // the file covers it and is sealed against shrinking; all processes access it as atomics.
        unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().cast(), self.mapping.len() / 8) }
    }

    #[inline]
    fn value_words(&self) -> &[[AtomicU64; 2]] {
        &self.words()[HEADER_WORDS..].as_chunks().0[..self.output_count]
    }

    #[inline]
    fn sequence_words(&self) -> &[AtomicU64] {
        &self.words()[HEADER_WORDS + 2 * self.output_count..][..self.message_count]
    }

    pub(super) fn event_ring(&self, sender: Sender) -> EventRing<'_> {
        let word_count = EventRing::count_words(self.output_count);
        let start = self.words().len() - word_count * (1 + sender as usize);
        EventRing::new(&self.words()[start..][..word_count])
    }

    /// Counts a start of the bridge's process, and returns whether there was one before.
    pub(crate) fn register_start(&self) -> bool {
        self.words()[START_COUNT].fetch_add(1, AcqRel) > 0
    }

    /// Stores an output's value. A process that dies halfway leaves the nearest float.
    #[inline]
    pub(crate) fn store_value(&self, output: usize, value: Value) {
        let [float_word, integer_word] = &self.value_words()[output];
        float_word.store(value.to_f64().to_bits(), Relaxed);
        if let Some(integer) = value.to_integer() {
            integer_word.store(integer as u64, Relaxed);
        }
    }

    /// The last value of each output.
    pub(crate) fn load_values(&self) -> impl Iterator<Item = Value> {
        self.value_words().iter().map(|[float_word, integer_word]| {
            let float = f64::from_bits(float_word.load(Relaxed));
            let bits = integer_word.load(Relaxed);
            let integer =
                if float < 0.0 { Value::I64(bits.cast_signed()) } else { Value::U64(bits) };
            let is_exact_integer = float.abs() >= EXACT_FLOAT_LIMIT && integer.to_f64() == float;
            if is_exact_integer { integer } else { Value::F64(float) }
        })
    }

    #[inline]
    pub(crate) fn store_sequence(&self, message: usize, sequence: u64) {
        self.sequence_words()[message].store(sequence, Relaxed);
    }

    /// The next sequence number of each outgoing message.
    pub(crate) fn load_sequences(&self) -> impl Iterator<Item = u64> {
        self.sequence_words().iter().map(|word| word.load(Relaxed))
    }

    #[inline]
    pub(crate) fn logical_ns(&self) -> u64 {
        self.words()[LOGICAL_NS].load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_logical_ns(&self, logical_ns: u64) {
        self.words()[LOGICAL_NS].store(logical_ns, Relaxed);
    }

    /// Whether the failsafe, and not the bridge, is the one to send to the device.
    #[inline]
    pub(crate) fn is_taken_over(&self) -> bool {
        self.words()[IS_TAKEN_OVER].load(Acquire) != 0
    }

    pub(crate) fn set_taken_over(&self, is_taken_over: bool) {
        self.words()[IS_TAKEN_OVER].store(is_taken_over.into(), Release);
    }

    /// Notes that the watchdog has taken armed outputs over.
    pub(super) fn record_failsafe_trip(&self, wall_ns: Nanos) {
        self.words()[HAS_UNCOUNTED_TRIP].store(1, Release);
        let kind = BridgeEventKind::Trip(Fault::Stalled);
        self.event_ring(Sender::Failsafe).push(BridgeEvent {
            wall_ns,
            logical_ns: self.logical_ns(),
            kind,
        });
    }

    /// Whether the watchdog has taken armed outputs over since the last call, by any process.
    pub fn take_failsafe_trip(&self) -> bool {
        self.words()[HAS_UNCOUNTED_TRIP].swap(0, AcqRel) != 0
    }

    /// If not, the device may belong to another rig, and the failsafe must leave it alone.
    pub(crate) fn has_opened_device(&self) -> bool {
        self.words()[HAS_OPENED_DEVICE].load(Relaxed) != 0
    }

    pub(crate) fn set_device_opened(&self) {
        self.words()[HAS_OPENED_DEVICE].store(1, Relaxed);
    }

    pub(crate) fn skips_ramps(&self) -> bool {
        self.words()[SKIPS_RAMPS].load(Relaxed) != 0
    }

    /// Makes the failsafe send the safe values at once, or with `false` along their ramps.
    pub fn set_skips_ramps(&self, skips_ramps: bool) {
        self.words()[SKIPS_RAMPS].store(skips_ramps.into(), Relaxed);
    }

    /// The events since the last call, oldest first. Only one thread may take them.
    pub fn take_events(&self) -> Vec<BridgeEvent> {
        let mut events = Vec::new();
        self.event_ring(Sender::Bridge).drain_into(&mut events);
        self.event_ring(Sender::Failsafe).drain_into(&mut events);
        events.sort_by_key(|event| event.wall_ns);
        events
    }
}
