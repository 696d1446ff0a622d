//! Public FOMs, read in place from the folder that `PACER_TEST_FOMS` names.

use pacer_fom::*;
use std::io::Write;
use std::path::PathBuf;

pub fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("PACER_TEST_FOMS").map(PathBuf::from);
    if folder.is_none() {
        // Unlike `eprintln!`, this bypasses the output capture.
        let thread = std::thread::current();
        let test_name = thread.name().unwrap_or_default();
        _ = writeln!(std::io::stderr(), "skipped {test_name}: $PACER_TEST_FOMS is not set");
    }
    folder
}

/// The name, modules and expected counts of each row of `LOADSETS.tsv`.
pub fn load_sets() -> Vec<(String, Vec<Source>, Counts)> {
    let Some(folder) = folder() else { return Vec::new() };
    let table = std::fs::read_to_string(folder.join("LOADSETS.tsv")).unwrap();
    let row = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let sources = cells[1].split(' ').map(|path| Source::read(folder.join(path)).unwrap());
        let [object_classes, attributes, interaction_classes, parameters] =
            [2, 3, 4, 5].map(|at| cells[at].parse().unwrap());
        (
            cells[0].into(),
            sources.collect(),
            Counts { object_classes, attributes, interaction_classes, parameters },
        )
    };
    table.lines().skip(1).map(row).collect()
}

/// Every file on its own.
pub fn files() -> Vec<Source> {
    let list =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().map(|it| it.unwrap().path());
    let mut paths: Vec<_> = folder().into_iter().flat_map(list).flat_map(list).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "xml" || it == "fed"));
    paths.sort();
    paths.iter().map(|path| Source::read(path).unwrap()).collect()
}

#[test]
fn every_load_set_merges_to_its_counts() {
    for (name, sources, counts) in load_sets() {
        let model = ObjectModel::load(&sources).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(model.counts(), counts, "{name}");
    }
}

#[test]
fn every_file_loads_alone_and_has_the_mom() {
    for source in files() {
        let model = ObjectModel::load(&[source]).unwrap_or_else(|error| panic!("{error}"));
        let federate = model.object_class_handle("HLAmanager.HLAfederate").unwrap();
        model.attribute_handle(federate, "HLAfederateName").unwrap();
    }
}

#[test]
fn modules_added_at_join_get_the_handles_they_get_at_create() {
    for (name, sources, _) in load_sets() {
        let at_create = ObjectModel::load(&sources).unwrap();
        let mut at_join = ObjectModel::load(&sources[..1]).unwrap();
        for source in sources.chunks(1) {
            at_join = at_join.merged(source).unwrap();
        }
        assert_eq!(at_join.object_classes(), at_create.object_classes(), "{name}");
        assert_eq!(at_join.attributes(), at_create.attributes(), "{name}");
        assert_eq!(at_join.interaction_classes(), at_create.interaction_classes(), "{name}");
        assert_eq!(at_join.parameters(), at_create.parameters(), "{name}");
        assert!(at_join.data_types().iter().eq(at_create.data_types().iter()), "{name}");
    }
}

#[test]
fn the_built_in_mim_is_the_standard_one() {
    let Some(folder) = folder() else { return };
    let standard = Source::read(folder.join("ieee/HLAstandardMIM.xml")).unwrap();
    let (built_in, from_file) = (
        ObjectModel::load(&[]).unwrap(),
        ObjectModel::load(std::slice::from_ref(&standard)).unwrap(),
    );
    let sorted_lines = |model: &ObjectModel| {
        let mut lines: Vec<_> = model.to_xml().lines().map(String::from).collect();
        lines.sort();
        lines
    };
    assert_eq!(sorted_lines(&built_in), sorted_lines(&from_file));
    assert_eq!(built_in.merged(std::slice::from_ref(&standard)).unwrap().warnings(), []);
    // The built-in one fills the gaps of a user's, so count the file's own rows too.
    let rows = |tag: &str| standard.text.matches(&format!("<{tag}>")).count();
    assert_eq!(built_in.object_classes().len(), rows("objectClass"));
    assert_eq!(built_in.attributes().len(), rows("attribute"));
    assert_eq!(built_in.interaction_classes().len(), rows("interactionClass"));
    assert_eq!(built_in.parameters().len(), rows("parameter"));
}

#[test]
fn a_users_mim_loads_first_wherever_it_is_given() {
    let Some(folder) = folder() else { return };
    let model = ObjectModel::read(
        &["fedpro/Chat-hla4.xml", "netn4-merged/NETN-MIM.xml"].map(|it| folder.join(it)),
    )
    .unwrap();
    assert!(model.modules()[0].name.ends_with("NETN-MIM.xml"));
    assert_eq!(model.object_classes()[0].attributes.len(), 4);
}
