//! The records of the log, and what applying one asks of each federate.

use super::{AttributeSet, Declaration, Extent, Member, Phase, RegionSet, SaveStep, Transfer};
use crate::message::Timing;
use crate::{Callback, FederateHandle, ObjectInstanceHandle, RegionHandle};
use pacer_fom::{
    AttributeHandle, DimensionHandle, InteractionClassHandle, ObjectClassHandle, OrderType,
    ResignAction, Source, TransportationType,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// What a federate did. A record is the actor's handle and one of these.
#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    Join(Box<Member>, Vec<Source>),
    Resign {
        federate: FederateHandle,
        action: ResignAction,
        loss: Option<String>,
    },
    End(String),
    SetResignDirective(ResignAction),
    SetRegulating(bool),
    SetConstrained(bool),
    EnterPhase(Phase),
    Post {
        topic: String,
        text: String,
    },
    RegisterPoint {
        label: String,
        tag: Vec<u8>,
        set: BTreeSet<FederateHandle>,
    },
    AchievePoint {
        label: String,
        successfully: bool,
    },
    Declare(Declaration),
    Follow(super::Followed),
    ReserveNames {
        names: Vec<String>,
        is_multiple: bool,
    },
    ReleaseNames(Vec<String>),
    Register {
        class: ObjectClassHandle,
        name: Option<Arc<str>>,
        regions: BTreeMap<AttributeHandle, RegionSet>,
    },
    Delete {
        object: ObjectInstanceHandle,
        tag: Vec<u8>,
        timing: Option<Timing>,
        is_ordered: bool,
    },
    Retract(u64),
    RequestUpdate {
        target: Target,
        attributes: BTreeMap<AttributeHandle, Option<RegionSet>>,
        tag: Vec<u8>,
    },
    ChangeAttributes {
        object: ObjectInstanceHandle,
        attributes: AttributeSet,
        order: Option<OrderType>,
        transportation: Option<TransportationType>,
    },
    Transfer {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        step: Transfer,
        tag: Vec<u8>,
    },
    CreateRegion(BTreeSet<DimensionHandle>),
    CommitRegions(Vec<(RegionHandle, Extent)>),
    DeleteRegion(RegionHandle),
    Associate {
        object: ObjectInstanceHandle,
        regions: BTreeMap<AttributeHandle, RegionSet>,
        is_added: bool,
    },
    Save(SaveStep),
    Mom(super::MomStep),
}

impl Action {
    /// Whether it may change what the MOM shows without being asked, or who wants that.
    pub fn concerns_mom(&self) -> bool {
        use Action::*;
        match self {
            Mom(step) => !matches!(step, super::MomStep::Tell(_)),
            Join(..) | Resign { .. } | SetRegulating(_) | SetConstrained(_) | Save(_) => true,
            Declare(_) | Follow(_) | CommitRegions(_) => true,
            _ => false,
        }
    }
}

/// One object, or all of a class and its subclasses.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Target {
    Object(ObjectInstanceHandle),
    Class(ObjectClassHandle),
}

/// Which declarations of a federate have changed.
#[derive(Clone, Copy)]
pub(crate) enum Audit {
    Publication,
    Subscription(ObjectClassHandle),
    Interaction(InteractionClassHandle),
}

pub(crate) type Effects = Vec<Effect>;

/// A consequence of a record. What it means for a federate may depend on what that federate knows.
pub(crate) enum Effect {
    Tell(FederateHandle, Callback<'static>),
    TellAll(Callback<'static>),
    /// Tells managers and observers.
    TellBystanders(Callback<'static>),
    Joined(FederateHandle),
    /// With the reason, if it was lost.
    Left(Box<Member>, Option<String>),
    RegulatorsChanged,
    Declared(FederateHandle, Audit),
    /// An object is new, or its owners, regions, order or transportation have changed.
    ObjectChanged(ObjectInstanceHandle),
    Deleted {
        by: FederateHandle,
        object: ObjectInstanceHandle,
        tag: Vec<u8>,
        timing: Option<Timing>,
        is_ordered: bool,
    },
    Retracted {
        by: FederateHandle,
        serial: u64,
    },
    /// Attributes are on offer to everybody else who could own them.
    Offered {
        by: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    },
    UpdateRequested {
        by: FederateHandle,
        target: Target,
        attributes: BTreeMap<AttributeHandle, Option<RegionSet>>,
        tag: Vec<u8>,
    },
    /// Regions have changed. Those that some subscription uses have left or entered these extents.
    SubscriptionsMoved(Vec<Extent>),
    Mom(Box<super::MomNews>),
    /// A save has moved on, and may need something of this federate.
    SaveProgressed,
    /// The world was replaced. Each federate's own part of the save, by its seat.
    Restored(BTreeMap<u8, Vec<u8>>),
}
