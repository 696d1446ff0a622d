//! The frame loop as an iterator and a context manager.

use crate::answers::Answer;
use crate::arguments::Many;
use crate::callbacks::Event;
use crate::exceptions::refuse;
use crate::federate::Services;
use crate::lock::lock_ignoring_poison;
use crate::message::{Interaction, Reflection, properties};
use crate::saved_messages::SavedMessages;
use crate::sending::entries;
use crate::values::Model;
use pacer_rti::signals::{Output, Quality, Signal, Signals, Value, Writer};
use pacer_rti::{self as rti, Callback, Exception, LogicalTime, Period};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyFloat, PyList, PyMapping, PyString};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The value and the quality of a signal that is read.
type Reading = (Option<Value>, Option<Quality>);

/// One frame. All data stamped up to its `time` has been delivered.
#[pyclass(module = "pacer_rti", frozen)]
pub struct Frame {
    frame: rti::Frame,
    /// The reflections since the last frame, in the order of delivery.
    #[pyo3(get)]
    reflections: Py<PyList>,
    /// The interactions since the last frame, in the order of delivery.
    #[pyo3(get)]
    interactions: Py<PyList>,
    /// The newest value of each signal that is read, if it has one.
    #[pyo3(get)]
    signals: Py<PyDict>,
    signal_names: Arc<[Py<PyString>]>,
    readings: Vec<Reading>,
}

#[pymethods]
impl Frame {
    /// The quality of each signal that is read, once its source has sent or withheld it.
    #[getter]
    fn quality<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let qualities = PyDict::new(py);
        for (name, (_, quality)) in self.signal_names.iter().zip(&self.readings) {
            if let Some(quality) = quality {
                qualities.set_item(name, quality.answer(py)?)?;
            }
        }
        Ok(qualities)
    }
}

properties!(Frame, |it| {
    /// Counts from 0, at the rig's start.
    number: it.frame.number,
    /// The federate's logical time.
    time: it.frame.time,
    /// The next frame's time: the stamp for what this frame sends.
    next_time: it.frame.next_time,
    /// The seconds of logical time since frame 0.
    elapsed_s: it.frame.elapsed_s,
    /// The seconds of logical time per frame.
    step_s: it.frame.step_s,
});

/// What the loop shares with the threads that send.
struct SharedState {
    frames: rti::FrameLoop,
    signals: Signals,
    /// The timestamp for what is sent now. `None` while the loop waits for a frame.
    next_time: Option<LogicalTime>,
    /// The newest outputs that were given during that wait. The next frame sends them.
    deferred_outputs: Option<Vec<Output>>,
}

impl SharedState {
    fn send_outputs(
        &mut self,
        services: &mut rti::Services,
        outputs: Vec<Output>,
    ) -> rti::Result<()> {
        match (self.next_time, &mut self.deferred_outputs) {
            (Some(time), _) => {
                return self.signals.send_outputs(
                    services,
                    |index| outputs[index],
                    &[],
                    Some(time),
                );
            }
            (None, None) => self.deferred_outputs = Some(outputs),
            (None, Some(deferred)) => {
                let pairs = deferred.iter_mut().zip(outputs);
                for (deferred, output) in pairs.filter(|(_, output)| *output != Output::Unchanged) {
                    *deferred = output;
                }
            }
        }
        Ok(())
    }
}

/// What has come for the next frame. It is kept so that an exception in a callback loses nothing.
#[derive(Default)]
struct PendingFrame {
    granted: Option<rti::Frame>,
    reflections: Vec<Py<Reflection>>,
    interactions: Vec<Py<Interaction>>,
}

/// Takes a federate through its frames. It regulates and is constrained, with a lookahead of one step.
#[pyclass(module = "pacer_rti", frozen)]
pub struct FrameLoop {
    federate: Py<Services>,
    /// Locked only under the federate's lock, so nobody waits for it with the GIL.
    shared: Mutex<SharedState>,
    /// Locked only by the one caller that delivers callbacks.
    pending: Mutex<PendingFrame>,
    read: Arc<[Py<PyString>]>,
    /// The position of each written signal, by its name.
    written: Py<PyDict>,
    written_count: usize,
}

pub fn signal(name: &str) -> PyResult<Signal> {
    name.parse().map_err(PyValueError::new_err)
}

/// Keeps an integer exact if it fits 64 bits.
fn extract_value(number: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Ok(float) = number.cast::<PyFloat>() {
        return Ok(Value::F64(float.value()));
    }
    let integer = number.extract().map(Value::I64).or_else(|_| number.extract().map(Value::U64));
    integer.or_else(|_| number.extract().map(Value::F64))
}

impl FrameLoop {
    fn call_with_state<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut SharedState, &mut rti::Services) -> rti::Result<T>,
    ) -> PyResult<T> {
        self.federate
            .get()
            .call(py, |services| action(&mut lock_ignoring_poison(&self.shared), services))
    }

    fn begin_frame(
        &self,
        py: Python<'_>,
        frame: rti::Frame,
        pending: &mut PendingFrame,
    ) -> PyResult<Frame> {
        let readings: Vec<Reading> = self.call_with_state(py, |state, services| {
            let read_signal = |index| {
                let signals = &state.signals;
                (signals.sample(index).map(|sample| sample.value), signals.quality(index))
            };
            let readings = (0..self.read.len()).map(read_signal).collect();
            state.next_time = Some(frame.next_time);
            if let Some(outputs) = state.deferred_outputs.take() {
                state.send_outputs(services, outputs)?;
            }
            Ok(readings)
        })?;
        pending.granted = None;
        let signals = PyDict::new(py);
        for (name, (value, quality)) in self.read.iter().zip(&readings) {
            if let Some(value) = value.filter(|_| *quality != Some(Quality::Lost)) {
                signals.set_item(name, value.answer(py)?)?;
            }
        }
        Ok(Frame {
            frame,
            reflections: PyList::new(py, pending.reflections.drain(..))?.unbind(),
            interactions: PyList::new(py, pending.interactions.drain(..))?.unbind(),
            signals: signals.unbind(),
            signal_names: self.read.clone(),
            readings,
        })
    }

    fn save_messages(&self, py: Python<'_>, pending: &PendingFrame) -> PyResult<()> {
        let saved = SavedMessages::new(py, &pending.reflections, &pending.interactions);
        self.federate.get().call(py, |services| {
            saved.attach_to_save(services);
            Ok(())
        })
    }

    fn restore_messages(&self, py: Python<'_>, pending: &mut PendingFrame) -> PyResult<()> {
        let (saved, model) = self.federate.get().call(py, |services| {
            Ok((SavedMessages::load_restored(services), Model::new(services.object_model())))
        })?;
        pending.reflections = saved.create_reflections(py, &model)?;
        pending.interactions = saved.create_interactions(py, &model)?;
        Ok(())
    }

    fn handle(&self, py: Python<'_>, event: Event<'_>, pending: &mut PendingFrame) -> PyResult<()> {
        let delivered = event.deliver(self.federate.bind(py));
        match event {
            Event::Reflection(it) => pending.reflections.push(it.unbind()),
            Event::Interaction(it) => pending.interactions.push(it.unbind()),
            Event::Removal(_) => {}
            Event::Other(callback, _) => {
                match callback {
                    Callback::InitiateFederateSave { .. } => self.save_messages(py, pending)?,
                    Callback::FederationRestored => self.restore_messages(py, pending)?,
                    _ => {}
                }
                pending.granted = self.call_with_state(py, |state, services| {
                    if delivered.is_err() {
                        report_failure(services, &callback);
                    }
                    state.frames.observe(services, callback, |_, _| {})
                })?;
            }
        }
        delivered
    }
}

/// A handler that raised has not saved or restored. It may have reported before that.
fn report_failure(services: &mut rti::Services, callback: &Callback<'_>) {
    match callback {
        Callback::InitiateFederateSave { .. } => {
            _ = services.federate_save_begun();
            _ = services.federate_save_not_complete();
        }
        Callback::InitiateFederateRestore { .. } => _ = services.federate_restore_not_complete(),
        _ => {}
    }
}

#[pymethods]
impl FrameLoop {
    #[new]
    fn new(
        federate: Bound<'_, Services>,
        step: Option<&str>,
        read: Many<String>,
        write: Many<String>,
        is_restorable: bool,
    ) -> PyResult<Self> {
        let py = federate.py();
        let step = step.map(str::parse::<Period>).transpose();
        let step = step.map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let inputs = read.0.iter().map(|name| signal(name)).collect::<PyResult<Vec<_>>>()?;
        let writers = write.0.iter().map(|name| signal(name).map(Writer::new));
        let writers = writers.collect::<PyResult<Vec<_>>>()?;
        let model = federate.get().call(py, |services| Ok(services.object_model().clone()))?;
        let mut signals = Signals::new(&model, &inputs, &writers)
            .map_err(|cause| refuse(Exception::NameNotFound, cause))?;
        let mut frames = federate.get().call(py, |services| {
            signals.declare(services)?;
            match step {
                Some(step) => Ok(rti::FrameLoop::with_step(services, step)),
                None => rti::FrameLoop::new(services),
            }
        })?;
        if is_restorable {
            frames.declare_save_handler();
        }
        Ok(Self {
            federate: federate.unbind(),
            shared: SharedState { frames, signals, next_time: None, deferred_outputs: None }.into(),
            pending: Mutex::default(),
            read: read.0.iter().map(|name| PyString::intern(py, name).unbind()).collect(),
            written: write.0.iter().zip(0_usize..).into_py_dict(py)?.unbind(),
            written_count: writers.len(),
        })
    }

    /// Sends signals for the next frame. An attribute is left out unless all its signals are given.
    ///
    /// Readers see a signal as stale if its value is `None`, or if `stale` is true. Any thread may
    /// call this: what is given while the loop waits for a frame is sent when that frame begins.
    #[pyo3(signature = (values, *, stale = false))]
    fn send(&self, values: &Bound<'_, PyMapping>, stale: bool) -> PyResult<()> {
        let (py, mut outputs) = (values.py(), vec![Output::Unchanged; self.written_count]);
        for (name, value) in entries(values)? {
            let unknown =
                || PyKeyError::new_err(format!("{name} is not among the signals to write"));
            let index: usize =
                self.written.bind(py).get_item(&name)?.ok_or_else(unknown)?.extract()?;
            outputs[index] = match (value.is_none(), stale) {
                (true, _) => Output::Withheld,
                (false, true) => Output::Stale(extract_value(&value)?),
                (false, false) => Output::Valid(extract_value(&value)?),
            };
        }
        self.call_with_state(py, |state, services| state.send_outputs(services, outputs))
    }

    fn __iter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Frame>> {
        let federate = self.federate.bind(py);
        let mut courier = federate.get().courier()?;
        let pending = &mut *lock_ignoring_poison(&self.pending);
        *lock_ignoring_poison(&federate.get().frame_thread) = Some(std::thread::current().id());
        let has_signals = !self.read.is_empty() || self.written_count != 0;
        loop {
            if let Some(frame) = pending.granted {
                return self.begin_frame(py, frame, pending).map(Some);
            }
            let is_over = self.call_with_state(py, |state, services| {
                state.next_time = None;
                state.frames.poll(services)
            })?;
            if is_over {
                return Ok(None);
            }
            let event = courier.wait(federate, Duration::MAX, |callback| {
                if !has_signals {
                    return Ok(());
                }
                self.call_with_state(py, |state, services| {
                    state.signals.observe(services, callback);
                    Ok(())
                })
            })?;
            if let Some(event) = event {
                self.handle(py, event, pending)?;
            }
        }
    }

    fn __enter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    /// Stops holding the others back, unless an exception has cut a frame short.
    fn __exit__(
        &self,
        py: Python<'_>,
        kind: Option<Py<PyAny>>,
        _error: Py<PyAny>,
        _traceback: Py<PyAny>,
    ) -> PyResult<()> {
        self.federate.get().call(py, |services| {
            if kind.is_none() && services.is_joined() && services.is_time_regulating() {
                services.disable_time_regulation()?;
            }
            Ok(())
        })
    }
}
