//! `pacer init`: writes a starter rig.

mod source;

use crate::exit::BadInput;
use crate::text::printable;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

/// Write a starter rig that runs as it is. No file is overwritten.
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to. It is made if need be.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Add the source of a federate in this language.
    #[arg(long)]
    lang: Option<Language>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    C,
    Cpp,
    Rust,
    Python,
}

/// What a language adds to the starter: the `plant` federate's keys, and its files.
struct Plant {
    keys: &'static str,
    files: Vec<(&'static str, String)>,
}

const CMAKE_KEYS: &str = r#"command = ["build/plant"]  # cmake -B build && cmake --build build"#;

/// The Python plant reads its command as a signal, and the controller's stand-in sends none.
const PYTHON_LIMITS: &str = "
# A signal that is read and never written fails the run. Remove this once a controller writes it.
[limits]
allow_unwritten = [\"Servo/left/Command\"]
";

fn plant(language: Option<Language>) -> Plant {
    match language {
        None => Plant {
            keys: r#"command = ["pacer", "load", "--class", "Servo", "--attribute", "Angle", "--work", "100us"]"#,
            files: Vec::new(),
        },
        Some(Language::C) => Plant {
            keys: CMAKE_KEYS,
            files: vec![
                ("CMakeLists.txt", include_str!("c/CMakeLists.txt").into()),
                ("plant.c", include_str!("c/plant.c").into()),
            ],
        },
        Some(Language::Cpp) => Plant {
            keys: CMAKE_KEYS,
            files: vec![
                ("CMakeLists.txt", include_str!("cpp/CMakeLists.txt").into()),
                ("plant.cpp", include_str!("cpp/plant.cpp").into()),
            ],
        },
        Some(Language::Python) => Plant {
            keys: r#"command = ["python3", "plant.py"]"#,
            files: vec![
                ("plant.py", include_str!("python/plant.py").into()),
                ("test_rig.py", include_str!("python/test_rig.py").into()),
            ],
        },
        Some(Language::Rust) => Plant {
            keys: "command = [\"cargo\", \"run\", \"--release\"]\n\
                   join_timeout = \"10min\"    # the first start builds it",
            files: vec![
                (
                    "Cargo.toml",
                    include_str!("rust/manifest.toml").replace("PACER_RTI", &source::dependency()),
                ),
                ("src/main.rs", include_str!("rust/main.rs").into()),
            ],
        },
    }
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let plant = plant(args.lang);
    let mut rig = include_str!("rig.toml").replace("# PLANT", plant.keys);
    if matches!(args.lang, Some(Language::Python)) {
        rig.push_str(PYTHON_LIMITS);
    }
    let files = [("rig.toml", rig), ("servo.xml", include_str!("servo.xml").into())];
    let files = files.into_iter().chain(plant.files);
    let files = Vec::from_iter(files.map(|(name, text)| (args.folder.join(name), text)));
    for (path, _) in &files {
        let cause = format!("{path:?} exists, so nothing was written; name another folder");
        ensure!(path.symlink_metadata().is_err(), BadInput(cause));
    }
    for (path, text) in &files {
        let write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(path)?.write_all(text.as_bytes())
        };
        write().with_context(|| BadInput(format!("cannot write {path:?}")))?;
    }
    let paths = Vec::from_iter(files.iter().map(|(path, _)| path.display().to_string()));
    let quoted = |path: &str| printable(&shlex::try_quote(path).unwrap_or_default());
    let build = match args.lang {
        Some(Language::C | Language::Cpp) => {
            format!(
                "(cd {} && cmake -B build && cmake --build build)\n    ",
                quoted(&args.folder.display().to_string())
            )
        }
        _ => String::new(),
    };
    let text = match json {
        true => json!({ "files": paths }).to_string(),
        false => format!(
            "Wrote {}. Try it:\n\n    {build}pacer run {} --for 5s",
            printable(&paths.join(", ")),
            quoted(&paths[0])
        ),
    };
    crate::text::print(text)
}
