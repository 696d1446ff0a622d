//! Signals between frame loops that one thread steps in turn, so that every run is the same.

use super::{Federation, plain, signal};
use pacer_rti::signals::{Output, Quality, Signals, Value, Writer};
use pacer_rti::{Callback, Federate, Frame, FrameLoop, Joining, Next, Services};
use std::time::Duration;

pub const ANGLE: &str = "Servo/left/Angle";
pub const FORCE: &str = "Press/Force";

/// A frame's number, and the value and quality of the first signal that is read.
pub type Observation = (u64, Option<f64>, Option<Quality>);

pub struct SteppedFederate {
    pub federate: Federate,
    pub signals: Signals,
    pub frames: FrameLoop,
    /// Gives the output of each written signal in the frame with this number.
    pub get_output: fn(u64) -> Output,
    pub handler: fn(&mut Services, &Callback<'_>),
    pub observations: Vec<Observation>,
    /// Every callback that carries no values and is no grant.
    pub callbacks: Vec<String>,
    pub last_frame: Option<Frame>,
    is_reader: bool,
}

impl SteppedFederate {
    pub fn join(
        federation: &Federation,
        name: &str,
        step: &str,
        read: &[&str],
        written: &[Writer],
    ) -> Self {
        let joining =
            Joining { name: Some(name.into()), federate_type: name.into(), ..Joining::default() };
        let mut federate = federation.0.join_federation_execution_with("f", joining).unwrap();
        let read = Vec::from_iter(read.iter().copied().map(signal));
        let mut signals = Signals::new(federate.object_model(), &read, written).unwrap();
        signals.declare(&mut federate).unwrap();
        let mut frames = FrameLoop::with_step(&mut federate, step.parse().unwrap());
        // It regulates from here on, so no federate runs ahead of it.
        frames.poll(&mut federate).unwrap();
        Self {
            federate,
            signals,
            frames,
            get_output: |_| Output::Unchanged,
            handler: |_, _| {},
            observations: Vec::new(),
            callbacks: Vec::new(),
            last_frame: None,
            is_reader: !read.is_empty(),
        }
    }

    pub fn join_reader(federation: &Federation, name: &str, read: &str) -> Self {
        Self::join(federation, name, "1ms", &[read], &[])
    }

    pub fn join_writer(
        federation: &Federation,
        writer: Writer,
        get_output: fn(u64) -> Output,
    ) -> Self {
        Self { get_output, ..Self::join(federation, "writer", "1ms", &[], &[writer]) }
    }

    /// Runs a frame if one is granted.
    pub fn poll_frame(&mut self) {
        let next =
            self.frames.next_within(&mut self.federate, Duration::ZERO, |services, callback| {
                self.signals.observe(services, &callback);
                (self.handler)(services, &callback);
                match callback {
                    Callback::ReflectAttributeValues { .. }
                    | Callback::ReceiveInteraction { .. }
                    | Callback::TimeAdvanceGrant(_) => {}
                    other => self.callbacks.push(format!("{other:?}")),
                }
            });
        let Next::Frame(frame) = next.unwrap() else { return };
        self.last_frame = Some(frame);
        if self.is_reader {
            self.observations.push((frame.number, self.signals.get(0), self.signals.quality(0)));
        }
        let (output, time) = ((self.get_output)(frame.number), Some(frame.next_time));
        self.signals.send_outputs(&mut self.federate, |_| output, &[], time).unwrap();
    }

    pub fn has_callback(&self, name: &str) -> bool {
        self.callbacks.iter().any(|callback| callback.starts_with(name))
    }
}

/// Steps `federates` in turn until `is_done` holds for the last of them.
#[track_caller]
pub fn run_until(
    federates: &mut [&mut SteppedFederate],
    is_done: impl Fn(&SteppedFederate) -> bool,
) {
    for _ in 0..10_000 {
        if federates.last().is_some_and(|federate| is_done(federate)) {
            return;
        }
        federates.iter_mut().for_each(|federate| federate.poll_frame());
    }
    panic!("the condition never held; callbacks: {:?}", federates.last().unwrap().callbacks);
}

#[track_caller]
pub fn run_to_frame(federates: &mut [&mut SteppedFederate], number: u64) {
    run_until(federates, |last| last.last_frame.is_some_and(|frame| frame.number == number));
}

pub fn count_frames(number: u64) -> Output {
    Output::Valid(Value::U64(number + 1))
}

#[test]
fn signals_without_an_order_in_the_fom_arrive_in_their_frame() {
    for name in [ANGLE, FORCE] {
        let federation = Federation::new();
        let mut writer = SteppedFederate::join_writer(&federation, plain(name), count_frames);
        let mut reader = SteppedFederate::join_reader(&federation, "reader", name);
        // The writer runs each frame first, so in receive order its value would come a frame early.
        run_to_frame(&mut [&mut writer, &mut reader], 5);
        let values = Vec::from_iter(reader.observations.iter().map(|observation| observation.1));
        assert_eq!(values, [None, Some(1.0), Some(2.0), Some(3.0), Some(4.0), Some(5.0)], "{name}");
    }
}

#[test]
fn a_best_effort_signal_is_sent_reliably() {
    let federation = Federation::new();
    let name = "Servo/left/Timer";
    let mut writer = SteppedFederate::join_writer(&federation, plain(name), count_frames);
    let mut reader = SteppedFederate::join_reader(&federation, "reader", name);
    reader.handler = |_, callback| {
        if let Callback::ReflectAttributeValues { delivery, .. } = callback {
            assert_eq!(delivery.transportation, pacer_rti::TransportationType::Reliable);
        }
    };
    run_to_frame(&mut [&mut writer, &mut reader], 3);
    assert_eq!(reader.signals.get(0), Some(3.0));
}
