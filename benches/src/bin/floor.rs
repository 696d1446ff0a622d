//! What the hardware needs for an RTI's waiting, with no RTI: two cache lines between processes.
//!
//! `floor pingpong spin|yield COUNT` passes a flag to and fro, and
//! `floor barrier spin|yield PROCESSES COUNT` holds a barrier. Both print the JSON of `pacer bench`.

use anyhow::{Result, bail, ensure};
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{alarm, fork};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::histogram::Distribution;
use pacer_rt_clock::realtime;
use serde_json::{Value, json};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// No process spins for longer, whatever has become of the others.
const TIME_LIMIT_S: u32 = 120;

/// Processors fetch cache lines in pairs.
#[repr(align(128))]
struct Line(AtomicU64);

struct Process {
    lines: &'static [Line; 2],
    index: usize,
    yields: bool,
}

impl Process {
    #[inline]
    fn wait_for(&self, line: usize, number: u64) {
        while self.lines[line].0.load(Acquire) < number {
            if self.yields { std::thread::yield_now() } else { std::hint::spin_loop() }
        }
    }

    fn pingpong(&self, count: u64) -> Value {
        let mut trips = Distribution::default();
        let raise = |number| self.lines[self.index].0.store(number, Release);
        raise(1);
        self.wait_for(1 - self.index, 1);
        for number in 2..count + 2 {
            if self.index == 0 {
                let start = now_ns();
                raise(number);
                self.wait_for(1, number);
                trips.record((now_ns() - start) / 2);
            } else {
                self.wait_for(0, number);
                raise(number);
            }
        }
        json!({
            "one_way_p50_ns": trips.percentile(50.0),
            "one_way_p99_ns": trips.percentile(99.0),
            "one_way_mean_ns": trips.mean(),
        })
    }

    /// One line counts arrivals. The last to arrive releases the others through the second.
    fn barrier(&self, processes: u64, count: u64) -> Value {
        let meet = |step: u64| {
            if self.lines[0].0.fetch_add(1, AcqRel) + 1 == step * processes {
                self.lines[1].0.store(step, Release);
            } else {
                self.wait_for(1, step);
            }
        };
        meet(1);
        let start = now_ns();
        (2..count + 2).for_each(meet);
        json!({ "steps_per_s": count as f64 * 1e9 / (now_ns() - start) as f64 })
    }
}

/// Runs `work` in so many processes, each on a core of its own if there are enough.
fn run(processes: usize, yields: bool, work: impl Fn(&Process) -> Value) -> Result<()> {
    let (size, access) = (size_of::<[Line; 2]>(), ProtFlags::PROT_READ | ProtFlags::PROT_WRITE);
    // SAFETY: a new mapping is aligned to a page and zeroed, which is valid for atomics. It stays.
    let lines = unsafe {
        mmap_anonymous(None, size.try_into()?, access, MapFlags::MAP_SHARED)?.cast().as_ref()
    };
    let mut index = 0;
    for child in 1..processes {
        // SAFETY: this program has one thread.
        if unsafe { fork() }?.is_child() {
            index = child;
            break;
        }
    }
    alarm::set(TIME_LIMIT_S);
    let cpus = realtime::allowed_cpus();
    if processes <= cpus.len() {
        realtime::pin(cpus[index])?;
    }
    let figures = work(&Process { lines, index, yields });
    if index == 0 {
        for _ in 1..processes {
            ensure!(matches!(wait()?, WaitStatus::Exited(_, 0)), "a process has failed");
        }
        println!("{figures}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["pingpong", way @ ("spin" | "yield"), count] => {
            let count = count.parse()?;
            run(2, way == "yield", |process| process.pingpong(count))
        }
        ["barrier", way @ ("spin" | "yield"), processes, count] => {
            let (processes, count): (u8, _) = (processes.parse()?, count.parse()?);
            ensure!(processes > 0, "a barrier needs a process");
            run(processes.into(), way == "yield", |it| it.barrier(processes.into(), count))
        }
        _ => bail!("usage: floor (pingpong spin|yield | barrier spin|yield PROCESSES) COUNT"),
    }
}
