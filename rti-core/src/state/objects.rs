//! Object instances and their names.

use super::ownership::Bid;
use super::{AttributeSet, Effect, Effects, RegionSet, State, Transfer};
use crate::message::Timing;
use crate::{Callback, FederateHandle, ObjectInstanceHandle};
use pacer_fom::{AttributeHandle, ObjectClassHandle, OrderType, ResignAction, TransportationType};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Stands for all attributes that have no holding, so that the RTI's instances need just one.
pub(super) const EVERY_ATTRIBUTE: AttributeHandle = AttributeHandle(0);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub class: ObjectClassHandle,
    /// None if the RTI names it after its handle.
    pub name: Option<Arc<str>>,
    pub registrar: FederateHandle,
    /// What the registrar published, as an index into `World::sets`. It owns those attributes,
    /// unless `holdings` says otherwise; so most objects need nothing per attribute.
    pub first_owned: usize,
    pub holdings: BTreeMap<AttributeHandle, Holding>,
    /// Set while the object is deleted by a message that can still be retracted.
    pub deletion: Option<Box<Timing>>,
}

/// The state of one instance attribute.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub owner: Option<FederateHandle>,
    pub is_divesting: bool,
    /// Those who want it, the next owner first.
    pub bids: Vec<Bid>,
    /// The owner's update regions. None stands for the default region.
    pub regions: RegionSet,
    pub order: Option<OrderType>,
    pub transportation: Option<TransportationType>,
}

impl Holding {
    pub fn bid_of(&self, federate: FederateHandle) -> Option<&Bid> {
        self.bids.iter().find(|bid| bid.federate == federate)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Name {
    pub reserved_by: Option<FederateHandle>,
    pub object: Option<ObjectInstanceHandle>,
}

impl Object {
    pub(super) fn holding_mut(
        &mut self,
        sets: &[AttributeSet],
        attribute: AttributeHandle,
    ) -> &mut Holding {
        let owner = sets[self.first_owned].contains(&attribute).then_some(self.registrar);
        self.holdings.entry(attribute).or_insert_with(|| Holding { owner, ..Holding::default() })
    }

    /// Whether `federate` is acquiring any of its attributes.
    pub fn has_bid_of(&self, federate: FederateHandle) -> bool {
        self.holdings.values().any(|holding| holding.bid_of(federate).is_some())
    }

    /// The update regions of `attribute`, or None for the default region.
    pub fn regions(&self, attribute: AttributeHandle) -> Option<&RegionSet> {
        self.holdings
            .get(&attribute)
            .or_else(|| self.holdings.get(&EVERY_ATTRIBUTE))
            .map(|holding| &holding.regions)
            .filter(|regions| !regions.is_empty())
    }
}

impl State {
    /// An object that has not been deleted.
    pub fn object(&self, handle: ObjectInstanceHandle) -> Option<&Object> {
        self.world.objects.get(&handle).filter(|object| object.deletion.is_none())
    }

    pub fn last_object(&self) -> ObjectInstanceHandle {
        ObjectInstanceHandle(self.world.last_object)
    }

    pub fn owner(&self, object: &Object, attribute: AttributeHandle) -> Option<FederateHandle> {
        match object.holdings.get(&attribute) {
            Some(holding) => holding.owner,
            None => {
                self.world.sets[object.first_owned].contains(&attribute).then_some(object.registrar)
            }
        }
    }

    /// Whether somebody owns `attribute`, or once did.
    pub fn was_ever_owned(&self, object: &Object, attribute: AttributeHandle) -> bool {
        self.world.sets[object.first_owned].contains(&attribute)
            || object.holdings.contains_key(&attribute)
    }

    pub fn owns_any(&self, object: &Object, federate: FederateHandle) -> bool {
        match object.holdings.is_empty() {
            true => object.registrar == federate && !self.world.sets[object.first_owned].is_empty(),
            false => !self.owned_by(object, federate).is_empty(),
        }
    }

    pub fn owned_by(&self, object: &Object, federate: FederateHandle) -> Vec<AttributeHandle> {
        let first = (object.registrar == federate).then(|| &self.world.sets[object.first_owned]);
        let untouched = first
            .into_iter()
            .flatten()
            .filter(|attribute| !object.holdings.contains_key(attribute));
        let held = object.holdings.iter().filter(|(_, holding)| holding.owner == Some(federate));
        let mut owned: Vec<_> =
            untouched.chain(held.map(|(attribute, _)| attribute)).copied().collect();
        owned.sort_unstable();
        owned
    }

    pub fn may_delete(&self, object: &Object, federate: FederateHandle) -> bool {
        self.owner(object, self.model.privilege_to_delete()) == Some(federate)
    }

    pub(super) fn reserve_names(
        &mut self,
        actor: FederateHandle,
        mut names: Vec<String>,
        is_multiple: bool,
        effects: &mut Effects,
    ) {
        let are_free = names.iter().all(|name| !self.world.names.contains_key(name.as_str()));
        if are_free {
            let reserved = Name { reserved_by: Some(actor), object: None };
            self.world
                .names
                .extend(names.iter().map(|name| (name.as_str().into(), reserved.clone())));
        }
        let answer = match (is_multiple, are_free) {
            (true, true) => Callback::MultipleObjectInstanceNameReservationSucceeded(names),
            (true, false) => Callback::MultipleObjectInstanceNameReservationFailed(names),
            (false, true) => Callback::ObjectInstanceNameReservationSucceeded(names.remove(0)),
            (false, false) => Callback::ObjectInstanceNameReservationFailed(names.remove(0)),
        };
        effects.push(Effect::Tell(actor, answer));
    }

    pub(super) fn release_names(&mut self, names: &[String]) {
        names.iter().for_each(|name| self.amend_name(name, |name| name.reserved_by = None));
    }

    pub(super) fn amend_name(&mut self, name: &str, change: impl FnOnce(&mut Name)) {
        let entry = self.world.names.entry(name.into()).or_default();
        change(entry);
        if entry.reserved_by.is_none() && entry.object.is_none() {
            self.world.names.remove(name);
        }
    }

    pub(super) fn register(
        &mut self,
        actor: FederateHandle,
        class: ObjectClassHandle,
        name: Option<Arc<str>>,
        regions: BTreeMap<AttributeHandle, RegionSet>,
        effects: &mut Effects,
    ) {
        self.world.last_object += 1;
        let handle = self.last_object();
        if let Some(name) = &name {
            self.amend_name(name, |name| name.object = Some(handle));
        }
        let first_owned = self.member(actor).declared.published[&class];
        let holdings = BTreeMap::new();
        let object =
            Object { class, name, registrar: actor, first_owned, holdings, deletion: None };
        self.world.objects.insert(handle, object);
        if regions.is_empty() {
            effects.push(Effect::ObjectChanged(handle));
        } else {
            self.associate(handle, regions, true, effects);
        }
    }

    pub(super) fn delete(
        &mut self,
        by: FederateHandle,
        object: ObjectInstanceHandle,
        tag: Vec<u8>,
        timing: Option<Timing>,
        is_ordered: bool,
        effects: &mut Effects,
    ) {
        let mut doomed = self.world.objects.remove(&object).expect("only objects are deleted");
        if let Some(name) = &doomed.name {
            self.amend_name(name, |name| name.object = None);
        }
        if let Some(timing) = timing.filter(|_| is_ordered) {
            // It stays for now, since the owners of its other attributes may be at earlier times.
            doomed.deletion = Some(Box::new(timing));
            doomed.holdings.values_mut().for_each(|holding| holding.bids.clear());
            self.forget_deleted(by, timing.floor);
            self.world.objects.insert(object, doomed);
            self.member_mut(by).deleted.push(object);
        }
        effects.push(Effect::Deleted { by, object, tag, timing, is_ordered });
    }

    /// Drops the objects that `by` has deleted at stamps before `floor`.
    fn forget_deleted(&mut self, by: FederateHandle, floor: crate::Stamp) {
        let mut deleted = std::mem::take(&mut self.member_mut(by).deleted);
        let objects = &mut self.world.objects;
        let is_past =
            |handle| objects[handle].deletion.as_ref().is_some_and(|timing| timing.stamp < floor);
        let past = deleted.iter().take_while(|&handle| is_past(handle)).count();
        deleted.drain(..past).for_each(|handle| _ = objects.remove(&handle));
        self.member_mut(by).deleted = deleted;
    }

    /// The object that message `serial` of `by` has deleted.
    pub fn deleted_by(&self, by: FederateHandle, serial: u64) -> Option<ObjectInstanceHandle> {
        let serial_of =
            |handle| self.world.objects[handle].deletion.as_ref().map(|timing| timing.serial);
        self.member(by).deleted.iter().find(|&handle| serial_of(handle) == Some(serial)).copied()
    }

    pub(super) fn retract(&mut self, by: FederateHandle, serial: u64, effects: &mut Effects) {
        effects.push(Effect::Retracted { by, serial });
        let Some(handle) = self.deleted_by(by, serial) else { return };
        self.member_mut(by).deleted.retain(|&deleted| deleted != handle);
        let object = self.world.objects.get_mut(&handle).expect("it was just found");
        object.deletion = None;
        if let Some(name) = object.name.clone() {
            self.amend_name(&name, |name| name.object = Some(handle));
        }
        effects.push(Effect::ObjectChanged(handle));
    }

    pub(super) fn change_attributes(
        &mut self,
        handle: ObjectInstanceHandle,
        attributes: &AttributeSet,
        order: Option<OrderType>,
        transportation: Option<TransportationType>,
        effects: &mut Effects,
    ) {
        let Some(object) = self.world.objects.get_mut(&handle) else { return };
        for &attribute in attributes {
            let holding = object.holding_mut(&self.world.sets, attribute);
            holding.order = order.or(holding.order);
            holding.transportation = transportation.or(holding.transportation);
        }
        effects.push(Effect::ObjectChanged(handle));
    }

    /// Leaves `federate` with no bid, attribute or name, deleting its objects if `action` says so.
    pub(super) fn abandon_objects(
        &mut self,
        federate: FederateHandle,
        action: ResignAction,
        effects: &mut Effects,
    ) {
        use ResignAction::{CancelThenDeleteThenDivest, DeleteObjects, DeleteObjectsThenDivest};
        let deletes =
            matches!(action, DeleteObjects | DeleteObjectsThenDivest | CancelThenDeleteThenDivest);
        self.forget_deleted(federate, crate::Stamp::NEVER);
        let is_involved =
            |object: &Object| object.registrar == federate || !object.holdings.is_empty();
        let involved = self.world.objects.iter().filter(|(_, object)| is_involved(object));
        for handle in involved.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            let object = self.world.objects.get_mut(&handle).expect("it was just listed");
            object
                .holdings
                .values_mut()
                .for_each(|holding| holding.bids.retain(|bid| bid.federate != federate));
            let object = &self.world.objects[&handle];
            if deletes && object.deletion.is_none() && self.may_delete(object, federate) {
                self.delete(federate, handle, Vec::new(), None, false, effects);
            } else {
                let owned = self.owned_by(object, federate);
                self.transfer(federate, handle, &owned, Transfer::Divest, &[], effects);
            }
        }
        self.world.names.retain(|_, name| {
            name.reserved_by.take_if(|by| *by == federate);
            name.reserved_by.is_some() || name.object.is_some()
        });
    }

    /// Deletes what the last federate has left behind.
    pub(super) fn delete_orphans(&mut self, last: FederateHandle, effects: &mut Effects) {
        let is_orphan = |object: &Object| {
            object.registrar != FederateHandle::RTI
                && !self.world.members.contains_key(&object.registrar)
        };
        let orphans = self
            .world
            .objects
            .iter()
            .filter(|(_, object)| object.deletion.is_none() && is_orphan(object));
        for handle in orphans.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.delete(last, handle, Vec::new(), None, false, effects);
        }
    }
}
