//! The first host's clock, as seen from another.
//!
//! A message cannot arrive before it is sent. So one from the first host gives a lower bound for
//! the offset, and one to it an upper bound, whatever the delays. Bounds widen as they age, by as
//! much as clocks drift, and the estimate is the middle of the narrowest pair.

use super::Offset;

/// Clocks drift apart by at most 1 ns in this many: 200 ppm, twice that of two ordinary crystals.
const DRIFT: u64 = 5000;

/// When a message left and when it arrived, each by the clock of the host where that happened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Trip {
    pub sent: u64,
    pub arrived: u64,
}

/// Where the offset lay when this host's clock read `at`.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    at: u64,
    low: i64,
    high: i64,
}

impl Bounds {
    /// From a trip to the first host and a later one back, and from what was known before.
    pub fn new(former: Option<Self>, there: Trip, back: Trip) -> Self {
        let at = back.arrived;
        let low = back.sent.wrapping_sub(back.arrived) as i64;
        let high = there.arrived.wrapping_sub(there.sent) as i64;
        let high = Self { at: there.sent, low, high }.aged(at).high;
        let fresh = Self { at, low: low.min(high), high: low.max(high) };
        let both = former.map(|former| former.aged(at)).map(|former| Self {
            at,
            low: former.low.max(fresh.low),
            high: former.high.min(fresh.high),
        });
        // They contradict each other when a clock is being slewed, or has stood still.
        both.filter(|both| both.low <= both.high).unwrap_or(fresh)
    }

    fn aged(self, now: u64) -> Self {
        let slack = now.saturating_sub(self.at).div_ceil(DRIFT) as i64;
        Self { at: now, low: self.low.saturating_sub(slack), high: self.high.saturating_add(slack) }
    }

    pub fn offset(self, now: u64) -> Offset {
        let Self { low, high, .. } = self.aged(now);
        Offset { ns: self.low.midpoint(self.high), uncertainty_ns: high.abs_diff(low).div_ceil(2) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const BEAT: u64 = 25_000_000;
    const START: u64 = 1 << 50;

    /// One exchange for each pair of delays. Gives each estimate's error and uncertainty.
    fn follow(truth: impl Fn(u64) -> i64, delays: &[(u64, u64)]) -> Vec<(u64, u64)> {
        let first = |here: u64| here.wrapping_add_signed(truth(here - START));
        let (mut bounds, mut now) = (None, START);
        let exchange = |&(out, home): &(u64, u64)| {
            let there = Trip { sent: now, arrived: first(now + out) };
            now += out + BEAT;
            let back = Trip { sent: first(now), arrived: now + home };
            now += home;
            let offset = bounds.insert(Bounds::new(bounds, there, back)).offset(now);
            (offset.ns.abs_diff(truth(now - START)), offset.uncertainty_ns)
        };
        delays.iter().map(exchange).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn truth_is_within_the_uncertainty_whatever_the_delays(
            start in -(1_i64 << 49)..1 << 49,
            ppm in -199_i64..200,
            delays in prop::collection::vec((1000..50_000_000_u64, 1000..300_000_u64), 1..100),
        ) {
            let estimates = follow(|ns| start + ns as i64 * ppm / 1_000_000, &delays);
            prop_assert!(estimates.iter().all(|(error, uncertainty)| error <= uncertainty));
        }
    }

    #[test]
    fn estimate_follows_an_hour_of_drift_through_slow_trips() {
        let delays = [(30_000, 9_000_000), (4_000_000, 30_000), (700_000, 800_000)].repeat(48_000);
        let estimates = follow(|ns| ns as i64 / 10_000, &delays);
        let is_close = |&(error, uncertainty): &(u64, u64)| error < 10_000 && uncertainty < 50_000;
        assert!(estimates[2..].iter().all(is_close));
    }

    #[test]
    fn estimate_recovers_from_a_jump() {
        let jump = |ns| if ns < 40 * BEAT { 0 } else { 3_000_000_000 };
        let (error, uncertainty) = follow(jump, &[(20_000, 20_000); 44])[43];
        assert!(error <= uncertainty && uncertainty < 30_000, "{error} {uncertainty}");
    }
}
