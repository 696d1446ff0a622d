//! What a run may have: the rig file's `[limits]`, and the options that override its timing keys.

use super::data::{Figures, Report};
use crate::text::grouped;
use pacer_rt_clock::units::{format_ns, parse_duration};
use pacer_rti::signals::Signal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Limits {
    /// Fail if a critical federate is later than this: p50, p90, p99, p99.9, p99.99 or max, then a
    /// time, as in p99=50us. May be repeated.
    #[arg(long, value_name = "PERCENTILE=TIME", value_delimiter = ',')]
    pub max_lateness: Vec<LatenessLimit>,
    /// Fail if more steps than this overran.
    #[arg(long, value_name = "N")]
    pub max_overruns: Option<u64>,
}

/// `[limits]`. `docs/reports.md` describes each key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, written [limits]")]
pub struct LimitsTable {
    pub max_trips: u64,
    pub max_device_losses: u64,
    pub max_recording_gaps: u64,
    pub max_overruns: Option<u64>,
    pub max_lateness: Vec<LatenessLimit>,
    /// Names of bridges.
    pub allow_absent: Vec<String>,
    pub allow_unarmed: Vec<String>,
    pub allow_unwritten: Vec<Signal>,
    /// Names of paths.
    pub allow_unmeasured: Vec<String>,
    pub path_percentile: BTreeMap<String, Percentile>,
}

/// A percentile that reports have, ordered from the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Percentile {
    #[default]
    #[serde(rename = "max", alias = "p100")]
    Max,
    #[serde(rename = "p99.99", alias = "p9999")]
    P9999,
    #[serde(rename = "p99.9", alias = "p999")]
    P999,
    #[serde(rename = "p99")]
    P99,
    #[serde(rename = "p90")]
    P90,
    #[serde(rename = "p50")]
    P50,
}

impl Percentile {
    pub const ALL: [Self; 6] =
        [Self::Max, Self::P9999, Self::P999, Self::P99, Self::P90, Self::P50];

    pub fn name(self) -> &'static str {
        ["max", "p99.99", "p99.9", "p99", "p90", "p50"][self as usize]
    }

    /// How many of `sample_count` samples may be above a limit that holds at this percentile.
    pub fn count_tail_samples(self, sample_count: u64) -> u64 {
        sample_count.checked_div([0, 10_000, 1000, 100, 10, 2][self as usize]).unwrap_or(0)
    }

    fn select_value(self, figures: &Figures) -> u64 {
        let Figures { max, p9999, p999, p99, p90, p50, .. } = *figures;
        [max, p9999, p999, p99, p90, p50][self as usize]
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LatenessLimit {
    /// As the user wrote it.
    text: String,
    percentile: Percentile,
    ns: u128,
}

impl FromStr for LatenessLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, time) = text.split_once('=').unwrap_or_default();
        let percentile = toml::Value::from(name.trim().to_ascii_lowercase()).try_into();
        let percentile =
            percentile.map_err(|_| "write p50, p90, p99, p99.9, p99.99 or max, as in p99=50us")?;
        let ns = parse_duration(time).map_err(|error| error.to_string())?.as_nanos();
        Ok(Self { text: text.trim().into(), percentile, ns })
    }
}

impl TryFrom<String> for LatenessLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// One timing limit, held against one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The option or the key, and its value.
    pub limit: String,
    pub found: String,
    pub met: bool,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.limit, if self.met { "met" } else { "missed" }, self.found)
    }
}

/// A timing limit's name as an option, and as a key.
const LATENESS_NAMES: [&str; 2] = ["--max-lateness", "max_lateness"];
const OVERRUNS_NAMES: [&str; 2] = ["--max-overruns", "max_overruns"];

impl Report {
    /// Applies the options. Each that is given replaces the earlier verdicts on the same quantity.
    pub(super) fn judge(&mut self, limits: &Limits) {
        self.evaluate_timing(&limits.max_lateness, limits.max_overruns, |[option, _]| option);
    }

    /// Applies the timing keys of `[limits]`.
    pub(super) fn apply_timing_keys(&mut self, table: &LimitsTable) {
        self.evaluate_timing(&table.max_lateness, table.max_overruns, |[_, key]| key);
    }

    fn evaluate_timing(
        &mut self,
        max_lateness: &[LatenessLimit],
        max_overruns: Option<u64>,
        select_name: fn([&str; 2]) -> &str,
    ) {
        let lateness_name = select_name(LATENESS_NAMES);
        let lateness =
            max_lateness.iter().map(|limit| self.evaluate_lateness(lateness_name, limit));
        self.replace_verdicts(LATENESS_NAMES, lateness.collect());
        let overruns = max_overruns.map(|max_count| Verdict {
            limit: format!("{} {max_count}", select_name(OVERRUNS_NAMES)),
            found: format!("{} of {}", grouped(self.totals.overruns), grouped(self.totals.steps)),
            met: self.totals.overruns <= max_count,
        });
        self.replace_verdicts(OVERRUNS_NAMES, Vec::from_iter(overruns));
    }

    fn replace_verdicts(&mut self, names: [&str; 2], verdicts: Vec<Verdict>) {
        if !verdicts.is_empty() {
            self.verdicts.retain(|old| !names.iter().any(|name| old.limit.starts_with(name)));
            self.verdicts.extend(verdicts);
        }
    }

    fn evaluate_lateness(&self, limit_name: &str, limit: &LatenessLimit) -> Verdict {
        let critical = self.federates.iter().filter(|federate| federate.critical);
        let worst = critical
            .filter(|federate| federate.timing.lateness.count > 0)
            .map(|federate| {
                (limit.percentile.select_value(&federate.timing.lateness), &federate.name)
            })
            .max();
        Verdict {
            limit: format!("{limit_name} {}", limit.text),
            found: match worst {
                Some((ns, name)) => format!("{} for {name}", format_ns(ns)),
                None => "no critical federate had a paced grant to measure".into(),
            },
            met: worst.is_some_and(|(ns, _)| u128::from(ns) <= limit.ns),
        }
    }
}
