//! What all federates agree on. It changes only by [`State::apply`], in the order of the log.
//!
//! A record is checked by its author against the very state that it is then applied to, so
//! applying cannot fail, and gives the same result in every replica.

mod action;
mod declarations;
mod following;
mod members;
mod mom;
mod object_table;
mod objects;
mod ownership;
mod region_index;
mod regions;
mod saves;
mod synchronization;

pub(crate) use action::{Action, Audit, Effect, Effects, Target};
pub(crate) use declarations::{Declaration, Declarations, Subscription};
pub(crate) use following::Followed;
pub use members::{Member, Phase, Role};
pub use mom::MomSwitch;
pub(crate) use mom::{Interaction, Management, MomNews, MomStep, Report, Subject, TimeStatus};
pub(crate) use objects::{Holding, Name, Object};
pub(crate) use ownership::Transfer;
pub use regions::RangeBounds;
pub(crate) use regions::{Extent, Region};
pub(crate) use saves::{Restore, Save, SaveStage, SaveStep, Saved};

use crate::error::error;
use crate::{Callback, FederateHandle, Medium, RegionHandle, Result, TimeType};
use pacer_fom::{AttributeHandle, Module, ObjectModel};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) type AttributeSet = BTreeSet<AttributeHandle>;
pub(crate) type RegionSet = BTreeSet<RegionHandle>;

/// What a save holds of the shared state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct World {
    pub members: BTreeMap<FederateHandle, Member>,
    pub objects: object_table::ObjectTable,
    pub names: BTreeMap<Arc<str>, Name>,
    pub regions: BTreeMap<RegionHandle, Region>,
    region_index: region_index::RegionIndex,
    pub points: BTreeMap<String, synchronization::Point>,
    /// Each set of attributes that was ever published, so that objects can refer to one by index.
    pub sets: Vec<AttributeSet>,
    pub auto_provide: bool,
    last_federate: u32,
    last_object: u64,
    last_region: u64,
}

/// What belongs to this execution, and is left alone by a restore.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Execution {
    pub name: String,
    pub time_type: TimeType,
    /// How many records have been applied.
    pub position: u64,
    /// Changes whenever the set of regulators does.
    pub regulators_version: u64,
    pub restores: u64,
    pub save: Option<Save>,
    /// The label and the time of the last save that was completed.
    pub last_save: Option<(String, Option<crate::Stamp>)>,
    pub restore: Option<Restore>,
    /// The federates that may have no handler for a restore. It instructs them first.
    unverified_federates: BTreeSet<FederateHandle>,
    pub phase: Option<Phase>,
    pub postings: BTreeMap<String, String>,
    pub never_achieve: BTreeSet<String>,
    /// Why the execution is over, if it is.
    pub end: Option<String>,
    bystanders: u32,
}

#[derive(Clone)]
pub(crate) struct State {
    pub model: Arc<ObjectModel>,
    pub world: World,
    pub execution: Execution,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("only serializable values are stored")
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8], what: &str) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|cause| error!(RTIinternalError, "{what} is damaged: {cause}"))
}

impl State {
    pub fn new(name: &str, model: Arc<ObjectModel>, time_type: TimeType) -> Self {
        let execution = Execution {
            name: name.into(),
            time_type,
            position: 0,
            regulators_version: 0,
            restores: 0,
            save: None,
            last_save: None,
            restore: None,
            unverified_federates: BTreeSet::new(),
            phase: None,
            postings: BTreeMap::new(),
            never_achieve: BTreeSet::new(),
            end: None,
            bystanders: 0,
        };
        let world = World { auto_provide: model.switches().auto_provide, ..World::default() };
        Self { model, world, execution }
    }

    pub fn snapshot(&self) -> Vec<u8> {
        let modules = Vec::from_iter(self.model.modules().iter().map(Module::packed));
        encode(&(modules, &self.world, &self.execution))
    }

    pub fn from_snapshot(bytes: &[u8], medium: &impl Medium) -> Result<Self> {
        let (modules, world, execution): (Vec<Module>, _, _) = decode(bytes, "the snapshot")?;
        let sources = Vec::from_iter(modules.iter().map(Module::source));
        Ok(Self { model: medium.load_model(&sources)?, world, execution })
    }

    /// Applies what `actor` did.
    pub fn apply(
        &mut self,
        actor: FederateHandle,
        action: Action,
        effects: &mut Effects,
    ) -> Result<()> {
        self.execution.position += 1;
        match action {
            Action::Join(member, modules) => self.join(*member, &modules, effects)?,
            Action::Resign { federate, action, loss } => {
                self.resign(federate, action, loss, effects)
            }
            Action::End(reason) => self.end(reason),
            Action::SetResignDirective(action) => {
                self.member_mut(actor).automatic_resign_action = action
            }
            Action::SetRegulating(is_on) => self.set_regulating(actor, is_on, effects),
            Action::SetConstrained(is_on) => {
                self.member_mut(actor).is_constrained = is_on;
                self.advance_save(effects);
            }
            Action::EnterPhase(phase) => {
                self.execution.phase = Some(phase);
                effects.push(Effect::TellAll(Callback::PhaseChanged(phase)));
            }
            Action::Post { topic, text } => {
                self.execution.postings.insert(topic.clone(), text.clone());
                effects.push(Effect::TellAll(Callback::Posted { topic, text }));
            }
            Action::RegisterPoint { label, tag, set } => {
                self.register_point(actor, label, tag, set, effects)
            }
            Action::AchievePoint { label, successfully } => {
                self.achieve_point(actor, &label, successfully, effects)
            }
            Action::Declare(declaration) => self.declare(actor, declaration, effects),
            Action::Follow(followed) => {
                self.member_mut(actor).declared.followed = followed;
                self.follow(actor, effects);
            }
            Action::ReserveNames { names, is_multiple } => {
                self.reserve_names(actor, names, is_multiple, effects)
            }
            Action::ReleaseNames(names) => self.release_names(&names),
            Action::Register { class, name, regions } => {
                self.register(actor, class, name, regions, effects)
            }
            Action::Delete { object, tag, timing, is_ordered } => {
                self.delete(actor, object, tag, timing, is_ordered, effects)
            }
            Action::Retract(serial) => self.retract(actor, serial, effects),
            Action::RequestUpdate { target, attributes, tag } => {
                effects.push(Effect::UpdateRequested { by: actor, target, attributes, tag });
            }
            Action::ChangeAttributes { object, attributes, order, transportation } => {
                self.change_attributes(object, &attributes, order, transportation, effects);
            }
            Action::Transfer { object, attributes, step, tag } => {
                self.transfer(actor, object, &attributes, step, &tag, effects)
            }
            Action::CreateRegion(dimensions) => self.create_region(actor, dimensions),
            Action::CommitRegions(extents) => self.commit_regions(actor, extents, effects),
            Action::DeleteRegion(region) => {
                self.remove_region(region);
                effects.push(Effect::SubscriptionsMoved(Vec::new()));
            }
            Action::Associate { object, regions, is_added } => {
                self.associate(object, regions, is_added, effects)
            }
            Action::Mom(step) => self.mom_step(actor, step, effects),
            Action::Save(step) => self.save_step(actor, step, effects)?,
        }
        Ok(())
    }
}
