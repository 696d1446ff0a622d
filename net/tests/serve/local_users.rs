//! Which users of this machine a server on loopback admits.

use crate::client::*;
use crate::guards::password;
use nix::unistd::{Uid, geteuid, setfsuid};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const OTHER_USER: u32 = 61_021;
const MEMBER: u32 = 61_022;
const GROUP: u32 = 61_020;

fn report_skip(cause: &str) {
    _ = writeln!(std::io::stderr(), "skipped in the tests of local users: {cause}");
}

fn can_change_user() -> bool {
    if !geteuid().is_root() {
        report_skip("only root can create another user's socket");
    }
    geteuid().is_root()
}

/// A socket belongs to the file system uid of the thread that creates it.
fn start_client(site: &Site, ip: &str, user: u32) -> Client {
    let address = format!("{ip}:{}", site.server.address().port());
    let connect = move || {
        setfsuid(Uid::from_raw(user));
        TcpStream::connect(address).unwrap()
    };
    let socket = std::thread::spawn(connect).join().unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    Client::start(socket)
}

/// Calls `check` with a server and the IP address for its clients, in each address family.
fn check_address_families(check: impl Fn(&Site, &str)) {
    const MAPPED: &str = "[::ffff:127.0.0.1]";
    for (server_ip, client_ip) in [
        ("127.0.0.1", "127.0.0.1"),
        ("[::1]", "[::1]"),
        ("127.0.0.1", MAPPED),
        (MAPPED, "127.0.0.1"),
    ] {
        if [server_ip, client_ip].iter().any(|ip| TcpListener::bind(format!("{ip}:0")).is_err()) {
            report_skip("this machine has no IPv6");
            continue;
        }
        check(
            &Site::new(|config| config.listen = format!("{server_ip}:0").parse().unwrap()),
            client_ip,
        );
    }
}

#[test]
fn same_user_connects_without_a_password() {
    check_address_families(|site, ip| _ = start_client(site, ip, geteuid().as_raw()).ok(1, &[]));
}

#[test]
fn other_user_is_refused() {
    if can_change_user() {
        check_address_families(|site, ip| {
            let mut client = start_client(site, ip, OTHER_USER);
            assert_eq!(client.refused(1, &[]), "Unauthorized");
            assert!(is_closed(&mut client.stream));
        });
    }
}

#[test]
fn trusted_network_does_not_open_loopback_to_other_users() {
    if can_change_user() {
        let site = Site::new(|config| config.guard.trusts_network = true);
        assert_eq!(start_client(&site, "127.0.0.1", OTHER_USER).refused(1, &[]), "Unauthorized");
    }
}

#[test]
fn other_user_connects_with_the_password() {
    if can_change_user() {
        let site = Site::new(|config| config.guard.password = Some("secret".into()));
        start_client(&site, "127.0.0.1", OTHER_USER).ok(2, &[&password("secret")]);
    }
}

#[test]
fn only_a_member_of_the_group_connects() {
    if can_change_user() {
        let site = Site::new(|config| config.guard.group = Some(GROUP));
        // It ends when its standard input closes.
        let mut member_process =
            Command::new("cat").stdin(Stdio::piped()).uid(MEMBER).gid(GROUP).spawn().unwrap();
        start_client(&site, "127.0.0.1", MEMBER).ok(1, &[]);
        assert_eq!(start_client(&site, "127.0.0.1", OTHER_USER).refused(1, &[]), "Unauthorized");
        member_process.wait().unwrap();
    }
}
