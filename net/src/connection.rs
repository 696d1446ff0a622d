//! One connection: the session that it starts or resumes, and its messages.

use crate::channel::{Channel, Output};
use crate::frame::{Header, Number, integers, invalid, kind};
use crate::input::Input;
use crate::outbox::Outbox;
use crate::services::Remote;
use crate::{Config, limits, lock};
use std::collections::HashMap;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

const VERSION: u32 = 1;
const SUCCESS: u32 = 0;
const UNSUPPORTED_VERSION: u32 = 1;
const OUT_OF_RESOURCES: u32 = 2;
const INVALID_SESSION: u32 = 1;
const INSUFFICIENT_HISTORY: u32 = 2;

const STOPPED: &str = "the server has stopped";

struct Session {
    id: u64,
    outbox: Arc<Outbox>,
    /// Held by the connection that serves the session.
    remote: Mutex<Remote>,
    /// The latest connection. None once the session is over.
    current: Mutex<Option<Arc<Channel>>>,
    is_taken_over: Condvar,
}

/// The sessions of one server.
pub(crate) struct Sessions {
    pub config: Arc<Config>,
    all: Mutex<HashMap<u64, Arc<Session>>>,
    is_stopping: AtomicBool,
}

/// Answers the message that starts or resumes a session.
fn send_status(channel: &Arc<Channel>, kind: u32, session: u64, received: Number, code: u32) {
    let payload = [code, received.0].map(u32::to_be_bytes);
    let payload = &payload[..if kind == kind::RESUME_STATUS { 2 } else { 1 }];
    let header = Header { number: Number(0), session, received, kind };
    _ = Output(channel.clone()).write_all(&header.frame(&[payload.as_flattened()]));
}

impl Sessions {
    pub fn new(config: Config) -> Self {
        Self { config: Arc::new(config), all: Mutex::default(), is_stopping: false.into() }
    }

    /// Makes each session end, at the latest when its connection has nothing more to read.
    pub fn stop(&self) {
        self.is_stopping.store(true, SeqCst);
        for session in lock(&self.all).values() {
            let _current = lock(&session.current);
            session.is_taken_over.notify_all();
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(SeqCst)
    }

    /// Serves a connection, and then its session until that is over or has another connection.
    pub fn serve(&self, channel: &Arc<Channel>) -> io::Result<()> {
        let (mut input, mut payload) = (Input::new(channel, &self.config)?, Vec::new());
        let header = input.message(&mut payload)?;
        let (session, resumption) = match header.kind {
            kind::NEW_SESSION => (self.start(channel, integers(&payload)?)?, None),
            kind::RESUME_REQUEST => {
                let numbers = integers(&payload)?.map(Number);
                (self.take_over(channel, header.session)?, Some(numbers))
            }
            other => return Err(invalid(format!("it began with a message of type {other}"))),
        };
        let mut remote = lock(&session.remote);
        let converse = || {
            session.greet(channel, resumption)?;
            input.answer_through(session.outbox.clone());
            self.converse(&session, &mut remote, channel, &mut input)
        };
        // A federate that nobody serves would hold the others up for good.
        let ended = catch_unwind(AssertUnwindSafe(converse))
            .unwrap_or_else(|_| Err(invalid("the server failed on one of its messages")));
        if self.is_stopping() {
            remote.dismiss(STOPPED);
        }
        session.outbox.flush();
        channel.close();
        drop(remote);

        let is_resumable = channel.is_admitted()
            && ended.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::InvalidData);
        let patience = if is_resumable { self.config.resume_timeout } else { Duration::ZERO };
        if !self.is_resumed(&session, channel, patience) {
            lock(&self.all).remove(&session.id);
            let cause = ended.as_ref().err().map_or(STOPPED.into(), ToString::to_string);
            lock(&session.remote).close(&format!("its connection ended: {cause}"));
        }
        ended
    }

    /// Waits for another connection to take `session` from `channel`. If none does, it is over.
    fn is_resumed(&self, session: &Session, channel: &Arc<Channel>, patience: Duration) -> bool {
        let is_ours = |current: &mut Arc<Channel>| Arc::ptr_eq(current, channel);
        let waited =
            session.is_taken_over.wait_timeout_while(lock(&session.current), patience, |current| {
                current.as_mut().is_some_and(is_ours) && !self.is_stopping()
            });
        let mut current = waited.unwrap_or_else(PoisonError::into_inner).0;
        current.take_if(is_ours);
        current.is_some()
    }

    fn start(&self, channel: &Arc<Channel>, [version]: [u32; 1]) -> io::Result<Arc<Session>> {
        let refuse = |code, cause: String| {
            send_status(channel, kind::NEW_SESSION_STATUS, 0, Number::NONE, code);
            Err(invalid(cause))
        };
        let is_admitted = |session: &&Arc<Session>| {
            lock(&session.current).as_ref().is_some_and(|channel| channel.is_admitted())
        };
        let admitted = lock(&self.all).values().filter(is_admitted).count();
        if version != VERSION {
            return refuse(UNSUPPORTED_VERSION, format!("it speaks version {version}"));
        } else if admitted >= limits::SESSIONS {
            return refuse(OUT_OF_RESOURCES, format!("there are already {admitted} sessions"));
        }
        // Whoever knows the number can resume the session, so it cannot be guessed.
        let id = getrandom::u64().map_err(|cause| io::Error::other(cause.to_string()))?.max(1);
        let outbox = Arc::new(Outbox::new(id));
        let session = Arc::new(Session {
            id,
            remote: Mutex::new(Remote::new(self.config.clone(), outbox.clone())),
            outbox,
            current: Mutex::new(Some(channel.clone())),
            is_taken_over: Condvar::new(),
        });
        lock(&self.all).insert(id, session.clone());
        Ok(session)
    }

    /// Takes a session from its former connection, which may not have noticed the cut.
    fn take_over(&self, channel: &Arc<Channel>, id: u64) -> io::Result<Arc<Session>> {
        let session = lock(&self.all).get(&id).cloned();
        let former = session.as_ref().and_then(|session| {
            let mut current = lock(&session.current);
            // A stranger must not renew its time by resuming.
            let current = current.as_mut().filter(|former| former.is_admitted())?;
            channel.admit();
            Some(std::mem::replace(current, channel.clone()))
        });
        let Some((session, former)) = session.zip(former) else {
            send_status(channel, kind::RESUME_STATUS, id, Number::NONE, INVALID_SESSION);
            return Err(invalid("it asked for a session that is over, or never was"));
        };
        former.close();
        session.is_taken_over.notify_all();
        Ok(session)
    }

    /// Answers messages until the client ends the session, or the server stops.
    fn converse(
        &self,
        session: &Session,
        remote: &mut Remote,
        channel: &Channel,
        input: &mut Input<'_>,
    ) -> io::Result<()> {
        let (outbox, mut payload) = (&session.outbox, Vec::new());
        while !self.is_stopping() {
            let header = input.message(&mut payload)?;
            if header.session != session.id {
                return Err(invalid("it named another session"));
            }
            let limit =
                if channel.is_admitted() { limits::QUEUED_BYTES } else { limits::GREETING_BYTES };
            if outbox.acknowledge(header.received) > limit {
                return Err(invalid(format!("it left over {limit} bytes unacknowledged")));
            }
            match header.kind {
                kind::HLA_CALL_REQUEST | kind::HLA_CALLBACK_RESPONSE
                    if header.number.0 >= Number::NONE.0 =>
                {
                    return Err(invalid("it sent a message without a number"));
                }
                kind::HLA_CALL_REQUEST if outbox.receive(header.number) => {
                    remote.call(header.number, &payload, &channel.socket)?;
                    if remote.is_connected() {
                        channel.admit();
                    }
                }
                kind::HLA_CALL_REQUEST => {}
                kind::HLA_CALLBACK_RESPONSE => _ = outbox.receive(header.number),
                kind::HEARTBEAT => {
                    outbox.queue(kind::HEARTBEAT_RESPONSE, Some(header.number), Vec::new())
                }
                kind::TERMINATE_SESSION => {
                    remote.close("its session ended without resigning");
                    outbox.queue(kind::SESSION_TERMINATED, None, Vec::new());
                    break;
                }
                other => return Err(invalid(format!("it sent a message of type {other}"))),
            }
        }
        Ok(())
    }
}

impl Session {
    /// A client that resumes says what it last received, and the oldest message that it still has.
    fn greet(&self, channel: &Arc<Channel>, resumption: Option<[Number; 2]>) -> io::Result<()> {
        let received = self.outbox.last_received();
        let status = |kind, code| send_status(channel, kind, self.id, received, code);
        match resumption {
            None => status(kind::NEW_SESSION_STATUS, SUCCESS),
            Some([_, oldest]) if oldest != Number::NONE && !received.next().covers(oldest) => {
                status(kind::RESUME_STATUS, INSUFFICIENT_HISTORY);
                return Err(invalid("it no longer has the messages that were lost"));
            }
            Some([theirs, _]) => {
                self.outbox.acknowledge(theirs);
                status(kind::RESUME_STATUS, SUCCESS);
            }
        }
        self.outbox.attach(channel.clone());
        Ok(())
    }
}
