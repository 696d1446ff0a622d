//! Listening.

use crate::channel::Channel;
use crate::connection::Sessions;
use crate::{Guard, StartError, limits, lock};
use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How a server runs.
#[derive(Clone)]
pub struct Config {
    /// Where it listens.
    pub listen: SocketAddr,
    /// Who may connect.
    pub guard: Guard,
    /// The only federation that it serves, if not all.
    pub federation: Option<String>,
    /// How long a client has to start a session and to connect, and to go on with a message.
    pub greeting_timeout: Duration,
    /// How long a client may then send nothing. Clients send a heartbeat each minute by default.
    pub silence_timeout: Duration,
    /// How long a session waits to be resumed, before its federate is lost.
    pub resume_timeout: Duration,
    /// Where the federations are.
    pub rti: pacer_rti::Settings,
    /// Is told why a connection ended, unless its client ended it in order. Of clients that
    /// have not connected, it hears once a second at most.
    pub on_fault: fn(SocketAddr, &io::Error),
}

impl Config {
    /// The standard's port for plain TCP, on loopback.
    pub const LOOPBACK: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 15164);

    /// A server on loopback, for this process's user and the group in `rti`.
    pub fn new(rti: pacer_rti::Settings) -> Self {
        Self {
            listen: Self::LOOPBACK,
            guard: Guard { group: rti.group, ..Guard::default() },
            federation: None,
            greeting_timeout: Duration::from_secs(10),
            silence_timeout: Duration::from_secs(180),
            resume_timeout: Duration::from_secs(10),
            rti,
            on_fault: |_, _| {},
        }
    }

    /// Whether a server can start with this, as far as that can be told without listening.
    pub fn check(&self) -> Result<(), StartError> {
        self.load_tls().map(drop)
    }

    fn load_tls(&self) -> Result<Option<Arc<rustls::ServerConfig>>, StartError> {
        self.guard.covers(self.listen)?;
        self.guard.load_tls()
    }
}

/// A running server. Dropping it ends its sessions.
pub struct Server {
    listener: Arc<TcpListener>,
    address: SocketAddr,
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    /// Starts to listen.
    pub fn start(config: Config) -> Result<Self, StartError> {
        let (tls, listen) = (config.load_tls()?, config.listen);
        let start = || {
            let listener = Arc::new(TcpListener::bind(listen)?);
            let (address, theirs) = (listener.local_addr()?, listener.clone());
            let acceptor = std::thread::Builder::new()
                .name("pacer-serve".into())
                .spawn(move || accept(&theirs, tls.as_ref(), &Sessions::new(config)))?;
            Ok(Self { listener, address, acceptor: Some(acceptor) })
        };
        start().map_err(|cause| StartError::Listen(listen, cause))
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // That fails the acceptor's `accept` with EINVAL.
        _ = nix::sys::socket::shutdown(self.listener.as_raw_fd(), nix::sys::socket::Shutdown::Both);
        _ = self.acceptor.take().map(JoinHandle::join);
    }
}

fn accept(listener: &TcpListener, tls: Option<&Arc<rustls::ServerConfig>>, sessions: &Sessions) {
    // Signals are for the program's own threads. Those of the connections inherit this.
    _ = nix::sys::signal::SigSet::all().thread_block();
    let last_report = Mutex::new(None::<Instant>);
    let report = |peer, is_admitted: bool, error: io::Error| {
        // Strangers must not flood the log.
        let is_due = || {
            let mut last = lock(&last_report);
            last.take_if(|last| last.elapsed() > Duration::from_secs(1));
            last.is_none() && last.replace(Instant::now()).is_none()
        };
        if !sessions.is_stopping() && (is_admitted || is_due()) {
            (sessions.config.on_fault)(peer, &error);
        }
    };
    std::thread::scope(|scope| {
        let (mut open, mut strangers) = (Vec::<Weak<Channel>>::new(), VecDeque::new());
        loop {
            let (socket, peer) = match listener.accept() {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => break,
                Err(_) => {
                    std::thread::sleep(Duration::from_millis(10));
                    continue;
                }
            };
            open.retain(|channel| channel.strong_count() > 0);
            make_room(&mut strangers);
            let started = Channel::new(socket, tls).map(Arc::new).and_then(|channel| {
                open.push(Arc::downgrade(&channel));
                strangers.push_back(Arc::downgrade(&channel));
                let serve = move || {
                    let served = sessions.serve(&channel);
                    channel.close();
                    served.unwrap_or_else(|error| report(peer, channel.is_admitted(), error));
                };
                std::thread::Builder::new().name("pacer-session".into()).spawn_scoped(scope, serve)
            });
            _ = started.map_err(|error| report(peer, false, error));
        }
        sessions.stop();
        // Each can still tell its client why.
        for channel in open.iter().filter_map(Weak::upgrade) {
            _ = channel.socket.shutdown(Shutdown::Read);
        }
    });
}

/// Turning the newest away instead would let silent connections keep a federate from resuming.
fn make_room(strangers: &mut VecDeque<Weak<Channel>>) {
    strangers.retain(|channel| channel.upgrade().is_some_and(|channel| !channel.is_admitted()));
    if strangers.len() >= limits::STRANGERS {
        strangers.pop_front().and_then(|oldest| oldest.upgrade()).inspect(|oldest| oldest.close());
    }
}
