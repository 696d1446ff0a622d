//! A bridge on another host than its controller and the time master.

use super::{copies, hosts, start};
use crate::bridges::device::{Device, GATE, LIVE, Process, SAFE, ctl, frame};
use crate::harness::{Rig, Running, eventually, federate};
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP};

/// The controller on the first host, and the bridge on `b`.
pub fn rigs(device: &Device, keys: &str, hosts: &str) -> [Rig; 2] {
    let controller = federate("controller", &["pacer", "servo", "controller"], "");
    let rigs = copies(&format!(
        "step = '10ms'{controller}{}{hosts}",
        device.drive(&format!("host = 'b'\n{keys}"))
    ));
    rigs.iter().for_each(|rig| rig.write("probe.xml", include_str!("../../../configs/servo.xml")));
    rigs
}

/// Each step of a hold repeats the command, so this many outlast the bridge's timeout.
pub fn outlasts_its_timeout(device: &Device) {
    let start = device.state().commands.len();
    eventually("the hold lasts", || device.state().commands.len() > start + 300);
    device.keeps(LIVE);
}

fn live(rigs: &[Rig; 2], device: &Device) -> [Running; 2] {
    let runs = [start(rigs, 0, &[]), start(rigs, 1, &["--arm"])];
    device.gets(LIVE);
    runs
}

#[test]
fn a_remote_bridge_is_armed_and_disarmed_from_either_host() {
    let device = Device::new();
    let rigs = rigs(&device, "", &hosts(2, ""));
    let runs = live(&rigs, &device);
    runs[0].wait_for("the outputs on all hosts will be armed");
    for rig in &rigs {
        device.assert_only_safe_after(|| _ = ctl(rig, &["disarm"]).exits(0));
        ctl(rig, &["arm"]).exits(0);
        device.gets(LIVE);
    }
    ctl(&rigs[0], &["stop"]).exits(0);
    runs.into_iter().for_each(|run| drop(run.finish().exits(0)));
    device.gets(SAFE);
}

#[test]
fn an_interlock_and_a_force_cross_hosts() {
    let (device, fence) = (Device::new(), Device::new());
    let fence_table = fence.bridge("fence", &format!("input = [{GATE}]"));
    let rigs = rigs(&device, "", &(fence_table + &hosts(2, "")));
    let runs = live(&rigs, &device);
    device.assert_safe_before_timeout(|| fence.state().extra.push(frame(true)));
    runs[0].wait_for("drive: disarmed: interlock Servo/gate/Angle is open");
    ctl(&rigs[1], &["arm"]).exits(0);
    ctl(&rigs[1], &["force", "Servo/left/Command", "0.5"]).exits(0);
    device.keeps(0.5);
    device.assert_safe_after(|| fence.state().is_silent = true);
    runs[0].wait_for("drive: disarmed: the input Servo/gate/Angle is stale");
    ctl(&rigs[1], &["stop"]).exits(0);
    runs.into_iter().for_each(|run| _ = run.finish().exits(1));
}

#[test]
fn its_own_host_stands_by_for_a_bridge_and_restarts_it_disarmed() {
    let device = Device::new();
    let rigs = rigs(&device, "on_loss = 'restart'", &hosts(2, ""));
    let runs = live(&rigs, &device);
    let bridge = Process::of(&rigs[1], "drive");
    device.assert_safe_after(|| bridge.signal(SIGSTOP));
    bridge.signal(SIGKILL);
    runs[1].wait_for("restarting drive");
    device.keeps(SAFE);
    eventually("it can be armed", || ctl(&rigs[0], &["arm"]).code == Some(0));
    device.gets(LIVE);
}

#[test]
fn the_device_is_safe_whichever_host_is_killed() {
    for killed in [0, 1] {
        let device = Device::new();
        let rigs = rigs(&device, "", &hosts(2, ""));
        let mut runs = Vec::from(live(&rigs, &device));
        device.assert_safe_after(|| runs.remove(killed).signal(SIGKILL));
        runs.remove(0).finish().exits(1).says(&format!("host {} is lost", super::NAMES[killed]));
        device.gets(SAFE);
    }
}

#[test]
fn a_host_that_hears_nothing_stops_with_its_device_safe() {
    let device = Device::new();
    let rigs = rigs(&device, "on_freeze = 'hold'", &hosts(2, "").replace("20s", "5s"));
    let [a, b] = live(&rigs, &device);
    ctl(&rigs[0], &["freeze"]).exits(0);
    outlasts_its_timeout(&device);
    device.assert_safe_after(|| a.signal(SIGSTOP));
    let cut_off = b.finish().exits(1).says("host a is lost: nothing has come from it for 5");
    assert!(cut_off.json()["bridges"][0]["sent"].as_u64() > Some(0));
    a.signal(SIGCONT);
    a.finish().exits(1).says("host b is lost");
    device.gets(SAFE);
}

#[test]
fn an_order_times_out_on_a_host_that_stands_still() {
    let device = Device::new();
    let rigs = rigs(&device, "", &hosts(2, ""));
    let runs = live(&rigs, &device);
    device.assert_safe_after(|| runs[1].signal(SIGSTOP));
    ctl(&rigs[1], &["--timeout", "1s", "arm"]).exits(1).says("nothing was sent");
    runs[1].signal(SIGCONT);
}
