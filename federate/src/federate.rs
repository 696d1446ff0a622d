//! A member of a federation.

use crate::evoking::Evoker;
use crate::medium::seated;
use crate::{
    Callback, Error, Exception, Figures, Joining, Member, Pace, Plan, Result, Rti, SharedMemory,
};
use pacer_rt_clock::schedule::Schedule;
use pacer_rti_core::Ambassador;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

/// The HLA services of a joined federate. A [`Federate`] dereferences to them, and a callback's
/// handler gets them.
///
/// ```
/// use pacer_rti::{Exception, Rti, TimeType};
/// use std::time::Duration;
///
/// # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
/// # let rti = Rti::connect()?;
/// # rti.create_federation_execution("bench", &["servo.xml"], TimeType::Integer64)?;
/// let mut federate = rti.join_federation_execution("plant", "model", "bench", &[])?;
/// federate.time_advance_request(100)?;
/// while federate.is_time_advancing() {
///     federate.evoke_callback(Duration::MAX, |_, _| {})?;
/// }
/// assert_eq!(federate.logical_time().as_i64(), 100);
///
/// let refusal = federate.time_advance_request(50).unwrap_err();
/// assert_eq!(refusal.exception(), Exception::LogicalTimeAlreadyPassed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Services = Ambassador<SharedMemory>;

/// A member of a federation: its [`Services`], and the means to evoke its callbacks.
///
/// Dropping it resigns it by its automatic resign directive; in a panic, it counts as lost.
pub struct Federate {
    pub(crate) membership: Membership,
    pub(crate) evoker: Evoker,
}

/// Leaves the federation when it is dropped.
pub(crate) struct Membership(pub Services);

impl Drop for Membership {
    fn drop(&mut self) {
        let services = &mut self.0;
        if services.medium().sentinel.segment().is_inherited() {
            return;
        }
        if !services.is_joined() && services.federate_handle().0 == 0 {
            services.medium().port.seats().see_off(services.medium().port.address());
        } else if !std::thread::panicking() {
            _ = services.resign_automatically();
        }
        if services.ending().is_some() {
            _ = services.medium().sentinel.segment().retire();
        }
    }
}

impl Deref for Federate {
    type Target = Services;

    #[inline]
    fn deref(&self) -> &Services {
        &self.membership.0
    }
}

impl DerefMut for Federate {
    #[inline]
    fn deref_mut(&mut self) -> &mut Services {
        &mut self.membership.0
    }
}

impl Federate {
    pub(crate) fn new(services: Services) -> Self {
        Self { membership: Membership(services), evoker: Evoker::default() }
    }

    /// Joins the rig that started this process: `$PACER_FEDERATION`, as `$PACER_FEDERATE`.
    pub fn join_rig() -> Result<Self> {
        let [federation, name] = ["PACER_FEDERATION", "PACER_FEDERATE"].map(|variable| {
            std::env::var(variable).map_err(|_| {
                Error::new(
                    Exception::ConnectionFailed,
                    format_args!("${variable} is not set; start this federate with `pacer run`"),
                )
            })
        });
        let (federation, name) = (federation?, name?);
        let joining =
            Joining { federate_type: name.clone(), name: Some(name), ..Joining::default() };
        Rti::connect()?.join_federation_execution_with(&federation, joining)
    }

    /// Waits up to `timeout` for one callback, and gives it to `handler`. False if none came, or if
    /// a signal ended the wait.
    #[inline]
    pub fn evoke_callback(
        &mut self,
        timeout: Duration,
        handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<bool> {
        self.evoker.evoke(&mut self.membership.0, timeout, handler)
    }

    /// Delivers callbacks for at least `min`, and then until none is left or `max` has passed.
    /// Returns how many there were.
    pub fn evoke_multiple_callbacks(
        &mut self,
        min: Duration,
        max: Duration,
        handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<usize> {
        self.evoker.evoke_multiple(&mut self.membership.0, min, max, handler)
    }

    /// Gives the calling thread the CPU and the priority that the rig has for this federate. They
    /// otherwise go to the thread that first asks to advance time.
    pub fn prepare_thread(&mut self) {
        self.medium_mut().pacing.iter_mut().for_each(|pacing| pacing.prepare());
    }

    /// Makes its waits yield at once. That is for a federate which relays callbacks to threads or
    /// processes that need a core too, and that the RTI does not count.
    #[doc(hidden)]
    pub fn never_spin(&mut self) {
        self.evoker.waiter.never_spins = true;
    }

    /// The plan of the rig that this federate is in.
    pub fn plan(&self) -> Option<&Plan> {
        self.medium().pacing.as_ref().map(|pacing| &*pacing.plan)
    }

    /// The time master's schedule. Outside a rig it never starts.
    pub fn schedule(&self) -> Schedule {
        Schedule::read(self.medium().port.seats().common_board()).0
    }

    /// The name of a member's host, if the federation spans several.
    pub fn host_of(&self, member: &Member) -> Option<&str> {
        self.medium().host_of(member.address.seat)
    }

    /// Whether a member is on this federate's host.
    pub fn is_local(&self, member: &Member) -> bool {
        !self.medium().port.seats().hosts().is_remote(member.address.seat)
    }

    /// If the federation spans several hosts: the first host's monotonic clock minus this host's,
    /// and how far off that can be, in nanoseconds.
    pub fn clock_offset(&self) -> Option<(i64, u64)> {
        let seats = self.medium().port.seats();
        seats.hosts().link().map(|_| seats.clock_offset())
    }

    /// The figures of any member.
    pub fn figures(&self, member: &Member) -> Figures {
        self.medium().figures(member.address)
    }

    /// The annex of any member, unless it has just left.
    pub fn annex(&self, member: &Member) -> Option<crate::Annex> {
        self.medium().port.notes_of(seated(member.address)).ok().map(crate::Annex)
    }

    /// Where any member of a rig is.
    pub fn pace(&self, member: &Member) -> Pace {
        let era = self.medium().pacing.as_ref().map_or(0, |pacing| pacing.era());
        Pace::read(self.medium().port.seats().board(seated(member.address).seat), era)
    }

    /// How many messages were dropped because this federate was too far behind: best-effort ones
    /// from paced senders, replaced updates if it is not critical, and for an observer any.
    pub fn missed_messages(&self) -> u64 {
        self.medium().count_missed_messages()
    }
}
