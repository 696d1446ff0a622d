//! How late a sleeping thread wakes on this host, with the rights that a rig would get.

use pacer_rt_clock::clock::{now_ns, sleep_until};
use pacer_rt_clock::histogram::{Distribution, Summary};
use pacer_rt_clock::realtime::{self, IdleLatency, MASTER_PRIORITY, Refused};
use serde::Serialize;
use std::time::Duration;

const INTERVAL_NS: u64 = 1_000_000;

/// What the kernel granted to the calling thread. None of it outlasts the process.
pub struct Rights {
    pub fifo: Result<(), Refused>,
    pub locked_memory: Result<(), Refused>,
    pub idle_latency: Result<IdleLatency, Refused>,
    pub timer_slack: Result<(), Refused>,
}

impl Rights {
    pub fn take() -> Self {
        Self {
            timer_slack: realtime::tighten_timer_slack(),
            locked_memory: realtime::lock_memory(),
            idle_latency: IdleLatency::hold(),
            fifo: realtime::set_fifo(MASTER_PRIORITY),
        }
    }
}

/// Sleeps to a deadline every millisecond. A stall counts against each deadline that it covers, as
/// it would in a rig.
pub fn measure(duration: Duration) -> Distribution {
    let mut latency = Distribution::default();
    let start = now_ns();
    for n in 1..=(duration.as_nanos() as u64 / INTERVAL_NS).max(1) {
        let deadline = start + n * INTERVAL_NS;
        sleep_until(deadline);
        latency.record(now_ns().saturating_sub(deadline));
    }
    latency
}

/// The shortest step in which waking this late leaves half of the frame for work.
pub fn shortest_step_ns(latency_ns: u64) -> u64 {
    latency_ns.saturating_mul(2)
}

/// The frame rates that hold in 99%, 99.9% and all of the frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rates {
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
}

impl Rates {
    /// Rounded down to one digit, since the measurement is no better than that.
    pub fn of(latency: Summary) -> Self {
        let [p99, p999, max] = [latency.p99, latency.p999, latency.max].map(|ns| {
            let hz = 1_000_000_000 / shortest_step_ns(ns).max(1);
            hz - hz % 10_u64.pow(hz.checked_ilog10().unwrap_or(0))
        });
        Self { p99, p999, max }
    }
}

#[test]
fn a_rate_leaves_half_of_the_frame_and_rounds_down() {
    let latency = Summary { p50: 0, p99: 50_000, p999: 130_000, max: 2_000_000_000 };
    assert_eq!(Rates::of(latency), Rates { p99: 10_000, p999: 3000, max: 0 });
}
