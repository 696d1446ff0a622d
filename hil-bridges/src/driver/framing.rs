//! Finds frames in a stream of bytes, and marks them in one.

use super::Sink;
use super::lines::{LineParser, format_line};
use crate::Message;
use crate::layout::{Layout, Reject, TEXT_CELL_SIZE};

// RFC 1055.
const END: u8 = 0xC0;
const ESC: u8 = 0xDB;
const ESC_END: u8 = 0xDC;
const ESC_ESC: u8 = 0xDD;

/// The longest line of text that is read.
const LONGEST_LINE: usize = 8192;

/// How frames are told apart on a serial line.
#[derive(Clone, Debug)]
pub enum Framer {
    /// By their sync bytes, length and checksum.
    Fixed,
    /// Consistent overhead byte stuffing, each frame ending in a zero.
    Cobs,
    /// RFC 1055.
    Slip,
    /// Lines of numbers.
    Lines {
        /// Written between numbers.
        separator: char,
        /// The most decimal places written.
        decimals: usize,
        /// A line that starts with the `n`th of these has the id `n + 1`, and any other the id 0.
        prefixes: Vec<String>,
    },
}

impl Framer {
    /// Room for any of these messages once it is framed.
    pub(super) fn longest_on_wire(&self, messages: &[Message]) -> usize {
        let longest = messages.iter().map(|message| message.layout.length()).max().unwrap_or(0);
        match self {
            Self::Lines { .. } => LONGEST_LINE,
            _ => 2 * longest + 4,
        }
    }

    /// Frames `frame` into `wire`, which is empty.
    pub(super) fn encode(&self, id: u32, frame: &[u8], wire: &mut Vec<u8>) {
        match self {
            Self::Fixed => wire.extend(frame),
            Self::Cobs => {
                wire.resize(cobs::max_encoding_length(frame.len()), 0);
                let length = cobs::encode(frame, wire);
                wire.truncate(length);
                wire.push(0);
            }
            Self::Slip => {
                wire.push(END);
                for &byte in frame {
                    match byte {
                        END => wire.extend([ESC, ESC_END]),
                        ESC => wire.extend([ESC, ESC_ESC]),
                        _ => wire.push(byte),
                    }
                }
                wire.push(END);
            }
            Self::Lines { separator, decimals, prefixes } => {
                let prefix = id.checked_sub(1).map_or("", |index| &prefixes[index as usize]);
                format_line(prefix, frame, *separator, *decimals, wire);
            }
        }
    }
}

fn unescape(escaped: &[u8], frame: &mut Vec<u8>) -> Option<u32> {
    frame.clear();
    let mut bytes = escaped.iter();
    while let Some(&byte) = bytes.next() {
        frame.push(match byte {
            ESC => match *bytes.next()? {
                ESC_END => END,
                ESC_ESC => ESC,
                _ => return None,
            },
            _ => byte,
        });
    }
    Some(0)
}

/// The receiving half of a [`Framer`].
pub(super) struct Splitter {
    layouts: Vec<Layout>,
    pending: Vec<u8>,
    limit: usize,
    decoded: Vec<u8>,
    line_parser: Option<LineParser>,
    /// Bytes are being skipped up to the next frame, and that has been counted.
    skipping: bool,
}

impl Splitter {
    pub fn new(framer: &Framer, incoming: &[Message]) -> Self {
        let limit = framer.longest_on_wire(incoming);
        let line_parser = match framer {
            Framer::Lines { separator, prefixes, .. } => {
                Some(LineParser::new(*separator, prefixes, incoming))
            }
            _ => None,
        };
        Self {
            line_parser,
            layouts: incoming.iter().map(|message| message.layout.clone()).collect(),
            pending: Vec::with_capacity(limit),
            limit,
            decoded: Vec::with_capacity(limit.div_ceil(2) * TEXT_CELL_SIZE),
            // The end of a line looks like a whole one: "1250" may be heard as "50".
            skipping: matches!(framer, Framer::Lines { .. }),
        }
    }

    pub fn feed(&mut self, framer: &Framer, mut bytes: &[u8], sink: &mut dyn Sink) {
        let delimiters: &[u8] = match framer {
            _ if self.layouts.is_empty() => return,
            Framer::Cobs => &[0],
            Framer::Slip => &[END],
            Framer::Lines { .. } => b"\r\n",
            Framer::Fixed => {
                while !bytes.is_empty() {
                    let (now, later) =
                        bytes.split_at(bytes.len().min(self.limit - self.pending.len()));
                    self.pending.extend(now);
                    self.split_fixed(sink);
                    bytes = later;
                }
                return;
            }
        };
        for byte in bytes {
            if delimiters.contains(byte) {
                if !std::mem::take(&mut self.skipping) && !self.pending.is_empty() {
                    self.deliver(framer, sink);
                }
                self.pending.clear();
            } else if self.pending.len() < self.limit {
                self.pending.push(*byte);
            } else {
                self.skip(Reject::Framing, sink);
            }
        }
    }

    fn skip(&mut self, why: Reject, sink: &mut dyn Sink) {
        if !std::mem::replace(&mut self.skipping, true) {
            sink.reject(why);
        }
    }

    fn deliver(&mut self, framer: &Framer, sink: &mut dyn Sink) {
        if let Some(parser) = &mut self.line_parser {
            return parser.parse_line(&self.pending, &mut self.decoded, sink);
        }
        let id = match framer {
            Framer::Slip => unescape(&self.pending, &mut self.decoded),
            _ => {
                // The delimiter lets the decoder tell a frame that was cut short.
                self.decoded.clear();
                self.decoded.extend(self.pending.iter().chain(&[0]));
                let length = cobs::decode_in_place(&mut self.decoded).ok();
                length.map(|length| self.decoded.truncate(length)).and(Some(0))
            }
        };
        match id {
            Some(id) => sink.frame(id, &self.decoded),
            None => sink.reject(Reject::Framing),
        }
    }

    /// Takes every frame from the front of `pending`, moving on by one byte where there is none.
    fn split_fixed(&mut self, sink: &mut dyn Sink) {
        let mut start = 0;
        while start < self.pending.len() {
            let rest = &self.pending[start..];
            let (mut found, mut incomplete, mut why) = (None, false, Reject::Framing);
            for layout in self.layouts.iter().filter(|layout| !layout.excludes(rest)) {
                match rest.get(..layout.length()).map(|frame| layout.check(frame).map(|()| frame)) {
                    Some(Ok(frame)) => found = Some(frame),
                    Some(Err(reject)) => why = reject,
                    None => incomplete = true,
                }
            }
            match found {
                Some(frame) => {
                    sink.frame(0, frame);
                    start += frame.len();
                    self.skipping = false;
                }
                None if incomplete => break,
                None => {
                    self.skip(why, sink);
                    start += 1;
                }
            }
        }
        self.pending.drain(..start);
    }
}
