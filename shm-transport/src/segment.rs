//! Naming, creating and removing segments.
//!
//! A segment exists while some process holds it. Every holder has a shared lock on one byte, so
//! whoever gets that lock exclusively knows that the file is abandoned, and removes it.

use crate::layout::{CREATOR_VERSION, CREATOR_VERSION_BYTES, LABEL, LABEL_SIZE, MAGIC, VERSION};
use crate::lock::{Locks, proc_path};
use crate::version::PACKAGE_VERSION;
use crate::{Error, Hosts, Log, Result, Store};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{geteuid, linkat};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const SIGNATURE: u64 = u64::from_ne_bytes(*b"PacerRTI");
const HOLDING: u64 = 0;
const REMOVING: u64 = 1;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Where segments live, and who may use them.
#[derive(Clone, Debug)]
pub struct Scope {
    /// A folder on a memory file system.
    pub directory: PathBuf,
    /// The group that shares the segments. Without one they are private to the user.
    pub group: Option<u32>,
    /// The version of everything in a segment. Only equal versions can meet.
    pub version: u64,
}

impl Scope {
    fn prefix(&self) -> String {
        self.group.map_or_else(|| format!("pacer.u{}.", geteuid()), |gid| format!("pacer.g{gid}."))
    }

    /// A segment's name as it stands in the name of its file.
    pub fn escape(name: &str) -> Result<String> {
        let escaped = utf8_percent_encode(name, ESCAPED).to_string();
        if (1..=200).contains(&escaped.len()) { Ok(escaped) } else { Err(Error::BadName) }
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder().join(self.prefix() + &Self::escape(name)?))
    }

    /// In `/dev/shm` only a file's owner can remove it, and the last to leave may be another user.
    /// So a group has a folder of its own.
    fn folder(&self) -> PathBuf {
        let of_group = |gid| self.directory.join(format!("pacer.g{gid}"));
        self.group.map_or_else(|| self.directory.clone(), of_group)
    }

    /// Like a segment, the folder gets its name only when the whole group can use it.
    fn make_folder(&self) -> Result<()> {
        let draft = self.directory.join(format!("{}u{}", self.prefix(), geteuid()));
        _ = fs::create_dir(&draft);
        let flags = libc::O_NOFOLLOW | libc::O_DIRECTORY;
        let folder = File::options().read(true).custom_flags(flags).open(&draft)?;
        fchown(&folder, None, self.group)?;
        folder.set_permissions(Permissions::from_mode(0o770))?;
        // If that fails, somebody else has made it.
        Ok(fs::rename(&draft, self.folder()).or_else(|_| fs::remove_dir(&draft))?)
    }

    /// Gives `file` the name `path`. False if that is taken.
    fn link(&self, file: &File, path: &Path) -> Result<bool> {
        let (unnamed, mut made) = (proc_path(file), Ok(()));
        // The last to leave another federation may remove the folder at any moment.
        for _ in 0..100 {
            match linkat(AT_FDCWD, &*unnamed, AT_FDCWD, path, AtFlags::AT_SYMLINK_FOLLOW) {
                Err(Errno::ENOENT) if self.group.is_some() => made = self.make_folder(),
                Err(Errno::EEXIST) => return Ok(false),
                linked => return Ok(linked.map(|()| true)?),
            }
        }
        made.and(Err(Errno::ENOENT.into()))
    }

    /// The names of the segments that are held. Abandoned ones are removed on the way.
    pub fn list(&self) -> Result<Vec<String>> {
        let prefix = self.prefix();
        let entries = match fs::read_dir(self.folder()) {
            Err(error) if error.kind() == ErrorKind::NotFound && self.group.is_some() => {
                return Ok(Vec::new());
            }
            entries => entries.map_err(|cause| Error::Folder(self.folder(), cause))?,
        };
        let mut names: Vec<String> = entries
            .filter_map(|entry| {
                let file_name = entry.ok()?.file_name();
                let escaped = file_name.to_str()?.strip_prefix(&prefix)?;
                Some(percent_decode_str(escaped).decode_utf8().ok()?.into_owned())
            })
            .filter(|name| self.hold(name).is_ok())
            .collect();
        names.sort();
        Ok(names)
    }

    fn hold(&self, name: &str) -> Result<(File, Hold)> {
        let path = self.path(name)?;
        for _ in 0..2000 {
            let opened =
                File::options().read(true).write(true).custom_flags(libc::O_NOFOLLOW).open(&path);
            let file = opened.map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::Missing,
                ErrorKind::PermissionDenied => Error::Foreign(path.clone()),
                _ => error.into(),
            })?;
            let about = file.metadata()?;
            let ours =
                self.group.map_or(about.uid() == geteuid().as_raw(), |gid| about.gid() == gid);
            if !ours || about.mode() & 0o007 != 0 {
                return Err(Error::Foreign(path));
            }
            let hold = Hold::new(&file, path.clone(), self.group.is_some())?;
            if hold.locks.try_exclusive(HOLDING)? {
                hold.remove()?;
            } else if hold.locks.try_shared(HOLDING)? && hold.has_its_name() {
                return Ok((file, hold));
            } else {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Err(Error::Stuck(path))
    }
}

/// A claim on a segment's file. The last one to go removes the file.
struct Hold {
    locks: Locks,
    path: PathBuf,
    is_in_own_folder: bool,
    inode: u64,
    process: u32,
}

impl Hold {
    fn new(file: &File, path: PathBuf, is_in_own_folder: bool) -> Result<Self> {
        let (locks, inode) = (Locks::new(file)?, file.metadata()?.ino());
        Ok(Self { locks, path, is_in_own_folder, inode, process: std::process::id() })
    }

    fn has_its_name(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|about| about.ino() == self.inode)
    }

    fn remove(&self) -> Result<()> {
        // Without the lock, a second remover could take the name from a successor.
        if !self.locks.try_exclusive(REMOVING)? {
            return Ok(());
        }
        let removed = if self.has_its_name() { fs::remove_file(&self.path) } else { Ok(()) };
        self.locks.unlock(REMOVING);
        // That works only if it is empty, and this user's.
        _ = self.path.parent().filter(|_| self.is_in_own_folder).map(fs::remove_dir);
        removed.or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            ErrorKind::PermissionDenied => Err(Error::Foreign(self.path.clone())),
            _ => Err(error.into()),
        })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Unlock first: of two that leave at once, one must find the other gone.
        self.locks.unlock(HOLDING);
        if self.process == std::process::id()
            && matches!(self.locks.try_exclusive(HOLDING), Ok(true))
        {
            _ = self.remove();
        }
    }
}

/// The version of Pacer that created the segment in `file`, for an error message.
fn read_creator_name(file: &File) -> String {
    let mut bytes = [0; CREATOR_VERSION_BYTES];
    _ = file.read_exact_at(&mut bytes, CREATOR_VERSION as u64 * 8);
    let version =
        String::from_iter(bytes.into_iter().take_while(u8::is_ascii_graphic).map(char::from));
    if version.is_empty() { "an earlier Pacer".into() } else { format!("Pacer {version}") }
}

/// A named piece of shared memory, which lasts as long as some process holds it.
pub struct Segment {
    store: Arc<Store>,
    hold: Hold,
}

impl Segment {
    /// Creates a segment whose log starts from `snapshot`. Nobody can open it until it is
    /// [published](Self::publish), so nobody ever opens a half-made one.
    pub fn draft(
        scope: &Scope,
        name: &str,
        hosts: Hosts,
        label: &[u8],
        snapshot: &[u8],
    ) -> Result<Self> {
        let path = scope.path(name)?;
        scope.list()?;
        let mut options = File::options();
        options.read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE);
        let file = options.open(&scope.directory);
        let file = file.map_err(|cause| Error::Folder(scope.directory.clone(), cause))?;
        if scope.group.is_some() {
            fchown(&file, None, scope.group)?;
            file.set_permissions(Permissions::from_mode(0o660))?;
        }
        let segment =
            Self::held(Arc::new(Store::format(file, hosts)?), path, scope.group.is_some())?;
        Log::format(&segment.store, snapshot)?;
        let control = segment.store.control().words();
        let extent = segment.store.reserve(8 + label.len());
        segment.store.create(extent, 8 + label.len())?.write(8, label);
        control[LABEL].store(extent, Relaxed);
        control[LABEL_SIZE].store(label.len() as u64, Relaxed);
        control[VERSION].store(scope.version, Relaxed);
        let version_size = PACKAGE_VERSION.len().min(CREATOR_VERSION_BYTES);
        segment
            .store
            .control()
            .write(CREATOR_VERSION * 8, &PACKAGE_VERSION.as_bytes()[..version_size]);
        control[MAGIC].store(SIGNATURE, Relaxed);
        Ok(segment)
    }

    /// Gives a draft the name that it was made for.
    pub fn publish(&self, scope: &Scope, name: &str) -> Result<()> {
        while !scope.link(self.store.file(), &self.hold.path)? {
            match scope.hold(name) {
                Err(Error::Missing) => {}
                held => return Err(held.err().unwrap_or(Error::Exists)),
            }
        }
        Ok(())
    }

    /// Opens the segment called `name`.
    pub fn open(scope: &Scope, name: &str) -> Result<Self> {
        let (file, hold) = scope.hold(name)?;
        let word = |index: usize| {
            let mut bytes = [0; 8];
            file.read_exact_at(&mut bytes, index as u64 * 8)
                .map_or(0, |()| u64::from_ne_bytes(bytes))
        };
        if word(MAGIC) != SIGNATURE {
            return Err(Error::Corrupt("the file is not a segment"));
        }
        if word(VERSION) != scope.version {
            return Err(Error::Version {
                creator: read_creator_name(&file),
                theirs: word(VERSION),
                ours: scope.version,
            });
        }
        Ok(Self { store: Arc::new(Store::open(file)?), hold })
    }

    /// What the creator wrote for joiners to read before they take a seat.
    pub fn label(&self) -> Result<Vec<u8>> {
        let [extent, size] =
            [LABEL, LABEL_SIZE].map(|index| self.store.control().words()[index].load(Relaxed));
        let (extent, mut label) = (self.store.map(extent)?, Vec::new());
        extent.read(8, (size as usize).min(extent.words().len() * 8 - 8), &mut label);
        Ok(label)
    }

    /// Another, independent hold on the same segment.
    pub fn try_clone(&self) -> Result<Self> {
        Self::held(self.store.clone(), self.hold.path.clone(), self.hold.is_in_own_folder)
    }

    fn held(store: Arc<Store>, path: PathBuf, is_in_own_folder: bool) -> Result<Self> {
        let hold = Hold::new(store.file(), path, is_in_own_folder)?;
        hold.locks.try_shared(HOLDING)?;
        Ok(Self { store, hold })
    }

    /// Frees the name for a successor. Those who hold the segment can go on using it.
    pub fn retire(&self) -> Result<()> {
        self.hold.remove()
    }

    /// Whether this process was forked from the one that holds the segment.
    pub fn is_inherited(&self) -> bool {
        self.hold.process != std::process::id()
    }

    /// A number that no other segment in its folder has while this one is held.
    pub fn identity(&self) -> u64 {
        self.hold.inode
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub(crate) fn locks(&self) -> &Locks {
        &self.hold.locks
    }
}
