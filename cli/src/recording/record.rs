//! `pacer record`, and the recorder of `pacer run --record`.

use super::writer::Writer;
use super::{Clock, Header};
use crate::observe::{self, Event, Tap, Target, bad};
use crate::text::{counted, print, printable, printable_json};
use anyhow::{Context, Result, bail};
use pacer_rti::{Federate, Role, Rti};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The most that a recorder which is killed can lose.
const FLUSH_EVERY: Duration = Duration::from_millis(500);

/// Record a federation's updates and interactions in an MCAP file, until it ends or Ctrl-C.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The file to write.
    file: PathBuf,
    /// Replace the file if it exists.
    #[arg(long)]
    overwrite: bool,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let recorder = Recorder::new(args.target.join("record")?, &args.file, args.overwrite)?;
    let stop = crate::signals::stop_flag()?;
    eprintln!("recording to {}", recorder.summary.file);
    let summary = recorder.run(&stop);
    print(if json { printable_json(&summary)? } else { summary.to_string() })?;
    if let Some(cause) = summary.error.clone().or_else(|| summary.describe_gaps()) {
        bail!(cause);
    }
    Ok(())
}

/// The recorder of `pacer run --record`, on a thread of its own. Unpaced senders wait for it.
pub struct Recording {
    file: String,
    thread: JoinHandle<RecordingSummary>,
}

impl Recording {
    /// Returns once it has subscribed.
    pub fn start(rti: &Rti, federation: &str, path: &Path, overwrite: bool) -> Result<Self> {
        let observer = observe::join_with_role(rti, federation, "record", Role::Recorder)?;
        let recorder = Recorder::new(observer, path, overwrite)?;
        let file = recorder.summary.file.clone();
        let record = || {
            let summary = recorder.run(&AtomicBool::new(false));
            if let Some(error) = &summary.error {
                print_warning(format!("the recording has stopped: {error}"));
            }
            summary
        };
        let thread = std::thread::Builder::new().name("pacer-record".into()).spawn(record)?;
        Ok(Self { file, thread })
    }

    /// Waits until the federation has ended and all is written.
    pub fn finish(self) -> RecordingSummary {
        self.thread.join().unwrap_or_else(|_| RecordingSummary {
            error: Some(format!("the recorder of {} has crashed", self.file)),
            file: self.file,
            ..RecordingSummary::default()
        })
    }
}

/// Prints from a detached thread, so that a blocked terminal cannot stall the recorder.
fn print_warning(text: String) {
    _ = std::thread::Builder::new().spawn(move || eprintln!("warning: {text}"));
}

/// What a recording holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordingSummary {
    pub file: String,
    /// Updates and interactions.
    pub messages: u64,
    pub gaps: u64,
    /// The messages and events in those gaps.
    pub missed: u64,
    /// Why the recording ended early, if it did.
    pub error: Option<String>,
}

impl RecordingSummary {
    /// The gaps as the cause of a failure, if there are any.
    pub fn describe_gaps(&self) -> Option<String> {
        let (missed, gaps) = (counted(self.missed, "message"), counted(self.gaps, "gap"));
        (self.gaps > 0).then(|| format!("the recording {} missed {missed} in {gaps}", self.file))
    }
}

impl std::fmt::Display for RecordingSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "recorded {} in {}", counted(self.messages, "message"), self.file)
    }
}

struct Recorder {
    tap: Tap,
    writer: Writer,
    summary: RecordingSummary,
}

impl Recorder {
    /// Creates the file and subscribes. All that is sent from then on is in the recording, or in a gap.
    fn new(observer: Federate, path: &Path, overwrite: bool) -> Result<Self> {
        let name = printable(&path.display().to_string());
        let tap = Tap::new(observer, None, true, true)?;
        let file = if overwrite { File::create(path) } else { File::create_new(path) };
        let file = file.map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => bad(format_args!("{name} exists; --overwrite replaces it")),
            _ => bad(format_args!("cannot create {name}: {cause}")),
        })?;
        let federate = tap.federate();
        let header = Header {
            federation: federate.federation_name().into(),
            time_type: federate.time_type(),
            start_ns: tap.at_ns(),
            clock: federate.plan().map(|plan| Clock {
                timebase: plan.timebase,
                step: plan.step,
                scale: plan.scale,
            }),
        };
        let writer = Writer::new(file, &header, federate.object_model())
            .with_context(|| format!("cannot write {name}"))?;
        Ok(Self { tap, writer, summary: RecordingSummary { file: name, ..Default::default() } })
    }

    /// Records until the federation ends, `stop` is set, or a write fails.
    fn run(self, stop: &AtomicBool) -> RecordingSummary {
        let Self { tap, writer, mut summary } = self;
        let result = write_events(tap, writer, &mut summary, stop);
        RecordingSummary { error: result.err().map(|error| format!("{error:#}")), ..summary }
    }
}

fn write_events(
    mut tap: Tap,
    mut writer: Writer,
    summary: &mut RecordingSummary,
    stop: &AtomicBool,
) -> Result<()> {
    let cut_off = format!("cannot write {}, which ends at its last whole chunk", summary.file);
    let mut flushed_at = Instant::now();
    loop {
        if flushed_at.elapsed() >= FLUSH_EVERY {
            writer.flush().with_context(|| cut_off.clone())?;
            flushed_at = Instant::now();
        }
        let Some(seen) = tap.next(stop)? else { continue };
        writer.write(&seen, tap.federate().object_model()).with_context(|| cut_off.clone())?;
        match seen.event {
            Event::Update(_) | Event::Interaction(_) => summary.messages += 1,
            Event::Gap { missed } => {
                if summary.gaps == 0 {
                    print_warning(format!(
                        "the recorder fell behind, so {} has a gap",
                        summary.file
                    ));
                }
                summary.gaps += 1;
                summary.missed = summary.missed.saturating_add(missed);
            }
            Event::End { reason } => {
                writer.finish().context(cut_off)?;
                return tap.conclude(&reason);
            }
            _ => {}
        }
    }
}
