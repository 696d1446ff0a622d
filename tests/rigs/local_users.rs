//! Hosts on loopback that different users start.

use crate::bridges::device::own_address;
use crate::harness::{PACER, Rig, Running, load, skip};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

const GROUP: u32 = 61_030;
const OWNER: u32 = 61_031;
const OTHER_USER: u32 = 61_032;

/// A rig of two hosts that any user can run, with more `keys` in `[federation]`.
fn create_rig(test_name: &str, keys: &str) -> Option<Rig> {
    if !nix::unistd::geteuid().is_root() {
        skip(test_name, "only root can run a host as another user");
        return None;
    }
    let format_host = |name| format!("[[host]]\nname = '{name}'\naddress = '{}'\n", own_address());
    let rig = Rig::with_file(&format!(
        "[federation]\nname = 'test'\nfom = 'probe.xml'\n{keys}\n[clock]\nstep = '10ms'\n\
         realtime = 'off'\n[network]\ntimeout = '20s'\n{}{}{}",
        format_host("a"),
        format_host("b"),
        load("remote", "host = 'b'")
    ));
    assert!(rig.command("cp").args([PACER, "pacer"]).status().unwrap().success());
    fs::set_permissions(rig.path(""), Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(&rig.shm, Permissions::from_mode(0o1777)).unwrap();
    Some(rig)
}

fn start_host(rig: &Rig, host: &str, user: u32) -> Running {
    let arguments = ["./pacer", "run", "rig.toml", "--json", "--for", "100ms", "--host", host];
    Running::start(rig.command("env").args(arguments).uid(user).gid(GROUP))
}

#[test]
fn host_of_another_user_is_not_linked() {
    let Some(rig) = create_rig("host_of_another_user_is_not_linked", "") else { return };
    let first = start_host(&rig, "a", OWNER);
    let unauthorized = start_host(&rig, "b", OTHER_USER);
    unauthorized.wait_for("listens, but does not answer");
    unauthorized.signal(nix::sys::signal::Signal::SIGTERM);
    assert_eq!(unauthorized.finish().json()["steps"], 0);
    start_host(&rig, "b", OWNER).finish().exits(0);
    assert_eq!(first.finish().exits(0).json()["steps"], 10);
}

#[test]
fn host_of_another_member_of_the_group_is_linked() {
    let test_name = "host_of_another_member_of_the_group_is_linked";
    let Some(rig) = create_rig(test_name, &format!("group = '{GROUP}'")) else { return };
    let first = start_host(&rig, "a", OWNER);
    start_host(&rig, "b", OTHER_USER).finish().exits(0);
    assert_eq!(first.finish().exits(0).json()["steps"], 10);
}
