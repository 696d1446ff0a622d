//! Mapped memory, and the extents of a segment's file.

use crate::layout::{CONTROL_BYTES, END, HOSTS};
use crate::{Error, Hosts, Result};
use memmap2::{Advice, MmapOptions, MmapRaw};
use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, fallocate};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
pub use std::sync::atomic::{AtomicU64, fence};

/// Extents start and end on this boundary, the largest page size in use.
const ALIGNMENT: usize = 64 << 10;

/// Memory that other processes may change at any moment. It is therefore only reached through
/// atomics, or copied, except for the buffers of `loan`.
#[derive(Clone)]
pub struct Region {
    /// The mapping's start and size, which are kept here to save a cache miss on each access.
    start: *mut u8,
    len: usize,
    mapping: Arc<MmapRaw>,
}

// SAFETY: `start` is the pointer of `mapping`, which can itself be sent and shared.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// The region as words.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`; atomics allow any
        // content and any concurrent change.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len / 8) }
    }

    #[inline]
    fn span(&self, at: usize, len: usize) -> *mut u8 {
        assert!(at <= self.len && len <= self.len - at, "access outside the region");
        self.start.wrapping_add(at)
    }

    /// The `len` bytes at offset `at`.
    #[inline]
    pub(crate) fn bytes(&self, at: usize, len: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.span(at, len), len)
    }

    /// Copies `bytes` to byte offset `at`.
    #[inline]
    pub(crate) fn write(&self, at: usize, bytes: &[u8]) {
        // SAFETY: `span` checks the bounds, and private memory cannot overlap the mapping.
        unsafe { self.span(at, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Appends the `len` bytes at offset `at` to `into`.
    #[inline]
    pub(crate) fn read(&self, at: usize, len: usize, into: &mut Vec<u8>) {
        let from = self.span(at, len);
        into.reserve(len);
        // SAFETY: `span` checks the source and `reserve` the target, which the copy initializes.
        // A racing writer can only change which bytes arrive, and callers validate after copying.
        unsafe {
            into.as_mut_ptr().add(into.len()).copy_from_nonoverlapping(from, len);
            into.set_len(into.len() + len);
        }
    }

    /// Starts to fetch the cache line at offset `at`, to read it or to own it for a write.
    #[inline]
    pub(crate) fn prefetch<const TO_WRITE: bool>(&self, at: usize) {
        macro_rules! hint {
            ($instruction:literal) => {
                // SAFETY: a prefetch changes nothing and cannot fault, whatever the address.
                unsafe {
                    std::arch::asm!($instruction, in(reg) self.start.wrapping_add(at), options(readonly, nostack, preserves_flags))
                }
            };
        }
        #[cfg(target_arch = "x86_64")]
        if TO_WRITE {
            hint!("prefetchw [{}]")
        } else {
            hint!("prefetcht0 [{}]")
        }
        #[cfg(target_arch = "aarch64")]
        if TO_WRITE { hint!("prfm pstl1keep, [{}]") } else { hint!("prfm pldl1keep, [{}]") }
    }

    /// Sleeps while the low half of word `index` is `expected`, at most until `until_ns` on the
    /// monotonic clock. False if a signal interrupted it.
    pub(crate) fn wait(&self, index: usize, expected: u32, until_ns: u64) -> bool {
        let until = nix::sys::time::TimeSpec::from(std::time::Duration::from_nanos(until_ns));
        let (operation, any) = (libc::FUTEX_WAIT_BITSET, libc::FUTEX_BITSET_MATCH_ANY);
        let word = self.futex(index);
        // SAFETY: the word and the timespec outlive the call, and the kernel only reads them.
        let result = unsafe {
            libc::syscall(libc::SYS_futex, word, operation, expected, until.as_ref(), 0usize, any)
        };
        Errno::result(result) != Err(Errno::EINTR)
    }

    /// Wakes whoever sleeps on word `index`.
    pub(crate) fn wake(&self, index: usize) {
        // SAFETY: the kernel uses the address only as a key.
        unsafe { libc::syscall(libc::SYS_futex, self.futex(index), libc::FUTEX_WAKE, i32::MAX) };
    }

    fn futex(&self, index: usize) -> *mut u8 {
        self.span(index * 8 + if cfg!(target_endian = "big") { 4 } else { 0 }, 4)
    }
}

/// A segment's file: its control area, and extents that each start with their own length.
pub struct Store {
    file: File,
    control: Region,
    hosts: Hosts,
}

impl Store {
    /// Gives an empty file its control area.
    pub(crate) fn format(file: File, hosts: Hosts) -> Result<Self> {
        back(&file, 0, CONTROL_BYTES)?;
        let store = Self { hosts, ..Self::open(file)? };
        store.control.words()[HOSTS].store(hosts.to_word(), Relaxed);
        store.control.words()[END].store(CONTROL_BYTES.next_multiple_of(ALIGNMENT) as u64, Relaxed);
        Ok(store)
    }

    pub(crate) fn open(file: File) -> Result<Self> {
        let control = map(&file, 0, CONTROL_BYTES)?;
        let hosts = Hosts::from_word(control.words()[HOSTS].load(Relaxed));
        Ok(Self { file, control, hosts })
    }

    #[inline]
    pub(crate) fn hosts(&self) -> Hosts {
        self.hosts
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    #[inline]
    pub(crate) fn control(&self) -> &Region {
        &self.control
    }

    /// Sets aside the offset of an extent of `len` bytes. It takes no memory until `create`.
    pub(crate) fn reserve(&self, len: usize) -> u64 {
        self.control.words()[END].fetch_add(len.next_multiple_of(ALIGNMENT) as u64, Relaxed)
    }

    /// Allocates a reserved extent, and maps it.
    pub(crate) fn create(&self, offset: u64, len: usize) -> Result<Region> {
        self.allocate(offset, len)?;
        map(&self.file, offset, len.next_multiple_of(ALIGNMENT))
    }

    /// Backs a reserved extent with zeroed memory, so that touching it cannot raise SIGBUS.
    pub(crate) fn allocate(&self, offset: u64, len: usize) -> Result<()> {
        let len = len.next_multiple_of(ALIGNMENT);
        // The length goes first, so that others can release what a dying creator leaves.
        let written = self.file.write_all_at(&(len as u64).to_ne_bytes(), offset);
        back(&self.file, offset, len).inspect_err(|_| self.release(offset))?;
        Ok(written?)
    }

    /// The free space of the file system. One without a size limit has as much as the RAM.
    pub(crate) fn get_free_bytes(&self) -> u64 {
        match nix::sys::statvfs::fstatvfs(&self.file) {
            Ok(status) if status.blocks() > 0 => status.blocks_available() * status.fragment_size(),
            _ => nix::sys::sysinfo::sysinfo().map_or(0, |system| system.ram_total()),
        }
    }

    /// Copies `bytes` to byte `index` of an extent without mapping it.
    pub(crate) fn write_bytes(&self, offset: u64, index: usize, bytes: &[u8]) -> Result<()> {
        Ok(self.file.write_all_at(bytes, offset + index as u64)?)
    }

    /// Fills `bytes` from byte `index` of an extent without mapping it.
    pub(crate) fn read_bytes(&self, offset: u64, index: usize, bytes: &mut [u8]) {
        _ = self.file.read_exact_at(bytes, offset.wrapping_add(index as u64));
    }

    pub(crate) fn map(&self, offset: u64) -> Result<Region> {
        map(&self.file, offset, self.peek(offset, 0) as usize)
    }

    /// Faults every page of `region` in now, so that no frame has to. Past the first `written`
    /// bytes that is done for reading, which maps many pages a fault.
    pub(crate) fn prefault(region: &Region, written: usize) {
        let mapping = &region.mapping;
        let advised = mapping.advise_range(Advice::PopulateWrite, 0, written.min(region.len));
        if advised.and_then(|()| mapping.advise(Advice::PopulateRead)).is_err() {
            // Kernels before 5.14 lack that advice.
            region.words().iter().step_by(512).for_each(|word| _ = word.fetch_add(0, Relaxed));
        }
    }

    /// Copies words of an extent without mapping it. A released extent reads as zeros.
    pub(crate) fn peek_many(&self, offset: u64, index: usize, count: usize) -> Vec<u64> {
        let mut bytes = vec![0; count * 8];
        self.read_bytes(offset, index * 8, &mut bytes);
        bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()
    }

    pub(crate) fn peek(&self, offset: u64, index: usize) -> u64 {
        self.peek_many(offset, index, 1)[0]
    }

    /// Returns an extent's memory to the system. Releasing it twice is harmless.
    pub(crate) fn release(&self, offset: u64) {
        self.punch(offset, self.peek(offset, 0));
    }

    /// Maps and prefaults an extent that may be released at any moment. None if it was.
    pub(crate) fn map_early(&self, offset: u64, written: usize) -> Option<Region> {
        let region = self.map(offset).ok()?;
        Self::prefault(&region, written);
        (!self.release_again(offset, &region)).then_some(region)
    }

    /// If the extent that `region` maps was released, frees the pages that were faulted in since,
    /// and returns true.
    pub(crate) fn release_again(&self, offset: u64, region: &Region) -> bool {
        let is_released = self.peek(offset, 0) == 0;
        if is_released {
            self.punch(offset, region.len as u64);
        }
        is_released
    }

    fn punch(&self, offset: u64, len: u64) {
        let punch = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        _ = fallocate(&self.file, punch, offset as i64, len as i64);
    }
}

fn back(file: &File, offset: u64, len: usize) -> Result<()> {
    loop {
        return match fallocate(file, FallocateFlags::empty(), offset as i64, len as i64) {
            Err(Errno::EINTR) => continue,
            Err(Errno::ENOSPC | Errno::ENOMEM) => Err(Error::NoSpace(len)),
            other => Ok(other?),
        };
    }
}

fn map(file: &File, offset: u64, len: usize) -> Result<Region> {
    let fits = offset.saturating_add(len as u64) <= file.metadata()?.len();
    if !fits || len < ALIGNMENT || !offset.is_multiple_of(ALIGNMENT as u64) {
        return Err(Error::Corrupt("an extent lies outside the file"));
    }
    let mapping = Arc::new(MmapOptions::new().offset(offset).len(len).map_raw(file)?);
    Ok(Region { start: mapping.as_mut_ptr(), len, mapping })
}
