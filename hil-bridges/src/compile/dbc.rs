//! Finds CAN signals by name in a DBC file.

use super::dbc_ids::{INVALID_ID, normalize_ids};
use super::draft::{Draft, Placed, needed};
use super::{Direction, Group};
use crate::error::{Result, refuse, suggestion};
use crate::layout::{ByteOrder, Encoding, Selector, Slot};
use crate::tables::FieldTable;
use crate::time::MILLISECOND;
use crate::{MappingError, Nanos, Span};
use can_dbc::{AttributeValue, Dbc, Message, MultiplexIndicator as Mux, NumericValue, Signal};
use can_dbc::{SignalExtendedValueType as Float, ValueType};
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::Spanned;

const LARGEST_FILE: u64 = 32 << 20;

fn create_read_error(
    file: &Spanned<PathBuf>,
    directory: &Path,
    cause: &dyn Display,
) -> MappingError {
    let path = directory.join(file.get_ref());
    MappingError::new(file.span(), format!("cannot read {path:?}: {cause}"))
}

pub fn read_file(file: &Spanned<PathBuf>, directory: &Path) -> Result<Arc<[u8]>> {
    let path = directory.join(file.get_ref());
    let failed = |cause: &dyn Display| create_read_error(file, directory, cause);
    let mut bytes = Vec::new();
    let source = std::fs::File::open(&path).map_err(|error| failed(&error))?;
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|error| failed(&error))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(failed(&"it is larger than 32 MiB"));
    }
    Ok(bytes.into())
}

pub fn parse(file: &Spanned<PathBuf>, directory: &Path, bytes: &[u8]) -> Result<Dbc> {
    // Names are ASCII, so the encoding matters only to comments and units, which are not used.
    let (text, ..) = encoding_rs::WINDOWS_1252.decode(bytes);
    Dbc::try_from(&*normalize_ids(&text))
        .map_err(|error| create_read_error(file, directory, &error))
}

/// A signal of the file, as the rig file names it at `span`.
#[derive(Clone)]
struct Found<'d> {
    database: &'d Dbc,
    message: &'d Message,
    signal: &'d Signal,
    span: Span,
}

fn find<'d>(database: &'d Dbc, within: Option<&str>, key: &Spanned<String>) -> Result<Found<'d>> {
    let (within, name) =
        key.get_ref().split_once('.').map_or((within, &**key.get_ref()), |(m, s)| (Some(m), s));
    let all = database
        .messages
        .iter()
        .flat_map(|message| message.signals.iter().map(move |it| (message, it)));
    let full_name =
        |(message, signal): (&Message, &Signal)| format!("{}.{}", message.name, signal.name);
    let named = |(message, signal): &(&Message, &Signal)| {
        signal.name == name && within.is_none_or(|it| it == message.name)
    };
    match all.clone().filter(named).collect::<Vec<_>>()[..] {
        [(message, _)] if message.id == INVALID_ID => {
            refuse!(key.span(), "in the DBC file, the id of {} has more than 29 bits", message.name)
        }
        [(message, signal)] => Ok(Found { database, message, signal, span: key.span() }),
        [] => {
            let wanted = within.map_or(name.into(), |message| format!("{message}.{name}"));
            let known =
                all.map(|it| if within.is_some() { full_name(it) } else { it.1.name.clone() });
            refuse!(
                key.span(),
                "the DBC file has no signal {wanted:?}{}",
                suggestion(&wanted, known)
            )
        }
        ref several => {
            let names: Vec<_> = several.iter().copied().map(full_name).collect();
            refuse!(
                key.span(),
                "several messages have this signal: write one of {}",
                names.join(", ")
            )
        }
    }
}

impl<'d> Found<'d> {
    fn sibling(&self, signal: &'d Signal) -> Self {
        Self { signal, ..self.clone() }
    }

    fn slot(&self) -> Result<Slot> {
        let Signal { start_bit, size: width, ref name, .. } = *self.signal;
        let encoding =
            match (self.database.extended_value_type_for_signal(self.message.id, name), width) {
                (Some(Float::IEEEfloat32Bit), 32) => Some(Encoding::F32),
                (Some(Float::IEEEdouble64bit), 64) => Some(Encoding::F64),
                (Some(Float::IEEEfloat32Bit | Float::IEEEdouble64bit), _) | (_, 0 | 65..) => None,
                _ if self.signal.value_type == ValueType::Signed => Some(Encoding::Signed),
                _ => Some(Encoding::Unsigned),
            };
        let (at, bit) = (start_bit / 8, start_bit % 8);
        // A big-endian signal starts at its most significant bit, and a little-endian at its least.
        let big = self.signal.byte_order == can_dbc::ByteOrder::BigEndian;
        let used = width.saturating_add(if big { 7 - bit } else { bit });
        let size = used.div_ceil(8);
        let Some(encoding) = encoding.filter(|_| at + size <= self.message.size.min(64)) else {
            refuse!(
                self.span.clone(),
                "in the DBC file, {name} does not fit its type or its message"
            );
        };
        let (order, shift) =
            if big { (ByteOrder::Big, 8 * size - used) } else { (ByteOrder::Little, bit) };
        Ok(Slot {
            at: at as u32,
            size: size as u8,
            shift: shift as u8,
            width: width as u8,
            order,
            encoding,
        })
    }

    /// The multiplexor values under which the signal is in the frame, outermost first.
    fn page(&self) -> Result<Vec<Selector>> {
        let (mut page, mut found) = (Vec::new(), self.clone());
        while let Mux::MultiplexedSignal(value) | Mux::MultiplexorAndMultiplexedSignal(value) =
            found.signal.multiplexer_indicator
        {
            let mut extensions = self.database.extended_multiplex.iter();
            let extended = extensions
                .find(|it| it.message_id == self.message.id && it.signal_name == found.signal.name);
            let switch = self.message.signals.iter().find(|signal| match extended {
                Some(extended) => signal.name == extended.multiplexor_signal_name,
                None => signal.multiplexer_indicator == Mux::Multiplexor,
            });
            let Some(switch) = switch.filter(|_| page.len() < self.message.signals.len()) else {
                refuse!(
                    self.span.clone(),
                    "in the DBC file, {} has no multiplexor",
                    self.signal.name
                );
            };
            found = self.sibling(switch);
            let ranges = extended
                .map(|it| it.mappings.iter().map(|it| it.min_value..=it.max_value).collect());
            page.insert(
                0,
                Selector {
                    slot: found.slot()?,
                    values: ranges.unwrap_or(Vec::from_iter(std::iter::once(value..=value))),
                },
            );
        }
        Ok(page)
    }

    fn place<'a>(&self, group: Group<'a>, table: &'a Spanned<FieldTable>) -> Result<Placed<'a>> {
        let mut placed = Placed::new(group, table, "field", self.slot()?)?;
        placed.scaling = (self.signal.factor, self.signal.offset);
        let [min, max] = [&self.signal.min, &self.signal.max].map(|limit| match *limit {
            NumericValue::Uint(number) => number as f64,
            NumericValue::Int(number) => number as f64,
            NumericValue::Double(number) => number,
        });
        // [0|0] stands for no limits. A reading outside them is news, and is passed on.
        if min < max && group.direction == Direction::Out {
            placed.limits = (min, max);
        }
        Ok(placed)
    }

    fn cycle_time(&self) -> Option<Nanos> {
        let millis =
            number(self.database.resolved_message_attribute(self.message.id, "GenMsgCycleTime"));
        (1.0..=3600e3).contains(&millis).then_some((millis * MILLISECOND as f64) as Nanos)
    }

    /// The start values of the signals that a frame with these multiplexor values has.
    fn start_values(&self, page: &[Selector]) -> Result<Vec<(Slot, u64)>> {
        let mut values = Vec::new();
        for signal in &self.message.signals {
            let raw = number(self.database.resolved_signal_attribute(
                self.message.id,
                &signal.name,
                "GenSigStartValue",
            ));
            let found = self.sibling(signal);
            if raw != 0.0 && is_on(&found.page()?, page) {
                let slot = found.slot()?;
                values.push((slot, slot.encode(raw)));
            }
        }
        Ok(values)
    }
}

/// An attribute's value, or 0 if it has none.
fn number(attribute: Option<&AttributeValue>) -> f64 {
    match attribute {
        Some(AttributeValue::Uint(number)) => *number as f64,
        Some(AttributeValue::Int(number)) => *number as f64,
        Some(AttributeValue::Double(number)) => *number,
        _ => 0.0,
    }
}

/// Whether a signal with this page is in the frames that are sent for `sent`.
fn is_on(page: &[Selector], sent: &[Selector]) -> bool {
    page.iter()
        .all(|needs| sent.iter().any(|has| has.slot == needs.slot && needs.admits(has.first())))
}

/// One draft for each page of each message that the group's fields are on.
pub fn drafts<'a>(group: Group<'a>, database: &Dbc) -> Result<Vec<Draft<'a>>> {
    group.allow_only("", "a message of a DBC file")?;
    let within = group.key(|it| &it.name).map(|name| name.get_ref().as_str());
    let mut fields = Vec::new();
    for table in group.fields {
        let found = find(
            database,
            within,
            needed(table, &table.get_ref().field, "`field`, a signal of the DBC file")?,
        )?;
        fields.push((found.message.id.raw(), found.page()?, found.place(group, table)?, found));
    }
    fields.sort_by_key(|(id, page, ..)| (*id, std::cmp::Reverse(page.len())));
    let mut drafts = Vec::new();
    for fields in fields.chunk_by(|a, b| a.0 == b.0) {
        let mut pages: Vec<&[Selector]> = Vec::new();
        for (id, page, _, found) in fields {
            // An input is as fresh as its own page; an output goes in every frame that has room for it.
            let belongs = |field: &[Selector], page: &[Selector]| match group.direction {
                Direction::In => field == page,
                Direction::Out => is_on(field, page),
            };
            if pages.iter().any(|known| belongs(page, known)) {
                continue;
            }
            pages.push(page);
            let guards = |placed: &Placed| {
                let table = placed.table.get_ref();
                table.checksum.is_some() || table.constant.is_some()
            };
            let members = fields
                .iter()
                .filter(|it| belongs(&it.1, page) || guards(&it.2) && page.starts_with(&it.1));
            let outgoing = group.direction == Direction::Out;
            let name = page
                .iter()
                .fold(found.message.name.clone(), |name, it| format!("{name} page {}", it.first()));
            let fields: Vec<_> = members.map(|it| it.2).collect();
            drafts.push(Draft {
                name: Some(name),
                id: *id,
                length: Some(found.message.size as usize),
                open_ended: true,
                step: found.cycle_time(),
                selectors: page
                    .iter()
                    .map(|selector| (selector.clone(), found.span.clone()))
                    .collect(),
                defaults: if outgoing { found.start_values(page)? } else { Vec::new() },
                fields,
            });
        }
    }
    Ok(drafts)
}
