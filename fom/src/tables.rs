//! The small tables of the object model template, and the words that they use.

use crate::DataTypeHandle;
use serde::{Deserialize, Serialize};

/// An enum whose variants are spelled as in the standard's XML.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub(crate) const WORDS: &[(&str, Self)] = &[$((stringify!($variant), Self::$variant)),*];
        }
    };
}

keywords! {
    /// The order in which messages are delivered.
    OrderType {
        /// As they arrive.
        Receive,
        /// By time stamp.
        TimeStamp,
    }
}

keywords! {
    /// What becomes of a resigning federate's objects and attributes.
    ResignAction {
        /// Its attributes become unowned.
        UnconditionallyDivestAttributes,
        /// The objects that it may delete are deleted.
        DeleteObjects,
        /// Its pending acquisitions are cancelled.
        CancelPendingOwnershipAcquisitions,
        /// Deletes, then divests.
        DeleteObjectsThenDivest,
        /// Cancels, deletes, then divests.
        CancelThenDeleteThenDivest,
        /// Nothing is done.
        NoAction,
    }
}

keywords! {
    /// What a federate (in a SOM) or some federate (in a FOM) does with a class or an attribute.
    Sharing {
        /// Nothing, or the module does not say.
        Neither,
        /// Publishes it.
        Publish,
        /// Subscribes to it.
        Subscribe,
        /// Both.
        PublishSubscribe,
    }
}

impl Sharing {
    /// Whether it is published.
    pub fn publishes(self) -> bool {
        matches!(self, Self::Publish | Self::PublishSubscribe)
    }

    /// Whether it is subscribed to.
    pub fn subscribes(self) -> bool {
        matches!(self, Self::Subscribe | Self::PublishSubscribe)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Neither, one) | (one, Self::Neither) => one,
            _ if self == other => self,
            _ => Self::PublishSubscribe,
        }
    }
}

/// Whether a message may be dropped. Every transportation of a model is one of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TransportationType {
    /// `HLAreliable`.
    Reliable,
    /// `HLAbestEffort`.
    BestEffort,
}

/// A row of the transportation table.
#[derive(Clone, Debug, PartialEq)]
pub struct Transportation {
    /// Its name.
    pub name: String,
    /// The standard transportation that carries it.
    pub kind: TransportationType,
    pub(crate) origin: crate::model::Origin,
}

/// A row of the update rate table.
#[derive(Clone, Debug, PartialEq)]
pub struct UpdateRate {
    /// Its name.
    pub name: String,
    /// The most updates a second.
    pub rate: f64,
    pub(crate) origin: crate::model::Origin,
}

/// A row of the synchronization, tag or time representation table.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedName {
    /// A synchronization point's label, or the row's element name, such as `updateReflectTag`.
    pub name: String,
    /// The type of the tag or of the time.
    pub data_type: Option<DataTypeHandle>,
}

macro_rules! switches {
    ($($field:ident $element:literal,)*) => {
        /// The initial settings of the switches. One that no module sets is off.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Switches {
            $(#[doc = concat!("`", $element, "`.")] pub $field: bool,)*
            /// `automaticResignAction`, if a module names one.
            pub automatic_resign_action: Option<ResignAction>,
        }

        impl Switches {
            /// Each switch with its element name.
            pub fn flags(&self) -> Vec<(&'static str, bool)> {
                vec![$(($element, self.$field)),*]
            }

            pub(crate) fn flag_mut(&mut self, element: &str) -> Option<&mut bool> {
                match element {
                    $($element => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

switches! {
    auto_provide "autoProvide",
    convey_region_designator_sets "conveyRegionDesignatorSets",
    convey_producing_federate "conveyProducingFederate",
    attribute_scope_advisory "attributeScopeAdvisory",
    attribute_relevance_advisory "attributeRelevanceAdvisory",
    object_class_relevance_advisory "objectClassRelevanceAdvisory",
    interaction_relevance_advisory "interactionRelevanceAdvisory",
    service_reporting "serviceReporting",
    exception_reporting "exceptionReporting",
    delay_subscription_evaluation "delaySubscriptionEvaluation",
    non_regulated_grant "nonRegulatedGrant",
    allow_relaxed_ddm "allowRelaxedDDM",
    advisories_use_known_class "advisoriesUseKnownClass",
    send_service_reports_to_file "sendServiceReportsToFile",
}
