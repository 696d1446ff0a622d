//! `pacer record`, `pacer run --record` and `pacer replay`.

use crate::harness::{
    PACER, Rig, Running, by_hand, eventually, federate, load, load_with, order, skip,
};
use crate::observing::Lab;
use nix::sys::signal::Signal;
use pacer_rti::control::{Command as Order, Operator};
use pacer_rti::{Callback, FrameLoop};
use serde_json::{Value, json};
use std::time::Duration;

/// The events of a recording, as far as it can be read.
pub fn read(rig: &Rig, file: &str) -> Vec<Value> {
    read_timed(rig, file).into_iter().map(|(_, event)| event).collect()
}

fn read_timed(rig: &Rig, file: &str) -> Vec<(u64, Value)> {
    let bytes = std::fs::read(rig.path(file)).unwrap_or_default();
    let messages =
        mcap::MessageStream::new_with_options(&bytes, mcap::read::Options::IgnoreEndMagic.into());
    let messages = messages.into_iter().flatten().map_while(Result::ok);
    messages
        .map(|message| (message.log_time, serde_json::from_slice(&message.data).unwrap()))
        .collect()
}

/// The messages in time stamp order, without the handles and names that the RTI chose.
fn ordered(rig: &Rig, file: &str) -> Vec<Value> {
    let ordered = read(rig, file).into_iter().filter(|event| event["order"] == "timestamp");
    let keys = ["event", "time", "federate", "class", "transportation", "tag", "bytes"];
    ordered.map(|event| keys.iter().map(|&key| event[key].clone()).collect()).collect()
}

fn rig_file(clock: &str, federates: &[String]) -> String {
    let head = "[federation]\nname = 'test'\nfom = 'probe.xml'\n";
    format!("{head}{clock}\nrealtime = 'off'\n{}", federates.concat())
}

const UNPACED: &str = "[clock]\nstep = '1ms'\nscale = 'max'";

/// A rig that has run `a` and `b`, into `first.mcap`.
fn recorded(clock: &str, length: &str) -> Rig {
    let federates = [load_with("a", &["--objects", "2"], ""), load("b", "")];
    let rig = Rig::with_file(&rig_file(clock, &federates));
    rig.run(&["--for", length, "--record", "first.mcap"]).exits(0);
    rig
}

#[test]
fn a_run_is_recorded_from_its_first_frame_to_its_last() {
    let rig = recorded(UNPACED, "100ms");
    let seen = Vec::from_iter(ordered(&rig, "first.mcap").iter().map(|it| json!([it[1], it[2]])));
    let frame = |number: i32| ["a", "a", "b"].map(|name| json!([number * 1000, name]));
    assert_eq!(seen, Vec::from_iter((1..=100).flat_map(frame)));
    assert_eq!(read(&rig, "first.mcap").last().unwrap()["event"], "end");
    assert!(rig.leftovers().is_empty());
}

#[test]
fn join_order_and_load_do_not_change_the_recorded_sequence() {
    let record = |names: [&str; 3], work: &str| {
        // Each starts when the one before it has joined.
        let federates = names.map(|name| format!("[[federate]]\nname = {name:?}\n"));
        let rig = Rig::with_file(&rig_file(UNPACED, &federates));
        let run = rig.start(&["--for", "150ms", "--record", "run.mcap"]);
        let status = || rig.pacer(&["status", "test", "--wait", "--json"]).json();
        let mut members = Vec::new();
        for (count, name) in names.into_iter().enumerate() {
            eventually("the others are in", || {
                status()["federates"].as_array().unwrap().len() == count
            });
            let mut load = rig.command(PACER);
            load.args(["load", "--class", "Probe", "--attribute", "Payload", "--objects", "2"]);
            load.args(["--work", if count == 0 { work } else { "0s" }]);
            members.push(Running::start(
                load.env("PACER_FEDERATION", "test").env("PACER_FEDERATE", name),
            ));
        }
        run.finish().exits(0);
        ordered(&rig, "run.mcap")
    };
    let first = record(["a", "b", "c"], "0s");
    assert_eq!(first.len(), 150 * 6);
    assert_eq!(first, record(["c", "a", "b"], "2ms"));
}

#[test]
fn a_replay_of_all_or_some_is_recorded_as_the_original_was() {
    let floats = "time = 'float64'\n[clock]\nstep = '120Hz'\nscale = 'max'";
    let uneven = "[clock]\nstep = '120Hz'\nscale = 20";
    for (clock, length) in [(UNPACED, "100ms"), (floats, "1s"), (uneven, "1s")] {
        let rig = recorded(clock, length);
        let replay = |name| federate(name, &["pacer", "replay", "first.mcap"], "");
        // `pacer load` fails if a step's data is missing at its grant.
        for cast in [vec![replay("tape")], vec![replay("a"), load("b", "")]] {
            rig.write("rig.toml", &rig_file(clock, &cast));
            rig.run(&["--for", length, "--record", "again.mcap", "--overwrite"]).exits(0);
            assert_eq!(
                ordered(&rig, "again.mcap"),
                ordered(&rig, "first.mcap"),
                "{clock} {cast:?}"
            );
        }
    }
}

#[test]
fn a_replay_by_itself_is_a_rig_that_others_can_join() {
    let rig = recorded(UNPACED, "100ms");
    let replay = rig.spawn(&[
        "replay",
        "first.mcap",
        "--federate",
        "a",
        "--scale",
        "4",
        "--wait-for",
        "viewer",
        "--json",
    ]);
    let mut viewer = rig.join("viewer");
    let class = viewer.get_object_class_handle("Probe").unwrap();
    let payload = viewer.get_attribute_handle(class, "Payload").unwrap();
    viewer.subscribe_object_class_attributes(class, &[payload]).unwrap();
    assert_eq!(viewer.plan().unwrap().scale, pacer_rti::Scale::Real(4.0));
    let (mut frames, mut stamps) = (FrameLoop::new(&mut viewer).unwrap(), Vec::new());
    while frames
        .next(&mut viewer, |_, callback| {
            if let Callback::ReflectAttributeValues { delivery, .. } = callback {
                stamps.push(delivery.time.unwrap().as_i64());
            }
        })
        .unwrap()
        .is_some()
    {}
    drop(viewer);
    assert_eq!(stamps, Vec::from_iter((1..=100).flat_map(|frame| [frame * 1000; 2])));
    assert_eq!(replay.finish().exits(0).json()["messages"], 200);
}

/// The `log_time` and the stamp of each message that has one.
fn timeline(rig: &Rig, file: &str) -> Vec<(u64, u64)> {
    let stamp = |(at_ns, event): (u64, Value)| Some((at_ns, event["time"].as_u64()?));
    read_timed(rig, file).into_iter().filter_map(stamp).collect()
}

#[test]
fn a_recording_counts_on_after_a_restore_and_replays_up_to_it() {
    let rig = Rig::with_file(&rig_file("saves = 'saves'\n[clock]\nstep = '1ms'", &[load("a", "")]));
    let run = rig.start(&["--record", "run.mcap"]);
    let mut operator = rig.operator();
    let label = || "s".to_owned();
    for command in [
        Order::Freeze,
        Order::Save(label()),
        Order::Step(20),
        Order::Restore(label()),
        Order::Step(30),
        Order::Stop,
    ] {
        order(&mut operator, command);
    }
    run.finish().exits(0);
    let timeline = timeline(&rig, "run.mcap");
    let before = timeline.windows(2).position(|pair| pair[1].1 <= pair[0].1).unwrap() + 1;
    let steps = Vec::from_iter(timeline[before..].windows(2).map(|pair| pair[1].0 - pair[0].0));
    assert!(steps.len() >= 28 && steps.iter().all(|&step| step == 1_000_000), "{steps:?}");
    assert!(timeline.is_sorted_by_key(|event| event.0));
    let replay = rig.pacer(&["replay", "run.mcap", "--scale", "max", "--json"]).exits(0);
    assert_eq!(replay.says("holds a restore").json()["messages"], before);
}

#[test]
fn a_restore_waits_for_the_recorder_of_the_run_and_is_a_gap_for_a_stopped_one() {
    // `slow` always has a message stamped for the future, which is no gap.
    let federates = [load_with("a", &["--objects", "20"], ""), load("slow", "step = '700ms'")];
    let rig = Rig::with_file(&rig_file(UNPACED, &[federates.concat(), by_hand("gate", "")]));
    let run = rig.start(&["--record", "run.mcap"]);
    let record = rig.spawn(&["record", "test", "part.mcap", "--wait"]);
    record.wait_for("recording to");
    record.signal(Signal::SIGSTOP);
    let mut operator = Operator::connect(&rig.rti(), "test").unwrap();
    order(&mut operator, Order::Freeze);
    drop(rig.join("gate"));
    drop(rig.operator());
    rig.pacer(&["ctl", "test", "save", "start"]).exits(0);
    order(&mut operator, Order::Step(500));
    order(&mut operator, Order::Restore("start".into()));
    order(&mut operator, Order::Stop);
    run.finish().exits(0);
    let events = read(&rig, "run.mcap");
    let before_restore = events.iter().take_while(|event| event["event"] != "restore");
    let updates =
        before_restore.filter(|event| event["event"] == "update" && event["federate"] == "a");
    let stamps = Vec::from_iter(updates.map(|event| event["time"].as_u64().unwrap()));
    assert!(stamps.iter().copied().eq((1..=500).flat_map(|frame| [frame * 1000; 20])));
    record.signal(Signal::SIGCONT);
    record.finish().exits(1).says("missed");
}

#[test]
fn a_recording_from_the_middle_of_a_run_replays_from_the_start() {
    let clock = "[clock]\nstep = '1ms'";
    let rig = Rig::with_file(&rig_file(clock, &[load("a", "")]));
    let run = rig.start(&[]);
    let mut operator = rig.operator();
    order(&mut operator, Order::Step(10));
    let record = rig.spawn(&["record", "test", "first.mcap"]);
    record.wait_for("recording to");
    // One that is behind still puts each message at its own time.
    record.signal(Signal::SIGSTOP);
    order(&mut operator, Order::Step(50));
    record.signal(Signal::SIGCONT);
    eventually("it has caught up", || timeline(&rig, "first.mcap").len() >= 49);
    record.signal(Signal::SIGINT);
    record.finish().exits(0);
    order(&mut operator, Order::Stop);
    run.finish().exits(0);
    drop(operator);
    let first = timeline(&rig, "first.mcap");
    assert!(
        first.iter().all(|&(at_ns, stamp)| at_ns == stamp * 1000 && stamp > 10_000),
        "{first:?}"
    );

    rig.write(
        "rig.toml",
        &rig_file(clock, &[federate("a", &["pacer", "replay", "first.mcap"], "")]),
    );
    rig.run(&["--record", "again.mcap"]).exits(0);
    let again = Vec::from_iter(timeline(&rig, "again.mcap").iter().map(|event| event.1));
    assert!(again[0] <= 2000, "{again:?}");
    assert_eq!(again, Vec::from_iter(first.iter().map(|event| event.1 - first[0].1 + again[0])));
}

fn record_lab(lab: &Lab, file: &str) -> Running {
    let record = lab.rig.spawn(&["record", "lab", file]);
    record.wait_for("recording to");
    record
}

#[test]
fn a_replay_outside_a_rig_hands_over_attributes_and_reuses_names() {
    let mut lab = Lab::new();
    let record = record_lab(&lab, "first.mcap");
    record.signal(Signal::SIGSTOP);
    lab.plant.enable_time_regulation(1_i64).unwrap();
    while lab.plant.evoke_callback(Duration::ZERO, |_, _| {}).unwrap() {}
    lab.rig.pacer(&["set", "lab", "Say", r#"{"Text": "hello"}"#]).exits(0);
    lab.turn(&[1], None);
    let class = lab.plant.get_object_class_handle("Servo").unwrap();
    let angle = [lab.plant.get_attribute_handle(class, "Angle").unwrap()];
    lab.plant.unconditional_attribute_ownership_divestiture(lab.left, &angle).unwrap();
    lab.rig.pacer(&["set", "lab", "Servo/left", r#"{"Angle": 2}"#]).exits(0);
    lab.plant.attribute_ownership_acquisition_if_available(lab.left, &angle).unwrap();
    lab.turn(&[3], Some(10));
    lab.plant.delete_object_instance(lab.left, b"bye", None).unwrap();
    lab.left = lab.plant.register_object_instance_with_name(class, "left").unwrap();
    lab.turn(&[4], Some(20));
    let Lab { plant, rti, rig, .. } = lab;
    drop(plant);
    record.signal(Signal::SIGCONT);
    rti.destroy_federation_execution("lab").unwrap();
    record.finish().exits(0);

    rti.create_federation_execution(
        "lab",
        &[rig.path("servo.xml")],
        pacer_rti::TimeType::Integer64,
    )
    .unwrap();
    let record = rig.spawn(&["record", "lab", "again.mcap"]);
    record.wait_for("recording to");
    assert_eq!(
        rig.pacer(&["replay", "first.mcap", "--scale", "max", "--json"]).exits(0).json()["skipped"],
        0
    );
    rti.destroy_federation_execution("lab").unwrap();
    record.finish().exits(0);
    let messages = |file| {
        let messages = read(&rig, file).into_iter().filter(|event| event["order"].is_string());
        let keys = ["event", "federate", "object", "time", "order", "tag", "bytes"];
        Vec::from_iter(messages.map(|event| keys.map(|key| event[key].clone())))
    };
    assert_eq!(messages("first.mcap").len(), 7);
    assert_eq!(messages("again.mcap"), messages("first.mcap"));
}

#[test]
fn a_killed_recorder_leaves_its_whole_chunks() {
    let mut lab = Lab::new();
    let record = record_lab(&lab, "cut.mcap");
    let updates =
        |rig: &Rig| read(rig, "cut.mcap").iter().filter(|it| it["event"] == "update").count();
    let mut sizes = Vec::new();
    for count in 1..=2 {
        lab.turn(&[0; 8], None);
        eventually("a chunk is written", || updates(&lab.rig) == count);
        sizes.push(std::fs::metadata(lab.rig.path("cut.mcap")).unwrap().len());
    }
    record.signal(Signal::SIGKILL);
    record.finish();
    let replay = ["replay", "cut.mcap", "--federation", "other", "--scale", "max", "--json"];
    assert_eq!(lab.rig.pacer(&replay).exits(0).says("was cut off").json()["messages"], 2);
    let file = std::fs::File::options().write(true).open(lab.rig.path("cut.mcap")).unwrap();
    file.set_len(sizes[0] + 100).unwrap();
    assert_eq!(lab.rig.pacer(&replay).exits(0).says("was cut off").json()["messages"], 1);
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_whole_chunks() {
    let mut lab = Lab::new();
    let script = "trap '' XFSZ; exec \"$0\" record lab cut.mcap";
    let record = Running::start(lab.rig.command("sh").args(["-c", script, PACER]));
    record.wait_for("recording to");
    lab.turn(&[0; 8], None);
    eventually("a chunk is written", || {
        read(&lab.rig, "cut.mcap").iter().any(|it| it["event"] == "update")
    });
    // From here on the file cannot grow by more than a part of a chunk.
    let size = std::fs::metadata(lab.rig.path("cut.mcap")).unwrap().len() + 100;
    let limit = [format!("--pid={}", record.id()), format!("--fsize={size}")];
    Running::start(lab.rig.command("prlimit").args(limit)).finish().exits(0);
    lab.turn(&[1; 8], None);
    record.finish().exits(1).says("ends at its last whole chunk");
    let replay = ["replay", "cut.mcap", "--federation", "other", "--scale", "max", "--json"];
    assert_eq!(lab.rig.pacer(&replay).exits(0).says("was cut off").json()["messages"], 1);
}

#[test]
fn an_unpaced_rig_waits_for_its_recorder() {
    for (arguments, length, expected_count) in
        [(["--objects", "20"], "1s", 20_000), (["--bytes", "300000"], "10ms", 10)]
    {
        let sender = load_with("a", &arguments, "backlog = '64KB'");
        let rig = Rig::with_file(&rig_file(UNPACED, &[sender]));
        let report = rig.run(&["--for", length, "--record", "run.mcap"]).exits(0).json();
        assert_eq!(report["recording"]["messages"], expected_count);
        assert_eq!(report["recording"]["gaps"], 0);
    }
}

#[test]
fn a_run_fails_if_its_recording_cannot_be_written() {
    let rig = Rig::with_file(&rig_file("[clock]\nstep = '10ms'", &[load("a", "")]));
    let script = "trap '' XFSZ; exec \"$0\" run rig.toml --json --record run.mcap --report out";
    let run = Running::start(rig.command("sh").args(["-c", script, PACER]));
    let mut operator = rig.operator();
    let set_file_size_limit = |limit: &str| {
        let arguments = [format!("--pid={}", run.id()), format!("--fsize={limit}:")];
        Running::start(rig.command("prlimit").args(arguments)).finish().exits(0);
    };
    // Standard error is a shorter file than the recording, so the warning still fits.
    set_file_size_limit("1000");
    run.wait_for("the recording has stopped");
    set_file_size_limit("unlimited");
    order(&mut operator, Order::Stop);
    assert_eq!(run.finish().exits(1).json()["findings"][0]["kind"], "recording-error");
    assert!(
        rig.pacer(&["report", "out"])
            .exits(1)
            .stdout
            .starts_with("Failed\n  - cannot write run.mcap")
    );
}

#[test]
fn a_gap_fails_the_run_and_the_record_command_unless_limits_allow_it() {
    for (limits, expected_code) in [("", 1), ("[limits]\nmax_recording_gaps = 1", 0)] {
        let rig = Rig::with_file(&rig_file("[clock]\nstep = '10ms'", &[load("a", limits)]));
        let run = rig.start(&["--record", "run.mcap"]);
        let mut operator = rig.operator();
        let record = rig.spawn(&["record", "test", "part.mcap", "--json"]);
        record.wait_for("recording to");
        // As `pacer run` does when a bridge's event queue has overflowed.
        let batch = r#"[{"event": "gap", "missed": 3, "logical_s": 0.5}]"#;
        operator.federate().post_reserved("pacer.events", batch).unwrap();
        order(&mut operator, Order::Stop);
        let finding = run.finish().exits(expected_code).json()["findings"][0].clone();
        assert_eq!(finding["cause"], "the recording run.mcap missed 3 messages in 1 gap");
        assert_eq!(record.finish().exits(1).says("missed 3 messages").json()["gaps"], 1);
    }
}

#[test]
fn every_overrun_is_an_event_of_the_recording_and_of_watch() {
    let federates =
        [load_with("slow", &["--work", "8ms"], ""), by_hand("gate", "critical = false")];
    let rig = Rig::with_file(&rig_file("[clock]\nstep = '5ms'", &federates));
    let run = rig.start(&["--for", "200ms", "--record", "run.mcap"]);
    let watch = rig.spawn(&["watch", "test", "--wait"]);
    eventually("watch has joined", || watch.stdout().contains("joined"));
    drop(rig.join("gate"));
    let overrun_count = run.finish().exits(0).json()["overruns"].as_u64().unwrap() as usize;
    let mut overruns = read(&rig, "run.mcap");
    overruns.retain(|event| event["event"] == "overrun");
    assert!(overrun_count > 0 && overruns.iter().any(|event| event["federate"] == "slow"));
    assert_eq!(overruns.len(), overrun_count);
    assert_eq!(watch.finish().exits(0).stdout.matches("overran step").count(), overrun_count);
    rig.pacer(&["replay", "run.mcap", "--scale", "max"]).exits(0);
}

#[test]
fn a_recording_of_version_1_replays() {
    let rig = Rig::new("");
    std::fs::write(rig.path("old.mcap"), include_bytes!("fixtures/recording-version-1.mcap"))
        .unwrap();
    let replay = rig.pacer(&["replay", "old.mcap", "--scale", "max", "--json"]).exits(0).json();
    assert_eq!((&replay["messages"], &replay["skipped"]), (&json!(5), &json!(0)));
}

#[test]
fn an_existing_file_is_never_overwritten_unasked() {
    let lab = Lab::new();
    lab.rig.write("kept.mcap", "precious");
    lab.rig.write("rig.toml", &rig_file(UNPACED, &[load("a", "")]));
    lab.rig.pacer(&["record", "lab", "kept.mcap"]).exits(2).says("--overwrite");
    lab.rig.run(&["--for", "5ms", "--record", "kept.mcap"]).exits(2).says("--overwrite");
    assert_eq!(std::fs::read_to_string(lab.rig.path("kept.mcap")).unwrap(), "precious");
}

#[test]
fn replay_refuses_what_it_cannot_play_before_it_sends_anything() {
    let rig = recorded(UNPACED, "100ms");
    rig.pacer(&["replay", "first.mcap", "--federate", "c"]).exits(2).says(r#"["a", "b"]"#);
    rig.pacer(&["replay", "rig.toml"]).exits(2).says("not an MCAP file");
    let whole = std::fs::read(rig.path("first.mcap")).unwrap();
    let after =
        |text: &[u8]| whole.windows(text.len()).position(|it| it == text).unwrap() + text.len();
    for (at, cause) in
        [(after(b"version\x01\0\0\0"), "format version"), (after(b"lz4") + 60, "damaged")]
    {
        let mut bytes = whole.clone();
        bytes[at] ^= 4;
        std::fs::write(rig.path("bad.mcap"), bytes).unwrap();
        rig.pacer(&["replay", "bad.mcap"]).exits(2).says(cause);
    }
}

#[test]
fn pythons_mcap_package_reads_a_recording() {
    let Ok(python) = std::env::var("PACER_TEST_PYTHON") else {
        return skip("pythons_mcap_package_reads_a_recording", "$PACER_TEST_PYTHON is not set");
    };
    let rig = recorded(UNPACED, "100ms");
    let script = "
import json
from mcap.reader import make_reader
reader = make_reader(open('first.mcap', 'rb'), validate_crcs=True)
rows = list(reader.iter_messages(topics=['/objects/Probe']))
schema, _, last = rows[-1]
values = json.loads(schema.data)['properties']['values']['properties']
print(json.dumps([len(rows), last.log_time, json.loads(last.data)['values'], values['Payload']['type']]))";
    assert_eq!(
        Running::start(rig.command(&python).args(["-c", script])).finish().exits(0).json(),
        json!([300, 100_000_000, {"Payload": []}, "array"])
    );
}
