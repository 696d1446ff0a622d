//! Names the shared library, or a program would record the path that it was linked by.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpacer.so");
}
