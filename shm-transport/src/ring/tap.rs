//! The link's end of a ring: it reads each record that has remote readers once, for all of them.
//!
//! Remote readers are attached like any other, and the link moves their cursors as their hosts
//! report. So a sender waits for them, or outruns them, just as it would on one host.

use super::overflow::OverflowReader;
use super::*;
use crate::layout::bit;
use crate::{Mask, Seats, Urgency};
use std::sync::atomic::Ordering::{Acquire, Release};

/// One record: a message, or a piece of a large one.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Its recipients.
    pub audience: Mask,
    /// How it was sent.
    pub urgency: Urgency,
    /// Whether it continues the last piece.
    pub continues: bool,
    /// Whether the next piece continues it.
    pub is_unfinished: bool,
}

/// A reader that a sender has attached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Which occupant of its seat it is.
    pub ticket: u64,
    /// What is kept for it.
    pub kind: ReaderKind,
    /// Earlier records were for an earlier occupant.
    pub since: u64,
}

/// The link's end of a ring.
pub struct Tap {
    ring: Ring,
    /// The link's seat, and the seats that mark a record as owed and as urgent.
    marks: [usize; 3],
    cursor: u64,
    resume: u64,
    audience: Mask,
    /// Whether the start of the message at the cursor was read.
    has_start: bool,
    is_lapped: bool,
    overflow: OverflowReader,
}

impl Tap {
    pub(crate) fn open(seats: &Seats, sender: Address) -> Result<Self> {
        let ring = Ring::new(seats.0.map(sender.ticket)?)?;
        Store::prefault(&ring.region, READERS_BYTES);
        let (marks, audience) = (seats.hosts().marks(sender.seat), Mask::default());
        Ok(Self {
            ring,
            marks,
            cursor: 0,
            resume: NOT_YET,
            audience,
            has_start: false,
            is_lapped: false,
            overflow: OverflowReader::new(seats, marks[0]),
        })
    }

    /// The size of the ring.
    pub fn capacity(&self) -> u64 {
        self.ring.capacity
    }

    /// The sender's notes.
    pub fn notes(&self) -> Notes {
        self.ring.notes()
    }

    /// How far it has read.
    #[inline]
    pub fn position(&self) -> u64 {
        self.cursor
    }

    /// A position that no record which is written by now lies beyond.
    #[inline]
    pub fn get_head_bound(&self) -> u64 {
        self.cursor.max(self.ring.resume(self.marks[0])).saturating_add(self.ring.capacity)
    }

    /// The sender's present mode.
    #[inline]
    pub fn get_send_mode(&self) -> SendMode {
        SendMode::from_word(self.ring.region.words()[SEND_MODE].load(Relaxed))
    }

    /// Whether the sender has moved it past messages that were not owed, since the last call.
    #[inline]
    pub fn take_lapped(&mut self) -> bool {
        std::mem::take(&mut self.is_lapped)
    }

    /// How many messages the reader in `seat` had been sent when that last happened.
    pub fn tally(&self, seat: usize) -> u64 {
        self.ring.tally(seat).load(Relaxed)
    }

    /// The reader that was last attached in `seat`.
    #[inline]
    pub fn attachment(&self, seat: usize) -> Option<Attachment> {
        let ticket = self.ring.attachment(seat, TICKET).load(Acquire); // pairs with `Writer::attach`
        let since = self.ring.attachment(seat, SINCE).load(Relaxed);
        (ticket != 0).then_some(Attachment {
            ticket,
            kind: ReaderKind::from_bits(since),
            since: since & !3,
        })
    }

    /// Lets the sender reuse what the remote reader in `seat` had before `position`.
    pub fn credit(&self, seat: u8, position: u64) {
        self.ring.cursor(seat.into()).store(position.min(self.cursor), Release);
    }

    /// Replaces `into` with the next piece for remote readers, unless there is none before `end`.
    #[inline]
    pub fn read(&mut self, end: u64, into: &mut Vec<u8>) -> Result<Option<Piece>> {
        while self.cursor < end {
            let header = self.ring.word(self.cursor).load(Acquire); // pairs with `Writer::write`
            let is_committed = is_header_of(self.cursor, header);
            let fits = record_bytes(header) < self.ring.capacity;
            if is_committed && fits {
                self.copy(header, into);
            }
            match self.ring.resume(self.marks[0]) {
                resume if resume == self.resume => {}
                EVICTED => break,
                resume => match self.follow_move(resume, into)? {
                    None => continue,
                    piece => return Ok(piece),
                },
            }
            if !is_committed {
                break;
            }
            if !fits {
                return Err(Error::Corrupt("a message is larger than its ring"));
            }
            self.cursor = self.cursor.saturating_add(record_bytes(header));
            self.ring.cursor(self.marks[0]).store(self.cursor, Release); // pairs with `make_room`
            if let Some(piece) = self.accept_record(header) {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }

    /// The piece that the record just read is, if it has remote readers.
    #[inline]
    fn accept_record(&mut self, header: u64) -> Option<Piece> {
        let [is_for_link, is_owed, is_urgent] = self.marks.map(|seat| self.has(seat));
        let (continues, is_unfinished) = (header & CONTINUES != 0, header & UNFINISHED != 0);
        self.has_start |= !continues;
        let (audience, urgency) = (self.audience, Urgency { is_owed, is_urgent });
        (is_for_link && self.has_start).then_some(Piece {
            audience,
            urgency,
            continues,
            is_unfinished,
        })
    }

    /// The sender has moved the link on. Gives the next piece of the overflow queue, or goes to
    /// `resume` if there is none.
    #[cold]
    fn follow_move(&mut self, resume: u64, into: &mut Vec<u8>) -> Result<Option<Piece>> {
        while let Some(record) = self.overflow.read_record(&self.ring)? {
            if record.position < self.cursor {
                continue;
            }
            self.has_start &= record.position == self.cursor;
            (self.cursor, self.audience) =
                (record.end(), record.audience().unwrap_or(self.audience));
            let header = record.header;
            into.clear();
            into.extend_from_slice(record.content());
            if let Some(piece) = self.accept_record(header) {
                return Ok(Some(piece));
            }
        }
        self.has_start &= resume <= self.cursor;
        (self.cursor, self.resume, self.is_lapped) = (resume.max(self.cursor), resume, true);
        Ok(None)
    }

    #[inline]
    fn has(&self, seat: usize) -> bool {
        let (word, bit) = bit(seat);
        self.audience[word] & bit != 0
    }

    #[inline]
    fn copy(&mut self, header: u64, into: &mut Vec<u8>) {
        if header & HAS_AUDIENCE != 0 {
            let word = |index| self.ring.word(self.cursor.wrapping_add(8 + index as u64 * 8));
            self.audience = std::array::from_fn(|index| word(index).load(Relaxed));
        }
        if self.has(self.marks[0]) {
            self.ring.copy_content(self.cursor, header, into);
        }
    }
}
