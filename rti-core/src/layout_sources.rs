//! The source files from which the layout version is derived.

/// The files that define records, snapshots, messages and time words, and how a replica applies a
/// record. Two builds can share a federation only if these are the same.
#[doc(hidden)]
pub const LAYOUT_SOURCES: &[&str] = &[
    include_str!("ambassador/bounds.rs"),
    include_str!("callback.rs"),
    include_str!("handles.rs"),
    include_str!("logical_time.rs"),
    include_str!("medium.rs"),
    include_str!("message.rs"),
    include_str!("state/action.rs"),
    include_str!("state/declarations.rs"),
    include_str!("state/following.rs"),
    include_str!("state/members.rs"),
    include_str!("state/mod.rs"),
    include_str!("state/mom.rs"),
    include_str!("state/object_table.rs"),
    include_str!("state/objects.rs"),
    include_str!("state/ownership.rs"),
    include_str!("state/region_index.rs"),
    include_str!("state/regions.rs"),
    include_str!("state/saves.rs"),
    include_str!("state/synchronization.rs"),
];

#[cfg(test)]
mod tests {
    use super::LAYOUT_SOURCES;

    #[test]
    fn every_file_of_the_replicated_state_is_a_layout_source() {
        let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/state")).unwrap();
        for path in entries.map(|entry| entry.unwrap().path()) {
            let source = std::fs::read_to_string(&path).unwrap();
            assert!(
                LAYOUT_SOURCES.contains(&source.as_str()),
                "add {} to LAYOUT_SOURCES",
                path.display()
            );
        }
    }
}
