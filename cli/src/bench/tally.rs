//! What the callbacks of a benchmark have said. Every value is checked here.

use super::{Args, value};
use pacer_rti::Callback;

#[derive(Default)]
pub struct Tally {
    bytes: usize,
    attributes: usize,
    is_whole: bool,
    /// The number of each instance's last update, by handle.
    numbers: Vec<u64>,
    pub discovered: u64,
    pub reflected: u64,
    /// Grants, and the answers to enabling regulation and constraint.
    pub answers: u64,
    pub announced: u64,
    pub synchronized: u64,
    /// Whether time is up. The first federate decides, and tags its last updates.
    pub is_last: bool,
    pub fault: Option<&'static str>,
}

impl Tally {
    pub fn new(bench: &Args) -> Self {
        let (bytes, attributes) = (bench.bytes as usize, bench.attributes.into());
        Self { bytes, attributes, is_whole: bench.whole, ..Self::default() }
    }

    #[inline]
    pub fn tag(&self) -> &'static [u8] {
        if self.is_last { b"last" } else { b"" }
    }

    #[inline]
    pub fn note(&mut self, callback: Callback<'_>) {
        match callback {
            Callback::ReflectAttributeValues { object, mut values, delivery, .. } => {
                self.is_last |= !delivery.tag.is_empty();
                let last = &mut self.numbers[object.0 as usize];
                *last += 1;
                let mut next_is_intact = || {
                    values.next().is_some_and(|(_, value)| {
                        value::is_intact(value, self.bytes, *last, self.is_whole)
                    })
                };
                if !(0..self.attributes).all(|_| next_is_intact()) {
                    self.fault = Some("an update was lost, repeated, reordered or cut");
                }
                self.reflected += 1;
            }
            Callback::DiscoverObjectInstance { object, .. } => {
                self.numbers.resize(self.numbers.len().max(object.0 as usize + 1), 0);
                self.discovered += 1;
            }
            Callback::TimeAdvanceGrant(_)
            | Callback::TimeRegulationEnabled(_)
            | Callback::TimeConstrainedEnabled(_) => self.answers += 1,
            Callback::AnnounceSynchronizationPoint { .. } => self.announced += 1,
            Callback::FederationSynchronized { .. } => self.synchronized += 1,
            Callback::FederateLost { .. } => self.fault = Some("another federate was lost"),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::value::{is_intact, write};

    #[test]
    fn any_wrong_byte_of_a_whole_value_is_found() {
        for bytes in [8, 9, 64, 65, 301] {
            let mut value = vec![0; bytes];
            write(&mut value, 77, true);
            assert!(is_intact(&value, bytes, 77, true));
            assert!(!is_intact(&value, bytes, 78, false));
            assert!(!is_intact(&value[1..], bytes, 77, false));
            for at in 0..bytes {
                let mut damaged = value.clone();
                damaged[at] ^= 1;
                assert!(!is_intact(&damaged, bytes, 77, true), "byte {at} of {bytes}");
            }
        }
    }
}
