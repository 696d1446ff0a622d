//! Tests of the crate's public interface.

mod histogram;
mod host;
mod master;
mod units;
