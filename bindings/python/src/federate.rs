//! A joined federate, and the services that evoke its callbacks.

use crate::arguments::Many;
use crate::connection::Connection;
use crate::courier::{Courier, SIGNAL_CHECK};
use crate::exceptions::{raise, refuse};
use crate::lock::{Lock, lock_ignoring_poison};
use pacer_rti::{self as rti, Evoker, Exception, Federate, Joining, Source};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// The HLA services of a joined federate.
#[pyclass(module = "pacer_rti._native", frozen, subclass)]
pub struct Services {
    pub lock: Lock,
    courier: Mutex<Courier>,
    /// Whether a thread may be asleep until a callback comes. The GIL orders every access.
    is_waiting: AtomicBool,
    /// The thread that last asked a frame loop of this federate for a frame.
    pub frame_thread: Mutex<Option<ThreadId>>,
}

pub fn seconds(value: f64) -> PyResult<Duration> {
    if value >= 0.0 {
        Ok(Duration::try_from_secs_f64(value).unwrap_or(Duration::MAX))
    } else {
        Err(PyValueError::new_err(format!("cannot wait for {value} seconds")))
    }
}

impl Services {
    #[inline]
    pub fn call<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut rti::Services) -> rti::Result<T>,
    ) -> PyResult<T> {
        let result = self.lock.with(Some(py), |services| {
            let result = action(services);
            // The service may have queued a callback.
            if self.is_waiting.load(Relaxed) {
                Evoker::wake(services);
            }
            result
        });
        result.map_err(raise)
    }

    /// As `call`, for what queues no callback here, and so need not wake a thread.
    #[inline]
    pub fn call_quietly<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut rti::Services) -> rti::Result<T>,
    ) -> PyResult<T> {
        self.lock.with(Some(py), action).map_err(raise)
    }

    /// Gives up the GIL for a wait that other threads' services can end.
    pub fn while_waiting<T: Send>(&self, py: Python<'_>, wait: impl FnOnce() -> T + Send) -> T {
        self.is_waiting.store(true, Relaxed);
        let result = py.detach(wait);
        self.is_waiting.store(false, Relaxed);
        result
    }

    /// The right to deliver callbacks, which one caller has at a time.
    pub fn courier(&self) -> PyResult<MutexGuard<'_, Courier>> {
        self.courier.try_lock().or_else(|error| match error {
            TryLockError::Poisoned(poisoned) => Ok(poisoned.into_inner()),
            TryLockError::WouldBlock => {
                let cause = "callbacks cannot be evoked from a callback, or by two threads at once";
                Err(refuse(Exception::CallNotAllowedFromWithinCallback, cause))
            }
        })
    }

    fn evoke(slf: &Bound<'_, Self>, courier: &mut Courier, timeout: Duration) -> PyResult<bool> {
        let (mut left, mut start) = (timeout, None);
        loop {
            if let Some(event) = courier.wait(slf, left, |_| Ok(()))? {
                return event.deliver(slf).map(|()| true);
            }
            // The clock is read only by waits that outlast their first part.
            let start = start.get_or_insert_with(|| Instant::now() - left.min(SIGNAL_CHECK));
            left = timeout.saturating_sub(start.elapsed());
            if left.is_zero() {
                return Ok(false);
            }
        }
    }
}

#[pymethods]
impl Services {
    /// Joins a federation: without a connection, the rig that started this process.
    #[new]
    #[pyo3(signature = (connection=None, federation="", name=None, federate_type="", modules=None))]
    fn new(
        py: Python<'_>,
        connection: Option<&Connection>,
        federation: &str,
        name: Option<String>,
        federate_type: &str,
        modules: Option<Many<PathBuf>>,
    ) -> PyResult<Self> {
        let join = || {
            let Some(Connection(rti)) = connection else { return Federate::join_rig() };
            let modules = modules.iter().flat_map(|paths| &paths.0).map(Source::read);
            let modules = modules.collect::<Result<_, _>>()?;
            let federate_type = federate_type.into();
            let joining = Joining { name, federate_type, modules, ..Joining::default() };
            rti.join_federation_execution_with(federation, joining)
        };
        let federate = py.detach(join).map_err(raise)?;
        let courier = Courier::new(federate.object_model()).into();
        Ok(Self {
            lock: Lock::new(federate),
            courier,
            is_waiting: false.into(),
            frame_thread: None.into(),
        })
    }

    /// Whether the calling thread runs this federate's frame loop.
    fn _is_frame_thread(&self) -> bool {
        *lock_ignoring_poison(&self.frame_thread) == Some(std::thread::current().id())
    }

    /// Waits up to `timeout` seconds for one callback, and delivers it. False if none came.
    #[pyo3(signature = (timeout=0.0))]
    fn evoke_callback(slf: &Bound<'_, Self>, timeout: f64) -> PyResult<bool> {
        Self::evoke(slf, &mut *slf.get().courier()?, seconds(timeout)?)
    }

    /// Delivers callbacks for at least `minimum` seconds, and then until none is left or `maximum`
    /// has passed. Returns how many there were.
    #[pyo3(signature = (minimum=0.0, maximum=1.0))]
    fn evoke_multiple_callbacks(
        slf: &Bound<'_, Self>,
        minimum: f64,
        maximum: f64,
    ) -> PyResult<usize> {
        let (mut courier, minimum, maximum) =
            (slf.get().courier()?, seconds(minimum)?, seconds(maximum)?);
        let (start, mut count) = (Instant::now(), 0);
        while Self::evoke(slf, &mut courier, minimum.saturating_sub(start.elapsed()))? {
            count += 1;
            if start.elapsed() >= maximum.max(minimum) {
                break;
            }
        }
        Ok(count)
    }
}
