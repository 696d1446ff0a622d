//! Who has gone without resigning, and why.

use super::{SharedMemory, addressed};
use pacer_rti_core::{Address, Medium};
use pacer_shm_transport::{self as transport, Absence};

impl SharedMemory {
    /// Those who have yet to be resigned. This federate is among them if it is expelled or cut off.
    pub(super) fn list_absent(&mut self) -> Vec<(Address, String)> {
        let (seats, hosts) = (self.port.seats(), self.port.seats().hosts());
        if let Some(cause) = seats.link_ending().filter(|_| hosts.here() != 0) {
            return vec![(self.address(), transport::Error::Unlinked(cause).to_string())];
        }
        let reason = |seat, absence| match absence {
            Absence::Cut => {
                let host = self.host_of(seat).unwrap_or_default();
                format!("its host {host:?} is lost: {}", seats.cause_of_loss(hosts.of(seat)))
            }
            Absence::Died => "its process ended without resigning".into(),
            Absence::Outrun => "its unread data exceeded its share of shared memory".into(),
        };
        let mut absent: Vec<_> = seats
            .absent()
            .map(|(address, why)| (addressed(address), reason(address.seat, why)))
            .collect();
        if hosts.here() != 0 && !absent.is_empty() {
            // Their last records may still be on their way here.
            seats.synchronize();
        }
        if seats.is_present(self.port.address()) {
            // Until they are seen off, which fails while the log has no memory.
            self.has_absent = !absent.is_empty();
        } else {
            absent.push((self.address(), "this federate was expelled".into()));
        }
        absent
    }
}
