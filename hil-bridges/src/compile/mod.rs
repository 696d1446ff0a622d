//! Checks a rig's tables and compiles them, before any device is opened.

mod dbc;
mod dbc_ids;
mod draft;
mod field;
mod flightgear;
mod link;
mod message;
mod modbus;
mod model;
mod rig;

use crate::error::{Result, refuse};
use crate::safety::Policy;
use crate::tables::{BridgeTable, FieldTable, Key, Kind, MessageTable, OnFreeze, Rearm, value};
use crate::time::MILLISECOND;
use crate::{Bridge, Interval, NEVER, Nanos, Span};
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    In,
    Out,
}

/// The fields of one direction, from a `[[bridge.message]]` or from the bridge itself.
#[derive(Clone, Copy)]
struct Group<'a> {
    bridge: &'a BridgeTable,
    message: Option<&'a Spanned<MessageTable>>,
    direction: Direction,
    fields: &'a [Spanned<FieldTable>],
}

impl<'a> Group<'a> {
    fn all(bridge: &'a BridgeTable) -> impl Iterator<Item = Self> {
        let messages =
            bridge.message.iter().map(|it| (Some(it), &it.get_ref().input, &it.get_ref().output));
        let both = move |(message, input, output): (_, &'a Vec<_>, &'a Vec<_>)| {
            [(Direction::In, input), (Direction::Out, output)].map(|(direction, fields)| Self {
                bridge,
                message,
                direction,
                fields,
            })
        };
        let own = std::iter::once((None, &bridge.input, &bridge.output));
        own.chain(messages).flat_map(both).filter(|group| !group.fields.is_empty())
    }

    /// A key of the message's table.
    fn key<T>(&self, pick: impl FnOnce(&'a MessageTable) -> &'a Key<T>) -> Option<&'a Spanned<T>> {
        pick(self.message?.get_ref()).as_ref()
    }

    fn span(&self) -> Span {
        self.message.map_or_else(|| self.fields[0].span(), Spanned::span)
    }

    /// Refuses message keys other than `keys` and those that every message may have.
    fn allow_only(&self, keys: &str, place: &str) -> Result<()> {
        self.message
            .map_or(Ok(()), |it| it.get_ref().allow_only(&["name step timeout", keys], place))
    }
}

fn is_display(table: &BridgeTable) -> bool {
    value(&table.display).unwrap_or(*table.kind.get_ref() == Kind::Flightgear)
}

fn finite_period(key: Option<&Spanned<Interval>>) -> Result<Option<Nanos>> {
    match key {
        Some(key) if key.get_ref().nanos() == NEVER => {
            refuse!(key.span(), "only the timeout of a [[bridge.message]] can be \"never\"")
        }
        _ => Ok(key.map(|key| key.get_ref().nanos())),
    }
}

/// The timeout of something that comes each `step`: `usual`, or three steps if that is longer.
fn timeout(key: Option<&Spanned<Interval>>, step: Nanos, usual: Nanos) -> Result<Nanos> {
    match key {
        Some(key) if key.get_ref().nanos() <= step => {
            let step = std::time::Duration::from_nanos(step);
            refuse!(key.span(), "the timeout must be longer than the step, which is {step:?}")
        }
        _ => Ok(key.map_or(usual.max(3 * step), |key| key.get_ref().nanos())),
    }
}

fn bridge(
    table: &BridgeTable,
    rig_step: Nanos,
    folder: &Path,
    dbc_file: Option<Arc<[u8]>>,
) -> Result<Bridge> {
    let (name, span) = (table.name.get_ref(), table.name.span());
    if name.is_empty() || name.contains(char::is_control) {
        refuse!(span, "a bridge's name must be printable and not empty");
    }
    let step = finite_period(table.step.as_ref())?.unwrap_or(rig_step);
    finite_period(table.timeout.as_ref())?;
    let wait = finite_period(table.wait.as_ref())?.unwrap_or(0);
    if let Some(key) = table.wait.as_ref().filter(|_| wait >= step) {
        refuse!(key.span(), "`wait` must be shorter than the step");
    }
    if let Some(empty) = table
        .message
        .iter()
        .find(|it| it.get_ref().input.is_empty() && it.get_ref().output.is_empty())
    {
        refuse!(empty.span(), "this message has no input and no output");
    }
    if Group::all(table).next().is_none() {
        refuse!(span, "bridge {name:?} has no input and no output");
    }
    let kind = *table.kind.get_ref();
    let mut bridge = Bridge {
        name: name.clone(),
        span,
        link: link::link(table, folder)?,
        policy: Policy {
            step,
            timeout: timeout(table.timeout.as_ref(), step, 100 * MILLISECOND)?,
            rearm: value(&table.rearm).unwrap_or(Rearm::Manual),
            on_freeze: value(&table.on_freeze).unwrap_or(OnFreeze::Safe),
            display: is_display(table),
        },
        wait,
        optional: value(&table.optional).unwrap_or(false),
        accepts_replay: value(&table.accept_replay).unwrap_or(false),
        dependencies: Vec::new(),
        has_depends_on: table.depends_on.is_some(),
        dbc_file: None,
        probes: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        incoming: Vec::new(),
        outgoing: Vec::new(),
    };
    let mut database = None;
    if let Some(file) = &table.dbc {
        let bytes = dbc_file.map_or_else(|| dbc::read_file(file, folder), Ok)?;
        database = Some(dbc::parse(file, folder, &bytes)?);
        bridge.dbc_file = Some(bytes);
    }
    let mut rivals = message::Rivals::default();
    for group in Group::all(table) {
        let drafts = match (kind, &database) {
            (_, Some(database)) => dbc::drafts(group, database)?,
            (Kind::Modbus, _) => modbus::drafts(group)?,
            (Kind::Flightgear, _) => vec![flightgear::draft(group)?],
            _ => vec![draft::plain(group, &mut bridge.link)?],
        };
        for draft in drafts {
            message::add(&mut bridge, group, draft, &mut rivals)?;
        }
    }
    Ok(bridge)
}
