//! One host's side of the link: its own occupants, its proxies for the others, and its log.

use super::Traffic;
use super::batch::{Bytes, Item};
use super::source::Source;
use super::wire::{FIRST, Offset};
use pacer_rt_clock::schedule::Schedule;
use pacer_rti::mirror::{self, Board};
use pacer_shm_transport::{Address, Gateway, Hosts, Mask, Notes, Proxy};
use std::collections::BTreeMap;

/// How much later than needed a deadline may be.
const PLAY_NS: u64 = 20_000;

/// A remote occupant.
pub struct Guest {
    pub proxy: Proxy,
    pub notes: Notes,
    /// Its board as last heard, and whether the proxy's is still behind that.
    pub board: Board,
    pub is_unsettled: bool,
    /// Whether its count of messages changed when it was last settled.
    pub has_sent: bool,
    /// Whether all hosts are told that it was seen off.
    pub has_left: bool,
}

/// Another host.
#[derive(Default)]
pub struct Peer {
    pub seats: Mask,
    /// False for this host, and for one that is lost.
    pub is_linked: bool,
    /// For its next batch: messages, then any request, and what comes after all that is common.
    pub early: Vec<u8>,
    pub requests: Vec<u8>,
    pub late: Vec<u8>,
    /// The last round that it has asked for and has no echo of, and the last that it has echoed.
    pub round_asked: Option<u64>,
    pub round_echoed: u64,
    /// How many of its requests in a row have lost the race.
    pub refusals: u32,
    pub traffic: Traffic,
}

/// An occupant's wish for a save to be read or written.
pub struct Errand {
    pub address: Address,
    pub parts: [Vec<u8>; 2],
}

pub struct Mirror {
    pub gateway: Gateway,
    pub hosts: Hosts,
    pub peers: Vec<Peer>,
    pub sources: BTreeMap<u8, Source>,
    pub guests: BTreeMap<u8, Guest>,
    /// For all hosts' next batches: what goes before the messages, and what goes after them.
    pub prologue: Vec<u8>,
    pub epilogue: Vec<u8>,
    /// The records since the welcome, and the position for which a request has gone out.
    pub position: u64,
    pub requested: Option<u64>,
    pub round_sent: u64,
    /// The first host's schedule, as last sent or heard.
    pub schedule: Schedule,
    pub offset: Offset,
    /// What makes an instant of the schedule one of this host's clock.
    delay_ns: i64,
    pub ticks_sent: u64,
    /// Whether boards have gone out that have yet to be settled.
    pub is_unsettled: bool,
    /// When local appends stop giving way, and when figures are next sent, and whose histograms.
    pub courtesy_until_ns: Option<u64>,
    pub figures_at_ns: u64,
    pub figures_turn: usize,
    pub errands: Vec<Errand>,
    pub scratch: Vec<u8>,
}

impl Mirror {
    pub fn new(gateway: Gateway) -> Self {
        let hosts = gateway.hosts();
        let peer = |host| Peer {
            seats: hosts.seats_of(host),
            is_linked: host != hosts.here(),
            ..Peer::default()
        };
        Self {
            gateway,
            hosts,
            peers: (0..hosts.count()).map(peer).collect(),
            sources: BTreeMap::new(),
            guests: BTreeMap::new(),
            prologue: Vec::new(),
            epilogue: Vec::new(),
            position: 0,
            requested: None,
            round_sent: 0,
            schedule: Schedule::default(),
            offset: Offset::default(),
            delay_ns: 0,
            ticks_sent: 0,
            is_unsettled: false,
            courtesy_until_ns: None,
            figures_at_ns: 0,
            figures_turn: 0,
            errands: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn is_first(&self) -> bool {
        self.hosts.here() == FIRST
    }

    /// On the first host: passes on the log's new records. True if there were any.
    pub fn read_log(&mut self) -> pacer_shm_transport::Result<bool> {
        let before = self.position;
        while self.gateway.read_record(&mut self.scratch, |snapshot| {
            Item::Snapshot(Bytes(snapshot)).put(&mut self.epilogue);
        })? {
            Item::Record(Bytes(&self.scratch)).put(&mut self.epilogue);
            self.position += 1;
        }
        Ok(self.position != before)
    }

    /// Deadlines err late, so that nobody is granted early. They have some play, since the estimate
    /// changes all the time, and each move wakes everybody.
    pub fn set_offset(&mut self, offset: Offset) {
        self.offset = offset;
        self.gateway.set_clock_offset(offset.ns, offset.uncertainty_ns);
        let least = offset.ns.saturating_neg().saturating_add_unsigned(offset.uncertainty_ns);
        if !self.is_first() && (self.delay_ns < least || self.delay_ns.abs_diff(least) > PLAY_NS) {
            self.delay_ns = least.saturating_add_unsigned(PLAY_NS / 2);
            self.publish_schedule();
        }
    }

    pub fn publish_schedule(&mut self) {
        let seats = self.gateway.seats().clone();
        mirror::publish_schedule(&seats, self.gateway.waker(), &self.schedule, self.delay_ns);
    }

    /// Ends the rounds that all hosts have echoed.
    pub fn finish_rounds(&self) {
        let echoed = self.peers.iter().filter(|peer| peer.is_linked).map(|peer| peer.round_echoed);
        self.gateway.finish_round(echoed.fold(self.round_sent, u64::min));
    }

    /// Frees the seats of those whom no other host has a proxy for any more.
    pub fn release_sources(&mut self) {
        let is_done = |source: &Source| {
            let mut hosts = self.peers.iter().zip(&source.outlets);
            source.flags.has_left()
                && hosts.all(|(peer, outlet)| !peer.is_linked || outlet.is_vacated)
        };
        for (_, source) in self.sources.extract_if(.., |_, source| is_done(source)) {
            self.gateway.release(source.address);
        }
    }

    /// Has the occupants of `host` resigned.
    pub fn lose(&mut self, host: usize, cause: &str) {
        self.peers[host].is_linked = false;
        self.gateway.lose(host, cause);
        let is_lost = |guest: &&Guest| self.hosts.of(guest.proxy.address().seat) == host;
        for guest in self.guests.values().filter(is_lost).filter(|guest| !guest.has_left) {
            // Its joining may be in the log, while the word of its seat has not reached everybody.
            if self.hosts.here() == FIRST {
                super::source::seated(guest.proxy.address(), guest.proxy.capacity(), &guest.notes)
                    .put(&mut self.prologue);
            }
        }
        self.finish_rounds();
        self.release_sources();
    }
}
