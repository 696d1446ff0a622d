//! Gathers Modbus fields into runs of registers, each of which takes one request.

use super::draft::{Draft, Placed, needed, word};
use super::{Direction, Group};
use crate::driver::Block;
use crate::error::{Result, refuse};
use crate::layout::{ByteOrder, Slot};
use crate::tables::{FieldTable, Registers, Type, value};
use toml::Spanned;

/// The most bytes in one run: 120 registers, within the protocol's limit of 123.
const LONGEST_RUN: usize = 240;

/// Places a field as if its whole table were one frame.
fn place<'a>(
    group: Group<'a>,
    table: &'a Spanned<FieldTable>,
    unit: u8,
) -> Result<(Block, Placed<'a>)> {
    let field = table.get_ref();
    let address = needed(table, &field.address, "`address`, counted from 0")?;
    let block = Block {
        unit,
        table: value(&field.table).unwrap_or(Registers::Holding),
        address: *address.get_ref(),
    };
    if group.direction == Direction::Out
        && matches!(block.table, Registers::Input | Registers::Discrete)
    {
        refuse!(table.span(), "only the \"holding\" and \"coil\" tables can be written");
    }
    let order = value(&group.bridge.byte_order).unwrap_or(ByteOrder::Big);
    if block.holds_bits() {
        let slot = Slot::new(block.address.into(), Type::Bool, order);
        return Ok((block, Placed::new(group, table, "table address", slot)?));
    }
    let slot = word(
        table,
        2 * usize::from(block.address),
        value(&field.r#type).unwrap_or(Type::U16),
        order,
    )?;
    if slot.size % 2 != 0 {
        refuse!(
            table.span(),
            "a register's type has 16, 32 or 64 bits; `bit` and `bits` pick a part"
        );
    }
    if slot.end() > 2 << 16 {
        refuse!(address.span(), "this field goes past the last register");
    }
    Ok((block, Placed::new(group, table, "table address type bit bits byte_order", slot)?))
}

/// Refuses a written register with unmapped bits. A write replaces all 16, and reading them first
/// would undo any change that the device makes before the write.
fn check_whole_registers(draft: &Draft) -> Result<()> {
    let block = Block::from_id(draft.id);
    if block.holds_bits() {
        return Ok(());
    }
    let length = draft.fields.iter().map(|field| field.slot.end()).max().unwrap_or(0);
    let mut mapped = vec![0; length];
    for (offset, bits) in draft.fields.iter().flat_map(|field| field.slot.spread(u64::MAX)) {
        mapped[offset] |= bits;
    }
    for field in &draft.fields {
        for index in field.slot.start() / 2..field.slot.end() / 2 {
            let unmapped = !u16::from_be_bytes([mapped[2 * index], mapped[2 * index + 1]]);
            if unmapped != 0 {
                let address = usize::from(block.address) + index;
                let bit = unmapped.trailing_zeros();
                let bits = (unmapped >> bit).trailing_ones();
                refuse!(
                    field.table.span(),
                    "writing register {address} would overwrite its unmapped bits ({unmapped:#06x}); \
                     give them values, as in {{ address = {address}, bit = {bit}, bits = {bits}, \
                     byte_order = \"big\", constant = 0 }}"
                );
            }
        }
    }
    Ok(())
}

pub fn drafts(group: Group<'_>) -> Result<Vec<Draft<'_>>> {
    group.allow_only("unit", "a Modbus message")?;
    let unit = group.key(|it| &it.unit).or(group.bridge.unit.as_ref());
    if let Some(key) = unit.filter(|key| *key.get_ref() == 0 && group.bridge.connect.is_none()) {
        refuse!(key.span(), "unit 0 is a broadcast, which no device answers");
    }
    let unit = unit.map_or(1, |key| *key.get_ref());
    let mut fields =
        group.fields.iter().map(|table| place(group, table, unit)).collect::<Result<Vec<_>>>()?;
    fields.sort_by_key(|(block, _)| block.id());
    let mut drafts: Vec<Draft> = Vec::new();
    let (mut table, mut bytes) = (None, 0..0);
    for (block, mut field) in fields {
        // A gap ends a run: the registers in it may not exist, and must not be written.
        let (start, end) = (field.slot.start(), field.slot.end());
        let full = start == bytes.end && end - bytes.start > LONGEST_RUN;
        if table != Some(block.table) || start > bytes.end || full {
            let name = format!("{:?} {} of unit {unit}", block.table, block.address).to_lowercase();
            drafts.push(Draft { name: Some(name), id: block.id(), ..Draft::default() });
            (table, bytes) = (Some(block.table), start..end);
        }
        bytes.end = bytes.end.max(end);
        field.slot.at -= bytes.start as u32;
        drafts.last_mut().expect("a run was started").fields.push(field);
    }
    if group.direction == Direction::Out {
        drafts.iter().try_for_each(check_whole_registers)?;
    }
    Ok(drafts)
}
