//! Runs rti-core on the shared-memory transport and the wall clock.

mod absences;
mod back_pressure;
mod skipping;

use crate::figures::{ACCEPTS, COUNTER_WORDS, Count, Figures, GAUGES, RIG_WORDS, Sheet, TALLIES};
use crate::pacing::{MAX_LAG, Pacing};
use crate::save_files::{Errand, SaveFiles};
use crate::{Error, Exception, Member, Result, Role};
use pacer_rt_clock::clock::now_ns;
use pacer_rti_core::{Address, Audience, Carriage, Gauge, Medium, Sending, Stamp, Tally, Word};
use pacer_shm_transport::{
    self as transport, MAX_BUFFERS, MAX_POOLS, Notes, Port, ReaderKind, Sentinel,
};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

/// What a [`Federate`](crate::Federate) runs on.
pub struct SharedMemory {
    pub(crate) port: Port,
    pub(crate) pacing: Option<Pacing>,
    pub(crate) role: Role,
    /// The seat of the federation's manager.
    pub(crate) manager: Option<u8>,
    /// In a manager: the others' notes while they are members, and their final figures after that.
    pub(crate) watched: Vec<(Member, Notes)>,
    pub(crate) departed: Vec<(Member, Figures)>,
    notes: Notes,
    saves: SaveFiles,
    hosts: Vec<String>,
    /// Whether a request is under way, all of which should cross to other hosts in one batch.
    is_requesting: bool,
    has_absent: bool,
    is_introduced: bool,
    /// How often a send was blocked since its reader last moved, and by what.
    blocked_attempts: u32,
    blocked_by: (u64, u64, usize),
    /// Whether a `backlog` setting limits its space to its ring.
    is_backlog_fixed: bool,
    /// Its logical time in nanoseconds, and the bytes that it had sent, when it became paced.
    paced_since: (u64, u64),
    skipped_message_count: u64,
    /// None in a critical federate.
    lag_check_deadline_ns: Option<u64>,
    /// The snapshot from which an observer goes on, after it has skipped a part of the log.
    snapshot: Option<Vec<u8>>,
    pub(crate) pauser: crate::evoking::Pauser,
    pub(crate) sentinel: Sentinel,
}

#[cold]
pub(crate) fn failure(error: transport::Error) -> Error {
    match error {
        transport::Error::Expelled | transport::Error::Unlinked(_) | transport::Error::Forked => {
            Error::new(Exception::NotConnected, error)
        }
        _ => Error::new(Exception::RTIinternalError, error),
    }
}

#[inline]
pub(crate) fn seated(Address { seat, ticket }: Address) -> transport::Address {
    transport::Address { seat, ticket }
}

#[inline]
fn addressed(transport::Address { seat, ticket }: transport::Address) -> Address {
    Address { seat, ticket }
}

impl SharedMemory {
    pub(crate) fn new(
        sentinel: Sentinel,
        mut port: Port,
        role: Role,
        pacing: Option<Pacing>,
        saves: SaveFiles,
        hosts: Vec<String>,
        is_backlog_fixed: bool,
    ) -> Self {
        let reader_kind = Self::get_reader_kind(
            role,
            pacing.as_ref().is_none_or(|pacing| pacing.own.is_critical),
        );
        port.seats().set_reader_kind(port.address(), reader_kind);
        let is_skipping = reader_kind == ReaderKind::Skipping;
        if is_skipping {
            sentinel.start_periodic_alert(port.address(), MAX_LAG / 2);
        }
        if !role.is_observer() {
            port.hold_loans();
        }
        back_pressure::join_thread(&sentinel, &port);
        let (notes, watched, departed) = (port.notes(), Vec::new(), Vec::new());
        Self {
            port,
            pacing,
            role,
            manager: None,
            watched,
            departed,
            notes,
            saves,
            hosts,
            is_requesting: false,
            has_absent: false,
            is_introduced: false,
            blocked_attempts: 0,
            blocked_by: (0, 0, 0),
            is_backlog_fixed,
            paced_since: (0, 0),
            skipped_message_count: 0,
            lag_check_deadline_ns: is_skipping.then_some(0),
            snapshot: None,
            pauser: |pause| {
                pause();
                Ok(())
            },
            sentinel,
        }
    }

    /// Keeps this federate's figures in memory until the manager has read them. Only a member may:
    /// the manager never parts from one that it has not met.
    pub(crate) fn introduce(&mut self) {
        self.is_introduced = true;
        self.manager.into_iter().for_each(|seat| self.port.attach(seat));
    }

    #[inline]
    fn take_news(&mut self) -> Result<()> {
        self.has_absent |= self.port.take_news().map_err(failure)?;
        Ok(())
    }

    pub(crate) fn host_of(&self, seat: u8) -> Option<&str> {
        self.hosts.get(self.port.seats().hosts().of(seat)).map(String::as_str)
    }

    /// The first host keeps the saves.
    fn ask_for_save(
        &mut self,
        errand: Errand,
        label: &str,
        content: &[u8],
    ) -> std::result::Result<Vec<u8>, String> {
        let parts = [&errand.about(label), content];
        let [failure, content] = match self.port.seats().hosts().here() {
            0 => self.saves.answer(parts),
            _ => self.port.send_errand(parts).map_err(|cause| cause.to_string())?,
        };
        if failure.is_empty() { Ok(content) } else { Err(String::from_utf8_lossy(&failure).into()) }
    }

    /// The figures of the member at `address`.
    pub(crate) fn figures(&self, address: Address) -> Figures {
        Sheet(&self.copy_notes(address)).figures()
    }

    fn copy_notes(&self, address: Address) -> Vec<std::sync::atomic::AtomicU64> {
        self.port.copy_notes(seated(address), RIG_WORDS).into_iter().map(Into::into).collect()
    }
}

#[inline]
fn index(word: Word) -> usize {
    if word == Word::Accepts { ACCEPTS } else { word as usize }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        self.leave_thread();
        let (seats, segment) = (self.port.seats(), self.sentinel.segment());
        // A mirror is of no use without its link, whose killed process may be the last to hold it.
        if seats.hosts().here() != 0 && seats.link_ending().is_some() && !segment.is_inherited() {
            _ = segment.retire();
        }
    }
}

impl Medium for SharedMemory {
    type Loan = transport::Loan;
    type Borrowed = transport::Borrowed;

    #[inline]
    fn address(&self) -> Address {
        addressed(self.port.address())
    }

    #[inline]
    fn require_own_process(&self) -> Result<()> {
        self.port.require_own_process().map_err(failure)
    }

    #[inline]
    fn has_news(&self) -> bool {
        self.port.has_news() || self.has_absent
    }

    fn read_record(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let is_read = match self.port.read_record(into) {
            Err(transport::Error::LogSkipped) => {
                self.snapshot = Some(self.port.reopen_log().map_err(failure)?);
                false
            }
            result => result.map_err(failure)?,
        };
        self.take_news()?;
        Ok(is_read)
    }

    fn take_snapshot(&mut self) -> Option<Vec<u8>> {
        self.snapshot.take()
    }

    fn append_record(&mut self, record: &[u8], snapshot: impl FnOnce() -> Vec<u8>) -> Result<bool> {
        let is_appended = self.port.append_record(record, snapshot).map_err(failure)?;
        // The record stands whatever happens here, and news that was not taken comes again.
        _ = self.take_news();
        Ok(is_appended)
    }

    fn take_absent(&mut self) -> Result<Vec<(Address, String)>> {
        self.take_news()?;
        if !std::mem::take(&mut self.has_absent) {
            return Ok(Vec::new());
        }
        Ok(self.list_absent())
    }

    fn meet(&mut self, member: &Member) -> Result<()> {
        let is_critical = self
            .pacing
            .as_ref()
            .is_none_or(|pacing| pacing.plan.federate(&member.name).is_critical);
        self.port
            .meet(seated(member.address), Self::get_reader_kind(member.role, is_critical))
            .map_err(failure)?;
        if member.role == Role::Manager {
            self.manager = Some(member.address.seat);
            if self.is_introduced {
                self.introduce();
            }
        }
        if self.role == Role::Manager && !member.role.is_bystander() {
            let notes = self
                .port
                .notes_of(seated(member.address))
                .ok()
                .filter(|notes| notes.words().len() >= RIG_WORDS);
            self.watched.extend(notes.map(|notes| (member.clone(), notes)));
        }
        Ok(())
    }

    fn part(&mut self, address: Address) {
        if let Some(index) = self.watched.iter().position(|watched| watched.0.address == address) {
            let (member, notes) = self.watched.remove(index);
            self.departed.push((member, Sheet(notes.words()).figures()));
        }
        self.port.part(seated(address));
    }

    #[inline]
    fn send(
        &mut self,
        to: &Audience,
        message: &[u8],
        carriage: Carriage,
        progress: &mut usize,
    ) -> Result<Sending> {
        let urgency = self.urgency(carriage, message.len())?;
        let blocking = self.port.send(&to.0, message, progress, urgency);
        self.outcome(blocking, *progress)
    }

    fn reserve_loans(&mut self, count: usize, bytes: usize) -> Result<()> {
        let cause = if !(1..=MAX_BUFFERS).contains(&count) {
            format!("a pool has 1 to {MAX_BUFFERS} buffers, not {count}")
        } else if self.port.pools().0 == MAX_POOLS {
            format!("a federate can reserve loans {MAX_POOLS} times")
        } else {
            return self.port.reserve_loans(count, bytes).map_err(failure);
        };
        Err(Error::new(Exception::RTIinternalError, cause))
    }

    fn loan(&mut self, len: usize) -> Result<Option<Self::Loan>> {
        if self.port.pools().1.is_none_or(|largest| largest < len) {
            let cause =
                format!("no buffer of {len} bytes is reserved; reserve loans of that size first");
            return Err(Error::new(Exception::RTIinternalError, cause));
        }
        Ok(self.port.loan(len))
    }

    fn send_with_loan(
        &mut self,
        to: &Audience,
        (message, loan): (&[u8], &Self::Loan),
        carriage: Carriage,
        progress: &mut usize,
    ) -> Result<Sending> {
        let len = message.len() + if self.port.is_any_remote(&to.0) { loan.len() } else { 0 };
        let urgency = self.urgency(carriage, len)?;
        let is_update = pacer_rti_core::is_attribute_update(message);
        let blocking =
            self.port.send_with_loan(&to.0, (message, loan), progress, urgency, is_update);
        self.outcome(blocking.map_err(failure)?, *progress)
    }

    fn take_borrowed(&mut self, seat: u8) -> Option<Self::Borrowed> {
        self.port.take_borrowed(seat)
    }

    #[inline]
    fn senders(&self) -> &[u8] {
        self.port.senders()
    }

    #[inline]
    fn max_waiting(&self, seat: u8) -> usize {
        self.port.max_waiting(seat)
    }

    #[inline]
    fn receive(&mut self, seat: u8, into: &mut Vec<u8>) -> Result<bool> {
        self.port.receive(seat, into).map_err(failure)
    }

    #[inline]
    fn load(&self, seat: u8, word: Word) -> u64 {
        self.port.seats().board(seat)[index(word)].load(Acquire)
    }

    #[inline]
    fn store(&mut self, word: Word, value: u64) {
        self.port.seats().board(self.port.address().seat)[index(word)].store(value, Release);
    }

    #[inline]
    fn fence(&self) {
        transport::fence(SeqCst);
    }

    fn fence_everywhere(&self) {
        self.fence();
        self.port.seats().synchronize();
    }

    fn may_overtake_records(&self) -> bool {
        self.port.seats().hosts().link().is_some()
    }

    #[inline]
    fn announce(&mut self) {
        self.port.board_changed();
        if !self.is_requesting {
            self.port.ring_link();
        }
    }

    fn write_save(&mut self, label: &str, content: &[u8]) -> std::result::Result<(), String> {
        self.ask_for_save(Errand::Write, label, content).map(drop)
    }

    fn read_save(&mut self, label: &str) -> std::result::Result<Vec<u8>, String> {
        self.ask_for_save(Errand::Read, label, &[])
    }

    fn expect(&mut self, sender: Address) {
        self.port.expect(seated(sender));
    }

    #[inline]
    fn prefetch(&self) {
        self.port.prefetch();
    }

    fn now_ns(&self) -> u64 {
        now_ns()
    }

    #[inline]
    fn tally(&mut self, tally: Tally) {
        Sheet(self.notes.words()).count(tally);
    }

    fn tally_of(&self, address: Address, tally: Tally) -> u64 {
        self.port.copy_notes(seated(address), COUNTER_WORDS)[TALLIES + tally as usize]
    }

    #[inline]
    fn show(&mut self, gauge: Gauge, value: u64) {
        let board = self.port.seats().board(self.port.address().seat);
        board[GAUGES + gauge as usize].store(value, Release);
    }

    fn gauge(&self, seat: u8, gauge: Gauge) -> u64 {
        self.port.seats().board(seat)[GAUGES + gauge as usize].load(Acquire)
    }

    fn timing(&self, address: Address) -> serde_json::Value {
        Sheet(&self.copy_notes(address)).timing()
    }

    fn host(&self, address: Address) -> String {
        if let Some(name) = self.host_of(address.seat) {
            return name.into();
        }
        let system = nix::sys::utsname::uname();
        system.map(|system| system.nodename().to_string_lossy().into()).unwrap_or_default()
    }

    fn present(&self) -> Stamp {
        let stamp = |pacing: &Pacing| pacing.plan.timebase.time_type().stamp(pacing.present()).ok();
        self.pacing.as_ref().and_then(stamp).unwrap_or_default()
    }

    #[inline]
    fn is_paced(&self) -> bool {
        self.pacing.as_ref().is_some_and(Pacing::is_paced)
    }

    fn get_skip_target(&mut self, time: Stamp) -> Option<Stamp> {
        self.pacing.as_mut()?.get_skip_target(time)
    }

    fn take_lag_check(&mut self) -> Option<u64> {
        self.poll_lag_timer()
    }

    fn count_skipped_messages(&mut self, count: u64) {
        self.skipped_message_count += count;
    }

    #[inline]
    fn is_near(&mut self, time: Stamp) -> bool {
        self.pacing.as_mut().is_none_or(|pacing| pacing.is_near(time))
    }

    #[inline]
    fn is_due(&mut self, time: Stamp) -> bool {
        self.pacing.as_mut().is_none_or(|pacing| pacing.is_due(time))
    }

    #[inline]
    fn requesting(&mut self) {
        self.is_requesting = true;
    }

    #[inline]
    fn requested(&mut self, time: Stamp, queued: usize) {
        if let Some(pacing) = &mut self.pacing {
            pacing.requested(time);
            Sheet(self.notes.words()).set(Count::Queued, queued as u64);
            Sheet(self.notes.words()).set(Count::Missed, self.count_missed_messages());
            self.update_send_mode();
        }
        self.is_requesting = false;
        self.port.ring_link();
    }

    #[inline]
    fn granted(&mut self, time: Stamp) {
        match &mut self.pacing {
            Some(pacing) => {
                pacing.granted(time);
                self.update_send_mode();
            }
            None => Sheet(self.notes.words()).bump(Count::Grants),
        }
    }

    fn placed(&mut self, time: Stamp, restores: u64) {
        if let Some(pacing) = &mut self.pacing {
            pacing.placed(time, restores);
            self.update_send_mode();
        }
    }
}
