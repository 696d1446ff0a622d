//! Words of a segment that need no slot and no allocation.

use crate::layout::{RESERVED, RESERVED_WORDS};
use crate::{AtomicU64, Segment, Store};
use std::sync::Arc;

/// Words for the layer above, zeroed and allocated when the segment is created. Any process that
/// opens the segment can use them, even if every slot is taken and shared memory is full.
#[derive(Clone)]
pub struct ReservedRegion(Arc<Store>);

impl ReservedRegion {
    /// All [`RESERVED_WORDS`] words.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        &self.0.control().words()[RESERVED..][..RESERVED_WORDS]
    }
}

impl Segment {
    /// The region stays mapped after this segment is dropped.
    pub fn reserved_region(&self) -> ReservedRegion {
        ReservedRegion(self.store().clone())
    }
}
