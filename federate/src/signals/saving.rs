//! The signals' part of a save, so that a restored run reads and sends what the saved one did.
//!
//! Each signal is an attachment under its own name, so a program whose lists of signals have
//! changed still restores those that remain. A key starts with the version of its format.

use super::reading::{Change, SignalState};
use super::{Quality, Signal, Signals, Value};
use crate::{FederateHandle, LogicalTime, Services};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const KEY_PREFIX: &str = "signals 1";

/// [`Value`] with a tag for its variant, which the binary format needs.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum TaggedValue {
    Bool(bool),
    I64(i64),
    U64(u64),
    F64(f64),
}

#[derive(Serialize, Deserialize)]
struct SavedValue(#[serde(with = "TaggedValue")] Value);

#[derive(Serialize, Deserialize)]
struct SavedInput {
    value: Option<SavedValue>,
    timestamp: Option<LogicalTime>,
    quality: Option<Quality>,
    has_new_value: bool,
    has_changed: bool,
    producer: Option<FederateHandle>,
    stale_producers: Vec<FederateHandle>,
}

#[derive(Serialize, Deserialize)]
struct SavedOutput {
    last_value: SavedValue,
    is_stale: bool,
    is_due: bool,
}

fn format_input_key(signal: &Signal) -> String {
    format!("{KEY_PREFIX} read {signal}")
}

fn format_output_key(signal: &Signal) -> String {
    format!("{KEY_PREFIX} written {signal}")
}

fn format_pending_key() -> String {
    format!("{KEY_PREFIX} pending stale sets")
}

fn store_entry(services: &mut Services, key: String, entry: &impl Serialize) {
    services.attach_to_save(key, postcard::to_stdvec(entry).expect("entries are serializable"));
}

fn load_entry<T: DeserializeOwned>(services: &Services, key: &str) -> Option<T> {
    postcard::from_bytes(services.restored_attachment(key)?).ok()
}

impl Signals {
    /// Attaches the state of every signal to the save that has just been initiated.
    pub(super) fn save_state(&self, services: &mut Services) {
        for member in self.groups.iter().flat_map(|group| &group.incoming) {
            for decoder in &member.decoders {
                let state = &self.cache.states[decoder.index];
                let input = SavedInput {
                    value: state.value.map(SavedValue),
                    timestamp: state.timestamp,
                    quality: state.quality,
                    has_new_value: matches!(state.change, Some(Change::Value)),
                    has_changed: state.change.is_some(),
                    producer: member.producer,
                    stale_producers: member.stale_producers.clone(),
                };
                store_entry(services, format_input_key(&self.cache.signals[decoder.index]), &input);
            }
        }
        for member in self.groups.iter().flat_map(|group| &group.outgoing) {
            for part in &member.parts {
                let last_value = SavedValue(part.last);
                let output =
                    SavedOutput { last_value, is_stale: part.is_stale, is_due: member.is_due };
                store_entry(services, format_output_key(&self.writers[part.index].signal), &output);
            }
        }
        if !self.pending_stale_sets.is_empty() {
            store_entry(services, format_pending_key(), &self.pending_stale_sets);
        }
    }

    /// Loads the state of every signal from the save that has just been restored. One that the save
    /// lacks has no value if it is read, and is sent again if it is written.
    pub(super) fn restore_state(&mut self, services: &Services) {
        for member in self.groups.iter_mut().flat_map(|group| &mut group.incoming) {
            (member.producer, member.stale_producers) = (None, Vec::new());
            for decoder in &member.decoders {
                let key = format_input_key(&self.cache.signals[decoder.index]);
                let state = &mut self.cache.states[decoder.index];
                *state = SignalState::default();
                let Some(input) = load_entry::<SavedInput>(services, &key) else { continue };
                let change = if input.has_new_value { Change::Value } else { Change::Quality };
                *state = SignalState {
                    value: input.value.map(|saved| saved.0),
                    timestamp: input.timestamp,
                    quality: input.quality,
                    change: input.has_changed.then_some(change),
                };
                (member.producer, member.stale_producers) = (input.producer, input.stale_producers);
            }
        }
        for member in self.groups.iter_mut().flat_map(|group| &mut group.outgoing) {
            member.is_due = false;
            for part in &mut member.parts {
                let key = format_output_key(&self.writers[part.index].signal);
                let output = load_entry::<SavedOutput>(services, &key);
                member.is_due |= output.as_ref().is_none_or(|output| output.is_due);
                part.is_stale = output.as_ref().is_some_and(|output| output.is_stale);
                part.last = output.map_or_else(Value::default, |output| output.last_value.0);
            }
            member.is_stale = member.parts.iter().any(|part| part.is_stale);
            self.is_stale_set_outdated |= member.is_stale;
        }
        self.pending_stale_sets = load_entry(services, &format_pending_key()).unwrap_or_default();
        self.cache.checked_position = None;
    }
}
