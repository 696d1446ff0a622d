//! The wire on Zenoh.

use super::frames::Kind;
use super::greeting::Doorman;
use super::incoming::{Held, Incoming};
use super::loopback;
use super::losses::Event;
use super::offset::Bounds;
use super::outgoing::Outgoing;
use super::secret::SharedSecret;
use super::{BEAT, Listener, Network, Offset, Wire, session};
use crate::{Guard, StartError, lock};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::realtime;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use zenoh::pubsub::Publisher;
use zenoh::{Session, Wait};

/// A host counts as linked after this many beats there and back, which give the first offset.
const ROUND_TRIPS: u64 = 4;

/// One host's view of a mesh.
#[derive(Clone)]
pub struct Config {
    /// The name and address of each host.
    pub hosts: Vec<(String, SocketAddr)>,
    /// Which of them this is.
    pub here: usize,
    /// Who may connect.
    pub guard: Guard,
    /// A silent host is lost within this time.
    pub timeout: Duration,
    /// What all hosts must have alike, such as `("FOM", digest)`.
    pub terms: Vec<(String, String)>,
    /// The `SCHED_FIFO` priority that the wire's threads try for.
    pub priority: Option<u8>,
    /// Is told the name that a refused host gave, and why it was refused.
    pub on_refusal: fn(&str, &str),
}

/// The [`Network`] on Zenoh.
pub struct Mesh {
    shared: Arc<Shared>,
    session: Session,
    watcher: Mutex<Option<JoinHandle<()>>>,
    /// Replaces the password, on loopback without one.
    secret: Option<SharedSecret>,
}

pub(super) struct Shared {
    pub config: Config,
    pub names: Vec<String>,
    /// One for each host. This host's own is not used.
    pub peers: Vec<Peer>,
    pub events: mpsc::Sender<Event>,
    pub bounds: Mutex<Option<Bounds>>,
    pub is_closed: AtomicBool,
    /// Why the mesh cannot be completed.
    failure: OnceLock<String>,
}

#[derive(Default)]
pub(super) struct Peer {
    pub outgoing: Outgoing,
    pub incoming: Mutex<Incoming>,
    pub notes: Mutex<Held>,
    pub loss: Mutex<Option<String>>,
    /// Whether it listens, and yet does not answer.
    pub is_shut: AtomicBool,
    pub is_admitted: AtomicBool,
    /// Whether anything has come since the watcher last looked.
    pub is_heard: AtomicBool,
    /// Whether it has sent its last frame, or its connection has closed.
    pub has_parted: AtomicBool,
    pub round_trips: AtomicU64,
}

impl Peer {
    pub fn is_linked(&self) -> bool {
        self.round_trips.load(Relaxed) >= ROUND_TRIPS
    }
}

impl Shared {
    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let here = self.config.here;
        (0..self.peers.len()).filter(move |&host| host != here)
    }

    pub fn fail(&self, cause: String) {
        _ = self.failure.set(cause);
    }

    pub fn raise_priority(&self) {
        // Whoever starts a rig has already reported a refusal.
        _ = self.config.priority.map(realtime::set_fifo);
    }

    /// Starts to send to a host that was admitted.
    pub fn connect(
        self: &Arc<Self>,
        host: usize,
        publisher: Publisher<'static>,
    ) -> zenoh::Result<()> {
        let shared = self.clone();
        let on_change = move |status: zenoh::matching::MatchingStatus| {
            if !status.matching() {
                shared.peers[host].has_parted.store(true, Relaxed);
                shared.cut(host, "its connection has closed");
            }
        };
        publisher.matching_listener().callback(on_change).background().wait()?;
        self.peers[host].is_admitted.store(true, Relaxed);
        self.spawn("pacer-send", move |shared| {
            shared.raise_priority();
            shared.peers[host].outgoing.run(publisher);
        })?;
        Ok(())
    }

    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let shared = self.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || work(&shared))
    }

    fn send(&self, to: usize, kind: Kind, message: &[u8]) {
        let outgoing = &self.peers[to].outgoing;
        if let Err(cause) = outgoing.send(kind, message) {
            // Nothing may follow a message that is left out.
            outgoing.is_broken.store(true, Relaxed);
            self.cut(to, &cause);
        }
    }
}

impl Mesh {
    /// Listens, and starts to look for the other hosts. [`Mesh::awaited`] says how far that is.
    pub fn open(config: Config) -> Result<Self, StartError> {
        config.hosts.iter().try_for_each(|(_, address)| config.guard.covers(*address))?;
        let address = config.hosts[config.here].1;
        config.guard.identifies(address)?;
        // For the plain cause, which Zenoh's error buries.
        TcpListener::bind(address).map_err(|cause| StartError::Listen(address, cause))?;
        Self::start(config).map_err(|cause| StartError::Listen(address, io::Error::other(cause)))
    }

    fn start(mut config: Config) -> zenoh::Result<Self> {
        let mut secret = None;
        if config.guard.requires_local_user(config.hosts[config.here].1) {
            let addresses = Vec::from_iter(config.hosts.iter().map(|(_, address)| *address));
            let secret =
                secret.insert(SharedSecret::acquire(&addresses, config.here, config.guard.group)?);
            config.guard.password = Some(secret.password.clone());
        }
        let (session, (events, inbox)) = (session::open(&config)?, mpsc::channel());
        let names = Vec::from_iter(config.hosts.iter().map(|(name, _)| name.clone()));
        let peers = names.iter().map(|_| Peer::default()).collect();
        let (bounds, is_closed, failure) = Default::default();
        let shared = Arc::new(Shared { config, names, peers, events, bounds, is_closed, failure });
        let watcher = shared.spawn("pacer-watch", move |shared| {
            shared.raise_priority();
            shared.watch(&inbox);
        })?;
        let mesh = Self { shared, session, watcher: Mutex::new(Some(watcher)), secret };
        let doorman = Doorman::new(mesh.shared.clone(), mesh.session.clone())?;
        mesh.shared.spawn("pacer-door", |shared| {
            doorman.run().unwrap_or_else(|cause| shared.fail(cause.to_string()))
        })?;
        Ok(mesh)
    }

    /// The hosts that are not linked yet, in words, or why they never will be.
    pub fn awaited(&self) -> Result<Vec<String>, String> {
        let Shared { config, peers, failure, .. } = &*self.shared;
        failure.get().cloned().map_or(Ok(()), Err)?;
        let mut awaited = Vec::new();
        for host in self.shared.others() {
            let ((name, address), peer) = (&config.hosts[host], &peers[host]);
            if let Some(cause) = self.loss(host) {
                return Err(format!("host {name} is lost: {cause}"));
            } else if peer.is_shut.load(Relaxed) && !peer.is_admitted.load(Relaxed) {
                let hint = "compare the addresses, users, certificates and passwords";
                awaited.push(format!("{name} ({address} listens, but does not answer; {hint})"));
            } else if !peer.is_linked() {
                awaited.push(format!("{name} ({address})"));
            }
        }
        if awaited.is_empty() && self.secret.is_some() {
            return loopback::find_unauthorized_sockets(config)
                .map_err(|cause| format!("cannot read the kernel's socket table: {cause}"));
        }
        Ok(awaited)
    }
}

impl Network for Mesh {
    fn send_note(&self, to: usize, note: &[u8]) {
        self.shared.send(to, Kind::Note, note);
    }

    fn take_note(&self, from: usize) -> Option<Vec<u8>> {
        lock(&self.shared.peers[from].notes).pop()
    }

    fn loss(&self, host: usize) -> Option<String> {
        lock(&self.shared.peers[host].loss).clone()
    }

    fn close(&self, cause: &str) {
        let Some(watcher) = lock(&self.watcher).take() else { return };
        self.shared.is_closed.store(true, Relaxed);
        let living = Vec::from_iter(self.shared.others().filter(|&host| {
            self.loss(host).is_none() && self.shared.peers[host].is_admitted.load(Relaxed)
        }));
        _ = self.shared.events.send(Event::Close(cause.into()));
        _ = watcher.join();
        let deadline = Instant::now() + self.shared.config.timeout;
        let wait_for = |is_done: &dyn Fn() -> bool| {
            while !is_done() && Instant::now() < deadline {
                std::thread::sleep(BEAT / 25);
            }
        };
        // A socket that is closed with something unread resets the connection, and the last
        // words may be lost with it. So this waits for the answer to them.
        wait_for(&|| living.iter().all(|&host| self.shared.peers[host].has_parted.load(Relaxed)));
        // Closing waits for a sender that is stuck.
        let session = self.session.clone();
        if let Ok(closing) = self.shared.spawn("pacer-close", move |_| _ = session.close().wait()) {
            wait_for(&|| closing.is_finished());
        }
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        self.close("it has left");
    }
}

impl Wire for Mesh {
    fn hosts(&self) -> &[String] {
        &self.shared.names
    }

    fn here(&self) -> usize {
        self.shared.config.here
    }

    fn listen(&self, listener: Arc<dyn Listener>) {
        self.shared.others().for_each(|host| self.shared.listen_to(host, &listener));
    }

    fn send(&self, to: usize, batch: &[u8]) {
        self.shared.send(to, Kind::Batch, batch);
    }

    fn queued(&self, to: usize) -> usize {
        self.shared.peers[to].outgoing.queued.load(Relaxed)
    }

    fn cut(&self, host: usize, cause: &str) {
        self.shared.cut(host, cause);
    }

    fn offset(&self) -> Offset {
        lock(&self.shared.bounds).map_or(Offset::default(), |bounds| bounds.offset(now_ns()))
    }
}
