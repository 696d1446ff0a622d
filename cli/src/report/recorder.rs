//! Turns a running federation's counters and histograms into a report.

use super::bridges::{BridgeProgress, Devices};
use super::data::{Ending, FORMAT, FederateReport, Metrics, Report, Scheduler, Setup, Totals};
use super::findings::{Criteria, RecordingResult};
use super::folder::{self, Folder};
use super::hosts::HostReport;
use super::limits::Limits;
use super::overruns::{Overrun, OverrunLog};
use crate::host::Host;
use crate::recording::record::Recording;
use pacer_rt_clock::histogram::Distribution;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Federates under further names share one row, so that memory stays flat while they come and go.
pub(super) const MAX_NAMES: usize = 512;
const OTHERS: &str = "(others)";
/// An operator can cause any number of notices.
const MAX_NOTICES: usize = 1000;
/// A run that is killed leaves a `report.json` at most this old, in wall seconds.
const CHECKPOINT_S: f64 = 10.0;

/// A look at the running federation. Everything in it is cumulative.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub totals: Totals,
    /// One that has left is listed once more with its last figures, and may then be omitted.
    pub federates: Vec<FederateProgress>,
}

/// A federate's figures since it joined.
#[derive(Clone, Debug, Default)]
pub struct FederateProgress {
    /// Differs for each join, as the federate's handle does.
    pub id: u64,
    pub name: String,
    pub critical: bool,
    pub scheduler: Scheduler,
    pub grants: u64,
    pub sent: u64,
    pub received: u64,
    pub dropped: u64,
    pub skipped_frames: u64,
    pub timing: Metrics<Distribution>,
    pub bridge: Option<BridgeProgress>,
}

/// Follows one run. A disk that fails does not stop it: the report then says so.
pub struct Recorder {
    report: Report,
    folder: Option<Folder>,
    criteria: Criteria,
    recording: Option<Recording>,
    unrecorded_event_count: u64,
    remote_recordings: Vec<RecordingResult>,
    /// All samples since the warm-up, for each of the report's federates.
    timing: Vec<Metrics<Distribution>>,
    /// And for each of its paths.
    delays: Vec<Distribution>,
    previous: HashMap<u64, FederateProgress>,
    next_checkpoint_s: f64,
}

impl Recorder {
    /// Starts a report, and its folder if one is wanted.
    pub fn start(setup: Setup, folder: Option<&Path>) -> anyhow::Result<Self> {
        let report = Report {
            format: FORMAT,
            pacer_version: env!("CARGO_PKG_VERSION").into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            ending: Ending::Unfinished,
            findings: Vec::new(),
            setup,
            totals: Totals::default(),
            warm_up_s: 0.0,
            federates: Vec::new(),
            overrun_log: OverrunLog::default(),
            devices: Devices::default(),
            hosts: Vec::new(),
            verdicts: Vec::new(),
            recording: None,
            write_error: None,
            host: Host::read(),
        };
        let folder = folder.map(|path| Folder::create(path, &report)).transpose()?;
        let (criteria, recording, timing, delays, previous) = Default::default();
        Ok(Self {
            report,
            folder,
            criteria,
            recording,
            unrecorded_event_count: 0,
            remote_recordings: Vec::new(),
            timing,
            delays,
            previous,
            next_checkpoint_s: 0.0,
        })
    }

    /// Makes the verdict cover `recording`. Finishing then waits for the federation's end.
    pub fn attach_recording(&mut self, recording: Recording) {
        self.recording = Some(recording);
    }

    /// Counts events of this host that the recordings lack without having a gap for them.
    pub fn add_unrecorded_events(&mut self, event_count: u64) {
        self.unrecorded_event_count += event_count;
    }

    /// Waits until this host's recording is complete, if it has one.
    pub fn finish_recording(&mut self) -> RecordingResult {
        if let Some(recording) = self.recording.take() {
            self.report.recording = Some(recording.finish());
        }
        let (summary, unrecorded_event_count) =
            (self.report.recording.clone(), self.unrecorded_event_count);
        RecordingResult { host: None, summary, unrecorded_event_count }
    }

    /// Makes the verdict cover the recording of another host.
    pub fn add_remote_recording(&mut self, host: usize, result: RecordingResult) {
        let host = Some(self.report.hosts[host].name.clone());
        self.remote_recordings.push(RecordingResult { host, ..result });
    }

    /// Makes the run fail unless the outputs of its bridges go live.
    pub fn expect_arming(&mut self) {
        self.criteria.is_arm_requested = true;
    }

    /// Replaces the list of signals that the federate `name` reads, and that never had a value.
    pub fn set_unwritten_signals(&mut self, name: &str, mut signals: Vec<String>) {
        signals.sort();
        signals.dedup();
        let row = self.row(name);
        self.report.federates[row].unwritten_signals = signals;
    }

    /// Keeps something that the user was told. Repeats are kept once.
    pub fn notice(&mut self, notice: String) {
        let notices = &mut self.report.setup.notices;
        let notice =
            if notices.len() < MAX_NOTICES { notice } else { "there were more notices".into() };
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    /// Gives the rig's federates, bridges, paths and hosts their rows, in the rig file's order.
    pub fn list(&mut self, rig: &crate::rig::Rig) {
        for federate in &rig.federates {
            let row = self.row(&federate.name);
            self.report.federates[row].critical = federate.critical;
        }
        self.criteria = Criteria::new(rig);
        self.report.devices = Devices::of(rig);
        self.delays = vec![Distribution::default(); self.report.devices.paths.len()];
        let hosts = rig.hosts.list.iter().filter(|_| rig.hosts.are_several()).enumerate();
        let rows = hosts.map(|(at, host)| HostReport::new(&host.name, (at == 0).then_some((0, 0))));
        self.report.hosts = rows.collect();
    }

    /// Keeps the latest estimate of a host's clock.
    pub fn clock(&mut self, host: usize, offset_ns: i64, uncertainty_ns: u64) {
        let row = &mut self.report.hosts[host];
        (row.offset_ns, row.uncertainty_ns) = (Some(offset_ns), Some(uncertainty_ns));
    }

    pub fn lose_host(&mut self, host: usize, cause: &str) {
        self.report.hosts[host].lost = Some(cause.into());
    }

    /// Marks the federate called `name` as lost, whether or not it ever joined.
    pub fn lose(&mut self, name: &str) {
        let row = self.row(name);
        self.report.federates[row].lost = true;
    }

    /// Takes overruns in the order of their steps.
    pub fn overrun(&mut self, overrun: Overrun) {
        let row = (overrun.culprit != pacer_rti::manager::NAME).then(|| self.row(&overrun.culprit));
        row.inspect(|&row| self.report.federates[row].overruns += 1);
        self.report.overrun_log.add(overrun, row);
    }

    /// Takes in what has happened since the last sample, as one interval of each log.
    pub fn sample(&mut self, progress: Progress) {
        let seconds = |s| Duration::try_from_secs_f64(s).unwrap_or_default();
        let interval = seconds(self.report.totals.wall_s)..seconds(progress.totals.wall_s);
        self.report.totals = progress.totals;
        let mut previous = std::mem::take(&mut self.previous);
        for now in progress.federates {
            let row = self.row(&now.name);
            let before = previous.remove(&now.id).unwrap_or_else(|| {
                self.report.federates[row].joins += 1;
                FederateProgress::default()
            });
            add_counts(&mut self.report.federates[row], &before, &now);
            for (metric, name) in Metrics::<()>::NAMES.into_iter().enumerate() {
                let new = now.timing.each()[metric].since(before.timing.each()[metric]);
                if new.count() > 0 {
                    self.timing[row].each_mut()[metric].add(&new);
                    self.write(|folder, report| {
                        folder.append(&report.federates[row].log_stem, name, &interval, &new)
                    });
                }
            }
            let (devices, earlier) = (&mut self.report.devices, before.bridge.as_ref());
            let delays = now.bridge.as_ref().map(|it| devices.add(&now.name, earlier, it));
            for (row, new) in delays.into_iter().flatten() {
                self.delays[row].add(&new);
                self.write(|folder, report| {
                    folder.append(&report.devices.paths[row].log_stem, "delay", &interval, &new)
                });
            }
            self.previous.insert(now.id, now);
        }
        if self.folder.is_some() && progress.totals.wall_s >= self.next_checkpoint_s {
            self.next_checkpoint_s = progress.totals.wall_s + CHECKPOINT_S;
            self.update_figures();
            self.write(|folder, report| folder.write_data(report));
        }
    }

    /// Leaves all samples so far out of the percentiles, and has the report say so. They stay in
    /// the logs, and overruns count all the same.
    pub fn end_warm_up(&mut self) {
        self.report.warm_up_s = self.report.totals.logical_s;
        self.delays.fill(Distribution::default());
        self.report.devices.paths.iter_mut().for_each(|path| path.over_max_delay = 0);
        for (federate, timing) in self.report.federates.iter_mut().zip(&mut self.timing) {
            let left_out = std::mem::take(timing).lateness;
            federate.warm_up_samples += left_out.count();
            federate.warm_up_max_ns = federate.warm_up_max_ns.max(left_out.max());
        }
    }

    /// Judges the run as of its last sample, and completes the folder.
    pub fn finish(mut self, ending: Ending, limits: &Limits) -> Report {
        self.report.ending = ending;
        self.update_figures();
        self.report.apply_timing_keys(&self.criteria.limits);
        self.report.judge(limits);
        let mut results = vec![self.finish_recording()];
        results.append(&mut self.remote_recordings);
        self.report.findings.extend(self.criteria.evaluate_recordings(&results));
        self.complete()
    }

    /// As [`finish`](Self::finish), with the report of the first host. Both hosts' limits count.
    /// That report already covers the result of [`finish_recording`](Self::finish_recording).
    pub fn adopt(mut self, report: Report, limits: &Limits) -> Report {
        let (theirs, host) = (report.verdicts.clone(), self.report.host);
        self.report = Report { host, recording: self.report.recording, ..report };
        self.report.judge(limits);
        let missing =
            Vec::from_iter(theirs.into_iter().filter(|it| !self.report.verdicts.contains(it)));
        self.report.verdicts.extend(missing);
        self.complete()
    }

    fn complete(mut self) -> Report {
        // Flushed first, so that both files report an earlier write error.
        self.flush_files();
        self.write(|folder, report| folder::write_page(folder.path(), report));
        self.write(|folder, report| folder.write_data(report).and_then(|()| folder.flush()));
        self.report
    }

    /// Blocks until the queued writes are on the disk.
    pub(super) fn flush_files(&mut self) {
        self.write(|folder, _| folder.flush());
    }

    fn update_figures(&mut self) {
        self.report.devices.update_figures(&self.delays, self.report.warm_up_s == 0.0);
        for (federate, timing) in self.report.federates.iter_mut().zip(&self.timing) {
            federate.timing = timing.figures();
        }
        self.report.findings = self.criteria.evaluate_bench(&self.report);
    }

    fn write(&mut self, action: impl FnOnce(&mut Folder, &Report) -> anyhow::Result<()>) {
        let Some(folder) = &mut self.folder else { return };
        if let Err(error) = action(folder, &self.report) {
            let message = format!("the report in {:?} is incomplete: {error:#}", folder.path());
            self.report.write_error.get_or_insert(message);
        }
    }

    fn row(&mut self, name: &str) -> usize {
        let rows = &mut self.report.federates;
        let known = rows.iter().position(|row| row.name == name);
        let row = known.unwrap_or(rows.len().min(MAX_NAMES));
        if row == rows.len() {
            let name = if row == MAX_NAMES { OTHERS } else { name };
            let log_stem = folder::log_stem(name, row);
            rows.push(FederateReport { name: name.into(), log_stem, ..FederateReport::default() });
            self.timing.push(Metrics::default());
        }
        row
    }
}

fn add_counts(row: &mut FederateReport, before: &FederateProgress, now: &FederateProgress) {
    row.critical |= now.critical;
    row.scheduler = now.scheduler;
    for (total, before, now) in [
        (&mut row.grants, before.grants, now.grants),
        (&mut row.sent, before.sent, now.sent),
        (&mut row.received, before.received, now.received),
        (&mut row.dropped, before.dropped, now.dropped),
        (&mut row.skipped_frames, before.skipped_frames, now.skipped_frames),
    ] {
        *total = total.saturating_add(now.saturating_sub(before));
    }
}
