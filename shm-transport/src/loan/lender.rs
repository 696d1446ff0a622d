//! The sender's side of its pools.

use super::*;
use crate::layout::bit;
use crate::{Mask, Seats, common_seats, fence, seats_in};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

/// Up to this size two buffers take turns, so that the next is ready. Two larger ones would push
/// each other out of the caches.
const MAX_ALTERNATING: usize = 4 << 20;

/// A pool, and which of its buffers are a [`Loan`] now.
struct Shelf {
    pool: Pool,
    is_out: Box<[AtomicBool]>,
}

/// Who was sent a buffer's latest content.
#[derive(Clone, Copy, Default)]
struct Account {
    generation: u64,
    readers: Mask,
    /// Those of them who must not miss it.
    owed: Mask,
}

struct Stock {
    shelf: Arc<Shelf>,
    accounts: Box<[Account]>,
    /// The buffer to try first.
    next: usize,
}

#[derive(Default)]
pub(crate) struct Lender {
    stocks: Vec<Stock>,
}

/// A buffer in shared memory for one large value, which is written in place and sent without a
/// copy. It starts with whatever it held last. Dropping it unsent returns it to its pool.
pub struct Loan {
    shelf: Arc<Shelf>,
    descriptor: Descriptor,
}

impl Lender {
    pub fn pools(&self) -> usize {
        self.stocks.len()
    }

    /// Adds a pool. `announce` gets its offset before it takes memory, so that no death leaks it.
    pub fn add(
        &mut self,
        store: &Store,
        (count, bytes): (usize, usize),
        announce: impl FnOnce(u64),
    ) -> Result<()> {
        let len = Shape { count, bytes }.start_of(count);
        let offset = store.reserve(len);
        announce(offset);
        let region = store.create(offset, len)?;
        region.words()[COUNT].store(count as u64, Relaxed);
        region.words()[BYTES].store(bytes as u64, Relaxed);
        let is_out = (0..count).map(|_| AtomicBool::new(false)).collect();
        let shelf = Arc::new(Shelf { pool: Pool::new(region, true)?, is_out });
        self.stocks.push(Stock {
            shelf,
            accounts: vec![Account::default(); count].into(),
            next: 0,
        });
        Ok(())
    }

    /// The size of the largest buffers.
    pub fn max_len(&self) -> Option<usize> {
        self.stocks.iter().map(|stock| stock.shelf.pool.shape.bytes).max()
    }

    /// One of the smallest buffers that take `len` bytes and are not in use.
    pub fn lend(&mut self, seats: &Seats, len: usize) -> Option<Loan> {
        let mut untried = (1u32 << self.stocks.len()) - 1;
        loop {
            let (pool, _) =
                (self.stocks.iter().map(|stock| stock.shelf.pool.shape.bytes).enumerate())
                    .filter(|&(pool, bytes)| bytes >= len && untried & 1 << pool != 0)
                    .min_by_key(|&(_, bytes)| bytes)?;
            untried &= !(1 << pool);
            let stock = &mut self.stocks[pool];
            if let Some((buffer, generation)) = stock.take(seats) {
                let descriptor = Descriptor {
                    pool: pool as u8,
                    buffer: buffer as u16,
                    len: len as u32,
                    generation,
                };
                return Some(Loan { shelf: stock.shelf.clone(), descriptor });
            }
        }
    }

    /// Whether at least half of the buffers of the pool of `loan` wait for some of `readers`.
    pub fn is_half_pinned_by(&self, loan: &Loan, readers: &Mask) -> bool {
        let Some(stock) = self.stocks.get(usize::from(loan.descriptor.pool)) else { return false };
        let is_pinned = |&buffer: &usize| {
            let owed = common_seats(&stock.accounts[buffer].owed, readers).unwrap_or_default();
            buffer != usize::from(loan.descriptor.buffer)
                && stock.unfinished(buffer).any(|seat| owed[bit(seat).0] & bit(seat).1 != 0)
        };
        (0..stock.accounts.len()).filter(is_pinned).count() >= stock.accounts.len() / 2
    }

    /// Notes that `readers` are sent `loan`, of whom `owed` must get it, and whether it
    /// `may_be_missed` by any recipient. None if it is another lender's.
    pub fn book(
        &mut self,
        loan: &Loan,
        readers: Mask,
        owed: Mask,
        may_be_missed: bool,
    ) -> Option<Descriptor> {
        let stock = self.stocks.get_mut(usize::from(loan.descriptor.pool));
        let stock = stock.filter(|stock| Arc::ptr_eq(&stock.shelf, &loan.shelf))?;
        let account = &mut stock.accounts[usize::from(loan.descriptor.buffer)];
        for (word, readers) in readers.into_iter().enumerate() {
            account.readers[word] |= readers;
            account.owed[word] |= owed[word];
        }
        // Few buffers stay in the caches. But where readers may miss a content, all go out in turn,
        // so that each lasts as long as it can.
        let (pool, sent) = (&stock.shelf.pool, usize::from(loan.descriptor.buffer));
        let len = loan.descriptor.len as usize;
        if !may_be_missed {
            stock.next = usize::from(sent == 0 && len <= MAX_ALTERNATING).min(pool.shape.count - 1);
        }
        if stock.next != sent {
            // So that the next loan does not wait for these cache lines.
            pool.prefetch_ends::<true>(stock.next, len);
            for seat in seats_in(stock.accounts[stock.next].readers) {
                pool.region.prefetch::<false>(pool.done_at(seat, stock.next) * 8);
            }
        }
        Some(loan.descriptor)
    }

    /// Nothing is owed any more to the reader in `seat`, which keeps what it holds.
    pub fn forgive(&mut self, seat: usize) {
        let (word, bit) = bit(seat);
        let accounts = self.stocks.iter_mut().flat_map(|stock| &mut stock.accounts);
        accounts.for_each(|account| account.owed[word] &= !bit);
    }
}

impl Stock {
    /// A buffer and its new generation. It prefers one that all readers are done with.
    fn take(&mut self, seats: &Seats) -> Option<(usize, u64)> {
        let in_turn = || (self.next..self.accounts.len()).chain(0..self.next);
        let shelved = || in_turn().filter(|&buffer| !self.shelf.is_out[buffer].load(Acquire));
        let (buffer, generation) = shelved()
            .find(|&buffer| self.unfinished(buffer).next().is_none())
            .map(|buffer| (buffer, self.renew(buffer)))
            .or_else(|| shelved().find_map(|buffer| Some((buffer, self.recall(seats, buffer)?))))?;
        self.shelf.is_out[buffer].store(true, Relaxed);
        self.accounts[buffer] = Account { generation, ..Account::default() };
        self.next = if buffer + 1 < self.accounts.len() { buffer + 1 } else { 0 };
        Some((buffer, generation))
    }

    /// The readers that are not done with `buffer`.
    fn unfinished(&self, buffer: usize) -> impl Iterator<Item = usize> {
        let Account { generation, readers, .. } = self.accounts[buffer];
        // Pairs with `Borrowed::drop` and `Borrower::copy`.
        seats_in(readers)
            .filter(move |&seat| self.shelf.pool.done(seat, buffer).load(Acquire) != generation)
    }

    fn renew(&self, buffer: usize) -> u64 {
        let word = self.shelf.pool.generation(buffer);
        let generation = word.load(Relaxed).wrapping_add(1);
        word.store(generation, Relaxed);
        fence(Release); // pairs with `Borrower::copy`: who sees new content sees the generation
        generation
    }

    /// Takes `buffer` from readers who may miss it, unless one of them holds it.
    #[cold]
    fn recall(&self, seats: &Seats, buffer: usize) -> Option<u64> {
        let is_owed = |seat| self.accounts[buffer].owed[bit(seat).0] & bit(seat).1 != 0;
        let holds = |seat: usize| {
            let ticket = self.shelf.pool.holder(seat, buffer).load(Acquire);
            ticket != 0 && seats.may_be_alive(Address { seat: seat as u8, ticket })
        };
        if self.unfinished(buffer).any(|seat| is_owed(seat) || holds(seat)) {
            return None;
        }
        let generation = self.renew(buffer);
        fence(SeqCst); // pairs with `Borrower::hold`
        (!self.unfinished(buffer).any(holds)).then_some(generation)
    }
}

impl Loan {
    fn span(&self) -> (usize, usize) {
        (self.shelf.pool.content_at(self.descriptor.buffer.into()), self.descriptor.len as usize)
    }

    /// Shortens it to `len` bytes, for a value whose size is known only once it is written.
    pub fn truncate(&mut self, len: usize) {
        self.descriptor.len = len.min(self.span().1) as u32;
    }

    /// Fills it, since the model has no plain bytes.
    #[cfg(loom)]
    pub fn write(&mut self, bytes: &[u8]) {
        self.shelf.pool.region.write(self.span().0, bytes);
    }
}

#[cfg(not(loom))]
impl std::ops::Deref for Loan {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let (at, len) = self.span();
        // SAFETY: only a `Loan` writes to a buffer, and `is_out` allows one at a time.
        unsafe { &*self.shelf.pool.region.bytes(at, len) }
    }
}

#[cfg(not(loom))]
impl std::ops::DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut [u8] {
        let (at, len) = self.span();
        // SAFETY: as for `deref`. No reader held the buffer when `Stock::take` raised its
        // generation, and none learns of the new one while this borrow lasts.
        unsafe { &mut *self.shelf.pool.region.bytes(at, len) }
    }
}

#[cfg(not(loom))]
impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.shelf.is_out[usize::from(self.descriptor.buffer)].store(false, Release);
    }
}
