//! Two hosts with a cable between them, in network and time namespaces.

use super::{NAMES, copies};
use crate::bridges::device::{Device, GATE, LIVE, Process, SAFE, ctl};
use crate::harness::{PACER, Rig, Running, eventually, load, skip};
use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
use std::process::Command;

const HOSTS: &str = "\n[[host]]\nname = 'a'\naddress = '10.0.0.1:7000'\n\
    [[host]]\nname = 'b'\naddress = '10.0.0.2:7000'\n[network]\ntrusted_network = true\n";
/// How far the second host's clock is ahead.
const AHEAD_S: i64 = 100_000;
/// Tells a test that it is the copy that runs in namespaces, as the second host.
const INSIDE: &str = "PACER_TEST_INSIDE";

fn shell(script: &str) -> bool {
    Command::new("sh").args(["-ec", script]).output().is_ok_and(|output| output.status.success())
}

/// The first host's network namespace, joined to this process's by a veth pair.
struct Cable(Running);

impl Cable {
    /// Runs the test `name` again in new namespaces, and gives that copy its cable.
    fn lay(name: &str) -> Option<Self> {
        if std::env::var_os(INSIDE).is_none() {
            if !shell(
                "unshare -UrnTf sh -ec 'ip link add far type veth peer name near; nsenter -V'",
            ) {
                skip(name, "there are no user, network and time namespaces with veth");
                return None;
            }
            let mut copy = Command::new("unshare");
            copy.args(["-Urn", "--"]).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
            let copy = copy.args(["--exact", &format!("hosts::namespaces::{name}"), "--nocapture"]);
            assert!(Running::start(copy).finish().exits(0).stdout.contains("1 passed"));
            return None;
        }
        let holder = Running::start(Command::new("unshare").args(["-n", "sleep", "300"]));
        let namespace =
            |process: &str| std::fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
        let id = holder.id().to_string();
        eventually("the namespace exists", || namespace(&id) != namespace("self"));
        assert!(shell(&format!(
            "ip link set lo up; ip link add far type veth peer name near netns {id}
             ip address add 10.0.0.2/24 dev far; ip link set far up
             nsenter -t {id} -n sh -ec 'ip address add 10.0.0.1/24 dev near; ip link set near up'"
        )));
        Some(Self(holder))
    }

    /// Any `pacer` command on a host.
    fn pacer(&self, rigs: &[Rig; 2], host: usize, arguments: &[&str]) -> Running {
        let enter = match host {
            0 => format!("nsenter -t {} -n", self.0.id()),
            _ => format!("unshare -T --monotonic {AHEAD_S} --kill-child"),
        };
        let (program, options) = enter.split_once(' ').unwrap();
        Running::start(
            rigs[host].command(program).args(options.split(' ')).arg(PACER).args(arguments),
        )
    }

    fn run(&self, rigs: &[Rig; 2], arguments: &[&str]) -> [Running; 2] {
        [0, 1].map(|host| {
            self.pacer(
                rigs,
                host,
                &[&["run", "rig.toml", "--json", "--host", NAMES[host]], arguments].concat(),
            )
        })
    }
}

#[test]
fn another_clock_is_found_and_time_order_holds_on_a_bad_cable() {
    let name = "another_clock_is_found_and_time_order_holds_on_a_bad_cable";
    let Some(cable) = Cable::lay(name) else { return };
    if !shell("tc qdisc add dev far root netem delay 2ms 1ms loss 3%") {
        skip(name, "its delay and loss, as there is no netem");
    }
    let federates = load("near", "") + &load("far", "host = 'b'");
    let rigs = copies(&format!("step = '10ms'{federates}{HOSTS}timeout = '20s'"));
    for run in cable.run(&rigs, &["--for", "1s"]) {
        let outcome = run.finish().exits(0);
        let (report, far) = (outcome.json(), outcome.federate("far"));
        assert_eq!(
            [&far["grants"], &far["received"], &outcome.federate("near")["received"]],
            [100; 3]
        );
        let error =
            report["hosts"][1]["offset_ns"].as_i64().unwrap().abs_diff(-AHEAD_S * 1_000_000_000);
        assert!(error <= report["hosts"][1]["uncertainty_ns"].as_u64().unwrap(), "{report}");
        assert!(report["wall_s"].as_f64() >= Some(1.0));
        assert!(far["lateness_ns"]["max"].as_i64().unwrap() < AHEAD_S * 1_000_000);
    }
}

#[test]
fn a_cut_cable_stops_both_sides_with_the_device_safe() {
    let Some(cable) = Cable::lay("a_cut_cable_stops_both_sides_with_the_device_safe") else {
        return;
    };
    let device = Device::new();
    let rigs = super::devices::rigs(&device, "", &format!("{HOSTS}timeout = '5s'"));
    let runs = cable.run(&rigs, &[]);
    drop(rigs[0].operator());
    // An order to arm expires by a clock, which is another on each host.
    for host in [0, 1] {
        cable.pacer(&rigs, host, &["ctl", "test", "disarm"]).finish().exits(0);
        device.keeps(SAFE);
        eventually("it is armed", || {
            cable.pacer(&rigs, host, &["ctl", "test", "arm"]).finish().code == Some(0)
        });
        device.gets(LIVE);
    }
    assert!(shell("ip link set far down"));
    device.gets(SAFE);
    for (run, other) in runs.into_iter().zip(["b", "a"]) {
        run.finish().exits(1).says(&format!("host {other} is lost: nothing has come from it"));
    }
    device.gets(SAFE);
}

#[test]
fn a_silent_connection_from_a_machine_that_has_gone_costs_no_host() {
    let name = "a_silent_connection_from_a_machine_that_has_gone_costs_no_host";
    let Some(cable) = Cable::lay(name) else { return };
    let federates = load("near", "") + &load("far", "host = 'b'");
    let rigs = copies(&format!("step = '100ms'{federates}{HOSTS}timeout = '5s'"));
    let runs = cable.run(&rigs, &["--for", "13s"]);
    drop(rigs[1].operator());
    assert!(shell(
        "ip address add 10.0.0.3/24 dev far; ip route add 10.0.0.1 dev far src 10.0.0.3"
    ));
    let _silent = std::net::TcpStream::connect("10.0.0.1:7000").unwrap();
    assert!(shell("ip route del 10.0.0.1; ip address del 10.0.0.3/24 dev far"));
    runs.into_iter().for_each(|run| drop(run.finish().exits(0)));
}

#[test]
fn a_hold_ends_when_an_interlocks_bridge_stops_on_a_host_with_a_later_clock() {
    let name = "a_hold_ends_when_an_interlocks_bridge_stops_on_a_host_with_a_later_clock";
    if !shell("unshare -UcTf --monotonic 1 true") {
        return skip(name, "there are no user and time namespaces");
    }
    let (device, gate) = (Device::new(), Device::new());
    let tables = gate.bridge("gate", &format!("input = [{GATE}]")) + &super::hosts(2, "");
    let rigs = super::devices::rigs(&device, "on_freeze = 'hold'", &tables);
    let mut first = rigs[0].command("unshare");
    first.args(["-UcT", "--kill-child", "--monotonic", &AHEAD_S.to_string(), PACER]);
    let _first = Running::start(first.args(["run", "rig.toml", "--host", "a", "--arm"]));
    let _second = super::start(&rigs, 1, &[]);
    device.gets(LIVE);
    ctl(&rigs[1], &["freeze"]).exits(0);
    super::devices::outlasts_its_timeout(&device);
    let source = Process::of(&rigs[0], "gate");
    source.signal(SIGSTOP);
    device.keeps(SAFE);
    source.signal(SIGCONT);
}
