//! `pacer fom check`.

use super::{bad, print};
use crate::text::counted;
use anyhow::{Result, ensure};
use pacer_fom::som::{self, Som};
use pacer_fom::{ObjectModel, Source};
use serde_json::json;
use std::path::PathBuf;

pub fn run(model: &ObjectModel, soms: &[PathBuf], json: bool) -> Result<()> {
    let load = |path: &PathBuf| Som::load(path.display().to_string(), &[Source::read(path)?]);
    let soms = soms.iter().map(load).collect::<Result<Vec<_>, _>>().map_err(bad)?;
    let report = som::check(model, &soms);
    model.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    report.unpublished.iter().for_each(|finding| eprintln!("warning: {finding}"));
    report.lacking.iter().for_each(|finding| eprintln!("error: {finding}"));
    let counts = model.counts();
    if json {
        let mut summary = json!(counts);
        summary["warnings"] = model.warnings().iter().map(ToString::to_string).collect();
        summary["lacking"] = json!(report.lacking);
        summary["unpublished"] = json!(report.unpublished);
        print(summary)?;
    } else {
        let classes =
            |count, kind| format!("{count} {kind} class{}", if count == 1 { "" } else { "es" });
        print(format_args!(
            "{}, {}, {}, {}",
            classes(counts.object_classes, "object"),
            counted(counts.attributes as u64, "attribute"),
            classes(counts.interaction_classes, "interaction"),
            counted(counts.parameters as u64, "parameter"),
        ))?;
    }
    ensure!(
        report.lacking.is_empty(),
        "the FOM does not meet {} of the SOMs",
        counted(report.lacking.len() as u64, "need")
    );
    Ok(())
}
