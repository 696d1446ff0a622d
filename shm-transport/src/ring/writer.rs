//! The sending end of a ring.

use super::overflow::OverflowWriter;
use super::policy::LagPolicy;
use super::*;
use crate::layout::bit;
use crate::{Mask, Seats, fence, seats_in};
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

/// How far ahead of its head the sender fetches cache lines.
const AHEAD: u64 = 16 * LINE;

/// What the sender knows about one reader.
#[derive(Clone, Copy, Default)]
struct Account {
    /// The end of the last record that this reader must not miss.
    owed_until: u64,
    messages: u64,
    kind: ReaderKind,
    /// Whether records were ever moved, or requested to move, to its overflow queue.
    has_overflowed: bool,
}

/// The records since the audience last changed. Booking them to each reader only then keeps the
/// cost of a send independent of the number of readers.
#[derive(Default)]
struct Run {
    audience: Mask,
    /// Whether readers can be relied on to know the audience.
    is_stated: bool,
    sum: Account,
}

pub(crate) struct Writer {
    ring: Ring,
    head: u64,
    /// The head may go this far without another look at the readers.
    limit: u64,
    /// How far behind a reader that is owed nothing may fall.
    patience: u64,
    run: Run,
    attached: Mask,
    /// Those who were detached since the last look at the readers, and may still be reading.
    detached: Mask,
    /// Readers that poll, and hold no loaned buffer.
    observers: Mask,
    skipping: Mask,
    recording: Mask,
    mode: SendMode,
    overflow: Option<Arc<OverflowWriter>>,
    /// The seats of other hosts, whose overflow queues are on those hosts.
    remote: Mask,
    accounts: Box<[Account; SEATS]>,
    /// The seat of the link, which reads for other hosts.
    link: Option<usize>,
}

/// The readers that a sender is about to catch up with.
#[derive(Default)]
pub(crate) struct Laggards {
    /// Those who are half the ring behind.
    pub behind: Mask,
    /// One who leaves no room for the record, and the capacity that would have been enough.
    pub blocking: Option<(usize, u64)>,
}

impl Writer {
    pub fn create(store: &Store, ticket: u64, capacity: u64, notes_words: usize) -> Result<Self> {
        let region = store.create(ticket, extent_bytes(capacity, notes_words))?;
        Store::prefault(&region, usize::MAX);
        region.words()[CAPACITY].store(capacity, Relaxed);
        region.words()[NOTES_WORDS].store(notes_words as u64, Relaxed);
        Ok(Self {
            ring: Ring::new(region)?,
            // Position 0 is the cursor of a reader that has not begun.
            head: 2 * LINE,
            limit: 0,
            patience: capacity / 2,
            run: Run::default(),
            attached: Mask::default(),
            detached: Mask::default(),
            observers: Mask::default(),
            skipping: Mask::default(),
            recording: Mask::default(),
            mode: SendMode::Unpaced,
            overflow: None,
            remote: store.hosts().remote_seats(),
            link: None,
            accounts: Box::new([Account::default(); SEATS]),
        })
    }

    pub fn with_patience(self, patience: u64) -> Self {
        Self { patience, ..self }
    }

    /// Without this, a reader that would get an overflow queue blocks the sender.
    pub fn enable_overflow(&mut self, seats: &Seats, worker: &Arc<OverflowWorker>) {
        self.overflow = Some(OverflowWriter::new(seats, &self.ring, worker));
    }

    #[inline]
    pub fn mode(&self) -> SendMode {
        self.mode
    }

    pub fn set_mode(&mut self, mode: SendMode) {
        (self.mode, self.limit) = (mode, 0);
        self.ring.region.words()[SEND_MODE].store(mode as u64, Relaxed);
    }

    fn get_lag_policy(&self, seat: usize) -> LagPolicy {
        LagPolicy::new(self.mode, self.accounts[seat].kind)
    }

    fn is_remote(&self, seat: usize) -> bool {
        let (word, bit) = bit(seat);
        self.remote[word] & bit != 0
    }

    pub fn head(&self) -> u64 {
        self.head
    }

    /// Where the reader in `seat` is, if it has yet to read something that it is owed.
    pub fn debtor_position(&mut self, seat: usize) -> Option<u64> {
        self.book_run();
        Some(self.position_of(seat)).filter(|&position| position < self.accounts[seat].owed_until)
    }

    fn position_of(&self, seat: usize) -> u64 {
        self.ring.reader_position(seat).min(self.head)
    }

    pub fn notes(&self) -> Notes {
        self.ring.notes()
    }

    pub fn pools(&self) -> &[AtomicU64] {
        self.ring.pools()
    }

    pub fn capacity(&self) -> u64 {
        self.ring.capacity
    }

    /// The most content that one record takes.
    #[inline]
    pub fn max_fragment(&self) -> usize {
        (self.ring.capacity / 4).min(1 << 26) as usize
    }

    #[inline]
    pub fn attached(&self) -> &Mask {
        &self.attached
    }

    #[inline]
    pub fn observers(&self) -> &Mask {
        &self.observers
    }

    #[inline]
    pub fn skipping(&self) -> &Mask {
        &self.skipping
    }

    #[inline]
    pub fn recording(&self) -> &Mask {
        &self.recording
    }

    /// Lets `reader` follow the ring from its head.
    pub fn attach(&mut self, reader: Address, kind: ReaderKind) {
        let seat = usize::from(reader.seat);
        self.detach(seat);
        let (word, bit) = bit(seat);
        self.attached[word] |= bit;
        self.detached[word] &= !bit;
        self.observers[word] |= if kind.is_observer() { bit } else { 0 };
        self.skipping[word] |= if kind == ReaderKind::Skipping { bit } else { 0 };
        self.recording[word] |= if kind == ReaderKind::Recording { bit } else { 0 };
        self.accounts[seat].kind = kind;
        self.ring.cursor(seat).store(0, Relaxed);
        if self.link.is_some() {
            self.ring.tally(seat).store(0, Relaxed);
        }
        self.move_to_head(seat);
        self.ring.attachment(seat, SINCE).store(self.head | kind as u64, Relaxed);
        self.ring.attachment(seat, TICKET).store(reader.ticket, Release); // pairs with `Reader::open`
    }

    pub fn attach_link(&mut self, link: Address) {
        self.attach(link, ReaderKind::Reliable);
        self.link = Some(link.seat.into());
    }

    /// Counts messages that were lost on their way to this ring. The reader learns of that at once,
    /// unless it has yet to read something that it is owed.
    pub fn count_missed(&mut self, seat: usize, count: u64) {
        self.accounts[seat].messages = self.accounts[seat].messages.saturating_add(count);
        if self.debtor_position(seat).is_none() || self.get_lag_policy(seat) == LagPolicy::Discard {
            self.move_to_head(seat);
        }
    }

    /// The reader can read on until its space is needed, unless it has had an overflow queue.
    pub fn detach(&mut self, seat: usize) {
        self.book_run();
        let (word, bit) = bit(seat);
        self.detached[word] |= self.attached[word] & bit;
        self.attached[word] &= !bit;
        for mask in [&mut self.observers, &mut self.skipping, &mut self.recording] {
            mask[word] &= !bit;
        }
        if let Some(overflow) =
            self.overflow.as_ref().filter(|_| self.accounts[seat].has_overflowed)
        {
            overflow.evict_reader(seat);
        }
        self.accounts[seat] = Account::default();
    }

    fn book_run(&mut self) {
        let sum = std::mem::take(&mut self.run.sum);
        for seat in seats_in(self.run.audience) {
            let account = &mut self.accounts[seat];
            account.messages = account.messages.wrapping_add(sum.messages);
            account.owed_until = account.owed_until.max(sum.owed_until);
            if sum.messages > 0
                && matches!(account.kind, ReaderKind::Skipping | ReaderKind::Recording)
            {
                account.owed_until = self.head;
            }
        }
    }

    fn move_to_head(&mut self, seat: usize) {
        if self.link == Some(seat) {
            for reader in seats_in(self.attached) {
                self.ring.tally(reader).store(self.accounts[reader].messages, Relaxed);
            }
        }
        self.ring.attachment(seat, SENT).store(self.accounts[seat].messages, Release);
        self.ring.attachment(seat, RESUME).store(self.head, Release);
        // Pairs with `Ring::resume`: who sees what overwrites its records sees that it moved.
        fence(Release);
        self.run.is_stated = false;
    }

    /// Whether `len` bytes of content surely fit. If not, call `make_room`.
    #[inline]
    pub fn has_room(&self, len: usize) -> bool {
        self.head + worst_case(len) <= self.limit
    }

    /// Looks at the readers, and applies its `LagPolicy` to each that is far behind.
    pub fn make_room(&mut self, len: usize) -> Laggards {
        self.book_run();
        for seat in seats_in(std::mem::take(&mut self.detached)) {
            self.ring.attachment(seat, RESUME).store(EVICTED, Relaxed);
            fence(Release); // as in `move_to_head`
        }
        let end = self.head + worst_case(len);
        let mut laggards = Laggards::default();
        self.limit = end + self.patience / 4;
        for seat in seats_in(self.attached) {
            let (mut position, policy) = (self.position_of(seat), self.get_lag_policy(seat));
            let is_overflowing = policy == LagPolicy::Overflow;
            let max_lag = if is_overflowing && self.is_remote(seat) {
                MAX_OVERFLOW_BYTES.max(self.ring.capacity)
            } else {
                self.ring.capacity
            };
            if self.head - position > self.patience {
                let (word, bit) = bit(seat);
                if position >= self.accounts[seat].owed_until || policy == LagPolicy::Discard {
                    self.move_to_head(seat);
                    position = self.head;
                } else {
                    laggards.behind[word] |= bit;
                    if is_overflowing && end <= position + max_lag {
                        self.request_overflow(seat);
                    } else if is_overflowing && self.release_unread_records(seat) {
                        position = self.head;
                    }
                }
            }
            if end > position + max_lag {
                laggards.blocking = Some((seat, end - position));
            }
            self.limit = self.limit.min(position + max_lag);
        }
        // Pairs with `Ring::resume` and `OverflowWriter::copy_records`: who sees what overwrites a
        // record also sees the position that allowed that.
        fence(Release);
        laggards
    }

    /// The overflow queues, if the reader in `seat` can have one on this host.
    fn prepare_overflow(&mut self, seat: usize) -> Option<&OverflowWriter> {
        if self.is_remote(seat) {
            return None;
        }
        (self.accounts[seat].has_overflowed, self.run.is_stated) = (true, false);
        self.overflow.as_deref()
    }

    fn request_overflow(&mut self, seat: usize) {
        let head = self.head;
        if let Some(overflow) = self.prepare_overflow(seat) {
            overflow.request_move(seat, head);
        }
    }

    /// Moves a reader's unread records to its overflow queue now, or discards a recorder's if that
    /// is full. False if they must stay in the ring.
    pub fn release_unread_records(&mut self, seat: usize) -> bool {
        let head = self.head;
        if self.prepare_overflow(seat).is_some_and(|overflow| overflow.move_records(seat, head)) {
            return true;
        }
        let is_recorder = self.accounts[seat].kind == ReaderKind::Recording;
        if is_recorder {
            self.move_to_head(seat);
        }
        is_recorder
    }

    /// Whether a record starts where `reader` is. Only damage makes that false.
    pub fn can_be_read_by(&self, reader: Address) -> bool {
        let seat = usize::from(reader.seat);
        let resume = self.ring.attachment(seat, RESUME).load(Relaxed);
        let position = self.ring.cursor(seat).load(Relaxed).max(resume);
        self.ring.attachment(seat, TICKET).load(Relaxed) == reader.ticket
            && resume != EVICTED
            && (position >= self.head
                || self.is_remote(seat) && self.head - position >= self.ring.capacity - LINE
                || is_header_of(position, self.ring.word(position).load(Relaxed)))
    }

    /// Writes `message[range]` as one record, for which there must be room. Unless `is_owed`, a
    /// reader that falls behind may miss it.
    #[inline(always)]
    pub fn write<const IS_LOANED: bool>(
        &mut self,
        audience: &Mask,
        message: &[u8],
        range: std::ops::Range<usize>,
        is_owed: bool,
    ) {
        let mut flags = if IS_LOANED { LOANED } else { 0 };
        flags |= if range.start > 0 { CONTINUES } else { 0 };
        flags |= if range.end < message.len() { UNFINISHED } else { 0 };
        self.write_record(audience, &message[range], flags, is_owed);
    }

    #[inline(always)]
    pub(super) fn write_record(
        &mut self,
        audience: &Mask,
        content: &[u8],
        flags: u64,
        is_owed: bool,
    ) {
        let mut header = mark(self.head) | content.len() as u64 | flags;
        if !self.run.is_stated || self.run.audience != *audience {
            self.state_audience(audience);
            header |= HAS_AUDIENCE;
        }
        let next = self.head + record_bytes(header);
        let at = self.head + preamble(header);
        let (first, wrapped) = content.split_at(self.ring.before_wrap(at, content.len()));
        self.ring.region.write(self.ring.offset(at), first);
        if !wrapped.is_empty() {
            self.ring.region.write(self.ring.records, wrapped);
        }
        // Old content where the next header will be may look like that header.
        if is_header_of(next, self.ring.word(next).load(Relaxed)) {
            self.ring.word(next).store(0, Relaxed);
        }
        self.ring.word(self.head).store(header, Release); // pairs with `Reader::read`
        // A store that misses the cache holds up all that follow it. No reader polls this far ahead.
        self.ring.prefetch::<true>(next + AHEAD);
        if next - self.head > 2 * LINE {
            self.prefetch_more(next);
        }
        self.head = next;
        self.run.sum.messages += u64::from(header & UNFINISHED == 0);
        if is_owed {
            self.run.sum.owed_until = next;
        }
    }

    /// As many more lines as the record that ends at `next` has.
    #[inline(never)]
    fn prefetch_more(&self, next: u64) {
        let lines = self.head.max(next.saturating_sub(AHEAD)) + 2 * LINE..next;
        lines.step_by(2 * LINE as usize).for_each(|at| self.ring.prefetch::<true>(at + AHEAD));
    }

    fn state_audience(&mut self, audience: &Mask) {
        self.book_run();
        (self.run.audience, self.run.is_stated) = (*audience, true);
        for (index, &word) in (1..).zip(audience) {
            self.ring.word(self.head + index * 8).store(word, Relaxed);
        }
    }
}

/// The space that a record may need: itself, and the line of the next header.
#[inline]
fn worst_case(len: usize) -> u64 {
    record_bytes(HAS_AUDIENCE | len as u64) + LINE
}
