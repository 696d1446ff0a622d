//! Creating, finding, joining and destroying federations.

mod layout_version;

pub(crate) use layout_version::LAYOUT;

use crate::control::refused;
use crate::figures::{COUNTER_WORDS, RIG_WORDS};
use crate::pacing::Pacing;
use crate::save_files::SaveFiles;
use crate::{
    Creation, Error, Exception, Federate, Joining, ObjectModel, Plan, Result, Role, Services,
    SharedMemory, Source, TimeType,
};
use pacer_shm_transport::{self as transport, Hosts, Scope, Segment, Sentinel};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const MIN_BACKLOG: u64 = 64 << 10;
pub(crate) const MAX_BACKLOG: u64 = 4 << 30;
/// The size of the ring of a federate that has no backlog setting.
const DEFAULT_RING_BYTES: u64 = 4 << 20;
/// A killed process takes a moment to let go of its name.
const WAITS_FOR_NAME: u32 = 20;

/// Where federations are found, and how much memory a federate takes.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder for shared memory: `$PACER_SHM_DIR`, or `/dev/shm`.
    pub directory: PathBuf,
    /// The Unix group whose federations to use: `$PACER_GROUP`. Without one they are private to the user.
    pub group: Option<u32>,
    /// The bytes that a federate can send ahead of its slowest reader, unless its rig says
    /// otherwise: `$PACER_BACKLOG`, or 0. With 0, that space starts at 4 MiB and grows as needed.
    pub backlog: u64,
    /// The folder for saves outside a rig: `$PACER_SAVES`, or `~/.local/state/pacer/saves`.
    pub saves: PathBuf,
}

impl Settings {
    /// The defaults, with what the environment sets.
    pub fn from_env() -> Result<Self> {
        let text = |name| std::env::var(name).ok().filter(|text| !text.is_empty());
        let invalid = |cause: String| Error::new(Exception::ConnectionFailed, cause);
        let group = text("PACER_GROUP").map(|group| {
            let by_name = || Some(nix::unistd::Group::from_name(&group).ok()??.gid.as_raw());
            group
                .parse()
                .ok()
                .or_else(by_name)
                .ok_or_else(|| invalid(format!("$PACER_GROUP: there is no group {group:?}")))
        });
        let backlog = text("PACER_BACKLOG").map(|bytes| {
            bytes
                .parse()
                .map_err(|_| invalid(format!("$PACER_BACKLOG: {bytes:?} is not a number of bytes")))
        });
        let state = text("XDG_STATE_HOME").map_or_else(
            || std::env::home_dir().unwrap_or_default().join(".local/state"),
            PathBuf::from,
        );
        Ok(Self {
            directory: text("PACER_SHM_DIR").map_or_else(|| "/dev/shm".into(), PathBuf::from),
            group: group.transpose()?,
            backlog: backlog.transpose()?.unwrap_or(0),
            saves: text("PACER_SAVES").map_or_else(|| state.join("pacer/saves"), PathBuf::from),
        })
    }
}

/// What can be read of a federation without joining it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Label {
    time_type: TimeType,
    pub plan: Option<Arc<Plan>>,
    /// Empty on one host.
    pub hosts: Vec<String>,
}

/// A connection to this machine's federations.
///
/// There is no daemon. A federation lasts until it is destroyed, or until no process has a
/// federate in it or a connection that created or joined it.
///
/// ```
/// use pacer_rti::{Callback, Rti, TimeType};
/// use std::time::Duration;
///
/// # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
/// let rti = Rti::connect()?;
/// rti.create_federation_execution("bench", &["servo.xml"], TimeType::Integer64)?;
/// let mut plant = rti.join_federation_execution("plant", "model", "bench", &[])?;
/// let mut display = rti.join_federation_execution("display", "viewer", "bench", &[])?;
///
/// let class = plant.get_object_class_handle("Servo")?;
/// let angle = plant.get_attribute_handle(class, "Angle")?;
/// display.subscribe_object_class_attributes(class, &[angle])?;
/// plant.publish_object_class_attributes(class, &[angle])?;
/// let servo = plant.register_object_instance(class)?;
/// plant.update_attribute_values(servo, [(angle, 0.5_f64.to_be_bytes())], &[], None)?;
///
/// let mut shown = None;
/// while shown.is_none() {
///     display.evoke_callback(Duration::MAX, |_, callback| {
///         if let Callback::ReflectAttributeValues { values, .. } = callback {
///             shown = values.get(angle).map(<[u8]>::to_vec);
///         }
///     })?;
/// }
/// assert_eq!(shown.unwrap(), 0.5_f64.to_be_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rti {
    settings: Settings,
    pub(crate) scope: Scope,
    hosts: Vec<String>,
    annex_words: usize,
    held: Mutex<BTreeMap<String, Segment>>,
}

pub(crate) fn refusal(federation: &str, error: transport::Error) -> Error {
    let exception = match error {
        transport::Error::Exists => Exception::FederationExecutionAlreadyExists,
        transport::Error::Missing => Exception::FederationExecutionDoesNotExist,
        _ => Exception::RTIinternalError,
    };
    Error::new(exception, format_args!("federation {federation:?}: {error}"))
}

pub(crate) fn read_label(segment: &Segment) -> transport::Result<Label> {
    serde_json::from_slice(&segment.label()?)
        .map_err(|_| transport::Error::Corrupt("the label is damaged"))
}

impl Rti {
    /// Connects with the settings of the environment.
    pub fn connect() -> Result<Self> {
        Settings::from_env().map(Self::connect_with)
    }

    /// Whether a federation can have this name.
    pub fn check_name(name: &str) -> Result<()> {
        Scope::escape(name).map(drop).map_err(crate::medium::failure)
    }

    /// Connects with the given settings.
    pub fn connect_with(settings: Settings) -> Self {
        let scope =
            Scope { directory: settings.directory.clone(), group: settings.group, version: LAYOUT };
        Self { settings, scope, hosts: Vec::new(), annex_words: 0, held: Mutex::default() }
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Gives each federate that joins a rig through this connection an [`Annex`](crate::Annex).
    pub fn with_annex(self, words: usize) -> Self {
        Self { annex_words: words, ..self }
    }

    /// Makes the federations that this connection creates span the hosts with these names, of which
    /// this is the first. `pacer-net` links them.
    pub fn with_hosts(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { hosts: names.into_iter().map(Into::into).collect(), ..self }
    }

    fn hold(&self, federation: &str, segment: Option<Segment>) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        match segment {
            Some(segment) => held.insert(federation.into(), segment),
            None => held.remove(federation),
        };
    }

    /// Creates a federation from FOM module files. A MIM among them replaces the standard one.
    pub fn create_federation_execution(
        &self,
        name: &str,
        modules: &[impl AsRef<Path>],
        time_type: TimeType,
    ) -> Result<()> {
        self.create_federation_execution_with(
            name,
            &Creation::new(ObjectModel::read(modules)?, time_type),
        )
    }

    /// Creates a federation from an object model.
    pub fn create_federation_execution_with(&self, name: &str, creation: &Creation) -> Result<()> {
        self.create(name, creation, None)
    }

    pub(crate) fn create(
        &self,
        name: &str,
        creation: &Creation,
        plan: Option<Arc<Plan>>,
    ) -> Result<()> {
        let label = Label { time_type: creation.time_type, plan, hosts: self.hosts.clone() };
        let label = serde_json::to_vec(&label).map_err(refused)?;
        let hosts = Hosts::new(self.hosts.len().max(1), 0).ok_or_else(|| {
            refused(format_args!("a federation can span at most {} hosts", transport::MAX_HOSTS))
        })?;
        let segment = Segment::draft(&self.scope, name, hosts, &label, &creation.snapshot(name))
            .and_then(|segment| segment.publish(&self.scope, name).map(|()| segment));
        self.hold(name, Some(segment.map_err(|error| refusal(name, error))?));
        Ok(())
    }

    /// Destroys a federation that has no members.
    pub fn destroy_federation_execution(&self, name: &str) -> Result<()> {
        self.open(name, None, Role::Observer, MIN_BACKLOG)?.destroy()?;
        self.hold(name, None);
        Ok(())
    }

    /// The federations that exist, each with its implementation of logical time.
    pub fn list_federation_executions(&self) -> Result<Vec<(String, TimeType)>> {
        let names = self.scope.list().map_err(crate::medium::failure)?;
        let time_type =
            |name: &str| Some(read_label(&Segment::open(&self.scope, name).ok()?).ok()?.time_type);
        Ok(names
            .into_iter()
            .filter_map(|name| time_type(&name).map(|time_type| (name, time_type)))
            .collect())
    }

    /// Joins a federation, adding any FOM module files to it.
    pub fn join_federation_execution(
        &self,
        name: &str,
        federate_type: &str,
        federation: &str,
        modules: &[&Path],
    ) -> Result<Federate> {
        let modules = modules.iter().map(Source::read).collect::<std::result::Result<_, _>>()?;
        let joining = Joining {
            name: Some(name.into()),
            federate_type: federate_type.into(),
            modules,
            ..Joining::default()
        };
        self.join_federation_execution_with(federation, joining)
    }

    /// Joins a federation. In the one that `pacer run` started it for, a federate that gives no
    /// name gets the name from the rig file.
    pub fn join_federation_execution_with(
        &self,
        federation: &str,
        mut joining: Joining,
    ) -> Result<Federate> {
        let is_started_for_it =
            std::env::var("PACER_FEDERATION").is_ok_and(|name| name == federation);
        let assigned = std::env::var("PACER_FEDERATE")
            .ok()
            .filter(|_| is_started_for_it && !joining.role.is_bystander());
        let backlog =
            if joining.role.is_bystander() { MIN_BACKLOG * 4 } else { self.settings.backlog };
        let mut federate = self.open(
            federation,
            joining.name.as_deref().or(assigned.as_deref()),
            joining.role,
            backlog,
        )?;
        let is_free = |name: &String| {
            let mut locals = federate.members().filter(|member| federate.is_local(member));
            locals.all(|member| member.name != *name || member.process != std::process::id())
        };
        joining.name = joining.name.or(assigned.filter(is_free));
        joining.process = std::process::id();
        if let Some(pacing) = &federate.medium().pacing {
            joining.never_regulates |= !pacing.own.is_critical;
            joining.ownership_priority += pacing.own.ownership_priority;
        }
        for waits_left in (0..=WAITS_FOR_NAME).rev() {
            match federate.join(&joining) {
                Err(error)
                    if error.exception() == Exception::FederateNameAlreadyInUse
                        && waits_left > 0 =>
                {
                    std::thread::sleep(Duration::from_millis(10));
                    federate.medium().sentinel.inspect();
                }
                joined => {
                    joined?;
                    break;
                }
            }
        }
        federate.medium_mut().introduce();
        pacer_rt_clock::realtime::trim_heap();
        self.hold(federation, federate.medium().sentinel.segment().try_clone().ok());
        Ok(federate)
    }

    pub(crate) fn save_files(&self, federation: &str, plan: Option<&Plan>) -> SaveFiles {
        SaveFiles::new(plan.map_or(&self.settings.saves, |plan| &plan.saves), federation, plan)
    }

    /// Takes a seat in a federation, and catches up with it.
    fn open(
        &self,
        federation: &str,
        name: Option<&str>,
        role: Role,
        backlog: u64,
    ) -> Result<Federate> {
        let open = || {
            let segment = Segment::open(&self.scope, federation)?;
            let Label { plan, hosts, .. } = read_label(&segment)?;
            let own = plan.as_ref().map(|plan| plan.federate(name.unwrap_or_default()));
            let backlog = own.as_ref().and_then(|own| own.backlog).unwrap_or(backlog);
            let is_backlog_fixed = backlog != 0;
            let (sentinel, port, snapshot) = Sentinel::open_port(
                segment,
                if is_backlog_fixed {
                    backlog.clamp(MIN_BACKLOG, MAX_BACKLOG)
                } else {
                    DEFAULT_RING_BYTES
                },
                if plan.is_some() { RIG_WORDS + self.annex_words } else { COUNTER_WORDS },
                pacer_rti_core::find_obsolete_messages,
            )?;
            let saves = self.save_files(federation, plan.as_deref());
            let pacing = plan.zip(own).map(|(plan, own)| Pacing::new(plan, own, &port));
            Ok((
                SharedMemory::new(sentinel, port, role, pacing, saves, hosts, is_backlog_fixed),
                snapshot,
            ))
        };
        let (medium, snapshot) = open().map_err(|error| refusal(federation, error))?;
        Services::open(medium, &snapshot).map(Federate::new)
    }
}
