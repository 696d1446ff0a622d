//! Which users of this machine may use a port on loopback.

use crate::socket_table::{self, SocketState};
use nix::unistd::{Gid, Uid, User, geteuid, getgrouplist};
use std::ffi::CString;
use std::net::TcpStream;
use std::{fs, io};

/// The kernel's socket table is no snapshot: one read can omit a socket while others close.
const LOOKUP_ATTEMPTS: usize = 3;

/// Fails unless the other end of `connection` is a socket of an authorized user on this machine.
pub(crate) fn authorize_peer(connection: &TcpStream, group: Option<u32>) -> Result<(), String> {
    let user = find_peer_user(connection)
        .map_err(|cause| format!("the client's user cannot be determined: {cause}"))?;
    if is_authorized(user, group) { Ok(()) } else { Err(format_rejection(user, group)) }
}

pub(crate) fn format_rejection(user: Uid, group: Option<u32>) -> String {
    let own_user = geteuid();
    match group {
        Some(group) => format!("uid {user} is neither uid {own_user} nor in group {group}"),
        None => format!("uid {user} is not uid {own_user}"),
    }
}

fn find_peer_user(connection: &TcpStream) -> io::Result<Uid> {
    let peer_address = socket_table::canonicalize_address(connection.peer_addr()?);
    let own_address = socket_table::canonicalize_address(connection.local_addr()?);
    for _ in 0..LOOKUP_ATTEMPTS {
        let peer_socket = socket_table::read_open_sockets()?.into_iter().find(|socket| {
            socket.state != SocketState::Listening
                && (socket.local_address, socket.remote_address) == (peer_address, own_address)
        });
        if let Some(socket) = peer_socket {
            return Ok(socket.owner);
        }
    }
    Err(io::Error::other(format!("no open socket on this machine has the address {peer_address}")))
}

/// Whether `user` is this process's effective user, or a member of `group`.
pub(crate) fn is_authorized(user: Uid, group: Option<u32>) -> bool {
    let is_member = |group| is_listed_in_group(user, group) || has_process_in_group(user, group);
    !may_be_unmapped(user) && (user == geteuid() || group.map(Gid::from_raw).is_some_and(is_member))
}

/// In a user namespace, the kernel reports every user without a mapping as the overflow uid.
fn may_be_unmapped(user: Uid) -> bool {
    let read_fields = |path| -> Vec<u32> {
        let text = fs::read_to_string(path).unwrap_or_default();
        text.split_whitespace().filter_map(|field| field.parse().ok()).collect()
    };
    let overflow_uid = read_fields("/proc/sys/kernel/overflowuid").pop().unwrap_or(65_534);
    user.as_raw() == overflow_uid && read_fields("/proc/self/uid_map") != [0, 0, u32::MAX]
}

fn is_listed_in_group(user: Uid, group: Gid) -> bool {
    let list_groups = || {
        let entry = User::from_uid(user).ok()??;
        getgrouplist(&CString::new(entry.name).ok()?, entry.gid).ok()
    };
    list_groups().is_some_and(|groups| groups.contains(&group))
}

/// Containers and service managers give processes groups that the user database does not list.
fn has_process_in_group(user: Uid, group: Gid) -> bool {
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.any(|process| {
        let status = fs::read(process.path().join("status")).unwrap_or_default();
        is_status_of_member(&String::from_utf8_lossy(&status), user, group)
    })
}

/// A set-user-ID or set-group-ID program does not count: its caller does not control it.
fn is_status_of_member(status: &str, user: Uid, group: Gid) -> bool {
    let parse_ids = |key| -> Vec<u32> {
        let fields = status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        fields.split_whitespace().filter_map(|field| field.parse().ok()).collect()
    };
    parse_ids("Uid:") == [user.as_raw(); 4]
        && (parse_ids("Gid:") == [group.as_raw(); 4]
            || parse_ids("Groups:").contains(&group.as_raw()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::TcpListener;

    #[test]
    fn peer_that_has_closed_its_socket_is_not_authorized() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (connection, _) = listener.accept().unwrap();
        assert_eq!(authorize_peer(&connection, None), Ok(()));
        // The kernel reports some closed sockets as root's.
        drop(client);
        let error = authorize_peer(&connection, None).unwrap_err();
        assert!(error.contains("cannot be determined"), "{error}");
    }

    #[test]
    fn only_real_and_supplementary_groups_make_a_member() {
        let is_member = |uids: &str, gids: &str, groups: &str| {
            let status =
                format!("Name:\tUid: 7 7 7 7\nUid:\t{uids}\nGid:\t{gids}\nGroups:\t{groups}\n");
            is_status_of_member(&status, Uid::from_raw(7), Gid::from_raw(9))
        };
        assert!(is_member("7 7 7 7", "9 9 9 9", ""));
        assert!(is_member("7 7 7 7", "1 1 1 1", "5 9"));
        assert!(!is_member("7 7 7 7", "1 9 9 9", "99"));
        assert!(!is_member("7 0 0 0", "9 9 9 9", "9"));
        assert!(!is_member("8 8 8 8", "9 9 9 9", "9"));
    }
}
