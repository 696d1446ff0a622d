//! The control area at the start of a segment, in 64-bit words.
//!
//! ```text
//! header   0 magic   1 version   2 end of the last extent   3 oldest chunk with a snapshot
//!          4 the extent with the label   5 the label's size
//!          6 hosts   7 clock offset   8 its uncertainty   9 rounds asked for   10 rounds done
//!         11 futex of those who wait for the link   12 whether appends should give way
//!         13 the creator's version of Pacer, as text
//!         16 bitmap of sleepers  20 seats taken   21 naps begun
//!         32 the common board, for the layer above
//! seat n   0 occupant   1 the log chunk that it reads
//!          2 its ring   3 the ticket that the link has released
//!          4 its desk   5 where it asks for a record   6 whether it has an errand   7 the reply
//!          8 its kind as a reader of the log   9 gaps that others have caused it
//!         16 news count 17 bitmap of senders that knocked   21 the link's doorbell
//!         24 futex      25 what wakes it
//!         32 its board, for the layer above
//! then     the reserved region, for the layer above
//! ```
//!
//! Groups that different processes write start 128 bytes apart, since CPUs fetch lines in pairs.

/// How many processes can take part in one segment.
pub const SEATS: usize = if cfg!(loom) { 3 } else { 256 };

/// A set of seats, one bit each.
pub type Mask = [u64; 4];

/// The seats in `mask`, in ascending order.
#[inline]
pub fn seats_in(mut mask: Mask) -> impl Iterator<Item = usize> {
    let mut word = 0;
    std::iter::from_fn(move || {
        while *mask.get(word)? == 0 {
            word += 1;
        }
        let bit = mask[word].trailing_zeros() as usize;
        mask[word] &= mask[word] - 1;
        Some(word * 64 + bit)
    })
}

/// The seats that are in both sets, if there are any.
#[inline]
pub fn common_seats(one: &Mask, other: &Mask) -> Option<Mask> {
    let both: Mask = std::array::from_fn(|word| one[word] & other[word]);
    (both.iter().fold(0, |any, word| any | word) != 0).then_some(both)
}

/// The word of a [`Mask`] that holds `seat`, and its bit there.
#[inline]
pub fn bit(seat: usize) -> (usize, u64) {
    (seat / 64, 1 << (seat % 64))
}

pub(crate) const MAGIC: usize = 0;
pub(crate) const VERSION: usize = 1;
pub(crate) const END: usize = 2;
pub(crate) const LOG_START: usize = 3;
pub(crate) const LABEL: usize = 4;
pub(crate) const LABEL_SIZE: usize = 5;
pub(crate) const HOSTS: usize = 6;
pub(crate) const CLOCK: usize = 7;
pub(crate) const ROUNDS_ASKED: usize = 9;
pub(crate) const ROUNDS_DONE: usize = 10;
pub(crate) const PROGRESS: usize = 11;
pub(crate) const COURTESY: usize = 12;
pub(crate) const CREATOR_VERSION: usize = 13;
pub(crate) const CREATOR_VERSION_BYTES: usize = 24;
pub(crate) const SLEEPERS: usize = 16;
pub(crate) const TAKEN: usize = 20;
pub(crate) const NAPS: usize = 21;
pub(crate) const COMMON_BOARD: usize = 32;

pub(crate) const OCCUPANT: usize = 0;
pub(crate) const PIN: usize = 1;
pub(crate) const RING: usize = 2;
pub(crate) const RELEASED: usize = 3;
pub(crate) const DESK: usize = 4;
pub(crate) const ASKED: usize = 5;
pub(crate) const ERRAND: usize = 6;
pub(crate) const REPLY: usize = 7;
pub(crate) const READER_KIND: usize = 8;
pub(crate) const GAP_COUNT: usize = 9;
pub(crate) const NEWS: usize = 16;
pub(crate) const KNOCKS: usize = 17;
pub(crate) const BELL: usize = 21;
pub(crate) const FUTEX: usize = 24;
pub(crate) const INTEREST: usize = 25;
pub(crate) const BOARD: usize = 32;

pub(crate) const BOARD_WORDS: usize = 32;
const GROUP_WORDS: usize = 64;
pub(crate) const RESERVED: usize = (1 + SEATS) * GROUP_WORDS;
/// The size of a segment's [`ReservedRegion`](crate::ReservedRegion).
pub const RESERVED_WORDS: usize = if cfg!(loom) { 0 } else { 4096 };
pub(crate) const CONTROL_BYTES: usize = (RESERVED + RESERVED_WORDS) * 8;

/// The index of `field` of `seat`.
#[inline]
pub(crate) const fn of(seat: usize, field: usize) -> usize {
    (1 + seat) * GROUP_WORDS + field
}
