//! Decides which source addresses may send to a UDP bridge.

use super::socket_owner::has_common_owner;
use crate::Nanos;
use crate::time::SECOND;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::thread;

/// The number of rejected senders that are remembered.
const MAX_REJECTED_COUNT: usize = 64;

/// The time before the process of a rejected sender is looked up again, as it may bind `send_to` late.
const LOOKUP_INTERVAL: Nanos = SECOND;

/// The sender that is adopted as the device without being listed.
#[derive(Clone, Copy)]
pub enum Adoption {
    None,
    FirstSender,
    /// The first sender on the host of this address, until the address itself sends.
    FirstPortOf(SocketAddr),
    /// The first sender in the process that is bound to this address, until the address itself sends.
    FirstSocketOf(SocketAddr),
}

#[derive(Clone, Copy)]
struct Sender {
    address: SocketAddr,
    seen_at: Nanos,
}

struct RejectedSender {
    address: SocketAddr,
    first_seen_at: Nanos,
    next_lookup_at: Nanos,
}

pub struct SenderFilter {
    /// Port 0 matches any port, and an unspecified IP address any host.
    listed: Vec<SocketAddr>,
    adoption: Adoption,
    /// The adopted sender, and the time of its latest datagram.
    adopted: Option<Sender>,
    rejected: VecDeque<RejectedSender>,
    /// The result of the thread that finds out whether the undecided sender is in the device's process.
    lookup: Option<Receiver<bool>>,
    /// The silence after which the device may have restarted with another source port.
    restart_silence: Nanos,
}

/// Replaces an IPv4-mapped address, as a dual-stack socket reports it, with the IPv4 address.
pub fn canonicalize_address(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// Whether `host` is `pattern`, or `pattern` is the unspecified address.
pub fn matches_host(pattern: IpAddr, host: IpAddr) -> bool {
    pattern.is_unspecified() || pattern == host
}

/// Whether a socket of this machine is bound to `address`.
fn is_bound(address: SocketAddr) -> bool {
    UdpSocket::bind(address).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}

impl SenderFilter {
    pub fn new(listed: Vec<SocketAddr>, adoption: Adoption, restart_silence: Nanos) -> Self {
        let rejected = VecDeque::with_capacity(MAX_REJECTED_COUNT);
        Self { listed, adoption, adopted: None, rejected, lookup: None, restart_silence }
    }

    /// Returns whether a datagram from `address` is accepted. A sender is adopted only with a
    /// datagram that `is_valid`, so that a stray one cannot lock the device out.
    ///
    /// After `None`, the sender's process is being looked up: call this again with the same datagram.
    pub fn check_sender(
        &mut self,
        address: SocketAddr,
        now: Nanos,
        is_valid: impl FnOnce() -> bool,
    ) -> Option<bool> {
        if let Adoption::FirstPortOf(peer) | Adoption::FirstSocketOf(peer) = self.adoption
            && peer == address
        {
            (self.adoption, self.adopted) = (Adoption::None, None);
        }
        if self.is_listed(address) {
            return Some(true);
        }
        let is_adopted = self.adopted.is_some_and(|sender| sender.address == address);
        let is_candidate = !is_adopted && (self.lookup.is_some() || self.can_adopt(address, now));
        if is_adopted || is_candidate && self.check_owner(address, now)? {
            if is_adopted || is_valid() {
                self.adopted = Some(Sender { address, seen_at: now });
            }
            return Some(true);
        }
        self.record_rejected(address, now);
        Some(false)
    }

    fn record_rejected(&mut self, address: SocketAddr, now: Nanos) -> &mut RejectedSender {
        if let Some(index) = self.rejected.iter().position(|sender| sender.address == address) {
            return &mut self.rejected[index];
        }
        if self.rejected.len() == MAX_REJECTED_COUNT {
            self.rejected.pop_front();
        }
        let sender = RejectedSender { address, first_seen_at: now, next_lookup_at: 0 };
        self.rejected.push_back_mut(sender)
    }

    /// Whether the process that sends from `address` may be the device; `None` until that is known.
    fn check_owner(&mut self, address: SocketAddr, now: Nanos) -> Option<bool> {
        let Adoption::FirstSocketOf(peer) = self.adoption else { return Some(true) };
        if self.lookup.is_none() {
            let is_known =
                |sender: &RejectedSender| sender.address == address && now < sender.next_lookup_at;
            if self.rejected.iter().any(is_known) {
                return Some(false);
            }
            let (result_sender, result) = sync_channel(1);
            // The thread has normal priority (`SCHED_RESET_ON_FORK`). If it cannot start, the
            // channel is disconnected.
            let _ = thread::Builder::new()
                .stack_size(256 << 10)
                .spawn(move || result_sender.send(has_common_owner([peer, address])));
            self.lookup = Some(result);
        }
        let is_owner = match self.lookup.as_ref()?.try_recv() {
            Err(TryRecvError::Empty) => return None,
            result => result.unwrap_or(false),
        };
        self.lookup = None;
        if !is_owner {
            self.record_rejected(address, now).next_lookup_at = now + LOOKUP_INTERVAL;
        }
        Some(is_owner)
    }

    fn is_listed(&self, address: SocketAddr) -> bool {
        self.listed.iter().any(|entry| {
            matches_host(entry.ip(), address.ip()) && [0, address.port()].contains(&entry.port())
        })
    }

    fn can_adopt(&self, address: SocketAddr, now: Nanos) -> bool {
        let Some(previous) = self.adopted else {
            return match self.adoption {
                Adoption::None => false,
                Adoption::FirstSender => true,
                Adoption::FirstPortOf(peer) => peer.ip() == address.ip(),
                Adoption::FirstSocketOf(peer) => {
                    peer.ip() == address.ip() || address.ip().is_loopback()
                }
            };
        };
        // A program that sent while the device did is not that device after a restart.
        let was_concurrent = |sender: &RejectedSender| {
            sender.address == address && sender.first_seen_at < previous.seen_at
        };
        previous.address.ip() == address.ip()
            && now.saturating_sub(previous.seen_at) > self.restart_silence
            && !self.rejected.iter().any(was_concurrent)
            && !is_bound(previous.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_device_may_send_from_one_other_port_until_its_own_is_heard() {
        let address = |text: &str| text.parse::<SocketAddr>().unwrap();
        let peer = address("192.0.2.1:9000");
        let mut filter = SenderFilter::new(vec![peer], Adoption::FirstPortOf(peer), Nanos::MAX);
        let mut check = |text| filter.check_sender(address(text), 1, || true).unwrap();
        assert!(!check("192.0.2.2:9000"));
        assert!(check("192.0.2.1:40000"));
        assert!(!check("192.0.2.1:40001"));
        assert!(check("192.0.2.1:9000"));
        assert!(!check("192.0.2.1:40000"));
    }
}
