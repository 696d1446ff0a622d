//! The report as one HTML page, which has no script and loads nothing.

use super::data::{Ending, FederateReport, Figures, Report};
use super::files::HashedFile;
use super::plots;
use crate::text::{counted, grouped};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pacer_rt_clock::units::format_ns;
use plotters::style::RGBColor;

/// A heading and a meaning for each of the metrics, in their order.
const METRICS: [(&str, &str); 4] = [
    ("Lateness", "From each deadline to the delivery of its grant."),
    ("Compute", "From each grant to the federate's next request: its own work."),
    ("Wait", "From each request to its grant."),
    ("Margin", "From each request to the deadline. Less is worse, and zero is none or too late."),
];

pub fn render(report: &Report) -> anyhow::Result<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report.setup.federation) ": report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (report.setup.federation) }
                p { "Report of the run started " (report.started) " on " (report.host.name) }
                (verdict(report))
                (tiles(report))
                @if !report.setup.notes.is_empty() {
                    (facts("Notes", report.setup.notes.iter().map(|(key, value)| (key.as_str(), value.clone())).collect()))
                }
                (metric(report, 0)?)
                (overruns(report)?)
                @for index in 1..METRICS.len() { (metric(report, index)?) }
                (federates(report))
                (devices(report)?)
                (facts("Run", run_facts(report)))
                (facts("Files", report.setup.files.iter().map(describe_file).collect()))
                (facts("Host", host_facts(report)))
            }
        }
    };
    Ok(page.into_string())
}

fn verdict(report: &Report) -> Markup {
    let (headline, reasons) = report.describe_verdict();
    html! {
        div.verdict.failed[!report.failures().is_empty()] {
            strong { (headline) }
            ul { @for reason in reasons { li { (reason) } } }
        }
        @for notice in &report.setup.notices { div.verdict.notice { (notice) } }
    }
}

fn tiles(report: &Report) -> Markup {
    let tiles = [
        ("Steps", grouped(report.totals.steps)),
        ("Step", report.setup.step.to_string()),
        ("Real-time ratio", report.achieved_scale()),
        ("Overruns", grouped(report.totals.overruns)),
        ("Most in a row", grouped(report.overrun_log.longest_overrun_run)),
        ("Slips", grouped(report.totals.slips)),
    ];
    html! { dl.tiles { @for (name, value) in tiles { div { dt { (name) } dd { (value) } } } } }
}

fn metric(report: &Report, index: usize) -> anyhow::Result<Markup> {
    let (heading, meaning) = METRICS[index];
    let all: Vec<&Figures> = report.federates.iter().map(|one| one.timing.each()[index]).collect();
    let head = ["samples", "min", "mean", "p50", "p90", "p99", "p99.9", "p99.99", "max"];
    let cells = |federate: &FederateReport| {
        let of = federate.timing.each()[index];
        let times = [of.min, of.mean, of.p50, of.p90, of.p99, of.p999, of.p9999, of.max];
        [grouped(of.count)].into_iter().chain(times.map(|ns| of.show(ns))).collect()
    };
    Ok(html! {
        section {
            h2 { (heading) }
            p { (meaning) }
            @if all.iter().all(|figures| figures.count == 0) {
                "No samples."
            } @else {
                (PreEscaped(plots::percentiles(&all, heading == "Margin")?))
                (federate_table(report, &head, cells))
            }
        }
    })
}

fn overruns(report: &Report) -> anyhow::Result<Markup> {
    let log = &report.overrun_log;
    let attributed = report.federates.iter().map(|one| one.overruns).fold(0, u64::saturating_add);
    let unattributed = report.totals.overruns.saturating_sub(attributed);
    let bin = format_ns(log.timeline_bin_ms.saturating_mul(1_000_000));
    Ok(html! {
        section {
            h2 { "Overruns" }
            p {
                "Steps whose data came after the next deadline: "
                (grouped(report.totals.overruns)) ". "
                @if unattributed > 0 { "No federate is the culprit of " (grouped(unattributed)) " of them. " }
                @if !log.timeline.is_empty() {
                    "A dot is a culprit's worst within " (bin) ", larger for more of them. "
                    "A ring marks a slip. The table has the worst."
                }
            }
            @if !log.timeline.is_empty() {
                (PreEscaped(plots::timeline(report)?))
                table {
                    (table_head("culprit", &["late by", "step", "logical time", "wall time", "slip"]))
                    tbody { @for overrun in &log.worst_overruns { tr {
                        @let row = report.federates.iter().position(|one| one.name == overrun.culprit);
                        th { @if let Some(row) = row { (key(row)) } (overrun.culprit) }
                        td { (format_ns(overrun.late_ns)) }
                        td { (grouped(overrun.step)) }
                        td { (seconds(overrun.logical_s)) }
                        td { (seconds(overrun.wall_s)) }
                        td { @if overrun.slipped { "yes" } }
                    } } }
                }
            }
        }
    })
}

fn federates(report: &Report) -> Markup {
    let mut head = vec!["scheduler", "grants", "sent", "received", "overruns caused"];
    let warm_up = report.warm_up_s > 0.0;
    head.extend(warm_up.then_some("lateness left out"));
    let cells = |one: &FederateReport| {
        let mut cells = vec![one.scheduler.name().to_owned()];
        cells.extend([one.grants, one.sent, one.received, one.overruns].map(grouped));
        let (samples, max) = (counted(one.warm_up_samples, "sample"), one.warm_up_max_ns);
        cells.extend(warm_up.then(|| format!("{samples}, max {}", format_ns(max))));
        cells
    };
    html! { section { h2 { "Federates" } (federate_table(report, &head, cells)) } }
}

fn devices(report: &Report) -> anyhow::Result<Markup> {
    let table = |rows: Vec<Vec<String>>, has_keys: bool| {
        let head = Vec::from_iter(rows[0].iter().map(String::as_str));
        html! { table {
            (table_head(head[0], &head[1..]))
            tbody { @for (row, cells) in rows[1..].iter().enumerate() { tr {
                th { @if has_keys { (key(row)) } (cells[0]) }
                @for cell in &cells[1..] { td { (cell) } }
            } } }
        } }
    };
    let devices = &report.devices;
    let delays = Vec::from_iter(devices.paths.iter().map(|path| &path.host_delay_ns));
    Ok(html! {
        @if !devices.bridges.is_empty() {
            section { h2 { "Bridges" } (table(devices.bridge_rows(), false)) }
        }
        @if !delays.is_empty() {
            section {
                h2 { "Transport delay" }
                p {
                    "From an input's arrival on this host until the first output that depends on "
                    "it leaves. The devices, their links and any display add their own."
                }
                @if delays.iter().any(|delay| delay.count > 0) {
                    (PreEscaped(plots::percentiles(&delays, false)?))
                }
                (table(devices.path_rows(), true))
            }
        }
    })
}

fn run_facts(report: &Report) -> Vec<(&str, String)> {
    let ending = match report.ending {
        Ending::Completed => "completed",
        Ending::Stopped => "stopped by the operator",
        Ending::Failed(_) => "failed",
        Ending::Unfinished => "unfinished",
    };
    let warm_up = match report.warm_up_s {
        0.0 => "none: the percentiles have every sample".into(),
        length => {
            format!("the percentiles leave out the first {}; overruns count", seconds(length))
        }
    };
    let mut facts = vec![
        ("Ending", ending.into()),
        ("Logical time", seconds(report.totals.logical_s)),
        ("Wall time", seconds(report.totals.wall_s)),
        ("Scale at the start", report.setup.scale.to_string()),
        ("Time master", report.totals.scheduler.name().into()),
        ("Warm-up", warm_up),
        ("Precision", "percentiles are rounded up, by less than 0.8%".into()),
        ("Pacer", report.pacer_version.clone()),
    ];
    facts.extend(report.hosts.iter().map(|host| ("Linked", host.to_string())));
    facts.extend(report.recording.iter().map(|recording| ("Recording", recording.to_string())));
    facts
}

fn describe_file(file: &HashedFile) -> (&str, String) {
    let hash = match (&file.sha256, &file.error) {
        (Some(sha256), _) => format!("SHA-256 {sha256}"),
        (None, error) => format!("not hashed: {}", error.as_deref().unwrap_or("unknown error")),
    };
    let host = file.host.as_ref().map(|host| format!(" on host {host}"));
    (&file.path, hash + &host.unwrap_or_default())
}

fn host_facts(report: &Report) -> Vec<(&str, String)> {
    let host = &report.host;
    let yes_no = |yes| if yes { "yes" } else { "no" }.to_owned();
    vec![
        ("Name", host.name.clone()),
        ("Processor", host.processor.clone()),
        ("Virtual machine", yes_no(host.virtual_machine)),
        ("Kernel", host.kernel.clone()),
        ("Preemption", host.preemption.to_string()),
        ("CPUs", host.online_cpus.clone()),
        ("Isolated CPUs", host.isolated_cpus.clone()),
        ("Tickless CPUs", host.tickless_cpus.clone()),
        ("SMT", yes_no(host.smt)),
        ("Governor", Vec::from_iter(host.governors.iter().cloned()).join(", ")),
        ("Clock source", host.clock_source.clone()),
        ("RT throttling", host.rt_throttling.map(|quota| quota.to_string()).unwrap_or_default()),
        ("CPU quota", host.cpu_quota.map(|quota| quota.to_string()).unwrap_or_default()),
    ]
}

fn facts(heading: &str, facts: Vec<(&str, String)>) -> Markup {
    html! {
        section {
            h2 { (heading) }
            table.facts { @for (name, value) in facts {
                tr { th { (name) } td { @if value.is_empty() { "none" } @else { (value) } } }
            } }
        }
    }
}

fn federate_table(
    report: &Report,
    head: &[&str],
    cells: impl Fn(&FederateReport) -> Vec<String>,
) -> Markup {
    html! {
        table {
            (table_head("federate", head))
            tbody { @for (row, federate) in report.federates.iter().enumerate() {
                tr { th { (key(row)) (federate.label()) } @for cell in cells(federate) { td { (cell) } } }
            } }
        }
    }
}

fn table_head(first: &str, rest: &[&str]) -> Markup {
    html! { thead { tr { th { (first) } @for name in rest { th { (name) } } } } }
}

/// A dot in the colour that the plots give to this federate.
fn key(row: usize) -> Markup {
    let RGBColor(red, green, blue) = plots::colour(row);
    html! { span.key style={ "background: rgb(" (red) "," (green) "," (blue) ")" } {} }
}

fn seconds(seconds: f64) -> String {
    format!("{seconds:.3} s")
}
