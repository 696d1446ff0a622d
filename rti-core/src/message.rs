//! The bytes of an update, an interaction or a removal, little-endian.
//!
//! ```text
//! 0 the sender's log position   8 object or interaction class
//! 16 flags   18 number of regions   20 length of the tag
//! 24 with a time: stamp, serial number, the sender's floor
//!    tag, regions, then for each value: handle, length, bytes
//! ```
//!
//! The last value can be loaned. Its bytes then travel apart, and the recipient puts a key to them
//! in place of their length.

use crate::{RegionHandle, Stamp};
use pacer_fom::{AttributeHandle, OrderType, ParameterHandle, TransportationType};
use std::{fmt, marker::PhantomData};

/// The most that the values and the tag of one update or interaction can add up to.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

const FIXED: usize = 24;
const TIMING: usize = 24;
const FLAGS: usize = 16;
const ORDERED: u8 = 1 << 2;
const BEST_EFFORT: u8 = 1 << 3;
const TIMED: u8 = 1 << 4;
const LOANED: u8 = 1 << 5;
/// Marks a length as a key.
const KEY: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Update,
    Interaction,
    Removal,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Timing {
    pub stamp: Stamp,
    /// The message's number among those that its sender sent in time stamp order.
    pub serial: u64,
    /// The sender can no longer retract anything up to this stamp.
    pub floor: Stamp,
}

/// The order and transportation that all values of one message share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lane(u8);

impl Lane {
    pub const ALL: [Self; 4] =
        [Self(0), Self(ORDERED), Self(BEST_EFFORT), Self(ORDERED | BEST_EFFORT)];

    #[inline]
    pub fn new(order: OrderType, transportation: TransportationType) -> Self {
        let ordered = if order == OrderType::TimeStamp { ORDERED } else { 0 };
        Self(
            ordered
                | if transportation == TransportationType::BestEffort { BEST_EFFORT } else { 0 },
        )
    }

    /// The lane that is taken when time stamp order is or is not possible.
    #[inline]
    pub fn taken(self, can_be_ordered: bool) -> Self {
        Self(if can_be_ordered { self.0 } else { self.0 & !ORDERED })
    }

    #[inline]
    pub fn is_ordered(self) -> bool {
        self.0 & ORDERED != 0
    }

    #[inline]
    pub fn is_reliable(self) -> bool {
        self.0 & BEST_EFFORT == 0
    }

    #[inline]
    pub fn order(self) -> OrderType {
        if self.is_ordered() { OrderType::TimeStamp } else { OrderType::Receive }
    }

    #[inline]
    pub fn transportation(self) -> TransportationType {
        if self.is_reliable() {
            TransportationType::Reliable
        } else {
            TransportationType::BestEffort
        }
    }
}

/// A message under construction.
#[derive(Default)]
pub(crate) struct Draft {
    pub bytes: Vec<u8>,
    values_at: usize,
}

impl Draft {
    #[inline(always)]
    pub fn begin(
        &mut self,
        position: u64,
        kind: Kind,
        subject: u64,
        timing: Option<Timing>,
        tag: &[u8],
        regions: &[RegionHandle],
    ) {
        let flags = kind as u8 | if timing.is_some() { TIMED } else { 0 };
        let sizes =
            u64::from(flags) | (regions.len() as u64 & 0xFFFF) << 16 | (tag.len() as u64) << 32;
        self.bytes.clear();
        self.bytes
            .extend_from_slice([position, subject, sizes].map(u64::to_le_bytes).as_flattened());
        if let Some(Timing { stamp, serial, floor }) = timing {
            self.bytes
                .extend_from_slice([stamp.0, serial, floor.0].map(u64::to_le_bytes).as_flattened());
        }
        if !tag.is_empty() {
            self.bytes.extend_from_slice(tag);
        }
        for region in &regions[..regions.len() & 0xFFFF] {
            self.bytes.extend_from_slice(&region.0.to_le_bytes());
        }
        self.values_at = self.bytes.len();
    }

    /// Starts over with the heading of `other`.
    pub fn begin_like(&mut self, other: &Self) {
        self.bytes.clear();
        self.bytes.extend_from_slice(&other.bytes[..other.values_at]);
        self.values_at = other.values_at;
    }

    #[inline]
    pub fn push(&mut self, handle: u32, value: &[u8]) {
        self.bytes
            .extend_from_slice(&(u64::from(handle) | (value.len() as u64) << 32).to_le_bytes());
        self.bytes.extend_from_slice(value);
    }

    #[inline]
    pub fn set_lane(&mut self, lane: Lane) {
        self.bytes[FLAGS] |= lane.0;
    }

    pub fn values(&self) -> Values<'_, AttributeHandle> {
        Values::new(&self.bytes[self.values_at..], &[])
    }

    /// If the last value is the one at `place`, which was left empty, says that `len` bytes follow.
    pub fn promise_loan(&mut self, place: (Kind, u64, u32), len: usize) -> bool {
        let heading = Heading::of(&self.bytes);
        let is_there = self.values().last().is_some_and(|(handle, _)| {
            (heading.kind(), heading.subject(&self.bytes), handle.0) == place
        });
        if is_there {
            self.bytes[FLAGS] |= LOANED;
            set_last_length(&mut self.bytes, len as u32);
        }
        is_there
    }
}

/// What kind of message some bytes are, and where its parts lie. Methods take those same bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heading(u64);

#[inline]
fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[index])
}

fn last_length(bytes: &[u8]) -> Option<u32> {
    bytes.last_chunk().copied().map(u32::from_le_bytes)
}

fn set_last_length(bytes: &mut [u8], length: u32) {
    bytes.last_chunk_mut().into_iter().for_each(|last| *last = length.to_le_bytes());
}

impl Heading {
    /// None if `bytes` are not a message.
    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let heading = Self(u64::from_le_bytes(*bytes.as_chunks().0.get(FLAGS / 8)?));
        let is_possible = heading.0 & 3 != 3 && heading.0 as u8 & (ORDERED | TIMED) != ORDERED;
        (is_possible && heading.values_at() <= bytes.len()).then_some(heading)
    }

    /// The heading of bytes that were `read` before.
    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        Self(word(bytes, FLAGS / 8))
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.0 & 3 {
            0 => Kind::Update,
            1 => Kind::Interaction,
            _ => Kind::Removal,
        }
    }

    #[inline]
    pub fn lane(self) -> Lane {
        Lane(self.0 as u8 & (ORDERED | BEST_EFFORT))
    }

    #[inline]
    pub fn has_loan(self) -> bool {
        self.0 as u8 & LOANED != 0
    }

    /// Makes a key of `number`, in place of the loaned value's length. None if that is not `len`.
    pub fn open_loan(self, bytes: &mut [u8], len: usize, number: u32) -> Option<u32> {
        let is_sound = bytes.len() >= self.values_at() + 8 && last_length(bytes)? as usize == len;
        is_sound.then_some(KEY | number).inspect(|&key| set_last_length(bytes, key))
    }

    /// The key to the loaned value.
    pub fn loan_key(self, bytes: &[u8]) -> Option<u32> {
        last_length(bytes).filter(|_| self.has_loan())
    }

    /// Makes an ordinary message of it: its loaned value is in it, or will follow with `len` bytes.
    pub fn close_loan(self, bytes: &mut [u8], len: Option<usize>) {
        bytes[FLAGS] &= !LOANED;
        len.into_iter().for_each(|len| set_last_length(bytes, len as u32));
    }

    #[inline]
    fn is_timed(self) -> bool {
        self.0 as u8 & TIMED != 0
    }

    #[inline]
    fn tag_at(self) -> usize {
        FIXED + if self.is_timed() { TIMING } else { 0 }
    }

    #[inline]
    fn regions_at(self) -> usize {
        self.tag_at() + (self.0 >> 32) as usize
    }

    #[inline]
    fn values_at(self) -> usize {
        self.regions_at() + usize::from((self.0 >> 16) as u16) * 8
    }

    /// How many records its sender had applied.
    #[inline]
    pub fn position(self, bytes: &[u8]) -> u64 {
        word(bytes, 0)
    }

    /// Its object, or its interaction class.
    #[inline]
    pub fn subject(self, bytes: &[u8]) -> u64 {
        word(bytes, 1)
    }

    #[inline]
    pub fn timing(self, bytes: &[u8]) -> Option<Timing> {
        self.is_timed().then(|| {
            let bytes = &bytes[FIXED..FIXED + TIMING];
            Timing {
                stamp: Stamp(word(bytes, 0)),
                serial: word(bytes, 1),
                floor: Stamp(word(bytes, 2)),
            }
        })
    }

    /// Its timing, if it was sent in time stamp order.
    #[inline]
    pub fn ordering(self, bytes: &[u8]) -> Option<Timing> {
        if self.lane().is_ordered() { self.timing(bytes) } else { None }
    }

    /// Its tag, regions and values, of which the last is `loaned` if it has a loan.
    #[inline]
    pub fn content<'a, H>(
        self,
        bytes: &'a [u8],
        loaned: &'a [u8],
    ) -> (&'a [u8], SentRegions<'a>, Values<'a, H>) {
        let (head, values) = bytes.split_at(self.values_at());
        let (head, regions) = head.split_at(self.regions_at());
        (&head[self.tag_at()..], SentRegions(regions.as_chunks().0), Values::new(values, loaned))
    }

    /// Strikes out the values whose handle is not wanted. Returns how many are left, or None if
    /// the values do not add up to the message.
    #[inline]
    pub fn retain(self, bytes: &mut [u8], mut is_wanted: impl FnMut(u32) -> bool) -> Option<usize> {
        let (mut rest, mut left) = (&mut bytes[self.values_at()..], 0);
        while !rest.is_empty() {
            let (entry, tail) = rest.split_first_chunk_mut::<8>()?;
            let word = u64::from_le_bytes(*entry);
            if is_wanted(word as u32) {
                left += 1;
            } else {
                entry[..4].fill(0);
            }
            let is_last = tail.is_empty();
            let Some(after) = tail.get_mut((word >> 32) as usize..) else {
                return (self.has_loan() && is_last).then_some(left);
            };
            rest = after;
        }
        Some(left)
    }
}

/// The attribute or parameter values of one message: an iterator over `(handle, bytes)`.
#[derive(Clone)]
pub struct Values<'a, H> {
    rest: &'a [u8],
    loaned: &'a [u8],
    handle: PhantomData<H>,
}

impl<'a, H> Values<'a, H> {
    #[inline]
    fn new(rest: &'a [u8], loaned: &'a [u8]) -> Self {
        Self { rest, loaned, handle: PhantomData }
    }

    #[inline]
    fn next_entry(&mut self) -> Option<(u32, &'a [u8])> {
        loop {
            let (entry, tail) = self.rest.split_first_chunk::<8>()?;
            let word = u64::from_le_bytes(*entry);
            let value;
            // No value is as long as a key says.
            (value, self.rest) =
                tail.split_at_checked((word >> 32) as usize).unwrap_or((self.loaned, &[]));
            if word as u32 != 0 {
                return Some((word as u32, value));
            }
        }
    }
}

macro_rules! values_of {
    ($($handle:ident),*) => {$(
        impl<'a> Values<'a, $handle> {
            /// The value with this handle, if the message has it.
            #[inline]
            pub fn get(&self, handle: $handle) -> Option<&'a [u8]> {
                self.clone().find(|entry| entry.0 == handle).map(|entry| entry.1)
            }
        }

        impl<'a> Iterator for Values<'a, $handle> {
            type Item = ($handle, &'a [u8]);

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                self.next_entry().map(|(handle, value)| ($handle(handle), value))
            }
        }

        impl fmt::Debug for Values<'_, $handle> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_map().entries(self.clone()).finish()
            }
        }
    )*};
}

values_of!(AttributeHandle, ParameterHandle);

/// The regions that a message was sent with.
#[derive(Clone, Copy, Debug, Default)]
pub struct SentRegions<'a>(&'a [[u8; 8]]);

impl SentRegions<'_> {
    /// The regions.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = RegionHandle> {
        self.0.iter().map(|&bytes| RegionHandle(u64::from_le_bytes(bytes)))
    }
}
