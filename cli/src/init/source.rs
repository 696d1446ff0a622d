//! Where a Rust starter gets `pacer-rti`. A federate must match its RTI, so that is where this
//! program came from.

use std::path::Path;
use toml::{Table, Value};

/// The value of the dependency in a Cargo manifest.
pub fn dependency() -> String {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("federate");
    if let Some(source) = installed_source()
        && let Some((location, commit)) =
            source.strip_prefix("git+").and_then(|it| it.rsplit_once('#'))
    {
        // The query names a branch or tag, which the commit replaces.
        let url = location.split_once('?').map_or(location, |(url, _)| url);
        format!("{{ git = {}, rev = {} }}", Value::from(url), Value::from(commit))
    } else if let Some(path) = checkout.to_str().filter(|_| checkout.is_dir()) {
        format!("{{ path = {} }}", Value::from(path))
    } else {
        format!(
            "\"={}\"  # or {{ git = \"URL\" }}, or {{ path = \"pacer/federate\" }}",
            env!("CARGO_PKG_VERSION")
        )
    }
}

/// What `cargo install` has noted beside this program's folder, from an entry such as
/// `"pacer-cli 0.1.0 (git+URL#COMMIT)" = ["pacer"]`.
fn installed_source() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let notes = std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()?;
    let package = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let notes: Table = notes.parse().ok()?;
    let mut entries = notes.get("v1")?.as_table()?.keys();
    entries.find_map(|entry| Some(entry.strip_prefix(package)?.strip_suffix(')')?.to_owned()))
}
