//! HDR histograms of nanoseconds that one process writes and any other reads.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Two significant digits give 128 counts for each power of two: a value is kept to within 0.8%.
const DIGITS: u8 = 2;
const HALF_BITS: u32 = 7;
/// Values of more bits (73 minutes) share the last count. The maximum is exact all the same.
const VALUE_BITS: u32 = 42;
const HIGHEST: u64 = (1 << VALUE_BITS) - 1;
const COUNTS: usize = ((VALUE_BITS - HALF_BITS + 1) << HALF_BITS) as usize;
/// No run reaches this count. Capping garbage to it keeps the sum of all counts within 63 bits.
const COUNT_CAP: u64 = 1 << 50;

/// The index that `hdrhistogram` gives to `ns`.
#[inline]
fn index_of(ns: u64) -> usize {
    let ns = ns.min(HIGHEST);
    let shift = (ns | 1 << HALF_BITS).ilog2() - HALF_BITS;
    ((shift as usize) << HALF_BITS) + (ns >> shift) as usize
}

/// The lowest value with this index.
fn value_at(index: usize) -> u64 {
    let shift = (index >> HALF_BITS).saturating_sub(1);
    ((index - (shift << HALF_BITS)) as u64) << shift
}

/// A histogram in borrowed words: the maximum, then the counts. All zero is empty.
///
/// One thread records at a time. It may die at any instruction, and loses at most that sample.
#[derive(Clone, Copy, Debug)]
pub struct SharedHistogram<'a> {
    max: &'a AtomicU64,
    counts: &'a [AtomicU64; COUNTS],
}

impl<'a> SharedHistogram<'a> {
    /// How many words a histogram takes: a whole number of cache lines.
    pub const WORDS: usize = (1 + COUNTS).next_multiple_of(16);

    /// Views `words`.
    ///
    /// # Panics
    /// If there are not [`Self::WORDS`] of them.
    #[inline]
    pub fn new(words: &'a [AtomicU64]) -> Self {
        assert_eq!(words.len(), Self::WORDS);
        Self { max: &words[0], counts: words[1..].first_chunk().expect("WORDS exceeds COUNTS") }
    }

    /// Adds a sample.
    #[inline]
    pub fn record(&self, ns: u64) {
        if ns > self.max.load(Relaxed) {
            self.max.store(ns, Relaxed);
        }
        let count = &self.counts[index_of(ns)];
        // [histogram-max]: whoever sees the sample sees a maximum that covers it.
        count.store(count.load(Relaxed).wrapping_add(1), Release);
    }

    /// The samples so far.
    pub fn snapshot(&self) -> Distribution {
        let mut snapshot = Distribution::default();
        for (index, count) in self.counts.iter().enumerate() {
            // [histogram-max]
            snapshot.count_in(value_at(index), count.load(Acquire).min(COUNT_CAP));
        }
        snapshot.max = self.max.load(Relaxed);
        snapshot
    }
}

/// Samples in nanoseconds, with their exact maximum.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    histogram: Histogram<u64>,
    max: u64,
}

impl Default for Distribution {
    fn default() -> Self {
        let histogram = Histogram::new_with_bounds(1, HIGHEST, DIGITS).expect("valid bounds");
        Self { histogram, max: 0 }
    }
}

impl Distribution {
    /// Adds a sample, without allocating.
    pub fn record(&mut self, ns: u64) {
        self.count_in(ns, 1);
        self.max = self.max.max(ns);
    }

    /// Adds all samples of `other`.
    pub fn add(&mut self, other: &Self) {
        other.counts().for_each(|(ns, count)| self.count_in(ns, count));
        self.max = self.max.max(other.max);
    }

    /// The samples that came after `earlier`, a snapshot of the same histogram. The maximum is
    /// exact if it is a new record, and otherwise as precise as any percentile.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut interval = Self::default();
        for (ns, count) in self.counts() {
            interval.count_in(ns, count.saturating_sub(earlier.histogram.count_at(ns)));
        }
        if interval.count() > 0 {
            let record = self.max > earlier.max;
            interval.max = if record { self.max } else { interval.histogram.max().min(self.max) };
        }
        interval
    }

    /// How many samples there are.
    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    /// The largest sample, or zero.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The mean, or zero.
    pub fn mean(&self) -> f64 {
        self.histogram.mean().min(self.max as f64)
    }

    /// The value that `percent` (0 to 100) of the samples do not exceed. Rounded up, but never
    /// above the maximum.
    pub fn percentile(&self, percent: f64) -> u64 {
        match self.histogram.value_at_percentile(percent) {
            HIGHEST.. => self.max,
            ns => ns.min(self.max),
        }
    }

    /// The figures that tables show.
    pub fn summary(&self) -> Summary {
        let [p50, p99, p999] = [50.0, 99.0, 99.9].map(|percent| self.percentile(percent));
        Summary { p50, p99, p999, max: self.max }
    }

    /// The counts, for `hdrhistogram`'s logs and iterators.
    pub fn histogram(&self) -> &Histogram<u64> {
        &self.histogram
    }

    /// Each value that has samples, rounded up, with their number.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u64)> {
        self.histogram.iter_recorded().map(|at| (at.value_iterated_to(), at.count_at_value()))
    }

    fn count_in(&mut self, ns: u64, count: u64) {
        // Even a count of zero would move the histogram's own minimum and maximum.
        let count = count.min(i64::MAX as u64 - self.count());
        if count > 0 {
            self.histogram.saturating_record_n(ns.min(HIGHEST), count);
        }
    }
}

/// Percentiles in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The median.
    pub p50: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The 99.9th percentile.
    pub p999: u64,
    /// The largest sample, exactly.
    pub max: u64,
}
