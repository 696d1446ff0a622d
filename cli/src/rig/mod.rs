//! Rig files: a federation, its clock and its federates.
//!
//! To add a table, give [`keys::Tables`] a field, and check it in [`Rig::load`], where
//! `faults.error(&root.key("bridge").item(0).key("kind"), "why")` shows the line.

mod bridges;
pub mod check;
mod faults;
mod fmus;
mod hosts;
mod keys;
mod limits;
mod models;
mod rules;

pub use keys::{Clock, ClockSource, Federate, Federation, Mode, OnLoss, some_address};

use crate::exit::BadInput;
use crate::text::printable;
use faults::{Faults, Place};
use hosts::Hosts;
use keys::Tables;
use nix::unistd::Gid;
use pacer_fom::{ObjectModel, Source};
use pacer_rt_clock::realtime::default_priority;
use pacer_rt_clock::units::Period;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml::de::{DeTable, DeValue, Deserializer};

/// A rig that has passed every check. The paths in it are absolute.
pub struct Rig {
    pub path: PathBuf,
    pub federation: Federation,
    pub clock: Clock,
    /// Those that the file lists, and then one for each bridge.
    pub federates: Vec<Federate>,
    pub mapping: pacer_hil_bridges::Mapping,
    /// The DBC files that the bridges name.
    pub dbc_files: Vec<PathBuf>,
    pub limits: crate::report::LimitsTable,
    pub notes: BTreeMap<String, String>,
    pub hosts: Hosts,
    /// The server for federates on other machines. Only the first host has it.
    pub serve: Option<pacer_net::Config>,
    /// The Unix group to share the federation with.
    pub group: Option<Gid>,
    /// The text of each FOM module, and what they merge to.
    pub modules: Vec<Source>,
    pub model: ObjectModel,
    /// The rig file as it was read.
    text: std::sync::Arc<str>,
    /// Ready to print.
    pub warnings: Vec<String>,
}

impl Rig {
    /// Reads and checks a rig file and the object models that it names. Starts nothing.
    ///
    /// Of several hosts, only the one called `host` has its programs, folders and CPUs checked.
    pub fn load(path: &Path, host: Option<&str>) -> Result<Self, BadInput> {
        let source = Source::read(path).map_err(|error| BadInput(error.to_string()))?;
        let path = std::path::absolute(path).map_err(|error| BadInput(error.to_string()))?;
        let folder = path.parent().unwrap_or(&path);
        let mut faults = Faults::new(printable(&source.name), &source.text);

        let table = DeTable::parse(&source.text).map_err(|error| faults.unreadable(&error))?;
        let document = DeValue::Table(table.get_ref().clone());
        let root = Place::root(&document);
        faults.refuse_undecoded(&root)?;
        let Tables {
            host: listed,
            network,
            serve,
            mut federation,
            mut clock,
            federate: mut federates,
            fmu,
            bridge,
            path: paths,
            limits,
            notes,
        } = Tables::deserialize(Deserializer::from(table))
            .map_err(|error| faults.unreadable(&error))?;

        let mut hosts = Hosts::new((listed, network), host, folder, &root, &mut faults)?;
        let (at, list) = (root.key("federation"), root.key("federate"));
        let group = rules::federation(&mut federation, folder, &at, &mut faults);
        hosts.guard.group = group.map(Gid::as_raw).or(hosts.guard.group);
        rules::clock(&mut clock, (&federation, &hosts), folder, &root.key("clock"), &mut faults);
        let setting = (&federation, &clock, &hosts);
        rules::federates(&mut federates, setting, folder, &list, &mut faults);
        let fom = models::fom(&federation.fom, &at.key("fom"), &mut faults);
        if let Some((_, model)) = &fom {
            models::soms(&federates, model, &list, &mut faults);
        }
        let (at, model) = (root.key("fmu"), fom.as_ref().map(|(_, model)| model));
        let mut units =
            fmus::federates(fmu, (&federates, &hosts, clock.step), folder, model, &at, &mut faults);
        rules::federates(&mut units, setting, folder, &at, &mut faults);
        federates.extend(units);

        let mapping = bridges::mapping((&bridge, &paths), &clock, model, folder, &mut faults);
        bridges::names(&mapping, &federates, &mut faults);
        let tables = bridge.iter().take(mapping.bridges.len());
        let mut drivers = Vec::from_iter(tables.map(|it| bridges::federate(it, &mut faults)));
        rules::federates(&mut drivers, setting, folder, &root.key("bridge"), &mut faults);
        federates.extend(drivers);
        hosts.check_room(&federates, &root.key("host"), &mut faults);
        bridges::lengths(&mapping, (&federates, &clock), &root.key("path"), &mut faults);

        let serve =
            serve.and_then(|serve| hosts.server(&serve, folder, &root.key("serve"), &mut faults));

        // A mapping that did not compile is empty, which would make every name unknown.
        if mapping.bridges.len() == bridge.len() {
            limits::check_limits(&limits, &mapping, model, &root.key("limits"), &mut faults);
        }
        let notes = limits::convert_notes(notes, &source.text, &root.key("notes"), &mut faults);
        let dbc_names = bridge.iter().filter_map(|table| table.dbc.as_ref());
        let dbc_files = dbc_names.map(|name| folder.join(name.get_ref())).collect();

        let warnings = faults.conclude()?;
        let (modules, model) = fom.expect("a FOM that does not load is an error");
        Ok(Self {
            hosts,
            text: source.text.clone(),
            serve,
            path,
            federation,
            clock,
            federates,
            mapping,
            dbc_files,
            limits,
            notes,
            group,
            modules,
            model,
            warnings,
        })
    }

    /// A federate's step.
    pub fn step(&self, federate: &Federate) -> Period {
        federate.step.unwrap_or(self.clock.step)
    }

    /// A federate's `SCHED_FIFO` priority: by default by its rate, and below the time master's.
    pub fn priority(&self, federate: &Federate) -> u8 {
        let by_rate = default_priority(self.step(federate));
        federate.priority.unwrap_or(by_rate.min(self.clock.priority - 1).max(1))
    }

    /// The `SCHED_FIFO` priority of the threads that link the hosts.
    pub fn link_priority(&self) -> Option<u8> {
        (self.clock.realtime != pacer_rti::Realtime::Off).then_some(self.clock.priority)
    }

    /// What all hosts must have alike. Comments, layout and line ends do not count.
    #[cfg_attr(not(feature = "zenoh"), expect(dead_code))]
    pub fn terms(&self) -> Vec<(String, String)> {
        let digest = |text: String| hex::encode(Sha256::digest(text));
        let table: toml::Table = self.text.parse().expect("the rig has passed its checks");
        let lines = self.modules.iter().flat_map(|module| module.text.lines()).map(str::trim);
        vec![
            ("rig file".into(), digest(table.to_string())),
            ("FOM".into(), digest(lines.collect())),
        ]
    }

    /// What to do when a federate is lost.
    pub fn on_loss(&self, federate: &Federate) -> OnLoss {
        let is_essential = federate.critical && self.actuates();
        federate.on_loss.unwrap_or(if is_essential { OnLoss::Stop } else { OnLoss::Continue })
    }

    /// The process of a federate, with its arguments, folder and environment, unless the user
    /// starts it.
    pub fn command(&self, federate: &Federate) -> Option<Command> {
        let (_, arguments) = federate.command.as_ref()?.split_first()?;
        let names = rules::NAME_VARIABLES.into_iter().zip([&self.federation.name, &federate.name]);
        let mut command = Command::new(&federate.program);
        command.args(arguments).current_dir(&federate.cwd).envs(&federate.env).envs(names);
        Some(command)
    }
}
