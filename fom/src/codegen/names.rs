//! Rust identifiers for the names in a model.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use std::collections::HashSet;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return self Self static struct super trait true try type typeof unsafe unsized use virtual where \
    while yield";

/// The identifiers of one scope, each given out once.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// The scope of types, without the prelude's names that generated code uses.
    pub fn for_types() -> Self {
        let prelude = "Clone Copy Debug Default Eq Err Hash Iterator None Ok Option Ord PartialEq PartialOrd Result Some String Vec";
        Self(prelude.split(' ').map(String::from).collect())
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.0.contains(&ascii(name).to_upper_camel_case())
    }

    pub fn camel(&mut self, name: &str) -> String {
        self.claim(ascii(name).to_upper_camel_case(), "N")
    }

    pub fn snake(&mut self, name: &str) -> String {
        self.claim(ascii(name).to_snake_case(), "n")
    }

    pub fn constant(&mut self, name: &str) -> String {
        self.claim(ascii(name).to_shouty_snake_case(), "N")
    }

    fn claim(&mut self, mut name: String, letter: &str) -> String {
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert_str(0, letter);
        }
        if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            name.push('_');
        }
        let mut unique = name.clone();
        for number in 2.. {
            if self.0.insert(unique.clone()) {
                break;
            }
            unique = format!("{name}{number}");
        }
        unique
    }
}

/// Also parts the standard's prefixes from the word after them, as in `HLAfederate`.
fn ascii(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    match name.split_at_checked(3) {
        Some((prefix @ ("HLA" | "RPR" | "RTI"), rest)) => format!("{prefix}_{rest}"),
        _ => name,
    }
}

/// A doc comment with a name from the model, which stays text whatever it holds.
pub(super) fn doc(name: &str) -> String {
    format!("/// `{}`", name.replace('`', "'").escape_debug())
}
