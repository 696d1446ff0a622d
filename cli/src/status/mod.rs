//! `pacer status`: one look at a federation. `pacer top` shows the same, live.

mod look;
pub mod top;

pub use look::phase_name;

use crate::observe::Target;
use crate::text::{counted, grouped, print, printable, printable_json, table};
use anyhow::Result;
use look::{Look, Row};
use pacer_rt_clock::histogram::Distribution;
use pacer_rt_clock::units::format_ns;
use pacer_rti::{Figures, Scale};

/// The columns before this one hold text, and the rest figures.
const TEXT_COLUMNS: usize = 2;

/// Show where each federate is, how it keeps time, and who is being waited for.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let look = Look::take(&mut args.target.join("status")?)?;
    if json {
        return print(printable_json(&look)?);
    }
    let mut parts = vec![look.headline(), table(look.cells(|row| &row.figures), TEXT_COLUMNS)];
    parts.extend(Some(look.notes().join("\n")).filter(|notes| !notes.is_empty()));
    print(parts.join("\n\n"))
}

impl Look {
    fn headline(&self) -> String {
        let mut line = format!("{}: {}", self.federation, self.state);
        if let (Some(time), Some(step), Some(scale)) = (self.logical_s, self.step_s, self.scale) {
            let scale = match scale {
                Scale::Real(factor) => format!("{factor}x"),
                Scale::Unpaced => "unpaced".into(),
            };
            let step = format_ns((step * 1e9).round() as u64);
            line += &format!(" at {time:.3} s, step {step}, {scale}");
        }
        if !self.waiting_for.is_empty() {
            line += &format!(", waiting for {}", self.waiting_for.join(", "));
        }
        printable(&line)
    }

    /// The table, with its heading. Only a rig measures times.
    fn cells<'a>(&'a self, figures: impl Fn(&'a Row) -> &'a Figures) -> Vec<Vec<String>> {
        let is_rig = self.step_s.is_some();
        let columns = COLUMNS.iter().filter(|column| column.in_rig.is_none_or(|it| it == is_rig));
        let row = |row| columns.clone().map(|column| (column.cell)(row, figures(row))).collect();
        let heading = columns.clone().map(|column| column.title.into()).collect();
        [heading].into_iter().chain(self.federates.iter().map(row)).collect()
    }

    fn notes(&self) -> Vec<String> {
        let points = self.synchronization_points.iter().map(|(label, awaited)| {
            format!("synchronization point {label:?} waits for {}", awaited.join(", "))
        });
        let missed = self.federates.iter().filter_map(|row| {
            let Figures { missed, skipped_frames, .. } = row.figures;
            let (messages, frames) = (counted(missed, "message"), counted(skipped_frames, "frame"));
            (missed > 0 || skipped_frames > 0)
                .then(|| format!("{} has missed {messages} and skipped {frames}", row.name))
        });
        let postings =
            self.postings.iter().map(|(topic, text)| format!("posted on {topic:?}: {text}"));
        let outputs = self.outputs.map(|state| format!("outputs: {state}"));
        let bridges = self.federates.iter().filter_map(|row| {
            let (condition, name) = (row.bridge.as_ref()?, &row.name);
            let errors = Some(condition.errors()).filter(|errors| !errors.is_empty());
            Some(format!("{name}: {condition}; {}", errors.as_deref().unwrap_or("no errors")))
        });
        let hosts = self.hosts.iter().map(|host| {
            let own = self.federates.iter().filter(|row| row.host.as_ref() == Some(&host.name));
            let names = Vec::from_iter(own.map(|row| &*row.name)).join(", ");
            format!("{host}; runs {}", if names.is_empty() { "nobody" } else { &names })
        });
        let notes = hosts.chain(bridges).chain(outputs).chain(points).chain(missed).chain(postings);
        notes.map(|note| printable(&note)).collect()
    }
}

struct Column {
    title: &'static str,
    /// Whether it is only for rigs, or only for other federations.
    in_rig: Option<bool>,
    cell: fn(&Row, &Figures) -> String,
}

const fn column(
    title: &'static str,
    in_rig: Option<bool>,
    cell: fn(&Row, &Figures) -> String,
) -> Column {
    Column { title, in_rig, cell }
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}

fn percentile(samples: &Distribution, percent: f64) -> String {
    or_dash((samples.count() > 0).then(|| format_ns(samples.percentile(percent))))
}

/// The most important first, since a narrow terminal drops the last.
const COLUMNS: &[Column] = &[
    column("federate", None, |row, _| printable(&row.name)),
    column("state", None, |row, _| row.state.into()),
    column("time", Some(true), |row, _| or_dash(row.logical_s.map(|time| format!("{time:.3} s")))),
    column("may send from", Some(false), |row, _| {
        or_dash(row.earliest_stamp.map(|it| it.to_string()))
    }),
    column("late p50", Some(true), |_, it| percentile(&it.lateness, 50.0)),
    column("p99", Some(true), |_, it| percentile(&it.lateness, 99.0)),
    column("max", Some(true), |_, it| percentile(&it.lateness, 100.0)),
    column("compute p99", Some(true), |_, it| percentile(&it.compute, 99.0)),
    column("margin p1", Some(true), |_, it| percentile(&it.margin, 1.0)),
    column("wait p50", Some(true), |_, it| percentile(&it.wait, 50.0)),
    column("queue", Some(true), |_, it| grouped(it.queued)),
    column("grants", Some(false), |_, it| grouped(it.grants)),
    column("sent", None, |_, it| grouped(it.sent)),
    column("received", None, |_, it| grouped(it.received)),
    column("pid", None, |row, _| row.pid.to_string()),
];
