//! Connections, and the table in which their handles are looked up.
//!
//! A handle is a slot's index and a serial number. Slots are never freed, so a stale handle is
//! refused, even while another thread closes its connection.

use crate::courier::{Courier, Handler};
use crate::lock::{Guard, Lock};
use crate::results::FromRust;
use crate::status::{Failure, Result, Status, guard};
use crate::types::CallbackModel;
use pacer_rti::fork::{require_same_process, track_forks};
use pacer_rti::{Evoker, Exception, Federate, FrameLoop, Services, TimeType};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;

const MAX_CONNECTIONS: usize = 1024;

/// A connection to this machine's federations. It can be a member of one at a time.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rti {
    pub id: u64,
}

impl FromRust<Rti> for Rti {
    fn from_rust(rti: Rti) -> Self {
        rti
    }
}

pub struct Connection {
    pub handle: Rti,
    pub rti: pacer_rti::Rti,
    pub federate: Option<Federate>,
    /// Former members, whose seats are kept while a thread may still be asleep in them.
    pub resigned: Vec<Federate>,
    pub frames: Option<FrameLoop>,
    /// The answers to `list_federation_executions` that are not yet delivered.
    pub listings: VecDeque<Vec<(String, TimeType)>>,
    pub are_callbacks_enabled: bool,
    /// The buffers that the program is writing, by their ids.
    pub loans: Vec<(u64, pacer_rti::Loan)>,
    thread: Option<JoinHandle<()>>,
}

impl Connection {
    #[inline(always)]
    pub fn services(&mut self) -> Result<&mut Services> {
        let cause = "this connection has not joined a federation";
        let federate = self.federate.as_deref_mut();
        federate.ok_or_else(|| Failure::new(Exception::FederateNotExecutionMember, cause))
    }

    /// Whether a list of federations is due.
    #[inline(always)]
    pub fn has_listing(&self) -> bool {
        !self.listings.is_empty() && self.are_callbacks_enabled
    }

    pub fn is_joined(&self) -> bool {
        self.federate.as_ref().is_some_and(|federate| federate.is_joined())
    }

    /// A service may have queued a callback for a thread that is asleep.
    fn wake(&mut self) {
        if let Some(federate) = &mut self.federate {
            Evoker::wake(federate);
        }
    }

    /// Lets go of the member, which resigns it if it has not resigned.
    pub fn leave(&mut self) {
        self.wake();
        self.frames = None;
        let Some(mut federate) = self.federate.take() else { return };
        if self.handle.slot().courier.is_held() {
            _ = federate.resign_automatically();
            self.resigned.push(federate);
        }
    }
}

/// No callback runs under `connection`, so a handler can call services, or wait for a thread that
/// does. `courier` is held from the start of a wait to the end of its callback.
#[repr(align(64))]
pub struct Slot {
    /// The handle that has the slot, or zero.
    id: AtomicU64,
    is_immediate: AtomicBool,
    /// The fork count of the process that last connected or joined.
    fork_count: AtomicU64,
    pub connection: Lock<Option<Box<Connection>>>,
    pub courier: Lock<Option<Box<Courier>>>,
}

static SLOTS: [Slot; MAX_CONNECTIONS] = [const {
    Slot {
        id: AtomicU64::new(0),
        is_immediate: AtomicBool::new(false),
        fork_count: AtomicU64::new(0),
        connection: Lock::new(None),
        courier: Lock::new(None),
    }
}; MAX_CONNECTIONS];

#[cold]
pub fn not_connected() -> Failure {
    Failure::new(Exception::NotConnected, "this connection is closed, or was never opened")
}

impl Rti {
    #[inline(always)]
    pub fn slot(self) -> &'static Slot {
        &SLOTS[self.id as usize % MAX_CONNECTIONS]
    }

    #[inline(always)]
    pub fn is_immediate(self) -> bool {
        self.slot().is_immediate.load(Relaxed)
    }

    /// Called at a connect and a join, so that a forked child can join on an inherited connection.
    pub fn bind_to_this_process(self) {
        self.slot().fork_count.store(track_forks(), Relaxed);
    }

    pub fn require_own_process(self) -> Result<()> {
        Ok(require_same_process(self.slot().fork_count.load(Relaxed))?)
    }

    /// In a forked child, it fails instead of waiting for a thread of the parent.
    #[inline(always)]
    fn lock_connection(self) -> Result<Guard<'static, Option<Box<Connection>>>> {
        let lock = &self.slot().connection;
        match lock.lock_as_owner() {
            Some(owned) => Ok(Guard::Owned(owned)),
            None => self.require_own_process().map(|()| Guard::Shared(lock.lock_mutex())),
        }
    }

    /// The connection in a slot, if it is this one.
    #[inline(always)]
    pub fn find(self, slot: &mut Option<Box<Connection>>) -> Option<&mut Connection> {
        slot.as_deref_mut().filter(|connection| connection.handle == self)
    }

    #[inline(always)]
    pub fn with_connection<T>(
        self,
        action: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut guard = self.lock_connection()?;
        let is_shared = matches!(guard, Guard::Shared(_));
        let connection = self.find(guard.value()).ok_or_else(not_connected)?;
        let result = action(connection);
        if is_shared {
            crate::rarely();
            connection.wake();
        }
        result
    }

    #[inline(always)]
    pub fn with_services<T>(self, action: impl FnOnce(&mut Services) -> Result<T>) -> Result<T> {
        self.with_connection(
            #[inline(always)]
            |connection| action(connection.services()?),
        )
    }

    /// As `with_services`, for an update. That queues no callback here, so it wakes no thread.
    #[inline(always)]
    pub fn with_sender<T>(self, action: impl FnOnce(&mut Services) -> Result<T>) -> Result<T> {
        let mut guard = self.lock_connection()?;
        action(self.find(guard.value()).ok_or_else(not_connected)?.services()?)
    }

    /// As `with_connection`, for the services that a callback must not call.
    pub fn outside_callbacks<T>(
        self,
        action: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.require_outside_callbacks()?;
        self.with_connection(action)
    }

    pub fn require_outside_callbacks(self) -> Result<()> {
        // A stale handle must not wait for the courier of the slot's next connection.
        if self.id == 0 || self.slot().id.load(Relaxed) != self.id {
            return Err(not_connected());
        }
        if !self.slot().courier.is_held() {
            return Ok(());
        }
        self.require_own_process()?;
        if self.slot().courier.is_held_by_this_thread() {
            let cause = "a callback cannot connect, disconnect, join, resign or wait for callbacks";
            return Err(Failure::new(Exception::CallNotAllowedFromWithinCallback, cause));
        }
        Ok(())
    }

    /// Takes a free slot: if it can, one that this thread locks cheaply.
    fn allocate() -> Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let first_id = SERIAL.fetch_add(1, Relaxed) * MAX_CONNECTIONS as u64;
        let mut all = (first_id..).take(MAX_CONNECTIONS).map(|id| Self { id });
        let take = |rti: &Self| rti.slot().id.compare_exchange(0, rti.id, Acquire, Relaxed).is_ok();
        let cheap = all.clone().filter(|rti| rti.slot().connection.suits_this_thread()).find(take);
        cheap.or_else(|| all.find(take)).ok_or_else(|| {
            let cause = format!("a process can have {MAX_CONNECTIONS} connections");
            Failure::new(Exception::ConnectionFailed, cause)
        })
    }

    fn open(is_immediate: bool, handler: Handler, context: *mut c_void) -> Result<Self> {
        let rti = pacer_rti::Rti::connect()?;
        let handle = Self::allocate()?;
        let slot = handle.slot();
        slot.is_immediate.store(is_immediate, Relaxed);
        handle.bind_to_this_process();
        *slot.courier.lock().value() = Some(Box::new(Courier::new(handle, handler, context)));
        *slot.connection.lock().value() = Some(Box::new(Connection {
            handle,
            rti,
            federate: None,
            resigned: Vec::new(),
            frames: None,
            listings: VecDeque::new(),
            are_callbacks_enabled: true,
            loans: Vec::new(),
            thread: None,
        }));
        if is_immediate {
            let builder = std::thread::Builder::new().name("pacer-callbacks".into());
            // As much stack as a thread of the program's own has by default.
            let thread = builder.stack_size(8 << 20).spawn(move || handle.deliver_until_closed());
            let thread = thread.map_err(|cause| {
                _ = handle.close(true);
                Failure::new(Exception::ConnectionFailed, format_args!("no thread: {cause}"))
            })?;
            handle.with_connection(|connection| Ok(connection.thread.replace(thread)))?;
        }
        Ok(handle)
    }

    fn close(self, may_resign: bool) -> Result<()> {
        self.require_outside_callbacks()?;
        let slot = self.slot();
        let mut guard = self.lock_connection()?;
        let connection = self.find(guard.value()).ok_or_else(not_connected)?;
        if connection.is_joined() && !may_resign {
            return Err(Failure::new(Exception::FederateIsExecutionMember, "resign first"));
        }
        connection.leave();
        let (thread, closed) = (connection.thread.take(), guard.value().take());
        drop(guard);
        // Every wait now ends. After these two lines no callback runs.
        _ = thread.map(JoinHandle::join);
        *slot.courier.lock().value() = None;
        drop(closed);
        slot.id.store(0, Release);
        Ok(())
    }
}

/// Connects to this machine's shared memory. Each callback goes to `handler`, with `context`, and
/// never two at once. A null handler ignores them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_connect(
    model: CallbackModel,
    handler: Handler,
    context: *mut c_void,
    rti: *mut Rti,
) -> Status {
    guard(|| {
        checked!(; rti);
        if model != CallbackModel::Evoked && model != CallbackModel::Immediate {
            let cause = format!("{} is no callback model", model.0);
            return Err(Failure::new(Exception::UnsupportedCallbackModel, cause));
        }
        rti.put(Rti::open(model == CallbackModel::Immediate, handler, context)?);
        Ok(())
    })
}

/// Ends a connection that is not a member. It waits for a callback that is running.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_disconnect(rti: Rti) -> Status {
    guard(|| rti.close(false))
}

/// As pacer_disconnect, but a member is first resigned by its automatic resign directive.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_close(rti: Rti) -> Status {
    guard(|| rti.close(true))
}

/// Whether this connection is open.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_is_connected(rti: Rti) -> bool {
    rti.lock_connection().is_ok_and(|mut guard| rti.find(guard.value()).is_some())
}

/// Whether this thread is inside a callback of this connection.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_is_in_callback(rti: Rti) -> bool {
    rti.slot().courier.is_held_by_this_thread() && pacer_is_connected(rti)
}
