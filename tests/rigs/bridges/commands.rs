//! A disarm always arrives, and a command that can cause motion never arrives late.

use super::device::*;
use crate::harness::{PACER, Rig, Running, eventually, federate, until};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use pacer_rti::control::{COMMANDS, Command, ControlBlock};
use pacer_rti::{FrameLoop, Phase};
use std::io::{PipeReader, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

/// `pacer run --arm` with a standard error that is full, and stays so.
struct BlockedRun {
    child: Child,
    _unread_stderr: PipeReader,
}

impl BlockedRun {
    fn start(rig: &Rig) -> Self {
        let (reader, mut writer) = std::io::pipe().unwrap();
        fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
        while writer.write(b".").is_ok() {}
        fcntl(&writer, FcntlArg::F_SETFL(OFlag::empty())).unwrap();
        let mut command = rig.command(PACER);
        command.args(["run", "rig.toml", "--arm"]).stdout(Stdio::null()).stderr(writer);
        Self { child: command.spawn().unwrap(), _unread_stderr: reader }
    }
}

impl Drop for BlockedRun {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn a_blocked_terminal_holds_up_no_disarm_stop_or_signal() {
    for is_signalled in [false, true] {
        let device = Device::new();
        let rig = rig("", &device.drive(""));
        let run = BlockedRun::start(&rig);
        device.gets(LIVE);
        device.assert_only_safe_after(|| _ = ctl(&rig, &["disarm"]).exits(0));
        ctl(&rig, &["arm"]).exits(0);
        device.gets(LIVE);
        device.assert_safe_before_timeout(|| match is_signalled {
            true => kill(Pid::from_raw(run.child.id() as i32), SIGTERM).unwrap(),
            false => _ = ctl(&rig, &["stop"]).exits(0),
        });
    }
}

#[test]
fn disarm_and_stop_need_no_manager_slot_or_room_in_the_log() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_freeze = 'hold'"));
    let (run, manager) = (live(&rig, &device), Process::of(&rig, "pacer"));
    let mut operator = rig.operator();
    let mut read_log_position = || {
        while operator.federate().evoke_callback(Duration::ZERO, |_, _| {}).unwrap() {}
        operator.federate().log_position()
    };
    manager.signal(SIGSTOP);
    let log_position = read_log_position();
    device.assert_only_safe_after(|| _ = ctl(&rig, &["disarm"]).exits(0));
    ctl(&rig, &["stop", "--timeout", "100ms"]).exits(1).says("stays in force");
    assert_eq!(read_log_position(), log_position, "they have joined or posted");
    manager.signal(SIGCONT);
    run.finish().exits(0);
}

#[test]
fn a_resume_or_step_that_timed_out_is_never_carried_out() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let (_run, manager) = (live(&rig, &device), Process::of(&rig, "pacer"));
    ctl(&rig, &["freeze"]).exits(0);
    device.keeps(SAFE);
    let first_index = device.state().commands.len();
    manager.signal(SIGSTOP);
    for words in [&["resume"][..], &["step", "5"], &["force", "Servo/left/Command", "0.5"]] {
        ctl(&rig, &[&["--timeout", "200ms"], words].concat()).exits(1).says("cancelled");
    }
    manager.signal(SIGCONT);
    // Its answer shows that the manager has caught up.
    ctl(&rig, &["scale", "1"]).exits(0);
    device.keeps(SAFE);
    assert!(device.state().commands[first_index..].iter().all(|command| *command == SAFE));
    ctl(&rig, &["resume"]).exits(0);
    device.keeps(LIVE);

    ctl(&rig, &["--timeout", "1s", "step", "100000"]).exits(1).says("cancelled");
    until(&mut rig.operator(), "the rig freezes", |observer| {
        observer.phase() == Some(Phase::Frozen)
    });
    device.keeps(SAFE);
}

#[test]
fn a_disarm_or_a_trip_releases_a_force() {
    let (device, fence) = (Device::new(), Device::new());
    let rig = rig("", &(device.drive("") + &fence.bridge("fence", &format!("input = [{GATE}]"))));
    let run = live(&rig, &device);
    for is_trip in [false, true] {
        ctl(&rig, &["force", "Servo/left/Command", "0.5"]).exits(0);
        device.keeps(0.5);
        device.assert_safe_before_timeout(|| match is_trip {
            true => fence.state().extra.push(frame(true)),
            false => _ = ctl(&rig, &["disarm"]).exits(0),
        });
        let first_index = device.state().commands.len();
        ctl(&rig, &["arm"]).exits(0);
        device.keeps(LIVE);
        assert!(!device.state().commands[first_index..].contains(&0.5));
    }
    assert_eq!(stop(&rig, run).stderr.matches("Servo/left/Command is released").count(), 2);
}

#[test]
fn a_force_outlasts_a_trip_only_on_the_other_armed_bridges() {
    let (device, other) = (Device::new(), Device::new());
    let other_table =
        other.bridge("other", &format!("output = [{{ {COMMAND} }}]\ndepends_on = []"));
    let rig = rig("", &(device.drive("") + &other_table));
    let _run = live(&rig, &device);
    ctl(&rig, &["force", "Servo/left/Command", "0.5"]).exits(0);
    device.assert_safe_after(|| device.state().is_silent = true);
    other.keeps(0.5);
}

#[test]
fn a_restart_of_its_bridge_releases_a_force() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_loss = 'restart'"));
    let run = live(&rig, &device);
    ctl(&rig, &["force", "Servo/left/Command", "0.5"]).exits(0);
    Process::of(&rig, "drive").signal(SIGKILL);
    run.wait_for("Servo/left/Command is released");
}

#[test]
fn a_federates_postings_neither_arm_nor_disarm() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let _run = rig.start(&[]);
    let mut operator = rig.operator();
    let poster = operator.federate();
    device.assert_only_safe_after(|| {
        poster.post("outputs", "armed").unwrap();
        poster.post(COMMANDS, "{}").unwrap_err();
    });
    assert!(rig.pacer(&["status", "test"]).stdout.contains("\noutputs: disarmed"));
    ctl(&rig, &["arm"]).exits(0);
    poster.post("outputs", "disarmed").unwrap();
    poster.post("force Servo/left/Command", "0.5").unwrap();
    poster.post("input Servo/left/Angle", "stale").unwrap();
    device.keeps(LIVE);
    assert_eq!(rig.pacer(&["status", "test", "--json"]).json()["outputs"], "armed");
}

#[test]
fn status_calls_the_outputs_disarmed_after_a_trip() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let run = live(&rig, &device);
    ctl(&rig, &["force", "Servo/left/Command", "nan"]).exits(0);
    run.wait_for("drive: disarmed: ");
    let status = rig.pacer(&["status", "test"]).stdout;
    assert!(
        status.contains("drive: disarmed: ") && status.contains("outputs: disarmed"),
        "{status}"
    );
}

#[test]
fn a_model_that_resigns_to_end_the_run_is_no_failure() {
    let device = Device::new();
    let output = format!("output = [{{ {COMMAND} }}]");
    let rig = Rig::new(&format!(
        "step = '10ms'\n[[federate]]\nname = 'model'\n{}",
        device.bridge("drive", &output)
    ));
    rig.write("probe.xml", include_str!("../../../configs/servo.xml"));
    let run = rig.start(&["--arm"]);
    let mut model = rig.join("model");
    let writer = pacer_rti::signals::Writer::new("Servo/left/Command".parse().unwrap());
    let mut signals =
        pacer_rti::signals::Signals::new(model.object_model(), &[], &[writer]).unwrap();
    signals.declare(&mut model).unwrap();
    let mut frames = FrameLoop::new(&mut model).unwrap();
    while device.state().commands.last() != Some(&LIVE) {
        let frame =
            frames.next(&mut model, |services, callback| signals.observe(services, &callback));
        let next_time = frame.unwrap().unwrap().next_time;
        signals.send(&mut model, |_| Some(LIVE.into()), &[], Some(next_time)).unwrap();
    }
    device.assert_safe_before_timeout(|| drop(model));
    run.finish().exits(0);
}

fn start_replay_rig(device: &Device, keys: &str) -> (Rig, Running) {
    let recorded = rig("", &device.drive(""));
    let run = recorded.start(&["--arm", "--record", "run.mcap"]);
    device.keeps(LIVE);
    stop(&recorded, run).exits(0);
    let replay = federate("controller", &["pacer", "replay", "run.mcap"], "");
    let head =
        "[federation]\nname = 'test'\nfom = 'probe.xml'\n[clock]\nrealtime = 'off'\nstep = '10ms'";
    recorded.write("rig.toml", &format!("{head}{replay}{}", device.drive(keys)));
    device.state().commands.clear();
    let run = recorded.start(&["--arm"]);
    (recorded, run)
}

#[test]
fn a_replay_drives_a_device_only_with_accept_replay() {
    let device = Device::new();
    let (rig, run) = start_replay_rig(&device, "");
    run.finish().exits(2).says("accept_replay = true");
    rig.pacer(&["check", "rig.toml"]).exits(2).says("accept_replay = true");

    let (_rig, run) = start_replay_rig(&device, "accept_replay = true");
    run.finish().exits(0);
    assert!(device.state().commands.contains(&LIVE));
    device.gets(SAFE);
}

#[test]
fn a_save_replaces_another_only_with_overwrite() {
    let rig = rig("", "");
    let _run = rig.start(&[]);
    let mut operator = rig.operator();
    ctl(&rig, &["save", "here"]).exits(0);
    let read_save = || std::fs::read(rig.path("saves/test/here.save")).unwrap();
    let first_save = read_save();
    ctl(&rig, &["step", "2"]).exits(0);
    ctl(&rig, &["save", "here"]).exits(1).says("--overwrite");
    assert!(operator.send(Command::Save("here".into()), crate::harness::PATIENCE).is_err());
    assert_eq!(read_save(), first_save);
    ctl(&rig, &["save", "here", "--overwrite"]).exits(0);
    assert_ne!(read_save(), first_save);
}

#[test]
fn a_disarm_before_the_start_cancels_the_arm_option() {
    let device = Device::new();
    let rig = rig("", &(device.drive("") + "[[federate]]\nname = 'late'\ncritical = false\n"));
    let _run = rig.start(&["--arm"]);
    eventually("it is disarmed", || ctl(&rig, &["disarm"]).code == Some(0));
    let late = rig.join("late");
    device.assert_only_safe_after(|| _ = rig.operator());
    assert!(!ControlBlock::of(&late).is_armed());
}
