//! Replicates the control block between a rig's hosts. It does no I/O: the caller carries the updates.

use super::block::{BridgeRecord, ControlBlock};
use super::directives::{DIRECTIVE_WORDS, Directives};
use serde::{Deserialize, Serialize};

/// One host's part of the control records. Instants are those of the first host's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlUpdate {
    disarm_count: u64,
    disarm_sender: u32,
    flag_bits: u64,
    /// The encoded directives, from the first host, if they have changed.
    directives: Option<Vec<u64>>,
    records: Vec<(usize, BridgeRecord)>,
}

/// One host's end of the replication.
pub struct ControlReplica {
    block: ControlBlock,
    local_host: usize,
    /// The record index and the host of each bridge.
    bridges: Vec<(usize, usize)>,
    /// For each other host, the disarms that have been added to the local epoch.
    applied_disarm_counts: Vec<u64>,
    directives: Directives,
    last_update: ControlUpdate,
}

/// Moves an instant to another clock. 0 and `u64::MAX` mean "none" and "never" on all clocks.
fn shift_instant(instant_ns: u64, offset_ns: i64) -> u64 {
    match instant_ns {
        0 | u64::MAX => instant_ns,
        _ => instant_ns.saturating_add_signed(offset_ns).max(1),
    }
}

fn shift_record(record: BridgeRecord, offset_ns: i64) -> BridgeRecord {
    BridgeRecord {
        heartbeat_deadline: shift_instant(record.heartbeat_deadline, offset_ns),
        input_deadlines: record.input_deadlines.map(|deadline| shift_instant(deadline, offset_ns)),
        ..record
    }
}

impl ControlReplica {
    /// `bridges` has the record index and the host of each bridge. Host 0 has the manager.
    pub fn new(
        block: ControlBlock,
        local_host: usize,
        host_count: usize,
        bridges: Vec<(usize, usize)>,
    ) -> Self {
        Self {
            block,
            local_host,
            bridges,
            applied_disarm_counts: vec![0; host_count],
            directives: Directives::default(),
            last_update: ControlUpdate::default(),
        }
    }

    fn get_record_indices(&self, host: usize) -> impl Iterator<Item = usize> {
        self.bridges.iter().filter(move |bridge| bridge.1 == host).map(|bridge| bridge.0)
    }

    /// What to send to all other hosts, if anything has changed. `offset_ns` is the first host's
    /// clock minus this host's.
    pub fn collect_update(&mut self, offset_ns: i64) -> Option<ControlUpdate> {
        let has_new_directives =
            self.local_host == 0 && self.block.refresh_directives(&mut self.directives);
        // Records before flags: a bridge sets `OutputsEnded` before it closes its record, and no
        // host may see the second without the first.
        let records = self.get_record_indices(self.local_host).map(|record_index| {
            (record_index, shift_record(self.block.bridge_record(record_index).load(), offset_ns))
        });
        let update = ControlUpdate {
            records: records.collect(),
            flag_bits: self.block.flag_bits(),
            disarm_count: self.block.epoch() - self.applied_disarm_counts.iter().sum::<u64>(),
            disarm_sender: self.block.disarm_sender(),
            directives: None,
        };
        if update == self.last_update && !has_new_directives {
            return None;
        }
        self.last_update = update.clone();
        let directives = has_new_directives.then(|| self.directives.encode().collect());
        Some(ControlUpdate { directives, ..update })
    }

    /// Applies an update from `host`. What makes outputs safe is written first.
    pub fn apply_update(&mut self, host: usize, update: ControlUpdate, offset_ns: i64) {
        let offset_ns = offset_ns.saturating_neg();
        let new_disarm_count = update.disarm_count.saturating_sub(self.applied_disarm_counts[host]);
        if new_disarm_count > 0 {
            self.applied_disarm_counts[host] = update.disarm_count;
            self.block.add_disarms(new_disarm_count, update.disarm_sender);
        }
        self.block.set_flag_bits(update.flag_bits);
        for (record_index, record) in update.records {
            if self.bridges.contains(&(record_index, host)) {
                self.block.bridge_record(record_index).store(shift_record(record, offset_ns));
            }
        }
        if let Some(words) = update.directives.filter(|_| host == 0) {
            let words: [u64; DIRECTIVE_WORDS] =
                std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
            self.directives.decode(&words);
            if let Some(arm) = &mut self.directives.arm {
                arm.issued_ns = shift_instant(arm.issued_ns, offset_ns);
                arm.deadline_ns = shift_instant(arm.deadline_ns, offset_ns);
            }
            self.block.write_directives(&self.directives);
        }
    }

    /// Marks the inputs of a lost host as stale. Its heartbeats stay as they are, since nothing
    /// confirms that its devices have their safe values.
    pub fn remove_host(&mut self, host: usize) {
        for record_index in self.get_record_indices(host) {
            self.block.bridge_record(record_index).expire_inputs();
        }
    }
}
