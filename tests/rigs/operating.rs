//! `pacer ctl`, and the sources of the clock.

use crate::harness::{PATIENCE, Rig, by_hand, load, order, until};
use pacer_rti::control::Command;
use pacer_rti::{Callback, FrameLoop, Next, Phase};
use std::time::Duration;

fn ctl(rig: &Rig, words: &[&str]) -> String {
    rig.pacer(&[&["ctl", "test"], words].concat()).exits(0).stdout
}

/// The milliseconds in an answer such as `frozen at 0.015000 s`.
fn time_in(answer: &str) -> u64 {
    (answer.split_whitespace().nth_back(1).unwrap().parse::<f64>().unwrap() * 1e3).round() as u64
}

#[test]
fn a_rig_is_frozen_stepped_saved_restored_scaled_and_stopped() {
    let rig = Rig::new(&format!("step = '5ms'{}{}", load("a", ""), load("b", "step = '60Hz'")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let frozen = time_in(&ctl(&rig, &["freeze"]));
    assert_eq!(time_in(&ctl(&rig, &["step", "3"])), frozen + 15);
    assert_eq!(time_in(&ctl(&rig, &["save", "one"])), frozen + 15);
    assert_eq!(time_in(&ctl(&rig, &["step", "20"])), frozen + 115);
    rig.pacer(&["ctl", "test", "restore", "two"]).exits(1).says("cannot restore \"two\"");
    assert_eq!(time_in(&ctl(&rig, &["restore", "one"])), frozen + 15);
    assert_eq!(time_in(&ctl(&rig, &["step"])), frozen + 20);
    rig.pacer(&["ctl", "test", "scale", "0"]).exits(2);
    for words in [&["scale", "max"][..], &["resume"], &["save", "two"], &["restore", "one"]] {
        ctl(&rig, words);
    }
    until(&mut operator, "it runs again", |rig| {
        rig.phase() == Some(Phase::Running) && rig.schedule().present > 10_000_000_000
    });
    ctl(&rig, &["stop"]);
    run.finish().exits(0);
    rig.pacer(&["ctl", "test", "freeze"]).exits(2).says("\"test\"");
}

#[test]
fn a_restore_to_beyond_the_end_fails_the_run() {
    let rig = Rig::new(&format!("step = '500ms'{}", load("a", "")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    ctl(&rig, &["scale", "max"]);
    until(&mut operator, "it is late", |rig| rig.schedule().present > 400_000_000_000);
    for words in [&["save", "late"][..], &["stop"]] {
        ctl(&rig, words);
    }
    run.finish().exits(0);
    drop(operator);
    let (run, _operator) = (rig.start(&["--for", "5min"]), rig.operator());
    rig.pacer(&["ctl", "test", "restore", "late"]);
    run.finish().exits(1).says("which is beyond --for");
}

#[test]
fn each_tick_releases_one_frame() {
    let rig = Rig::new(&format!("step = '1ms'\nsource = 'ticks'{}", load("a", "")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    run.wait_for("waiting for a tick");
    let ticker = operator.federate().ticker();
    for frame in 1..=5 {
        ticker.tick();
        until(&mut operator, "the frame begins", |rig| rig.schedule().present == frame * 1_000_000);
    }
    order(&mut operator, Command::Stop);
    assert_eq!(run.finish().exits(0).federate("a")["grants"], 5);
}

#[test]
fn frames_by_tai_fall_on_its_whole_steps() {
    let rig = Rig::new(&format!("step = '100ms'\nsource = 'tai'{}", load("a", "")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let start = operator.federate().schedule().tie.instant(0);
    let shown = start as i64 + pacer_rt_clock::clock::Reference::tai().offset_ns().unwrap();
    assert!((shown + 1_000_000) % 100_000_000 < 2_000_000, "{shown}");
    order(&mut operator, Command::Stop);
    run.finish().exits(0);
}

#[test]
fn an_observed_rig_is_measured_and_not_paced() {
    let rig = Rig::new(&format!("step = '1h'\nmode = 'observe'{}", load("a", "")));
    assert_eq!(rig.run(&["--for", "20h"]).exits(0).federate("a")["lateness_ns"]["count"], 20);
}

#[test]
fn a_standstill_at_a_pause_point_is_a_freeze_and_no_hang() {
    let me = by_hand("me", "timeout = '2s'");
    let rig = Rig::new(&format!("step = '10ms'\npause_on = ['mtr_freeze']{me}"));
    let run = rig.start(&["--for", "100ms"]);
    let mut me = rig.join("me");
    let mut frames = FrameLoop::new(&mut me).unwrap();
    frames.next(&mut me, |_, _| {}).unwrap();
    me.register_federation_synchronization_point("mtr_freeze", &[], &[]).unwrap();
    me.synchronization_point_achieved("mtr_freeze", true).unwrap();
    while me.phase() != Some(Phase::Frozen) {
        assert!(me.evoke_callback(PATIENCE, |_, _: Callback<'_>| {}).unwrap());
    }
    std::thread::sleep(Duration::from_millis(2500));
    while frames.next_within(&mut me, PATIENCE, |_, _| {}).unwrap() != Next::Ended {}
    drop(me);
    let outcome = run.finish().exits(0);
    assert_eq!(outcome.json()["steps"], 10);
    assert!(outcome.federate("me")["lateness_ns"]["max"].as_u64().unwrap() < 2_500_000_000);
}
