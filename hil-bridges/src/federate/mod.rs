//! A bridge as a federate, in a process that `pacer run` has started.

mod condition;
mod frames;
mod freezes;
mod origins;
mod status_thread;

pub use condition::Condition;

use crate::control::{RigLink, get_record_indices};
use crate::driver::Open;
use crate::failsafe::{BridgeMemory, OutputLog, Sender};
use crate::runtime::Attachments;
use crate::{Mapping, NEVER, Nanos, Observer, Port, send_safe};
use condition::StatusRegion;
use frames::Frames;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use origins::Origins;
use pacer_rt_clock::realtime;
use pacer_rti::control::{ControlBlock, RunFlag};
use pacer_rti::{Joining, Phase, Realtime, Role, Rti};
use status_thread::{FrameStatus, StatusThread};
use std::error::Error;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn read_variable(name: &str) -> Outcome<String> {
    Ok(std::env::var(name)
        .map_err(|_| format!("${name} is not set; `pacer run` starts bridges"))?)
}

/// Is the bridge that `pacer run` started this process for, until the rig ends. Call it before any
/// thread starts: it takes SIGTERM, SIGINT and SIGHUP as orders to leave the outputs safe and fail.
///
/// `opener` is [`BuiltIn`](crate::driver::BuiltIn), or a driver of your own. The configuration comes
/// through standard input, as it was when the run began. With `$PACER_SEND_SAFE` set, this only
/// sends the safe values, on behalf of a process that was stopped or killed.
pub fn serve(mut opener: impl Open) -> Result<(), Box<dyn Error + Send + Sync>> {
    let stop_signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
    stop_signals.thread_block()?;
    let stop_signals =
        SignalFd::with_flags(&stop_signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    let name = read_variable("PACER_FEDERATE")?;
    let memory = BridgeMemory::open(std::io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let mapping = memory.read_snapshot()?.compile()?;
    let bridge_index = mapping.bridges.iter().position(|bridge| bridge.name == name);
    let bridge_index = bridge_index.ok_or_else(|| format!("the rig has no bridge {name:?}"))?;
    if std::env::var_os("PACER_SEND_SAFE").is_some() {
        return Ok(send_safe(&mapping.bridges[bridge_index], &mut opener, Some(&memory))?);
    }
    run_bridge(&mapping, bridge_index, memory, opener, &stop_signals)
}

fn run_bridge(
    mapping: &Mapping,
    bridge_index: usize,
    memory: BridgeMemory,
    opener: impl Open,
    stop_signals: &SignalFd,
) -> Outcome<()> {
    let bridge = &mapping.bridges[bridge_index];
    let paths = Vec::from_iter(mapping.paths_to(bridge_index).map(|(index, _)| index));
    let joining = Joining {
        name: Some(bridge.name.clone()),
        federate_type: bridge.name.clone(),
        role: Role::Bridge,
        ..Joining::default()
    };
    let rti = Rti::connect()?.with_annex(StatusRegion::count_words(paths.len()));
    let mut federate =
        rti.join_federation_execution_with(&read_variable("PACER_FEDERATION")?, joining)?;
    let member = federate.members().find(|member| member.handle == federate.federate_handle());
    let region = member.and_then(|member| StatusRegion::of(&federate, member));
    let (plan, region) = federate.plan().cloned().zip(region).ok_or("the federation is no rig")?;
    let signals =
        bridge.signals(federate.object_model(), Origins::signals(mapping, bridge_index))?;

    let own_plan = plan.federate(&bridge.name);
    let probes = bridge.probes.iter().map(|probe| ProbeMetrics {
        histogram_index: paths.partition_point(|path| *path < probe.path),
        max_delay: mapping.paths[probe.path].max_delay.unwrap_or(NEVER),
    });
    let observer = DeviceObserver {
        region: region.clone(),
        probes: probes.collect(),
        cpu: own_plan.cpu,
        priority: own_plan.priority.filter(|_| plan.realtime != Realtime::Off),
    };
    let block = ControlBlock::of(&federate);
    let record_indices = get_record_indices(mapping, &plan);
    let is_restart = memory.register_start();
    let attachments = Attachments {
        rig_link: Some(RigLink::new(
            block.clone(),
            mapping,
            bridge_index,
            &record_indices,
            is_restart,
        )),
        output_log: Some(OutputLog::new(bridge, memory, Sender::Bridge)),
    };
    let mut port =
        Port::open_attached(bridge, opener, observer, attachments).inspect_err(|_| {
            // Had it only resigned, the rig would start without it.
            let own_handle = federate.federate_handle();
            _ = federate.expel_federate(own_handle, "its device cannot be opened");
        })?;
    let control = port.control().clone();
    let frame_status = FrameStatus::new(bridge.inputs.len());
    let frames_result = std::thread::scope(|scope| {
        // The write end closes with this closure, even in a panic, which ends the other thread.
        let (frames_ended, _frames_running) = std::io::pipe()?;
        let status_thread = StatusThread {
            mapping,
            bridge_index,
            control: &control,
            region: &region,
            frame_status: &frame_status,
        };
        scope.spawn(move || status_thread.run(stop_signals, frames_ended));
        let mut frames = Frames::new(mapping, bridge_index, &federate, signals, &mut port);
        let result = frames.run(&mut federate, &frame_status);
        if federate.is_joined() && federate.phase() >= Some(Phase::PostProcessing) {
            // Otherwise closing this device would trip the outputs that depend on it.
            block.set_flag(RunFlag::OutputsEnded);
        }
        control.begin_closing();
        Outcome::Ok(result)
    })?;
    // It leaves first, so that nobody waits while the outputs ramp to their safe values.
    _ = federate.resign_automatically();
    port.close().map_err(|cause| format!("the device may not have its safe values: {cause}"))?;
    if frame_status.is_interrupted.load(Relaxed) {
        return Err("a signal ended the bridge".into());
    }
    Ok(frames_result?)
}

struct ProbeMetrics {
    histogram_index: usize,
    max_delay: Nanos,
}

/// Sets the device's thread up, and records what it measures.
struct DeviceObserver {
    region: StatusRegion,
    probes: Vec<ProbeMetrics>,
    cpu: Option<usize>,
    /// That of the frames.
    priority: Option<u8>,
}

impl Observer for DeviceObserver {
    fn started(&mut self) {
        // `pacer run` has told the user what the kernel refuses.
        _ = realtime::tighten_timer_slack();
        _ = self.cpu.map(realtime::pin);
        _ = self
            .priority
            .map(|priority| realtime::set_fifo((priority + 1).min(*realtime::PRIORITIES.end())));
    }

    fn delay(&mut self, probe: usize, delay: Nanos) {
        let ProbeMetrics { histogram_index, max_delay } = self.probes[probe];
        self.region.record_delay(histogram_index, delay, delay > max_delay);
    }
}
