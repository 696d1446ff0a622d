//! Finds the response to a request in a Modbus TCP stream.

use super::request::Outcome;
use crate::driver::Sink;
use crate::layout::Reject;

/// The transaction id, the protocol id and the length, which precede the unit.
pub const PREFIX_LENGTH: usize = 6;

/// The unit and the longest PDU.
const MAX_CONTENT_LENGTH: usize = 254;

pub struct TcpReceiver {
    pending_transaction: Option<u16>,
    buffer: Vec<u8>,
}

impl TcpReceiver {
    pub fn new() -> Self {
        Self { pending_transaction: None, buffer: Vec::with_capacity(1024) }
    }

    pub fn start_request(&mut self, transaction_id: u16) {
        self.pending_transaction = Some(transaction_id);
        self.buffer.clear();
    }

    /// Takes received `bytes`. With [`Outcome::Response`], `response` has the unit and the PDU.
    pub fn receive_bytes(
        &mut self,
        bytes: &[u8],
        response: &mut Vec<u8>,
        sink: &mut dyn Sink,
    ) -> Outcome {
        let Some(expected_id) = self.pending_transaction else {
            if !bytes.is_empty() {
                sink.reject(Reject::Framing);
            }
            return Outcome::Pending;
        };
        self.buffer.extend(bytes);
        let Some((prefix, rest)) = self.buffer.split_first_chunk::<PREFIX_LENGTH>() else {
            return Outcome::Pending;
        };
        let [transaction_id, protocol_id, length] =
            [0, 2, 4].map(|offset| u16::from_be_bytes([prefix[offset], prefix[offset + 1]]));
        if transaction_id != expected_id
            || protocol_id != 0
            || usize::from(length) > MAX_CONTENT_LENGTH
        {
            return Outcome::Failed(Reject::Framing);
        }
        let Some(content) = rest.get(..length.into()) else { return Outcome::Pending };
        content.clone_into(response);
        self.pending_transaction = None;
        Outcome::Response
    }
}
