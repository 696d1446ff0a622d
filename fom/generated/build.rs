//! Generates code for the fixture, and for some of RPR's classes if the public FOMs are at hand.

use pacer_fom::codegen::build;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=PACER_TEST_FOMS");
    println!("cargo::rustc-check-cfg=cfg(public_foms)");
    if let Some(folder) = std::env::var_os("PACER_TEST_FOMS").map(PathBuf::from) {
        let classes =
            ["Aircraft", "AggregateEntity", "EnvironmentProcess", "RadioTransmitter", "WeaponFire"];
        build(&[folder.join("rpr2-merged/RPR_FOM_v2.0_1516-2010.xml")], &classes, "rpr.rs")?;
        println!("cargo::rustc-cfg=public_foms");
    }
    build(&["rover.xml"], &[], "rover.rs")
}
