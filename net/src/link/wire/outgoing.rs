//! Sending to one host, without ever waiting for it.
//!
//! A message goes straight to the socket if that is sure to have room. Otherwise a thread of the
//! host's own sends it, and may be stuck there for good without harm.

use super::frames::{Framer, Kind, weight};
use super::incoming::IS_ZENOHS;
use super::limits::{BATCH_BYTES, QUEUED_BYTES};
use super::offset::Trip;
use super::{BEAT, session};
use crate::lock;
use pacer_rt_clock::clock::now_ns;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use zenoh::Wait;
use zenoh::pubsub::Publisher;

/// The socket has room for this weight of frames that the host has not yet read.
const WINDOW: usize = 192 << 10;

type Message = (Kind, Vec<u8>);

pub(super) struct Outgoing {
    pen: Mutex<Option<(Publisher<'static>, Framer)>>,
    queue: mpsc::Sender<Message>,
    dequeue: Mutex<mpsc::Receiver<Message>>,
    /// The weight of what is in the queue, or being written from it.
    pub queued: AtomicUsize,
    /// How far this host has read the other, and how far the other has read this one.
    pub read_here: AtomicU32,
    pub read_there: AtomicU32,
    /// The other's latest beat, for the next one to it.
    pub echo: Mutex<Trip>,
    /// Whether `send` takes nothing more, and whether the last words are in the queue too.
    pub is_broken: AtomicBool,
    pub is_ended: AtomicBool,
}

impl Default for Outgoing {
    fn default() -> Self {
        let (queue, dequeue) = mpsc::channel();
        let (pen, queued, read_here, read_there, echo, is_broken, is_ended) = Default::default();
        Self {
            pen,
            queue,
            dequeue: dequeue.into(),
            queued,
            read_here,
            read_there,
            echo,
            is_broken,
            is_ended,
        }
    }
}

impl Outgoing {
    pub fn send(&self, kind: Kind, message: &[u8]) -> Result<(), String> {
        if self.is_broken.load(Relaxed) {
            return Ok(());
        }
        let (queued, weight) = (self.queued.load(Acquire), weight(message));
        // Zenoh's thread would wait for itself.
        if queued == 0
            && !IS_ZENOHS.get()
            && let Ok(Some(pen)) = self.pen.try_lock().as_deref_mut()
            && pen.1.position.wrapping_sub(self.read_there.load(Relaxed)) as usize + weight
                <= WINDOW
        {
            self.write(pen, kind, message);
        } else if message.len() > BATCH_BYTES {
            return Err(format!("a message for it is larger than {} MiB", BATCH_BYTES >> 20));
        } else if queued + weight > QUEUED_BYTES {
            return Err(format!("it has fallen more than {} MiB behind", QUEUED_BYTES >> 20));
        } else {
            self.enqueue(kind, message.to_vec());
        }
        Ok(())
    }

    /// Leaves the sending to the host's thread.
    pub fn enqueue(&self, kind: Kind, message: Vec<u8>) {
        self.queued.fetch_add(weight(&message), AcqRel);
        _ = self.queue.send((kind, message));
    }

    fn write(&self, (publisher, framer): &mut (Publisher<'_>, Framer), kind: Kind, message: &[u8]) {
        for frame in framer.frames(kind, message, self.read_here.load(Relaxed)) {
            // The other host sees the gap that a failure leaves.
            _ = publisher.put(frame).wait();
        }
    }

    /// The host's thread: sends the queue and the beats, until the end.
    pub fn run(&self, publisher: Publisher<'static>) {
        while !session::is_heard(&publisher) && !self.is_ended.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(1));
        }
        *lock(&self.pen) = Some((publisher, Framer::default()));
        let (dequeue, mut beat_at) = (lock(&self.dequeue), Instant::now());
        while !self.is_ended.load(Acquire) || self.queued.load(Acquire) > 0 {
            let queued = dequeue.recv_timeout(beat_at.saturating_duration_since(Instant::now()));
            let mut pen = lock(&self.pen);
            let Some(pen) = pen.as_mut() else { return };
            if let Ok((kind, message)) = queued {
                self.write(pen, kind, &message);
                self.queued.fetch_sub(weight(&message), AcqRel);
            }
            if beat_at <= Instant::now() {
                beat_at = Instant::now() + BEAT;
                let Trip { sent, arrived } = *lock(&self.echo);
                let readings = [sent, arrived, now_ns()].map(u64::to_le_bytes);
                self.write(pen, Kind::Beat, readings.as_flattened());
            }
        }
    }
}
