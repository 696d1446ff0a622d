//! `pacer bench`: measures this machine through the public API, in separate processes.

mod scenarios;
mod tally;
mod value;
mod worker;

use crate::exit::BadInput;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use pacer_rt_clock::histogram::{Distribution, Summary};
use pacer_rt_clock::realtime::default_priority;
use pacer_rt_clock::units::{format_ns, parse_duration};
use pacer_rti::manager::{Manager, MasterPlan};
use pacer_rti::{
    Creation, FederatePlan, ObjectModel, Period, Phase, Plan, Realtime, Rti, Scale, Source,
    TimeType, Timebase,
};
use serde_json::{Map, Value, json};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scenario {
    /// Two federates answer each other's update; half the round trip.
    Pingpong,
    /// One reliable sender, and receivers that read and check every update.
    Throughput,
    /// What an update costs its sender, and apart from that, what waking its subscribers does.
    Fanout,
    /// Each federate sends a time-stamped update to all others and advances, unpaced.
    Lockstep,
    /// The same in real time; the lateness of the worst federate's grants.
    Paced,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Order {
    Receive,
    Timestamp,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Wait {
    /// Wait inside the RTI, which spins, then yields, then sleeps.
    Block,
    /// Ask for a callback again and again, with no timeout.
    Poll,
}

/// Measure latency, throughput, step rate or lateness on this machine.
#[derive(clap::Args)]
pub struct Args {
    scenario: Scenario,
    /// How many processes. In pingpong, those beyond two are idle.
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(2..=254))]
    federates: u8,
    /// How many receive in throughput and fanout: the federates but one.
    #[arg(long, conflicts_with = "federates", value_parser = clap::value_parser!(u8).range(1..=253))]
    subscribers: Option<u8>,
    /// How many round trips, updates, bursts or steps [default: about a second's worth; paced, 4000]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    count: Option<u64>,
    /// Go on for about this long instead, in pingpong, throughput and lockstep.
    #[arg(long = "for", value_name = "TIME", conflicts_with = "count", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// The size of each value. The first 8 bytes number it.
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(8..=64 << 20))]
    bytes: u32,
    /// How many values an update has.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    attributes: u16,
    /// How many objects a sender updates in turn. In lockstep and paced, all in each step.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    objects: u32,
    /// The order of delivery in pingpong and throughput [default: receive]
    #[arg(long)]
    order: Option<Order>,
    /// How an unpaced federate waits.
    #[arg(long, default_value = "block")]
    wait: Wait,
    /// Write and check every byte of each value, and not just its size and its number.
    #[arg(long)]
    whole: bool,
    /// Write each value in place, in a loaned buffer.
    #[arg(long, conflicts_with = "attributes")]
    loan: bool,
    /// How many bytes a sender can be ahead [default: the RTI's; paced, at least 8 steps' worth]
    #[arg(long, value_name = "BYTES")]
    backlog: Option<u64>,
    /// The step of the paced scenario.
    #[arg(long, default_value = "1ms")]
    step: Period,
    /// Be this one of the processes.
    #[arg(long, hide = true)]
    worker: Option<u8>,
}

/// Processes that do not outlive this value.
struct Workers(Vec<Child>);

impl Workers {
    /// Whether all have ended. It is an error if one has failed.
    fn are_done(&mut self) -> Result<bool> {
        let mut are_done = true;
        for (index, child) in self.0.iter_mut().enumerate() {
            let status = child.try_wait()?;
            ensure!(
                status.is_none_or(|status| status.success()),
                "benchmark federate {index} has failed"
            );
            are_done &= status.is_some();
        }
        Ok(are_done)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = child.kill().and_then(|()| child.wait()));
    }
}

impl Args {
    fn federates(&self) -> u8 {
        self.subscribers.map_or(self.federates, |subscribers| subscribers + 1)
    }

    fn is_stepped(&self) -> bool {
        matches!(self.scenario, Scenario::Lockstep | Scenario::Paced)
    }

    fn order(&self) -> Order {
        self.order.unwrap_or(if self.is_stepped() { Order::Timestamp } else { Order::Receive })
    }

    /// How many of the federates send, from the first on.
    fn senders(&self) -> u8 {
        match self.scenario {
            Scenario::Pingpong => 2,
            Scenario::Throughput | Scenario::Fanout => 1,
            Scenario::Lockstep | Scenario::Paced => self.federates(),
        }
    }

    /// Those who send nothing have one, by which the others know that they have joined.
    fn objects_of(&self, index: u8) -> u64 {
        if index < self.senders() { self.objects.into() } else { 1 }
    }

    /// At most what an update takes of a backlog.
    fn update_bytes(&self) -> u64 {
        u64::from(self.attributes) * (u64::from(self.bytes) + 16) + 128
    }

    fn count(&self) -> u64 {
        let pairs = u64::from(self.federates()).pow(2);
        let usual = match self.scenario {
            _ if self.duration.is_some() => return 1 << 48,
            Scenario::Pingpong => 1_000_000,
            Scenario::Throughput => 20_000_000,
            Scenario::Lockstep => 8_000_000 / pairs / u64::from(self.objects),
            Scenario::Fanout => return self.count.unwrap_or(200),
            Scenario::Paced => return self.count.unwrap_or(4000),
        };
        self.count.unwrap_or((usual / (self.update_bytes() / 512).max(1)).max(100))
    }

    fn check(&self) -> Result<(), BadInput> {
        let cause = match (self.scenario, self.order(), self.wait) {
            (Scenario::Fanout, Order::Timestamp, _) => "fanout is in receive order",
            (_, Order::Receive, _) if self.is_stepped() => "steps are in time stamp order",
            (Scenario::Fanout | Scenario::Paced, _, Wait::Poll) => {
                "in fanout and paced, federates sleep and cannot poll"
            }
            (Scenario::Fanout | Scenario::Paced, ..) if self.duration.is_some() => {
                "fanout and paced take --count, and not --for"
            }
            (Scenario::Pingpong, ..) | (Scenario::Throughput, Order::Receive, _) => return Ok(()),
            _ if self.loan => "loans are for pingpong, and for throughput in receive order",
            _ => return Ok(()),
        };
        Err(BadInput(cause.into()))
    }

    fn model(&self) -> Result<ObjectModel> {
        let fom = include_str!("probe.xml");
        let (start, end) = fom.find("<attribute>").zip(fom.find("</objectClass>")).expect("a FOM");
        let renamed = |number| fom[start..end].replace("Payload", &attribute_name(number));
        let attributes: String = (0..self.attributes).map(renamed).collect();
        let text = [&fom[..start], &attributes, &fom[end..]].concat();
        Ok(ObjectModel::load(&[Source::new("probe.xml", text)])?)
    }

    pub fn run(&self, json: bool) -> Result<()> {
        if let Some(index) = self.worker {
            return worker::run(self, index);
        }
        self.check()?;
        let creation = Creation::new(self.model()?, TimeType::Integer64);
        let federation = format!("bench-{}", std::process::id());
        let figures = match self.scenario {
            Scenario::Paced => self.run_paced(&federation, &creation)?,
            _ => self.run_unpaced(&federation, &creation)?,
        };
        if json {
            println!("{}", Value::Object(figures));
            return Ok(());
        }
        for (key, value) in figures.iter().filter(|(_, value)| !value.is_array()) {
            match key.strip_suffix("_ns").zip(value.as_f64().map(|ns| ns.round() as u64)) {
                Some((name, ns)) => println!("{:<16}{}", name.replace('_', " "), format_ns(ns)),
                None => println!(
                    "{:<16}{}",
                    key.replace('_', " "),
                    value.as_str().map_or(value.to_string(), Into::into)
                ),
            }
        }
        Ok(())
    }

    fn start_workers(&self, federation: &str) -> Result<Workers> {
        let mut workers = Workers(Vec::new());
        for index in 0..self.federates() {
            let mut command = Command::new(std::env::current_exe()?);
            command
                .arg0("pacer")
                .args(std::env::args_os().skip(1))
                .arg(format!("--worker={index}"));
            command.env("PACER_FEDERATION", federation).env("PACER_FEDERATE", name(index));
            command.envs(self.backlog.map(|bytes| ("PACER_BACKLOG", bytes.to_string())));
            workers.0.push(command.stdout(Stdio::piped()).spawn()?);
        }
        Ok(workers)
    }

    fn run_unpaced(&self, federation: &str, creation: &Creation) -> Result<Map<String, Value>> {
        let rti = Rti::connect()?;
        rti.create_federation_execution_with(federation, creation)?;
        let mut workers = self.start_workers(federation)?;
        while !workers.are_done()? {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(serde_json::from_reader(workers.0[0].stdout.take().context("the output is piped")?)?)
    }

    fn run_paced(&self, federation: &str, creation: &Creation) -> Result<Map<String, Value>> {
        let timebase = Timebase::new(TimeType::Integer64, None, Duration::ZERO);
        ensure!(self.step >= timebase.unit, BadInput("the step must be at least 1us".into()));
        let ample = (self.update_bytes() * u64::from(self.objects) * 8).max(4 << 20);
        let backlog = self.backlog.or(Some(ample));
        let own = FederatePlan {
            priority: Some(default_priority(self.step)),
            backlog,
            ..FederatePlan::new(self.step)
        };
        let plan = Plan {
            timebase,
            step: self.step,
            scale: Scale::Real(1.0),
            end_ns: Some(self.step.frame_ns(self.count())),
            realtime: Realtime::Try,
            saves: "saves".into(),
            federates: (0..self.federates()).map(|index| (name(index), own.clone())).collect(),
        };
        let mut manager =
            Manager::create(Rti::connect()?, federation, creation, plan, MasterPlan::default())?;
        if let Some(refused) = manager.refusals().first() {
            eprintln!("notice: {refused}");
        }
        let mut workers = self.start_workers(federation)?;
        let mut overruns = 0;
        while !workers.are_done()? || manager.federate().members().count() > 1 {
            manager.poll(Duration::from_millis(10), |_, happening| {
                overruns +=
                    u64::from(matches!(happening, pacer_rti::manager::Happening::Overrun(_)))
            })?;
        }
        ensure!(
            manager.federate().phase() == Some(Phase::PostProcessing),
            "the federates left early"
        );
        let all: Vec<_> =
            manager.take_departed().into_iter().map(|(_, figures)| figures.lateness).collect();
        let worst = |figure: fn(Summary) -> u64| all.iter().map(|one| figure(one.summary())).max();
        let period_ns = self.step.frame_ns(1);
        let late = |one: &Distribution| -> u64 {
            one.counts().filter(|&(ns, _)| ns > period_ns).map(|(_, count)| count).sum()
        };
        let mut pooled = Distribution::default();
        all.iter().for_each(|one| pooled.add(one));
        Ok(serde_json::from_value(json!({
            "lateness_p50_ns": worst(|summary| summary.p50),
            "lateness_p99_ns": worst(|summary| summary.p99),
            "lateness_p999_ns": worst(|summary| summary.p999),
            "lateness_max_ns": worst(|summary| summary.max),
            "lateness_histogram": Vec::from_iter(pooled.counts()),
            "frames": all.iter().map(Distribution::count).max().context("none has run")?,
            "late_frames": all.iter().map(late).max(),
            "overruns": overruns,
            "scheduler": if manager.is_fifo() { "fifo" } else { "other" },
        }))?)
    }
}

fn name(index: u8) -> String {
    format!("bench{index}")
}

fn attribute_name(number: u16) -> String {
    if number == 0 { "Payload".into() } else { format!("Payload{number}") }
}
