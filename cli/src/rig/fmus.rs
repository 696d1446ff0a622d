//! `[[fmu]]`: each becomes a federate whose command is `pacer fmu`.

use super::faults::{Faults, Place};
use super::hosts::Hosts;
use super::keys::{Federate, OnLoss, some_duration};
use crate::fmu::coupling::{Endpoints, Graph};
use crate::fmu::{self, Wiring, step_size};
use pacer_fom::ObjectModel;
use pacer_rt_clock::units::Period;
use pacer_rti::signals::{Side, Signal, Signals, Writer};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use toml::{Table, Value};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [[fmu]]")]
pub struct Fmu {
    file: String,
    name: Option<String>,
    host: Option<String>,
    #[serde(default)]
    parameters: Table,
    #[serde(default)]
    inputs: Table,
    #[serde(default)]
    outputs: Table,
    step: Option<Period>,
    cpu: Option<usize>,
    priority: Option<u8>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    cwd: PathBuf,
    #[serde(default, deserialize_with = "some_duration")]
    join_timeout: Option<Duration>,
    #[serde(default, deserialize_with = "some_duration")]
    timeout: Option<Duration>,
    critical: Option<bool>,
    on_loss: Option<OnLoss>,
}

/// A variable's name, and what the rig file says of it.
struct Entry<'a> {
    variable: String,
    text: String,
    at: Place<'a>,
}

/// Names such as `body.mass` are common, and unless they are quoted TOML makes tables of them.
fn entries<'a>(table: &Table, prefix: &str, at: &Place<'a>) -> Vec<Entry<'a>> {
    let each = table.iter().flat_map(|(key, value)| match value {
        Value::Table(inner) => entries(inner, &format!("{prefix}{key}."), &at.key(key)),
        _ => vec![Entry { variable: format!("{prefix}{key}"), text: text(value), at: at.key(key) }],
    });
    each.collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(elements) => Vec::from_iter(elements.iter().map(text)).join(" "),
        Value::Float(number) => format!("{number:?}"),
        other => other.to_string(),
    }
}

/// Checks each file and its mapping, without running any of the FMU's code.
pub fn federates(
    fmus: Vec<Fmu>,
    (others, hosts, clock_step): (&[Federate], &Hosts, Period),
    folder: &Path,
    model: Option<&ObjectModel>,
    list: &Place<'_>,
    faults: &mut Faults<'_>,
) -> Vec<Federate> {
    let each = fmus.into_iter().enumerate().map(|(index, fmu)| {
        let at = list.item(index);
        let (federate, endpoints) = fmu.federate((folder, hosts, clock_step), model, &at, faults);
        let is_free = others.iter().all(|other| other.name != federate.name);
        faults.require(
            is_free,
            &at.key("name"),
            format!("a federate is also named {:?}", federate.name),
        );
        (federate, endpoints)
    });
    let (mut federates, endpoints): (Vec<_>, Vec<_>) = each.unzip();
    if let Some(model) = model {
        add_couplings(&mut federates, &Graph::new(&endpoints, model));
    }
    federates
}

fn add_couplings(federates: &mut [Federate], graph: &Graph<'_>) {
    let join_timeouts = Vec::from_iter(federates.iter().map(Federate::join_timeout));
    for (index, federate) in federates.iter_mut().enumerate() {
        let arguments = graph.list_couplings(index).into_iter();
        let arguments =
            arguments.flat_map(|coupling| ["--coupling".into(), coupling.to_argument()]);
        federate.command.get_or_insert_default().extend(arguments);
        // It joins only after its sources are initialized, so its own time counts from then.
        let ancestors =
            graph.initial_ancestors(index).iter().filter(|&&ancestor| ancestor != index);
        if let Some(source_timeout) =
            ancestors.filter_map(|&ancestor| join_timeouts[ancestor]).max()
        {
            // Zero stays, to be refused.
            let own_timeout = join_timeouts[index].filter(|timeout| !timeout.is_zero());
            federate.join_timeout = own_timeout
                .map(|timeout| timeout.saturating_add(source_timeout))
                .or(federate.join_timeout);
        }
    }
}

impl Fmu {
    fn federate(
        self,
        (folder, hosts, clock_step): (&Path, &Hosts, Period),
        model: Option<&ObjectModel>,
        at: &Place<'_>,
        faults: &mut Faults<'_>,
    ) -> (Federate, Endpoints) {
        let path = folder.join(&self.file);
        let tables = [
            ("parameters", &self.parameters),
            ("inputs", &self.inputs),
            ("outputs", &self.outputs),
        ];
        let lists = tables.map(|(key, table)| entries(table, "", &at.key(key)));
        if hosts.is_here(&self.host) {
            check_file(&path, &lists, self.step.unwrap_or(clock_step), at, faults);
        }
        model.into_iter().for_each(|model| check_signals(model, &lists[1], &lists[2], faults));
        let [inputs, outputs] = [&lists[1], &lists[2]]
            .map(|list| list.iter().filter_map(|entry| entry.text.parse().ok()).collect());

        let mut command = vec!["pacer".into(), "fmu".into(), path.to_string_lossy().into_owned()];
        for ((key, _), list) in tables.iter().zip(lists) {
            command
                .extend(list.into_iter().flat_map(|it| [format!("--{key}"), it.variable, it.text]));
        }
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = self.name.unwrap_or_else(stem);
        let defaults: Federate = toml::from_str("name = ''").expect("only the name is needed");
        let is_critical = self.critical.unwrap_or(defaults.critical);
        let endpoints = Endpoints { name: name.clone(), is_critical, inputs, outputs };
        let federate = Federate {
            name,
            host: self.host,
            command: Some(command),
            step: self.step,
            cpu: self.cpu,
            priority: self.priority,
            env: self.env,
            cwd: self.cwd,
            join_timeout: self.join_timeout,
            timeout: self.timeout,
            critical: is_critical,
            on_loss: self.on_loss,
            ..defaults
        };
        (federate, endpoints)
    }
}

fn check_file(
    path: &Path,
    lists: &[Vec<Entry>; 3],
    step: Period,
    at: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    let with_causes = |error: anyhow::Error| format!("{error:#}");
    let Some((_, description)) = faults.take(&at.key("file"), fmu::open(path).map_err(with_causes))
    else {
        return;
    };
    let step_key = at.key(if at.key("step").is_written() { "step" } else { "file" });
    if let Some(cause) = step_size::find_step_error(&description, step) {
        faults.error(&step_key, cause);
    }
    if let Some(cause) = step_size::find_step_warning(&description, step) {
        faults.warn(&step_key, cause);
    }
    let ([parameters, inputs, outputs], mut wiring) = (lists, Wiring::default());
    for it in parameters {
        let set = wiring.parameter(&description, &it.variable, &it.text);
        faults.take(&it.at, set.map_err(with_causes));
    }
    for it in inputs {
        faults.take(&it.at, wiring.input(&description, &it.variable).map_err(with_causes));
    }
    for it in outputs {
        faults.take(&it.at, wiring.output(&description, &it.variable).map_err(with_causes));
    }
}

fn check_signals(
    model: &ObjectModel,
    inputs: &[Entry],
    outputs: &[Entry],
    faults: &mut Faults<'_>,
) {
    let [read, written] = [inputs, outputs].map(|list| {
        let signals = list.iter().map(|it| faults.take(&it.at, it.text.parse::<Signal>()));
        // Collected twice, so that every malformed name is reported.
        Vec::from_iter(signals).into_iter().collect::<Option<Vec<_>>>()
    });
    let Some((read, written)) = read.zip(written) else { return };
    let mut taken = std::collections::HashSet::new();
    for (signal, entry) in written.iter().zip(outputs) {
        faults.require(taken.insert(signal.key()), &entry.at, format!("{signal} has two writers"));
    }
    let writers = Vec::from_iter(written.iter().cloned().map(Writer::new));
    if let Err(error) = Signals::new(model, &read, &writers) {
        let list = if error.side == Side::Read { inputs } else { outputs };
        faults.error(&list[error.index].at, &error);
    }
}
