//! Data that the layers above the services store in a federate's part of a save.
//!
//! The attachments follow the RTI's own [`Part`]. A part that ends there has none.

use super::Ambassador;
use super::save_duties::Part;
use super::saves::Pause;
use crate::Medium;
use crate::error::require;
use crate::state::{Saved, decode, encode};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;

/// The key of the state that the federate's own program stores.
const STATE_KEY: &str = "federate state";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Attachments {
    /// Why the save cannot be restored, if the federate left its own state out of it.
    restore_error: Option<String>,
    entries: BTreeMap<String, ByteBuf>,
}

impl Attachments {
    /// Appends the attachments, if there are any, to the encoded [`Part`] in `bytes`.
    pub fn append_to_part(&self, bytes: &mut Vec<u8>) {
        if self.restore_error.is_some() || !self.entries.is_empty() {
            bytes.extend(encode(self));
        }
    }

    /// Decodes the attachments that follow the [`Part`] in `bytes`.
    pub fn decode_from_part(bytes: &[u8]) -> Option<Self> {
        let (_, remainder) = postcard::take_from_bytes::<Part>(bytes).ok()?;
        postcard::from_bytes(remainder).ok()
    }
}

/// Fails if a federate marked the save `content` as lacking its state. Damage is reported later,
/// by the restore itself.
pub(super) fn require_restorable(content: &[u8]) -> Result<(), String> {
    let Ok(saved) = decode::<Saved>(content, "the save") else { return Ok(()) };
    let attachments = saved.locals.values().filter_map(|part| Attachments::decode_from_part(part));
    let errors = Vec::from_iter(attachments.filter_map(|attachments| attachments.restore_error));
    if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) }
}

impl<M: Medium> Ambassador<M> {
    /// Stores this federate's own `state` in the save. Call it after
    /// [`InitiateFederateSave`](crate::Callback::InitiateFederateSave), before the save is reported
    /// complete. This is not a standard service.
    pub fn store_federate_state(&mut self, state: &[u8]) -> crate::Result<()> {
        require!(
            matches!(self.pause, Some(Pause::InstructedToSave | Pause::Saving)),
            SaveNotInitiated,
            "state can be stored only from the instruction to save until the save is reported"
        );
        self.attach_to_save(STATE_KEY.into(), state.into());
        Ok(())
    }

    /// What this federate stored in the save that was just restored, which is empty if it stored
    /// nothing. Call it on [`FederationRestored`](crate::Callback::FederationRestored). This is not
    /// a standard service.
    pub fn get_restored_federate_state(&self) -> &[u8] {
        self.restored_attachment(STATE_KEY).unwrap_or_default()
    }

    /// Stores `value` under `key` in the save that this federate was just instructed to make.
    #[doc(hidden)]
    pub fn attach_to_save(&mut self, key: String, value: Vec<u8>) {
        self.local.attachments.entries.insert(key, value.into());
    }

    /// Marks the save that this federate was just instructed to make as lacking its state. A
    /// request to restore that save fails with `cause`, before any federate is instructed.
    #[doc(hidden)]
    pub fn mark_save_unrestorable(&mut self, cause: String) {
        self.local.attachments.restore_error = Some(cause);
    }

    /// The value under `key` in the save that was just restored.
    #[doc(hidden)]
    pub fn restored_attachment(&self, key: &str) -> Option<&[u8]> {
        self.local.attachments.entries.get(key).map(|value| value.as_slice())
    }

    /// The value under `key` in the save that this federate was just instructed to restore.
    #[doc(hidden)]
    pub fn read_pending_attachment(&self, key: &str) -> Option<Vec<u8>> {
        let restore = self.state.execution.restore.as_ref()?;
        let part = restore.saved.locals.get(restore.successors.get(&self.me)?)?;
        Some(Attachments::decode_from_part(part)?.entries.remove(key)?.into_vec())
    }
}
