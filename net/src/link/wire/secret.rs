//! The random password of hosts on loopback that have no configured one.
//!
//! Each host serves it to authorized users on an abstract Unix socket that is named after the
//! host's address. Such a socket has the scope of loopback, which is the network namespace, and the
//! kernel removes it with its process. A host that finds no other host generates the secret.

use super::limits::GREETING;
use crate::local_users::is_authorized;
use nix::sys::socket::{Shutdown, getsockopt, shutdown, sockopt::PeerCredentials};
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener, UnixStream};
use std::thread;
use std::time::{Duration, Instant};

const RETRY_INTERVAL: Duration = Duration::from_millis(5);

type Secret = [u8; 32];

/// Serves the secret until it is dropped.
pub(super) struct SharedSecret {
    listener: UnixListener,
    pub password: String,
}

impl SharedSecret {
    /// `addresses` are those of all hosts, and `local_index` is this host's index in them.
    pub fn acquire(
        addresses: &[SocketAddr],
        local_index: usize,
        group: Option<u32>,
    ) -> io::Result<Self> {
        // Otherwise two hosts that start together would each generate a secret.
        let _lock = bind_socket(&format!("pacer-link-lock/{}", addresses[0]))?;
        let received = addresses.iter().find_map(|&host| request_secret(host, group).transpose());
        let secret = received.unwrap_or_else(generate_secret)?;
        let listener = bind_socket(&format_socket_name(addresses[local_index]))?;
        let thread_listener = listener.try_clone()?;
        thread::Builder::new()
            .name("pacer-secret".into())
            .spawn(move || serve_secret(&thread_listener, &secret, group))?;
        Ok(Self { listener, password: secret.iter().map(|byte| format!("{byte:02x}")).collect() })
    }
}

impl Drop for SharedSecret {
    fn drop(&mut self) {
        _ = shutdown(self.listener.as_raw_fd(), Shutdown::Both);
    }
}

fn format_socket_name(host_address: SocketAddr) -> String {
    format!("pacer-link/{host_address}")
}

fn generate_secret() -> io::Result<Secret> {
    let mut secret = Secret::default();
    getrandom::fill(&mut secret).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(secret)
}

/// Waits while another socket has the name.
fn bind_socket(name: &str) -> io::Result<UnixListener> {
    let (address, start) = (net::SocketAddr::from_abstract_name(name)?, Instant::now());
    loop {
        match UnixListener::bind_addr(&address) {
            Ok(listener) => return Ok(listener),
            Err(error) if error.kind() == ErrorKind::AddrInUse && start.elapsed() < GREETING => {
                thread::sleep(RETRY_INTERVAL);
            }
            Err(cause) => {
                let remedy = "set `password_file` in [network]";
                let message = format!("cannot bind the Unix socket @{name}: {cause}; {remedy}");
                return Err(io::Error::other(message));
            }
        }
    }
}

fn is_peer_authorized(connection: &UnixStream, group: Option<u32>) -> bool {
    let credentials = getsockopt(connection, PeerCredentials);
    credentials.is_ok_and(|credentials| is_authorized(credentials.uid().into(), group))
}

/// `None` if the host is not running, or if either user does not authorize the other.
fn request_secret(host_address: SocketAddr, group: Option<u32>) -> io::Result<Option<Secret>> {
    let address = net::SocketAddr::from_abstract_name(format_socket_name(host_address))?;
    let mut connection = match UnixStream::connect_addr(&address) {
        Ok(connection) if is_peer_authorized(&connection, group) => connection,
        Err(error) if error.kind() != ErrorKind::ConnectionRefused => return Err(error),
        _ => return Ok(None),
    };
    connection.set_read_timeout(Some(GREETING))?;
    let mut secret = Secret::default();
    match connection.read_exact(&mut secret) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(io::Error::other(format!(
            "the host at {host_address} has not answered within {GREETING:?}; continue or end its process"
        ))),
        result => Ok(result.ok().map(|()| secret)),
    }
}

fn serve_secret(listener: &UnixListener, secret: &Secret, group: Option<u32>) {
    for connection in listener.incoming() {
        match connection {
            Ok(mut connection) if is_peer_authorized(&connection, group) => {
                _ = connection.write_all(secret);
            }
            Ok(_) => {}
            // The listener is shut down.
            Err(error) if error.kind() == ErrorKind::InvalidInput => return,
            Err(_) => thread::sleep(RETRY_INTERVAL),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Addresses that no other process uses. They only name Unix sockets.
    fn create_addresses(first_port: u16) -> [SocketAddr; 4] {
        let [_, high, middle, low] = std::process::id().to_be_bytes();
        [0, 1, 2, 3].map(|index| ([127, high | 0x80, middle, low], first_port + index).into())
    }

    #[test]
    fn hosts_that_start_together_have_one_secret() {
        let addresses = create_addresses(100);
        let threads = [0, 1, 2, 3]
            .map(|index| thread::spawn(move || SharedSecret::acquire(&addresses, index, None)));
        let secrets = threads.map(|thread| thread.join().unwrap().unwrap());
        assert_eq!(secrets[0].password.len(), 64);
        assert!(secrets.iter().all(|secret| secret.password == secrets[0].password));
    }

    #[test]
    fn secret_lasts_as_long_as_any_host_of_its_rig() {
        let addresses = create_addresses(200);
        let acquire_secret = |index| SharedSecret::acquire(&addresses, index, None).unwrap();
        let (creator, receiver) = (acquire_secret(2), acquire_secret(0));
        let password = creator.password.clone();
        drop(creator);
        assert_eq!(acquire_secret(2).password, password);
        let other_rig = SharedSecret::acquire(&create_addresses(300), 0, None).unwrap();
        assert_ne!(other_rig.password, password);
        drop(receiver);
        assert_ne!(acquire_secret(0).password, password);
    }
}
