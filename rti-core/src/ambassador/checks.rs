//! The look-ups with which services check their arguments, and name them in errors.

use super::Ambassador;
use super::support::DEFAULT_RATE;
use super::view::{Known, instance_name};
use crate::error::{error, require};
use crate::{FederateHandle, Medium, Member, ObjectInstanceHandle, Result};
use pacer_fom::{
    Attribute, AttributeHandle, Dimension, DimensionHandle, InteractionClass,
    InteractionClassHandle, ObjectClass, ObjectClassHandle, ParameterHandle,
};

pub(super) fn sorted(attributes: &[AttributeHandle]) -> Vec<AttributeHandle> {
    let mut sorted = attributes.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    sorted
}

impl<M: Medium> Ambassador<M> {
    pub(super) fn object_class(&self, class: ObjectClassHandle) -> Result<&ObjectClass> {
        self.state
            .model
            .object_class(class)
            .ok_or_else(|| error!(ObjectClassNotDefined, "there is no object class {class}"))
    }

    pub(super) fn interaction_class(
        &self,
        class: InteractionClassHandle,
    ) -> Result<&InteractionClass> {
        self.state.model.interaction_class(class).ok_or_else(|| {
            error!(InteractionClassNotDefined, "there is no interaction class {class}")
        })
    }

    /// An attribute that was checked before.
    pub(super) fn attribute(&self, attribute: AttributeHandle) -> &Attribute {
        self.state.model.attribute(attribute).expect("attributes are checked on entry")
    }

    pub(super) fn dimension(&self, dimension: DimensionHandle) -> Result<&Dimension> {
        self.state
            .model
            .dimension(dimension)
            .ok_or_else(|| error!(InvalidDimensionHandle, "there is no dimension {dimension}"))
    }

    pub(super) fn joined(&self, federate: FederateHandle) -> Result<&Member> {
        self.state
            .world
            .members
            .get(&federate)
            .ok_or_else(|| error!(FederateHandleNotKnown, "federate {federate} is not joined"))
    }

    pub(super) fn known(&self, object: ObjectInstanceHandle) -> Result<&Known> {
        self.view.announced(object).ok_or_else(|| {
            error!(ObjectInstanceNotKnown, "this federate knows no instance {object}")
        })
    }

    pub(super) fn require_attributes(
        &self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        let class = self.object_class(class)?;
        for &attribute in attributes {
            let name = || {
                self.state
                    .model
                    .attribute(attribute)
                    .map_or(attribute.to_string(), |found| found.name.clone())
            };
            require!(
                class.attributes.binary_search(&attribute).is_ok(),
                AttributeNotDefined,
                "{} has no attribute {}",
                class.name,
                name()
            );
        }
        Ok(())
    }

    pub(super) fn require_parameter(
        &self,
        class: InteractionClassHandle,
        parameter: ParameterHandle,
    ) -> Result<()> {
        let class = self.interaction_class(class)?;
        require!(
            class.parameters.binary_search(&parameter).is_ok(),
            InteractionParameterNotDefined,
            "{} has no parameter {parameter}",
            class.name
        );
        Ok(())
    }

    pub(super) fn require_published<'a>(
        &self,
        class: ObjectClassHandle,
        attributes: impl IntoIterator<Item = &'a AttributeHandle>,
    ) -> Result<()> {
        let name = &self.object_class(class)?.name;
        let published = self.state.published(self.me, class);
        let published = published.ok_or_else(|| {
            error!(ObjectClassNotPublished, "this federate does not publish {name}")
        })?;
        for &attribute in attributes {
            require!(
                published.contains(&attribute),
                AttributeNotPublished,
                "this federate does not publish {name}.{}",
                self.attribute(attribute).name
            );
        }
        Ok(())
    }

    pub(super) fn require_interaction_published(
        &self,
        class: InteractionClassHandle,
    ) -> Result<()> {
        let name = &self.interaction_class(class)?.name;
        require!(
            self.member().declared.published_interactions.contains_key(&class),
            InteractionClassNotPublished,
            "this federate does not publish {name}"
        );
        Ok(())
    }

    /// The name of a rate that the FOM has, or None for the full rate.
    pub(super) fn rate_name<'a>(&self, rate: Option<&'a str>) -> Result<Option<&'a str>> {
        let rate = rate.filter(|&rate| !rate.is_empty() && rate != DEFAULT_RATE);
        rate.map(|rate| self.get_update_rate_value(rate).map(|_| rate)).transpose()
    }

    /// An instance, for an error message.
    pub(super) fn describe(&self, object: ObjectInstanceHandle) -> String {
        let known = self.view.get(object).map(|known| &known.name);
        let name = known.or(self.state.world.objects.get(&object).map(|object| &object.name));
        format!("{:?}", instance_name(object, name.and_then(Option::as_deref)))
    }

    pub(super) fn describe_attribute(
        &self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> String {
        format!("{} of {}", self.attribute(attribute).name, self.describe(object))
    }
}
