//! Pacer's Rust API: the services of HLA (IEEE 1516.1-2010) over shared memory.
//!
//! An [`Rti`] creates and joins federations. A [`Federate`] has the [`Services`] under the
//! standard's names, and evokes [`Callback`]s. A [`FrameLoop`] does the time management of a
//! time-stepped federate in a rig:
//!
//! ```
//! use pacer_rti::{Callback, Federate, FrameLoop};
//!
//! # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
//! let mut federate = Federate::join_rig()?;
//! let class = federate.get_object_class_handle("Servo")?;
//! let angle = federate.get_attribute_handle(class, "Angle")?;
//! federate.publish_object_class_attributes(class, &[angle])?;
//! federate.subscribe_object_class_attributes(class, &[angle])?;
//! let servo = federate.register_object_instance(class)?;
//!
//! let mut position = 0.0_f64;
//! let mut frames = FrameLoop::new(&mut federate)?;
//! while let Some(frame) = frames.next(&mut federate, |_, callback| {
//!     if let Callback::ReflectAttributeValues { object, values, .. } = callback {
//!         println!("{object}: {:?}", values.get(angle));
//!     }
//! })? {
//!     position += 2.0 * frame.step_s;
//!     let values = [(angle, position.to_be_bytes())];
//!     federate.update_attribute_values(servo, values, &[], Some(frame.next_time))?;
//! }
//! # assert!((position - 0.01).abs() < 1e-9, "{position}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod connection;
pub mod control;
mod evoking;
mod federate;
mod figures;
#[doc(hidden)]
pub mod fork;
mod frame_loop;
mod holders;
pub mod manager;
mod medium;
#[doc(hidden)]
pub mod mirror;
mod observer_wait;
mod pacing;
mod plan;
mod realtime_check;
mod save_files;
mod shared;
pub mod signals;
mod ticker;
mod timebase;
pub mod typed;
mod waiting;

pub use connection::{Rti, Settings};
#[doc(hidden)]
pub use evoking::{Access, Evoker, Pauser};
pub use federate::{Federate, Services};
pub use figures::{Annex, Figures, Pace};
pub use frame_loop::{Frame, FrameLoop, Next};
pub use medium::SharedMemory;
#[doc(hidden)]
pub use pacing::MIN_FIFO_PERIOD_NS;
pub use plan::{FederatePlan, Plan, Realtime};
pub use shared::{Immediate, SharedFederate};
pub use ticker::Ticker;
pub use timebase::Timebase;

pub use pacer_fom as fom;
pub use pacer_fom::{
    AttributeHandle, DimensionHandle, InteractionClassHandle, ObjectClassHandle, ObjectModel,
    OrderType, ParameterHandle, ResignAction, Source, TransportationType,
};
pub use pacer_rt_clock::units::{Period, Scale};
pub use pacer_rti_core::{
    Ambassador, AttributeRegions, Callback, Creation, Delivery, Error, Exception, FailureReason,
    FederateHandle, Joining, LogicalTime, LogicalTimeInterval, MAX_MESSAGE_BYTES, Member,
    MessageRetractionHandle, MomSwitch, ObjectInstanceHandle, Phase, RangeBounds, RegionHandle,
    RestoreStatus, Result, Role, SaveStatus, SentRegions, ServiceGroup, Switch,
    SynchronizationPointFailureReason, TIMING_MODULE, TimeType, Values,
};
pub use pacer_shm_transport::Loan;

/// Runs the programs of the guide, which is this crate's readme.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Guide;
