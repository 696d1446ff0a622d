//! What each of the host's settings means for a rig, and how to mend it.

use super::wake_up::{Rights, shortest_step_ns};
use crate::host::{Host, Preemption};
use bytesize::ByteSize;
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::time::ClockId;
use nix::unistd::{AccessFlags, access};
use pacer_rt_clock::realtime::{MASTER_PRIORITY, Refused};
use pacer_rt_clock::units::{Period, format_ns};
use serde::Serialize;
use std::path::Path;

/// With less than this free in `/dev/shm`, only small rigs fit.
const ROOMY: ByteSize = ByteSize::mib(256);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Matters to the last microseconds.
    Note,
    /// Likely to cost frames.
    Warn,
    /// A rig cannot run.
    Fail,
}

impl Level {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Note => "note",
            Self::Warn => "WARN",
            Self::Fail => "FAIL",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub found: String,
    pub remedy: Option<String>,
}

fn found(check: &'static str, found: impl ToString) -> Finding {
    Finding { check, level: Level::Ok, found: found.to_string(), remedy: None }
}

impl Finding {
    fn needs(self, level: Level, remedy: impl ToString) -> Self {
        Self { level, remedy: Some(remedy.to_string()), ..self }
    }

    fn unless(self, fine: bool, level: Level, remedy: &str) -> Self {
        if fine { self } else { self.needs(level, remedy) }
    }
}

pub fn examine(host: &Host, rights: &Rights) -> Vec<Finding> {
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
    let user = user.map_or("USER".into(), |user| user.name);
    let limit = |line: &str| {
        format!("\nadd \"{user} - {line}\" to /etc/security/limits.d/pacer.conf and log in again")
    };
    let udev = "\nKERNEL==\"cpu_dma_latency\", GROUP=\"realtime\", MODE=\"0660\"";
    let fifo = format!("priority {MASTER_PRIORITY} allowed");
    let mut findings = vec![
        right("SCHED_FIFO", &rights.fifo, &fifo, &limit("rtprio 99")),
        right("locked memory", &rights.locked_memory, "allowed", &limit("memlock unlimited")),
        right("idle states", &rights.idle_latency, "can be held off", udev),
        timers(&rights.timer_slack),
        shared_memory(Path::new("/dev/shm")),
    ];
    findings.extend(settings(host));
    findings
}

fn right<T>(check: &'static str, result: &Result<T, Refused>, granted: &str, how: &str) -> Finding {
    match result {
        Ok(_) => found(check, granted),
        Err(no) => found(check, &no.cause).needs(Level::Warn, format!("{}{how}", no.remedy)),
    }
}

fn timers(slack: &Result<(), Refused>) -> Finding {
    match ClockId::CLOCK_MONOTONIC.res().map(std::time::Duration::from) {
        Ok(tick) if tick.as_micros() > 0 => found("timers", format!("tick only every {tick:?}"))
            .needs(Level::Warn, "use a kernel with CONFIG_HIGH_RES_TIMERS, without highres=off"),
        _ => right("timers", slack, "high resolution", ""),
    }
}

fn shared_memory(folder: &Path) -> Finding {
    const CHECK: &str = "/dev/shm";
    const MOUNT: &str = "mount -t tmpfs -o mode=1777 tmpfs /dev/shm";
    let stats = match access(folder, AccessFlags::W_OK).and_then(|()| statfs(folder)) {
        Ok(stats) => stats,
        Err(errno) => return found(CHECK, errno.desc()).needs(Level::Fail, MOUNT),
    };
    if stats.filesystem_type() != TMPFS_MAGIC {
        return found(CHECK, "is no tmpfs, so writes may wait for a disk")
            .needs(Level::Warn, MOUNT);
    }
    let [free, all] = [stats.blocks_available(), stats.blocks()]
        .map(|blocks| ByteSize(blocks.saturating_mul(stats.block_size() as u64)));
    if all == ByteSize(0) {
        return found(CHECK, "no size limit");
    }
    found(CHECK, format!("{free} free of {all}")).unless(
        free >= ROOMY,
        if free < ByteSize::mib(1) { Level::Fail } else { Level::Warn },
        "mount -o remount,size=1G /dev/shm, or give docker --shm-size=1g",
    )
}

fn settings(host: &Host) -> Vec<Finding> {
    let preemption = found("preemption", host.preemption);
    let preemption = match host.preemption {
        Preemption::RealTime => preemption,
        Preemption::Full => preemption.needs(Level::Note, "a PREEMPT_RT kernel bounds the tail"),
        Preemption::None => preemption.needs(Level::Warn, "install a PREEMPT_RT kernel"),
        Preemption::SwitchedOff | Preemption::Unknown => {
            preemption.needs(Level::Warn, "boot with preempt=full, or install a PREEMPT_RT kernel")
        }
    };
    let throttling = match host.rt_throttling {
        None => found("RT throttling", "off"),
        Some(quota) => found("RT throttling", format!("real-time threads may use {quota}")).needs(
            if quota.runtime_us < quota.period_us / 10 * 9 { Level::Warn } else { Level::Note },
            "if a federate needs more of its CPU: sysctl kernel.sched_rt_runtime_us=-1\n\
             a real-time thread that never sleeps can then lock that CPU up",
        ),
    };
    let quota = host.cpu_quota.map_or("none".into(), |quota| quota.to_string());
    let governors = Vec::from_iter(host.governors.iter().cloned()).join(", ");
    let or =
        |text: &str, otherwise: &str| if text.is_empty() { otherwise } else { text }.to_owned();
    let isolated = format!("{} of {}", or(&host.isolated_cpus, "none"), host.online_cpus);
    let slow_clock = ["hpet", "acpi_pm", "jiffies", "refined-jiffies", "pit"];
    vec![
        preemption,
        throttling,
        found("CPU quota", quota).unless(
            host.cpu_quota.is_none(),
            Level::Warn,
            "a container is stopped when it has used that; use --cpuset-cpus instead of --cpus",
        ),
        found("governor", or(&governors, "no frequency scaling")).unless(
            host.governors.iter().all(|governor| governor == "performance"),
            Level::Warn,
            "cpupower frequency-set --governor performance",
        ),
        found("isolated CPUs", isolated).unless(
            !host.isolated_cpus.is_empty(),
            Level::Note,
            "boot with isolcpus=LIST, and give each fast federate one of them with `cpu`",
        ),
        found("SMT", if host.smt { "on" } else { "off" }).unless(
            !host.smt,
            Level::Note,
            "leave the siblings of the rig's CPUs idle, or boot with nosmt",
        ),
        found("clock source", or(&host.clock_source, "unknown")).unless(
            !slow_clock.contains(&host.clock_source.as_str()),
            Level::Warn,
            "it is slow to read; `dmesg | grep -i tsc` says why the kernel gave up the TSC",
        ),
        found("hypervisor", if host.virtual_machine { "present" } else { "none seen" }).unless(
            !host.virtual_machine,
            Level::Warn,
            "it can stall every thread for milliseconds; use bare metal or dedicated cores",
        ),
    ]
}

/// Whether `step` holds where threads wake up to `latency_ns` late.
pub fn step(step: Period, latency_ns: u64) -> Finding {
    let shortest = shortest_step_ns(latency_ns);
    let text = format!("{step} wanted; the shortest that holds is {}", format_ns(shortest));
    found("step", text).unless(
        step.frame_ns(1) >= shortest,
        Level::Fail,
        "mend the findings above, or choose a longer step",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Quota;

    fn flagged(host: &Host) -> Vec<(&'static str, Level)> {
        let flagged = settings(host).into_iter().filter(|finding| finding.remedy.is_some());
        flagged.map(|finding| (finding.check, finding.level)).collect()
    }

    #[test]
    fn only_settings_that_hurt_get_a_remedy() {
        let tuned = Host {
            preemption: Preemption::RealTime,
            isolated_cpus: "2-3".into(),
            governors: ["performance".into()].into(),
            clock_source: "tsc".into(),
            ..Host::default()
        };
        assert_eq!(flagged(&tuned), []);
        let untuned = Host {
            governors: ["performance".into(), "powersave".into()].into(),
            clock_source: "hpet".into(),
            rt_throttling: Some(Quota { runtime_us: 950_000, period_us: 1_000_000 }),
            ..tuned
        };
        let expected = [
            ("RT throttling", Level::Note),
            ("governor", Level::Warn),
            ("clock source", Level::Warn),
        ];
        assert_eq!(flagged(&untuned), expected);
    }

    #[test]
    fn missing_shared_memory_is_a_failure() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(shared_memory(&folder.path().join("absent")).level, Level::Fail);
    }

    #[test]
    fn a_step_holds_up_to_half_of_its_length_in_latency() {
        let level = |ns| step("1ms".parse().unwrap(), ns).level;
        assert_eq!([level(500_000), level(500_001)], [Level::Ok, Level::Fail]);
    }
}
