use crate::pacer;
use serde_json::Value;

fn figures(arguments: &str) -> Value {
    let output = pacer(&Vec::from_iter(format!("bench --json {arguments}").split(' ')));
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn every_scenario_delivers_updates_of_several_objects_and_attributes_intact() {
    for (scenario, key) in [
        ("pingpong --count 20 --federates 3 --wait poll", "one_way_p50_ns"),
        ("pingpong --count 20 --order timestamp", "one_way_p99_ns"),
        ("throughput --count 250 --subscribers 2", "updates_per_s"),
        ("throughput --count 250 --order timestamp", "updates_per_s"),
        ("pingpong --for 1ms", "one_way_mean_ns"),
        ("throughput --for 1ms --subscribers 2", "updates_per_s"),
        ("throughput --for 1ms --order timestamp", "updates_per_s"),
        ("lockstep --for 1ms --federates 3", "first_step_ns"),
        ("fanout --count 2 --subscribers 3", "wake_up_p50_ns"),
        ("lockstep --count 20 --federates 3", "steps_per_s"),
    ] {
        let found = figures(&format!("{scenario} --objects 7 --attributes 3 --bytes 71 --whole"));
        assert!(found[key].is_u64(), "{scenario}: {found}");
    }
}

#[test]
fn more_loaned_values_than_buffers_arrive_intact() {
    let found = figures("throughput --loan --count 30 --bytes 70001 --whole --subscribers 2");
    assert!(found["updates_per_s"].is_u64(), "{found}");
}

#[test]
fn late_frames_are_counted_from_every_sample() {
    let found = figures("paced --count 20 --objects 3 --step 5ms");
    let histogram: Vec<(u64, u64)> =
        serde_json::from_value(found["lateness_histogram"].clone()).unwrap();
    let above = |limit| histogram.iter().filter(|it| it.0 >= limit).map(|it| it.1).sum::<u64>();
    let [frames, late] = ["frames", "late_frames"].map(|key| found[key].as_u64().unwrap());
    assert_eq!(above(0), 2 * frames, "both federates' grants are in it");
    assert!(frames >= 20 && 2 * late >= above(5_000_001));
}

#[test]
fn an_option_that_a_scenario_cannot_follow_is_refused() {
    for [scenario, option] in
        [["lockstep", "--order=receive"], ["paced", "--wait=poll"], ["fanout", "--loan"]]
    {
        assert_eq!(pacer(&["bench", scenario, option]).status.code(), Some(2));
    }
}
