//! Data distribution management.

use super::Ambassador;
use super::mom::reported;
use crate::error::{error, require};
use crate::state::{Action, Declaration, Extent, Region, RegionSet, Subscription, Target};
use crate::{Medium, ObjectInstanceHandle, RangeBounds, RegionHandle, Result};
use pacer_fom::{AttributeHandle, DimensionHandle, InteractionClassHandle, ObjectClassHandle};
use std::collections::BTreeMap;

/// Attributes, and the regions that go with each of them.
pub type AttributeRegions<'a> = (&'a [AttributeHandle], &'a [RegionHandle]);

impl<M: Medium> Ambassador<M> {
    fn region(&self, region: RegionHandle) -> Result<&Region> {
        self.state
            .world
            .regions
            .get(&region)
            .ok_or_else(|| error!(InvalidRegion, "there is no region {region}"))
    }

    fn own_region(&self, handle: RegionHandle) -> Result<&Region> {
        let region = self.region(handle)?;
        require!(
            region.creator == self.me,
            RegionNotCreatedByThisFederate,
            "region {handle} belongs to federate {}",
            region.creator
        );
        Ok(region)
    }

    /// `regions`, if they can be used where these `dimensions` are available.
    pub(super) fn usable_regions(
        &self,
        regions: &[RegionHandle],
        dimensions: &[DimensionHandle],
    ) -> Result<RegionSet> {
        for &handle in regions {
            let region = self.own_region(handle)?;
            require!(
                region.extent.0.len() == region.dimensions.len(),
                InvalidRegion,
                "region {handle} was never committed"
            );
            if let Some(&missing) =
                region.dimensions.iter().find(|dimension| !dimensions.contains(dimension))
            {
                let name = self.get_dimension_name(missing)?;
                return Err(error!(
                    InvalidRegionContext,
                    "region {handle} has dimension {name:?}, which the FOM does not make available here"
                ));
            }
        }
        Ok(regions.iter().copied().collect())
    }

    pub(super) fn regions_by_attribute(
        &self,
        class: ObjectClassHandle,
        pairs: &[AttributeRegions<'_>],
    ) -> Result<BTreeMap<AttributeHandle, RegionSet>> {
        let mut all = BTreeMap::<_, RegionSet>::new();
        for &(attributes, regions) in pairs {
            self.require_attributes(class, attributes)?;
            for &attribute in attributes {
                all.entry(attribute)
                    .or_default()
                    .extend(self.usable_regions(regions, &self.attribute(attribute).dimensions)?);
            }
        }
        Ok(all)
    }

    /// Creates a region. It can be used once all its ranges are set and committed.
    pub fn create_region(&mut self, dimensions: &[DimensionHandle]) -> Result<RegionHandle> {
        reported!(DataDistributionManagement, self.create_region(dimensions));
        dimensions
            .iter()
            .try_for_each(|&dimension| self.get_dimension_name(dimension).map(drop))?;
        self.commit(|_| Ok(Action::CreateRegion(dimensions.iter().copied().collect())))?;
        Ok(self.state.last_region())
    }

    /// The dimensions of a region.
    pub fn get_dimension_handle_set(
        &mut self,
        region: RegionHandle,
    ) -> Result<Vec<DimensionHandle>> {
        reported!(SupportServices, self.get_dimension_handle_set(region));
        self.enter()?;
        Ok(self.region(region)?.dimensions.iter().copied().collect())
    }

    fn extent(&self, region: RegionHandle) -> Result<&Extent> {
        Ok(self.local.uncommitted_regions.get(&region).unwrap_or(&self.region(region)?.extent))
    }

    fn require_dimension(&self, region: RegionHandle, dimension: DimensionHandle) -> Result<()> {
        require!(
            self.region(region)?.dimensions.contains(&dimension),
            RegionDoesNotContainSpecifiedDimension,
            "region {region} lacks dimension {dimension}"
        );
        Ok(())
    }

    /// A region's range, with this federate's uncommitted changes. An unset range is the whole dimension.
    pub fn get_range_bounds(
        &mut self,
        region: RegionHandle,
        dimension: DimensionHandle,
    ) -> Result<RangeBounds> {
        reported!(SupportServices, self.get_range_bounds(region, dimension));
        self.enter()?;
        self.require_dimension(region, dimension)?;
        let whole = RangeBounds { lower: 0, upper: self.get_dimension_upper_bound(dimension)? };
        Ok(self.extent(region)?.get(dimension).unwrap_or(whole))
    }

    /// Changes a region's range, as of the next commit.
    pub fn set_range_bounds(
        &mut self,
        region: RegionHandle,
        dimension: DimensionHandle,
        bounds: RangeBounds,
    ) -> Result<()> {
        reported!(SupportServices, self.set_range_bounds(region, dimension, bounds));
        self.enter()?;
        self.own_region(region)?;
        self.require_dimension(region, dimension)?;
        let (RangeBounds { lower, upper }, limit) =
            (bounds, self.get_dimension_upper_bound(dimension)?);
        require!(
            lower < upper && upper <= limit,
            InvalidRangeBound,
            "[{lower}, {upper}) is empty or not within [0, {limit})"
        );
        let mut extent = self.extent(region)?.clone();
        extent.0.retain(|range| range.0 != dimension);
        extent.0.push((dimension, bounds));
        self.local.uncommitted_regions.insert(region, extent);
        Ok(())
    }

    /// Makes the changes to `regions` count.
    pub fn commit_region_modifications(&mut self, regions: &[RegionHandle]) -> Result<()> {
        reported!(DataDistributionManagement, self.commit_region_modifications(regions));
        self.commit(|this| {
            let extents = regions.iter().map(|&region| {
                let is_complete =
                    this.own_region(region)?.dimensions.len() == this.extent(region)?.0.len();
                require!(
                    is_complete,
                    InvalidRegion,
                    "region {region} has a range that was never set"
                );
                Ok((region, this.extent(region)?.clone()))
            });
            extents.collect::<Result<_>>().map(Action::CommitRegions)
        })?;
        regions.iter().for_each(|region| _ = self.local.uncommitted_regions.remove(region));
        Ok(())
    }

    /// Deletes a region that is no longer used.
    pub fn delete_region(&mut self, region: RegionHandle) -> Result<()> {
        reported!(DataDistributionManagement, self.delete_region(region));
        self.commit(|this| {
            this.own_region(region)?;
            let is_used = this.member().declared.subscribes_with(region)
                || this.state.users(region).next().is_some();
            require!(
                !is_used,
                RegionInUseForUpdateOrSubscription,
                "region {region} is still in use"
            );
            Ok(Action::DeleteRegion(region))
        })?;
        self.local.uncommitted_regions.remove(&region);
        Ok(())
    }

    /// Adds update regions to attributes. Those that this federate does not own are left alone.
    pub fn associate_regions_for_updates(
        &mut self,
        object: ObjectInstanceHandle,
        regions: &[AttributeRegions<'_>],
    ) -> Result<()> {
        reported!(DataDistributionManagement, self.associate_regions_for_updates(object, regions));
        self.associate(object, regions, true)
    }

    /// Takes update regions away from attributes.
    pub fn unassociate_regions_for_updates(
        &mut self,
        object: ObjectInstanceHandle,
        regions: &[AttributeRegions<'_>],
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.unassociate_regions_for_updates(object, regions)
        );
        self.associate(object, regions, false)
    }

    fn associate(
        &mut self,
        object: ObjectInstanceHandle,
        pairs: &[AttributeRegions<'_>],
        is_added: bool,
    ) -> Result<()> {
        self.commit(|this| {
            let mut regions = this.regions_by_attribute(this.known(object)?.class, pairs)?;
            regions.retain(|&attribute, _| this.owns(object, attribute));
            Ok(Action::Associate { object, regions, is_added })
        })
    }

    /// Subscribes to attributes within regions. See [`Self::subscribe_object_class_attributes_with`].
    pub fn subscribe_object_class_attributes_with_regions(
        &mut self,
        class: ObjectClassHandle,
        regions: &[AttributeRegions<'_>],
        is_active: bool,
        rate: Option<&str>,
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.subscribe_object_class_attributes_with_regions(class, regions, is_active, rate)
        );
        let rate = self.rate_name(rate)?;
        self.change_regional_interest(class, regions, true, |regions| {
            Subscription::new(Some(regions), is_active, rate)
        })
    }

    /// Ends subscriptions to attributes within regions.
    pub fn unsubscribe_object_class_attributes_with_regions(
        &mut self,
        class: ObjectClassHandle,
        regions: &[AttributeRegions<'_>],
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.unsubscribe_object_class_attributes_with_regions(class, regions)
        );
        self.change_regional_interest(class, regions, false, |regions| {
            Subscription::new(Some(regions), false, None)
        })
    }

    fn change_regional_interest(
        &mut self,
        class: ObjectClassHandle,
        pairs: &[AttributeRegions<'_>],
        is_added: bool,
        change: impl Fn(RegionSet) -> Subscription,
    ) -> Result<()> {
        self.declare(|this| {
            this.object_class(class)?;
            let regions = this.regions_by_attribute(class, pairs)?;
            let changes = regions
                .into_iter()
                .map(|(attribute, regions)| (attribute, change(regions)))
                .collect();
            Ok(Declaration::AttributeInterest { class, changes, is_added })
        })
    }

    /// Subscribes to an interaction class within regions.
    pub fn subscribe_interaction_class_with_regions(
        &mut self,
        class: InteractionClassHandle,
        regions: &[RegionHandle],
        is_active: bool,
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.subscribe_interaction_class_with_regions(class, regions, is_active)
        );
        self.change_interaction_interest(class, Some(regions), is_active, true)
    }

    /// Ends a subscription to an interaction class within regions.
    pub fn unsubscribe_interaction_class_with_regions(
        &mut self,
        class: InteractionClassHandle,
        regions: &[RegionHandle],
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.unsubscribe_interaction_class_with_regions(class, regions)
        );
        self.change_interaction_interest(class, Some(regions), false, false)
    }

    /// Asks for the values of the attributes whose update regions overlap these.
    pub fn request_attribute_value_update_with_regions(
        &mut self,
        class: ObjectClassHandle,
        regions: &[AttributeRegions<'_>],
        tag: &[u8],
    ) -> Result<()> {
        reported!(
            DataDistributionManagement,
            self.request_attribute_value_update_with_regions(class, regions, tag)
        );
        self.commit(|this| {
            this.object_class(class)?;
            let wanted = this
                .regions_by_attribute(class, regions)?
                .into_iter()
                .filter(|(_, regions)| !regions.is_empty());
            let attributes =
                wanted.map(|(attribute, regions)| (attribute, Some(regions))).collect();
            Ok(Action::RequestUpdate { target: Target::Class(class), attributes, tag: tag.into() })
        })
    }
}
