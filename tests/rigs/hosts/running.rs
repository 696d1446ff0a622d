//! Runs on two and three hosts, over loopback.

use super::{NAMES, copies, hosts, start};
use crate::bridges::device::{Process, ctl, own_address};
use crate::harness::{Rig, Running, eventually, federate, load, load_with, until};
use nix::sys::signal::Signal::{SIGINT, SIGKILL};

/// One stand-in on each host, named after it. All but the first have `keys`.
fn stand_ins<const N: usize>(keys: &str, network: &str) -> [Rig; N] {
    let on = |&host: &&str| {
        load(
            &format!("on-{host}"),
            &format!("host = '{host}'\n{}", if host == "a" { "" } else { keys }),
        )
    };
    copies(&format!(
        "step = '10ms'{}{}",
        String::from_iter(NAMES[..N].iter().map(on)),
        hosts(N, network)
    ))
}

fn start_all<const N: usize>(rigs: &[Rig; N]) -> [Running; N] {
    let runs = std::array::from_fn(|host| start(rigs, host, &[]));
    rigs.iter().for_each(|rig| drop(rig.operator()));
    runs
}

#[test]
fn the_example_runs_in_one_shared_memory_and_leaves_nothing() {
    let example = include_str!("../../../configs/two-hosts.toml")
        .replace("127.0.0.1:15171", &own_address().to_string())
        .replace("127.0.0.1:15172", &own_address().to_string())
        .replace("[clock]", "[network]\ntimeout = '20s'\n[clock]\nrealtime = 'off'");
    let rig = Rig::with_file(&example);
    rig.write("hello-world.xml", include_str!("../../../configs/hello-world.xml"));
    let second = rig.spawn(&["run", "rig.toml", "--host", "b"]);
    second.wait_for("waiting for host a (127.");
    assert_eq!(rig.run(&["--host", "a", "--for", "200ms"]).exits(0).json()["steps"], 200);
    let summary = second.finish().exits(0).stdout;
    assert!(
        summary.contains("200 steps") && summary.contains("host b: clock offset "),
        "{summary}"
    );
    assert_eq!(rig.leftovers(), [""; 0].map(std::path::PathBuf::from));
}

#[test]
fn every_host_reports_the_whole_run_and_the_shortest_length_counts() {
    let rigs = stand_ins::<3>("", "");
    let options = [
        &["--for", "1h"][..],
        &["--report", "out", "--record", "b.mcap"],
        &["--for", "300ms", "--max-lateness", "max=1ns"],
    ];
    let [a, b, c] = [0, 1, 2].map(|host| start(&rigs, host, options[host])).map(Running::finish);
    for outcome in [a.exits(0), b.exits(0).says("recorded "), c.exits(1).says("max=1ns missed")] {
        let report = outcome.json();
        assert_eq!((&report["steps"], &report["logical_s"]), (&30.into(), &0.3.into()));
        for name in ["on-a", "on-b", "on-c"] {
            let federate = outcome.federate(name);
            assert_eq!(
                [&federate["grants"], &federate["lateness_ns"]["count"], &federate["sent"]],
                [30; 3]
            );
            assert_eq!((&federate["received"], &federate["lost"]), (&60.into(), &false.into()));
        }
        let clock = &report["hosts"][2];
        assert!(
            clock["offset_ns"].as_i64().unwrap().unsigned_abs()
                <= clock["uncertainty_ns"].as_u64().unwrap()
        );
    }
    assert!(rigs[1].pacer(&["report", "out"]).exits(0).stdout.contains("30 steps"));
    assert!(rigs.iter().all(|rig| rig.leftovers().is_empty()));
}

#[test]
fn a_rig_is_operated_and_looked_at_from_any_host() {
    let rigs = stand_ins::<2>("", "");
    let runs = start_all(&rigs);
    for words in [&["freeze"][..], &["save", "one"], &["step", "3"], &["restore", "one"], &["step"]]
    {
        ctl(&rigs[1], words).exits(0);
    }
    for rig in &rigs {
        let look = rig.pacer(&["status", "test", "--json"]).exits(0).json();
        assert_eq!([&look["state"], &look["federates"][1]["host"]], ["frozen", "b"]);
        assert!(look["hosts"][1]["uncertainty_ns"].as_u64() > Some(0), "{look}");
        assert!(rig.pacer(&["status", "test"]).stdout.contains("host b: clock offset"));
    }
    ctl(&rigs[1], &["stop"]).exits(0);
    runs.into_iter().for_each(|run| assert_eq!(run.finish().exits(0).json()["ending"], "stopped"));
}

#[test]
fn ctrl_c_on_either_host_or_both_stops_all_in_order() {
    for signalled in [&[0][..], &[1], &[0, 1]] {
        let rigs = stand_ins::<2>("", "");
        let runs = start_all(&rigs);
        signalled.iter().for_each(|&host| runs[host].signal(SIGINT));
        runs.into_iter()
            .for_each(|run| assert_eq!(run.finish().exits(0).json()["ending"], "stopped"));
    }
}

#[test]
fn ctrl_c_ends_the_wait_for_a_host() {
    let rigs = stand_ins::<2>("", "");
    let lonely = start(&rigs, 0, &[]);
    lonely.wait_for("waiting for host b");
    lonely.signal(SIGINT);
    let report = lonely.finish().exits(0).json();
    assert!(report["steps"] == 0 && report["hosts"][1]["offset_ns"].is_null(), "{report}");
}

#[test]
fn a_federate_is_restarted_on_its_own_host() {
    let rigs = stand_ins::<2>("on_loss = 'restart'", "");
    let runs = start_all(&rigs);
    Process::of(&rigs[1], "on-b").signal(SIGKILL);
    runs[1].wait_for("restarting on-b");
    until(&mut rigs[0].operator(), "it is back", |rig| {
        rig.members().any(|it| {
            it.name == "on-b" && rig.host_of(it) == Some("b") && rig.figures(it).grants > 0
        })
    });
    runs[0].signal(SIGINT);
    for run in runs {
        assert_eq!(
            run.finish().exits(1).says("on-b was killed by SIGKILL").federate("on-b")["joins"],
            2
        );
    }
}

#[test]
fn a_program_that_fails_at_the_start_fails_all_hosts() {
    let rigs = copies::<2>(&format!(
        "step = '10ms'{}{}",
        federate("bad", &["false"], "host = 'b'"),
        hosts(2, "")
    ));
    for run in [0, 1].map(|host| start(&rigs, host, &[])) {
        run.finish().exits(1).says("bad exited with status 1 before it joined");
    }
}

#[test]
fn the_others_go_on_without_a_killed_host() {
    let rigs = stand_ins::<3>("on_loss = 'restart'", "");
    let [a, b, c] = start_all(&rigs);
    until(&mut rigs[1].operator(), "frames have run", |rig| rig.schedule().present > 0);
    b.signal(SIGKILL);
    c.wait_for("on-b is lost");
    let mut operator = rigs[2].operator();
    let present = operator.federate().schedule().present;
    until(&mut operator, "time goes on", |rig| rig.schedule().present > present + 100_000_000);
    ctl(&rigs[0], &["stop"]).exits(0);
    for run in [a, c] {
        let outcome = run.finish().exits(1).says("host b is lost: its connection has closed");
        assert_eq!(
            ["on-a", "on-b", "on-c"].map(|name| outcome.federate(name)["lost"].clone()),
            [false, true, false]
        );
    }
    eventually("its federate has gone too", || rigs[1].leftovers().is_empty());
}

#[test]
fn a_killed_host_ends_the_run_if_its_federate_says_so() {
    let rigs = stand_ins::<2>("on_loss = 'stop'", "");
    let [a, b] = start_all(&rigs);
    until(&mut rigs[1].operator(), "frames have run", |rig| rig.schedule().present > 0);
    b.signal(SIGKILL);
    a.finish().exits(1).says("on-b is lost");
}

#[test]
fn without_the_first_host_the_others_stop() {
    let rigs = stand_ins::<3>("", "");
    let [a, b, c] = start_all(&rigs);
    until(&mut rigs[1].operator(), "frames have run", |rig| rig.schedule().present > 500_000_000);
    a.signal(SIGKILL);
    let outcome = b.finish().exits(1).says("host a is lost");
    assert!(
        outcome.json()["steps"].as_u64() > Some(0)
            && outcome.federate("on-b")["grants"].as_u64() > Some(0)
    );
    c.finish().exits(1).says("host a is lost");
    assert!(rigs[1..].iter().all(|rig| rig.leftovers().is_empty()));
}

#[test]
fn another_rig_or_fom_is_refused_but_not_another_layout() {
    let rigs = stand_ins::<2>("", "");
    let first = start(&rigs, 0, &["--for", "50ms"]);
    let [rig, fom] =
        ["rig.toml", "probe.xml"].map(|name| std::fs::read_to_string(rigs[1].path(name)).unwrap());
    let refused = |what: &str| {
        let cause = format!("the two do not have the same {what}");
        start(&rigs, 1, &[]).finish().exits(1).says(&format!("host a refuses this one: {cause}"));
        first.wait_for(&format!("host b is refused: {cause}"));
    };
    rigs[1].write("rig.toml", &rig.replace("10ms", "20ms"));
    refused("rig file");
    rigs[1].write(
        "rig.toml",
        &format!("\u{feff}# Mine.\n{}", rig.replace('\'', "\"")).replace('\n', "\r\n"),
    );
    rigs[1].write("probe.xml", &fom.replace("TimeStamp", "Receive"));
    refused("FOM");
    rigs[1].write("probe.xml", &fom.replace('\n', "\r\n"));
    start(&rigs, 0, &[]).finish().exits(1).says("cannot listen on");
    start(&rigs, 1, &[]).finish().exits(0);
    first.finish().exits(0);
}

#[test]
fn hosts_link_over_tls_with_a_password() {
    // Unpaced and with much data, so that both directions are busy at once.
    let busy = |name, keys| load_with(name, &["--objects", "20", "--bytes", "4000"], keys);
    let federates = busy("on-a", "") + &busy("on-b", "host = 'b'");
    let guard = "certificate = 'chain.pem'\nkey = 'key.pem'\npassword_file = 'password'";
    let rigs = copies::<2>(&format!("step = '1ms'\nscale = 'max'{federates}{}", hosts(2, guard)));
    let certify = |ip: String| {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=rig -keyout key.pem \
             -out chain.pem -addext subjectAltName=IP:{ip} -addext basicConstraints=critical,CA:FALSE"
        );
        rigs[0]
            .command("openssl")
            .args(arguments.split_whitespace())
            .output()
            .map(|it| assert!(it.status.success()))
    };
    if certify("192.0.2.1".into()).is_err() {
        return crate::harness::skip("hosts_link_over_tls_with_a_password", "there is no openssl");
    }
    rigs[0].write("password", "open sesame\n");
    start(&rigs, 0, &[]).finish().exits(2).says("subjectAltName IP:127.");
    certify(own_address().ip().to_string()).unwrap();
    for file in ["chain.pem", "key.pem"] {
        std::fs::copy(rigs[0].path(file), rigs[1].path(file)).unwrap();
    }
    let first = start(&rigs, 0, &["--for", "500ms"]);
    rigs[1].write("password", "wrong\n");
    start(&rigs, 1, &[]).wait_for("listens, but does not answer");
    rigs[1].write("password", "open sesame\r\n");
    assert_eq!(start(&rigs, 1, &[]).finish().exits(0).federate("on-b")["received"], 10_000);
    first.finish().exits(0);
}
