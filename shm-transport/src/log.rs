//! One ordered log that anybody can append to.
//!
//! The log is a linked list. A writer copies its record into space that it reserved, then commits
//! with one compare-and-swap on the last record's link. So a writer that stops blocks nobody, and
//! a commit succeeds only if the writer had read every earlier record.
//!
//! ```text
//! chunk    0 length   1 previous chunk   2 snapshot size   3 its checksum
//!          4 next free word   5 bytes left until the next snapshot   6 whether that is overdue
//!          7 when it was created, in milliseconds
//!          8 first link   9 snapshot
//! record   0 link   1 checksum << 32 | size   2 content
//! link     0 at the end | the word at which the next record starts | JUMP + the next chunk
//! ```
//!
//! A record's checksum starts from the place of the link to it, so a damaged link skips nothing.

use crate::layout::LOG_START;
use crate::{Address, AtomicU64, Error, ReaderKind, Region, Result, Seats, Store, fence};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

const LENGTH: usize = 0;
const PREVIOUS: usize = 1;
const SNAPSHOT_SIZE: usize = 2;
const SNAPSHOT_CHECKSUM: usize = 3;
const FREE: usize = 4;
const UNTIL_SNAPSHOT: usize = 5;
const IS_OVERDUE: usize = 6;
const CREATED_MS: usize = 7;
const FIRST_LINK: usize = 8;
const SNAPSHOT: usize = 9;
const JUMP: u64 = 1 << 63;

const CHUNK_BYTES: usize = if cfg!(loom) { 64 } else { 252 << 10 };
/// The most that is kept for a reader.
const MAX_UNREAD_BYTES: u64 = 256 << 20;
/// A lossy reader skips to the latest snapshot once it is both this far and this long behind.
const MAX_LOSSY_UNREAD_BYTES: u64 = 1 << 20;
const MAX_LOSSY_LAG_MS: u64 = 1000;
/// The pin of a reader whose chunks were released, and which must start again from a snapshot.
const SKIPPED: u64 = u64::MAX;

/// One occupant's position in the log.
pub struct Log {
    seats: Seats,
    reader: Address,
    chunk: Region,
    chunk_offset: u64,
    link: usize,
}

impl Log {
    /// Starts a segment's log from `snapshot`.
    pub fn format(store: &Store, snapshot: &[u8]) -> Result<()> {
        let first = create_chunk(store, 0, Ok(snapshot), 0)?;
        store.control().words()[LOG_START].store(first, SeqCst);
        Ok(())
    }

    /// The latest snapshot, and the position that follows it.
    pub(crate) fn open(seats: Seats, reader: Address) -> Result<(Self, Vec<u8>)> {
        let start = seats.word(LOG_START);
        let chunk_offset = loop {
            let offset = start.load(SeqCst);
            seats.pin(reader).store(offset, SeqCst);
            // Pairs with `truncate`: it sees the pin, or this sees that the start has moved.
            fence(SeqCst);
            if start.load(SeqCst) == offset {
                break offset;
            }
        };
        let chunk = seats.0.map(chunk_offset)?;
        let log = Self { seats, reader, chunk, chunk_offset, link: FIRST_LINK };
        let snapshot = log.snapshot()?;
        Ok((log, snapshot))
    }

    /// After [`Error::LogSkipped`]: goes to the latest snapshot, and returns that.
    pub(crate) fn reopen(&mut self) -> Result<Vec<u8>> {
        let (log, snapshot) = Self::open(self.seats.clone(), self.reader)?;
        self.seats.0.release_again(self.chunk_offset, &self.chunk);
        *self = log;
        Ok(snapshot)
    }

    fn require_not_skipped(&self) -> Result<()> {
        let is_skipped = self.seats.pin(self.reader).load(SeqCst) == SKIPPED
            && self.seats.get_reader_kind(self.reader).is_observer();
        if is_skipped { Err(Error::LogSkipped) } else { Ok(()) }
    }

    /// The snapshot that the present chunk starts with. Most have an empty one.
    pub(crate) fn snapshot(&self) -> Result<Vec<u8>> {
        let [size, checksum] =
            [SNAPSHOT_SIZE, SNAPSHOT_CHECKSUM].map(|at| self.word(at).load(Relaxed));
        let mut snapshot = Vec::new();
        self.copy(FIRST_LINK, SNAPSHOT, size as usize, checksum as u32, &mut snapshot)?;
        Ok(snapshot)
    }

    pub(crate) fn chunk_offset(&self) -> u64 {
        self.chunk_offset
    }

    /// The offset of the link to the next record.
    #[inline]
    pub(crate) fn position(&self) -> u64 {
        self.chunk_offset + self.link as u64 * 8
    }

    /// Whether a link had to do without the snapshot that was due.
    pub(crate) fn is_snapshot_overdue(&self) -> bool {
        self.word(IS_OVERDUE).load(Relaxed) != 0
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.word(LENGTH).load(Acquire) == 0
    }

    /// Whether the next record is `record`, in which case it moves past it. None at the end.
    pub(crate) fn read_if_equal(&mut self, record: &[u8]) -> Result<Option<bool>> {
        let (before, mut next) = ((self.chunk_offset, self.link), Vec::new());
        if !self.read(&mut next)? {
            return self.require_chunk().map(|()| None);
        }
        if next != record {
            self.link = if self.chunk_offset == before.0 { before.1 } else { FIRST_LINK };
        }
        Ok(Some(next == record))
    }

    #[inline]
    fn word(&self, index: usize) -> &AtomicU64 {
        &self.chunk.words()[index]
    }

    /// Whether there is more to read.
    #[inline]
    pub fn has_moved(&self) -> bool {
        self.word(self.link).load(Acquire) != 0
    }

    /// Replaces `into` with the next record. False at the end of the log.
    pub fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let result = self.read_next(into);
        // A released chunk looks like the end of the log, or like damage.
        if !matches!(result, Ok(true)) {
            self.require_not_skipped()?;
        }
        result
    }

    fn read_next(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        loop {
            let link = self.word(self.link).load(Acquire); // pairs with `commit`
            if link == 0 {
                return Ok(false);
            }
            if link & JUMP != 0 && link & !JUMP > self.chunk_offset {
                let next = self.seats.0.map(link & !JUMP)?;
                if next.words()[PREVIOUS].load(Relaxed) != self.chunk_offset {
                    return Err(Error::Corrupt("a link of the log leads astray"));
                }
                self.chunk = next;
                (self.chunk_offset, self.link) = (link & !JUMP, FIRST_LINK);
                let move_pin = |pin| (pin != SKIPPED).then_some(self.chunk_offset);
                _ = self.seats.pin(self.reader).try_update(SeqCst, SeqCst, move_pin);
                continue;
            }
            let at = link as usize;
            if at <= self.link || at >= self.chunk.words().len() - 1 {
                return Err(Error::Corrupt("a link of the log leads nowhere"));
            }
            let header = self.word(at + 1).load(Relaxed);
            self.copy(self.link, at + 2, header as u32 as usize, (header >> 32) as u32, into)?;
            self.link = at;
            return Ok(true);
        }
    }

    fn copy(
        &self,
        link: usize,
        at: usize,
        size: usize,
        checksum: u32,
        into: &mut Vec<u8>,
    ) -> Result<()> {
        into.clear();
        if size <= (self.chunk.words().len() - at) * 8 {
            self.chunk.read(at * 8, size, into);
            if checksum_after(link, into) == checksum {
                return Ok(());
            }
        }
        Err(Error::Corrupt("a record of the log is damaged"))
    }

    /// Appends `record` and moves past it. False if the log has moved: read it and try again.
    /// Now and then it asks for a `snapshot` of what the records so far add up to.
    pub fn append(&mut self, record: &[u8], snapshot: impl FnOnce() -> Vec<u8>) -> Result<bool> {
        self.append_with(record, || Some(snapshot()))
    }

    /// As `append`, for a link, which has no state to make a snapshot of.
    pub(crate) fn relay(&mut self, record: &[u8]) -> Result<bool> {
        self.append_with(record, || None)
    }

    /// Goes on in a chunk that starts with `snapshot`, unless the log has moved.
    pub(crate) fn start_from(&mut self, snapshot: &[u8]) -> Result<()> {
        self.jump(create_chunk(&self.seats.0, self.chunk_offset, Ok(snapshot), 0)?, true)
    }

    fn append_with(
        &mut self,
        record: &[u8],
        snapshot: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Result<bool> {
        let words = 2 + record.len().div_ceil(8);
        let at = self.word(FREE).fetch_add(words as u64, Acquire) as usize;
        if at <= self.link {
            self.require_chunk()?;
            return Err(Error::Corrupt("the log has lost its end"));
        }
        if at.saturating_add(words) > self.chunk.words().len() {
            self.extend(words * 8, snapshot)?;
            return Ok(false);
        }
        self.chunk.write((at + 2) * 8, record);
        let checksum = checksum_after(self.link, record);
        self.word(at + 1).store(u64::from(checksum) << 32 | record.len() as u64, Relaxed);
        let committed = self.commit(at as u64)?;
        if committed {
            self.link = at;
        }
        Ok(committed)
    }

    fn commit(&self, link: u64) -> Result<bool> {
        let committed = self.word(self.link).compare_exchange(0, link, AcqRel, Acquire).is_ok();
        self.require_chunk().map(|()| committed)
    }

    /// Nothing is kept for the expelled. A released chunk reads as zeros, in which every link
    /// looks like the end of the log.
    fn require_chunk(&self) -> Result<()> {
        if !self.is_gone() {
            Ok(())
        } else if self.seats.is_present(self.reader) {
            self.require_not_skipped()?;
            Err(Error::Corrupt("a chunk of the log is gone"))
        } else {
            Err(Error::Expelled)
        }
    }

    fn extend(&mut self, room: usize, snapshot: impl FnOnce() -> Option<Vec<u8>>) -> Result<()> {
        if self.has_moved() {
            return Ok(());
        }
        let store = &self.seats.0;
        let left = self.word(UNTIL_SNAPSHOT).load(Relaxed).checked_sub(CHUNK_BYTES as u64);
        let snapshot = left.is_none().then(snapshot).flatten();
        let next = create_chunk(store, self.chunk_offset, snapshot.as_deref().ok_or(left), room)?;
        self.jump(next, snapshot.is_some())
    }

    fn jump(&self, next: u64, has_snapshot: bool) -> Result<()> {
        if !self.commit(JUMP | next)? {
            self.seats.0.release(next);
            return Ok(());
        }
        if has_snapshot {
            self.seats.word(LOG_START).fetch_max(next, SeqCst);
        }
        self.truncate();
        Ok(())
    }

    /// Releases the chunks that neither a reader nor a joiner needs.
    fn truncate(&self) {
        let store = &self.seats.0;
        let start = self.seats.word(LOG_START).load(SeqCst);
        fence(SeqCst); // pairs with `open`
        let mut pins: Vec<_> = self
            .seats
            .present()
            .map(|reader| (reader, self.seats.pin(reader).load(SeqCst)))
            .collect();
        let previous =
            |&chunk: &u64| Some(store.peek(chunk, PREVIOUS)).filter(|&p| 0 < p && p < chunk);
        let chunks: Vec<u64> = std::iter::successors(Some(self.chunk_offset), previous).collect();
        let mut unread = 0u64;
        for &[successor, chunk] in chunks.array_windows().filter(|pair| pair[1] < start) {
            for (reader, pin) in pins.iter_mut().filter(|(_, pin)| *pin == chunk) {
                if self.is_too_far_behind(*reader, unread, successor) {
                    *pin = self.release_pin(*reader, chunk);
                }
            }
            unread = unread.saturating_add(store.peek(chunk, LENGTH));
        }
        let needed = pins.iter().map(|&(_, pin)| pin).fold(start, u64::min);
        // Oldest first, so that dying half way leaves the rest reachable.
        chunks
            .iter()
            .rev()
            .filter(|&&chunk| chunk < needed)
            .for_each(|&chunk| store.release(chunk));
    }

    /// Whether to stop keeping `unread_size` bytes, from the chunk `first_unread` on, for `reader`.
    fn is_too_far_behind(&self, reader: Address, unread_size: u64, first_unread: u64) -> bool {
        let (store, kind) = (&self.seats.0, self.seats.get_reader_kind(reader));
        // A quarter of what would be free without those chunks.
        let exceeds_share = || unread_size > store.get_free_bytes() / 3;
        let lag_ms = || get_time_ms().saturating_sub(store.peek(first_unread, CREATED_MS));
        unread_size > MAX_UNREAD_BYTES
            || kind != ReaderKind::Reliable && exceeds_share()
            || kind == ReaderKind::Lossy
                && unread_size > MAX_LOSSY_UNREAD_BYTES
                && lag_ms() > MAX_LOSSY_LAG_MS
    }

    /// Makes an observer in `chunk` skip to the latest snapshot, and flags any other reader as
    /// outrun. Returns the chunk that must still be kept for it.
    fn release_pin(&self, reader: Address, chunk: u64) -> u64 {
        if !self.seats.get_reader_kind(reader).is_observer() {
            self.seats.outrun(reader);
            return chunk;
        }
        if let Err(pin) = self.seats.pin(reader).compare_exchange(chunk, SKIPPED, SeqCst, SeqCst) {
            return pin;
        }
        self.seats.count_gap(reader);
        self.seats.alert(reader.seat.into());
        SKIPPED
    }
}

/// The wall clock, which is the same in every time namespace.
fn get_time_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

fn checksum_after(link: usize, content: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(link as u32);
    hasher.update(content);
    hasher.finalize()
}

/// `snapshot` is either the snapshot, or how many bytes of log may pass until the next one, if any. They
/// are four times as far apart as they are long, which keeps their cost in proportion to the log's.
fn create_chunk(
    store: &Store,
    previous: u64,
    snapshot: std::result::Result<&[u8], Option<u64>>,
    room: usize,
) -> Result<u64> {
    let content = snapshot.unwrap_or_default();
    let free = SNAPSHOT + content.len().div_ceil(8);
    let len = free * 8 + room + CHUNK_BYTES;
    let offset = store.reserve(len);
    let chunk = store.create(offset, len)?;
    chunk.write(SNAPSHOT * 8, content);
    let words = chunk.words();
    words[PREVIOUS].store(previous, Relaxed);
    words[SNAPSHOT_SIZE].store(content.len() as u64, Relaxed);
    words[SNAPSHOT_CHECKSUM].store(checksum_after(FIRST_LINK, content).into(), Relaxed);
    words[CREATED_MS].store(get_time_ms(), Relaxed);
    words[FREE].store(free as u64, Relaxed);
    let left = snapshot.err().unwrap_or(Some(4 * content.len() as u64));
    words[UNTIL_SNAPSHOT].store(left.unwrap_or(0), Relaxed);
    words[IS_OVERDUE].store(left.is_none().into(), Relaxed);
    Ok(offset)
}
