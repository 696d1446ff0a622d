use super::*;
use crate::rig::Rig;
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use sha2::{Digest, Sha256};
use std::fs;
use std::path::Path;

fn start(folder: Option<&Path>) -> Recorder {
    let files = tempfile::tempdir().unwrap();
    let rig = "federation = { name = 'servo', fom = 'servo.xml' }\nclock.step = '1ms'";
    fs::write(files.path().join("rig.toml"), rig).unwrap();
    fs::write(files.path().join("servo.xml"), "<objectModel/>").unwrap();
    let rig = Rig::load(&files.path().join("rig.toml"), None).unwrap();
    let setup = Setup { files: hash_rig_files(&rig, None), ..Setup::of(&rig) };
    Recorder::start(setup, folder).unwrap()
}

fn federate(id: u64, name: &str, lateness: impl IntoIterator<Item = u64>) -> FederateProgress {
    let mut timing = Metrics::<pacer_rt_clock::histogram::Distribution>::default();
    lateness.into_iter().for_each(|ns| timing.lateness.record(ns));
    let grants = timing.lateness.count();
    FederateProgress { id, name: name.into(), critical: true, grants, timing, ..Default::default() }
}

fn after(seconds: u64, federates: Vec<FederateProgress>) -> Progress {
    let (logical_s, wall_s, scheduler) = (seconds as f64, seconds as f64, Scheduler::Fifo);
    let totals =
        Totals { steps: seconds * 1000, logical_s, wall_s, scheduler, ..Totals::default() };
    Progress { totals, federates }
}

fn overrun(step: u64, culprit: &str, late_ns: u64) -> Overrun {
    let (logical_s, wall_s) = (step as f64 / 1000.0, step as f64 / 1000.0);
    Overrun { step, logical_s, wall_s, late_ns, culprit: culprit.into(), slipped: false }
}

fn limits(lateness: &[&str], max_overruns: Option<u64>) -> Limits {
    Limits { max_lateness: lateness.iter().map(|one| one.parse().unwrap()).collect(), max_overruns }
}

fn finish(recorder: Recorder) -> Report {
    recorder.finish(Ending::Completed, &Limits::default())
}

#[test]
fn json_has_the_promised_keys() {
    let mut recorder = start(None);
    recorder.sample(after(1, vec![federate(1, "plant", 1..=200)]));
    let json = serde_json::to_value(finish(recorder)).unwrap();
    for (key, expected) in [
        ("/steps", "1000"),
        ("/overruns", "0"),
        ("/slips", "0"),
        ("/logical_s", "1.0"),
        ("/wall_s", "1.0"),
        ("/scheduler", "\"fifo\""),
        ("/federates/0/name", "\"plant\""),
        ("/federates/0/grants", "200"),
        ("/federates/0/sent", "0"),
        ("/federates/0/received", "0"),
        ("/federates/0/lost", "false"),
        ("/federates/0/lateness_ns/p50", "100"),
        ("/federates/0/lateness_ns/p99", "198"),
        ("/federates/0/lateness_ns/p999", "200"),
        ("/federates/0/lateness_ns/max", "200"),
        ("/files/1/sha256", "\"4e96667e30e366fd5a25046b631e6afa19743d63b87f588ab2d969f4029ba235\""),
    ] {
        assert_eq!(json.pointer(key).unwrap().to_string(), expected, "{key}");
    }
}

#[test]
fn a_dbc_file_is_hashed_once() {
    let directory = tempfile::tempdir().unwrap();
    let format_bridge = |name: &str| {
        format!(
            "[[bridge]]\nname = '{name}'\nkind = 'can'\ninterface = '{name}'\ndbc = './bus.dbc'\n\
         input = [{{ signal = 'Servo/{name}/Angle', field = 'Status.Angle' }}]\n"
        )
    };
    let head = "federation = { name = 'servo', fom = 'servo.xml' }\nclock.step = '1ms'\n";
    let dbc = "BO_ 1 Status: 8 ECU\n SG_ Angle : 0|8@1+ (1,0) [0|255] \"\" PC\n";
    let rig_path = directory.path().join("rig.toml");
    fs::write(&rig_path, [head, &format_bridge("left"), &format_bridge("right")].concat()).unwrap();
    fs::write(directory.path().join("bus.dbc"), dbc).unwrap();
    let fom = concat!(env!("CARGO_MANIFEST_DIR"), "/../configs/servo.xml");
    fs::copy(fom, directory.path().join("servo.xml")).unwrap();
    let mut files = hash_rig_files(&Rig::load(&rig_path, None).unwrap(), None);
    files.retain(|file| file.path.ends_with("bus.dbc"));
    let expected_hash = hex::encode(Sha256::digest(dbc));
    assert_eq!(Vec::from_iter(files.into_iter().map(|file| file.sha256)), [Some(expected_hash)]);
}

#[test]
fn a_restarted_federate_keeps_its_samples_and_fails_the_run() {
    let mut recorder = start(None);
    let lost = federate(1, "plant", [10, 987_654]);
    recorder.lose("plant");
    recorder.sample(after(1, vec![federate(1, "plant", [10])]));
    recorder.sample(after(2, vec![lost, federate(2, "plant", [30])]));
    recorder.sample(after(3, vec![federate(2, "plant", [30, 40])]));
    let report = finish(recorder);
    let [plant] = &report.federates[..] else { panic!("{report}") };
    let lateness = &plant.timing.lateness;
    assert_eq!((plant.joins, plant.grants, lateness.count, lateness.max), (2, 4, 4, 987_654));
    assert_eq!(lateness.curve.last(), Some(&987_654));
    assert_eq!(report.failures(), ["federate plant was lost"]);
}

#[test]
fn skipped_frames_are_shown_and_are_no_failure() {
    let mut recorder = start(None);
    for (seconds, skipped_frames) in [(1, 3), (2, 7)] {
        let display =
            FederateProgress { critical: false, skipped_frames, ..federate(1, "display", [1]) };
        recorder.sample(after(seconds, vec![display]));
    }
    let summary = finish(recorder).to_string();
    assert!(
        summary.starts_with("Passed") && summary.contains("display (7 frames skipped"),
        "{summary}"
    );
}

#[test]
fn a_warm_up_is_left_out_and_stated() {
    let mut recorder = start(None);
    recorder.sample(after(1, vec![federate(1, "plant", [5_000_000])]));
    recorder.end_warm_up();
    recorder.sample(after(2, vec![federate(1, "plant", [5_000_000, 70])]));
    let report = finish(recorder);
    let plant = &report.federates[0];
    assert_eq!((plant.timing.lateness.max, plant.warm_up_max_ns), (70, 5_000_000));
    assert!(report.to_string().contains("warm-up of 1.000 s"));
}

#[test]
fn limits_judge_the_worst_critical_federate() {
    let mut recorder = start(None);
    let display = FederateProgress { critical: false, ..federate(3, "display", [9_000_000]) };
    let mut progress = after(1, vec![federate(1, "a", [100]), federate(2, "b", 1..=200), display]);
    progress.totals.overruns = 2;
    recorder.sample(progress);
    let mut report = recorder.finish(Ending::Stopped, &limits(&["p99=198ns", "max=1us"], Some(2)));
    assert!(report.outcome().is_ok());
    report.judge(&limits(&["p99.9=199ns"], Some(1)));
    let missed =
        ["--max-lateness p99.9=199ns missed: 200 ns for b", "--max-overruns 1 missed: 2 of 1,000"];
    assert_eq!(report.failures(), missed);
}

#[test]
fn a_lateness_limit_is_not_met_by_measuring_nothing() {
    assert!(start(None).finish(Ending::Completed, &limits(&["p99=1s"], None)).outcome().is_err());
}

#[test]
fn days_of_overruns_and_visitors_take_bounded_room() {
    let mut recorder = start(None);
    let steps = (0..50_000).map(|n| n * 5000).chain(300_000_000..300_000_007);
    steps.for_each(|step| recorder.overrun(overrun(step, ["a", "b"][step as usize % 3 % 2], step)));
    (0..600).for_each(|id| recorder.sample(after(id, vec![federate(id, &id.to_string(), [1])])));
    let report = finish(recorder);
    let log = &report.overrun_log;
    assert!(log.timeline.len() <= 1024 && log.worst_overruns.len() == 20);
    assert_eq!(log.timeline.iter().map(|mark| mark.overruns).sum::<u64>(), 50_007);
    assert_eq!((log.longest_overrun_run, log.worst_overruns[0].step), (7, 300_000_006));
    assert_eq!(report.federates.len(), recorder::MAX_NAMES + 1);
    assert_eq!(report.federates.iter().map(|one| one.grants).sum::<u64>(), 600);
}

#[test]
fn a_killed_run_leaves_its_intervals_and_a_report_that_says_so() {
    use base64::prelude::*;
    let folder = tempfile::tempdir().unwrap();
    let mut recorder = start(Some(folder.path()));
    recorder.sample(after(1, vec![federate(1, "plant", [10, 20])]));
    recorder.sample(after(3, vec![federate(1, "plant", [10, 20, 30])]));
    recorder.flush_files();
    drop(recorder);

    let log = fs::read(folder.path().join("plant.lateness.hlog")).unwrap();
    let intervals = IntervalLogIterator::new(&log).filter_map(|entry| {
        let LogEntry::Interval(interval) = entry.unwrap() else { return None };
        let bytes = BASE64_STANDARD.decode(interval.encoded_histogram()).unwrap();
        let histogram = Deserializer::new().deserialize::<u64, _>(&mut &bytes[..]).unwrap();
        let (start, length) = (interval.start_timestamp().as_secs(), interval.duration().as_secs());
        Some((start, length, histogram.len(), histogram.max()))
    });
    assert_eq!(Vec::from_iter(intervals), [(0, 1, 2, 20), (1, 2, 1, 30)]);

    let args = Args { folder: folder.path().into(), limits: Limits::default() };
    assert!(run(&args, false).unwrap_err().to_string().contains("killed"));
    assert!(fs::read_to_string(folder.path().join("report.html")).unwrap().contains("plant"));
}

#[test]
fn a_second_run_waits_its_turn_and_keeps_the_first_report() {
    let folder = tempfile::tempdir().unwrap();
    let mut recorder = start(Some(folder.path()));
    recorder.sample(after(1, vec![federate(1, "plant", [10])]));
    let setup = finish(start(None)).setup;
    assert!(Recorder::start(setup, Some(folder.path())).is_err());
    let first = finish(recorder);
    finish(start(Some(folder.path())));
    assert_eq!(folder::read(&folder.path().join("earlier-1")).unwrap(), first);
    assert!(!folder.path().join("plant.lateness.hlog").exists());
}

#[test]
fn a_failing_disk_costs_the_folder_but_not_the_figures() {
    let folder = tempfile::tempdir().unwrap();
    let mut recorder = start(Some(folder.path()));
    drop(folder);
    recorder.sample(after(1, vec![federate(1, "plant", [10])]));
    let report = finish(recorder);
    assert_eq!(report.federates[0].timing.lateness.max, 10);
    assert!(report.failures()[0].contains("incomplete"));
}

#[test]
fn another_format_is_refused_by_version() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("report.json"), r#"{"format": 7}"#).unwrap();
    assert!(folder::read(folder.path()).unwrap_err().0.contains("format 7"));
}

#[test]
fn names_stay_text_in_the_page_the_terminal_and_paths() {
    let folder = tempfile::tempdir().unwrap();
    let name = "../<script>\x1b[2J";
    let mut recorder = start(Some(folder.path()));
    recorder.overrun(overrun(1, name, 5));
    recorder.notice(name.into());
    recorder.sample(after(1, vec![federate(1, name, [10])]));
    let report = recorder.finish(Ending::Failed(name.into()), &limits(&["max=1ns"], None));
    assert!(!format!("{report}{}", report.outcome().unwrap_err()).contains('\x1b'));
    assert!(!fs::read_to_string(folder.path().join("report.html")).unwrap().contains("<script"));
    assert!(folder.path().join("____script___2J~0.lateness.hlog").exists());
}

/// With `PACER_TEST_REPORT=FOLDER`, this keeps the page to look at.
#[test]
fn the_page_of_a_troubled_minute_has_every_plot() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("PACER_TEST_REPORT").map_or(scratch.path().into(), PathBuf::from);
    let mut recorder = start(Some(&folder));
    let names = ["plant", "controller", "drive"];
    let mut progress = after(0, (0..3).map(|n| federate(n, names[n as usize], [])).collect());
    for step in 1..=60_000_u64 {
        for one in &mut progress.federates {
            let draw = ((step + one.id * 7919).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44) + 1;
            let tail = (f64::from(1 << 20) / draw as f64).powf(0.7);
            let lateness = (150.0 * (one.id + 1) as f64 * tail) as u64;
            let compute = 50_000 * (3 - one.id) + (4000.0 * tail) as u64;
            let margin = 1_000_000_u64.saturating_sub(lateness + compute);
            let samples = [lateness, compute, margin + lateness, margin];
            one.timing.each_mut().into_iter().zip(samples).for_each(|(to, ns)| to.record(ns));
            one.grants = step;
            if margin == 0 {
                let late = overrun(step, &one.name, lateness + compute - 1_000_000);
                let slipped = late.late_ns > 5_000_000;
                progress.totals.overruns += 1;
                progress.totals.slips += u64::from(slipped);
                recorder.overrun(Overrun { slipped, ..late });
            }
        }
        if step % 10_000 == 0 {
            let Totals { overruns, slips, .. } = progress.totals;
            progress.totals = Totals { overruns, slips, ..after(step / 1000, vec![]).totals };
            recorder.sample(progress.clone());
        }
    }
    let report = recorder.finish(Ending::Completed, &limits(&["p99=50us"], Some(0)));
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    assert_eq!(page.matches("<svg").count(), 5);
    assert!(page.contains("--max-overruns 0 missed") && page.contains(&report.host.kernel));
}
