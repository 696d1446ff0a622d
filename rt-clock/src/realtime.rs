//! Asking the kernel for real-time treatment. It may refuse each part, and the caller goes on.

use crate::units::Period;
use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::mman::{self, MapFlags, MlockAllFlags, ProtFlags};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, rlim_t, setrlimit};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

/// The time master's `SCHED_FIFO` priority, unless the rig gives another.
pub const MASTER_PRIORITY: u8 = 80;

/// The priorities that `SCHED_FIFO` has.
pub const PRIORITIES: RangeInclusive<u8> = 1..=99;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// Something that the kernel would not grant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} refused: {cause}; {remedy}")]
pub struct Refused {
    /// What was asked for.
    pub what: String,
    /// Why it was refused.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

pub(crate) fn refused(what: impl ToString, cause: impl ToString, remedy: impl ToString) -> Refused {
    Refused { what: what.to_string(), cause: cause.to_string(), remedy: remedy.to_string() }
}

/// Runs the calling thread under `SCHED_FIFO`. Threads and processes that it starts do not inherit
/// that.
pub fn set_fifo(priority: u8) -> Result<(), Refused> {
    let limit = raise_limit(Resource::RLIMIT_RTPRIO);
    set_policy(THIS_THREAD, libc::SCHED_FIFO, priority).map_err(|errno| {
        let what = format!("SCHED_FIFO priority {priority}");
        match errno {
            Errno::EINVAL => refused(what, "there is no such priority", "use 1 to 99"),
            _ if limit < priority.into() => refused(
                what,
                format!("RLIMIT_RTPRIO is {limit}"),
                format!("raise it to {} or grant CAP_SYS_NICE", priority.max(MASTER_PRIORITY)),
            ),
            _ => refused(
                what,
                "this control group or sandbox allows no real-time threads",
                "give it a budget (cpu.rt_runtime_us, or docker's --cpu-rt-runtime)",
            ),
        }
    })
}

/// Always with `SCHED_RESET_ON_FORK`: once that is set, only a privileged thread may clear it.
pub(crate) fn set_policy(thread: Pid, policy: libc::c_int, priority: u8) -> nix::Result<()> {
    let parameters: libc::c_int = priority.into();
    let policy = policy | libc::SCHED_RESET_ON_FORK;
    // SAFETY: the kernel's `sched_param` is one int, and it only reads it.
    let result = unsafe {
        libc::syscall(libc::SYS_sched_setscheduler, thread.as_raw(), policy, &parameters)
    };
    Errno::result(result).map(drop)
}

/// Whether the calling thread runs under `SCHED_FIFO`.
pub fn is_fifo() -> bool {
    // SAFETY: the call takes no pointer.
    let policy = unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) } as libc::c_int;
    policy & !libc::SCHED_RESET_ON_FORK == libc::SCHED_FIFO
}

/// A priority below [`MASTER_PRIORITY`] that is higher for a shorter step: two for each doubling
/// of the rate, down from 79 at 10 µs.
pub fn default_priority(step: Period) -> u8 {
    let highest = f64::from(MASTER_PRIORITY - 1);
    (highest - 2.0 * (step.as_secs_f64() / 10e-6).log2()).round().clamp(1.0, highest) as u8
}

/// Keeps every page of this process in RAM from when it is first touched.
///
/// Under a finite `RLIMIT_MEMLOCK` only the mappings that exist now are locked, as the kernel would
/// otherwise fail allocations at the limit. So call it once set-up is done.
pub fn lock_memory() -> Result<(), Refused> {
    const WHAT: &str = "locking memory";
    const REMEDY: &str = "raise it to unlimited or grant CAP_IPC_LOCK";
    let limit = raise_limit(Resource::RLIMIT_MEMLOCK);
    let mut flags = MlockAllFlags::MCL_CURRENT | MlockAllFlags::from_bits_retain(libc::MCL_ONFAULT);
    if limit == RLIM_INFINITY || may_lock_more_than(limit) {
        flags |= MlockAllFlags::MCL_FUTURE;
    } else {
        let needed = lockable_bytes_needed().map_err(|error| refused(WHAT, error, REMEDY))?;
        if limit < needed {
            let (limit, needed) = (limit >> 20, needed.div_ceil(1 << 20));
            let cause = format!("RLIMIT_MEMLOCK is {limit} MB and {needed} MB are needed");
            return Err(refused(WHAT, cause, REMEDY));
        }
    }
    mman::mlockall(flags).map_err(|errno| refused("mlockall", errno.desc(), "see `pacer doctor`"))
}

/// Gives the heap that is free back to the kernel. glibc would keep what a set-up has needed once.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call takes no pointer, and touches only memory that is not in use.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// All that is mapped, and room for the main stack, whose growth counts against the limit too.
fn lockable_bytes_needed() -> io::Result<rlim_t> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix("VmSize:")?.trim_end_matches("kB").trim().parse::<rlim_t>().ok()
    });
    let mapped = kilobytes.ok_or_else(|| io::Error::other("/proc has no VmSize"))? << 10;
    Ok(mapped + getrlimit(Resource::RLIMIT_STACK)?.0.min(1 << 30))
}

/// Tries it, because `CAP_IPC_LOCK` shows in a user namespace but counts only outside.
fn may_lock_more_than(limit: rlim_t) -> bool {
    let length = usize::try_from(limit).ok().and_then(|limit| limit.checked_add(1 << 20));
    let Some(length) = length.and_then(NonZeroUsize::new) else { return false };
    let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_LOCKED | MapFlags::MAP_NORESERVE;
    // SAFETY: a fresh inaccessible mapping, which nothing refers to when it is unmapped.
    unsafe {
        mman::mmap_anonymous(None, length, ProtFlags::PROT_NONE, flags)
            .and_then(|address| mman::munmap(address, length.get()))
            .is_ok()
    }
}

/// Raises a soft limit to its hard limit, and gives the limit that then holds.
fn raise_limit(resource: Resource) -> rlim_t {
    let (soft, hard) = getrlimit(resource).unwrap_or((0, 0));
    if soft < hard && setrlimit(resource, hard, hard).is_ok() { hard } else { soft }
}

/// Keeps the calling thread, and threads that it starts later, on one CPU.
pub fn pin(cpu: usize) -> Result<(), Refused> {
    let mut set = CpuSet::new();
    set.set(cpu).and_then(|()| sched_setaffinity(THIS_THREAD, &set)).map_err(|_| {
        refused(
            format!("CPU {cpu}"),
            "it is offline, absent or outside this process's cpuset",
            format!("choose another, such as one of {:?}", allowed_cpus()),
        )
    })
}

/// The CPUs that the calling thread may now run on. Isolated CPUs are among them only once asked for.
pub fn allowed_cpus() -> Vec<usize> {
    let set = sched_getaffinity(THIS_THREAD).unwrap_or_default();
    (0..CpuSet::count()).filter(|&cpu| set.is_set(cpu) == Ok(true)).collect()
}

/// Stops the kernel from delaying the calling thread's timers (by 50 µs, normally) to batch them.
pub fn tighten_timer_slack() -> Result<(), Refused> {
    nix::sys::prctl::set_timerslack(1)
        .map_err(|errno| refused("timer slack", errno.desc(), "allow prctl in the sandbox"))
}

/// While this lives, no CPU enters an idle state that is slow to leave.
#[derive(Debug)]
pub struct IdleLatency {
    _request: File,
}

impl IdleLatency {
    /// Holds `/dev/cpu_dma_latency` at zero.
    pub fn hold() -> Result<Self, Refused> {
        const PATH: &str = "/dev/cpu_dma_latency";
        let request = File::options().write(true).open(PATH).and_then(|mut file| {
            file.write_all(&0_i32.to_ne_bytes())?;
            Ok(Self { _request: file })
        });
        request.map_err(|error| {
            let remedy = match error.kind() {
                io::ErrorKind::NotFound => "in a container, pass it in with --device",
                _ => "let your group write to it with a udev rule",
            };
            refused(format!("holding {PATH}"), error, remedy)
        })
    }
}
