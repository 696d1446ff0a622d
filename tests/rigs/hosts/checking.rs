//! What is said of a rig with hosts before anything starts.

use super::{copies, hosts};
use crate::harness::{Rig, federate, load};

#[test]
fn only_the_named_host_needs_its_programs_and_cpus() {
    let far = federate("far", &["./only-there"], "host = 'b'\ncpu = 900\ncwd = 'there'");
    let fmu = "[[fmu]]\nfile = 'there.fmu'\nhost = 'b'\n";
    let [rig] = copies(&format!("step = '1ms'{}{far}{fmu}{}", load("near", ""), hosts(2, "")));
    let anywhere = rig.pacer(&["check", "rig.toml"]).exits(0).stdout;
    assert!(anywhere.contains(": the time master, near\n") && anywhere.contains(": far, there\n"));
    assert!(anywhere.contains("with --host"), "{anywhere}");
    let here = rig.pacer(&["check", "rig.toml", "--host", "a", "--json"]).exits(0).json();
    assert_eq!([&here["federates"][0]["host"], &here["federates"][1]["host"]], ["a", "b"]);
    let there = rig.pacer(&["check", "rig.toml", "--host", "b"]).exits(2);
    there.says("only-there\" not found").says("CPU 900").says("no folder").says("there.fmu");
    rig.pacer(&["check", "rig.toml", "--host", "z"]).exits(2).says("the rig has \"a\", \"b\"");
}

#[test]
fn a_run_needs_its_host_and_the_feature() {
    let [rig] = copies(&format!("step = '1ms'{}", hosts(2, "")));
    let remedy = if cfg!(feature = "zenoh") { "with --host" } else { "--features zenoh" };
    rig.run(&[]).exits(2).says(remedy);
    Rig::new("step = '1ms'").run(&["--host", "a"]).exits(2).says("no [[host]]");
    let alone = format!("step = '1ms'{}{}", load("one", "host = 'a'"), hosts(1, ""));
    Rig::new(&alone).run(&["--for", "5ms"]).exits(0);
}

#[test]
fn faults_in_the_tables_are_named() {
    let host = |name, address| format!("\n[[host]]\nname = '{name}'\naddress = '{address}'");
    let local = host("a", "127.0.0.1:1");
    let distant = host("a", "192.0.2.1:1") + &host("b", "192.0.2.2:1");
    let crowd = String::from_iter((0..127).map(|at| load(&at.to_string(), "")));
    for (tables, cause) in [
        (local.clone() + &host("a", "127.0.0.1:2"), "also named \"a\""),
        (local.clone() + &host("b", "127.0.0.1:1"), "same address"),
        (local.clone() + &host("b", "0.0.0.0:2"), "the others reach this host"),
        (local.clone() + &host("b", "192.0.2.1:2"), "all hosts are on loopback, or none"),
        (host("a", "127.0.0.1"), "not an IP address and a port"),
        (host("a", "localhost:1"), "not an IP address and a port"),
        ("\n[serve]\nlisten = '15164'".into(), "not an IP address and a port"),
        (hosts(2, "[serve]\nlisten = '192.0.2.1:1'"), "say that the network is trusted"),
        (load("pacer@b", "") + &hosts(2, ""), "the name of `pacer run` itself"),
        (local.clone() + &load("x", "host = 'c'"), "no host is named \"c\""),
        (local.clone() + "\n[network]\ntimeout = '1ms'", "from \"200ms\""),
        (local.clone() + "\n[network]\ncertificate = 'x'", "a certificate and its key"),
        (local.clone() + "\n[network]\ntrusted = true", "`trusted_network`"),
        (distant.clone(), "say that the network is trusted"),
        (crowd + &hosts(2, ""), "may have 126 federates, and a has 127"),
    ] {
        Rig::new(&format!("step = '1ms'{tables}"))
            .pacer(&["check", "rig.toml"])
            .exits(2)
            .says(cause);
    }
    let trusted = format!("step = '1ms'{distant}\n[network]\ntrusted_network = true");
    Rig::new(&trusted).pacer(&["check", "rig.toml"]).exits(0);
}
