//! `[[host]]` and `[network]`: the machines of a rig, and what runs on which.

use super::Rig;
use super::faults::{Faults, Place};
use super::keys::{Federate, address, some_duration};
use super::rules;
use crate::exit::BadInput;
use pacer_net::Guard;
use pacer_net::link::wire::{FIRST, limits};
use serde::Deserialize;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

const SEATS: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [[host]]")]
pub struct Host {
    pub name: String,
    #[serde(deserialize_with = "address")]
    pub address: SocketAddr,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [network]")]
pub struct Network {
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    password_file: Option<PathBuf>,
    #[serde(default)]
    trusted_network: bool,
    #[serde(default, deserialize_with = "some_duration")]
    timeout: Option<Duration>,
}

/// The hosts of a rig, as seen from one of them.
pub struct Hosts {
    /// Empty if the rig names none.
    pub list: Vec<Host>,
    /// The one whose programs, files and CPUs are checked. Without a list, that is the first.
    pub here: Option<usize>,
    pub guard: Guard,
    #[cfg_attr(not(feature = "zenoh"), expect(dead_code))]
    pub timeout: Duration,
}

impl Hosts {
    /// Checks the tables, for the host called `here` if that is given.
    pub(super) fn new(
        (list, network): (Vec<Host>, Option<Network>),
        here: Option<&str>,
        folder: &Path,
        root: &Place<'_>,
        faults: &mut Faults<'_>,
    ) -> Result<Self, BadInput> {
        let at = root.key("network");
        if network.is_some() && list.is_empty() {
            faults.warn(&at, "[network] has no effect without a [[host]]");
        }
        let Network { certificate, key, password_file, trusted_network, timeout } =
            network.unwrap_or_default();
        let timeout = timeout.unwrap_or(TIMEOUT);
        let range = "`timeout` must be from \"200ms\" to \"1h\"";
        faults.require(limits::TIMEOUTS.contains(&timeout), &at.key("timeout"), range);
        let guard =
            crate::serve::guard(folder, [&certificate, &key], &password_file, trusted_network);
        let guard = faults.take(&at, guard);
        let mut hosts =
            Self { here: None, list, guard: guard.clone().unwrap_or_default(), timeout };
        hosts.here = match here {
            Some(name) => {
                Some(hosts.find(name).map_err(|cause| BadInput(format!("--host: {cause}")))?)
            }
            None => (hosts.list.len() < 2).then_some(FIRST),
        };
        hosts.check_list(&root.key("host"), guard.is_some(), faults);
        if let Some(own) = hosts.here.filter(|_| hosts.are_several()) {
            faults.take(&at.key("certificate"), hosts.guard.identifies(hosts.list[own].address));
        }
        Ok(hosts)
    }

    fn check_list(&self, list: &Place<'_>, has_guard: bool, faults: &mut Faults<'_>) {
        let most = format!("a rig may have {} hosts", limits::HOSTS);
        faults.require(self.list.len() <= limits::HOSTS, &list.item(limits::HOSTS), most);
        let is_loopback = |host: &Host| host.address.ip().to_canonical().is_loopback();
        for (index, host) in self.list.iter().enumerate().take(limits::HOSTS) {
            let (name, at) = (list.item(index).key("name"), list.item(index).key("address"));
            let (earlier, address) = (&self.list[..index], host.address);
            rules::name(&host.name, &name, faults);
            faults.require(host.name.len() <= 64, &name, "a host's name may have 64 bytes");
            let twice = format!("an earlier host is also named {:?}", host.name);
            faults.require(earlier.iter().all(|one| one.name != host.name), &name, twice);
            let twice = "an earlier host has the same address and port";
            faults.require(earlier.iter().all(|one| one.address != address), &at, twice);
            let ip = address.ip();
            if ip.is_unspecified() || ip.is_multicast() || address.port() == 0 {
                faults.error(&at, "give the address and port at which the others reach this host");
            } else if is_loopback(host) != is_loopback(&self.list[FIRST]) {
                faults.error(&at, "either all hosts are on loopback, or none is");
            } else if has_guard && earlier.is_empty() {
                faults.take(
                    &at,
                    self.guard.covers(address).map_err(|cause| format!("{cause}, in [network]")),
                );
            }
        }
    }

    /// Checks `[serve]`, and gives it to the first host, which alone has its files.
    pub(super) fn server(
        &self,
        serve: &crate::serve::Args,
        folder: &Path,
        at: &Place<'_>,
        faults: &mut Faults<'_>,
    ) -> Option<pacer_net::Config> {
        if self.is_here(&None) {
            let mut config = faults.take(at, serve.config(folder))?;
            config.guard.group = self.guard.group;
            return Some(config);
        }
        faults.take(at, serve.check_exposure());
        None
    }

    pub fn are_several(&self) -> bool {
        self.list.len() > 1
    }

    /// The hosts' names, in words.
    pub fn names(&self) -> String {
        Vec::from_iter(self.list.iter().map(|host| format!("{:?}", host.name))).join(", ")
    }

    fn find(&self, name: &str) -> Result<usize, String> {
        self.list.iter().position(|host| host.name == name).ok_or_else(|| match self.list.len() {
            0 => format!("the rig has no [[host]], so none is named {name:?}"),
            _ => format!("no host is named {name:?}; the rig has {}", self.names()),
        })
    }

    /// The number of the host that a `host` key names. None is the first.
    pub fn number(&self, host: &Option<String>) -> Result<usize, String> {
        host.as_ref().map_or(Ok(FIRST), |name| self.find(name))
    }

    /// Whether a `host` key names this one.
    pub fn is_here(&self, host: &Option<String>) -> bool {
        self.number(host).is_ok_and(|host| Some(host) == self.here)
    }

    /// The hosts share a federation's seats evenly. `pacer run` needs one, and one is kept free.
    pub(super) fn check_room(
        &self,
        federates: &[Federate],
        list: &Place<'_>,
        faults: &mut Faults<'_>,
    ) {
        let (hosts, most) = (self.list.len(), (SEATS / self.list.len().max(1)).saturating_sub(2));
        for (index, host) in self.list.iter().enumerate().take(limits::HOSTS) {
            let count = federates.iter().filter(|one| self.number(&one.host) == Ok(index)).count();
            let cause = format!(
                "each of {hosts} hosts may have {most} federates, and {} has {count}",
                host.name
            );
            faults.require(count <= most, &list.item(index), cause);
        }
    }
}

impl Rig {
    /// The number of the host that a federate runs on.
    pub fn host(&self, federate: &Federate) -> usize {
        self.hosts.number(&federate.host).expect("the rig has passed its checks")
    }
}
