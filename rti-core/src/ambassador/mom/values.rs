//! The MOM's values, as the JSON that the object model's codecs take and give.

use crate::state::Interaction;
use crate::{Error, LogicalTime, Stamp, TimeType};
use pacer_fom::{AttributeHandle, DataTypeHandle, ObjectModel};
use serde_json::Value;

pub(super) fn handle(handle: impl Into<u64>) -> Value {
    handle.into().to_be_bytes().into()
}

pub(super) fn attribute_list<'a>(all: impl IntoIterator<Item = &'a AttributeHandle>) -> Value {
    all.into_iter().map(|attribute| handle(attribute.0)).collect()
}

/// A time or an interval. An undefined one is empty.
pub(super) fn time(time_type: TimeType, stamp: Option<Stamp>) -> Value {
    match stamp.map(|stamp| time_type.time(stamp)) {
        Some(LogicalTime::Integer64(value)) => value.to_be_bytes().into(),
        Some(LogicalTime::Float64(value)) => value.to_be_bytes().into(),
        None => Value::Array(Vec::new()),
    }
}

/// `HLAcount` has 32 bits, so it stays at its largest value.
pub(super) fn count(count: impl TryInto<i32>) -> Value {
    count.try_into().unwrap_or(i32::MAX).into()
}

/// Any enumeration with a yes at 1 and a no at 0.
pub(super) fn flag(is_set: bool) -> Value {
    u8::from(is_set).into()
}

/// None if a user's MIM has given it a type that does not fit.
pub(super) fn encode(
    model: &ObjectModel,
    data_type: Option<DataTypeHandle>,
    value: &Value,
) -> Option<Vec<u8>> {
    model.codec(data_type?).ok()?.encode(value).ok()
}

/// Why the RTI did not act on an interaction.
pub(super) enum Fault {
    Parameter(String),
    Service(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Service(error)
    }
}

pub(super) type Outcome<T = ()> = Result<T, Fault>;

/// The parameters of an interaction that the RTI acts on.
pub(super) struct Parameters<'a> {
    pub model: &'a ObjectModel,
    pub time_type: TimeType,
    pub interaction: &'a Interaction,
}

fn as_bytes(value: &Value) -> Option<Vec<u8>> {
    value.as_array()?.iter().map(|byte| byte.as_u64()?.try_into().ok()).collect()
}

fn as_word<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    u64::from_be_bytes(as_bytes(value)?.try_into().ok()?).try_into().ok()
}

impl Parameters<'_> {
    fn find(&self, name: &str) -> Option<(Option<DataTypeHandle>, &[u8])> {
        let parameter = self.model.parameter_handle(self.interaction.class, name).ok()?;
        let (_, bytes) = self.interaction.values.iter().find(|value| value.0 == parameter)?;
        Some((self.model.parameter(parameter)?.data_type, bytes))
    }

    fn read<T>(&self, name: &str, kind: &str, read: impl Fn(&Value) -> Option<T>) -> Outcome<T> {
        let fault = |cause: String| Fault::Parameter(format!("parameter {name} {cause}"));
        let (data_type, bytes) = self.find(name).ok_or_else(|| fault("is missing".into()))?;
        let data_type = data_type.ok_or_else(|| fault("has no data type".into()))?;
        let value = self.model.codec(data_type).and_then(|codec| codec.decode(bytes));
        let value = value.map_err(|cause| fault(format!("cannot be decoded: {cause}")))?;
        read(&value).ok_or_else(|| fault(format!("is not {kind}")))
    }

    /// What `read` gives, if the parameter was sent.
    pub fn optional<T>(
        &self,
        name: &str,
        read: impl Fn(&Self, &str) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.find(name).map(|_| read(self, name)).transpose()
    }

    pub fn handle<T: TryFrom<u64>>(&self, name: &str) -> Outcome<T> {
        self.read(name, "a handle of 8 bytes", as_word)
    }

    pub fn attributes(&self) -> Outcome<Vec<AttributeHandle>> {
        self.read("HLAattributeList", "a list of handles of 8 bytes", |list| {
            list.as_array()?.iter().map(|one| as_word(one).map(AttributeHandle)).collect()
        })
    }

    pub fn bytes(&self, name: &str) -> Outcome<Vec<u8>> {
        self.read(name, "opaque data", as_bytes)
    }

    /// A string or an enumerator.
    pub fn text(&self, name: &str) -> Outcome<String> {
        self.read(name, "a known value", |text| text.as_str().map(Into::into))
    }

    pub fn number(&self, name: &str) -> Outcome<u32> {
        self.read(name, "zero or more", |number| number.as_u64()?.try_into().ok())
    }

    pub fn flag(&self, name: &str) -> Outcome<bool> {
        Ok(matches!(&*self.text(name)?, "HLAtrue" | "Enabled" | "Owned"))
    }

    pub fn time(&self, name: &str) -> Outcome<LogicalTime> {
        let bits: u64 = self.read(name, "a time of 8 bytes", as_word)?;
        Ok(match self.time_type {
            TimeType::Integer64 => LogicalTime::Integer64(bits as i64),
            TimeType::Float64 => LogicalTime::Float64(f64::from_bits(bits)),
        })
    }
}
