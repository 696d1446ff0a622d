//! What crosses between hosts. A batch is a sequence of items, each encoded with postcard.

use pacer_rt_clock::schedule::Schedule;
use pacer_shm_transport::Mask;
use serde::{Deserialize, Serialize, Serializer};

/// The version of the items.
pub const VERSION: u64 = 2;

/// Bytes that are copied in one piece.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// Items take effect in their order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
#[rustfmt::skip]
pub enum Item<'a> {
    /// The first host's first item: the federation so far, but for the records that follow.
    Welcome { versions: [u64; 2], label: Bytes<'a>, snapshot: Bytes<'a> },
    /// At the start: this batch comes after so many batches between two other hosts.
    After { from: u8, to: u8, count: u64 },

    /// A seat has a new occupant.
    Seated { seat: u8, ticket: u64, capacity: u64, notes_words: u32 },
    /// An occupant on any host is dead, or was seen off.
    Flagged { seat: u8, ticket: u64, flags: u8 },
    /// The proxy in one of the receiver's seats is gone.
    Vacated { seat: u8 },

    /// The items of this group are about the occupant of this seat.
    About { seat: u8 },
    BoardWord { index: u8, word: u64 },
    Note { index: u32, word: u64 },
    /// It has attached a reader on the receiving host. `kind` is a `ReaderKind`.
    Attached { seat: u8, ticket: u64, kind: u8 },
    /// Its `SendMode` has changed.
    SendMode(u8),
    /// Who gets its next pieces, and how.
    Audience { seats: Mask, is_owed: bool, is_urgent: bool },
    Piece { continues: bool, is_unfinished: bool, content: Bytes<'a> },
    /// The link has dropped so many messages for this reader, none of which had to arrive.
    Missed { seat: u8, count: u32 },
    /// Its ring has got this far.
    Reached { position: u64 },

    /// A reader needs nothing before `position` in the ring of one of the receiver's occupants.
    Credit { sender: u8, reader: u8, position: u64 },

    /// What holds others back on the changed boards takes effect.
    Restrain,
    /// All of the changed boards takes effect.
    Settle,

    /// From the first host: the next record of the log.
    Record(Bytes<'a>),
    /// From the first host: what the records so far add up to.
    Snapshot(Bytes<'a>),
    /// To the first host: append this if the log has had `position` records since the welcome.
    Request { position: u64, record: Bytes<'a>, snapshot: Bytes<'a> },
    /// Asks for an `Echo`, after all that the receiver has to send.
    Round(u64),
    Echo(u64),

    /// From the first host.
    Schedule(Schedule),
    /// To the first host: ticks from hardware, and the instant of the last.
    Ticks { count: u32, instant: u64 },
    /// To the first host: an occupant wants a save read or written.
    Errand { seat: u8, ticket: u64, parts: [Bytes<'a>; 2] },
    Reply { seat: u8, ticket: u64, parts: [Bytes<'a>; 2] },

    /// The last item of a link that is closed.
    Farewell(&'a str),
}

impl Item<'_> {
    #[inline]
    pub fn put(&self, batch: &mut Vec<u8>) {
        postcard::to_io(self, batch).expect("items are serializable");
    }
}

/// The items of a batch. It ends after an error.
pub fn items(mut batch: &[u8]) -> impl Iterator<Item = Result<Item<'_>, String>> {
    std::iter::from_fn(move || {
        let taken =
            (!batch.is_empty()).then(|| postcard::take_from_bytes(std::mem::take(&mut batch)))?;
        let (item, rest) = match taken {
            Ok(taken) => taken,
            Err(cause) => return Some(Err(format!("an item is damaged ({cause})"))),
        };
        batch = rest;
        Some(Ok(item))
    })
}
