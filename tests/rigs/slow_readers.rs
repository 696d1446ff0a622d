//! Slow and stopped federates under default settings.

use crate::harness::{Rig, load, load_with, order, until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::control::{Command, Operator};
use pacer_rti::{Federate, Member};

/// Sends 20 MB, or five rings, per second of a rig with a step of 10 ms.
const HEAVY_LOAD: [&str; 4] = ["--objects", "10", "--bytes", "20000"];

fn find_display(rig: &Federate) -> Option<&Member> {
    rig.members().find(|member| member.name == "display" && member.is_constrained)
}

fn wait_for_logical_ns(operator: &mut Operator, duration_ns: u64) {
    let end_ns = operator.federate().schedule().present + duration_ns;
    until(operator, "the rig goes on", |rig| rig.schedule().present >= end_ns);
}

#[test]
fn federate_with_a_long_step_gets_every_update_of_a_fast_sender() {
    let planner = load_with("planner", &["--work", "700ms"], "step = '1s'");
    let rig = Rig::new(&format!("step = '10ms'{}{planner}", load_with("plant", &HEAVY_LOAD, "")));
    let outcome = rig.run(&["--for", "2s"]).exits(0);
    assert_eq!(outcome.federate("planner")["received"], 2000);
}

#[test]
fn value_larger_than_the_ring_reaches_its_reader() {
    let camera = load_with("camera", &["--bytes", "6220800"], "");
    let rig = Rig::new(&format!("step = '100ms'{camera}{}", load("viewer", "")));
    assert_eq!(rig.run(&["--for", "300ms"]).exits(0).federate("viewer")["received"], 3);
}

#[test]
fn stopped_display_skips_to_the_present_and_the_run_passes() {
    let (plant, display) =
        (load_with("plant", &HEAVY_LOAD, ""), load("display", "critical = false"));
    let rig = Rig::new(&format!("step = '10ms'{plant}{display}"));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    until(&mut operator, "the display has had a frame", |rig| {
        find_display(rig).is_some_and(|display| rig.figures(display).grants > 0)
    });
    let process_id = Pid::from_raw(find_display(operator.federate()).unwrap().process as i32);
    kill(process_id, Signal::SIGSTOP).unwrap();
    wait_for_logical_ns(&mut operator, 1_500_000_000);
    let continued_at_ns = operator.federate().schedule().present;
    kill(process_id, Signal::SIGCONT).unwrap();
    until(&mut operator, "the display is at the present", |rig| {
        rig.pace(find_display(rig).unwrap()).progress.granted > continued_at_ns
    });
    let federate = operator.federate();
    let figures = federate.figures(find_display(federate).unwrap());
    assert!(figures.skipped_frames >= 100 && figures.missed >= 1000, "{figures:?}");
    order(&mut operator, Command::Stop);
    assert_eq!(run.finish().exits(0).federate("display")["lost"], false);
}

#[test]
fn only_the_loss_of_a_critical_federate_stops_a_rig_with_outputs() {
    let bridge = "[[bridge]]\nname = 'drive'\nkind = 'udp'\nsend_to = '127.0.0.1:9'\n\
        output = [{ signal = 'Servo/left/Command', at = 0, type = 'f32', min = -1, max = 1, safe = 0 }]";
    let (plant, display) = (load("plant", ""), load("display", "critical = false"));
    let fom = concat!(env!("CARGO_MANIFEST_DIR"), "/../configs/servo.xml");
    let rig = Rig::with_file(&format!(
        "[federation]\nname = 'test'\nfom = '{fom}'\n[clock]\nstep = '10ms'{plant}{display}{bridge}"
    ));
    let outcome = rig.pacer(&["check", "rig.toml", "--json"]).exits(0);
    assert_eq!(
        ["plant", "display"].map(|name| outcome.federate(name)["on_loss"].clone()),
        ["stop", "continue"]
    );
}
