//! Feeds a run's figures to its report.

use super::event_queue::EventQueue;
use crate::observe::Event;
use crate::report::{FederateProgress, Metrics, Overrun, Progress, Recorder, Scheduler, Totals};
use pacer_rti::manager::Manager;
use pacer_rti::signals::{UNWRITTEN_TOPIC, UnwrittenSignals};
use pacer_rti::{Federate, FederateHandle, Figures, Member, Period};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const SAMPLE_EVERY: Duration = Duration::from_secs(1);

pub struct Measuring {
    pub recorder: Recorder,
    pub totals: Totals,
    step: Period,
    warm_up: Option<Duration>,
    sampled_at: Instant,
    /// The members' names, and those of federates that have just left.
    names: BTreeMap<u32, String>,
    /// Held back until it is known whether a slip follows.
    overrun: Option<Overrun>,
    hang: Option<Hang>,
    overrun_events: EventQueue,
}

/// An overrun that was counted while its culprit was still stuck. If that never returns, only the
/// others report being late.
struct Hang {
    culprit: u32,
    /// Overruns up to this frame follow from it.
    last_frame: u64,
    /// Whether the first of them, which is the one that was counted, has been reported.
    is_reported: bool,
}

fn scheduler(is_fifo: bool) -> Scheduler {
    if is_fifo { Scheduler::Fifo } else { Scheduler::Other }
}

pub fn progress(federate: &Federate, member: &Member, figures: Figures) -> FederateProgress {
    let Figures { lateness, compute, wait, margin, .. } = figures;
    FederateProgress {
        id: member.address.ticket << 8 | u64::from(member.address.seat),
        name: member.name.clone(),
        critical: federate.plan().is_some_and(|plan| plan.federate(&member.name).is_critical),
        scheduler: scheduler(figures.is_fifo),
        grants: figures.grants,
        sent: figures.sent,
        received: figures.received,
        dropped: figures.missed,
        skipped_frames: figures.skipped_frames,
        bridge: pacer_hil_bridges::Condition::with_delays(&figures.annex),
        timing: Metrics { lateness, compute, wait, margin },
    }
}

impl Measuring {
    pub fn new(recorder: Recorder, step: Period, warm_up: Option<Duration>) -> Self {
        let (totals, names, overrun, hang) = Default::default();
        let (sampled_at, overrun_events) = (Instant::now(), EventQueue::new());
        Self { recorder, totals, step, warm_up, sampled_at, names, overrun, hang, overrun_events }
    }

    pub fn meet(&mut self, federate: FederateHandle, name: &str) {
        self.names.insert(federate.0, name.into());
    }

    /// Keeps a federate's latest list of the signals that it reads and nothing has written.
    pub fn handle_posting(&mut self, topic: &str, text: &str) {
        if topic == UNWRITTEN_TOPIC
            && let Ok(UnwrittenSignals { federate, signals }) = serde_json::from_str(text)
        {
            self.recorder.set_unwritten_signals(&federate, signals);
        }
    }

    /// Counts an overrun, and returns it.
    pub fn overrun(&mut self, mut found: pacer_rt_clock::overruns::Overrun) -> &Overrun {
        self.hang.take_if(|hang| found.frame > hang.last_frame);
        if let Some(hang) = &mut self.hang {
            (found.culprit, hang.last_frame) = (hang.culprit, found.frame + 1);
            if !std::mem::replace(&mut hang.is_reported, true) && self.overrun.take().is_some() {
                self.totals.overruns -= 1;
            }
        }
        self.flush();
        self.totals.overruns += 1;
        self.overrun.insert(Overrun {
            step: found.frame,
            logical_s: self.step.frame_ns(found.frame) as f64 / 1e9,
            wall_s: self.totals.wall_s,
            late_ns: found.late_ns,
            culprit: self.names.get(&found.culprit).map_or("(left)", String::as_str).into(),
            slipped: false,
        })
    }

    /// Notes that the overrun just counted is still going on, and holds up frames until `last_frame`.
    pub fn hang(&mut self, culprit: u32, last_frame: u64) {
        self.hang = Some(Hang { culprit, last_frame, is_reported: false });
    }

    /// The hang has lasted this long by now.
    pub fn prolong(&mut self, late_ns: u64) {
        if self.hang.as_ref().is_some_and(|hang| !hang.is_reported) {
            self.overrun.iter_mut().for_each(|overrun| overrun.late_ns = late_ns);
        }
    }

    /// Takes the last sample.
    pub fn finish(&mut self, manager: &mut Manager) {
        self.hang = None;
        self.sample(manager);
        self.post_events(manager);
        self.recorder.add_unrecorded_events(self.overrun_events.count_unrecorded_events());
    }

    pub fn slip(&mut self) {
        self.totals.slips += 1;
        self.overrun.iter_mut().for_each(|overrun| overrun.slipped = true);
    }

    fn flush(&mut self) {
        let Some(overrun) = self.overrun.take() else { return };
        let Overrun { step, logical_s, late_ns, slipped, .. } = overrun;
        let federate = overrun.culprit.clone();
        self.overrun_events.push(Event::Overrun { federate, step, late_ns, slipped, logical_s });
        self.recorder.overrun(overrun);
    }

    /// Flushes the held overrun, unless its lateness is still growing.
    fn flush_complete_overrun(&mut self) {
        if self.hang.as_ref().is_none_or(|hang| hang.is_reported) {
            self.flush();
        }
    }

    fn post_events(&mut self, manager: &mut Manager) {
        self.flush_complete_overrun();
        self.overrun_events.post(manager.federate_mut());
    }

    /// Reads the clock, and the federates' figures if they are due.
    pub fn update(&mut self, manager: &mut Manager) {
        let reading = manager.reading();
        self.totals = Totals {
            steps: reading.steps,
            logical_s: self.step.frame_ns(reading.steps) as f64 / 1e9,
            wall_s: reading.wall.as_secs_f64(),
            scheduler: scheduler(manager.is_fifo()),
            ..self.totals
        };
        let logical_s = self.totals.logical_s;
        if self.warm_up.take_if(|warm_up| logical_s >= warm_up.as_secs_f64()).is_some() {
            self.sample(manager);
            self.recorder.end_warm_up();
        } else if self.sampled_at.elapsed() >= SAMPLE_EVERY {
            self.sample(manager);
        }
        if self.overrun_events.is_due() {
            self.post_events(manager);
        }
    }

    pub fn sample(&mut self, manager: &mut Manager) {
        self.flush_complete_overrun();
        self.sampled_at = Instant::now();
        let departed = manager.take_departed();
        let members = || manager.federate().members().chain(departed.iter().map(|one| &one.0));
        self.names = members().map(|member| (member.handle.0, member.name.clone())).collect();
        let progress = |member: &Member, figures| progress(manager.federate(), member, figures);
        let mut federates = Vec::from_iter(manager.figures().map(|one| progress(one.0, one.1)));
        federates.extend(departed.into_iter().map(|(member, figures)| progress(&member, figures)));
        self.recorder.sample(Progress { totals: self.totals, federates });
    }
}
