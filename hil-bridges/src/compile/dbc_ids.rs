//! Corrects the message ids of a DBC file before it is parsed.
//!
//! Bit 31 marks a 29-bit id, but many files omit it, and the parser then keeps only the low 16 bits.

use crate::driver::EXTENDED;
use can_dbc::MessageId;
use libc::{CAN_EFF_MASK, CAN_SFF_MASK};

/// Replaces an id that has more than 29 bits. No valid id is parsed to this.
pub const INVALID_ID: MessageId = MessageId::Standard(u16::MAX);

fn normalize_id(id: u64) -> u32 {
    match u32::try_from(id) {
        Ok(id) if id <= CAN_SFF_MASK => id,
        Ok(id) if id & !EXTENDED <= CAN_EFF_MASK => id | EXTENDED,
        _ => INVALID_ID.raw(),
    }
}

/// Sets bit 31 in each id above 0x7FF: in messages, attributes, value types and multiplexing.
pub fn normalize_ids(text: &str) -> String {
    let is_delimiter = |character: char| character.is_whitespace() || "\";".contains(character);
    let mut normalized = String::with_capacity(text.len());
    let (mut expects_id, mut follows_string) = (false, false);
    for piece in text.split_inclusive(is_delimiter) {
        let token = piece.trim_end_matches(is_delimiter);
        match token.parse().ok().filter(|_| expects_id) {
            Some(id) => normalized.extend([&normalize_id(id).to_string(), &piece[token.len()..]]),
            None => normalized.push_str(piece),
        }
        if !token.is_empty() {
            // `SG_` is followed by an id in `BA_ "name" SG_`, and by a name where it defines a signal.
            expects_id = matches!(token, "BO_" | "SIG_VALTYPE_" | "SG_MUL_VAL_")
                || token == "SG_" && follows_string;
            follows_string = false;
        }
        follows_string |= piece.ends_with('"');
    }
    normalized
}
