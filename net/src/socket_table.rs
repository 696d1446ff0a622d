//! The kernel's table of TCP sockets in this network namespace, as proc_net(5) describes it.

use nix::unistd::Uid;
use std::net::{IpAddr, SocketAddr};
use std::{fs, io};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SocketState {
    Established,
    Listening,
    Other,
}

/// A socket that some process has open. IPv4-mapped addresses are given as IPv4.
#[derive(Debug, PartialEq)]
pub(crate) struct OpenSocket {
    pub local_address: SocketAddr,
    pub remote_address: SocketAddr,
    pub state: SocketState,
    pub owner: Uid,
}

/// Removes the IPv4 mapping, the flow label and the scope, so that equal endpoints compare equal.
pub(crate) fn canonicalize_address(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

pub(crate) fn read_open_sockets() -> io::Result<Vec<OpenSocket>> {
    let ipv4_table = fs::read_to_string("/proc/thread-self/net/tcp")?;
    let ipv6_table = match fs::read_to_string("/proc/thread-self/net/tcp6") {
        // The kernel has no IPv6.
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        table => table?,
    };
    Ok(ipv4_table.lines().chain(ipv6_table.lines()).filter_map(parse_row).collect())
}

/// `None` for the heading, and for a socket with inode 0: that is closed or not yet accepted, and
/// its uid can read 0 whoever created it.
fn parse_row(row: &str) -> Option<OpenSocket> {
    let fields = Vec::from_iter(row.split_whitespace());
    let &[_, local_address, remote_address, state, _, _, _, owner, _, inode, ..] = &fields[..]
    else {
        return None;
    };
    let socket = OpenSocket {
        local_address: parse_address(local_address)?,
        remote_address: parse_address(remote_address)?,
        state: match state {
            "01" => SocketState::Established,
            "0A" => SocketState::Listening,
            _ => SocketState::Other,
        },
        owner: Uid::from_raw(owner.parse().ok()?),
    };
    (inode != "0").then_some(socket)
}

/// The IP address is printed as 32-bit words in the machine's byte order.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut octets = Vec::new();
    for start in (0..words.len()).step_by(8) {
        octets.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(octets) {
        Ok(octets) => IpAddr::from(octets),
        Err(octets) => IpAddr::from(<[u8; 16]>::try_from(octets).ok()?),
    };
    Some(canonicalize_address(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?)))
}
