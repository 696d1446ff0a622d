//! The SHA-256 hashes of the files that define a run.

use crate::rig::{Federate, Rig};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

/// A larger file, such as a recording that a command replays, would delay the start by seconds.
const MAX_HASHED_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HashedFile {
    pub path: String,
    /// The host that has the file, in a rig with several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub sha256: Option<String>,
    /// Why `sha256` is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Hashes the rig file, the FOM modules, the DBC files, and the files of this host's federates.
/// `host` is this host's name, in a rig with several.
pub fn hash_rig_files(rig: &Rig, host: Option<&str>) -> Vec<HashedFile> {
    let mut paths = vec![rig.path.clone()];
    paths.extend(rig.federation.fom.iter().chain(&rig.dbc_files).cloned());
    for federate in rig.federates.iter().filter(|federate| rig.hosts.is_here(&federate.host)) {
        paths.extend(list_federate_files(rig, federate));
    }
    let mut seen = HashSet::new();
    let normalized = paths.iter().map(|path| PathBuf::from_iter(path.components()));
    let hashed = normalized.filter(|path| seen.insert(path.clone())).map(|path| {
        let hash = hash_file(&path);
        HashedFile {
            path: path.display().to_string(),
            host: host.map(Into::into),
            error: hash.as_ref().err().map(ToString::to_string),
            sha256: hash.ok(),
        }
    });
    hashed.collect()
}

/// The SOM, the program, and each regular file that an argument names, as `FILE` or `OPTION=FILE`.
/// An FMU is an argument of its federate's command.
fn list_federate_files(rig: &Rig, federate: &Federate) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(federate.som.clone());
    paths.extend(rig.command(federate).map(|command| command.get_program().into()));
    for argument in federate.command.iter().flatten().skip(1) {
        let value = argument.split_once('=').map(|(_, value)| value);
        let candidates = [Some(argument.as_str()), value].into_iter().flatten();
        paths.extend(candidates.map(|name| federate.cwd.join(name)).find(|path| has_content(path)));
    }
    paths
}

/// Reading a device, a pipe or a file of `/proc`, whose size is 0, could block or consume its data.
fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
}

fn hash_file(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_HASHED_BYTES {
        return Err(io::Error::other("only regular files of up to 1 GiB are hashed"));
    }
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut digest = Sha256::new();
    while let bytes @ [_, ..] = reader.fill_buf()? {
        digest.update(bytes);
        let byte_count = bytes.len();
        reader.consume(byte_count);
    }
    Ok(hex::encode(digest.finalize()))
}
