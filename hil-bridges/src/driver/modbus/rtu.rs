//! Assigns the bytes received on a Modbus RTU line to requests.
//!
//! A read response names neither its request nor its address, and one that has timed out may still
//! arrive at any time. A device responds in order, so this module keeps an upper bound on the
//! outstanding responses of each format. While `n` of them may belong to another block, the next `n`
//! are dropped and the request is repeated. The bound returns to zero when they arrive, when a later
//! request of another format is answered, or when the line stays silent in several pauses.

use super::request::{EXCEPTION_FLAG, Outcome, RequestHeader};
use crate::Nanos;
use crate::driver::Sink;
use crate::layout::Reject;
use crate::time::{MILLISECOND, SECOND};
use crc::{CRC_16_MODBUS, Crc};

static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_MODBUS);
const CRC_LENGTH: usize = 2;
/// The length of an exception response, which is the shortest.
const MIN_FRAME_LENGTH: usize = 5;
const WRITE_RESPONSE_LENGTH: usize = 8;

/// The number of consecutive silent pauses after which outstanding responses count as lost.
const SILENT_PAUSE_COUNT: u32 = 4;
const MIN_PAUSE: Nanos = 10 * MILLISECOND;
/// The most immediate repeats of a request whose responses are ambiguous.
const MAX_REPEAT_COUNT: u32 = 3;

/// Whether the adapter receives what it transmits, as two-wire RS-485 adapters may.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Echo {
    Unknown,
    /// Only corrupt bytes followed a request, and they may have been its echo.
    AssumedPresent,
    /// Nothing followed a request.
    AssumedAbsent,
    /// A write was then answered: by the device, or by an adapter that has since been powered.
    Unconfirmed,
    Present,
    Absent,
}

/// The requests whose responses cannot be told apart.
#[derive(Default)]
struct ResponseFormat {
    unit: u8,
    function: u8,
    data_length: Option<u8>,
    /// The job that was requested last.
    job_index: usize,
    /// Outstanding responses to the latest consecutive requests of that job.
    latest_count: u32,
    /// Outstanding responses to the requests before those.
    earlier_count: u32,
    /// The longest response time since none was outstanding.
    max_latency: Nanos,
    next_pause_at: Nanos,
    silent_pause_count: u32,
}

impl ResponseFormat {
    fn outstanding_count(&self) -> u32 {
        self.latest_count.saturating_add(self.earlier_count)
    }

    fn clear_outstanding(&mut self) {
        (self.latest_count, self.earlier_count) = (0, 0);
    }

    /// The length of the outstanding response that `bytes` may be the start of.
    fn match_start(&self, bytes: &[u8]) -> Option<usize> {
        if self.outstanding_count() == 0 || bytes.first() != Some(&self.unit) {
            return None;
        }
        match (&bytes[1..], self.data_length) {
            ([], _) => Some(MIN_FRAME_LENGTH),
            ([function, ..], _) if *function == self.function | EXCEPTION_FLAG => {
                Some(MIN_FRAME_LENGTH)
            }
            ([function, ..], _) if *function != self.function => None,
            (_, None) => Some(WRITE_RESPONSE_LENGTH),
            ([_, length, ..], Some(expected)) if *length != expected => None,
            (_, Some(expected)) => Some(MIN_FRAME_LENGTH + usize::from(expected)),
        }
    }
}

/// A time without requests, in which an outstanding response would arrive.
#[derive(Clone, Copy)]
struct Pause {
    format_index: usize,
    duration: Nanos,
    is_silent: bool,
}

pub struct RtuReceiver {
    formats: Vec<ResponseFormat>,
    /// The format of the pending request.
    pending_format: Option<usize>,
    /// The last request as transmitted.
    request: Vec<u8>,
    header: RequestHeader,
    sent_at: Nanos,
    /// Received bytes that may be the start of a frame.
    buffer: Vec<u8>,
    /// Bytes since the last request that were no part of a frame.
    skipped_count: usize,
    echo: Echo,
    expects_echo: bool,
    /// Whether the last request is identical to its response.
    is_single_write: bool,
    pause: Option<Pause>,
    response_timeout: Nanos,
    /// The silence that separates frames.
    frame_gap: Nanos,
    idle_at: Nanos,
}

impl RtuReceiver {
    pub fn new(baud: u32, response_timeout: Nanos, job_count: usize) -> Self {
        Self {
            formats: Vec::with_capacity(job_count),
            pending_format: None,
            request: Vec::with_capacity(256),
            header: RequestHeader::default(),
            sent_at: 0,
            buffer: Vec::with_capacity(1024),
            skipped_count: 0,
            echo: Echo::Unknown,
            expects_echo: false,
            is_single_write: false,
            pause: None,
            response_timeout,
            // 3.5 characters of 11 bits, and at least 1.75 ms.
            frame_gap: (SECOND * 77 / 2 / Nanos::from(baud)).max(1_750_000),
            idle_at: 0,
        }
    }

    /// The earliest time for the next request.
    pub fn idle_at(&self) -> Nanos {
        self.idle_at
    }

    /// Whether a read must precede a write whose echo would look like its response.
    pub fn needs_echo_probe(&self) -> bool {
        matches!(self.echo, Echo::Unknown | Echo::Unconfirmed)
    }

    /// Records that `wire` was transmitted for the job at `job_index`.
    pub fn start_request(
        &mut self,
        job_index: usize,
        header: RequestHeader,
        wire: &[u8],
        now: Nanos,
    ) {
        self.finish_pause();
        let (unit, function, data_length) =
            (header.unit(), header.function(), header.data_length());
        let known_index = self.formats.iter().position(|format| {
            (format.unit, format.function, format.data_length) == (unit, function, data_length)
        });
        let format_index = known_index.unwrap_or_else(|| {
            self.formats.push(ResponseFormat { unit, function, data_length, ..Default::default() });
            self.formats.len() - 1
        });
        let format = &mut self.formats[format_index];
        if format.outstanding_count() == 0 {
            format.max_latency = 0;
        }
        if format.job_index != job_index {
            format.earlier_count = format.outstanding_count();
            (format.job_index, format.latest_count) = (job_index, 0);
        }
        format.latest_count = format.latest_count.saturating_add(1);

        self.is_single_write = matches!(function, 5 | 6);
        self.expects_echo = match self.echo {
            Echo::Absent => false,
            Echo::AssumedAbsent => !self.is_single_write,
            Echo::Unknown | Echo::Unconfirmed | Echo::AssumedPresent | Echo::Present => true,
        };
        (self.pending_format, self.header, self.sent_at) = (Some(format_index), header, now);
        self.request.clear();
        self.request.extend(wire);
        self.buffer.clear();
        self.skipped_count = 0;
    }

    /// Ends the pending request, whose response is corrupt or late and so stays outstanding.
    pub fn abandon_request(&mut self, now: Nanos) {
        let Some(format_index) = self.pending_format.take() else { return };
        let format = &mut self.formats[format_index];
        // The blocks that were delayed by the failure are read before the first pause.
        (format.next_pause_at, format.silent_pause_count) = (now + self.response_timeout, 0);
        self.idle_at = self.idle_at.max(now + self.frame_gap);
        let was_silent = self.skipped_count == 0 && self.buffer.is_empty();
        self.echo = match self.echo {
            Echo::Present | Echo::Absent => self.echo,
            Echo::AssumedAbsent if was_silent => self.echo,
            _ if self.is_single_write => Echo::Unknown,
            Echo::Unconfirmed if was_silent => Echo::Absent,
            _ if was_silent => Echo::AssumedAbsent,
            _ => Echo::AssumedPresent,
        };
    }

    /// Takes received `bytes`. With [`Outcome::Response`], `response` has the unit and the PDU.
    pub fn receive_bytes(
        &mut self,
        bytes: &[u8],
        now: Nanos,
        response: &mut Vec<u8>,
        sink: &mut dyn Sink,
    ) -> Outcome {
        if bytes.is_empty() {
            return Outcome::Pending;
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.extend(bytes);
        if let Some(pause) = &mut self.pause {
            pause.is_silent = false;
        }
        let (was_pending, skipped_before) = (self.pending_format.is_some(), self.skipped_count);
        let (mut rest, mut outcome) = (&buffer[..], Outcome::Pending);
        while !rest.is_empty() {
            if self.expects_echo && rest.starts_with(&self.request) {
                rest = &rest[self.request.len()..];
                self.expects_echo = false;
                if !self.is_single_write {
                    self.echo = Echo::Present;
                }
                continue;
            }
            let length = self.formats.iter().find_map(|format| format.match_start(rest));
            if self.expects_echo && self.request.starts_with(rest)
                || length.is_some_and(|length| rest.len() < length)
            {
                break;
            }
            let Some(frame) = length.and_then(|length| strip_crc(&rest[..length])) else {
                rest = &rest[1..];
                self.skipped_count += 1;
                continue;
            };
            rest = &rest[frame.len() + CRC_LENGTH..];
            let assigned = self.assign_frame(frame, now);
            if assigned == Outcome::Response {
                frame.clone_into(response);
                if self.echo == Echo::AssumedAbsent && self.is_single_write {
                    self.echo = Echo::Unconfirmed;
                }
            } else {
                sink.reject(Reject::Late);
            }
            if assigned != Outcome::Pending {
                (outcome, self.pending_format) = (assigned, None);
            }
        }
        let consumed = buffer.len() - rest.len();
        buffer.drain(..consumed);
        self.buffer = buffer;

        self.pause.take_if(|pause| self.formats[pause.format_index].outstanding_count() == 0);
        self.idle_at = now + self.pause.map_or(self.frame_gap, |pause| pause.duration);
        if self.pending_format.is_some() && self.skipped_count >= MIN_FRAME_LENGTH {
            return Outcome::Failed(Reject::Framing);
        }
        if !was_pending && self.skipped_count > skipped_before {
            sink.reject(Reject::Framing);
        }
        outcome
    }

    /// Counts `frame` as the oldest outstanding response of its format.
    fn assign_frame(&mut self, frame: &[u8], now: Nanos) -> Outcome {
        let mut candidates = (0..self.formats.len())
            .filter(|index| self.formats[*index].match_start(frame).is_some());
        let (Some(format_index), None) = (candidates.next(), candidates.next()) else {
            // An exception has no length, so it can match several formats. It carries no value.
            let is_for_pending = self
                .pending_format
                .is_some_and(|index| self.formats[index].match_start(frame).is_some());
            return if is_for_pending { Outcome::Response } else { Outcome::Pending };
        };
        let format = &mut self.formats[format_index];
        let (is_certain, is_earlier) = (format.outstanding_count() == 1, format.earlier_count > 0);
        if is_earlier {
            format.earlier_count -= 1;
        } else {
            format.latest_count -= 1;
        }
        if self.pending_format != Some(format_index) {
            return Outcome::Pending;
        }
        format.max_latency = format.max_latency.max(now - self.sent_at);
        if is_certain {
            // The device responds in order, so it has dropped every earlier request.
            let same_unit = self.formats.iter_mut().filter(|format| format.unit == frame[0]);
            same_unit.for_each(ResponseFormat::clear_outstanding);
            if self.echo != Echo::Present && self.expects_echo && self.skipped_count == 0 {
                (self.echo, self.expects_echo) = (Echo::Absent, false);
            }
            return Outcome::Response;
        }
        if format.data_length.is_none() {
            // The response to a write has its address, so a late one is recognized.
            let is_late = matches!(self.header.parse_response(frame), Err(Reject::Mismatch(_)));
            return if is_late { Outcome::Pending } else { Outcome::Response };
        }
        if !is_earlier {
            return Outcome::Response;
        }
        if now >= format.next_pause_at {
            let duration = (2 * (format.max_latency + self.frame_gap)).max(MIN_PAUSE);
            format.next_pause_at = now + duration + self.response_timeout;
            self.pause = Some(Pause { format_index, duration, is_silent: true });
        }
        Outcome::Ambiguous { should_repeat: format.earlier_count < MAX_REPEAT_COUNT }
    }

    fn finish_pause(&mut self) {
        let Some(pause) = self.pause.take() else { return };
        let format = &mut self.formats[pause.format_index];
        format.silent_pause_count = if pause.is_silent { format.silent_pause_count + 1 } else { 0 };
        if format.silent_pause_count >= SILENT_PAUSE_COUNT {
            format.clear_outstanding();
        }
    }
}

/// The unit and the PDU of `frame`, if its CRC is right.
fn strip_crc(frame: &[u8]) -> Option<&[u8]> {
    let (content, crc) = frame.split_last_chunk()?;
    (CRC.checksum(content) == u16::from_le_bytes(*crc)).then_some(content)
}
