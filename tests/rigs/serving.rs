//! `[serve]` in a rig file.

use crate::harness::{Rig, load, order};
use pacer_rti::control::Command;
use std::io::{Read, Write};
use std::net::TcpStream;

#[test]
fn rig_runs_on_through_bad_connections() {
    let federates = load("a", "") + &load("b", "");
    let rig = Rig::new(&format!("step = '1ms'\n[serve]\nlisten = '127.0.0.1:0'\n{federates}"));
    let (running, mut operator) = (rig.start(&[]), rig.operator());
    running.wait_for("Serving the Federate Protocol on 127.0.0.1:");
    let said = running.stderr();
    let address = said.split_whitespace().find(|word| word.starts_with("127.0.0.1:")).unwrap();
    let send = |bytes: &[u8]| {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(bytes).map(|()| socket).unwrap()
    };
    let _silent_and_truncated = [send(&[]), send(&[0, 0, 0, 28])];
    for garbage in [[0; 24], [0xFF; 24]].repeat(100) {
        assert_eq!(send(&garbage).read(&mut [0]).unwrap_or(0), 0);
    }
    order(&mut operator, Command::Step(20));
    order(&mut operator, Command::Stop);
    let outcome = running.finish().exits(0).says("is outside the limits");
    assert!(outcome.json()["steps"].as_u64() >= Some(20));
    assert!(outcome.stderr.matches("the connection from").count() < 100);
}

#[test]
fn unguarded_public_address_is_refused_before_anything_starts() {
    let rig =
        Rig::new(&format!("step = '1ms'\n[serve]\nlisten = '0.0.0.0:15164'\n{}", load("a", "")));
    let outcome = rig.pacer(&["check", "rig.toml"]).exits(2);
    assert!(outcome.stderr.contains("rig.toml:7") && outcome.stderr.contains("other machines"));
}
