//! How a federate that is not critical skips to the present when it has fallen behind.

use super::Ambassador;
use super::time::{Goal, Mode};
use crate::{Medium, Result, Stamp};

/// A queue of fewer bytes is not compacted while it is being filled.
const MIN_COMPACTION_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct SkipState {
    /// The size of the queue at which a drain next checks whether the federate is behind.
    compaction_bytes: usize,
    round: DeliveryRound,
}

/// The messages in receive order that were queued at the last check for lag.
#[derive(Clone, Copy, Default)]
struct DeliveryRound {
    /// The count of delivered messages at which all of them are delivered.
    end_count: u64,
    /// Whether it has only the newest values.
    is_compacted: bool,
}

impl<M: Medium> Ambassador<M> {
    /// Drops the queued updates whose values later ones, up to `max_timestamp`, replace.
    #[doc(hidden)]
    #[cold]
    pub fn skip_replaced_updates(&mut self, max_timestamp: Stamp) -> Result<()> {
        self.enter()?;
        self.look()?;
        self.remove_replaced_updates(max_timestamp, 0);
        Ok(())
    }

    /// As `drain`. If the federate is behind, the queue stays small however much has arrived.
    #[inline(never)]
    pub(super) fn drain_and_skip(&mut self) -> Result<()> {
        let get_threshold = |this: &Self| MIN_COMPACTION_BYTES.max(2 * this.inbox.bytes());
        self.skip_state.compaction_bytes =
            self.skip_state.compaction_bytes.clamp(MIN_COMPACTION_BYTES, get_threshold(self));
        self.drain_with(|this| {
            if this.inbox.bytes() < this.skip_state.compaction_bytes {
                return;
            }
            let clock = &this.local.clock;
            let time = clock.advance.map_or(clock.time, |advance| advance.target);
            if clock.constraint == Mode::On
                && let Some(present) = this.medium.get_skip_target(time)
            {
                this.remove_replaced_updates(present, 0);
            }
            this.skip_state.compaction_bytes = get_threshold(this);
        })
    }

    fn remove_replaced_updates(&mut self, max_timestamp: Stamp, protected_count: usize) {
        let skipped_count =
            self.inbox.remove_replaced_updates(max_timestamp, self.lookout.galt, protected_count);
        self.medium.count_skipped_messages(skipped_count);
        self.return_orphaned_loans();
    }

    /// Before a request for `target`. A grant cannot be later than its request, so if `target` is
    /// far behind, the messages up to the present are delivered in receive order.
    #[inline(never)]
    pub(super) fn skip_before_request(&mut self, goal: Goal, target: Stamp) -> Result<()> {
        if let Some(present) = self.medium.get_skip_target(target) {
            self.skip_replaced_updates(present)?;
            self.inbox.give_up_order_until(present);
        } else if goal != Goal::Step
            && let Some(next) = self.inbox.next_stamp()
            && let Some(present) = self.medium.get_skip_target(next)
        {
            self.skip_replaced_updates(present)?;
        }
        Ok(())
    }

    /// Called periodically. An unconstrained federate is behind if it has not yet been given the
    /// messages that were queued at the last call.
    pub(super) fn check_delivery_lag(&mut self, delivered_count: u64) -> Result<()> {
        if self.local.clock.constraint != Mode::Off
            || self.refusal.is_some()
            || self.pause.is_some()
        {
            return Ok(());
        }
        let round = self.skip_state.round;
        let remaining_count =
            (round.end_count.saturating_sub(delivered_count) as usize).min(self.inbox.lengths().0);
        self.drain()?;
        if remaining_count > 0 && round.is_compacted {
            // The round is completed first. Otherwise only its first objects would ever be reflected.
            self.remove_replaced_updates(Stamp::ZERO, remaining_count);
            return Ok(());
        }
        let is_compacted = remaining_count > 0;
        if is_compacted {
            self.remove_replaced_updates(Stamp::ZERO, 0);
        }
        let end_count = delivered_count + self.inbox.lengths().0 as u64;
        self.skip_state.round = DeliveryRound { end_count, is_compacted };
        Ok(())
    }
}
