//! Notes on a run, such as the serial number of the unit under test.

const MAX_KEY_BYTES: usize = 256;
const MAX_VALUE_BYTES: usize = 4096;

pub fn check_note(key: &str, value: &str) -> Result<(), String> {
    if key.trim().is_empty() || key.len() > MAX_KEY_BYTES {
        return Err(format!("a note's key must have 1 to {MAX_KEY_BYTES} bytes"));
    }
    if value.len() > MAX_VALUE_BYTES {
        return Err(format!("a note may have {MAX_VALUE_BYTES} bytes, not {}", value.len()));
    }
    Ok(())
}

/// Parses the `KEY=VALUE` of `--note`.
pub fn parse_note(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, as in serial=A1234")?;
    check_note(key, value).map(|()| (key.trim().into(), value.into()))
}
