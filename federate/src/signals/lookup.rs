//! Looks signals up in an object model.

use super::reading::{Incoming, SampleCache};
use super::writing::Outgoing;
use super::{Group, Signal, Signals, Subject, Writer};
use crate::fom::{Accessor, Codec, DataTypeHandle};
use crate::{Error, Exception, ObjectClassHandle, ObjectModel};
use std::collections::{BTreeMap, BTreeSet};

/// One of the two lists of [`Signals::new`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The signals that are read.
    Read,
    /// The signals that are written.
    Written,
}

/// A signal that does not fit the object model.
#[derive(Clone, Debug)]
pub struct SignalError {
    /// The list that it is in.
    pub side: Side,
    /// Its position there.
    pub index: usize,
    /// The signal and the cause.
    pub message: String,
}

impl std::fmt::Display for SignalError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SignalError {}

impl From<SignalError> for Error {
    fn from(error: SignalError) -> Self {
        Self::new(Exception::NameNotFound, error)
    }
}

type Found<T> = Result<T, Box<dyn std::error::Error>>;

/// The signals in one attribute or parameter.
pub(super) type Parts = Vec<(usize, Accessor)>;

impl Signals {
    /// Looks up the signals to be read and written. This needs no federation, so it also checks them.
    pub fn new(
        model: &ObjectModel,
        read: &[Signal],
        written: &[Writer],
    ) -> Result<Self, SignalError> {
        let mut signals = Self {
            groups: Vec::new(),
            by_name: BTreeMap::new(),
            by_object: BTreeMap::new(),
            by_interaction: BTreeMap::new(),
            cache: SampleCache::new(read),
            pending_stale_sets: Vec::new(),
            is_stale_set_outdated: false,
            saturation_count: 0,
            unwritten: Vec::new(),
            writers: written.to_vec(),
            failure: None,
        };
        for ((group, handle), (_, parts)) in signals.place_all(model, Side::Read, read.iter())? {
            signals.groups[group].incoming.push(Incoming::new(handle, parts));
        }
        let names = written.iter().map(|writer| &writer.signal);
        for ((group, handle), (codec, parts)) in signals.place_all(model, Side::Written, names)? {
            let outgoing = Outgoing::new(handle, &codec, parts, written);
            signals.groups[group].outgoing.push(outgoing.map_err(|(index, cause)| {
                refusal(Side::Written, index, &written[index].signal, cause)
            })?);
        }
        Ok(signals)
    }

    /// The signals by their group, and by their attribute or parameter.
    fn place_all<'a>(
        &mut self,
        model: &ObjectModel,
        side: Side,
        signals: impl Iterator<Item = &'a Signal>,
    ) -> Result<BTreeMap<Place, (Codec, Parts)>, SignalError> {
        let (mut places, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for (index, signal) in signals.enumerate() {
            let mut add = || -> Found<()> {
                let (place, codec) = self.place(model, signal)?;
                if side == Side::Written && !taken.insert((place, &signal.path)) {
                    return Err("it has two writers".into());
                }
                let accessor = codec.accessor(&signal.path)?;
                places.entry(place).or_insert((codec, Vec::new())).1.push((index, accessor));
                Ok(())
            };
            add().map_err(|cause| refusal(side, index, signal, cause))?;
        }
        Ok(places)
    }

    fn place(&mut self, model: &ObjectModel, signal: &Signal) -> Found<(Place, Codec)> {
        let next = self.groups.len();
        let MemberDefinition { subject, handle, data_type } = find_member(model, signal)?;
        let group = match &subject {
            Subject::Instance { name, class, .. } => {
                let group = *self.by_name.entry(name.clone()).or_insert(next);
                if let Some(Group { subject: Subject::Instance { class: known, .. }, .. }) =
                    self.groups.get_mut(group)
                {
                    *known = narrower(model, *known, *class).ok_or_else(|| {
                        format!("another signal gives {name:?} an unrelated class")
                    })?;
                }
                group
            }
            Subject::Interaction(class) => *self.by_interaction.entry(*class).or_insert(next),
        };
        if group == next {
            self.groups.push(Group { subject, incoming: Vec::new(), outgoing: Vec::new() });
        }
        Ok(((group, handle), model.codec(data_type.ok_or("the FOM gives it no data type")?)?))
    }
}

/// The attribute or parameter that holds a signal.
pub(super) struct MemberDefinition {
    subject: Subject,
    pub handle: u32,
    pub data_type: Option<DataTypeHandle>,
}

pub(super) fn find_member(model: &ObjectModel, signal: &Signal) -> Found<MemberDefinition> {
    if let Some(name) = &signal.instance {
        let class = model.object_class_handle(&signal.class)?;
        let handle = model.attribute_handle(class, &signal.member)?;
        return Ok(MemberDefinition {
            subject: Subject::Instance { name: name.clone(), class, object: None },
            handle: handle.0,
            data_type: model.attribute(handle).and_then(|attribute| attribute.data_type),
        });
    }
    let class = model.interaction_class_handle(&signal.class).map_err(|error| {
        match model.object_class_handle(&signal.class) {
            Ok(_) => "an attribute needs its instance: Class/instance/attribute".into(),
            Err(_) => error.to_string(),
        }
    })?;
    let handle = model.parameter_handle(class, &signal.member)?;
    Ok(MemberDefinition {
        subject: Subject::Interaction(class),
        handle: handle.0,
        data_type: model.parameter(handle).and_then(|parameter| parameter.data_type),
    })
}

/// A group, and the handle of an attribute or parameter in it.
type Place = (usize, u32);

fn refusal(
    side: Side,
    index: usize,
    signal: &Signal,
    cause: impl std::fmt::Display,
) -> SignalError {
    SignalError { side, index, message: format!("{signal}: {cause}") }
}

/// The one of two classes that is, or is below, the other.
pub(super) fn narrower(
    model: &ObjectModel,
    one: ObjectClassHandle,
    other: ObjectClassHandle,
) -> Option<ObjectClassHandle> {
    let is_below = |class, above| model.object_lineage(class).any(|class| class == above);
    is_below(one, other).then_some(one).or(is_below(other, one).then_some(other))
}
