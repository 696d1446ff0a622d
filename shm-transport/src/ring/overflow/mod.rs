//! Overflow queues: the unread records of one reader, moved out of a paced sender's ring.
//!
//! ```text
//! block   0 length   1 previous block   2 bytes of runs   3 messages skipped   4 runs
//! run     position in the ring, IS_ADDRESSED | size, then consecutive records as the ring had them
//! ```
//!
//! A queue is a list of extents, linked from the newest. The sender's background thread copies the
//! records into a block, links it by compare-and-swap, and then moves the reader's resume position.
//! So the ring's own send and receive paths are the same with and without a queue. A reader that
//! finds itself moved takes the whole list by compare-and-swap, and releases each block as it reads
//! it. Until then, the sender may replace the list with one block that omits obsolete messages.

mod compaction;
mod reader;
#[cfg(all(test, not(loom)))]
mod tests;
mod writer;

pub use compaction::ObsoleteFilter;
pub(super) use reader::OverflowReader;
pub use writer::OverflowWorker;
pub(super) use writer::OverflowWriter;

use super::*;
use std::sync::atomic::Ordering::SeqCst;

/// The largest overflow queue, and how far a reader on another host may fall behind.
pub const MAX_OVERFLOW_BYTES: u64 = 1 << 30;

const PREVIOUS: usize = 1;
const RUNS_BYTES: usize = 2;
const SKIPPED_COUNT: usize = 3;
const BLOCK_HEADER_WORDS: usize = 4;
const RUN_HEADER_BYTES: usize = 16;
/// The run's records are for the reader, whatever audience was stated before them.
const IS_ADDRESSED: u64 = 1 << 63;

/// The content of one extent of a queue.
#[derive(Default)]
struct Block {
    runs: Vec<u8>,
    /// How many messages were omitted as obsolete.
    skipped_count: u64,
}

impl Block {
    /// Reads the block at `offset`. The result is arbitrary if the block is released meanwhile.
    fn load(store: &Store, offset: u64) -> Self {
        let header = store.peek_many(offset, 0, BLOCK_HEADER_WORDS);
        let size = header[RUNS_BYTES].min(header[0]).min(MAX_OVERFLOW_BYTES);
        let mut runs = vec![0; size as usize];
        store.read_bytes(offset, BLOCK_HEADER_WORDS * 8, &mut runs);
        Self { runs, skipped_count: header[SKIPPED_COUNT] }
    }

    /// Writes the block to a new extent that links to `previous`, and returns its offset.
    fn save(&self, store: &Store, previous: u64) -> Result<u64> {
        let size = BLOCK_HEADER_WORDS * 8 + self.runs.len();
        let offset = store.reserve(size);
        store.allocate(offset, size)?;
        let header = [previous, self.runs.len() as u64, self.skipped_count].map(u64::to_ne_bytes);
        store
            .write_bytes(offset, PREVIOUS * 8, header.as_flattened())
            .and_then(|()| store.write_bytes(offset, BLOCK_HEADER_WORDS * 8, &self.runs))
            .inspect_err(|_| store.release(offset))?;
        Ok(offset)
    }

    fn begin_run(&mut self, position: u64, size: usize, is_addressed: bool) {
        let flag = if is_addressed { IS_ADDRESSED } else { 0 };
        let header = [position, size as u64 | flag].map(u64::to_ne_bytes);
        self.runs.extend_from_slice(header.as_flattened());
    }
}

/// A record in a block.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub position: u64,
    pub header: u64,
    /// Whether its run says that it is for the reader.
    pub is_addressed: bool,
    bytes: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn end(&self) -> u64 {
        self.position.saturating_add(self.bytes.len() as u64)
    }

    /// The audience, if this record states it.
    pub fn audience(&self) -> Option<Mask> {
        let word = |index: usize| u64::from_ne_bytes(self.bytes.as_chunks().0[1 + index]);
        (self.header & HAS_AUDIENCE != 0).then(|| std::array::from_fn(word))
    }

    /// Whether the reader in `seat` is a recipient. None if that depends on an earlier record.
    pub fn is_for(&self, seat: usize) -> Option<bool> {
        let (word, bit) = crate::bit(seat);
        let stated = self.audience().map(|audience| audience[word] & bit != 0);
        stated.or(self.is_addressed.then_some(true))
    }

    pub fn content(&self) -> &'a [u8] {
        &self.bytes[preamble(self.header) as usize..][..(self.header & SIZE) as usize]
    }
}

/// The state of an iteration over the records of a block.
#[derive(Default)]
struct RecordCursor {
    /// Indices into the block's runs: the next record, and the end of its run.
    index: usize,
    run_end: usize,
    position: u64,
    is_addressed: bool,
}

impl RecordCursor {
    fn is_at_end(&self, block: &Block) -> bool {
        self.index >= block.runs.len()
    }

    fn read_record<'a>(&mut self, block: &'a Block) -> Result<Record<'a>> {
        let damaged = || Error::Corrupt("an overflow queue is damaged");
        let read_word = |index: usize| {
            let bytes = block.runs.get(index..).and_then(<[u8]>::first_chunk);
            bytes.copied().map(u64::from_ne_bytes).ok_or_else(damaged)
        };
        if self.index == self.run_end {
            let size = read_word(self.index + 8)?;
            self.position = read_word(self.index)?;
            self.is_addressed = size & IS_ADDRESSED != 0;
            self.index += RUN_HEADER_BYTES;
            self.run_end = self.index + (size & !IS_ADDRESSED) as usize;
        }
        let header = read_word(self.index)?;
        let end = self.index + record_bytes(header) as usize;
        if !is_header_of(self.position, header) || end > self.run_end.min(block.runs.len()) {
            return Err(damaged());
        }
        let bytes = &block.runs[self.index..end];
        let record =
            Record { position: self.position, header, is_addressed: self.is_addressed, bytes };
        (self.index, self.position) = (end, record.end());
        Ok(record)
    }
}

fn get_previous_block(store: &Store, block: u64) -> Option<u64> {
    Some(store.peek(block, PREVIOUS)).filter(|previous| (1..block).contains(previous))
}

/// The offsets of the blocks that are linked from `newest`, newest first.
fn list_blocks(store: &Store, newest: u64) -> Vec<u64> {
    let get_previous = |&block: &u64| get_previous_block(store, block);
    std::iter::successors(Some(newest).filter(|&block| block != 0), get_previous).collect()
}

/// Releases the blocks that are linked from `newest`.
pub(super) fn release_queue(store: &Store, newest: u64) {
    // Oldest first, so that the rest stays reachable if this process is killed.
    list_blocks(store, newest).into_iter().rev().for_each(|block| store.release(block));
}

/// Detaches the queues of the reader in `seat` from `ring`, and returns their newest blocks.
fn unlink_queues(ring: &Ring, seat: usize) -> [u64; 2] {
    [OVERFLOW, OVERFLOW_TAKEN].map(|field| ring.attachment(seat, field).swap(0, SeqCst))
}
