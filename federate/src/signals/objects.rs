//! Declarations, instances and ownership.

use super::lookup::narrower;
use super::writing::{Claim, Outgoing};
use super::{Group, Signals, Subject};
use crate::{
    AttributeHandle, Callback, Error, Exception, InteractionClassHandle, ObjectClassHandle,
    ObjectInstanceHandle, OrderType, Result, Services, TransportationType,
};

/// Makes owned `attributes` reliable and timestamp-ordered, where the FOM does not. In receive
/// order a value could arrive a frame early or late, and a dropped one might never be repeated.
fn set_attribute_delivery(
    services: &mut Services,
    object: ObjectInstanceHandle,
    attributes: &[AttributeHandle],
) -> Result<()> {
    let (mut unordered, mut unreliable) = (Vec::new(), Vec::new());
    for &handle in attributes {
        let Some(attribute) = services.object_model().attribute(handle) else { continue };
        if attribute.order != OrderType::TimeStamp {
            unordered.push(handle);
        }
        if attribute.transportation != TransportationType::Reliable {
            unreliable.push(handle);
        }
    }
    if !unordered.is_empty() {
        services.change_attribute_order_type(object, &unordered, OrderType::TimeStamp)?;
    }
    if !unreliable.is_empty() {
        let reliable = TransportationType::Reliable;
        services.request_attribute_transportation_type_change(object, &unreliable, reliable)?;
    }
    Ok(())
}

/// As [`set_attribute_delivery`], for a published interaction `class`.
fn set_interaction_delivery(services: &mut Services, class: InteractionClassHandle) -> Result<()> {
    services.change_interaction_order_type(class, OrderType::TimeStamp)?;
    let reliable = TransportationType::Reliable;
    let definition = services.object_model().interaction_class(class);
    if definition.is_some_and(|definition| definition.transportation != reliable) {
        services.request_interaction_transportation_type_change(class, reliable)?;
    }
    Ok(())
}

/// Accepts a change of delivery that is already requested, or whose instance has just been deleted.
fn ignore_redundant_change(result: Result<()>) -> Result<()> {
    match result.as_ref().map_err(Error::exception) {
        Err(
            Exception::AttributeAlreadyBeingChanged
            | Exception::InteractionClassAlreadyBeingChanged
            | Exception::AttributeNotOwned
            | Exception::ObjectInstanceNotKnown,
        ) => Ok(()),
        _ => result,
    }
}

impl Group {
    fn written(&self, is_wanted: impl Fn(&Outgoing) -> bool) -> Vec<AttributeHandle> {
        let wanted = self.outgoing.iter().filter(|it| is_wanted(it));
        wanted.map(|it| AttributeHandle(it.handle)).collect()
    }

    fn declare(&self, services: &mut Services, class: ObjectClassHandle) -> Result<()> {
        // Whoever registers an instance has this attribute, so it makes the instance known.
        let privilege = [services.object_model().privilege_to_delete()];
        services.subscribe_object_class_attributes_with(class, &privilege, false, None)?;
        if !self.incoming.is_empty() {
            let read: Vec<_> = self.incoming.iter().map(|it| AttributeHandle(it.handle)).collect();
            services.subscribe_object_class_attributes(class, &read)?;
        }
        if !self.outgoing.is_empty() {
            services.publish_object_class_attributes(class, &self.written(|_| true))?;
        }
        Ok(())
    }

    /// Asks for those written attributes that are among `offered`, or for all.
    fn acquire(
        &mut self,
        services: &mut Services,
        object: ObjectInstanceHandle,
        offered: Option<&[AttributeHandle]>,
    ) -> Result<()> {
        self.review(services, object)?;
        for acquires in [false, true] {
            let wanted = self.written(|it| {
                let is_offered =
                    offered.is_none_or(|all| all.contains(&AttributeHandle(it.handle)));
                it.claim != Claim::Owned && it.acquires == acquires && is_offered
            });
            match (wanted.is_empty(), acquires) {
                (true, _) => {}
                (_, true) => services.attribute_ownership_acquisition(object, &wanted, &[])?,
                (_, false) => {
                    services.attribute_ownership_acquisition_if_available(object, &wanted)?
                }
            }
        }
        self.review(services, object)
    }

    /// Finds out which of the written attributes are owned.
    fn review(&mut self, services: &mut Services, object: ObjectInstanceHandle) -> Result<()> {
        let mut acquired = Vec::new();
        for outgoing in &mut self.outgoing {
            let attribute = AttributeHandle(outgoing.handle);
            match (services.is_attribute_owned_by_federate(object, attribute)?, outgoing.claim) {
                (true, Claim::Owned) | (false, Claim::Waiting | Claim::Refused) => {}
                (true, _) => {
                    (outgoing.claim, outgoing.is_due) = (Claim::Owned, true);
                    acquired.push(attribute);
                }
                (false, Claim::Owned) => outgoing.claim = Claim::Waiting,
            }
        }
        ignore_redundant_change(set_attribute_delivery(services, object, &acquired))
    }

    fn among<'a>(
        &'a mut self,
        attributes: &'a [AttributeHandle],
    ) -> impl Iterator<Item = &'a mut Outgoing> {
        let is_among = |handle| attributes.binary_search(&AttributeHandle(handle)).is_ok();
        self.outgoing.iter_mut().filter(move |it| is_among(it.handle))
    }
}

impl Signals {
    /// Subscribes, publishes, and registers the instances that are written and that nobody else has.
    /// Call it once, before the first frame.
    pub fn declare(&mut self, services: &mut Services) -> Result<()> {
        // Before subscribing: a later set may replace the one that applies to the first values.
        self.load_stale_sets(services);
        self.declare_groups(services)?;
        self.post_usage(services)
    }

    fn declare_groups(&mut self, services: &mut Services) -> Result<()> {
        for index in 0..self.groups.len() {
            let group = &mut self.groups[index];
            match group.subject {
                Subject::Instance { class, .. } => group.declare(services, class)?,
                Subject::Interaction(class) => {
                    if !group.incoming.is_empty() {
                        services.subscribe_interaction_class(class)?;
                    }
                    if !group.outgoing.is_empty() {
                        services.publish_interaction_class(class)?;
                        ignore_redundant_change(set_interaction_delivery(services, class))?;
                    }
                    group.outgoing.iter_mut().for_each(|it| it.claim = Claim::Owned);
                }
            }
        }
        (0..self.groups.len()).try_for_each(|index| self.register(services, index))
    }

    fn register(&mut self, services: &mut Services, index: usize) -> Result<()> {
        let group = &self.groups[index];
        let Subject::Instance { ref name, class, .. } = group.subject else { return Ok(()) };
        if let Ok(object) = services.get_object_instance_handle(name) {
            return self.adopt(services, index, object);
        } else if group.outgoing.is_empty() || group.outgoing.iter().any(|it| it.acquires) {
            return Ok(());
        }
        services.reserve_object_instance_name(name)?;
        let registered = services.register_object_instance_with_name(class, name);
        let object = match registered.as_ref().map_err(Error::exception) {
            Err(Exception::ObjectInstanceNameNotReserved | Exception::ObjectInstanceNameInUse) => {
                return Ok(());
            }
            _ => registered?,
        };
        // What is published for the class's other instances is left for others to write on this one.
        let own = group.written(|_| true);
        let mut spare = Vec::new();
        for other in &self.groups {
            if matches!(other.subject, Subject::Instance { class: its, .. } if its == class) {
                let handles = other.outgoing.iter().map(|it| AttributeHandle(it.handle));
                spare.extend(handles.filter(|it| own.binary_search(it).is_err()));
            }
        }
        if !spare.is_empty() {
            services.unconditional_attribute_ownership_divestiture(object, &spare)?;
        }
        self.adopt(services, index, object)
    }

    /// Ties a group to the instance that has its name.
    fn adopt(
        &mut self,
        services: &mut Services,
        index: usize,
        found: ObjectInstanceHandle,
    ) -> Result<()> {
        let group = &mut self.groups[index];
        let Subject::Instance { ref name, class, ref mut object } = group.subject else {
            return Ok(());
        };
        let known = services.get_known_object_class_handle(found)?;
        if narrower(services.object_model(), known, class) != Some(known) {
            let class = services.get_object_class_name(class)?;
            let cause = format!("the instance {name:?} is not of the class {class}");
            return Err(Error::new(Exception::AttributeNotDefined, cause));
        }
        *object = Some(found);
        self.by_object.insert(found, index);
        if known != class {
            group.declare(services, known)?;
        }
        group.acquire(services, found, None)
    }

    /// Unties a group from its instance.
    fn abandon(&mut self, gone: ObjectInstanceHandle) {
        let Some(group) = self.by_object.remove(&gone).map(|it| &mut self.groups[it]) else {
            return;
        };
        // A new instance may have taken the name before a removal's time came.
        if let Subject::Instance { object, .. } = &mut group.subject
            && object.take_if(|it| *it == gone).is_some()
        {
            group.outgoing.iter_mut().for_each(|it| it.claim = Claim::Waiting);
            group.incoming.iter_mut().for_each(|member| self.cache.mark_lost(member));
        }
    }

    /// Follows a callback that carries no values.
    #[cold]
    pub(super) fn follow(
        &mut self,
        services: &mut Services,
        callback: &Callback<'_>,
    ) -> Result<()> {
        match callback {
            Callback::DiscoverObjectInstance { object, name, .. } => {
                let index = self.by_name.get(name).copied();
                index.map_or(Ok(()), |index| self.adopt(services, index, *object))?;
            }
            Callback::RemoveObjectInstance { object, .. } => self.abandon(*object),
            Callback::FederateLost { federate, .. }
            | Callback::FederateResigned { federate, .. }
                if !federate.is_bystander() =>
            {
                self.lose_sources(|source| source == *federate);
            }
            Callback::Posted { topic, text } => self.handle_posting(services, topic, text),
            Callback::InitiateFederateSave { .. } => self.save_state(services),
            Callback::FederationRestored => {
                let objects: Vec<_> = self.by_object.keys().copied().collect();
                objects.into_iter().for_each(|object| self.abandon(object));
                self.declare_groups(services)?;
                self.load_stale_sets(services);
                self.restore_state(services);
            }
            Callback::ProvideAttributeValueUpdate { object, .. }
            | Callback::AttributeOwnershipAcquisitionNotification { object, .. }
            | Callback::AttributeOwnershipUnavailable { object, .. }
            | Callback::RequestAttributeOwnershipAssumption { object, .. }
            | Callback::RequestAttributeOwnershipRelease { object, .. } => {
                if let Some(&index) = self.by_object.get(object) {
                    self.groups[index].answer(services, *object, callback)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Group {
    /// Answers a callback about attributes of the group's instance.
    fn answer(
        &mut self,
        services: &mut Services,
        object: ObjectInstanceHandle,
        callback: &Callback<'_>,
    ) -> Result<()> {
        match callback {
            Callback::ProvideAttributeValueUpdate { attributes, .. } => {
                self.among(attributes).for_each(|it| it.is_due = true);
            }
            Callback::AttributeOwnershipUnavailable { attributes, .. } => {
                self.among(attributes).for_each(|it| it.claim = Claim::Refused);
            }
            Callback::RequestAttributeOwnershipAssumption { attributes, .. } => {
                self.acquire(services, object, Some(attributes))?;
            }
            Callback::RequestAttributeOwnershipRelease { attributes, .. } => {
                self.review(services, object)?;
                let owned = self.among(attributes).filter(|it| it.claim == Claim::Owned);
                let owned: Vec<_> = owned.map(|it| AttributeHandle(it.handle)).collect();
                services.attribute_ownership_divestiture_if_wanted(object, &owned)?;
            }
            _ => {}
        }
        self.review(services, object)
    }
}
