//! The checks that span a rig: names, devices, writers and paths.

use crate::driver::Link;
use crate::error::{Result, refuse, suggestion};
use crate::tables::{BridgeTable, PathTable, value};
use crate::{Bridge, Mapping, MappingError, Nanos, Path, PathEnd, Probe, Signal};
use std::collections::HashMap;
use std::sync::Arc;
use toml::Spanned;

/// Each has a histogram in shared memory.
const MAX_PATHS: usize = 256;

impl Mapping {
    /// Checks and compiles a rig's tables. `step` is the rig's, on the wall clock, and `folder` is
    /// where its file is. Only DBC files are read; signals are not looked up in the FOM.
    pub fn compile(
        bridges: &[BridgeTable],
        paths: &[PathTable],
        step: Nanos,
        folder: &std::path::Path,
    ) -> std::result::Result<Self, MappingError> {
        Self::compile_with_dbc_files(bridges, paths, step, folder, &[])
    }

    /// As [`compile`](Self::compile), but a bridge's DBC file is not read if `dbc_files` has its
    /// content at the bridge's index.
    pub(crate) fn compile_with_dbc_files(
        tables: &[BridgeTable],
        paths: &[PathTable],
        step: Nanos,
        directory: &std::path::Path,
        dbc_files: &[Option<Arc<[u8]>>],
    ) -> std::result::Result<Self, MappingError> {
        if let Some(extra) = paths.get(MAX_PATHS) {
            refuse!(extra.from.span(), "a rig can have {MAX_PATHS} paths");
        }
        let bridges = tables.iter().enumerate().map(|(index, table)| {
            super::bridge(table, step, directory, dbc_files.get(index).cloned().flatten())
        });
        let mut bridges = bridges.collect::<Result<Vec<_>>>()?;
        check_distinct(&bridges)?;
        check_writers(&bridges)?;
        let paths =
            paths.iter().map(|table| path(table, &mut bridges)).collect::<Result<Vec<_>>>()?;
        for (index, table) in tables.iter().enumerate() {
            bridges[index].dependencies = resolve_dependencies(table, &bridges[index], &bridges)?;
        }
        for (index, path) in paths.iter().enumerate() {
            for end in &path.to {
                if !bridges[end.bridge].dependencies.contains(&path.from.bridge) {
                    bridges[end.bridge].dependencies.push(path.from.bridge);
                }
                bridges[end.bridge].probes.push(Probe { path: index, output: end.index });
            }
        }
        Ok(Self { bridges, paths })
    }
}

/// The bridges whose devices the outputs of `bridge` depend on: those in its `depends_on`, or else
/// all that have inputs and are not optional.
fn resolve_dependencies(
    table: &BridgeTable,
    bridge: &Bridge,
    bridges: &[Bridge],
) -> Result<Vec<usize>> {
    let sources = || bridges.iter().enumerate().filter(|(_, source)| !source.incoming.is_empty());
    if let Some(key) = table.accept_replay.as_ref().filter(|_| !bridge.actuates()) {
        refuse!(key.span(), "`accept_replay` is only for a bridge with outputs that need arming");
    }
    let Some(names) = &table.depends_on else {
        return Ok(sources()
            .filter(|(_, source)| !source.optional)
            .map(|(index, _)| index)
            .collect());
    };
    if !bridge.actuates() {
        refuse!(names.span(), "`depends_on` is only for a bridge with outputs that need arming");
    }
    let find_source = |name: &Spanned<String>| {
        let Some((index, _)) = sources().find(|(_, source)| source.name == *name.get_ref()) else {
            let hint = suggestion(name.get_ref(), sources().map(|(_, source)| source.name.clone()));
            refuse!(name.span(), "no bridge with inputs is named {:?}{hint}", name.get_ref());
        };
        Ok(index)
    };
    names.get_ref().iter().map(find_source).collect()
}

/// What a bridge needs to itself.
fn exclusive_use(bridge: &Bridge) -> Option<String> {
    match &bridge.link {
        Link::Udp { listen, .. } => listen.clone(),
        Link::Serial { line, .. } | Link::ModbusRtu { line } => {
            Some(line.device.display().to_string())
        }
        _ => None,
    }
}

fn check_distinct(bridges: &[Bridge]) -> Result<()> {
    let (mut names, mut devices) = (HashMap::new(), HashMap::new());
    for bridge in bridges {
        if let Some(other) = names.insert(&bridge.name, bridge.span.clone()) {
            refuse!(bridge.span.clone(), with other, "two bridges are named {:?}", bridge.name);
        }
        if let Some(device) = exclusive_use(bridge)
            && let Some(other) = devices.insert(device.clone(), bridge.span.clone())
        {
            refuse!(bridge.span.clone(), with other, "two bridges use {device:?}; one can have several messages");
        }
    }
    Ok(())
}

fn check_writers(bridges: &[Bridge]) -> Result<()> {
    let (mut signals, mut carriers) = (HashMap::new(), HashMap::new());
    for (index, bridge) in bridges.iter().enumerate() {
        for input in &bridge.inputs {
            let (signal, span) = (&input.signal, input.span.clone());
            if let Some(other) = signals.insert(signal.key(), span.clone()) {
                refuse!(span, with other, "{signal} has two writers");
            }
            let (owner, first) = *carriers.entry(signal.carrier()).or_insert((index, input));
            if owner != index {
                refuse!(span, with first.span.clone(), "{signal} has two writers: bridge {:?} writes another part of {}", bridges[owner].name, signal.member);
            }
        }
    }
    Ok(())
}

/// Every place where the rig has this signal as one of `side`, of which there must be one at least.
fn ends<'a, I: Iterator<Item = &'a Signal>>(
    bridges: &'a [Bridge],
    wanted: &Spanned<Signal>,
    side: &str,
    signals: impl Fn(&'a Bridge) -> I,
) -> Result<Vec<PathEnd>> {
    let mut found = Vec::new();
    for (bridge, candidate) in bridges.iter().enumerate() {
        let matching =
            signals(candidate).enumerate().filter(|it| it.1.key() == wanted.get_ref().key());
        found.extend(matching.map(|(index, _)| PathEnd { bridge, index }));
    }
    if found.is_empty() {
        let name = wanted.get_ref().to_string();
        let hint = suggestion(&name, bridges.iter().flat_map(signals).map(Signal::to_string));
        refuse!(wanted.span(), "no bridge has the {side} {name}{hint}");
    }
    Ok(found)
}

fn path(table: &PathTable, bridges: &mut [Bridge]) -> Result<Path> {
    let from = ends(bridges, &table.from, "input", |it| it.inputs.iter().map(|it| &it.signal))?[0];
    let to = ends(bridges, &table.to, "output", |it| it.outputs.iter().map(|it| &it.signal))?;
    if to.iter().any(|end| end.bridge == from.bridge || bridges[end.bridge].actuates()) {
        bridges[from.bridge].inputs[from.index].required = true;
    }
    Ok(Path {
        name: value(&table.name)
            .unwrap_or_else(|| format!("{} to {}", table.from.get_ref(), table.to.get_ref())),
        from,
        via: table.via.iter().map(|name| (name.get_ref().clone(), name.span())).collect(),
        to,
        max_delay: super::finite_period(table.max_delay.as_ref())?,
    })
}
