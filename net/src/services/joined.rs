//! A remote federate that has joined.
//!
//! No message passes between threads. The connection's thread performs a call, and sends the
//! response together with the callbacks that are due by then. A courier waits for those that come
//! later, and sends them itself. Both queue while they hold the services, which keeps the order.

use super::values::read_time;
use super::{answer, callbacks, calls};
use crate::frame::Number;
use crate::lock;
use crate::outbox::Outbox;
use crate::protobuf::Field;
use pacer_rti::*;
use pacer_rti_core::{Medium, Parcel};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

pub(super) struct Joined {
    shared: Arc<Shared>,
    courier: Option<JoinHandle<()>>,
}

struct Shared {
    federate: SharedFederate,
    outbox: Arc<Outbox>,
    parcel: Mutex<Parcel<<SharedMemory as Medium>::Borrowed>>,
    /// See `callbacks::encode`.
    flush: Mutex<Option<LogicalTime>>,
    /// Whether the client gets no more callbacks: it has resigned, or was told that it is lost.
    is_over: AtomicBool,
}

impl Joined {
    pub fn start(mut federate: Federate, outbox: Arc<Outbox>) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| Error::new(Exception::RTIinternalError, cause);
        let (sender, receiver) = mpsc::sync_channel(1);
        let courier = std::thread::Builder::new().name("pacer-courier".into()).spawn(move || {
            // This thread has the deadlines. The other runs whenever a peer likes, so it must
            // never get a real-time priority.
            federate.prepare_thread();
            federate.never_spin();
            let shared = Arc::new(Shared {
                federate: federate.into(),
                outbox,
                parcel: Mutex::default(),
                flush: Mutex::default(),
                is_over: AtomicBool::default(),
            });
            _ = sender.send(shared.clone());
            let delivered = catch_unwind(AssertUnwindSafe(|| shared.deliver()));
            if let Err(error) = delivered.unwrap_or_else(|_| Err(failed(&"the server failed"))) {
                shared.federate.with(|services| shared.give_up(services, error.cause()));
                shared.outbox.flush();
            }
        });
        let courier = Some(courier.map_err(|cause| failed(&cause))?);
        Ok(Self { shared: receiver.recv().map_err(|cause| failed(&cause))?, courier })
    }

    pub fn is_lost(&self) -> bool {
        self.shared.is_over.load(SeqCst)
    }

    /// Performs a call of `calls`, and queues its response.
    pub fn call(&self, number: Number, call: u32, m: Field<'_>) {
        let shared = &*self.shared;
        shared.federate.without_waking(|services| {
            let result = calls::perform(services, call, m).and_then(|response| {
                if calls::is_advance(call) {
                    let time = read_time(m.get(1)?, services.time_type())?;
                    *lock(&shared.flush) = (call == calls::FLUSH_QUEUE_REQUEST).then_some(time);
                }
                Ok(response)
            });
            answer(&shared.outbox, number, call, result);
            let has_all = shared.forward_due(services);
            let is_granted = calls::is_advance(call) && !services.is_time_advancing();
            // After any other call, the courier may have something else to wait for.
            if !(has_all && (calls::is_send(call) || is_granted)) {
                Evoker::wake(services);
            }
        });
    }

    pub fn resign(&self, action: ResignAction) -> Result<()> {
        self.shared.federate.with(|services| {
            services.resign_federation_execution(action)?;
            self.shared.is_over.store(true, SeqCst);
            Ok(())
        })
    }

    /// Has the federation treat it as lost.
    pub fn expel(&self, reason: &str) {
        self.shared.federate.with(|services| {
            self.shared.is_over.store(true, SeqCst);
            _ = services.expel_federate(services.federate_handle(), reason);
        });
    }

    /// The same, and tells the client, after the callbacks that are due.
    pub fn report_loss(&self, reason: &str) {
        self.shared.federate.with(|services| {
            self.shared.forward_due(services);
            self.shared.give_up(services, reason);
        });
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        self.expel("its session has ended");
        _ = self.courier.take().map(JoinHandle::join);
    }
}

impl Shared {
    /// Sends callbacks while the client keeps up. If it does not, they stay with the federation,
    /// whose rules for a slow reader then apply.
    fn deliver(&self) -> Result<()> {
        while !self.is_over.load(SeqCst) {
            if self.outbox.has_room_within(Duration::from_millis(20)) {
                self.federate.evoke_callback(Duration::from_secs(1), |services, callback| {
                    self.forward(services, &callback);
                    self.forward_due(services);
                })?;
                self.outbox.flush();
            }
        }
        Ok(())
    }

    fn forward(&self, services: &mut Services, callback: &Callback<'_>) {
        let is_last = matches!(callback, Callback::ConnectionLost { .. });
        if !self.is_over.fetch_or(is_last, SeqCst)
            && let Some(request) = callbacks::encode(services, callback, &mut lock(&self.flush))
        {
            self.outbox.queue_callback(request);
        }
    }

    /// Queues the callbacks that are due, as far as they fit in one write. True if those were all.
    fn forward_due(&self, services: &mut Services) -> bool {
        let mut parcel = lock(&self.parcel);
        while !self.is_over.load(SeqCst) && self.outbox.wants_more() {
            match services.next_callback(&mut parcel) {
                Ok(Some(callback)) => self.forward(services, &callback),
                Ok(None) => return true,
                Err(error) => self.give_up(services, error.cause()),
            }
        }
        parcel.close();
        false
    }

    fn give_up(&self, services: &mut Services, reason: &str) {
        self.forward(services, &Callback::ConnectionLost { reason: reason.into() });
        _ = services.expel_federate(services.federate_handle(), reason);
    }
}
