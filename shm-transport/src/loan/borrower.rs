//! A reader's side of one sender's pools.

use super::*;
use crate::fork::get_fork_count;
use crate::{Seats, fence};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

pub(crate) struct Borrower {
    seats: Seats,
    reader: Address,
    pools: [Option<Arc<Pool>>; MAX_POOLS],
    /// Whether buffers are read in place. If not, each is copied to the end of its message.
    pub holds: bool,
    /// The buffer of the last message.
    pub borrowed: Option<Borrowed>,
}

/// A sender's buffer, which does not change until this is dropped.
pub struct Borrowed {
    pool: Arc<Pool>,
    seat: usize,
    descriptor: Descriptor,
    fork_count: u64,
}

impl Borrower {
    pub fn new(seats: &Seats, reader: Address) -> Self {
        Self {
            seats: seats.clone(),
            reader,
            pools: Default::default(),
            holds: false,
            borrowed: None,
        }
    }

    /// Resolves the descriptor that ends `message`. False if the buffer has been used again.
    pub fn resolve(&mut self, message: &mut Vec<u8>, offsets: &[AtomicU64]) -> Result<bool> {
        let damaged = || Error::Corrupt("a message names a buffer that does not exist");
        let descriptor = Descriptor::from_bytes(*message.last_chunk().ok_or_else(damaged)?);
        message.truncate(message.len() - Descriptor::BYTES);
        let index = usize::from(descriptor.pool);
        let pool = match self.pools.get_mut(index).ok_or_else(damaged)? {
            Some(pool) => pool,
            unmapped => match self
                .seats
                .0
                .map(offsets[index].load(Relaxed))
                .and_then(|region| Pool::new(region, false))
            {
                Ok(pool) => unmapped.insert(Arc::new(pool)),
                // Nothing is kept for the expelled.
                Err(_) if !self.seats.is_present(self.reader) => return Ok(false),
                Err(error) => return Err(error),
            },
        };
        let buffer = usize::from(descriptor.buffer);
        if buffer >= pool.shape.count || descriptor.len as usize > pool.shape.bytes {
            return Err(damaged());
        }
        pool.prefetch_ends::<false>(buffer, descriptor.len as usize);
        let borrowed = Borrowed {
            pool: pool.clone(),
            seat: self.reader.seat.into(),
            descriptor,
            fork_count: get_fork_count(),
        };
        Ok(if self.holds { self.hold(borrowed) } else { self.copy(&borrowed, message) })
    }

    fn hold(&mut self, borrowed: Borrowed) -> bool {
        borrowed.holder().store(self.reader.ticket, Relaxed);
        fence(SeqCst); // pairs with `Stock::recall` and `Seats::inspect`
        self.borrowed = self.is_valid(&borrowed).then_some(borrowed);
        self.borrowed.is_some()
    }

    fn copy(&self, borrowed: &Borrowed, message: &mut Vec<u8>) -> bool {
        if !self.is_valid(borrowed) {
            return false;
        }
        borrowed.append_to(message);
        fence(Acquire); // pairs with `Stock::renew`
        self.is_valid(borrowed)
    }

    fn is_valid(&self, Borrowed { pool, descriptor, .. }: &Borrowed) -> bool {
        pool.generation(descriptor.buffer.into()).load(Relaxed) == descriptor.generation
            && self.seats.is_present(self.reader)
    }
}

impl Borrowed {
    fn holder(&self) -> &AtomicU64 {
        self.pool.holder(self.seat, self.descriptor.buffer.into())
    }

    fn span(&self) -> (usize, usize) {
        (self.pool.content_at(self.descriptor.buffer.into()), self.descriptor.len as usize)
    }

    /// Copies the content to the end of `bytes`.
    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        let (at, len) = self.span();
        self.pool.region.read(at, len, bytes);
    }
}

#[cfg(not(loom))]
impl AsRef<[u8]> for Borrowed {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        let (at, len) = self.span();
        // SAFETY: only `Borrower::hold` hands this out, having marked the buffer while its
        // generation stood. Neither its sender nor `Seats::inspect` touches a marked buffer.
        unsafe { &*self.pool.region.bytes(at, len) }
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        // In a forked child: the parent still holds the buffer.
        if self.fork_count != get_fork_count() {
            return;
        }
        self.holder().store(0, Release);
        let Descriptor { buffer, generation, .. } = self.descriptor;
        self.pool.done(self.seat, buffer.into()).store(generation, Release);
    }
}
