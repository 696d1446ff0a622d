//! The report's part on bridges: their links and errors, and the delay on each path.

use super::data::Figures;
use super::folder::log_stem;
use crate::rig::Rig;
use crate::text::{counted, grouped};
use pacer_hil_bridges::{Condition, Counts};
use pacer_rt_clock::histogram::Distribution;
use pacer_rt_clock::units::format_ns;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Devices {
    pub bridges: Vec<BridgeReport>,
    /// One for each bridge at which a path ends, in the order of the rig file.
    pub paths: Vec<PathReport>,
}

/// A bridge as it last was, with the counts of all its processes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BridgeReport {
    pub name: String,
    #[serde(flatten)]
    pub condition: Condition,
}

/// The bridge's errors, and the other counts that are not zero.
fn format_counts(condition: &Condition) -> String {
    let Counts { expected_trips, silences, saturated, rate_limited, .. } = condition.counts;
    let counts = [
        (expected_trips, "expected trip"),
        (silences, "silence"),
        (saturated, "saturated frame"),
        (rate_limited, "rate-limited frame"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let errors = Some(condition.errors()).filter(|errors| !errors.is_empty());
    Vec::from_iter(errors.into_iter().chain(counts.map(|(count, noun)| counted(count, noun))))
        .join(", ")
}

impl fmt::Display for BridgeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, condition } = self;
        let (received, sent) = (condition.counts.received, grouped(condition.counts.sent));
        write!(f, "{name}: {condition}; {} in, {sent} out", counted(received, "frame"))?;
        let errors = Some(format_counts(condition)).filter(|errors| !errors.is_empty());
        let earlier = condition.last_fault.as_ref().filter(|_| condition.fault.is_none());
        let earlier = earlier.map(|fault| format!("last fault: {fault}"));
        errors.into_iter().chain(earlier).try_for_each(|remark| write!(f, "; {remark}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathReport {
    pub name: String,
    /// Where it ends.
    pub bridge: String,
    /// The most that its steps take, in the rig's frames.
    pub frames: f64,
    pub max_delay_ns: Option<u64>,
    /// How many samples were longer than that.
    pub over_max_delay: u64,
    /// From the input's arrival on this host to the output's departure.
    pub host_delay_ns: Figures,
    /// Its interval log is `LOG_STEM.delay.hlog`.
    pub log_stem: String,
}

/// What a bridge's process has counted and measured so far.
pub type BridgeProgress = (Condition, Vec<Distribution>);

impl Devices {
    pub fn of(rig: &Rig) -> Self {
        let mut devices = Self::default();
        for (index, bridge) in rig.mapping.bridges.iter().enumerate() {
            let name = bridge.name.clone();
            for (_, path) in rig.mapping.paths_to(index) {
                let row = devices.paths.len();
                devices.paths.push(PathReport {
                    name: path.name.clone(),
                    bridge: name.clone(),
                    frames: rig.frames(path),
                    max_delay_ns: path.max_delay,
                    log_stem: log_stem(&format!("path {}", path.name), row),
                    ..PathReport::default()
                });
            }
            devices.bridges.push(BridgeReport { name, ..BridgeReport::default() });
        }
        devices
    }

    /// Takes in what a bridge has done since `before`. Returns the new delays, each with its row.
    pub(super) fn add(
        &mut self,
        name: &str,
        before: Option<&BridgeProgress>,
        (now, delays): &BridgeProgress,
    ) -> Vec<(usize, Distribution)> {
        let (earlier, none) =
            (before.map(|it| it.0.counts).unwrap_or_default(), Distribution::default());
        for row in self.bridges.iter_mut().filter(|row| row.name == name) {
            let (total, last_fault) = (row.condition.counts, row.condition.last_fault.take());
            let sum = |count: fn(&Counts) -> u64| {
                count(&total).saturating_add(count(&now.counts).saturating_sub(count(&earlier)))
            };
            let counts = Counts {
                received: sum(|it| it.received),
                bad: sum(|it| it.bad),
                missed: sum(|it| it.missed),
                interlock_open: sum(|it| it.interlock_open),
                sent: sum(|it| it.sent),
                link_losses: sum(|it| it.link_losses),
                trips: sum(|it| it.trips),
                expected_trips: sum(|it| it.expected_trips),
                live_frames: sum(|it| it.live_frames),
                silences: sum(|it| it.silences),
                saturated: sum(|it| it.saturated),
                rate_limited: sum(|it| it.rate_limited),
            };
            let last_fault = now.last_fault.clone().or(last_fault);
            row.condition = Condition { counts, last_fault, ..now.clone() };
        }
        let earlier_counts = before.map_or(&[][..], |(condition, _)| &condition.late_sample_counts);
        let paths = self.paths.iter_mut().filter(|path| path.bridge == name);
        for (index, (path, count)) in paths.zip(&now.late_sample_counts).enumerate() {
            let new_count = count.saturating_sub(earlier_counts.get(index).copied().unwrap_or(0));
            path.over_max_delay = path.over_max_delay.saturating_add(new_count);
        }
        let rows = self.paths.iter().enumerate().filter(|(_, path)| path.bridge == name);
        let new = rows.zip(delays).enumerate().map(|(index, ((row, _), delays))| {
            (row, delays.since(before.and_then(|it| it.1.get(index)).unwrap_or(&none)))
        });
        new.filter(|(_, delays)| delays.count() > 0).collect()
    }

    pub(super) fn update_figures(&mut self, delays: &[Distribution], is_max_exact: bool) {
        for (path, delays) in self.paths.iter_mut().zip(delays) {
            path.host_delay_ns = Figures::of(delays, |rarity| 100.0 - 100.0 / rarity);
            // A bridge publishes its counts less often than its samples.
            let is_late = is_max_exact && path.max_delay_ns.is_some_and(|ns| delays.max() > ns);
            path.over_max_delay = path.over_max_delay.max(is_late.into());
        }
    }

    /// The bridges as a table, whose first row is its head.
    pub(super) fn bridge_rows(&self) -> Vec<Vec<String>> {
        let head = ["bridge", "state", "errors", "last fault", "frames in", "out"];
        let rows = self.bridges.iter().map(|BridgeReport { name, condition }| {
            let errors = Some(format_counts(condition)).filter(|errors| !errors.is_empty());
            let [errors, fault] =
                [errors, condition.last_fault.clone()].map(|it| it.unwrap_or("none".into()));
            let [received, sent] = [condition.counts.received, condition.counts.sent].map(grouped);
            vec![name.clone(), condition.to_string(), errors, fault, received, sent]
        });
        [head.map(String::from).to_vec()].into_iter().chain(rows).collect()
    }

    /// The paths as a table, whose first row is its head.
    pub(super) fn path_rows(&self) -> Vec<Vec<String>> {
        let head = ["host's share of the delay", "samples", "p50", "p99", "max", "allowed", "over"];
        let rows = self.paths.iter().map(|path| {
            let delay = &path.host_delay_ns;
            let mut row = vec![format!("{} ({})", path.name, path.bridge), grouped(delay.count)];
            row.extend([delay.p50, delay.p99, delay.max].map(|ns| delay.show(ns)));
            row.extend(match path.max_delay_ns {
                Some(most) => [format_ns(most), grouped(path.over_max_delay)],
                None => ["-".into(), "-".into()],
            });
            row
        });
        [head.map(String::from).to_vec()].into_iter().chain(rows).collect()
    }
}
