//! One number inside encoded values, found by a path that is compiled once.

use super::decode::{Decoder, Skip};
use super::{Codec, CodecError};
use crate::types::*;
use crate::wire::{Reader, WireError};
use crate::{DataTypeHandle, NameError, limits};
use std::ops::Range;

/// One part of a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

pub(super) fn parse(path: &str) -> Result<Vec<Step<'_>>, CodecError> {
    let bad = || CodecError::new(format!("{path:?} is not a path like .Position.X or [2]"));
    let mut steps = Vec::new();
    let mut rest = path.trim();
    while !rest.is_empty() {
        if let Some(inner) = rest.strip_prefix('[') {
            let (index, after) = inner.split_once(']').ok_or_else(bad)?;
            steps.push(Step::Index(index.trim().parse::<u32>().map_err(|_| bad())? as usize));
            rest = after;
        } else {
            rest = rest.strip_prefix('.').unwrap_or(rest);
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            steps.push(Step::Field(Some(name.trim()).filter(|it| !it.is_empty()).ok_or_else(bad)?));
            rest = after;
        }
    }
    Ok(steps)
}

/// The way from the start of a value to a number in it.
#[derive(Clone, Debug)]
enum Route {
    Number {
        handle: DataTypeHandle,
        scalar: Scalar,
        writable: bool,
    },
    /// Aligns, and then goes a known number of bytes ahead.
    Ahead {
        alignment: usize,
        offset: usize,
        next: Box<Route>,
    },
    /// Passes the fields before one, some of which vary in size.
    Field {
        record: DataTypeHandle,
        at: usize,
        next: Box<Route>,
    },
    /// Checks an array's length, and passes the elements before one.
    Element {
        array: Array,
        at: usize,
        next: Box<Route>,
    },
    /// Takes the route of the alternative that is selected.
    Alternatives {
        variant: DataTypeHandle,
        routes: Vec<Option<Route>>,
    },
}

/// A number as it is encoded, without rounding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExactNumber {
    /// A signed integer, or an enumerator that is represented by one.
    Signed(i64),
    /// An unsigned integer, or an enumerator that is represented by one.
    Unsigned(u64),
    /// A float of either size.
    Float(f64),
}

/// Reads and writes one number inside encoded values, without allocating.
#[derive(Clone, Debug)]
pub struct Accessor {
    codec: Codec,
    route: Route,
    /// Where the number is, if that is the same in every value and it can be written.
    fixed: Option<(usize, Scalar)>,
    /// Whether the padding of another RTI can move the number.
    depends_on_padding: bool,
}

impl Codec {
    /// Compiles a path such as `.Position.X` or `[2]`; an empty one is the value itself.
    ///
    /// A path through a variant record may name an alternative. If it does not, it follows
    /// whichever alternative a value holds, so RPR's `Spatial` has a `.WorldLocation.X`.
    pub fn accessor(&self, path: &str) -> Result<Accessor, CodecError> {
        let route = self.types.route(self.handle, &parse(path)?, &mut 65_536);
        let route = route.map_err(|error| error.within(&self.data_type().name))?;
        Ok(Accessor {
            codec: self.clone(),
            fixed: route.fixed(),
            depends_on_padding: route.depends_on_padding(&self.types),
            route,
        })
    }
}

impl DataTypes {
    /// `room` bounds the search through nested variant records.
    fn route(
        &self,
        handle: DataTypeHandle,
        path: &[Step],
        room: &mut usize,
    ) -> Result<Route, CodecError> {
        *room = room.checked_sub(1).ok_or(WireError::TooManyParts)?;
        let (data_type, layout) = (self.underlying(handle), self.layout(handle));
        let ahead = |offset, next| match next {
            Route::Ahead { offset: further, next, .. } => {
                Route::Ahead { alignment: layout.alignment, offset: offset + further, next }
            }
            next => Route::Ahead { alignment: layout.alignment, offset, next: Box::new(next) },
        };
        match (&data_type.kind, path) {
            (_, []) => match layout.scalar {
                Some(scalar) => Ok(Route::Number { handle, scalar, writable: true }),
                None => Err(CodecError::new(format!(
                    "this is not one number but {}",
                    self.describe(&data_type.kind)
                ))),
            },
            (Kind::Record(fields), [Step::Field(name), rest @ ..]) => {
                let unknown = || {
                    NameError::unknown(
                        &data_type.name,
                        "field",
                        name,
                        fields.iter().map(|it| &*it.name),
                    )
                };
                let at = fields.iter().position(|it| *it.name == **name).ok_or_else(unknown)?;
                let next = self
                    .route(fields[at].data_type, rest, room)
                    .map_err(|it| it.within(format_args!(".{name}")))?;
                let offset = self
                    .offsets(fields)
                    .nth(at)
                    .flatten()
                    .filter(|_| self.counter(fields, at).is_none());
                Ok(match offset {
                    Some(offset) => ahead(offset, next),
                    None => Route::Field { record: data_type.handle, at, next: Box::new(next) },
                })
            }
            (Kind::Array(array), &[Step::Index(at), ref rest @ ..]) => {
                let next = self
                    .route(array.element, rest, room)
                    .map_err(|it| it.within(format_args!("[{at}]")))?;
                let element = self.layout(array.element);
                match array.encoding {
                    ArrayEncoding::Fixed(count) if at >= count => Err(CodecError::new(format!(
                        "[{at}] is past the end of its {count} elements"
                    ))),
                    ArrayEncoding::Fixed(_) if element.size.is_some() => {
                        Ok(ahead(at * element.stride(), next))
                    }
                    ArrayEncoding::Fixed(_)
                    | ArrayEncoding::Variable
                    | ArrayEncoding::Lengthless
                        if at < limits::PARTS =>
                    {
                        Ok(Route::Element { array: array.clone(), at, next: Box::new(next) })
                    }
                    other => Err(CodecError::new(format!(
                        "[{at}] of a {} cannot be reached in place",
                        other.name()
                    ))),
                }
            }
            (Kind::Variant(variant), [Step::Field(name)])
                if **name == *variant.discriminant.name =>
            {
                let handle = variant.discriminant.data_type;
                Ok(ahead(0, Route::Number { handle, scalar: self.scalar(handle), writable: false }))
            }
            (Kind::Variant(variant), _) => self.route_alternatives(data_type, variant, path, room),
            (_, [Step::Field(name), ..]) => {
                Err(CodecError::new(format!("{} has no fields, so no .{name}", data_type.name)))
            }
            (_, [Step::Index(at), ..]) => Err(CodecError::new(format!(
                "{} is not an array, so has no [{at}]",
                data_type.name
            ))),
        }
    }

    fn route_alternatives(
        &self,
        data_type: &DataType,
        variant: &Variant,
        path: &[Step],
        room: &mut usize,
    ) -> Result<Route, CodecError> {
        let mut error = None;
        let mut route = |at| {
            let (handle, rest) = variant.inside(at, path)?;
            self.route(handle, rest, room).map_err(|it| error = Some(it)).ok()
        };
        let routes: Vec<_> = (0..variant.alternatives.len()).map(&mut route).collect();
        if routes.iter().any(Option::is_some) {
            return Ok(Route::Alternatives { variant: data_type.handle, routes });
        }
        Err(error.unwrap_or_else(|| CodecError::new("no alternative holds anything there")))
    }

    /// The rest of a path inside an alternative, if it leads to a number there.
    pub(super) fn through<'a>(
        &self,
        variant: &Variant,
        at: usize,
        path: &'a [Step<'a>],
    ) -> Option<&'a [Step<'a>]> {
        let (handle, rest) = variant.inside(at, path)?;
        self.route(handle, rest, &mut 65_536).ok().map(|_| rest)
    }
}

impl Variant {
    /// An alternative's type and the part of a path inside it, unless the path names another one.
    fn inside<'a>(
        &self,
        at: usize,
        path: &'a [Step<'a>],
    ) -> Option<(DataTypeHandle, &'a [Step<'a>])> {
        let named = |it: &Alternative| path.first() == Some(&Step::Field(&it.name));
        let own = &self.alternatives[at];
        if named(own) {
            return Some((own.data_type?, &path[1..]));
        }
        own.data_type.filter(|_| !self.alternatives.iter().any(named)).map(|handle| (handle, path))
    }
}

impl Route {
    fn fixed(&self) -> Option<(usize, Scalar)> {
        let (offset, last) = match self {
            Self::Ahead { offset, next, .. } => (*offset, &**next),
            _ => (0, self),
        };
        let Self::Number { scalar, writable: true, .. } = last else { return None };
        Some((offset.next_multiple_of(scalar.bytes.into()), *scalar))
    }

    /// RTIs pad differently inside variant records and after empty arrays, so the position depends
    /// on that if the route enters a variant record, or passes anything of varying size.
    fn depends_on_padding(&self, types: &DataTypes) -> bool {
        match self {
            Self::Number { .. } => false,
            Self::Ahead { next, .. } => next.depends_on_padding(types),
            Self::Element { array, next, .. } => {
                types.layout(array.element).size.is_none() || next.depends_on_padding(types)
            }
            Self::Field { .. } | Self::Alternatives { .. } => true,
        }
    }

    fn number(&self) -> Option<(DataTypeHandle, Scalar)> {
        match self {
            Self::Number { handle, scalar, .. } => Some((*handle, *scalar)),
            Self::Ahead { next, .. } | Self::Field { next, .. } | Self::Element { next, .. } => {
                next.number()
            }
            Self::Alternatives { routes, .. } => routes.iter().flatten().next()?.number(),
        }
    }
}

impl Accessor {
    /// The type of the number, in the first alternative that has it.
    pub fn data_type(&self) -> &DataType {
        &self.codec.types[self.route.number().expect("a route ends at a number").0]
    }

    /// How the number is stored, in the first alternative that has it.
    pub fn scalar(&self) -> Scalar {
        self.codec.types.scalar(self.data_type().handle)
    }

    /// Whether the number is an `HLAboolean`, or of a type like it.
    pub fn is_boolean(&self) -> bool {
        let data_type = self.codec.types.underlying(self.data_type().handle);
        matches!(&data_type.kind, Kind::Enumerated(enumerated) if enumerated.is_boolean())
    }

    /// As [`read`](Self::read), but an integer is exact over its whole range.
    #[inline]
    pub fn read_exact(&self, value: &[u8]) -> Result<ExactNumber, WireError> {
        let (range, scalar, _) = self.find(value)?;
        let bytes = &value[range];
        Ok(match scalar.number {
            Number::Float => ExactNumber::Float(scalar.float(bytes)),
            Number::Signed => ExactNumber::Signed(scalar.integer(bytes) as i64),
            Number::Unsigned => ExactNumber::Unsigned(scalar.integer(bytes) as u64),
        })
    }

    /// As [`write`](Self::write), but an integer type gets exactly `integer`.
    #[inline]
    pub fn write_integer(&self, value: &mut [u8], integer: i128) -> Result<(), WireError> {
        let (range, scalar, true) = self.find(value)? else { return Err(WireError::Discriminant) };
        scalar.put(scalar.integer_bits(integer)?, &mut value[range]);
        Ok(())
    }

    /// The number in an encoded value. An enumerator gives its value.
    #[inline]
    pub fn read(&self, value: &[u8]) -> Result<f64, WireError> {
        self.find(value).map(|(range, scalar, _)| scalar.float(&value[range]))
    }

    /// Replaces the number in an encoded value, rounding for an integer. What does not fit is refused.
    #[inline]
    pub fn write(&self, value: &mut [u8], number: f64) -> Result<(), WireError> {
        let (range, scalar, true) = self.find(value)? else { return Err(WireError::Discriminant) };
        scalar.put(scalar.float_bits(number)?, &mut value[range]);
        Ok(())
    }

    #[inline]
    fn find(&self, value: &[u8]) -> Result<(Range<usize>, Scalar, bool), WireError> {
        match self.fixed {
            Some((at, scalar)) if at + usize::from(scalar.bytes) <= value.len() => {
                Ok((at..at + usize::from(scalar.bytes), scalar, true))
            }
            _ => self.search(value),
        }
    }

    /// A reader that expects the padding with which all of `value` decodes, or else the standard's.
    fn create_reader<'a>(&self, value: &'a [u8]) -> Reader<'a> {
        let detect_padding = || {
            let read_whole = |reader: &mut Reader<'a>| {
                let start = reader.to_start();
                let (types, handle) = (&self.codec.types, self.codec.handle);
                Decoder::new(types, &mut Skip, value.len()).value(handle, reader).map(|()| start)
            };
            Reader::whole(value, self.codec.layout().alignment, read_whole).ok()
        };
        self.depends_on_padding.then(detect_padding).flatten().unwrap_or(Reader::new(value))
    }

    fn search(&self, value: &[u8]) -> Result<(Range<usize>, Scalar, bool), WireError> {
        let types = &*self.codec.types;
        let (mut reader, mut skip) = (self.create_reader(value), Skip);
        let mut skipper = Decoder::new(types, &mut skip, value.len());
        // The length of the lengthless array that comes next, if a field gave it.
        let mut counted = None;
        // The offset in `value` from which the reader counts its positions.
        let mut base = 0;
        let mut route = &self.route;
        loop {
            route = match route {
                Route::Number { scalar, writable, .. } => {
                    let start = base + reader.align(scalar.bytes.into());
                    return Ok((start..start + reader.scalar(*scalar)?.len(), *scalar, *writable));
                }
                Route::Ahead { alignment, offset, next } => {
                    reader.take(*alignment, *offset).map(|_| next)?
                }
                Route::Field { record, at, next } => {
                    let Kind::Record(fields) = &types[*record].kind else { unreachable!() };
                    let start = reader.align(types.layout(*record).alignment);
                    (0..*at)
                        .try_for_each(|before| skipper.field(fields, before, start, &mut reader))?;
                    counted = types
                        .counter(fields, *at)
                        .map(|it| reader.counted(start, it, 1))
                        .transpose()?;
                    next
                }
                Route::Element { array, at, next } => {
                    let element = types.layout(array.element);
                    let count = match array.encoding {
                        ArrayEncoding::Variable => {
                            Some(reader.count(element.alignment, element.min_size)?)
                        }
                        _ => counted.take(),
                    };
                    if let Some(found) = count.filter(|count| count <= at) {
                        return Err(WireError::Length { expected: at + 1, found });
                    }
                    match element.size {
                        Some(_) => _ = reader.take(element.alignment, at * element.stride())?,
                        None => {
                            (0..*at).try_for_each(|_| skipper.value(array.element, &mut reader))?
                        }
                    }
                    next
                }
                Route::Alternatives { variant: handle, routes } => {
                    let Kind::Variant(variant) = &types[*handle].kind else { unreachable!() };
                    let (layout, scalar) =
                        (types.layout(*handle), types.scalar(variant.discriminant.data_type));
                    let discriminant =
                        scalar.integer(reader.take(layout.alignment, scalar.bytes.into())?);
                    let next = variant.select(discriminant).and_then(|at| routes[at].as_ref());
                    let next = next.ok_or(WireError::OtherAlternative)?;
                    base +=
                        reader.enter(variant.encoding, layout.alternative_alignment, true)?.base;
                    next
                }
            };
        }
    }
}
