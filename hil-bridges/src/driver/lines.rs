//! Lines of numbers. A line is presented as a frame with one cell for each column.

use super::Sink;
use crate::Message;
use crate::layout::{Layout, Reject, TEXT_CELL_SIZE, TextCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

/// The characters that end a label.
const LABEL_ENDS: [char; 2] = [':', '='];

/// The number of consecutive lines that replace labels seen only once, such as a boot message's.
const RELABEL_LINE_COUNT: u32 = 4;

/// Writes `frame` to `wire`, which is empty.
pub fn format_line(
    prefix: &str,
    frame: &[u8],
    separator: char,
    decimals: usize,
    wire: &mut Vec<u8>,
) {
    wire.extend(prefix.bytes());
    for bytes in frame.as_chunks().0 {
        if !wire.is_empty() {
            wire.extend(separator.encode_utf8(&mut [0; 4]).bytes());
        }
        let cell = TextCell::from_bytes(bytes);
        match cell.to_large_integer() {
            Some(integer) => write!(wire, "{integer}").expect("a vector takes any write"),
            None => format_float(cell.nearest, decimals, wire),
        }
    }
    wire.push(b'\n');
}

/// Writes no exponent and no needless zeros, so that `parseInt` and `parseFloat` both read it.
fn format_float(number: f64, decimals: usize, wire: &mut Vec<u8>) {
    let start = wire.len();
    write!(wire, "{number:.decimals$}").expect("a vector takes any write");
    if decimals > 0 {
        while wire.pop_if(|byte| *byte == b'0').is_some() {}
        wire.pop_if(|byte| *byte == b'.');
    }
    if wire[start..] == *b"-0" {
        wire.remove(start);
    }
}

/// Keeps one message to one set of labels, each set being known by its hash.
#[derive(Default)]
struct LabelGuard {
    expected: Option<u64>,
    /// Whether two consecutive lines had the expected labels.
    is_confirmed: bool,
    previous: u64,
    /// The number of consecutive lines that had the `previous` labels.
    line_count: u32,
}

impl LabelGuard {
    /// Returns whether a line with `labels` is accepted, or `None` for the first line. Lines whose
    /// labels alternate from the start are all rejected, as nothing says which the mapping means.
    fn check_labels(&mut self, labels: u64) -> Option<bool> {
        self.line_count =
            if labels == self.previous { self.line_count.saturating_add(1) } else { 1 };
        self.previous = labels;
        let Some(expected) = self.expected else {
            self.expected = Some(labels);
            return None;
        };
        let required_count = if labels == expected { 2 } else { RELABEL_LINE_COUNT };
        if !self.is_confirmed && self.line_count >= required_count {
            (self.expected, self.is_confirmed) = (Some(labels), true);
        }
        Some(self.is_confirmed && self.expected == Some(labels))
    }
}

struct LineMessage {
    id: u32,
    layout: Layout,
    labels: LabelGuard,
}

/// Turns received lines into frames.
pub struct LineParser {
    separator: char,
    prefixes: Vec<String>,
    messages: Vec<LineMessage>,
}

impl LineParser {
    pub fn new(separator: char, prefixes: &[String], incoming: &[Message]) -> Self {
        let messages = incoming.iter().map(|message| LineMessage {
            id: message.id,
            layout: message.layout.clone(),
            labels: LabelGuard::default(),
        });
        Self { separator, prefixes: prefixes.to_vec(), messages: messages.collect() }
    }

    /// Reads `1.5, 2`, `PREFIX 1.5 2` or `angle:1.5 speed:2`, using `frame` as its buffer.
    pub fn parse_line(&mut self, line: &[u8], frame: &mut Vec<u8>, sink: &mut dyn Sink) {
        let Ok(line) = str::from_utf8(line) else { return sink.reject(Reject::Framing) };
        let line = line.trim();
        let first_word = line.split(|character| self.is_word_end(character)).next().unwrap_or("");
        let word_index = self.prefixes.iter().position(|prefix| prefix == first_word);
        if let Some(index) = word_index.filter(|_| !first_word.ends_with(LABEL_ENDS)) {
            let columns = line[first_word.len()..].trim_start();
            let columns =
                columns.strip_prefix(|character| self.is_separator(character)).unwrap_or(columns);
            return self.deliver_columns(index as u32 + 1, columns, frame, sink);
        }
        let accepts_unprefixed = self.messages.iter().any(|message| message.id == 0);
        let mut next =
            self.find_label(line).filter(|label| label.start == 0 || !accepts_unprefixed);
        if next.is_none() {
            return self.deliver_columns(0, line, frame, sink);
        }
        // Each label that is a prefix starts a frame, which ends at the next such label.
        let mut rest = line;
        while let Some(label) = next {
            rest = &rest[label.end..];
            next = self.find_label(rest);
            let columns = &rest[..next.map_or(rest.len(), |label| label.start)];
            self.deliver_columns(label.id, columns.trim(), frame, sink);
        }
    }

    fn is_separator(&self, character: char) -> bool {
        character == self.separator || character == ',' || character == ';'
    }

    fn is_word_end(&self, character: char) -> bool {
        self.is_separator(character) || character.is_whitespace()
    }

    /// The first label in `text` that is the prefix of an incoming message.
    fn find_label(&self, text: &str) -> Option<Label> {
        let mut start = 0;
        for word in text.split_inclusive(|character| self.is_word_end(character)) {
            if let Some((name, _)) = word.rsplit_once(LABEL_ENDS) {
                let has_name = |message: &&LineMessage| {
                    let prefix =
                        message.id.checked_sub(1).map(|index| &self.prefixes[index as usize]);
                    prefix.is_some_and(|prefix| prefix.trim_end_matches(LABEL_ENDS) == name)
                };
                if let Some(message) = self.messages.iter().find(has_name) {
                    return Some(Label { id: message.id, start, end: start + name.len() + 1 });
                }
            }
            start += word.len();
        }
        None
    }

    /// Fills `frame` with the numbers in `columns`, and returns a hash of their labels.
    fn parse_columns(&self, columns: &str, frame: &mut Vec<u8>) -> Option<u64> {
        let columns =
            columns.strip_suffix(|character| self.is_separator(character)).unwrap_or(columns);
        let mut labels = DefaultHasher::new();
        frame.clear();
        for cell in
            columns.split(|character| self.is_separator(character) && !character.is_whitespace())
        {
            let length_before = frame.len();
            for word in cell.split_whitespace() {
                let (label, number) = word.rsplit_once(LABEL_ENDS).unwrap_or(("", word));
                // The start of a time of day, as in `12:30:05`, is no label.
                if label.contains(char::is_alphabetic) {
                    (frame.len(), label).hash(&mut labels);
                }
                if !number.is_empty() {
                    frame.extend(TextCell::parse_number(number)?.to_bytes());
                }
            }
            // Passing over an empty cell would move the later columns.
            if frame.len() == length_before {
                return None;
            }
        }
        Some(labels.finish())
    }

    fn deliver_columns(
        &mut self,
        id: u32,
        columns: &str,
        frame: &mut Vec<u8>,
        sink: &mut dyn Sink,
    ) {
        let Some(labels) = self.parse_columns(columns, frame) else {
            return sink.reject(Reject::Framing);
        };
        let mut cause = Reject::Unknown;
        for message in self.messages.iter_mut().filter(|message| message.id == id) {
            match message.layout.check(frame) {
                Ok(()) => {
                    return match message.labels.check_labels(labels) {
                        // Without a prefix, only the next line shows whether the labels alternate.
                        None if id == 0 && labels != DefaultHasher::new().finish() => {}
                        None | Some(true) => sink.frame(id, frame),
                        Some(false) => sink.reject(Reject::Labels),
                    };
                }
                Err(Reject::Length { expected, got }) => {
                    let [expected, got] = [expected, got].map(|length| length / TEXT_CELL_SIZE);
                    cause = Reject::Length { expected, got };
                }
                Err(_) => {}
            }
        }
        sink.reject(cause);
    }
}

/// A label that selects a message, and its byte range including the `:` or `=`.
#[derive(Clone, Copy)]
struct Label {
    id: u32,
    start: usize,
    end: usize,
}
