//! The time master's thread.

use super::{MasterPlan, Reading};
use crate::figures::Sheet;
use crate::{Error, Exception, FederateHandle, Pace, Plan, Realtime, Result, Ticker};
use crossbeam_utils::sync::{Parker, Unparker};
use nix::sys::signal::SigSet;
use pacer_rt_clock::clock::{Reference, now_ns};
use pacer_rt_clock::master::{Event, Master, Order, Settings};
use pacer_rt_clock::realtime::{self, IdleLatency, Refused};
use pacer_rt_clock::schedule::Schedule;
use pacer_rti_core::Address;
use pacer_shm_transport::{Notes, Port, SEATS, Seats, Waker};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::JoinHandle;
use std::time::Duration;

/// How often it reads the reference clock.
const STEER_EVERY_NS: u64 = 100_000_000;

/// A federate that the clock waits for.
pub(super) struct Runner {
    pub federate: FederateHandle,
    pub address: Address,
    pub notes: Notes,
    pub reports_read: u64,
}

enum Message {
    Order(Order),
    Runners(Vec<Runner>),
    Quit,
}

#[derive(Default)]
struct Odometer {
    steps: AtomicU64,
    wall_ns: AtomicU64,
}

pub(super) struct MasterThread {
    messages: Sender<Message>,
    alarm: Unparker,
    /// What each tick has brought, and how many orders came before it.
    events: Receiver<(Vec<Event>, u64)>,
    orders: Cell<u64>,
    obeyed: u64,
    odometer: Arc<Odometer>,
    thread: Option<JoinHandle<()>>,
    pub refusals: Vec<Refused>,
    pub is_fifo: bool,
    _idle_latency: Option<IdleLatency>,
}

impl MasterThread {
    pub fn start(
        (port, manager): (&Port, FederateHandle),
        plan: &Plan,
        settings: Settings,
        own: MasterPlan,
    ) -> Result<Self> {
        let ((messages, inbox), (outbox, events), (answer, answered)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let (parker, odometer) = (Parker::new(), Arc::<Odometer>::default());
        let alarm = parker.unparker().clone();
        let is_realtime = plan.realtime != Realtime::Off;
        let mut clock = Clock {
            master: Master::new(settings, plan.timebase.slack_ns(plan.step)),
            seats: port.seats().clone(),
            seat: port.address().seat,
            manager,
            waker: Waker::new(port.seats().clone()),
            runners: Vec::new(),
            successors: None,
            reference: own.reference.map(|reference| (reference, 0)),
            ticks: (Ticker(port.seats().clone()), 0),
            odometer: odometer.clone(),
        };
        let thread = std::thread::Builder::new()
            .name("pacer-master".into())
            .stack_size(256 << 10)
            .spawn(move || {
                _ = SigSet::all().thread_block();
                _ = realtime::tighten_timer_slack();
                _ = answer.send((
                    is_realtime.then(|| realtime::set_fifo(own.priority)),
                    own.cpu.map(realtime::pin),
                ));
                clock.run(&parker, &inbox, &outbox);
            });
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(
                Exception::RTIinternalError,
                format_args!("cannot start the time master: {cause}"),
            )
        };
        let thread = Some(thread.map_err(|cause| failed(&cause))?);
        let (fifo, pinned) = answered.recv().map_err(|cause| failed(&cause))?;
        let is_fifo = matches!(fifo, Some(Ok(())));
        let locked = is_realtime.then(realtime::lock_memory);
        let (idle_latency, mut refusals) = (is_realtime.then(IdleLatency::hold), Vec::new());
        refusals.extend(
            [fifo, locked, pinned].into_iter().flatten().filter_map(std::result::Result::err),
        );
        let required = refusals
            .first()
            .filter(|_| plan.realtime == Realtime::Require)
            .map(|refused| failed(refused));
        let _idle_latency =
            idle_latency.and_then(|held| held.map_err(|refused| refusals.push(refused)).ok());
        let started = Self {
            messages,
            alarm,
            events,
            orders: Cell::new(0),
            obeyed: 0,
            odometer,
            thread,
            refusals,
            is_fifo,
            _idle_latency,
        };
        required.map_or(Ok(started), Err)
    }

    fn send(&self, message: Message) {
        _ = self.messages.send(message);
        self.alarm.unpark();
    }

    pub fn order(&self, order: Order) {
        self.orders.set(self.orders.get() + 1);
        self.send(Message::Order(order));
    }

    pub fn follow(&self, runners: Vec<Runner>) {
        self.send(Message::Runners(runners));
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        let ticks = self.events.try_iter().inspect(|(_, obeyed)| self.obeyed = *obeyed);
        ticks.flat_map(|(events, _)| events).collect()
    }

    /// Whether the events that were taken reflect all orders.
    pub fn has_obeyed(&self) -> bool {
        self.obeyed == self.orders.get()
    }

    pub fn reading(&self) -> Reading {
        Reading {
            steps: self.odometer.steps.load(Relaxed),
            wall: Duration::from_nanos(self.odometer.wall_ns.load(Relaxed)),
        }
    }
}

impl Drop for MasterThread {
    fn drop(&mut self) {
        self.send(Message::Quit);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What lives on the thread.
struct Clock {
    master: Master,
    seats: Seats,
    seat: u8,
    manager: FederateHandle,
    waker: Waker,
    runners: Vec<Runner>,
    /// The runners after the next tick, which still counts the last steps of those that have left.
    successors: Option<Vec<Runner>>,
    /// With when it is next read, and with how many were taken.
    reference: Option<(Reference, u64)>,
    ticks: (Ticker, u64),
    odometer: Arc<Odometer>,
}

impl Clock {
    fn run(
        &mut self,
        parker: &Parker,
        inbox: &Receiver<Message>,
        outbox: &Sender<(Vec<Event>, u64)>,
    ) {
        let mut progress = Vec::with_capacity(SEATS);
        let (mut published, mut started_at, mut has_ended) = (Schedule::default(), None, false);
        let (mut obeyed, mut confirmed, mut due) = (0, 0, u64::MAX);
        loop {
            let now = now_ns();
            self.seats.board(self.seat)[crate::figures::SINCE].store(now, Relaxed);
            match inbox.try_recv() {
                Ok(Message::Order(order)) => {
                    self.master.obey(order, now);
                    obeyed += 1;
                }
                Ok(Message::Runners(runners)) => {
                    // Nobody that joins may be missed, least of all at the start.
                    let is_known = |new: &Runner| {
                        self.runners
                            .iter()
                            .any(|old| (old.federate, old.address) == (new.federate, new.address))
                    };
                    self.successors = None;
                    match runners.iter().all(is_known) && published.is_started {
                        true => self.successors = Some(runners),
                        false => self.follow(runners),
                    }
                }
                Ok(Message::Quit) | Err(TryRecvError::Disconnected) => return,
                Err(TryRecvError::Empty) => {
                    let era = self.master.schedule().era;
                    progress.clear();
                    progress.extend(self.runners.iter().map(|runner| {
                        Pace::read(self.seats.board(runner.address.seat), era).progress
                    }));
                    self.collect_reports();
                    self.master.own_up(self.manager.0, (due, now), &progress);
                    self.read_source(now);
                    if let Some(started_at) = started_at.filter(|_| !has_ended) {
                        self.odometer.wall_ns.store(now.saturating_sub(started_at), Relaxed);
                    }
                    let mut events = Vec::new();
                    let next = self.master.tick(now, &progress, |event| events.push(event));
                    due = next;
                    self.publish(&mut published);
                    started_at = started_at.or(published.is_started.then_some(published.tie.wall0));
                    // After the schedule, so that who hears of an event finds it true.
                    has_ended |= events.contains(&Event::Ended);
                    if std::mem::replace(&mut confirmed, obeyed) != obeyed || !events.is_empty() {
                        _ = outbox.send((events, obeyed));
                    }
                    if let Some(runners) = self.successors.take() {
                        self.follow(runners);
                        continue;
                    }
                    let rest = Duration::from_nanos(next.saturating_sub(now_ns()));
                    parker.park_timeout(rest.min(super::HEARTBEAT));
                }
            }
        }
    }

    fn follow(&mut self, mut runners: Vec<Runner>) {
        for runner in &mut runners {
            let former = self.runners.iter().find(|former| former.address == runner.address);
            runner.reports_read = former.map_or(0, |former| former.reports_read);
        }
        self.runners = runners;
    }

    fn read_source(&mut self, now: u64) {
        if let Some((reference, due)) = self.reference.as_mut().filter(|(_, due)| now >= *due) {
            *due = now + STEER_EVERY_NS;
            // Without a reading, the frames go on by the monotonic clock.
            _ = reference.offset_ns().map(|offset| self.master.steer(now, offset));
        }
        let (count, at) = self.ticks.0.read();
        self.master.pulse(count.wrapping_sub(std::mem::replace(&mut self.ticks.1, count)), at);
    }

    fn collect_reports(&mut self) {
        for runner in &mut self.runners {
            let reports = Sheet(runner.notes.words())
                .late_reports(runner.federate.0, &mut runner.reports_read);
            reports.for_each(|late| self.master.report(late));
        }
    }

    fn publish(&mut self, published: &mut Schedule) {
        let schedule = self.master.schedule();
        self.odometer.steps.store(self.master.steps(), Relaxed);
        let former = std::mem::replace(published, schedule);
        if former == schedule {
            return;
        }
        super::publish(&schedule, &former, &self.seats, &mut self.waker);
        self.waker.ring_link();
    }
}
