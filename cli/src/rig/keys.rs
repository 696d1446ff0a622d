//! The tables and keys of a rig file, with their defaults. `docs/rig-files.md` describes each.

use bytesize::ByteSize;
use pacer_rt_clock::realtime::MASTER_PRIORITY;
use pacer_rt_clock::units::{Parsed, Period, Scale, parse_duration};
use pacer_rti::manager::OnOverrun;
use pacer_rti::{Realtime, TimeType, Timebase};
use serde::de::{self, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tables {
    pub federation: Federation,
    pub clock: Clock,
    #[serde(default)]
    pub federate: Vec<Federate>,
    #[serde(default)]
    pub host: Vec<super::hosts::Host>,
    pub network: Option<super::hosts::Network>,
    pub serve: Option<crate::serve::Args>,
    #[serde(default)]
    pub fmu: Vec<super::fmus::Fmu>,
    #[serde(default)]
    pub bridge: Vec<pacer_hil_bridges::tables::BridgeTable>,
    #[serde(default)]
    pub path: Vec<pacer_hil_bridges::tables::PathTable>,
    #[serde(default)]
    pub limits: crate::report::LimitsTable,
    #[serde(default)]
    pub notes: toml::Table,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [federation]")]
pub struct Federation {
    pub name: String,
    #[serde(deserialize_with = "one_or_more")]
    pub fom: Vec<PathBuf>,
    #[serde(default = "integer64")]
    pub time: TimeType,
    unit: Option<Period>,
    pub(super) group: Option<String>,
    #[serde(default = "space_fom_points")]
    pub never_achieve: Vec<String>,
    #[serde(default = "saves")]
    pub saves: PathBuf,
}

impl Federation {
    /// The length of one unit of logical time.
    pub fn unit(&self) -> Period {
        Timebase::new(self.time, self.unit, Duration::ZERO).unit
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [clock]")]
pub struct Clock {
    pub step: Period,
    /// The logical time of the first frame.
    #[serde(default, deserialize_with = "duration")]
    pub start: Duration,
    #[serde(default)]
    pub scale: Scale,
    #[serde(default)]
    pub on_overrun: OnOverrun,
    #[serde(default = "max_lag", deserialize_with = "duration")]
    pub max_lag: Duration,
    #[serde(default)]
    pub realtime: Realtime,
    pub cpu: Option<usize>,
    #[serde(default = "master_priority")]
    pub priority: u8,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default)]
    pub source: ClockSource,
    #[serde(default)]
    pub pause_on: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Pace,
    Observe,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum ClockSource {
    #[default]
    Monotonic,
    Tai,
    Ptp(PathBuf),
    Ticks,
}

impl TryFrom<String> for ClockSource {
    type Error = de::value::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.as_str() {
            "monotonic" => Ok(Self::Monotonic),
            "tai" => Ok(Self::Tai),
            "ticks" => Ok(Self::Ticks),
            path if path.contains('/') => Ok(Self::Ptp(text.into())),
            _ => {
                Err(de::Error::unknown_variant(&text, &["monotonic", "tai", "ticks", "/dev/ptp0"]))
            }
        }
    }
}

/// A `[[federate]]`. [`super::Rig`] has the values whose defaults depend on the rest of the rig.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [[federate]]")]
pub struct Federate {
    pub name: String,
    /// The name of its host, unless that is the first.
    pub host: Option<String>,
    /// The program and its arguments as written, unless the user starts this federate.
    #[serde(default, deserialize_with = "words")]
    pub command: Option<Vec<String>>,
    /// Where `command`'s program was found.
    #[serde(skip)]
    pub(super) program: PathBuf,
    pub cpu: Option<usize>,
    pub(super) priority: Option<u8>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub cwd: PathBuf,
    pub(super) step: Option<Period>,
    #[serde(default, deserialize_with = "some_duration")]
    pub(super) join_timeout: Option<Duration>,
    #[serde(default, deserialize_with = "some_duration")]
    pub timeout: Option<Duration>,
    #[serde(default = "yes")]
    pub critical: bool,
    pub(super) on_loss: Option<OnLoss>,
    pub som: Option<PathBuf>,
    #[serde(default)]
    pub ownership_priority: i32,
    pub backlog: Option<ByteSize>,
}

impl Federate {
    /// How long to wait for it to join. One that the user starts has no limit unless given one.
    pub fn join_timeout(&self) -> Option<Duration> {
        self.join_timeout.or(self.command.as_ref().map(|_| Duration::from_secs(30)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnLoss {
    Continue,
    Restart,
    Stop,
}

/// SpaceFOM uses these points as flags, and achieving them would take the flags down.
fn space_fom_points() -> Vec<String> {
    vec!["initialization_completed".into(), "mtr_shutdown".into()]
}

fn integer64() -> TimeType {
    TimeType::Integer64
}

fn saves() -> PathBuf {
    "saves".into()
}

fn max_lag() -> Duration {
    Duration::from_millis(100)
}

fn master_priority() -> u8 {
    MASTER_PRIORITY
}

fn yes() -> bool {
    true
}

fn duration<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    value.deserialize_any(Parsed(parse_duration))
}

pub(super) fn some_duration<'de, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<Duration>, D::Error> {
    duration(value).map(Some)
}

fn one_or_more<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = value.deserialize_any(Strings { may_have_spaces: true })?;
    Ok(paths.into_iter().map(PathBuf::from).collect())
}

fn words<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Vec<String>>, D::Error> {
    value.deserialize_any(Strings { may_have_spaces: false }).map(Some)
}

/// A list of strings, or one string by itself.
struct Strings {
    /// A lone string with spaces is no command, since there is no shell to split it.
    may_have_spaces: bool,
}

impl<'de> de::Visitor<'de> for Strings {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of strings")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<String>, E> {
        let words = Vec::from_iter(text.split_whitespace());
        if words.len() > 1 && !self.may_have_spaces {
            return Err(E::custom(format!("no shell splits a command; write it as {words:?}")));
        }
        Ok(vec![text.into()])
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<String>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

pub fn address<'de, D: Deserializer<'de>>(from: D) -> Result<SocketAddr, D::Error> {
    let text = String::deserialize(from)?;
    text.parse().map_err(|_| {
        serde::de::Error::custom(format!(
            "{text:?} is not an IP address and a port, such as \"192.168.1.10:15171\""
        ))
    })
}

pub fn some_address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SocketAddr>, D::Error> {
    address(from).map(Some)
}
