//! The protocols of saving and restoring.
//!
//! A save has four stages. It is *requested* until every constrained federate is advancing. Then
//! all are *saving* their own state. When they are done, and so have stopped sending, the RTI is
//! *collecting* what it holds for each: time, known objects, queues. Last, one is *writing* the file.
//!
//! A restore first instructs the *unverified* federates: frame loops that may turn out to have no
//! handler. The others are instructed once those are complete, so a refusal leaves their state alone.

use super::{Effect, Effects, Role, State, World, decode, encode};
use crate::{Callback, FailureReason, FederateHandle, Result, Stamp, TimeType};
use pacer_fom::{ObjectModel, Source};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// What the RTI holds for each federate. Every federate reads all of them, and so they are read
/// whole, and not byte by byte as a `Vec` would be.
type Parts = BTreeMap<FederateHandle, ByteBuf>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Save {
    pub label: String,
    pub time: Option<Stamp>,
    pub stage: SaveStage,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum SaveStage {
    Requested {
        ready: BTreeSet<FederateHandle>,
    },
    /// Those who have begun, and whether they are complete.
    Saving(BTreeMap<FederateHandle, bool>),
    Collecting(Parts),
    Writing(Parts),
}

/// The content of a save.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Saved {
    modules: Vec<Source>,
    time_type: TimeType,
    world: World,
    pub locals: Parts,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Restore {
    label: String,
    pub saved: Saved,
    /// Each federate's handle in the save.
    pub successors: BTreeMap<FederateHandle, FederateHandle>,
    pub uninstructed: BTreeSet<FederateHandle>,
    pub complete: BTreeSet<FederateHandle>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum SaveStep {
    Request {
        label: String,
        time: Option<Stamp>,
    },
    Ready,
    Begun,
    Complete,
    Contribute(#[serde(with = "serde_bytes")] Vec<u8>),
    Written,
    Fail(FailureReason, String),
    RequestRestore {
        label: String,
        #[serde(with = "serde_bytes")]
        content: Vec<u8>,
    },
    RestoreComplete,
    FailRestore(FailureReason, String),
    /// Whether the actor is known to handle a restore.
    SetRestoreVerified(bool),
}

impl State {
    /// Whether federates have been instructed to save.
    pub fn is_saving(&self) -> bool {
        self.execution
            .save
            .as_ref()
            .is_some_and(|save| !matches!(save.stage, SaveStage::Requested { .. }))
    }

    /// Who writes the file: the manager, which has no deadlines, if there is one.
    pub fn save_writer(&self) -> Option<FederateHandle> {
        let manager = self.members().find(|member| member.role == Role::Manager);
        manager.or(self.participants().next()).or(self.members().next()).map(|member| member.handle)
    }

    pub fn save_content(&self, locals: &Parts) -> Vec<u8> {
        let mut world = self.world.clone();
        world.members.retain(|_, member| !member.role.is_bystander());
        let (modules, time_type) = (self.model.sources(), self.execution.time_type);
        encode(&Saved { modules, time_type, world, locals: locals.clone() })
    }

    pub(super) fn save_step(
        &mut self,
        actor: FederateHandle,
        step: SaveStep,
        effects: &mut Effects,
    ) -> Result<()> {
        let stage = self.execution.save.as_mut().map(|save| &mut save.stage);
        match (step, stage) {
            (SaveStep::Request { label, time }, _) => {
                let stage = SaveStage::Requested { ready: BTreeSet::new() };
                self.execution.save = Some(Save { label, time, stage });
            }
            (SaveStep::Ready, Some(SaveStage::Requested { ready })) => _ = ready.insert(actor),
            (SaveStep::Begun, Some(SaveStage::Saving(begun))) => _ = begun.insert(actor, false),
            (SaveStep::Complete, Some(SaveStage::Saving(begun))) => _ = begun.insert(actor, true),
            (SaveStep::Contribute(local), Some(SaveStage::Collecting(locals))) => {
                _ = locals.insert(actor, local.into())
            }
            (SaveStep::Written, Some(SaveStage::Writing(_))) => {
                let save = self.execution.save.take();
                self.execution.last_save = save.map(|save| (save.label, save.time));
                effects.push(Effect::TellAll(Callback::FederationSaved));
            }
            (SaveStep::Fail(reason, cause), Some(_)) => self.fail_save(reason, cause, effects),
            (SaveStep::RequestRestore { label, content }, _) => {
                self.begin_restore(actor, label, &content, effects)
            }
            (SaveStep::RestoreComplete, _) => {
                self.execution
                    .restore
                    .iter_mut()
                    .for_each(|restore| _ = restore.complete.insert(actor));
            }
            (SaveStep::FailRestore(reason, cause), _) => self.fail_restore(reason, cause, effects),
            (SaveStep::SetRestoreVerified(is_verified), _) => {
                let unverified = &mut self.execution.unverified_federates;
                unverified
                    .retain(|&other| other != actor && self.world.members.contains_key(&other));
                unverified.extend((!is_verified).then_some(actor));
            }
            // The save has failed meanwhile, and the actor will be told.
            _ => {}
        }
        self.advance_save(effects);
        self.initiate_federate_restores(effects);
        self.finish_restore_if_complete(effects)
    }

    /// Moves the save through every stage that has nobody left to wait for.
    pub(super) fn advance_save(&mut self, effects: &mut Effects) {
        let Some(mut save) = self.execution.save.take() else { return };
        let all = || self.participants();
        if let SaveStage::Requested { ready } = &save.stage
            && all().all(|member| !member.is_constrained || ready.contains(&member.handle))
        {
            let time = save.time.map(|stamp| self.execution.time_type.time(stamp));
            effects.push(Effect::TellAll(Callback::InitiateFederateSave {
                label: save.label.clone(),
                time,
            }));
            save.stage = SaveStage::Saving(BTreeMap::new());
        }
        if let SaveStage::Saving(begun) = &save.stage
            && all().all(|member| begun.get(&member.handle) == Some(&true))
        {
            save.stage = SaveStage::Collecting(BTreeMap::new());
        }
        if let SaveStage::Collecting(locals) = &mut save.stage
            && all().all(|member| locals.contains_key(&member.handle))
        {
            save.stage = SaveStage::Writing(std::mem::take(locals));
        }
        self.execution.save = Some(save);
        effects.push(Effect::SaveProgressed);
    }

    fn fail_save(&mut self, reason: FailureReason, cause: String, effects: &mut Effects) {
        self.execution.save = None;
        effects.push(Effect::TellAll(Callback::FederationNotSaved { reason, cause }));
    }

    fn fail_restore(&mut self, reason: FailureReason, cause: String, effects: &mut Effects) {
        if self.execution.restore.take().is_some() {
            effects.push(Effect::TellAll(Callback::FederationNotRestored { reason, cause }));
        }
    }

    pub(super) fn exclude_from_saves(&mut self, name: &str, effects: &mut Effects) {
        let cause = format!("federate {name:?} has left");
        if self.is_saving() {
            self.fail_save(FailureReason::FederateResigned, cause.clone(), effects);
        }
        self.fail_restore(FailureReason::FederateResigned, cause, effects);
        self.advance_save(effects);
    }

    fn begin_restore(
        &mut self,
        actor: FederateHandle,
        label: String,
        content: &[u8],
        effects: &mut Effects,
    ) {
        let saved = decode::<Saved>(content, "the save").map_err(|error| error.cause().to_owned());
        let restore = match saved.and_then(|saved| self.plan_restore(&label, saved)) {
            Ok(restore) => restore,
            Err(cause) => {
                return effects.push(Effect::Tell(
                    actor,
                    Callback::RequestFederationRestoreFailed { label, cause },
                ));
            }
        };
        effects.push(Effect::Tell(actor, Callback::RequestFederationRestoreSucceeded { label }));
        effects.push(Effect::TellAll(Callback::FederationRestoreBegun));
        self.execution.restore = Some(restore);
    }

    /// Instructs the unverified federates to restore, and all others once those are complete.
    fn initiate_federate_restores(&mut self, effects: &mut Effects) {
        let Some(restore) = &mut self.execution.restore else { return };
        let unverified = &self.execution.unverified_federates;
        let are_all_verified = restore
            .successors
            .keys()
            .all(|federate| !unverified.contains(federate) || restore.complete.contains(federate));
        let is_next = |federate: &FederateHandle| are_all_verified || unverified.contains(federate);
        for federate in restore.uninstructed.extract_if(.., is_next) {
            let (label, handle) = (restore.label.clone(), restore.successors[&federate]);
            let name = restore.saved.world.members[&handle].name.clone();
            effects.push(Effect::Tell(
                federate,
                Callback::InitiateFederateRestore { label, name, handle },
            ));
        }
    }

    /// Pairs each federate with a saved one of its type, and of its name where possible.
    fn plan_restore(&self, label: &str, saved: Saved) -> std::result::Result<Restore, String> {
        let same_modules = saved
            .modules
            .iter()
            .zip(self.model.modules())
            .all(|(saved, own)| own.has_text_of(saved));
        if !same_modules || saved.time_type != self.execution.time_type {
            return Err("it was saved with other FOM modules or another time type".into());
        }
        let mut unmatched: Vec<_> = saved.world.members.values().collect();
        let mut successors = BTreeMap::new();
        for by_name in [true, false] {
            for member in self.participants() {
                let fits = |old: &&super::Member| {
                    old.federate_type == member.federate_type
                        && (!by_name || old.name == member.name)
                };
                if let Some(index) = unmatched
                    .iter()
                    .position(fits)
                    .filter(|_| !successors.contains_key(&member.handle))
                {
                    successors.insert(member.handle, unmatched.remove(index).handle);
                }
            }
        }
        if let Some(old) = unmatched.first() {
            return Err(format!(
                "nobody of type {:?} stands in for the saved federate {:?}",
                old.federate_type, old.name
            ));
        }
        if let Some(extra) =
            self.participants().find(|member| !successors.contains_key(&member.handle))
        {
            return Err(format!(
                "the save has no federate of type {:?} left for {:?}",
                extra.federate_type, extra.name
            ));
        }
        let uninstructed = successors.keys().copied().collect();
        Ok(Restore {
            label: label.into(),
            saved,
            successors,
            uninstructed,
            complete: BTreeSet::new(),
        })
    }

    fn finish_restore_if_complete(&mut self, effects: &mut Effects) -> Result<()> {
        let is_complete = |restore: &mut Restore| {
            restore.successors.keys().all(|federate| restore.complete.contains(federate))
        };
        let Some(Restore { mut saved, successors, .. }) =
            self.execution.restore.take_if(is_complete)
        else {
            return Ok(());
        };
        if saved.modules.len() > self.model.modules().len() {
            self.model = Arc::new(ObjectModel::load(&saved.modules)?.packed());
        }
        for point in saved.world.points.values_mut() {
            point.told.retain(|federate| saved.world.members.contains_key(federate));
            point.awaited.retain(|federate| saved.world.members.contains_key(federate));
        }
        let former = std::mem::replace(&mut self.world, saved.world);
        let mut locals = BTreeMap::new();
        let mut bystanders = Vec::new();
        for (handle, mut member) in former.members {
            let Some(&successor) = successors.get(&handle) else {
                for set in member.declared.published.values_mut() {
                    *set = self.intern(former.sets[*set].clone());
                }
                self.world.members.insert(handle, member);
                bystanders.push(handle);
                continue;
            };
            let part = saved.locals.remove(&successor).unwrap_or_default();
            locals.insert(member.address.seat, part.into_vec());
            let restored = self.member_mut(successor);
            (restored.address, restored.process) = (member.address, member.process);
        }
        self.execution.unverified_federates.clear();
        self.execution.restores += 1;
        self.execution.regulators_version += 1;
        effects.extend([Effect::Restored(locals), Effect::TellAll(Callback::FederationRestored)]);
        self.match_mom_objects(effects);
        bystanders.into_iter().for_each(|bystander| self.include_in_points(bystander, effects));
        Ok(())
    }
}
