//! Ticks from hardware, for a rig with `source = "ticks"`.

use crate::Federate;
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::schedule::Schedule;
use pacer_shm_transport::Seats;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// On the common board, after the schedule: how many ticks there were, and the instant of the last.
const COUNT: usize = Schedule::WORDS;
const INSTANT: usize = COUNT + 1;

/// Supplies a rig's ticks, from any thread.
#[derive(Clone)]
pub struct Ticker(pub(crate) Seats);

impl Ticker {
    /// Releases the next frame, with this instant as its deadline. It never waits. A tick is
    /// dropped while the clock is halted, and in a rig with another source.
    pub fn tick(&self) {
        self.add(1, now_ns());
    }

    pub(crate) fn add(&self, count: u64, instant: u64) {
        let board = self.0.common_board();
        board[INSTANT].store(instant, Relaxed);
        board[COUNT].fetch_add(count, Release);
        self.0.ring_link();
    }

    /// The number of ticks so far, and the instant of the last.
    pub(crate) fn read(&self) -> (u64, u64) {
        let board = self.0.common_board();
        (board[COUNT].load(Acquire), board[INSTANT].load(Relaxed))
    }
}

impl Federate {
    /// The means to pace this rig from hardware.
    pub fn ticker(&self) -> Ticker {
        Ticker(self.medium().port.seats().clone())
    }
}
