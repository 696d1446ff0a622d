//! Arming, freezing and forcing, and what the operator sees.

use super::device::*;
use crate::harness::eventually;

#[test]
fn outputs_are_safe_until_armed_and_in_a_freeze() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let run = rig.start(&[]);
    rig.operator();
    device.keeps(SAFE);
    assert!(device.state().commands.iter().all(|command| *command == SAFE));
    for (verb, value) in [("arm", LIVE), ("freeze", SAFE), ("resume", LIVE), ("disarm", SAFE)] {
        ctl(&rig, &[verb]).exits(0);
        device.keeps(value);
    }
    assert_eq!(stop(&rig, run).exits(0).json()["bridges"][0]["trips"], 0);
}

#[test]
fn time_cannot_jump_or_be_scaled_while_armed() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    rig.run(&["--for", "100ms", "--record", "earlier.mcap"]).exits(0);
    let _run = live(&rig, &device);
    rig.pacer(&["replay", "earlier.mcap"]).exits(1).says("armed");
    ctl(&rig, &["save", "here"]).exits(0);
    for words in [["restore", "here"], ["scale", "2"], ["scale", "max"]] {
        ctl(&rig, &words).exits(1).says("armed");
    }
    device.keeps(LIVE);
    for words in [&["disarm"][..], &["restore", "here"], &["scale", "2"]] {
        ctl(&rig, words).exits(0);
    }
    ctl(&rig, &["arm"]).exits(1).says("scale of 1");
    ctl(&rig, &["scale", "1"]).exits(0);
    device.keeps(SAFE);
    ctl(&rig, &["arm"]).exits(0);
    device.gets(LIVE);
}

#[test]
fn a_forced_value_is_limited_and_needs_arming() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let run = live(&rig, &device);
    let force = |signal, value| ctl(&rig, &["force", signal, value]);
    for (value, sent) in [("-0.5", -0.5), ("7", LIVE), ("0.5", 0.5), ("release", LIVE)] {
        force("Servo/left/Command", value).exits(0);
        device.keeps(sent);
    }
    force("Servo/left/Angle", "100").exits(0);
    eventually("the controller reacts", || device.state().commands.last().unwrap() < &-700.0);
    force("Servo/left/Command", "nan").exits(0);
    run.wait_for("Servo/left/Command is NaN");
    force("Servo/left/Command", "0.5").exits(0);
    device.keeps(SAFE);
    force("Servo/left/Target", "1").exits(1).says("no bridge maps");
    force("Servo/left/Angle", "lots").exits(1).says("neither a number");
    assert!(device.state().commands.iter().all(|command| command.is_finite()));
    let notices = stop(&rig, run).json()["notices"].to_string();
    assert!(notices.contains("Servo/left/Angle is forced to 100"), "{notices}");
}

#[test]
fn the_report_has_error_counts_and_each_paths_delay() {
    let device = Device::new();
    let path = "[[path]]\nname = 'loop'\nfrom = 'Servo/left/Angle'\nvia = ['controller']\n\
                to = 'Servo/left/Command'\nmax_delay = '15ms'";
    let rig = rig("", &(device.drive("") + path));
    let run = rig.start(&["--arm", "--report", "out"]);
    device.gets(LIVE);
    device.state().extra = vec![vec![1, 2]; 3];
    eventually("they are counted", || {
        rig.pacer(&["status", "test"]).stdout.contains("drive: up, armed; 3 bad frames")
    });
    device.keeps(LIVE);
    let report = stop(&rig, run).exits(1).says("max_delay").json();
    let (bridge, path) = (&report["bridges"][0], &report["paths"][0]);
    assert_eq!((&bridge["bad"], &bridge["armed"]), (&3.into(), &true.into()));
    assert_eq!(path["frames"], 3.0);
    assert!(path["over_max_delay"].as_u64().unwrap() > 0, "{path}");
    let page = std::fs::read_to_string(rig.path("out/report.html")).unwrap();
    assert!(page.contains("3 bad frames") && page.contains("loop (drive)"));
    assert!(rig.path(&format!("out/{}.delay.hlog", path["log_stem"].as_str().unwrap())).exists());
}

#[test]
fn one_bridge_reads_what_another_or_itself_writes() {
    let (sensor, other) = (Device::new(), Device::new());
    let output = "output = [{ signal = 'Servo/left/Angle', at = 0, type = 'f32', safe = 0 }]";
    let first = sensor.bridge("sensor", &format!("input = [{ANGLE}]\n{output}"));
    let rig = rig("", &(first + &other.bridge("other", output)));
    let _run = rig.start(&["--arm"]);
    [sensor, other].iter().for_each(|device| device.keeps(-10.0));
}

#[test]
fn an_input_takes_an_attribute_over_only_if_it_may() {
    let device = Device::new();
    let keys = "input = [{ signal = 'Servo/left/Target', at = 0, type = 'f32', acquire = true }]\n\
                output = [{ signal = 'Servo/left/Target', at = 0, type = 'f32', safe = 0 }]";
    let rig = rig(
        "",
        &(device.bridge("lever", keys) + "[limits]\nallow_unwritten = ['Servo/left/Angle']"),
    );
    let run = rig.start(&["--arm"]);
    device.keeps(-10.0);
    stop(&rig, run).exits(0);
    let table = device.bridge("lever", &keys.replace("true", "false"));
    super::device::rig("", &table).run(&[]).exits(1).says("two writers");
}

#[test]
fn a_single_step_drives_an_armed_output() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_freeze = 'hold'"));
    let _run = live(&rig, &device);
    ctl(&rig, &["freeze"]).exits(0);
    device.keeps(LIVE);
    ctl(&rig, &["force", "Servo/left/Command", "0.5"]).exits(0);
    device.keeps(LIVE);
    ctl(&rig, &["step", "1"]).exits(0);
    device.keeps(0.5);
}
