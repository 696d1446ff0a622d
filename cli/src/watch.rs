//! `pacer watch`: prints a federation's updates and interactions, decoded.

use crate::observe::{Event, Message, Seen, Tap, Target};
use crate::text::{counted, is_stdout_closed, printable, printable_json};
use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use pacer_rt_clock::units::format_ns;
use pacer_rti::Timebase;
use serde_json::Value;
use std::io::{BufWriter, Write};
use std::os::fd::AsFd;

/// Print a federation's updates and interactions, decoded. With --json, one JSON value a line.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// An object or interaction class, with its subclasses. The default is all but the MOM.
    class: Option<String>,
    /// Print messages as they are sent, without waiting to put them in time stamp order.
    #[arg(long)]
    unordered: bool,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let federate = args.target.join("watch")?;
    let timebase = federate.plan().map(|plan| plan.timebase);
    let mut tap = Tap::new(federate, args.class.as_deref(), !args.unordered, false)?;
    let stop = crate::signals::stop_flag()?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    loop {
        let seen = tap.next(&stop)?;
        let line = match &seen {
            Some(seen) if json => Some(printable_json(&seen.event)?),
            Some(seen) => Some(printable(&describe(seen, timebase))),
            None => None,
        };
        let end = seen.and_then(|seen| match seen.event {
            Event::End { reason } => Some(reason),
            _ => None,
        });
        let written = match (line, &end) {
            (Some(line), None) => writeln!(out, "{line}"),
            (Some(line), Some(_)) => writeln!(out, "{line}").and_then(|()| out.flush()),
            (None, _) if has_no_reader() => return Ok(()),
            (None, _) => out.flush(),
        };
        match written {
            Err(cause) if is_stdout_closed(&cause) => return Ok(()),
            written => written.context("cannot write to standard output")?,
        }
        if let Some(reason) = end {
            return tap.conclude(&reason);
        }
    }
}

/// Whether standard output is a closed pipe, which in a quiet federation no write would find out.
fn has_no_reader() -> bool {
    let stdout = std::io::stdout();
    // Errors and hang-ups are reported even if no event is asked for.
    poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], PollTimeout::ZERO) == Ok(1)
}

/// One line: the time, who did it, and what.
fn describe(Seen { event, .. }: &Seen, timebase: Option<Timebase>) -> String {
    let line = |time: &str, who: &str, what: String| format!("{time:>12}  {who:<12} {what}");
    let sent = |message: &Message, what: String| {
        let seconds = timebase.and_then(|it| Some(it.seconds(message.stamp(it.time_type())?)));
        let time = seconds.map(|seconds| format!("{seconds:.6} s"));
        let time = time.or(message.time.as_ref().map(ToString::to_string));
        line(time.as_deref().unwrap_or("-"), &message.federate, what)
    };
    let time = event.logical_s().map_or("-".into(), |seconds| format!("{seconds:.6} s"));
    let note = |who: &str, what: String| line(&time, who, what);
    match event {
        Event::Update(message) | Event::Interaction(message) => {
            sent(message, format!("{}{}", subject(message), content(message)))
        }
        Event::Remove(message) => sent(message, format!("deleted {}", subject(message))),
        Event::Discover { federate, class, object, .. } => {
            note(federate, format!("registered {class}/{object}"))
        }
        Event::Publish { federate, class, .. } => note(federate, format!("publishes {class}")),
        Event::Join { federate } => note(federate, "joined".into()),
        Event::Resign { federate } => note(federate, "resigned".into()),
        Event::Lost { federate, reason } => note(federate, format!("is lost: {reason}")),
        Event::Phase { phase } => {
            note("-", format!("phase: {}", crate::status::phase_name(*phase)))
        }
        Event::Announce { label } => note("-", format!("synchronization point {label:?} is open")),
        Event::Synchronized { label } => note("-", format!("synchronized at {label:?}")),
        Event::Post { topic, text } => note("-", format!("{topic}: {text}")),
        Event::Output { bridge, signal, state, sent, .. } => {
            let sent = sent.as_ref().map_or("no value".into(), ToString::to_string);
            note(bridge, format!("output {signal} is {state}, sent {sent}"))
        }
        Event::Trip { bridge, cause, .. } => note(bridge, format!("tripped: {cause}")),
        Event::Arm { sender, .. } => note(sender, "armed the outputs".into()),
        Event::Disarm { sender, .. } => note(sender, "disarmed the outputs".into()),
        Event::Force { signal, value: Value::Null, sender, .. } => {
            note(sender, format!("released {signal}"))
        }
        Event::Force { signal, value, sender, .. } => {
            note(sender, format!("forced {signal} to {value}"))
        }
        Event::Overrun { federate, step, late_ns, slipped, .. } => {
            let slip = if *slipped { ", and the schedule slipped" } else { "" };
            note(federate, format!("overran step {step} by {}{slip}", format_ns(*late_ns)))
        }
        Event::Restore { discarded } => {
            note("-", format!("restored, which discarded {}", counted(*discarded, "message")))
        }
        Event::Gap { missed } => {
            note("-", format!("gap: too far behind, missed {}", counted(*missed, "message")))
        }
        Event::End { reason } => note("-", format!("end: {reason}")),
    }
}

fn subject(Message { class, object, .. }: &Message) -> String {
    object.as_ref().map_or_else(|| class.to_string(), |object| format!("{class}/{object}"))
}

fn content(message: &Message) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let values = message.values.iter().map(|(name, value)| format!(" {name}={value}"));
    let bytes = message.bytes.iter().map(|(name, hex)| {
        let error = message.errors.get(name).map(|cause| format!(" ({})", text(cause)));
        format!(" {name}=0x{}{}", text(hex), error.unwrap_or_default())
    });
    let tag = (!message.tag.is_empty()).then(|| format!(" tag:\"{}\"", message.tag.escape_ascii()));
    values.chain(bytes).chain(tag).collect()
}
