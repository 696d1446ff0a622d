//! Rigs on several hosts.

mod checking;
#[cfg(feature = "zenoh")]
mod devices;
#[cfg(feature = "zenoh")]
mod namespaces;
#[cfg(feature = "zenoh")]
mod running;
#[cfg(feature = "zenoh")]
mod signals;
#[cfg(feature = "zenoh")]
mod verdict;

use crate::bridges::device::own_address;
use crate::harness::Rig;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// `[[host]]`s on loopback, with a timeout that a busy machine keeps.
fn hosts(count: usize, network: &str) -> String {
    let host = |name| format!("[[host]]\nname = '{name}'\naddress = '{}'\n", own_address());
    format!(
        "\n{}[network]\ntimeout = '20s'\n{network}\n",
        String::from_iter(NAMES[..count].iter().map(host))
    )
}

/// The same rig for each host, in a folder and with shared memory of its own.
fn copies<const N: usize>(rest: &str) -> [Rig; N] {
    std::array::from_fn(|_| Rig::new(rest))
}

#[cfg(feature = "zenoh")]
fn start(rigs: &[Rig], host: usize, arguments: &[&str]) -> crate::harness::Running {
    rigs[host].start(&[&["--host", NAMES[host]], arguments].concat())
}
