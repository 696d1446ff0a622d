//! Checks `[limits]` and `[notes]` against the rest of the rig.

use super::faults::{Faults, Place};
use crate::report::{LimitsTable, check_note};
use pacer_fom::ObjectModel;
use pacer_hil_bridges::Mapping;
use pacer_rti::signals::Signals;
use std::collections::BTreeMap;
use std::ops::Range;

/// Checks that each bridge, path and signal that `limits` names exists.
pub fn check_limits(
    limits: &LimitsTable,
    mapping: &Mapping,
    model: Option<&ObjectModel>,
    table: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    let bridges = Vec::from_iter(mapping.bridges.iter().map(|bridge| bridge.name.as_str()));
    let paths = Vec::from_iter(mapping.paths.iter().map(|path| path.name.as_str()));
    for (key, names, noun, known_names) in [
        ("allow_absent", &limits.allow_absent, "bridge", &bridges),
        ("allow_unarmed", &limits.allow_unarmed, "bridge", &bridges),
        ("allow_unmeasured", &limits.allow_unmeasured, "path", &paths),
    ] {
        for (index, name) in names.iter().enumerate() {
            faults.take(&table.key(key).item(index), check_name(name, noun, known_names));
        }
    }
    for name in limits.path_percentile.keys() {
        let entry = table.key("path_percentile").key(name);
        faults.take(&entry, check_name(name, "path", &paths));
        if mapping.paths.iter().any(|path| path.name == *name && path.max_delay.is_none()) {
            faults.error(&entry, format!("path {name:?} has no `max_delay` to apply this to"));
        }
    }
    if let Some(Err(error)) = model.map(|model| Signals::new(model, &limits.allow_unwritten, &[])) {
        faults.error(&table.key("allow_unwritten").item(error.index), &error);
    }
}

fn check_name(name: &str, noun: &str, known_names: &[&str]) -> Result<(), String> {
    if known_names.contains(&name) {
        return Ok(());
    }
    let nearest = pacer_fom::nearest(name, known_names);
    let suggestion = nearest.map(|nearest| format!("; did you mean {nearest:?}?"));
    Err(format!("no {noun} is named {name:?}{}", suggestion.unwrap_or_default()))
}

/// Converts each value of `[notes]` to text. A number keeps its spelling in `source_text`, so that
/// version 2.10 does not become 2.1.
pub fn convert_notes(
    notes: toml::Table,
    source_text: &str,
    table: &Place<'_>,
    faults: &mut Faults<'_>,
) -> BTreeMap<String, String> {
    let converted = notes.into_iter().map(|(key, value)| {
        let is_scalar = !value.is_table() && !value.is_array();
        let cause = "a note is one string, number, boolean or date; quote a key that has a dot";
        faults.require(is_scalar, &table.key(&key), cause);
        let spelling = &source_text[Range::from(&table.key(&key))];
        let text = value.as_str().unwrap_or(spelling).to_owned();
        faults.take(&table.key(&key), check_note(&key, &text));
        (key, text)
    });
    converted.collect()
}
