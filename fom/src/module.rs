//! The modules that a model keeps, for joiners, saves and recordings.

use crate::{Source, limits};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A module that was merged into a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// What messages call it.
    pub name: String,
    text: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Text {
    Plain(Arc<str>),
    /// A block of LZ4.
    Packed {
        len: usize,
        bytes: Arc<[u8]>,
    },
}

impl From<Source> for Module {
    fn from(Source { name, text }: Source) -> Self {
        Self { name, text: Text::Plain(text) }
    }
}

impl Module {
    /// Its name and text, which may have to be unpacked.
    pub fn source(&self) -> Source {
        let text = match &self.text {
            Text::Plain(text) => text.clone(),
            Text::Packed { len, bytes } => {
                // One that was stored and damaged comes out empty, and so fails to load.
                let bytes = lz4_flex::block::decompress(bytes, limits::BYTES.min(*len));
                String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default().into()
            }
        };
        Source { name: self.name.clone(), text }
    }

    /// Whether `other` has the same text, whatever its name.
    pub fn has_text_of(&self, other: &Source) -> bool {
        let differs = matches!(self.text, Text::Packed { len, .. } if len != other.text.len());
        !differs && self.source().text == other.text
    }

    /// The same, with its text compressed.
    pub fn packed(&self) -> Self {
        let Text::Plain(text) = &self.text else { return self.clone() };
        let bytes = lz4_flex::block::compress(text.as_bytes()).into();
        Self { name: self.name.clone(), text: Text::Packed { len: text.len(), bytes } }
    }

    /// `file:line:column` of a byte offset. A packed module gives only its name, which is quick.
    pub(crate) fn place(&self, at: usize) -> String {
        match self.text {
            Text::Plain(_) => self.source().place(at),
            Text::Packed { .. } => self.name.clone(),
        }
    }
}
