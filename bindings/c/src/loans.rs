//! Large values that are written in place. A connection keeps the loans that its program has.

use crate::connection::Connection;
use crate::results::FromRust;
use crate::status::{Failure, Result};
use crate::types::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

services! { with_connection:
    /// Sets aside `count` buffers of `size` bytes each in shared memory, for pacer_loan.
    reserve_loans(count: usize, size: usize)
        = |connection| connection.services()?.reserve_loans(count, size);
    /// Lends a buffer for one large value, which its recipients read without a copy. It never
    /// waits: the loan's `data` is NULL if recipients still have all that are large enough.
    loan(size: usize) -> loan: Loan = |connection| connection.lend(size);
    /// Gives back a loan that was not sent.
    return_loan(loan: Loan) = |connection| connection.redeem(loan).map(drop);
    /// As pacer_update_attribute_values, with `loan` as the value of one more attribute.
    update_attribute_values_with_loan(
        object: ObjectInstanceHandle, values: AttributeValues, attribute: AttributeHandle, loan: Loan, tag: Bytes, time: OptionalTime
    ) -> retraction: MessageRetractionHandle = |connection| {
        let loaned = (attribute, connection.redeem(loan)?);
        connection.services()?.update_attribute_values_with_loan(object, values, loaned, tag, time)
    };
    /// As pacer_send_interaction, with `loan` as the value of one more parameter.
    send_interaction_with_loan(
        interaction_class: InteractionClassHandle, values: ParameterValues, parameter: ParameterHandle, loan: Loan, tag: Bytes, time: OptionalTime
    ) -> retraction: MessageRetractionHandle = |connection| {
        let loaned = (parameter, connection.redeem(loan)?);
        connection.services()?.send_interaction_with_loan(interaction_class, values, loaned, tag, time)
    };
}

impl FromRust<Loan> for Loan {
    fn from_rust(loan: Loan) -> Self {
        loan
    }
}

impl Connection {
    fn lend(&mut self, size: usize) -> Result<Loan> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let Some(buffer) = self.services()?.loan(size)? else {
            return Ok(Loan { data: std::ptr::null_mut(), size: 0, id: 0 });
        };
        let (id, index) = (SERIAL.fetch_add(1, Relaxed), self.loans.len());
        self.loans.push((id, buffer));
        Ok(Loan { data: self.loans[index].1.as_mut_ptr().cast(), size, id })
    }

    /// Takes the buffer that `loan` stands for, cut to its size.
    fn redeem(&mut self, loan: Loan) -> Result<pacer_rti::Loan> {
        let unknown = || Failure::invalid("loan: it was sent or returned, or never made");
        let index = self.loans.iter().position(|it| it.0 == loan.id).ok_or_else(unknown)?;
        let (size, lent) = (loan.size, self.loans[index].1.len());
        if size > lent {
            let cause = format_args!("loan: its size is {size}, and {lent} bytes were lent");
            return Err(Failure::invalid(cause));
        }
        let (_, mut buffer) = self.loans.swap_remove(index);
        buffer.truncate(size);
        Ok(buffer)
    }
}
