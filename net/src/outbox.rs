//! What a session sends, kept until the client has acknowledged it.
//!
//! Queueing never blocks. Whoever flushes first writes for everybody, with no lock held, so
//! acknowledgements get through while a write blocks.

use crate::channel::{Channel, Output};
use crate::frame::{Header, Number, kind};
use crate::{BUFFER_BYTES, limits, lock};
use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// What a message costs beyond its body.
const OVERHEAD_BYTES: usize = 256;

struct Message {
    header: Header,
    answered: Option<Number>,
    body: Vec<u8>,
}

impl Message {
    fn cost(&self) -> usize {
        self.body.len() + OVERHEAD_BYTES
    }

    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let answered = self.answered.map(|number| number.0.to_be_bytes());
        self.header.write(to, &[answered.as_slice().as_flattened(), &self.body])
    }
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Arc<Message>>,
    bytes: usize,
}

impl Queue {
    fn push(&mut self, message: Arc<Message>) {
        self.bytes += message.cost();
        self.messages.push_back(message);
    }

    fn pop_if(&mut self, is_due: impl FnOnce(&Message) -> bool) -> Option<Arc<Message>> {
        let message = self.messages.pop_front_if(|message| is_due(message))?;
        self.bytes -= message.cost();
        Some(message)
    }
}

pub(crate) struct Outbox {
    session: u64,
    state: Mutex<State>,
    has_room: Condvar,
}

struct State {
    last_sent: Number,
    last_received: Number,
    unacknowledged: Queue,
    unwritten: Queue,
    /// None while a thread is writing.
    writer: Option<BufWriter<Output>>,
    /// How many connections the session has had.
    connections: u64,
}

impl Outbox {
    pub fn new(session: u64) -> Self {
        let state = State {
            last_sent: Number(0),
            last_received: Number::NONE,
            unacknowledged: Queue::default(),
            unwritten: Queue::default(),
            writer: None,
            connections: 0,
        };
        Self { session, state: Mutex::new(state), has_room: Condvar::new() }
    }

    /// The last call or response that has come.
    pub fn last_received(&self) -> Number {
        lock(&self.state).last_received
    }

    /// Notes that a call or response has come. False if it came before.
    pub fn receive(&self, number: Number) -> bool {
        let mut state = lock(&self.state);
        let is_new = !state.last_received.covers(number);
        if is_new {
            state.last_received = number;
        }
        is_new
    }

    /// Forgets what the client has received. Returns how many bytes are still held for it.
    pub fn acknowledge(&self, received: Number) -> usize {
        let mut state = lock(&self.state);
        let was_full = state.is_full();
        while state.unacknowledged.pop_if(|kept| received.covers(kept.header.number)).is_some() {}
        if was_full {
            self.has_room.notify_all();
        }
        state.unacknowledged.bytes.max(state.unwritten.bytes)
    }

    pub fn has_room_within(&self, timeout: Duration) -> bool {
        let state = lock(&self.state);
        let waited = self.has_room.wait_timeout_while(state, timeout, |state| state.is_full());
        waited.is_ok_and(|(_, wait)| !wait.timed_out())
    }

    /// Whether another callback should go into the next write.
    pub fn wants_more(&self) -> bool {
        let state = lock(&self.state);
        !state.is_full() && state.unwritten.bytes < BUFFER_BYTES
    }

    pub fn queue_callback(&self, request: Vec<u8>) {
        self.queue(kind::HLA_CALLBACK_REQUEST, None, request);
    }

    /// Numbers a message for the next flush. Only calls' responses and callbacks are kept after it.
    pub fn queue(&self, kind: u32, answered: Option<Number>, body: Vec<u8>) {
        let mut state = lock(&self.state);
        state.last_sent = state.last_sent.next();
        let (number, received) = (state.last_sent, state.last_received);
        let header = Header { number, session: self.session, received, kind };
        let message = Arc::new(Message { header, answered, body });
        if kind >= kind::HLA_CALL_REQUEST {
            state.unacknowledged.push(message.clone());
        }
        state.unwritten.push(message);
    }

    /// Writes what is queued, unless another thread is at it. What a cut swallows is sent again
    /// by [`Self::attach`].
    pub fn flush(&self) {
        let mut state = lock(&self.state);
        let connection = state.connections;
        let Some(mut writer) = state.writer.take() else { return };
        while state.connections == connection {
            let Some(message) = state.unwritten.pop_if(|_| true) else {
                state.writer = Some(writer);
                return;
            };
            let is_last = state.unwritten.messages.is_empty();
            drop(state);
            // After one failure the connection is closed, so nothing follows a gap.
            if message.write(&mut writer).is_ok() && is_last {
                _ = writer.flush();
            }
            state = lock(&self.state);
        }
    }

    /// Moves the session to `channel`, and sends all that is not acknowledged.
    pub fn attach(&self, channel: Arc<Channel>) {
        let mut state = lock(&self.state);
        let Queue { messages, bytes } = &state.unacknowledged;
        state.unwritten = Queue { messages: messages.clone(), bytes: *bytes };
        state.writer = Some(BufWriter::with_capacity(BUFFER_BYTES, Output(channel)));
        state.connections += 1;
        drop(state);
        self.flush();
    }
}

impl State {
    fn is_full(&self) -> bool {
        self.unacknowledged.bytes >= limits::WINDOW_BYTES
    }
}
