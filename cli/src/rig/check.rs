//! `pacer check`: validates a rig, and shows it with its defaults filled in.

use super::{Federate, Rig};
use crate::text::{counted, printable, table};
use pacer_rt_clock::units::format_ns;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Check a rig file and its object models, and start nothing.
#[derive(clap::Args)]
pub struct Args {
    /// The rig file.
    rig: PathBuf,
    /// Of the rig's hosts, the one that this is. Its programs, files and CPUs are checked too.
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

pub fn run(args: &Args, json: bool) -> anyhow::Result<()> {
    let rig = Rig::load(&args.rig, args.host.as_deref())?;
    rig.warnings.iter().for_each(|warning| eprintln!("{warning}\n"));
    let text = if json { format!("{:#}", as_json(&rig)) } else { as_text(&rig) };
    crate::text::print(text)
}

fn as_json(rig: &Rig) -> Value {
    let federate = |federate: &Federate| {
        let process = rig.command(federate).filter(|_| rig.hosts.is_here(&federate.host));
        json!({
            "name": federate.name,
            "host": rig.hosts.list.get(rig.host(federate)).map(|host| &host.name),
            "step": rig.step(federate),
            "priority": rig.priority(federate),
            "cpu": federate.cpu,
            "critical": federate.critical,
            "on_loss": rig.on_loss(federate),
            "command": federate.command,
            "program": process.as_ref().map(|process| process.get_program().to_string_lossy()),
            "cwd": process.as_ref().map(|_| federate.cwd.to_string_lossy()),
        })
    };
    json!({
        "federation": rig.federation.name,
        "time": rig.federation.time,
        "unit": rig.federation.unit(),
        "step": rig.clock.step,
        "scale": rig.clock.scale,
        "hosts": Vec::from_iter(rig.hosts.list.iter().map(|host| {
            json!({ "name": host.name, "address": host.address })
        })),
        "federates": Vec::from_iter(rig.federates.iter().map(federate)),
        "paths": Vec::from_iter(rig.mapping.paths.iter().map(|path| {
            json!({ "name": path.name, "frames": rig.frames(path), "max_delay_ns": path.max_delay })
        })),
        "warnings": rig.warnings,
    })
}

fn as_text(rig: &Rig) -> String {
    let summary = format!(
        "{} is ready: {}, {}, step {}, scale {}",
        printable(&rig.federation.name),
        counted(rig.federates.len() as u64, "federate"),
        counted(rig.modules.len() as u64, "FOM module"),
        rig.clock.step,
        rig.clock.scale,
    );
    let summary = hosts(rig).iter().fold(summary, |text, line| text + "\n" + &printable(line));
    if rig.federates.is_empty() {
        return summary;
    }
    let head = ["federate", "step", "priority", "cpu", "critical", "on loss", "command"];
    let rows = rig.federates.iter().map(|federate| {
        vec![
            federate.name.clone(),
            rig.step(federate).to_string(),
            rig.priority(federate).to_string(),
            federate.cpu.map_or("any".into(), |cpu| cpu.to_string()),
            if federate.critical { "yes" } else { "no" }.into(),
            format!("{:?}", rig.on_loss(federate)).to_lowercase(),
            federate.command.as_ref().map_or("(you start it)".into(), |words| words.join(" ")),
        ]
    });
    let rows = [head.map(String::from).to_vec()].into_iter().chain(rows);
    let paths = rig.mapping.paths.iter().map(|path| {
        let allowed = path.max_delay.map(|most| format!("; {} is allowed", format_ns(most)));
        let (name, frames) = (printable(&path.name), rig.frames(path));
        let unit = if frames == 1.0 { "frame" } else { "frames" };
        format!("\npath {name}: up to {frames} {unit}{}", allowed.unwrap_or_default())
    });
    let (gap, paths) = (if paths.len() > 0 { "\n" } else { "" }, String::from_iter(paths));
    format!("{summary}\n\n{}{gap}{paths}", table(rows, head.len()))
}

/// A line for each host, and for what could not be checked from here.
fn hosts(rig: &Rig) -> Vec<String> {
    let each = rig.hosts.list.iter().enumerate().map(|(index, host)| {
        let own = rig.federates.iter().filter(|federate| rig.host(federate) == index);
        let master = (index == 0).then_some("the time master");
        let names = Vec::from_iter(master.into_iter().chain(own.map(|it| &*it.name))).join(", ");
        format!(
            "host {} at {}: {}",
            host.name,
            host.address,
            if names.is_empty() { "nobody" } else { &names }
        )
    });
    let notes = [
        (
            rig.hosts.here.is_none(),
            "Programs, files and CPUs are checked on each host, with --host.",
        ),
        (
            rig.hosts.are_several() && !cfg!(feature = "zenoh"),
            "To run it, pacer must be built with `--features zenoh`.",
        ),
    ];
    each.chain(notes.into_iter().filter(|note| note.0).map(|note| note.1.into())).collect()
}
