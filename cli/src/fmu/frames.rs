//! An initialized FMU's frames, saves and restores.

use super::saves::{Position, Saves};
use super::unit::Unit;
use anyhow::{Context, Result, bail};
use pacer_rti::signals::{Output, Quality, Signal, Signals, Update, Writer};
use pacer_rti::{Callback, Federate, Frame, FrameLoop, LogicalTime, Period, Phase};
use pacer_rti::{Services, TimeType, Timebase};
use std::time::{Duration, Instant};

/// How long one frame may spend on the steps of skipped frames.
const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(250);

/// A signal that an FMU reads.
pub struct Dependency {
    pub signal: Signal,
    /// The best quality of the signal that makes the FMU's outputs stale.
    pub threshold: Quality,
}

pub struct Fmu {
    name: String,
    pub unit: Unit,
    signals: Signals,
    /// The signals of the inputs, and then any that are read only for their quality.
    dependencies: Vec<Dependency>,
    /// Kept between frames for its capacity.
    updated_inputs: Vec<usize>,
    saves: Saves,
    timebase: Timebase,
    step: Period,
    position: Position,
}

fn create_frame_loop(federate: &mut Federate) -> Result<FrameLoop> {
    let mut frames = FrameLoop::new(federate)?;
    frames.declare_save_handler();
    Ok(frames)
}

impl Fmu {
    pub fn new(
        federate: &Federate,
        name: &str,
        unit: Unit,
        saves: Saves,
        dependencies: Vec<Dependency>,
        writers: &[Writer],
    ) -> Result<Self> {
        let plan = federate.plan().context("this federation is not a rig")?;
        let read_signals =
            Vec::from_iter(dependencies.iter().map(|dependency| dependency.signal.clone()));
        Ok(Self {
            name: name.into(),
            unit,
            signals: Signals::new(federate.object_model(), &read_signals, writers)?,
            updated_inputs: Vec::with_capacity(dependencies.len()),
            dependencies,
            saves,
            timebase: plan.timebase,
            step: plan.federate(name).step,
            // After a restart, readers keep the last values until the first step has new ones.
            position: Position {
                step_count: 0,
                is_starting: federate.phase() < Some(Phase::Running),
                next_frame_number: None,
            },
        })
    }

    pub fn run_frames(&mut self, federate: &mut Federate) -> Result<()> {
        self.signals.declare(federate)?;
        let mut frames = create_frame_loop(federate)?;
        loop {
            // If the federation has ended, a callback is about to say why.
            if self.position.is_starting
                && let Err(error) = self.request_start_time(federate)
                && federate.is_joined()
            {
                return Err(error.into());
            }
            if frames.poll(federate)? {
                return Ok(());
            }
            let (mut frame, mut handled) = (Ok(None), Ok(()));
            federate.evoke_callback(Duration::MAX, |services, callback| {
                frame = frames.observe(services, callback, |services, callback| {
                    handled = self.handle_callback(services, &callback);
                });
            })?;
            handled?;
            match frame? {
                Some(frame) if self.position.is_starting => {
                    self.send_initial_outputs(federate, &frame)?;
                    // A new loop requests this frame's time again, now with all of its data.
                    frames = create_frame_loop(federate)?;
                }
                Some(frame) => self.run_frame(federate, &frame)?,
                None => {}
            }
        }
    }

    /// Requests the first frame's time so that values can still be sent with that timestamp: with no
    /// lookahead, and "available". The grant comes when every critical federate has subscribed, and
    /// none of them is granted that time before the lookahead is raised.
    fn request_start_time(&self, federate: &mut Federate) -> pacer_rti::Result<()> {
        if federate.is_time_advancing() || federate.is_saving_or_restoring() {
            return Ok(());
        }
        if federate.is_time_regulating() {
            let number = self.timebase.first_frame_from(self.step, federate.logical_time());
            let time = self.timebase.frame_time(self.step, number);
            return federate.time_advance_request_available(time);
        }
        federate.prepare_thread();
        match federate.time_type() {
            TimeType::Integer64 => federate.enable_time_regulation(0_i64)?,
            TimeType::Float64 => federate.enable_time_regulation(0.0)?,
        }
        federate.enable_time_constrained()
    }

    fn send_initial_outputs(&mut self, federate: &mut Federate, frame: &Frame) -> Result<()> {
        // A restore may have led back here.
        self.unit.read_outputs()?;
        // The clock does not wait for an FMU that is not critical.
        let is_late = frame.number > 0;
        self.send_outputs(federate, frame.time, is_late).context("in the initial outputs")?;
        (self.position.is_starting, self.position.next_frame_number) = (false, Some(0));
        Ok(federate.modify_lookahead(self.timebase.lookahead(self.step))?)
    }

    fn run_frame(&mut self, federate: &mut Federate, frame: &Frame) -> Result<()> {
        let mut number = self.position.next_frame_number.unwrap_or(frame.number);
        if number < frame.number {
            // The inputs of the skipped frames are unknown, so the last ones are held.
            let deadline = Instant::now() + CATCH_UP_TIMEOUT;
            while number < frame.number && Instant::now() < deadline {
                self.run_step(frame.step_s)?;
                number += 1;
            }
        }
        self.take_inputs().with_context(|| format!("in frame {}", frame.number))?;
        self.run_step(frame.step_s)?;
        self.position.next_frame_number = Some(number + 1);
        let has_stale_input =
            self.dependencies.iter().enumerate().any(|(index, dependency)| {
                self.signals.quality(index) >= Some(dependency.threshold)
            });
        self.send_outputs(federate, frame.next_time, has_stale_input || number < frame.number)
    }

    fn run_step(&mut self, step_s: f64) -> Result<()> {
        let time_s = self.position.step_count as f64 * step_s;
        self.position.step_count += 1;
        self.unit.step(time_s, step_s).with_context(|| format!("at {time_s} s"))
    }

    fn send_outputs(
        &mut self,
        services: &mut Services,
        time: LogicalTime,
        is_stale: bool,
    ) -> Result<()> {
        let get_output = |index| match self.unit.outputs.get_value(index) {
            value if is_stale => Output::Stale(value),
            value => Output::Valid(value),
        };
        Ok(self.signals.send_outputs(services, get_output, &[], Some(time))?)
    }

    /// An input whose signal is stale or lost keeps that signal's last value.
    fn take_inputs(&mut self) -> Result<()> {
        let input_count = self.unit.inputs.elements.len();
        for (index, update) in self.signals.take_updates().filter(|(index, _)| *index < input_count)
        {
            if let Update::Unreadable(cause) = update {
                bail!("{}: {cause}", self.dependencies[index].signal);
            }
            self.updated_inputs.push(index);
        }
        for index in self.updated_inputs.drain(..) {
            if let Some(sample) = self.signals.sample(index) {
                let result = self.unit.inputs.put_value(index, sample.value);
                result.with_context(|| self.dependencies[index].signal.to_string())?;
            }
        }
        self.unit.set_inputs()
    }

    /// A save or restore that fails says why, and the rig goes on.
    fn handle_callback(&mut self, services: &mut Services, callback: &Callback<'_>) -> Result<()> {
        self.signals.observe(services, callback);
        match callback {
            Callback::InitiateFederateSave { label, .. } => {
                services.federate_save_begun()?;
                if let Err(error) = self.saves.stage(services, label, self.position, &self.unit) {
                    eprintln!("cannot save: {error:#}");
                    services.federate_save_not_complete()?;
                }
            }
            Callback::FederationSaved => self.saves.keep()?,
            Callback::InitiateFederateRestore { label, .. } => {
                if let Err(error) = self.saves.fetch(services, label, &self.unit) {
                    services.fail_restore(format!("federate {:?}: {error:#}", self.name))?;
                }
            }
            Callback::FederationRestored => {
                self.position = self.saves.apply(&self.unit)?;
                self.unit.fetch_inputs()?;
                self.signals.repeat_updates();
            }
            Callback::FederationNotSaved { .. } | Callback::FederationNotRestored { .. } => {
                self.saves.discard_pending(&self.unit)?;
            }
            _ => {}
        }
        Ok(())
    }
}
