//! What the tools that look into a federation share: joining as an observer, and its events.

mod event;
mod names;
mod tap;

pub use event::{EVENTS_TOPIC, Event, Message, Order, Transportation, number};
pub use names::Names;
pub use tap::{Seen, Tap};

use crate::exit::BadInput;
use crate::text::printable;
use anyhow::Result;
use pacer_rti::{Exception, Federate, Joining, Role, Rti};
use std::time::Duration;

/// The federation that a tool looks into.
#[derive(clap::Args)]
pub struct Target {
    /// The federation's name.
    federation: String,
    /// Wait for the federation to be created.
    #[arg(long)]
    wait: bool,
}

impl Target {
    /// Joins as an observer.
    pub fn join(&self, tool: &str) -> Result<Federate> {
        let rti = Rti::connect()?;
        loop {
            match join(&rti, &self.federation, tool) {
                Err(error) if error.exception() == Exception::FederationExecutionDoesNotExist => {
                    if !self.wait {
                        return Err(missing(&rti, &self.federation)?.into());
                    }
                    std::thread::sleep(Duration::from_millis(10));
                }
                joined => return Ok(joined?),
            }
        }
    }
}

/// Joins as an observer that is named after `tool` and this process.
pub fn join(rti: &Rti, federation: &str, tool: &str) -> pacer_rti::Result<Federate> {
    join_with_role(rti, federation, tool, Role::Observer)
}

/// As [`join`], with either of the observers' roles.
pub fn join_with_role(
    rti: &Rti,
    federation: &str,
    tool: &str,
    role: Role,
) -> pacer_rti::Result<Federate> {
    let joining = Joining {
        name: Some(format!("pacer-{tool}-{}", std::process::id())),
        federate_type: format!("pacer {tool}"),
        role,
        ..Joining::default()
    };
    match rti.join_federation_execution_with(federation, joining.clone()) {
        // A process on another host, or in another container, can have the same id.
        Err(error) if error.exception() == Exception::FederateNameAlreadyInUse => {
            rti.join_federation_execution_with(federation, Joining { name: None, ..joining })
        }
        joined => joined,
    }
}

/// Whether a recorder or `pacer watch` is joined. Without one, nobody reads [`EVENTS_TOPIC`].
pub fn has_event_observer(federate: &Federate) -> bool {
    has_recorder(federate) || federate.members().any(|member| member.federate_type == "pacer watch")
}

/// Whether `pacer record` or the recorder of `pacer run --record` is joined.
pub fn has_recorder(federate: &Federate) -> bool {
    federate.members().any(|member| member.federate_type == "pacer record")
}

/// The error for a federation that is not there, which names those that are.
pub fn missing(rti: &Rti, federation: &str) -> Result<BadInput> {
    let running = rti.list_federation_executions()?;
    let names = Vec::from_iter(running.iter().map(|(name, _)| format!("{name:?}")));
    let others = if names.is_empty() { "none".into() } else { names.join(", ") };
    Ok(BadInput(format!("there is no federation {federation:?} (running: {others})")))
}

/// A mistake in the call or in a file, with any users' text in it made safe for the terminal.
pub fn bad(cause: impl std::fmt::Display) -> anyhow::Error {
    BadInput(printable(&cause.to_string())).into()
}

/// A class's name without its root.
pub fn class_name(full: &str) -> &str {
    full.split_once('.').map_or(full, |(_, rest)| rest)
}
