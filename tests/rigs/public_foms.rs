//! Rigs on the public object models in `$PACER_TEST_FOMS`.

use crate::harness::{Rig, federate, skip};
use pacer_rti::ObjectModel;
use std::path::PathBuf;

/// Each set of modules in `LOADSETS.tsv`, by its name.
fn load_sets() -> Vec<(String, Vec<PathBuf>)> {
    let Some(folder) = std::env::var_os("PACER_TEST_FOMS") else {
        skip("public_foms", "$PACER_TEST_FOMS is not set");
        return Vec::new();
    };
    let folder = std::path::absolute(folder).unwrap();
    let table = std::fs::read_to_string(folder.join("LOADSETS.tsv")).unwrap();
    let set = |row: &str| {
        let mut cells = row.split('\t');
        let name = cells.next().unwrap().to_owned();
        (name, cells.next().unwrap().split(' ').map(|module| folder.join(module)).collect())
    };
    table.lines().skip(1).map(set).collect()
}

fn rig(modules: &[PathBuf], count: usize, arguments: &[&str]) -> Rig {
    let command = [&["pacer", "load"], arguments].concat();
    let federates =
        String::from_iter((0..count).map(|index| federate(&format!("f{index}"), &command, "")));
    Rig::with_file(&format!(
        "[federation]\nname = 'test'\nfom = {modules:?}\n[clock]\nrealtime = 'off'\nstep = '1ms'{federates}"
    ))
}

#[test]
fn four_hundred_rpr_aircraft_arrive_before_every_grant() {
    let is_rpr = |name: &str| ["rpr2-modules", "rpr2-merged-2010"].contains(&name);
    for (name, modules) in load_sets().iter().filter(|set| is_rpr(&set.0)) {
        let rig =
            rig(modules, 4, &["--class", "Aircraft", "--attribute", "Spatial", "--objects", "100"]);
        let outcome = rig.run(&["--for", "200ms"]).exits(0);
        for index in 0..4 {
            assert_eq!(outcome.federate(&format!("f{index}"))["received"], 200 * 300, "{name}");
        }
    }
}

#[test]
fn every_load_set_runs() {
    for (name, modules) in load_sets() {
        let model = ObjectModel::read(&modules).unwrap();
        let class_of = |attribute: &pacer_rti::fom::Attribute| {
            &model.object_class(attribute.class).unwrap().name
        };
        let mut attributes = model.attributes().iter();
        let attribute =
            attributes.rfind(|attribute| !pacer_rti::fom::is_mom(class_of(attribute))).unwrap();
        let rig =
            rig(&modules, 2, &["--class", class_of(attribute), "--attribute", &attribute.name]);
        assert_eq!(rig.run(&["--for", "10ms"]).exits(0).federate("f0")["received"], 10, "{name}");
    }
}
