//! The `HLAservice` interactions: services that this federate calls because another has asked.

use super::super::Ambassador;
use super::values::{Outcome, Parameters};
use crate::error::require;
use crate::state::{Action, MomStep};
use crate::{
    FederateHandle, LogicalTime, LogicalTimeInterval, Medium, ObjectInstanceHandle, Result,
};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle};

impl<M: Medium> Ambassador<M> {
    pub(super) fn serve(&mut self, name: &str, given: &Parameters<'_>) -> Outcome {
        let object = || given.handle("HLAobjectInstance").map(ObjectInstanceHandle);
        let class = || given.handle("HLAobjectClass").map(ObjectClassHandle);
        let interaction = || given.handle("HLAinteractionClass").map(InteractionClassHandle);
        let attributes = || given.attributes();
        let time = || given.time("HLAtimeStamp");
        let lookahead = || {
            given.time("HLAlookahead").map(|bits| match bits {
                LogicalTime::Integer64(value) => LogicalTimeInterval::Integer64(value),
                LogicalTime::Float64(value) => LogicalTimeInterval::Float64(value),
            })
        };
        let is_active =
            || given.optional("HLAactive", Parameters::flag).map(|it| it != Some(false));
        let is_success = || given.flag("HLAsuccessIndicator");
        let order =
            |this: &Self| -> Outcome<_> { Ok(this.get_order_type(&given.text("HLAsendOrder")?)?) };
        let transportation = |this: &Self| -> Outcome<_> {
            Ok(this.get_transportation_type(&given.text("HLAtransportation")?)?)
        };
        Ok(match name {
            "HLAmodifyAttributeState" => {
                let attribute = AttributeHandle(given.handle("HLAattribute")?);
                match given.flag("HLAattributeState")? {
                    true => self.seize(object()?, attribute),
                    false => {
                        self.unconditional_attribute_ownership_divestiture(object()?, &[attribute])
                    }
                }
            }
            "HLAsynchronizationPointAchieved" => {
                self.synchronization_point_achieved(&given.text("HLAlabel")?, true)
            }
            "HLAfederateSaveBegun" => self.federate_save_begun(),
            "HLAfederateSaveComplete" if is_success()? => self.federate_save_complete(),
            "HLAfederateSaveComplete" => self.federate_save_not_complete(),
            "HLAfederateRestoreComplete" if is_success()? => self.federate_restore_complete(),
            "HLAfederateRestoreComplete" => self.federate_restore_not_complete(),
            "HLApublishObjectClassAttributes" => {
                self.publish_object_class_attributes(class()?, &attributes()?)
            }
            "HLAunpublishObjectClassAttributes" => {
                self.unpublish_object_class_attributes(class()?, &attributes()?)
            }
            "HLApublishInteractionClass" => self.publish_interaction_class(interaction()?),
            "HLAunpublishInteractionClass" => self.unpublish_interaction_class(interaction()?),
            "HLAsubscribeObjectClassAttributes" => {
                let (class, attributes) = (class()?, attributes()?);
                self.subscribe_object_class_attributes_with(class, &attributes, is_active()?, None)
            }
            "HLAunsubscribeObjectClassAttributes" => {
                self.unsubscribe_object_class_attributes(class()?, &attributes()?)
            }
            "HLAsubscribeInteractionClass" => match is_active()? {
                true => self.subscribe_interaction_class(interaction()?),
                false => self.subscribe_interaction_class_passively(interaction()?),
            },
            "HLAunsubscribeInteractionClass" => self.unsubscribe_interaction_class(interaction()?),
            "HLAdeleteObjectInstance" => {
                let tag = given.optional("HLAtag", Parameters::bytes)?.unwrap_or_default();
                let stamp = given.optional("HLAtimeStamp", Parameters::bytes)?;
                let time = stamp.filter(|stamp| !stamp.is_empty()).map(|_| time()).transpose()?;
                self.delete_object_instance(object()?, &tag, time).map(drop)
            }
            "HLAlocalDeleteObjectInstance" => self.local_delete_object_instance(object()?),
            "HLArequestAttributeTransportationTypeChange" => {
                let (object, to) = (object()?, transportation(self)?);
                self.request_attribute_transportation_type_change(object, &attributes()?, to)
            }
            "HLArequestInteractionTransportationTypeChange" => {
                let to = transportation(self)?;
                self.request_interaction_transportation_type_change(interaction()?, to)
            }
            "HLAunconditionalAttributeOwnershipDivestiture" => {
                self.unconditional_attribute_ownership_divestiture(object()?, &attributes()?)
            }
            "HLAenableTimeRegulation" => self.enable_time_regulation(lookahead()?),
            "HLAdisableTimeRegulation" => self.disable_time_regulation(),
            "HLAenableTimeConstrained" => self.enable_time_constrained(),
            "HLAdisableTimeConstrained" => self.disable_time_constrained(),
            "HLAtimeAdvanceRequest" => self.time_advance_request(time()?),
            "HLAtimeAdvanceRequestAvailable" => self.time_advance_request_available(time()?),
            "HLAnextMessageRequest" => self.next_message_request(time()?),
            "HLAnextMessageRequestAvailable" => self.next_message_request_available(time()?),
            "HLAflushQueueRequest" => self.flush_queue_request(time()?),
            "HLAenableAsynchronousDelivery" => self.enable_asynchronous_delivery(),
            "HLAdisableAsynchronousDelivery" => self.disable_asynchronous_delivery(),
            "HLAmodifyLookahead" => self.modify_lookahead(lookahead()?),
            "HLAchangeAttributeOrderType" => {
                self.change_attribute_order_type(object()?, &attributes()?, order(self)?)
            }
            "HLAchangeInteractionOrderType" => {
                self.change_interaction_order_type(interaction()?, order(self)?)
            }
            _ => Ok(()),
        }?)
    }

    fn seize(&mut self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> Result<()> {
        self.commit(|this| {
            let class = this.known(object)?.class;
            this.require_attributes(class, &[attribute])?;
            this.require_published(class, &[attribute])?;
            let found = this.state.object(object);
            require!(found.is_some(), ObjectInstanceNotKnown, "instance {object} is deleted");
            require!(
                found.and_then(|found| this.state.owner(found, attribute))
                    != Some(FederateHandle::RTI),
                AttributeAlreadyOwned,
                "the RTI owns {}",
                this.describe_attribute(object, attribute)
            );
            Ok(Action::Mom(MomStep::Seize(object, attribute)))
        })
    }
}
