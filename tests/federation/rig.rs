//! A paced federation, with its manager in the calling process.

use crate::peer::Peer;
use crate::site::{FEDERATION, FOM, Site, creation, eventually};
use pacer_rti::manager::{Happening, Manager, MasterPlan};
use pacer_rti::{
    Callback, Creation, FederatePlan, Frame, FrameLoop, Phase, Plan, Realtime, Scale, TimeType,
    Timebase,
};
use std::time::Duration;

/// A plan for 1 ms steps in real time, with each federate's name and step.
pub fn plan(site: &Site, frames: Option<u64>, federates: &[(&str, &str)]) -> Plan {
    let own =
        |&(name, step): &(&str, &str)| (name.into(), FederatePlan::new(step.parse().unwrap()));
    Plan {
        timebase: Timebase::new(TimeType::Integer64, None, Duration::ZERO),
        step: "1ms".parse().unwrap(),
        scale: Scale::Real(1.0),
        end_ns: frames.map(|frames| frames * 1_000_000),
        realtime: Realtime::Off,
        saves: site.settings_on(0).saves,
        federates: federates.iter().map(own).collect(),
    }
}

pub struct Rig {
    pub manager: Manager,
    /// The name of each federate that was lost, and why.
    pub losses: Vec<(String, String)>,
    pub saves: usize,
    /// The frames whose data was late.
    pub overruns: Vec<u64>,
}

impl Rig {
    pub fn new(site: &Site, plan: Plan) -> Self {
        let rig = Self::unlinked(site, plan);
        site.link();
        rig
    }

    /// It never slips, so no load can move a deadline.
    pub fn unlinked(site: &Site, plan: Plan) -> Self {
        let creation = Creation { time_type: plan.timebase.time_type(), ..creation(FOM) };
        let master = MasterPlan { max_lag: Duration::from_secs(1000), ..MasterPlan::default() };
        let manager = Manager::create(site.creator(), FEDERATION, &creation, plan, master).unwrap();
        Self { manager, losses: Vec::new(), saves: 0, overruns: Vec::new() }
    }

    #[track_caller]
    pub fn until(&mut self, mut is_so: impl FnMut(&Self) -> bool) {
        eventually(|| {
            let polled = self.manager.poll(Duration::ZERO, |_, happening| match happening {
                Happening::Callback(Callback::FederateLost { name, reason, .. }) => {
                    self.losses.push((name, reason));
                }
                Happening::Callback(Callback::FederationSaved) => self.saves += 1,
                Happening::Overrun(overrun) => self.overruns.push(overrun.frame),
                _ => {}
            });
            polled.map(|()| is_so(self)).unwrap()
        });
    }

    #[track_caller]
    pub fn reach(&mut self, phase: Phase) {
        self.until(|rig| rig.manager.federate().phase() == Some(phase));
    }
}

/// Calls `work` in every frame of the run, and returns how many there were.
pub fn run_frames(peer: &mut Peer, mut work: impl FnMut(&mut Peer, Frame)) -> u64 {
    let (mut frames, mut count) = (FrameLoop::new(&mut peer.rti).unwrap(), 0);
    frames.declare_stateless();
    while let Some(frame) = frames.next(&mut peer.rti, |_, _| {}).unwrap() {
        work(peer, frame);
        count += 1;
    }
    count
}
