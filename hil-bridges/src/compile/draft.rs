//! Finds each field's place in its frame, where the rig file says it outright.

use super::{Direction, Group, is_display};
use crate::driver::{EXTENDED, Framer, Link, Stick};
use crate::error::{Result, refuse};
use crate::layout::{ByteOrder, Selector, Slot, TEXT_CELL_SIZE};
use crate::tables::{FieldTable, Type, value};
use crate::{MappingError, Nanos, Span};
use toml::Spanned;

/// A frame whose fields have been placed, and not yet checked.
#[derive(Default)]
pub struct Draft<'a> {
    pub name: Option<String>,
    pub id: u32,
    /// The length, if the fields do not decide it.
    pub length: Option<usize>,
    pub open_ended: bool,
    /// The period that the device's own description gives.
    pub step: Option<Nanos>,
    pub fields: Vec<Placed<'a>>,
    /// Bits that identify the frame, and the key that asks for each.
    pub selectors: Vec<(Selector, Span)>,
    /// What an outgoing frame has where no field is.
    pub defaults: Vec<(Slot, u64)>,
}

#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub table: &'a Spanned<FieldTable>,
    pub slot: Slot,
    /// The scale and offset that the device's own description puts on the raw number.
    pub scaling: (f64, f64),
    /// The limits that it gives, after that scaling.
    pub limits: (f64, f64),
}

impl<'a> Placed<'a> {
    /// Refuses keys that neither place the field, as those in `keys` do, nor suit what it holds.
    pub fn new(
        group: Group,
        table: &'a Spanned<FieldTable>,
        keys: &str,
        slot: Slot,
    ) -> Result<Self> {
        let field = table.get_ref();

        let (own, place) = match group.direction {
            _ if field.constant.is_some() => ("constant", "this constant"),
            _ if field.checksum.is_some() => ("checksum over", "this checksum"),
            _ if value(&field.counter) == Some(true) => ("counter max", "this counter"),
            Direction::In => ("signal scale offset min max send acquire interlock", "this input"),
            Direction::Out if is_display(group.bridge) => {
                ("signal scale offset min max", "this output of a display")
            }
            Direction::Out => {
                ("signal scale offset min max safe initial ramp max_rate", "this output")
            }
        };
        field.allow_only(&[keys, own], place)?;
        Ok(Self { table, slot, scaling: (1.0, 0.0), limits: (f64::MIN, f64::MAX) })
    }
}

/// A key that a field cannot do without.
pub fn needed<'a, T>(
    table: &Spanned<FieldTable>,
    key: &'a Option<Spanned<T>>,
    what: &str,
) -> Result<&'a Spanned<T>> {
    key.as_ref().ok_or_else(|| MappingError::new(table.span(), format!("this field needs {what}")))
}

/// A slot of this type at byte `at`, narrowed by the field's `bit` and `bits`.
pub fn word(table: &Spanned<FieldTable>, at: usize, kind: Type, order: ByteOrder) -> Result<Slot> {
    let field = table.get_ref();
    let mut slot = Slot::new(at, kind, value(&field.byte_order).unwrap_or(order));
    if slot.order == ByteOrder::WordSwapped && slot.size == 3 {
        refuse!(table.span(), "a 24-bit number has no words to swap");
    }
    if let Some(key) = field.bits.as_ref().or(field.bit.as_ref()) {
        (slot.shift, slot.width) =
            (value(&field.bit).unwrap_or(0), value(&field.bits).unwrap_or(1));
        if !slot.is_integer() {
            refuse!(key.span(), "`bit` and `bits` need an integer type");
        }
        if slot.width == 0
            || u16::from(slot.shift) + u16::from(slot.width) > 8 * u16::from(slot.size)
        {
            refuse!(
                key.span(),
                "`bit` and `bits` must lie within the {} bits of the type",
                8 * slot.size
            );
        }
    } else if kind == Type::Bool && field.signal.is_some() {
        (slot.width, slot.encoding) = (8, crate::layout::Encoding::Flag);
    }
    Ok(slot)
}

fn binary<'a>(group: Group<'a>, link: &Link) -> Result<Draft<'a>> {
    let order = value(&group.bridge.byte_order).unwrap_or(ByteOrder::Little);
    let place = |table: &'a Spanned<FieldTable>| {
        let field = table.get_ref();
        let at = *needed(table, &field.at, "`at`, its byte offset in the frame")?.get_ref();
        let kind = match (value(&field.r#type), value(&field.checksum)) {
            (None, Some(algorithm)) => algorithm.result_type(),
            _ => *needed(table, &field.r#type, "a `type`, such as \"i16\" or \"f32\"")?.get_ref(),
        };
        Placed::new(
            group,
            table,
            "at type bit bits byte_order",
            word(table, at.into(), kind, order)?,
        )
    };
    let length = group.key(|it| &it.length).map(|length| usize::from(*length.get_ref()));
    let mut draft = Draft {
        length,
        // On a serial line, a frame that is too long is two that ran together.
        open_ended: length.is_none() && !matches!(link, Link::Serial { .. }),
        fields: group.fields.iter().map(place).collect::<Result<_>>()?,
        ..Draft::default()
    };
    let id = group.key(|it| &it.id);
    if let Link::Can { .. } = link {
        group.allow_only("id extended length", "a CAN message")?;
        let Some(id) = id else {
            refuse!(
                group.span(),
                "a CAN field needs a [[bridge.message]] with an `id`, or a `dbc` file"
            );
        };
        let extended =
            group.key(|it| &it.extended).map_or(*id.get_ref() > 0x7FF, |it| *it.get_ref());
        if *id.get_ref() > if extended { 0x1FFF_FFFF } else { 0x7FF } {
            refuse!(id.span(), "a CAN id has 11 bits, or 29 if it is extended");
        }
        draft.id = id.get_ref() | if extended { EXTENDED } else { 0 };
        return Ok(draft);
    }
    group.allow_only("id length", "this message")?;
    if let Link::Custom { .. } = link {
        draft.id = id.map_or(0, |id| *id.get_ref());
        return Ok(draft);
    }
    if let Some(sync) = &group.bridge.sync {
        for (at, byte) in sync.get_ref().iter().enumerate() {
            draft.selectors.push((
                Selector::equal_to(Slot::new(at, Type::U8, order), (*byte).into()),
                sync.span(),
            ));
        }
    }
    if let Some(id) = id {
        let at = value(&group.bridge.id_at).map_or(draft.selectors.len(), usize::from);
        let slot = Slot::new(at, value(&group.bridge.id_type).unwrap_or(Type::U8), order);
        if f64::from(*id.get_ref()) > slot.range().1
            || slot.size == 3 && order == ByteOrder::WordSwapped
        {
            refuse!(id.span(), "this id does not fit the bridge's `id_type`");
        }
        draft
            .selectors
            .push((Selector::equal_to(slot, slot.encode((*id.get_ref()).into())), id.span()));
    }
    Ok(draft)
}

fn line<'a>(group: Group<'a>, separator: char, prefixes: &mut Vec<String>) -> Result<Draft<'a>> {
    group.allow_only("prefix length", "a line of text")?;
    let place = |table: &'a Spanned<FieldTable>| {
        let column = needed(table, &table.get_ref().column, "`column`, counted from 0")?;
        Placed::new(group, table, "column", Slot::text_column((*column.get_ref()).into()))
    };
    let mut id = 0;
    if let Some(key) = group.key(|it| &it.prefix) {
        let prefix = key.get_ref();
        if prefix.is_empty()
            || prefix.contains([separator, ',', ';'])
            || prefix.contains(char::is_whitespace)
        {
            refuse!(key.span(), "a prefix is one word, without its separator");
        }
        if !prefixes.contains(prefix) {
            prefixes.push(prefix.clone());
        }
        id = 1 + prefixes.iter().take_while(|known| *known != prefix).count() as u32;
    }
    let length =
        group.key(|it| &it.length).map(|columns| TEXT_CELL_SIZE * usize::from(*columns.get_ref()));
    Ok(Draft {
        id,
        length,
        fields: group.fields.iter().map(place).collect::<Result<_>>()?,
        ..Draft::default()
    })
}

fn control(table: &Spanned<FieldTable>) -> Result<(Stick, &'static str)> {
    let field = table.get_ref();
    let unknown = |key: &Spanned<String>, examples: &str| {
        MappingError::new(key.span(), format!("use the name that evtest shows, such as {examples}"))
    };
    if let Some(button) = &field.button {
        let code = button.get_ref().parse().map_err(|_| unknown(button, "\"BTN_TRIGGER\""))?;
        return Ok((Stick::Button(code), "button"));
    }
    let axis = needed(table, &field.axis, "an `axis` or a `button`")?;
    let code =
        axis.get_ref().parse().map_err(|_| unknown(axis, "\"ABS_X\" or \"ABS_THROTTLE\""))?;
    if let Some(key) = field.dead_zone.as_ref().filter(|key| !(0.0..1.0).contains(key.get_ref())) {
        refuse!(key.span(), "`dead_zone` is a share of the travel, from 0 to below 1");
    }
    if let Some(key) =
        field.calibration.as_ref().filter(|key| !key.get_ref().is_sorted_by(|a, b| a < b))
    {
        refuse!(
            key.span(),
            "`calibration` is [lowest, centre, highest]; `scale = -1` reverses an axis"
        );
    }
    let (dead_zone, calibration) =
        (value(&field.dead_zone).unwrap_or(0.0), value(&field.calibration));
    Ok((Stick::Axis { code, dead_zone, calibration }, "axis dead_zone calibration"))
}

fn joystick<'a>(group: Group<'a>, controls: &mut Vec<Stick>) -> Result<Draft<'a>> {
    if group.direction == Direction::Out || group.message.is_some() {
        refuse!(group.span(), "a joystick has only [[bridge.input]] tables");
    }
    let place = |table| {
        let (control, keys) = control(table)?;
        controls.push(control);
        Placed::new(group, table, keys, Slot::column(controls.len() - 1))
    };
    Ok(Draft { fields: group.fields.iter().map(place).collect::<Result<_>>()?, ..Draft::default() })
}

/// Also tells the link what its driver must know of the fields.
pub fn plain<'a>(group: Group<'a>, link: &mut Link) -> Result<Draft<'a>> {
    match link {
        Link::Serial { framer: Framer::Lines { separator, prefixes, .. }, .. } => {
            line(group, *separator, prefixes)
        }
        Link::Joystick { controls, .. } => joystick(group, controls),
        _ => binary(group, link),
    }
}
