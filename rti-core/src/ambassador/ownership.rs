//! Ownership management.

use super::Ambassador;
use super::checks::sorted;
use super::mom::reported;
use crate::error::require;
use crate::state::{Action, Holding, Transfer};
use crate::{Callback, FederateHandle, Medium, ObjectInstanceHandle, Result};
use pacer_fom::AttributeHandle;

impl<M: Medium> Ambassador<M> {
    pub(super) fn owns(&self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool {
        self.owner(object, attribute) == Some(self.me)
    }

    fn owner(
        &self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Option<FederateHandle> {
        self.state.owner(self.state.object(object)?, attribute)
    }

    fn holding(
        &self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Option<&Holding> {
        self.state.object(object)?.holdings.get(&attribute)
    }

    pub(super) fn require_owned(
        &self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        self.require_attributes(self.known(object)?.class, attributes)?;
        for &attribute in attributes {
            require!(
                self.owns(object, attribute),
                AttributeNotOwned,
                "this federate does not own {}",
                self.describe_attribute(object, attribute)
            );
        }
        Ok(())
    }

    /// Commits `step` for all `attributes`, if each passes `check`.
    fn transfer(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        step: Transfer,
        tag: &[u8],
        check: impl Fn(&Self, AttributeHandle) -> Result<()>,
    ) -> Result<()> {
        self.commit(|this| {
            let class = this.known(object)?.class;
            this.require_attributes(class, attributes)?;
            match step {
                Transfer::Acquire | Transfer::AcquireIfAvailable => {
                    this.require_published(class, attributes)?
                }
                Transfer::CancelAcquisition => {}
                _ => this.require_owned(object, attributes)?,
            }
            attributes.iter().try_for_each(|&attribute| check(this, attribute))?;
            // The removal of a deleted instance is on its way, and answers every request.
            let attributes =
                if this.state.object(object).is_some() { sorted(attributes) } else { Vec::new() };
            Ok(Action::Transfer { object, attributes, step, tag: tag.into() })
        })
    }

    fn is_divesting(&self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool {
        self.holding(object, attribute).is_some_and(|holding| holding.is_divesting)
    }

    fn is_wanted(&self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool {
        self.holding(object, attribute).is_some_and(|holding| !holding.bids.is_empty())
    }

    fn is_acquiring(&self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool {
        self.holding(object, attribute)
            .and_then(|holding| holding.bid_of(self.me))
            .is_some_and(|bid| !bid.if_available)
    }

    fn require_divesting(
        &self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<()> {
        require!(
            self.is_divesting(object, attribute),
            AttributeDivestitureWasNotRequested,
            "{} is not being divested",
            self.describe_attribute(object, attribute)
        );
        Ok(())
    }

    fn require_not_owned(
        &self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<()> {
        require!(
            !self.owns(object, attribute),
            FederateOwnsAttributes,
            "this federate already owns {}",
            self.describe_attribute(object, attribute)
        );
        Ok(())
    }

    /// Gives up `attributes` at once. Each goes to a federate that wants it, or is offered to all.
    pub fn unconditional_attribute_ownership_divestiture(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.unconditional_attribute_ownership_divestiture(object, attributes)
        );
        self.transfer(object, attributes, Transfer::Divest, &[], |_, _| Ok(()))
    }

    /// Offers `attributes`, and keeps them until somebody wants them and this federate confirms.
    pub fn negotiated_attribute_ownership_divestiture(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.negotiated_attribute_ownership_divestiture(object, attributes, tag)
        );
        self.transfer(object, attributes, Transfer::Negotiate, tag, |this, attribute| {
            require!(
                !this.is_divesting(object, attribute),
                AttributeAlreadyBeingDivested,
                "{} is already on offer",
                this.describe_attribute(object, attribute)
            );
            Ok(())
        })
    }

    /// Completes a negotiated divestiture.
    pub fn confirm_divestiture(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        reported!(OwnershipManagement, self.confirm_divestiture(object, attributes, tag));
        self.transfer(object, attributes, Transfer::Divest, tag, |this, attribute| {
            this.require_divesting(object, attribute)?;
            require!(
                this.is_wanted(object, attribute),
                NoAcquisitionPending,
                "nobody wants {}",
                this.describe_attribute(object, attribute)
            );
            Ok(())
        })
    }

    /// Withdraws an offer.
    pub fn cancel_negotiated_attribute_ownership_divestiture(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.cancel_negotiated_attribute_ownership_divestiture(object, attributes)
        );
        self.transfer(object, attributes, Transfer::CancelNegotiation, &[], |this, attribute| {
            this.require_divesting(object, attribute)
        })
    }

    /// Hands over those of `attributes` that somebody wants, and returns them.
    pub fn attribute_ownership_divestiture_if_wanted(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<Vec<AttributeHandle>> {
        reported!(
            OwnershipManagement,
            self.attribute_ownership_divestiture_if_wanted(object, attributes)
        );
        let wanted = std::cell::RefCell::new(Vec::new());
        self.commit(|this| {
            this.require_owned(object, attributes)?;
            let mut attributes = sorted(attributes);
            attributes.retain(|&attribute| this.is_wanted(object, attribute));
            wanted.replace(attributes.clone());
            Ok(Action::Transfer { object, attributes, step: Transfer::Divest, tag: Vec::new() })
        })?;
        Ok(wanted.take())
    }

    /// Turns down all who want `attributes`.
    pub fn attribute_ownership_release_denied(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(OwnershipManagement, self.attribute_ownership_release_denied(object, attributes));
        self.transfer(object, attributes, Transfer::Deny, &[], |_, _| Ok(()))
    }

    /// Takes unowned `attributes`, and asks the owners for the rest. Of several federates that
    /// ask, the one with the highest ownership priority is served first, then the first to ask.
    pub fn attribute_ownership_acquisition(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &[u8],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.attribute_ownership_acquisition(object, attributes, tag)
        );
        self.transfer(object, attributes, Transfer::Acquire, tag, |this, attribute| {
            this.require_not_owned(object, attribute)
        })
    }

    /// Takes those of `attributes` that are unowned or on offer.
    pub fn attribute_ownership_acquisition_if_available(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.attribute_ownership_acquisition_if_available(object, attributes)
        );
        self.transfer(object, attributes, Transfer::AcquireIfAvailable, &[], |this, attribute| {
            this.require_not_owned(object, attribute)?;
            require!(
                !this.is_acquiring(object, attribute),
                AttributeAlreadyBeingAcquired,
                "this federate has already asked for {}",
                this.describe_attribute(object, attribute)
            );
            Ok(())
        })
    }

    /// Withdraws a request for `attributes`.
    pub fn cancel_attribute_ownership_acquisition(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        reported!(
            OwnershipManagement,
            self.cancel_attribute_ownership_acquisition(object, attributes)
        );
        self.transfer(object, attributes, Transfer::CancelAcquisition, &[], |this, attribute| {
            require!(
                !this.owns(object, attribute),
                AttributeAlreadyOwned,
                "this federate has already got {}",
                this.describe_attribute(object, attribute)
            );
            require!(
                this.is_acquiring(object, attribute),
                AttributeAcquisitionWasNotRequested,
                "this federate is not asking for {}",
                this.describe_attribute(object, attribute)
            );
            Ok(())
        })
    }

    /// Asks, for a callback, who owns an attribute.
    pub fn query_attribute_ownership(
        &mut self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<()> {
        reported!(OwnershipManagement, self.query_attribute_ownership(object, attribute));
        self.is_attribute_owned_by_federate(object, attribute)?;
        self.tell(match self.owner(object, attribute) {
            None => Callback::AttributeIsNotOwned { object, attribute },
            Some(FederateHandle::RTI) => Callback::AttributeIsOwnedByRti { object, attribute },
            Some(owner) => Callback::InformAttributeOwnership { object, attribute, owner },
        });
        Ok(())
    }

    /// Whether this federate owns an attribute.
    pub fn is_attribute_owned_by_federate(
        &mut self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) -> Result<bool> {
        reported!(OwnershipManagement, self.is_attribute_owned_by_federate(object, attribute));
        self.enter()?;
        self.require_attributes(self.known(object)?.class, &[attribute])?;
        Ok(self.owns(object, attribute))
    }

    pub(super) fn note_offer(
        &mut self,
        by: FederateHandle,
        object: ObjectInstanceHandle,
        mut attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    ) {
        let known =
            self.view.get(object).filter(|_| by != self.me && self.state.object(object).is_some());
        let Some(published) = known.and_then(|known| self.state.published(self.me, known.class))
        else {
            return;
        };
        attributes.retain(|attribute| published.contains(attribute));
        if !attributes.is_empty() {
            self.tell(Callback::RequestAttributeOwnershipAssumption { object, attributes, tag });
        }
    }
}
