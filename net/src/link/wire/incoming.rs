//! Taking in what one host sends.

use super::frames::{Assembler, Kind, MALFORMED, loss_in, weight};
use super::limits::QUEUED_BYTES;
use super::mesh::Shared;
use super::offset::{Bounds, Trip};
use super::{FIRST, Listener};
use crate::lock;
use pacer_rt_clock::clock::now_ns;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    /// Whether this thread is one on which Zenoh calls back.
    pub(super) static IS_ZENOHS: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(super) struct Incoming {
    assembler: Assembler,
    /// Whether nothing more is taken.
    is_ended: bool,
    listener: Option<Arc<dyn Listener>>,
    /// What has come before there was a listener.
    early: Held,
}

/// Messages that nobody has taken yet.
#[derive(Default)]
pub(super) struct Held {
    messages: VecDeque<Vec<u8>>,
    weight: usize,
}

impl Held {
    fn push(&mut self, message: &[u8]) -> Result<(), &'static str> {
        self.weight += weight(message);
        self.messages.push_back(message.to_vec());
        if self.weight > QUEUED_BYTES { Err("it sends more than this host takes") } else { Ok(()) }
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.messages.pop_front().inspect(|message| self.weight -= weight(message))
    }
}

impl Shared {
    /// On Zenoh's thread.
    pub fn take(&self, from: usize, frame: &[u8]) {
        if !IS_ZENOHS.replace(true) {
            self.raise_priority();
        }
        let peer = &self.peers[from];
        let Incoming { assembler, is_ended, listener, early } = &mut *lock(&peer.incoming);
        if loss_in(frame).is_some_and(|host| host == from || host == self.config.here) {
            peer.has_parted.store(true, Relaxed);
        }
        if *is_ended {
            return;
        }
        peer.is_heard.store(true, Relaxed);
        let added = assembler.add(frame, |kind, message| match (kind, &listener) {
            (Kind::Batch, Some(listener)) => {
                listener.batch(from, message);
                Ok(())
            }
            (Kind::Batch, None) => early.push(message),
            (Kind::Note, _) => lock(&peer.notes).push(message),
            (Kind::Beat, _) => self.take_beat(from, message),
            (Kind::Loss, _) => self.take_loss(from, message),
        });
        peer.outgoing.read_here.store(assembler.position, Relaxed);
        peer.outgoing.read_there.store(assembler.read, Relaxed);
        if let Err(cause) = added {
            *is_ended = true;
            self.cut(from, cause);
        }
    }

    fn take_beat(&self, from: usize, message: &[u8]) -> Result<(), &'static str> {
        let (now, peer) = (now_ns(), &self.peers[from]);
        let (&[sent, arrived, answered], []) = message.as_chunks() else { return Err(MALFORMED) };
        let there = Trip { sent: u64::from_le_bytes(sent), arrived: u64::from_le_bytes(arrived) };
        let back = Trip { sent: u64::from_le_bytes(answered), arrived: now };
        *lock(&peer.outgoing.echo) = back;
        if there != Trip::default() {
            if from == FIRST {
                let mut bounds = lock(&self.bounds);
                *bounds = Some(Bounds::new(*bounds, there, back));
            }
            peer.round_trips.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn take_loss(&self, from: usize, message: &[u8]) -> Result<(), &'static str> {
        let (&host, cause) = message.split_first().ok_or(MALFORMED)?;
        let (host, cause) = (usize::from(host), String::from_utf8_lossy(cause));
        if host >= self.peers.len() {
            return Err(MALFORMED);
        }
        self.hear_of_loss(from, host, &cause);
        Ok(())
    }

    pub fn listen_to(&self, host: usize, listener: &Arc<dyn Listener>) {
        let peer = &self.peers[host];
        let mut incoming = lock(&peer.incoming);
        std::iter::from_fn(|| incoming.early.pop()).for_each(|batch| listener.batch(host, &batch));
        let loss = lock(&peer.loss).clone();
        match loss {
            Some(cause) => listener.lost(host, &cause),
            None => incoming.listener = Some(listener.clone()),
        }
    }

    /// Takes nothing more from a host.
    pub fn stop_listening(&self, host: usize, cause: &str) {
        let peer = &self.peers[host];
        let mut incoming = lock(&peer.incoming);
        incoming.is_ended = true;
        *lock(&peer.loss) = Some(cause.into());
    }

    /// Tells the listener of a host that is lost, unless it knows.
    pub fn report_loss(&self, host: usize) {
        let peer = &self.peers[host];
        let Some(cause) = lock(&peer.loss).clone() else { return };
        let listener = lock(&peer.incoming).listener.take();
        listener.inspect(|listener| listener.lost(host, &cause));
    }
}
