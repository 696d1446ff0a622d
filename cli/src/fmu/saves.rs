//! An FMU's part of a save. Nothing changes until the whole federation has succeeded.
//!
//! A state file has a line with its format, a line with the model's token, `step_count`, in format 2
//! `next_frame_number` (`u64::MAX` for none) and a byte for `is_starting`, and then the serialized
//! state. The numbers have 64 bits, little-endian.
//! The federation's save holds the SHA-256 of a file in format 2. A save without one has format 1.

use super::description::Description;
use super::unit::{State, Unit};
use anyhow::{Context, Result, ensure};
use pacer_rti::{Federate, Services};
use sha2::{Digest, Sha256};
use std::io::Write;
use std::path::PathBuf;
use tempfile::NamedTempFile;

const FORMAT: u32 = 2;
const DIGEST_KEY: &str = "fmu state sha256";

/// How far an FMU has run.
#[derive(Clone, Copy)]
pub struct Position {
    /// The FMU's time counts from its own start, which after a restart is not the rig's.
    pub step_count: u64,
    /// Whether its initial outputs are yet to be sent.
    pub is_starting: bool,
    /// The frame whose step comes next. It trails if the frame loop has skipped frames.
    pub next_frame_number: Option<u64>,
}

pub struct Saves {
    folder: PathBuf,
    /// The federation's name and the federate's.
    owner: String,
    token: String,
    is_possible: bool,
    staged: Option<(NamedTempFile, PathBuf)>,
    fetched: Option<(Position, State)>,
}

impl Saves {
    pub fn new(federate: &Federate, name: &str, description: &Description) -> Result<Self> {
        Ok(Self {
            folder: federate
                .plan()
                .context("this federation is not a rig")?
                .saves
                .join("fmu-states"),
            owner: format!("{}\0{name}\0", federate.federation_name()),
            token: description.token.clone(),
            is_possible: description.can_serialize_state,
            staged: None,
            fetched: None,
        })
    }

    fn path(&self, label: &str) -> PathBuf {
        self.folder.join(hex::encode(Sha256::digest(format!("{}{label}", self.owner))))
    }

    fn format_header(&self, format: u32) -> String {
        format!("pacer fmu state {format}\n{}\n", self.token)
    }

    pub fn stage(
        &mut self,
        services: &mut Services,
        label: &str,
        position: Position,
        unit: &Unit,
    ) -> Result<()> {
        ensure!(self.is_possible, "the FMU cannot serialize its state");
        let content = [
            self.format_header(FORMAT).as_bytes(),
            &position.step_count.to_le_bytes(),
            &position.next_frame_number.unwrap_or(u64::MAX).to_le_bytes(),
            &[position.is_starting.into()],
            &unit.save()?,
        ]
        .concat();
        std::fs::create_dir_all(&self.folder)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&content)?;
        file.as_file().sync_all()?;
        services.attach_to_save(DIGEST_KEY.into(), Sha256::digest(content).to_vec());
        self.staged = Some((file, self.path(label)));
        Ok(())
    }

    pub fn keep(&mut self) -> Result<()> {
        self.staged.take().map_or(Ok(()), |(file, path)| Ok(file.persist(path).map(drop)?))
    }

    /// Reads, verifies and deserializes the state, and leaves the instance as it is.
    pub fn fetch(&mut self, services: &Services, label: &str, unit: &Unit) -> Result<()> {
        ensure!(self.is_possible, "the FMU cannot deserialize a state");
        let path = self.path(label);
        let load = || {
            let content = std::fs::read(&path)?;
            let expected_digest = services.read_pending_attachment(DIGEST_KEY);
            let (position, bytes) = self.parse_file(&content, expected_digest.as_deref())?;
            anyhow::Ok((position, unit.deserialize_state(bytes)?))
        };
        self.fetched = Some(load().with_context(|| format!("the state file {path:?}"))?);
        Ok(())
    }

    fn parse_file<'a>(
        &self,
        content: &'a [u8],
        expected_digest: Option<&[u8]>,
    ) -> Result<(Position, &'a [u8])> {
        ensure!(
            expected_digest.is_none_or(|digest| digest == &Sha256::digest(content)[..]),
            "it is damaged, or belongs to another save; put back the file that was saved with this one"
        );
        let format = if expected_digest.is_some() { FORMAT } else { 1 };
        let mut body = content
            .strip_prefix(self.format_header(format).as_bytes())
            .with_context(|| format!("it is not in format {format}, or is of another model"))?;
        let step_count = take_number(&mut body)?;
        let mut position = Position { step_count, is_starting: false, next_frame_number: None };
        if format == FORMAT {
            position.next_frame_number =
                Some(take_number(&mut body)?).filter(|&number| number != u64::MAX);
            position.is_starting = body.split_off_first() == Some(&1);
        }
        Ok((position, body))
    }

    pub fn apply(&mut self, unit: &Unit) -> Result<Position> {
        let (position, state) = self.fetched.take().context("no state was read")?;
        unit.set_state(state).map(|()| position)
    }

    /// Drops what was prepared for a save or a restore that has failed.
    pub fn discard_pending(&mut self, unit: &Unit) -> Result<()> {
        self.staged = None;
        self.fetched.take().map_or(Ok(()), |(_, state)| unit.free_state(state))
    }
}

fn take_number(bytes: &mut &[u8]) -> Result<u64> {
    let (number, rest) = bytes.split_first_chunk().context("it is truncated")?;
    *bytes = rest;
    Ok(u64::from_le_bytes(*number))
}
