//! The library with real processes, which are this program started again.

mod back_pressure;
mod cables;
mod chaos;
mod delivery;
mod garbage;
mod hosts;
mod life_and_death;
mod links;
mod loans;
#[cfg(feature = "zenoh")]
mod namespaces;
mod pacing;
mod peer;
mod rig;
mod saves;
mod site;
mod slow_readers;
mod spread;
mod steady;
mod time;
