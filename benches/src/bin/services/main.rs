//! What the HLA services cost.
//!
//! `services CASE SIZE ROUNDS` runs a case between two federates in processes of their own, and
//! prints its figures as JSON.

mod cases;
mod peer;

use anyhow::{Result, bail, ensure};
use pacer_rti::{Creation, ObjectModel, Rti, Source, TimeType};
use std::process::Command;

fn start_both(arguments: &[String]) -> Result<()> {
    let (rti, federation) = (Rti::connect()?, format!("services-{}", std::process::id()));
    let model = ObjectModel::load(&[Source::new("probe.xml", include_str!("probe.xml"))])?;
    rti.create_federation_execution_with(&federation, &Creation::new(model, TimeType::Integer64))?;
    let start = |name: &str| {
        let mut command = Command::new(std::env::current_exe()?);
        command.env("PACER_FEDERATION", &federation).env("PACER_FEDERATE", name);
        command.args(arguments).arg(name).spawn()
    };
    let (mut first, mut second) = (start("first")?, start("second")?);
    ensure!(first.wait()?.success() & second.wait()?.success(), "the case has failed");
    Ok(rti.destroy_federation_execution(&federation)?)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [_, _, _] => start_both(&arguments)?,
        [case, size, rounds, name] => {
            let figures = cases::run(case, size.parse()?, rounds.parse()?, name == "first")?;
            if name == "first" {
                println!("{figures}");
            }
        }
        _ => bail!("usage: services CASE SIZE ROUNDS"),
    }
    Ok(())
}
