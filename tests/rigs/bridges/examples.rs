//! The rigs in `configs`, copied so that they have folders and addresses of their own.

use super::device::own_address;
use crate::harness::{Rig, Running, eventually, skip};
use std::net::UdpSocket;
use std::path::Path;

const CONFIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../configs");

fn copy(name: &str, changes: &[(&str, &str)]) -> Rig {
    let text = std::fs::read_to_string(Path::new(CONFIGS).join(name)).unwrap();
    let text = text.replace("[clock]", "[clock]\nrealtime = 'off'");
    let rig = Rig::with_file(&changes.iter().fold(text, |text, (from, to)| text.replace(from, to)));
    for name in ["servo.xml", "pilot"] {
        std::os::unix::fs::symlink(Path::new(CONFIGS).join(name), rig.path(name)).unwrap();
    }
    rig
}

#[test]
fn the_servo_follows_its_target_only_when_armed() {
    let error = |arguments: &[&str]| {
        let rig = copy("servo.toml", &[("250ms", "5s"), ("10ms", "60s")]);
        let outcome = rig.run(&[&["--for", "2s"], arguments].concat()).exits(0);
        assert!(rig.path("servo.tty").symlink_metadata().is_err());
        let samples = outcome.json()["paths"][0]["host_delay_ns"]["count"].as_u64().unwrap();
        let said = outcome.stderr.split_once("the servo was ").unwrap().1;
        (said.split(' ').next().unwrap().parse::<f64>().unwrap(), samples)
    };
    let ((idle, none), (driven, some)) = (error(&[]), error(&["--arm"]));
    assert!(idle > 0.25 && none == 0 && driven != idle && some > 0, "{idle} {driven} {some}");
}

/// The pilot's rig, with a socket in FlightGear's place and no joystick.
fn pilot(scale: &str) -> Option<(Rig, UdpSocket, String)> {
    let python = std::env::var("PACER_TEST_PYTHON").unwrap_or_default();
    let imports =
        std::process::Command::new(&python).args(["-c", "import jsbsim, pacer_rti"]).output();
    if !imports.is_ok_and(|output| output.status.success()) {
        skip("the pilot's rig", "$PACER_TEST_PYTHON needs jsbsim and pacer_rti");
        return None;
    }
    let python = std::path::absolute(python).unwrap().display().to_string();
    let view = UdpSocket::bind(own_address()).unwrap();
    let changes = [
        ("pilot/.venv/bin/python", &*python),
        ("127.0.0.1:5550", &view.local_addr().unwrap().to_string()),
        ("127.0.0.1:5551", &own_address().to_string()),
        ("max_delay = \"1", "max_delay = \"601"),
        ("optional = true", "optional = true\ndevice = 'no-joystick'"),
        ("[clock]", &format!("[clock]\nscale = {scale}")),
        ("name = \"aircraft\"", "name = 'aircraft'\nenv = { PILOT_TRACK = 'track' }"),
    ];
    Some((copy("pilot.toml", &changes), view, python))
}

fn track(rig: &Rig) -> Vec<String> {
    std::fs::read_to_string(rig.path("track")).unwrap().lines().map(Into::into).collect()
}

#[test]
fn the_scripted_flight_is_that_of_jsbsim_alone_paced_or_not() {
    let Some(((paced, view, python), (unpaced, _view, _))) = pilot("1").zip(pilot("'max'")) else {
        return;
    };
    let run = paced.start(&["--for", "4s"]);
    unpaced.run(&["--for", "8s"]).exits(0);
    let report = run.finish().exits(0).json();
    assert_eq!((track(&paced).len(), track(&unpaced).len()), (480, 960));
    assert!(track(&paced) == track(&unpaced)[..480]);
    let alone = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/rigs/bridges/jsbsim_alone.py");
    Running::start(unpaced.command(&python).args([alone, "track"])).finish().exits(0);

    let mut packet = [0; 1024];
    assert_eq!((view.recv(&mut packet).unwrap(), packet[3]), (408, 24));
    let metres = f64::from_be_bytes(packet[24..32].try_into().unwrap());
    assert!((metres - 1219.2).abs() < 1.0, "{metres}");
    assert!(report["paths"][0]["host_delay_ns"]["count"].as_u64().unwrap() > 0, "{report}");
}

#[test]
fn the_aircraft_has_the_bytes_of_rpr() {
    let Some(foms) = std::env::var_os("PACER_TEST_FOMS") else {
        return skip("the_aircraft_has_the_bytes_of_rpr", "$PACER_TEST_FOMS is not set");
    };
    let rpr = Path::new(&foms).join("rpr2-merged/RPR_FOM_v2.0_1516-2010.xml");
    let spatial = r#"{"SpatialRPW": {"WorldLocation": {"X": 1, "Y": 2, "Z": 3}, "IsFrozen": true,
        "Orientation": {"Psi": 4, "Theta": 5, "Phi": 6},
        "VelocityVector": {"XVelocity": 7, "YVelocity": 8, "ZVelocity": 9},
        "AngularVelocity": {"XAngularVelocity": 1, "YAngularVelocity": 2, "ZAngularVelocity": 3}}}"#;
    let kind = r#"{"EntityKind": 1, "Domain": 2, "CountryCode": 3, "Category": 4,
        "Subcategory": 5, "Specific": 6, "Extra": 7}"#;
    let id = r#"{"FederateIdentifier": {"SiteID": 1, "ApplicationID": 2}, "EntityNumber": 3}"#;
    let rig = copy("pilot.toml", &[]);
    let types = ["SpatialVariantStruct", "EntityTypeStruct", "EntityIdentifierStruct"];
    for (name, value) in types.into_iter().zip([spatial, kind, id]) {
        let encode = |fom| rig.pacer(&["fom", "encode", "--type", name, "--value", value, fom]);
        let [own, theirs] =
            ["pilot/entity.xml", rpr.to_str().unwrap()].map(|it| encode(it).exits(0));
        assert_eq!(own.stdout, theirs.stdout, "{name}");
    }
}

#[test]
fn a_restored_flight_goes_on_as_it_did_from_the_save() {
    let Some((rig, _view, _)) = pilot("'max'") else { return };
    let run = rig.start(&[]);
    rig.operator();
    let ctl = |words: &[&str]| rig.pacer(&[&["ctl", "pilot"], words].concat()).exits(0);
    eventually("it turns", || track(&rig).len() > 400);
    for words in ["freeze", "save here", "step 200", "restore here", "step 200", "stop"] {
        ctl(&words.split(' ').collect::<Vec<_>>());
    }
    run.finish().exits(0);
    let track = track(&rig);
    let last = track.last().unwrap();
    let again = track.iter().position(|line| line == last).unwrap();
    assert!(again < track.len() - 100, "the last frame was flown only once");
    assert!(track[again - 100..=again] == track[track.len() - 101..]);
}
