//! How a federate waits: it spins, then yields, then sleeps.
//!
//! Spinning is quickest while every federate that is awake has a core; with fewer cores it delays
//! the very process that it waits for. Ahead of a deadline there is no hurry, so a federate sleeps
//! at once, until a margin before it, and spins on the clock from there.

use crate::{Role, Services};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::governor::Rests;
use pacer_rt_clock::margin::Margin;
use pacer_shm_transport::{Awaited, Interest, Nap};
use std::sync::LazyLock;
use std::time::Duration;

/// Polls before the first look at the clock or the scheduler.
const SPINS: u32 = 200;
/// It sleeps once it has yielded this often, and for this long.
const YIELDS: u32 = 16;
const YIELD_NS: u64 = 50_000;
/// How many of those yields may come before the first poll.
const BLIND_YIELDS: u32 = 3;
/// A sleep shorter than this would end late.
const MIN_SLEEP_NS: u64 = 20_000;
/// No message wakes an observer, so it looks this often.
const OBSERVER_POLL_NS: u64 = 2_000_000;

static CORES: LazyLock<usize> = LazyLock::new(|| {
    // Not this thread's own CPUs: the others may be pinned elsewhere.
    let online = nix::unistd::sysconf(nix::unistd::SysconfVar::_NPROCESSORS_ONLN);
    online.ok().flatten().map_or(1, |count| count as usize)
});

#[derive(Clone, Copy)]
pub(crate) enum Pause {
    Spin,
    Yield,
    SpinUntil(u64),
    Sleep {
        now: u64,
        until: u64,
    },
    /// Sleep until `until`, the margin before a deadline, unless the wait ends earlier.
    Rest {
        now: u64,
        until: u64,
        period_ns: u64,
    },
    /// The time is up. With too few cores, a federate that polls yields first.
    GiveUp {
        is_crowded: bool,
    },
}

#[derive(Default)]
pub(crate) struct Waiter {
    pub never_spins: bool,
    timeout: Duration,
    spins: u32,
    yields: u32,
    /// When it began to yield, and when the wait ends.
    times: Option<(u64, u64)>,
    nap: Option<(Nap, Interest)>,
    margin: Margin,
    rests: Option<Rests>,
}

impl Waiter {
    #[inline]
    pub fn begin(&mut self, timeout: Duration) {
        (self.timeout, self.spins, self.yields, self.times) = (timeout, 0, 0, None);
    }

    #[inline]
    pub fn end(&mut self) {
        if self.nap.is_some() {
            self.nap = None;
        }
    }

    /// Whether to yield without even polling. With too few cores, those for whom an unpaced step
    /// waits must run first, and polling their rings takes the cache lines that they will write.
    #[inline]
    pub fn gives_way(&mut self, services: &Services) -> bool {
        let medium = services.medium();
        let gives_way = services.waits_for_regulators()
            && self.yields < BLIND_YIELDS
            && medium.pacing.is_none()
            && !self.timeout.is_zero()
            && medium.port.seats().awake() > *CORES
            && services.is_held_back();
        self.yields += u32::from(gives_way);
        gives_way
    }

    /// What to do, now that there is no callback.
    #[inline]
    pub fn plan(&mut self, services: &Services) -> Pause {
        let medium = services.medium();
        if self.spins == 0 {
            let is_crowded = medium.port.seats().awake() > *CORES;
            if self.timeout.is_zero() {
                return Pause::GiveUp { is_crowded };
            }
            let is_held = medium.pacing.as_ref().is_some_and(|pacing| pacing.held.is_some());
            self.spins = if is_crowded || is_held || self.never_spins || medium.role.is_bystander()
            {
                SPINS
            } else {
                0
            };
        }
        if self.spins < SPINS {
            self.spins += 1;
            return Pause::Spin;
        }
        self.plan_longer(services)
    }

    fn plan_longer(&mut self, services: &Services) -> Pause {
        let (medium, now) = (services.medium(), now_ns());
        let timeout = u64::try_from(self.timeout.as_nanos()).unwrap_or(u64::MAX);
        let (since, mut until) =
            *self.times.get_or_insert((now, now.saturating_add(timeout).min(u64::MAX >> 1)));
        if now >= until {
            return Pause::GiveUp { is_crowded: false };
        }
        let periodic_update_at = services.next_periodic_update_ns().unwrap_or(u64::MAX);
        until = until.min(periodic_update_at);
        let awaiting = services.awaiting();
        let mut board = if awaiting.time {
            awaiting.holder.map_or(Awaited::Anybody, Awaited::Seat)
        } else {
            Awaited::Nobody
        };
        let pacing = medium
            .pacing
            .as_ref()
            .filter(|_| services.is_time_advancing() && !services.is_saving_or_restoring());
        let held = pacing.and_then(|pacing| Some((pacing, pacing.held?)));
        if let Some((pacing, held)) = held {
            let period_ns = pacing.period_ns();
            let wake_at =
                held.deadline.map(|deadline| deadline.saturating_sub(self.margin.ns(period_ns)));
            if let Some(wake_at) = wake_at.filter(|&wake_at| wake_at > now + MIN_SLEEP_NS) {
                self.rests = self.rests.take().or_else(|| pacing.rests());
                if !medium.role.is_observer() && wake_at <= periodic_update_at {
                    let rest = Pause::Rest { now, until: wake_at, period_ns };
                    return self.nap(
                        services,
                        Interest { any_message: awaiting.ordered_messages, board },
                        rest,
                    );
                }
                until = until.min(wake_at + MIN_SLEEP_NS);
            } else if let Some(deadline) =
                held.deadline.filter(|_| !held.is_closed && !awaiting.time)
            {
                self.end();
                return Pause::SpinUntil(deadline.min(until));
            } else if held.is_closed && board == Awaited::Nobody {
                board = Awaited::Common;
            }
        }
        let is_halted = held.is_some_and(|(_, held)| held.is_closed && held.deadline.is_none());
        if medium.role.is_observer() {
            (until, board) = (until.min(now + OBSERVER_POLL_NS), Awaited::Nobody);
        } else if medium.role != Role::Manager
            && !is_halted
            && (self.yields < YIELDS || now - since < YIELD_NS)
        {
            self.yields += 1;
            return Pause::Yield;
        }
        self.nap(
            services,
            Interest { any_message: awaiting.ordered_messages, board },
            Pause::Sleep { now, until },
        )
    }

    /// A nap is announced one poll ahead of its sleep, so that nothing can slip in between.
    fn nap(&mut self, services: &Services, interest: Interest, sleep: Pause) -> Pause {
        if self
            .nap
            .as_ref()
            .is_some_and(|(nap, announced)| *announced == interest && !nap.is_over())
        {
            return sleep;
        }
        self.nap = None;
        self.nap = Some((services.medium().port.nap(interest), interest));
        Pause::Spin
    }

    /// Pauses. False if the wait is over.
    pub fn take(&mut self, pause: Pause) -> bool {
        let give_up_at = self.times.map_or(0, |times| times.1);
        match (pause, &mut self.nap) {
            (Pause::GiveUp { is_crowded }, _) => {
                if is_crowded {
                    std::thread::yield_now();
                }
                return false;
            }
            (Pause::Yield, _) => std::thread::yield_now(),
            (Pause::SpinUntil(deadline), _) => while now_ns() < deadline {},
            (Pause::Sleep { now, until }, Some((nap, _))) => return nap.sleep(now, until),
            (Pause::Rest { now, until, period_ns }, Some((nap, _))) => {
                let mut sleep = || nap.sleep(now, until.min(give_up_at));
                let is_undisturbed = match &self.rests {
                    Some(rests) => rests.during(sleep),
                    None => sleep(),
                };
                let now = now_ns();
                if now >= until {
                    self.margin.learn(now - until, period_ns);
                }
                (self.yields, self.times) = (0, Some((now, give_up_at)));
                return is_undisturbed;
            }
            _ => {}
        }
        true
    }
}
