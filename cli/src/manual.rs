//! `pacer completions` and `pacer man`.

use crate::exit::BadInput;
use crate::text::{print, printable};
use anyhow::{Context, Result};
use clap::{Command, CommandFactory, ValueHint};
use serde_json::json;
use std::path::PathBuf;

/// Print the script with which a shell completes pacer's commands.
#[derive(clap::Args)]
pub struct Completions {
    /// The shell that is to read it.
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(&self, json: bool) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut visible(), "pacer", &mut script);
        let script = String::from_utf8(script)?;
        if json { print(json!({ "script": script })) } else { print(script.trim_end()) }
    }
}

/// Write a man page for each command.
#[derive(clap::Args)]
pub struct Man {
    /// The folder to write to, such as ~/.local/share/man/man1. It is made if need be.
    #[arg(value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl Man {
    pub fn run(&self, json: bool) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(visible(), &self.folder))
            .with_context(|| BadInput(format!("cannot write to {:?}", self.folder)))?;
        let folder = self.folder.display().to_string();
        match json {
            true => print(json!({ "folder": folder })),
            false => print(format!("Wrote the man pages to {}.", printable(&folder))),
        }
    }
}

/// The command line without the commands that only a rig starts, which the shells would offer.
fn visible() -> Command {
    let all = crate::Cli::command();
    Command::new("pacer")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
        .subcommand_required(true)
}
