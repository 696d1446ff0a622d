use pacer_rt_clock::clock::{Reference, now_ns, sleep_until};
use pacer_rt_clock::realtime::{self, MASTER_PRIORITY, default_priority};
use std::thread;

#[test]
fn sleep_never_ends_early() {
    let deadline = now_ns() + 2_000_000;
    sleep_until(deadline);
    assert!(now_ns() >= deadline);
}

#[test]
fn tai_offset_leads_to_the_calendar() {
    let tai_s = (now_ns() as i64 + Reference::tai().offset_ns().unwrap()) / 1_000_000_000;
    let utc_s = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    assert!((tai_s - utc_s).abs() < 600);
}

#[test]
fn a_file_that_is_no_clock_is_refused() {
    let error = Reference::ptp("Cargo.toml").unwrap_err().to_string();
    assert!(error.contains("Cargo.toml") && error.contains("no clock device"), "{error}");
}

#[test]
fn faster_rates_get_higher_priorities() {
    let priorities = ["1ns", "1kHz", "120Hz", "60Hz", "100d"];
    let priorities = priorities.map(|step| default_priority(step.parse().unwrap()));
    assert!(priorities.is_sorted_by(|a, b| a > b), "{priorities:?}");
    assert!(priorities[0] < MASTER_PRIORITY && priorities[4] >= 1);
}

#[test]
fn fifo_is_not_inherited() {
    let test = || {
        if let Err(refused) = realtime::set_fifo(1) {
            assert!(!realtime::is_fifo());
            // Unlike `eprintln!`, this bypasses the output capture.
            let notice = format!("skipped fifo_is_not_inherited: {refused}\n");
            return std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
        }
        assert!(realtime::is_fifo());
        assert!(!thread::spawn(realtime::is_fifo).join().unwrap());
    };
    thread::spawn(test).join().unwrap();
}

#[test]
fn pinning_takes_only_a_cpu_that_exists() {
    let cpu = realtime::allowed_cpus()[0];
    assert!(realtime::pin(100_000).unwrap_err().to_string().contains("CPU 100000"));
    realtime::pin(cpu).unwrap();
    assert_eq!(realtime::allowed_cpus(), [cpu]);
}

#[test]
fn locking_memory_neither_fails_nor_populates_later_allocations() {
    if let Err(refused) = realtime::lock_memory() {
        assert!(refused.cause.contains("RLIMIT_MEMLOCK"), "{refused}");
    }
    let untouched = std::hint::black_box(Vec::<u8>::with_capacity(512 << 20));
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident_kb = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1);
    assert!(resident_kb.unwrap().parse::<usize>().unwrap() * 1024 < untouched.capacity() / 2);
}
