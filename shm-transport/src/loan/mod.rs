//! Pools of buffers that a sender writes in place, and that its readers read in place.
//!
//! ```text
//! pool     0 length   1 number of buffers   2 bytes in each
//!         16 per reader and buffer: the reader's ticket while it holds the buffer
//!            per reader and buffer: the last generation that the reader is done with
//!            buffers, each after a cache line with its generation
//! ```
//!
//! A message names a buffer and its generation. A reader marks the buffer as held, and then checks
//! the generation. A sender that cannot wait for a reader to be done raises the generation, and
//! then checks the marks. So a reader has a buffer to itself or misses it, and it is never torn.
//! Every word has one writer, so giving a buffer back is a plain store.

mod borrower;
mod lender;

pub use borrower::Borrowed;
pub(crate) use borrower::Borrower;
pub(crate) use lender::Lender;
pub use lender::Loan;

use crate::{Address, AtomicU64, Error, Region, Result, SEATS, Store};
use std::sync::atomic::Ordering::Relaxed;

/// How many pools one sender can have.
pub const MAX_POOLS: usize = 8;
/// How many buffers one pool can have.
pub const MAX_BUFFERS: usize = 1024;

const COUNT: usize = 1;
const BYTES: usize = 2;
const MARKS: usize = 16;
/// What different processes write is this far apart.
const GROUP_BYTES: usize = if cfg!(loom) { 16 } else { 128 };
const LINE: usize = GROUP_BYTES / 2;

/// What follows a message in the ring, in place of the buffer's content.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pool: u8,
    buffer: u16,
    len: u32,
    generation: u64,
}

impl Descriptor {
    pub const BYTES: usize = 16;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let place = u64::from(self.pool) << 48 | u64::from(self.buffer) << 32 | u64::from(self.len);
        (u128::from(place) << 64 | u128::from(self.generation)).to_ne_bytes()
    }

    fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let all = u128::from_ne_bytes(bytes);
        let place = (all >> 64) as u64;
        let (pool, buffer) = ((place >> 48) as u8, (place >> 32) as u16);
        Self { pool, buffer, len: place as u32, generation: all as u64 }
    }
}

/// Where the parts of a pool lie.
#[derive(Clone, Copy)]
struct Shape {
    count: usize,
    bytes: usize,
}

impl Shape {
    /// The words of one reader's marks.
    fn row(self) -> usize {
        self.count.next_multiple_of(GROUP_BYTES / 8)
    }

    /// The byte offset of a buffer's generation. After the last buffer, the pool's size.
    fn start_of(self, buffer: usize) -> usize {
        (MARKS + 2 * SEATS * self.row()) * 8
            + buffer * (LINE + self.bytes).next_multiple_of(GROUP_BYTES)
    }
}

/// A mapped pool.
struct Pool {
    region: Region,
    shape: Shape,
}

impl Pool {
    fn new(region: Region, is_own: bool) -> Result<Self> {
        let [count, bytes] = [COUNT, BYTES].map(|at| region.words()[at].load(Relaxed) as usize);
        let shape = Shape { count, bytes };
        let is_plausible = count <= MAX_BUFFERS && u32::try_from(bytes).is_ok();
        if !is_plausible || shape.start_of(count) > region.words().len() * 8 {
            return Err(Error::Corrupt("a pool of buffers does not fit its extent"));
        }
        Store::prefault(&region, shape.start_of(if is_own { count } else { 0 }));
        Ok(Self { region, shape })
    }

    fn holder(&self, seat: usize, buffer: usize) -> &AtomicU64 {
        &self.region.words()[MARKS + seat * self.shape.row() + buffer]
    }

    fn done(&self, seat: usize, buffer: usize) -> &AtomicU64 {
        &self.region.words()[self.done_at(seat, buffer)]
    }

    fn done_at(&self, seat: usize, buffer: usize) -> usize {
        MARKS + (SEATS + seat) * self.shape.row() + buffer
    }

    fn generation(&self, buffer: usize) -> &AtomicU64 {
        &self.region.words()[self.shape.start_of(buffer) / 8]
    }

    /// Starts to fetch a buffer's generation, and the first and last of `len` bytes.
    fn prefetch_ends<const TO_WRITE: bool>(&self, buffer: usize, len: usize) {
        let content = self.content_at(buffer);
        for at in [content - LINE, content, content + len.saturating_sub(1)] {
            self.region.prefetch::<TO_WRITE>(at);
        }
    }

    fn content_at(&self, buffer: usize) -> usize {
        self.shape.start_of(buffer) + LINE
    }
}

/// Those who have marked a buffer of the pool at `offset` as held.
pub(crate) fn holders_of(store: &Store, offset: u64) -> impl Iterator<Item = Address> {
    let count = (store.peek(offset, COUNT) as usize).clamp(1, MAX_BUFFERS);
    let row = Shape { count, bytes: 0 }.row();
    let marks = store.peek_many(offset, MARKS, SEATS * row).into_iter().enumerate();
    marks
        .filter(|&(_, ticket)| ticket != 0)
        .map(move |(index, ticket)| Address { seat: (index / row) as u8, ticket })
}
