//! One federation over several hosts.
//!
//! Each host has a mirror of the federation's segment. A [`Link`] copies rings, boards and log
//! records between the mirrors, and knows nothing of HLA.
//!
//! | file | its job |
//! |---|---|
//! | `export`, `source` | a pass over the segment, which gathers batches |
//! | `import` | checks a batch, and writes it into the segment |
//! | `mirror` | the state that those share |
//! | `batch`, `causality` | what is in a batch, and when it is delivered |
//! | `station` | the start, losses and the end |
//! | `pump`, `rhythm` | the thread that sends, and when it is awake |
//! | `wire` | the network |

mod batch;
mod causality;
mod export;
mod import;
mod mirror;
mod pump;
mod rhythm;
mod source;
mod station;
pub mod wire;

use crate::lock;
use batch::{Bytes, Item};
use mirror::{Errand, Mirror};
use pacer_rti::mirror::{Origin, SaveFiles};
use pacer_rti::{Error, Exception, Result, Rti};
use pacer_shm_transport::{Doorbell, Hosts, SEATS};
use station::Station;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError, Weak};
use std::thread::JoinHandle;
use wire::{FIRST, Listener, Wire};

pub use pacer_shm_transport::MAX_HOSTS;

/// The most that a host keeps of batches that are unfinished, or have come early.
pub const MAX_BATCH_BYTES: usize = 512 << 20;
/// While more than this waits for a host, messages that need not arrive are dropped.
pub const CONGESTED_BYTES: usize = 32 << 20;
/// A larger batch goes on the wire in parts.
const PART_BYTES: usize = 8 << 20;

/// What has crossed between this host and another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Batches sent.
    pub batches_sent: u64,
    /// Their size, without what the wire adds.
    pub bytes_sent: u64,
    /// Batches received.
    pub batches_received: u64,
    /// Their size.
    pub bytes_received: u64,
    /// Updates and interactions sent, each once however many there receive it.
    pub messages_sent: u64,
    /// Those that were dropped as the link was behind: best-effort ones from paced senders, and
    /// those for observers only.
    pub messages_dropped: u64,
}

struct Shared {
    station: Mutex<Station>,
    /// Told when the mirror can be joined, or never will be.
    opened: Condvar,
    doorbell: OnceLock<Doorbell>,
    errands: Option<SyncSender<Errand>>,
    is_closing: AtomicBool,
}

/// One host's link to the others. Dropping it sends what is left, and ends it: the other hosts lose
/// this one's federates, and unless this is the first host, those lose their connection.
pub struct Link {
    shared: Arc<Shared>,
    /// Apart from the station, so that asking for it never holds a batch up.
    ending: Arc<OnceLock<String>>,
    thread: Option<JoinHandle<()>>,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(Exception::ConnectionFailed, cause)
}

impl Link {
    /// Links the first host, where `federation` was created [for these hosts](Rti::with_hosts).
    /// With a `priority`, the link's thread asks for `SCHED_FIFO`.
    pub fn lead(
        rti: &Rti,
        federation: &str,
        wire: Arc<dyn Wire>,
        priority: Option<u8>,
    ) -> Result<Self> {
        let mut station = Station::new(wire.clone(), hosts_of(&*wire, true)?, None);
        let Origin { gateway, label, snapshot, saves } =
            pacer_rti::mirror::lead(rti, federation, wire.hosts())?;
        station.lead(Mirror::new(gateway), &label, &snapshot);
        let (errands, inbox) = mpsc::sync_channel(SEATS);
        let link = Self::start(station, Some(errands), wire, priority)?;
        let shared = Arc::downgrade(&link.shared);
        spawn("pacer-saves", move || run_errands(&inbox, &saves, &shared))?;
        Ok(link)
    }

    /// Links any other host. It returns once federates can join `federation` here.
    pub fn follow(
        rti: &Rti,
        federation: &str,
        wire: Arc<dyn Wire>,
        priority: Option<u8>,
    ) -> Result<Self> {
        let site = (Rti::connect_with(rti.settings().clone()), federation.into());
        let station = Station::new(wire.clone(), hosts_of(&*wire, false)?, Some(site));
        Self::start(station, None, wire, priority)
    }

    fn start(
        station: Station,
        errands: Option<SyncSender<Errand>>,
        wire: Arc<dyn Wire>,
        priority: Option<u8>,
    ) -> Result<Self> {
        let (opened, doorbell, is_closing) = Default::default();
        let shared = Arc::new(Shared {
            station: Mutex::new(station),
            opened,
            doorbell,
            errands,
            is_closing,
        });
        wire.listen(Arc::new(Inlet(Arc::downgrade(&shared))));
        let is_waiting =
            |station: &mut Station| station.mirror.is_none() && station.ending.get().is_none();
        let station = shared.opened.wait_while(lock(&shared.station), is_waiting);
        let station = station.unwrap_or_else(PoisonError::into_inner);
        let (None, Some(mirror)) = (station.ending.get(), &station.mirror) else {
            return Err(failure(station.ending.get().map_or("", String::as_str)));
        };
        let doorbell = shared.doorbell.get_or_init(|| mirror.gateway.doorbell()).clone();
        let ending = station.ending.clone();
        drop(station);
        let pumped = shared.clone();
        let thread = spawn("pacer-link", move || pump::run(&pumped, &*wire, &doorbell, priority))?;
        Ok(Self { shared, ending, thread: Some(thread) })
    }

    /// Why the link has ended, if it has. The loss of a host other than the first does not end it.
    pub fn ending(&self) -> Option<String> {
        self.ending.get().cloned()
    }

    /// The traffic so far, by host.
    pub fn traffic(&self) -> Vec<Traffic> {
        let station = lock(&self.shared.station);
        station.mirror.iter().flat_map(|mirror| &mirror.peers).map(|peer| peer.traffic).collect()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, SeqCst);
        self.shared.doorbell.get().into_iter().for_each(Doorbell::ring);
        _ = self.thread.take().map(JoinHandle::join);
        // The hold on the segment must end here, not in a thread of the wire.
        lock(&self.shared.station).mirror = None;
    }
}

fn hosts_of(wire: &dyn Wire, is_first: bool) -> Result<Hosts> {
    if is_first != (wire.here() == FIRST) {
        return Err(failure("the first host leads, and the others follow"));
    }
    let hosts = Hosts::new(wire.hosts().len(), wire.here()).filter(|hosts| hosts.count() > 1);
    hosts.ok_or_else(|| failure(format_args!("a link joins 2 to {MAX_HOSTS} hosts")))
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let spawned = std::thread::Builder::new().name(name.into()).spawn(move || {
        // Signals are for the program's own threads.
        _ = nix::sys::signal::SigSet::all().thread_block();
        work();
    });
    spawned.map_err(|cause| failure(format_args!("cannot start the link: {cause}")))
}

/// Applies batches on the wire's own thread.
struct Inlet(Weak<Shared>);

impl Inlet {
    fn with(&self, action: impl FnOnce(&mut Station)) {
        let Some(shared) = self.0.upgrade() else { return };
        let mut station = lock(&shared.station);
        action(&mut station);
        if let Some((errands, mirror)) = shared.errands.as_ref().zip(station.mirror.as_mut()) {
            // A seat has one errand at a time, so there is room for all that are meant.
            mirror.errands.drain(..).for_each(|errand| _ = errands.try_send(errand));
        }
        let wants_pass = std::mem::take(&mut station.wants_pass);
        drop(station);
        match shared.doorbell.get() {
            Some(doorbell) if wants_pass => doorbell.ring(),
            Some(_) => {}
            None => shared.opened.notify_all(),
        }
    }
}

impl Listener for Inlet {
    fn batch(&self, from: usize, batch: &[u8]) {
        self.with(|station| station.receive(from, batch));
    }

    fn lost(&self, host: usize, cause: &str) {
        self.with(|station| station.lose(host, cause));
    }
}

/// Reads and writes saves for the other hosts, apart from the link, as a disk may be slow.
fn run_errands(errands: &Receiver<Errand>, saves: &SaveFiles, shared: &Weak<Shared>) {
    for Errand { address, parts } in errands {
        let answer = saves.answer([&parts[0], &parts[1]]);
        let reply = Item::Reply {
            seat: address.seat,
            ticket: address.ticket,
            parts: [Bytes(&answer[0]), Bytes(&answer[1])],
        };
        Inlet(shared.clone()).with(|station| {
            if let Some(mirror) = &mut station.mirror {
                reply.put(&mut mirror.peers[mirror.hosts.of(address.seat)].late);
                station.wants_pass = true;
            }
        });
    }
}
