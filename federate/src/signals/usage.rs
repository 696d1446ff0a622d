//! What a reader tells a rig about its signals: which have never had a value, for the verdict, and
//! which a bridge reads, for `pacer set`.

use super::{Signal, Signals};
use crate::{Error, Exception, Result, Role, Services};
use serde::{Deserialize, Serialize};

/// The topic under which a federate of a rig posts its [`UnwrittenSignals`] as JSON.
pub const UNWRITTEN_TOPIC: &str = "pacer/unwritten";

/// A bridge posts the signals that it reads under this prefix and its name.
const BRIDGE_TOPIC_PREFIX: &str = "pacer/bridge-signals/";

/// The signals that a federate reads and that have never had a value. It posts them when it
/// declares its signals, and again at each grant at which they have become fewer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnwrittenSignals {
    /// The reader's name.
    pub federate: String,
    /// The signals' names.
    pub signals: Vec<String>,
}

/// The signals that the joined bridges read, each with the name of its bridge.
pub fn list_bridge_signals(services: &Services) -> Vec<(&str, Signal)> {
    let mut bridge_signals = Vec::new();
    for bridge in services.members().filter(|member| member.role == Role::Bridge) {
        let text = services.postings().get(&format!("{BRIDGE_TOPIC_PREFIX}{}", bridge.name));
        let signals = text.and_then(|text| serde_json::from_str::<Vec<Signal>>(text).ok());
        bridge_signals.extend(signals.into_iter().flatten().map(|signal| (&*bridge.name, signal)));
    }
    bridge_signals
}

pub(super) fn post_json(services: &mut Services, topic: &str, json: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(json)
        .map_err(|cause| Error::new(Exception::RTIinternalError, cause))?;
    services.post(topic, &text)
}

impl Signals {
    /// Posts the signals that are read, if this federate is a participant of a rig.
    pub(super) fn post_usage(&mut self, services: &mut Services) -> Result<()> {
        let handle = services.federate_handle();
        let is_in_rig = services.medium().pacing.is_some();
        if !is_in_rig || handle.is_bystander() || self.cache.signals.is_empty() {
            return Ok(());
        }
        let bridge = services
            .members()
            .find(|member| member.handle == handle && member.role == Role::Bridge);
        if let Some(topic) = bridge.map(|bridge| format!("{BRIDGE_TOPIC_PREFIX}{}", bridge.name)) {
            let names = Vec::from_iter(self.cache.signals.iter().map(Signal::to_string));
            post_json(services, &topic, &names)?;
        }
        self.unwritten = (0..self.cache.signals.len()).collect();
        self.post_unwritten(services)
    }

    /// Posts the unwritten signals again if one of them has got a value.
    #[inline(never)]
    pub(super) fn update_unwritten(&mut self, services: &mut Services) {
        let former_count = self.unwritten.len();
        self.unwritten.retain(|&index| self.cache.states[index].value.is_none());
        if self.unwritten.len() < former_count
            && let Err(error) = self.post_unwritten(services)
        {
            self.failure.get_or_insert(error);
        }
    }

    fn post_unwritten(&self, services: &mut Services) -> Result<()> {
        let handle = services.federate_handle();
        let names = self.unwritten.iter().map(|&index| self.cache.signals[index].to_string());
        let federate = services.get_federate_name(handle)?.into();
        post_json(
            services,
            UNWRITTEN_TOPIC,
            &UnwrittenSignals { federate, signals: names.collect() },
        )
    }
}
