//! Objects and interactions as the structs that `pacer_fom::codegen` generates.
//!
//! Encoding and decoding reuse their memory, so a steady frame allocates nothing.

use crate::{
    AttributeHandle, Callback, Error, Exception, LogicalTime, MessageRetractionHandle,
    ObjectInstanceHandle, Result, Services,
};
use pacer_fom::typed::{Class, Handles, Interaction, Member, Object, Values, WireError};
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

/// The instances of one object class that a federate knows: its own, and those it has discovered.
///
/// Index it with an instance's handle to read and write the attributes.
pub struct Objects<C: Object> {
    handles: C::Handles,
    instances: BTreeMap<ObjectInstanceHandle, Instance<C>>,
    encoded: Values<AttributeHandle>,
}

struct Instance<C> {
    name: String,
    attributes: C,
    /// Where values are decoded. Each instance has its own, since their sizes differ.
    spare: C,
}

/// What a callback has done to [`Objects`].
#[derive(Clone, Debug, PartialEq)]
pub enum Change<C> {
    /// There is a new instance, with default values.
    Discovered(ObjectInstanceHandle),
    /// Attributes of an instance have new values.
    Reflected(ObjectInstanceHandle),
    /// An instance is gone. These were its last values.
    Removed(ObjectInstanceHandle, C),
}

#[cold]
fn failure<C: Class>(exception: Exception, cause: WireError) -> Error {
    Error::new(exception, format_args!("a value of {}: {cause}", C::NAME))
}

#[cold]
fn unknown<C: Class>(object: ObjectInstanceHandle) -> Error {
    let cause = format_args!("{object} is not a known instance of {}", C::NAME);
    Error::new(Exception::ObjectInstanceNotKnown, cause)
}

fn resolve<C: Class>(services: &mut Services) -> Result<C::Handles> {
    services.refresh()?;
    Ok(C::Handles::resolve(services.object_model())?)
}

/// Stores every value that can be decoded, and then reports the first that cannot.
#[inline]
fn decode<'a, C: Class>(
    [into, spare]: [&mut C; 2],
    handles: &C::Handles,
    values: impl Iterator<Item = (Member<C>, &'a [u8])>,
) -> Result<()> {
    let applied = values.map(|(member, bytes)| into.apply(handles, member, bytes, spare).map(drop));
    applied
        .fold(Ok(()), std::result::Result::and)
        .map_err(|cause| failure::<C>(Exception::CouldNotDecode, cause))
}

impl<C: Object> Objects<C> {
    /// Fails if the federation's FOM lacks the class, or encodes it otherwise than the code does.
    pub fn new(services: &mut Services) -> Result<Self> {
        let handles = resolve::<C>(services)?;
        Ok(Self { handles, instances: BTreeMap::new(), encoded: Values::default() })
    }

    /// The handles of the class and its attributes, for the services that take them.
    #[inline]
    pub fn handles(&self) -> C::Handles {
        self.handles
    }

    /// Publishes every attribute.
    pub fn publish(&self, services: &mut Services) -> Result<()> {
        let attributes = Vec::from_iter(self.handles.members());
        services.publish_object_class_attributes(self.handles.class(), &attributes)
    }

    /// Subscribes to every attribute.
    pub fn subscribe(&self, services: &mut Services) -> Result<()> {
        let attributes = Vec::from_iter(self.handles.members());
        services.subscribe_object_class_attributes(self.handles.class(), &attributes)
    }

    /// Registers an instance with default values. A name is reserved first.
    pub fn register(
        &mut self,
        services: &mut Services,
        name: Option<&str>,
    ) -> Result<ObjectInstanceHandle> {
        name.map(|name| services.reserve_object_instance_name(name)).transpose()?;
        let object =
            services.register_object_instance_with_regions(self.handles.class(), &[], name)?;
        self.insert(object, services.get_object_instance_name(object)?);
        Ok(object)
    }

    fn insert(&mut self, object: ObjectInstanceHandle, name: String) {
        self.instances
            .insert(object, Instance { name, attributes: C::default(), spare: C::default() });
    }

    /// Sends all attributes of an instance that this federate owns.
    #[inline]
    pub fn update(
        &mut self,
        services: &mut Services,
        object: ObjectInstanceHandle,
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        // If the question fails, the update below fails in the same way.
        self.encode(object, |it| {
            services.is_attribute_owned_by_federate(object, it).unwrap_or(true)
        })?;
        if self.encoded.iter().len() == 0 {
            let cause = format_args!("this federate owns no attribute of instance {object}");
            return Err(Error::new(Exception::AttributeNotOwned, cause));
        }
        services.update_attribute_values(object, self.encoded.iter(), &[], time)
    }

    /// Sends some attributes of an instance, with a tag.
    #[inline]
    pub fn update_attributes(
        &mut self,
        services: &mut Services,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        let is_field = |wanted: &&_| self.handles.members().any(|field| field == **wanted);
        if let Some(stranger) = attributes.iter().find(|wanted| !is_field(wanted)) {
            let cause = format_args!("{} has no field for attribute {stranger}", C::NAME);
            return Err(Error::new(Exception::AttributeNotDefined, cause));
        }
        self.encode(object, |it| attributes.contains(&it))?;
        services.update_attribute_values(object, self.encoded.iter(), tag, time)
    }

    #[inline]
    fn encode(
        &mut self,
        object: ObjectInstanceHandle,
        wanted: impl FnMut(AttributeHandle) -> bool,
    ) -> Result<()> {
        let instance = self.instances.get(&object).ok_or_else(|| unknown::<C>(object))?;
        let encoded = instance.attributes.encode_where(&self.handles, &mut self.encoded, wanted);
        encoded.map_err(|cause| failure::<C>(Exception::CouldNotEncode, cause))
    }

    /// Deletes an instance from the federation.
    pub fn delete(
        &mut self,
        services: &mut Services,
        object: ObjectInstanceHandle,
        time: Option<LogicalTime>,
    ) -> Result<()> {
        self.get(object).ok_or_else(|| unknown::<C>(object))?;
        services.delete_object_instance(object, &[], time)?;
        self.instances.remove(&object);
        Ok(())
    }

    /// Follows discoveries, reflections and removals. Give it every callback; None for one that
    /// is not about this class. An attribute that cannot be decoded keeps its value, and is an error.
    #[inline]
    pub fn reflect(&mut self, callback: &Callback<'_>) -> Result<Option<Change<C>>> {
        Ok(match *callback {
            Callback::ReflectAttributeValues { object, ref values, .. } => {
                let Some(instance) = self.instances.get_mut(&object) else { return Ok(None) };
                decode(
                    [&mut instance.attributes, &mut instance.spare],
                    &self.handles,
                    values.clone(),
                )?;
                Some(Change::Reflected(object))
            }
            Callback::DiscoverObjectInstance { object, class, ref name, .. }
                if class == self.handles.class() =>
            {
                self.insert(object, name.clone());
                Some(Change::Discovered(object))
            }
            Callback::RemoveObjectInstance { object, .. } => {
                self.instances.remove(&object).map(|last| Change::Removed(object, last.attributes))
            }
            _ => None,
        })
    }

    /// The attributes of an instance, if it is known.
    #[inline]
    pub fn get(&self, object: ObjectInstanceHandle) -> Option<&C> {
        self.instances.get(&object).map(|instance| &instance.attributes)
    }

    /// The attributes of an instance, if it is known.
    #[inline]
    pub fn get_mut(&mut self, object: ObjectInstanceHandle) -> Option<&mut C> {
        self.instances.get_mut(&object).map(|instance| &mut instance.attributes)
    }

    /// The instance with this name.
    pub fn find(&self, name: &str) -> Option<ObjectInstanceHandle> {
        self.iter().find(|instance| instance.1 == name).map(|instance| instance.0)
    }

    /// Each instance's handle, name and attributes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ObjectInstanceHandle, &str, &C)> {
        self.instances.iter().map(|(&object, it)| (object, it.name.as_str(), &it.attributes))
    }
}

impl<C: Object> Index<ObjectInstanceHandle> for Objects<C> {
    type Output = C;

    #[inline]
    fn index(&self, object: ObjectInstanceHandle) -> &C {
        self.get(object).unwrap_or_else(|| panic!("{}", unknown::<C>(object)))
    }
}

impl<C: Object> IndexMut<ObjectInstanceHandle> for Objects<C> {
    #[inline]
    fn index_mut(&mut self, object: ObjectInstanceHandle) -> &mut C {
        self.get_mut(object).unwrap_or_else(|| panic!("{}", unknown::<C>(object)))
    }
}

/// Sends and receives the interactions of one class.
pub struct Interactions<C: Interaction> {
    handles: C::Handles,
    encoded: Values<Member<C>>,
    defaults: C,
    received: C,
    spare: C,
}

impl<C: Interaction> Interactions<C> {
    /// Fails if the federation's FOM lacks the class, or encodes it otherwise than the code does.
    pub fn new(services: &mut Services) -> Result<Self> {
        let [defaults, received, spare] = std::array::from_fn(|_| C::default());
        Ok(Self {
            handles: resolve::<C>(services)?,
            encoded: Values::default(),
            defaults,
            received,
            spare,
        })
    }

    /// The handles of the class and its parameters, for the services that take them.
    pub fn handles(&self) -> C::Handles {
        self.handles
    }

    /// Publishes the class.
    pub fn publish(&self, services: &mut Services) -> Result<()> {
        services.publish_interaction_class(self.handles.class())
    }

    /// Subscribes to the class.
    pub fn subscribe(&self, services: &mut Services) -> Result<()> {
        services.subscribe_interaction_class(self.handles.class())
    }

    /// Sends an interaction with all its parameters.
    #[inline]
    pub fn send(
        &mut self,
        services: &mut Services,
        interaction: &C,
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        let encoded = interaction.encode(&self.handles, &mut self.encoded);
        encoded.map_err(|cause| failure::<C>(Exception::CouldNotEncode, cause))?;
        services.send_interaction(self.handles.class(), self.encoded.iter(), &[], time)
    }

    /// The interaction in a callback, if it is of this class. Parameters that were not sent have
    /// their default values.
    #[inline]
    pub fn receive(&mut self, callback: &Callback<'_>) -> Result<Option<&C>> {
        match callback {
            Callback::ReceiveInteraction { class, values, .. }
                if *class == self.handles.class() =>
            {
                let is_missing = |parameter| values.get(parameter).is_none();
                let defaults =
                    self.defaults.encode_where(&self.handles, &mut self.encoded, is_missing);
                defaults.map_err(|cause| failure::<C>(Exception::CouldNotEncode, cause))?;
                let all = self
                    .encoded
                    .iter()
                    .chain(values.clone().map(|(handle, bytes)| (handle, bytes as &[u8])));
                decode([&mut self.received, &mut self.spare], &self.handles, all)?;
                Ok(Some(&self.received))
            }
            _ => Ok(None),
        }
    }
}
