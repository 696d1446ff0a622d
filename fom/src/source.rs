//! One module's text.

use crate::{Error, ErrorKind, limits};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::events::Event;
use serde::{Deserialize, Serialize};
use std::{fmt::Display, fs::File, io::Read, path::Path, sync::Arc};

/// The decoded text of one FOM, SOM or MIM module, or of a `.fed` file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// What messages call the module: usually its path.
    pub name: String,
    /// The whole text.
    pub text: Arc<str>,
}

impl Source {
    /// A module whose text is at hand.
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads and decodes a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let failed =
            |cause| Error::new(ErrorKind::CouldNotOpen, &name, format!("cannot read: {cause}"));
        let file = File::open(&path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len() as usize;
        check_size(&name, size)?;
        let mut bytes = Vec::with_capacity(size);
        file.take(limits::BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
        Self::from_bytes(name, &bytes)
    }

    /// Decodes a file's bytes by their byte order mark or XML declaration, or else as UTF-8.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Error> {
        let name = name.into();
        check_size(&name, bytes.len())?;
        // Stray bytes in prose are harmless. The readers refuse them in a name.
        let (text, ..) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
        Ok(Self::new(name, text))
    }

    /// `file:line:column` of a byte offset.
    pub(crate) fn place(&self, at: usize) -> String {
        let before = &self.text[..self.text.floor_char_boundary(at)];
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let start = memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |end| end + 1);
        format!("{}:{line}:{}", self.name, before[start..].chars().count() + 1)
    }

    pub(crate) fn error(&self, at: usize, cause: impl Display) -> Error {
        Error::new(ErrorKind::Reading, &self.place(at), cause)
    }
}

pub(crate) fn check_size(name: &str, size: usize) -> Result<(), Error> {
    if size <= limits::BYTES {
        return Ok(());
    }
    let cause = format!("larger than the limit of {} MB for one module", limits::BYTES >> 20);
    Err(Error::new(ErrorKind::Reading, name, cause))
}

/// The encoding by appendix F of XML 1.0. A byte order mark overrides it.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [b'<', 0, ..] => return Some(UTF_16LE),
        [0, b'<', ..] => return Some(UTF_16BE),
        _ => {}
    }
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(head.trim()).read_event() else {
        return None;
    };
    // A declaration that is legible as ASCII is wrong if it says UTF-16.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}
