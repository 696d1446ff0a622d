//! The layout version, which is derived from the source files that define the layout.

/// The version of Pacer that this crate belongs to.
pub(crate) const PACKAGE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The hash of the files that define what this crate keeps in a segment.
pub const LAYOUT_HASH: u64 = hash_sources(
    0,
    &[
        PACKAGE_VERSION,
        include_str!("bell.rs"),
        include_str!("hosts/desk.rs"),
        include_str!("hosts/mod.rs"),
        include_str!("layout.rs"),
        include_str!("loan/mod.rs"),
        include_str!("log.rs"),
        include_str!("memory.rs"),
        include_str!("ring/mod.rs"),
        include_str!("ring/overflow/mod.rs"),
        include_str!("ring/policy.rs"),
        include_str!("seats.rs"),
    ],
);

/// The next eight bytes of `text` other than carriage returns, padded with zeros, and the rest.
const fn split_word(mut text: &[u8]) -> (u64, &[u8]) {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    if let Some((bytes, remainder)) = text.split_first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        // It has a zero byte for each carriage return.
        let difference = word ^ (LOW_BITS * b'\r' as u64);
        if difference.wrapping_sub(LOW_BITS) & !difference & (LOW_BITS << 7) == 0 {
            return (word, remainder);
        }
    }
    let (mut word, mut shift) = (0, 0);
    while shift < 64
        && let [byte, remainder @ ..] = text
    {
        if *byte != b'\r' {
            (word, shift) = (word | (*byte as u64) << shift, shift + 8);
        }
        text = remainder;
    }
    (word, text)
}

/// Continues the hash `seed` over `sources`, with the same result for LF and CRLF line ends. It
/// takes eight bytes at a time, since it runs in the compiler's interpreter.
pub const fn hash_sources(seed: u64, mut sources: &[&str]) -> u64 {
    let mut hash = seed;
    while let [source, later_sources @ ..] = sources {
        // Each source ends with one word of zeros.
        let (mut word, mut text) = (u64::MAX, source.as_bytes());
        while word != 0 {
            (word, text) = split_word(text);
            hash = (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
        }
        sources = later_sources;
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::hash_sources;

    #[test]
    fn crlf_line_ends_give_the_same_hash() {
        let source = include_str!("version.rs").replace('\r', "");
        for start in 0..16 {
            let lf_source = &source[start..];
            let crlf_source = lf_source.replace('\n', "\r\n");
            assert_eq!(hash_sources(0, &[&crlf_source]), hash_sources(0, &[lf_source]));
        }
    }

    #[test]
    fn every_byte_of_every_source_changes_the_hash() {
        let source = "const RING: usize = 2;";
        let expected = hash_sources(0, &["first", source]);
        for index in 0..source.len() {
            let changed = format!("{}#{}", &source[..index], &source[index + 1..]);
            assert_ne!(hash_sources(0, &["first", &changed]), expected, "{changed}");
        }
        assert_ne!(hash_sources(0, &["First", source]), expected);
        assert_ne!(hash_sources(1, &["first", source]), expected);
    }
}
