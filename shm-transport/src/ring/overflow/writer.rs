//! The sending end of a ring's overflow queues.

use super::compaction::compact_blocks;
use super::*;
use crate::Seats;
use crate::priority_mutex::PriorityMutex;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A queue with more than this many rings of messages that are not obsolete is never compacted with
/// the lock held, since that would delay the sender.
const MAX_LOCKED_COMPACTION_RINGS: u64 = 4;

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The work on overflow queues that a process does off its senders' threads.
pub struct OverflowWorker {
    filter: ObsoleteFilter,
    notify: Box<dyn Fn() + Send + Sync>,
    writers: Mutex<Vec<Weak<OverflowWriter>>>,
}

impl OverflowWorker {
    /// `notify` must make a background thread call [`serve_requests`](Self::serve_requests).
    pub fn new(filter: ObsoleteFilter, notify: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { filter, notify: Box::new(notify), writers: Mutex::default() })
    }

    /// Moves, compacts and releases what the senders have requested.
    pub fn serve_requests(&self) {
        let writers = Vec::from_iter(lock_mutex(&self.writers).iter().filter_map(Weak::upgrade));
        writers.iter().for_each(|writer| writer.serve_requests());
    }
}

/// The sender's knowledge of the part of a queue that its reader has not taken.
#[derive(Clone, Copy, Default)]
struct QueueState {
    size: u64,
    /// The size after the last compaction.
    compacted_size: u64,
}

/// What the sender and the worker both change.
struct SharedState {
    /// By seat.
    queues: Box<[QueueState]>,
    /// The newest blocks of the queues that were evicted or replaced, for the worker to release.
    unlinked_queues: Vec<u64>,
}

/// A compacted copy of a queue, which is not yet linked to the ring.
struct Replacement {
    /// The newest block of the original queue that it covers.
    original: u64,
    /// Its own newest block, or zero.
    newest: u64,
    state: QueueState,
}

/// The overflow queues of one ring. Its sender and the worker share it.
pub(in crate::ring) struct OverflowWriter {
    seats: Seats,
    ring: Ring,
    worker: Arc<OverflowWorker>,
    /// By seat: the position up to which the worker should move records, or zero.
    requests: Box<[AtomicU64]>,
    /// The sender locks it only if its ring is full, and to evict a reader. The worker holds it to
    /// append a block, but not to compact or release a queue.
    state: PriorityMutex<SharedState>,
}

impl OverflowWriter {
    pub fn new(seats: &Seats, ring: &Ring, worker: &Arc<OverflowWorker>) -> Arc<Self> {
        let writer = Arc::new(Self {
            seats: seats.clone(),
            ring: ring.clone(),
            worker: worker.clone(),
            requests: (0..SEATS).map(|_| AtomicU64::new(0)).collect(),
            state: PriorityMutex::new(SharedState {
                queues: vec![QueueState::default(); SEATS].into(),
                unlinked_queues: Vec::new(),
            }),
        });
        let mut writers = lock_mutex(&worker.writers);
        writers.retain(|writer| writer.strong_count() > 0);
        writers.push(Arc::downgrade(&writer));
        writer
    }

    /// Asks the worker to move the unread records before `end`. The record at `end` must state
    /// its audience.
    pub fn request_move(&self, seat: usize, end: u64) {
        self.requests[seat].store(end, SeqCst);
        (self.worker.notify)();
    }

    /// As `request_move`, on the calling thread. False if the queue has reached its limit.
    pub fn move_records(&self, seat: usize, end: u64) -> bool {
        let is_moved = self.state.run_locked(|state| self.append_records(state, seat, end).is_ok());
        if self.ring.reader_kind(seat) == ReaderKind::Skipping {
            // Leaves the compaction to the worker.
            self.request_move(seat, end);
        }
        is_moved
    }

    /// Stops the reader in `seat` from reading on, and has the worker release its queue.
    pub fn evict_reader(&self, seat: usize) {
        self.state.run_locked(|state| {
            state.queues[seat] = QueueState::default();
            self.requests[seat].store(0, SeqCst);
            self.ring.attachment(seat, RESUME).store(EVICTED, SeqCst);
            state.unlinked_queues.extend(unlink_queues(&self.ring, seat));
        });
        (self.worker.notify)();
    }

    fn serve_requests(&self) {
        self.release_unlinked_queues();
        for seat in (0..SEATS).filter(|&seat| self.requests[seat].load(Relaxed) != 0) {
            let queue = self.state.run_locked(|state| {
                let end = self.requests[seat].swap(0, SeqCst);
                // After an error the records stay in the ring, and the sender retries when that is full.
                if end.saturating_sub(self.ring.reader_position(seat)) > self.ring.capacity / 8 {
                    _ = self.append_records(state, seat, end);
                }
                state.queues[seat]
            });
            let is_compaction_due = queue.size >= self.ring.capacity.max(2 * queue.compacted_size);
            if is_compaction_due && self.ring.reader_kind(seat) == ReaderKind::Skipping {
                self.compact_concurrently(seat, queue.size);
            }
            self.release_unlinked_queues();
        }
    }

    fn release_unlinked_queues(&self) {
        let queues = self.state.run_locked(|state| std::mem::take(&mut state.unlinked_queues));
        queues.into_iter().for_each(|newest| release_queue(&self.seats.0, newest));
    }

    fn append_records(&self, state: &mut SharedState, seat: usize, end: u64) -> Result<()> {
        let Some(block) = self.copy_records(seat, end) else { return Ok(()) };
        while let Err(error) = self.link_block(&mut state.queues[seat], seat, &block) {
            // The queue is at its limit, unless enough of it is obsolete.
            let QueueState { size, compacted_size } = state.queues[seat];
            let max_compacted_size =
                (MAX_LOCKED_COMPACTION_RINGS * self.ring.capacity).max(size / 4);
            if self.ring.reader_kind(seat) != ReaderKind::Skipping
                || compacted_size > max_compacted_size
            {
                return Err(error);
            }
            if let Some(replacement) = self.build_replacement(seat, size, &block)? {
                let is_replaced = self.replace_queue(state, seat, &replacement);
                // The next block may need this memory.
                state
                    .unlinked_queues
                    .drain(..)
                    .for_each(|newest| release_queue(&self.seats.0, newest));
                if is_replaced {
                    break;
                }
            }
        }
        self.ring.attachment(seat, RESUME).fetch_max(end, SeqCst); // pairs with `Ring::resume`
        Ok(())
    }

    /// The records before `end` that the reader in `seat` has not read, if there are any.
    fn copy_records(&self, seat: usize, end: u64) -> Option<Block> {
        let start = self.ring.reader_position(seat);
        let size =
            end.checked_sub(start).filter(|size| (1..=self.ring.capacity).contains(size))? as usize;
        let mut block =
            Block { runs: Vec::with_capacity(RUN_HEADER_BYTES + size), skipped_count: 0 };
        block.begin_run(start, size, false);
        self.ring.append_bytes(start, size, &mut block.runs);
        // The sender may have overwritten what the reader has read during the copy.
        crate::fence(Acquire); // pairs with `Writer::make_room`
        let valid_start = self.ring.reader_position(seat).clamp(start, end);
        if valid_start > start {
            let mut header = Block::default();
            header.begin_run(valid_start, (end - valid_start) as usize, false);
            block.runs.splice(..RUN_HEADER_BYTES + (valid_start - start) as usize, header.runs);
        }
        (valid_start < end).then_some(block)
    }

    /// Fails if a queue of `size` bytes, of which `allocated_size` exist, would exceed its share of
    /// the shared memory that would be free without it: half for a reliable reader, else a quarter.
    fn check_limit(&self, seat: usize, size: u64, allocated_size: u64) -> Result<()> {
        let divisor = if self.ring.reader_kind(seat) == ReaderKind::Reliable { 2 } else { 4 };
        let share = self.seats.0.get_free_bytes().saturating_add(allocated_size) / divisor;
        if size <= share.min(MAX_OVERFLOW_BYTES) {
            Ok(())
        } else {
            Err(Error::NoSpace(size as usize))
        }
    }

    /// The newest block that the reader has not taken, or zero.
    fn load_newest(&self, queue: &mut QueueState, seat: usize) -> u64 {
        let newest = self.ring.attachment(seat, OVERFLOW).load(SeqCst);
        if newest == 0 {
            *queue = QueueState::default();
        }
        newest
    }

    /// False if the reader has taken the queue since `expected` was its newest block.
    fn replace_newest(&self, seat: usize, expected: u64, block: u64) -> bool {
        let newest = self.ring.attachment(seat, OVERFLOW);
        newest.compare_exchange(expected, block, SeqCst, Relaxed).is_ok()
    }

    fn link_block(&self, queue: &mut QueueState, seat: usize, block: &Block) -> Result<()> {
        let (store, size) = (&self.seats.0, block.runs.len() as u64);
        self.load_newest(queue, seat);
        self.check_limit(seat, queue.size + size, queue.size)?;
        let offset = block.save(store, 0)?;
        loop {
            let newest = self.load_newest(queue, seat);
            let written = store.write_bytes(offset, PREVIOUS * 8, &newest.to_ne_bytes());
            written.inspect_err(|_| store.release(offset))?;
            if self.replace_newest(seat, newest, offset) {
                queue.size += size;
                return Ok(());
            }
        }
    }

    /// The blocks that were linked after `original`, newest first. None if `original` is no longer
    /// in the queue, so that it may have been released.
    fn list_blocks_after(&self, seat: usize, original: u64) -> Option<Vec<u64>> {
        let mut block = self.ring.attachment(seat, OVERFLOW).load(SeqCst);
        let mut blocks = Vec::new();
        while block > original {
            blocks.push(block);
            block = get_previous_block(&self.seats.0, block).unwrap_or(0);
        }
        (block == original).then_some(blocks)
    }

    /// Saves what is not obsolete of the queue, of `queue_size` bytes, and of `appended`. None if
    /// the queue was taken or replaced meanwhile.
    fn build_replacement(
        &self,
        seat: usize,
        queue_size: u64,
        appended: &Block,
    ) -> Result<Option<Replacement>> {
        let (store, original) = (&self.seats.0, self.ring.attachment(seat, OVERFLOW).load(SeqCst));
        let offsets = list_blocks(store, original).into_iter().rev();
        let blocks = Vec::from_iter(offsets.map(|offset| Block::load(store, offset)));
        if self.list_blocks_after(seat, original).is_none() {
            return Ok(None);
        }
        let blocks = Vec::from_iter(blocks.iter().chain([appended]));
        let compacted = compact_blocks(&blocks, seat, self.worker.filter)?;
        let (size, mut newest) = (compacted.runs.len() as u64, 0);
        if size > 0 || compacted.skipped_count > 0 {
            self.check_limit(seat, size, queue_size)?;
            newest = compacted.save(store, 0)?;
        }
        Ok(Some(Replacement { original, newest, state: QueueState { size, compacted_size: size } }))
    }

    /// Copies to `replacement` the blocks that the sender has linked since it was built. After an
    /// error it covers only a part of the queue, so `replace_queue` discards it.
    fn extend_replacement(&self, seat: usize, replacement: &mut Replacement) -> Result<()> {
        let offsets = self.list_blocks_after(seat, replacement.original).unwrap_or_default();
        for offset in offsets.into_iter().rev() {
            let block = Block::load(&self.seats.0, offset);
            replacement.newest = block.save(&self.seats.0, replacement.newest)?;
            replacement.original = offset;
            replacement.state.size += block.runs.len() as u64;
        }
        Ok(())
    }

    /// False if `replacement` does not cover the present queue. Whichever of the two is not linked
    /// is pushed to `state.unlinked_queues`.
    fn replace_queue(
        &self,
        state: &mut SharedState,
        seat: usize,
        replacement: &Replacement,
    ) -> bool {
        let is_replaced = self.replace_newest(seat, replacement.original, replacement.newest);
        if is_replaced {
            state.queues[seat] = replacement.state;
        }
        state.unlinked_queues.push(if is_replaced {
            replacement.original
        } else {
            replacement.newest
        });
        is_replaced
    }

    /// Compacts the queue, of `queue_size` bytes, while the sender can append to it.
    fn compact_concurrently(&self, seat: usize, queue_size: u64) {
        let Ok(Some(mut replacement)) = self.build_replacement(seat, queue_size, &Block::default())
        else {
            return;
        };
        if replacement.original == 0 {
            return;
        }
        // The first pass leaves little or nothing to copy with the lock held.
        _ = self.extend_replacement(seat, &mut replacement);
        self.state.run_locked(|state| {
            _ = self.extend_replacement(seat, &mut replacement);
            self.replace_queue(state, seat, &replacement);
        });
    }
}

impl Drop for OverflowWriter {
    fn drop(&mut self) {
        self.release_unlinked_queues();
    }
}
