//! A Modbus client, over TCP or a serial line, with one request under way at a time.

mod request;
mod rtu;
mod tcp;

use super::serial::{PortLock, SerialLine, read_some};
use super::{Driver, Sink, context, resolve};
use crate::layout::Reject;
use crate::tables::Registers;
use crate::time::SECOND;
use crate::{Bridge, Message, NEVER, Nanos};
use request::{Job, Operation, Outcome, RequestHeader};
use rmodbus::ModbusProto;
use rmodbus::client::ModbusRequest;
use rtu::RtuReceiver;
use std::fs::File;
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use tcp::TcpReceiver;

/// Where a run of registers or coils starts. Its frame has two bytes a register, or one a coil.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub unit: u8,
    pub table: Registers,
    pub address: u16,
}

impl Block {
    pub fn id(self) -> u32 {
        u32::from(self.unit) << 24 | (self.table as u32) << 16 | u32::from(self.address)
    }

    pub fn from_id(id: u32) -> Self {
        use Registers::*;
        let table = [Holding, Input, Coil, Discrete][(id >> 16) as usize & 3];
        Self { unit: (id >> 24) as u8, table, address: id as u16 }
    }

    pub fn holds_bits(self) -> bool {
        matches!(self.table, Registers::Coil | Registers::Discrete)
    }
}

enum Receiver {
    Tcp(TcpReceiver),
    Rtu(RtuReceiver),
}

#[derive(Clone, Copy)]
struct PendingRequest {
    job_index: usize,
    header: RequestHeader,
    deadline: Nanos,
}

pub struct Modbus {
    stream: File,
    _port_lock: Option<PortLock>,
    receiver: Receiver,
    /// The writes, then the reads.
    jobs: Vec<Job>,
    /// The job that was scheduled last. The order is round robin, so that none starves on a slow line.
    last_index: usize,
    /// A job to repeat out of that order, unless a write is due.
    repeat_index: Option<usize>,
    pending: Option<PendingRequest>,
    transaction_id: u16,
    request: Vec<u8>,
    response: Vec<u8>,
    response_timeout: Nanos,
}

fn create_jobs(bridge: &Bridge) -> Vec<Job> {
    let create_job = |message: &Message, operation| {
        Job::new(Block::from_id(message.id), message.layout.length(), operation)
    };
    let writes = bridge.outgoing.iter().map(|message| create_job(message, Operation::Write));
    let reads = bridge.incoming.iter().map(|message| {
        create_job(message, Operation::Read { period: message.step.unwrap_or(bridge.policy.step) })
    });
    writes.chain(reads).collect()
}

impl Modbus {
    pub fn tcp(address: &str, bridge: &Bridge) -> io::Result<Self> {
        let timeout = bridge.policy.timeout;
        let stream = TcpStream::connect_timeout(
            &resolve(address)?,
            Duration::from_nanos(timeout.max(SECOND)),
        )
        .map_err(context(format!("cannot connect to {address}")))?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        // Otherwise the kernel goes on resending an old command after the socket is closed.
        let abort = libc::linger { l_onoff: 1, l_linger: 0 };
        nix::sys::socket::setsockopt(&stream, nix::sys::socket::sockopt::Linger, &abort)?;
        let receiver = Receiver::Tcp(TcpReceiver::new());
        Ok(Self::new(OwnedFd::from(stream).into(), receiver, create_jobs(bridge), timeout))
    }

    pub(super) fn rtu(
        line: &SerialLine,
        lock: Option<PortLock>,
        bridge: &Bridge,
    ) -> io::Result<Self> {
        let mut jobs = create_jobs(bridge);
        if bridge.incoming.is_empty() {
            let probes: Vec<_> = jobs
                .iter()
                .filter(|job| job.is_single_write())
                .map(|write| Job::new(write.block, write.frame.len(), Operation::EchoProbe))
                .collect();
            jobs.extend(probes);
        }
        // One lost response then leaves time to repeat the request before the inputs are stale.
        let response_timeout = bridge.policy.timeout / 2;
        let receiver = Receiver::Rtu(RtuReceiver::new(line.baud, response_timeout, jobs.len()));
        Ok(Self { _port_lock: lock, ..Self::new(line.open()?, receiver, jobs, response_timeout) })
    }

    fn new(stream: File, receiver: Receiver, jobs: Vec<Job>, response_timeout: Nanos) -> Self {
        Self {
            stream,
            _port_lock: None,
            receiver,
            jobs,
            last_index: 0,
            repeat_index: None,
            pending: None,
            transaction_id: 0,
            request: Vec::with_capacity(512),
            response: Vec::with_capacity(512),
            response_timeout,
        }
    }

    /// The earliest time for the next request.
    fn idle_at(&self) -> Nanos {
        match &self.receiver {
            Receiver::Tcp(_) => 0,
            Receiver::Rtu(receiver) => receiver.idle_at(),
        }
    }

    fn has_write_due(&self, time: Nanos) -> bool {
        self.jobs.iter().any(|job| job.is_write() && job.due <= time)
    }

    fn select_job(&mut self, now: Nanos) -> Option<usize> {
        if let Some(index) = self.repeat_index.take().filter(|_| !self.has_write_due(now)) {
            return Some(index);
        }
        let job_count = self.jobs.len();
        let mut order = (1..=job_count).map(|offset| (self.last_index + offset) % job_count);
        let index = order.find(|index| self.jobs[*index].due <= now)?;
        if self.jobs[index].is_single_write()
            && matches!(&self.receiver, Receiver::Rtu(receiver) if receiver.needs_echo_probe())
        {
            // A read from the same unit is preferred, so that an absent one does not delay the write.
            let reads = (0..job_count).filter(|read| !self.jobs[*read].is_write());
            return reads
                .min_by_key(|read| self.jobs[*read].block.unit != self.jobs[index].block.unit);
        }
        self.last_index = index;
        Some(index)
    }

    fn send_request(&mut self, now: Nanos) -> io::Result<()> {
        let Some(job_index) = self.select_job(now) else { return Ok(()) };
        let job = &mut self.jobs[job_index];
        job.due = match job.operation {
            Operation::Read { period } => now + period,
            Operation::Write | Operation::EchoProbe => NEVER,
        };
        let (protocol, header_offset) = match self.receiver {
            Receiver::Tcp(_) => (ModbusProto::TcpUdp, tcp::PREFIX_LENGTH),
            Receiver::Rtu(_) => (ModbusProto::Rtu, 0),
        };
        self.transaction_id = self.transaction_id.wrapping_add(1);
        let mut request = ModbusRequest::new(job.block.unit, protocol);
        request.tr_id = self.transaction_id;
        job.encode_request(&mut request, &mut self.request).map_err(io::Error::other)?;
        self.stream.write_all(&self.request)?;
        let header = self.request[header_offset..].first_chunk().expect("a request has a header");
        let header = RequestHeader(*header);
        match &mut self.receiver {
            Receiver::Tcp(receiver) => receiver.start_request(self.transaction_id),
            Receiver::Rtu(receiver) => {
                receiver.start_request(job_index, header, &self.request, now)
            }
        }
        let deadline = now + self.response_timeout;
        self.pending = Some(PendingRequest { job_index, header, deadline });
        Ok(())
    }

    fn handle_outcome(
        &mut self,
        pending: PendingRequest,
        outcome: Outcome,
        now: Nanos,
        sink: &mut dyn Sink,
    ) -> io::Result<()> {
        let job = &mut self.jobs[pending.job_index];
        let result = match outcome {
            Outcome::Pending if now < pending.deadline => return Ok(()),
            Outcome::Pending => Err(Reject::NoAnswer),
            Outcome::Failed(cause) => Err(cause),
            Outcome::Response => pending.header.parse_response(&self.response),
            Outcome::Ambiguous { should_repeat } => {
                (self.pending, job.due) = (None, job.due.min(now));
                self.repeat_index = should_repeat.then_some(pending.job_index);
                return Ok(());
            }
        };
        self.pending = None;
        match result {
            Ok(data) => {
                job.has_failed = false;
                if let Operation::Read { .. } = job.operation {
                    job.deliver_data(data, sink);
                }
                Ok(())
            }
            Err(cause) => self.handle_failure(pending.job_index, cause, now, sink),
        }
    }

    fn handle_failure(
        &mut self,
        job_index: usize,
        cause: Reject,
        now: Nanos,
        sink: &mut dyn Sink,
    ) -> io::Result<()> {
        if let Receiver::Rtu(receiver) = &mut self.receiver {
            receiver.abandon_request(now);
        }
        let job = &mut self.jobs[job_index];
        if job.operation == Operation::EchoProbe {
            return Ok(());
        }
        sink.reject(cause);
        let is_lost = matches!(cause, Reject::NoAnswer | Reject::Framing);
        if job.is_write() {
            job.due = job.due.min(now);
            // One response lost to noise is no fault, as the write is repeated.
            if job.has_failed {
                sink.unacknowledged();
            }
        } else if is_lost && !job.has_failed {
            (job.due, self.repeat_index) = (job.due.min(now), Some(job_index));
        }
        job.has_failed = true;
        // TCP loses nothing, so the connection is at fault. A late response cannot reach a new one.
        if is_lost && matches!(self.receiver, Receiver::Tcp(_)) {
            return Err(io::Error::other(format!("bad Modbus answer: {cause}")));
        }
        Ok(())
    }
}

impl Driver for Modbus {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.stream.as_fd())
    }

    fn deadline(&self) -> Nanos {
        match self.pending {
            Some(pending) => pending.deadline,
            None => self.jobs.iter().map(|job| job.due).min().unwrap_or(NEVER).max(self.idle_at()),
        }
    }

    fn receive(&mut self, now: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        let mut buffer = [0; 512];
        let bytes = read_some(&self.stream, &mut buffer)?;
        let outcome = match &mut self.receiver {
            Receiver::Tcp(receiver) => receiver.receive_bytes(bytes, &mut self.response, sink),
            Receiver::Rtu(receiver) => receiver.receive_bytes(bytes, now, &mut self.response, sink),
        };
        match self.pending {
            // The next request waits for the next call, after the safety rules have run.
            Some(pending) => self.handle_outcome(pending, outcome, now, sink)?,
            // A line that is never quiet lets no command out.
            None if !bytes.is_empty() => {
                if self.has_write_due(now.saturating_sub(self.response_timeout)) {
                    sink.unacknowledged();
                }
            }
            None if now >= self.idle_at() => self.send_request(now)?,
            None => {}
        }
        Ok(())
    }

    fn send(&mut self, id: u32, frame: &[u8]) -> io::Result<bool> {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.is_write() && job.block.id() == id) {
            job.frame.copy_from_slice(frame);
            job.due = job.due.min(crate::now());
        }
        Ok(true)
    }

    fn is_drained(&mut self) -> io::Result<bool> {
        let pending_index = self.pending.map(|pending| pending.job_index);
        let mut writes = self.jobs.iter().enumerate().filter(|(_, job)| job.is_write());
        Ok(writes.all(|(index, job)| job.due == NEVER && pending_index != Some(index)))
    }

    /// New values replace those that are waiting for their turn.
    fn is_ready(&mut self) -> io::Result<bool> {
        Ok(true)
    }
}
