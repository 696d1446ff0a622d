//! Protobuf messages, read and written by field number.
//!
//! The protocol has some 500 message types, nearly all a few handles and byte strings. Each is
//! described once, by the line of `services` that reads or writes it, and prost codes the keys and
//! integers. Its derived types own their fields: with them a reflection took three times the
//! instructions and a copy of each value, and a call could claim 32 times its size in memory.

use crate::limits;
use pacer_rti::{Error, Exception, Result};
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

#[cold]
pub(crate) fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(Exception::RTIinternalError, format_args!("the call is malformed: {cause}"))
}

/// A field's value. A field that is absent reads as zero, or as empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field<'a> {
    /// The value of an integer, a bool or an enumeration.
    pub integer: u64,
    /// The value of a string, of bytes or of a message.
    pub bytes: &'a [u8],
}

impl<'a> Field<'a> {
    /// A whole message.
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { integer: 0, bytes }
    }

    /// Each value of a repeated field.
    pub fn all<T: Get<'a>>(self, number: u32) -> Result<Vec<T>> {
        let (mut all, mut rest) = (Vec::new(), self.bytes);
        while !rest.is_empty() {
            match split(&mut rest)? {
                (other, _) if other != number => {}
                _ if all.len() == limits::ENTRIES => {
                    return Err(malformed(format_args!("a set has over {} members", all.len())));
                }
                (_, field) => all.push(T::from_field(field)?),
            }
        }
        Ok(all)
    }

    /// Fields `first` and on. If one comes twice, the last counts.
    #[inline]
    fn pick<const N: usize>(self, first: u32) -> Result<[Self; N]> {
        let (mut picked, mut rest) = ([Self::default(); N], self.bytes);
        while !rest.is_empty() {
            let (number, field) = split(&mut rest)?;
            if let Some(place) = picked.get_mut(number.wrapping_sub(first) as usize) {
                *place = field;
            }
        }
        Ok(picked)
    }

    /// The value of a field.
    #[inline]
    pub fn get<T: Get<'a>>(self, number: u32) -> Result<T> {
        let [field] = self.pick(number)?;
        T::from_field(field)
    }

    /// The members of a field that is a set: a message with one repeated field.
    pub fn set<T: Get<'a>>(self, number: u32) -> Result<Vec<T>> {
        self.get::<Self>(number)?.all(1)
    }

    /// The number and the value of a message that is one `oneof`.
    pub fn chosen(self) -> Result<(u32, Self)> {
        let mut rest = self.bytes;
        loop {
            let chosen = split(&mut rest)?;
            if rest.is_empty() {
                return Ok(chosen);
            }
        }
    }
}

#[inline(always)]
fn split<'a>(rest: &mut &'a [u8]) -> Result<(u32, Field<'a>)> {
    let (number, wire_type) = decode_key(rest).map_err(malformed)?;
    let (integer, len) = match wire_type {
        WireType::Varint => (decode_varint(rest).map_err(malformed)?, 0),
        WireType::LengthDelimited => (0, decode_varint(rest).map_err(malformed)?),
        WireType::SixtyFourBit => (0, 8),
        WireType::ThirtyTwoBit => (0, 4),
        WireType::StartGroup | WireType::EndGroup => return Err(malformed("it has a group")),
    };
    let bytes =
        rest.split_off(..len as usize).ok_or_else(|| malformed("a field runs past its end"))?;
    Ok((number, Field { integer, bytes }))
}

/// What can be read from a field.
pub trait Get<'a>: Sized {
    /// Reads it.
    fn from_field(field: Field<'a>) -> Result<Self>;
}

/// What can be written as a field.
pub trait Put {
    /// Writes it as field `number` of `message`.
    fn put(&self, number: u32, message: &mut Vec<u8>);

    /// The size of the byte strings in it. With room for their length, they are not moved again.
    fn bulk(&self) -> usize {
        0
    }
}

impl<'a> Get<'a> for Field<'a> {
    fn from_field(field: Field<'a>) -> Result<Self> {
        Ok(field)
    }
}

impl<'a> Get<'a> for &'a [u8] {
    fn from_field(field: Field<'a>) -> Result<Self> {
        Ok(field.bytes)
    }
}

impl<'a> Get<'a> for &'a str {
    fn from_field(field: Field<'a>) -> Result<Self> {
        str::from_utf8(field.bytes).map_err(malformed)
    }
}

impl Get<'_> for u64 {
    fn from_field(field: Field<'_>) -> Result<Self> {
        Ok(field.integer)
    }
}

impl Get<'_> for bool {
    fn from_field(field: Field<'_>) -> Result<Self> {
        Ok(field.integer != 0)
    }
}

/// The entry of a map.
impl<'a, K: Get<'a>, V: Get<'a>> Get<'a> for (K, V) {
    fn from_field(field: Field<'a>) -> Result<Self> {
        let [key, value] = field.pick(1)?;
        Ok((K::from_field(key)?, V::from_field(value)?))
    }
}

impl Put for u64 {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        encode_key(number, WireType::Varint, message);
        encode_varint(*self, message);
    }
}

impl Put for bool {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        u64::from(*self).put(number, message);
    }
}

impl Put for f64 {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        prost::encoding::double::encode(number, self, message);
    }
}

impl Put for [u8] {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        encode_key(number, WireType::LengthDelimited, message);
        encode_varint(self.len() as u64, message);
        message.extend_from_slice(self);
    }

    fn bulk(&self) -> usize {
        self.len()
    }
}

impl Put for Vec<u8> {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        self[..].put(number, message);
    }

    fn bulk(&self) -> usize {
        self.len()
    }
}

impl Put for str {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        self.as_bytes().put(number, message);
    }
}

impl Put for String {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        self.as_str().put(number, message);
    }
}

impl Put for () {
    fn put(&self, _: u32, _: &mut Vec<u8>) {}
}

impl<T: Put + ?Sized> Put for &T {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        (**self).put(number, message);
    }

    fn bulk(&self) -> usize {
        (**self).bulk()
    }
}

impl<T: Put> Put for Option<T> {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(number, message));
    }
}

/// A message whose fields are numbered from 1.
pub struct Message<'a>(pub &'a [&'a dyn Put]);

impl Put for Message<'_> {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        nest(number, self.bulk(), message, |message| {
            (1..).zip(self.0).for_each(|(number, field)| field.put(number, message));
        });
    }

    fn bulk(&self) -> usize {
        self.0.iter().map(|field| field.bulk()).sum()
    }
}

/// Writes a message of at least `bulk` bytes as field `number`.
#[inline]
fn nest(number: u32, bulk: usize, message: &mut Vec<u8>, fields: impl FnOnce(&mut Vec<u8>)) {
    encode_key(number, WireType::LengthDelimited, message);
    let prefix = message.len();
    encode_varint(bulk as u64, message);
    let start = message.len();
    fields(message);
    let len = message.len() - start;
    let missing = prost::length_delimiter_len(len) - (start - prefix);
    if missing > 0 {
        message.splice(start..start, std::iter::repeat_n(0, missing));
    }
    encode_varint(len as u64, &mut &mut message[prefix..]);
}

/// Writes a message whose one field is `bytes`, as handles and times are.
#[inline]
pub(crate) fn put_opaque(bytes: &[u8], number: u32, message: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, message);
    encode_varint((1 + prost::length_delimiter_len(bytes.len()) + bytes.len()) as u64, message);
    bytes.put(1, message);
}

/// A repeated field.
pub struct Repeated<I>(pub I);

impl<I: IntoIterator<Item: Put> + Clone> Put for Repeated<I> {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        self.0.clone().into_iter().for_each(|item| item.put(number, message));
    }
}

/// A message with one repeated field.
#[derive(Clone)]
pub struct Set<I>(pub I);

impl<I: IntoIterator<Item: Put> + Clone> Put for Set<I> {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        nest(number, self.bulk(), message, |message| Repeated(self.0.clone()).put(1, message));
    }

    fn bulk(&self) -> usize {
        self.0.clone().into_iter().map(|item| item.bulk()).sum()
    }
}

impl<A: Put, B: Put> Put for (A, B) {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        nest(number, self.bulk(), message, |message| {
            self.0.put(1, message);
            self.1.put(2, message);
        });
    }

    fn bulk(&self) -> usize {
        self.0.bulk() + self.1.bulk()
    }
}

impl<A: Put, B: Put, C: Put> Put for (A, B, C) {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        Message(&[&self.0, &self.1, &self.2]).put(number, message);
    }
}

/// A request or a response: a message with the one field `number`, which holds `fields`.
pub fn envelope(number: u32, fields: &[&dyn Put]) -> Vec<u8> {
    let mut message = Vec::with_capacity(192);
    Message(fields).put(number, &mut message);
    message
}
