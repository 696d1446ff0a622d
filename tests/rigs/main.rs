//! Whole rigs, run by the `pacer` command in processes of their own.

mod bridges;
mod examples;
mod fmus;
mod hangup;
mod harness;
mod hosts;
#[cfg(feature = "zenoh")]
mod local_users;
mod losses;
mod mom;
mod observing;
mod operating;
mod public_foms;
mod recording;
mod running;
mod serving;
mod slow_readers;
mod unprivileged;
mod verdict;
