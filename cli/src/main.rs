//! The `pacer` command.

/// Shadows std's, which panics when the reader has gone or the disk is full. No run should end
/// over a message.
macro_rules! eprintln {
    ($($message:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($message)*);
    }};
}

mod bench;
mod ctl;
mod doctor;
mod exit;
mod fmu;
mod fom;
mod hello;
mod host;
mod init;
mod load;
mod manual;
mod observe;
mod recording;
mod report;
mod rig;
mod run;
mod serve;
mod servo;
mod set;
mod signals;
mod status;
mod text;
mod watch;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// A real-time shared-memory RTI for hardware-in-the-loop rigs.
#[derive(Parser)]
#[command(name = "pacer", version)]
struct Cli {
    /// Print one JSON value on standard output, and all else on standard error.
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Check(rig::check::Args),
    Run(run::Args),
    Ctl(ctl::Args),
    Load(load::Args),
    Status(status::Args),
    Top(status::top::Args),
    Watch(watch::Args),
    Set(set::Args),
    Record(recording::record::Args),
    Replay(recording::replay::Args),
    Report(report::Args),
    Fom(fom::Args),
    Serve(serve::Args),
    Doctor(doctor::Args),
    Bench(bench::Args),
    Completions(manual::Completions),
    Man(manual::Man),
    #[command(hide = true)]
    Bridge,
    #[command(hide = true)]
    Fmu(fmu::Args),
    #[command(hide = true)]
    Hello(hello::Args),
    #[command(hide = true)]
    Keep(run::keeper::Args),
    #[command(hide = true, subcommand)]
    Servo(servo::Part),
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    exit::status(match command {
        Command::Bench(args) => args.run(json),
        Command::Bridge => run::bridges::serve(),
        Command::Check(args) => rig::check::run(&args, json),
        Command::Completions(args) => args.run(json),
        Command::Ctl(args) => ctl::run(args, json),
        Command::Doctor(args) => doctor::run(&args, json),
        Command::Fmu(args) => fmu::run(&args),
        Command::Fom(args) => fom::run(&args, json),
        Command::Record(args) => recording::record::run(&args, json),
        Command::Replay(args) => recording::replay::run(&args, json),
        Command::Report(args) => report::run(&args, json),
        Command::Servo(part) => servo::run(&part),
        Command::Serve(args) => serve::run(&args, json),
        Command::Set(args) => set::run(&args, json),
        Command::Status(args) => status::run(&args, json),
        Command::Top(args) => status::top::run(&args, json),
        Command::Watch(args) => watch::run(&args, json),
        Command::Keep(args) => run::keeper::run(&args),
        Command::Hello(args) => hello::run(&args),
        Command::Init(args) => init::run(&args, json),
        Command::Load(args) => load::run(&args),
        Command::Man(args) => args.run(json),
        Command::Run(args) => run::run(&args, json),
    })
}
