//! `pacer fom`: checks and shows object models, and encodes their values.

mod check;
mod outline;
mod show;

use crate::exit::BadInput;
use crate::text::{print, printable_json};
use anyhow::Result;
use pacer_fom::ObjectModel;
use serde_json::{Value, json};
use std::{fmt::Display, path::PathBuf};

/// Check and show object models, encode their values, and generate Rust from them.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Merge modules, and report their conflicts, warnings and size.
    Check {
        /// A federate's SOM, to check against the FOM and the other SOMs. Repeat it for each.
        #[arg(long, value_name = "FILE")]
        som: Vec<PathBuf>,
        #[command(flatten)]
        modules: Modules,
    },
    /// Print the class trees and tables, one class with all that it inherits, or a type's layout.
    Show {
        #[command(flatten)]
        selection: show::Selection,
        #[command(flatten)]
        modules: Modules,
    },
    /// Print the bytes of a value, in hex.
    Encode {
        /// The data type.
        #[arg(long = "type", value_name = "TYPE")]
        data_type: String,
        /// The value: records are objects, arrays lists, enumerators names.
        #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
        value: String,
        /// The modules, in order. The standard data types need none.
        files: Vec<PathBuf>,
    },
    /// Print the value of some bytes, as JSON.
    Decode {
        /// The data type.
        #[arg(long = "type", value_name = "TYPE")]
        data_type: String,
        /// The bytes, with or without spaces.
        #[arg(long)]
        hex: String,
        /// The modules, in order. The standard data types need none.
        files: Vec<PathBuf>,
    },
    /// Generate typed Rust structs and handles.
    Codegen {
        /// An object or interaction class. Repeat it for each; the default is all.
        #[arg(long)]
        class: Vec<String>,
        /// Write this file instead of standard output.
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        modules: Modules,
    },
}

#[derive(clap::Args)]
struct Modules {
    /// The modules, in order: XML of IEEE 1516-2000, -2010 or -2025, or HLA 1.3 .fed files.
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

/// Runs one subcommand.
pub fn run(args: &Args, json: bool) -> Result<()> {
    match &args.command {
        Command::Check { som, modules } => check::run(&load(&modules.files)?, som, json),
        Command::Show { selection, modules } => show::run(&load(&modules.files)?, selection, json),
        Command::Encode { data_type, value, files } => {
            let codec = load(files)?.codec_named(data_type).map_err(bad)?;
            let hint =
                "a string or an enumerator needs double quotes inside the shell's: '\"Name\"'";
            let value: Value = serde_json::from_str(value)
                .map_err(|cause| bad(format!("--value is not JSON: {cause}; {hint}")))?;
            let bytes = codec.encode(&value).map_err(bad)?;
            let hex = hex::encode(&bytes);
            print(if json { json!({"hex": hex, "bytes": bytes.len()}).to_string() } else { hex })
        }
        Command::Decode { data_type, hex, files } => {
            let codec = load(files)?.codec_named(data_type).map_err(bad)?;
            let words = hex.split(|it: char| it.is_whitespace() || matches!(it, ':' | ','));
            let digits: String = words.map(|it| it.trim_start_matches("0x")).collect();
            let bytes = hex::decode(digits).map_err(|cause| bad(format!("--hex: {cause}")))?;
            print(printable_json(&codec.decode(&bytes).map_err(bad)?)?)
        }
        Command::Codegen { class, output, modules } => {
            let classes: Vec<_> = class.iter().map(String::as_str).collect();
            let code =
                pacer_fom::codegen::generate(&load(&modules.files)?, &classes).map_err(bad)?;
            let Some(path) = output else {
                return if json { print(json!({"code": code})) } else { print(code.trim_end()) };
            };
            let same_file = |it: &PathBuf| it.canonicalize().ok() == path.canonicalize().ok();
            if modules.files.iter().any(same_file) {
                return Err(bad(format!("--output would overwrite the module {}", path.display())));
            }
            std::fs::write(path, code)
                .map_err(|cause| bad(format!("cannot write {}: {cause}", path.display())))?;
            if json { print(json!({"output": path.display().to_string()})) } else { Ok(()) }
        }
    }
}

fn load(files: &[PathBuf]) -> Result<ObjectModel> {
    ObjectModel::read(files).map_err(bad)
}

fn bad(cause: impl Display) -> anyhow::Error {
    BadInput(cause.to_string()).into()
}
