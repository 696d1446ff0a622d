//! One look at a federation: where each federate is, and who is being waited for.

use crate::report::HostReport;
use crate::run::deputy;
use anyhow::Result;
use pacer_hil_bridges::Condition;
use pacer_rt_clock::histogram::Summary;
use pacer_rti::{Federate, Figures, LogicalTime, Member, Phase, Plan, Scale};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Every federate is waited for now and then. One is named if that is still so this much later.
const MOMENT: Duration = Duration::from_millis(20);

#[derive(Serialize)]
pub struct Look {
    pub federation: String,
    pub state: &'static str,
    /// Since the first frame. Only a rig knows seconds.
    pub logical_s: Option<f64>,
    pub step_s: Option<f64>,
    pub scale: Option<Scale>,
    pub waiting_for: Vec<String>,
    /// "armed", "disarmed" or "partly armed", by the bridges themselves. None if none needs arming.
    pub outputs: Option<&'static str>,
    pub federates: Vec<Row>,
    /// Those of several hosts that are linked.
    pub hosts: Vec<HostReport>,
    /// The open synchronization points, each with those who have not achieved it.
    pub synchronization_points: BTreeMap<String, Vec<String>>,
    pub postings: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    /// On its host.
    pub pid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip)]
    pub handle: u32,
    pub state: &'static str,
    pub logical_s: Option<f64>,
    /// The lowest stamp that it may still send, if it regulates.
    #[serde(serialize_with = "as_number")]
    pub earliest_stamp: Option<LogicalTime>,
    #[serde(flatten, serialize_with = "as_summaries")]
    pub figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bridge: Option<Condition>,
}

fn as_number<S: serde::Serializer>(time: &Option<LogicalTime>, to: S) -> Result<S::Ok, S::Error> {
    time.and_then(crate::observe::number).serialize(to)
}

fn as_summaries<S: serde::Serializer>(figures: &Figures, to: S) -> Result<S::Ok, S::Error> {
    let Figures { sent, received, grants, missed, skipped_frames, queued, .. } = figures;
    let [lateness, compute, wait]: [Option<Summary>; 3] =
        [&figures.lateness, &figures.compute, &figures.wait]
            .map(|samples| (samples.count() > 0).then(|| samples.summary()));
    // For the margin, it is the low end that matters.
    let margin = Some(&figures.margin).filter(|samples| samples.count() > 0).map(|samples| {
        serde_json::json!({"p50": samples.percentile(50.0), "p1": samples.percentile(1.0)})
    });
    let all = serde_json::json!({
        "grants": grants, "sent": sent, "received": received, "missed": missed, "queued": queued,
        "skipped_frames": skipped_frames,
        "lateness_ns": lateness, "compute_ns": compute, "wait_ns": wait, "margin_ns": margin,
    });
    all.serialize(to)
}

pub fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Preliminaries => "preliminaries",
        Phase::Populating => "populating",
        Phase::Running => "running",
        Phase::Frozen => "frozen",
        Phase::PostProcessing => "post-processing",
        Phase::Resign => "resign",
    }
}

fn participants(observer: &Federate) -> impl Iterator<Item = &Member> {
    observer.members().filter(|member| !member.role.is_bystander())
}

impl Look {
    pub fn take(observer: &mut Federate) -> Result<Self> {
        while observer.is_joined() && observer.evoke_callback(Duration::ZERO, |_, _| {})? {}
        let (plan, schedule) = (observer.plan(), observer.schedule());
        let mut federates = Vec::from_iter(participants(observer).map(|it| Row::of(observer, it)));
        federates.sort_by(|one, other| one.name.cmp(&other.name));
        let names = |handles: Vec<_>| {
            let members = observer.members().filter(|member| handles.contains(&member.handle));
            members.map(|member| member.name.clone()).collect::<Vec<_>>()
        };
        let synchronization_points: BTreeMap<_, _> = observer
            .synchronization_points()
            .map(|(label, awaited)| (label.to_owned(), names(awaited)))
            .collect();
        let mut waiting_for = match plan {
            Some(plan) => holding_up_the_rig(observer, plan),
            None => holding_back_time(observer),
        };
        if plan.is_none() {
            waiting_for.extend(synchronization_points.values().flatten().cloned());
        }
        waiting_for.sort();
        waiting_for.dedup();
        let scale = match schedule.tie.is_paced() {
            true => Some(Scale::Real((1e9 / schedule.tie.pace).round() / 1e9)),
            false if schedule.is_started => Some(Scale::Unpaced),
            false => plan.map(|plan| plan.scale),
        };
        let is_notice = |(topic, _): &(&String, _)| {
            !topic.starts_with("pacer.") && !topic.starts_with("pacer/")
        };
        let postings = observer.postings().iter().filter(is_notice);
        Ok(Self {
            federation: observer.federation_name().into(),
            state: match observer.is_joined() {
                true => phase_name(observer.phase().unwrap_or(if plan.is_some() {
                    Phase::Preliminaries
                } else {
                    Phase::Running
                })),
                false => "ended",
            },
            logical_s: plan.map(|_| schedule.present as f64 / 1e9),
            step_s: plan.map(|plan| plan.step.as_secs_f64()),
            scale,
            waiting_for,
            outputs: summarize_arming(&federates),
            federates,
            hosts: hosts(observer),
            synchronization_points,
            postings: postings.map(|(topic, text)| (topic.clone(), text.clone())).collect(),
        })
    }
}

impl Row {
    fn of(observer: &Federate, member: &Member) -> Self {
        let pace = observer.plan().map(|_| observer.pace(member));
        let pace = pace.filter(|pace| pace.progress.wanted.is_some());
        let state = match (pace, member.is_regulating, member.is_constrained) {
            (Some(pace), ..) if pace.is_waiting() => "waiting",
            (Some(_), ..) => "computing",
            (None, true, true) => "time-managed",
            (None, true, false) => "regulating",
            (None, false, true) => "constrained",
            (None, false, false) => "joined",
        };
        Self {
            name: member.name.clone(),
            pid: member.process,
            host: observer.host_of(member).map(Into::into),
            handle: member.handle.0,
            state,
            logical_s: pace.map(|pace| pace.progress.granted as f64 / 1e9),
            earliest_stamp: observer.earliest_stamp_of(member),
            figures: observer.figures(member),
            bridge: Condition::of(observer, member),
        }
    }
}

fn summarize_arming(federates: &[Row]) -> Option<&'static str> {
    let armed = Vec::from_iter(federates.iter().filter_map(|row| row.bridge.as_ref()?.armed));
    match (armed.contains(&true), armed.contains(&false)) {
        (true, true) => Some("partly armed"),
        (true, false) => Some("armed"),
        (false, true) => Some("disarmed"),
        (false, false) => None,
    }
}

/// Each host's `pacer run` is a member, and all but the first keep their clock's offset in an annex.
fn hosts(observer: &Federate) -> Vec<HostReport> {
    let host = |member: &Member| {
        let name = observer.host_of(member)?;
        if member.federate_type != deputy::FEDERATE_TYPE {
            let is_first = member.role == pacer_rti::Role::Manager;
            return is_first.then(|| HostReport::new(name, Some((0, 0))));
        }
        let annex = observer.annex(member)?;
        let [offset, uncertainty] =
            annex.words().first_chunk()?.each_ref().map(|it| it.load(Relaxed));
        Some(HostReport::new(name, (uncertainty > 0).then_some((offset as i64, uncertainty))))
    };
    observer.members().filter_map(host).collect()
}

/// Those whom a rig needs in order to start, or who hold up a frame for more than a moment.
fn holding_up_the_rig(observer: &Federate, plan: &Plan) -> Vec<String> {
    if observer.phase() <= Some(Phase::Preliminaries) {
        let is_absent = |name: &&String| observer.members().all(|member| member.name != **name);
        return plan.federates.keys().filter(is_absent).cloned().collect();
    }
    let before = Vec::from_iter(observer.holders().iter().map(|member| member.handle));
    if !before.is_empty() {
        std::thread::sleep(MOMENT);
    }
    let still = observer.holders().into_iter().filter(|member| before.contains(&member.handle));
    still.map(|member| member.name.clone()).collect()
}

/// The regulators that are furthest behind, if there is a constrained federate beside them.
fn holding_back_time(observer: &Federate) -> Vec<String> {
    let members =
        Vec::from_iter(participants(observer).map(|it| (it, observer.earliest_stamp_of(it))));
    let stamps = members.iter().filter_map(|(_, stamp)| *stamp);
    let lowest = stamps.reduce(|one, other| if other < one { other } else { one });
    let (last, others): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|(_, stamp)| stamp.is_some() && *stamp == lowest);
    let is_awaited = others.iter().any(|(member, _)| member.is_constrained);
    last.iter().filter(|_| is_awaited).map(|(member, _)| member.name.clone()).collect()
}
