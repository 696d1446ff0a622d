//! What the `pacer run`s of a rig's hosts tell each other.
//!
//! The first host decides everything. Each of the others is a [`deputy`](super::deputy).

use super::Wishes;
use crate::exit::BadInput;
use crate::report::{RecordingResult, Report, Totals};
use crate::rig::Rig;
use anyhow::{Result, bail};
use nix::sys::signalfd::SignalFd;
use pacer_hil_bridges::Condition;
use pacer_net::link::wire::{FIRST, Network, RUNTIME};
use pacer_rti::control::ControlUpdate;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// What the link's variable was before it was set.
static USERS_RUNTIME: OnceLock<Option<OsString>> = OnceLock::new();

/// Keeps the link's setting from a federate that uses Zenoh itself.
pub fn restore_environment(command: &mut Command) {
    match USERS_RUNTIME.get() {
        Some(Some(value)) => _ = command.env(RUNTIME.0, value),
        Some(None) => _ = command.env_remove(RUNTIME.0),
        None => {}
    }
}

/// From the first host to a deputy.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The federation exists. An earlier host may have it in the same folder as this one would.
    Follow {
        is_folder_taken: bool,
    },
    Start(String),
    Terminate(String),
    Kill(String),
    Say(String),
    Progress {
        line: String,
        totals: Totals,
    },
    /// The federation has ended. Answered with [`News::Recorded`].
    FinishRecording,
    End(Box<Report>),
}

/// From a deputy to the first host.
#[derive(Serialize, Deserialize)]
pub enum News {
    /// Its options, and what tells its shared memory from any other.
    Hello {
        wishes: Wishes,
        folder: String,
    },
    Ready,
    /// A process has ended, with this wait status.
    Exited(String, i32),
    /// The state of one of its bridges has changed.
    Bridge(String, Box<Condition>),
    Clock {
        offset_ns: i64,
        uncertainty_ns: u64,
    },
    Notice(String),
    Fault(String),
    Recorded(RecordingResult),
    Stop {
        is_hurried: bool,
    },
}

/// The user has stopped a run that had not begun.
#[derive(Debug, thiserror::Error)]
#[error("it was stopped before the start")]
pub struct Abandoned;

#[derive(Clone)]
pub struct Hosts(pub Arc<dyn Network>, Arc<Vec<Mutex<Inbox>>>);

/// Starts a note that is a [`ControlUpdate`]. No JSON text starts with it.
const CONTROL_UPDATE_TAG: u8 = 0;

/// The notes from one host, sorted by the thread that takes them.
#[derive(Default)]
struct Inbox {
    notes: VecDeque<Vec<u8>>,
    control_updates: Vec<Vec<u8>>,
}

impl Hosts {
    /// Waits for all the other hosts. Call it before any thread starts.
    #[cfg(feature = "zenoh")]
    pub fn connect(rig: &Rig, here: usize, signals: &SignalFd) -> Result<Self> {
        use crate::text::printable;
        use pacer_net::link::wire::{Config, Mesh};

        super::linger::forbid();
        _ = USERS_RUNTIME.set(std::env::var_os(RUNTIME.0));
        // SAFETY: no other thread runs, so none can be reading the environment.
        unsafe { std::env::set_var(RUNTIME.0, RUNTIME.1) };
        let mesh = Mesh::open(Config {
            hosts: rig.hosts.list.iter().map(|host| (host.name.clone(), host.address)).collect(),
            here,
            guard: rig.hosts.guard.clone(),
            timeout: rig.hosts.timeout,
            terms: rig.terms(),
            priority: rig.link_priority(),
            on_refusal: |name, cause| {
                eprintln!("{}", printable(&format!("notice: host {name} is refused: {cause}")))
            },
        })?;
        let (mut said, mut since) = (Vec::new(), std::time::Instant::now());
        loop {
            let awaited = mesh.awaited().map_err(|cause| anyhow::anyhow!(printable(&cause)))?;
            if awaited.is_empty() {
                let inboxes = rig.hosts.list.iter().map(|_| Mutex::default()).collect();
                return Ok(Self(Arc::new(mesh), Arc::new(inboxes)));
            }
            if awaited != said && since.elapsed() > Duration::from_millis(500) {
                eprintln!("waiting for host {}", printable(&awaited.join(", host ")));
                (said, since) = (awaited, std::time::Instant::now());
            }
            rest(signals)?;
        }
    }

    #[cfg(not(feature = "zenoh"))]
    pub fn connect(_: &Rig, _: usize, _: &SignalFd) -> Result<Self> {
        unreachable!("`check_support` has refused the rig")
    }

    /// The numbers of all hosts but the first.
    pub fn deputies(&self) -> std::ops::Range<usize> {
        FIRST + 1..self.0.hosts().len()
    }

    pub fn name(&self, host: usize) -> &str {
        &self.0.hosts()[host]
    }

    pub fn order(&self, host: usize, order: &Order) {
        self.0.send_note(host, &serde_json::to_vec(order).expect("an order is plain data"));
    }

    pub fn order_all(&self, order: &Order) {
        self.deputies().for_each(|host| self.order(host, order));
    }

    pub fn tell(&self, news: &News) {
        self.0.send_note(FIRST, &serde_json::to_vec(news).expect("news is plain data"));
    }

    /// The numbers of all hosts but this one.
    pub fn list_others(&self) -> impl Iterator<Item = usize> {
        (0..self.0.hosts().len()).filter(|host| *host != self.0.here())
    }

    /// The inbox of a host, with all that has come from it.
    fn fill_inbox(&self, host: usize) -> MutexGuard<'_, Inbox> {
        let mut inbox = self.1[host].lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(note) = self.0.take_note(host) {
            match note.first() {
                Some(&CONTROL_UPDATE_TAG) => inbox.control_updates.push(note),
                _ => inbox.notes.push_back(note),
            }
        }
        inbox
    }

    /// A host that sends a malformed note is cut off.
    fn parse_note<T: DeserializeOwned>(&self, host: usize, note: &[u8]) -> Option<T> {
        let cut = |cause| self.0.cut(host, &format!("it sent a malformed note: {cause}"));
        serde_json::from_slice(note).map_err(cut).ok()
    }

    /// The next note from a host. An error says why there will be none.
    pub fn next<T: DeserializeOwned>(&self, host: usize) -> Result<Option<T>, String> {
        let loss = self.0.loss(host);
        let note = self.fill_inbox(host).notes.pop_front();
        let Some(note) = note else { return loss.map_or(Ok(None), Err) };
        Ok(self.parse_note(host, &note))
    }

    /// The control updates from a host since the last call, oldest first.
    pub fn take_control_updates(&self, host: usize) -> impl Iterator<Item = ControlUpdate> {
        let notes = std::mem::take(&mut self.fill_inbox(host).control_updates);
        notes.into_iter().filter_map(move |note| self.parse_note(host, &note[1..]))
    }

    pub fn send_control_update(&self, update: &ControlUpdate) {
        let mut note = vec![CONTROL_UPDATE_TAG];
        serde_json::to_writer(&mut note, update).expect("an update is plain data");
        self.list_others().for_each(|host| self.0.send_note(host, &note));
    }

    /// Waits for the next note from a host, before the start.
    pub fn wait_for<T: DeserializeOwned>(&self, host: usize, signals: &SignalFd) -> Result<T> {
        loop {
            match self.next(host) {
                Ok(Some(note)) => return Ok(note),
                Ok(None) => rest(signals)?,
                Err(cause) => bail!(crate::text::printable(&self.loss_in_words(host, &cause))),
            }
        }
    }

    /// Waits for the first note from `host` that `select` accepts, after the federation's end. An
    /// error says why the host is lost.
    pub fn wait_for_final_note<N: DeserializeOwned, T>(
        &self,
        host: usize,
        select: impl Fn(N) -> Option<T>,
    ) -> Result<T, String> {
        loop {
            match self.next(host)?.map(&select) {
                Some(Some(selected)) => return Ok(selected),
                Some(None) => {}
                None => std::thread::sleep(super::POLL),
            }
        }
    }

    pub fn loss_in_words(&self, host: usize, cause: &str) -> String {
        format!("host {} is lost: {cause}", self.name(host))
    }
}

fn rest(signals: &SignalFd) -> Result<()> {
    std::thread::sleep(Duration::from_millis(5));
    signals.read_signal()?.map_or(Ok(()), |_| Err(Abandoned.into()))
}

/// Refuses a rig of several hosts that this call, or this build, cannot run.
pub fn check_support(rig: &Rig) -> Result<usize, BadInput> {
    if rig.hosts.are_several() && !cfg!(feature = "zenoh") {
        let remedy = "build or install it with `--features zenoh`";
        return Err(BadInput(format!(
            "this rig has several hosts, which this pacer cannot link; {remedy}"
        )));
    }
    rig.hosts.here.ok_or_else(|| {
        let names = crate::text::printable(&rig.hosts.names());
        BadInput(format!(
            "this rig has the hosts {names}; run it on each, with --host and its name"
        ))
    })
}
