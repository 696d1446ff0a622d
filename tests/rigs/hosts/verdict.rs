//! Every host has the verdict of the whole run.

use super::{copies, hosts, start};
use crate::harness::{PACER, Rig, Running, load, order};
use pacer_rti::control::Command;
use serde_json::json;

fn create_rigs(tables: &str) -> [Rig; 2] {
    copies(&format!("step = '10ms'{}{tables}{}", load("on-a", "host = 'a'"), hosts(2, "")))
}

#[test]
fn a_recording_error_on_another_host_fails_every_host() {
    let rigs = create_rigs(&load("on-b", "host = 'b'"));
    let first = start(&rigs, 0, &[]);
    let script = "trap '' XFSZ; exec \"$0\" run rig.toml --host b --json --record run.mcap";
    let second = Running::start(rigs[1].command("sh").args(["-c", script, PACER]));
    let mut operator = rigs[0].operator();
    let set_file_size_limit = |limit: &str| {
        let arguments = [format!("--pid={}", second.id()), format!("--fsize={limit}:")];
        Running::start(rigs[1].command("prlimit").args(arguments)).finish().exits(0);
    };
    // Standard error is a shorter file than the recording, so the warning still fits.
    set_file_size_limit("1000");
    second.wait_for("the recording has stopped");
    set_file_size_limit("unlimited");
    order(&mut operator, Command::Stop);
    for run in [first, second] {
        let report = run.finish().exits(1).says("on host b, cannot write run.mcap").json();
        assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn every_host_reports_the_notes_and_hashes_of_all() {
    let rigs = create_rigs(&load("on-b", "host = 'b'"));
    let runs = [(0, "operator=Ada"), (1, "serial=A1")]
        .map(|(host, note)| start(&rigs, host, &["--for", "50ms", "--note", note]));
    for outcome in runs.map(Running::finish) {
        let report = outcome.exits(0).json();
        assert_eq!(report["notes"], json!({ "operator": "Ada", "serial": "A1" }));
        let files = report["files"].as_array().unwrap();
        for (rig, host) in rigs.iter().zip(["a", "b"]) {
            let path = json!(rig.path("rig.toml"));
            let file = files.iter().find(|file| file["path"] == path).unwrap();
            assert_eq!(file["host"], host);
            assert_eq!(file["sha256"].as_str().unwrap().len(), 64);
        }
    }
}
