use crate::support::{MS, bridge, compile};
use pacer_hil_bridges::{PathEnd, Signal};

const UDP: &str = "kind = 'udp'\nlisten = '127.0.0.1:9100'\nsend_to = '127.0.0.1:9101'\n";
const INPUT: &str = "input = [{ signal = 'S/a/X', at = 0, type = 'u16' }]\n";

/// The mistake must be reported at the `^` in `keys`.
#[track_caller]
fn refused(keys: &str, words: &str) {
    let marked = format!("[[bridge]]\nname = 'b'\n{keys}");
    let error = compile(&marked.replace('^', "")).unwrap_err();
    assert!(error.message.contains(words), "{error}");
    assert_eq!(Some(error.span.start), marked.find('^'), "{error}");
}

#[track_caller]
fn output_refused(keys: &str, words: &str) {
    refused(&format!("{UDP}output = [{{ signal = 'S/a/Y', at = 0, {keys} }}]"), words);
}

#[test]
fn an_output_needs_a_safe_value_within_its_limits_and_its_type() {
    refused(
        &format!("{UDP}[[bridge.output]]\nsignal = ^'S/a/Y'\nat = 0\ntype = 'u8'"),
        "needs `safe`",
    );
    output_refused("type = 'f32', max = 1, safe = ^2", "above the upper limit, 1");
    output_refused("type = 'u8', safe = ^-1", "below the lower limit, 0");
    output_refused("type = 'i8', scale = 0.5, safe = ^64", "above the upper limit, 63.5");
    output_refused("type = 'f32', safe = ^nan", "finite");
    output_refused("type = 'f32', safe = ^'zero'", "a number or \"hold\"");
    output_refused("type = 'f32', safe = 0, min = ^1, max = -1", "`min` is above `max`");
    output_refused("type = 'f32', safe = 0, scale = ^0", "not 0");
    output_refused("type = 'f32', safe = 0, ramp = ^0", "above 0");
    output_refused("type = 'u8', safe = 0, ramp = ^4", "over 60 s");
    output_refused("type = 'f32', safe = 'hold', ramp = ^1", "needs `initial`");
    output_refused("type = 'u8', safe = 0, bit = 6, bits = ^3", "within the 8 bits");
    output_refused(
        "type = 'u8', safe = 0 }, { signal = ^'S/a/Z', at = 1, type = 'u8', safe = 'hold'",
        "needs `initial`",
    );
}

#[test]
fn keys_that_are_unknown_or_out_of_place_are_refused() {
    output_refused("type = 'u8', ^save = 0", "unknown field `save`");
    output_refused("type = 'u8', safe = 0, interlock = ^1", "`interlock` has no meaning");
    refused(&format!("{UDP}{INPUT}baud = ^9600"), "`baud` has no meaning for a UDP bridge");
    refused(&format!("kind = ^'udp'\n{INPUT}"), "needs `listen`");
    refused(&format!("kind = 'udp'\nlisten = ^'9100'\n{INPUT}"), "host and a port");
    refused(&format!("{UDP}{INPUT}timeout = ^'5ms'"), "longer than the step");
    refused(&format!("{UDP}{INPUT}timeout = ^'5000s'"), "not a time");
    refused(&format!("{UDP}{INPUT}timeout = ^'never'"), "only the timeout of a [[bridge.message]]");
    refused("kind = 'joystick'\ninput = [{ signal = 'S/a/X', axis = ^'left' }]", "ABS_X");
    refused(
        "kind = 'flightgear'\nsend_to = '127.0.0.1:5550'\noutput = [{ signal = 'S/a/X', field = ^'lattitude' }]",
        "did you mean \"latitude\"",
    );
}

#[test]
fn overlapping_fields_are_refused_bit_by_bit() {
    output_refused(
        "type = 'u16', safe = 0 }, ^{ constant = 1, at = 1, type = 'u8'",
        "overlaps another, at byte 1",
    );
    let low_bits = "{ signal = 'S/a/X', at = 0, type = 'u16', bits = 12, byte_order = 'big' }";
    let with = |field: &str| format!("{UDP}input = [{low_bits}, {field}]");
    refused(&with("^{ signal = 'S/a/Y', at = 0, type = 'bool', bit = 3 }"), "overlaps");
    assert_eq!(
        bridge(&with("{ signal = 'S/a/Y', at = 0, type = 'bool', bit = 4 }")).inputs.len(),
        2
    );
    refused(
        &format!("{UDP}sync = [1]\ninput = [^{{ signal = 'S/a/X', at = 0, type = 'u8' }}]"),
        "overlaps",
    );
}

#[test]
fn frames_that_cannot_be_recognised_or_carried_are_refused() {
    let other = INPUT.replace('X', "Y");
    refused(
        &format!("{UDP}[[bridge.message]]\n{INPUT}^[[bridge.message]]\n{other}"),
        "cannot be told apart",
    );
    refused(
        "kind = 'serial'\ndevice = 'x'\nframing = 'fixed'\ninput = [^{ signal = 'S/a/X', at = 0, type = 'u8' }]",
        "`sync`",
    );
    refused(
        "kind = 'can'\ninterface = 'x'\n[[bridge.message]]\nid = 1\ninput = [^{ signal = 'S/a/X', at = 8, type = 'u8' }]",
        "`fd = true`",
    );
    let write = "[[bridge.message]]\noutput = [{ signal = 'S/a/X', address = 4, type = 'f32', safe = 0 }]\n";
    refused(
        &format!("kind = 'modbus'\ndevice = 'x'\n{write}^{}", write.replace('4', "5")),
        "two messages write address 5",
    );
}

#[test]
fn a_signal_has_one_writer_and_any_number_of_readers() {
    let first =
        format!("{UDP}{}[[bridge]]\nname = 'c'\nkind = 'custom'\n", INPUT.replace('X', "X.a"));
    refused(
        &format!("{first}input = [{{ signal = ^'Root.S/a/X.a', at = 0, type = 'u8' }}]"),
        "two writers",
    );
    refused(
        &format!("{first}input = [{{ signal = ^'S/a/X.b', at = 0, type = 'u8' }}]"),
        "another part",
    );
    let rig = format!(
        "{first}output = [{{ signal = 'S/a/X.a', at = 0, type = 'u8', safe = 0 }}]\n[[path]]\nfrom = 'S/a/X.a'\n"
    );
    refused(&format!("{rig}to = ^'S/a/X.b'"), "no bridge has the output S/a/X.b");
    let mapping =
        compile(&format!("[[bridge]]\nname = 'b'\n{rig}to = 'S/a/X.a'\nmax_delay = '100Hz'"))
            .unwrap();
    let path = &mapping.paths[0];
    assert_eq!(
        (path.from, &path.to[..]),
        (PathEnd { bridge: 0, index: 0 }, &[PathEnd { bridge: 1, index: 0 }][..])
    );
    assert_eq!(path.max_delay, Some(10 * MS));
}

#[test]
fn signal_names_are_parsed_and_printed_back() {
    let signal: Signal = "A.B/left.1/Pose.position[2].x".parse().unwrap();
    assert_eq!((&*signal.class, signal.instance.as_deref()), ("A.B", Some("left.1")));
    assert_eq!((&*signal.member, &*signal.path), ("Pose", ".position[2].x"));
    assert_eq!(signal.to_string(), "A.B/left.1/Pose.position[2].x");
    assert_eq!("Fire/Rate".parse::<Signal>().unwrap().instance, None);
    for wrong in ["", "A", "A/", "A//x", "A/b/c.", "A/b/c[", "A/b/c[-1]", "A/b/c[1]x", "A/b/ c"] {
        assert!(wrong.parse::<Signal>().is_err(), "{wrong}");
    }
}

#[test]
fn the_examples_in_the_manual_compile() {
    let manual = concat!(
        include_str!("../../../docs/bridges.md"),
        include_str!("../../../docs/bridge-drivers.md")
    );
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() > 5);
    for example in examples {
        if let Err(error) = compile(&example.replace("vehicle.dbc", "bench.dbc")) {
            panic!("{error} in\n{example}");
        }
    }
}

#[test]
fn an_interlock_that_could_not_open_or_close_is_refused() {
    for (keys, words) in [
        ("type = 'u8', interlock = 1, max = ^1", "no `min` or `max`"),
        ("type = 'bool', interlock = ^2", "cannot take"),
        ("type = 'u8', interlock = ^0.5", "cannot take"),
    ] {
        refused(&format!("{UDP}input = [{{ signal = 'S/a/X', at = 0, {keys} }}]"), words);
    }
}

#[test]
fn a_written_modbus_register_must_be_mapped_whole() {
    let modbus = "kind = 'modbus'\nconnect = '127.0.0.1:502'\n";
    let flag = "{ signal = 'S/a/Y', address = 7, bit = 0, safe = 0 }";
    refused(
        &format!("{modbus}output = [^{flag}]"),
        "register 7 would overwrite its unmapped bits (0xfffe); give them values, as in { address = 7, bit = 1, bits = 15,",
    );
    refused(
        &format!(
            "{modbus}output = [^{{ signal = 'S/a/Y', address = 7, type = 'u32', bits = 16, safe = 0 }}]"
        ),
        "register 7 would overwrite its unmapped bits (0xffff)",
    );
    let whole = bridge(&format!(
        "{modbus}input = [{{ signal = 'S/a/X', address = 8, bit = 3 }}]
        output = [{flag}, {{ address = 7, bit = 1, bits = 15, constant = 0x4000 }}]"
    ));
    assert_eq!(whole.outgoing[0].layout.pack(&[1.0], 0, &mut [0; 2]), Some(&[0x80, 1][..]));
}

#[test]
fn values_that_would_be_misread_are_refused() {
    refused(&format!("{UDP}{INPUT}timeout = ^'50m'"), "write \"50ms\" or \"50min\"");
    refused(&format!("{UDP}{INPUT}accept_from = ['::1', ^'10.0.0.0/8']"), "write a host");
    output_refused("type = 'i64', safe = ^1799216616123456789", "to be exact");
}
