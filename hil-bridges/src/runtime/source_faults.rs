//! The faults of outputs' sources that last for a single frame.
//!
//! The device thread reads only the newest frame. So each frame carries every output's latest fault,
//! and a fault in a frame that was overwritten still trips the bridge.

use crate::safety::Fault;

/// The latest fault of each output's source, numbered in the order of occurrence.
#[derive(Clone)]
pub(crate) struct SourceFaults {
    latest_faults: Vec<Option<(u64, Fault)>>,
    fault_count: u64,
}

impl SourceFaults {
    pub fn new(output_count: usize) -> Self {
        Self { latest_faults: vec![None; output_count], fault_count: 0 }
    }

    #[cold]
    pub fn record_fault(&mut self, output: usize, fault: Fault) {
        self.fault_count += 1;
        self.latest_faults[output] = Some((self.fault_count, fault));
    }

    /// Makes this equal to `newer`, of which it is an earlier copy. Allocates nothing.
    pub fn copy_from(&mut self, newer: &Self) {
        if self.fault_count != newer.fault_count {
            self.latest_faults.copy_from_slice(&newer.latest_faults);
            self.fault_count = newer.fault_count;
        }
    }

    /// Calls `report` with the output and the fault of each entry after the first `seen_count`, and
    /// advances `seen_count`.
    pub fn report_new_faults(&self, seen_count: &mut u64, mut report: impl FnMut(usize, Fault)) {
        if self.fault_count == *seen_count {
            return;
        }
        for (output, entry) in self.latest_faults.iter().enumerate() {
            if let Some((_, fault)) = entry.filter(|(number, _)| number > seen_count) {
                report(output, fault);
            }
        }
        *seen_count = self.fault_count;
    }
}
