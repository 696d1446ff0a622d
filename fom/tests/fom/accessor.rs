use crate::*;
use pacer_fom::wire::WireError;
use serde_json::json;

#[global_allocator]
static ALLOCATOR: assert_no_alloc::AllocDisabler = assert_no_alloc::AllocDisabler;

#[test]
fn a_path_reaches_its_number_without_allocating() {
    let model = rover();
    for (name, path, pointer) in [
        ("HLAoctet", "", ""),
        ("Vector", "[2]", "/2"),
        ("State", ".Velocity[1]", "/Velocity/1"),
        ("State", "Time", "/Time"),
        ("Outer", ".B.B", "/B/B"),
        ("Motion", ".Speed", "/Speed"),
        ("Pairs", "[1].B", "/1/B"),
        ("Beam", ".Frame", "/Frame"),
        ("Beam", ".Coefficients[0]", "/Coefficients/0"),
        ("Log", ".Samples[2]", "/Samples/2"),
        ("Log", ".Count", "/Count"),
        ("Log", ".Tasks[1].Drive.B", "/Tasks/1/Drive/B"),
        ("Log", ".Tasks[1].A", "/Tasks/1/Turn/A"),
        ("Log", ".Last.Distance", "/Last/Distance"),
    ] {
        let codec = model.codec_named(name).unwrap();
        let (accessor, mut value) =
            (codec.accessor(path).unwrap(), codec.zero_with(&[path]).unwrap());
        let read = assert_no_alloc::assert_no_alloc(|| {
            accessor.write(&mut value, 42.0).and_then(|()| accessor.read(&value))
        });
        assert_eq!(read, Ok(42.0), "{name}{path}");
        assert_eq!(
            codec.decode(&value).unwrap().pointer(pointer).unwrap().as_f64(),
            Some(42.0),
            "{name}{path}"
        );
    }
}

#[test]
fn a_number_that_the_value_lacks_is_an_error() {
    let accessor = |name, path| rover().codec_named(name).unwrap().accessor(path).unwrap();
    let mut turning = bytes("01 00000000000000 0005");
    assert_eq!(accessor("Motion", ".Speed").read(&turning), Err(WireError::OtherAlternative));
    assert_eq!(accessor("Motion", ".Mode").read(&turning), Ok(1.0));
    assert_eq!(accessor("Motion", ".Mode").write(&mut turning, 2.0), Err(WireError::Discriminant));
    assert_fails(accessor("Samples", "[0]").read(&[0; 16]), "expected 1 elements, found 0");
    assert_fails(
        accessor("Beam", ".Coefficients[1]").read(&[0; 8]),
        "expected 2 elements, found 1",
    );
    assert_fails(accessor("Vector", "[2]").read(&[0; 23]), "the value ends");
}

#[test]
fn writing_rounds_and_refuses_what_does_not_fit() {
    let accessor = rover().codec_named("Pair").unwrap().accessor(".A").unwrap();
    let mut value = [0, 0, 7];
    accessor.write(&mut value, -1.6).unwrap();
    for wrong in [32768.0, f64::NAN, f64::INFINITY] {
        assert_fails(accessor.write(&mut value, wrong), "does not fit i16");
    }
    assert_eq!(value, [0xff, 0xfe, 7]);
}

#[test]
fn a_bad_path_is_refused_when_it_is_compiled() {
    let codec = rover().codec_named("State").unwrap();
    assert_fails(codec.accessor(".Positon[0]"), "did you mean \"Position\"?");
    assert_fails(codec.accessor(".Position[3]"), "past the end");
    assert_fails(codec.accessor(".Position"), "not one number");
    assert_fails(codec.accessor(".Position[x]"), "not a path");
    let motion = rover().codec_named("Motion").unwrap();
    assert_fails(motion.zero_with(&[".Angle", ".Speed"]), "no one value of Mode");
    assert_eq!(
        motion.decode(&motion.zero().unwrap()).unwrap(),
        json!({"Mode": "Turning", "Angle": 0})
    );
}

#[test]
fn a_number_is_found_behind_the_padding_of_other_rtis() {
    let log = "0000000000000000 0000000000000000 0000000700000000 0000000000000000 00000001 00000008 3FF0000000000000";
    for (name, path, hex, expected) in [
        ("Log", ".Count", log, 7.0),
        ("Log", ".Last.Distance", log, 1.0),
        ("Motion", ".Angle", "01 0005", 5.0),
        ("Motion", ".Speed", "02 3FF0000000000000", 1.0),
    ] {
        let accessor = rover().codec_named(name).unwrap().accessor(path).unwrap();
        assert_eq!(accessor.read(&bytes(hex)), Ok(expected), "{name}{path}");
    }
}
