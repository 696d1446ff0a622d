//! Waiting for a callback and handing it to the program.

use crate::callback::{Callback, Storage};
use crate::connection::{Connection, Rti};
use crate::status::Result;
use pacer_rti::{Access, Error, Evoker, Exception, FrameLoop, Next, Services};
use std::ffi::c_void;
use std::time::{Duration, Instant};

/// A connection that is not a member has nothing to sleep on, so it looks this often.
const IDLE_POLL: Duration = Duration::from_millis(5);

/// Takes a callback. It must return: neither throw nor jump out of it.
pub type Handler = Option<unsafe extern "C" fn(context: *mut c_void, callback: *const Callback)>;

struct Recipient {
    handler: Handler,
    context: *mut c_void,
}

impl Recipient {
    #[inline(always)]
    fn call(&self, callback: &Callback) {
        if let Some(handler) = self.handler {
            // SAFETY: `pacer_connect` was given both, and what the callback points at is alive.
            unsafe { handler(self.context, callback) }
        }
    }
}

/// What the thread that delivers callbacks needs.
pub struct Courier {
    evoker: Evoker,
    reach: Reach,
    storage: Storage,
    recipient: Recipient,
}

// SAFETY: the storage's pointers are read only during the callback that set them, and the context
// belongs to the program, which chooses the threads that its handler runs on.
unsafe impl Send for Courier {}

/// The way to the services, which are locked only for each look.
struct Reach {
    rti: Rti,
    /// The switches for the producing federate and for regions, as of the last look.
    conveys: (bool, bool),
}

impl Reach {
    /// The member, unless there is none or a list of federations comes first.
    #[inline(always)]
    fn member<'a>(&self, slot: &'a mut Option<Box<Connection>>) -> Option<&'a mut Services> {
        self.rti.find(slot).filter(|it| !it.has_listing())?.federate.as_deref_mut()
    }

    #[inline(always)]
    fn note_switches(&mut self, services: &Services) {
        self.conveys =
            (services.conveys_producing_federate(), services.conveys_region_designator_sets());
    }
}

impl Access for Reach {
    #[inline(always)]
    fn with<T>(
        &mut self,
        action: impl FnOnce(&mut Services) -> pacer_rti::Result<T>,
    ) -> pacer_rti::Result<T> {
        let mut guard = self.rti.slot().connection.lock();
        let Some(services) = self.member(guard.value()) else {
            return Err(Error::new(Exception::FederateNotExecutionMember, ""));
        };
        let result = action(services);
        self.note_switches(services);
        result
    }
}

impl Courier {
    pub fn new(rti: Rti, handler: Handler, context: *mut c_void) -> Self {
        Self {
            evoker: Evoker::default(),
            reach: Reach { rti, conveys: (false, false) },
            storage: Storage::default(),
            recipient: Recipient { handler, context },
        }
    }

    #[inline(always)]
    pub fn serves(&self, rti: Rti) -> bool {
        self.reach.rti == rti
    }

    /// Delivers one callback, after a wait of up to `timeout`. A message that is already there, in a
    /// program with one thread, takes a short way.
    #[inline(always)]
    pub fn deliver(&mut self, timeout: impl FnOnce() -> Duration) -> Result<bool> {
        match self.poll() {
            Ok(true) if self.evoker.holds_message() => {
                self.hand_over_message();
                Ok(true)
            }
            polled => {
                crate::rarely();
                self.deliver_after(polled, timeout(), &mut |_| {})
            }
        }
    }

    #[inline(always)]
    fn poll(&mut self) -> pacer_rti::Result<bool> {
        let Some(mut guard) = self.reach.rti.slot().connection.lock_as_owner() else {
            return Ok(false);
        };
        let Some(services) = self.reach.member(guard.value()) else { return Ok(false) };
        let has_come = self.evoker.poll(services)?;
        self.reach.note_switches(services);
        Ok(has_come)
    }

    #[inline(always)]
    fn hand_over_message(&mut self) {
        let Self { evoker, reach, storage, recipient } = self;
        evoker.hand_over(
            #[inline(always)]
            |message| recipient.call(storage.convert_message(message, reach.conveys)),
        );
    }

    /// Waits unless a poll has brought something. `after` gets what is not a message.
    #[inline(never)]
    fn deliver_after(
        &mut self,
        polled: pacer_rti::Result<bool>,
        timeout: Duration,
        after: &mut dyn FnMut(pacer_rti::Callback<'_>),
    ) -> Result<bool> {
        match polled.and_then(|has| Ok(has || self.evoker.wait_for(&mut self.reach, timeout)?)) {
            Err(error) => return self.deliver_without_member(timeout, error),
            Ok(false) => return Ok(false),
            Ok(true) if self.evoker.holds_message() => self.hand_over_message(),
            Ok(true) => {
                self.evoker.hand_over(|callback| {
                    if let Some(converted) = &self.storage.convert(&callback, self.reach.conveys) {
                        self.recipient.call(converted);
                    }
                    after(callback);
                });
            }
        }
        Ok(true)
    }

    /// As `deliver`, for those that are not worth a copy of the short way.
    pub fn deliver_within(&mut self, timeout: Duration) -> Result<bool> {
        self.deliver_after(Ok(false), timeout, &mut |_| {})
    }

    /// Delivers a list of federations, or else waits until the connection has a member again.
    #[cold]
    fn deliver_without_member(&mut self, timeout: Duration, error: Error) -> Result<bool> {
        use Exception::{FederateNotExecutionMember, NotConnected};
        if !matches!(error.exception(), FederateNotExecutionMember | NotConnected) {
            return Err(error.into());
        }
        if error.exception() == NotConnected {
            self.reach.rti.require_own_process()?;
        }
        let start = Instant::now();
        loop {
            let (listing, is_joined) = self.reach.rti.with_connection(|connection| {
                connection.resigned.clear();
                let listing =
                    connection.has_listing().then(|| connection.listings.pop_front()).flatten();
                Ok((listing, connection.is_joined()))
            })?;
            if let Some(listing) = listing {
                self.recipient.call(&self.storage.convert_listing(&listing));
                return Ok(true);
            }
            if is_joined || start.elapsed() >= timeout {
                return Ok(false);
            }
            std::thread::sleep(timeout.saturating_sub(start.elapsed()).min(IDLE_POLL));
        }
    }

    pub fn next_frame(&mut self, timeout: Duration) -> Result<Next> {
        let rti = self.reach.rti;
        loop {
            let poll = |frames: &mut FrameLoop, services: &mut Services| {
                let is_over = frames.poll(services)?;
                // A member that was cut off hears why, and then fails instead of waiting for ever.
                if !is_over && !services.is_joined() && !services.has_pending_callbacks()? {
                    services.query_logical_time()?;
                }
                Ok(is_over)
            };
            if rti.with_frames(poll)? {
                return Ok(Next::Ended);
            }
            let mut frame = Ok(None);
            let has_come = self.deliver_after(Ok(false), timeout, &mut |callback| {
                frame = rti
                    .with_frames(|frames, services| frames.observe(services, callback, |_, _| {}));
            })?;
            match frame? {
                Some(frame) => return Ok(Next::Frame(frame)),
                None if has_come || timeout == Duration::MAX => {}
                None => return Ok(Next::Pending),
            }
        }
    }
}

impl Rti {
    #[inline(always)]
    fn with_frames<T>(
        self,
        action: impl FnOnce(&mut FrameLoop, &mut Services) -> pacer_rti::Result<T>,
    ) -> Result<T> {
        self.with_connection(|connection| {
            if let (Some(frames), Some(federate)) =
                (&mut connection.frames, &mut connection.federate)
            {
                return Ok(action(frames, federate)?);
            }
            let mut frames = FrameLoop::new(connection.services()?)?;
            let result = action(&mut frames, connection.services()?);
            connection.frames = Some(frames);
            Ok(result?)
        })
    }
}
