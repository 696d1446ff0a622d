//! One federate's side of the RTI: its services, and its replica of the shared state.
//!
//! | services | behind them |
//! |---|---|
//! | `federation`, `declarations`, `objects`, `lanes`, `ownership`, `regions`, `support` | `checks` looks at their arguments; this file commits them to the log |
//! | `saves` | `save_duties`: what the RTI saves and restores |
//! | `sending` | `routes`: who gets what; `loans`: values that are not copied |
//! | `time`, `retraction` | `bounds`: how far the others are; `grants`: when to advance |
//! | slow readers | `skipping`: a federate that is not critical; `snapshot_reload`: an observer |
//! | callbacks | `effects`, `discovery` and `advisories` make them, by the `view`; `intake` receives messages; `inbox` holds them; `delivery` hands them out |
//!
//! A generic function is compiled again in each crate that reaches it, unless it is
//! `#[inline(never)]` and `pacer-rti` has it already. So the ways into large, cold code carry that.

mod advisories;
mod bounds;
mod checks;
mod declarations;
mod delivery;
mod discovery;
mod effects;
mod federation;
mod grants;
mod inbox;
mod intake;
mod lanes;
mod loans;
mod mom;
mod names;
mod objects;
mod ownership;
mod parcel;
mod regions;
mod retraction;
mod routes;
mod save_attachments;
mod save_duties;
mod saves;
mod sending;
mod skipping;
mod snapshot_reload;
mod support;
mod time;
mod view;

pub use advisories::Switch;
pub use federation::{Creation, Joining};
pub use grants::Awaiting;
pub use mom::TIMING_MODULE;
pub use names::ServiceGroup;
pub use parcel::Parcel;
pub use regions::AttributeRegions;

use crate::error::error;
use crate::message::Draft;
use crate::state::{Action, Effects, Extent, Member, State, decode};
use crate::{
    Address, Callback, Error, Exception, FederateHandle, Medium, ObjectInstanceHandle,
    RegionHandle, Result, Role,
};
use pacer_fom::{AttributeHandle, InteractionClassHandle, OrderType};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The handle of a federate that has not joined.
const NOBODY: FederateHandle = FederateHandle(0);

/// The services of IEEE 1516.1-2010 for one federate.
///
/// A service that fails returns the standard's exception and changes nothing.
pub struct Ambassador<M: Medium> {
    medium: M,
    state: State,
    me: FederateHandle,
    role: Role,
    /// Whether its time regulation holds others back.
    may_regulate: bool,
    /// Why it cannot call services, while it is not a member.
    refusal: Option<Error>,
    pause: Option<saves::Pause>,
    are_callbacks_enabled: bool,
    /// The messages that restores have taken from a bystander's inbox.
    discarded: u64,
    skip_state: skipping::SkipState,
    local: Local,
    view: view::View,
    inbox: inbox::Inbox,
    inlets: intake::Inlets,
    routes: routes::Routes,
    lookout: bounds::Lookout,
    mom: mom::Mom,
    /// What it must commit for itself once the record at hand is applied.
    chores: Vec<Chore>,
    draft: Draft,
    spare_draft: Draft,
    outgoing: Option<loans::Outgoing<M::Loan>>,
    borrowings: loans::Borrowings<M::Borrowed>,
    record: Vec<u8>,
    effects: Effects,
}

/// What only this federate knows, and a save must hold.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Local {
    clock: time::Clock,
    advisories: advisories::Advisories,
    retractable: retraction::Retractable,
    /// What it has received that the sender can still retract.
    received_early: BTreeMap<FederateHandle, retraction::Retractable>,
    interaction_orders: BTreeMap<InteractionClassHandle, OrderType>,
    /// What has a change of transportation that is not yet confirmed.
    changing_attributes: BTreeSet<(ObjectInstanceHandle, AttributeHandle)>,
    changing_interactions: BTreeSet<InteractionClassHandle>,
    uncommitted_regions: BTreeMap<RegionHandle, Extent>,
    /// Saved after the rest of the federate's part.
    #[serde(skip)]
    attachments: save_attachments::Attachments,
}

enum Chore {
    AutoProvide(ObjectInstanceHandle),
    Save,
    Obey(crate::state::Interaction),
}

impl<M: Medium> Ambassador<M> {
    /// Follows a federation from `snapshot` on, without being a member yet.
    #[inline(never)]
    pub fn open(mut medium: M, snapshot: &[u8]) -> Result<Self> {
        let state = State::from_snapshot(snapshot, &medium)?;
        state.members().try_for_each(|member| medium.meet(member))?;
        let mut ambassador = Self {
            medium,
            state,
            me: NOBODY,
            role: Role::Ordinary,
            may_regulate: true,
            refusal: Some(error!(FederateNotExecutionMember, "the federate has not joined")),
            pause: None,
            are_callbacks_enabled: true,
            discarded: 0,
            skip_state: skipping::SkipState::default(),
            local: Local::default(),
            view: view::View::default(),
            inbox: inbox::Inbox::default(),
            inlets: intake::Inlets::new(),
            routes: routes::Routes::default(),
            lookout: bounds::Lookout::default(),
            mom: mom::Mom::default(),
            chores: Vec::new(),
            draft: Draft::default(),
            spare_draft: Draft::default(),
            outgoing: None,
            borrowings: loans::Borrowings::new(),
            record: Vec::new(),
            effects: Effects::new(),
        };
        if M::PREFAULTS {
            ambassador.inbox.prefault();
        }
        ambassador.catch_up()?;
        Ok(ambassador)
    }

    /// What this federate runs on.
    #[doc(hidden)]
    #[inline]
    pub fn medium(&self) -> &M {
        &self.medium
    }

    /// What this federate runs on.
    #[doc(hidden)]
    #[inline]
    pub fn medium_mut(&mut self) -> &mut M {
        &mut self.medium
    }

    /// Its own entry in the state. Only for use after [`Self::require_member`].
    fn member(&self) -> &Member {
        self.state.member(self.me)
    }

    fn others(&self) -> impl Iterator<Item = &Member> {
        self.state.members().filter(|member| member.handle != self.me)
    }

    #[inline]
    fn require_member(&self) -> Result<()> {
        self.medium.require_own_process()?;
        self.require_no_refusal()
    }

    #[inline]
    fn require_no_refusal(&self) -> Result<()> {
        self.refusal.as_ref().map_or(Ok(()), |refusal| Err(refusal.clone()))
    }

    /// What nearly every service starts with.
    #[inline]
    fn enter(&mut self) -> Result<()> {
        // In a forked child, `catch_up` fails.
        self.catch_up()?;
        self.require_no_refusal()?;
        self.pause.map_or(Ok(()), |pause| Err(pause.refusal()))
    }

    /// Checks a service against the head of the log, and commits the action that `check` gives.
    fn commit(&mut self, check: impl Fn(&Self) -> Result<Action>) -> Result<()> {
        self.commit_after(Self::enter, |this| check(this).map(Some))
    }

    /// If another record gets in first, the service is checked again: log order settles each race.
    fn commit_after(
        &mut self,
        enter: impl Fn(&mut Self) -> Result<()>,
        check: impl Fn(&Self) -> Result<Option<Action>>,
    ) -> Result<()> {
        loop {
            enter(self)?;
            let Some(action) = check(self)? else { return Ok(()) };
            if self.append(action)? {
                return Ok(());
            }
        }
    }

    /// As `commit`, for what is allowed during a save or restore, and may turn out not to be needed.
    fn commit_anytime(&mut self, check: impl Fn(&Self) -> Result<Option<Action>>) -> Result<()> {
        self.commit_after(|this| this.catch_up().and_then(|()| this.require_member()), check)
    }

    #[inline(never)]
    fn append(&mut self, action: Action) -> Result<bool> {
        let mut record = std::mem::take(&mut self.record);
        record.clear();
        self.record =
            postcard::to_extend(&(self.me, &action), record).expect("actions are serializable");
        let is_appended = match self.medium.append_record(&self.record, || self.state.snapshot()) {
            // The record may be the RTI's own, and the federate must hear of its loss all the same.
            Err(error)
                if error.exception() == Exception::NotConnected && self.refusal.is_none() =>
            {
                self.lose_track(&error);
                false
            }
            outcome => outcome?,
        };
        if is_appended {
            self.apply(self.me, action).inspect_err(|error| self.lose_track(error))?;
        }
        Ok(is_appended)
    }

    /// Brings the replica up to the head of the log.
    #[inline]
    fn catch_up(&mut self) -> Result<()> {
        if self.medium.has_news() { self.take_news() } else { Ok(()) }
    }

    #[inline(never)]
    fn take_news(&mut self) -> Result<()> {
        // First the absent, then the log: whatever they committed is then known.
        let absent = self.medium.take_absent()?;
        self.read_log()?;
        absent.into_iter().try_for_each(|(address, reason)| self.expel(address, reason))?;
        self.medium
            .take_lag_check()
            .map_or(Ok(()), |delivered_count| self.check_delivery_lag(delivered_count))
    }

    #[inline(never)]
    fn read_log(&mut self) -> Result<()> {
        self.apply_records().inspect_err(|error| self.lose_track(error))
    }

    /// A replica that has missed a record, or a part of one, must apply no other.
    #[cold]
    fn lose_track(&mut self, error: &Error) {
        self.disconnect(error.cause().into());
    }

    fn apply_records(&mut self) -> Result<()> {
        while self.medium.read_record(&mut self.record)? {
            if !self.has_left() {
                let (actor, action) = decode(&self.record, "a record of the log")?;
                self.apply(actor, action)?;
            }
        }
        let Some(snapshot) = self.medium.take_snapshot() else { return Ok(()) };
        self.reload_snapshot(&snapshot)?;
        self.apply_records()
    }

    fn has_left(&self) -> bool {
        self.me != NOBODY && self.refusal.is_some()
    }

    fn apply(&mut self, actor: FederateHandle, action: Action) -> Result<()> {
        // Whatever was sent before the record is seen before it.
        self.drain()?;
        let mut effects = std::mem::take(&mut self.effects);
        let concerns_mom = action.concerns_mom();
        self.state.apply(actor, action, &mut effects)?;
        effects.drain(..).try_for_each(|effect| self.take_effect(effect))?;
        self.effects = effects;
        if concerns_mom {
            self.review_mom();
        }
        if let Some(reason) = &self.state.execution.end {
            self.disconnect(reason.clone());
        }
        Ok(())
    }

    /// Resigns whoever is at `address` by its automatic resign action.
    fn expel(&mut self, address: Address, reason: String) -> Result<()> {
        if address == self.medium.address() {
            self.disconnect(reason);
            return Ok(());
        }
        self.record_loss(address, reason)
    }

    /// Resigns the member at `address`, which may be this one, and has all told why.
    pub(super) fn record_loss(&mut self, address: Address, reason: String) -> Result<()> {
        while !self.has_left() {
            let Some(member) = self.state.members().find(|member| member.address == address) else {
                self.medium.part(address);
                break;
            };
            let (federate, action) = (member.handle, member.automatic_resign_action);
            if !self.append(Action::Resign { federate, action, loss: Some(reason.clone()) })? {
                self.read_log()?;
            }
        }
        Ok(())
    }

    fn disconnect(&mut self, reason: String) {
        if self.refusal.is_none() {
            if self.role.is_observer() {
                // Nothing more can come, so the queue is in its final order.
                self.inbox.give_up_order();
            }
            self.refusal = Some(error!(NotConnected, "{reason}"));
            self.inbox.push_protocol(Callback::ConnectionLost { reason });
        }
    }
}
