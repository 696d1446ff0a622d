//! `pacer ctl`: operates a running rig.

use crate::text::{print, printable, printable_json};
use anyhow::anyhow;
use pacer_rt_clock::units::parse_duration;
use pacer_rti::control::{Command, Operator, StopSwitch};
use pacer_rti::{Rti, Scale};
use serde_json::json;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const LEAST_TO_JOIN: Duration = Duration::from_secs(5);

/// Freeze, step, scale, save, restore, arm or stop a running rig.
#[derive(clap::Args)]
pub struct Args {
    /// The federation's name.
    federation: String,
    /// Give up after this long, and cancel a command that can cause motion [default: 30s; for `step`, never]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Halt the clock.
    Freeze,
    /// Go on, with the next frame one period from now.
    Resume,
    /// Run some frames, and halt.
    Step {
        #[arg(default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
        frames: u64,
    },
    /// Set the logical seconds per wall second, from 0.01 to 1000, or `max`.
    Scale { scale: Scale },
    /// Save the federation under a label.
    Save {
        label: String,
        /// Replace the save if the label is in use.
        #[arg(long)]
        overwrite: bool,
    },
    /// Return to a save.
    Restore { label: String },
    /// Let the outputs of the bridges go live.
    Arm,
    /// Make the outputs of the bridges safe, and release all forces.
    Disarm,
    /// Put a number in the place of a signal that a bridge maps, or `release` it.
    Force {
        signal: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// End the run.
    Stop,
}

/// On a later host a join waits for that host's `pacer run`, and cannot be called off.
fn connect(rti: &Rti, federation: &str, timeout: Duration) -> pacer_rti::Result<Operator> {
    let (_joining, joined) = channel::<()>();
    std::thread::spawn(move || {
        if joined.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            eprintln!("error: nothing was sent, as the rig has not answered within {timeout:?}");
            std::process::exit(1);
        }
    });
    Operator::connect(rti, federation)
}

/// `disarm` and `stop` do not join the federation, so they need no free slot or shared memory.
fn send_command(
    rti: &Rti,
    federation: &str,
    command: Command,
    timeout: Duration,
) -> pacer_rti::Result<String> {
    match command {
        Command::Disarm => StopSwitch::open(rti, federation)?.disarm(timeout),
        Command::Stop => StopSwitch::open(rti, federation)?.stop(timeout),
        command => connect(rti, federation, timeout.max(LEAST_TO_JOIN))?.send(command, timeout),
    }
}

pub fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let command = match args.verb {
        Verb::Freeze => Command::Freeze,
        Verb::Resume => Command::Resume,
        Verb::Step { frames } => Command::Step(frames),
        Verb::Scale { scale } => Command::Scale(scale),
        Verb::Save { label, overwrite: false } => Command::Save(label),
        Verb::Save { label, overwrite: true } => Command::Overwrite(label),
        Verb::Restore { label } => Command::Restore(label),
        Verb::Arm => Command::Arm,
        Verb::Disarm => Command::Disarm,
        Verb::Force { signal, value } => Command::Force(signal, value),
        Verb::Stop => Command::Stop,
    };
    let usual = match command {
        Command::Step(_) => Duration::MAX,
        _ => Duration::from_secs(30),
    };
    let rti = Rti::connect()?;
    let timeout = args.timeout.unwrap_or(usual);
    let answer =
        send_command(&rti, &args.federation, command, timeout).map_err(|error| {
            match error.exception() {
                pacer_rti::Exception::FederationExecutionDoesNotExist => {
                    crate::observe::missing(&rti, &args.federation).map_or_else(|e| e, Into::into)
                }
                _ => anyhow!(printable(error.cause())),
            }
        })?;
    let text =
        if json { printable_json(&json!({ "answer": answer }))? } else { printable(&answer) };
    print(text)
}
