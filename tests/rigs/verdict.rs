//! The exit status and the report of a run whose bench did not work, and `[limits]`.

use crate::harness::{
    Outcome, PACER, Rig, Running, by_hand, eventually, federate, load, order, skip, until,
};
use nix::sys::signal::Signal;
use pacer_hil_bridges::Condition;
use pacer_rti::control::{Command, Operator};
use pacer_rti::{FrameLoop, Phase};
use serde_json::{Value, json};
use std::fs;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const INPUT: &str = "input = [{ at = 0, type = 'i16', signal = 'Servo/left/Angle' }]\n";
const ECHO_PATH: &str =
    "[[path]]\nname = 'echo'\nfrom = 'Servo/left/Angle'\nto = 'Servo/left/Angle'\n";

fn format_output(attribute: &str) -> String {
    let field = format!("at = 0, type = 'i16', signal = 'Servo/left/{attribute}'");
    format!("output = [{{ {field}, min = -100, max = 100, safe = 0 }}]\n")
}

/// A rig with the UDP bridge `stand`, whose device is silent until [`Self::start_device`].
struct Bench {
    rig: Rig,
    socket: UdpSocket,
    bridge_address: SocketAddr,
}

/// Sends the value 7 every 5 ms until it is dropped.
struct MockDevice(Arc<AtomicBool>);

impl Drop for MockDevice {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Bench {
    /// `rest` continues the `[[bridge]]` table.
    fn new(rest: &str) -> Self {
        let bind_socket = || UdpSocket::bind("127.0.0.1:0").unwrap();
        let (socket, bridge_address) = (bind_socket(), bind_socket().local_addr().unwrap());
        let send_to = match rest.contains("output") {
            true => format!("send_to = '{}'\n", socket.local_addr().unwrap()),
            false => String::new(),
        };
        let rig = Rig::with_file(&format!(
            "[federation]\nname = 'test'\nfom = ['servo.xml', 'probe.xml']\n\
             [clock]\nstep = '10ms'\nrealtime = 'off'\n\
             [[bridge]]\nname = 'stand'\nkind = 'udp'\ntimeout = '1500ms'\n\
             listen = '{bridge_address}'\n{send_to}{rest}"
        ));
        rig.write("servo.xml", include_str!("../../configs/servo.xml"));
        Self { rig, socket, bridge_address }
    }

    fn start_device(&self) -> MockDevice {
        let is_stopped = Arc::<AtomicBool>::default();
        let (socket, address) = (self.socket.try_clone().unwrap(), self.bridge_address);
        let device = MockDevice(is_stopped.clone());
        std::thread::spawn(move || {
            while !is_stopped.load(Relaxed) {
                _ = socket.send_to(&[7, 0], address);
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        device
    }

    /// Adds a `[limits]` table with the lines that the findings of `outcome` name.
    fn allow_findings(&self, outcome: &Outcome) {
        let report = outcome.json();
        let findings = report["findings"].as_array().unwrap().iter();
        let lines = Vec::from_iter(findings.map(|finding| finding["limit"].as_str().unwrap()));
        let text = fs::read_to_string(self.rig.path("rig.toml")).unwrap();
        self.rig.write("rig.toml", &format!("{text}\n[limits]\n{}", lines.join("\n")));
    }

    /// Runs until the bridge's condition satisfies `is_expected`.
    fn run_until(&self, arguments: &[&str], is_expected: impl Fn(&Condition) -> bool) -> Outcome {
        let run = self.rig.start(arguments);
        let mut operator = self.rig.operator();
        wait_for_condition(&mut operator, is_expected);
        order(&mut operator, Command::Stop);
        run.finish()
    }
}

fn wait_for_condition(operator: &mut Operator, is_expected: impl Fn(&Condition) -> bool) {
    until(operator, "the bridge has the expected condition", |observer| {
        let mut conditions =
            observer.members().filter_map(|member| Condition::of(observer, member));
        conditions.any(|condition| is_expected(&condition))
    });
}

fn list_finding_kinds(outcome: &Outcome) -> Value {
    let report = outcome.json();
    report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].clone()).collect()
}

#[test]
fn an_absent_device_fails_the_run_at_the_top_of_every_view() {
    let bench = Bench::new(INPUT);
    let cause = "the device of bridge stand was never heard";
    let run = bench.rig.pacer(&["run", "rig.toml", "--for", "100ms", "--report", "out"]).exits(1);
    let later = bench.rig.pacer(&["report", "out"]).exits(1);
    for summary in [&run.stdout, &later.stdout] {
        assert!(summary.starts_with(&format!("Failed\n  - {cause}")), "{summary}");
    }
    let page = fs::read_to_string(bench.rig.path("out/report.html")).unwrap();
    assert!(page.contains(&format!("<strong>Failed</strong><ul><li>{cause}")));
    let outcome = bench.rig.pacer(&["report", "out", "--json", "--max-overruns", "99"]).exits(1);
    assert_eq!(outcome.json()["passed"], false);
    assert!(outcome.json()["failures"][0].as_str().unwrap().starts_with(cause));

    bench.allow_findings(&outcome);
    let allowed = bench.rig.run(&["--for", "100ms"]).exits(0).json();
    assert_eq!(
        (&allowed["passed"], &allowed["findings"][0]["allowed"]),
        (&json!(true), &json!(true))
    );
}

#[test]
fn an_absent_optional_device_and_its_signals_are_no_failure() {
    let display = format!(
        "[[bridge]]\nname = 'screen'\nkind = 'udp'\ndisplay = true\nsend_to = 'ADDRESS'\n{}",
        "output = [{ at = 0, type = 'i16', signal = 'Servo/left/Angle' }]\n"
    );
    let screen = UdpSocket::bind("127.0.0.1:0").unwrap();
    let display = display.replace("ADDRESS", &screen.local_addr().unwrap().to_string());
    let bench = Bench::new(&format!("optional = true\n{INPUT}"));
    let text = fs::read_to_string(bench.rig.path("rig.toml")).unwrap();
    bench.rig.write("rig.toml", &format!("{text}{display}{ECHO_PATH}max_delay = '50ms'"));
    let outcome = bench.rig.run(&["--for", "200ms"]).exits(0);
    assert_eq!(outcome.federate("screen")["unwritten_signals"], json!(["Servo/left/Angle"]));
    assert_eq!(list_finding_kinds(&outcome), json!([]));
}

#[test]
fn a_device_that_dies_and_the_trip_fail_the_run_unless_expected() {
    let bench = Bench::new(&format!("{INPUT}{}", format_output("Angle")));
    let run_and_lose_device = || {
        let (device, run) = (bench.start_device(), bench.rig.start(&["--arm"]));
        let mut operator = bench.rig.operator();
        wait_for_condition(&mut operator, |condition| condition.counts.live_frames > 0);
        drop(device);
        wait_for_condition(&mut operator, |condition| {
            condition.counts.trips > 0 && condition.silent
        });
        order(&mut operator, Command::Stop);
        run.finish()
    };
    let outcome = run_and_lose_device().exits(1).says("went silent 1 time").says("max_trips = 1");
    assert_eq!(list_finding_kinds(&outcome), json!(["device-loss", "trip"]));
    bench.allow_findings(&outcome);
    run_and_lose_device().exits(0);
}

#[test]
fn an_unwritten_signal_fails_the_run_unless_it_ends_before_a_value_can_arrive() {
    let bench = Bench::new(&format_output("Command"));
    bench.rig.run(&["--for", "10ms"]).exits(0);
    let outcome = bench.rig.run(&["--for", "100ms"]).exits(1);
    let outcome = outcome.says("Servo/left/Command is read by stand, but was never written");
    bench.allow_findings(&outcome);
    bench.rig.run(&["--for", "100ms"]).exits(0);
    let armed = bench.rig.run(&["--for", "100ms", "--arm"]).exits(1);
    armed.says("--arm never made an output of bridge stand live (`allow_unarmed = [\"stand\"]`");
}

#[test]
fn a_bridge_that_never_owns_its_input_fails_the_run() {
    let input = INPUT.replace(" }", ", acquire = true }");
    let bench = Bench::new(&format!("{input}{}", by_hand("owner", "")));
    // `--held` starts the bridge when standard input closes, after `owner` has the attribute.
    let script = "exec \"$0\" run rig.toml --for 300ms --held \
        < <(timeout 90 sh -c 'until [ -e registered ]; do sleep 0.02; done')";
    let _device = bench.start_device();
    let run = Running::start(bench.rig.command("bash").args(["-c", script, PACER]));
    let mut owner = bench.rig.join("owner");
    let class = owner.get_object_class_handle("Servo").unwrap();
    let angle = owner.get_attribute_handle(class, "Angle").unwrap();
    owner.publish_object_class_attributes(class, &[angle]).unwrap();
    owner.reserve_object_instance_name("left").unwrap();
    owner.register_object_instance_with_name(class, "left").unwrap();
    bench.rig.write("registered", "");
    let mut frames = FrameLoop::new(&mut owner).unwrap();
    while frames.next(&mut owner, |_, _| {}).unwrap().is_some() {}
    drop(owner);
    run.finish().exits(1).says("bridge stand never owned its input Servo/left/Angle");
}

#[test]
fn a_path_is_held_to_its_max_delay() {
    for (max_delay, expected_code) in [("1us", 1), ("60s", 0)] {
        let output = format_output("Angle");
        let bench = Bench::new(&format!("{INPUT}{output}{ECHO_PATH}max_delay = '{max_delay}'"));
        let _device = bench.start_device();
        let outcome = bench.run_until(&["--arm"], |condition| condition.counts.live_frames > 20);
        let report = outcome.exits(expected_code).json();
        let sample_count = report["paths"][0]["host_delay_ns"]["count"].as_u64().unwrap();
        let late_count = report["paths"][0]["over_max_delay"].as_u64().unwrap();
        assert!(sample_count > 0);
        assert_eq!(late_count > 0, expected_code == 1);
        assert_eq!(report["findings"][0]["kind"] == "path-delay", expected_code == 1);
    }
}

#[test]
fn limits_and_notes_are_checked_with_their_lines() {
    for (table, expected) in [
        ("[limits]\nmax_trip = 1", "did you mean `max_trips`?"),
        ("[limits]\nmax_trips = -1", "expected a whole number"),
        (
            "[limits]\nallow_absent = ['stant']",
            "no bridge is named \"stant\"; did you mean \"stand\"?",
        ),
        ("[limits]\nallow_unmeasured = ['loop']", "no path is named \"loop\""),
        ("[limits]\nallow_unwritten = ['Servo/left/Angel']", "Angle"),
        ("[limits]\npath_percentile = { echo = 'p98' }", "unknown value `p98`"),
        ("[limits]\npath_percentile = { echo = 'p99' }", "has no `max_delay`"),
        ("[limits]\nmax_lateness = ['50us']", "as in p99=50us"),
        ("[notes]\nunit.serial = 1", "quote a key that has a dot"),
        ("max_trips = 1", "it belongs under [limits]"),
    ] {
        let bench = Bench::new(&format!("{INPUT}{}{ECHO_PATH}{table}", format_output("Angle")));
        let line = table.lines().last().unwrap();
        bench.rig.pacer(&["check", "rig.toml"]).exits(2).says(expected).says(line);
    }
}

#[test]
fn an_option_replaces_only_the_timing_limit_on_the_same_quantity() {
    let limits = "[limits]\nmax_lateness = ['max=1ns']\nmax_overruns = 1000";
    let rig = Rig::new(&format!("step = '10ms'{}{limits}", load("a", "")));
    rig.run(&["--for", "50ms", "--report", "out"]).exits(1).says("max_lateness max=1ns missed");
    rig.pacer(&["report", "out", "--max-overruns", "2000"]).exits(1);
    rig.pacer(&["report", "out", "--max-lateness", "max=60s"]).exits(0);
}

#[test]
fn the_report_has_notes_and_the_hashes_of_files_at_the_start() {
    let script =
        format!("echo edited > gains.txt; exec {PACER} load --class Probe --attribute Payload");
    let numbers = "bench = 7\nfirmware = 2.10 # comment\naddress = 0x1F";
    let command = federate("a", &["sh", "model.sh", "--gains=gains.txt", "/dev/zero"], "");
    let rig = Rig::new(&format!("step = '10ms'{command}[notes]\nserial = 'old'\n{numbers}"));
    rig.write("model.sh", &script);
    rig.write("gains.txt", "abc");
    let arguments = ["--for", "20ms", "--note", "serial=<A=1>", "--report", "out"];
    let report = rig.run(&arguments).exits(0).json();
    let notes = json!({ "address": "0x1F", "bench": "7", "firmware": "2.10", "serial": "<A=1>" });
    assert_eq!(report["notes"], notes);
    let files = report["files"].as_array().unwrap();
    let names = files.iter().map(|file| file["path"].as_str().unwrap().rsplit('/').next().unwrap());
    assert_eq!(Vec::from_iter(names), ["rig.toml", "probe.xml", "sh", "model.sh", "gains.txt"]);
    let abc_hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(files[4]["sha256"], abc_hash);
    let page = fs::read_to_string(rig.path("out/report.html")).unwrap();
    assert!(page.contains("&lt;A=1&gt;") && page.contains(abc_hash));
    rig.run(&["--note", "serial"]).exits(2).says("KEY=VALUE");
}

#[test]
fn a_report_of_format_1_keeps_its_verdict() {
    let rig = Rig::new("");
    fs::create_dir(rig.path("out")).unwrap();
    // Its device was never heard, which that format did not count as a failure.
    let fixture = include_str!("fixtures/report-format-1.json");
    rig.write("out/report.json", fixture);
    let summary = rig.pacer(&["report", "out"]).exits(0).stdout;
    assert!(summary.starts_with("Passed\n  - --max-overruns 100 met"), "{summary}");
    assert!(summary.contains("sensor: silent") && summary.contains("5 steps"), "{summary}");
    assert!(fs::read_to_string(rig.path("out/report.html")).unwrap().contains("SHA-256"));
    rig.write("out/report.json", &fixture.replace("\"met\": true", "\"met\": false"));
    rig.pacer(&["report", "out"]).exits(1);
}

#[test]
fn a_blocked_report_file_does_not_delay_a_stop() {
    let rig = Rig::new(&format!("step = '10ms'{}", by_hand("a", "")));
    let run = rig.start(&["--report", "out"]);
    eventually("the report exists", || rig.path("out/report.json").exists());
    // Opening a FIFO blocks until it has a reader.
    let log_path = rig.path("out/a.lateness.hlog");
    nix::unistd::mkfifo(&log_path, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut model = rig.join("a");
    let mut frames = FrameLoop::new(&mut model).unwrap();
    // The first interval is written after one second.
    while frames.next(&mut model, |_, _| {}).unwrap().unwrap().elapsed_s < 1.5 {}
    run.signal(Signal::SIGTERM);
    while let Some(frame) = frames.next(&mut model, |_, _| {}).unwrap() {
        assert!(frame.elapsed_s < 30.0, "the rig has not stopped");
    }
    assert!(model.phase() >= Some(Phase::PostProcessing));
    drop(model);
    let _reader = fs::File::options().read(true).write(true).open(log_path).unwrap();
    run.finish().exits(0);
}

#[test]
fn a_required_scheduler_is_refused_for_frames_that_cannot_have_it() {
    for clock in ["step = '100us'", "step = '1ms'\nscale = 'max'"] {
        let head = "[federation]\nname = 'test'\nfom = 'probe.xml'\n[clock]\nrealtime = 'require'";
        let rig = Rig::with_file(&format!("{head}\n{clock}{}", load("plant", "")));
        rig.pacer(&["check", "rig.toml"]).exits(2).says("plant would not get SCHED_FIFO");
    }
}

#[test]
fn a_federate_without_the_required_scheduler_is_refused_before_the_clock_starts() {
    let drop_rights = "ulimit -r 0; exec setpriv --bounding-set -sys_nice --inh-caps -sys_nice";
    let rig = Rig::new("");
    let probe =
        format!("chrt -f 90 true && ({drop_rights} true) && ! ({drop_rights} chrt -f 1 true)");
    if Running::start(rig.command("bash").args(["-c", &probe])).finish().code != Some(0) {
        return skip("a_federate_without_the_required_scheduler", "cannot get and drop SCHED_FIFO");
    }
    let script = format!("{drop_rights} {PACER} load --class Probe --attribute Payload");
    let head = "[federation]\nname = 'test'\nfom = 'probe.xml'\n[clock]\nrealtime = 'require'";
    for keys in ["", "critical = false"] {
        let federates = load("a", "") + &federate("plant", &["bash", "-c", &script], keys);
        rig.write("rig.toml", &format!("{head}\nstep = '10ms'{federates}"));
        let outcome = rig.run(&["--for", "50ms"]).exits(1).says("plant cannot get SCHED_FIFO");
        assert_eq!(outcome.json()["steps"], 0);
    }
    rig.write("rig.toml", &format!("{head}\nstep = '10ms'{}", load("a", "")));
    assert_eq!(rig.run(&["--for", "50ms"]).exits(0).federate("a")["scheduler"], "fifo");
}

#[test]
fn a_recording_has_what_the_device_was_sent() {
    let bench = Bench::new(&format!("{INPUT}{}", format_output("Angle")));
    let (_device, run) =
        (bench.start_device(), bench.rig.start(&["--arm", "--record", "run.mcap"]));
    let mut operator = bench.rig.operator();
    wait_for_condition(&mut operator, |condition| condition.counts.live_frames > 0);
    order(&mut operator, Command::Stop);
    run.finish().exits(0);
    let events = crate::recording::read(&bench.rig, "run.mcap");
    assert!(events.iter().any(|event| event["event"] == "arm"));
    let outputs = events.iter().filter(|event| event["event"] == "output");
    let states = Vec::from_iter(
        outputs.map(|event| (event["state"].as_str().unwrap(), event["sent"].as_f64().unwrap())),
    );
    assert!(states.contains(&("live", 7.0)), "{states:?}");
    assert_eq!(states.last(), Some(&("safe", 0.0)));
}
