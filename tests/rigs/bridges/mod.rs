//! Bridges in whole rigs, with the test as their device.

mod checking;
mod commands;
mod custom;
mod dependencies;
pub mod device;
mod examples;
mod failures;
mod operating;
mod records;
mod signals;
