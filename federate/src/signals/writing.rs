//! Encoding and sending the signals that are written.

use super::lookup::Parts;
use super::reading::decode_number;
use super::{Output, Signal, Signals, Subject, Value};
use crate::fom::types::Number;
use crate::fom::wire::WireError;
use crate::fom::{Accessor, Codec};
use crate::{AttributeHandle, Error, Exception, LogicalTime, ParameterHandle, Result, Services};

/// A signal to be written, and how.
#[derive(Clone, Debug)]
pub struct Writer {
    /// Where it goes. The parts of its attribute or parameter that no signal names are zero.
    pub signal: Signal,
    /// Whether it is sent only when it has changed.
    pub on_change: bool,
    /// Whether another federate registers its instance, and is asked to give up the attribute.
    /// Otherwise the first of an instance's writers registers it.
    pub acquires: bool,
    /// Whether a number that its type cannot hold becomes the nearest that it can, and not an error.
    pub saturates: bool,
}

impl Writer {
    /// A signal that is sent every time.
    pub fn new(signal: Signal) -> Self {
        Self { signal, on_change: false, acquires: false, saturates: false }
    }
}

/// Whether this federate may send an attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    Owned,
    /// Its instance is unknown, it is being acquired, or it was given away.
    Waiting,
    /// Somebody else owns it, and was not to be asked or has said no.
    Refused,
}

pub(super) struct Part {
    pub index: usize,
    accessor: Accessor,
    limits: (f64, f64),
    integer_limits: (i128, i128),
    pub last: Value,
    pub is_stale: bool,
}

impl Part {
    /// Returns whether `value` was outside the limits, and so has saturated.
    #[inline]
    fn encode_value(&self, bytes: &mut [u8], value: Value) -> std::result::Result<bool, WireError> {
        match value.to_integer() {
            None => {
                let (float, (min, max)) = (value.to_f64(), self.limits);
                self.accessor.write(bytes, float.clamp(min, max))?;
                Ok(float < min || float > max)
            }
            Some(integer) => {
                let (min, max) = self.integer_limits;
                self.accessor.write_integer(bytes, integer.clamp(min, max))?;
                Ok(integer < min || integer > max)
            }
        }
    }
}

#[cold]
fn create_encoding_error(writer: &Writer, value: Value, cause: WireError) -> Error {
    Error::new(Exception::RTIinternalError, format!("{} = {value}: {cause}", writer.signal))
}

/// Compares floats by their bits, so that a NaN that stays is no change.
#[inline]
fn is_identical(first: Value, second: Value) -> bool {
    match (first, second) {
        (Value::F64(first), Value::F64(second)) => first.to_bits() == second.to_bits(),
        _ => first == second,
    }
}

/// An attribute or parameter that is written.
pub(super) struct Outgoing {
    pub handle: u32,
    pub acquires: bool,
    pub claim: Claim,
    /// Whether it is to be sent as soon as it is whole.
    pub is_due: bool,
    /// Whether it is owned and one of its parts is stale, as of the last send.
    pub is_stale: bool,
    /// Whether all its parts have a value.
    is_whole: bool,
    on_change: bool,
    pub parts: Vec<Part>,
    bytes: Vec<u8>,
}

fn limits(accessor: &Accessor) -> (f64, f64) {
    let scalar = accessor.scalar();
    match (scalar.number, scalar.bytes) {
        (Number::Float, 4) => (f32::MIN.into(), f32::MAX.into()),
        (Number::Float, _) => (f64::MIN, f64::MAX),
        // The greatest 64-bit integers round up to a float that is out of their range.
        (_, 8) => (scalar.range().0 as f64, (scalar.range().1 as f64).next_down()),
        _ => (scalar.range().0 as f64, scalar.range().1 as f64),
    }
}

impl Outgoing {
    /// Fails with the index of the signal at fault, and the cause.
    pub fn new(
        handle: u32,
        codec: &Codec,
        parts: Parts,
        writers: &[Writer],
    ) -> std::result::Result<Self, (usize, String)> {
        let own = || parts.iter().map(|(index, _)| &writers[*index]);
        let (acquires, on_change) = (own().any(|it| it.acquires), own().all(|it| it.on_change));
        let paths: Vec<_> = own().map(|writer| writer.signal.path.as_str()).collect();
        let mut bytes = codec.zero_with(&paths).map_err(|error| (parts[0].0, error.to_string()))?;
        let part = |(index, accessor): (usize, Accessor)| {
            let rewritten = accessor.read(&bytes).and_then(|zero| accessor.write(&mut bytes, zero));
            rewritten.map_err(|error| (index, error.to_string()))?;
            let unlimited = (f64::NEG_INFINITY, f64::INFINITY);
            let limits = if writers[index].saturates { limits(&accessor) } else { unlimited };
            let scalar = accessor.scalar();
            let is_limited = writers[index].saturates && scalar.number != Number::Float;
            let integer_limits = if is_limited { scalar.range() } else { (i128::MIN, i128::MAX) };
            let last = Value::default();
            Ok(Part { index, accessor, limits, integer_limits, last, is_stale: false })
        };
        let parts = parts.into_iter().map(part).collect::<std::result::Result<_, _>>()?;
        let claim = Claim::Waiting;
        Ok(Self {
            handle,
            acquires,
            claim,
            is_due: true,
            is_stale: false,
            is_whole: false,
            on_change,
            parts,
            bytes,
        })
    }

    /// Encodes the outputs of its parts. Returns whether `is_stale` has changed.
    #[inline]
    fn encode(
        &mut self,
        get_output: &mut impl FnMut(usize) -> Output,
        writers: &[Writer],
        saturation_count: &mut u64,
    ) -> Result<bool> {
        if self.claim == Claim::Refused {
            return Err(self.refusal(writers));
        }
        (self.is_whole, self.is_due) = (true, self.is_due || !self.on_change);
        let mut has_stale_part = false;
        for part in &mut self.parts {
            let value;
            (value, part.is_stale) = match get_output(part.index) {
                Output::Valid(value) => (Some(value), false),
                Output::Stale(value) => (Some(value), true),
                Output::Withheld => (None, true),
                Output::Unchanged => (None, part.is_stale),
            };
            has_stale_part |= part.is_stale;
            let Some(value) = value else {
                (self.is_whole, self.is_due) = (false, true);
                continue;
            };
            self.is_due |= !is_identical(part.last, value);
            part.last = value;
            let is_saturated = part
                .encode_value(&mut self.bytes, value)
                .map_err(|cause| create_encoding_error(&writers[part.index], value, cause))?;
            *saturation_count += u64::from(is_saturated);
        }
        let was_stale = self.is_stale;
        self.is_stale = has_stale_part && self.claim == Claim::Owned;
        // Readers see a recovery with the next value, so an unchanged value is sent too.
        self.is_due |= was_stale && !self.is_stale;
        Ok(was_stale != self.is_stale)
    }

    #[cold]
    fn refusal(&self, writers: &[Writer]) -> Error {
        let signal = &writers[self.parts[0].index].signal;
        let cause = if self.acquires {
            "will not give it up"
        } else {
            "owns it; only a writer that acquires it can take it over"
        };
        let cause = format!("{signal} has two writers: another federate {cause}");
        Error::new(Exception::AttributeNotOwned, cause)
    }

    fn is_ready(&self) -> bool {
        self.is_due && self.is_whole && self.claim == Claim::Owned
    }
}

impl Signals {
    /// As [`send_outputs`](Self::send_outputs), for valid floats. `None` is [`Output::Unchanged`].
    #[inline]
    pub fn send(
        &mut self,
        services: &mut Services,
        mut value_of: impl FnMut(usize) -> Option<f64>,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<()> {
        let get_output =
            |index| value_of(index).map_or(Output::Unchanged, |float| Output::Valid(float.into()));
        self.send_outputs(services, get_output, tag, time)
    }

    /// Sends the written signals, which `get_output` gives by their index: one update for each
    /// instance, and one interaction for each class.
    ///
    /// An attribute or interaction is left out unless all its signals have a value, and all its
    /// signals are stale if one is. A signal that this federate also reads is read at once.
    #[inline]
    pub fn send_outputs(
        &mut self,
        services: &mut Services,
        mut get_output: impl FnMut(usize) -> Output,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        for group in &mut self.groups {
            for member in &mut group.outgoing {
                self.is_stale_set_outdated |=
                    member.encode(&mut get_output, &self.writers, &mut self.saturation_count)?;
            }
        }
        if self.is_stale_set_outdated {
            self.post_stale_set(services, time)?;
        }
        for group in &mut self.groups {
            let outgoing = &mut group.outgoing;
            if !outgoing.iter().any(Outgoing::is_ready) {
                continue;
            }
            if let Subject::Interaction(_) = group.subject {
                if !outgoing.iter().all(|it| it.is_whole) {
                    continue;
                }
                outgoing.iter_mut().for_each(|it| it.is_due = true);
            }
            let ready = outgoing.iter().filter(|it| it.is_ready());
            let ready = ready.map(|it| (it.handle, it.bytes.as_slice()));
            let sent = match group.subject {
                Subject::Instance { object: None, .. } => continue,
                Subject::Instance { object: Some(object), .. } => {
                    let values = ready.clone().map(|(it, bytes)| (AttributeHandle(it), bytes));
                    services.update_attribute_values(object, values, tag, time)
                }
                Subject::Interaction(class) => {
                    let values = ready.clone().map(|(it, bytes)| (ParameterHandle(it), bytes));
                    services.send_interaction(class, values, tag, time)
                }
            };
            match sent.as_ref().map_err(Error::exception) {
                // The instance was deleted, and a callback is about to say so.
                Err(Exception::ObjectInstanceNotKnown | Exception::AttributeNotOwned) => continue,
                _ => sent?,
            };
            if !group.incoming.is_empty() {
                self.cache.store_values(
                    &mut group.incoming,
                    ready,
                    services.federate_handle(),
                    time,
                );
            }
            outgoing.iter_mut().for_each(|it| it.is_due &= !it.is_ready());
        }
        Ok(())
    }

    /// How many of the values that were given to a send have [saturated](Writer::saturates).
    #[inline]
    pub fn saturation_count(&self) -> u64 {
        self.saturation_count
    }

    /// The value that a reader gets when `value` is sent as the written signal `index`: narrowed or
    /// rounded to its data type. Fails if it does not fit.
    pub fn convert_written(&self, index: usize, value: Value) -> Result<Value> {
        let members = self.groups.iter().flat_map(|group| &group.outgoing);
        let (member, part) = members
            .flat_map(|member| member.parts.iter().map(move |part| (member, part)))
            .find(|(_, part)| part.index == index)
            .expect("`index` is that of a written signal");
        let mut bytes = member.bytes.clone();
        part.encode_value(&mut bytes, value)
            .and_then(|_| decode_number(&part.accessor, part.accessor.is_boolean(), &bytes))
            .map_err(|cause| create_encoding_error(&self.writers[index], value, cause))
    }

    /// The written signals that cannot be sent, as another federate has their attribute or has yet
    /// to register their instance.
    pub fn unowned(&self) -> impl Iterator<Item = usize> {
        let outgoing = self.groups.iter().flat_map(|group| &group.outgoing);
        outgoing.filter(|it| it.claim != Claim::Owned).flat_map(|it| &it.parts).map(|it| it.index)
    }
}
