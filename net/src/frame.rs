//! The session layer's messages: a 24-byte big-endian header, and a payload.
//!
//! ```text
//! 0 length, with the header   4 sequence number   8 session   16 last number received   20 type
//! ```

use std::io::{self, Read, Write};

const HEADER_BYTES: usize = 24;

/// The types of message.
#[allow(missing_docs, reason = "the standard defines them")]
pub mod kind {
    pub const NEW_SESSION: u32 = 1;
    pub const NEW_SESSION_STATUS: u32 = 2;
    pub const HEARTBEAT: u32 = 3;
    pub const HEARTBEAT_RESPONSE: u32 = 4;
    pub const TERMINATE_SESSION: u32 = 5;
    pub const SESSION_TERMINATED: u32 = 6;
    pub const RESUME_REQUEST: u32 = 10;
    pub const RESUME_STATUS: u32 = 11;
    pub const HLA_CALL_REQUEST: u32 = 20;
    pub const HLA_CALL_RESPONSE: u32 = 21;
    pub const HLA_CALLBACK_REQUEST: u32 = 22;
    pub const HLA_CALLBACK_RESPONSE: u32 = 23;
}

/// A sequence number. They run from 0 to 2^31 - 1, and then wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number(pub u32);

impl Number {
    /// No number: nothing has been received yet.
    pub const NONE: Self = Self(1 << 31);

    /// The number that follows.
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1) & !Self::NONE.0)
    }

    /// Whether one who has received up to this number has received `other`.
    pub fn covers(self, other: Self) -> bool {
        self.0 < Self::NONE.0 && self.0.wrapping_sub(other.0) & !Self::NONE.0 < 1 << 30
    }
}

/// A message's header, apart from its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Its own number.
    pub number: Number,
    /// Its session, or zero before there is one.
    pub session: u64,
    /// The last call, callback or response that its sender has received.
    pub received: Number,
    /// Its [`kind`].
    pub kind: u32,
}

impl Header {
    /// Writes the message with this header, and these parts as its payload.
    pub fn write(&self, to: &mut impl Write, payload: &[&[u8]]) -> io::Result<()> {
        let len = HEADER_BYTES + payload.iter().map(|part| part.len()).sum::<usize>();
        let (high, low) = ((self.session >> 32) as u32, self.session as u32);
        let words = [len as u32, self.number.0, high, low, self.received.0, self.kind];
        to.write_all(words.map(u32::to_be_bytes).as_flattened())?;
        payload.iter().try_for_each(|part| to.write_all(part))
    }

    /// The same as bytes.
    pub fn frame(&self, payload: &[&[u8]]) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, payload).expect("a Vec takes all");
        bytes
    }

    /// Reads a message, and replaces `payload` with its payload. Memory grows only as bytes arrive.
    pub fn read(from: &mut impl Read, limit: usize, payload: &mut Vec<u8>) -> io::Result<Self> {
        let mut bytes = [[0; 4]; HEADER_BYTES / 4];
        from.read_exact(bytes.as_flattened_mut())?;
        let [len, number, high, low, received, kind] = bytes.map(u32::from_be_bytes);
        let Some(rest) = (len as usize).checked_sub(HEADER_BYTES).filter(|_| len as usize <= limit)
        else {
            return Err(invalid(format!(
                "a message of {len} bytes is outside the limits of {HEADER_BYTES} to {limit}"
            )));
        };
        payload.clear();
        if from.take(rest as u64).read_to_end(payload)? < rest {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let session = u64::from(high) << 32 | u64::from(low);
        Ok(Self { number: Number(number), session, received: Number(received), kind })
    }
}

/// The error for a peer that does not follow the protocol.
pub(crate) fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// The 32-bit integers that are a control message's whole payload.
pub(crate) fn integers<const N: usize>(payload: &[u8]) -> io::Result<[u32; N]> {
    match payload.as_chunks() {
        (words, []) if words.len() == N => {
            Ok(std::array::from_fn(|index| u32::from_be_bytes(words[index])))
        }
        _ => Err(invalid(format!("a control message has {} bytes, not {}", payload.len(), N * 4))),
    }
}
