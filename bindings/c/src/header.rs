//! Makes `pacer.h`, and checks that the committed one is current.

use crate::{callback, federation, loans, services, status, types};
use std::path::Path;

/// The statuses: Pacer's own, then the standard's exceptions.
fn statuses() -> String {
    let variants = status::names()
        .map(|name| format!("Pacer{},", name.replace("RTIi", "RtiI").replace("HLAs", "HlaS")));
    format!(
        "/// What became of a call. From PACER_INVALID_ARGUMENT on, it failed; after that one come\n\
         /// the standard's exceptions.\n\
         #[repr(C)] pub enum Status {{ {} }}",
        variants.collect::<String>()
    )
}

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let tables = tempfile::NamedTempFile::with_suffix(".rs").unwrap();
    let declarations = [
        &statuses(),
        types::HANDLES,
        types::LISTS,
        types::ENUMERATIONS,
        callback::kind::ENUMERATIONS,
        federation::FUNCTIONS,
        federation::membership::FUNCTIONS,
        services::FUNCTIONS,
        loans::FUNCTIONS,
    ];
    std::fs::write(&tables, declarations.join("\n")).unwrap();

    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut header = Vec::new();
    let sources = builder.with_src(root.join("src/lib.rs")).with_src(&tables);
    sources.generate().unwrap().write(&mut header);

    let path = root.join("include/pacer.h");
    if std::env::var_os("PACER_WRITE_HEADER").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    let is_current = std::fs::read(path).unwrap() == header;
    assert!(is_current, "pacer.h is out of date; run PACER_WRITE_HEADER=1 cargo test -p pacer-c");
}
