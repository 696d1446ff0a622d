//! What the pytest fixture needs: an operator that also keeps the latest value of everything.

use crate::answers::Answer;
use crate::exceptions::{raise, refuse};
use crate::federate::seconds;
use crate::frames::signal;
use crate::lock::lock_ignoring_poison;
use crate::values::MemberHandle;
use pacer_rti::control::{self, Command};
use pacer_rti::signals::{Signal, SignalMonitor};
use pacer_rti::{AttributeHandle, InteractionClassHandle, ObjectClassHandle, ParameterHandle};
use pacer_rti::{Callback, Exception, Plan, Services};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

struct State {
    operator: control::Operator,
    plan: Plan,
    monitor: SignalMonitor,
    /// The monitor as it was at each save of this operator, by the save's label.
    saved_monitors: HashMap<String, SignalMonitor>,
}

impl State {
    fn frame(&mut self) -> u64 {
        self.plan.step.frames_in(self.operator.federate().schedule().present)
    }

    fn send(&mut self, command: Command, timeout: Duration) -> pacer_rti::Result<()> {
        let Self { operator, monitor, .. } = self;
        let mut observe =
            |services: &mut Services, callback: Callback<'_>| monitor.observe(services, &callback);
        operator.send_with(command, timeout, &mut observe)?;
        // The manager's answer can overtake the others' messages.
        while operator.federate().evoke_callback(Duration::ZERO, &mut observe)? {}
        Ok(())
    }
}

#[pyclass(module = "pacer_rti._native", frozen)]
pub struct Operator(Mutex<State>);

impl Operator {
    fn state(&self) -> MutexGuard<'_, State> {
        lock_ignoring_poison(&self.0)
    }

    fn send(&self, py: Python<'_>, command: Command, timeout: f64) -> PyResult<()> {
        let timeout = seconds(timeout)?;
        let send = || {
            let state = &mut *self.state();
            if let Command::Step(frames) = command {
                let frame = state.frame().saturating_add(frames);
                let time = state.plan.timebase.frame_time(state.plan.step, frame);
                state.monitor.advance_time(state.operator.federate().object_model(), time);
            }
            state.send(command, timeout)
        };
        py.detach(send).map_err(raise::<pacer_rti::Error>)
    }

    /// Reads `signal` with `read`, and raises `KeyError` if that finds no value.
    fn read_signal<T: Send>(
        &self,
        py: Python<'_>,
        signal: &Signal,
        read: fn(&SignalMonitor, &Services, &Signal) -> pacer_rti::Result<Option<T>>,
    ) -> PyResult<T> {
        py.detach(|| {
            let State { operator, monitor, .. } = &mut *self.state();
            let missed_count = operator.federate().missed_messages();
            if missed_count > 0 {
                let cause = format!(
                    "the test has missed {missed_count} messages; run fewer frames in one step, or lower the scale"
                );
                return Err(refuse(Exception::RTIinternalError, cause));
            }
            read(monitor, operator.federate(), signal).map_err(raise)?.ok_or_else(|| {
                PyKeyError::new_err(match monitor.is_deleted(signal) {
                    true => format!("{signal} has no value: its instance was deleted"),
                    false => format!("{signal} has no value yet"),
                })
            })
        })
    }
}

#[pymethods]
impl Operator {
    /// Joins a rig whose federates have not been started, and has it freeze in its first frame.
    #[new]
    fn new(connection: &crate::connection::Connection, federation: &str) -> PyResult<Self> {
        let mut operator = control::Operator::connect(&connection.0, federation).map_err(raise)?;
        let roots = (Some(ObjectClassHandle(1)), Some(InteractionClassHandle(1)));
        operator.federate().follow_classes(roots.0, roots.1).map_err(raise)?;
        // The command stands, though the manager does not answer yet.
        _ = operator.send(Command::Freeze, Duration::ZERO);
        let plan = operator.federate().plan().expect("an operator is in a rig").clone();
        let monitor = SignalMonitor::new(plan.timebase);
        Ok(Self(Mutex::new(State { operator, plan, monitor, saved_monitors: HashMap::new() })))
    }

    /// The frame at which the clock stands, or None until it has started.
    #[getter]
    fn frame(&self, py: Python<'_>) -> Option<u64> {
        py.detach(|| {
            let mut state = self.state();
            state.operator.federate().schedule().is_started.then(|| state.frame())
        })
    }

    fn freeze(&self, py: Python<'_>, timeout: f64) -> PyResult<()> {
        self.send(py, Command::Freeze, timeout)
    }

    fn step(&self, py: Python<'_>, frames: u64, timeout: f64) -> PyResult<()> {
        self.send(py, Command::Step(frames), timeout)
    }

    fn save(&self, py: Python<'_>, label: String, timeout: f64) -> PyResult<()> {
        self.send(py, Command::Overwrite(label.clone()), timeout)?;
        py.detach(|| {
            let state = &mut *self.state();
            state.saved_monitors.insert(label, state.monitor.clone());
        });
        Ok(())
    }

    fn restore(&self, py: Python<'_>, label: String, timeout: f64) -> PyResult<()> {
        self.send(py, Command::Restore(label.clone()), timeout)?;
        py.detach(|| {
            let state = &mut *self.state();
            state.monitor.restore_values(state.saved_monitors.get(&label));
        });
        Ok(())
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let signal = signal(name)?;
        if !signal.path.is_empty() {
            return self.read_signal(py, &signal, SignalMonitor::read_sample)?.value.answer(py);
        }
        let sample = self.read_signal(py, &signal, SignalMonitor::read_encoded)?;
        let model = py.detach(|| self.state().operator.federate().object_model().clone());
        let member = match signal.instance {
            Some(_) => AttributeHandle(sample.handle).member(&model),
            None => ParameterHandle(sample.handle).member(&model),
        };
        member.expect("the monitor found it in this model").decode(&PyBytes::new(py, &sample.bytes))
    }

    fn read_quality<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.read_signal(py, &signal(name)?, SignalMonitor::read_encoded)?.quality.answer(py)
    }
}
