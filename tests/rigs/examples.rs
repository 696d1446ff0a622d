//! The rigs of configs/examples, run as they are and across a restore.

use crate::harness::{Outcome, Rig, order};
use pacer_rti::control::Command as RigCommand;
use std::path::Path;
use std::process::Command;
use std::sync::Once;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Compiling must not count against a rig's time limit.
fn build_examples() {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        let build = Command::new("cargo")
            .args(["build", "-q", "--example", "hla"])
            .current_dir(ROOT)
            .status();
        assert!(build.unwrap().success());
    });
}

#[track_caller]
fn run(example: &str) -> Outcome {
    build_examples();
    Rig::new("")
        .pacer(&["run", &format!("{ROOT}/configs/examples/{example}.toml"), "--json"])
        .exits(0)
}

#[test]
fn an_event_lands_between_two_steps() {
    run("events")
        .says("300 ms: alarm at level 15")
        .says("335 ms: drained at level 17")
        .says("640 ms: alarm");
}

#[test]
fn the_optimist_rolls_back_and_agrees_with_its_twin() {
    let statement = "[(470, 1000), (660, 1300), (760, 1440), (860, 1634), (960, 1802)]";
    run("optimistic").says("rolled back the deposit of 600 ms").says(statement);
}

#[test]
fn an_idle_crane_starts_at_the_instant_of_arrival() {
    run("activity-scan")
        .says("100 ms: truck 0 waited 0 ms")
        .says("220 ms: truck 1 waited 70 ms")
        .says("340 ms: truck 2 waited 190 ms")
        .says("800 ms: truck 3 waited 0 ms");
}

#[test]
fn the_aircraft_is_handed_over_without_a_jump() {
    run("hand-over").says("a smooth climb to 500 m, flown by 2 federates");
}

#[test]
fn the_late_arriver_gets_the_callsign_and_the_present_altitude() {
    let outcome = run("late-arriver");
    let (_, report) = outcome.stderr.split_once("\"PH-PCR\" is at ").expect(&outcome.stderr);
    let numbers: Vec<i64> = report.split(' ').take(4).filter_map(|it| it.parse().ok()).collect();
    assert_eq!(numbers[0], numbers[1] / 2);
}

#[test]
fn the_passive_logger_gets_everything_and_asks_for_nothing() {
    run("logger")
        .says("20 ms: Altitude of instance 1 is 100")
        .says("100 ms: Altitude of instance 1 is 500")
        .says("nobody asked for aircraft");
}

/// Runs `example` with a save in frame 6 (120 ms), which it restores in frame 18 (360 ms).
fn run_with_restore(example: &str) -> Outcome {
    build_examples();
    let program = Path::new(env!("CARGO_BIN_EXE_pacer")).with_file_name("examples/hla");
    let text = std::fs::read_to_string(format!("{ROOT}/configs/examples/{example}.toml")).unwrap();
    let text = text
        .replace(r#""cargo", "run", "-q", "--example", "hla""#, &format!("{program:?}"))
        .replace("examples.xml", &format!("{ROOT}/configs/examples/examples.xml"))
        // So slow that the freeze comes before the frame of the save.
        .replace("[clock]", "[clock]\nscale = 0.01");
    let rig = Rig::with_file(&text);
    let running = rig.start(&[]);
    let mut operator = rig.operator();
    order(&mut operator, RigCommand::Freeze);
    let frozen_frame = operator.federate().schedule().present / 20_000_000;
    for command in [
        RigCommand::Scale("max".parse().unwrap()),
        RigCommand::Step(6 - frozen_frame),
        RigCommand::Save("early".into()),
        RigCommand::Step(12),
        RigCommand::Restore("early".into()),
        RigCommand::Scale("1".parse().unwrap()),
        RigCommand::Resume,
    ] {
        order(&mut operator, command);
    }
    running.finish().exits(0)
}

#[test]
fn the_examples_repeat_their_results_after_a_restore() {
    for (example, expected_line, expected_count) in [
        ("events", "335 ms: drained at level 17", 2),
        ("activity-scan", "340 ms: truck 2 waited 190 ms", 2),
        ("optimistic", "[(470, 1000), (660, 1300), (760, 1440), (860, 1634), (960, 1802)]", 1),
        ("hand-over", "a smooth climb to 500 m, flown by 2 federates", 1),
    ] {
        let output = run_with_restore(example).stderr;
        assert_eq!(output.matches(expected_line).count(), expected_count, "{output}");
    }
}
