//! The `pacer` command, as users call it.

mod bench;
mod check;
mod doctor;
mod fom;
mod installed;

use std::process::{Command, Output};

/// Runs `pacer` to its end, or for a minute.
fn pacer(arguments: &[&str]) -> Output {
    let program = env!("CARGO_BIN_EXE_pacer");
    Command::new("timeout").args(["60", program]).args(arguments).output().unwrap()
}

#[test]
fn an_error_that_nobody_reads_still_gives_its_exit_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut check = Command::new(env!("CARGO_BIN_EXE_pacer"));
    let status = check.args(["check", "absent.toml"]).stderr(writer).status().unwrap();
    assert_eq!(status.code(), Some(2));
}
