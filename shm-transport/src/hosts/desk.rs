//! What a port asks of the other hosts, through its link.
//!
//! ```text
//! desk   0 length   1 size of the first part   2 size of the second   8 both parts
//! ```
//!
//! A port lays a request out, says so in one word of its seat, and waits. So it blocks nobody
//! wherever it stops, and a full ring does not hold a request up.

use crate::layout::{ASKED, COURTESY, DESK, ERRAND, REPLY, ROUNDS_ASKED, ROUNDS_DONE};
use crate::{Address, Error, Log, Region, Result, Seats, Store};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::time::{Duration, Instant};

const SIZES: usize = 1;
const CONTENT_BYTES: usize = 64;
/// The longest that an append on the first host gives way to another host's.
const MAX_COURTESY: Duration = Duration::from_millis(5);

/// An extent with two parts in it.
pub(crate) struct Desk {
    pub offset: u64,
    region: Region,
}

impl Desk {
    pub fn create(store: &Store, parts: [&[u8]; 2]) -> Result<Self> {
        let len = CONTENT_BYTES + parts[0].len() + parts[1].len();
        let offset = store.reserve(len);
        let desk = Self { offset, region: store.create(offset, len)? };
        desk.write(parts);
        Ok(desk)
    }

    pub fn map(store: &Store, offset: u64) -> Result<Self> {
        Ok(Self { offset, region: store.map(offset)? })
    }

    fn room(&self) -> usize {
        self.region.words().len() * 8 - CONTENT_BYTES
    }

    fn write(&self, parts: [&[u8]; 2]) {
        for (index, at) in [0, parts[0].len()].into_iter().enumerate() {
            self.region.words()[SIZES + index].store(parts[index].len() as u64, Relaxed);
            self.region.write(CONTENT_BYTES + at, parts[index]);
        }
    }

    pub fn read(&self) -> Result<[Vec<u8>; 2]> {
        let sizes = [0, 1].map(|index| self.region.words()[SIZES + index].load(Relaxed) as usize);
        if sizes[0].saturating_add(sizes[1]) > self.room() {
            return Err(Error::Corrupt("a request is larger than its extent"));
        }
        Ok([(0, sizes[0]), (sizes[0], sizes[1])].map(|(at, size)| {
            let mut part = Vec::new();
            self.region.read(CONTENT_BYTES + at, size, &mut part);
            part
        }))
    }

    /// Puts `parts` on the desk of `seat`, or on a new one of a more fitting size.
    fn lay(own: &mut Option<Self>, seats: &Seats, seat: usize, parts: [&[u8]; 2]) -> Result<()> {
        let len = parts[0].len() + parts[1].len();
        match own.as_ref().filter(|desk| (len..2 * len + (1 << 16)).contains(&desk.room())) {
            Some(desk) => desk.write(parts),
            None => {
                let desk = Self::create(&seats.0, parts)?;
                seats.field(seat, DESK).store(desk.offset, SeqCst);
                own.replace(desk).into_iter().for_each(|former| seats.0.release(former.offset));
            }
        }
        Ok(())
    }

    /// As [`Log::append`], on a host that does not commit. Some record comes to stand where this one
    /// was meant to, and if the two are equal it does not matter whose it was.
    pub fn append(
        own: &mut Option<Self>,
        (seats, seat): (&Seats, usize),
        log: &mut Log,
        record: &[u8],
        snapshot: impl FnOnce() -> Vec<u8>,
    ) -> Result<bool> {
        if log.has_moved() {
            return Ok(false);
        }
        let snapshot = log.is_snapshot_overdue().then(snapshot).unwrap_or_default();
        Self::lay(own, seats, seat, [record, &snapshot])?;
        loop {
            seats.field(seat, ASKED).store(log.position(), SeqCst);
            seats.ring_link();
            seats.await_link(|| (log.has_moved() || log.is_gone()).then_some(()))?;
            if let Some(is_equal) = log.read_if_equal(record)? {
                return Ok(is_equal);
            }
        }
    }

    /// Has the first host answer `parts`. The link serves nobody who is expelled.
    pub fn send_errand(
        own: &mut Option<Self>,
        (seats, address): (&Seats, Address),
        parts: [&[u8]; 2],
    ) -> Result<[Vec<u8>; 2]> {
        let seat = address.seat.into();
        let require_presence = || seats.is_present(address).then_some(()).ok_or(Error::Expelled);
        require_presence()?;
        Self::lay(own, seats, seat, parts)?;
        seats.field(seat, ERRAND).store(1, SeqCst);
        seats.alert_link();
        let reply = seats.field(seat, REPLY);
        let offset = seats.await_link(|| match reply.load(Acquire) {
            0 => require_presence().err().map(Err),
            offset => Some(Ok(offset)),
        })??;
        let parts = Self::map(&seats.0, offset).and_then(|desk| desk.read());
        seats.0.release(offset);
        reply.store(0, SeqCst);
        parts
    }
}

impl Seats {
    /// Waits until every host has seen what was done here, and this one what was done there by
    /// then. Without a link there is nothing to wait for.
    pub fn synchronize(&self) {
        if self.hosts().link().is_some() {
            let round = self.word(ROUNDS_ASKED).fetch_add(1, SeqCst) + 1;
            self.ring_link();
            _ = self.await_link(|| (self.word(ROUNDS_DONE).load(Acquire) >= round).then_some(()));
        }
    }

    /// Lets another host's record in first, if it keeps losing the race.
    pub(crate) fn give_way(&self) {
        let mut since = None;
        while self.word(COURTESY).load(Relaxed) != 0
            && self.link_ending().is_none()
            && since.get_or_insert_with(Instant::now).elapsed() < MAX_COURTESY
        {
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    /// Frees the desk of one who has gone.
    pub(crate) fn clear_desk(&self, address: Address) {
        if self.hosts().link().is_some() {
            let offsets = [DESK, REPLY].map(|at| self.field(address.seat.into(), at).load(SeqCst));
            // If somebody else has freed the seat meanwhile, they may be a successor's.
            let is_its = |&offset: &u64| offset != 0 && self.is_seated(address);
            offsets.into_iter().filter(is_its).for_each(|offset| self.0.release(offset));
        }
    }
}
