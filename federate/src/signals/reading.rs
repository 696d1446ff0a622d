//! The newest sample of each signal that is read.

use super::lookup::Parts;
use super::{Quality, Sample, Signal, Signals, Update, Value};
use crate::fom::wire::WireError;
use crate::fom::{Accessor, ExactNumber};
use crate::{FederateHandle, LogicalTime, Phase, Services};

/// A signal inside an attribute or parameter that is read.
pub(super) struct SignalDecoder {
    pub index: usize,
    accessor: Accessor,
    is_boolean: bool,
}

#[inline]
pub(super) fn decode_number(
    accessor: &Accessor,
    is_boolean: bool,
    bytes: &[u8],
) -> Result<Value, WireError> {
    Ok(match accessor.read_exact(bytes)? {
        ExactNumber::Float(float) => Value::F64(float),
        ExactNumber::Signed(integer) if is_boolean => Value::Bool(integer != 0),
        ExactNumber::Unsigned(integer) if is_boolean => Value::Bool(integer != 0),
        ExactNumber::Signed(integer) => Value::I64(integer),
        ExactNumber::Unsigned(integer) => Value::U64(integer),
    })
}

/// An attribute or parameter that is read.
pub(super) struct Incoming {
    pub handle: u32,
    pub decoders: Vec<SignalDecoder>,
    /// The federate that last sent it or announced it as stale, until that source is lost.
    pub producer: Option<FederateHandle>,
    /// The federates whose values of it are stale. An interaction can have several senders, and an
    /// attribute can change its owner.
    pub stale_producers: Vec<FederateHandle>,
}

impl Incoming {
    pub fn new(handle: u32, parts: Parts) -> Self {
        let decoders = parts.into_iter().map(|(index, accessor)| SignalDecoder {
            index,
            is_boolean: accessor.is_boolean(),
            accessor,
        });
        Self { handle, decoders: decoders.collect(), producer: None, stale_producers: Vec::new() }
    }
}

/// Whether `producer` was a participant, and is no longer a member.
pub(super) fn has_left(services: &Services, producer: FederateHandle) -> bool {
    !producer.is_bystander()
        && producer != FederateHandle::RTI
        && services.members().all(|member| member.handle != producer)
}

/// What has changed since the last call of [`Signals::take_updates`].
#[derive(Clone, Copy)]
pub(super) enum Change {
    Value,
    Quality,
    Unreadable(WireError),
}

#[derive(Clone, Default)]
pub(super) struct SignalState {
    pub value: Option<Value>,
    pub timestamp: Option<LogicalTime>,
    pub quality: Option<Quality>,
    pub change: Option<Change>,
}

impl SignalState {
    #[inline]
    fn sample(&self) -> Option<Sample> {
        Some(Sample { value: self.value?, timestamp: self.timestamp, quality: self.quality? })
    }

    #[inline]
    fn take_update(&mut self) -> Option<Update> {
        Some(match (self.change.take()?, self.sample()) {
            _ if self.quality == Some(Quality::Lost) => Update::Lost,
            (Change::Unreadable(cause), _) => Update::Unreadable(cause),
            (Change::Value, Some(sample)) => Update::Sample(sample),
            _ => Update::Stale,
        })
    }
}

/// The state of each signal that is read, by its index.
pub(super) struct SampleCache {
    pub signals: Vec<Signal>,
    pub states: Vec<SignalState>,
    /// The log position at which every producer was last found among the members.
    pub checked_position: Option<u64>,
}

impl SampleCache {
    pub fn new(signals: &[Signal]) -> Self {
        let states = vec![SignalState::default(); signals.len()];
        Self { signals: signals.to_vec(), states, checked_position: None }
    }

    /// Decodes the signals in the `values` of one message.
    #[inline]
    pub fn store_values<'a>(
        &mut self,
        incoming: &mut [Incoming],
        values: impl Iterator<Item = (u32, &'a [u8])>,
        producer: FederateHandle,
        timestamp: Option<LogicalTime>,
    ) {
        // Most senders keep to the order of the handles.
        let mut next = 0;
        for (handle, bytes) in values {
            if incoming.get(next).is_none_or(|member| member.handle != handle) {
                let Ok(found) = incoming.binary_search_by_key(&handle, |member| member.handle)
                else {
                    continue;
                };
                next = found;
            }
            let member = &mut incoming[next];
            self.set_producer(member, producer);
            let is_stale = member.stale_producers.contains(&producer);
            let quality = if is_stale { Quality::Stale } else { Quality::Valid };
            for decoder in &member.decoders {
                let decoded = decode_number(&decoder.accessor, decoder.is_boolean, bytes);
                let (value, quality, change) = match decoded {
                    Ok(value) => (Some(value), quality, Change::Value),
                    Err(cause) => (None, Quality::Stale, Change::Unreadable(cause)),
                };
                self.states[decoder.index] =
                    SignalState { value, timestamp, quality: Some(quality), change: Some(change) };
            }
            next += 1;
        }
    }

    #[inline]
    pub fn set_producer(&mut self, member: &mut Incoming, producer: FederateHandle) {
        if member.producer != Some(producer) {
            (member.producer, self.checked_position) = (Some(producer), None);
        }
    }

    /// Gives the signals in `member` a `quality` that is not valid. They keep their values.
    pub fn degrade_quality(&mut self, member: &Incoming, quality: Quality) {
        for decoder in &member.decoders {
            let state = &mut self.states[decoder.index];
            if state.quality != Some(quality) {
                state.quality = Some(quality);
                state.change.get_or_insert(Change::Quality);
            }
        }
    }

    /// Marks the signals in `member` as lost, unless they have no source.
    pub fn mark_lost(&mut self, member: &mut Incoming) {
        if member.producer.take().is_some() {
            self.degrade_quality(member, Quality::Lost);
        }
    }
}

impl Signals {
    /// The newest sample of a signal that is read, unless no readable value has been received.
    /// A stale or lost signal keeps its last value.
    #[inline]
    pub fn sample(&self, index: usize) -> Option<Sample> {
        self.cache.states[index].sample()
    }

    /// The quality of a signal that is read, unless no source has sent or withheld it yet.
    #[inline]
    pub fn quality(&self, index: usize) -> Option<Quality> {
        self.cache.states[index].quality
    }

    /// The newest value of a signal that is read as a float, unless it has none or is lost.
    #[inline]
    pub fn get(&self, index: usize) -> Option<f64> {
        let sample = self.sample(index).filter(|sample| sample.quality != Quality::Lost)?;
        Some(sample.value.to_f64())
    }

    /// The timestamp of that value, if it had one.
    pub fn time(&self, index: usize) -> Option<LogicalTime> {
        self.sample(index).filter(|sample| sample.quality != Quality::Lost)?.timestamp
    }

    /// The index and the latest change of each signal that has changed since the last call.
    #[inline]
    pub fn take_updates(&mut self) -> impl Iterator<Item = (usize, Update)> {
        let states = self.cache.states.iter_mut().enumerate();
        states.filter_map(|(index, state)| Some((index, state.take_update()?)))
    }

    /// Makes the next [`take_updates`](Self::take_updates) report the state of every signal that
    /// has one. A reader that keeps copies of the values calls this after a restore.
    pub fn repeat_updates(&mut self) {
        for state in self.cache.states.iter_mut().filter(|state| state.quality.is_some()) {
            state.change = Some(Change::Value);
        }
    }

    /// Marks the signals whose source `is_gone` as lost.
    pub fn lose_sources(&mut self, is_gone: impl Fn(FederateHandle) -> bool) {
        for member in self.groups.iter_mut().flat_map(|group| &mut group.incoming) {
            if member.producer.is_some_and(&is_gone) {
                self.cache.mark_lost(member);
            }
        }
    }

    /// Marks the signals whose source has resigned as lost, at the grant of `granted_time`. No
    /// callback reports a resignation to an ordinary federate.
    ///
    /// A source may resign ahead of this federate's time, so it is lost only after the frame of
    /// its last message. A value from a bystander, such as `pacer set`, stays valid, and so do
    /// all values once the run is over.
    #[cold]
    pub(super) fn detect_resigned_sources(
        &mut self,
        services: &Services,
        granted_time: LogicalTime,
    ) {
        self.cache.checked_position = Some(services.log_position());
        if services.phase() >= Some(Phase::PostProcessing) {
            return;
        }
        for member in self.groups.iter_mut().flat_map(|group| &mut group.incoming) {
            let Some(producer) = member.producer.filter(|&producer| has_left(services, producer))
            else {
                continue;
            };
            if self.cache.states[member.decoders[0].index].timestamp == Some(granted_time)
                || services.has_queued_messages_from(producer)
            {
                self.cache.checked_position = None;
            } else {
                self.cache.mark_lost(member);
            }
        }
    }
}
