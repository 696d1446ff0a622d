//! Noticing that a host is lost, and agreeing on it.
//!
//! A host that gives another up tells that one and the first. The first tells everybody, and does
//! not listen to one that it has given up. So when two cannot reach each other, one of them goes.
//! Neither acts on the loss before the first has said which, or the one that goes would run on.

use super::frames::Kind;
use super::limits::GREETING;
use super::mesh::Shared;
use super::{BEAT, FIRST};
use crate::lock;
use pacer_rt_clock::units::format_ns;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

pub(super) enum Event {
    /// `witness`, which may be this host, has given `host` up.
    Loss { witness: usize, host: usize, cause: String },
    /// This host leaves, for this cause.
    Close(String),
}

impl Shared {
    pub fn cut(&self, host: usize, cause: &str) {
        self.hear_of_loss(self.config.here, host, cause);
    }

    pub fn hear_of_loss(&self, witness: usize, host: usize, cause: &str) {
        _ = self.events.send(Event::Loss { witness, host, cause: cause.into() });
    }

    /// The thread that judges. It touches no socket, so that nothing can hold it up.
    pub fn watch(&self, events: &Receiver<Event>) {
        let (mut silences, mut looked) = (vec![Duration::ZERO; self.peers.len()], Instant::now());
        loop {
            match events.recv_timeout(BEAT) {
                Ok(Event::Loss { witness, host, cause }) => self.judge(witness, host, &cause),
                Ok(Event::Close(cause)) => return self.leave(&cause, "this host has left"),
                Err(_) => {}
            }
            // A time in which this process did not run says nothing about the others.
            let passed = std::mem::replace(&mut looked, Instant::now()).elapsed().min(4 * BEAT);
            for host in self.others() {
                let (peer, silence) = (&self.peers[host], &mut silences[host]);
                let is_silent =
                    !peer.is_heard.swap(false, Relaxed) && peer.is_admitted.load(Relaxed);
                *silence = if is_silent { *silence + passed } else { Duration::ZERO };
                let limit = if peer.is_linked() { self.config.timeout } else { GREETING };
                // It was last heard up to a beat before this look, and the next is a beat away.
                if *silence + 2 * BEAT >= limit {
                    let time = format_ns(limit.as_nanos() as u64);
                    self.lose(host, &format!("nothing has come from it for {time}"));
                }
            }
        }
    }

    fn judge(&self, witness: usize, host: usize, cause: &str) {
        let (here, name) = (self.config.here, &self.names[witness]);
        if witness == here && host != here {
            self.lose(host, cause);
        } else if self.is_lost(witness) {
        } else if host == witness {
            self.lose(witness, cause);
        } else if host == here {
            self.lose(witness, &format!("it has given this host up, saying \"{cause}\""));
        } else if witness == FIRST {
            self.lose(host, cause);
            self.report_loss(host);
        } else if here == FIRST && !self.is_lost(host) {
            self.lose(host, &format!("{cause}, as host {name} reports"));
        }
    }

    fn is_lost(&self, host: usize) -> bool {
        lock(&self.peers[host].loss).is_some()
    }

    fn lose(&self, host: usize, cause: &str) {
        if self.is_lost(host) {
            return;
        }
        let here = self.config.here;
        for other in self.others().filter(|&other| other == host || other == FIRST || here == FIRST)
        {
            self.tell(other, host, cause);
        }
        self.end(host, cause);
        if here == FIRST {
            self.report_loss(host);
        } else if host == FIRST {
            let first = &self.names[FIRST];
            self.leave(&format!("it has lost host {first}"), &format!("host {first} is lost"));
        }
    }

    /// Ends all connections. The others hear the one cause, and this host's listener the other.
    fn leave(&self, told: &str, cause: &str) {
        for host in self.others().filter(|&host| !self.is_lost(host)) {
            self.tell(host, self.config.here, told);
            self.end(host, cause);
        }
        self.others().for_each(|host| self.report_loss(host));
    }

    fn tell(&self, to: usize, host: usize, cause: &str) {
        if !self.is_lost(to) {
            self.peers[to].outgoing.enqueue(Kind::Loss, [&[host as u8], cause.as_bytes()].concat());
        }
    }

    fn end(&self, host: usize, cause: &str) {
        self.peers[host].outgoing.is_broken.store(true, Relaxed);
        self.peers[host].outgoing.is_ended.store(true, Release);
        self.stop_listening(host, cause);
    }
}
