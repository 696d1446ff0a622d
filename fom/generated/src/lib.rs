//! Generated code, as a federate includes it.

/// The classes of the tests' own FOM.
pub mod rover {
    include!(concat!(env!("OUT_DIR"), "/rover.rs"));
}

/// Some classes of the RPR FOM.
#[cfg(public_foms)]
pub mod rpr {
    include!(concat!(env!("OUT_DIR"), "/rpr.rs"));
}
