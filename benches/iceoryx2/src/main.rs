//! The pingpong and throughput scenarios of `pacer bench`, on iceoryx2: two pinned processes that
//! poll, and write and check the same values. Each is written in place, in a loaned sample.

#[path = "../../../cli/src/bench/value.rs"]
mod value;

use iceoryx2::prelude::*;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::{Pid, alarm};
use std::process::Command;
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: iceoryx2-baseline pingpong|throughput COUNT BYTES ends|whole";
/// The most that a sender can be ahead in throughput: Pacer's backlog, or as many updates as it holds.
const BACKLOG_BYTES: usize = 4 << 20;
const BACKLOG_SAMPLES: usize = 32768;

struct Job {
    is_pingpong: bool,
    count: u64,
    bytes: usize,
    is_whole: bool,
    /// Names the services of this run.
    run: String,
    index: usize,
}

/// iceoryx2 has builders of the same names for a type and for a slice, but no trait for both.
macro_rules! connect {
    ($payload:ty, $node:expr, $job:expr $(, $setting:ident($value:expr))?) => {{
        let service = |sender: usize| -> Result<_> {
            let name = format!("baseline-{}-{sender}", $job.run).as_str().try_into()?;
            let builder = $node.service_builder(&name).publish_subscribe::<$payload>();
            let builder = builder.max_publishers(1).max_subscribers(1).history_size(0);
            let builder = builder.subscriber_max_buffer_size($job.depth());
            Ok(builder.enable_safe_overflow(false).open_or_create()?)
        };
        let (outgoing, incoming) = (service($job.index)?, service(1 - $job.index)?);
        let subscriber = incoming.subscriber_builder().create()?;
        while outgoing.dynamic_config().number_of_subscribers() == 0 {
            std::thread::yield_now();
        }
        let publisher = outgoing.publisher_builder()$(.$setting($value))?;
        let publisher = publisher.backpressure_strategy(BackpressureStrategy::RetryUntilDelivered);
        (publisher.create()?, subscriber)
    }};
}

impl Job {
    fn depth(&self) -> usize {
        if self.is_pingpong { 1 } else { (BACKLOG_BYTES / self.bytes).clamp(1, BACKLOG_SAMPLES) }
    }

    /// Values of 64 bytes have a type of that size, which is iceoryx2's quickest way.
    fn run_sized(&self, node: &Node<ipc::Service>) -> Result<()> {
        let (publisher, subscriber) = connect!([u8; 64], node, self);
        let send = |number| {
            let mut payload = [0; 64];
            value::write(&mut payload, number, self.is_whole);
            Ok(publisher.loan_uninit()?.write_payload(payload).send().map(drop)?)
        };
        self.run(send, |number| {
            Ok(subscriber.receive()?.map(|sample| self.is_intact(&sample[..], number)))
        })
    }

    fn run_sliced(&self, node: &Node<ipc::Service>) -> Result<()> {
        let (publisher, subscriber) = connect!([u8], node, self, initial_max_slice_len(self.bytes));
        let send = |number| {
            // SAFETY: shared memory starts as zeros, and any bytes are valid.
            let mut sample = unsafe { publisher.loan_slice_uninit(self.bytes)?.assume_init() };
            value::write(sample.payload_mut(), number, self.is_whole);
            Ok(sample.send().map(drop)?)
        };
        self.run(send, |number| {
            Ok(subscriber.receive()?.map(|sample| self.is_intact(&sample, number)))
        })
    }

    fn is_intact(&self, sample: &[u8], number: u64) -> bool {
        value::is_intact(sample, self.bytes, number, self.is_whole)
    }

    /// `poll` says whether the next sample, if there is one, has this number.
    fn run(
        &self,
        send: impl Fn(u64) -> Result<()>,
        poll: impl Fn(u64) -> Result<Option<bool>>,
    ) -> Result<()> {
        let expect = |number| -> Result<()> {
            loop {
                if let Some(is_intact) = poll(number)? {
                    return if is_intact { Ok(()) } else { Err("a value was lost".into()) };
                }
            }
        };
        let count = self.count;
        if self.index == 1 {
            send(0)?;
            for number in 1..=count {
                expect(number)?;
                if self.is_pingpong || number == count {
                    send(number)?;
                }
            }
            // Its last value must outlive the other's reading of it.
            return expect(0);
        }
        expect(0)?;
        if self.is_pingpong {
            let mut trips = Vec::with_capacity(count as usize);
            for number in 1..=count {
                let start = Instant::now();
                send(number)?;
                expect(number)?;
                trips.push(start.elapsed().as_nanos() / 2);
            }
            trips.sort_unstable();
            let [p50, p99] = [50, 99].map(|percent| trips[(trips.len() - 1) * percent / 100]);
            let mean = trips.iter().sum::<u128>() / u128::from(count);
            println!(
                r#"{{"one_way_p50_ns":{p50},"one_way_p99_ns":{p99},"one_way_mean_ns":{mean}}}"#
            );
        } else {
            let start = Instant::now();
            (1..=count).try_for_each(&send)?;
            expect(count)?;
            println!(r#"{{"updates_per_s":{}}}"#, count as f64 / start.elapsed().as_secs_f64());
        }
        send(0)?;
        // And so must this one.
        Ok(nix::sys::wait::wait().map(drop)?)
    }
}

/// Moves to the `index`th of the CPUs that this process may use, if there are so many.
fn pin(index: usize) -> Result<()> {
    let (allowed, mut own) = (sched_getaffinity(Pid::this())?, CpuSet::new());
    if let Some(cpu) = (0..CpuSet::count()).filter(|&it| allowed.is_set(it) == Ok(true)).nth(index)
    {
        own.set(cpu)?;
        sched_setaffinity(Pid::this(), &own)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    alarm::set(50);
    let args: Vec<String> = std::env::args().collect();
    let [program, scenario, count, bytes, extent, parent @ ..] = &args[..] else {
        return Err(USAGE.into());
    };
    let job = Job {
        is_pingpong: scenario == "pingpong",
        count: count.parse::<u64>()?.max(1),
        bytes: bytes.parse::<usize>()?.max(8),
        is_whole: extent == "whole",
        run: parent.first().cloned().unwrap_or(std::process::id().to_string()),
        index: parent.len(),
    };
    if job.index == 0 {
        Command::new(program).args(&args[1..]).arg(&job.run).spawn()?;
    }
    pin(job.index)?;
    set_log_level(LogLevel::Error);
    let node = NodeBuilder::new().create::<ipc::Service>()?;
    if job.bytes == 64 { job.run_sized(&node) } else { job.run_sliced(&node) }
}
