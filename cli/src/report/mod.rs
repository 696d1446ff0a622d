//! What a run measured: as data, a table, a folder of logs and a page, and a verdict.
//!
//! A run starts a [`Recorder`], gives it each [`Overrun`] and about once a second its [`Progress`],
//! and gets a [`Report`] at the end.

mod bridges;
mod data;
mod files;
mod findings;
mod folder;
mod hosts;
mod limits;
mod notes;
mod overruns;
mod page;
mod plots;
mod recorder;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use data::{Ending, Metrics, Report, Scheduler, Setup, Totals};
pub use files::{HashedFile, hash_rig_files};
pub use findings::RecordingResult;
pub use hosts::HostReport;
pub use limits::{Limits, LimitsTable};
pub use notes::{check_note, parse_note};
pub use overruns::Overrun;
pub use recorder::{FederateProgress, Progress, Recorder};

use anyhow::Context;
use std::path::PathBuf;

/// Show the report of an earlier run, and write its HTML page.
#[derive(clap::Args)]
pub struct Args {
    /// A folder that `pacer run --report` wrote.
    folder: PathBuf,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, json: bool) -> anyhow::Result<()> {
    let mut report = folder::read(&args.folder)?;
    report.judge(&args.limits);
    report.print(json)?;
    // The page shows the run's own verdicts: looking at a report must not change what was signed.
    let page = args.folder.join(folder::PAGE);
    if !page.exists() || report.ending == Ending::Unfinished {
        folder::write_page(&args.folder, &folder::read(&args.folder)?)
            .with_context(|| format!("cannot write {page:?}"))?;
    }
    eprintln!("Page: {}", page.display());
    report.outcome()
}

impl Report {
    /// Prints the figures on standard output: as a table, or as JSON without the plots' points.
    pub fn print(&self, json: bool) -> anyhow::Result<()> {
        let text = if json {
            let mut brief = self.clone();
            brief.overrun_log.timeline.clear();
            for figures in brief.federates.iter_mut().flat_map(|one| one.timing.each_mut()) {
                figures.curve.clear();
            }
            crate::text::printable_json(&brief.with_verdict())?
        } else {
            self.to_string()
        };
        crate::text::print(text)
    }

    /// An error with the [`Report::failures`], if there are any.
    pub fn outcome(&self) -> anyhow::Result<()> {
        let failures = self.failures();
        anyhow::ensure!(failures.is_empty(), "{}", crate::text::printable(&failures.join("; ")));
        Ok(())
    }
}
