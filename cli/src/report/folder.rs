//! A report on disk: `report.json`, `report.html`, and HdrHistogram interval logs.

use super::data::{FORMAT, Report};
use super::writer::{BackgroundWriter, replace_file};
use crate::exit::BadInput;
use anyhow::Context;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;
use pacer_rt_clock::histogram::Distribution;
use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DATA: &str = "report.json";
pub const PAGE: &str = "report.html";

/// The folder of the current run.
pub struct Folder {
    path: PathBuf,
    /// Keeps a second run from writing here.
    _lock: File,
    /// The calendar time of the first frame, known from the first interval.
    start: Option<SystemTime>,
    /// The logs that have their header.
    started_logs: HashSet<PathBuf>,
    writer: BackgroundWriter,
}

impl Folder {
    /// Makes the folder. A report that is already in it moves to `earlier-N`.
    pub fn create(path: &Path, report: &Report) -> Result<Self, BadInput> {
        let create = || {
            fs::create_dir_all(path)?;
            let lock = File::open(path)?;
            // Some network file systems have no locks, which is no reason to refuse them.
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                anyhow::bail!("another run is writing there");
            }
            move_earlier_report_aside(path)?;
            replace_file(&path.join(DATA), &serialize_report(report)?)?;
            let (started_logs, writer) = (HashSet::new(), BackgroundWriter::start()?);
            Ok(Self { path: path.into(), _lock: lock, start: None, started_logs, writer })
        };
        create().map_err(|error| BadInput(format!("cannot write a report to {path:?}: {error}")))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Queues `report.json`, without blocking.
    pub fn write_data(&self, report: &Report) -> anyhow::Result<()> {
        Ok(self.writer.replace_bytes(self.path.join(DATA), serialize_report(report)?)?)
    }

    /// Blocks until all that was queued is written, and returns the first error.
    pub fn flush(&self) -> anyhow::Result<()> {
        Ok(self.writer.flush()?)
    }

    /// Queues one interval, in wall time since the first frame, for a federate's log of `metric`.
    pub fn append(
        &mut self,
        stem: &str,
        metric: &str,
        interval: &Range<Duration>,
        samples: &Distribution,
    ) -> anyhow::Result<()> {
        let start = *self.start.get_or_insert_with(|| SystemTime::now() - interval.end);
        let path = self.path.join(format!("{stem}.{metric}.hlog"));
        let mut log = IntervalLogWriterBuilder::new();
        if self.started_logs.insert(path.clone()) {
            log.add_comment("[Histogram log format version 1.3]")
                .add_comment(&format!("Pacer {metric}: values in ns, the maximum column in ms"))
                .with_start_time(start)
                .with_base_time(start);
        }
        let mut lines = Vec::new();
        let duration = interval.end.saturating_sub(interval.start);
        log.with_max_value_divisor(1e6)
            .begin_log_with(&mut lines, &mut V2DeflateSerializer::new())?
            .write_histogram(samples.histogram(), interval.start, duration, None)?;
        Ok(self.writer.append_bytes(path, lines)?)
    }
}

fn serialize_report(report: &Report) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec_pretty(&report.with_verdict())
}

/// A file name for a federate's logs that no other `row` has, whatever is in its name.
pub fn log_stem(name: &str, row: usize) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let stem: String = name.chars().take(64).map(|c| if plain(c) { c } else { '_' }).collect();
    if stem == name { stem } else { format!("{stem}~{row}") }
}

pub fn write_page(folder: &Path, report: &Report) -> anyhow::Result<()> {
    Ok(replace_file(&folder.join(PAGE), super::page::render(report)?.as_bytes())?)
}

/// Reads the report in `folder`.
pub fn read(folder: &Path) -> Result<Report, BadInput> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u64,
    }
    let path = folder.join(DATA);
    let read = || {
        let bytes = fs::read(&path).context("`pacer run RIG --report FOLDER` writes one")?;
        let Version { format } = serde_json::from_slice(&bytes)?;
        anyhow::ensure!(
            (1..=FORMAT).contains(&format),
            "it has format {format}, and this Pacer reads 1 to {FORMAT}"
        );
        Ok(serde_json::from_slice(&bytes)?)
    };
    read().map_err(|error| BadInput(format!("cannot read the report {path:?}: {error:#}")))
}

fn move_earlier_report_aside(folder: &Path) -> io::Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = PathBuf::from(entry?.file_name());
        if name == *DATA || name == *PAGE || name.extension().is_some_and(|end| end == "hlog") {
            names.push(name);
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let mut places = (1_u64..).map(|n| folder.join(format!("earlier-{n}")));
    let aside = places.find(|place| !place.exists()).expect("the numbers do not run out");
    fs::create_dir(&aside)?;
    names.iter().try_for_each(|name| fs::rename(folder.join(name), aside.join(name)))
}
