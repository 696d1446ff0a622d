//! Subscriptions to whole class trees, which grow with the FOM.
//!
//! They grow in the very record that adds a module, so no message of a new class can come first.

use super::{Declaration, Effects, State, Subscription};
use crate::FederateHandle;
use pacer_fom::{InteractionClassHandle, ObjectClassHandle, is_mom};
use serde::{Deserialize, Serialize};

/// The tops of the class trees that a federate follows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Followed {
    pub objects: Option<ObjectClassHandle>,
    pub interactions: Option<InteractionClassHandle>,
}

impl State {
    /// Subscribes `federate` to what it follows and has no subscription to.
    pub(super) fn follow(&mut self, federate: FederateHandle, effects: &mut Effects) {
        let declared = &self.member(federate).declared;
        let (Followed { objects, interactions }, mut lacking) = (declared.followed, Vec::new());
        let passive = Subscription::new(None, false, None);
        // Under a root, the MOM is left out. So is the root itself, to which it would be promoted.
        for class in &self.model.object_classes()[1..] {
            let top = self.model.object_lineage(class.handle).find(|&above| Some(above) == objects);
            let Some(top) = top.and_then(|top| self.model.object_class(top)) else { continue };
            let known = declared.subscribed.get(&class.handle).map_or(0, |known| known.len());
            if known < class.attributes.len() && is_mom(&class.name) == is_mom(&top.name) {
                lacking.push(Declaration::AttributeInterest {
                    class: class.handle,
                    changes: class.attributes.iter().map(|&it| (it, passive.clone())).collect(),
                    is_added: true,
                });
            }
        }
        for class in &self.model.interaction_classes()[1..] {
            let top = self
                .model
                .interaction_lineage(class.handle)
                .find(|&above| Some(above) == interactions);
            let Some(top) = top.and_then(|top| self.model.interaction_class(top)) else { continue };
            let is_known = declared.subscribed_interactions.contains_key(&class.handle);
            if !is_known && is_mom(&class.name) == is_mom(&top.name) {
                let (class, change) = (class.handle, passive.clone());
                lacking.push(Declaration::InteractionInterest { class, change, is_added: true });
            }
        }
        lacking.into_iter().for_each(|declaration| self.declare(federate, declaration, effects));
    }
}
