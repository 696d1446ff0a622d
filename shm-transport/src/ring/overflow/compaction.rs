//! Omits obsolete messages from an overflow queue.

use super::*;
use std::borrow::Cow;

/// Given one sender's messages in the order of sending, says for each whether a reader of kind
/// [`Skipping`](crate::ReaderKind::Skipping) can do without it.
pub type ObsoleteFilter = fn(messages: &[&[u8]]) -> Vec<bool>;

/// Merges `blocks`, oldest first, into one with only what the reader in `seat` still needs.
pub(super) fn compact_blocks(
    blocks: &[&Block],
    seat: usize,
    filter: ObsoleteFilter,
) -> Result<Block> {
    let records = list_records(blocks, seat)?;
    let is_fragment_pair = |first: &Record<'_>, second: &Record<'_>| {
        first.header & UNFINISHED != 0
            && second.header & CONTINUES != 0
            && first.end() == second.position
    };
    let groups = Vec::from_iter(records.chunk_by(is_fragment_pair));
    let messages = Vec::from_iter(groups.iter().map(|group| assemble_message(group)));
    let complete_messages = Vec::from_iter(messages.iter().filter_map(Option::as_deref));
    let mut obsolete_flags = filter(&complete_messages).into_iter();
    let skipped_count = blocks.iter().map(|block| block.skipped_count).fold(0, u64::saturating_add);
    let mut compacted = Block { runs: Vec::new(), skipped_count };
    for (group, message) in groups.iter().zip(&messages) {
        if message.is_some() && obsolete_flags.next() == Some(true) {
            compacted.skipped_count = compacted.skipped_count.saturating_add(1);
            continue;
        }
        for record in *group {
            compacted.begin_run(record.position, record.bytes.len(), record.is_addressed);
            compacted.runs.extend_from_slice(record.bytes);
        }
    }
    Ok(compacted)
}

/// The records that may be for the reader in `seat`. `is_addressed` is false for those whose
/// audience was stated before the queue began, so that only the reader knows it.
fn list_records<'a>(blocks: &[&'a Block], seat: usize) -> Result<Vec<Record<'a>>> {
    let mut records = Vec::new();
    let (mut is_addressed, mut previous_end) = (None, 0);
    for block in blocks {
        let mut cursor = RecordCursor::default();
        while !cursor.is_at_end(block) {
            let record = cursor.read_record(block)?;
            is_addressed =
                record.is_for(seat).or(is_addressed.filter(|_| record.position == previous_end));
            previous_end = record.end();
            if is_addressed != Some(false) {
                records.push(Record { is_addressed: is_addressed.is_some(), ..record });
            }
        }
    }
    Ok(records)
}

/// The message that `fragments` make up. None if it is incomplete, or may be for other readers.
fn assemble_message<'a>(fragments: &[Record<'a>]) -> Option<Cow<'a, [u8]>> {
    let (first, last) = (fragments.first()?, fragments.last()?);
    if !first.is_addressed || first.header & CONTINUES != 0 || last.header & UNFINISHED != 0 {
        return None;
    }
    let descriptor_size =
        if last.header & LOANED != 0 { crate::loan::Descriptor::BYTES } else { 0 };
    if let [record] = fragments {
        let size = record.content().len().checked_sub(descriptor_size)?;
        return Some(Cow::Borrowed(&record.content()[..size]));
    }
    let mut message = Vec::from_iter(fragments.iter().map(Record::content)).concat();
    message.truncate(message.len().checked_sub(descriptor_size)?);
    Some(Cow::Owned(message))
}
