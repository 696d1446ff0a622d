//! Saves on disk: `PACERSAV`, the format's version and a CRC-32 (both little-endian), then a line that
//! describes the rig's clock, then the content.

use crate::Plan;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

const SIGNATURE: &[u8; 8] = b"PACERSAV";
const VERSION: u32 = 1;
/// Dots and slashes are escaped too, so that no label leads out of the folder.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// What a federate wants of the host that keeps the saves.
#[derive(Clone, Copy)]
pub(crate) enum Errand {
    Read,
    Write,
}

impl Errand {
    /// The first part of the errand. The second is any content.
    pub fn about(self, label: &str) -> Vec<u8> {
        [&[self as u8], label.as_bytes()].concat()
    }
}

/// The saves of one federation.
pub struct SaveFiles {
    folder: PathBuf,
    /// What the times in a save mean. Empty outside a rig.
    clock: String,
}

impl SaveFiles {
    pub(crate) fn new(saves: &std::path::Path, federation: &str, plan: Option<&Plan>) -> Self {
        let clock = plan.map_or_else(String::new, |plan| {
            let steps =
                BTreeSet::from_iter(plan.federates.values().map(|one| one.step).chain([plan.step]));
            let steps = Vec::from_iter(steps.iter().map(ToString::to_string)).join(" and ");
            format!("unit {}, start {} and step {steps}", plan.timebase.unit, plan.timebase.start)
        });
        Self { folder: saves.join(utf8_percent_encode(federation, ESCAPED).to_string()), clock }
    }

    fn path(&self, label: &str) -> PathBuf {
        self.folder.join(format!("{}.save", utf8_percent_encode(label, ESCAPED)))
    }

    /// Whether there is a save with this label.
    pub(crate) fn contains(&self, label: &str) -> bool {
        self.path(label).exists()
    }

    /// Carries an errand out, and returns the cause of any failure, and any content.
    pub fn answer(&self, [about, content]: [&[u8]; 2]) -> [Vec<u8>; 2] {
        let outcome = match about.split_first().map(|(&verb, label)| (verb, str::from_utf8(label)))
        {
            Some((verb, Ok(label))) if verb == Errand::Read as u8 => self.read(label),
            Some((verb, Ok(label))) if verb == Errand::Write as u8 => {
                self.write(label, content).map(|()| Vec::new())
            }
            _ => Err("the request for a save is damaged".into()),
        };
        outcome.map_or_else(|cause| [cause.into(), Vec::new()], |content| [Vec::new(), content])
    }

    /// Any earlier save with that label stays whole until this one is.
    fn write(&self, label: &str, content: &[u8]) -> Result<(), String> {
        let content = &[self.clock.as_bytes(), b"\n", content].concat();
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(
                &[SIGNATURE, &VERSION.to_le_bytes()[..], &crc32fast::hash(content).to_le_bytes()]
                    .concat(),
            )?;
            file.write_all(content)?;
            file.as_file().sync_all()?;
            file.persist(self.path(label))?;
            File::open(&self.folder)?.sync_all()
        };
        write().map_err(|cause| format!("cannot write {}: {cause}", self.path(label).display()))
    }

    /// Times that were saved under another clock would be misread.
    fn content(&self, checked: &[u8]) -> Result<Vec<u8>, String> {
        let end = checked.iter().position(|&byte| byte == b'\n').ok_or("it is not a save")?;
        let clock = String::from_utf8_lossy(&checked[..end]);
        if !clock.is_empty() && !self.clock.is_empty() && clock != self.clock {
            return Err(format!("it was saved with {clock}, and this rig has {}", self.clock));
        }
        Ok(checked[end + 1..].to_vec())
    }

    fn read(&self, label: &str) -> Result<Vec<u8>, String> {
        let failed = |cause: &dyn std::fmt::Display| {
            format!("cannot read {}: {cause}", self.path(label).display())
        };
        let bytes = fs::read(self.path(label)).map_err(|cause| failed(&cause))?;
        let parts = bytes.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk::<8>);
        let (header, content) = parts.ok_or_else(|| failed(&"it is not a save"))?;
        let header = u64::from_le_bytes(*header);
        match header as u32 {
            VERSION if (header >> 32) as u32 == crc32fast::hash(content) => {
                self.content(content).map_err(|cause| failed(&cause))
            }
            VERSION => Err(failed(&"it is damaged or cut off")),
            other => Err(failed(&format_args!(
                "it has format {other}, and this Pacer reads format {VERSION}"
            ))),
        }
    }
}
