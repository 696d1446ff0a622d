//! `pacer top`: the live view.

use super::TEXT_COLUMNS;
use super::look::Look;
use crate::observe::{Target, bad};
use crate::text::printable;
use anyhow::Result;
use pacer_rt_clock::units::{format_ns, parse_duration};
use pacer_rti::{Federate, Figures};
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Row, Table};
use ratatui::{DefaultTerminal, Frame};
use std::collections::HashMap;
use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const GAP: usize = 2;

/// Show what `pacer status` does, live.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The time between looks.
    #[arg(long, default_value = "1s", value_parser = parse_duration)]
    every: Duration,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    if json || !std::io::stdout().is_terminal() {
        return Err(bad("pacer top needs a terminal; pacer status prints the same once"));
    }
    let mut observer = args.target.join("top")?;
    let every = args.every.max(Duration::from_millis(50));
    // Its `drop` and `ratatui::restore` panic if the terminal has been closed.
    let mut terminal = ManuallyDrop::new(ratatui::try_init()?);
    let shown = show(&mut terminal, &mut observer, every);
    if terminal.show_cursor().is_err_and(|error| crate::text::is_stdout_closed(&error)) {
        return Ok(());
    }
    _ = ratatui::try_restore();
    if let Some(reason) = observer.ending() {
        eprintln!("{}", printable(reason));
    }
    shown
}

struct View {
    total: Look,
    /// The times of the last interval, by federate handle.
    recent: HashMap<u32, Figures>,
    shows_total: bool,
    first_row: usize,
    every: Duration,
}

fn show(terminal: &mut DefaultTerminal, observer: &mut Federate, every: Duration) -> Result<()> {
    let stop = crate::signals::stop_flag()?;
    let total = Look::take(observer)?;
    let mut view = View { total, recent: HashMap::new(), shows_total: false, first_row: 0, every };
    // On a detached thread, as `event::read` never returns once the terminal has been closed.
    let (event_sender, events) = std::sync::mpsc::sync_channel(0);
    std::thread::spawn(move || while event_sender.send(event::read()).is_ok() {});
    let mut looked_at = Instant::now();
    while observer.is_joined() && !stop.load(Relaxed) {
        terminal.draw(|frame| view.draw(frame))?;
        let patience = every.saturating_sub(looked_at.elapsed()).min(Duration::from_millis(250));
        if let Ok(event) = events.recv_timeout(patience)
            && let Some(key) = event?.as_key_press_event()
        {
            match key.code {
                KeyCode::Char('q') | KeyCode::Esc => break,
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => break,
                KeyCode::Char('t') => view.shows_total ^= true,
                KeyCode::Up => view.first_row = view.first_row.saturating_sub(1),
                KeyCode::Down => view.first_row += 1,
                _ => {}
            }
        }
        if looked_at.elapsed() >= every {
            looked_at = Instant::now();
            view.update(Look::take(observer)?);
        }
    }
    Ok(())
}

impl View {
    fn update(&mut self, look: Look) {
        let earlier = std::mem::replace(&mut self.total, look).federates;
        let recent = self.total.federates.iter().filter_map(|row| {
            let now = &row.figures;
            let then = &earlier.iter().find(|earlier| earlier.handle == row.handle)?.figures;
            let figures = Figures {
                lateness: now.lateness.since(&then.lateness),
                compute: now.compute.since(&then.compute),
                wait: now.wait.since(&then.wait),
                margin: now.margin.since(&then.margin),
                ..now.clone()
            };
            Some((row.handle, figures))
        });
        self.recent = recent.collect();
    }

    fn cells(&self) -> Vec<Vec<String>> {
        self.total.cells(|row| {
            self.recent.get(&row.handle).filter(|_| !self.shows_total).unwrap_or(&row.figures)
        })
    }

    fn draw(&mut self, frame: &mut Frame<'_>) {
        let (cells, notes) = (self.cells(), self.total.notes());
        let notes_height = notes.len().min(usize::from(frame.area().height) / 3) as u16;
        let heights = [
            Constraint::Length(2),
            Constraint::Fill(1),
            Constraint::Length(notes_height),
            Constraint::Length(1),
        ];
        let [top, middle, below, bottom] = frame.area().layout(&Layout::vertical(heights));

        let alarm = Style::new().red().bold();
        let is_held = !self.total.waiting_for.is_empty();
        let headline = Line::from(self.total.headline());
        frame.render_widget(if is_held { headline.style(alarm) } else { headline.bold() }, top);

        let widest =
            |column: usize| cells.iter().map(|row| Line::from(&*row[column]).width()).max();
        let mut room = usize::from(middle.width) + GAP;
        let widths = (0..cells[0].len()).map_while(|column| {
            let width = widest(column)?.min(32);
            room = room.checked_sub(width + GAP)?;
            Some(width as u16)
        });
        let widths = Vec::from_iter(widths);
        let row = |cells: &[String]| {
            Row::new(cells.iter().take(widths.len()).enumerate().map(|(column, cell)| {
                let text = Text::from(cell.clone());
                if column < TEXT_COLUMNS { text } else { text.right_aligned() }
            }))
        };
        let visible = usize::from(middle.height.saturating_sub(1));
        self.first_row = self.first_row.min(self.total.federates.len().saturating_sub(visible));
        let rows = cells[1..].iter().zip(&self.total.federates).skip(self.first_row);
        let rows =
            rows.map(|(cells, federate)| match self.total.waiting_for.contains(&federate.name) {
                true => row(cells).style(alarm),
                false => row(cells),
            });
        let table = Table::new(rows, widths.clone()).header(row(&cells[0]).reversed());
        frame.render_widget(table.column_spacing(GAP as u16), middle);
        frame.render_widget(Text::from_iter(notes), below);

        let span = match self.shows_total {
            true => "since each joined".into(),
            false => format!("of the last {}", format_ns(self.every.as_nanos() as u64)),
        };
        frame.render_widget(format!("q quit   ↑↓ scroll   t times: {span}").dim(), bottom);
    }
}
