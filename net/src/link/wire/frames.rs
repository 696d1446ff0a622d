//! The numbered frames in which one host's messages go to another.
//!
//! | bytes | holds |
//! |---|---|
//! | 0 | the kind of message, or that more of it follows |
//! | 1..5 | the frame's position: the weight of all before it |
//! | 5..9 | the position up to which the sender has read the other direction |

use crate::link::wire::limits::BATCH_BYTES;

const HEADER: usize = 9;
/// Zenoh's low-latency transport does not fragment, and its MTU can be just under 32 KiB.
const BODY: usize = 32_000;
/// What the kernel charges a socket for a segment, besides its bytes.
const OVERHEAD: usize = 1024;
/// The kind of all frames of a message but its last.
const MORE: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Batch = 1,
    Note,
    /// Three readings of the clocks.
    Beat,
    /// The sender has given up the host with this number, for the cause that follows.
    Loss,
}

/// About the room that a message takes in a socket or a queue.
pub(super) fn weight(message: &[u8]) -> usize {
    message.len() + message.len().div_ceil(BODY).max(1) * OVERHEAD
}

/// The host whose loss a frame tells of.
pub(super) fn loss_in(frame: &[u8]) -> Option<usize> {
    frame.get(HEADER).filter(|_| frame[0] == Kind::Loss as u8).map(|&host| host.into())
}

#[derive(Default)]
pub(super) struct Framer {
    pub position: u32,
}

impl Framer {
    pub fn frames(
        &mut self,
        kind: Kind,
        message: &[u8],
        read: u32,
    ) -> impl Iterator<Item = Vec<u8>> {
        let mut rest = Some(message);
        std::iter::from_fn(move || {
            let whole = rest?;
            let (body, tail) = whole.split_at(whole.len().min(BODY));
            rest = (!tail.is_empty()).then_some(tail);
            let kind = [if rest.is_some() { MORE } else { kind as u8 }];
            let frame =
                [&kind[..], &self.position.to_le_bytes(), &read.to_le_bytes(), body].concat();
            self.position = self.position.wrapping_add(weight(body) as u32);
            Some(frame)
        })
    }
}

#[derive(Default)]
pub(super) struct Assembler {
    pub position: u32,
    /// How far the other host has read.
    pub read: u32,
    parts: Vec<u8>,
}

impl Assembler {
    /// Gives `take` the message that `frame` completes, if any.
    pub fn add(
        &mut self,
        frame: &[u8],
        take: impl FnOnce(Kind, &[u8]) -> Result<(), &'static str>,
    ) -> Result<(), &'static str> {
        let (&[kind, a, b, c, d, ref read @ ..], body) =
            frame.split_first_chunk::<HEADER>().ok_or(MALFORMED)?;
        if u32::from_le_bytes([a, b, c, d]) != self.position {
            return Err("some of its messages are missing");
        }
        self.position = self.position.wrapping_add(weight(body) as u32);
        self.read = u32::from_le_bytes(*read);
        if self.parts.len() + body.len() > BATCH_BYTES {
            return Err("it sent a message beyond the limit");
        }
        if kind == MORE {
            self.parts.extend_from_slice(body);
            return Ok(());
        }
        let kinds = [Kind::Batch, Kind::Note, Kind::Beat, Kind::Loss];
        let kind = kinds.into_iter().find(|known| *known as u8 == kind).ok_or(MALFORMED)?;
        if self.parts.is_empty() {
            return take(kind, body);
        }
        self.parts.extend_from_slice(body);
        take(kind, &std::mem::take(&mut self.parts))
    }
}

pub(super) const MALFORMED: &str = "it sent a malformed message";

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn messages_of_any_size_come_whole_across_the_wrap_of_positions() {
        let position = u32::MAX - 40_000;
        let (mut framer, mut assembler) =
            (Framer { position }, Assembler { position, ..Default::default() });
        for length in [0, 1, BODY - 1, BODY, BODY + 1, 2 * BODY, 1_000_000] {
            let (message, mut taken) =
                (Vec::from_iter((0..length).map(|at| (at % 251) as u8)), Vec::new());
            let before = framer.position;
            for frame in framer.frames(Kind::Note, &message, 7) {
                let take = |kind, bytes: &[u8]| {
                    taken.push((kind, bytes.to_vec()));
                    Ok(())
                };
                assembler.add(&frame, take).unwrap();
            }
            assert_eq!(framer.position.wrapping_sub(before) as usize, weight(&message));
            assert_eq!((taken, assembler.read), (vec![(Kind::Note, message)], 7));
        }
    }

    #[test]
    fn missing_or_repeated_frame_is_a_fault() {
        let frames = Vec::from_iter(Framer::default().frames(Kind::Batch, &[0; 3 * BODY], 0));
        for next in [0, 2] {
            let mut assembler = Assembler::default();
            assembler.add(&frames[0], |_, _| unreachable!()).unwrap();
            let added = assembler.add(&frames[next], |_, _| unreachable!());
            assert_eq!(added, Err("some of its messages are missing"));
        }
    }

    #[test]
    fn endless_message_is_refused_at_the_limit() {
        let (message, mut assembler) = (vec![0; BATCH_BYTES + 1], Assembler::default());
        let mut add = |frame: Vec<u8>| assembler.add(&frame, |_, _| unreachable!());
        let added = Framer::default().frames(Kind::Batch, &message, 0).try_for_each(&mut add);
        assert_eq!(added, Err("it sent a message beyond the limit"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_a_whole_header_of_a_known_kind_is_accepted(kind in 0..8_u8, rest: Vec<u8>) {
            let frame = [&[kind, 0, 0, 0, 0], &rest[..]].concat();
            let added = Assembler::default().add(&frame, |_, _| Ok(()));
            prop_assert_eq!(added.is_ok(), kind <= Kind::Loss as u8 && frame.len() >= HEADER);
        }
    }
}
