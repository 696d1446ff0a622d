//! The ZIP file that an FMU comes in.

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use pacer_fom::Source;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use zip::ZipArchive;

const MAX_FILES: usize = 100_000;
const MAX_SIZE: ByteSize = ByteSize::gib(4);
const DESCRIPTION: &str = "modelDescription.xml";
const FOLDER_PREFIX: &str = "pacer-fmu-";

/// An archive that is within the limits, and none of whose files would land outside its folder.
pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {path:?}"))?;
        let mut zip = ZipArchive::new(BufReader::new(file))
            .with_context(|| format!("{path:?} is no FMU, which is a ZIP file"))?;
        ensure!(zip.len() <= MAX_FILES, "an FMU may hold {MAX_FILES} files, not {}", zip.len());
        let mut size = 0_u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index)?;
            let name = entry.name()?;
            ensure!(entry.enclosed_name().is_some(), "the FMU's file {name:?} is outside the FMU");
            ensure!(!entry.is_symlink(), "the FMU's file {name:?} is a symbolic link");
            size = size.saturating_add(entry.size());
        }
        ensure!(size <= MAX_SIZE.0, "an FMU may unpack to {MAX_SIZE}, not {}", ByteSize(size));
        Ok(Self(zip))
    }

    pub fn description(&mut self) -> Result<Source> {
        let entry = self.0.by_name(DESCRIPTION).context("the FMU has no modelDescription.xml")?;
        let mut bytes = Vec::new();
        entry.take(pacer_fom::limits::BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Source::from_bytes(DESCRIPTION, &bytes)?)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub fn unpack(&mut self) -> Result<Folder> {
        let folder = Folder::new().context("cannot make a temporary folder")?;
        for index in 0..self.0.len() {
            let entry = self.0.by_index(index)?;
            let path = folder.path.join(entry.enclosed_name().unwrap_or_default());
            // The limit was checked against the stated size, which may be a lie.
            let (is_folder, size) = (entry.is_dir(), entry.size());
            write(&path, is_folder, size, entry)
                .with_context(|| format!("cannot unpack {path:?}"))?;
        }
        Ok(folder)
    }
}

fn write(path: &Path, is_folder: bool, size: u64, content: impl Read) -> Result<()> {
    if is_folder {
        return Ok(fs::create_dir_all(path)?);
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Some FMUs start programs among their resources.
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o700).open(path)?;
    let written = io::copy(&mut content.take(size + 1), &mut file)?;
    ensure!(written == size, "it is not of the size that the archive states");
    Ok(())
}

/// A private folder that is removed when it is dropped, or after a crash by the next FMU to start.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    fn new() -> io::Result<Self> {
        let parent = std::path::absolute(std::env::temp_dir())?;
        for entry in fs::read_dir(&parent)?.flatten() {
            let is_own =
                |it: fs::Metadata| it.is_dir() && it.uid() == nix::unistd::geteuid().as_raw();
            // An empty one may be about to be locked.
            if entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
                && entry.metadata().is_ok_and(is_own)
                && fs::read_dir(entry.path()).is_ok_and(|mut files| files.next().is_some())
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(FOLDER_PREFIX).permissions(Permissions::from_mode(0o700));
        let path = builder.tempdir_in(parent)?.keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
}
