//! The report for a terminal.

use super::data::{FederateReport, Figures, Report};
use crate::text::{counted, grouped, printable, table};
use pacer_rt_clock::units::format_ns;
use std::fmt;

impl Figures {
    /// One of these figures for people, or a dash where nothing was measured.
    pub(super) fn show(&self, ns: u64) -> String {
        if self.count == 0 { "-".into() } else { format_ns(ns) }
    }
}

impl FederateReport {
    /// The name, with what is unusual about the federate.
    pub(super) fn label(&self) -> String {
        let remarks = [
            self.lost.then(|| "lost".to_owned()),
            (self.joins > 1).then(|| counted(self.joins, "join")),
            (self.dropped > 0).then(|| format!("{} dropped", grouped(self.dropped))),
            (self.skipped_frames > 0)
                .then(|| format!("{} skipped", counted(self.skipped_frames, "frame"))),
            (!self.critical).then(|| "not critical".to_owned()),
        ];
        match Vec::from_iter(remarks.into_iter().flatten()).join(", ") {
            remarks if remarks.is_empty() => self.name.clone(),
            remarks => format!("{} ({remarks})", self.name),
        }
    }
}

impl Report {
    /// Logical seconds per wall second, for people.
    pub(super) fn achieved_scale(&self) -> String {
        match self.totals.logical_s / self.totals.wall_s {
            ratio if ratio.is_finite() => format!("{ratio:.3}x"),
            _ => "-".into(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (headline, reasons) = self.describe_verdict();
        writeln!(f, "{headline}")?;
        reasons.iter().try_for_each(|reason| writeln!(f, "  - {}", printable(reason)))?;
        writeln!(f)?;
        for (key, value) in &self.setup.notes {
            writeln!(f, "{}: {}", printable(key), printable(value))?;
        }
        let totals = &self.totals;
        writeln!(
            f,
            "{}: {} of {}, {:.3} s logical in {:.3} s wall ({}), {}\n",
            printable(&self.setup.federation),
            counted(totals.steps, "step"),
            self.setup.step,
            totals.logical_s,
            totals.wall_s,
            self.achieved_scale(),
            totals.scheduler.name(),
        )?;
        let head =
            ["federate", "grants", "late p50", "p99", "p99.9", "max", "compute p99", "overruns"];
        let rows = self.federates.iter().map(|federate| {
            let (late, compute) = (&federate.timing.lateness, &federate.timing.compute);
            let mut row = vec![federate.label(), grouped(federate.grants)];
            row.extend([late.p50, late.p99, late.p999, late.max].map(|ns| late.show(ns)));
            row.extend([compute.show(compute.p99), grouped(federate.overruns)]);
            row
        });
        writeln!(f, "{}\n", table([head.map(String::from).to_vec()].into_iter().chain(rows), 1))?;

        if !self.devices.paths.is_empty() {
            writeln!(f, "{}\n", table(self.devices.path_rows(), 1))?;
        }
        for host in &self.hosts {
            writeln!(f, "{}", printable(&host.to_string()))?;
        }
        for bridge in &self.devices.bridges {
            let is_lost = self.federates.iter().any(|one| one.lost && one.name == bridge.name);
            let remark = if is_lost { " (when last heard from)" } else { "" };
            writeln!(f, "{}{remark}", printable(&bridge.to_string()))?;
        }
        write!(f, "{}, {}.", counted(totals.overruns, "overrun"), counted(totals.slips, "slip"))?;
        if let Some(worst) = self.overrun_log.worst_overruns.first() {
            write!(
                f,
                " At most {} in a row. Worst: {}, {} late at {:.3} s.",
                grouped(self.overrun_log.longest_overrun_run),
                printable(&worst.culprit),
                format_ns(worst.late_ns),
                worst.logical_s,
            )?;
        }
        if self.warm_up_s > 0.0 {
            write!(f, "\nPercentiles leave out a warm-up of {:.3} s.", self.warm_up_s)?;
        }
        Ok(())
    }
}
