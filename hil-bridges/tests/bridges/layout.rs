use crate::support::{hex, output, python, unopened};
use pacer_hil_bridges::layout::Reject;
use pacer_rti::signals::Value;

fn pack(keys: &str, value: impl Copy + Into<Value>) -> Option<Vec<u8>> {
    let bridge =
        unopened(&format!("output = [{{ signal = 'S/a/X', at = 0, safe = 'hold', {keys} }}]"));
    bridge.outgoing[0].layout.pack(&[value], 0, &mut [0xFF; 32]).map(<[u8]>::to_vec)
}

fn unpack(keys: &str, frame: &[u8]) -> Result<f64, Reject> {
    unpack_value(keys, frame).map(|(value, _)| value.to_f64())
}

/// The value, and whether it was clamped.
fn unpack_value(keys: &str, frame: &[u8]) -> Result<(Value, bool), Reject> {
    let bridge = unopened(&format!("input = [{{ signal = 'S/a/X', at = 0, {keys} }}]"));
    let mut values = [Value::default()];
    bridge.incoming[0]
        .layout
        .unpack(frame, &mut values)
        .map(|is_saturated| (values[0], is_saturated))
}

#[test]
fn each_type_and_byte_order_has_its_bytes() {
    for (keys, value, bytes) in [
        ("type = 'i16', scale = 0.25, offset = 10", 9.5, "feff"),
        ("type = 'i24', byte_order = 'big'", -65536.0, "ff0000"),
        ("type = 'u32', byte_order = 'word-swapped'", 0x0102_0304.into(), "03040102"),
        ("type = 'f32', byte_order = 'big'", 1.0, "3f800000"),
        ("type = 'f64'", -2.0, "00000000000000c0"),
        ("type = 'i64'", 4_503_599_627_370_497.0, "0100000000001000"),
        ("type = 'i16', bit = 4, bits = 8, byte_order = 'big'", -1.0, "0ff0"),
        ("type = 'bool', bit = 7", 1.0, "80"),
    ] {
        assert_eq!(pack(keys, value), Some(hex(bytes)), "{keys}");
        assert_eq!(unpack(keys, &hex(bytes)), Ok(value), "{keys}");
    }
}

#[test]
fn values_saturate_and_never_round_past_a_limit() {
    for (keys, value, bytes) in [
        ("type = 'u8'", 300.0, "ff"),
        ("type = 'u8'", -3.0, "00"),
        ("type = 'i8'", -2.5, "fd"),
        ("type = 'i16', scale = -1", f64::INFINITY, "0080"),
        ("type = 'i64'", 1e30, "ffffffffffffff7f"),
        ("type = 'u64'", 1e30, "ffffffffffffffff"),
        ("type = 'u64', bits = 60", 1e30, "ffffffffffffff0f"),
        ("type = 'i64', bits = 60", 1e30, "ffffffffffffff07"),
        ("type = 'f32'", 1e300, "ffff7f7f"),
        ("type = 'u8', scale = 0.3, max = 1.1", 1.1, "03"),
        ("type = 'u8', scale = 0.1, max = 0.3", 9.0, "03"),
    ] {
        assert_eq!(pack(keys, value), Some(hex(bytes)), "{keys}");
    }
    assert_eq!(unpack("type = 'u8', max = 7", &[9]), Ok(7.0));
}

#[test]
fn a_nan_is_neither_packed_nor_unpacked() {
    assert_eq!(pack("type = 'f32'", f64::NAN), None);
    assert_eq!(unpack("type = 'f32'", &f32::NAN.to_le_bytes()), Err(Reject::NotANumber));
}

#[test]
fn constants_counters_and_checksums_are_filled_in_and_checked() {
    let fields = |safe| {
        format!("[{{ at = 0, checksum = 'sum8' }}, {{ at = 1, type = 'u8', constant = 0x10 }},
        {{ at = 2, type = 'u8', bits = 4, counter = true, max = 14 }}, {{ at = 3, type = 'u8', signal = 'S/a/X'{safe} }}]")
    };
    let bridge = unopened(&format!("input = {}\noutput = {}", fields(""), fields(", safe = 0")));
    let (incoming, outgoing) = (&bridge.incoming[0].layout, &bridge.outgoing[0].layout);
    assert_eq!(outgoing.pack(&[5.0], 17, &mut [0; 4]), Some(&[0x17, 0x10, 2, 5][..]));
    assert_eq!(incoming.check(&[0x17, 0x10, 2, 5]), Ok(()));
    assert_eq!(incoming.check(&[0x17, 0x11, 1, 5]), Err(Reject::Unknown));
    assert_eq!(
        incoming.check(&[0x17, 0x10, 2, 6]),
        Err(Reject::Checksum { expected: 0x18, got: 0x17 })
    );
    assert_eq!(incoming.check(&[0x17, 0x10]), Err(Reject::Length { expected: 4, got: 2 }));
}

#[test]
fn checksums_agree_with_crccheck() {
    let Some(mut oracle) = python("checksums.py") else { return };
    let lines = output(&mut oracle);
    assert_eq!(lines.lines().count(), 11);
    for (name, frame) in lines.lines().map(|line| line.split_once(' ').unwrap()) {
        let keys = format!("type = 'f64' }}, {{ at = 8, checksum = '{name}'");
        assert_eq!(pack(&keys, std::f64::consts::PI), Some(hex(frame)), "{name}");
    }
}

#[test]
fn a_bool_is_true_for_any_byte_but_zero() {
    assert_eq!([0, 1, 2, 0x80].map(|it| unpack("type = 'bool'", &[it]).unwrap()), [0., 1., 1., 1.]);
    assert_eq!(pack("type = 'bool'", 5.0), Some(vec![1]));
}

#[test]
fn an_interlock_closes_at_the_nearest_raw_value() {
    for (keys, frame) in [
        ("type = 'u8', scale = 0.1", &[3][..]),
        ("type = 'f32'", &0.3_f32.to_le_bytes()),
        ("type = 'f64', scale = 0.1", &3_f64.to_le_bytes()),
    ] {
        let bridge =
            unopened(&format!("input = [{{ signal = 'S/a/X', at = 0, interlock = 0.3, {keys} }}]"));
        assert_eq!(bridge.inputs[0].interlock, unpack(keys, frame).ok(), "{keys}");
    }
}

#[test]
fn unscaled_integers_are_exact_over_their_whole_range() {
    let signed = [i64::MIN, i64::MIN + 1, -1, 1_799_216_616_123_456_789, i64::MAX - 1, i64::MAX]
        .map(|integer| ("type = 'i64'", Value::I64(integer), integer.to_le_bytes()));
    let unsigned = [0, (1 << 53) + 1, u64::MAX - 1, u64::MAX].map(|integer| {
        ("type = 'u64', byte_order = 'big'", Value::U64(integer), integer.to_be_bytes())
    });
    for (keys, value, bytes) in signed.into_iter().chain(unsigned) {
        assert_eq!(pack(keys, value), Some(bytes.to_vec()), "{value}");
        assert_eq!(unpack_value(keys, &bytes), Ok((value, false)));
    }
}

#[test]
fn integers_saturate_at_their_limits() {
    for (keys, value, bytes) in [
        ("type = 'i64'", Value::U64(1 << 63), "ffffffffffffff7f"),
        ("type = 'u64'", Value::I64(-1), "0000000000000000"),
        ("type = 'i64', bits = 60", Value::I64(-(1 << 59) - 1), "0000000000000008"),
        ("type = 'u8', max = 7.5", Value::I64(9), "07"),
        ("type = 'u8', scale = 2", Value::I64(8), "04"),
        ("type = 'bool'", Value::I64(256), "01"),
    ] {
        assert_eq!(pack(keys, value), Some(hex(bytes)), "{keys}");
    }
    assert_eq!(unpack_value("type = 'u8', max = 7.5", &[9]), Ok((Value::F64(7.5), true)));
}
