//! The values of the RTI's instances, and when a subscriber gets them.

use super::super::Ambassador;
use super::values::{count, encode, flag, handle, time};
use crate::message::Kind;
use crate::state::{RegionSet, SaveStage, Subject, Subscription, Target, TimeStatus};
use crate::{FederateHandle, Gauge, Medium, Member, MomSwitch, ObjectInstanceHandle, Tally};
use pacer_fom::AttributeHandle;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const VERSION: &str = concat!("Pacer ", env!("CARGO_PKG_VERSION"));

pub(super) fn is_time_status(attribute: &str) -> bool {
    matches!(attribute, "HLAtimeManagerState" | "HLAasynchronousDelivery")
}

type Encoded = BTreeMap<AttributeHandle, Vec<u8>>;

/// What a subscriber keeps about the RTI's instances.
#[derive(Default)]
pub(super) struct Watch {
    instances: BTreeMap<ObjectInstanceHandle, Watched>,
    /// How many modules and restores the values were made with.
    modules: usize,
    restores: u64,
    /// When the next periodic update is due.
    due_ns: Option<u64>,
}

#[derive(Default)]
struct Watched {
    /// The static and conditional values that were last reflected.
    told: Encoded,
    period_s: u32,
    due_ns: u64,
    /// The clock, and the federate's time spent advancing, when each duration was last reflected.
    granted_from: (u64, u64),
    advancing_from: u64,
}

impl<M: Medium> Ambassador<M> {
    /// When a periodic update of the MOM is next due, on the medium's clock.
    #[doc(hidden)]
    pub fn next_periodic_update_ns(&self) -> Option<u64> {
        self.mom.watch.due_ns
    }

    /// The attributes of an instance that this federate would reflect.
    fn wanted(&self, subject: Subject) -> Vec<AttributeHandle> {
        let object = self.state.object(subject.handle());
        let known = self.view.get(subject.handle());
        let subscribed =
            known.and_then(|known| self.member().declared.subscribed.get(&known.class));
        let Some((object, subscribed)) = object.zip(subscribed) else { return Vec::new() };
        let reached = subscribed.iter().filter(|&(&attribute, subscription)| {
            self.state.owner(object, attribute) == Some(FederateHandle::RTI)
                && self.state.update_reaches(object, attribute, subscription)
        });
        reached.map(|(&attribute, _)| attribute).collect()
    }

    fn encoded(
        &self,
        attributes: &[AttributeHandle],
        mut value: impl FnMut(AttributeHandle, &str) -> Option<Value>,
    ) -> Encoded {
        let values = attributes.iter().filter_map(|&handle| {
            let attribute = self.attribute(handle);
            let value = value(handle, &attribute.name)?;
            Some((handle, encode(&self.state.model, attribute.data_type, &value)?))
        });
        values.collect()
    }

    fn reflect(&mut self, subject: Subject, values: &Encoded) {
        if !values.is_empty() {
            let values = values.iter().map(|(attribute, value)| (attribute.0, &value[..]));
            self.hear_from_rti(Kind::Update, subject.handle().0, values);
        }
    }

    /// Reflects those of `values` that this federate has not had.
    fn reflect_news(&mut self, subject: Subject, mut values: Encoded) {
        let Some(watched) = self.mom.watch.instances.get_mut(&subject.handle()) else { return };
        values.retain(|&attribute, value| {
            watched.told.insert(attribute, value.clone()).as_ref() != Some(value)
        });
        self.reflect(subject, &values);
    }

    /// Reflects the static and conditional values that are new, and sets the periodic timers.
    pub(super) fn review_watch(&mut self) {
        let mut former = std::mem::take(&mut self.mom.watch);
        if !self.mom.duties.is_watching {
            return;
        }
        let (modules, restores) = (self.state.model.modules().len(), self.state.execution.restores);
        (self.mom.watch.modules, self.mom.watch.restores) = (modules, restores);
        let now = self.medium.now_ns();
        for subject in self.state.subjects().collect::<Vec<_>>() {
            let wanted = self.wanted(subject);
            if wanted.is_empty() {
                continue;
            }
            let member = subject.federate().map(|federate| self.state.member(federate));
            let kept = former.instances.remove(&subject.handle());
            let mut watched = kept.filter(|_| former.restores == restores).unwrap_or_else(|| {
                let advancing = member.map_or(0, |member| self.advancing_ns_of(member, now));
                let granted_from = (now, advancing);
                Watched { granted_from, advancing_from: advancing, ..Watched::default() }
            });
            watched.told.retain(|attribute, _| wanted.contains(attribute));
            let period_s = member.map_or(0, |member| member.management.period_s);
            if std::mem::replace(&mut watched.period_s, period_s) != period_s {
                watched.due_ns = now;
            }
            let values = self.encoded(&wanted, |attribute, name| {
                let is_current =
                    is_time_status(name) || name == "HLAcurrentFDD" && former.modules == modules;
                let is_needed = !(is_current && watched.told.contains_key(&attribute));
                is_needed.then(|| self.conditional_value(subject, name)).flatten()
            });
            self.mom.watch.instances.insert(subject.handle(), watched);
            self.reflect_news(subject, values);
        }
        self.schedule_periodic_updates();
    }

    fn schedule_periodic_updates(&mut self) {
        let periodic = self.mom.watch.instances.values().filter(|watched| watched.period_s > 0);
        self.mom.watch.due_ns = periodic.map(|watched| watched.due_ns).min();
    }

    pub(in super::super) fn reflect_periodic_values(&mut self) {
        let Some(due) = self.mom.watch.due_ns else { return };
        let now = self.medium.now_ns();
        if now < due {
            return;
        }
        for subject in self.state.subjects().collect::<Vec<_>>() {
            let watched = self.mom.watch.instances.get_mut(&subject.handle());
            if let Some(watched) = watched.filter(|one| one.period_s > 0 && one.due_ns <= now) {
                let period_ns = u64::from(watched.period_s) * 1_000_000_000;
                watched.due_ns += ((now - watched.due_ns) / period_ns + 1) * period_ns;
                let values = self.periodic_values(subject, &self.wanted(subject));
                self.reflect(subject, &values);
            }
        }
        self.schedule_periodic_updates();
    }

    pub(super) fn reflect_time_status(&mut self, federate: FederateHandle, status: TimeStatus) {
        let subject = Subject::Federate(federate);
        let values = self.encoded(&self.wanted(subject), |_, name| time_status_value(status, name));
        self.reflect_news(subject, values);
    }

    /// Answers a request for values, whoever has made it.
    #[inline(never)]
    pub(in super::super) fn provide_mom_values(
        &mut self,
        target: Target,
        requested: &BTreeMap<AttributeHandle, Option<RegionSet>>,
    ) {
        if !self.mom.duties.is_watching {
            return;
        }
        for subject in self.state.subjects().collect::<Vec<_>>() {
            let object = &self.state.world.objects[&subject.handle()];
            let is_target = match target {
                Target::Object(target) => target == subject.handle(),
                Target::Class(class) => {
                    self.state.model.object_lineage(object.class).any(|c| c == class)
                }
            };
            let mut wanted = if is_target { self.wanted(subject) } else { continue };
            wanted.retain(|attribute| {
                requested.get(attribute).is_some_and(|regions| {
                    let request = Subscription::new(regions.clone(), true, None);
                    self.state.update_reaches(object, *attribute, &request)
                })
            });
            let mut values = self.encoded(&wanted, |_, name| self.conditional_value(subject, name));
            values.extend(self.periodic_values(subject, &wanted));
            self.reflect(subject, &values);
        }
    }

    /// The value of a static or conditional attribute.
    fn conditional_value(&self, subject: Subject, name: &str) -> Option<Value> {
        let Some(federate) = subject.federate() else { return self.federation_value(name) };
        let member = self.state.member(federate);
        let switch = |switch| flag(self.state.switch(member, switch));
        Some(match name {
            "HLAfederateHandle" | "Federate" => handle(federate.0),
            "HLAfederateName" | "FederateName" => json!(member.name),
            "HLAfederateType" => json!(member.federate_type),
            "HLAfederateHost" => self.medium.host(member.address).into(),
            "HLARTIversion" => VERSION.into(),
            "HLAFOMmoduleDesignatorList" => {
                member.management.modules.iter().map(|module| &*module.0).collect()
            }
            "HLAtimeConstrained" => flag(member.is_constrained),
            "HLAtimeRegulating" => flag(member.is_regulating),
            "HLAfederateState" => json!(match member.role.is_bystander() {
                false if self.state.is_saving() => "FederateSaveInProgress",
                false if self.state.execution.restore.is_some() => "FederateRestoreInProgress",
                _ => "ActiveFederate",
            }),
            "HLAconveyRegionDesignatorSets" => switch(MomSwitch::ConveyRegionDesignatorSets),
            "HLAconveyProducingFederate" => switch(MomSwitch::ConveyProducingFederate),
            _ => return time_status_value(self.time_status_of(member), name),
        })
    }

    fn federation_value(&self, name: &str) -> Option<Value> {
        let (model, execution) = (&self.state.model, &self.state.execution);
        let last = execution.last_save.as_ref();
        let next = execution.save.as_ref();
        let next = next.filter(|save| matches!(save.stage, SaveStage::Requested { .. }));
        Some(match name {
            "HLAfederationName" => json!(execution.name),
            "HLAfederatesInFederation" => {
                self.state.described().map(|member| handle(member.handle.0)).collect()
            }
            "HLARTIversion" => VERSION.into(),
            "HLAMIMdesignator" => model.mim().map_or("HLAstandardMIM", |mim| &mim.name).into(),
            "HLAFOMmoduleDesignatorList" => {
                model.fom_modules().iter().map(|module| &*module.name).collect()
            }
            "HLAcurrentFDD" => model.to_xml().into(),
            "HLAtimeImplementationName" => execution.time_type.name().into(),
            "HLAlastSaveName" => last.map_or("", |save| &save.0).into(),
            "HLAlastSaveTime" => time(execution.time_type, last.and_then(|save| save.1)),
            "HLAnextSaveName" => next.map_or("", |save| &save.label).into(),
            "HLAnextSaveTime" => time(execution.time_type, next.and_then(|save| save.time)),
            "HLAautoProvide" => flag(self.state.world.auto_provide),
            _ => return None,
        })
    }

    fn periodic_values(&mut self, subject: Subject, attributes: &[AttributeHandle]) -> Encoded {
        let Some(federate) = subject.federate() else { return Encoded::new() };
        let member = self.state.member(federate);
        if subject == Subject::Timing(federate) {
            let figures = self.medium.timing(member.address);
            return self.encoded(attributes, |_, name| figures.get(name).cloned());
        }
        let Some(watched) = self.mom.watch.instances.get(&subject.handle()) else {
            return Encoded::new();
        };
        let (mut granted_from, mut advancing_from) = (watched.granted_from, watched.advancing_from);
        let now = self.medium.now_ns();
        let advancing = self.advancing_ns_of(member, now);
        let values = self.encoded(attributes, |_, name| {
            let duration_ns = match name {
                "HLAtimeGrantedTime" => {
                    let (then, before) = std::mem::replace(&mut granted_from, (now, advancing));
                    (now - then).saturating_sub(advancing.saturating_sub(before))
                }
                "HLAtimeAdvancingTime" => {
                    advancing.saturating_sub(std::mem::replace(&mut advancing_from, advancing))
                }
                _ => return self.periodic_value(member, name),
            };
            Some(count(duration_ns / 1_000_000))
        });
        if let Some(watched) = self.mom.watch.instances.get_mut(&subject.handle()) {
            (watched.granted_from, watched.advancing_from) = (granted_from, advancing_from);
        }
        values
    }

    fn periodic_value(&self, member: &Member, name: &str) -> Option<Value> {
        let time = |stamp| time(self.time_type(), stamp);
        let tally = |tally| count(self.medium.tally_of(member.address, tally));
        Some(match name {
            "HLAlogicalTime" => time(Some(self.time_of(member))),
            "HLAlookahead" => time(self.lookahead_of(member)),
            "HLAGALT" => time(self.galt_of(member)),
            "HLALITS" => time(self.lits_of(member)),
            "HLAROlength" => count(self.gauge_of(member, Gauge::ReceiveQueue)),
            "HLATSOlength" => count(self.gauge_of(member, Gauge::OrderedQueue)),
            "HLAreflectionsReceived" => tally(Tally::Reflections),
            "HLAupdatesSent" => tally(Tally::Updates),
            "HLAinteractionsReceived" => tally(Tally::InteractionsReceived),
            "HLAinteractionsSent" => tally(Tally::InteractionsSent),
            "HLAobjectInstancesThatCanBeDeleted" => {
                count(self.deletable_by(member.handle).values().sum::<u64>())
            }
            "HLAobjectInstancesUpdated" => tally(Tally::InstancesUpdated),
            "HLAobjectInstancesReflected" => tally(Tally::InstancesReflected),
            "HLAobjectInstancesDeleted" => tally(Tally::Deletions),
            "HLAobjectInstancesRemoved" => tally(Tally::Removals),
            "HLAobjectInstancesRegistered" => tally(Tally::Registrations),
            "HLAobjectInstancesDiscovered" => tally(Tally::Discoveries),
            _ => return None,
        })
    }
}

fn time_status_value(status: TimeStatus, name: &str) -> Option<Value> {
    match name {
        "HLAtimeManagerState" => Some(flag(status.is_advancing)),
        "HLAasynchronousDelivery" => Some(flag(status.is_asynchronous)),
        _ => None,
    }
}
