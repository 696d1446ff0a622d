//! Standard error during a run: notices, and on a terminal a line of live progress below all else.
//!
//! A thread does the writing, so a terminal or pipe that takes no output never blocks the caller.

use super::hosts::{Hosts, Order};
use crate::text::printable;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

const CLEAR_LINE: &[u8] = b"\r\x1b[K";
/// With this many lines waiting for standard error, further notices are dropped and counted.
const MAX_QUEUED_LINES: usize = 10_000;

enum Line {
    Notice(String),
    Progress(String),
}

#[derive(Default)]
struct QueueCounts {
    queued: AtomicUsize,
    dropped: AtomicUsize,
}

/// Dropping it waits until standard error has taken all notices.
pub struct Console {
    json: bool,
    writer: Option<(mpsc::Sender<Line>, JoinHandle<()>)>,
    counts: Arc<QueueCounts>,
    live: Option<Live>,
    /// The hosts that repeat what it says.
    echo: Option<Hosts>,
}

/// Children write to a terminal of their own, which a thread copies from, so that their lines and
/// the progress do not mix and they still buffer as on a terminal.
struct Live {
    terminal: OwnedFd,
    is_mid_line: Arc<AtomicBool>,
    copied: mpsc::Receiver<()>,
}

impl Console {
    pub fn new(json: bool, echo: Option<Hosts>) -> io::Result<Self> {
        let is_live =
            io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        let live = is_live.then(Live::start).transpose()?;
        let is_mid_line = live.as_ref().map(|live| live.is_mid_line.clone());
        let (sender, lines) = mpsc::channel();
        let counts = Arc::<QueueCounts>::default();
        let writer_counts = counts.clone();
        let thread = std::thread::Builder::new()
            .name("pacer-console".into())
            .spawn(move || write_lines(&lines, &writer_counts, is_mid_line.as_deref()))?;
        Ok(Self { json, writer: Some((sender, thread)), counts, echo, live })
    }

    /// A child's standard output and error. With `--json`, none of it reaches standard output.
    pub fn for_child(&self) -> io::Result<(Stdio, Stdio)> {
        let error = match &self.live {
            Some(live) => live.terminal.try_clone()?,
            None => io::stderr().as_fd().try_clone_to_owned()?,
        };
        let is_diverted = self.json || self.live.is_some() && io::stdout().is_terminal();
        Ok((if is_diverted { error.try_clone()?.into() } else { Stdio::inherit() }, error.into()))
    }

    pub fn say(&self, text: &str) {
        self.echo.iter().for_each(|hosts| hosts.order_all(&Order::Say(text.into())));
        self.say_here(text);
    }

    pub fn say_here(&self, text: &str) {
        if self.counts.queued.load(Relaxed) < MAX_QUEUED_LINES {
            self.enqueue_line(Line::Notice(printable(text)));
        } else {
            self.counts.dropped.fetch_add(1, Relaxed);
        }
    }

    pub fn show_progress(&self, text: &str) {
        if self.live.is_some() && self.counts.queued.load(Relaxed) == 0 {
            self.enqueue_line(Line::Progress(printable(text)));
        }
    }

    fn enqueue_line(&self, line: Line) {
        self.counts.queued.fetch_add(1, Relaxed);
        _ = self.writer.as_ref().map(|(sender, _)| sender.send(line));
    }
}

/// `is_mid_line` is that of a live terminal.
fn write_lines(
    lines: &mpsc::Receiver<Line>,
    counts: &QueueCounts,
    is_mid_line: Option<&AtomicBool>,
) {
    let write_notice = |text: &str| match is_mid_line {
        Some(is_mid_line) => write_above(is_mid_line, format!("{text}\n").as_bytes()),
        None => _ = io::stderr().write_all(format!("{text}\n").as_bytes()),
    };
    for line in lines {
        match line {
            Line::Notice(text) => write_notice(&text),
            Line::Progress(text) => {
                let mut terminal = io::stderr().lock();
                if is_mid_line.is_some_and(|is_mid_line| !is_mid_line.load(Relaxed)) {
                    // Without wrapping, so that it stays one line in a narrow window.
                    _ = terminal.write_all(format!("\r\x1b[?7l{text}\x1b[?7h\x1b[K").as_bytes());
                }
            }
        }
        if counts.queued.fetch_sub(1, Relaxed) == 1
            && let dropped_count @ 1.. = counts.dropped.swap(0, Relaxed)
        {
            write_notice(&format!(
                "{dropped_count} notices were dropped while the output was blocked"
            ));
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            _ = thread.join();
        }
        if let Some(Live { terminal, is_mid_line, copied }) = self.live.take() {
            drop(terminal);
            _ = copied.recv_timeout(Duration::from_secs(1));
            _ = io::stderr().write_all(if is_mid_line.load(Relaxed) { b"\n" } else { CLEAR_LINE });
        }
    }
}

fn write_above(is_mid_line: &AtomicBool, bytes: &[u8]) {
    let mut terminal = io::stderr().lock();
    let was_mid_line = is_mid_line.swap(!bytes.ends_with(b"\n"), Relaxed);
    _ = terminal.write_all(&[if was_mid_line { b"" } else { CLEAR_LINE }, bytes].concat());
}

impl Live {
    fn start() -> io::Result<Self> {
        let pair = nix::pty::openpty(None, None)?;
        let mut modes = tcgetattr(&pair.slave)?;
        cfmakeraw(&mut modes);
        tcsetattr(&pair.slave, SetArg::TCSANOW, &modes)?;
        for end in [&pair.master, &pair.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        let (is_mid_line, (done, copied)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        let (mut output, shared) = (File::from(pair.master), is_mid_line.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                write_above(&shared, &buffer[..count]);
            }
            _ = done.send(());
        });
        Ok(Self { terminal: pair.slave, is_mid_line, copied })
    }
}
