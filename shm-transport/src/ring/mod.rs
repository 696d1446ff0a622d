//! One sender's ring, which any number of readers follow.
//!
//! ```text
//! extent   0 length   1 capacity   2 words of notes   3 the offsets of the sender's pools
//!         11 the sender's mode
//!         16 a cache line per reader. Its sender rarely writes there: resume position, messages
//!                until then, ticket, the position at which it was attached + its kind.
//!                The reader writes its cursor. A remote one also has a tally. Last come the
//!                newest block of its overflow queue, and of the queue that it has taken.
//!            notes, for the layer above
//!            records, each starting on a cache line
//! record     header, [audience], content
//! header     the record's line number << 32 | flags | size
//! ```
//!
//! Positions count bytes since the ring began. A reader polls the header at its cursor, so a small
//! message costs no more cache misses than it has lines. The audience is written only when it
//! changes. The sender keeps a reader's unread space only while a message that must arrive is in
//! it; otherwise it may move the reader forward. A reader therefore copies first, and then checks
//! that it was not moved.

mod overflow;
mod policy;
mod proxy;
mod reader;
mod tap;
mod writer;

pub use overflow::{MAX_OVERFLOW_BYTES, ObsoleteFilter, OverflowWorker};
pub use policy::{ReaderKind, SendMode};
pub use proxy::{CREDIT_STEPS, Proxy};
pub(crate) use reader::Reader;
pub use tap::{Attachment, Piece, Tap};
pub(crate) use writer::Writer;

use crate::{Address, AtomicU64, Error, MAX_POOLS, Mask, Region, Result, SEATS, Store};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

const LINE: u64 = if cfg!(loom) { 16 } else { 64 };
const AUDIENCE_BYTES: u64 = 32;

const CAPACITY: usize = 1;
const NOTES_WORDS: usize = 2;
const POOLS: usize = 3;
const SEND_MODE: usize = POOLS + MAX_POOLS;
const ATTACHMENTS: usize = 16;
const ATTACHMENT_WORDS: usize = 8;
const NOTES: usize = ATTACHMENTS + SEATS * ATTACHMENT_WORDS;

/// The part of the extent in which readers write.
pub(crate) const READERS_BYTES: usize = NOTES * 8;

const RESUME: usize = 0;
const SENT: usize = 1;
const TICKET: usize = 2;
const SINCE: usize = 3;
const CURSOR: usize = 4;
const TALLY: usize = 5;
const OVERFLOW: usize = 6;
const OVERFLOW_TAKEN: usize = 7;
/// The resume position of a reader for which nothing is kept any more, as in a released ring.
const EVICTED: u64 = 0;
/// What a reader takes its resume position to be until it has looked.
const NOT_YET: u64 = 1;
/// The cursor of a reader that is done with the ring.
const CLOSED: u64 = u64::MAX;

const SIZE: u64 = (1 << 27) - 1;
/// The message ends with the descriptor of a loaned buffer.
const LOANED: u64 = 1 << 27;
const HAS_AUDIENCE: u64 = 1 << 28;
const CONTINUES: u64 = 1 << 29;
const UNFINISHED: u64 = 1 << 30;
const COMMITTED: u64 = 1 << 31;

/// What the header of a committed record at `position` has, apart from its size and flags.
#[inline]
fn mark(position: u64) -> u64 {
    (position / LINE) << 32 | COMMITTED
}

#[inline]
fn is_header_of(position: u64, word: u64) -> bool {
    word & !(COMMITTED - 1) == mark(position)
}

/// The bytes from the start of a record to its content.
#[inline]
fn preamble(header: u64) -> u64 {
    8 + if header & HAS_AUDIENCE != 0 { AUDIENCE_BYTES } else { 0 }
}

#[inline]
fn record_bytes(header: u64) -> u64 {
    (preamble(header) + (header & SIZE)).next_multiple_of(LINE)
}

#[inline]
fn attachment_of(reader: usize) -> usize {
    ATTACHMENTS + reader * ATTACHMENT_WORDS
}

fn records_start(notes_words: usize) -> usize {
    ((NOTES + notes_words) * 8).next_multiple_of(2 * LINE as usize)
}

/// The size of the extent for a ring.
pub(crate) fn extent_bytes(capacity: u64, notes_words: usize) -> usize {
    records_start(notes_words) + capacity as usize
}

/// A mapped ring.
#[derive(Clone)]
struct Ring {
    region: Region,
    records: usize,
    capacity: u64,
}

impl Ring {
    fn new(region: Region) -> Result<Self> {
        let words = region.words();
        let [capacity, notes] = [CAPACITY, NOTES_WORDS].map(|index| words[index].load(Relaxed));
        let plausible = capacity.is_power_of_two() && (8 * LINE..=1 << 40).contains(&capacity);
        let spare = || (words.len() * 8).checked_sub(extent_bytes(capacity, notes as usize));
        if !plausible || notes > 1 << 24 || spare().is_none_or(|spare| spare >= 1 << 16) {
            return Err(Error::Corrupt("a ring does not fit its extent"));
        }
        Ok(Self { region, records: records_start(notes as usize), capacity })
    }

    #[inline]
    fn attachment(&self, reader: usize, field: usize) -> &AtomicU64 {
        &self.region.words()[attachment_of(reader) + field]
    }

    /// Where the sender last moved `reader`. Call it after copying a record.
    #[inline]
    fn resume(&self, reader: usize) -> u64 {
        crate::fence(Acquire); // pairs with `Writer::move_to_head`
        self.attachment(reader, RESUME).load(Acquire)
    }

    #[inline]
    fn cursor(&self, reader: usize) -> &AtomicU64 {
        self.attachment(reader, CURSOR)
    }

    /// The position before which `reader` needs nothing of the ring.
    fn reader_position(&self, reader: usize) -> u64 {
        // Pairs with `Reader::read` and `OverflowWriter::append_records`.
        self.cursor(reader).load(Acquire).max(self.attachment(reader, RESUME).load(Acquire))
    }

    fn reader_kind(&self, reader: usize) -> ReaderKind {
        ReaderKind::from_bits(self.attachment(reader, SINCE).load(Relaxed))
    }

    /// How many messages a remote reader had been sent when the link was last moved on.
    fn tally(&self, reader: usize) -> &AtomicU64 {
        self.attachment(reader, TALLY)
    }

    #[inline]
    fn offset(&self, position: u64) -> usize {
        self.records + (position & (self.capacity - 1)) as usize
    }

    #[inline]
    fn word(&self, position: u64) -> &AtomicU64 {
        &self.region.words()[self.offset(position) / 8]
    }

    /// Starts to fetch the two lines that a small record at `position` has.
    #[inline]
    fn prefetch<const TO_WRITE: bool>(&self, position: u64) {
        self.region.prefetch::<TO_WRITE>(self.offset(position));
        self.region.prefetch::<TO_WRITE>(self.offset(position) + LINE as usize);
    }

    /// How many of `len` bytes at `position` come before the ring wraps.
    #[inline]
    fn before_wrap(&self, position: u64, len: usize) -> usize {
        len.min((self.capacity - (position & (self.capacity - 1))) as usize)
    }

    /// Replaces `into` with the content of the record at `position`.
    #[inline]
    fn copy_content(&self, position: u64, header: u64, into: &mut Vec<u8>) {
        into.clear();
        self.append_bytes(position.wrapping_add(preamble(header)), (header & SIZE) as usize, into);
    }

    /// Appends the `len` bytes at position `at` to `into`.
    #[inline(always)]
    fn append_bytes(&self, at: u64, len: usize, into: &mut Vec<u8>) {
        let first = self.before_wrap(at, len);
        self.region.read(self.offset(at), first, into);
        if first < len {
            self.region.read(self.records, len - first, into);
        }
    }

    fn pools(&self) -> &[AtomicU64] {
        &self.region.words()[POOLS..][..MAX_POOLS]
    }

    fn notes(&self) -> Notes {
        Notes { region: self.region.clone(), end: self.records / 8 }
    }
}

/// Words that a sender keeps beside its ring, and that outlive it until its readers are done.
#[derive(Clone)]
pub struct Notes {
    region: Region,
    end: usize,
}

impl Notes {
    /// The words.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        &self.region.words()[NOTES..self.end]
    }

    pub(crate) fn map(store: &Store, ticket: u64) -> Result<Self> {
        Ok(Ring::new(store.map(ticket)?)?.notes())
    }

    /// A copy of the first `count` words, or zeros once the ring is released.
    pub(crate) fn copy(store: &Store, ticket: u64, count: usize) -> Vec<u64> {
        let mut words =
            store.peek_many(ticket, NOTES, count.min(store.peek(ticket, NOTES_WORDS) as usize));
        words.resize(count, 0);
        words
    }
}

/// The offsets of the pools of the sender whose ring is at `ticket`.
pub(crate) fn pools_of(store: &Store, ticket: u64) -> impl Iterator<Item = u64> {
    store.peek_many(ticket, POOLS, MAX_POOLS).into_iter().filter(|&offset| offset != 0)
}

/// Those who were attached to the ring at `ticket`, and have not closed it.
pub(crate) fn readers_of(
    store: &Store,
    ticket: u64,
) -> impl Iterator<Item = (Address, ReaderKind)> {
    let words = store.peek_many(ticket, 0, NOTES);
    (0..SEATS).filter_map(move |seat| {
        let ticket = words[attachment_of(seat) + TICKET];
        let kind = ReaderKind::from_bits(words[attachment_of(seat) + SINCE]);
        (ticket != 0 && words[attachment_of(seat) + CURSOR] != CLOSED)
            .then_some((Address { seat: seat as u8, ticket }, kind))
    })
}

/// Releases the ring at `ticket`, and its overflow queues.
pub(crate) fn release_ring(store: &Store, ticket: u64) {
    let words = store.peek_many(ticket, 0, NOTES);
    // The ring goes first, which evicts its readers.
    store.release(ticket);
    for seat in 0..SEATS {
        for field in [OVERFLOW, OVERFLOW_TAKEN] {
            overflow::release_queue(store, words[attachment_of(seat) + field]);
        }
    }
}
