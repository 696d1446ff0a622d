//! One process's place in a segment: its seat, its ring, and its view of the log and of the others.

mod sending;

use crate::fork::{get_fork_count, require_same_process, track_forks};
use crate::hosts::Desk;
use crate::layout::{GAP_COUNT, KNOCKS, NEWS, bit, common_seats};
use crate::loan::Lender;
use crate::ring::{READERS_BYTES, Reader, Writer, extent_bytes, readers_of};
use crate::{
    Address, Borrowed, Error, Interest, Log, Mask, Nap, Notes, OverflowWorker, ReaderKind, Region,
    Result, SEATS, Seats, SendMode, Store, Waker, seats_in,
};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

/// How a message is sent.
#[derive(Clone, Copy, Debug)]
pub struct Urgency {
    /// Whether space is kept until every recipient has read it.
    pub is_owed: bool,
    /// Whether it wakes recipients who do not want [any message](Interest::any_message).
    pub is_urgent: bool,
}

#[derive(Default)]
struct Peer {
    /// Zero while the seat is empty, as far as this port knows.
    ticket: u64,
    kind: ReaderKind,
    reader: Option<Reader>,
    /// Its ring, if that was mapped ahead of its first message.
    early: Option<Region>,
}

/// One process's place in a segment.
pub struct Port {
    seats: Seats,
    address: Address,
    log: Log,
    writer: Writer,
    waker: Waker,
    peers: Box<[Peer; SEATS]>,
    /// The seats whose rings this port follows. Only those who have sent to it are polled.
    senders: Vec<u8>,
    news_seen: u64,
    /// The fork count of the process that opened the port.
    fork_count: u64,
    missed_from_departed: u64,
    lender: Lender,
    holds_loans: bool,
    /// A message and its loan's descriptor.
    described: Vec<u8>,
    /// Whether the loan that is being sent goes as a copy.
    is_copying_loan: bool,
    /// The seats of other hosts, and those of this host that are attached.
    remote: Mask,
    direct: Mask,
    desk: Option<Desk>,
}

impl Port {
    /// Takes a seat with a ring of at least `backlog` bytes, and returns the log's latest
    /// snapshot. `lock` marks the ticket as alive.
    pub fn open(
        store: Arc<Store>,
        backlog: u64,
        notes_words: usize,
        lock: impl FnOnce(u64) -> Result<()>,
    ) -> Result<(Self, Vec<u8>)> {
        let capacity = backlog.next_power_of_two();
        let ticket = store.reserve(extent_bytes(capacity, notes_words));
        lock(ticket)?;
        let seats = Seats(store);
        let address = seats.claim(ticket)?;
        let writer = Writer::create(&seats.0, ticket, capacity, notes_words)?;
        let (log, snapshot) = Log::open(seats.clone(), address)?;
        let mut port = Self {
            remote: seats.hosts().remote_seats(),
            direct: Mask::default(),
            desk: None,
            waker: Waker::new(seats.clone()),
            news_seen: 0,
            fork_count: track_forks(),
            seats,
            address,
            log,
            writer,
            peers: Box::new(std::array::from_fn(|_| Peer::default())),
            senders: Vec::with_capacity(SEATS),
            missed_from_departed: 0,
            lender: Lender::default(),
            holds_loans: false,
            described: Vec::new(),
            is_copying_loan: false,
        };
        // Unequal, so that it starts with a look at who is absent.
        port.news_seen = !port.news();
        if let Some(link) = port.seats.hosts().link() {
            port.peers[usize::from(link.seat)].ticket = link.ticket;
            port.writer.attach_link(link);
            port.seats.export(address);
        }
        Ok((port, snapshot))
    }

    /// Lets a paced sender move the messages of slow readers to overflow queues.
    pub fn enable_overflow(&mut self, worker: &Arc<OverflowWorker>) {
        self.writer.enable_overflow(&self.seats, worker);
    }

    /// How it treats slow readers.
    #[inline]
    pub fn send_mode(&self) -> SendMode {
        self.writer.mode()
    }

    /// Sets how it treats slow readers.
    #[cold]
    pub fn set_send_mode(&mut self, mode: SendMode) {
        self.writer.set_mode(mode);
        if mode != SendMode::Unpaced {
            // Their messages may now be omitted as obsolete, and then nobody returns the buffers.
            seats_in(*self.writer.skipping()).for_each(|seat| self.lender.forgive(seat));
        }
    }

    /// How many bytes it has written to its ring.
    pub fn sent_bytes(&self) -> u64 {
        self.writer.head()
    }

    /// This port's own address.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// The segment's seats.
    #[inline]
    pub fn seats(&self) -> &Seats {
        &self.seats
    }

    /// Whether the log has moved, somebody has knocked, or somebody is absent.
    #[inline]
    pub fn has_news(&self) -> bool {
        self.log.has_moved() || self.news() != self.news_seen
    }

    /// Includes the fork count, so that a forked child takes the slow path of every service.
    #[inline]
    fn news(&self) -> u64 {
        self.seats
            .field(self.address.seat.into(), NEWS)
            .load(Acquire)
            .wrapping_add(get_fork_count())
    }

    /// Fails in a forked child of the process that opened this port.
    #[inline]
    pub fn require_own_process(&self) -> Result<()> {
        require_same_process(self.fork_count)
    }

    /// Starts to follow those who have knocked. True if somebody may have become absent.
    #[inline]
    pub fn take_news(&mut self) -> Result<bool> {
        let news = self.news();
        if self.news_seen == news {
            return Ok(false);
        }
        self.require_own_process()?;
        let knocks = std::array::from_fn(|word| self.knocks(word).load(Acquire));
        seats_in(knocks).try_for_each(|seat| self.answer_knock(seat))?;
        self.news_seen = news;
        Ok(true)
    }

    fn knocks(&self, word: usize) -> &crate::AtomicU64 {
        self.seats.field(self.address.seat.into(), KNOCKS + word)
    }

    fn answer_knock(&mut self, seat: usize) -> Result<()> {
        let (word, bit) = bit(seat);
        let sender = Address { seat: seat as u8, ticket: self.peers[seat].ticket };
        // The knock of a seat's next occupant waits until this port has met it.
        let has_knocked = self.knocks(word).load(Acquire) & bit != 0;
        if !has_knocked || sender.ticket == 0 || !self.seats.is_seated(sender) {
            return Ok(());
        }
        if self.peers[seat].reader.is_none() {
            let Some(ring) = self.seats.ring_of(sender) else { return Ok(()) };
            match Reader::open(&self.seats, ring, self.peers[seat].early.take(), self.address) {
                Ok(Some(mut reader)) => {
                    reader.borrower.holds = self.holds_loans;
                    self.peers[seat].reader = Some(reader);
                    self.senders.push(sender.seat);
                }
                // The knock was for an earlier occupant of this port's seat, and the ring may have
                // been released since.
                Ok(None) => return Ok(()),
                Err(_) if !self.seats.is_present(sender) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        self.knocks(word).fetch_and(!bit, SeqCst);
        Ok(())
    }

    /// See [`Log::read`].
    #[inline]
    pub fn read_record(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        self.log.read(into)
    }

    /// After [`Error::LogSkipped`]: goes to the log's latest snapshot, and returns that.
    pub fn reopen_log(&mut self) -> Result<Vec<u8>> {
        self.log.reopen()
    }

    /// See [`Log::append`].
    pub fn append_record(
        &mut self,
        record: &[u8],
        snapshot: impl FnOnce() -> Vec<u8>,
    ) -> Result<bool> {
        self.require_own_process()?;
        let (hosts, place) = (self.seats.hosts(), (&self.seats, self.address.seat.into()));
        if hosts.here() != 0 {
            return Desk::append(&mut self.desk, place, &mut self.log, record, snapshot);
        }
        if hosts.link().is_some() {
            self.seats.give_way();
        }
        let is_appended = self.log.append(record, snapshot)?;
        if is_appended {
            self.waker.ring_link();
            self.waker.wake(&[!0; 4]);
        }
        Ok(is_appended)
    }

    /// On another host: has the first host's link answer `parts`.
    pub fn send_errand(&mut self, parts: [&[u8]; 2]) -> Result<[Vec<u8>; 2]> {
        Desk::send_errand(&mut self.desk, (&self.seats, self.address), parts)
    }

    /// Whether some of `seats` are on another host.
    #[inline]
    pub fn is_any_remote(&self, seats: &Mask) -> bool {
        common_seats(seats, &self.remote).is_some()
    }

    /// Makes any link send what is new.
    #[inline]
    pub fn ring_link(&mut self) {
        self.waker.ring_link();
    }

    /// Lets messages flow to and from `peer`. `kind` says what is kept for it.
    pub fn meet(&mut self, peer: Address, kind: ReaderKind) -> Result<()> {
        self.peers[usize::from(peer.seat)] = Peer { ticket: peer.ticket, kind, ..Peer::default() };
        self.answer_knock(peer.seat.into())
    }

    /// What is kept for the peer in `seat`.
    pub fn get_peer_kind(&self, seat: u8) -> ReaderKind {
        self.peers[usize::from(seat)].kind
    }

    /// Maps the ring of a peer that is likely to send, so that its first message need not wait.
    pub fn expect(&mut self, sender: Address) {
        let peer = &mut self.peers[usize::from(sender.seat)];
        if peer.ticket == sender.ticket && peer.reader.is_none() && peer.early.is_none() {
            peer.early = self
                .seats
                .ring_of(sender)
                .and_then(|ring| self.seats.0.map_early(ring, READERS_BYTES));
        }
    }

    /// Forgets `peer`, whose ring must have been drained.
    pub fn part(&mut self, peer: Address) {
        let seat = usize::from(peer.seat);
        if self.peers[seat].ticket == peer.ticket {
            if let Some(reader) = std::mem::take(&mut self.peers[seat]).reader {
                self.missed_from_departed =
                    self.missed_from_departed.saturating_add(reader.missed());
                reader.close(&self.seats.0);
            } else if let Some(ring) = self.seats.ring_of(peer)
                && readers_of(&self.seats.0, ring).any(|(reader, _)| reader == self.address)
                && let Ok(Some(reader)) = Reader::open(&self.seats, ring, None, self.address)
            {
                // It died before it could knock, and its ring would wait for this port for ever.
                reader.close(&self.seats.0);
            }
            self.senders.retain(|&sender| sender != peer.seat);
            self.writer.detach(seat);
            self.lender.forgive(seat);
            self.list_direct();
        }
        // Whoever logged the departure may have died before it woke anybody, and the death of one
        // that is seen off raises no alarm.
        self.waker.wake(&[!0; 4]);
        self.seats.see_off(peer);
    }

    /// Attaches the peer in `seat` to this port's ring, which then outlives this port until the
    /// peer has parted from it.
    pub fn attach(&mut self, seat: u8) {
        let Peer { ticket, kind, .. } = self.peers[usize::from(seat)];
        if ticket != 0 {
            self.writer.attach(Address { seat, ticket }, kind);
            self.list_direct();
            self.knock(seat);
        }
    }

    fn list_direct(&mut self) {
        self.direct = std::array::from_fn(|word| self.writer.attached()[word] & !self.remote[word]);
    }

    fn knock(&self, seat: u8) {
        if self.seats.hosts().is_remote(seat) {
            return self.seats.alert_link();
        }
        let (word, bit) = bit(self.address.seat.into());
        self.seats.field(seat.into(), KNOCKS + word).fetch_or(bit, SeqCst);
        self.seats.alert(seat.into());
    }

    /// Makes sure that `laggard` is able to read on, so that waiting for it makes sense.
    pub fn rouse(&self, laggard: Address) -> Result<()> {
        let is_sound = self.seats.is_seated(laggard)
            && self.seats.is_seated(self.address)
            && self.writer.can_be_read_by(laggard);
        if !is_sound && !self.has_news() {
            return Err(Error::Corrupt("a reader has lost its place in a ring"));
        }
        self.knock(laggard.seat);
        Ok(())
    }

    /// The size of this port's ring.
    pub fn backlog(&self) -> u64 {
        self.writer.capacity()
    }

    /// Has loaned buffers kept for [`take_borrowed`](Self::take_borrowed), where by default each is
    /// copied to the end of its message. Call it before meeting anybody.
    pub fn hold_loans(&mut self) {
        self.holds_loans = true;
    }

    /// The loaned buffer that belongs at the end of the last message from `sender`.
    pub fn take_borrowed(&mut self, sender: u8) -> Option<Borrowed> {
        self.peers[usize::from(sender)].reader.as_mut()?.borrower.borrowed.take()
    }

    /// The seats that have sent to this port.
    #[inline]
    pub fn senders(&self) -> &[u8] {
        &self.senders
    }

    #[inline]
    fn reader(&self, sender: u8) -> Option<&Reader> {
        self.peers[usize::from(sender)].reader.as_ref()
    }

    /// Starts to fetch the next message of every sender, so that the cache misses overlap.
    #[inline]
    pub fn prefetch(&self) {
        self.senders.iter().filter_map(|&sender| self.reader(sender)).for_each(Reader::prefetch);
    }

    /// The most messages that can be waiting in the ring of `sender`.
    #[inline]
    pub fn max_waiting(&self, sender: u8) -> usize {
        self.reader(sender).map_or(0, Reader::max_waiting)
    }

    /// Replaces `into` with the next message from `sender`. False if there is none.
    #[inline]
    pub fn receive(&mut self, sender: u8, into: &mut Vec<u8>) -> Result<bool> {
        let Some(reader) = &mut self.peers[usize::from(sender)].reader else { return Ok(false) };
        reader.read(into)
    }

    /// How many messages that were not owed to this port it has missed. A gap of unknown size, in
    /// the log or in the ring of a sender that has left, counts as one.
    pub fn missed(&self) -> u64 {
        let gap_count = self.seats.field(self.address.seat.into(), GAP_COUNT).load(Acquire);
        let readers = self.senders.iter().filter_map(|&sender| self.reader(sender));
        readers
            .map(Reader::missed)
            .fold(self.missed_from_departed.saturating_add(gap_count), u64::saturating_add)
    }

    /// Wakes those who wait for this port's board.
    #[inline]
    pub fn board_changed(&mut self) {
        self.waker.wake_for_board(self.address.seat);
    }

    /// Announces that this port is about to sleep.
    pub fn nap(&self, interest: Interest) -> Nap {
        Nap::announce(&self.seats, self.address.seat.into(), interest)
    }

    /// Ends this port's own nap, which another thread may be taking.
    pub fn end_nap(&mut self) {
        self.waker.wake_one(self.address.seat.into());
    }

    /// This port's notes.
    pub fn notes(&self) -> Notes {
        self.writer.notes()
    }

    /// The notes of a peer that has [attached](Self::attach) this port.
    pub fn notes_of(&self, peer: Address) -> Result<Notes> {
        Notes::map(&self.seats.0, self.seats.ring_of(peer).ok_or(Error::Missing)?)
    }

    /// A copy of the first `count` words of anybody's notes.
    pub fn copy_notes(&self, peer: Address, count: usize) -> Vec<u64> {
        let copy = |ring| Notes::copy(&self.seats.0, ring, count);
        self.seats.ring_of(peer).map_or_else(|| vec![0; count], copy)
    }
}
