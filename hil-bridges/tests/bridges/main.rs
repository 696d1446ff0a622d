//! The bridges against real sockets, pseudo-terminals and other people's implementations.

mod custom;
mod dbc;
mod fixture;
mod flightgear;
mod kernel;
mod layout;
mod lines;
mod mapping;
mod modbus;
mod modbus_responses;
mod safety;
mod serial;
mod support;
mod udp;
mod udp_senders;

#[global_allocator]
static ALLOCATOR: assert_no_alloc::AllocDisabler = assert_no_alloc::AllocDisabler;
