//! The contents of `report.json`.

use super::files::HashedFile;
use super::findings::Finding;
use super::hosts::HostReport;
use super::limits::Verdict;
use super::overruns::OverrunLog;
use crate::host::Host;
use crate::recording::record::RecordingSummary;
use crate::rig::Rig;
use pacer_rt_clock::histogram::{Distribution, Summary};
use pacer_rt_clock::units::{Period, Scale};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The version of `report.json`. Format 1 has no findings, notes or recording.
pub const FORMAT: u64 = 2;

/// A curve has this many points for each factor of ten in rarity.
pub const POINTS_PER_DECADE: f64 = 10.0;

/// Everything that is known about one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u64,
    pub pacer_version: String,
    /// In RFC 3339, UTC.
    pub started: String,
    pub ending: Ending,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub setup: Setup,
    #[serde(flatten)]
    pub totals: Totals,
    /// The logical time at the start whose samples the percentiles leave out.
    pub warm_up_s: f64,
    pub federates: Vec<FederateReport>,
    #[serde(flatten)]
    pub overrun_log: OverrunLog,
    #[serde(flatten)]
    pub devices: super::bridges::Devices,
    /// Empty unless there are several.
    pub hosts: Vec<HostReport>,
    pub verdicts: Vec<Verdict>,
    /// What `--record` wrote on this host.
    pub recording: Option<RecordingSummary>,
    /// Why the report folder is incomplete, if it is.
    pub write_error: Option<String>,
    pub host: Host,
}

/// A report as JSON, which starts with what [`Report::failures`] derives from the rest.
#[derive(Serialize)]
pub struct ReportWithVerdict<'a> {
    passed: bool,
    failures: Vec<String>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    pub fn with_verdict(&self) -> ReportWithVerdict<'_> {
        let failures = self.failures();
        ReportWithVerdict { passed: failures.is_empty(), failures, report: self }
    }

    /// The verdict in a word, and its reasons: the failures, and then what the limits allowed.
    pub fn describe_verdict(&self) -> (&'static str, Vec<String>) {
        let mut reasons = self.failures();
        let headline = match reasons.is_empty() {
            false => "Failed",
            true if self.format == 1 && self.verdicts.is_empty() => {
                "No federate was lost. No timing limits were set."
            }
            true => "Passed",
        };
        reasons.extend(
            self.findings
                .iter()
                .filter(|finding| finding.allowed)
                .map(|finding| format!("allowed: {finding}")),
        );
        reasons.extend(self.verdicts.iter().filter(|verdict| verdict.met).map(Verdict::to_string));
        (headline, reasons)
    }

    /// Every reason why this run counts as failed.
    pub fn failures(&self) -> Vec<String> {
        let ending = match &self.ending {
            Ending::Completed | Ending::Stopped => None,
            Ending::Unfinished => Some("the run is still going, or was killed".to_owned()),
            Ending::Failed(cause) => Some(cause.clone()),
        };
        let lost = self.federates.iter().filter(|federate| federate.lost);
        let lost = lost.map(|federate| format!("federate {} was lost", federate.name));
        let missed = self.verdicts.iter().filter(|verdict| !verdict.met).map(Verdict::to_string);
        let hosts = self.hosts.iter().filter_map(|host| {
            Some(format!("host {} is lost: {}", host.name, host.lost.as_ref()?))
        });
        let hosts = Vec::from_iter(hosts.filter(|loss| Some(loss) != ending.as_ref()));
        ending
            .into_iter()
            .chain(hosts)
            .chain(lost)
            .chain(self.findings.iter().filter(|finding| !finding.allowed).map(Finding::to_string))
            .chain(missed)
            .chain(self.write_error.clone())
            .collect()
    }
}

/// How a run came to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// It reached its end time, or all federates resigned.
    Completed,
    /// The operator ended it.
    Stopped,
    Failed(String),
    /// The report was written while the run went on.
    Unfinished,
}

/// What is known before the first frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub federation: String,
    pub step: Period,
    pub scale: Scale,
    /// The rig file, the FOM modules, and then the other files that the rig names.
    pub files: Vec<HashedFile>,
    /// From `[notes]` and `--note`.
    #[serde(default)]
    pub notes: BTreeMap<String, String>,
    /// What the user was told, such as real-time rights that were refused.
    pub notices: Vec<String>,
}

impl Setup {
    /// The set-up of `rig`, without its `files`.
    pub fn of(rig: &Rig) -> Self {
        Self {
            federation: rig.federation.name.clone(),
            step: rig.clock.step,
            scale: rig.clock.scale,
            files: Vec::new(),
            notes: rig.notes.clone(),
            notices: Vec::new(),
        }
    }
}

/// The federation's counters since the first frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub steps: u64,
    pub overruns: u64,
    pub slips: u64,
    pub logical_s: f64,
    pub wall_s: f64,
    /// The time master's.
    pub scheduler: Scheduler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Fifo,
    #[default]
    Other,
}

impl Scheduler {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fifo => "SCHED_FIFO",
            Self::Other => "SCHED_OTHER",
        }
    }
}

/// All federates that joined under one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FederateReport {
    pub name: String,
    pub critical: bool,
    /// Whether it died, even if it was then restarted.
    pub lost: bool,
    pub joins: u64,
    pub scheduler: Scheduler,
    pub grants: u64,
    pub sent: u64,
    pub received: u64,
    /// Best-effort messages, and updates that were superseded before it read them.
    pub dropped: u64,
    /// The frames that it skipped to reach the present, if it is not critical.
    #[serde(default)]
    pub skipped_frames: u64,
    /// The signals that it reads, and that never had a value.
    #[serde(default)]
    pub unwritten_signals: Vec<String>,
    /// Those that it caused.
    pub overruns: u64,
    #[serde(flatten)]
    pub timing: Metrics<Figures>,
    /// How many lateness samples the warm-up left out, and the largest of them.
    pub warm_up_samples: u64,
    pub warm_up_max_ns: u64,
    /// Its interval logs are `LOG_STEM.lateness.hlog` and so on.
    pub log_stem: String,
}

/// One value for each of the things that are timed in a frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics<T> {
    /// From the deadline to the grant.
    #[serde(rename = "lateness_ns")]
    pub lateness: T,
    /// From the grant to the next request.
    #[serde(rename = "compute_ns")]
    pub compute: T,
    /// From the request to the grant.
    #[serde(rename = "wait_ns")]
    pub wait: T,
    /// From the request to the deadline; zero if that had passed.
    #[serde(rename = "margin_ns")]
    pub margin: T,
}

impl<T> Metrics<T> {
    pub const NAMES: [&str; 4] = ["lateness", "compute", "wait", "margin"];

    pub fn each(&self) -> [&T; 4] {
        [&self.lateness, &self.compute, &self.wait, &self.margin]
    }

    pub fn each_mut(&mut self) -> [&mut T; 4] {
        [&mut self.lateness, &mut self.compute, &mut self.wait, &mut self.margin]
    }
}

impl Metrics<Distribution> {
    pub fn figures(&self) -> Metrics<Figures> {
        let high = |rarity: f64| 100.0 - 100.0 / rarity;
        Metrics {
            lateness: Figures::of(&self.lateness, high),
            compute: Figures::of(&self.compute, high),
            wait: Figures::of(&self.wait, high),
            margin: Figures::of(&self.margin, |rarity| 100.0 / rarity),
        }
    }
}

/// One distribution, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub count: u64,
    pub min: u64,
    pub mean: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub p999: u64,
    pub p9999: u64,
    pub max: u64,
    /// The bad tail: point `i` is the value that one sample in `10^(i / 10)` is worse than.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<u64>,
}

impl Figures {
    pub(super) fn of(samples: &Distribution, percent_at: fn(f64) -> f64) -> Self {
        let count = samples.count();
        if count == 0 {
            return Self::default();
        }
        let Summary { p50, p99, p999, max } = samples.summary();
        let [p90, p9999] = [90.0, 99.99].map(|percent| samples.percentile(percent));
        let (min, mean) = (samples.histogram().min(), samples.mean().round() as u64);
        // One point past the count, so that the curve ends at the worst sample.
        let last = ((count as f64).log10() * POINTS_PER_DECADE) as u32 + 1;
        let rarities = (0..=last).map(|point| 10_f64.powf(f64::from(point) / POINTS_PER_DECADE));
        let curve = rarities.map(|rarity| samples.percentile(percent_at(rarity))).collect();
        Self { count, min, mean, p50, p90, p99, p999, p9999, max, curve }
    }
}
