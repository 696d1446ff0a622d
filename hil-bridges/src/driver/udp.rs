//! One frame in each datagram.

use super::sender_filter::{Adoption, SenderFilter, canonicalize_address};
use super::{BURST, Driver, Sink, context, resolve};
use crate::layout::{Layout, Reject};
use crate::time::MILLISECOND;
use crate::{Bridge, NEVER, Nanos, os};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, SockaddrStorage, sockopt};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

/// The senders that a UDP bridge accepts besides the one at `send_to`.
#[derive(Clone, Debug, Default)]
pub struct AcceptedSenders {
    /// The entries of `accept_from`, each as `host:port`. Port 0 stands for any port.
    pub listed: Vec<String>,
    /// Whether the device is known to send from another port than that of `send_to`.
    pub has_ephemeral_port: bool,
}

pub struct Udp {
    listener: Option<UdpSocket>,
    sender: Option<(UdpSocket, SocketAddr)>,
    reception: Reception,
    buffer: Vec<u8>,
    deferred: Option<DeferredDatagram>,
}

/// The datagram in `buffer`, while its sender is looked up. Later ones wait in the socket.
#[derive(Clone, Copy)]
struct DeferredDatagram {
    length: usize,
    source: SocketAddr,
    retry_at: Nanos,
}

enum Reception {
    /// Datagrams are read and discarded.
    Discard,
    Inputs {
        filter: Box<SenderFilter>,
        layouts: Vec<Layout>,
        /// The source of this bridge's broadcasts, which it receives too.
        local_source: Option<SocketAddr>,
    },
    /// The device sends nothing, so ICMP errors alone show that it is absent. The sending socket
    /// is connected, to receive them.
    Errors { was_refused: bool },
}

impl Reception {
    fn select_socket<'a>(
        &self,
        listener: &'a Option<UdpSocket>,
        sender: &'a Option<(UdpSocket, SocketAddr)>,
    ) -> Option<&'a UdpSocket> {
        match self {
            Self::Errors { .. } => sender.as_ref().map(|(socket, _)| socket),
            _ => listener.as_ref(),
        }
    }

    /// Records the ICMP error of an earlier datagram, which fails whichever call comes next.
    fn catch_refusal<T>(&mut self, result: io::Result<Option<T>>) -> io::Result<Option<T>> {
        match (self, result) {
            (Self::Errors { was_refused }, Err(error))
                if error.kind() == ErrorKind::ConnectionRefused =>
            {
                *was_refused = true;
                Ok(None)
            }
            (_, result) => result,
        }
    }

    /// Returns false if the sender is undecided, so that the datagram must be handled again.
    fn handle_datagram(
        &mut self,
        frame: &[u8],
        source: SocketAddr,
        now: Nanos,
        sink: &mut dyn Sink,
    ) -> bool {
        let Self::Inputs { filter, layouts, local_source } = self else { return true };
        let source = canonicalize_address(source);
        if *local_source == Some(source) {
            return true;
        }
        let is_valid = || layouts.iter().any(|layout| layout.check(frame).is_ok());
        match filter.check_sender(source, now, is_valid) {
            Some(true) => sink.frame(0, frame),
            Some(false) => sink.reject(Reject::Sender(source)),
            None => return false,
        }
        true
    }
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket =
        UdpSocket::bind(address).map_err(context(format!("cannot listen on {address}")))?;
    configure(socket)
}

/// Binds a port that a stopped bridge may still have.
fn bind_beside(address: SocketAddr) -> io::Result<UdpSocket> {
    let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
    let socket = socket::socket(family, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    socket::setsockopt(&socket, sockopt::ReuseAddr, &true)?;
    socket::bind(socket.as_raw_fd(), &SockaddrStorage::from(address))?;
    configure(socket.into())
}

fn configure(socket: UdpSocket) -> io::Result<UdpSocket> {
    socket.set_nonblocking(true)?;
    socket.set_broadcast(true)?;
    Ok(socket)
}

/// Whether a socket bound to `local` can send to `peer`.
fn reaches(local: SocketAddr, peer: SocketAddr) -> bool {
    local.is_ipv4() == peer.is_ipv4() && (!local.ip().is_loopback() || peer.ip().is_loopback())
}

fn wildcard_address(peer: SocketAddr) -> SocketAddr {
    let ip: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    SocketAddr::new(ip, 0)
}

/// How the kernel routes datagrams to a peer.
enum Route {
    /// To a program on this machine, at this address.
    Local(SocketAddr),
    Remote,
    /// To a broadcast or multicast address, from this address.
    Group(IpAddr),
}

/// Connecting a UDP socket looks the route up, and sends nothing.
fn find_route(peer: SocketAddr) -> io::Result<Route> {
    let socket = UdpSocket::bind(wildcard_address(peer))?;
    let is_broadcast =
        socket.connect(peer).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    socket.set_broadcast(true)?;
    socket.connect(peer).map_err(context(format!("cannot reach {peer}")))?;
    let (source_ip, destination) = (socket.local_addr()?.ip(), socket.peer_addr()?);
    Ok(if is_broadcast || peer.ip().is_multicast() {
        Route::Group(source_ip)
    } else if destination.ip().is_loopback() || destination.ip() == source_ip {
        Route::Local(canonicalize_address(destination))
    } else {
        Route::Remote
    })
}

impl Udp {
    pub fn open(
        listen: Option<&str>,
        send_to: Option<&str>,
        senders: &AcceptedSenders,
        bridge: &Bridge,
    ) -> io::Result<Self> {
        let listener = listen.map(|address| bind(resolve(address)?)).transpose()?;
        if let Some(listener) = listener.as_ref().filter(|_| send_to.is_some()) {
            // Set after binding, this lets `bind_beside` in, and still keeps another rig out.
            socket::setsockopt(listener, sockopt::ReuseAddr, &true)?;
        }
        let mut udp = Self::with(listener, send_to)?;
        if !bridge.incoming.is_empty() {
            udp.reception = udp.configure_inputs(senders, bridge)?;
        } else if let Some((socket, peer)) = &udp.sender
            && bridge.actuates()
            && !bridge.optional
        {
            socket.connect(peer).map_err(context(format!("cannot reach {peer}")))?;
            udp.reception = Reception::Errors { was_refused: false };
        }
        Ok(udp)
    }

    fn configure_inputs(
        &self,
        senders: &AcceptedSenders,
        bridge: &Bridge,
    ) -> io::Result<Reception> {
        let listed = senders.listed.iter().map(|entry| resolve(entry).map(canonicalize_address));
        let mut listed = listed.collect::<io::Result<Vec<_>>>()?;
        let mut adoption = if listed.is_empty() { Adoption::FirstSender } else { Adoption::None };
        let mut local_source = None;
        if let Some((socket, peer)) = &self.sender {
            match find_route(*peer)? {
                Route::Group(source_ip) => {
                    let bound = socket.local_addr()?;
                    let ip = if bound.ip().is_unspecified() { source_ip } else { bound.ip() };
                    local_source = Some(SocketAddr::new(ip, bound.port()));
                }
                // Every program on this machine has the same IP address, so that identifies none.
                Route::Local(address) => {
                    if senders.has_ephemeral_port {
                        adoption = Adoption::FirstPortOf(address);
                    } else if listed.is_empty() {
                        adoption = Adoption::FirstSocketOf(address);
                    }
                    listed.push(address);
                }
                Route::Remote => {
                    listed.push(canonicalize_address(*peer));
                    adoption = Adoption::FirstPortOf(canonicalize_address(*peer));
                }
            }
        }
        // The inputs go stale, and the outputs are disarmed, before the sender can change.
        let timeouts = bridge.incoming.iter().map(|message| message.timeout);
        let restart_silence = timeouts.filter(|timeout| *timeout != NEVER).min();
        Ok(Reception::Inputs {
            filter: Box::new(SenderFilter::new(
                listed,
                adoption,
                restart_silence.unwrap_or(bridge.policy.timeout),
            )),
            layouts: bridge.incoming.iter().map(|message| message.layout.clone()).collect(),
            local_source,
        })
    }

    /// Sends from the usual port if it can, as a device may accept commands from that one alone.
    pub fn open_to_send(listen: Option<&str>, send_to: Option<&str>) -> io::Result<Self> {
        let bind_listener = |address| resolve(address).and_then(bind_beside).ok();
        Self::with(listen.and_then(bind_listener), send_to)
    }

    fn with(listener: Option<UdpSocket>, send_to: Option<&str>) -> io::Result<Self> {
        let sender = |peer: &str| -> io::Result<_> {
            let peer = resolve(peer)?;
            let socket = match &listener {
                // A device that answers the sender then reaches the listener.
                Some(listener) if reaches(listener.local_addr()?, peer) => listener.try_clone()?,
                _ => bind(wildcard_address(peer))?,
            };
            Ok((socket, peer))
        };
        let sender = send_to.map(sender).transpose()?;
        Ok(Self {
            listener,
            sender,
            reception: Reception::Discard,
            buffer: vec![0; 1 << 16],
            deferred: None,
        })
    }
}

impl Driver for Udp {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        let socket = self.reception.select_socket(&self.listener, &self.sender);
        socket.filter(|_| self.deferred.is_none()).map(AsFd::as_fd)
    }

    fn deadline(&self) -> Nanos {
        match self.reception {
            Reception::Errors { was_refused: true } => 0,
            _ => self.deferred.map_or(NEVER, |datagram| datagram.retry_at),
        }
    }

    fn receive(&mut self, now: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        let Some(socket) = self.reception.select_socket(&self.listener, &self.sender) else {
            return Ok(());
        };
        for _ in 0..BURST {
            let result = match self.deferred.take() {
                Some(datagram) => Ok(Some((datagram.length, datagram.source))),
                None => os::unless_busy(socket.recv_from(&mut self.buffer)),
            };
            let Some((length, source)) = self.reception.catch_refusal(result)? else { break };
            if !self.reception.handle_datagram(&self.buffer[..length], source, now, sink) {
                self.deferred =
                    Some(DeferredDatagram { length, source, retry_at: now + MILLISECOND });
                break;
            }
        }
        if let (Reception::Errors { was_refused: was_refused @ true }, Some((_, peer))) =
            (&mut self.reception, &self.sender)
        {
            *was_refused = false;
            sink.reject(Reject::Unreachable(*peer));
            sink.unacknowledged();
        }
        Ok(())
    }

    fn send(&mut self, _: u32, frame: &[u8]) -> io::Result<bool> {
        let Some((socket, peer)) = &self.sender else { return Ok(true) };
        let result = os::unless_busy(socket.send_to(frame, peer));
        Ok(self.reception.catch_refusal(result)?.is_some())
    }

    fn is_drained(&mut self) -> io::Result<bool> {
        self.sender.as_ref().map_or(Ok(true), |(socket, _)| os::socket_is_drained(socket))
    }
}
