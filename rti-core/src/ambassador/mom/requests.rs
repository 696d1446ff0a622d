//! The answers to the `HLArequest` interactions.

use super::super::Ambassador;
use super::values::{Fault, Outcome, Parameters, attribute_list, count, flag, handle};
use crate::{FederateHandle, Medium, ObjectInstanceHandle, Tally};
use pacer_fom::{Module, ObjectModel, TransportationType};
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn object_counts(counts: impl IntoIterator<Item = (u32, u64)>) -> Value {
    let record = |(class, n)| json!({ "HLAobjectClass": handle(class), "HLAcount": count(n) });
    counts.into_iter().map(record).collect()
}

fn interaction_counts(counts: impl Iterator<Item = (u32, u64)>) -> Value {
    let record = |(class, number)| json!({ "HLAinteractionClass": handle(class), "HLAinteractionCount": count(number) });
    counts.map(record).collect()
}

fn module_data(modules: &[&Module], parameters: &Parameters<'_>) -> Outcome<Value> {
    let index = parameters.number("HLAFOMmoduleIndicator")?;
    let module = modules.get(index as usize).ok_or_else(|| {
        Fault::Parameter(format!("there are {} modules, numbered from 0", modules.len()))
    })?;
    Ok(json!({ "HLAFOMmoduleIndicator": index, "HLAFOMmoduleData": &*module.source().text }))
}

impl<M: Medium> Ambassador<M> {
    /// How many instances of each class `federate` may delete.
    pub(super) fn deletable_by(&self, federate: FederateHandle) -> BTreeMap<u32, u64> {
        let mut counts = BTreeMap::new();
        for object in self.state.world.objects.values() {
            if object.deletion.is_none() && self.state.may_delete(object, federate) {
                *counts.entry(object.class.0).or_default() += 1;
            }
        }
        counts
    }

    /// Answers a request about `target` if the replica is enough for that.
    pub(super) fn answer_for(
        &mut self,
        target: FederateHandle,
        name: &str,
        parameters: &Parameters<'_>,
    ) -> Outcome<bool> {
        let reports = match name {
            "HLArequestPublications" => self.publications(target),
            "HLArequestSubscriptions" => self.subscriptions(target),
            "HLArequestObjectInstancesThatCanBeDeleted" => {
                let counts = object_counts(self.deletable_by(target));
                let values = json!({ "HLAobjectInstanceCounts": counts });
                vec![("HLAreportObjectInstancesThatCanBeDeleted", values)]
            }
            "HLArequestFOMmoduleData" => {
                let modules = self.state.member(target).management.modules.iter();
                let all = parameters.model.modules();
                let modules: Vec<_> = modules.filter_map(|module| all.get(module.1)).collect();
                vec![("HLAreportFOMmoduleData", module_data(&modules, parameters)?)]
            }
            _ => return Ok(false),
        };
        reports
            .into_iter()
            .for_each(|(name, values)| self.report_to_mom(Some(target), name, values));
        Ok(true)
    }

    fn publications(&self, federate: FederateHandle) -> Vec<(&'static str, Value)> {
        let declared = &self.state.member(federate).declared;
        let classes = declared.published.iter().map(|(class, &set)| {
            let attributes = attribute_list(&self.state.world.sets[set]);
            json!({ "HLAobjectClass": handle(class.0), "HLAattributeList": attributes })
        });
        let mut reports = per_class("HLAreportObjectClassPublication", classes.collect());
        let list: Value = declared.published_interactions.keys().map(|one| handle(one.0)).collect();
        reports
            .push(("HLAreportInteractionPublication", json!({ "HLAinteractionClassList": list })));
        reports
    }

    fn subscriptions(&self, federate: FederateHandle) -> Vec<(&'static str, Value)> {
        let declared = &self.state.member(federate).declared;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (class, attributes) in &declared.subscribed {
            for (attribute, one) in attributes {
                let rate = one.rate.as_deref().unwrap_or("HLAdefault");
                groups.entry((class, one.is_active, rate)).or_default().push(attribute);
            }
        }
        let classes = groups.into_iter().map(|((class, is_active, rate), attributes)| {
            json!({
                "HLAobjectClass": handle(class.0),
                "HLAactive": flag(is_active),
                "HLAmaxUpdateRate": rate,
                "HLAattributeList": attribute_list(attributes),
            })
        });
        let mut reports = per_class("HLAreportObjectClassSubscription", classes.collect());
        let list = declared.subscribed_interactions.iter().map(|(class, one)| {
            json!({ "HLAinteractionClass": handle(class.0), "HLAactive": flag(one.is_active) })
        });
        let values = json!({ "HLAinteractionClassList": list.collect::<Value>() });
        reports.push(("HLAreportInteractionSubscription", values));
        reports
    }

    /// Answers `HLArequest` followed by `what`, from what only this federate knows.
    pub(super) fn answer_for_myself(&mut self, what: &str, parameters: &Parameters<'_>) -> Outcome {
        let ledger = &self.mom.ledger;
        let instances = |tally| {
            let counts = object_counts(ledger.counts(tally, TransportationType::Reliable));
            vec![json!({ "HLAobjectInstanceCounts": counts })]
        };
        let messages = |tally, parameter: &str| {
            let report = |transportation| {
                let counts = ledger.counts(tally, transportation);
                let counts = match tally {
                    Tally::Updates | Tally::Reflections => object_counts(counts),
                    _ => interaction_counts(counts),
                };
                let name = self.get_transportation_name(transportation);
                json!({ "HLAtransportation": name, parameter: counts })
            };
            [TransportationType::Reliable, TransportationType::BestEffort].map(report).into()
        };
        let reports = match what {
            "ObjectInstancesUpdated" => instances(Tally::InstancesUpdated),
            "ObjectInstancesReflected" => instances(Tally::InstancesReflected),
            "UpdatesSent" => messages(Tally::Updates, "HLAupdateCounts"),
            "ReflectionsReceived" => messages(Tally::Reflections, "HLAreflectCounts"),
            "InteractionsSent" => messages(Tally::InteractionsSent, "HLAinteractionCounts"),
            "InteractionsReceived" => messages(Tally::InteractionsReceived, "HLAinteractionCounts"),
            "ObjectInstanceInformation" => {
                let object = ObjectInstanceHandle(parameters.handle("HLAobjectInstance")?);
                vec![self.instance_information(object)]
            }
            _ => Vec::new(),
        };
        let name = format!("HLAreport{what}");
        reports.into_iter().for_each(|values| self.report_to_mom(Some(self.me), &name, values));
        Ok(())
    }

    fn instance_information(&self, object: ObjectInstanceHandle) -> Value {
        let known = self.view.announced(object);
        let owned = self.state.object(object).map(|found| self.state.owned_by(found, self.me));
        json!({
            "HLAobjectInstance": handle(object.0),
            "HLAownedInstanceAttributeList": attribute_list(owned.iter().flatten()),
            "HLAregisteredClass": known.map(|known| handle(known.registered.0)),
            "HLAknownClass": known.map(|known| handle(known.class.0)),
        })
    }

    pub(super) fn answer_for_federation(&mut self, name: &str, given: &Parameters<'_>) -> Outcome {
        let (model, points) = (given.model, &self.state.world.points);
        let reports = match name {
            "HLArequestSynchronizationPoints" => {
                vec![json!({ "HLAsyncPoints": points.keys().collect::<Vec<_>>() })]
            }
            "HLArequestSynchronizationPointStatus" => self.point_statuses(),
            "HLArequestFOMmoduleData" => {
                vec![module_data(&model.fom_modules().iter().collect::<Vec<_>>(), given)?]
            }
            "HLArequestMIMdata" => {
                let text = match model.mim() {
                    Some(mim) => mim.source().text.to_string(),
                    None => ObjectModel::load(&[]).map_err(crate::Error::from)?.to_xml(),
                };
                vec![json!({ "HLAMIMdata": text })]
            }
            _ => Vec::new(),
        };
        let name = name.replace("HLArequest", "HLAreport");
        reports.into_iter().for_each(|values| self.report_to_mom(None, &name, values));
        Ok(())
    }

    /// One report for each open point, or an empty one.
    fn point_statuses(&self) -> Vec<Value> {
        let report = |label: &str, federates: Vec<Value>| json!({ "HLAsyncPointName": label, "HLAsyncPointFederates": federates });
        let statuses = self.state.world.points.iter().map(|(label, point)| {
            let told = self.state.described().filter(|member| point.told.contains(&member.handle));
            let federates = told.map(|member| {
                let status = match point.awaited.contains(&member.handle) {
                    true => "MovingToSynchPoint",
                    false => "WaitingForRestOfFederation",
                };
                json!({ "HLAfederate": handle(member.handle.0), "HLAfederateSynchStatus": status })
            });
            report(label, federates.collect())
        });
        let none = self.state.world.points.is_empty().then(|| report("", Vec::new()));
        statuses.chain(none).collect()
    }
}

/// One report for each class, each with their number; or an empty one.
fn per_class(name: &'static str, mut classes: Vec<Value>) -> Vec<(&'static str, Value)> {
    let number = count(classes.len());
    classes.resize(classes.len().max(1), json!({}));
    classes.iter_mut().for_each(|values| values["HLAnumberOfClasses"] = number.clone());
    classes.into_iter().map(|values| (name, values)).collect()
}
