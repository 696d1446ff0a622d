//! The object models that a rig names.

use super::faults::{Faults, Place};
use super::keys::Federate;
use crate::text::counted;
use pacer_fom::som::{self, Som};
use pacer_fom::{ObjectModel, Source};
use std::path::PathBuf;

/// Reads and merges the FOM's modules. `None` comes with an error.
pub fn fom(
    paths: &[PathBuf],
    at: &Place<'_>,
    faults: &mut Faults<'_>,
) -> Option<(Vec<Source>, ObjectModel)> {
    let read = |(index, path)| faults.take(&at.item(index), Source::read(path));
    // Collected twice, so that every missing module is reported.
    let modules: Vec<_> = paths.iter().enumerate().map(read).collect();
    let modules: Vec<_> = modules.into_iter().collect::<Option<_>>()?;
    let model = faults.take(at, ObjectModel::load(&modules))?;
    if let Some(first) = model.warnings().first() {
        let count = counted(model.warnings().len() as u64, "warning");
        faults.warn(at, format!("the FOM has {count}, listed by `pacer fom check`; first {first}"));
    }
    Some((modules, model))
}

/// Checks the SOMs against the FOM and against each other.
pub fn soms(federates: &[Federate], fom: &ObjectModel, list: &Place<'_>, faults: &mut Faults<'_>) {
    let (mut soms, mut owners) = (Vec::new(), Vec::new());
    for (index, federate) in federates.iter().enumerate() {
        let Some(path) = &federate.som else { continue };
        let at = list.item(index).key("som");
        let som = Source::read(path).and_then(|source| Som::load(&federate.name, &[source]));
        if let Some(som) = faults.take(&at, som) {
            soms.push(som);
            owners.push((format!("{}: ", federate.name), at));
        }
    }
    let report = som::check(fom, &soms);
    let place_of = |finding: &str| {
        let owner = owners.iter().find(|(prefix, _)| finding.starts_with(prefix));
        owner.map_or(list, |(_, at)| at)
    };
    report.lacking.iter().for_each(|finding| faults.error(place_of(finding), finding));
    // Not errors: a federate without a SOM may publish these, and one may join later.
    report.unpublished.iter().for_each(|finding| faults.warn(place_of(finding), finding));
}
