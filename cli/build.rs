//! Compiles the one function that must be written in C.

fn main() {
    println!("cargo::rerun-if-changed=src/fmu/logger.c");
    cc::Build::new().file("src/fmu/logger.c").warnings_into_errors(true).compile("fmi2_logger");
}
