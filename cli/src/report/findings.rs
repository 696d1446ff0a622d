//! What went wrong on the bench: with devices, outputs, paths, signals and the recording.

#[cfg(test)]
mod tests;

use super::bridges::PathReport;
use super::data::Report;
use super::limits::{LimitsTable, Percentile};
use crate::recording::record::RecordingSummary;
use crate::rig::Rig;
use crate::text::{counted, grouped};
use pacer_hil_bridges::{Bridge, Condition, Mapping, NEVER, Path};
use pacer_rt_clock::units::format_ns;
use pacer_rti::signals::Signal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The most findings about the unwritten signals of one federate. One more counts the rest.
const MAX_LISTED_SIGNALS: usize = 20;

/// A fault of the bench. It fails the run unless `[limits]` allows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub cause: String,
    /// The line of `[limits]` that allows it, or that would. Some faults have none.
    pub limit: Option<String>,
    pub allowed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    AbsentDevice,
    DeviceLoss,
    Trip,
    Unarmed,
    UnwrittenSignal,
    PathDelay,
    UnmeasuredPath,
    RecordingGap,
    RecordingError,
}

impl Finding {
    fn new(kind: FindingKind, cause: String, limit: String, allowed: bool) -> Self {
        Self { kind, cause, limit: Some(limit), allowed }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.allowed { "allows" } else { "would allow" };
        f.write_str(&self.cause)?;
        self.limit.iter().try_for_each(|limit| write!(f, " (`{limit}` in [limits] {verb} this)"))
    }
}

/// What one host has contributed to the run's recordings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecordingResult {
    /// The host's name, unless it is the one that evaluates the result.
    pub host: Option<String>,
    /// What its `--record` wrote.
    pub summary: Option<RecordingSummary>,
    /// Its events that could not be posted, and for which no recording has a gap.
    pub unrecorded_event_count: u64,
}

/// What a rig file and the options expect of a run.
#[derive(Default)]
pub struct Criteria {
    pub limits: LimitsTable,
    pub is_arm_requested: bool,
    mapping: Mapping,
    /// The steps of the listed federates, and the longest of the rig and its critical federates.
    steps_s: BTreeMap<String, f64>,
    max_step_s: f64,
}

/// A bridge's configuration, and its last condition.
#[derive(Clone, Copy)]
struct Device<'a> {
    bridge: &'a Bridge,
    condition: &'a Condition,
}

impl Device<'_> {
    /// A device without inputs is known to be absent only if its link never opened.
    fn is_absent(self) -> bool {
        let Condition { link_error, counts, .. } = self.condition;
        match self.bridge.incoming.is_empty() {
            true => link_error.is_some() && counts.sent == 0,
            false => counts.received == 0,
        }
    }

    /// Whether the device was heard, but one of its periodic messages never was.
    fn has_absent_message(self, wall_s: f64) -> bool {
        let timeouts = self.bridge.incoming.iter().map(|message| message.timeout);
        let max_timeout_ns = timeouts.filter(|&timeout| timeout != NEVER).max().unwrap_or(0);
        let Condition { silent, counts, .. } = self.condition;
        *silent && counts.silences + counts.link_losses == 0 && wall_s * 1e9 > max_timeout_ns as f64
    }
}

/// `key = ["name"]`, as TOML.
fn format_list_key(key: &str, name: &str) -> String {
    format!("{key} = [{}]", toml::Value::from(name))
}

impl Criteria {
    pub fn new(rig: &Rig) -> Self {
        let critical = rig.federates.iter().filter(|federate| federate.critical);
        let critical_steps_s = critical.map(|federate| rig.step(federate).as_secs_f64());
        let steps_s = rig
            .federates
            .iter()
            .map(|federate| (federate.name.clone(), rig.step(federate).as_secs_f64()));
        Self {
            limits: rig.limits.clone(),
            is_arm_requested: false,
            mapping: rig.mapping.clone(),
            steps_s: steps_s.collect(),
            max_step_s: critical_steps_s.fold(rig.clock.step.as_secs_f64(), f64::max),
        }
    }

    /// The findings of a run, causes before their effects. A run without a frame has none.
    pub fn evaluate_bench(&self, report: &Report) -> Vec<Finding> {
        if report.totals.steps == 0 {
            return Vec::new();
        }
        let rows = self.mapping.bridges.iter().zip(&report.devices.bridges);
        let devices =
            Vec::from_iter(rows.map(|(bridge, row)| Device { bridge, condition: &row.condition }));
        let mut findings = Vec::new();
        for &device in &devices {
            findings.extend(self.check_presence(device, report.totals.wall_s));
        }
        findings.extend(self.check_losses(&devices));
        findings.extend(self.check_ownership(&devices));
        findings.extend(self.check_signals(report, &devices));
        findings.extend(self.check_trips(&devices));
        findings.extend(devices.iter().filter_map(|&device| self.check_arming(device)));
        let path_ends = devices.iter().enumerate().flat_map(|(index, &sink)| {
            self.mapping.paths_to(index).map(move |(_, path)| (path, sink))
        });
        for ((path, sink), row) in path_ends.zip(&report.devices.paths) {
            findings.extend(self.check_delay(row));
            findings.extend(self.check_measurement(report, row, devices[path.from.bridge], sink));
        }
        findings
    }

    /// The findings of the recordings of all hosts. Each host's unrecorded events are one gap.
    pub fn evaluate_recordings(&self, results: &[RecordingResult]) -> Vec<Finding> {
        let (mut findings, mut total_count, mut gap_causes) = (Vec::new(), 0_u64, Vec::new());
        for RecordingResult { host, summary, unrecorded_event_count } in results {
            let prefix = host.as_ref().map_or(String::new(), |host| format!("on host {host}, "));
            if let Some(summary) = summary {
                findings.extend(summary.error.iter().map(|error| Finding {
                    kind: FindingKind::RecordingError,
                    cause: format!("{prefix}{error}"),
                    limit: None,
                    allowed: false,
                }));
                total_count = total_count.saturating_add(summary.gaps);
                gap_causes.extend(summary.describe_gaps().map(|gaps| format!("{prefix}{gaps}")));
            }
            if *unrecorded_event_count > 0 {
                total_count = total_count.saturating_add(1);
                let events = counted(*unrecorded_event_count, "event");
                gap_causes.push(format!(
                    "{prefix}{events} at the end of the run could not be posted for recording"
                ));
            }
        }
        let limit = format!("max_recording_gaps = {total_count}");
        let allowed = total_count <= self.limits.max_recording_gaps;
        let create = |cause| Finding::new(FindingKind::RecordingGap, cause, limit.clone(), allowed);
        findings.extend(gap_causes.into_iter().map(create));
        findings
    }

    fn check_presence(&self, device: Device<'_>, wall_s: f64) -> Option<Finding> {
        let name = &device.bridge.name;
        let cause = if device.bridge.optional {
            return None;
        } else if device.is_absent() {
            format!("the device of bridge {name} was never heard")
        } else if device.has_absent_message(wall_s) {
            format!("a periodic message of the device of bridge {name} was never heard")
        } else {
            return None;
        };
        let allowed = self.limits.allow_absent.contains(name);
        let limit = format_list_key("allow_absent", name);
        Some(Finding::new(FindingKind::AbsentDevice, cause, limit, allowed))
    }

    fn check_losses(&self, devices: &[Device<'_>]) -> Vec<Finding> {
        let (mut total_count, mut causes) = (0_u64, Vec::new());
        for Device { bridge, condition } in devices.iter().filter(|device| !device.bridge.optional)
        {
            let counts = condition.counts;
            let losses = [(counts.silences, "went silent"), (counts.link_losses, "lost its link")];
            for (count, verb) in losses.into_iter().filter(|(count, _)| *count > 0) {
                total_count = total_count.saturating_add(count);
                let times = counted(count, "time");
                causes.push(format!("the device of bridge {} {verb} {times}", bridge.name));
            }
        }
        let limit = format!("max_device_losses = {total_count}");
        let allowed = total_count <= self.limits.max_device_losses;
        let create = |cause| Finding::new(FindingKind::DeviceLoss, cause, limit.clone(), allowed);
        causes.into_iter().map(create).collect()
    }

    fn check_trips(&self, devices: &[Device<'_>]) -> Vec<Finding> {
        let (mut total_count, mut causes) = (0_u64, Vec::new());
        for Device { bridge, condition } in devices {
            let count = condition.counts.trips.saturating_sub(condition.counts.expected_trips);
            if count > 0 {
                total_count = total_count.saturating_add(count);
                let fault = condition.last_fault.as_deref().unwrap_or("unknown");
                let times = counted(count, "time");
                causes.push(format!("bridge {} tripped {times}, last: {fault}", bridge.name));
            }
        }
        let limit = format!("max_trips = {total_count}");
        let allowed = total_count <= self.limits.max_trips;
        let create = |cause| Finding::new(FindingKind::Trip, cause, limit.clone(), allowed);
        causes.into_iter().map(create).collect()
    }

    fn check_arming(&self, device: Device<'_>) -> Option<Finding> {
        let Device { bridge, condition } = device;
        let is_expected =
            self.is_arm_requested && bridge.actuates() && !(bridge.optional && device.is_absent());
        (is_expected && condition.counts.live_frames == 0).then(|| {
            let name = &bridge.name;
            let cause = format!("--arm never made an output of bridge {name} live");
            let allowed = self.limits.allow_unarmed.contains(name);
            Finding::new(
                FindingKind::Unarmed,
                cause,
                format_list_key("allow_unarmed", name),
                allowed,
            )
        })
    }

    fn create_signal_finding(&self, signal: &Signal, cause: String) -> Finding {
        let allowed = self.limits.allow_unwritten.iter().any(|listed| listed.key() == signal.key());
        let limit = format_list_key("allow_unwritten", &signal.to_string());
        Finding::new(FindingKind::UnwrittenSignal, cause, limit, allowed)
    }

    fn check_ownership(&self, devices: &[Device<'_>]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for Device { bridge, condition } in devices.iter().filter(|device| !device.is_absent()) {
            for signal in condition.never_owned.iter().filter_map(|name| name.parse().ok()) {
                let cause = format!(
                    "bridge {} never owned its input {signal}: the instance is missing, or \
                     the attribute's owner did not release it",
                    bridge.name
                );
                findings.push(self.create_signal_finding(&signal, cause));
            }
        }
        findings
    }

    /// Whether `signal` comes from an absent device, directly or on a path. That device is either
    /// optional, or has a finding of its own.
    fn is_from_absent_device(&self, signal: &Signal, devices: &[Device<'_>]) -> bool {
        let absent = devices.iter().filter(|device| device.is_absent());
        let inputs = absent.flat_map(|device| &device.bridge.inputs).map(|input| &input.signal);
        let paths = self.mapping.paths.iter().filter(|path| devices[path.from.bridge].is_absent());
        let outputs = paths
            .flat_map(|Path { to, .. }| to)
            .map(|end| &devices[end.bridge].bridge.outputs[end.index].signal);
        inputs.chain(outputs).any(|other| other.key() == signal.key())
    }

    fn check_signals(&self, report: &Report, devices: &[Device<'_>]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for reader in &report.federates {
            let name = &reader.name;
            // The slowest writer's first value is stamped one of its steps after the start.
            let step_s = self.steps_s.get(name).copied().unwrap_or(report.setup.step.as_secs_f64());
            let is_too_early = reader.grants.saturating_sub(1) as f64 * step_s < self.max_step_s;
            let is_absent_reader = devices.iter().any(|device| {
                device.bridge.name == *name && device.bridge.optional && device.is_absent()
            });
            if is_too_early || is_absent_reader {
                continue;
            }
            let signals = reader.unwritten_signals.iter().filter_map(|name| name.parse().ok());
            let signals = signals.filter(|signal| !self.is_from_absent_device(signal, devices));
            let mut unwritten = Vec::from_iter(signals.map(|signal| {
                let cause = format!("{signal} is read by {name}, but was never written");
                self.create_signal_finding(&signal, cause)
            }));
            unwritten.sort_by_key(|finding| finding.allowed);
            let rest = unwritten.split_off(unwritten.len().min(MAX_LISTED_SIGNALS));
            findings.extend(unwritten);
            findings.extend(rest.first().map(|first| {
                let count = counted(rest.len() as u64, "more signal");
                let cause = format!("{name} reads {count} that nothing wrote");
                Finding::new(first.kind, cause, "allow_unwritten".into(), first.allowed)
            }));
        }
        findings
    }

    fn check_delay(&self, row: &PathReport) -> Option<Finding> {
        // A bridge publishes its count later than its samples, so the count can include samples of
        // the warm-up. The maximum cannot.
        let is_missed =
            |limit_ns: &u64| row.over_max_delay > 0 && row.host_delay_ns.max > *limit_ns;
        let max_delay_ns = row.max_delay_ns.filter(is_missed)?;
        let sample_count = row.host_delay_ns.count.max(row.over_max_delay);
        let is_met = |percentile: &Percentile| {
            row.over_max_delay <= percentile.count_tail_samples(sample_count)
        };
        let configured = self.limits.path_percentile.get(&row.name).copied().filter(is_met);
        let sufficient = configured.or_else(|| Percentile::ALL.into_iter().find(is_met));
        let mut cause = format!(
            "path {:?} missed its max_delay of {} at bridge {} in {} of {}, by up to {}",
            row.name,
            format_ns(max_delay_ns),
            row.bridge,
            grouped(row.over_max_delay),
            counted(sample_count, "sample"),
            format_ns(row.host_delay_ns.max.saturating_sub(max_delay_ns)),
        );
        if sufficient.is_none() {
            cause +=
                "; no `path_percentile` in [limits] allows that many, only a larger `max_delay`";
        }
        let limit = sufficient.map(|percentile| {
            let name = toml::Value::from(row.name.as_str());
            format!("path_percentile = {{ {name} = {:?} }}", percentile.name())
        });
        Some(Finding { kind: FindingKind::PathDelay, cause, limit, allowed: configured.is_some() })
    }

    fn check_measurement(
        &self,
        report: &Report,
        row: &PathReport,
        source: Device<'_>,
        sink: Device<'_>,
    ) -> Option<Finding> {
        let first_sample_s =
            row.max_delay_ns? as f64 / 1e9 + row.frames * report.setup.step.as_secs_f64();
        let is_expected = (!sink.bridge.actuates() || sink.condition.counts.live_frames > 0)
            && !source.is_absent()
            && !sink.is_absent()
            && report.totals.logical_s - report.warm_up_s > first_sample_s;
        (is_expected && row.host_delay_ns.count == 0).then(|| {
            let PathReport { name, bridge, .. } = row;
            let cause = format!(
                "path {name:?} has a max_delay, but no delay was measured at bridge {bridge}"
            );
            let allowed = self.limits.allow_unmeasured.contains(name);
            let limit = format_list_key("allow_unmeasured", name);
            Finding::new(FindingKind::UnmeasuredPath, cause, limit, allowed)
        })
    }
}
