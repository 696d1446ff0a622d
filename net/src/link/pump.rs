//! The thread that sends, and how it waits.
//!
//! Waking it would add to each message's delay. So it yields instead of sleeping while the doorbell
//! is busy, and around the instant at which messages are next due.

use super::export::Rest;
use super::rhythm::Rhythm;
use super::wire::Wire;
use super::{Shared, station};
use crate::lock;
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::realtime;
use pacer_shm_transport::Doorbell;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

/// What nobody rings for crosses after at most this long.
const LONG_REST_NS: u64 = 2_000_000;
/// The first rest while a sender needs credit. Each further one is half as long again.
const SHORT_REST_NS: u64 = 20_000;
/// The doorbell is busy while it rings more often than this.
const BUSY_NS: u64 = 200_000;

/// Sends a pass's batches whenever the doorbell rings, until the link has ended.
pub fn run(shared: &Shared, wire: &dyn Wire, doorbell: &Doorbell, priority: Option<u8>) {
    _ = realtime::tighten_timer_slack();
    // Under SCHED_FIFO a yield would keep the core from the very threads that it waits for.
    let may_yield = priority.is_none_or(|priority| realtime::set_fifo(priority).is_err());
    let (mut batches, mut rhythm) = (vec![Vec::new(); wire.hosts().len()], Rhythm::default());
    let (mut last_rings, mut rung_at, mut busy_until, mut short_rest) = (0, 0, 0, SHORT_REST_NS);
    loop {
        let (rings, now) = (doorbell.rings(), now_ns());
        let is_rung = std::mem::replace(&mut last_rings, rings) != rings;
        if is_rung {
            let is_busy = now - std::mem::replace(&mut rung_at, now) < BUSY_NS;
            (busy_until, short_rest) = (if is_busy { now + BUSY_NS } else { 0 }, SHORT_REST_NS);
        }
        let mut station = lock(&shared.station);
        let messages = station.messages_sent();
        let rest = station.pass(now, shared.is_closing.load(SeqCst), &mut batches);
        let (has_messages, has_ended) =
            (station.messages_sent() != messages, station.ending.get().is_some());
        drop(station);
        for (host, batch) in batches.iter_mut().enumerate().filter(|(_, batch)| !batch.is_empty()) {
            station::send(wire, host, batch);
            short_rest = SHORT_REST_NS;
        }
        if is_rung && has_messages {
            rhythm.hear(now);
        }
        let rest_ns = match rest {
            _ if has_ended => return,
            Rest::None => continue,
            Rest::Short => short_rest,
            Rest::Long => LONG_REST_NS,
        };
        short_rest = (short_rest + short_rest / 2).min(LONG_REST_NS);
        let awake = [Some(now..busy_until), rhythm.next()].into_iter().flatten();
        wait(doorbell, rings, now + rest_ns, awake.filter(|_| may_yield));
    }
}

/// Waits until `until`, or until the doorbell is past `rings`. It sleeps except when it is `awake`.
fn wait(doorbell: &Doorbell, rings: u64, until: u64, awake: impl Iterator<Item = Range<u64>>) {
    let is_quiet_before = |instant: u64| doorbell.rings() == rings && now_ns() < instant.min(until);
    for Range { start, end } in awake.chain(std::iter::once(until..until)) {
        while is_quiet_before(start) {
            let mut nap = doorbell.nap();
            while !nap.is_over() && is_quiet_before(start) {
                nap.sleep(now_ns(), start.min(until));
            }
        }
        while is_quiet_before(end) {
            std::thread::yield_now();
        }
    }
}
