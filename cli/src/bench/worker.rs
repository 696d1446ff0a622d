//! One process of a benchmark: how it joins, sends and waits.

use super::tally::Tally;
use super::{Args, Order, Scenario, Wait, attribute_name, value};
use anyhow::{Result, ensure};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::realtime;
use pacer_rti::{AttributeHandle, Federate, LogicalTime, ObjectInstanceHandle, ResignAction};
use serde_json::Value;
use std::time::Duration;

/// Nothing in a benchmark takes this long, unless it is stuck.
const PATIENCE: Duration = Duration::from_secs(600);
/// With a time limit, the clock is read once in so many rounds.
const ROUNDS_PER_LOOK: u64 = 32;
const LOANS: usize = 4;

pub struct Worker {
    pub federate: Federate,
    pub tally: Tally,
    pub is_first: bool,
    pub others: u64,
    pub count: u64,
    /// How long the first federate goes on, if the count is not to end the run.
    limit_ns: Option<u64>,
    pub objects: Vec<ObjectInstanceHandle>,
    /// Which object is updated next, and how often it will have been then.
    turn: usize,
    number: u64,
    attributes: Vec<AttributeHandle>,
    payload: Vec<u8>,
    is_whole: bool,
    is_loaned: bool,
    timeout: Duration,
    meetings: u64,
}

pub fn run(bench: &Args, index: u8) -> Result<()> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let is_idle = bench.scenario == Scenario::Pingpong && index >= 2;
    if !is_idle {
        pin(bench, index.into())?;
    }
    let mut worker = Worker::join(bench, index, is_idle)?;
    if bench.scenario == Scenario::Paced {
        return worker.paced();
    }
    let others = (0..bench.federates()).filter(|&other| other != index);
    let expected: u64 = others.map(|other| bench.objects_of(other)).sum();
    if !is_idle {
        worker.until(|tally| tally.discovered == expected)?;
    }
    let is_stamped = bench.order() == Order::Timestamp && !is_idle;
    if is_stamped {
        let is_one_way = bench.scenario == Scenario::Throughput;
        worker.manage_time(!is_one_way || index == 0, !is_one_way || index > 0)?;
    }
    worker.meet()?;
    let figures = match bench.scenario {
        _ if is_idle => Value::Null,
        Scenario::Pingpong if is_stamped => worker.pingpong::<true>()?,
        Scenario::Pingpong => worker.pingpong::<false>()?,
        Scenario::Throughput => worker.throughput(is_stamped)?,
        Scenario::Fanout => worker.fanout(bench.update_bytes())?,
        Scenario::Lockstep | Scenario::Paced => worker.lockstep()?,
    };
    worker.meet()?;
    worker.federate.resign_federation_execution(ResignAction::DeleteObjects)?;
    println!("{figures}");
    Ok(())
}

/// Gives each busy federate a core if there are enough. A fan-out's sender has one in any case.
fn pin(bench: &Args, index: usize) -> Result<()> {
    let cpus = realtime::allowed_cpus();
    let busy = if bench.scenario == Scenario::Pingpong { 2 } else { bench.federates().into() };
    if busy <= cpus.len() {
        realtime::pin(cpus[index])?;
    } else if bench.scenario == Scenario::Fanout && cpus.len() > 1 {
        realtime::pin(cpus[if index == 0 { 0 } else { 1 + index % (cpus.len() - 1) }])?;
    }
    Ok(())
}

impl Worker {
    fn join(bench: &Args, index: u8, is_idle: bool) -> Result<Self> {
        let mut federate = Federate::join_rig()?;
        let class = federate.get_object_class_handle("Probe")?;
        let attributes = (0..bench.attributes)
            .map(|number| federate.get_attribute_handle(class, &attribute_name(number)))
            .collect::<Result<Vec<_>, _>>()?;
        federate.publish_object_class_attributes(class, &attributes)?;
        let objects = (0..bench.objects_of(index))
            .map(|_| federate.register_object_instance(class))
            .collect::<Result<_, _>>()?;
        if !is_idle {
            federate.subscribe_object_class_attributes(class, &attributes)?;
        }
        if bench.loan && index < bench.senders() {
            federate.reserve_loans(LOANS, bench.bytes as usize)?;
        }
        Ok(Self {
            federate,
            tally: Tally::new(bench),
            is_first: index == 0,
            others: u64::from(bench.federates()) - 1,
            count: bench.count(),
            limit_ns: bench.duration.filter(|_| index == 0).map(|it| it.as_nanos() as u64),
            objects,
            turn: 0,
            number: 1,
            attributes,
            payload: vec![0; bench.bytes as usize],
            is_whole: bench.whole,
            is_loaned: bench.loan,
            timeout: if bench.wait == Wait::Poll && !is_idle { Duration::ZERO } else { PATIENCE },
            meetings: 0,
        })
    }

    fn manage_time(&mut self, regulates: bool, is_constrained: bool) -> Result<()> {
        if regulates {
            self.federate.enable_time_regulation(1)?;
        }
        if is_constrained {
            self.federate.enable_time_constrained()?;
        }
        self.until(|tally| tally.answers == u64::from(regulates) + u64::from(is_constrained))?;
        self.tally.answers = 0;
        Ok(())
    }

    /// Takes callbacks until `is_done`. It is an error if one of them showed a fault.
    #[inline]
    pub fn until(&mut self, is_done: impl Fn(&Tally) -> bool) -> Result<()> {
        while !is_done(&self.tally) && self.tally.fault.is_none() {
            let has_come = self
                .federate
                .evoke_callback(self.timeout, |_, callback| self.tally.note(callback))?;
            ensure!(has_come || self.timeout.is_zero(), "the wait has ended with nothing");
        }
        self.tally.fault.map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault)))
    }

    /// Does `round` with the numbers from 1 on, until the count or the time is reached. Returns
    /// the last number.
    #[inline]
    pub fn repeat(
        &mut self,
        count: u64,
        mut round: impl FnMut(&mut Self, u64) -> Result<()>,
    ) -> Result<u64> {
        let end = self.limit_ns.map(|limit| now_ns().saturating_add(limit));
        for number in 1..count + 1 {
            if number % ROUNDS_PER_LOOK == 0 && end.is_some_and(|end| now_ns() >= end) {
                self.tally.is_last = true;
            }
            round(self, number)?;
            if self.tally.is_last {
                return Ok(number);
            }
        }
        Ok(count)
    }

    /// Updates all attributes of the object whose turn it is.
    #[inline]
    pub fn send(&mut self, time: Option<LogicalTime>) -> Result<()> {
        let (object, number) = (self.objects[self.turn], self.number);
        self.turn += 1;
        if self.turn == self.objects.len() {
            (self.turn, self.number) = (0, number + 1);
        }
        if self.is_loaned {
            return self.send_loan(object, number, time);
        }
        value::write(&mut self.payload, number, self.is_whole);
        let (payload, tag) = (&self.payload, self.tally.tag());
        match self.attributes[..] {
            [only] => self.federate.update_attribute_values(object, [(only, payload)], tag, time),
            ref all => {
                let values = all.iter().map(|&attribute| (attribute, payload));
                self.federate.update_attribute_values(object, values, tag, time)
            }
        }?;
        Ok(())
    }

    fn send_loan(
        &mut self,
        object: ObjectInstanceHandle,
        number: u64,
        time: Option<LogicalTime>,
    ) -> Result<()> {
        let mut loan = loop {
            match self.federate.loan(self.payload.len())? {
                Some(loan) => break loan,
                None => std::thread::yield_now(),
            }
        };
        value::write(&mut loan, number, self.is_whole);
        let tag = self.tally.tag();
        let (others, loan) = (None::<(_, &[u8])>, (self.attributes[0], loan));
        self.federate.update_attribute_values_with_loan(object, others, loan, tag, time)?;
        Ok(())
    }

    /// Waits until all federates have got here.
    pub fn meet(&mut self) -> Result<()> {
        self.meetings += 1;
        let (round, label) = (self.meetings, self.meetings.to_string());
        if self.is_first {
            self.federate.register_federation_synchronization_point(&label, &[], &[])?;
        }
        self.until(|tally| tally.announced >= round)?;
        self.federate.synchronization_point_achieved(&label, true)?;
        self.until(|tally| tally.synchronized >= round)
    }
}
