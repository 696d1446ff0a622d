//! Finds other users' sockets in a link on loopback that has no password.
//!
//! Zenoh does not expose its sockets, so the hosts log in with a [`secret`](super::secret). That
//! login does not authenticate the listener, and one who relays it can log in. So a link also waits
//! until no socket at a host's address is another user's.

use super::Config;
use crate::local_users::{format_rejection, is_authorized};
use crate::socket_table::{self, SocketState};
use std::io;

/// Describes each host whose address has a listener or a connection of an unauthorized user.
pub(super) fn find_unauthorized_sockets(config: &Config) -> io::Result<Vec<String>> {
    let (sockets, group) = (socket_table::read_open_sockets()?, config.guard.group);
    let describe_host = |(name, address): &(String, _)| {
        let address = socket_table::canonicalize_address(*address);
        let socket = sockets.iter().find(|socket| {
            socket.state != SocketState::Other
                && [socket.local_address, socket.remote_address].contains(&address)
                && !is_authorized(socket.owner, group)
        })?;
        let rejection = format_rejection(socket.owner, group);
        Some(format!("{name} (another user has a socket at {address}: {rejection})"))
    };
    Ok(config.hosts.iter().filter_map(describe_host).collect())
}
