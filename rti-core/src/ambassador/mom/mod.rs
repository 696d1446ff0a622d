//! The management object model.
//!
//! The MOM is a view of the replicated state. A subscriber's own ambassador makes the values of the
//! RTI's instances (`objects`) from its replica and from what the others show of themselves
//! (`figures`), so it also sees a federate that hangs. The sender of a request answers it if it
//! can; what only the target knows or can do goes there as a record (`orders`, `requests`,
//! `services`). Reports are records too (`reports`, `calls`).

mod calls;
mod figures;
mod objects;
mod orders;
mod reports;
mod requests;
mod services;
mod values;

pub(super) use calls::{report, reported};
pub(super) use figures::Ledger;

use super::{Ambassador, Chore};
use crate::error::require;
use crate::message::{Draft, Kind};
use crate::state::{Action, MomNews, MomStep, Subject};
use crate::{FederateHandle, Medium, MomSwitch, Result};
use pacer_fom::{InteractionClassHandle, is_mom};

/// The FOM module that adds `HLAmanager.PacerTiming`: each federate's timing figures in a rig.
pub const TIMING_MODULE: &str = include_str!("../../../PacerTiming.xml");

const SERVICE_REPORT: &str = "HLAmanager.HLAfederate.HLAreport.HLAreportServiceInvocation";
const EXCEPTION_REPORT: &str = "HLAmanager.HLAfederate.HLAreport.HLAreportException";

/// This federate's part in the MOM. A restore leaves it alone.
#[derive(Default)]
pub(super) struct Mom {
    /// Whether services and callbacks take the way through `attend`. Never while inside it.
    pub is_attended: bool,
    is_within: bool,
    duties: Duties,
    conveys_regions: bool,
    conveys_producer: bool,
    /// By interaction class handle: whether the RTI acts on it.
    orders: Vec<bool>,
    pub ledger: Ledger,
    showing: figures::Showing,
    watch: objects::Watch,
    /// How many of its services were reported.
    serial: u32,
}

/// What the switches and the subscriptions ask of this federate.
#[derive(Clone, Copy, Default, PartialEq)]
struct Duties {
    reports_services: bool,
    reports_exceptions: bool,
    /// Somebody subscribes to `HLAfederate`.
    is_watched: bool,
    /// Somebody subscribes to an attribute that `TimeStatus` holds.
    tells_time_status: bool,
    /// This federate subscribes to a class of the MOM.
    is_watching: bool,
}

impl Mom {
    fn settle(&mut self) {
        self.is_attended = !self.is_within && self.duties != Duties::default();
    }

    #[inline]
    pub fn is_reporting(&self) -> bool {
        self.is_attended && (self.duties.reports_services || self.duties.reports_exceptions)
    }

    #[inline]
    pub fn is_order(&self, class: InteractionClassHandle) -> bool {
        self.orders.get(class.0 as usize) == Some(&true)
    }
}

impl<M: Medium> Ambassador<M> {
    /// Whether a switch of the MOM is on, for this federate.
    pub fn get_switch(&self, switch: MomSwitch) -> Result<bool> {
        self.require_member()?;
        Ok(self.state.switch(self.member(), switch))
    }

    /// Whether [`MomSwitch::ConveyRegionDesignatorSets`] is on. It is cheap to ask.
    #[inline]
    pub fn conveys_region_designator_sets(&self) -> bool {
        self.mom.conveys_regions
    }

    /// Whether [`MomSwitch::ConveyProducingFederate`] is on. It is cheap to ask.
    #[inline]
    pub fn conveys_producing_federate(&self) -> bool {
        self.mom.conveys_producer
    }

    /// Sets a switch of the MOM for this federate, as the `HLAadjust` interactions do.
    pub fn set_switch(&mut self, switch: MomSwitch, is_on: bool) -> Result<()> {
        self.set_switch_of(self.me, switch, is_on)
    }

    fn set_switch_of(
        &mut self,
        federate: FederateHandle,
        switch: MomSwitch,
        is_on: bool,
    ) -> Result<()> {
        self.commit(|this| {
            let member = this.joined(federate)?;
            let subscribed = &member.declared.subscribed_interactions;
            let class = this.state.model.interaction_class_handle(SERVICE_REPORT)?;
            require!(
                !(switch == MomSwitch::ServiceReporting
                    && is_on
                    && subscribed.contains_key(&class)),
                FederateServiceInvocationsAreBeingReportedViaMOM,
                "{:?} subscribes to HLAreportServiceInvocation, so its services cannot be reported",
                member.name
            );
            Ok(Action::Mom(MomStep::SetSwitch(federate, switch, is_on)))
        })
    }

    /// Refuses the subscription that service reporting excludes.
    pub(super) fn require_may_subscribe(&self, class: InteractionClassHandle) -> Result<()> {
        require!(
            !self.get_switch(MomSwitch::ServiceReporting)?
                || class != self.state.model.interaction_class_handle(SERVICE_REPORT)?,
            FederateServiceInvocationsAreBeingReportedViaMOM,
            "this federate's own services are being reported"
        );
        Ok(())
    }

    fn is_member(&self) -> bool {
        self.refusal.is_none() && self.state.world.members.contains_key(&self.me)
    }

    /// Follows a record that may have changed what the MOM shows, or who wants it.
    pub(super) fn review_mom(&mut self) {
        self.mom.duties = Duties::default();
        if self.is_member() {
            self.mom.duties = self.duties();
            [self.mom.conveys_regions, self.mom.conveys_producer] =
                [MomSwitch::ConveyRegionDesignatorSets, MomSwitch::ConveyProducingFederate]
                    .map(|switch| self.state.switch(self.member(), switch));
        }
        self.mom.settle();
        self.mom.showing.told.take_if(|_| !self.mom.duties.tells_time_status);
        let model = &self.state.model;
        self.mom.ledger.fit(model);
        if self.mom.orders.len() <= model.interaction_classes().len() {
            let orders = model.interaction_classes().iter().map(orders::order_name);
            self.mom.orders = [false].into_iter().chain(orders.map(|it| it.is_some())).collect();
        }
        self.review_watch();
    }

    fn duties(&self) -> Duties {
        let (state, me) = (&self.state, self.member());
        let reports = |switch, class| {
            state.switch(me, switch)
                && state.model.interaction_class_handle(class).is_ok_and(|class| {
                    let mut members = state.members();
                    members.any(|one| state.interaction_subscriptions(one, class).next().is_some())
                })
        };
        let class = state.object(Subject::Federate(self.me).handle()).map(|own| own.class);
        let watchers = state.members().filter_map(|one| one.declared.subscribed.get(&class?));
        let mut watched = watchers.flat_map(|attributes| attributes.keys()).peekable();
        let mut subscribed = me.declared.subscribed.keys();
        Duties {
            reports_services: reports(MomSwitch::ServiceReporting, SERVICE_REPORT),
            reports_exceptions: reports(MomSwitch::ExceptionReporting, EXCEPTION_REPORT),
            is_watched: watched.peek().is_some(),
            tells_time_status: watched
                .any(|&one| objects::is_time_status(&self.attribute(one).name)),
            is_watching: subscribed
                .any(|&class| self.object_class(class).is_ok_and(|class| is_mom(&class.name))),
        }
    }

    pub(super) fn note_mom_news(&mut self, news: MomNews) {
        match news {
            MomNews::Report(report) => self.receive_report(&report),
            MomNews::Order(target, order) if target == self.me => {
                self.chores.push(Chore::Obey(order))
            }
            MomNews::Order(..) => {}
            MomNews::Time(federate, status) => self.reflect_time_status(federate, status),
        }
    }

    /// Does something that is not itself reported.
    pub(super) fn attend<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let was_within = std::mem::replace(&mut self.mom.is_within, true);
        self.mom.settle();
        let result = action(self);
        self.mom.is_within = was_within;
        self.mom.settle();
        result
    }

    /// Queues a message from the RTI for this federate.
    fn hear_from_rti<'v>(
        &mut self,
        kind: Kind,
        subject: u64,
        values: impl Iterator<Item = (u32, &'v [u8])>,
    ) {
        let mut draft = Draft::default();
        draft.begin(0, kind, subject, None, &[], &[]);
        values.for_each(|(handle, value)| draft.push(handle, value));
        self.take_in(FederateHandle::RTI, &draft.bytes).expect("a draft is a message");
    }
}
