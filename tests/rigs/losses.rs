//! Deaths and hangs.

use crate::harness::{Rig, by_hand, eventually, federate, load, order, until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::control::{Command, Operator};
use pacer_rti::{Federate, FrameLoop};
use std::fs;

fn process_of(rig: &Federate, name: &str) -> Option<Pid> {
    let member = rig.members().find(|member| member.name == name && member.is_regulating)?;
    Some(Pid::from_raw(member.process as i32))
}

fn signal(operator: &mut Operator, name: &str, signal: Signal) -> Pid {
    let process = process_of(operator.federate(), name).unwrap();
    kill(process, signal).unwrap();
    process
}

/// Waits until the rig has gone a good way further.
fn goes_on(operator: &mut Operator) {
    let present = operator.federate().schedule().present;
    until(operator, "the rig goes on", |rig| rig.schedule().present > present + 100_000_000);
}

fn is_gone(process: Pid) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

fn trio(keys: &str) -> Rig {
    Rig::new(&format!("step = '5ms'{}{}{}", load("a", ""), load("b", keys), load("c", "")))
}

#[test]
fn the_others_go_on_after_a_kill_and_the_run_fails() {
    let rig = trio("");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    signal(&mut operator, "b", Signal::SIGKILL);
    goes_on(&mut operator);
    order(&mut operator, Command::Stop);
    let outcome = run.finish().exits(1).says("b was killed by SIGKILL");
    assert_eq!(
        ["a", "b", "c"].map(|name| outcome.federate(name)["lost"].clone()),
        [false, true, false]
    );
}

#[test]
fn a_loss_can_stop_the_rig() {
    let rig = trio("on_loss = 'stop'");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    signal(&mut operator, "b", Signal::SIGKILL);
    assert_eq!(run.finish().exits(1).says("error: b is lost").federate("a")["lost"], false);
}

#[test]
fn a_restarted_federate_rejoins_at_the_present() {
    let rig = trio("on_loss = 'restart'");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    for _ in 0..6 {
        let former = signal(&mut operator, "b", Signal::SIGKILL);
        until(&mut operator, "b is back", |rig| {
            process_of(rig, "b").is_some_and(|new| new != former)
        });
        goes_on(&mut operator);
    }
    order(&mut operator, Command::Stop);
    let outcome = run.finish().exits(1);
    assert_eq!(outcome.federate("b")["joins"], 7);
    let get_grant_count = |name| outcome.federate(name)["grants"].as_u64().unwrap();
    assert!(get_grant_count("b") < get_grant_count("a"));
    assert!(!outcome.stderr.contains("missing"), "{}", outcome.stderr);
}

#[test]
fn a_federate_that_keeps_failing_is_given_up() {
    let script = format!(
        "[ -e ran ] && exit 1; touch ran; exec {} load --class Probe --attribute Payload",
        crate::harness::PACER
    );
    let rig = Rig::new(&format!(
        "step = '5ms'{}",
        federate("b", &["sh", "-c", &script], "on_loss = 'restart'")
    ));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    signal(&mut operator, "b", Signal::SIGKILL);
    run.finish().exits(1).says("b has failed 5 times in a row");
}

#[test]
fn a_stopped_federate_is_named_and_resumes() {
    for scale in ["1.0", "'max'"] {
        let rig =
            Rig::new(&format!("step = '5ms'\nscale = {scale}{}{}", load("a", ""), load("b", "")));
        let (run, mut operator) = (rig.start(&[]), rig.operator());
        let process = signal(&mut operator, "b", Signal::SIGSTOP);
        run.wait_for("waiting for b\n");
        kill(process, Signal::SIGCONT).unwrap();
        goes_on(&mut operator);
        order(&mut operator, Command::Stop);
        run.finish().exits(0);
    }
}

#[test]
fn a_hung_federate_is_lost_after_its_timeout() {
    let rig = trio("timeout = '2s'");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let process = signal(&mut operator, "b", Signal::SIGSTOP);
    run.wait_for("b is lost: it held up the rig");
    goes_on(&mut operator);
    eventually("its process is killed", || is_gone(process));
    order(&mut operator, Command::Stop);
    assert_eq!(run.finish().exits(1).federate("a")["lost"], false);
}

#[test]
fn a_hung_federate_does_not_keep_the_rig_from_stopping() {
    let rig = trio("");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let process = signal(&mut operator, "b", Signal::SIGSTOP);
    run.wait_for("waiting for b");
    run.signal(Signal::SIGINT);
    run.finish().exits(0);
    assert!(is_gone(process));
}

#[test]
fn a_federate_that_is_not_critical_holds_nobody_up() {
    let rig = Rig::new(&format!(
        "step = '5ms'{}{}",
        load("a", ""),
        by_hand("display", "critical = false")
    ));
    let run = rig.start(&["--for", "200ms"]);
    let mut display = rig.join("display");
    FrameLoop::new(&mut display).unwrap().poll(&mut display).unwrap();
    assert_eq!(run.finish().exits(0).federate("a")["grants"], 40);
}

#[test]
fn nothing_outlives_a_killed_run_and_paced_federates_get_an_error() {
    let script = "setsid sleep 100 & echo $! $$ > ids.new; mv ids.new ids; trap '' TERM; $0 load --class Probe --attribute Payload; sleep 100";
    let child = federate("a", &["sh", "-c", script, crate::harness::PACER], "");
    let rig = Rig::new(&format!("step = '5ms'{child}"));
    let run = rig.start(&[]);
    rig.operator();
    run.signal(Signal::SIGKILL);
    run.wait_for("the time master is lost");
    for id in fs::read_to_string(rig.path("ids")).unwrap().split_whitespace() {
        eventually("the descendants are gone", || is_gone(Pid::from_raw(id.parse().unwrap())));
    }
    assert!(rig.leftovers().is_empty());
}

#[test]
fn a_run_starts_cleanly_after_every_process_was_killed() {
    let rig = trio("");
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let processes = ["a", "b", "c"].map(|name| signal(&mut operator, name, Signal::SIGSTOP));
    drop(operator);
    run.signal(Signal::SIGSTOP);
    processes.iter().for_each(|&process| kill(process, Signal::SIGKILL).unwrap());
    drop(run);
    eventually("all are gone", || processes.into_iter().all(is_gone));
    assert_eq!(rig.leftovers().len(), 1);

    let changed = |name| fs::read_to_string(rig.path(name)).unwrap().replace("Payload", "Cargo");
    ["rig.toml", "probe.xml"].into_iter().for_each(|name| rig.write(name, &changed(name)));
    assert_eq!(rig.run(&["--for", "50ms"]).exits(0).federate("a")["received"], 20);
    assert!(rig.leftovers().is_empty());
}

#[test]
fn shared_memory_stays_flat_while_federates_come_and_go() {
    use std::os::unix::fs::MetadataExt;
    let rig = Rig::new(&format!("step = '2ms'{}", load("a", "")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let mut visit = |guests: std::ops::Range<u32>| {
        for guest in guests {
            let mut guest = rig.join(&format!("guest{guest}"));
            FrameLoop::new(&mut guest).unwrap().next(&mut guest, |_, _| {}).unwrap();
        }
        goes_on(&mut operator);
        fs::metadata(&rig.leftovers()[0]).unwrap().blocks() * 512
    };
    let (early, late) = (visit(0..5), visit(5..45));
    assert!(late < early + (12 << 20), "{early} bytes grew to {late}");
    order(&mut operator, Command::Stop);
    assert_eq!(run.finish().exits(0).json()["federates"].as_array().unwrap().len(), 46);
}

#[test]
fn a_frame_that_is_never_finished_is_an_overrun() {
    let rig = trio("");
    let (run, mut operator) = (rig.start(&["--max-overruns", "0"]), rig.operator());
    signal(&mut operator, "b", Signal::SIGSTOP);
    run.wait_for("waiting for b");
    run.signal(Signal::SIGINT);
    assert!(run.finish().exits(1).federate("b")["overruns"].as_u64().unwrap() >= 1);
}

#[test]
fn a_save_says_for_whom_it_waits_and_resuming_gives_it_up() {
    let rig =
        Rig::new(&format!("step = '5ms'{}{}", load("a", ""), load("display", "critical = false")));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    let is_display =
        |member: &&pacer_rti::Member| member.name == "display" && member.is_constrained;
    until(&mut operator, "it is constrained", |rig| rig.members().any(|one| is_display(&one)));
    let display = operator.federate().members().find(is_display).unwrap().process;
    kill(Pid::from_raw(display as i32), Signal::SIGSTOP).unwrap();
    let save = rig.spawn(&["ctl", "test", "save", "stuck"]);
    run.wait_for("waiting for display");
    rig.pacer(&["ctl", "test", "resume"]).exits(0);
    assert!(save.finish().exits(1).stderr.contains("aborted"));
}

#[test]
fn a_save_from_another_clock_is_refused() {
    let rig = Rig::new(&format!("step = '5ms'{}", load("a", "")));
    for (step, verb, status) in [("5ms", "save", 0), ("5ms", "restore", 0), ("7ms", "restore", 1)] {
        let text = std::fs::read_to_string(rig.path("rig.toml")).unwrap();
        rig.write("rig.toml", &text.replace("5ms", step));
        let (run, _running) = (rig.start(&[]), rig.operator());
        let outcome = rig.pacer(&["ctl", "test", verb, "one"]).exits(status);
        assert_eq!(outcome.stderr.contains("step 5ms, and this rig has"), status == 1);
        run.signal(Signal::SIGINT);
        run.finish().exits(0);
    }
}
