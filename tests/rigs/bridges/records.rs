//! What recordings and reports keep of a bridge's outputs.

use super::device::*;
use crate::harness::{Rig, eventually};
use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::{Value, json};

/// The events of the recording `run.mcap`.
fn read_events(rig: &Rig) -> Vec<Value> {
    let bytes = std::fs::read(rig.path("run.mcap")).unwrap();
    let messages = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
    let events = messages.filter(|message| message.channel.topic == "/events");
    events.map(|message| serde_json::from_slice(&message.data).unwrap()).collect()
}

fn list_events<'a>(events: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["event"] == kind)
}

#[test]
fn a_recording_has_what_the_device_was_sent_and_why() {
    let (device, fence) = (Device::new(), Device::new());
    let rig = rig("", &(device.drive("") + &fence.bridge("fence", &format!("input = [{GATE}]"))));
    let run = rig.start(&["--arm", "--record", "run.mcap"]);
    device.keeps(LIVE);
    ctl(&rig, &["force", "Servo/left/Command", "0.5"]).exits(0);
    device.keeps(0.5);
    device.assert_safe_before_timeout(|| fence.state().extra.push(frame(true)));
    ctl(&rig, &["arm"]).exits(0);
    device.keeps(LIVE);
    assert!(stop(&rig, run).exits(1).json()["bridges"][0]["saturated"].as_u64().unwrap() >= 20);

    let events = read_events(&rig);
    let mut outputs = Vec::from_iter(
        list_events(&events, "output").map(|event| json!([event["state"], event["sent"]])),
    );
    // Until the first angle arrives, the controller may send a value within the limits.
    outputs.retain(|output| output[0] != "live");
    let [safe, saturated, forced] =
        [("safe", SAFE), ("saturated", LIVE), ("forced", 0.5)].map(|pair| json!(pair));
    assert_eq!(outputs, [&safe, &saturated, &forced, &safe, &saturated, &safe].map(Value::clone));
    let causes = Vec::from_iter(list_events(&events, "trip").map(|event| &event["cause"]));
    assert_eq!(causes, ["interlock Servo/gate/Angle is open"]);
    assert_eq!(
        Vec::from_iter(list_events(&events, "force").map(|event| &event["value"])),
        [&json!(0.5), &Value::Null]
    );
    assert_eq!(list_events(&events, "arm").count(), 2);
}

#[test]
fn a_recording_has_the_failsafes_ramp() {
    let device = Device::new();
    let rig = rig(
        "",
        &device.bridge(
            "drive",
            &format!("input = [{ANGLE}]\noutput = [{{ {COMMAND}, min = -1, ramp = 5 }}]"),
        ),
    );
    let run = rig.start(&["--arm", "--record", "run.mcap"]);
    device.gets(LIVE);
    Process::of(&rig, "drive").signal(SIGKILL);
    run.finish().exits(1);
    let mut sent = Vec::from_iter(
        list_events(&read_events(&rig), "output")
            .map(|event| event["sent"].as_f64().unwrap() as f32),
    );
    let mut received = device.state().commands.clone();
    for values in [&mut sent, &mut received] {
        values.dedup();
        values.drain(..values.iter().position(|value| *value == LIVE).unwrap());
    }
    assert_eq!(sent, received);
}

#[test]
fn only_a_second_signal_cuts_a_ramp_short_and_the_recording_has_the_safe_value() {
    let device = Device::new();
    let keys = format!("input = [{ANGLE}]\noutput = [{{ {COMMAND}, min = -1, ramp = 0.05 }}]");
    let rig = rig("", &device.bridge("drive", &keys));
    let run = rig.start(&["--arm", "--record", "run.mcap"]);
    let get_last_command = || device.state().commands.last().copied().unwrap_or(SAFE);
    eventually("it has left the safe value", || get_last_command() > SAFE + 0.2);
    ctl(&rig, &["stop"]).exits(0);
    run.signal(SIGTERM);
    run.wait_for("Ctrl-C again");
    let first_index = device.state().commands.len();
    eventually("the ramp goes on", || device.state().commands.len() > first_index + 20);
    assert!(get_last_command() > SAFE + 0.05);
    device.assert_safe_before_timeout(|| run.signal(SIGTERM));
    run.finish();
    let events = read_events(&rig);
    assert_eq!(list_events(&events, "output").last().unwrap()["sent"], SAFE);
}

#[test]
fn max_rate_limits_a_jump_of_a_live_output() {
    for (keys, is_limited) in
        [("ramp = 5", true), ("max_rate = 5", true), ("ramp = 5, max_rate = 'none'", false)]
    {
        let device = Device::new();
        let rig = rig(
            "",
            &device.bridge(
                "drive",
                &format!("input = [{ANGLE}]\noutput = [{{ {COMMAND}, min = -1, {keys} }}]"),
            ),
        );
        let run = live(&rig, &device);
        ctl(&rig, &["force", "Servo/left/Angle", "100"]).exits(0);
        device.gets(-1.0);
        let commands = device.state().commands.clone();
        let has_jump = commands.array_windows().any(|[last, next]| (last - next).abs() > 0.5);
        let limited_count =
            stop(&rig, run).exits(0).json()["bridges"][0]["rate_limited"].as_u64().unwrap();
        assert_eq!(
            (has_jump, limited_count > 0),
            (!is_limited, is_limited),
            "{keys}: {commands:?}"
        );
    }
}

#[test]
fn a_freeze_is_left_out_of_a_paths_delay() {
    let device = Device::new();
    let path = "[[path]]\nfrom = 'Servo/left/Angle'\nvia = ['controller']\nto = 'Servo/left/Command'\nmax_delay = '2s'";
    let rig = rig("", &(device.drive("") + path));
    let run = live(&rig, &device);
    ctl(&rig, &["freeze"]).exits(0);
    let first_index = device.state().commands.len();
    eventually("the freeze outlasts `max_delay`", || {
        device.state().commands.len() > first_index + 220
    });
    ctl(&rig, &["resume"]).exits(0);
    device.keeps(LIVE);
    let report = stop(&rig, run).exits(0).json();
    assert!(report["paths"][0]["host_delay_ns"]["count"].as_u64().unwrap() > 0, "{report}");
    assert_eq!(report["paths"][0]["over_max_delay"], 0);
}

#[test]
fn a_64_bit_integer_passes_exactly_through_the_federation() {
    let device = Device::new();
    let field = "signal = 'Servo/left/Angle', at = 4, type = 'i64'";
    let rig = Rig::new(&format!(
        "step = '10ms'\n{}",
        device.bridge(
            "loop",
            &format!("input = [{{ {field} }}]\noutput = [{{ {field}, safe = 'hold' }}]")
        )
    ));
    rig.write(
        "probe.xml",
        &include_str!("../../../configs/servo.xml").replace("HLAfloat64BE", "HLAinteger64BE"),
    );
    device.state().is_silent = true;
    let _run = rig.start(&["--arm"]);
    let encode = |value: i64| [&[0; 4][..], &value.to_le_bytes()].concat();
    let wait_for_output = |expected: i64| {
        eventually("the value comes back", || {
            let mut state = device.state();
            state.extra.push(encode(1_799_216_616_123_456_789));
            state.frames.last() == Some(&encode(expected))
        })
    };
    wait_for_output(1_799_216_616_123_456_789);
    ctl(&rig, &["force", "Servo/left/Angle", "-9007199254740993"]).exits(0);
    wait_for_output(-9_007_199_254_740_993);
}
