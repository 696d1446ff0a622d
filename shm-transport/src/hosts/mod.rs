//! A segment that is one of several mirrors, each on its own host.
//!
//! Of `n` hosts, host `h` gives out the seats whose number is `h` modulo `n`. Its link to the others
//! sits in seat `h`, and keeps a [`Proxy`](crate::Proxy) in the seat of each remote occupant. Only
//! the first host commits to the log; elsewhere a port asks the link, from its desk.

mod desk;
#[cfg(not(loom))]
mod gateway;

pub(crate) use desk::Desk;
#[cfg(not(loom))]
pub use gateway::{Doorbell, Gateway};

use crate::layout::{ASKED, BELL, CLOCK, ERRAND, OCCUPANT, PROGRESS, RELEASED, REPLY, RING, bit};
use crate::{Address, Error, Mask, Result, SEATS, Seats};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

/// How many hosts can mirror one segment.
pub const MAX_HOSTS: usize = 16;
/// A link has no ring, and no successor.
const LINK_TICKET: u64 = 16;

/// How many mirrors a segment has, and which this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hosts {
    count: u8,
    here: u8,
}

impl Hosts {
    /// No other host.
    pub const ALONE: Self = Self { count: 1, here: 0 };

    /// None unless `here` is one of at most [`MAX_HOSTS`].
    pub fn new(count: usize, here: usize) -> Option<Self> {
        (here < count && count <= MAX_HOSTS)
            .then_some(Self { count: count as u8, here: here as u8 })
    }

    pub(crate) fn to_word(self) -> u64 {
        u64::from(self.count) << 8 | u64::from(self.here)
    }

    pub(crate) fn from_word(word: u64) -> Self {
        Self::new((word >> 8) as usize, usize::from(word as u8)).unwrap_or(Self::ALONE)
    }

    /// The number of hosts.
    #[inline]
    pub fn count(self) -> usize {
        self.count.into()
    }

    /// This host's number.
    #[inline]
    pub fn here(self) -> usize {
        self.here.into()
    }

    /// The host that gives out `seat`.
    #[inline]
    pub fn of(self, seat: u8) -> usize {
        (seat % self.count).into()
    }

    /// Whether another host gives out `seat`.
    #[inline]
    pub fn is_remote(self, seat: u8) -> bool {
        self.of(seat) != self.here()
    }

    /// Whether `seat` is kept for some host's link.
    pub fn is_for_link(self, seat: u8) -> bool {
        self.count > 1 && seat < self.count
    }

    /// The seats that `host` gives out.
    pub fn seats_of(self, host: usize) -> Mask {
        self.seats(|seat| self.of(seat) == host)
    }

    /// The seats that the other hosts give out.
    pub fn remote_seats(self) -> Mask {
        self.seats(|seat| self.is_remote(seat))
    }

    fn seats(self, is_wanted: impl Fn(u8) -> bool) -> Mask {
        let mut mask = Mask::default();
        let seats =
            (0..SEATS).filter(|&seat| is_wanted(seat as u8) && !self.is_for_link(seat as u8));
        seats.map(bit).for_each(|(word, bit)| mask[word] |= bit);
        mask
    }

    /// This host's link, if there are others.
    #[inline]
    pub fn link(self) -> Option<Address> {
        (self.count > 1).then_some(Address { seat: self.here, ticket: LINK_TICKET })
    }

    /// The seats that tell the link, in a record's audience, that it is for the link, that it is
    /// owed and that it is urgent. The last two cannot be recipients.
    pub(crate) fn marks(self, sender: u8) -> [usize; 3] {
        [self.here(), (self.here() + 1) % self.count(), sender.into()]
    }
}

impl Seats {
    /// The segment's mirrors.
    #[inline]
    pub fn hosts(&self) -> Hosts {
        self.0.hosts()
    }

    /// The offset of an occupant's ring. A proxy's is not its ticket, and is known while it is seated.
    pub(crate) fn ring_of(&self, address: Address) -> Option<u64> {
        if !self.hosts().is_remote(address.seat) {
            return (Some(address) != self.hosts().link()).then_some(address.ticket);
        }
        let ring = self.field(address.seat.into(), RING).load(Acquire);
        self.is_seated(address).then_some(ring)
    }

    /// Whether other hosts may still have a proxy for `address`, so that its seat must stay taken.
    pub(crate) fn is_exported(&self, address: Address) -> bool {
        self.hosts().link().is_some_and(|link| self.is_present(link)) && self.is_for_export(address)
    }

    /// Whether a local occupant has its ring, and the link has not released it.
    fn is_for_export(&self, address: Address) -> bool {
        let is = |field| self.field(address.seat.into(), field).load(SeqCst) == address.ticket;
        is(RING) && !is(RELEASED)
    }

    /// Shows the link a local occupant, whose ring is complete.
    pub(crate) fn export(&self, address: Address) {
        for (field, value) in [(ASKED, 0), (ERRAND, 0), (REPLY, 0), (RING, address.ticket)] {
            self.field(address.seat.into(), field).store(value, SeqCst);
        }
        self.alert_link();
    }

    /// Makes the link look at the seats and the rings' readers.
    pub(crate) fn alert_link(&self) {
        self.hosts().link().into_iter().for_each(|link| self.alert(link.seat.into()));
    }

    /// Makes the link send what is new. A [`Waker`](crate::Waker) does so at less cost.
    pub fn ring_link(&self) {
        if let Some(link) = self.hosts().link() {
            self.field(link.seat.into(), BELL).fetch_add(1, SeqCst);
            let (word, bit) = bit(link.seat.into());
            if self.sleepers()[word] & bit != 0 {
                self.ring(link.seat.into());
            }
        }
    }

    /// Wakes those who wait for the link.
    pub(crate) fn report_progress(&self) {
        self.word(PROGRESS).fetch_add(1, SeqCst);
        self.0.control().wake(PROGRESS);
    }

    /// Waits until `outcome` has one, or the link has ended.
    pub(crate) fn await_link<T>(&self, mut outcome: impl FnMut() -> Option<T>) -> Result<T> {
        loop {
            let (progress, ending) = (self.word(PROGRESS).load(Acquire), self.link_ending());
            if let Some(outcome) = outcome() {
                return Ok(outcome);
            }
            ending.map_or(Ok(()), |cause| Err(Error::Unlinked(cause)))?;
            self.0.control().wait(PROGRESS, progress as u32, u64::MAX >> 1);
        }
    }

    /// Why this host has no link, if it has none.
    pub fn link_ending(&self) -> Option<String> {
        match self.hosts().link() {
            Some(link) if self.is_present(link) => None,
            Some(link) if self.field(link.seat.into(), OCCUPANT).load(Acquire) != 0 => {
                Some(self.cause_of_loss(self.hosts().here()))
            }
            _ => Some("the link has not started".into()),
        }
    }

    /// Why `host` is lost. It is text on the board of that host's link.
    pub fn cause_of_loss(&self, host: usize) -> String {
        let mut texts = [host, self.hosts().here()].into_iter().map(|host| {
            let words = self.board(host as u8).iter();
            let bytes = words.flat_map(|word| word.load(Acquire).to_le_bytes());
            String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0)))
                .into_owned()
        });
        let cause = texts.find(|text| !text.is_empty());
        cause.unwrap_or_else(|| "the process that had this host's link has ended".into())
    }

    /// The first host's clock minus this host's, and how far off that can be, in nanoseconds.
    pub fn clock_offset(&self) -> (i64, u64) {
        (self.word(CLOCK).load(Relaxed) as i64, self.word(CLOCK + 1).load(Relaxed))
    }
}
