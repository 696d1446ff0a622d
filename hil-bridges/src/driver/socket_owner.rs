//! Finds out from `/proc` whether one process has two UDP sockets.

use super::sender_filter::matches_host;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

/// Parses a `local_address` of `/proc/net/udp`, whose IP address is in native-endian 32-bit words.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(octets) => IpAddr::from(octets),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}

/// The sockets in `table` that are bound to `address`, as the links in `/proc/PID/fd` name them.
fn find_sockets(table: &str, address: SocketAddr) -> Vec<PathBuf> {
    let parse_row = |row: &str| {
        let mut columns = row.split_whitespace();
        let (bound, inode) = (parse_address(columns.nth(1)?)?, columns.nth(7)?);
        (bound.port() == address.port() && matches_host(bound.ip(), address.ip()))
            .then(|| format!("socket:[{inode}]").into())
    };
    table.lines().filter_map(parse_row).collect()
}

/// The entries of `directory`, or none if it cannot be read.
fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a process that this user may inspect has sockets at both `addresses`. This reads the
/// descriptors of every process, so it must not run on a real-time thread.
pub fn has_common_owner(addresses: [SocketAddr; 2]) -> bool {
    let read_table = |path| fs::read_to_string(path).unwrap_or_default();
    let table = ["/proc/net/udp", "/proc/net/udp6"].map(read_table).concat();
    let sockets = addresses.map(|address| find_sockets(&table, address));
    let has_both = |process: PathBuf| {
        let targets: Vec<_> = list_entries(&process.join("fd")).flat_map(fs::read_link).collect();
        sockets.iter().all(|names| names.iter().any(|name| targets.contains(name)))
    };
    !sockets.iter().any(Vec::is_empty) && list_entries(Path::new("/proc")).any(has_both)
}
