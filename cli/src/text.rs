//! Text for the terminal.

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};
use nix::libc;
use nix::sys::stat::{FileStat, fstat};
use std::fmt::Display;
use std::io::Write;

/// Prints a line. A reader that has seen enough, as `head` does, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(cause) if is_stdout_closed(&cause) => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Whether a write to standard output failed because its pipe or its terminal was closed.
pub fn is_stdout_closed(error: &std::io::Error) -> bool {
    let is_device = |status: FileStat| status.st_mode & libc::S_IFMT == libc::S_IFCHR;
    error.kind() == std::io::ErrorKind::BrokenPipe
        || error.raw_os_error() == Some(libc::EIO) && fstat(std::io::stdout()).is_ok_and(is_device)
}

/// `value` as JSON on one line. JSON may hold DEL and the C1 controls as they are; this does not.
pub fn printable_json(value: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    let spell = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
    Ok(if json.contains(char::is_control) { json.chars().map(spell).collect() } else { json })
}

/// `text` with its control characters spelled out, so that a name cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}

/// A table without rules. Columns after the first `text_columns` hold figures and align right.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= text_columns {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// `1 slip`, `12,000 slips`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `1,234,567`.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}
