//! Whatever fails, the device is left with its safe value.

use super::device::*;
use crate::harness::eventually;
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};

#[test]
fn a_stopped_process_disarms_until_the_operator_arms_again() {
    std::thread::scope(|scope| {
        for name in ["controller", "pacer", "drive"] {
            scope.spawn(move || {
                let device = Device::new();
                let rig = rig("", &device.drive(""));
                let (run, process) = (live(&rig, &device), Process::of(&rig, name));
                device.assert_safe_after(|| process.signal(SIGSTOP));
                process.signal(SIGCONT);
                run.wait_for("drive: disarmed: ");
                device.keeps(SAFE);
                ctl(&rig, &["arm"]).exits(0);
                device.gets(LIVE);
                assert_eq!(stop(&rig, run).exits(1).json()["bridges"][0]["trips"], 1, "{name}");
                device.gets(SAFE);
            });
        }
    });
}

#[test]
fn a_bridge_that_stops_responding_fails_the_run_even_if_it_is_disarmed_or_never_continued() {
    std::thread::scope(|scope| {
        for is_continued in [false, true] {
            scope.spawn(move || {
                let device = Device::new();
                let rig = rig("", &device.drive(""));
                let (run, process) = (live(&rig, &device), Process::of(&rig, "drive"));
                device.assert_safe_after(|| process.signal(SIGSTOP));
                assert_eq!(rig.pacer(&["status", "test", "--json"]).json()["outputs"], "disarmed");
                ctl(&rig, &["disarm"]).exits(0);
                if is_continued {
                    process.signal(SIGCONT);
                    device.keeps(SAFE);
                }
                let cause = if is_continued { "max_trips = 1" } else { "stopped responding" };
                stop(&rig, run).exits(1).says(cause);
            });
        }
    });
}

#[test]
fn a_killed_process_ends_the_run_with_the_device_safe() {
    let cases =
        [("controller", SIGKILL), ("pacer", SIGKILL), ("drive", SIGKILL), ("drive", SIGTERM)];
    for (name, signal) in cases {
        let device = Device::new();
        let rig = rig("", &device.drive(""));
        let run = live(&rig, &device);
        let process = Process::of(&rig, name);
        println!("{signal} to {name}");
        device.assert_safe_before_timeout(|| process.signal(signal));
        let outcome = run.finish();
        device.gets(SAFE);
        if name != "pacer" {
            outcome.exits(1).says(&format!("{name} is lost"));
        }
    }
}

#[test]
fn a_restarted_bridge_is_disarmed() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_loss = 'restart'"));
    let run = live(&rig, &device);
    Process::of(&rig, "drive").signal(SIGKILL);
    run.wait_for("restarting drive");
    device.keeps(SAFE);
    eventually("it can be armed", || ctl(&rig, &["arm"]).code == Some(0));
    device.gets(LIVE);
}

#[test]
fn a_lost_source_disarms_an_output_that_never_goes_stale() {
    let device = Device::new();
    let keys = format!(
        "input = [{ANGLE}]\nmessage = [{{ timeout = 'never', output = [{{ {COMMAND} }}] }}]"
    );
    let other = crate::harness::federate("idle", &["pacer", "servo", "device", "tty"], "");
    let other = other + "critical = false\n";
    let rig = rig("on_loss = 'restart'", &(other + &device.bridge("drive", &keys)));
    let run = live(&rig, &device);
    device.assert_safe_before_timeout(|| Process::of(&rig, "controller").signal(SIGKILL));
    run.wait_for("the source of Servo/left/Command is gone");
    device.keeps(SAFE);
}

#[test]
fn a_hold_ends_when_the_time_master_stops() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_freeze = 'hold'"));
    let (_run, master) = (live(&rig, &device), Process::of(&rig, "pacer"));
    ctl(&rig, &["freeze"]).exits(0);
    // Each step repeats the command, so this many outlast the timeout.
    let start = device.state().commands.len();
    eventually("the hold lasts", || device.state().commands.len() > start + 300);
    device.keeps(LIVE);
    device.assert_safe_after(|| master.signal(SIGSTOP));
    device.keeps(SAFE);
    master.signal(SIGCONT);
}

#[test]
fn outputs_ramp_to_safe_at_the_end_and_when_the_manager_is_killed() {
    for is_killed in [false, true] {
        let device = Device::new();
        let keys = format!("input = [{ANGLE}]\noutput = [{{ {COMMAND}, min = -1, ramp = 0.5 }}]");
        let rig = rig("", &device.bridge("drive", &keys));
        let run = live(&rig, &device);
        run.signal(if is_killed { SIGKILL } else { SIGTERM });
        device.gets(SAFE);
        let commands = device.state().commands.clone();
        assert!(commands.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.2), "{commands:?}");
    }
}

#[test]
fn an_interlock_on_another_bridge_disarms_even_if_it_opens_for_one_frame() {
    let (device, fence) = (Device::new(), Device::new());
    let rig = rig("", &(device.drive("") + &fence.bridge("fence", &format!("input = [{GATE}]"))));
    let run = live(&rig, &device);
    device.assert_safe_before_timeout(|| fence.state().extra.push(frame(true)));
    run.wait_for("drive: disarmed: interlock Servo/gate/Angle is open");
    device.keeps(SAFE);
    ctl(&rig, &["arm"]).exits(0);
    device.gets(LIVE);

    device.assert_safe_before_timeout(|| fence.state().is_gate_open = true);
    ctl(&rig, &["force", "Servo/gate/Angle", "1"]).exits(0);
    ctl(&rig, &["arm"]).exits(1).says("drive stays disarmed: interlock");
    device.keeps(SAFE);
}

#[test]
fn a_device_that_cannot_be_opened_fails_the_start() {
    let table = "[[bridge]]\nname = 'panel'\nkind = 'serial'\ndevice = 'missing'\nframing = 'lines'\n\
                 input = [{ signal = 'Servo/left/Angle', column = 0 }]";
    rig("", table).run(&[]).exits(1).says("cannot open");
}

#[test]
fn an_order_to_arm_that_failed_arms_nothing() {
    for name in ["pacer", "drive"] {
        let (device, other) = (Device::new(), Device::new());
        let second = other.bridge("other", &format!("output = [{{ {COMMAND} }}]"));
        let rig = rig("", &(device.drive("") + &second));
        let _run = live(&rig, &device);
        ctl(&rig, &["disarm"]).exits(0);
        let process = Process::of(&rig, name);
        device.keeps(SAFE);
        let first_indices = [&device, &other].map(|device| device.state().commands.len());
        process.signal(SIGSTOP);
        ctl(&rig, &["arm", "--timeout", "300ms"]).exits(1);
        process.signal(SIGCONT);
        // Its answer shows that the rig has caught up.
        ctl(&rig, &["force", "Servo/left/Command", "release"]).exits(0);
        for (device, first_index) in [device, other].iter().zip(first_indices) {
            device.keeps(SAFE);
            assert!(!device.state().commands[first_index..].contains(&LIVE), "with {name} stopped");
        }
    }
}

#[test]
fn a_restarted_bridge_has_the_mapping_that_the_run_began_with() {
    let device = Device::new();
    let rig = rig("", &device.drive("on_loss = 'restart'"));
    let run = live(&rig, &device);
    let text = std::fs::read_to_string(rig.path("rig.toml")).unwrap();
    rig.write("rig.toml", &text.replace("safe = -0.25", "safe = 0.75"));
    device.assert_safe_before_timeout(|| Process::of(&rig, "drive").signal(SIGKILL));
    run.wait_for("restarting drive");
    device.keeps(SAFE);
    eventually("it can be armed", || ctl(&rig, &["arm"]).code == Some(0));
    assert!(!device.state().commands.contains(&0.75));
}

#[test]
fn the_failsafe_goes_on_from_the_last_values_sent() {
    for signal in [SIGKILL, SIGSTOP] {
        let device = Device::new();
        let outputs = format!(
            "input = [{ANGLE}]\noutput = [{{ {COMMAND}, min = -1, ramp = 1 }},
             {{ signal = 'Servo/left/Angle', at = 4, type = 'f32', safe = 'hold', initial = 3 }},
             {{ at = 8, type = 'u32', counter = true }}]"
        );
        let rig = rig("", &device.bridge("drive", &outputs));
        let (_run, bridge) = (live(&rig, &device), Process::of(&rig, "drive"));
        let first_index = device.state().frames.len() - 1;
        bridge.signal(signal);
        device.gets(SAFE);
        if signal == SIGSTOP {
            // It returns when the failsafe has sent its last frame.
            ctl(&rig, &["disarm"]).exits(0);
            bridge.signal(SIGCONT);
            device.keeps(SAFE);
        }
        let state = device.state();
        let (commands, frames) = (&state.commands[first_index..], &state.frames[first_index..]);
        assert!(
            commands.array_windows().all(|[last, next]| (0.0..0.045).contains(&(last - next))),
            "{commands:?}"
        );
        assert!(frames.iter().all(|frame| frame[4..8] == (-10_f32).to_le_bytes()), "{frames:?}");
        let counters = frames.iter().map(|frame| u32::from_le_bytes(*frame.last_chunk().unwrap()));
        assert!(counters.is_sorted(), "{frames:?}");
    }
}

#[test]
fn a_hold_ends_when_its_source_dies() {
    let device = Device::new();
    // The run goes on only while a critical federate is left.
    let load = ["pacer", "load", "--class", "Servo", "--attribute", "Target"];
    let tables = crate::harness::federate("other", &load, "") + &device.drive("on_freeze = 'hold'");
    let rig = rig("on_loss = 'continue'", &tables);
    let run = live(&rig, &device);
    ctl(&rig, &["freeze"]).exits(0);
    device.keeps(LIVE);
    device.assert_safe_before_timeout(|| Process::of(&rig, "controller").signal(SIGKILL));
    run.wait_for("the source of Servo/left/Command is gone");
    device.keeps(SAFE);
}
