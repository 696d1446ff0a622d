//! Rigs of users without real-time rights. Only root can become those.

use crate::harness::{Outcome, PACER, Rig, Running, by_hand, load, skip};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

const GROUP: u32 = 61_000;

/// A rig that any user can run, with a copy of `pacer` beside it.
fn open_rig(federation: &str, rest: &str) -> Option<Rig> {
    if !nix::unistd::geteuid().is_root() {
        skip("unprivileged", "only root can run a rig as another user");
        return None;
    }
    let rig = Rig::with_file(&format!(
        "[federation]\nname = 'test'\nfom = 'probe.xml'\n{federation}\n[clock]\nstep = '10ms'\n{rest}"
    ));
    assert!(rig.command("cp").args([PACER, "pacer"]).status().unwrap().success());
    fs::set_permissions(rig.path(""), Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(&rig.shm, Permissions::from_mode(0o1777)).unwrap();
    Some(rig)
}

fn start_as(rig: &Rig, user: u32, words: &str) -> Running {
    let script = format!("ulimit -l 8192; ulimit -r 0; exec env {words}");
    Running::start(rig.command("bash").args(["-c", &script]).uid(user).gid(GROUP))
}

fn run_as_user(rig: &Rig) -> Outcome {
    start_as(rig, 61_001, "./pacer run rig.toml --json --for 100ms").finish()
}

#[test]
fn without_real_time_rights_a_rig_runs_with_one_notice() {
    let Some(rig) = open_rig("", &(load("a", "") + &load("b", ""))) else { return };
    let outcome = run_as_user(&rig).exits(0).says("RLIMIT_RTPRIO is 0; raise it");
    assert_eq!(outcome.stderr.matches("notice:").count(), 1);
    assert_eq!(outcome.json()["scheduler"], "other");
    assert_eq!(outcome.json()["notices"].as_array().unwrap().len(), 1);
    assert_eq!(outcome.federate("a")["received"], 10);
}

#[test]
fn a_rig_that_requires_real_time_rights_does_not_start_without_them() {
    let Some(rig) = open_rig("", &format!("realtime = 'require'{}", load("a", ""))) else { return };
    run_as_user(&rig).exits(1).says("SCHED_FIFO");
    assert!(rig.leftovers().is_empty());
}

#[test]
fn another_member_of_the_group_joins() {
    let federates = load("a", "") + &by_hand("guest", "");
    let Some(rig) = open_rig(&format!("group = '{GROUP}'"), &federates) else { return };
    let run = start_as(&rig, 61_001, "./pacer run rig.toml --json --for 100ms");
    run.wait_for("waiting for");
    let names = format!("PACER_GROUP={GROUP} PACER_FEDERATION=test PACER_FEDERATE=guest");
    let guest =
        start_as(&rig, 61_002, &format!("{names} ./pacer load --class Probe --attribute Payload"));
    assert_eq!(run.finish().exits(0).federate("guest")["received"], 10);
    guest.finish().exits(0);
}
