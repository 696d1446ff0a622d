//! What happens in a federation, as `pacer watch` prints it and a recording stores it.

use pacer_rti::{LogicalTime, OrderType, Phase, TimeType, TransportationType};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};
use std::sync::Arc;

/// The topic under which `pacer run` posts the events of a rig, as JSON arrays.
pub const EVENTS_TOPIC: &str = "pacer.events";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Update(Message),
    Interaction(Message),
    Remove(Message),
    Discover {
        federate: Arc<str>,
        class: Arc<str>,
        object: Arc<str>,
        handle: u64,
    },
    Join {
        federate: Arc<str>,
    },
    Resign {
        federate: Arc<str>,
    },
    Lost {
        federate: Arc<str>,
        reason: String,
    },
    Phase {
        phase: Phase,
    },
    Announce {
        label: String,
    },
    Synchronized {
        label: String,
    },
    /// With the number of messages that were still on their way to the observer.
    Restore {
        discarded: u64,
    },
    /// An operator's order, or a notice such as a link's state.
    Post {
        topic: String,
        text: String,
    },
    /// An output has changed its state. `sent` is the value that the device was sent.
    Output {
        bridge: String,
        signal: String,
        state: String,
        sent: Option<Number>,
        logical_s: f64,
    },
    /// A fault has disarmed a bridge.
    Trip {
        bridge: String,
        cause: String,
        logical_s: f64,
    },
    Arm {
        sender: String,
        logical_s: f64,
    },
    Disarm {
        sender: String,
        logical_s: f64,
    },
    /// A null `value` releases the signal.
    Force {
        signal: String,
        value: Value,
        sender: String,
        logical_s: f64,
    },
    /// The data of `step` came after the next deadline.
    Overrun {
        federate: String,
        step: u64,
        late_ns: u64,
        slipped: bool,
        logical_s: f64,
    },
    /// This many messages or events were overwritten before they were read.
    Gap {
        missed: u64,
    },
    /// In recordings: a federate is about to send these attributes for the first time.
    Publish {
        federate: Arc<str>,
        class: Arc<str>,
        attributes: Vec<String>,
    },
    End {
        reason: String,
    },
}

/// An update, an interaction or a removal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    pub federate: Arc<str>,
    pub class: Arc<str>,
    /// The instance's name and handle. An interaction has neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handle: Option<u64>,
    pub time: Option<Number>,
    /// The order in which it was sent.
    pub order: Order,
    pub transportation: Transportation,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "hex")]
    pub tag: Vec<u8>,
    #[serde(skip_deserializing)]
    pub values: Map<String, Value>,
    /// Values in hex: all of them in a recording, and otherwise those that `values` lacks.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub bytes: Map<String, Value>,
    /// Why values do not fit their data types.
    #[serde(skip_deserializing, skip_serializing_if = "Map::is_empty")]
    pub errors: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    Receive,
    Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transportation {
    Reliable,
    BestEffort,
}

/// A time as the JSON number that holds it exactly.
pub fn number(time: LogicalTime) -> Option<Number> {
    match time {
        LogicalTime::Integer64(time) => Some(time.into()),
        LogicalTime::Float64(time) => Number::from_f64(time),
    }
}

impl Event {
    /// Parses the text of a posting under [`EVENTS_TOPIC`]. None unless it is a batch of rig events.
    pub fn parse_batch(text: &str) -> Option<Vec<Self>> {
        let batch: Vec<Self> = serde_json::from_str(text).ok()?;
        let is_rig_event =
            |event: &Self| event.logical_s().is_some() || matches!(event, Self::Gap { .. });
        batch.iter().all(is_rig_event).then_some(batch)
    }

    /// When a rig event happened, in seconds since the first frame.
    pub fn logical_s(&self) -> Option<f64> {
        match self {
            Self::Output { logical_s, .. }
            | Self::Trip { logical_s, .. }
            | Self::Arm { logical_s, .. }
            | Self::Disarm { logical_s, .. }
            | Self::Force { logical_s, .. }
            | Self::Overrun { logical_s, .. } => Some(*logical_s),
            _ => None,
        }
    }

    pub fn message(&self) -> Option<&Message> {
        match self {
            Self::Update(message) | Self::Interaction(message) | Self::Remove(message) => {
                Some(message)
            }
            _ => None,
        }
    }
}

impl Message {
    /// Its stamp, in a federation with this type of time.
    pub fn stamp(&self, time_type: TimeType) -> Option<LogicalTime> {
        match time_type {
            TimeType::Integer64 => self.time.as_ref()?.as_i64().map(Into::into),
            TimeType::Float64 => self.time.as_ref()?.as_f64().map(Into::into),
        }
    }

    /// How it was sent.
    pub fn lane(&self) -> (OrderType, TransportationType) {
        let order = match self.order {
            Order::Receive => OrderType::Receive,
            Order::Timestamp => OrderType::TimeStamp,
        };
        match self.transportation {
            Transportation::Reliable => (order, TransportationType::Reliable),
            Transportation::BestEffort => (order, TransportationType::BestEffort),
        }
    }
}
