//! Ctrl-C, SIGTERM and SIGHUP, as a request to finish.

use nix::libc;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The signals that request a stop. SIGHUP is omitted if it is ignored, as under `nohup`.
fn list_stop_signals() -> impl Iterator<Item = Signal> {
    let hangup = (!is_ignored(Signal::SIGHUP)).then_some(Signal::SIGHUP);
    [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hangup)
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action makes the call a query that
    // only writes to `action`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Leaves these signals to be waited for. Call it before any thread starts, so that none takes them.
pub fn block_stops() -> nix::Result<SigSet> {
    let stops = SigSet::from_iter(list_stop_signals());
    stops.thread_block().map(|()| stops)
}

/// Reads one pending stop request from `signals`, and returns whether there was one.
///
/// While `is_stopping`, SIGHUP is discarded: both the shell and the kernel send it when a terminal
/// closes, and a second request would kill the federates.
pub fn take_stop_request(signals: &SignalFd, is_stopping: bool) -> bool {
    let mut pending = std::iter::from_fn(|| signals.read_signal().ok()?);
    pending.any(|signal| !is_stopping || signal.ssi_signo != Signal::SIGHUP as u32)
}

/// A flag that these signals set. A second does no more, since wrappers such as `timeout` send two.
pub fn stop_flag() -> std::io::Result<Arc<AtomicBool>> {
    let stop = Arc::<AtomicBool>::default();
    for signal in list_stop_signals() {
        signal_hook::flag::register(signal as i32, stop.clone())?;
    }
    Ok(stop)
}
