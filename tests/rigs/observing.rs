//! `pacer watch`, `set`, `status` and `top`.

use crate::harness::{PACER, Rig, Running, eventually, load, load_with, order, until};
use nix::sys::signal::Signal;
use pacer_rti::control::Command as Order;
use pacer_rti::{Callback, Federate, ObjectInstanceHandle, Rti, TimeType};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

const SERVO: &str = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
<objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Servo</name>
  <attribute><name>Angle</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
  <attribute><name>Gain</name><dataType>HLAfloat64BE</dataType></attribute>
</objectClass></objectClass></objects>
<interactions><interactionClass><name>HLAinteractionRoot</name><interactionClass><name>Say</name>
  <parameter><name>Text</name><dataType>HLAunicodeString</dataType></parameter>
</interactionClass></interactionClass></interactions></objectModel>"#;

/// The federation `lab`, which is no rig, and in it `plant`, which owns the angle of `Servo/left`.
pub struct Lab {
    pub plant: Federate,
    pub left: ObjectInstanceHandle,
    pub rti: Rti,
    pub rig: Rig,
}

impl Lab {
    pub fn new() -> Self {
        let rig = Rig::new("");
        rig.write("servo.xml", SERVO);
        let rti = rig.rti();
        let modules = [rig.path("servo.xml")];
        rti.create_federation_execution("lab", &modules, TimeType::Integer64).unwrap();
        let mut plant = rti.join_federation_execution("plant", "plant", "lab", &[]).unwrap();
        let class = plant.get_object_class_handle("Servo").unwrap();
        let [angle, gain] =
            ["Angle", "Gain"].map(|it| plant.get_attribute_handle(class, it).unwrap());
        plant.publish_object_class_attributes(class, &[angle]).unwrap();
        plant.subscribe_object_class_attributes(class, &[angle, gain]).unwrap();
        plant.reserve_object_instance_name("left").unwrap();
        let left = plant.register_object_instance_with_name(class, "left").unwrap();
        Self { plant, left, rti, rig }
    }

    pub fn join(&self, name: &str) -> Federate {
        self.rti.join_federation_execution(name, name, "lab", &[]).unwrap()
    }

    pub fn turn(&mut self, bytes: &[u8], time: Option<i64>) {
        let class = self.plant.get_object_class_handle("Servo").unwrap();
        let angle = self.plant.get_attribute_handle(class, "Angle").unwrap();
        let time = time.map(Into::into);
        self.plant.update_attribute_values(self.left, [(angle, bytes)], &[], time).unwrap();
    }

    /// A watch that has subscribed.
    fn watch(&self, arguments: &[&str]) -> Running {
        let watch = self.rig.spawn(&[&["watch", "lab"], arguments].concat());
        eventually("it watches", || watch.stdout().contains("plant"));
        watch
    }
}

fn events(watch: Running, kind: &str) -> Vec<Value> {
    watch.signal(Signal::SIGINT);
    let text = watch.finish().exits(0).stdout;
    let all = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|event| event["event"] == kind).collect()
}

#[test]
fn watch_decodes_values_and_gives_the_bytes_of_those_that_do_not_fit() {
    let mut lab = Lab::new();
    let watch = lab.watch(&["Servo", "--json"]);
    lab.turn(&1.5_f64.to_be_bytes(), Some(7));
    lab.turn(&[1, 2], None);
    let updates = events(watch, "update");
    let expected = json!({
        "event": "update", "federate": "plant", "class": "Servo", "object": "left",
        "handle": lab.left.0, "time": 7, "order": "receive", "transportation": "reliable",
        "values": {"Angle": 1.5},
    });
    assert_eq!(updates[0], expected);
    assert_eq!(updates[1]["bytes"], json!({"Angle": "0102"}));
    assert!(updates[1]["errors"]["Angle"].is_string());
}

#[test]
fn watch_prints_in_stamp_order_unless_told_otherwise() {
    let mut lab = Lab::new();
    lab.plant.enable_time_regulation(1_i64).unwrap();
    reflections(&mut lab.plant);
    let watches = [lab.watch(&["--json"]), lab.watch(&["--json", "--unordered"])];
    for time in [30, 10, 20] {
        lab.turn(&[0; 8], Some(time));
    }
    lab.plant.time_advance_request(25_i64).unwrap();
    let times =
        |watch| Value::from_iter(events(watch, "update").iter().map(|it| it["time"].clone()));
    assert_eq!(watches.map(times), [json!([10, 20]), json!([30, 10, 20])]);
}

#[test]
fn watch_hears_the_first_message_of_a_class_that_a_joiner_adds() {
    let lab = Lab::new();
    let watch = lab.watch(&["--json"]);
    watch.signal(Signal::SIGSTOP);
    let modules = [&*lab.rig.path("probe.xml")];
    let mut late = lab.rti.join_federation_execution("late", "late", "lab", &modules).unwrap();
    let class = late.get_object_class_handle("Probe").unwrap();
    let payload = late.get_attribute_handle(class, "Payload").unwrap();
    late.publish_object_class_attributes(class, &[payload]).unwrap();
    let probe = late.register_object_instance(class).unwrap();
    late.update_attribute_values(probe, [(payload, [0, 0, 0, 1, 9])], &[], None).unwrap();
    drop(late);
    watch.signal(Signal::SIGCONT);
    let updates = events(watch, "update");
    assert_eq!(updates.len(), 1);
    assert_eq!(
        (&updates[0]["federate"], &updates[0]["values"]),
        (&json!("late"), &json!({"Payload": [9]}))
    );
}

#[test]
fn watch_accounts_for_every_message_that_it_misses() {
    let mut lab = Lab::new();
    let watch = lab.watch(&["--json"]);
    watch.signal(Signal::SIGSTOP);
    (0..200).for_each(|_| lab.turn(&[0; 30_000], None));
    watch.signal(Signal::SIGCONT);
    eventually("the gap is stated", || watch.stdout().contains("\"gap\""));
    watch.signal(Signal::SIGINT);
    let text = watch.finish().exits(0).stdout;
    let events = Vec::from_iter(text.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let missed: u64 = events.iter().filter_map(|event| event["missed"].as_u64()).sum();
    let seen = events.iter().filter(|event| event["event"] == "update").count() as u64;
    assert_eq!(missed + seen, 200);
}

#[test]
fn users_text_never_reaches_the_terminal_as_control_characters() {
    let lab = Lab::new();
    let watches = [lab.watch(&[]), lab.watch(&["--json"])];
    let nasty = "a\u{1b}[2J\u{9b}\u{7f}\rz";
    let _named = lab.join(nasty);
    let values = json!({"Text": nasty}).to_string();
    let mut outputs = vec![lab.rig.pacer(&["set", "lab", "Say", &values, "--tag", nasty])];
    outputs
        .extend([&["status", "lab"][..], &["status", "lab", "--json"]].map(|it| lab.rig.pacer(it)));
    watches.iter().for_each(|watch| watch.signal(Signal::SIGINT));
    outputs.extend(watches.map(Running::finish));
    for output in outputs.into_iter().map(|output| output.exits(0).stdout) {
        assert!(
            output.contains("[2J") && !output.contains(|c: char| c.is_control() && c != '\n'),
            "{output:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_watch_quietly() {
    let lab = Lab::new();
    let mut command = lab.rig.command("timeout");
    command.args(["90", PACER, "watch", "lab"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut watch = command.spawn().unwrap();
    BufReader::new(watch.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = watch.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_wrong_name_is_refused_with_the_right_ones() {
    let lab = Lab::new();
    let refused = |arguments: &[&str], text| _ = lab.rig.pacer(arguments).exits(2).says(text);
    refused(&["status", "lba"], "running: \"lab\"");
    refused(&["watch", "lab", "Srevo"], "did you mean");
    refused(&["set", "lab", "Servo", "{}"], "Servo/NAME");
    refused(&["set", "lab", "Servo/right", r#"{"Gain": 1}"#], "[\"left\"]");
    refused(&["set", "lab", "Servo/left", r#"{"Gian": 1}"#], "did you mean \"Gain\"");
    refused(&["set", "lab", "Servo/left", r#"{"Gain": "high"}"#], "Gain: ");
    refused(&["set", "lab", "Say", "Text=1"], "not a JSON object");
    refused(&["top", "lab"], "needs a terminal");
}

fn reflections(federate: &mut Federate) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    while federate
        .evoke_callback(Duration::ZERO, |_, callback| {
            if let Callback::ReflectAttributeValues { values, .. } = callback {
                all.extend(values.map(|(_, bytes)| bytes.to_vec()));
            }
        })
        .unwrap()
    {}
    all
}

#[test]
fn set_updates_what_nobody_owns_and_leaves_it_unowned() {
    let mut lab = Lab::new();
    for gain in [2.5_f64, 3.5] {
        lab.rig.pacer(&["set", "lab", "Servo/left", &json!({"Gain": gain}).to_string()]).exits(0);
        assert_eq!(reflections(&mut lab.plant), [gain.to_be_bytes()]);
    }
}

#[test]
fn set_sends_nothing_unless_the_owner_releases_the_attribute() {
    let mut lab = Lab::new();
    let set = ["set", "lab", "Servo/left", r#"{"Gain": 1, "Angle": 4}"#, "--acquire", "--timeout"];
    lab.rig.pacer(&set[..4]).exits(1).says("Angle of \"Servo/left\" is owned by \"plant\"");
    lab.rig.pacer(&[&set[..], &["10ms"]].concat()).exits(1).says("did not release");
    assert!(reflections(&mut lab.plant).is_empty());

    let asking = lab.rig.spawn(&[&set[..], &["90s"]].concat());
    let class = lab.plant.get_object_class_handle("Servo").unwrap();
    let angle = [lab.plant.get_attribute_handle(class, "Angle").unwrap()];
    eventually("it asks", || {
        !lab.plant.attribute_ownership_divestiture_if_wanted(lab.left, &angle).unwrap().is_empty()
    });
    asking.finish().exits(0);
    assert!(reflections(&mut lab.plant).contains(&4.0_f64.to_be_bytes().to_vec()));
}

#[test]
fn status_names_who_holds_back_time_or_a_point_outside_a_rig() {
    let mut lab = Lab::new();
    let status = |lab: &Lab| lab.rig.pacer(&["status", "lab", "--json"]).exits(0).json();
    lab.plant.enable_time_regulation(5_i64).unwrap();
    let mut display = lab.join("display");
    assert_eq!(status(&lab)["waiting_for"], json!([]));
    display.enable_time_constrained().unwrap();
    let seen = status(&lab);
    assert_eq!(
        (&seen["waiting_for"], &seen["federates"][1]["earliest_stamp"]),
        (&json!(["plant"]), &json!(5))
    );
    lab.plant.register_federation_synchronization_point("ready", &[], &[]).unwrap();
    lab.plant.synchronization_point_achieved("ready", true).unwrap();
    assert_eq!(status(&lab)["synchronization_points"], json!({"ready": ["display"]}));
}

#[test]
fn status_follows_a_rig_and_names_a_stopped_federate() {
    let by_hand = "[[federate]]\nname = 'c'\ncritical = false\n";
    let rig = Rig::new(&format!("step = '5ms'\n{}{}{by_hand}", load("a", ""), load("b", "")));
    let _run = rig.start(&[]);
    let status = || rig.pacer(&["status", "test", "--wait", "--json"]).exits(0).json();
    eventually("it waits for c alone", || status()["waiting_for"] == json!(["c"]));
    let _c = rig.join("c");
    let mut operator = rig.operator();
    until(&mut operator, "frames pass", |rig| rig.schedule().present > 50_000_000);

    let b = nix::unistd::Pid::from_raw(status()["federates"][1]["pid"].as_i64().unwrap() as i32);
    nix::sys::signal::kill(b, Signal::SIGSTOP).unwrap();
    eventually("it waits for b", || status()["waiting_for"] == json!(["b"]));
    nix::sys::signal::kill(b, Signal::SIGCONT).unwrap();

    order(&mut operator, Order::Freeze);
    let frozen = status();
    assert_eq!((&frozen["state"], &frozen["waiting_for"]), (&json!("frozen"), &json!([])));
    assert_eq!(frozen["logical_s"], frozen["federates"][0]["logical_s"].as_f64().unwrap());
    assert!(frozen["federates"][0]["lateness_ns"]["p50"].is_u64());
}

#[test]
fn stopped_observers_hold_up_no_frame() {
    // Each frame's data is a fiftieth of the backlog, so the observers are soon lapped.
    let big = ["--bytes", "80000"];
    let rig = Rig::new(&format!("step = '2ms'\nscale = 'max'\n{}", load_with("a", &big, "")));
    let run = rig.start(&[]);
    let mut operator = rig.operator();
    order(&mut operator, Order::Freeze);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut top = rig.command(PACER);
    top.args(["top", "test"]).stdin(terminal.slave.try_clone().unwrap()).stdout(terminal.slave);
    let mut top = top.spawn().unwrap();
    let others =
        [rig.spawn(&["watch", "test"]), rig.spawn(&["record", "test", "run.mcap", "--json"])];
    until(&mut operator, "top joins", |rig| {
        rig.members().any(|it| it.federate_type == "pacer top")
    });
    eventually("watch has subscribed", || !others[0].stdout().is_empty());
    others[1].wait_for("recording to");

    let pid = nix::unistd::Pid::from_raw(top.id() as i32);
    nix::sys::signal::kill(pid, Signal::SIGSTOP).unwrap();
    others.iter().for_each(|observer| observer.signal(Signal::SIGSTOP));
    let stepped = operator.send(Order::Step(300), crate::harness::PATIENCE);
    top.kill().and_then(|()| top.wait()).unwrap();
    stepped.unwrap();
    order(&mut operator, Order::Stop);
    assert_eq!(run.finish().exits(0).federate("a")["lost"], false);

    let [_, record] = others;
    record.signal(Signal::SIGCONT);
    let outcome = record.finish().exits(1).says("missed").json();
    let (missed, messages) =
        (outcome["missed"].as_u64().unwrap(), outcome["messages"].as_u64().unwrap());
    assert!(missed > 0 && missed + messages >= 300, "{outcome}");
    let events = crate::recording::read(&rig, "run.mcap");
    assert_eq!(events.iter().filter_map(|event| event["missed"].as_u64()).sum::<u64>(), missed);
}
