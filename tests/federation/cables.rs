//! A wire between hosts in one process, which can be slow, stand still, or be cut.

use pacer_net::link::wire::{FIRST, Listener, Offset, Wire};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// One direction between two hosts.
#[derive(Default)]
struct Cable {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with when it arrives.
    batches: VecDeque<(Instant, Vec<u8>)>,
    is_held: bool,
    cause: Option<String>,
}

pub struct Cables {
    names: Vec<String>,
    /// By sender, then receiver.
    cables: Vec<Vec<Cable>>,
    listeners: Vec<OnceLock<Arc<dyn Listener>>>,
    /// Each batch takes up to this long, and one in 50 ten times that, as if it were sent again.
    max_delay: Duration,
    random: Mutex<fastrand::Rng>,
}

impl Cables {
    pub fn new(names: Vec<String>, max_delay: Duration) -> Arc<Self> {
        let row = || names.iter().map(|_| Cable::default()).collect();
        Arc::new(Self {
            cables: names.iter().map(|_| row()).collect(),
            listeners: names.iter().map(|_| OnceLock::new()).collect(),
            names,
            max_delay,
            random: Mutex::new(fastrand::Rng::with_seed(7)),
        })
    }

    pub fn end(self: &Arc<Self>, here: usize) -> Arc<dyn Wire> {
        Arc::new(End { cables: self.clone(), here })
    }

    fn change(&self, from: usize, to: usize, change: impl FnOnce(&mut State)) {
        change(&mut self.cables[from][to].state.lock().unwrap());
        self.cables[from][to].changed.notify_one();
    }

    /// Keeps batches back, or lets them go on.
    pub fn hold(&self, from: usize, to: usize, is_held: bool) {
        self.change(from, to, |state| state.is_held = is_held);
    }

    pub fn send(&self, from: usize, to: usize, batch: &[u8]) {
        let mut random = self.random.lock().unwrap();
        let delay = self.max_delay.mul_f32(if random.u8(..50) == 0 { 10.0 } else { random.f32() });
        self.change(from, to, |state| {
            state.batches.push_back((Instant::now() + delay, batch.into()))
        });
    }

    /// Parts `host` from all others. What is on its way is lost.
    pub fn isolate(&self, host: usize, cause: &str) {
        for other in 0..self.names.len() {
            for (from, to) in [(host, other), (other, host)] {
                self.change(from, to, |state| _ = state.cause.get_or_insert(cause.into()));
            }
        }
    }

    pub fn close(&self) {
        (0..self.names.len()).for_each(|host| self.isolate(host, "the test is over"));
    }

    fn carry(&self, from: usize, to: usize) {
        let (cable, listener) = (&self.cables[from][to], self.listeners[to].wait());
        let mut state = cable.state.lock().unwrap();
        while state.cause.is_none() {
            let due = state.batches.front().filter(|_| !state.is_held).map(|batch| batch.0);
            let rest =
                due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            if rest.is_zero() {
                let (_, batch) = state.batches.pop_front().unwrap();
                drop(state);
                listener.batch(from, &batch);
                state = cable.state.lock().unwrap();
            } else {
                state = cable.changed.wait_timeout(state, rest).unwrap().0;
            }
        }
        let cause = state.cause.clone().unwrap();
        drop(state);
        listener.lost(from, &cause);
    }
}

struct End {
    cables: Arc<Cables>,
    here: usize,
}

impl Wire for End {
    fn hosts(&self) -> &[String] {
        &self.cables.names
    }

    fn here(&self) -> usize {
        self.here
    }

    fn listen(&self, listener: Arc<dyn Listener>) {
        assert!(self.cables.listeners[self.here].set(listener).is_ok());
        for from in (0..self.hosts().len()).filter(|&from| from != self.here) {
            let (cables, to) = (self.cables.clone(), self.here);
            std::thread::spawn(move || cables.carry(from, to));
        }
    }

    fn send(&self, to: usize, batch: &[u8]) {
        self.cables.send(self.here, to, batch);
    }

    fn queued(&self, to: usize) -> usize {
        let state = self.cables.cables[self.here][to].state.lock().unwrap();
        state.batches.iter().map(|batch| batch.1.len()).sum()
    }

    fn cut(&self, host: usize, cause: &str) {
        self.cables.isolate(if host == FIRST { self.here } else { host }, cause);
    }

    fn offset(&self) -> Offset {
        Offset { ns: 0, uncertainty_ns: if self.here == FIRST { 0 } else { 20_000 } }
    }
}
