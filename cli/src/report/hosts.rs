//! The hosts of a rig that has several.

use pacer_rt_clock::units::format_ns;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A host, and how its clock stood to the first host's when last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostReport {
    pub name: String,
    /// The first host's monotonic clock minus this one's, unless that never became known here.
    pub offset_ns: Option<i64>,
    /// How far the truth can be from that. It is zero for the first host.
    pub uncertainty_ns: Option<u64>,
    /// Why it was lost, if it was.
    pub lost: Option<String>,
}

impl HostReport {
    /// With its clock's offset and the uncertainty, if those are known.
    pub fn new(name: &str, clock: Option<(i64, u64)>) -> Self {
        let (offset_ns, uncertainty_ns) = clock.unzip();
        Self { name: name.into(), offset_ns, uncertainty_ns, lost: None }
    }
}

impl fmt::Display for HostReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {}{}: ", self.name, if self.lost.is_some() { " (lost)" } else { "" })?;
        let (offset, uncertainty) = match self.offset_ns.zip(self.uncertainty_ns) {
            None => return f.write_str("clock offset unknown"),
            Some((_, 0)) => return f.write_str("has the time master"),
            Some(clock) => clock,
        };
        let sign = if offset < 0 { '-' } else { '+' };
        let [offset, uncertainty] = [offset.unsigned_abs(), uncertainty].map(format_ns);
        write!(f, "clock offset {sign}{offset} ± {uncertainty}")
    }
}
