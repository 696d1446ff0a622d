//! FMUs and frame loops in the verdict and the report.

use super::{create_probed_rig, create_rig, format_fmu, run_probe};
use crate::harness::Running;
use pacer_rti::signals::Output;
use serde_json::json;

#[test]
fn unwritten_fmu_input_fails_the_run_and_the_fmu_is_hashed() {
    for (signal, expected_code) in [("Node/a/Y", 0), ("Node/missing/Y", 1)] {
        let fmus = format_fmu("a", 2, "") + &format_fmu("b", 3, &format!("inputs.u = '{signal}'"));
        let rig = create_rig(&format!("step = '100ms'\nscale = 'max'{fmus}"));
        let report = rig.run(&["--for", "1s"]).exits(expected_code).json();
        let cause = json!(format!("{signal} is read by b, but was never written"));
        assert_eq!(report["findings"][0]["cause"] == cause, expected_code == 1);
        for path in ["fmi2.fmu", "fmi3.fmu"].map(|name| rig.path(name)) {
            let checksum = Running::start(rig.command("sha256sum").arg(&path)).finish().stdout;
            let mut files = report["files"].as_array().unwrap().iter();
            let file = files.find(|file| file["path"] == json!(path)).unwrap();
            assert_eq!(file["sha256"], checksum[..64]);
        }
    }
}

#[test]
fn unwritten_signal_of_a_frame_loop_fails_the_run() {
    let rig = create_probed_rig(&format_fmu("a", 3, ""));
    let run = rig.start(&["--for", "1s"]);
    run_probe(&rig, &["a/Y", "missing/Y"], |_| Output::Withheld);
    let outcome = run.finish().exits(1).says("Node/missing/Y is read by probe");
    assert_eq!(outcome.federate("probe")["unwritten_signals"], json!(["Node/missing/Y"]));
}
