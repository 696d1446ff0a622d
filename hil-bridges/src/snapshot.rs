//! A rig's files as they were when its run began.

use crate::tables::{BridgeTable, PathTable};
use crate::{Mapping, MappingError};
use pacer_rti::Period;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// What a bridge's processes compile their mapping from, so that no later edit of a file reaches a
/// device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RigSnapshot {
    /// The rig file's text.
    pub text: Arc<str>,
    /// The directory that its paths are relative to.
    pub directory: PathBuf,
    /// The content of each bridge's DBC file, in the order of the rig file.
    pub dbc_files: Vec<Option<Arc<[u8]>>>,
}

/// The part of a rig file that bridges need.
#[derive(Deserialize)]
struct RigTables {
    clock: ClockTable,
    bridge: Vec<BridgeTable>,
    #[serde(default)]
    path: Vec<PathTable>,
}

#[derive(Deserialize)]
struct ClockTable {
    step: Period,
}

impl RigSnapshot {
    /// Compiles the mapping that `pacer run` has checked. It reads no file.
    pub fn compile(&self) -> Result<Mapping, MappingError> {
        let tables: RigTables = toml::from_str(&self.text).map_err(|error| {
            MappingError::new(error.span().unwrap_or_default(), error.message())
        })?;
        let step = tables.clock.step.frame_ns(1);
        Mapping::compile_with_dbc_files(
            &tables.bridge,
            &tables.path,
            step,
            &self.directory,
            &self.dbc_files,
        )
    }
}
