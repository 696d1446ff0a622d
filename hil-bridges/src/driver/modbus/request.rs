//! The requests of a Modbus client, and the responses that are valid for them.

use super::Block;
use crate::driver::Sink;
use crate::layout::Reject;
use crate::tables::Registers;
use crate::{NEVER, Nanos};
use rmodbus::ErrorKind;
use rmodbus::client::ModbusRequest;

/// Set in the function code of an exception response.
pub const EXCEPTION_FLAG: u8 = 0x80;

/// The protocol's limit for one write.
const MAX_REGISTER_COUNT: usize = 123;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read {
        period: Nanos,
    },
    /// Due whenever the block has new values.
    Write,
    /// A read whose result is unused: it shows whether the serial adapter echoes.
    EchoProbe,
}

/// A block and the operation that is repeated on it.
pub struct Job {
    pub block: Block,
    pub frame: Vec<u8>,
    pub operation: Operation,
    pub due: Nanos,
    /// Whether its last request failed.
    pub has_failed: bool,
}

impl Job {
    pub fn new(block: Block, length: usize, operation: Operation) -> Self {
        let due = if matches!(operation, Operation::Read { .. }) { 0 } else { NEVER };
        Self { block, frame: vec![0; length], operation, due, has_failed: false }
    }

    pub fn is_write(&self) -> bool {
        self.operation == Operation::Write
    }

    /// Whether it uses function 5 or 6, whose response is identical to the request.
    pub fn is_single_write(&self) -> bool {
        self.is_write() && self.frame.len() == if self.block.holds_bits() { 1 } else { 2 }
    }

    pub fn encode_request(
        &self,
        request: &mut ModbusRequest,
        wire: &mut Vec<u8>,
    ) -> Result<(), ErrorKind> {
        let (address, length) = (self.block.address, self.frame.len() as u16);
        match (self.block.table, self.is_write(), &self.frame[..]) {
            (Registers::Holding, false, _) => {
                request.generate_get_holdings(address, length / 2, wire)
            }
            (Registers::Coil, false, _) => request.generate_get_coils(address, length, wire),
            (Registers::Input, ..) => request.generate_get_inputs(address, length / 2, wire),
            (Registers::Discrete, ..) => request.generate_get_discretes(address, length, wire),
            (Registers::Coil, true, &[coil]) => request.generate_set_coil(address, coil, wire),
            (Registers::Coil, true, coils) => request.generate_set_coils_bulk(address, coils, wire),
            (Registers::Holding, true, &[high, low]) => {
                request.generate_set_holding(address, u16::from_be_bytes([high, low]), wire)
            }
            // The variant of this call that takes bytes is limited to 62 registers.
            (Registers::Holding, true, bytes) => {
                let mut buffer = [0; MAX_REGISTER_COUNT];
                let registers = buffer.get_mut(..bytes.len() / 2).ok_or(ErrorKind::OOB)?;
                for (register, pair) in registers.iter_mut().zip(bytes.as_chunks().0) {
                    *register = u16::from_be_bytes(*pair);
                }
                request.generate_set_holdings_bulk(address, registers, wire)
            }
        }
    }

    /// Passes the `data` of a valid read response to `sink`.
    pub fn deliver_data(&mut self, data: &[u8], sink: &mut dyn Sink) {
        if !self.block.holds_bits() {
            return sink.frame(self.block.id(), data);
        }
        for (index, bit) in self.frame.iter_mut().enumerate() {
            *bit = data[index / 8] >> (index % 8) & 1;
        }
        sink.frame(self.block.id(), &self.frame);
    }
}

/// The first bytes of a request: unit, function, address, and count or value.
#[derive(Clone, Copy, Default)]
pub struct RequestHeader(pub [u8; 6]);

impl RequestHeader {
    pub fn unit(self) -> u8 {
        self.0[0]
    }

    pub fn function(self) -> u8 {
        self.0[1]
    }

    /// The number of data bytes in the response to a read; `None` for a write.
    pub fn data_length(self) -> Option<u8> {
        let count = u16::from_be_bytes([self.0[4], self.0[5]]);
        match self.function() {
            1 | 2 => Some(count.div_ceil(8) as u8),
            3 | 4 => Some(2 * count as u8),
            _ => None,
        }
    }

    /// Checks that `response`, a unit and a PDU, answers this request. Returns the data of a read.
    pub fn parse_response(self, response: &[u8]) -> Result<&[u8], Reject> {
        let [unit, function, payload @ ..] = response else { return Err(Reject::Framing) };
        if *unit != self.unit() {
            return Err(Reject::Mismatch("unit"));
        }
        if *function & !EXCEPTION_FLAG != self.function() {
            return Err(Reject::Mismatch("function"));
        }
        match (self.data_length(), payload) {
            (_, [code]) if function & EXCEPTION_FLAG != 0 => Err(Reject::Exception(*code)),
            _ if function & EXCEPTION_FLAG != 0 => Err(Reject::Framing),
            (Some(expected), [length, data @ ..]) if usize::from(*length) == data.len() => {
                if *length == expected {
                    Ok(data)
                } else {
                    Err(Reject::Length { expected: expected.into(), got: data.len() })
                }
            }
            (None, [_, _, _, _]) if payload[..2] != self.0[2..4] => {
                Err(Reject::Mismatch("address"))
            }
            (None, [_, _, _, _]) if payload[2..] != self.0[4..] => {
                Err(Reject::Mismatch("value or count"))
            }
            (None, [_, _, _, _]) => Ok(&[]),
            _ => Err(Reject::Framing),
        }
    }
}

/// What the received bytes mean for the pending request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Its response has not arrived.
    Pending,
    /// Its response is complete.
    Response,
    /// A response has arrived that may belong to an earlier request.
    Ambiguous {
        /// Whether an immediate repeat can soon get a response that is unambiguous.
        should_repeat: bool,
    },
    Failed(Reject),
}
