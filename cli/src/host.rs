//! The settings of this machine that bear on timing. Reading them changes nothing.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

/// What `pacer doctor` judges and a report records. A text that the kernel does not show is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub kernel: String,
    pub processor: String,
    pub virtual_machine: bool,
    pub preemption: Preemption,
    /// These three are lists as the kernel writes them, such as `0-3,6`.
    pub online_cpus: String,
    pub isolated_cpus: String,
    pub tickless_cpus: String,
    pub smt: bool,
    pub governors: BTreeSet<String>,
    pub clock_source: String,
    /// The share of each period that real-time threads may use, if that is limited.
    pub rt_throttling: Option<Quota>,
    /// The CPU time that this container may use, if that is limited.
    pub cpu_quota: Option<Quota>,
}

/// So much CPU time in each period.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub runtime_us: u64,
    pub period_us: u64,
}

impl Quota {
    /// The kernel writes "no limit" as `-1` or `max`, and neither parses.
    fn parse(runtime: &str, period: &str) -> Option<Self> {
        Some(Self { runtime_us: runtime.parse().ok()?, period_us: period.parse().ok()? })
    }
}

impl fmt::Display for Quota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [runtime, period] = [self.runtime_us, self.period_us].map(|us| us as f64 / 1000.0);
        write!(f, "{runtime} ms in every {period} ms")
    }
}

/// How readily the kernel interrupts its own work for a real-time thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preemption {
    RealTime,
    Full,
    /// Switchable at boot, and set to `none` or `voluntary`.
    SwitchedOff,
    /// Switchable at boot; only root can read the setting.
    Unknown,
    #[default]
    None,
}

impl fmt::Display for Preemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RealTime => "PREEMPT_RT",
            Self::Full => "full, without PREEMPT_RT",
            Self::SwitchedOff => "switched off (PREEMPT_DYNAMIC)",
            Self::Unknown => "the kernel's default (PREEMPT_DYNAMIC)",
            Self::None => "not built into this kernel",
        })
    }
}

impl Host {
    /// This machine.
    pub fn read() -> Self {
        Self::read_under(Path::new("/"))
    }

    fn read_under(root: &Path) -> Self {
        let read = |path: &str| text_of(&root.join(path));
        let cpu = |path: &str| read(&format!("sys/devices/system/cpu/{path}"));
        let kernel = |path: &str| read(&format!("proc/sys/kernel/{path}"));
        let cpuinfo = read("proc/cpuinfo");
        let about_cpu = |key: &str| {
            let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
            pairs.find(|pair| pair.0.trim() == key).map(|pair| pair.1.trim())
        };
        let online_cpus = cpu("online");
        Self {
            name: kernel("hostname"),
            kernel: format!("{} {}", kernel("osrelease"), kernel("version")),
            // Arm kernels give neither a model name nor a flag for a hypervisor.
            processor: about_cpu("model name").unwrap_or(std::env::consts::ARCH).to_owned(),
            virtual_machine: about_cpu("flags")
                .is_some_and(|flags| flags.split(' ').any(|flag| flag == "hypervisor")),
            preemption: preemption(
                &kernel("version"),
                &read("sys/kernel/debug/sched/preempt"),
                &read("proc/cmdline"),
            ),
            isolated_cpus: cpu("isolated"),
            tickless_cpus: cpu("nohz_full").replace("(null)", ""),
            smt: cpu("smt/active") == "1",
            governors: cpus_in(&online_cpus)
                .map(|n| cpu(&format!("cpu{n}/cpufreq/scaling_governor")))
                .filter(|governor| !governor.is_empty())
                .collect(),
            online_cpus,
            clock_source: read("sys/devices/system/clocksource/clocksource0/current_clocksource"),
            rt_throttling: Quota::parse(
                &kernel("sched_rt_runtime_us"),
                &kernel("sched_rt_period_us"),
            )
            .filter(|quota| quota.runtime_us < quota.period_us),
            cpu_quota: read("sys/fs/cgroup/cpu.max")
                .split_once(' ')
                .and_then(|(runtime, period)| Quota::parse(runtime, period)),
        }
    }
}

fn text_of(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// The numbers in a kernel CPU list such as `0-3,6`.
fn cpus_in(list: &str) -> impl Iterator<Item = usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.split(',').filter_map(range).flatten()
}

/// `menu` is debugfs's list of modes, with the current one in brackets.
fn preemption(version: &str, menu: &str, cmdline: &str) -> Preemption {
    let built = version.split(' ').find(|word| word.starts_with("PREEMPT"));
    let current = menu.split(' ').find_map(|word| word.strip_prefix('(')?.strip_suffix(')'));
    let at_boot = cmdline.rsplit(' ').find_map(|word| word.strip_prefix("preempt="));
    match (built, current.or(at_boot)) {
        (None, _) => Preemption::None,
        (Some("PREEMPT_RT"), _) => Preemption::RealTime,
        (Some("PREEMPT_DYNAMIC"), None) => Preemption::Unknown,
        (Some("PREEMPT_DYNAMIC"), Some("none" | "voluntary")) => Preemption::SwitchedOff,
        (Some(_), _) => Preemption::Full,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_running_preemption_mode_beats_the_one_at_boot() {
        let dynamic = "#1 SMP PREEMPT_DYNAMIC Debian";
        assert_eq!(preemption(dynamic, "none voluntary (full)", "preempt=none"), Preemption::Full);
        assert_eq!(preemption(dynamic, "", "quiet preempt=none"), Preemption::SwitchedOff);
        assert_eq!(preemption(dynamic, "", "quiet"), Preemption::Unknown);
        assert_eq!(preemption("#1 SMP PREEMPT_RT Debian", "", ""), Preemption::RealTime);
        assert_eq!(preemption("#1 SMP Debian", "", "preempt=full"), Preemption::None);
    }

    #[test]
    fn settings_come_from_proc_and_sys() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("proc/cpuinfo", "model name\t: Test CPU\nflags\t\t: fpu hypervisor\n"),
            ("proc/sys/kernel/sched_rt_runtime_us", "950000\n"),
            ("proc/sys/kernel/sched_rt_period_us", "1000000\n"),
            ("sys/fs/cgroup/cpu.max", "max 100000\n"),
            ("sys/devices/system/cpu/online", "0-1,4\n"),
            ("sys/devices/system/cpu/cpu1/cpufreq/scaling_governor", "performance\n"),
            ("sys/devices/system/cpu/cpu4/cpufreq/scaling_governor", "powersave\n"),
        ] {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let host = Host::read_under(root.path());
        assert_eq!((host.processor.as_str(), host.virtual_machine), ("Test CPU", true));
        assert_eq!(Vec::from_iter(host.governors), ["performance", "powersave"]);
        assert_eq!(host.rt_throttling.unwrap().to_string(), "950 ms in every 1000 ms");
        assert_eq!(host.cpu_quota, None);
    }
}
