//! The services that change and query the order and the transportation of what is sent.

use super::Ambassador;
use super::mom::reported;
use crate::error::require;
use crate::state::{Action, Declaration};
use crate::{Callback, FederateHandle, Medium, ObjectInstanceHandle, Result};
use pacer_fom::{AttributeHandle, InteractionClassHandle, OrderType, TransportationType};

impl<M: Medium> Ambassador<M> {
    /// Changes the order in which this federate sends owned `attributes` from now on.
    pub fn change_attribute_order_type(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        order: OrderType,
    ) -> Result<()> {
        reported!(TimeManagement, self.change_attribute_order_type(object, attributes, order));
        self.commit(|this| {
            this.require_owned(object, attributes)?;
            let attributes = attributes.iter().copied().collect();
            Ok(Action::ChangeAttributes {
                object,
                attributes,
                order: Some(order),
                transportation: None,
            })
        })
    }

    /// Changes the order in which this federate sends a published interaction class from now on.
    pub fn change_interaction_order_type(
        &mut self,
        class: InteractionClassHandle,
        order: OrderType,
    ) -> Result<()> {
        reported!(TimeManagement, self.change_interaction_order_type(class, order));
        self.enter()?;
        self.require_interaction_published(class)?;
        self.local.interaction_orders.insert(class, order);
        self.routes.forget_interactions();
        Ok(())
    }

    /// Changes the transportation of owned `attributes`, from the confirming callback on.
    pub fn request_attribute_transportation_type_change(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        transportation: TransportationType,
    ) -> Result<()> {
        reported!(
            ObjectManagement,
            self.request_attribute_transportation_type_change(object, attributes, transportation)
        );
        self.enter()?;
        self.require_owned(object, attributes)?;
        for &attribute in attributes {
            require!(
                !self.local.changing_attributes.contains(&(object, attribute)),
                AttributeAlreadyBeingChanged,
                "the last change of {} is not yet confirmed",
                self.describe_attribute(object, attribute)
            );
        }
        self.local
            .changing_attributes
            .extend(attributes.iter().map(|&attribute| (object, attribute)));
        self.tell(Callback::ConfirmAttributeTransportationTypeChange {
            object,
            attributes: super::checks::sorted(attributes),
            transportation,
        });
        Ok(())
    }

    pub(super) fn confirm_attribute_transportation(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        transportation: TransportationType,
    ) -> Result<()> {
        attributes
            .iter()
            .for_each(|&attribute| _ = self.local.changing_attributes.remove(&(object, attribute)));
        self.commit(|this| {
            let attributes = attributes
                .iter()
                .copied()
                .filter(|&attribute| this.owns(object, attribute))
                .collect();
            Ok(Action::ChangeAttributes {
                object,
                attributes,
                order: None,
                transportation: Some(transportation),
            })
        })
    }

    /// Changes the transportation of a published interaction class, from the confirming callback on.
    pub fn request_interaction_transportation_type_change(
        &mut self,
        class: InteractionClassHandle,
        transportation: TransportationType,
    ) -> Result<()> {
        reported!(
            ObjectManagement,
            self.request_interaction_transportation_type_change(class, transportation)
        );
        self.enter()?;
        self.require_interaction_published(class)?;
        require!(
            self.local.changing_interactions.insert(class),
            InteractionClassAlreadyBeingChanged,
            "the last change of {} is not yet confirmed",
            self.interaction_class(class)?.name
        );
        self.tell(Callback::ConfirmInteractionTransportationTypeChange { class, transportation });
        Ok(())
    }

    pub(super) fn confirm_interaction_transportation(
        &mut self,
        class: InteractionClassHandle,
        transportation: TransportationType,
    ) -> Result<()> {
        self.local.changing_interactions.remove(&class);
        self.declare(|this| {
            let is_published = this.member().declared.published_interactions.contains_key(&class);
            Ok(Declaration::Interaction {
                class,
                is_published,
                transportation: Some(transportation),
            })
        })
    }

    /// Asks, for a callback, which transportation the owner of an attribute uses.
    pub fn query_attribute_transportation_type(
        &mut self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<()> {
        reported!(ObjectManagement, self.query_attribute_transportation_type(object, attribute));
        self.enter()?;
        self.require_attributes(self.known(object)?.class, &[attribute])?;
        let transportation = match self.state.object(object) {
            Some(found) => self.delivery_of(found, attribute).1,
            None => self.attribute(attribute).transportation,
        };
        self.tell(Callback::ReportAttributeTransportationType {
            object,
            attribute,
            transportation,
        });
        Ok(())
    }

    /// Asks, for a callback, which transportation `federate` uses for an interaction class.
    pub fn query_interaction_transportation_type(
        &mut self,
        federate: FederateHandle,
        class: InteractionClassHandle,
    ) -> Result<()> {
        reported!(ObjectManagement, self.query_interaction_transportation_type(federate, class));
        self.enter()?;
        let chosen =
            self.joined(federate)?.declared.published_interactions.get(&class).copied().flatten();
        let transportation = chosen.unwrap_or(self.interaction_class(class)?.transportation);
        self.tell(Callback::ReportInteractionTransportationType {
            federate,
            class,
            transportation,
        });
        Ok(())
    }
}
