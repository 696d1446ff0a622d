//! `pacer doctor`: how fit this host is for real time. It leaves every setting as it is.

mod findings;
mod wake_up;

use crate::exit::BadInput;
use crate::host::Host;
use crate::text::{counted, table};
use findings::{Finding, Level};
use pacer_rt_clock::histogram::Summary;
use pacer_rt_clock::realtime;
use pacer_rt_clock::units::{Period, format_ns, parse_duration};
use serde::Serialize;
use std::fmt;
use std::time::Duration;
use wake_up::{Rates, Rights};

/// Check this host's real-time settings and measure what frame rate it can hold.
#[derive(clap::Args)]
pub struct Args {
    /// Measure wake-up latency for this long.
    #[arg(long = "for", value_name = "TIME", default_value = "3s", value_parser = parse_duration)]
    duration: Duration,
    /// Measure on this CPU.
    #[arg(long)]
    cpu: Option<usize>,
    /// Fail unless the host holds this step or rate in 99.9% of frames.
    #[arg(long)]
    step: Option<Period>,
}

#[derive(Serialize)]
struct Diagnosis {
    host: Host,
    findings: Vec<Finding>,
    scheduler: &'static str,
    samples: u64,
    wake_up_ns: Summary,
    holds_hz: Rates,
}

pub fn run(args: &Args, json: bool) -> anyhow::Result<()> {
    if let Some(cpu) = args.cpu {
        realtime::pin(cpu).map_err(|refused| BadInput(refused.to_string()))?;
    }
    let host = Host::read();
    eprintln!("Measuring wake-up latency for {}.", humantime::format_duration(args.duration));
    let rights = Rights::take();
    let latency = wake_up::measure(args.duration);
    let mut findings = findings::examine(&host, &rights);
    findings.extend(args.step.map(|step| findings::step(step, latency.summary().p999)));
    let diagnosis = Diagnosis {
        host,
        findings,
        scheduler: if rights.fifo.is_ok() { "fifo" } else { "other" },
        samples: latency.count(),
        wake_up_ns: latency.summary(),
        holds_hz: Rates::of(latency.summary()),
    };
    let text = if json { serde_json::to_string_pretty(&diagnosis)? } else { diagnosis.to_string() };
    crate::text::print(text)?;
    match diagnosis.findings.iter().find(|finding| finding.level == Level::Fail) {
        Some(failed) => anyhow::bail!("{}: {}", failed.check, failed.found),
        None => Ok(()),
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let findings = self.findings.iter().flat_map(|finding| {
            let found = [finding.level.label(), finding.check, &finding.found].map(String::from);
            let remedy = finding.remedy.iter().flat_map(|remedy| remedy.lines()).enumerate();
            let remedy = remedy.map(|(n, line)| {
                let lead = if n == 0 { "→" } else { " " };
                vec![String::new(), String::new(), format!("{lead} {line}")]
            });
            std::iter::once(found.to_vec()).chain(remedy)
        });
        writeln!(f, "{}\n", table(findings, 3))?;

        let (ns, hz) = (self.wake_up_ns, self.holds_hz);
        let row = |frames: &str, ns, hz| vec![frames.into(), format_ns(ns), format!("{hz} Hz")];
        let rows = [
            ["frames", "woke within", "holds"].map(String::from).to_vec(),
            row("99%", ns.p99, hz.p99),
            row("99.9%", ns.p999, hz.p999),
            row("all", ns.max, hz.max),
        ];
        let (samples, median) = (counted(self.samples, "wake-up"), format_ns(ns.p50));
        let scheduler = self.scheduler.to_uppercase();
        writeln!(f, "{samples} under SCHED_{scheduler}, median latency {median}:")?;
        writeln!(f, "{}\n", table(rows, 1))?;
        writeln!(f, "This host held {} Hz, with half of each frame left for work.", hz.max)?;
        write!(f, "Rare stalls show only in a long run under load: pacer doctor --for 10min")
    }
}
