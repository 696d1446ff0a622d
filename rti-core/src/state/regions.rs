//! Regions, and when they overlap.

use super::{Effect, Effects, Object, RegionSet, State, Subscription};
use crate::{FederateHandle, ObjectInstanceHandle, RegionHandle};
use pacer_fom::{AttributeHandle, DimensionHandle};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Up to so many regions of a subscription are tried one by one, without the index.
const FEW_REGIONS: usize = 4;

/// A half-open range of a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangeBounds {
    /// The first coordinate in the range.
    pub lower: u64,
    /// The first coordinate after it.
    pub upper: u64,
}

impl RangeBounds {
    fn overlaps(self, other: Self) -> bool {
        self.lower < other.upper && other.lower < self.upper
    }
}

/// A region's ranges.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Extent(pub Vec<(DimensionHandle, RangeBounds)>);

impl Extent {
    pub fn get(&self, dimension: DimensionHandle) -> Option<RangeBounds> {
        self.0.iter().find(|range| range.0 == dimension).map(|range| range.1)
    }

    /// False only if the two cannot overlap, whatever they are used for.
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        self.0.iter().all(|&(dimension, range)| {
            other.get(dimension).is_none_or(|theirs| theirs.overlaps(range))
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Region {
    pub creator: FederateHandle,
    pub dimensions: BTreeSet<DimensionHandle>,
    /// Empty until the first commit.
    pub extent: Extent,
    /// At least the objects that are updated with it.
    users: BTreeSet<ObjectInstanceHandle>,
}

impl Region {
    /// A committed region.
    pub(super) fn new(creator: FederateHandle, extent: Extent) -> Self {
        let dimensions = extent.0.iter().map(|range| range.0).collect();
        Self { creator, dimensions, extent, users: BTreeSet::new() }
    }
}

impl State {
    pub fn last_region(&self) -> RegionHandle {
        RegionHandle(self.world.last_region)
    }

    pub(super) fn create_region(
        &mut self,
        creator: FederateHandle,
        dimensions: BTreeSet<DimensionHandle>,
    ) {
        self.world.last_region += 1;
        let region =
            Region { creator, dimensions, extent: Extent::default(), users: BTreeSet::new() };
        self.world.region_index.insert(creator, self.last_region(), &region.extent);
        self.world.regions.insert(self.last_region(), region);
    }

    pub(super) fn remove_region(&mut self, handle: RegionHandle) {
        if let Some(region) = self.world.regions.remove(&handle) {
            self.world.region_index.remove(region.creator, handle, &region.extent);
        }
    }

    /// The objects that are updated with `region`.
    pub fn users(&self, region: RegionHandle) -> impl Iterator<Item = ObjectInstanceHandle> {
        let uses = move |object: &Object| {
            object.holdings.values().any(|held| held.regions.contains(&region))
        };
        self.world.regions[&region]
            .users
            .iter()
            .copied()
            .filter(move |&user| self.object(user).is_some_and(uses))
    }

    pub(super) fn commit_regions(
        &mut self,
        actor: FederateHandle,
        extents: Vec<(RegionHandle, Extent)>,
        effects: &mut Effects,
    ) {
        let (mut changed, mut swept) = (BTreeSet::new(), Vec::new());
        for (handle, extent) in extents {
            changed.extend(self.users(handle));
            let is_subscribed = self.member(actor).declared.subscribes_with(handle);
            let region = self.world.regions.get_mut(&handle).expect("only regions are committed");
            region.users.retain(|user| self.world.objects.contains_key(user));
            let former = std::mem::replace(&mut region.extent, extent);
            self.world.region_index.remove(actor, handle, &former);
            self.world.region_index.insert(actor, handle, &region.extent);
            if is_subscribed {
                swept.extend([former, region.extent.clone()]);
            }
        }
        effects.extend(changed.into_iter().map(Effect::ObjectChanged));
        effects.push(Effect::SubscriptionsMoved(swept));
    }

    pub(super) fn associate(
        &mut self,
        handle: ObjectInstanceHandle,
        regions: BTreeMap<AttributeHandle, RegionSet>,
        is_added: bool,
        effects: &mut Effects,
    ) {
        effects.push(Effect::ObjectChanged(handle));
        for (attribute, regions) in regions {
            let Some(object) = self.world.objects.get_mut(&handle) else { return };
            let associated = &mut object.holding_mut(&self.world.sets, attribute).regions;
            for region in regions {
                if is_added {
                    associated.insert(region);
                    self.world
                        .regions
                        .entry(region)
                        .and_modify(|region| _ = region.users.insert(handle));
                } else {
                    associated.remove(&region);
                }
            }
        }
    }

    pub(super) fn extents<'a>(
        &'a self,
        regions: impl IntoIterator<Item = &'a RegionHandle>,
    ) -> impl Iterator<Item = &'a Extent> {
        regions
            .into_iter()
            .filter_map(|region| self.world.regions.get(region))
            .map(|region| &region.extent)
    }

    /// Whether what is sent with `regions`, or with the default region, reaches `subscription`.
    /// `dimensions` are the available ones.
    pub fn reaches(
        &self,
        regions: Option<&RegionSet>,
        subscription: &Subscription,
        dimensions: &[DimensionHandle],
    ) -> bool {
        let Some(regions) = regions.filter(|_| !subscription.is_everywhere) else {
            return regions.is_none_or(|regions| !regions.is_empty());
        };
        let wanted = &subscription.regions;
        let first = wanted.first().filter(|_| wanted.len() > FEW_REGIONS);
        let subscriber = first.and_then(|first| Some(self.world.regions.get(first)?.creator));
        self.extents(regions).any(|sent| {
            let overlaps = |extent| self.overlap(sent, extent, dimensions);
            let Some(subscriber) = subscriber else { return self.extents(wanted).any(overlaps) };
            let mut near = self.world.region_index.near(subscriber, sent);
            near.any(|one| overlaps(&self.world.regions[&one].extent) && wanted.contains(&one))
        })
    }

    /// Whether the updates of an instance attribute reach `subscription`.
    pub fn update_reaches(
        &self,
        object: &Object,
        attribute: AttributeHandle,
        subscription: &Subscription,
    ) -> bool {
        let dimensions =
            self.model.attribute(attribute).map_or(&[][..], |attribute| &attribute.dimensions);
        self.reaches(object.regions(attribute), subscription, dimensions)
    }

    /// Two regions overlap if they share a dimension, and overlap in each that they share.
    pub(super) fn overlap(
        &self,
        one: &Extent,
        other: &Extent,
        dimensions: &[DimensionHandle],
    ) -> bool {
        let mut shared = dimensions.iter().filter_map(|&dimension| {
            let default = || {
                let (lower, upper) = self.model.dimension(dimension)?.default_range?;
                Some(RangeBounds { lower, upper })
            };
            Some(
                one.get(dimension)
                    .or_else(default)?
                    .overlaps(other.get(dimension).or_else(default)?),
            )
        });
        shared.next() == Some(true) && shared.all(|overlaps| overlaps)
    }

    /// The objects with an update region that may overlap one of `extents`.
    pub fn objects_near(&self, extents: &[Extent]) -> BTreeSet<ObjectInstanceHandle> {
        let near = extents.iter().flat_map(|extent| {
            let regions = self.world.region_index.all_near(extent);
            let regions = regions.map(|region| &self.world.regions[&region]);
            regions.filter(|region| extent.may_overlap(&region.extent))
        });
        near.flat_map(|region| region.users.iter().copied()).collect()
    }
}
