//! The services, with all federates on one thread and in plain memory.
#![allow(clippy::type_complexity, reason = "tables of cases read best with their types in place")]

mod exceptions;
mod federation;
mod memory;
mod objects;
mod ownership;
mod regions;
mod saves;
mod simulator;
mod support;
mod time;
