use pacer_rt_clock::units::{Period, Scale, format_ns, parse_duration};
use std::time::Duration;

fn period(text: &str) -> Period {
    text.parse().unwrap()
}

#[test]
fn spellings_of_one_period_are_equal() {
    for text in ["250us", "250µs", "250μs", "0.25 ms", " 4kHz ", "4000 hz", "2.5e-4s", "1/4000s"]
    {
        assert_eq!(period(text), Period::new(250_000, 1).unwrap(), "{text}");
    }
}

#[test]
fn frames_at_a_rate_do_not_drift() {
    let step = period("120Hz");
    assert_eq!([1, 2, 3].map(|n| step.frame_ns(n)), [8_333_333, 16_666_667, 25_000_000]);
    assert_eq!(step.frame_ns(120 * 86_400 * 365), 86_400 * 365 * 1_000_000_000);
    assert_eq!(period("59.94Hz").frame_ns(5994), 100_000_000_000);
    assert_eq!(step.frame_ns(u64::MAX), u64::MAX);
}

#[test]
fn periods_print_exactly() {
    for text in ["1ms", "250us", "1.5s", "120Hz", "59.94Hz", "60000/1001Hz", "0.5ns"] {
        assert_eq!(period(text).to_string(), text);
    }
    for (ns, parts) in [(u64::MAX, 1), (1, u64::MAX), (u64::MAX, u64::MAX - 1), (7, 3)] {
        let odd = Period::new(ns, parts).unwrap();
        assert_eq!(period(&odd.to_string()), odd);
    }
}

#[test]
fn bad_periods_name_the_cause() {
    for (text, cause) in [
        ("1", "needs a unit"),
        ("1 mHz", "needs a unit"),
        ("50m", "write \"50ms\" or \"50min\""),
        ("0ms", "more than zero"),
        ("0Hz", "more than zero"),
        ("-1ms", "not negative"),
        ("0,5ms", "like 250 or 0.5"),
        ("1e99s", "too large"),
    ] {
        let error = text.parse::<Period>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn durations_are_exact_and_may_be_zero() {
    assert_eq!(parse_duration("0"), Ok(Duration::ZERO));
    assert_eq!(parse_duration("0s"), Ok(Duration::ZERO));
    assert_eq!(parse_duration("30min"), Ok(Duration::from_secs(1800)));
    assert_eq!(parse_duration("1600000000.001s"), Ok(Duration::new(1_600_000_000, 1_000_000)));
    assert!(parse_duration("1.5 m").is_err());
    assert!(parse_duration("5Hz").is_err());
}

#[test]
fn scale_is_a_bounded_number_or_max() {
    let read = |json| serde_json::from_str::<Scale>(json).ok();
    assert_eq!(read("2"), Some(Scale::Real(2.0)));
    assert_eq!(read("\"0.5x\""), Some(Scale::Real(0.5)));
    assert_eq!(read("\"max\""), Some(Scale::Unpaced));
    assert_eq!([read("0"), read("1001"), read("\"nan\"")], [None; 3]);
}

#[test]
fn nanoseconds_show_three_digits() {
    let shown = [870, 12_340, 999_499, 999_500, 9_996_000, 75_000_000_000].map(format_ns);
    assert_eq!(shown, ["870 ns", "12.3 µs", "999 µs", "1.00 ms", "10.0 ms", "75.0 s"]);
}
