//! A port's sending: to attached readers, to strangers and other hosts, and with loans.

use super::{Port, Urgency};
use crate::{Address, Error, Loan, Mask, Result, SendMode, bit, common_seats, seats_in};
use std::sync::atomic::Ordering::SeqCst;

impl Port {
    /// Sends `message[*sent..]`, in several records if it is large. When the ring is full it
    /// returns who is in the way and the backlog that would have been enough; call it again.
    #[inline]
    pub fn send(
        &mut self,
        audience: &Mask,
        message: &[u8],
        sent: &mut usize,
        urgency: Urgency,
    ) -> Option<(Address, u64)> {
        self.write::<false>(audience, message, sent, urgency)
    }

    /// Adds a pool of `count` buffers of `bytes` each. The caller keeps to the limits.
    pub fn reserve_loans(&mut self, count: usize, bytes: usize) -> Result<()> {
        let word = &self.writer.pools()[self.lender.pools()];
        self.lender.add(&self.seats.0, (count, bytes), |offset| word.store(offset, SeqCst))
    }

    /// How many pools this port has, and the size of the largest buffers.
    pub fn pools(&self) -> (usize, Option<usize>) {
        (self.lender.pools(), self.lender.max_len())
    }

    /// A buffer for `len` bytes, if one is free.
    pub fn loan(&mut self, len: usize) -> Option<Loan> {
        self.lender.lend(&self.seats, len)
    }

    /// As [`send`](Self::send), for `message` followed by the content of `loan`, which must not be
    /// written to afterwards. A paced sender takes a buffer that `is_replaceable` by a later message
    /// back from a skipping reader.
    pub fn send_with_loan(
        &mut self,
        audience: &Mask,
        (message, loan): (&[u8], &Loan),
        sent: &mut usize,
        urgency: Urgency,
        is_replaceable: bool,
    ) -> Result<Option<(Address, u64)>> {
        // A seat that nobody has will never be done with the buffer.
        self.attach_all(std::array::from_fn(|word| audience[word] & !self.writer.attached()[word]));
        if *sent == 0 {
            self.is_copying_loan = self.must_copy_loan(audience, loan, is_replaceable);
        }
        #[cfg(not(loom))]
        if self.is_copying_loan {
            return Ok(self.send_copy(audience, [message, loan], sent, urgency));
        }
        let (attached, observers) = (self.writer.attached(), self.writer.observers());
        let readers: Mask =
            std::array::from_fn(|word| audience[word] & attached[word] & !observers[word]);
        let mut owed = if urgency.is_owed { readers } else { Mask::default() };
        if is_replaceable && self.writer.mode() != SendMode::Unpaced {
            owed = std::array::from_fn(|word| owed[word] & !self.writer.skipping()[word]);
        }
        let descriptor =
            self.lender.book(loan, readers, owed, owed != *audience).ok_or(Error::ForeignLoan)?;
        let mut described = std::mem::take(&mut self.described);
        described.clear();
        described.extend_from_slice(message);
        described.extend_from_slice(&descriptor.to_bytes());
        let blocking = self.write::<true>(audience, &described, sent, urgency);
        self.described = described;
        Ok(blocking)
    }

    /// Another host cannot read a buffer in place, and a recorder must not miss it. A skipping
    /// reader that is stopped may keep only half of a pool.
    fn must_copy_loan(&self, audience: &Mask, loan: &Loan, is_replaceable: bool) -> bool {
        self.is_any_remote(audience)
            || match self.writer.mode() {
                SendMode::Unpaced | SendMode::UnpacedSkipping => {
                    common_seats(audience, self.writer.recording()).is_some()
                }
                SendMode::PacedGrowing if !is_replaceable => {
                    common_seats(audience, self.writer.skipping())
                        .is_some_and(|readers| self.lender.is_half_pinned_by(loan, &readers))
                }
                _ => false,
            }
    }

    #[cold]
    fn send_copy(
        &mut self,
        audience: &Mask,
        parts: [&[u8]; 2],
        sent: &mut usize,
        urgency: Urgency,
    ) -> Option<(Address, u64)> {
        let mut whole = std::mem::take(&mut self.described);
        if *sent == 0 {
            whole.clear();
            parts.into_iter().for_each(|part| whole.extend_from_slice(part));
        }
        let blocking = self.send(audience, &whole, sent, urgency);
        self.described = whole;
        blocking
    }

    #[inline]
    fn write<const IS_LOANED: bool>(
        &mut self,
        audience: &Mask,
        message: &[u8],
        sent: &mut usize,
        urgency: Urgency,
    ) -> Option<(Address, u64)> {
        if common_seats(audience, &self.direct.map(|word| !word)).is_some() {
            return self.write_indirectly::<IS_LOANED>(audience, message, sent, urgency);
        }
        self.write_pieces::<IS_LOANED>(audience, audience, message, sent, urgency)
    }

    /// For an audience with some who are not attached yet, or are on another host.
    #[cold]
    fn write_indirectly<const IS_LOANED: bool>(
        &mut self,
        audience: &Mask,
        message: &[u8],
        sent: &mut usize,
        urgency: Urgency,
    ) -> Option<(Address, u64)> {
        self.attach_all(std::array::from_fn(|word| audience[word] & !self.writer.attached()[word]));
        let (mut marked, is_remote) = (*audience, self.is_any_remote(audience));
        let marks = self.seats.hosts().marks(self.address.seat).map(bit);
        for ((word, bit), is_set) in
            marks.into_iter().zip([true, urgency.is_owed, urgency.is_urgent])
        {
            marked[word] |= if is_remote && is_set { bit } else { 0 };
        }
        let blocking = self.write_pieces::<IS_LOANED>(audience, &marked, message, sent, urgency);
        // The others wait for their sender's bound, and cross with it.
        if is_remote && urgency.is_urgent {
            self.waker.ring_link();
        }
        blocking
    }

    #[inline(always)]
    fn write_pieces<const IS_LOANED: bool>(
        &mut self,
        audience: &Mask,
        marked: &Mask,
        message: &[u8],
        sent: &mut usize,
        urgency: Urgency,
    ) -> Option<(Address, u64)> {
        loop {
            let len = (message.len() - *sent).min(self.writer.max_fragment());
            if !self.writer.has_room(len)
                && let Some(blocking) = self.make_room(len)
            {
                return Some(blocking);
            }
            self.writer.write::<IS_LOANED>(marked, message, *sent..*sent + len, urgency.is_owed);
            *sent += len;
            if *sent == message.len() {
                break;
            }
        }
        // Observers poll, so that they cost a sender no system call.
        let observers = self.writer.observers();
        let woken = std::array::from_fn(|word| audience[word] & !observers[word]);
        if urgency.is_urgent {
            self.waker.wake(&woken);
        } else {
            self.waker.wake_for_message(&woken);
        }
        None
    }

    #[cold]
    fn attach_all(&mut self, strangers: Mask) {
        seats_in(strangers).for_each(|seat| self.attach(seat as u8));
    }

    #[cold]
    fn make_room(&mut self, len: usize) -> Option<(Address, u64)> {
        let laggards = self.writer.make_room(len);
        self.waker.wake(&laggards.behind);
        if self.is_any_remote(self.writer.attached()) {
            self.waker.ring_link();
        }
        let (seat, needed) = laggards.blocking?;
        let laggard = Address { seat: seat as u8, ticket: self.peers[seat].ticket };
        // No record of the log tells of a link's end.
        if Some(laggard) == self.seats.hosts().link() && !self.seats.is_present(laggard) {
            self.writer.detach(seat);
            return self.make_room(len);
        }
        Some((laggard, needed))
    }
}
