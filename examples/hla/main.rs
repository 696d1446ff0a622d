//! Six small federations, each with a rig file in `configs/examples`:
//!
//! ```text
//! cargo run -- run configs/examples/events.toml
//! ```
//!
//! Every federate is a function of this one program. Logical time is in milliseconds.

mod activity_scan;
mod common;
mod events;
mod hand_over;
mod late_arriver;
mod logger;
mod optimistic;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref().unwrap_or_default() {
        "events/tank" => events::tank(),
        "events/operator" => events::operator(),
        "optimistic/bank" => optimistic::bank(),
        "optimistic/optimist" => optimistic::optimist(),
        "optimistic/twin" => optimistic::twin(),
        "activity-scan/gate" => activity_scan::gate(),
        "activity-scan/crane" => activity_scan::crane(),
        "hand-over/model" => hand_over::model(),
        "hand-over/stand-in" => hand_over::stand_in(),
        "hand-over/tower" => hand_over::tower(),
        "late-arriver/aircraft" => late_arriver::aircraft(),
        "late-arriver/radar" => late_arriver::radar(),
        "logger/aircraft" => logger::aircraft(),
        "logger/logger" => logger::logger(),
        _ => bail!("start a rig of configs/examples with `pacer run`"),
    }
}
