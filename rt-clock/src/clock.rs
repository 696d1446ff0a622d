//! The monotonic clock that all deadlines are on, and external clocks to steer it by.

use nix::errno::Errno;
use nix::sys::time::TimeSpec;
use nix::time::{ClockId, ClockNanosleepFlags, clock_nanosleep};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

/// `CLOCK_MONOTONIC` in nanoseconds. Setting the system clock does not move it.
#[inline]
pub fn now_ns() -> u64 {
    read(ClockId::CLOCK_MONOTONIC).expect("Linux always has CLOCK_MONOTONIC") as u64
}

/// Sleeps until [`now_ns`] has reached `ns`, through any signals.
pub fn sleep_until(ns: u64) {
    let instant = TimeSpec::from_duration(Duration::from_nanos(ns));
    let absolute = ClockNanosleepFlags::TIMER_ABSTIME;
    while clock_nanosleep(ClockId::CLOCK_MONOTONIC, absolute, &instant) == Err(Errno::EINTR) {}
}

#[inline]
#[allow(clippy::unnecessary_cast, reason = "the fields have 32 bits on some targets")]
fn read(clock: ClockId) -> nix::Result<i64> {
    clock.now().map(|time| time.tv_sec() as i64 * 1_000_000_000 + time.tv_nsec() as i64)
}

/// A clock that other machines or devices share.
#[derive(Debug)]
pub struct Reference {
    clock: ClockId,
    /// A device's clock id is valid only while the device is open.
    _device: Option<File>,
}

impl Reference {
    /// The system's `CLOCK_TAI`, which has no leap seconds.
    pub fn tai() -> Self {
        Self { clock: ClockId::CLOCK_TAI, _device: None }
    }

    /// A PTP hardware clock, such as `/dev/ptp0`.
    pub fn ptp(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let fail = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read PTP clock {path:?}: {error}"))
        };
        let device = File::open(path).map_err(fail)?;
        // FD_TO_CLOCKID of clock_gettime(2).
        let clock = ClockId::from_raw((!device.as_raw_fd() << 3) | 3);
        read(clock).map_err(|_| fail(io::Error::other("it is no clock device")))?;
        Ok(Self { clock, _device: Some(device) })
    }

    /// This clock minus [`now_ns`].
    ///
    /// Each reading is bracketed by two of the monotonic clock, and the narrowest of several
    /// brackets counts, so that being preempted does not show as an offset.
    pub fn offset_ns(&self) -> io::Result<i64> {
        let mut best = (u64::MAX, 0);
        for _ in 0..5 {
            let before = now_ns();
            let reference = read(self.clock)?;
            let after = now_ns();
            best = best.min((after - before, reference - before.midpoint(after) as i64));
        }
        Ok(best.1)
    }
}
