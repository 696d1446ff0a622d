//! What a sender writes and a receiver checks. The iceoryx2 baseline includes this file, so that it
//! does the same work.

/// A value longer than this has its number at both ends.
const LINE: usize = 64;

/// Numbers `value`, of at least 8 bytes. If it `is_whole`, every byte is written.
#[inline]
pub fn write(value: &mut [u8], number: u64, is_whole: bool) {
    let end = value.len();
    if is_whole {
        value.fill(number as u8);
    }
    value[..8].copy_from_slice(&number.to_ne_bytes());
    if end > LINE {
        value[end - 8..].copy_from_slice(&number.to_ne_bytes());
    }
}

/// Whether `value` has all that [`write()`] puts into one of this many `bytes`.
#[inline]
pub fn is_intact(value: &[u8], bytes: usize, number: u64, is_whole: bool) -> bool {
    let is_filled = || {
        let middle = &value[8..if bytes > LINE { bytes - 8 } else { bytes }];
        // Without an early exit, so that it is vectorized.
        middle.iter().fold(0, |wrong, byte| wrong | (byte ^ number as u8)) == 0
    };
    value.len() == bytes
        && value[..8] == number.to_ne_bytes()
        && (bytes <= LINE || value[bytes - 8..] == number.to_ne_bytes())
        && (!is_whole || is_filled())
}
