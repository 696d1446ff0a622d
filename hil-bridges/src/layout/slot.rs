//! The bits that one field takes up in a frame.

use super::{TEXT_CELL_SIZE, TextCell};
use crate::tables::Type;
use pacer_rti::signals::Value;
use serde::Deserialize;

/// The order of a number's bytes in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
    /// Big-endian 16-bit words, least significant word first, as on many Modbus devices.
    WordSwapped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Unsigned,
    Signed,
    /// 1 if any bit is set.
    Flag,
    F32,
    F64,
    /// A [`TextCell`], whose first 64 bits are the nearest `f64`.
    Text,
}

/// `width` bits, `shift` above the least significant, of the `size`-byte word at byte `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub at: u32,
    pub size: u8,
    pub shift: u8,
    pub width: u8,
    pub order: ByteOrder,
    pub encoding: Encoding,
}

/// Runs `$body` with `$word` as the integer type of the slot's size, where the machine has one.
macro_rules! with_word {
    ($slot:expr, $word:ident => $body:expr, else $general:expr) => {
        match ($slot.size, $slot.order != ByteOrder::WordSwapped) {
            (1, _) => {
                type $word = u8;
                $body
            }
            (2, _) => {
                type $word = u16;
                $body
            }
            (4, true) => {
                type $word = u32;
                $body
            }
            (8, true) => {
                type $word = u64;
                $body
            }
            _ => $general,
        }
    };
}

impl Slot {
    pub fn new(at: usize, kind: Type, order: ByteOrder) -> Self {
        use Encoding::{Signed, Unsigned};
        let (width, encoding): (u8, _) = match kind {
            Type::Bool => (1, Unsigned),
            Type::U8 => (8, Unsigned),
            Type::I8 => (8, Signed),
            Type::U16 => (16, Unsigned),
            Type::I16 => (16, Signed),
            Type::U24 => (24, Unsigned),
            Type::I24 => (24, Signed),
            Type::U32 => (32, Unsigned),
            Type::I32 => (32, Signed),
            Type::U64 => (64, Unsigned),
            Type::I64 => (64, Signed),
            Type::F32 => (32, Encoding::F32),
            Type::F64 => (64, Encoding::F64),
        };
        Self { at: at as u32, size: width.div_ceil(8), shift: 0, width, order, encoding }
    }

    /// A place in the row of numbers that the joystick driver presents as a frame.
    pub fn column(column: usize) -> Self {
        Self::new(column * 8, Type::F64, ByteOrder::Little)
    }

    /// The cell for a column in a line of text.
    pub fn text_column(column: usize) -> Self {
        let float = Self::new(column * TEXT_CELL_SIZE, Type::F64, ByteOrder::Little);
        Self { size: TEXT_CELL_SIZE as u8, encoding: Encoding::Text, ..float }
    }

    pub fn start(self) -> usize {
        self.at as usize
    }

    pub fn end(self) -> usize {
        self.start() + usize::from(self.size)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.encoding, Encoding::Unsigned | Encoding::Signed | Encoding::Flag)
    }

    /// The least and greatest numbers that fit. Above 53 bits, the greatest is rounded up.
    pub fn range(self) -> (f64, f64) {
        match self.encoding {
            Encoding::Unsigned => (0.0, self.mask() as f64),
            Encoding::Signed => (-((self.mask() / 2 + 1) as f64), (self.mask() / 2) as f64),
            Encoding::Flag => (0.0, 1.0),
            Encoding::F32 => (f32::MIN.into(), f32::MAX.into()),
            Encoding::F64 | Encoding::Text => (f64::MIN, f64::MAX),
        }
    }

    /// Each byte's place in the frame, from the least significant up.
    fn places(self) -> impl Iterator<Item = usize> {
        (0..usize::from(self.size)).map(move |rank| match self.order {
            ByteOrder::Little => self.start() + rank,
            ByteOrder::WordSwapped if self.size > 1 => self.start() + (rank ^ 1),
            _ => self.end() - 1 - rank,
        })
    }

    /// Each byte's place in the frame, and the part of `bits` that lies there.
    pub fn spread(self, bits: u64) -> impl Iterator<Item = (usize, u8)> {
        self.places().zip((u128::from(bits & self.mask()) << self.shift).to_le_bytes())
    }

    #[inline]
    #[allow(clippy::useless_conversion, reason = "only for the widest word")]
    pub fn read(self, frame: &[u8]) -> u64 {
        let little = self.order == ByteOrder::Little;
        self.mask()
            & with_word!(self, Word => {
                let bytes = *frame[self.start()..].first_chunk().expect("the length was checked");
                let word = if little { Word::from_le_bytes(bytes) } else { Word::from_be_bytes(bytes) };
                u64::from(word >> self.shift)
            }, else {
                let bytes = self.places().enumerate();
                let word: u128 = bytes.map(|(rank, at)| u128::from(frame[at]) << (8 * rank)).sum();
                (word >> self.shift) as u64
            })
    }

    /// Writes into bits that are still zero.
    #[inline]
    pub fn write(self, frame: &mut [u8], bits: u64) {
        let little = self.order == ByteOrder::Little;
        with_word!(self, Word => {
            let bytes = frame[self.start()..].first_chunk_mut().expect("the length was checked");
            let word = ((bits & self.mask()) << self.shift) as Word;
            let word = if little { word.to_le() } else { word.to_be() };
            *bytes = (Word::from_ne_bytes(*bytes) | word).to_ne_bytes();
        }, else self.spread(bits).for_each(|(at, byte)| frame[at] |= byte))
    }

    #[inline]
    fn extend_sign(self, bits: u64) -> i64 {
        let unused_bits = 64 - self.width;
        ((bits << unused_bits) as i64) >> unused_bits
    }

    /// The exact value of an integer or text slot, whose `bits` were read from `frame`.
    #[inline]
    pub fn decode_exact(self, frame: &[u8], bits: u64) -> Value {
        match self.encoding {
            Encoding::Text => self.read_text(frame),
            Encoding::Signed => Value::I64(self.extend_sign(bits)),
            Encoding::Flag => Value::U64((bits != 0).into()),
            _ => Value::U64(bits),
        }
    }

    #[inline(never)]
    fn read_text(self, frame: &[u8]) -> Value {
        let bytes = frame[self.start()..].first_chunk().expect("the length was checked");
        TextCell::from_bytes(bytes).to_value()
    }

    /// Writes to an integer or text slot. The `f64` nearest to `integer` must be within [`Self::range`].
    pub fn write_integer(self, frame: &mut [u8], integer: i128) {
        let mask = i128::from(self.mask());
        let limited = match self.encoding {
            Encoding::Text => {
                let cell = TextCell::from_integer(integer).to_bytes();
                return frame[self.start()..self.end()].copy_from_slice(&cell);
            }
            Encoding::Signed => integer.clamp(-(mask / 2) - 1, mask / 2),
            _ => integer.min(mask),
        };
        self.write(frame, limited as u64);
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self.encoding {
            Encoding::Unsigned => bits as f64,
            Encoding::Signed => self.extend_sign(bits) as f64,
            Encoding::Flag => (bits != 0).into(),
            Encoding::F32 => f32::from_bits(bits as u32).into(),
            Encoding::F64 | Encoding::Text => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest number, which must be within [`Self::range`].
    #[inline]
    pub fn encode(self, number: f64) -> u64 {
        // `f64::round` is a library call on baseline x86-64; this and truncation give the same.
        let nudged = number + 0.5_f64.next_down().copysign(number);
        match self.encoding {
            Encoding::Unsigned | Encoding::Flag => (nudged as u64).min(self.mask()),
            Encoding::Signed => (nudged as i64).min((self.mask() / 2) as i64) as u64 & self.mask(),
            Encoding::F32 => (number as f32).to_bits().into(),
            Encoding::F64 | Encoding::Text => number.to_bits(),
        }
    }
}
