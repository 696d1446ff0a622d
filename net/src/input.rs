//! Reading a connection's messages, within limits of size and time.

use crate::channel::Channel;
use crate::frame::Header;
use crate::outbox::Outbox;
use crate::{BUFFER_BYTES, Config, limits};
use std::io::{self, BufReader, ErrorKind, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a reader that gets nothing checks its limits.
const TICK: Duration = Duration::from_millis(500);

pub(crate) struct Input<'a>(BufReader<Socket<'a>>);

struct Socket<'a> {
    channel: &'a Channel,
    config: &'a Config,
    opened: Instant,
    is_within_message: bool,
    outbox: Option<Arc<Outbox>>,
}

impl<'a> Input<'a> {
    pub fn new(channel: &'a Channel, config: &'a Config) -> io::Result<Self> {
        channel.socket.set_read_timeout(Some(TICK))?;
        let opened = Instant::now();
        let socket = Socket { channel, config, opened, is_within_message: false, outbox: None };
        Ok(Self(BufReader::with_capacity(BUFFER_BYTES, socket)))
    }

    /// Flushes `outbox` before each wait, so calls that came together are answered in one write.
    pub fn answer_through(&mut self, outbox: Arc<Outbox>) {
        self.0.get_mut().outbox = Some(outbox);
    }

    /// Reads a message, and replaces `payload` with its payload.
    pub fn message(&mut self, payload: &mut Vec<u8>) -> io::Result<Header> {
        let socket = self.0.get_mut();
        socket.is_within_message = false;
        let is_admitted = socket.channel.is_admitted();
        let limit = if is_admitted { limits::MESSAGE_BYTES } else { limits::GREETING_BYTES };
        Header::read(self, limit, payload)
    }
}

impl Read for Input<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let channel = self.0.get_ref().channel;
        let len = channel.read(&mut self.0, into)?;
        self.0.get_mut().is_within_message = true;
        Ok(len)
    }
}

impl Read for Socket<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.outbox.iter().for_each(|outbox| outbox.flush());
        let too_slow = |what, limit| {
            Err(io::Error::new(ErrorKind::TimedOut, format!("{what} within {limit:?}")))
        };
        let (Config { greeting_timeout, silence_timeout, .. }, mut waited) =
            (self.config, Duration::ZERO);
        loop {
            // However its bytes trickle in, also those of a TLS handshake.
            if !self.channel.is_admitted() && self.opened.elapsed() > *greeting_timeout {
                return too_slow("it did not connect", greeting_timeout);
            } else if self.is_within_message && waited >= *greeting_timeout {
                return too_slow("no more of its message came", greeting_timeout);
            } else if waited >= *silence_timeout {
                return too_slow("it sent nothing", silence_timeout);
            }
            match (&self.channel.socket).read(into) {
                Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "it was closed")),
                Err(error) if error.kind() == ErrorKind::WouldBlock => waited += TICK,
                read => return read,
            }
        }
    }
}
