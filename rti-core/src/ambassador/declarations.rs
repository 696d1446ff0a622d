//! Declaration management.

use super::Ambassador;
use super::mom::reported;
use crate::error::require;
use crate::state::{Action, AttributeSet, Declaration, Followed, Subscription};
use crate::{Medium, Result};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle};

impl<M: Medium> Ambassador<M> {
    pub(super) fn declare(&mut self, check: impl Fn(&Self) -> Result<Declaration>) -> Result<()> {
        self.commit(|this| check(this).map(Action::Declare))
    }

    fn publication(&self, class: ObjectClassHandle) -> AttributeSet {
        self.state.published(self.me, class).cloned().unwrap_or_default()
    }

    /// Adds to what this federate publishes of `class`. The privilege to delete comes with the first.
    pub fn publish_object_class_attributes(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(DeclarationManagement, self.publish_object_class_attributes(class, attributes));
        self.declare(|this| {
            this.require_attributes(class, attributes)?;
            let mut published = this.publication(class);
            if published.is_empty() {
                published.insert(this.state.model.privilege_to_delete());
            }
            published.extend(attributes);
            Ok(Declaration::Attributes { class, published, objects: Vec::new() })
        })
    }

    /// Stops publishing `class`, and gives up the attributes of all instances known by it.
    pub fn unpublish_object_class(&mut self, class: ObjectClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.unpublish_object_class(class));
        let all = self.object_class(class)?.attributes.clone();
        self.unpublish_object_class_attributes(class, &all)
    }

    /// Stops publishing `attributes`, and gives them up in all instances known by `class`.
    pub fn unpublish_object_class_attributes(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(DeclarationManagement, self.unpublish_object_class_attributes(class, attributes));
        self.declare(|this| {
            this.require_attributes(class, attributes)?;
            let mut published = this.publication(class);
            published.retain(|attribute| !attributes.contains(attribute));
            let mut objects = Vec::new();
            for (&handle, object) in
                this.state.world.objects.iter().filter(|(_, object)| object.deletion.is_none())
            {
                if this.view.get(handle).is_some_and(|known| known.class == class) {
                    let is_bidding = |attribute| {
                        object
                            .holdings
                            .get(attribute)
                            .is_some_and(|held| held.bid_of(this.me).is_some())
                    };
                    require!(
                        !attributes.iter().any(is_bidding),
                        OwnershipAcquisitionPending,
                        "it is acquiring those attributes of {}",
                        this.describe(handle)
                    );
                    objects.push(handle);
                }
            }
            Ok(Declaration::Attributes { class, published, objects })
        })
    }

    /// Publishes an interaction class.
    pub fn publish_interaction_class(&mut self, class: InteractionClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.publish_interaction_class(class));
        self.interaction_class(class)?;
        self.declare(|_| {
            Ok(Declaration::Interaction { class, is_published: true, transportation: None })
        })
    }

    /// Stops publishing an interaction class, and forgets any change of its order or transportation.
    pub fn unpublish_interaction_class(&mut self, class: InteractionClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.unpublish_interaction_class(class));
        self.interaction_class(class)?;
        self.declare(|_| {
            Ok(Declaration::Interaction { class, is_published: false, transportation: None })
        })?;
        self.local.interaction_orders.remove(&class);
        Ok(())
    }

    /// Subscribes actively, and at the full rate, to `attributes` of `class` and its subclasses.
    pub fn subscribe_object_class_attributes(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(DeclarationManagement, self.subscribe_object_class_attributes(class, attributes));
        self.subscribe_object_class_attributes_with(class, attributes, true, None)
    }

    /// Subscribes. Unless it `is_active`, that causes no advisories. Best-effort updates are
    /// thinned to the update `rate` with that name in the FOM.
    pub fn subscribe_object_class_attributes_with(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        is_active: bool,
        rate: Option<&str>,
    ) -> Result<()> {
        reported!(
            DeclarationManagement,
            self.subscribe_object_class_attributes_with(class, attributes, is_active, rate)
        );
        let change = Subscription::new(None, is_active, self.rate_name(rate)?);
        self.change_interest(class, attributes, &change, true)
    }

    /// Ends all subscriptions to `class` that were made without regions.
    pub fn unsubscribe_object_class(&mut self, class: ObjectClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.unsubscribe_object_class(class));
        let all = self.object_class(class)?.attributes.clone();
        self.unsubscribe_object_class_attributes(class, &all)
    }

    /// Ends the subscriptions to `attributes` that were made without regions.
    pub fn unsubscribe_object_class_attributes(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(
            DeclarationManagement,
            self.unsubscribe_object_class_attributes(class, attributes)
        );
        self.change_interest(class, attributes, &Subscription::new(None, false, None), false)
    }

    fn change_interest(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        change: &Subscription,
        is_added: bool,
    ) -> Result<()> {
        self.declare(|this| {
            this.require_attributes(class, attributes)?;
            let changes = attributes.iter().map(|&attribute| (attribute, change.clone())).collect();
            Ok(Declaration::AttributeInterest { class, changes, is_added })
        })
    }

    /// Subscribes passively to every class at or under `objects` and `interactions`, with all
    /// attributes, and to those that later joiners add there. Under a root it leaves out the root
    /// and the MOM. This is not a standard service.
    pub fn follow_classes(
        &mut self,
        objects: Option<ObjectClassHandle>,
        interactions: Option<InteractionClassHandle>,
    ) -> Result<()> {
        self.commit(|this| {
            objects.map(|class| this.object_class(class)).transpose()?;
            interactions.map(|class| this.interaction_class(class)).transpose()?;
            Ok(Action::Follow(Followed { objects, interactions }))
        })
    }

    /// Subscribes actively to an interaction class and its subclasses.
    pub fn subscribe_interaction_class(&mut self, class: InteractionClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.subscribe_interaction_class(class));
        self.change_interaction_interest(class, None, true, true)
    }

    /// Subscribes to an interaction class without causing advisories.
    pub fn subscribe_interaction_class_passively(
        &mut self,
        class: InteractionClassHandle,
    ) -> Result<()> {
        reported!(DeclarationManagement, self.subscribe_interaction_class_passively(class));
        self.change_interaction_interest(class, None, false, true)
    }

    /// Ends the subscription to an interaction class that was made without regions.
    pub fn unsubscribe_interaction_class(&mut self, class: InteractionClassHandle) -> Result<()> {
        reported!(DeclarationManagement, self.unsubscribe_interaction_class(class));
        self.change_interaction_interest(class, None, false, false)
    }

    pub(super) fn change_interaction_interest(
        &mut self,
        class: InteractionClassHandle,
        regions: Option<&[crate::RegionHandle]>,
        is_active: bool,
        is_added: bool,
    ) -> Result<()> {
        self.declare(|this| {
            let dimensions = &this.interaction_class(class)?.dimensions;
            if is_added {
                this.require_may_subscribe(class)?;
            }
            let regions =
                regions.map(|regions| this.usable_regions(regions, dimensions)).transpose()?;
            Ok(Declaration::InteractionInterest {
                class,
                change: Subscription::new(regions, is_active, None),
                is_added,
            })
        })
    }
}
