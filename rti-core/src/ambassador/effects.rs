//! What the consequences of a record mean for this federate.

use super::advisories::Advisories;
use super::{Ambassador, Chore};
use crate::error::error;
use crate::state::{Audit, Effect, Member};
use crate::{Callback, Medium, Result};

impl<M: Medium> Ambassador<M> {
    pub(super) fn take_effect(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Joined(federate)
                if self.state.member(federate).address == self.medium.address() =>
            {
                (self.me, self.refusal) = (federate, None);
                self.local.advisories = Advisories::new(self.state.model.switches());
                self.take_stock();
            }
            Effect::Joined(federate) => {
                self.medium.meet(self.state.member(federate))?;
                self.seat_senders();
            }
            Effect::Restored(mut parts) if self.refusal.is_none() => {
                let address = self.medium.address();
                self.me = self
                    .state
                    .members()
                    .find(|member| member.address == address)
                    .expect("a restore keeps all members")
                    .handle;
                self.adopt(parts.remove(&address.seat))?;
            }
            Effect::Left(member, loss) => self.see_off(&member, loss),
            _ if self.refusal.is_some() || !self.state.world.members.contains_key(&self.me) => {}

            Effect::Tell(federate, callback) if federate == self.me => self.tell(callback),
            Effect::TellBystanders(callback) if self.role.is_bystander() => self.tell(callback),
            Effect::Tell(..) | Effect::TellBystanders(_) | Effect::Restored(_) => {}
            Effect::TellAll(callback) => self.tell(callback),
            Effect::RegulatorsChanged => self.list_regulators(),
            Effect::Declared(federate, audit) => {
                if federate == self.me {
                    self.note_subscription(audit);
                }
                if federate != self.me || matches!(audit, Audit::Interaction(_)) {
                    self.routes.forget(audit);
                }
                self.review_declarations(federate, audit);
            }
            Effect::ObjectChanged(object) => self.review_object(object),
            Effect::SubscriptionsMoved(extents) => {
                self.routes.forget_interactions();
                if !extents.is_empty() {
                    self.state
                        .objects_near(&extents)
                        .into_iter()
                        .for_each(|object| self.review_object(object));
                }
            }
            Effect::Deleted { by, object, tag, timing, is_ordered } => {
                self.note_deletion(by, object, &tag, timing, is_ordered)?
            }
            Effect::Retracted { by, serial } => self.note_retraction(by, serial),
            Effect::Offered { by, object, attributes, tag } => {
                self.note_offer(by, object, attributes, tag)
            }
            Effect::UpdateRequested { by, target, attributes, tag } => {
                self.note_update_request(by, target, &attributes, &tag)
            }
            Effect::Mom(news) => self.note_mom_news(*news),
            Effect::SaveProgressed => self.chores.push(Chore::Save),
        }
        Ok(())
    }

    /// Derives from the state all that is kept beside it, after joining or a restore.
    pub(super) fn take_stock(&mut self) {
        self.seat_senders();
        self.list_regulators();
        self.routes.forget_all();
        self.note_all_subscriptions();
        self.review_objects(None);
        self.show_time_settings();
        self.medium.placed(self.local.clock.time, self.state.execution.restores);
    }

    fn see_off(&mut self, member: &Member, loss: Option<String>) {
        loss.as_ref().inspect(|reason| self.report_loss(member, reason));
        self.medium.part(member.address);
        if member.handle == self.me {
            self.return_all_loans();
            match loss {
                Some(reason) => self.disconnect(format!("this federate was expelled: {reason}")),
                None => {
                    self.refusal =
                        Some(error!(FederateNotExecutionMember, "the federate has resigned"))
                }
            }
        } else if self.refusal.is_none() {
            self.local.received_early.remove(&member.handle);
            self.seat_senders();
            self.routes.forget_all();
            self.review_all_advisories();
        }
    }

    pub(super) fn tell(&mut self, callback: Callback<'static>) {
        use Callback::*;
        match callback {
            InitiateFederateSave { .. }
            | FederationSaved
            | FederationNotSaved { .. }
            | FederationSaveStatusResponse(_)
            | RequestFederationRestoreSucceeded { .. }
            | RequestFederationRestoreFailed { .. }
            | FederationRestoreBegun
            | InitiateFederateRestore { .. }
            | FederationRestored
            | FederationNotRestored { .. }
            | FederationRestoreStatusResponse(_) => self.inbox.push_protocol(callback),
            _ => self.inbox.push_callback(callback),
        }
    }
}
