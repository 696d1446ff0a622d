//! The operator's end of a command.

use super::{
    ANSWERS, Answer, COMMANDS, Command, ControlBlock, Request, RequestId, StopSwitch, refused,
};
use crate::{Callback, Error, Federate, Joining, Result, Role, Rti, Services};
use std::time::{Duration, Instant};

/// A command expires this long before its timeout, or a tenth of the timeout if that is less, so
/// that the answer arrives in time.
const ANSWER_MARGIN: Duration = Duration::from_millis(500);

/// An observer that operates a rig. It holds nobody up.
///
/// ```
/// use pacer_rti::control::{Command, Operator};
/// use pacer_rti::{Rti, Scale};
/// use std::time::Duration;
///
/// # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
/// let mut operator = Operator::connect(&Rti::connect()?, "servo")?;
/// let answer = operator.send(Command::Scale(Scale::Real(0.5)), Duration::from_secs(30))?;
/// assert!(answer.contains("0.5"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Operator {
    federate: Federate,
    block: ControlBlock,
    stop_switch: StopSwitch,
    request_count: u64,
}

impl Operator {
    /// Joins the rig whose federation is called `federation`.
    pub fn connect(rti: &Rti, federation: &str) -> Result<Self> {
        let joining = Joining {
            federate_type: "pacer ctl".into(),
            role: Role::Observer,
            ..Joining::default()
        };
        let federate = rti.join_federation_execution_with(federation, joining)?;
        let plan = federate.plan().ok_or_else(|| super::create_no_rig_error(federation))?;
        let block = ControlBlock::of(&federate);
        let stop_switch = StopSwitch::new(block.clone(), plan);
        Ok(Self { federate, block, stop_switch, request_count: 0 })
    }

    /// The observer.
    pub fn federate(&mut self) -> &mut Federate {
        &mut self.federate
    }

    /// Sends `command`, waits until it is carried out, and returns the manager's words for that.
    /// The observer's other callbacks are dropped meanwhile. After a timeout, a command that
    /// [can cause motion](Command::can_cause_motion) is cancelled, and any other stands.
    pub fn send(&mut self, command: Command, timeout: Duration) -> Result<String> {
        self.send_with(command, timeout, |_, _| {})
    }

    /// As [`send`](Self::send), but gives the observer's callbacks to `handler`.
    pub fn send_with(
        &mut self,
        command: Command,
        timeout: Duration,
        handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<String> {
        let request = match command {
            Command::Disarm => return self.stop_switch.disarm(timeout),
            Command::Stop => return self.stop_switch.stop(timeout),
            command => self.create_request(command, timeout),
        };
        let start = Instant::now();
        self.federate
            .post_reserved(COMMANDS, &serde_json::to_string(&request).map_err(refused)?)?;
        match self.wait_for_answer(&request, start, timeout, handler) {
            Ok(answer) => answer.outcome.map_err(refused),
            Err(error) => {
                if request.command == Command::Arm {
                    // The manager may have been stopped between arming and answering.
                    self.block.disarm();
                }
                Err(error)
            }
        }
    }

    fn create_request(&mut self, command: Command, timeout: Duration) -> Request {
        self.request_count += 1;
        let validity = timeout - (timeout / 10).min(ANSWER_MARGIN);
        let (offset_ns, uncertainty_ns) = self.federate.clock_offset().unwrap_or_default();
        let issued_ns = pacer_rt_clock::clock::now_ns()
            .saturating_add_signed(offset_ns)
            .saturating_sub(uncertainty_ns);
        Request {
            id: RequestId(self.federate.federate_handle().0, self.request_count),
            command,
            sender: std::process::id(),
            epoch: self.block.epoch(),
            issued_ns,
            expiry_ns: issued_ns.saturating_add(validity.as_nanos().try_into().unwrap_or(u64::MAX)),
        }
    }

    fn wait_for_answer(
        &mut self,
        request: &Request,
        start: Instant,
        timeout: Duration,
        mut handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<Answer> {
        while let Some(remaining) = timeout.checked_sub(start.elapsed()) {
            let mut answer = None;
            self.federate.evoke_callback(remaining, |services, callback| {
                if let Callback::Posted { topic, text } = &callback
                    && topic == ANSWERS
                {
                    answer = serde_json::from_str::<Answer>(text).ok();
                }
                handler(services, callback);
            })?;
            if let Some(answer) = answer.filter(|answer| answer.id == request.id) {
                return Ok(answer);
            }
        }
        Err(self.create_timeout_error(&request.command, timeout))
    }

    fn create_timeout_error(&self, command: &Command, timeout: Duration) -> Error {
        let awaited = Vec::from_iter(self.federate.holders().iter().map(|member| &member.name));
        let cause = if awaited.is_empty() {
            format!("the rig has not answered within {timeout:?}")
        } else {
            format!("after {timeout:?} the rig still waits for {awaited:?}")
        };
        let effect = match command {
            Command::Restore(_) => "is cancelled, unless the restore has begun",
            _ if command.can_cause_motion() => "is cancelled",
            _ => "stays in force",
        };
        refused(format_args!("{cause}; the command {effect}"))
    }
}
