//! The real ring, log and time code in every interleaving that loom finds. Start it with `run`.
//!
//! Each thread does a fixed number of polls instead of waiting, and the rest is checked after the
//! threads have ended. `$LOOM_MAX_PREEMPTIONS` deepens the search.
#![cfg(loom)]

mod loans;
mod log;
mod medium;
mod ring;
#[allow(dead_code, reason = "only publishing and reading are checked")]
#[path = "../../rt-clock/src/schedule.rs"]
mod schedule;
mod time;

use loom::sync::atomic::AtomicU64;
use pacer_shm_transport::{Log, Port, Store};
use schedule::{Schedule, Tie};
use std::sync::Arc;

fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 100_000;
    let model = Arc::new(model);
    builder.check(move || {
        let model = model.clone();
        spawn(move || model()).join().unwrap();
    });
}

/// A thread with more stack than loom's default.
fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}

/// A store whose log starts from an empty snapshot.
fn store(alignment: usize) -> Arc<Store> {
    let store = Store::in_memory(alignment);
    Log::format(&store, &[]).unwrap();
    Arc::new(store)
}

fn open(store: &Arc<Store>, backlog: u64) -> (Port, Vec<u8>) {
    Port::open(store.clone(), backlog, 0, |_| Ok(())).unwrap()
}

#[test]
fn schedule_is_never_read_half_written() {
    let numbered = |era| Schedule {
        era,
        horizon: era,
        earlier: Tie { t0: era, ..Tie::default() },
        ..Schedule::default()
    };
    check(1, move || {
        let words: Arc<[_]> = (0..Schedule::WORDS).map(|_| AtomicU64::new(0)).collect();
        numbered(1).publish(&words);
        let shared = words.clone();
        let master = spawn(move || (2..=3).for_each(|era| numbered(era).publish(&shared)));
        let (schedule, version) = Schedule::read(&words);
        assert_eq!(schedule, numbered(version));
        master.join().unwrap();
    });
}
