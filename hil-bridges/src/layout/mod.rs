//! Packs numbers into frames and unpacks them, without allocating.

mod checksum;
mod counter;
mod slot;
mod text_cell;

pub use checksum::Algorithm;
pub(crate) use checksum::Checksum;
pub(crate) use counter::{Counter, CounterTracker};
use pacer_rti::signals::Value;
pub use slot::ByteOrder;
pub(crate) use slot::{Encoding, Slot};
use std::net::SocketAddr;
use std::ops::RangeInclusive;
pub(crate) use text_cell::{TEXT_CELL_SIZE, TextCell};

/// Why a frame from a device was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Reject {
    #[error("its id or constants match no message")]
    Unknown,
    #[error("its length is {got}, not {expected}")]
    Length { expected: usize, got: usize },
    #[error("its checksum is {got:#x}, not {expected:#x}")]
    Checksum { expected: u64, got: u64 },
    #[error("its counter has not moved")]
    Repeated,
    #[error("its counter is {count}, which is behind {newest}")]
    Reordered { count: u64, newest: u64 },
    #[error("a value in it is not a number")]
    NotANumber,
    #[error("its framing is broken")]
    Framing,
    #[error("the device answered with exception {0}")]
    Exception(u8),
    #[error("the device did not answer")]
    NoAnswer,
    #[error("its {0} is not that of the request")]
    Mismatch(&'static str),
    #[error("it may answer a request that timed out; raise `timeout` if the device is slow")]
    Late,
    #[error(
        "its labels differ from another line's; give each label a [[bridge.message]] with `prefix`"
    )]
    Labels,
    #[error("its sender {0} is not the device; to accept it, add \"{host}\" to `accept_from`", host = .0.ip())]
    Sender(SocketAddr),
    #[error("nothing listens at `send_to`, {0}")]
    Unreachable(SocketAddr),
    #[error("the bus reported an error")]
    Bus,
}

/// A signal's place and scaling.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub slot: Slot,
    pub scale: f64,
    pub offset: f64,
    /// Limits of the result: in federation units for an input, in device units for an output.
    pub limits: (f64, f64),
    /// Whether integers bypass the conversion to `f64`: the field is an unscaled integer or text.
    pub is_exact: bool,
}

/// Bits that identify a frame: a constant, an id or a multiplexor.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selector {
    pub slot: Slot,
    /// An outgoing frame carries the first of these.
    pub values: Vec<RangeInclusive<u64>>,
}

impl Selector {
    pub fn equal_to(slot: Slot, bits: u64) -> Self {
        Self { slot, values: Vec::from_iter(std::iter::once(bits..=bits)) }
    }

    pub fn first(&self) -> u64 {
        self.values.first().map_or(0, |range| *range.start())
    }

    pub fn admits(&self, bits: u64) -> bool {
        self.values.iter().any(|range| range.contains(&bits))
    }
}

/// Where everything is in one kind of frame.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(crate) length: usize,
    /// Whether an incoming frame may go on past `length`.
    pub(crate) open_ended: bool,
    pub(crate) fields: Vec<Field>,
    pub(crate) selectors: Vec<Selector>,
    pub(crate) counter: Option<Counter>,
    pub(crate) checksums: Vec<Checksum>,
}

/// `f64::clamp` without its assertion. A NaN passes through.
#[inline]
pub(crate) fn clamp(value: f64, (min, max): (f64, f64)) -> f64 {
    let value = if value < min { min } else { value };
    if value > max { max } else { value }
}

impl Layout {
    /// The frame's size in bytes.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Whether these bytes, which may be only the start of a frame, rule this layout out.
    pub(crate) fn excludes(&self, start: &[u8]) -> bool {
        let visible = self.selectors.iter().filter(|it| it.slot.end() <= start.len());
        visible.into_iter().any(|it| !it.admits(it.slot.read(start)))
    }

    /// Checks a frame's constants, length and checksums.
    pub fn check(&self, frame: &[u8]) -> Result<(), Reject> {
        if self.excludes(frame) {
            return Err(Reject::Unknown);
        }
        if frame.len() < self.length || frame.len() > self.length && !self.open_ended {
            return Err(Reject::Length { expected: self.length, got: frame.len() });
        }
        self.checksums.iter().try_for_each(|checksum| {
            let (expected, got) = (checksum.of(frame), checksum.slot.read(frame));
            if expected == got { Ok(()) } else { Err(Reject::Checksum { expected, got }) }
        })
    }

    /// Checks an incoming frame and reads its signals, in federation units and within their limits.
    /// An integer field with scale 1 and offset 0 gives an exact integer, and any other a float.
    ///
    /// Returns whether a value was clamped to a limit. After an error, `values` is unspecified.
    pub fn unpack(&self, frame: &[u8], values: &mut [Value]) -> Result<bool, Reject> {
        self.check(frame)?;
        let (mut is_finite, mut is_saturated) = (true, false);
        for (field, value) in self.fields.iter().zip(values) {
            let bits = field.slot.read(frame);
            let number = field.slot.decode(bits);
            let scaled = number * field.scale + field.offset;
            let limited = clamp(scaled, field.limits);
            *value = if field.is_exact && limited == scaled {
                field.slot.decode_exact(frame, bits)
            } else {
                Value::F64(limited)
            };
            is_finite &= number.is_finite();
            is_saturated |= limited != scaled;
        }
        if is_finite { Ok(is_saturated) } else { Err(Reject::NotANumber) }
    }

    /// Builds the `sequence`th outgoing frame at the start of `buffer`, saturating each value at its
    /// limits. There is no frame if a value is NaN. An integer is written exactly to an integer
    /// field with scale 1 and offset 0.
    ///
    /// # Panics
    /// If `buffer` is shorter than [`Self::length`].
    pub fn pack<'a>(
        &self,
        values: &[impl Copy + Into<Value>],
        sequence: u64,
        buffer: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let frame = &mut buffer[..self.length];
        frame.fill(0);
        for (field, value) in self.fields.iter().zip(values) {
            let value: Value = (*value).into();
            let float = value.to_f64();
            if float.is_nan() {
                return None;
            }
            let number = clamp((float - field.offset) / field.scale, field.limits);
            match value.to_integer() {
                Some(integer) if field.is_exact && number == float => {
                    field.slot.write_integer(frame, integer)
                }
                _ => field.slot.write(frame, field.slot.encode(number)),
            }
        }
        for selector in &self.selectors {
            selector.slot.write(frame, selector.first());
        }
        if let Some(counter) = self.counter {
            counter.slot.write(frame, sequence % counter.modulus);
        }
        for checksum in &self.checksums {
            let sum = checksum.of(frame);
            checksum.slot.write(frame, sum);
        }
        Some(frame)
    }
}
