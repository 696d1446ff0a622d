//! The receiving end of an overflow queue.

use super::*;
use crate::Seats;

pub(in crate::ring) struct OverflowReader {
    seats: Seats,
    seat: usize,
    /// The blocks that were taken and are not yet loaded, newest first.
    pending_blocks: Vec<u64>,
    block: Block,
    cursor: RecordCursor,
    skipped_count: u64,
    has_loaded_block: bool,
}

impl OverflowReader {
    pub fn new(seats: &Seats, seat: usize) -> Self {
        Self {
            seats: seats.clone(),
            seat,
            pending_blocks: Vec::new(),
            block: Block::default(),
            cursor: RecordCursor::default(),
            skipped_count: 0,
            has_loaded_block: false,
        }
    }

    /// The next record of the queue. None if the queue is empty, or the reader is evicted.
    pub fn read_record(&mut self, ring: &Ring) -> Result<Option<Record<'_>>> {
        while self.cursor.is_at_end(&self.block) {
            (self.block, self.cursor) = Default::default();
            if self.pending_blocks.is_empty() {
                self.pending_blocks = list_blocks(&self.seats.0, self.take_queue(ring));
            }
            let Some(offset) = self.pending_blocks.pop() else { return Ok(None) };
            let block = Block::load(&self.seats.0, offset);
            self.seats.0.release(offset);
            // Whoever releases a reader's blocks evicts it first.
            if ring.resume(self.seat) == EVICTED {
                return Ok(None);
            }
            if block.runs.is_empty() && block.skipped_count == 0 {
                return Err(Error::Corrupt("a block of an overflow queue is gone"));
            }
            self.skipped_count = self.skipped_count.saturating_add(block.skipped_count);
            (self.block, self.has_loaded_block) = (block, true);
        }
        self.cursor.read_record(&self.block).map(Some)
    }

    /// Takes the queue from its sender. Returns its newest block, or zero.
    fn take_queue(&self, ring: &Ring) -> u64 {
        let queue = ring.attachment(self.seat, OVERFLOW);
        loop {
            let newest = queue.load(Acquire); // pairs with `OverflowWriter::link_block`
            if newest == 0 {
                return 0;
            }
            // So that the sender can release the blocks if this process is killed.
            ring.attachment(self.seat, OVERFLOW_TAKEN).store(newest, SeqCst);
            if queue.compare_exchange(newest, 0, SeqCst, Relaxed).is_ok() {
                return newest;
            }
        }
    }

    /// Whether the reader has ever had a queue.
    pub fn has_loaded_block(&self) -> bool {
        self.has_loaded_block
    }

    /// How many messages the sender has omitted from the blocks read since the last call.
    pub fn take_skipped_count(&mut self) -> u64 {
        std::mem::take(&mut self.skipped_count)
    }
}
