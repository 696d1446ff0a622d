//! An FMI 2 or 3 co-simulation unit as a federate: the process behind a rig's `[[fmu]]`.

mod archive;
mod convergence;
pub mod coupling;
mod description;
mod frames;
mod initialization;
mod saves;
pub mod step_size;
mod unit;
mod wiring;

pub use wiring::Wiring;

use crate::text::printable;
use anyhow::{Result, ensure};
use archive::Archive;
use coupling::Coupling;
use description::{Description, Version};
use frames::{Dependency, Fmu};
use pacer_rti::Federate;
use pacer_rti::signals::{Quality, Signal, Writer};
use saves::Saves;
use std::path::{Path, PathBuf};
use unit::Unit;

/// Runs an FMU in the rig that started this process.
#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    #[arg(long, num_args = 2, value_names = ["VARIABLE", "VALUE"], allow_hyphen_values = true)]
    parameters: Vec<String>,
    #[arg(long, num_args = 2, value_names = ["VARIABLE", "SIGNAL"], allow_hyphen_values = true)]
    inputs: Vec<String>,
    #[arg(long, num_args = 2, value_names = ["VARIABLE", "SIGNAL"], allow_hyphen_values = true)]
    outputs: Vec<String>,
    #[arg(long = "coupling", value_name = "JSON", value_parser = Coupling::parse_argument)]
    couplings: Vec<Coupling>,
}

/// Reads an FMU's description, and checks that it can run here. None of its code is run.
pub fn open(path: &Path) -> Result<(Archive, Description)> {
    let mut archive = Archive::open(path)?;
    let description = Description::parse(&archive.description()?.text)?;
    let library = description.library();
    ensure!(
        archive.has(&library),
        "the FMU has no {library:?}; export it for this kind of machine"
    );
    Ok((archive, description))
}

pub fn run(args: &Args) -> ! {
    let outcome = take_part(args)
        .inspect_err(|error| eprintln!("error: {}", printable(&format!("{error:#}"))));
    unit::exit(outcome.is_err().into())
}

fn take_part(args: &Args) -> Result<()> {
    let (mut archive, description) = open(&args.file)?;
    let (mut wiring, mut read, mut written) = (Wiring::default(), Vec::new(), Vec::new());
    let signal = |name: &str| name.parse::<Signal>().map_err(anyhow::Error::msg);
    for [variable, value] in args.parameters.as_chunks().0 {
        wiring.parameter(&description, variable, value)?;
    }
    for [variable, name] in args.inputs.as_chunks().0 {
        wiring.input(&description, variable)?;
        read.push(signal(name)?);
    }
    for [variable, name] in args.outputs.as_chunks().0 {
        wiring.output(&description, variable)?;
        written.push(Writer::new(signal(name)?));
    }
    let folder = archive.unpack()?;
    // Before joining, so that a slow start holds up nobody.
    let name = std::env::var("PACER_FEDERATE").unwrap_or_else(|_| "fmu".into());
    let mut unit = Unit::start(&folder.path, &description, &name, wiring)?;
    initialization::initialize_unit(&mut unit, &name, &args.couplings, &read, &written)?;
    let dependencies = list_dependencies(read, &args.couplings)?;

    let mut federate = Federate::join_rig()?;
    let saves = Saves::new(&federate, &name, &description)?;
    let mut fmu = Fmu::new(&federate, &name, unit, saves, dependencies, &written)?;
    if let Err(error) = fmu.run_frames(&mut federate) {
        let own = federate.federate_handle();
        _ = federate.expel_federate(own, &format!("{error:#}"));
        return Err(error);
    }
    drop(federate);
    fmu.unit.end()
}

/// The signals of the inputs, followed by the other inputs of the FMU's loop.
fn list_dependencies(
    input_signals: Vec<Signal>,
    couplings: &[Coupling],
) -> Result<Vec<Dependency>> {
    let to_dependency = |signal| Dependency { signal, threshold: Quality::Stale };
    let mut dependencies = Vec::from_iter(input_signals.into_iter().map(to_dependency));
    for coupling in couplings {
        let (name, threshold) = match coupling {
            Coupling::ExternalDependency(name) => (name, Quality::Stale),
            Coupling::LoopDependency(name) => (name, Quality::Lost),
            _ => continue,
        };
        let signal: Signal = name.parse().map_err(anyhow::Error::msg)?;
        if dependencies.iter().all(|dependency| dependency.signal != signal) {
            dependencies.push(Dependency { signal: signal.clone(), threshold });
        }
        for dependency in dependencies.iter_mut().filter(|dependency| dependency.signal == signal) {
            dependency.threshold = threshold;
        }
    }
    Ok(dependencies)
}
