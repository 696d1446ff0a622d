//! The encodings as types, which generated code composes: `Variable<Be<f64>>` encodes a `Vec<f64>`.

use crate::types::{ArrayEncoding, Number, Scalar};
use crate::wire::{Reader, WireError, Writer};
use std::marker::PhantomData;

type Result<T = ()> = std::result::Result<T, WireError>;

/// A way to encode a Rust type. A generated record or enumerated type is its own encoding.
pub trait Encoding {
    /// The Rust type.
    type Value;
    /// A value starts at a multiple of this.
    const ALIGNMENT: usize;
    /// No value is smaller.
    const MIN_SIZE: usize;

    /// The default value.
    fn zero() -> Self::Value;
    /// Writes a value as a part of another.
    fn write(value: &Self::Value, writer: &mut Writer) -> Result;
    /// Reads a value as a part of another, into the memory that `value` has. An error leaves it
    /// half written.
    fn read_into(value: &mut Self::Value, reader: &mut Reader) -> Result;

    /// Reads a new value as a part of another.
    #[inline]
    fn read(reader: &mut Reader) -> Result<Self::Value> {
        let mut value = Self::zero();
        Self::read_into(&mut value, reader).map(|()| value)
    }

    /// Writes the elements of an array.
    #[inline]
    fn write_all(values: &[Self::Value], writer: &mut Writer) -> Result {
        values.iter().try_for_each(|value| Self::write(value, writer))
    }

    /// Reads the elements of an array.
    #[inline]
    fn read_all(values: &mut Vec<Self::Value>, count: usize, reader: &mut Reader) -> Result {
        values.truncate(count);
        (0..count).try_for_each(|at| Self::read_into(slot::<Self>(values, at), reader))
    }

    /// Appends one whole value to `out`, or on an error nothing.
    #[inline]
    fn encode(value: &Self::Value, out: &mut Vec<u8>) -> Result {
        Writer::whole(out, |writer| Self::write(value, writer))
    }

    /// Decodes one whole value.
    #[inline]
    fn decode(bytes: &[u8]) -> Result<Self::Value> {
        Reader::whole(bytes, Self::ALIGNMENT, Self::read)
    }

    /// Decodes one whole value into `spare`, and then swaps that with `value`. So an error leaves
    /// `value` as it was, and nothing is allocated once both have grown.
    #[inline]
    fn replace(value: &mut Self::Value, spare: &mut Self::Value, bytes: &[u8]) -> Result {
        Reader::whole(bytes, Self::ALIGNMENT, |reader| Self::read_into(spare, reader))?;
        std::mem::swap(value, spare);
        Ok(())
    }
}

/// The element at `at`, which may be one past the last.
#[inline]
fn slot<E: Encoding + ?Sized>(values: &mut Vec<E::Value>, at: usize) -> &mut E::Value {
    if at == values.len() {
        values.push(E::zero());
    }
    &mut values[at]
}

/// An encoding whose values all fill `MIN_SIZE` bytes, with every part at a known offset.
pub trait Flat: Encoding {
    /// Writes a value at the start of bytes that are zero.
    fn put(value: &Self::Value, bytes: &mut [u8]);
    /// Reads a value from the start of enough bytes.
    fn get(bytes: &[u8]) -> Self::Value;
}

/// Implements [`Encoding::write`] and [`Encoding::read_into`] for a type that is [`Flat`].
#[macro_export]
#[doc(hidden)]
macro_rules! flat_encoding {
    ($size:expr) => {
        const MIN_SIZE: usize = $size;

        #[inline]
        fn write(
            value: &Self::Value,
            writer: &mut $crate::wire::Writer,
        ) -> ::std::result::Result<(), $crate::wire::WireError> {
            let mut bytes = [0; $size];
            <Self as $crate::typed::Flat>::put(value, &mut bytes);
            writer.bytes(<Self as $crate::typed::Encoding>::ALIGNMENT, &bytes);
            Ok(())
        }

        #[inline]
        fn read_into(
            value: &mut Self::Value,
            reader: &mut $crate::wire::Reader,
        ) -> ::std::result::Result<(), $crate::wire::WireError> {
            let bytes = reader.take(<Self as $crate::typed::Encoding>::ALIGNMENT, $size)?;
            *value = <Self as $crate::typed::Flat>::get(bytes);
            Ok(())
        }
    };
}

/// A big-endian number.
pub struct Be<T>(PhantomData<T>);
/// A little-endian number.
pub struct Le<T>(PhantomData<T>);

macro_rules! numbers {
    ($order:ident, $to:ident, $from:ident: $($number:ty)*) => {$(
        impl Encoding for $order<$number> {
            type Value = $number;
            const ALIGNMENT: usize = size_of::<$number>();
            flat_encoding!(size_of::<$number>());

            fn zero() -> $number {
                Default::default()
            }

            #[inline]
            fn write_all(values: &[$number], writer: &mut Writer) -> Result {
                if !values.is_empty() {
                    let (slots, _) = writer.space(Self::ALIGNMENT, size_of_val(values)).as_chunks_mut();
                    slots.iter_mut().zip(values).for_each(|(slot, value)| *slot = value.$to());
                }
                Ok(())
            }

            #[inline]
            fn read_all(values: &mut Vec<$number>, count: usize, reader: &mut Reader) -> Result {
                let bytes = reader.take(if count == 0 { 1 } else { Self::ALIGNMENT }, count * Self::MIN_SIZE)?;
                values.clear();
                values.extend(bytes.as_chunks().0.iter().map(|bytes| <$number>::$from(*bytes)));
                Ok(())
            }
        }

        impl Flat for $order<$number> {
            #[inline(always)]
            fn put(value: &$number, bytes: &mut [u8]) {
                bytes[..Self::MIN_SIZE].copy_from_slice(&value.$to());
            }

            #[inline(always)]
            fn get(bytes: &[u8]) -> $number {
                <$number>::$from(bytes.as_chunks().0[0])
            }
        }
    )*};
}

numbers!(Be, to_be_bytes, from_be_bytes: u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
numbers!(Le, to_le_bytes, from_le_bytes: u16 i16 u32 i32 u64 i64 f32 f64);

/// A `bool` as the integer `E`. Anything but 0 reads as true.
pub struct Boolean<E>(PhantomData<E>);

impl<E: Flat<Value: From<bool> + PartialEq>> Encoding for Boolean<E> {
    type Value = bool;
    const ALIGNMENT: usize = E::ALIGNMENT;
    const MIN_SIZE: usize = E::MIN_SIZE;

    fn zero() -> bool {
        false
    }

    fn write(value: &bool, writer: &mut Writer) -> Result {
        E::write(&(*value).into(), writer)
    }

    fn read_into(value: &mut bool, reader: &mut Reader) -> Result {
        reader.take(E::ALIGNMENT, E::MIN_SIZE).map(|bytes| *value = Self::get(bytes))
    }
}

impl<E: Flat<Value: From<bool> + PartialEq>> Flat for Boolean<E> {
    #[inline(always)]
    fn put(value: &bool, bytes: &mut [u8]) {
        E::put(&(*value).into(), bytes);
    }

    #[inline(always)]
    fn get(bytes: &[u8]) -> bool {
        E::get(bytes) != E::zero()
    }
}

/// An `HLAfixedArray`.
pub struct Fixed<E, const N: usize>(PhantomData<E>);

impl<E: Encoding, const N: usize> Fixed<E, N> {
    const STRIDE: usize = E::MIN_SIZE.next_multiple_of(E::ALIGNMENT);
}

impl<E: Encoding, const N: usize> Encoding for Fixed<E, N> {
    type Value = [E::Value; N];
    const ALIGNMENT: usize = E::ALIGNMENT;
    const MIN_SIZE: usize = if N == 0 { 0 } else { Self::STRIDE * (N - 1) + E::MIN_SIZE };

    fn zero() -> Self::Value {
        std::array::from_fn(|_| E::zero())
    }

    #[inline]
    fn write(values: &Self::Value, writer: &mut Writer) -> Result {
        writer.align(E::ALIGNMENT);
        E::write_all(values, writer)
    }

    #[inline]
    fn read_into(values: &mut Self::Value, reader: &mut Reader) -> Result {
        reader.align(E::ALIGNMENT);
        values.iter_mut().try_for_each(|value| E::read_into(value, reader))
    }
}

impl<E: Flat, const N: usize> Flat for Fixed<E, N> {
    #[inline(always)]
    fn put(values: &Self::Value, bytes: &mut [u8]) {
        for (at, value) in values.iter().enumerate() {
            E::put(value, &mut bytes[at * Self::STRIDE..]);
        }
    }

    #[inline(always)]
    fn get(bytes: &[u8]) -> Self::Value {
        std::array::from_fn(|at| E::get(&bytes[at * Self::STRIDE..]))
    }
}

/// An `HLAvariableArray`.
pub struct Variable<E>(PhantomData<E>);

impl<E: Encoding> Encoding for Variable<E> {
    type Value = Vec<E::Value>;
    const ALIGNMENT: usize = if E::ALIGNMENT > 4 { E::ALIGNMENT } else { 4 };
    const MIN_SIZE: usize = 4;

    fn zero() -> Self::Value {
        Vec::new()
    }

    fn write(values: &Self::Value, writer: &mut Writer) -> Result {
        writer.begin_array(ArrayEncoding::Variable, E::ALIGNMENT, values.len())?;
        E::write_all(values, writer)
    }

    fn read_into(values: &mut Self::Value, reader: &mut Reader) -> Result {
        E::read_all(values, reader.count(E::ALIGNMENT, E::MIN_SIZE)?, reader)
    }
}

/// An array that runs to the end of the value, with or without padding between its elements.
pub struct Lengthless<E, const PADDED: bool = true>(PhantomData<E>);

impl<E: Encoding, const PADDED: bool> Encoding for Lengthless<E, PADDED> {
    type Value = Vec<E::Value>;
    const ALIGNMENT: usize = E::ALIGNMENT;
    const MIN_SIZE: usize = 0;

    fn zero() -> Self::Value {
        Vec::new()
    }

    fn write(values: &Self::Value, writer: &mut Writer) -> Result {
        writer.align(E::ALIGNMENT);
        if PADDED {
            return E::write_all(values, writer);
        }
        values.iter().try_for_each(|value| writer.rebased(|writer| E::write(value, writer)))
    }

    fn read_into(values: &mut Self::Value, reader: &mut Reader) -> Result {
        reader.align(E::ALIGNMENT);
        let mut count = 0;
        reader.until_end(if PADDED { E::ALIGNMENT } else { 1 }, |reader| {
            count += 1;
            let mut read = |reader: &mut Reader| E::read_into(slot::<E>(values, count - 1), reader);
            if PADDED { read(reader) } else { reader.rebased(read) }
        })?;
        values.truncate(count);
        Ok(())
    }
}

/// A null-terminated array of numbers.
pub struct Terminated<E>(PhantomData<E>);

impl<E: Flat> Encoding for Terminated<E> {
    type Value = Vec<E::Value>;
    const ALIGNMENT: usize = E::ALIGNMENT;
    const MIN_SIZE: usize = E::MIN_SIZE;

    fn zero() -> Self::Value {
        Vec::new()
    }

    fn write(values: &Self::Value, writer: &mut Writer) -> Result {
        E::write_all(values, writer)?;
        writer.terminate(values.len(), E::MIN_SIZE)
    }

    fn read_into(values: &mut Self::Value, reader: &mut Reader) -> Result {
        let bytes = reader.numbers(ArrayEncoding::NullTerminated, E::MIN_SIZE)?;
        values.clear();
        values.extend(bytes.chunks_exact(E::MIN_SIZE).map(E::get));
        Ok(())
    }
}

/// A `String` as the array `A` of characters that are `WIDTH` bytes each.
pub struct Text<A, const WIDTH: u8>(PhantomData<A>);

/// The kind of array behind a [`Text`].
pub trait ArrayKind: Encoding {
    /// How its length is told.
    const ENCODING: ArrayEncoding;
}

impl<E: Encoding, const N: usize> ArrayKind for Fixed<E, N> {
    const ENCODING: ArrayEncoding = ArrayEncoding::Fixed(N);
}

impl<E: Encoding> ArrayKind for Variable<E> {
    const ENCODING: ArrayEncoding = ArrayEncoding::Variable;
}

impl<E: Encoding, const PADDED: bool> ArrayKind for Lengthless<E, PADDED> {
    const ENCODING: ArrayEncoding = ArrayEncoding::Lengthless;
}

impl<E: Flat> ArrayKind for Terminated<E> {
    const ENCODING: ArrayEncoding = ArrayEncoding::NullTerminated;
}

impl<A, const WIDTH: u8> Text<A, WIDTH> {
    const CHARACTER: Scalar = Scalar { number: Number::Unsigned, bytes: WIDTH, big_endian: true };
}

impl<A: ArrayKind, const WIDTH: u8> Encoding for Text<A, WIDTH> {
    type Value = String;
    const ALIGNMENT: usize = A::ALIGNMENT;
    const MIN_SIZE: usize = A::MIN_SIZE;

    fn zero() -> String {
        String::new()
    }

    fn write(text: &String, writer: &mut Writer) -> Result {
        writer.text(A::ENCODING, Self::CHARACTER, text)
    }

    fn read_into(text: &mut String, reader: &mut Reader) -> Result {
        text.clear();
        reader.text(A::ENCODING, Self::CHARACTER).map(|read| text.extend(read.characters()))
    }
}

/// Zeros up to the next multiple of `N` bytes.
pub struct Padding<const N: usize>;

impl<const N: usize> Encoding for Padding<N> {
    type Value = ();
    const ALIGNMENT: usize = 1;
    const MIN_SIZE: usize = 0;

    fn zero() {}

    fn write((): &(), writer: &mut Writer) -> Result {
        writer.align(N);
        Ok(())
    }

    fn read_into((): &mut (), reader: &mut Reader) -> Result {
        reader.take(N, 0).map(drop)
    }
}
