//! How long before a deadline to stop sleeping and start spinning.

/// What it wants to have left after waking, to take in the step's messages.
const SPARE_NS: u64 = 4_000;
/// A late wake-up adds as much as 500 timely ones take away, so about 1 in 500 is late.
const RISE_NS: u64 = 15_000;
const FALL_NS: u64 = 30;

/// A margin learned from one thread's own wake-ups.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    ns: u64,
}

impl Default for Margin {
    fn default() -> Self {
        Self { ns: 70_000 }
    }
}

impl Margin {
    /// The margin for deadlines `period_ns` apart. Spinning gets about a tenth of the time at most.
    #[inline]
    pub fn ns(&self, period_ns: u64) -> u64 {
        self.ns.min(ceiling(period_ns))
    }

    /// Learns from a wake-up that came `delay_ns` after it was asked for.
    pub fn learn(&mut self, delay_ns: u64, period_ns: u64) {
        let ns = self.ns(period_ns);
        self.ns = if delay_ns + SPARE_NS > ns { ns + RISE_NS } else { ns - FALL_NS };
    }
}

fn ceiling(period_ns: u64) -> u64 {
    (period_ns / 10).clamp(50_000, 150_000)
}
