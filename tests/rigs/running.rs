//! `pacer run` from start to end.

use crate::harness::{PATIENCE, Rig, by_hand, federate, load, load_with, order};
use nix::sys::signal::Signal;
use pacer_rt_clock::clock::now_ns;
use pacer_rti::control::Command;
use pacer_rti::{Callback, FrameLoop, Phase, Services};
use std::time::Duration;

#[test]
fn a_rig_runs_for_its_time_and_every_update_arrives() {
    let [a, b] = ["a", "b"].map(|name| load_with(name, &["--objects", "3"], ""));
    let rig = Rig::new(&format!("step = '10ms'{a}{b}"));
    let outcome = rig.run(&["--for", "300ms"]).exits(0);
    assert_eq!(outcome.json()["steps"], 30);
    assert_eq!(outcome.json()["logical_s"], 0.3);
    assert!(outcome.json()["wall_s"].as_f64().unwrap() >= 0.3);
    for federate in ["a", "b"].map(|name| outcome.federate(name)) {
        assert_eq!([&federate["grants"], &federate["sent"], &federate["received"]], [30, 90, 90]);
        assert_eq!(federate["lost"], false);
    }
    assert!(rig.leftovers().is_empty());
}

#[test]
fn no_grant_comes_before_its_instant_for_a_federate_that_knows_only_hla() {
    let rig =
        Rig::new(&format!("step = '10ms'\nscale = 2.0{}{}", load("a", ""), by_hand("plain", "")));
    let run = rig.start(&["--for", "400ms"]);
    let mut plain = rig.join("plain");
    plain.enable_time_constrained().unwrap();
    let (mut grants, mut ending) = (Vec::new(), None);
    while ending.is_none() {
        let handler = |services: &mut Services, callback: Callback<'_>| match callback {
            Callback::TimeConstrainedEnabled(time) | Callback::TimeAdvanceGrant(time) => {
                grants.push((time.as_i64() as u64, now_ns()));
                services.time_advance_request(time.as_i64() + 10_000).unwrap();
            }
            Callback::ConnectionLost { reason } => ending = Some(reason),
            _ => {}
        };
        assert!(plain.evoke_callback(PATIENCE, handler).unwrap());
    }
    // The clock starts only after the first request, and a slip makes no deadline earlier.
    assert!(grants.iter().all(|(time, wall)| wall - grants[0].1 >= time * 1000 / 2), "{grants:?}");
    assert_eq!((grants.len(), ending.unwrap().as_str()), (41, "the rig has stopped"));
    assert_eq!(run.finish().exits(0).federate("plain")["lost"], false);
}

#[test]
fn a_frame_loop_hears_of_every_phase_and_may_take_its_time_at_the_end() {
    let rig = Rig::new(&format!("step = '10ms'{}", by_hand("me", "")));
    let run = rig.start(&["--for", "50ms"]);
    let mut me = rig.join("me");
    let (mut frames, mut phases) = (FrameLoop::new(&mut me).unwrap(), Vec::new());
    let mut hear = |_: &mut Services, callback: Callback<'_>| {
        if let Callback::PhaseChanged(phase) = callback {
            phases.push(phase);
        }
    };
    while frames.next(&mut me, &mut hear).unwrap().is_some() {}
    me.evoke_multiple_callbacks(Duration::from_millis(1500), PATIENCE, hear).unwrap();
    assert!(
        phases.ends_with(&[Phase::Populating, Phase::Running, Phase::PostProcessing]),
        "{phases:?}"
    );
    assert!(me.is_joined());
    drop(me);
    run.finish().exits(0);
}

#[test]
fn mixed_rates_and_a_slow_display_get_all_their_frames_from_a_late_start() {
    let federates = [
        load("fast", ""),
        load("mid", "step = '120Hz'"),
        load("slow", "step = '60Hz'"),
        load("display", "step = '50ms'\ncritical = false"),
    ];
    for time in ["integer64", "float64"] {
        let rig = Rig::with_file(&format!(
            "[federation]\nname = 'test'\nfom = 'probe.xml'\ntime = '{time}'\n\
             [clock]\nrealtime = 'off'\nstep = '1ms'\nstart = '1600000000s'{}",
            federates.concat()
        ));
        let outcome = rig.run(&["--for", "500ms"]).exits(0);
        let grants = ["fast", "mid", "slow"].map(|name| outcome.federate(name)["grants"].clone());
        assert_eq!(grants, [500, 60, 30], "{time}");
    }
}

#[test]
fn a_signal_ends_the_run_in_good_order() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let rig = Rig::new(&format!("step = '5ms'{}{}", load("a", ""), load("b", "")));
        let run = rig.start(&[]);
        rig.operator();
        run.signal(signal);
        assert_eq!(run.finish().exits(0).json()["ending"], "stopped");
        assert!(rig.leftovers().is_empty());
    }
}

#[test]
fn a_child_that_never_gets_going_is_named() {
    for (command, cause) in [
        (&["true"][..], "x exited with status 0 before it joined"),
        (&["sh", "-c", "echo noise; exit 3"], "x exited with status 3 before it joined"),
        (
            &["pacer", "load", "--class", "Prob", "--attribute", "Payload"],
            "x is lost: it exited with status 2",
        ),
    ] {
        let rig = Rig::new(&format!("step = '5ms'{}{}", load("a", ""), federate("x", command, "")));
        assert!(rig.run(&[]).exits(1).says(cause).json()["ending"]["failed"].is_string());
    }
    let rig = Rig::new(&format!(
        "step = '5ms'{}",
        federate("x", &["sleep", "100"], "join_timeout = '1s'")
    ));
    rig.run(&[]).exits(1).says("waiting for x to join").says("x did not join within 1");
}

#[test]
fn a_federate_that_never_advances_is_named() {
    let rig = Rig::new(&format!("step = '5ms'{}", by_hand("idle", "join_timeout = '5s'")));
    let run = rig.start(&[]);
    let _idle = rig.join("idle");
    run.finish().exits(1).says("idle did not ask for a time advance within 5");
}

#[test]
fn a_bad_file_or_call_starts_nothing() {
    let child = federate("x", &["touch", "started"], "");
    for (clock, arguments, cause) in [
        ("step = '5ms'\nscael = 2", &[][..], "rig.toml:7"),
        ("step = '5ms'", &["--for", "1ms"], "shorter than one step"),
        ("step = '5ms'", &["--report", "rig.toml"], "cannot write a report"),
    ] {
        let rig = Rig::new(&format!("{clock}{child}"));
        rig.run(arguments).exits(2).says(cause);
        assert!(!rig.path("started").exists() && rig.leftovers().is_empty());
    }
}

#[test]
fn a_second_run_of_a_rig_is_refused_and_leaves_the_first_alone() {
    let rig = Rig::new(&format!("step = '5ms'{}", load("a", "")));
    let run = rig.start(&[]);
    let mut operator = rig.operator();
    rig.run(&[]).exits(1).says("still joined");
    order(&mut operator, Command::Stop);
    run.finish().exits(0);
}

#[test]
fn overruns_have_their_culprit_and_limits_set_the_exit_status() {
    let federates = load("quick", "") + &load_with("slow", &["--work", "30ms"], "");
    let rig = Rig::new(&format!("step = '10ms'\non_overrun = 'slip'{federates}"));
    let outcome = rig.run(&["--for", "200ms", "--report", "out", "--max-overruns", "0"]);
    let outcome = outcome.exits(1).says("--max-overruns 0 missed");
    assert!(outcome.federate("slow")["overruns"].as_u64() > Some(0));
    assert!(outcome.json()["slips"].as_u64() > Some(0));
    assert!(rig.path("out/report.html").exists() && rig.path("out/slow.lateness.hlog").exists());
    rig.pacer(&["report", "out", "--max-overruns", "20"]).exits(0);
    rig.run(&["--for", "50ms", "--max-lateness", "p50=1us"]).exits(1).says("p50=1us missed");
    Rig::new(&format!("step = '10ms'\non_overrun = 'stop'{federates}"))
        .run(&[])
        .exits(1)
        .says("overran step");
}

#[test]
fn an_overrun_while_pacer_run_was_stopped_is_its_own() {
    use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
    let rig = Rig::new(&format!("step = '500ms'{}", load("a", "")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    run.signal(SIGSTOP);
    std::thread::sleep(std::time::Duration::from_secs(4));
    run.signal(SIGCONT);
    let present = operator.federate().schedule().horizon;
    crate::harness::until(&mut operator, "it goes on", |rig| {
        rig.schedule().present > present + 1_000_000_000
    });
    order(&mut operator, Command::Stop);
    let report = run.finish().exits(0).json();
    assert_eq!(report["worst_overruns"][0]["culprit"], "pacer");
    assert_eq!(report["federates"].as_array().unwrap().len(), 1);
}

#[test]
fn load_fails_when_a_promised_update_is_missing() {
    let rig =
        Rig::new(&format!("step = '10ms'{}{}", load("a", "on_loss = 'stop'"), by_hand("me", "")));
    let run = rig.start(&[]);
    let mut me = rig.join("me");
    let class = me.get_object_class_handle("Probe").unwrap();
    let payload = me.get_attribute_handle(class, "Payload").unwrap();
    me.publish_object_class_attributes(class, &[payload]).unwrap();
    let object = me.register_object_instance(class).unwrap();
    let next = me.time_type().stamp(20_000.into()).unwrap().0;
    let tag = [&b"load"[..], &1_u32.to_be_bytes(), &next.to_be_bytes()].concat();
    let mut frames = FrameLoop::new(&mut me).unwrap();
    let first = frames.next(&mut me, |_, _| {}).unwrap().unwrap();
    me.update_attribute_values(object, [(payload, [0; 4])], &tag, Some(first.next_time)).unwrap();
    while frames.next(&mut me, |_, _| {}).unwrap().is_some() {}
    drop(me);
    run.finish().exits(1).says("updates from \"me\" are missing at the grant of time 20000");
}

#[test]
fn the_starter_runs_and_overwrites_nothing() {
    let rig = Rig::new("");
    rig.pacer(&["init"]).exits(2).says("exists");
    assert!(!rig.path("servo.xml").exists());
    rig.pacer(&["init", "my rig"]).exits(0);
    let outcome = rig.pacer(&["run", "my rig/rig.toml", "--for", "100ms", "--json"]).exits(0);
    assert_eq!(outcome.federate("controller")["received"], 10);
}

#[test]
fn the_countries_of_hello_world_hear_of_each_other() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../configs/hello-world.toml");
    let outcome = Rig::new("").pacer(&["run", file, "--for", "300ms"]).exits(0);
    let news = "year  1: Atlantis has 1010 people, and hears of Lemuria 510, Thule 2010";
    assert!(outcome.stdout.contains(news), "{outcome:?}");
}

#[test]
fn what_could_never_work_is_refused_with_its_cause() {
    let rig = Rig::new(&format!("step = '1ms'{}", load("pacer", "")));
    rig.run(&[]).exits(2).says("rig.toml:8").says("choose another");
    let rig = Rig::new(&format!("step = '1ms'{}", load("a", "")));
    rig.run(&["--for", "5ms", "--warm-up", "1s"]).exits(2).says("--warm-up");
    let text = std::fs::read_to_string(rig.path("rig.toml")).unwrap();
    rig.write("long.toml", &text.replace("'test'", &format!("'{}'", "é".repeat(50))));
    rig.pacer(&["check", "long.toml"]).exits(2).says("long.toml:2").says("too long");
    rig.write("probe.xml", "<objectModel>\n<objects></object>");
    rig.run(&[]).exits(2).says("probe.xml:2").says("</objects>");
}
