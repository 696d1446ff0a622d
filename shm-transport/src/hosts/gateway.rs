//! The link's place in a segment.

use super::{Desk, Hosts};
use crate::layout::*;
use crate::seats::Flags;
use crate::{Address, Awaited, Error, Interest, Log, Nap, Proxy, Result, Seats, Segment};
use crate::{ObsoleteFilter, Sentinel, Tap, Waker};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// What tells the link that there is something to send.
#[derive(Clone)]
pub struct Doorbell(Seats);

impl Doorbell {
    /// Changes whenever somebody rings.
    #[inline]
    pub fn rings(&self) -> u64 {
        let [news, bell] =
            [NEWS, BELL].map(|at| self.0.field(self.0.hosts().here(), at).load(SeqCst));
        news.wrapping_add(bell)
    }

    /// Rings it.
    pub fn ring(&self) {
        self.0.ring_link();
    }

    /// Announces that the link is about to sleep.
    pub fn nap(&self) -> Nap {
        let interest = Interest { any_message: false, board: Awaited::Nobody };
        Nap::announce(&self.0, self.0.hosts().here(), interest)
    }
}

/// The link's place in a segment: its seat, its position in the log, and the ports' desks.
pub struct Gateway {
    seats: Seats,
    address: Address,
    log: Log,
    /// The last chunk of the log that was checked for a snapshot.
    chunk_seen: u64,
    news_seen: Option<u64>,
    desks: Box<[Option<Desk>; SEATS]>,
    waker: Waker,
    sentinel: Sentinel,
}

impl Gateway {
    /// Takes the link's seat, and returns the log's latest snapshot.
    pub fn open(segment: Segment, filter: ObsoleteFilter) -> Result<(Self, Vec<u8>)> {
        let seats = Seats(segment.store().clone());
        let address = seats.hosts().link().ok_or(Error::Missing)?;
        let (sentinel, (log, snapshot)) = Sentinel::start(segment, filter, |lock| {
            lock(address.ticket)?;
            seats.claim_seat(address).then_some(()).ok_or(Error::Exists)?;
            Ok((address.ticket, Log::open(seats.clone(), address)?))
        })?;
        let gateway = Self {
            waker: Waker::new(seats.clone()),
            seats,
            address,
            chunk_seen: log.chunk_offset(),
            log,
            news_seen: None,
            desks: Box::new(std::array::from_fn(|_| None)),
            sentinel,
        };
        Ok((gateway, snapshot))
    }

    /// The segment.
    pub fn segment(&self) -> &Segment {
        self.sentinel.segment()
    }

    /// The segment's seats.
    #[inline]
    pub fn seats(&self) -> &Seats {
        &self.seats
    }

    /// The segment's mirrors.
    #[inline]
    pub fn hosts(&self) -> Hosts {
        self.seats.hosts()
    }

    /// Wakes the segment's sleepers.
    #[inline]
    pub fn waker(&mut self) -> &mut Waker {
        &mut self.waker
    }

    /// The link's doorbell.
    pub fn doorbell(&self) -> Doorbell {
        Doorbell(self.seats.clone())
    }

    /// Whether the ports still wait for this link. They give up on one that falls too far behind.
    pub fn is_present(&self) -> bool {
        self.seats.is_present(self.address)
    }

    /// Whether an occupant, its flags, its readers or its errand may have changed since the last call.
    pub fn take_news(&mut self) -> bool {
        let news = Some(self.seats.field(self.address.seat.into(), NEWS).load(SeqCst));
        std::mem::replace(&mut self.news_seen, news) != news
    }

    /// This host's occupants that have a ring, and are not yet [released](Self::release).
    pub fn locals(&self) -> impl Iterator<Item = (Address, Flags)> {
        self.seats.occupants().filter_map(|(address, flags)| {
            let is_ready =
                !self.hosts().is_remote(address.seat) && self.seats.is_for_export(address);
            is_ready.then_some((address, Flags(flags)))
        })
    }

    /// Starts to read the ring of one of the [`locals`](Self::locals).
    pub fn tap(&self, address: Address) -> Result<Tap> {
        Tap::open(&self.seats, address)
    }

    /// Lets the seat of a local occupant be freed, now that no host has a proxy for it.
    pub fn release(&mut self, address: Address) {
        self.desks[usize::from(address.seat)] = None;
        self.seats.field(address.seat.into(), RELEASED).store(address.ticket, SeqCst);
        self.sentinel.inspect();
    }

    /// Seats a proxy for a remote occupant whose ring has `capacity` bytes.
    pub fn seat_proxy(&self, address: Address, capacity: u64, notes_words: usize) -> Result<Proxy> {
        Proxy::create(
            self.seats.clone(),
            address,
            capacity,
            notes_words,
            self.sentinel.overflow_worker(),
        )
    }

    /// Replaces `into` with the next record of the log. False at its end. A snapshot that the log
    /// has at that place goes to `on_snapshot`.
    pub fn read_record(
        &mut self,
        into: &mut Vec<u8>,
        on_snapshot: impl FnOnce(&[u8]),
    ) -> Result<bool> {
        let is_read = self.log.read(into)?;
        if std::mem::replace(&mut self.chunk_seen, self.log.chunk_offset()) != self.chunk_seen {
            let snapshot = self.log.snapshot()?;
            if !snapshot.is_empty() {
                on_snapshot(&snapshot);
            }
        }
        Ok(is_read)
    }

    /// Appends another host's record. False if the log has moved: read it and try again.
    pub fn append_record(&mut self, record: &[u8]) -> Result<bool> {
        self.log.relay(record)
    }

    /// Lets joiners start from `snapshot`, unless the log has moved.
    pub fn append_snapshot(&mut self, snapshot: &[u8]) -> Result<()> {
        self.log.start_from(snapshot)
    }

    /// Wakes all who wait for the log.
    pub fn announce_records(&mut self) {
        self.seats.report_progress();
        self.waker.wake(&self.seats.hosts().seats_of(self.seats.hosts().here()));
    }

    /// Whether this host's appends should give way to another host's for a moment.
    pub fn ask_courtesy(&self, is_asked: bool) {
        self.seats.word(COURTESY).store(is_asked.into(), Relaxed);
    }

    /// Whether the occupant of `seat` wants a record appended at the end of the log.
    #[inline]
    pub fn has_request(&self, seat: u8) -> bool {
        self.seats.field(seat.into(), ASKED).load(SeqCst) == self.log.position()
    }

    /// Whether the occupant of `seat` has a new errand.
    pub fn take_errand(&self, seat: u8) -> bool {
        self.seats.field(seat.into(), ERRAND).swap(0, SeqCst) != 0
    }

    /// An errand, or a request's record and any snapshot.
    pub fn read_desk(&mut self, seat: u8) -> Result<[Vec<u8>; 2]> {
        let offset = self.seats.field(seat.into(), DESK).load(Acquire);
        let desk = match &mut self.desks[usize::from(seat)] {
            Some(desk) if desk.offset == offset => desk,
            other => other.insert(Desk::map(&self.seats.0, offset)?),
        };
        desk.read()
    }

    /// Answers the errand of the occupant of `seat`.
    pub fn reply(&self, seat: u8, parts: [&[u8]; 2]) -> Result<()> {
        let offset = Desk::create(&self.seats.0, parts)?.offset;
        match self.seats.field(seat.into(), REPLY).swap(offset, SeqCst) {
            0 => {}
            unread => self.seats.0.release(unread),
        }
        self.seats.report_progress();
        Ok(())
    }

    /// The latest round that [`Seats::synchronize`] waits for.
    pub fn round_asked(&self) -> u64 {
        self.seats.word(ROUNDS_ASKED).load(SeqCst)
    }

    /// Ends the wait for all rounds up to this one.
    pub fn finish_round(&self, round: u64) {
        if self.seats.word(ROUNDS_DONE).fetch_max(round, SeqCst) < round {
            self.seats.report_progress();
        }
    }

    /// Sets what [`Seats::clock_offset`] gives.
    pub fn set_clock_offset(&self, ns: i64, uncertainty_ns: u64) {
        self.seats.word(CLOCK).store(ns as u64, Relaxed);
        self.seats.word(CLOCK + 1).store(uncertainty_ns, Relaxed);
    }

    /// Flags the occupants of `host` as cut off. If that is this host, it flags the link, and with
    /// that all remote occupants.
    pub fn lose(&self, host: usize, cause: &str) {
        let board = self.seats.board(host as u8);
        let text = &cause.as_bytes()[..cause.floor_char_boundary(board.len() * 8)];
        for (word, bytes) in board.iter().zip(text.chunks(8)) {
            word.store(
                bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
                Release,
            );
        }
        let hosts = self.hosts();
        let is_lost = |address: &Address| match host == hosts.here() {
            true => hosts.is_remote(address.seat) || *address == self.address,
            false => hosts.of(address.seat) == host,
        };
        let lost = self.seats.occupants().map(|(address, _)| address).filter(is_lost);
        lost.for_each(|address| self.seats.raise(address, Flags::CUT));
    }
}
