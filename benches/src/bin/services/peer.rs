//! One of the two federates of a case.

use anyhow::{Result, ensure};
use pacer_rt_clock::{clock::now_ns, realtime};
use pacer_rti::{
    AttributeHandle, Callback, Federate, LogicalTime, ObjectClassHandle, ObjectInstanceHandle,
};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);

/// How many callbacks of each kind have come.
#[derive(Default)]
pub struct Heard {
    pub discoveries: u64,
    pub reflections: u64,
    pub grants: u64,
    pub releases: u64,
    pub acquisitions: u64,
    pub last_discovered: Option<ObjectInstanceHandle>,
    announcements: u64,
    synchronizations: u64,
}

pub struct Peer {
    pub rti: Federate,
    pub is_first: bool,
    pub class: ObjectClassHandle,
    pub payload: AttributeHandle,
    pub heard: Heard,
    meetings: u64,
}

impl Peer {
    /// Joins, publishes, and waits for the other to have joined.
    pub fn join(is_first: bool) -> Result<Self> {
        nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
        if let [first, second, ..] = realtime::allowed_cpus()[..] {
            realtime::pin(if is_first { first } else { second })?;
        }
        let mut rti = Federate::join_rig()?;
        let class = rti.get_object_class_handle("Probe")?;
        let payload = rti.get_attribute_handle(class, "Payload")?;
        rti.publish_object_class_attributes(class, &[payload])?;
        let start = std::time::Instant::now();
        while is_first && rti.get_federate_handle("second").is_err() {
            ensure!(start.elapsed() < PATIENCE, "the other federate has not joined");
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Self { rti, is_first, class, payload, heard: Heard::default(), meetings: 0 })
    }

    #[inline]
    pub fn until(&mut self, is_done: impl Fn(&Heard) -> bool) -> Result<()> {
        while !is_done(&self.heard) {
            let (heard, mut is_lost) = (&mut self.heard, false);
            let has_come = self.rti.evoke_callback(PATIENCE, |_, callback| match callback {
                Callback::ReflectAttributeValues { .. } => heard.reflections += 1,
                Callback::DiscoverObjectInstance { object, .. } => {
                    heard.discoveries += 1;
                    heard.last_discovered = Some(object);
                }
                Callback::TimeAdvanceGrant(_)
                | Callback::TimeRegulationEnabled(_)
                | Callback::TimeConstrainedEnabled(_) => heard.grants += 1,
                Callback::RequestAttributeOwnershipRelease { .. } => heard.releases += 1,
                Callback::AttributeOwnershipAcquisitionNotification { .. } => {
                    heard.acquisitions += 1
                }
                Callback::AnnounceSynchronizationPoint { .. } => heard.announcements += 1,
                Callback::FederationSynchronized { .. } => heard.synchronizations += 1,
                Callback::FederateLost { .. } => is_lost = true,
                _ => {}
            })?;
            ensure!(has_come && !is_lost, "the other federate does not answer");
        }
        Ok(())
    }

    #[inline]
    pub fn update(&mut self, object: ObjectInstanceHandle, time: Option<i64>) -> Result<()> {
        let time = time.map(LogicalTime::from);
        self.rti.update_attribute_values(object, [(self.payload, [0; 64])], &[], time)?;
        Ok(())
    }

    /// Waits until the other has got this far, and has had all that was sent to it.
    pub fn meet(&mut self) -> Result<()> {
        self.meetings += 1;
        let (number, label) = (self.meetings, self.meetings.to_string());
        if self.is_first {
            self.rti.register_federation_synchronization_point(&label, &[], &[])?;
        }
        self.until(|heard| heard.announcements >= number)?;
        self.rti.synchronization_point_achieved(&label, true)?;
        self.until(|heard| heard.synchronizations >= number)
    }

    /// The nanoseconds for each of `count` operations, until both federates are done with `work`.
    pub fn time(&mut self, count: u64, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<f64> {
        self.meet()?;
        let start = now_ns();
        work(self)?;
        self.meet()?;
        Ok((now_ns() - start) as f64 / count as f64)
    }
}
