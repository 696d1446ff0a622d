//! Finds the regions that may overlap an extent, without looking at all of them.
//!
//! Each region is filed under one of its ranges, on a shelf with the ranges of similar width. On a
//! shelf, those that can reach a given range start within one width of it.

use super::Extent;
use crate::{FederateHandle, RangeBounds, RegionHandle};
use pacer_fom::DimensionHandle;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The regions of one creator whose narrowest range is in one dimension, and less than `1 << bits` wide.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Shelf {
    dimension: Option<DimensionHandle>,
    bits: u32,
}

/// The shelves by creator, each sorted by lower bound.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RegionIndex(
    BTreeMap<FederateHandle, BTreeMap<Shelf, BTreeSet<(u64, RegionHandle)>>>,
);

fn place(extent: &Extent) -> (Shelf, u64) {
    let width = |range: &RangeBounds| range.upper - range.lower;
    match extent.0.iter().min_by_key(|(dimension, range)| (width(range), *dimension)) {
        Some((dimension, range)) => {
            let bits = u64::BITS - width(range).leading_zeros();
            (Shelf { dimension: Some(*dimension), bits }, range.lower)
        }
        None => (Shelf { dimension: None, bits: 0 }, 0),
    }
}

impl RegionIndex {
    pub fn insert(&mut self, creator: FederateHandle, region: RegionHandle, extent: &Extent) {
        let (shelf, lower) = place(extent);
        self.0.entry(creator).or_default().entry(shelf).or_default().insert((lower, region));
    }

    pub fn remove(&mut self, creator: FederateHandle, region: RegionHandle, extent: &Extent) {
        let (shelf, lower) = place(extent);
        let regions = self.0.get_mut(&creator).and_then(|shelves| shelves.get_mut(&shelf));
        regions.map(|regions| regions.remove(&(lower, region)));
    }

    pub fn remove_all_of(&mut self, creator: FederateHandle) {
        self.0.remove(&creator);
    }

    /// At least the regions of `creator` that overlap `extent`.
    pub fn near(
        &self,
        creator: FederateHandle,
        extent: &Extent,
    ) -> impl Iterator<Item = RegionHandle> {
        self.0.get(&creator).into_iter().flatten().flat_map(|(shelf, regions)| {
            let range = shelf.dimension.and_then(|dimension| extent.get(dimension));
            let RangeBounds { lower, upper } =
                range.unwrap_or(RangeBounds { lower: 0, upper: u64::MAX });
            let first = lower.saturating_sub(1_u64.checked_shl(shelf.bits).unwrap_or(u64::MAX));
            let from_first = regions.range((first, RegionHandle(0))..);
            from_first.take_while(move |region| region.0 < upper).map(|region| region.1)
        })
    }

    /// At least the regions that overlap `extent`.
    pub fn all_near(&self, extent: &Extent) -> impl Iterator<Item = RegionHandle> {
        self.0.keys().flat_map(|&creator| self.near(creator, extent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_overlapping_region_and_none_that_was_removed() {
        let bounds = [0, 1, 2, 3, 7, 8, 9, 100, u64::MAX - 1, u64::MAX];
        let pairs =
            bounds.iter().flat_map(|&lower| bounds.map(|upper| RangeBounds { lower, upper }));
        let ranges: Vec<_> = pairs.filter(|range| range.lower < range.upper).collect();
        let mut extents = vec![Extent::default()];
        for (&one, &other) in ranges.iter().zip(ranges.iter().rev()) {
            let [x, y] = [(DimensionHandle(1), one), (DimensionHandle(2), other)];
            extents.extend([vec![x], vec![y], vec![x, y]].map(Extent));
        }
        let (mut index, creator) = (RegionIndex::default(), FederateHandle(1));
        let regions = || (1..).map(RegionHandle).zip(&extents);
        regions().for_each(|(region, extent)| index.insert(creator, region, extent));
        for wanted in &extents {
            let near: BTreeSet<_> = index.all_near(wanted).collect();
            assert!(
                regions().all(|(region, it)| !it.may_overlap(wanted) || near.contains(&region))
            );
        }
        let narrow = Extent(vec![(DimensionHandle(1), RangeBounds { lower: 50, upper: 51 })]);
        assert!(index.all_near(&narrow).count() < extents.len());
        regions().for_each(|(region, extent)| index.remove(creator, region, extent));
        assert_eq!(index.all_near(&Extent::default()).count(), 0);
    }
}
