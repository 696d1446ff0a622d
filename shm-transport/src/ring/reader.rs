//! The receiving end of a ring.

use super::overflow::OverflowReader;
use super::*;
use crate::Seats;
use crate::layout::bit;
use crate::loan::Borrower;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) struct Reader {
    ring: Ring,
    seat: usize,
    cursor: u64,
    is_addressed: bool,
    /// The start of a message whose last record has not come yet.
    partial: Vec<u8>,
    /// Where the sender last moved it.
    resume: u64,
    received: u64,
    missed: u64,
    pub borrower: Box<Borrower>,
    overflow: Box<OverflowReader>,
    /// The offset of the ring.
    offset: u64,
}

impl Reader {
    /// None if the sender has not attached `reader`. The ring may have been mapped `early`.
    pub fn open(
        seats: &Seats,
        ticket: u64,
        early: Option<Region>,
        reader: Address,
    ) -> Result<Option<Self>> {
        let (is_early, seat) = (early.is_some(), usize::from(reader.seat));
        let ring = Ring::new(early.map_or_else(|| seats.0.map(ticket), Ok)?)?;
        if ring.attachment(seat, TICKET).load(Acquire) != reader.ticket {
            return Ok(None);
        }
        if !is_early {
            Store::prefault(&ring.region, READERS_BYTES);
        }
        let partial = Vec::new();
        Ok(Some(Self {
            ring,
            seat,
            cursor: 0,
            is_addressed: false,
            partial,
            resume: NOT_YET,
            received: 0,
            missed: 0,
            borrower: Box::new(Borrower::new(seats, reader)),
            overflow: Box::new(OverflowReader::new(seats, seat)),
            offset: ticket,
        }))
    }

    /// Lets the ring be released.
    pub fn close(self, store: &Store) {
        if !store.release_again(self.offset, &self.ring.region) {
            self.ring.cursor(self.seat).store(CLOSED, Release);
        }
    }

    /// How many messages for this reader the sender has overwritten unread, or found obsolete.
    pub fn missed(&self) -> u64 {
        self.missed
    }

    /// The most messages that can be waiting.
    #[inline]
    pub fn max_waiting(&self) -> usize {
        let overflow_size = self.ring.resume(self.seat).saturating_sub(self.cursor);
        (self.ring.capacity / LINE + overflow_size / LINE) as usize
    }

    /// Starts to fetch the next record, the header after it if it is small, and the cursor.
    #[inline]
    pub fn prefetch(&self) {
        self.ring.prefetch::<false>(self.cursor);
        self.ring.prefetch::<false>(self.cursor.wrapping_add(2 * LINE));
        self.ring.region.prefetch::<true>(attachment_of(self.seat) * 8);
    }

    /// Replaces `into` with the next message for this reader. False if there is none.
    #[inline]
    pub fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        loop {
            // Or else the record's second line would be missed only after its first.
            self.ring.prefetch::<false>(self.cursor);
            let header = self.ring.word(self.cursor).load(Acquire); // pairs with `Writer::write`
            let is_committed = is_header_of(self.cursor, header);
            let fits = record_bytes(header) < self.ring.capacity;
            if is_committed && fits {
                self.copy(header, into);
            }
            match self.ring.resume(self.seat) {
                resume if resume == self.resume => {}
                EVICTED => return Ok(false),
                resume if self.follow(resume, into)? => return Ok(true),
                _ => continue,
            }
            if !is_committed {
                return Ok(false);
            }
            if !fits {
                return Err(Error::Corrupt("a message is larger than its ring"));
            }
            self.cursor = self.cursor.saturating_add(record_bytes(header));
            self.ring.cursor(self.seat).store(self.cursor, Release); // pairs with `make_room`
            if self.is_addressed
                && (header & (CONTINUES | UNFINISHED | LOANED) == 0
                    || self.complete(header, into)?)
            {
                self.received += 1;
                return Ok(true);
            }
        }
    }

    #[inline]
    fn copy(&mut self, header: u64, into: &mut Vec<u8>) {
        if header & HAS_AUDIENCE != 0 {
            let (word, bit) = bit(self.seat);
            self.is_addressed =
                self.ring.word(self.cursor.wrapping_add(8 + word as u64 * 8)).load(Relaxed) & bit
                    != 0;
        }
        if self.is_addressed {
            self.ring.copy_content(self.cursor, header, into);
        }
    }

    /// The sender has moved this reader on, which voids what was just copied. Replaces `into` with
    /// the next message of the overflow queue, or goes to `resume` and returns false if there is none.
    #[cold]
    fn follow(&mut self, resume: u64, into: &mut Vec<u8>) -> Result<bool> {
        // The count may be that of a later move, which this reader will also see.
        let sent = self.ring.attachment(self.seat, SENT).load(Acquire);
        let has_message = self.read_overflow(into)?;
        self.missed = self.missed.saturating_add(self.overflow.take_skipped_count());
        if has_message {
            self.received += 1;
        } else if self.ring.resume(self.seat) != EVICTED {
            // A move to an overflow queue leaves `sent` as it was, so it may be too low after one.
            let min_missed = if self.overflow.has_loaded_block() { self.missed } else { 0 };
            self.missed = sent.saturating_sub(self.received).max(min_missed);
            if resume > self.cursor {
                self.partial.clear();
            }
            (self.cursor, self.resume) = (resume.max(self.cursor), resume);
        }
        Ok(has_message)
    }

    fn read_overflow(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        while let Some(record) = self.overflow.read_record(&self.ring)? {
            if record.position < self.cursor {
                continue;
            }
            if record.position > self.cursor {
                self.partial.clear();
            }
            self.cursor = record.end();
            self.is_addressed = record.is_for(self.seat).unwrap_or(self.is_addressed);
            if self.is_addressed {
                let header = record.header;
                into.clear();
                into.extend_from_slice(record.content());
                if self.complete(header, into)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether `record` is a whole message now, with its earlier fragments and its loaned buffer.
    #[inline(never)]
    fn complete(&mut self, header: u64, record: &mut Vec<u8>) -> Result<bool> {
        if header & (CONTINUES | UNFINISHED) != 0 && !self.assemble(header, record) {
            return Ok(false);
        }
        let is_whole = header & LOANED == 0 || self.borrower.resolve(record, self.ring.pools())?;
        self.missed = self.missed.saturating_add(u64::from(!is_whole));
        Ok(is_whole)
    }

    /// Adds a fragment to its message. True when `fragment` has become the whole message.
    fn assemble(&mut self, header: u64, fragment: &mut Vec<u8>) -> bool {
        if header & CONTINUES == 0 {
            self.partial.clear();
        } else if self.partial.is_empty() {
            // This reader was moved past the message's start.
            if header & UNFINISHED == 0 {
                self.missed = self.missed.saturating_add(1);
            }
            return false;
        }
        self.partial.extend_from_slice(fragment);
        if header & UNFINISHED != 0 {
            return false;
        }
        std::mem::swap(&mut self.partial, fragment);
        self.partial.clear();
        true
    }
}
