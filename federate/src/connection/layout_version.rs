//! The version of everything in a segment. Only builds with equal versions can meet.

use pacer_shm_transport::{LAYOUT_HASH, hash_sources};

/// The files that define what this crate keeps in a segment.
const LAYOUT_SOURCES: &[&str] = &[
    include_str!("../connection.rs"),
    include_str!("../control/block.rs"),
    include_str!("../control/directives.rs"),
    include_str!("../control/mod.rs"),
    include_str!("../control/replica.rs"),
    include_str!("../figures.rs"),
    include_str!("../mirror.rs"),
    include_str!("../plan.rs"),
    include_str!("../ticker.rs"),
    include_str!("../timebase.rs"),
];

/// A hash of the source files that define a segment's layout, and its records and messages.
pub(crate) const LAYOUT: u64 = {
    let hash = hash_sources(LAYOUT_HASH, pacer_rti_core::LAYOUT_SOURCES);
    hash_sources(hash_sources(hash, pacer_rt_clock::LAYOUT_SOURCES), LAYOUT_SOURCES)
};
