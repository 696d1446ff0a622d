//! The life of one host's link: batches in and out, losses, and its end.

use super::batch::{self, Bytes, Item, items};
use super::causality::Causality;
use super::export::Rest;
use super::mirror::Mirror;
use super::source::linked;
use super::wire::{FIRST, Wire};
use super::{CONGESTED_BYTES, MAX_BATCH_BYTES, PART_BYTES};
use pacer_rti::{Rti, mirror};
use pacer_shm_transport::Hosts;
use std::sync::{Arc, OnceLock};

/// The first byte of what goes on the wire.
const WHOLE: u8 = 0;
const UNFINISHED: u8 = 1;

const VERSIONS: [u64; 2] = [batch::VERSION, mirror::VERSION];

pub struct Station {
    wire: Arc<dyn Wire>,
    hosts: Hosts,
    /// Where to make the mirror, until the welcome has come.
    site: Option<(Rti, String)>,
    pub mirror: Option<Mirror>,
    causality: Causality,
    /// By host: the parts of its next batch, and why nothing more will come from it.
    parts: Vec<Vec<u8>>,
    causes: Vec<Option<String>>,
    /// Why the link has ended.
    pub ending: Arc<OnceLock<String>>,
    /// Whether it has something to send in return for what came in.
    pub wants_pass: bool,
}

impl Station {
    pub fn new(wire: Arc<dyn Wire>, hosts: Hosts, site: Option<(Rti, String)>) -> Self {
        Self {
            wire,
            hosts,
            site,
            mirror: None,
            causality: Causality::new(hosts),
            parts: vec![Vec::new(); hosts.count()],
            causes: vec![None; hosts.count()],
            ending: Arc::default(),
            wants_pass: false,
        }
    }

    /// Starts the first host's side.
    pub fn lead(&mut self, mut mirror: Mirror, label: &[u8], snapshot: &[u8]) {
        Item::Welcome { versions: VERSIONS, label: Bytes(label), snapshot: Bytes(snapshot) }
            .put(&mut mirror.prologue);
        self.mirror = Some(mirror);
    }

    pub fn receive(&mut self, from: usize, bytes: &[u8]) {
        if self.ending.get().is_some() || self.causes[from].is_some() {
            return;
        }
        let held = self.parts[from].len() + self.causality.waiting_bytes();
        match bytes.split_first() {
            _ if held + bytes.len() > MAX_BATCH_BYTES => self
                .refuse(from, &format_args!("more than {} MB are waiting", MAX_BATCH_BYTES >> 20)),
            Some((&WHOLE, batch)) if self.parts[from].is_empty() => self.admit(from, batch),
            Some((&WHOLE, part)) => {
                let mut batch = std::mem::take(&mut self.parts[from]);
                batch.extend_from_slice(part);
                self.admit(from, &batch);
            }
            Some((&UNFINISHED, part)) => self.parts[from].extend_from_slice(part),
            _ => self.refuse(from, &"it is no batch"),
        }
        self.catch_up();
    }

    fn admit(&mut self, from: usize, batch: &[u8]) {
        if self.causality.admit(from, batch) {
            self.deliver(from, batch);
        }
    }

    /// Delivers what has waited, and then the losses that have waited for that.
    fn catch_up(&mut self) {
        while let Some((from, batch)) =
            self.causality.next().filter(|_| self.ending.get().is_none())
        {
            self.deliver(from, &batch);
        }
        for host in 0..self.hosts.count() {
            let Some(cause) =
                self.causes[host].as_ref().filter(|_| self.causality.is_exhausted(host))
            else {
                continue;
            };
            if host == FIRST {
                return self.end(format!("host {:?} is lost: {cause}", self.wire.hosts()[FIRST]));
            }
            if let Some(mirror) = self.mirror.as_mut().filter(|mirror| mirror.peers[host].is_linked)
            {
                mirror.lose(host, cause);
                self.wants_pass = true;
            }
        }
    }

    fn deliver(&mut self, from: usize, batch: &[u8]) {
        if let Err(cause) = self.try_deliver(from, batch) {
            self.refuse(from, &cause);
        }
    }

    fn try_deliver(&mut self, from: usize, batch: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
        if let Some((rti, federation)) = &self.site {
            let first =
                items(batch).find(|item| !matches!(item, Ok(Item::After { .. }))).transpose()?;
            let (FIRST, Some(Item::Welcome { versions, label, snapshot })) = (from, first) else {
                return Err("it has come before the welcome".into());
            };
            if versions != VERSIONS {
                return Err(format!("it has link format {} and layout {:x}, and this host has link format {} and layout {:x}; install the same build of Pacer on all hosts", versions[0], versions[1], VERSIONS[0], VERSIONS[1]).into());
            }
            let mirror = self.mirror.insert(Mirror::new(mirror::draft(
                rti, federation, self.hosts, label.0, snapshot.0,
            )?));
            mirror.set_offset(self.wire.offset());
        }
        let mirror = self.mirror.as_mut().expect("there is a mirror or a site for one");
        let traffic = &mut mirror.peers[from].traffic;
        traffic.batches_received += 1;
        traffic.bytes_received += 1 + batch.len() as u64;
        let import = mirror.import(from, batch, &mut self.causality)?;
        self.wants_pass |= import.wants_pass;
        if let Some((rti, federation)) = self.site.take() {
            mirror::open(&rti, &federation, &mirror.gateway)?;
        }
        if let Some(cause) = import.farewell {
            self.causes[from] = Some(cause.into());
            self.causality.abandon(from);
        }
        Ok(())
    }

    fn refuse(&mut self, host: usize, fault: &dyn std::fmt::Display) {
        let [here, there] = [self.hosts.here(), host].map(|host| &self.wire.hosts()[host]);
        let cause = format!("{here:?} cannot take a batch from {there:?}: {fault}");
        self.wire.cut(host, &cause);
        self.causes[host] = Some(cause);
        self.causality.abandon(host);
    }

    pub fn lose(&mut self, host: usize, cause: &str) {
        self.causes[host].get_or_insert_with(|| cause.into());
        if host == FIRST {
            // What still waits would move this host on after it has been cut off.
            (0..self.hosts.count()).for_each(|host| self.causality.abandon(host));
        }
        self.causality.close(host);
        self.catch_up();
    }

    /// On the first host the federation goes on alone. On any other it is over.
    fn end(&mut self, cause: String) {
        if self.ending.get().is_none() {
            if let Some(Mirror { gateway, .. }) = &self.mirror {
                if self.hosts.here() != FIRST {
                    _ = gateway.segment().retire();
                }
                gateway.lose(self.hosts.here(), &cause);
            }
            _ = self.ending.set(cause);
        }
    }

    pub fn messages_sent(&self) -> u64 {
        self.mirror
            .iter()
            .flat_map(|mirror| &mirror.peers)
            .map(|peer| peer.traffic.messages_sent)
            .sum()
    }

    /// Fills `batches`, by host, with what is to be sent. With `is_last`, the link ends.
    pub fn pass(&mut self, now_ns: u64, is_last: bool, batches: &mut [Vec<u8>]) -> Rest {
        batches.iter_mut().for_each(Vec::clear);
        let Some(mirror) = self.mirror.as_mut().filter(|_| self.ending.get().is_none()) else {
            return Rest::Long;
        };
        if now_ns >= mirror.figures_at_ns {
            mirror.set_offset(self.wire.offset());
        }
        let passed = mirror.pass(now_ns, is_last, |host| self.wire.queued(host) > CONGESTED_BYTES);
        let cause = match &passed {
            Err(error) => Some(format!("its link has failed: {error}")),
            _ if !mirror.gateway.is_present() => {
                Some("its link fell too far behind a paced sender".into())
            }
            _ => is_last.then(|| "its link was closed".into()),
        };
        for (host, peer) in linked(&mut mirror.peers) {
            cause.iter().for_each(|cause| Item::Farewell(cause).put(&mut peer.late));
            let parts =
                [&mirror.prologue, &peer.early, &peer.requests, &mirror.epilogue, &peer.late];
            if parts.iter().any(|part| !part.is_empty()) {
                self.causality.count(host);
                batches[host].push(WHOLE);
            }
        }
        for (host, (peer, batch)) in mirror.peers.iter_mut().zip(batches).enumerate() {
            if !batch.is_empty() {
                self.causality.stamp(host, batch);
                let parts =
                    [&mirror.prologue, &peer.early, &peer.requests, &mirror.epilogue, &peer.late];
                parts.into_iter().for_each(|part| batch.extend_from_slice(part));
                peer.traffic.batches_sent += 1;
                peer.traffic.bytes_sent += batch.len() as u64;
            }
            [&mut peer.early, &mut peer.requests, &mut peer.late].into_iter().for_each(Vec::clear);
        }
        [&mut mirror.prologue, &mut mirror.epilogue].into_iter().for_each(Vec::clear);
        cause.into_iter().for_each(|cause| self.end(cause));
        passed.unwrap_or(Rest::Long)
    }
}

/// Sends a batch of any size.
pub fn send(wire: &dyn Wire, host: usize, mut batch: &mut [u8]) {
    while batch.len() > PART_BYTES {
        batch[0] = UNFINISHED;
        wire.send(host, &batch[..PART_BYTES]);
        // The last byte that was sent makes room for the next part's first.
        batch = &mut batch[PART_BYTES - 1..];
        batch[0] = WHOLE;
    }
    wire.send(host, batch);
}
