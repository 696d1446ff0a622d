use crate::*;
use serde_json::{Value, json};

fn codec(name: &str) -> Codec {
    rover().codec_named(name).unwrap()
}

#[test]
fn worked_examples_have_their_bytes() {
    for (name, value, hex) in [
        ("Reading", json!({"A": 1, "B": 1.0}), "01 00000000000000 3FF0000000000000"),
        (
            "Outer",
            json!({"A": 1, "B": {"A": 2, "B": 3}, "C": 4}),
            "01 000000 02 000000 00000003 04",
        ),
        ("Samples", json!([1.0]), "00000001 00000000 3FF0000000000000"),
        ("Samples", json!([]), "00000000"),
        ("Motion", json!({"Mode": "Turning", "Angle": 5}), "01 00000000000000 0005"),
        ("Motion", json!({"Mode": "Fast", "Speed": 1.0}), "03 00000000000000 3FF0000000000000"),
        ("Motion", json!({"Mode": "Parked"}), "00"),
        ("HLAASCIIstring", json!("Hi"), "00000002 4869"),
        ("HLAunicodeString", json!("Hi"), "00000002 00480069"),
        ("HLAunicodeString", json!("😀"), "00000002 D83DDE00"),
        ("Id", json!("Hi"), "486900"),
        ("Marking", json!("Hi"), "48690000"),
        ("Pairs", json!([{"A": 1, "B": 2}, {"A": 3, "B": 4}]), "0001 02 00 0003 04"),
        ("Padded32", json!({"A": 7}), "07 000000"),
        ("Padded64", json!({"A": 7}), "07 00000000000000"),
        (
            "Record",
            json!({"Event": "Moved", "Distance": 1.0}),
            "00000001 00000008 3FF0000000000000",
        ),
        (
            "Task",
            json!({"Mode": "Turning", "Turn": {"A": 1, "B": 2}}),
            "01 000000 00000003 0001 02",
        ),
        (
            "Beam",
            json!({"Order": 1, "Coefficients": [1, 2, 3, 4], "Frame": 9}),
            "01 00 0001000200030004 09",
        ),
        ("HLAinteger16LE", json!(-2), "FEFF"),
        ("HLAunsignedInteger64BE", json!(u64::MAX), "FFFFFFFFFFFFFFFF"),
        ("HLAfloat32BE", json!(0.1), "3DCCCCCD"),
        ("HLAfloat32BE", json!("-Infinity"), "FF800000"),
        ("HLAboolean", json!("HLAtrue"), "00000001"),
        ("Mode", json!(200), "C8"),
    ] {
        assert_eq!(codec(name).encode(&value).unwrap(), bytes(hex), "{name}");
        assert_eq!(codec(name).decode(&bytes(hex)).unwrap(), value, "{name}");
    }
}

#[test]
fn padding_of_other_rtis_is_read() {
    let log = json!({"Id": "", "Samples": [], "Count": 7, "Tasks": [], "Last": {"Event": "Moved", "Distance": 1.0}});
    for (name, hex, value) in [
        ("Samples", "00000000 00000000", json!([])),
        (
            "Log",
            "0000000000000000 0000000000000000 0000000700000000 0000000000000000 00000001 00000008 3FF0000000000000",
            log,
        ),
        ("Motion", "00 00000000000000", json!({"Mode": "Parked"})),
        ("Motion", "01 0005", json!({"Mode": "Turning", "Angle": 5})),
        ("Motion", "02 3FF0000000000000", json!({"Mode": "Slow", "Speed": 1.0})),
        ("HLAunicodeString", "00000003 FEFF 00480069", json!("Hi")),
        ("HLAunicodeString", "00000004 FEFF FEFF 00480069", json!("Hi")),
        ("Pairs", "0001 02 00", json!([{"A": 1, "B": 2}])),
        ("Record", "00000009 00000002 ABCD", json!({"Event": 9})),
    ] {
        assert_eq!(codec(name).decode(&bytes(hex)), Ok(value), "{name} {hex}");
    }
}

#[test]
fn a_value_cut_short_or_too_long_is_refused() {
    let whole = bytes("02 00000000000000 3FF0000000000000");
    for size in 0..whole.len() {
        assert_fails(codec("Motion").decode(&whole[..size]), "the value ends after");
    }
    assert_fails(codec("HLAfloat32BE").decode(&whole[8..]), "4 bytes are left over");
    assert_fails(codec("Id").decode(b"Hi"), "no terminator");
}

#[test]
fn a_count_beyond_the_bytes_is_refused() {
    for (name, hex) in [
        ("Samples", "7FFFFFFF 00000000"),
        ("Tasks", "FFFFFFFF"),
        ("Record", "00000001 7FFFFFFF"),
        ("Beam", "FF 00"),
    ] {
        assert_fails(codec(name).decode(&bytes(hex)), "bytes that follow it");
    }
}

#[test]
fn empty_elements_cannot_multiply_without_bound() {
    let model = load(&[&types(
        r#"<arrayData name="Hollow" dataType="HLAtoken" cardinality="1000000"/>
           <arrayData name="Huge" dataType="Hollow" cardinality="4000000000,4000000000,4000000000"/>
           <arrayData name="Endless" dataType="HLAtoken" encoding="RPRlengthlessArray"/>"#,
    )])
    .unwrap();
    assert_fails(model.codec_named("Hollow").unwrap().decode(&[]), "more parts than the limit");
    assert_fails(model.codec_named("Huge"), "exceeds the limit");
    assert_fails(model.codec_named("Endless").unwrap().decode(&[1]), "left over");
}

#[test]
fn a_bad_value_names_its_place_and_writes_nothing() {
    for (name, value, expected) in [
        ("Pairs", json!([{"A": 1, "B": 256}]), "Pairs[0].B: the number does not fit u8"),
        ("Pair", json!({"A": 1.5, "B": 0}), "Pair.A: expected an integer, found 1.5"),
        ("Pair", json!({"A": 1}), "Pair.B: this field is missing"),
        ("Beam", json!({"Ordr": 1}), "did you mean \"Order\"?"),
        (
            "Beam",
            json!({"Order": 1, "Coefficients": [1], "Frame": 0}),
            "expected 4 elements, found 1",
        ),
        ("Mode", json!("Parkd"), "did you mean \"Parked\"?"),
        ("Motion", json!({"Mode": "Slow", "Angle": 5}), "Mode selects Speed, not Angle"),
        ("Vector", json!([1, 2]), "expected 3 elements, found 2"),
        ("Marking", json!("Rover"), "expected 4 elements, found 5"),
        ("Id", json!("a\0b"), "cannot hold a zero"),
        ("Id", json!("é"), "not an ASCII character"),
        ("HLAfloat32BE", json!(1e300), "does not fit f32"),
    ] {
        let mut out = vec![9];
        assert_fails(codec(name).encode_into(&value, &mut out), expected);
        assert_eq!(out, [9]);
    }
}

#[test]
fn an_undefined_type_is_a_warning_until_it_is_encoded() {
    let user = types(r#"<arrayData name="Path" dataType="Point"/>"#);
    let model = load(&[&user]).unwrap();
    assert!(model.warnings()[0].cause.contains("Point is not defined"));
    assert_fails(model.codec_named("Path"), "Path: data type Point is not defined (1.xml:1:");
    let later =
        Source::new("2.xml", types(r#"<simpleData name="Point" representation="HLAoctet"/>"#));
    let model = model.merged(&[later]).unwrap();
    assert_eq!(model.warnings(), []);
    assert_eq!(
        model.codec_named("Path").unwrap().encode(&json!([7])).unwrap(),
        bytes("00000001 07")
    );
}

#[test]
fn an_enumerator_beyond_the_sign_of_its_representation_keeps_its_bits() {
    let rows = "<enumeratedData name='E' representation='HLAinteger16BE'><enumerator name='High' values='40000'/></enumeratedData>";
    let codec = load(&[&types(rows)]).unwrap().codec_named("E").unwrap();
    assert_eq!(codec.encode(&json!("High")).unwrap(), bytes("9C40"));
    assert_eq!(codec.decode(&bytes("9C40")).unwrap(), "High");
}

#[test]
fn the_schema_follows_the_type() {
    let schema = codec("Motion").json_schema();
    assert_eq!(schema["required"], json!(["Mode"]));
    assert_eq!(schema["properties"]["Angle"]["type"], "integer");
    assert_eq!(codec("Pairs").json_schema()["items"]["title"], "Pair");
}

#[test]
fn every_data_type_round_trips() {
    let sets = corpus::load_sets().into_iter().map(|(_, sources, _)| sources);
    let alone = corpus::files().into_iter().map(|source| vec![source]);
    let mut rng = fastrand::Rng::with_seed(1516);
    for sources in sets.chain(alone).chain([vec![Source::new("rover.xml", ROVER)]]) {
        let model = ObjectModel::load(&sources).unwrap();
        for codec in model.data_types().iter().filter_map(|it| model.codec(it.handle).ok()) {
            let name = format!("{} of {}", codec.data_type().name, sources.last().unwrap().name);
            assert_eq!(codec.validate(&codec.zero().unwrap()), Ok(()), "{name}");
            for _ in 0..4 {
                let value = random::value(model.data_types(), codec.data_type().handle, &mut rng);
                let bytes = codec.encode(&value).unwrap_or_else(|error| panic!("{name}: {error}"));
                assert_eq!(codec.decode(&bytes).as_ref(), Ok(&value), "{name}");
                assert_eq!(codec.layout().size.unwrap_or(bytes.len()), bytes.len(), "{name}");
            }
        }
    }
}

fn public_codec(file: &str, name: &str) -> Option<Codec> {
    Some(ObjectModel::read(&[corpus::folder()?.join(file)]).unwrap().codec_named(name).unwrap())
}

fn object(names: [&str; 3], first: f64) -> Value {
    json!({names[0]: first, names[1]: first + 1.0, names[2]: first + 2.0})
}

#[test]
fn rpr_spatial_has_the_bytes_worked_out_by_offset() {
    let Some(codec) =
        public_codec("rpr2-merged/RPR_FOM_v2.0_1516-2010.xml", "SpatialVariantStruct")
    else {
        return;
    };
    let value = json!({"DeadReckoningAlgorithm": "DRM_RVW", "SpatialRVW": {
        "WorldLocation": object(["X", "Y", "Z"], 1.0),
        "IsFrozen": "True",
        "Orientation": object(["Psi", "Theta", "Phi"], 4.0),
        "VelocityVector": object(["XVelocity", "YVelocity", "ZVelocity"], 7.0),
        "AccelerationVector": object(["XAcceleration", "YAcceleration", "ZAcceleration"], 10.0),
        "AngularVelocity": object(["XAngularVelocity", "YAngularVelocity", "ZAngularVelocity"], 13.0),
    }});
    let mut expected = vec![4, 0, 0, 0, 0, 0, 0, 0];
    expected.extend([1.0f64, 2.0, 3.0].map(f64::to_be_bytes).concat());
    expected.extend([1, 0, 0, 0]);
    expected.extend((4..16u8).flat_map(|it| f32::from(it).to_be_bytes()));
    assert_eq!(codec.encode(&value).unwrap(), expected);
    assert_eq!(codec.decode(&expected).unwrap(), value);
    assert_eq!(codec.accessor(".WorldLocation.Y").unwrap().read(&expected), Ok(2.0));
    let zero = codec.zero_with(&[".WorldLocation.X", ".VelocityVector.XVelocity"]).unwrap();
    assert_eq!(codec.decode(&zero).unwrap()["DeadReckoningAlgorithm"], "DRM_FPW");
}

#[test]
fn space_time_coordinate_state_is_fourteen_little_endian_doubles() {
    let Some(codec) =
        public_codec("spacefom/SISO_SpaceFOM_datatypes.xml", "SpaceTimeCoordinateState")
    else {
        return;
    };
    let value = json!({
        "translational_state": {"position": [1.0, 2.0, 3.0], "velocity": [4.0, 5.0, 6.0]},
        "rotational_state": {"attitude_quaternion": {"scalar": 7.0, "vector": [8.0, 9.0, 10.0]}, "angular_velocity": [11.0, 12.0, 13.0]},
        "time": 14.0,
    });
    let expected: Vec<_> = (1..=14).flat_map(|it| f64::from(it).to_le_bytes()).collect();
    assert_eq!(codec.encode(&value).unwrap(), expected);
    assert_eq!(codec.decode(&expected).unwrap(), value);
}
