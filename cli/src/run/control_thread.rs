//! The thread of `pacer run` that carries a stop or a disarm to the bridges.
//!
//! It writes to no terminal and no file, so it runs whatever blocks the rest of the process. It ends
//! the outputs as soon as a stop signal is pending, and replicates the control block between hosts.

use super::hosts::Hosts;
use crate::rig::Rig;
use anyhow::Result;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signalfd::SignalFd;
use pacer_hil_bridges::control::get_record_indices;
use pacer_rti::Federate;
use pacer_rti::control::{ControlBlock, ControlReplica, RunFlag};
use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::thread::JoinHandle;
use std::time::Duration;

/// The limits of the time between two exchanges with the other hosts. Within them it is the step.
const MIN_EXCHANGE_INTERVAL: Duration = Duration::from_millis(1);
const MAX_EXCHANGE_INTERVAL: Duration = Duration::from_millis(5);

/// The thread ends when this is dropped.
pub struct ControlThread {
    running: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

struct HostExchange {
    hosts: Hosts,
    replica: ControlReplica,
    interval: Duration,
}

impl HostExchange {
    fn new(rig: &Rig, federate: &Federate, hosts: &Hosts) -> Self {
        let plan = federate.plan().expect("`pacer run` is in its own rig");
        let bridge_hosts =
            rig.mapping.bridges.iter().map(|bridge| rig.host(rig.find_bridge_federate(bridge)));
        let bridges =
            get_record_indices(&rig.mapping, plan).into_iter().zip(bridge_hosts).collect();
        let block = ControlBlock::of(federate);
        let step = Duration::from_nanos(rig.clock.step.frame_ns(1));
        Self {
            hosts: hosts.clone(),
            replica: ControlReplica::new(block, hosts.0.here(), hosts.0.hosts().len(), bridges),
            interval: match rig.actuates() {
                true => step.clamp(MIN_EXCHANGE_INTERVAL, MAX_EXCHANGE_INTERVAL),
                false => MAX_EXCHANGE_INTERVAL,
            },
        }
    }

    fn exchange_updates(&mut self) {
        let offset_ns = self.hosts.0.offset().ns;
        for host in self.hosts.list_others() {
            let is_lost = self.hosts.0.loss(host).is_some();
            for update in self.hosts.take_control_updates(host) {
                self.replica.apply_update(host, update, offset_ns);
            }
            if is_lost {
                self.replica.remove_host(host);
            }
        }
        if let Some(update) = self.replica.collect_update(offset_ns) {
            self.hosts.send_control_update(&update);
        }
    }
}

fn run(
    block: &ControlBlock,
    stop_signals: &OwnedFd,
    ended: &PipeReader,
    mut exchange: Option<HostExchange>,
) {
    let mut sources =
        [ended.as_fd(), stop_signals.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
    let mut source_count = sources.len();
    loop {
        let timeout = exchange.as_ref().map(|exchange| exchange.interval.into());
        _ = ppoll(&mut sources[..source_count], timeout, None);
        let [has_ended, is_signalled] =
            sources.each_ref().map(|source| source.any().unwrap_or(true));
        if is_signalled {
            // The signal stays pending, for the main thread to read.
            block.set_flag(RunFlag::OutputsEnded);
            source_count = 1;
        }
        if let Some(exchange) = &mut exchange {
            exchange.exchange_updates();
        }
        if has_ended {
            return block.set_flag(RunFlag::StopAcknowledged);
        }
    }
}

impl ControlThread {
    /// `federate` is this host's `pacer run` in the federation.
    pub fn start(
        rig: &Rig,
        federate: &Federate,
        hosts: Option<&Hosts>,
        signals: &SignalFd,
    ) -> Result<Self> {
        let block = ControlBlock::of(federate);
        let exchange = hosts.map(|hosts| HostExchange::new(rig, federate, hosts));
        let stop_signals = signals.as_fd().try_clone_to_owned()?;
        let (ended, running) = std::io::pipe()?;
        let priority = rig.link_priority();
        let thread = std::thread::Builder::new().name("pacer-control".into()).spawn(move || {
            _ = priority.map(pacer_rt_clock::realtime::set_fifo);
            run(&block, &stop_signals, &ended, exchange);
        })?;
        Ok(Self { running: Some(running), thread: Some(thread) })
    }
}

impl Drop for ControlThread {
    fn drop(&mut self) {
        self.running = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}
