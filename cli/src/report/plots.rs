//! The page's plots, as SVG. They hold none of the user's text: legends are in the page's tables.

use super::data::{Figures, POINTS_PER_DECADE, Report};
use pacer_rt_clock::units::format_ns;
use plotters::coord::combinators::LogCoord;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

/// Okabe and Ito's colours, which stay distinct with colour blindness, and two more.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(90, 60, 150),
    RGBColor(110, 110, 110),
];
const INK: RGBColor = RGBColor(70, 78, 88);
const GRID: RGBColor = RGBColor(226, 230, 235);
/// Shorter times are drawn as this, since a logarithmic axis has no zero.
const FLOOR_NS: u64 = 10;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, LogCoord<f64>>>;

/// The colour of the federate in this row of the report.
pub fn colour(row: usize) -> RGBColor {
    COLOURS[row % COLOURS.len()]
}

/// Each federate's curve, by percentile. With `low_tail`, the percentiles fall from left to right.
pub fn percentiles(federates: &[&Figures], low_tail: bool) -> anyhow::Result<String> {
    let points = federates.iter().map(|figures| figures.curve.len()).max().unwrap_or(0);
    let decades = (points.saturating_sub(1) as f64 / POINTS_PER_DECADE).ceil().clamp(1.0, 19.0);
    let label = |decade: &f64| {
        let rare = 100.0 / 10_f64.powf(*decade);
        let places = (decade - 2.0).max(0.0) as usize;
        let percent = if low_tail { rare } else { 100.0 - rare };
        if decade.fract() == 0.0 { format!("{percent:.places$}%") } else { String::new() }
    };
    let values = federates.iter().flat_map(|figures| figures.curve.iter().copied());
    let axis =
        Axis { end: decades, ticks: decades as usize + 1, title: "percentile", label: &label };
    draw(&axis, values, |chart| {
        for (row, figures) in federates.iter().enumerate() {
            let points = figures.curve.iter().enumerate();
            let points = points.map(|(point, &ns)| (point as f64 / POINTS_PER_DECADE, height(ns)));
            chart.draw_series(LineSeries::new(points, colour(row).stroke_width(2)))?;
        }
        Ok(())
    })
}

/// When each culprit overran, and by how much. A ring marks a slip.
pub fn timeline(report: &Report) -> anyhow::Result<String> {
    let log = &report.overrun_log;
    let wall_s = report.totals.wall_s.clamp(0.001, 1e9);
    let (unit_s, title) = match wall_s {
        ..600.0 => (1.0, "wall time in seconds"),
        600.0..36_000.0 => (60.0, "wall time in minutes"),
        _ => (3600.0, "wall time in hours"),
    };
    let label = |time: &f64| format!("{}", (time * 1e6).round() / 1e6);
    let axis = Axis { end: wall_s / unit_s, ticks: 12, title, label: &label };
    draw(&axis, log.timeline.iter().map(|mark| mark.worst_ns), |chart| {
        for mark in &log.timeline {
            let seconds = (mark.bin as f64 + 0.5) * log.timeline_bin_ms as f64 / 1000.0;
            let at = (seconds.min(wall_s) / unit_s, height(mark.worst_ns));
            let radius = 3 + mark.overruns.max(1).ilog10().min(4);
            let dot =
                Circle::new(at, radius, mark.federate.map_or(BLACK, colour).mix(0.8).filled());
            let ring = (mark.slips > 0).then(|| Circle::new(at, radius + 4, BLACK));
            chart.draw_series([dot].into_iter().chain(ring))?;
        }
        Ok(())
    })
}

struct Axis<'a> {
    end: f64,
    ticks: usize,
    title: &'a str,
    label: &'a dyn Fn(&f64) -> String,
}

fn height(ns: u64) -> f64 {
    ns.max(FLOOR_NS) as f64
}

/// Draws `series` over `axis`, and a logarithmic axis of time that has room for all `values`.
fn draw(
    axis: &Axis<'_>,
    values: impl Iterator<Item = u64> + Clone,
    series: impl FnOnce(&mut Chart<'_, '_>) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    let decade = |ns: Option<u64>| height(ns.unwrap_or(0)).log10().floor();
    let (low, high) = (decade(values.clone().min()), decade(values.max()) + 1.0);
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (960, 300)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .margin_right(36)
            .x_label_area_size(42)
            .y_label_area_size(64)
            .build_cartesian_2d(0.0..axis.end, (10_f64.powf(low)..10_f64.powf(high)).log_scale())?;
        chart
            .configure_mesh()
            .x_labels(axis.ticks)
            .x_desc(axis.title)
            .x_label_formatter(axis.label)
            .y_label_formatter(&|ns| format_ns(ns.round() as u64))
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style(("sans-serif", 16, &INK))
            .draw()?;
        series(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}
