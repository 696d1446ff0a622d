//! What `memory.rs` offers, on loom's atomics, so that a model checker can run the rest unchanged.
//!
//! Bytes are copied word by word with relaxed ordering, so loom can tear them. Mapping an extent
//! that was released fails, and one that is already mapped reads as zeros.

use crate::layout::{CONTROL_BYTES, END};
use crate::{Error, Result};
pub use loom::sync::atomic::{AtomicU64, fence};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

/// Words that threads share.
#[derive(Clone)]
pub struct Region(Arc<[AtomicU64]>);

impl Region {
    pub(crate) fn prefetch<const TO_WRITE: bool>(&self, _: usize) {}

    fn new(len: usize, first: u64) -> Self {
        Self((0..len / 8).map(|at| AtomicU64::new(if at == 0 { first } else { 0 })).collect())
    }

    /// The region as words.
    pub fn words(&self) -> &[AtomicU64] {
        &self.0
    }

    fn span(&self, at: usize, len: usize) -> &[AtomicU64] {
        assert!(at.is_multiple_of(8), "content starts on a word");
        &self.0[at / 8..][..len.div_ceil(8)]
    }

    pub(crate) fn write(&self, at: usize, bytes: &[u8]) {
        for (word, part) in self.span(at, bytes.len()).iter().zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..part.len()].copy_from_slice(part);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
    }

    pub(crate) fn read(&self, at: usize, len: usize, into: &mut Vec<u8>) {
        let words = self.span(at, len).iter();
        into.extend(words.flat_map(|word| word.load(Relaxed).to_ne_bytes()).take(len));
    }

    pub(crate) fn wait(&self, _index: usize, _expected: u32, _until_ns: u64) -> bool {
        loom::thread::yield_now();
        true
    }

    pub(crate) fn wake(&self, _index: usize) {}
}

/// A control area, and extents that each start with their own length.
pub struct Store {
    control: Region,
    alignment: usize,
    /// Loom does not see this lock, so it orders nothing.
    extents: Mutex<BTreeMap<u64, Region>>,
}

impl Store {
    /// A store whose extents are multiples of `alignment`, which decides how soon the log jumps.
    pub fn in_memory(alignment: usize) -> Self {
        let control = Region::new(CONTROL_BYTES, 0);
        control.words()[END].store(CONTROL_BYTES as u64, Relaxed);
        Self { control, alignment, extents: Mutex::default() }
    }

    /// How many extents take memory.
    pub fn extents(&self) -> usize {
        self.table().len()
    }

    fn table(&self) -> std::sync::MutexGuard<'_, BTreeMap<u64, Region>> {
        self.extents.lock().expect("no thread panics with the table")
    }

    pub(crate) fn hosts(&self) -> crate::Hosts {
        crate::Hosts::ALONE
    }

    pub(crate) fn control(&self) -> &Region {
        &self.control
    }

    pub(crate) fn reserve(&self, len: usize) -> u64 {
        // A ticket's low bits are flags.
        let len = len.next_multiple_of(self.alignment.max(16));
        self.control.words()[END].fetch_add(len as u64, Relaxed)
    }

    pub(crate) fn create(&self, offset: u64, len: usize) -> Result<Region> {
        let len = len.next_multiple_of(self.alignment);
        let region = Region::new(len, len as u64);
        self.table().insert(offset, region.clone());
        Ok(region)
    }

    pub(crate) fn allocate(&self, offset: u64, len: usize) -> Result<()> {
        self.create(offset, len).map(drop)
    }

    pub(crate) fn get_free_bytes(&self) -> u64 {
        u64::MAX
    }

    pub(crate) fn write_bytes(&self, offset: u64, index: usize, bytes: &[u8]) -> Result<()> {
        self.map(offset).map(|region| region.write(index, bytes))
    }

    pub(crate) fn read_bytes(&self, offset: u64, index: usize, bytes: &mut [u8]) {
        let words = self.peek_many(offset, index / 8, bytes.len() / 8);
        bytes.copy_from_slice(&Vec::from_iter(words.into_iter().flat_map(u64::to_ne_bytes)));
    }

    pub(crate) fn release_again(&self, offset: u64, _region: &Region) -> bool {
        self.peek(offset, 0) == 0
    }

    pub(crate) fn map(&self, offset: u64) -> Result<Region> {
        let region = self.table().get(&offset).cloned();
        // The load lets loom put a release on either side of this.
        region
            .filter(|region| region.words()[0].load(Relaxed) != 0)
            .ok_or(Error::Corrupt("an extent lies outside the file"))
    }

    pub(crate) fn map_early(&self, offset: u64, _written: usize) -> Option<Region> {
        self.map(offset).ok()
    }

    pub(crate) fn prefault(_region: &Region, _written: usize) {}

    pub(crate) fn peek_many(&self, offset: u64, index: usize, count: usize) -> Vec<u64> {
        let region = self.table().get(&offset).cloned();
        let word =
            |at: usize| region.as_ref().map_or(0, |region| region.0[index + at].load(Relaxed));
        (0..count).map(word).collect()
    }

    pub(crate) fn peek(&self, offset: u64, index: usize) -> u64 {
        self.peek_many(offset, index, 1)[0]
    }

    pub(crate) fn release(&self, offset: u64) {
        let region = self.table().remove(&offset);
        region.iter().flat_map(Region::words).for_each(|word| _ = word.swap(0, SeqCst));
    }
}
