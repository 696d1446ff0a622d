use pacer_rt_clock::histogram::{Distribution, SharedHistogram};
use std::sync::atomic::AtomicU64;

fn words(fill: u64) -> Vec<AtomicU64> {
    (0..SharedHistogram::WORDS).map(|_| AtomicU64::new(fill)).collect()
}

#[test]
fn shared_counts_match_hdrhistogram_at_every_magnitude() {
    let words = words(0);
    let shared = SharedHistogram::new(&words);
    let mut private = Distribution::default();
    let edges = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) / 3 * 4]);
    for ns in (0..70_000).chain(edges) {
        shared.record(ns);
        private.record(ns);
    }
    assert_eq!(shared.snapshot(), private);
    assert_eq!(private.percentile(100.0), private.max());
}

#[test]
fn an_interval_has_only_its_own_samples() {
    let words = words(0);
    let shared = SharedHistogram::new(&words);
    shared.record(1_234_567);
    let earlier = shared.snapshot();
    assert_eq!(earlier.summary().p50, 1_234_567);
    shared.record(100);
    let interval = shared.snapshot().since(&earlier);
    assert_eq!((interval.count(), interval.max()), (1, 100));
    assert_eq!(earlier.since(&earlier), Distribution::default());
}

#[test]
fn garbage_gives_figures_and_no_panic() {
    let words = words(u64::MAX);
    let shared = SharedHistogram::new(&words);
    shared.record(5);
    let mut sum = shared.snapshot();
    (0..5).for_each(|_| sum.add(&shared.snapshot()));
    assert!(sum.mean() > 0.0);
    assert_eq!(sum.since(&Distribution::default()).summary().max, u64::MAX);
}
