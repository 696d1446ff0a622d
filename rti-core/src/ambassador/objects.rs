//! Object management, apart from sending: names, instances, and requests for updates.

use super::Ambassador;
use super::mom::reported;
use crate::error::{error, require};
use crate::message::Lane;
use crate::state::{Action, RegionSet, Target};
use crate::{
    Callback, FederateHandle, LogicalTime, Medium, MessageRetractionHandle, ObjectInstanceHandle,
    Result, Tally,
};
use pacer_fom::{AttributeHandle, ObjectClassHandle};
use std::collections::BTreeMap;

impl<M: Medium> Ambassador<M> {
    /// Reserves a name for a new instance. If it is free, it can be used at once; the callback
    /// says whether it was.
    pub fn reserve_object_instance_name(&mut self, name: &str) -> Result<()> {
        reported!(ObjectManagement, self.reserve_object_instance_name(name));
        self.reserve(&[name], false)
    }

    /// Reserves all of `names`, or none.
    pub fn reserve_multiple_object_instance_name(
        &mut self,
        names: &[impl AsRef<str> + std::fmt::Debug],
    ) -> Result<()> {
        reported!(ObjectManagement, self.reserve_multiple_object_instance_name(names));
        require!(!names.is_empty(), NameSetWasEmpty, "there is no name to reserve");
        self.reserve(names, true)
    }

    fn reserve(&mut self, names: &[impl AsRef<str>], is_multiple: bool) -> Result<()> {
        let names: Vec<String> = names.iter().map(|name| name.as_ref().into()).collect();
        for name in &names {
            require!(
                !name.is_empty() && !name.starts_with("HLA"),
                IllegalName,
                "{name:?} is empty or starts with HLA"
            );
        }
        self.commit(|_| Ok(Action::ReserveNames { names: names.clone(), is_multiple }))
    }

    /// Gives up a reserved name.
    pub fn release_object_instance_name(&mut self, name: &str) -> Result<()> {
        reported!(ObjectManagement, self.release_object_instance_name(name));
        self.release_multiple_object_instance_name(&[name])
    }

    /// Gives up reserved names.
    pub fn release_multiple_object_instance_name(
        &mut self,
        names: &[impl AsRef<str> + std::fmt::Debug],
    ) -> Result<()> {
        reported!(ObjectManagement, self.release_multiple_object_instance_name(names));
        self.commit(|this| {
            names.iter().try_for_each(|name| this.require_reserved(name.as_ref()))?;
            Ok(Action::ReleaseNames(names.iter().map(|name| name.as_ref().into()).collect()))
        })
    }

    fn require_reserved(&self, name: &str) -> Result<()> {
        let holder = self.state.world.names.get(name).and_then(|name| name.reserved_by);
        require!(
            holder == Some(self.me),
            ObjectInstanceNameNotReserved,
            "this federate holds no reservation of {name:?}"
        );
        Ok(())
    }

    pub(super) fn require_name_unused(&self, name: &str) -> Result<()> {
        let is_used = self.state.world.names.get(name).is_some_and(|name| name.object.is_some());
        require!(!is_used, ObjectInstanceNameInUse, "an instance is already called {name:?}");
        Ok(())
    }

    /// Registers an instance, and owns the attributes that this federate publishes of `class`.
    pub fn register_object_instance(
        &mut self,
        class: ObjectClassHandle,
    ) -> Result<ObjectInstanceHandle> {
        reported!(ObjectManagement, self.register_object_instance(class));
        self.register_object_instance_with_regions(class, &[], None)
    }

    /// Registers an instance under a name that this federate has reserved.
    pub fn register_object_instance_with_name(
        &mut self,
        class: ObjectClassHandle,
        name: &str,
    ) -> Result<ObjectInstanceHandle> {
        reported!(ObjectManagement, self.register_object_instance_with_name(class, name));
        self.register_object_instance_with_regions(class, &[], Some(name))
    }

    /// Registers an instance whose attributes are updated with regions.
    pub fn register_object_instance_with_regions(
        &mut self,
        class: ObjectClassHandle,
        regions: &[super::regions::AttributeRegions<'_>],
        name: Option<&str>,
    ) -> Result<ObjectInstanceHandle> {
        reported!(
            DataDistributionManagement,
            self.register_object_instance_with_regions(class, regions, name)
        );
        self.commit(|this| {
            let regions = this.regions_by_attribute(class, regions)?;
            this.require_published(class, regions.keys())?;
            if let Some(name) = name {
                this.require_name_unused(name)?;
                this.require_reserved(name)?;
            }
            Ok(Action::Register { class, name: name.map(Into::into), regions })
        })?;
        self.medium.tally(Tally::Registrations);
        Ok(self.state.last_object())
    }

    /// Deletes an instance whose `HLAprivilegeToDeleteObject` this federate owns. That attribute's
    /// order decides whether a `time` puts the removal in time stamp order.
    pub fn delete_object_instance(
        &mut self,
        object: ObjectInstanceHandle,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        reported!(ObjectManagement, self.delete_object_instance(object, tag, time));
        let timing = self.timing(time)?;
        let is_ordered = std::cell::Cell::new(false);
        self.commit(|this| {
            this.known(object)?;
            let doomed =
                this.state.object(object).filter(|doomed| this.state.may_delete(doomed, this.me));
            let doomed = doomed.ok_or_else(|| {
                error!(
                    DeletePrivilegeNotHeld,
                    "this federate may not delete {}",
                    this.describe(object)
                )
            })?;
            let (order, transportation) =
                this.delivery_of(doomed, this.state.model.privilege_to_delete());
            is_ordered
                .set(Lane::new(order, transportation).taken(this.can_order(timing)).is_ordered());
            this.check_stamp(timing.filter(|_| is_ordered.get()))?;
            Ok(Action::Delete { object, tag: tag.into(), timing, is_ordered: is_ordered.get() })
        })?;
        self.medium.tally(Tally::Deletions);
        Ok(self.note_sent(timing.filter(|_| is_ordered.get())))
    }

    /// Forgets an instance in this federate alone. If it still subscribes, it discovers it anew.
    pub fn local_delete_object_instance(&mut self, object: ObjectInstanceHandle) -> Result<()> {
        reported!(ObjectManagement, self.local_delete_object_instance(object));
        self.enter()?;
        self.known(object)?;
        if let Some(found) = self.state.object(object) {
            let is_bidding = found.has_bid_of(self.me);
            require!(
                !is_bidding,
                OwnershipAcquisitionPending,
                "it is acquiring attributes of {}",
                self.describe(object)
            );
            require!(
                !self.state.owns_any(found, self.me),
                FederateOwnsAttributes,
                "it owns attributes of {}",
                self.describe(object)
            );
        }
        self.view.remove(object);
        self.review_object(object);
        Ok(())
    }

    /// Asks the owners of `attributes` of one instance for their values.
    pub fn request_attribute_value_update(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        reported!(ObjectManagement, self.request_attribute_value_update(object, attributes, tag));
        self.enter()?;
        self.request_update(Target::Object(object), self.known(object)?.class, attributes, tag)
    }

    /// Asks the owners of `attributes` of all instances of `class` for their values.
    pub fn request_class_attribute_value_update(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        reported!(
            ObjectManagement,
            self.request_class_attribute_value_update(class, attributes, tag)
        );
        self.request_update(Target::Class(class), class, attributes, tag)
    }

    fn request_update(
        &mut self,
        target: Target,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        self.commit(|this| {
            this.require_attributes(class, attributes)?;
            let attributes = attributes.iter().map(|&attribute| (attribute, None)).collect();
            Ok(Action::RequestUpdate { target, attributes, tag: tag.into() })
        })
    }

    pub(super) fn note_update_request(
        &mut self,
        by: FederateHandle,
        target: Target,
        wanted: &BTreeMap<AttributeHandle, Option<RegionSet>>,
        tag: &[u8],
    ) {
        self.provide_mom_values(target, wanted);
        if by == self.me {
            return;
        }
        let objects = match target {
            Target::Object(object) => vec![object],
            Target::Class(class) => self.instances_of(Some(class)),
        };
        for handle in objects {
            let Some(object) = self.state.object(handle) else { continue };
            let is_provided = |(attribute, regions): &(&AttributeHandle, &Option<RegionSet>)| {
                let request = || crate::state::Subscription::new((*regions).clone(), true, None);
                self.state.owner(object, **attribute) == Some(self.me)
                    && self.state.update_reaches(object, **attribute, &request())
            };
            let attributes: Vec<_> =
                wanted.iter().filter(is_provided).map(|(&attribute, _)| attribute).collect();
            if !attributes.is_empty() {
                self.tell(Callback::ProvideAttributeValueUpdate {
                    object: handle,
                    attributes,
                    tag: tag.into(),
                });
            }
        }
    }
}
