//! Whom a rig expects, and how each is started.

use crate::rig::{Federate, OnLoss, Rig};
use pacer_hil_bridges::LONGEST_RAMP;
use pacer_rti::FederatePlan;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// Somebody that the rig expects to join under `name`.
pub struct Actor {
    pub name: String,
    /// The number of its host.
    pub host: usize,
    pub plan: FederatePlan,
    /// None if the user starts it.
    pub launch: Option<Launch>,
    pub join_timeout: Option<Duration>,
    /// How long it may hold up the rig.
    pub timeout: Option<Duration>,
    pub on_loss: OnLoss,
    /// Whether it only serves the others, so that the run ends when they have left.
    pub is_helper: bool,
}

impl Actor {
    pub fn all(rig: &Rig) -> Vec<Self> {
        rig.federates.iter().map(|federate| Self::federate(rig, federate)).collect()
    }

    fn federate(rig: &Rig, federate: &Federate) -> Self {
        let plan = FederatePlan {
            is_critical: federate.critical,
            cpu: federate.cpu,
            priority: Some(rig.priority(federate)),
            ownership_priority: federate.ownership_priority,
            backlog: federate.backlog.map(|size| size.as_u64()),
            ..FederatePlan::new(rig.step(federate))
        };
        let bridge = rig.bridge(&federate.name);
        let ramps = bridge.is_some_and(|it| it.outputs.iter().any(|it| it.rule.ramp.is_some()));
        let last_work = if ramps { LONGEST_RAMP } else { Duration::ZERO };
        Self {
            name: federate.name.clone(),
            host: rig.host(federate),
            plan,
            launch: rig.command(federate).map(|it| Launch { last_work, ..Launch::of(rig, &it) }),
            join_timeout: federate.join_timeout(),
            timeout: federate.timeout,
            on_loss: rig.on_loss(federate),
            is_helper: !federate.critical || bridge.is_some(),
        }
    }
}

/// A command that can be started more than once.
pub struct Launch {
    /// The program, then its arguments.
    pub words: Vec<OsString>,
    pub cwd: Option<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    /// Its standard input, if that is not empty.
    pub stdin: Option<Arc<File>>,
    /// How much longer than others it may take to end when `pacer run` is killed.
    pub last_work: Duration,
}

impl Launch {
    pub fn of(rig: &Rig, command: &Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let env = command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let group = rig.group.map(|group| ("PACER_GROUP".into(), group.to_string().into()));
        Self {
            words: words.map(Into::into).collect(),
            cwd: command.get_current_dir().map(Into::into),
            env: group.into_iter().chain(env).collect(),
            stdin: None,
            last_work: Duration::ZERO,
        }
    }
}
