//! Keeping the view in line with the state: subscriptions, discoveries and deletions.

use super::view::{Known, instance_name};
use super::{Ambassador, Chore};
use crate::message::{Draft, Kind, Lane, Timing};
use crate::state::{Action, Audit, Object, Target};
use crate::{Callback, FederateHandle, Medium, ObjectInstanceHandle, Result};
use pacer_fom::{ObjectClassHandle, OrderType, TransportationType};

impl<M: Medium> Ambassador<M> {
    pub(super) fn note_all_subscriptions(&mut self) {
        let declared = &self.member().declared;
        let classes = declared.subscribed.keys().copied().map(Audit::Subscription);
        let interactions = declared.subscribed_interactions.keys().copied().map(Audit::Interaction);
        classes
            .chain(interactions)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|audit| self.note_subscription(audit));
    }

    pub(super) fn note_subscription(&mut self, audit: Audit) {
        self.view.note_subscription(audit, &self.state.member(self.me).declared, &self.state.model);
    }

    /// The instances that this federate has registered and may still delete, as after a restore.
    /// This is not a standard service.
    pub fn registered_object_instances(&self) -> Vec<ObjectInstanceHandle> {
        let is_own = |object: &Object| {
            object.registrar == self.me
                && object.deletion.is_none()
                && self.state.may_delete(object, self.me)
        };
        let objects = self.state.world.objects.iter();
        objects.filter(|(_, object)| is_own(object)).map(|(&handle, _)| handle).collect()
    }

    /// The instances of `class` and its subclasses, or all.
    pub(super) fn instances_of(
        &self,
        class: Option<ObjectClassHandle>,
    ) -> Vec<ObjectInstanceHandle> {
        let is_of = |object: &Object| {
            class.is_none_or(|class| {
                self.state.model.object_lineage(object.class).any(|above| above == class)
            })
        };
        self.state
            .world
            .objects
            .iter()
            .filter(|(_, object)| is_of(object))
            .map(|(&handle, _)| handle)
            .collect()
    }

    pub(super) fn review_objects(&mut self, class: Option<ObjectClassHandle>) {
        self.instances_of(class).into_iter().for_each(|object| self.review_object(object));
    }

    /// Brings all that depends on an instance in line with the state.
    pub(super) fn review_object(&mut self, handle: ObjectInstanceHandle) {
        match self.view.get_mut(handle) {
            Some(known) => known.route = None,
            None => self.discover(handle),
        }
        self.review_object_advisories(handle);
    }

    fn discover(&mut self, handle: ObjectInstanceHandle) {
        let Some(object) = self.state.object(handle) else { return };
        // An owner must know its instance: it has just registered it, or a deletion was retracted.
        let is_owner = self.state.owns_any(object, self.me);
        let is_new_and_own = is_owner && object.registrar == self.me;
        let class = match (is_new_and_own, is_owner) {
            (true, _) => Some(object.class),
            (_, true) => {
                let mut lineage = self.state.model.object_lineage(object.class);
                lineage
                    .find(|&class| self.state.published(self.me, class).is_some())
                    .or(Some(object.class))
            }
            _ => self.discovery_class(object),
        };
        let Some(class) = class else { return };
        let (name, producer) = (object.name.clone(), object.registrar);
        if !is_new_and_own {
            let name = instance_name(handle, name.as_deref());
            self.inbox.push_callback(Callback::DiscoverObjectInstance {
                object: handle,
                class,
                name,
                producer,
            });
            if let Some(producer) = self.state.world.members.get(&producer) {
                self.medium.expect(producer.address);
            }
            if self.state.world.auto_provide {
                self.chores.push(Chore::AutoProvide(handle));
            }
        }
        let known = Known {
            class,
            registered: object.class,
            was_updated: false,
            was_reflected: false,
            is_announced: is_new_and_own,
            name,
            last_stamp: None,
            advice: None,
            doomed: None,
            route: None,
        };
        self.view.insert(handle, known);
    }

    /// The nearest subscribed class, if an attribute that is subscribed there is within reach.
    /// Attributes whose owner has gone count too, so that somebody can adopt them.
    fn discovery_class(&self, object: &Object) -> Option<ObjectClassHandle> {
        let subscribed = &self.member().declared.subscribed;
        let (class, subscriptions) = self
            .state
            .model
            .object_lineage(object.class)
            .find_map(|class| Some((class, subscribed.get(&class)?)))?;
        let mut subscriptions = subscriptions.iter();
        subscriptions
            .any(|(&attribute, subscription)| {
                self.state.was_ever_owned(object, attribute)
                    && self.state.update_reaches(object, attribute, subscription)
            })
            .then_some(class)
    }

    pub(super) fn auto_provide(&mut self, object: ObjectInstanceHandle) -> Result<()> {
        self.commit_anytime(|this| {
            let subscribed = this
                .view
                .get(object)
                .and_then(|known| this.member().declared.subscribed.get(&known.class));
            Ok(subscribed.map(|subscribed| {
                let attributes = subscribed.keys().map(|&attribute| (attribute, None)).collect();
                Action::RequestUpdate {
                    target: Target::Object(object),
                    attributes,
                    tag: Vec::new(),
                }
            }))
        })
    }

    /// Turns a deletion into a message, so that it takes the same path as the updates before it.
    pub(super) fn note_deletion(
        &mut self,
        by: FederateHandle,
        object: ObjectInstanceHandle,
        tag: &[u8],
        timing: Option<Timing>,
        is_ordered: bool,
    ) -> Result<()> {
        if by == self.me {
            self.view.remove(object);
        }
        let Some(known) = self.view.get_mut(object) else { return Ok(()) };
        let doomed = self.state.world.objects.get(&object);
        let doomed = doomed.filter(|doomed| self.state.owns_any(doomed, self.me));
        (known.doomed, known.route) = (doomed.cloned().map(Box::new), None);
        let mut removal = Draft::default();
        removal.begin(0, Kind::Removal, object.0, timing, tag, &[]);
        removal.set_lane(
            Lane::new(OrderType::TimeStamp, TransportationType::Reliable).taken(is_ordered),
        );
        self.take_in(by, &removal.bytes)
    }
}
