//! `pacer_rti._native`: converts between Python and the Rust API. It holds no HLA logic.
//!
//! Arguments are taken out of their Python objects before a federate is locked, and results and
//! callbacks are turned into Python objects afterwards. So a handler can call any service.

mod answers;
mod arguments;
mod callbacks;
mod connection;
mod courier;
mod exceptions;
mod federate;
mod frames;
mod handles;
mod loan;
mod lock;
mod message;
mod operator;
mod saved_messages;
mod sending;
mod services;
mod values;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    exceptions::add_to(module)?;
    handles::add_to(module)?;
    module.add_class::<connection::Connection>()?;
    module.add_class::<federate::Services>()?;
    module.add_class::<frames::Frame>()?;
    module.add_class::<frames::FrameLoop>()?;
    module.add_class::<loan::Loan>()?;
    module.add_class::<operator::Operator>()?;
    module.add_class::<message::Delivery>()?;
    module.add_class::<message::Interaction>()?;
    module.add_class::<message::Reflection>()?;
    module.add_class::<message::Removal>()
}
