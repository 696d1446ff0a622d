//! Who gets what this federate sends. Worked out on first use, and kept until the state changes.

use super::Ambassador;
use crate::error::require;
use crate::message::Lane;
use crate::state::{Audit, Object};
use crate::{Audience, Medium, ObjectInstanceHandle, RegionHandle, Result, Tally};
use pacer_fom::{
    AttributeHandle, InteractionClassHandle, ObjectClassHandle, OrderType, TransportationType,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Beyond this, the routes that instances share are worked out afresh.
const MAX_SHARED: usize = 4096;

/// Where the owned attributes of an instance go.
#[derive(Default)]
pub(super) struct Route {
    pub epoch: u64,
    /// The handle of the registered class.
    pub class: u32,
    attributes: Vec<AttributeHandle>,
    legs: Vec<Leg>,
    pub regions: Vec<RegionHandle>,
    /// Whether some subscriber is out of the reach of some attribute.
    pub excludes: bool,
}

/// Where one attribute goes.
pub(super) struct Leg {
    pub lane: Lane,
    pub audience: Audience,
    /// Subscribers whose regions it misses. Others may get it, as they drop it themselves.
    pub excluded: Audience,
}

impl Route {
    /// The leg of an owned attribute. It tries `index` first, and moves it on: values mostly come in order.
    #[inline]
    pub fn leg(&self, attribute: AttributeHandle, index: &mut usize) -> Option<&Leg> {
        if self.attributes.get(*index) != Some(&attribute) {
            *index = self.attributes.binary_search(&attribute).ok()?;
        }
        *index += 1;
        self.legs.get(*index - 1)
    }
}

#[derive(Clone)]
pub(super) struct InteractionRoute {
    pub lane: Lane,
    pub audience: Audience,
    /// The regions that it was worked out for.
    regions: Option<Vec<RegionHandle>>,
}

/// An instance's class, its registrar, and what that published.
type Kind = (ObjectClassHandle, crate::FederateHandle, usize);
type Owned = Vec<(AttributeHandle, (OrderType, TransportationType))>;

#[derive(Default)]
pub(super) struct Routes {
    /// A route from an earlier epoch is out of date.
    pub epoch: u64,
    shared: BTreeMap<(ObjectClassHandle, Owned), Arc<Route>>,
    /// The route last given to an untouched instance. The next is often of the same kind.
    latest: Option<(Kind, Arc<Route>)>,
    /// By class handle.
    interactions: Vec<Option<InteractionRoute>>,
}

impl Routes {
    pub fn forget(&mut self, audit: Audit) {
        match audit {
            Audit::Publication => {}
            Audit::Subscription(_) => self.forget_all(),
            Audit::Interaction(_) => self.forget_interactions(),
        }
    }

    pub fn forget_all(&mut self) {
        self.epoch += 1;
        self.latest = None;
        self.shared.clear();
        self.forget_interactions();
    }

    pub fn forget_interactions(&mut self) {
        self.interactions.clear();
    }

    #[inline]
    pub fn interaction(
        &self,
        class: InteractionClassHandle,
        regions: Option<&[RegionHandle]>,
    ) -> Option<&InteractionRoute> {
        self.interactions
            .get(class.0 as usize)?
            .as_ref()
            .filter(|route| route.regions.as_deref() == regions)
    }
}

/// A message counts its regions in 16 bits.
fn require_conveyable(regions: &[RegionHandle]) -> Result<()> {
    require!(
        u16::try_from(regions.len()).is_ok(),
        RTIinternalError,
        "a message can be sent with {} regions, not {}",
        u16::MAX,
        regions.len()
    );
    Ok(())
}

impl<M: Medium> Ambassador<M> {
    /// The order and transportation that an instance attribute is sent with.
    pub(super) fn delivery_of(
        &self,
        object: &Object,
        attribute: AttributeHandle,
    ) -> (OrderType, TransportationType) {
        let (held, fom) = (object.holdings.get(&attribute), self.attribute(attribute));
        let order = held.and_then(|held| held.order).unwrap_or(fom.order);
        (order, held.and_then(|held| held.transportation).unwrap_or(fom.transportation))
    }

    /// Gives a known instance a current route, or none if it is deleted and its removal is on its way.
    #[cold]
    #[inline(never)]
    pub(super) fn plan_route(&mut self, handle: ObjectInstanceHandle) -> Result<()> {
        let doomed = self.known(handle)?.doomed.as_deref();
        let Some(object) = self.state.world.objects.get(&handle).or(doomed) else {
            self.view.get_mut(handle).expect("it is known").route = None;
            return Ok(());
        };
        let kind = object.holdings.is_empty().then_some((
            object.class,
            object.registrar,
            object.first_owned,
        ));
        let route = match &self.routes.latest {
            Some((latest, route)) if Some(*latest) == kind => route.clone(),
            _ => {
                let owned = self.state.owned_by(object, self.me).into_iter();
                let owned: Owned = owned.map(|one| (one, self.delivery_of(object, one))).collect();
                let key = (object.class, owned);
                let route =
                    if key.1.iter().any(|&(attribute, _)| object.regions(attribute).is_some()) {
                        Arc::new(self.route(object, &key.1))
                    } else if let Some(shared) = self.routes.shared.get(&key) {
                        shared.clone()
                    } else {
                        let route = Arc::new(self.route(object, &key.1));
                        if self.routes.shared.len() == MAX_SHARED {
                            self.routes.shared.clear();
                        }
                        self.routes.shared.insert(key, route.clone());
                        route
                    };
                self.routes.latest = kind.map(|kind| (kind, route.clone()));
                route
            }
        };
        require_conveyable(&route.regions)?;
        let known = self.view.get_mut(handle).expect("it is known");
        if !route.legs.is_empty() && !std::mem::replace(&mut known.was_updated, true) {
            let tally = Tally::InstancesUpdated;
            self.mom.ledger.count(&mut self.medium, tally, route.class, Lane::default());
        }
        known.route = Some(route);
        Ok(())
    }

    fn route(&self, object: &Object, owned: &Owned) -> Route {
        let mut route =
            Route { epoch: self.routes.epoch, class: object.class.0, ..Route::default() };
        let mut regions = BTreeSet::<RegionHandle>::new();
        for &(attribute, (order, transportation)) in owned {
            let [mut audience, mut subscribers] = [Audience::default(); 2];
            for other in self.others() {
                for subscription in
                    self.state.attribute_subscriptions(other, object.class, attribute)
                {
                    subscribers.insert(other.address.seat);
                    if self.state.update_reaches(object, attribute, subscription) {
                        audience.insert(other.address.seat);
                    }
                }
            }
            let excluded = subscribers.without(audience);
            route.excludes |= !excluded.is_empty();
            route.attributes.push(attribute);
            route.legs.push(Leg { lane: Lane::new(order, transportation), audience, excluded });
            regions.extend(object.regions(attribute).into_iter().flatten());
        }
        route.regions = regions.into_iter().collect();
        route
    }

    #[cold]
    #[inline(never)]
    pub(super) fn plan_interaction(
        &mut self,
        class: InteractionClassHandle,
        regions: Option<&[RegionHandle]>,
    ) -> Result<(Lane, Audience)> {
        self.require_interaction_published(class)?;
        require_conveyable(regions.unwrap_or_default())?;
        let fom = self.interaction_class(class)?;
        let sent =
            regions.map(|regions| self.usable_regions(regions, &fom.dimensions)).transpose()?;
        let mut audience = Audience::default();
        for other in self.others() {
            let mut subscriptions = self.state.interaction_subscriptions(other, class);
            if subscriptions.any(|subscription| {
                self.state.reaches(sent.as_ref(), subscription, &fom.dimensions)
            }) {
                audience.insert(other.address.seat);
            }
        }
        let order = self.local.interaction_orders.get(&class).copied().unwrap_or(fom.order);
        let lane = Lane::new(
            order,
            self.member().declared.published_interactions[&class].unwrap_or(fom.transportation),
        );
        let table = &mut self.routes.interactions;
        table.resize(table.len().max(class.0 as usize + 1), None);
        table[class.0 as usize] =
            Some(InteractionRoute { lane, audience, regions: regions.map(Into::into) });
        Ok((lane, audience))
    }
}
