//! What the link sends of one local occupant.

use super::batch::{Bytes, Item};
use super::mirror::Peer;
use pacer_rti::mirror::{self, Board, Depth};
use pacer_shm_transport::{
    Address, Attachment, CREDIT_STEPS, Flags, Mask, Notes, Piece, ReaderKind, Result, SEATS,
    SendMode, Tap, bit, common_seats, seats_in,
};

/// What one other host has of an occupant.
#[derive(Clone, Default)]
pub struct Outlet {
    has_readers: bool,
    send_mode: SendMode,
    /// The position that it was last told.
    reached: u64,
    /// Whether the batch at hand has a group about this occupant, and the audience stated there.
    is_open: bool,
    stated: Option<(Mask, bool, bool)>,
    /// Whether the rest of the present message is dropped.
    is_skipping: bool,
    has_missed: bool,
    pub is_vacated: bool,
}

/// A remote reader, as its host knows it.
#[derive(Clone, Copy, Default)]
struct Reader {
    ticket: u64,
    /// The messages for it that were read or missed here, and those missed that it is yet to hear of.
    messages: u64,
    missed: u64,
}

pub struct Source {
    pub address: Address,
    pub tap: Tap,
    /// The flags that the other hosts know of.
    pub flags: Flags,
    /// Its board as just read, as last sent, and as it was when its histograms were last sent.
    pub board: Board,
    board_sent: Board,
    board_timed: Board,
    notes: Notes,
    notes_sent: Vec<u64>,
    /// How much of its notes must go out with the next batch.
    pub depth: Depth,
    readers: Box<[Reader; SEATS]>,
    pub outlets: Vec<Outlet>,
}

pub fn seated(Address { seat, ticket }: Address, capacity: u64, notes: &Notes) -> Item<'static> {
    Item::Seated { seat, ticket, capacity, notes_words: notes.words().len() as u32 }
}

impl Source {
    pub fn new(address: Address, tap: Tap, hosts: usize, prologue: &mut Vec<u8>) -> Self {
        let notes = tap.notes();
        seated(address, tap.capacity(), &notes).put(prologue);
        Self {
            address,
            tap,
            flags: Flags::default(),
            board: Board::default(),
            board_sent: Board::default(),
            board_timed: Board::default(),
            notes_sent: vec![0; notes.words().len()],
            notes,
            depth: Depth::Counters,
            readers: Box::new([Reader::default(); SEATS]),
            outlets: vec![Outlet::default(); hosts],
        }
    }

    /// Puts what has changed of its notes and its board in `batch`. True if the board has.
    pub fn put_words(&mut self, clock_ahead: i64, batch: &mut Vec<u8>) -> bool {
        let is_changed = self.board != self.board_sent;
        let mut depth = std::mem::replace(&mut self.depth, Depth::Reports);
        if depth == Depth::Reports && !is_changed {
            return false;
        }
        if depth == Depth::All
            && self
                .board
                .has_timed_nothing_since(&std::mem::replace(&mut self.board_timed, self.board))
        {
            depth = Depth::Counters;
        }
        let mut about = Some(Item::About { seat: self.address.seat });
        let mut put =
            |item: Item<'_>| about.take().iter().chain([&item]).for_each(|item| item.put(batch));
        mirror::compare_notes(self.notes.words(), &mut self.notes_sent, depth, |index, word| {
            put(Item::Note {
                index: index as u32,
                word: mirror::shift_note(index, word, clock_ahead),
            });
        });
        for (index, (&word, sent)) in self.board.0.iter().zip(&mut self.board_sent.0).enumerate() {
            if std::mem::replace(sent, word) != word {
                put(Item::BoardWord {
                    index: index as u8,
                    word: Board::shift(index, word, clock_ahead),
                });
            }
        }
        is_changed
    }

    fn put(&mut self, host: usize, peer: &mut Peer, item: Item<'_>) {
        if !std::mem::replace(&mut self.outlets[host].is_open, true) {
            Item::About { seat: self.address.seat }.put(&mut peer.early);
        }
        item.put(&mut peer.early);
    }

    /// The reader in a remote seat. Its host is told if it is new.
    #[inline]
    fn reader(&mut self, seat: usize, host: usize, peer: &mut Peer) -> Option<Attachment> {
        let reader = self.tap.attachment(seat)?;
        if self.readers[seat].ticket != reader.ticket {
            self.readers[seat] = Reader { ticket: reader.ticket, ..Reader::default() };
            self.outlets[host].has_readers = true;
            let Attachment { ticket, kind, .. } = reader;
            self.put(host, peer, Item::Attached { seat: seat as u8, ticket, kind: kind as u8 });
        }
        Some(reader)
    }

    /// Puts its new readers and messages in their hosts' batches. What need not arrive is dropped
    /// for a host that `is_congested`.
    pub fn put_messages(
        &mut self,
        peers: &mut [Peer],
        has_news: bool,
        is_congested: impl Fn(usize) -> bool,
        content: &mut Vec<u8>,
    ) -> Result<()> {
        for (host, peer) in linked(peers).filter(|_| has_news) {
            seats_in(peer.seats).for_each(|seat| _ = self.reader(seat, host, peer));
        }
        // Reading a ring slows its writer down.
        if !self.outlets.iter().any(|outlet| outlet.has_readers) {
            return Ok(());
        }
        let send_mode = self.tap.get_send_mode();
        for (host, peer) in linked(peers) {
            if self.outlets[host].send_mode != send_mode {
                self.outlets[host].send_mode = send_mode;
                self.put(host, peer, Item::SendMode(send_mode as u8));
            }
        }
        let mut end = u64::MAX;
        loop {
            let piece = self.tap.read(end, content)?;
            if self.tap.take_lapped() {
                self.count_overwritten(peers);
            }
            let Some(piece) = piece else { break };
            if end == u64::MAX {
                end = self.tap.get_head_bound();
            }
            for (host, peer) in linked(peers) {
                self.put_piece(host, peer, &piece, content, || is_congested(host));
            }
        }
        let position = self.tap.position();
        let step = self.tap.capacity() / CREDIT_STEPS;
        for (host, peer) in linked(peers) {
            if self.outlets[host].has_missed {
                self.put_missed(host, peer);
            }
            let outlet = &self.outlets[host];
            if outlet.is_open || outlet.has_readers && position - outlet.reached >= step {
                self.put(host, peer, Item::Reached { position });
                let outlet = &mut self.outlets[host];
                (outlet.reached, outlet.is_open, outlet.stated) = (position, false, None);
            }
        }
        Ok(())
    }

    #[cold]
    fn count_overwritten(&mut self, peers: &mut [Peer]) {
        for (host, peer) in linked(peers) {
            let mut most = 0;
            for seat in seats_in(peer.seats) {
                self.reader(seat, host, peer);
                let reader = &mut self.readers[seat];
                let missed = self.tap.tally(seat).saturating_sub(reader.messages);
                (reader.messages, reader.missed) =
                    (reader.messages + missed, reader.missed + missed);
                most = most.max(missed);
            }
            peer.traffic.messages_dropped += most;
            self.outlets[host].has_missed |= most > 0;
        }
    }

    #[cold]
    fn put_missed(&mut self, host: usize, peer: &mut Peer) {
        self.outlets[host].has_missed = false;
        for seat in seats_in(peer.seats) {
            let count = std::mem::take(&mut self.readers[seat].missed) as u32;
            if count > 0 {
                self.put(host, peer, Item::Missed { seat: seat as u8, count });
            }
        }
    }

    #[inline]
    fn put_piece(
        &mut self,
        host: usize,
        peer: &mut Peer,
        piece: &Piece,
        content: &[u8],
        is_congested: impl Fn() -> bool,
    ) {
        let Some(mut seats) = common_seats(&piece.audience, &peer.seats) else { return };
        let mut is_owed = false;
        for seat in seats_in(seats) {
            match self.reader(seat, host, peer).filter(|reader| reader.since < self.tap.position())
            {
                Some(reader) => {
                    is_owed |= piece.urgency.is_owed && reader.kind != ReaderKind::Lossy
                }
                None => seats[bit(seat).0] &= !bit(seat).1,
            }
        }
        let Piece { continues, is_unfinished, urgency, .. } = *piece;
        let outlet = &mut self.outlets[host];
        if !continues {
            outlet.is_skipping = !is_owed && is_congested();
            peer.traffic.messages_dropped += u64::from(outlet.is_skipping);
            peer.traffic.messages_sent += u64::from(!outlet.is_skipping);
        }
        for seat in seats_in(seats).filter(|_| !is_unfinished) {
            self.readers[seat].messages += 1;
            self.readers[seat].missed += u64::from(outlet.is_skipping);
        }
        if outlet.is_skipping {
            outlet.has_missed = true;
            return;
        }
        if outlet.has_missed {
            self.put_missed(host, peer);
        }
        let outlet = &mut self.outlets[host];
        let stated = Some((seats, is_owed, urgency.is_urgent));
        if std::mem::replace(&mut outlet.stated, stated) != stated {
            self.put(host, peer, Item::Audience { seats, is_owed, is_urgent: urgency.is_urgent });
        }
        self.put(host, peer, Item::Piece { continues, is_unfinished, content: Bytes(content) });
    }
}

pub fn linked(peers: &mut [Peer]) -> impl Iterator<Item = (usize, &mut Peer)> {
    peers.iter_mut().enumerate().filter(|(_, peer)| peer.is_linked)
}
