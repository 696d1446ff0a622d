//! The `[[bridge]]` and `[[path]]` tables of a rig file, as written. `docs/bridges.md` describes
//! each key; [`Mapping::compile`](crate::Mapping::compile) checks them.

use crate::error::{Result, refuse};
use crate::layout::{Algorithm, ByteOrder};
use crate::{Interval, Signal};
use serde::Deserialize;
use std::path::PathBuf;
use toml::Spanned;

/// A key that may be absent, with its place in the file.
pub type Key<T> = Option<Spanned<T>>;

/// A key's value, without its place.
pub fn value<T: Clone>(key: &Key<T>) -> Option<T> {
    key.as_ref().map(|key| key.get_ref().clone())
}

/// Declares a table whose optional keys can be checked against those that apply in its place.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $always:ident: $kind:ty,)* }
     optional { $($key:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[allow(missing_docs)]
        pub struct $name {
            $($(#[$meta])* pub $always: $kind,)*
            $(pub $key: Key<$type>,)*
        }

        impl $name {
            /// Refuses any optional key outside `lists`, which hold names parted by spaces.
            pub(crate) fn allow_only(&self, lists: &[&str], place: &str) -> Result<()> {
                $(if let Some(key) = &self.$key {
                    let name = stringify!($key).trim_start_matches("r#");
                    if !lists.iter().flat_map(|list| list.split(' ')).any(|known| known == name) {
                        refuse!(key.span(), "`{name}` has no meaning for {place}");
                    }
                })*
                Ok(())
            }
        }
    };
}

/// Declares the words that a key may be set to.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $word:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[allow(missing_docs)]
        pub enum $name { $($(#[$meta])* $word),* }
    )*};
}

table! {
    /// `[[bridge]]`: one device.
    BridgeTable {
        name: Spanned<String>,
        kind: Spanned<Kind>,
        #[serde(default)] input: Vec<Spanned<FieldTable>>,
        #[serde(default)] output: Vec<Spanned<FieldTable>>,
        #[serde(default)] message: Vec<Spanned<MessageTable>>,
    }
    optional {
        step: Interval, timeout: Interval, wait: Interval,
        rearm: Rearm, on_freeze: OnFreeze, display: bool, optional: bool,
        depends_on: Vec<Spanned<String>>, accept_replay: bool,
        host: String, cpu: usize, priority: u8, on_loss: OnLoss, command: Vec<String>,
        byte_order: ByteOrder, id_at: u16, id_type: Type,
        listen: String, send_to: String, accept_from: Vec<Spanned<String>>, connect: String,
        device: PathBuf, baud: u32, data_bits: u8, parity: Parity, stop_bits: u8,
        framing: Framing, sync: Vec<u8>, separator: char, decimals: u8,
        interface: String, dbc: PathBuf, fd: bool,
        unit: u8,
        options: toml::Table,
    }
}

table! {
    /// `[[bridge.message]]`: one of a device's several frames.
    MessageTable {
        #[serde(default)] input: Vec<Spanned<FieldTable>>,
        #[serde(default)] output: Vec<Spanned<FieldTable>>,
    }
    optional {
        name: String, step: Interval, timeout: Interval,
        id: u32, extended: bool, length: u16, prefix: String, unit: u8,
    }
}

table! {
    /// An `input` or `output`: one field of a frame.
    FieldTable {}
    optional {
        signal: Signal, constant: f64, counter: bool, checksum: Algorithm, over: [u16; 2],
        at: u16, r#type: Type, bit: u8, bits: u8, byte_order: ByteOrder,
        column: u8, field: String, table: Registers, address: u16,
        axis: String, button: String, dead_zone: f64, calibration: [i32; 3],
        scale: f64, offset: f64, min: f64, max: f64,
        send: Publish, acquire: bool, interlock: f64,
        safe: SafeValue, initial: f64, ramp: f64, max_rate: MaxRate,
    }
}

/// `[[path]]`: a way from a device input to a device output whose delay matters.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct PathTable {
    pub name: Key<String>,
    pub from: Spanned<Signal>,
    #[serde(default)]
    pub via: Vec<Spanned<String>>,
    pub to: Spanned<Signal>,
    pub max_delay: Key<Interval>,
}

words! {
    /// The driver of a bridge.
    Kind { Udp, Serial, Can, Modbus, Joystick, Flightgear, Custom }
    /// Whether outputs that a fault disarmed arm themselves when it ends.
    Rearm { Manual, Auto }
    /// What armed outputs send while the federation is frozen.
    OnFreeze { Safe, Hold }
    /// What `pacer run` does when the bridge's process dies.
    OnLoss { Continue, Restart, Stop }
    /// When an input is sent to the federation.
    Publish { Always, OnChange }
    /// How frames are told apart on a serial line.
    Framing { Fixed, Cobs, Slip, Lines }
    /// A serial line's parity bit.
    Parity { None, Even, Odd }
    /// One of the four tables of a Modbus device.
    Registers { Holding, Input, Coil, Discrete }
    /// A field's type in the device's frame.
    Type { Bool, U8, I8, U16, I16, U24, I24, U32, I32, U64, I64, F32, F64 }
}

/// What an output sends whenever it is not armed.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum SafeValue {
    /// This number, in federation units.
    Number(f64),
    /// The value that it sent last.
    Hold,
}

impl TryFrom<toml::Value> for SafeValue {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> std::result::Result<Self, Self::Error> {
        match value {
            toml::Value::Float(number) => Ok(Self::Number(number)),
            toml::Value::Integer(number) => Ok(Self::Number(number as f64)),
            toml::Value::Boolean(flag) => Ok(Self::Number(flag.into())),
            toml::Value::String(word) if word == "hold" => Ok(Self::Hold),
            _ => Err("`safe` is a number or \"hold\""),
        }
    }
}

/// The fastest change of a live output.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum MaxRate {
    /// This many federation units per second.
    PerSecond(f64),
    /// Any change is sent in one frame.
    Unlimited,
}

impl TryFrom<toml::Value> for MaxRate {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> std::result::Result<Self, Self::Error> {
        match value {
            toml::Value::Float(rate) if rate.is_finite() && rate > 0.0 => Ok(Self::PerSecond(rate)),
            toml::Value::Integer(rate) if rate > 0 => Ok(Self::PerSecond(rate as f64)),
            toml::Value::String(keyword) if keyword == "none" => Ok(Self::Unlimited),
            _ => Err("`max_rate` is a rate above 0, in units per second, or \"none\""),
        }
    }
}
