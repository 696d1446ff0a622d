//! Everything in Pacer that concerns the wall clock. Knows nothing of HLA.

pub mod clock;
mod fraction;
pub mod governor;
pub mod histogram;
pub mod margin;
pub mod master;
pub mod overruns;
pub mod realtime;
pub mod schedule;
pub mod units;

/// The files that define what this crate keeps in shared memory, for the layout version.
#[doc(hidden)]
pub const LAYOUT_SOURCES: &[&str] = &[include_str!("histogram.rs"), include_str!("schedule.rs")];
