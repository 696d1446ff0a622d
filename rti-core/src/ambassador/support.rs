//! The support services.

use super::Ambassador;
use super::mom::reported;
use super::view::instance_name;
use crate::error::{error, require};
use crate::state::Action;
use crate::{FederateHandle, Medium, ObjectInstanceHandle, Result, TimeType};
use pacer_fom::{
    AttributeHandle, DimensionHandle, InteractionClassHandle, ObjectClassHandle, ObjectModel,
    ParameterHandle, ResignAction,
};
use std::sync::Arc;

/// The name of the update rate that thins nothing.
pub(super) const DEFAULT_RATE: &str = "HLAdefault";

impl<M: Medium> Ambassador<M> {
    /// The federation's name.
    pub fn federation_name(&self) -> &str {
        &self.state.execution.name
    }

    /// This federate's handle.
    pub fn federate_handle(&self) -> FederateHandle {
        self.me
    }

    /// Whether this federate is a member, as of the last service or callback.
    pub fn is_joined(&self) -> bool {
        self.refusal.is_none()
    }

    /// The merged object model, as of the last service or callback.
    pub fn object_model(&self) -> &Arc<ObjectModel> {
        &self.state.model
    }

    /// The federation's implementation of logical time.
    #[inline]
    pub fn time_type(&self) -> TimeType {
        self.state.execution.time_type
    }

    /// Takes in what the others have done, without delivering callbacks. Every service that can
    /// change anything does so by itself; look-ups do not.
    pub fn refresh(&mut self) -> Result<()> {
        self.catch_up()?;
        self.require_member()
    }

    /// What the RTI does with this federate's objects if it is lost.
    pub fn get_automatic_resign_directive(&self) -> Result<ResignAction> {
        self.require_member()?;
        Ok(self.member().automatic_resign_action)
    }

    /// Sets what the RTI does with this federate's objects if it is lost.
    pub fn set_automatic_resign_directive(&mut self, action: ResignAction) -> Result<()> {
        reported!(SupportServices, self.set_automatic_resign_directive(action));
        self.commit_anytime(|_| Ok(Some(Action::SetResignDirective(action))))
    }

    /// The handle of the joined federate with this name.
    pub fn get_federate_handle(&mut self, name: &str) -> Result<FederateHandle> {
        reported!(SupportServices, self.get_federate_handle(name));
        self.refresh()?;
        let member = self.state.members().find(|member| member.name == name);
        member
            .map(|member| member.handle)
            .ok_or_else(|| error!(NameNotFound, "no federate is called {name:?}"))
    }

    /// The name of a joined federate.
    pub fn get_federate_name(&mut self, federate: FederateHandle) -> Result<&str> {
        self.refresh()?;
        Ok(&self.joined(federate)?.name)
    }

    /// The class with this full name, with or without the root, or with this unique leaf name.
    pub fn get_object_class_handle(&mut self, name: &str) -> Result<ObjectClassHandle> {
        reported!(SupportServices, self.get_object_class_handle(name));
        self.refresh()?;
        Ok(self.state.model.object_class_handle(name)?)
    }

    /// The full name of an object class.
    pub fn get_object_class_name(&self, class: ObjectClassHandle) -> Result<&str> {
        Ok(&self
            .object_class(class)
            .map_err(|missing| error!(InvalidObjectClassHandle, "{}", missing.cause()))?
            .name)
    }

    /// The class by which this federate knows an instance.
    pub fn get_known_object_class_handle(
        &self,
        object: ObjectInstanceHandle,
    ) -> Result<ObjectClassHandle> {
        Ok(self.known(object)?.class)
    }

    /// The known instance with this name.
    pub fn get_object_instance_handle(&self, name: &str) -> Result<ObjectInstanceHandle> {
        let current = self.state.world.names.get(name).and_then(|name| name.object);
        self.view.find(name, current).ok_or_else(|| {
            error!(ObjectInstanceNotKnown, "this federate knows no instance {name:?}")
        })
    }

    /// The name of a known instance.
    pub fn get_object_instance_name(&self, object: ObjectInstanceHandle) -> Result<String> {
        Ok(instance_name(object, self.known(object)?.name.as_deref()))
    }

    /// The attribute with this name that `class` declares or inherits.
    pub fn get_attribute_handle(
        &mut self,
        class: ObjectClassHandle,
        name: &str,
    ) -> Result<AttributeHandle> {
        reported!(SupportServices, self.get_attribute_handle(class, name));
        self.refresh()?;
        self.get_object_class_name(class)?;
        Ok(self.state.model.attribute_handle(class, name)?)
    }

    /// The name of an attribute of `class`.
    pub fn get_attribute_name(
        &self,
        class: ObjectClassHandle,
        attribute: AttributeHandle,
    ) -> Result<&str> {
        self.get_object_class_name(class)?;
        require!(
            self.state.model.attribute(attribute).is_some(),
            InvalidAttributeHandle,
            "there is no attribute {attribute}"
        );
        self.require_attributes(class, &[attribute])?;
        Ok(&self.attribute(attribute).name)
    }

    /// The update rate with this name, in hertz. `HLAdefault`, the full rate, is 0.
    pub fn get_update_rate_value(&self, name: &str) -> Result<f64> {
        let rate = self.state.model.update_rate(name).or((name == DEFAULT_RATE).then_some(0.0));
        rate.ok_or_else(|| {
            error!(InvalidUpdateRateDesignator, "the FOM has no update rate {name:?}")
        })
    }

    /// The highest rate at which anybody subscribes to an instance attribute. The full rate is 0.
    pub fn get_update_rate_value_for_attribute(
        &mut self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<f64> {
        reported!(SupportServices, self.get_update_rate_value_for_attribute(object, attribute));
        self.refresh()?;
        self.require_attributes(self.known(object)?.class, &[attribute])?;
        let rate = self
            .state
            .object(object)
            .and_then(|found| self.state.demand(found, attribute))
            .flatten();
        self.get_update_rate_value(rate.unwrap_or(DEFAULT_RATE))
    }

    /// The class with this full name, with or without the root, or with this unique leaf name.
    pub fn get_interaction_class_handle(&mut self, name: &str) -> Result<InteractionClassHandle> {
        reported!(SupportServices, self.get_interaction_class_handle(name));
        self.refresh()?;
        Ok(self.state.model.interaction_class_handle(name)?)
    }

    /// The full name of an interaction class.
    pub fn get_interaction_class_name(&self, class: InteractionClassHandle) -> Result<&str> {
        Ok(&self
            .interaction_class(class)
            .map_err(|missing| error!(InvalidInteractionClassHandle, "{}", missing.cause()))?
            .name)
    }

    /// The parameter with this name that `class` declares or inherits.
    pub fn get_parameter_handle(
        &mut self,
        class: InteractionClassHandle,
        name: &str,
    ) -> Result<ParameterHandle> {
        reported!(SupportServices, self.get_parameter_handle(class, name));
        self.refresh()?;
        self.get_interaction_class_name(class)?;
        Ok(self.state.model.parameter_handle(class, name)?)
    }

    /// The name of a parameter of `class`.
    pub fn get_parameter_name(
        &self,
        class: InteractionClassHandle,
        parameter: ParameterHandle,
    ) -> Result<&str> {
        self.get_interaction_class_name(class)?;
        let found = self.state.model.parameter(parameter);
        let found = found
            .ok_or_else(|| error!(InvalidParameterHandle, "there is no parameter {parameter}"))?;
        self.require_parameter(class, parameter)?;
        Ok(&found.name)
    }

    /// The dimensions that regions for this attribute can have.
    pub fn get_available_dimensions_for_class_attribute(
        &self,
        class: ObjectClassHandle,
        attribute: AttributeHandle,
    ) -> Result<&[DimensionHandle]> {
        self.get_attribute_name(class, attribute)?;
        Ok(&self.attribute(attribute).dimensions)
    }

    /// The dimensions that regions for this interaction class can have.
    pub fn get_available_dimensions_for_interaction_class(
        &self,
        class: InteractionClassHandle,
    ) -> Result<&[DimensionHandle]> {
        self.get_interaction_class_name(class)?;
        Ok(&self.interaction_class(class)?.dimensions)
    }

    /// The dimension with this name.
    pub fn get_dimension_handle(&mut self, name: &str) -> Result<DimensionHandle> {
        reported!(SupportServices, self.get_dimension_handle(name));
        self.refresh()?;
        Ok(self.state.model.dimension_handle(name)?)
    }

    /// The name of a dimension.
    pub fn get_dimension_name(&self, dimension: DimensionHandle) -> Result<&str> {
        Ok(&self.dimension(dimension)?.name)
    }

    /// The first coordinate beyond a dimension.
    pub fn get_dimension_upper_bound(&self, dimension: DimensionHandle) -> Result<u64> {
        Ok(self.dimension(dimension)?.upper_bound)
    }

    /// Lets callbacks be delivered again.
    pub fn enable_callbacks(&mut self) -> Result<()> {
        reported!(SupportServices, self.enable_callbacks());
        self.enter().map(|()| self.are_callbacks_enabled = true)
    }

    /// Holds callbacks back, without dropping any.
    pub fn disable_callbacks(&mut self) -> Result<()> {
        reported!(SupportServices, self.disable_callbacks());
        self.enter().map(|()| self.are_callbacks_enabled = false)
    }
}
