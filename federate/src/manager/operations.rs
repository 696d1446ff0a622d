//! Carrying out the operator's commands.

use super::{Manager, Order};
use crate::control::{
    ANSWERS, Answer, COMMANDS, Command, ControlBlock, DirectiveWriter, EXPIRED, Outcome, Request,
    RequestId, RunFlag, WHILE_ARMED, refused,
};
use crate::{Callback, Phase, Result, Scale};
use pacer_rt_clock::clock::now_ns;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Operations {
    /// Commands that wait for a save or restore to end.
    pub queue: VecDeque<Request>,
    /// Commands that the time master has, and has yet to fulfil.
    ordered: Vec<Request>,
    transfer: Option<Transfer>,
    /// Whether the operator wants the clock halted.
    is_halted: bool,
    /// The latest epoch whose disarm the federates have been told of.
    announced_epoch: u64,
}

/// A save or a restore that the operator asked for.
struct Transfer {
    request: Request,
    is_begun: bool,
    observer_wait: crate::observer_wait::ObserverWait,
    verdict: Option<std::result::Result<(), String>>,
}

impl Operations {
    pub fn observe(&mut self, callback: &Callback<'_>) {
        let Some(transfer) = self.transfer.as_mut().filter(|transfer| transfer.is_begun) else {
            return;
        };
        transfer.verdict = Some(match callback {
            Callback::FederationSaved | Callback::FederationRestored => Ok(()),
            Callback::FederationNotSaved { cause, .. }
            | Callback::FederationNotRestored { cause, .. }
            | Callback::RequestFederationRestoreFailed { cause, .. } => Err(cause.clone()),
            _ => return,
        });
    }
}

impl Manager {
    /// Answers a request that came as [`Happening::Request`](super::Happening::Request).
    pub fn answer(&mut self, id: RequestId, outcome: Outcome) -> Result<()> {
        if id == RequestId::UNANSWERED {
            return Ok(());
        }
        let text = serde_json::to_string(&Answer { id, outcome }).map_err(refused)?;
        self.federate.post_reserved(ANSWERS, &text)
    }

    /// The right to arm the rig's bridges and to force their signals. Use one at a time.
    pub fn create_directive_writer(&self) -> DirectiveWriter {
        DirectiveWriter(self.control_block())
    }

    fn control_block(&self) -> ControlBlock {
        ControlBlock::of(&self.federate)
    }

    /// Tells the federates of the commands that came through the control block, and returns any
    /// request to stop.
    fn poll_control_block(&mut self) -> Option<Request> {
        let block = self.control_block();
        let epoch = block.epoch();
        if self.operations.announced_epoch != epoch {
            self.operations.announced_epoch = epoch;
            self.announce_command(Command::Disarm, block.disarm_sender());
        }
        if !block.has_flag(RunFlag::StopRequested) || block.has_flag(RunFlag::StopAcknowledged) {
            return None;
        }
        block.set_flag(RunFlag::StopAcknowledged);
        Some(self.announce_command(Command::Stop, 0))
    }

    fn announce_command(&mut self, command: Command, sender: u32) -> Request {
        let request = Request {
            id: RequestId::UNANSWERED,
            command,
            sender,
            epoch: self.operations.announced_epoch,
            issued_ns: now_ns(),
            expiry_ns: u64::MAX,
        };
        let text = serde_json::to_string(&request).expect("a request is plain data");
        // The command has taken effect, even if shared memory has no room for this notice.
        _ = self.federate.post_reserved(COMMANDS, &text);
        request
    }

    /// Cancels the commands in progress that could still cause motion after their operator has given up.
    fn cancel_expired(&mut self) -> Result<()> {
        let now_ns = now_ns();
        let Operations { ordered, transfer, .. } = &mut self.operations;
        let is_unfinished_run = |request: &mut Request| {
            matches!(request.command, Command::Step(_) | Command::Resume)
                && request.is_expired(now_ns)
        };
        let mut expired = Vec::from_iter(ordered.extract_if(.., is_unfinished_run));
        let expired_transfer =
            transfer.take_if(|transfer| !transfer.is_begun && transfer.request.is_expired(now_ns));
        if !expired.is_empty() {
            self.take_over(Order::Freeze)?;
        }
        if let Some(transfer) = expired_transfer {
            self.resume_after_transfer(&transfer.request);
            expired.push(transfer.request);
        }
        for request in expired {
            self.answer(request.id, Err(EXPIRED.into()))?;
        }
        Ok(())
    }

    /// Goes on as before a save or restore. An armed rig stays frozen if the operator has stopped
    /// waiting, since its outputs would go live unannounced.
    fn resume_after_transfer(&mut self, request: &Request) {
        if now_ns() >= request.expiry_ns && self.control_block().is_armed() {
            self.operations.is_halted = true;
        }
        if !self.operations.is_halted {
            self.order(Order::Resume);
        }
    }

    /// Takes the commands as far as they can go now. Returns those that are not the manager's own.
    pub(super) fn operate(&mut self) -> Result<Vec<Request>> {
        if self.federate.phase() >= Some(Phase::PostProcessing) {
            // An unpaced run can end at once after a `resume`, which was then carried out.
            self.answer_fulfilled()?;
            let Operations { queue, ordered, transfer, .. } = &mut self.operations;
            let transfer = transfer.take().map(|transfer| transfer.request);
            for request in Vec::from_iter(queue.drain(..).chain(ordered.drain(..)).chain(transfer))
            {
                self.answer(request.id, Err("the run has ended".into()))?;
            }
        }
        self.cancel_expired()?;
        self.answer_fulfilled()?;
        self.continue_transfer()?;
        let mut others = Vec::from_iter(self.poll_control_block());
        for request in std::mem::take(&mut self.operations.queue) {
            if request.is_expired(now_ns()) {
                self.answer(request.id, Err(EXPIRED.into()))?;
                continue;
            }
            let is_unsafe = match request.command {
                Command::Scale(scale) => scale != Scale::Real(1.0),
                Command::Restore(_) => true,
                _ => false,
            };
            if is_unsafe && self.control_block().is_armed() {
                self.answer(request.id, Err(WHILE_ARMED.into()))?;
                continue;
            }
            let order = match request.command {
                Command::Freeze => Some(Order::Freeze),
                Command::Resume => Some(Order::Resume),
                Command::Step(frames) => Some(Order::Step(frames)),
                Command::Scale(scale) => Some(Order::Scale(scale)),
                Command::Save(_) | Command::Overwrite(_) | Command::Restore(_) => None,
                // These are the manager's own notices.
                Command::Disarm | Command::Stop => continue,
                Command::Arm | Command::Force(..) => {
                    others.push(request);
                    continue;
                }
            };
            if order == Some(Order::Resume)
                && self.operations.transfer.as_ref().is_some_and(|transfer| transfer.is_begun)
            {
                // Whichever is under way: a stuck federate must not keep the rig frozen.
                _ = self.federate.abort_federation_save();
                _ = self.federate.abort_federation_restore();
            }
            match order {
                _ if self.operations.transfer.is_some() => {
                    // Otherwise frames could run between the end of the transfer and this command.
                    self.operations.is_halted |=
                        matches!(order, Some(Order::Freeze | Order::Step(_)));
                    self.operations.queue.push_back(request);
                }
                Some(Order::Scale(_)) if self.is_ticked => {
                    self.answer(request.id, Err("ticks pace this rig, so it has no scale".into()))?
                }
                Some(order) => {
                    self.take_over(order)?;
                    self.operations.ordered.push(request);
                }
                None if self.federate.phase() < Some(Phase::Running) => {
                    self.answer(request.id, Err("the clock has not started yet".into()))?
                }
                None if let Command::Save(label) = &request.command
                    && self.has_save(label) =>
                {
                    let cause =
                        format!("cannot save {label:?}: it exists; --overwrite replaces it");
                    self.answer(request.id, Err(cause))?
                }
                None => {
                    let was_halted = self.operations.is_halted;
                    self.take_over(Order::Freeze)?;
                    self.operations.is_halted = was_halted;
                    self.operations.transfer = Some(Transfer {
                        request,
                        is_begun: false,
                        observer_wait: Default::default(),
                        verdict: None,
                    });
                }
            }
        }
        Ok(others)
    }

    fn has_save(&self, label: &str) -> bool {
        self._rti.save_files(self.federate.federation_name(), Some(&self.plan)).contains(label)
    }

    /// Gives an order in place of the earlier ones that it undoes.
    fn take_over(&mut self, order: Order) -> Result<()> {
        self.order(order);
        if matches!(order, Order::Scale(_)) {
            return Ok(());
        }
        self.operations.is_halted = order != Order::Resume;
        let is_undone = |request: &mut Request| match request.command {
            Command::Freeze => order != Order::Freeze,
            Command::Step(_) => true,
            _ => false,
        };
        for request in Vec::from_iter(self.operations.ordered.extract_if(.., is_undone)) {
            self.answer(request.id, Err("a later command has taken its place".into()))?;
        }
        Ok(())
    }

    fn is_frozen(&self) -> bool {
        self.master.has_obeyed() && self.federate.phase() == Some(Phase::Frozen)
    }

    fn present(&self) -> String {
        let since_start = self.federate.schedule().present as f64 / 1e9;
        format!("{:.6} s", self.plan.timebase.seconds(self.plan.timebase.start) + since_start)
    }

    fn answer_fulfilled(&mut self) -> Result<()> {
        if !self.master.has_obeyed() {
            return Ok(());
        }
        for request in std::mem::take(&mut self.operations.ordered) {
            let text = match request.command {
                Command::Resume => "running".into(),
                Command::Scale(scale) => format!("the scale is {scale}"),
                _ if self.is_frozen() => format!("frozen at {}", self.present()),
                Command::Freeze if self.federate.phase() < Some(Phase::Running) => {
                    "the rig will freeze in its first frame".into()
                }
                _ => {
                    self.operations.ordered.push(request);
                    continue;
                }
            };
            self.answer(request.id, Ok(text))?;
        }
        Ok(())
    }

    fn continue_transfer(&mut self) -> Result<()> {
        let is_ready = self.is_frozen() && self.federate.schedule().is_started;
        let Some(transfer) = &mut self.operations.transfer else { return Ok(()) };
        let (verb, label) = match &transfer.request.command {
            Command::Save(label) | Command::Overwrite(label) => ("save", label.clone()),
            Command::Restore(label) => ("restore", label.clone()),
            _ => unreachable!("only these are transfers"),
        };
        let may_begin =
            is_ready && (verb == "save" || transfer.observer_wait.poll_completion(&self.federate));
        if may_begin && !std::mem::replace(&mut transfer.is_begun, true) {
            let begun = match verb {
                "save" => self.federate.request_federation_save(&label, None),
                _ => self.federate.request_federation_restore(&label),
            };
            transfer.verdict = begun.err().map(|error| Err(error.cause().into()));
        }
        let request = transfer.request.clone();
        // After a restore the clock starts again, frozen, once all have asked for their advance.
        let Some(verdict) = transfer.verdict.take_if(|verdict| is_ready || verdict.is_err()) else {
            return Ok(());
        };
        self.operations.transfer = None;
        let outcome = match verdict {
            Ok(()) => Ok(format!("{verb}d {label:?} at {}", self.present())),
            Err(cause) => Err(format!("cannot {verb} {label:?}: {cause}")),
        };
        self.resume_after_transfer(&request);
        self.answer(request.id, outcome)
    }
}
