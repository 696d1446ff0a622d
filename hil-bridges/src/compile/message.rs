//! Checks a frame's fields against each other, and adds it to its bridge.

use super::draft::{Draft, Placed};
use super::{Direction, Group, field, finite_period, timeout};
use crate::driver::{Framer, Link};
use crate::error::{Result, refuse};
use crate::layout::{Checksum, Counter, Layout, Selector, Slot};
use crate::tables::{Kind, SafeValue, value};
use crate::{Bridge, Message, Span};
use std::collections::HashMap;

/// The most that one UDP datagram holds.
const LONGEST_FRAME: usize = 65_507;

/// The frames of a bridge so far, which a new one must be told apart from.
#[derive(Default)]
pub struct Rivals {
    frames: HashMap<(bool, u32), Vec<(usize, Span)>>,
    /// The Modbus registers and coils that are written, by the id of a block that would start there.
    written: HashMap<u32, Span>,
}

/// Which bits of a frame are taken, and by which entry of the file.
struct Claims {
    taken: Vec<u8>,
    owners: Vec<(Slot, Span)>,
}

impl Claims {
    fn is_free(&self, slot: Slot) -> bool {
        slot.spread(u64::MAX).all(|(at, bits)| self.taken[at] & bits == 0)
    }

    fn claim(&mut self, slot: Slot, span: Span) -> Result<()> {
        if let Some((at, bits)) =
            slot.spread(u64::MAX).find(|(at, bits)| self.taken[*at] & bits != 0)
        {
            let overlaps =
                |other: Slot| other.spread(u64::MAX).any(|it| it.0 == at && it.1 & bits != 0);
            let other =
                self.owners.iter().find(|(other, _)| overlaps(*other)).map(|it| it.1.clone());
            refuse!(span, with other, "this field overlaps another, at byte {at} of the frame");
        }
        slot.spread(u64::MAX).for_each(|(at, bits)| self.taken[at] |= bits);
        self.owners.push((slot, span));
        Ok(())
    }
}

fn length(link: &Link, group: Group, draft: &Draft) -> Result<usize> {
    let fields = draft.fields.iter().map(|field| (field.slot.end(), field.table.span()));
    let selectors =
        draft.selectors.iter().map(|(selector, span)| (selector.slot.end(), span.clone()));
    let (end, span) = fields.chain(selectors).max_by_key(|it| it.0).expect("a group has fields");
    let length = draft.length.unwrap_or(end);
    if end > length {
        refuse!(span, "this field goes past the message's `length`");
    }
    match link {
        Link::Can { fd: false, .. } if length > 8 => {
            refuse!(span, "a frame of {length} bytes needs `fd = true`")
        }
        Link::Can { .. } if length > 64 => refuse!(span, "a CAN FD frame has at most 64 bytes"),
        _ if length > LONGEST_FRAME => {
            refuse!(span, with group.span(), "a frame has at most {LONGEST_FRAME} bytes")
        }
        _ => Ok(length),
    }
}

/// Adds a constant, a counter or a checksum.
fn add_fixed(layout: &mut Layout, placed: &Placed) -> Result<()> {
    let (table, slot, span) = (placed.table.get_ref(), placed.slot, placed.table.span());
    if let Some(constant) = &table.constant {
        let (number, (min, max)) =
            ((constant.get_ref() - placed.scaling.1) / placed.scaling.0, slot.range());
        let inexact = slot.is_integer()
            && ((number - number.round()).abs() > 1e-6 || number.abs() >= 2_f64.powi(53));
        if !(min..=max).contains(&number) || inexact {
            refuse!(constant.span(), "this constant does not fit its field");
        }
        layout.selectors.push(Selector::equal_to(slot, slot.encode(number)));
    } else if let Some(algorithm) = value(&table.checksum) {
        let width = Slot::new(0, algorithm.result_type(), slot.order).width;
        if !slot.is_integer() || slot.width != width || slot.size * 8 != width {
            refuse!(span, "this checksum needs an integer field of {width} bits, on whole bytes");
        }
        let over = value(&table.over)
            .map_or(0..layout.length, |[first, last]| first.into()..usize::from(last) + 1);
        if over.is_empty() || over.end > layout.length {
            refuse!(span, "`over` is the first and the last byte covered, within the frame");
        }
        let covers = |it: &Checksum| it.over.start < slot.end() && slot.start() < it.over.end;
        if layout.checksums.iter().any(covers) {
            refuse!(span, "an earlier checksum covers this one: give it `over`, or put it after");
        }
        layout.checksums.push(Checksum { slot, algorithm, over });
    } else if value(&table.counter) == Some(true) {
        let widest = slot.range().1.min(u32::MAX.into());
        let max = value(&table.max).unwrap_or(widest);
        if !slot.is_integer() || !(1.0..=widest).contains(&max) || max.fract() != 0.0 {
            refuse!(span, "a counter needs an integer field, and a whole `max` that fits it");
        }
        if layout.counter.replace(Counter { slot, modulus: max as u64 + 1 }).is_some() {
            refuse!(span, "a frame has only one counter");
        }
    } else {
        refuse!(span, "this field needs a `signal`, `constant`, `counter = true` or `checksum`");
    }
    Ok(())
}

impl Rivals {
    fn admit(&mut self, bridge: &Bridge, group: Group, new: &Message, span: Span) -> Result<()> {
        let outgoing = group.direction == Direction::Out;
        if *group.bridge.kind.get_ref() == Kind::Modbus {
            let width = if crate::driver::Block::from_id(new.id).holds_bits() { 1 } else { 2 };
            for id in (new.id..).take(if outgoing { new.layout.length / width } else { 0 }) {
                if let Some(other) = self.written.insert(id, span.clone()) {
                    refuse!(span, with other, "two messages write address {}", id as u16);
                }
            }
            return Ok(());
        }
        let messages = if outgoing { &bridge.outgoing } else { &bridge.incoming };
        let rivals = self.frames.entry((outgoing, new.id)).or_default();
        if group.bridge.dbc.is_some() {
            // Its pages share signals, which one table would set and the other send as their start values.
            if let Some((_, other)) = rivals.first().filter(|it| outgoing && it.1 != group.span()) {
                refuse!(span, with other.clone(), "put all the outputs of one DBC message in one table");
            }
            rivals.push((messages.len(), group.span()));
            return Ok(());
        }
        for (index, other) in rivals.iter() {
            let (old, new) = (&messages[*index].layout, &new.layout);
            let differs = |a: &Selector| {
                new.selectors.iter().any(|b| a.slot == b.slot && a.first() != b.first())
            };
            let is_stream = matches!(
                bridge.link,
                Link::Serial { framer: Framer::Fixed, .. } | Link::Can { .. }
            );
            let by_length = old.length != new.length
                && !is_stream
                && (outgoing || !old.open_ended && !new.open_ended);
            if !by_length && !old.selectors.iter().any(differs) {
                refuse!(span, with other.clone(), "these two messages cannot be told apart: merge them, or give each its own id");
            }
        }
        rivals.push((messages.len(), span));
        Ok(())
    }
}

pub fn add(bridge: &mut Bridge, group: Group, draft: Draft, rivals: &mut Rivals) -> Result<()> {
    let outgoing = group.direction == Direction::Out;
    let length = length(&bridge.link, group, &draft)?;
    let described = draft.step.filter(|step| *step > bridge.policy.step);
    let step = finite_period(group.key(|it| &it.step))?.or(described);
    // An output's timeout is about its source, which keeps the bridge's step.
    let arrives_each = step.filter(|_| !outgoing).unwrap_or(bridge.policy.step);
    let timeout = match group.key(|it| &it.timeout) {
        None if arrives_each == bridge.policy.step => bridge.policy.timeout,
        key => timeout(key, arrives_each, bridge.policy.timeout)?,
    };
    let mut layout = Layout { length, open_ended: draft.open_ended, ..Layout::default() };
    let mut claims = Claims { taken: vec![0; length], owners: Vec::new() };
    for (selector, span) in &draft.selectors {
        // An input may report the multiplexor that it depends on.
        if outgoing || group.bridge.dbc.is_none() {
            claims.claim(selector.slot, span.clone())?;
        }
        layout.selectors.push(selector.clone());
    }
    let first = if outgoing { bridge.outputs.len() } else { bridge.inputs.len() };
    for placed in &draft.fields {
        claims.claim(placed.slot, placed.table.span())?;
        match &placed.table.get_ref().signal {
            Some(signal) if outgoing => {
                layout.fields.push(field::output(bridge, placed, signal, timeout)?)
            }
            Some(signal) => layout.fields.push(field::input(bridge, placed, signal, timeout)?),
            None => add_fixed(&mut layout, placed)?,
        }
    }
    let unclaimed = draft.defaults.iter().filter(|(slot, _)| claims.is_free(*slot));
    layout.selectors.extend(unclaimed.map(|(slot, bits)| Selector::equal_to(*slot, *bits)));
    let signals = first..first + layout.fields.len();

    let span = group.message.map_or_else(|| draft.fields[0].table.span(), |it| it.span());
    if outgoing && !bridge.policy.display {
        let outputs = &bridge.outputs[signals.clone()];
        let unset = outputs.iter().find(|output| output.rule.initial.is_nan());
        if let Some(unset) =
            unset.filter(|_| outputs.iter().any(|it| it.rule.safe != SafeValue::Hold))
        {
            refuse!(
                unset.span.clone(),
                "this held output needs `initial`: its frame is sent before it has a value to hold"
            );
        }
    }
    let is_fixed = matches!(bridge.link, Link::Serial { framer: Framer::Fixed, .. });
    if is_fixed && !outgoing && layout.selectors.is_empty() && layout.checksums.is_empty() {
        refuse!(span, "fixed frames need `sync` bytes or a checksum, to find where they start");
    }
    let own_name = group.key(|it| &it.name).map(|name| name.get_ref().clone());
    let by_id = group.key(|it| &it.id).map(|id| format!("message {:#x}", id.get_ref()));
    let by_prefix = group.key(|it| &it.prefix).map(|prefix| prefix.get_ref().clone());
    let name = draft.name.or(own_name).or(by_id).or(by_prefix).unwrap_or("its inputs".into());
    let message = Message { name, id: draft.id, step, timeout, signals, layout };
    rivals.admit(bridge, group, &message, span)?;
    if outgoing { &mut bridge.outgoing } else { &mut bridge.incoming }.push(message);
    Ok(())
}
