//! The manager federate: it creates a rig's federation, and paces it from the time master's thread.

mod master_thread;
mod operations;

pub use pacer_rt_clock::master::{Drive, OnOverrun, Order};

use crate::control::{COMMANDS, Request};
use crate::figures::{Count, Sheet};
use crate::{
    Callback, Creation, Exception, Federate, FederateHandle, Figures, Joining, Member, Phase, Plan,
    Result, Role, Rti, Services,
};
use master_thread::{MasterThread, Runner};
use operations::Operations;
use pacer_rt_clock::clock::Reference;
use pacer_rt_clock::master::{Event, Settings};
use pacer_rt_clock::overruns::Overrun;
use pacer_rt_clock::realtime::{MASTER_PRIORITY, Refused};
use pacer_rt_clock::schedule::Schedule;
use pacer_shm_transport::{Seats, Waker};
use std::sync::Arc;
use std::time::Duration;

/// The manager's name and type.
pub const NAME: &str = "pacer";

/// The time master renews the manager's [`Pace::since_ns`](crate::Pace::since_ns) at least this
/// often, even in a freeze.
pub const HEARTBEAT: Duration = Duration::from_millis(5);

/// Puts `schedule` in the place of `former`, and wakes those whom that concerns.
pub(crate) fn publish(schedule: &Schedule, former: &Schedule, seats: &Seats, waker: &mut Waker) {
    schedule.publish(seats.common_board());
    if (former.is_started, former.tie, former.limit)
        == (schedule.is_started, schedule.tie, schedule.limit)
    {
        waker.wake_for_common_board();
    } else {
        // Deadlines have changed, and some may sleep until one.
        waker.wake(&[!0; 4]);
    }
}

/// How the time master runs.
#[derive(Debug)]
pub struct MasterPlan {
    /// What follows an overrun.
    pub on_overrun: OnOverrun,
    /// Further behind than this, catching up becomes a slip.
    pub max_lag: Duration,
    /// Its thread's CPU.
    pub cpu: Option<usize>,
    /// Its thread's `SCHED_FIFO` priority.
    pub priority: u8,
    /// What releases the frames.
    pub drive: Drive,
    /// The clock that deadlines follow, if not the monotonic one.
    pub reference: Option<Reference>,
    /// The synchronization points at which a standstill counts as a freeze.
    pub pause_on: Vec<String>,
}

impl Default for MasterPlan {
    fn default() -> Self {
        Self {
            on_overrun: OnOverrun::default(),
            max_lag: Duration::from_millis(100),
            cpu: None,
            priority: MASTER_PRIORITY,
            drive: Drive::Clock,
            reference: None,
            pause_on: Vec::new(),
        }
    }
}

/// What happens in a rig.
#[derive(Debug)]
pub enum Happening<'a> {
    /// A callback to the manager. Joins, resignations, losses and phases come this way.
    Callback(Callback<'a>),
    /// A step's data came too late. The culprit is a [`FederateHandle`]'s number.
    Overrun(Overrun),
    /// All later deadlines have moved by this much.
    Slip(Duration),
    /// A command that is not about the clock or a save. [`Manager::answer`] it.
    Request(Request),
}

/// How far the clock has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// The steps that are complete.
    pub steps: u64,
    /// The wall time from the first frame until now, or until the end.
    pub wall: Duration,
}

/// The manager federate. The federation ends when it is dropped.
pub struct Manager {
    // Dropped first: it reads the others' notes.
    master: MasterThread,
    federate: Federate,
    plan: Arc<Plan>,
    runners: Vec<FederateHandle>,
    /// The listed federates that the clock still waits for to join.
    expected: Vec<String>,
    restores: u64,
    operations: Operations,
    is_ticked: bool,
    pause_on: Vec<String>,
    /// Whether a save or restore is under way, and whether the time master excuses a standstill.
    is_transferring: bool,
    is_excused: bool,
    _rti: Rti,
}

impl Manager {
    /// Creates the federation, in place of one with that name that nobody has joined.
    pub fn create(
        rti: Rti,
        federation: &str,
        creation: &Creation,
        plan: Plan,
        mut master: MasterPlan,
    ) -> Result<Self> {
        let plan = Arc::new(plan);
        match rti.create(federation, creation, Some(plan.clone())) {
            Err(error) if error.exception() == Exception::FederationExecutionAlreadyExists => {
                let is_gone = |error: &crate::Error| {
                    error.exception() == Exception::FederationExecutionDoesNotExist
                };
                if let Some(occupied) = rti
                    .destroy_federation_execution(federation)
                    .err()
                    .filter(|error| !is_gone(error))
                {
                    return Err(crate::Error::new(
                        error.exception(),
                        format_args!("{}: {}", error.cause(), occupied.cause()),
                    ));
                }
                rti.create(federation, creation, Some(plan.clone()))?;
            }
            created => created?,
        }
        let joining = Joining {
            name: Some(NAME.into()),
            federate_type: NAME.into(),
            role: Role::Manager,
            ..Joining::default()
        };
        let mut federate = rti.join_federation_execution_with(federation, joining)?;
        federate.enter_phase(Phase::Preliminaries)?;
        let settings = Settings {
            step: plan.step,
            scale: plan.scale,
            on_overrun: master.on_overrun,
            max_lag: master.max_lag,
            end: plan.end_ns,
            drive: master.drive,
        };
        let pause_on = std::mem::take(&mut master.pause_on);
        let master = MasterThread::start(
            (&federate.medium().port, federate.federate_handle()),
            &plan,
            settings,
            master,
        )?;
        let expected = plan.federates.keys().cloned().collect();
        Ok(Self {
            master,
            federate,
            plan,
            runners: Vec::new(),
            expected,
            restores: 0,
            operations: Operations::default(),
            is_ticked: settings.drive == Drive::Ticks,
            pause_on,
            is_transferring: false,
            is_excused: false,
            _rti: rti,
        })
    }

    /// What the time master asked of the kernel and did not get.
    pub fn refusals(&self) -> &[Refused] {
        &self.master.refusals
    }

    /// Whether the time master runs under `SCHED_FIFO`.
    pub fn is_fifo(&self) -> bool {
        self.master.is_fifo
    }

    /// The manager's own federate.
    pub fn federate(&self) -> &Federate {
        &self.federate
    }

    /// The manager's own federate.
    pub fn federate_mut(&mut self) -> &mut Federate {
        &mut self.federate
    }

    /// Gives the time master an order.
    pub fn order(&self, order: Order) {
        self.master.order(order);
    }

    /// How far the clock has got.
    pub fn reading(&self) -> Reading {
        self.master.reading()
    }

    /// The final figures of the federates that have left since the last call.
    pub fn take_departed(&mut self) -> Vec<(Member, Figures)> {
        std::mem::take(&mut self.federate.medium_mut().departed)
    }

    /// As [`Federate::holders`], but nobody during a pause.
    pub fn holders(&self) -> Vec<&Member> {
        if self.is_excused && !self.is_transferring { Vec::new() } else { self.federate.holders() }
    }

    /// Whether federates may take their time, as in a save, a restore or a pause.
    pub fn is_excused(&self) -> bool {
        self.is_excused
    }

    /// The figures so far of the federates that are joined, each as it was when it joined.
    pub fn figures(&self) -> impl Iterator<Item = (&Member, Figures)> {
        let watched = self.federate.medium().watched.iter();
        watched.map(|(member, notes)| (member, Sheet(notes.words()).figures()))
    }

    /// Whether a joined federate's frame loop has told it of the run's end, so that it will resign.
    pub fn is_anybody_finishing(&self) -> bool {
        let mut watched = self.federate.medium().watched.iter();
        watched.any(|(_, notes)| Sheet(notes.words()).get(Count::IsFinishing) != 0)
    }

    /// Waits up to `timeout` for something to happen, gives `handler` all that has, and moves the
    /// rig through its phases as far as post-processing. Call it every few milliseconds.
    pub fn poll(
        &mut self,
        timeout: Duration,
        mut handler: impl FnMut(&mut Services, Happening<'_>),
    ) -> Result<()> {
        let (mut restores, mut timeout) = (self.restores, timeout);
        let mut has_pause_begun = false;
        while self.federate.evoke_callback(std::mem::take(&mut timeout), |services, callback| {
            match &callback {
                Callback::InitiateFederateSave { .. } | Callback::FederationRestoreBegun => {
                    (self.is_transferring, has_pause_begun) = (true, true)
                }
                Callback::FederationRestored => {
                    (self.is_transferring, restores) = (false, restores + 1)
                }
                Callback::FederationSaved
                | Callback::FederationNotSaved { .. }
                | Callback::FederationNotRestored { .. } => self.is_transferring = false,
                Callback::AnnounceSynchronizationPoint { label, .. } => {
                    has_pause_begun |= self.pause_on.contains(label)
                }
                Callback::FederateJoined { name, .. } => {
                    self.expected.retain(|expected| expected != name)
                }
                Callback::Posted { topic, text } if topic == COMMANDS => {
                    self.operations.queue.extend(serde_json::from_str::<Request>(text))
                }
                _ => {}
            }
            self.operations.observe(&callback);
            handler(services, Happening::Callback(callback));
        })? {}
        // One that was started by hand may have joined before the manager.
        self.expected
            .retain(|expected| self.federate.members().all(|member| member.name != *expected));
        let is_restored = std::mem::replace(&mut self.restores, restores) != restores;
        self.list_runners(is_restored);
        let mut points = self.federate.synchronization_points();
        let is_pause_open = points.any(|(label, _)| self.pause_on.iter().any(|one| one == label));
        drop(points);
        let is_excused = has_pause_begun || is_pause_open || self.is_transferring;
        if std::mem::replace(&mut self.is_excused, is_excused) != is_excused {
            self.order(Order::Excuse(is_excused));
        }
        if is_restored {
            self.order(Order::Restart(restores));
        }
        let is_verified = self.federate.phase() >= Some(Phase::PostProcessing)
            || crate::realtime_check::verify_members(&self.plan, &self.federate.medium().watched)?;
        if is_verified
            && self.expected.is_empty()
            && self.federate.phase() == Some(Phase::Preliminaries)
        {
            self.federate.enter_phase(Phase::Populating)?;
            self.order(Order::Start);
        }
        for event in self.master.take_events() {
            match event {
                Event::Overrun(overrun) => handler(&mut self.federate, Happening::Overrun(overrun)),
                Event::Slip(ns) => {
                    handler(&mut self.federate, Happening::Slip(Duration::from_nanos(ns)))
                }
                _ if self.federate.phase() >= Some(Phase::PostProcessing) => {}
                Event::Running => self.federate.enter_phase(Phase::Running)?,
                Event::Frozen => self.federate.enter_phase(Phase::Frozen)?,
                Event::Ended => self.federate.enter_phase(Phase::PostProcessing)?,
            }
        }
        for request in self.operate()? {
            handler(&mut self.federate, Happening::Request(request));
        }
        Ok(())
    }

    /// Tells the time master whom to wait for. A restore can give a handle to another federate.
    fn list_runners(&mut self, is_restored: bool) {
        let members = || self.federate.members().filter(|member| self.federate.is_critical(member));
        if members().map(|member| member.handle).eq(self.runners.iter().copied()) && !is_restored {
            return;
        }
        let runners = members().filter_map(|member| {
            let watched = self
                .federate
                .medium()
                .watched
                .iter()
                .find(|watched| watched.0.address == member.address)?;
            Some(Runner {
                federate: member.handle,
                address: member.address,
                notes: watched.1.clone(),
                reports_read: 0,
            })
        });
        self.master.follow(runners.collect());
        self.runners = members().map(|member| member.handle).collect();
    }
}
