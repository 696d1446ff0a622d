//! The shared part of the management object model: the RTI's own instances, and its switches.

use super::objects::EVERY_ATTRIBUTE;
use super::{AttributeSet, Effect, Effects, Extent, Holding, Member, Object, Region, State};
use crate::{FederateHandle, ObjectInstanceHandle, RangeBounds, RegionHandle, ServiceGroup};
use pacer_fom::{
    AttributeHandle, InteractionClassHandle, ObjectClassHandle, ObjectModel, ParameterHandle,
    Source,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The RTI numbers its own instances and regions from here, so that users' handles stay as they
/// would be without them.
pub(super) const FIRST_HANDLE: u64 = 1 << 40;

/// A switch that the MOM can set. The FOM sets them at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MomSwitch {
    /// Whether the standard's APIs show this federate the regions of what it receives.
    ConveyRegionDesignatorSets,
    /// Whether the standard's APIs show this federate who sent what it receives.
    ConveyProducingFederate,
    /// Whether this federate's services and callbacks cause `HLAreportServiceInvocation`.
    ServiceReporting,
    /// Whether this federate's failed services cause `HLAreportException`.
    ExceptionReporting,
    /// Whether a discovery asks the owners for values, in the whole federation.
    AutoProvide,
}

/// What the MOM keeps about a member.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Management {
    /// By [`MomSwitch`], without the federation's.
    switches: [bool; 4],
    /// The seconds between periodic updates. Zero for none.
    pub period_s: u32,
    /// The modules that it joined with: its name for each, and its place in the model's modules.
    pub modules: Vec<(String, usize)>,
}

impl Management {
    /// For a federate that joins with `modules`, which are merged into `model`.
    pub fn new(model: &ObjectModel, modules: &[Source]) -> Self {
        let fom = model.switches();
        let switches = [
            fom.convey_region_designator_sets,
            fom.convey_producing_federate,
            fom.service_reporting,
            fom.exception_reporting,
        ];
        let mut management = Self { switches, ..Self::default() };
        for module in modules {
            let place = model.modules().iter().position(|known| known.has_text_of(module));
            let place = place.filter(|place| management.modules.iter().all(|old| old.1 != *place));
            management.modules.extend(place.map(|place| (module.name.clone(), place)));
        }
        management
    }
}

/// An interaction of the MOM.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Interaction {
    pub class: InteractionClassHandle,
    pub values: Vec<(ParameterHandle, Vec<u8>)>,
}

/// An interaction that the RTI sends, with its place in the MOM's dimensions.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Report {
    pub interaction: Interaction,
    pub about: Option<FederateHandle>,
    /// Set for a service invocation.
    pub group: Option<ServiceGroup>,
}

/// The state of a federate's time that only it can tell.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TimeStatus {
    pub is_advancing: bool,
    pub is_asynchronous: bool,
}

/// What a federate does for the MOM.
#[derive(Serialize, Deserialize)]
pub(crate) enum MomStep {
    SetSwitch(FederateHandle, MomSwitch, bool),
    SetPeriod(FederateHandle, u32),
    /// The actor takes an attribute, and nobody is told.
    Seize(ObjectInstanceHandle, AttributeHandle),
    Tell(MomNews),
}

/// What leaves the state as it is, and concerns some federates.
#[derive(Serialize, Deserialize)]
pub(crate) enum MomNews {
    Report(Report),
    /// A request or service that only this federate can carry out.
    Order(FederateHandle, Interaction),
    Time(FederateHandle, TimeStatus),
}

/// What an instance of the RTI describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Federation,
    Federate(FederateHandle),
    Timing(FederateHandle),
}

impl Subject {
    pub fn handle(self) -> ObjectInstanceHandle {
        ObjectInstanceHandle(match self {
            Self::Federation => FIRST_HANDLE,
            Self::Federate(federate) => FIRST_HANDLE + u64::from(federate.0),
            Self::Timing(federate) => 2 * FIRST_HANDLE + u64::from(federate.0),
        })
    }

    fn of(handle: ObjectInstanceHandle) -> Self {
        match (handle.0 / FIRST_HANDLE, handle.0 as u32) {
            (1, 0) => Self::Federation,
            (1, federate) => Self::Federate(FederateHandle(federate)),
            (_, federate) => Self::Timing(FederateHandle(federate)),
        }
    }

    pub fn federate(self) -> Option<FederateHandle> {
        match self {
            Self::Federation => None,
            Self::Federate(federate) | Self::Timing(federate) => Some(federate),
        }
    }

    fn class_name(self) -> &'static str {
        match self {
            Self::Federation => "HLAmanager.HLAfederation",
            Self::Federate(_) => "HLAmanager.HLAfederate",
            Self::Timing(_) => "HLAmanager.PacerTiming",
        }
    }
}

impl State {
    pub fn switch(&self, member: &Member, switch: MomSwitch) -> bool {
        *member.management.switches.get(switch as usize).unwrap_or(&self.world.auto_provide)
    }

    pub fn mom_class(&self, subject: Subject) -> Option<ObjectClassHandle> {
        self.model.object_class_handle(subject.class_name()).ok()
    }

    /// What the RTI has instances for.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.world.objects.of_rti().map(Subject::of)
    }

    /// The members that the MOM describes.
    pub fn described(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| !member.role.is_observer())
    }

    /// Makes the RTI's instances those of the present members.
    pub(super) fn match_mom_objects(&mut self, effects: &mut Effects) {
        let has_left = |subject: &Subject| {
            subject.federate().is_some_and(|federate| !self.world.members.contains_key(&federate))
        };
        for subject in self.subjects().filter(has_left).collect::<Vec<_>>() {
            self.delete(FederateHandle::RTI, subject.handle(), Vec::new(), None, false, effects);
            self.remove_region(RegionHandle(subject.handle().0));
        }
        let has_timing = self.model.object_classes().iter().any(|class| class.name == TIMING_CLASS);
        let federates = self.described().map(|member| Subject::Federate(member.handle));
        let timed = self.participants().map(|member| Subject::Timing(member.handle));
        let all = [Subject::Federation].into_iter().chain(federates);
        let is_missing = |subject: &Subject| !self.world.objects.contains_key(&subject.handle());
        let missing: Vec<_> = all.chain(timed.filter(|_| has_timing)).filter(is_missing).collect();
        missing.into_iter().for_each(|subject| self.register_mom_object(subject, effects));
    }

    fn register_mom_object(&mut self, subject: Subject, effects: &mut Effects) {
        let found = self.mom_class(subject).and_then(|class| self.model.object_class(class));
        let Some(found) = found else { return };
        let (handle, class) = (subject.handle(), found.handle);
        // What a user's MIM adds to a standard class is left for federates to own.
        let owned = found.attributes.iter().filter_map(|&owned| self.model.attribute(owned));
        let owned = owned.filter(|attribute| {
            attribute.name.starts_with("HLA") || matches!(subject, Subject::Timing(_))
        });
        let region = RegionHandle(handle.0);
        let is_placed = subject != Subject::Federation
            && owned.clone().any(|attribute| !attribute.dimensions.is_empty());
        let regions = BTreeMap::from_iter(is_placed.then(|| (EVERY_ATTRIBUTE, [region].into())));
        let owned: AttributeSet = owned.map(|attribute| attribute.handle).collect();
        let name = match subject {
            Subject::Federation => "HLAfederation".into(),
            Subject::Federate(federate) => format!("HLAfederate.{}", self.member(federate).name),
            Subject::Timing(federate) => format!("HLAtiming.{}", self.member(federate).name),
        };
        self.amend_name(&name, |name| name.object = Some(handle));
        if !regions.is_empty() {
            let extent = self.mom_point(subject.federate(), None);
            self.world.region_index.insert(FederateHandle::RTI, region, &extent);
            self.world.regions.insert(region, Region::new(FederateHandle::RTI, extent));
        }
        let object = Object {
            class,
            name: Some(name.into()),
            registrar: FederateHandle::RTI,
            first_owned: self.intern(owned),
            holdings: BTreeMap::new(),
            deletion: None,
        };
        self.world.objects.insert(handle, object);
        self.associate(handle, regions, true, effects);
    }

    fn mom_point(&self, federate: Option<FederateHandle>, group: Option<ServiceGroup>) -> Extent {
        let coordinates = [
            ("HLAfederate", federate.map(|federate| u64::from(federate.0))),
            ("HLAserviceGroup", group.map(|group| group as u64)),
        ];
        let ranges = coordinates.into_iter().filter_map(|(name, coordinate)| {
            let range = coordinate.map(|lower| RangeBounds { lower, upper: lower + 1 })?;
            Some((self.model.dimension_handle(name).ok()?, range))
        });
        Extent(ranges.collect())
    }

    /// Whether `member` gets `report`. One whose own services are reported gets no report of a
    /// service, not even through a superclass: each would cause the next.
    pub fn is_audience(&self, member: &Member, report: &Report) -> bool {
        let Some(class) = self.model.interaction_class(report.interaction.class) else {
            return false;
        };
        let point = self.mom_point(report.about, report.group);
        !(report.group.is_some() && self.switch(member, MomSwitch::ServiceReporting))
            && self.interaction_subscriptions(member, class.handle).any(|subscription| {
                let mut extents = self.extents(&subscription.regions);
                subscription.is_everywhere
                    || extents.any(|wanted| self.overlap(&point, wanted, &class.dimensions))
            })
    }

    pub(super) fn mom_step(&mut self, actor: FederateHandle, step: MomStep, effects: &mut Effects) {
        match step {
            MomStep::SetSwitch(_, MomSwitch::AutoProvide, is_on) => self.world.auto_provide = is_on,
            MomStep::SetSwitch(federate, switch, is_on) => {
                self.member_mut(federate).management.switches[switch as usize] = is_on
            }
            MomStep::SetPeriod(federate, seconds) => {
                self.member_mut(federate).management.period_s = seconds
            }
            MomStep::Seize(handle, attribute) => {
                let Some(object) = self.world.objects.get_mut(&handle) else { return };
                let holding = object.holding_mut(&self.world.sets, attribute);
                let mut bids = std::mem::take(&mut holding.bids);
                bids.retain(|bid| bid.federate != actor);
                *holding = Holding { owner: Some(actor), bids, ..Holding::default() };
                effects.push(Effect::ObjectChanged(handle));
            }
            MomStep::Tell(news) => effects.push(Effect::Mom(Box::new(news))),
        }
    }
}

/// The class of `PacerTiming.xml`.
const TIMING_CLASS: &str = "HLAobjectRoot.HLAmanager.PacerTiming";
