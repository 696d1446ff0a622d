//! Pacer's C API, `include/pacer.h`. It converts to and from [`pacer_rti`], and has no HLA logic.
//!
//! Every exported function trusts its caller in one thing: a pointer that is not null points at
//! what its type says, for as long as the call lasts. Everything else is checked.

#[macro_use]
mod tables;

mod arguments;
mod callback;
mod connection;
mod courier;
mod delivery;
mod federation;
#[cfg(test)]
mod header;
mod loans;
mod lock;
mod results;
mod sending;
mod services;
mod status;
mod types;

/// Tells the compiler that a branch is seldom taken.
#[cold]
#[inline(always)]
fn rarely() {}
