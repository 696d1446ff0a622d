//! Generated code against the run-time codec.

#[path = "../../tests/fom/random.rs"]
mod random;

use pacer_fom::typed::{Class, Encoding, Handles, Member, Values, WireError};
use pacer_fom::*;
use pacer_fom_generated::rover::*;

const ROVER: &str = include_str!("../../tests/fom/rover.xml");

fn load(text: &str) -> ObjectModel {
    ObjectModel::load(&[Source::new("rover.xml", text)]).unwrap()
}

/// The defaults are the codec's, and what the codec encodes passes through the struct unchanged.
fn agrees_with_the_codec<C: Class>(
    model: &ObjectModel,
    data_type: impl Fn(Member<C>) -> Option<DataTypeHandle>,
) {
    let (handles, mut values) = (C::Handles::resolve(model).unwrap(), Values::default());
    let mut spare = C::default();
    let mut rng = fastrand::Rng::with_seed(1516);
    for (member, handle) in handles.members().filter_map(|it| Some((it, data_type(it)?))) {
        let codec = model.codec(handle).unwrap();
        let (mut instance, mut bytes) = (C::default(), codec.zero().unwrap());
        for _ in 0..50 {
            instance.encode_where(&handles, &mut values, |it| it == member).unwrap();
            assert_eq!(values.iter().map(|it| it.1).collect::<Vec<_>>(), [&bytes], "{codec:?}");
            bytes = codec.encode(&random::value(model.data_types(), handle, &mut rng)).unwrap();
            assert_eq!(instance.apply(&handles, member, &bytes, &mut spare), Ok(true), "{codec:?}");
        }
    }
}

#[test]
fn the_fixtures_classes_agree_with_the_codec() {
    let model = load(ROVER);
    agrees_with_the_codec::<Rover>(&model, |it| model.attribute(it)?.data_type);
    agrees_with_the_codec::<Stop>(&model, |it| model.parameter(it)?.data_type);
}

#[test]
#[cfg_attr(not(public_foms), ignore = "PACER_TEST_FOMS names no folder of public FOMs")]
fn rpr_classes_agree_with_the_codec() {
    #[cfg(public_foms)]
    {
        use pacer_fom_generated::rpr::*;
        let model = ObjectModel::read(&[concat!(
            env!("PACER_TEST_FOMS"),
            "/rpr2-merged/RPR_FOM_v2.0_1516-2010.xml"
        )])
        .unwrap();
        let of_attribute = |it| model.attribute(it)?.data_type;
        agrees_with_the_codec::<Aircraft>(&model, of_attribute);
        agrees_with_the_codec::<AggregateEntity>(&model, of_attribute);
        agrees_with_the_codec::<EnvironmentProcess>(&model, of_attribute);
        agrees_with_the_codec::<RadioTransmitter>(&model, of_attribute);
        agrees_with_the_codec::<WeaponFire>(&model, |it| model.parameter(it)?.data_type);
    }
}

#[test]
fn fields_travel_as_pairs_of_handle_and_bytes() {
    let handles = RoverHandles::resolve(&load(ROVER)).unwrap();
    let mut sent =
        Rover { motion: Motion::Speed(Mode::FAST, 2.5), raw: vec![1, 2], ..Rover::default() };
    sent.state.position[1] = 4.0;
    let (mut values, mut received) = (Values::default(), Rover::default());
    sent.encode(&handles, &mut values).unwrap();
    values.iter().for_each(|(attribute, bytes)| {
        assert!(received.apply(&handles, attribute, bytes, &mut Rover::default()).unwrap())
    });
    assert_eq!(received.apply(&handles, AttributeHandle(1), &[], &mut Rover::default()), Ok(false));
    assert!(received.apply(&handles, handles.state, &[1, 2], &mut Rover::default()).is_err());
    assert_eq!(received, sent);
}

#[test]
fn a_discriminant_must_select_its_alternative() {
    for wrong in [Motion::Speed(Mode::TURNING, 1.0), Motion::Unlisted(Mode::SLOW)] {
        assert_eq!(Motion::encode(&wrong, &mut Vec::new()), Err(WireError::OtherAlternative));
    }
}

#[test]
fn code_from_another_version_of_the_fom_is_refused() {
    let error = RoverHandles::resolve(&load(&ROVER.replace("HLAinteger64LE", "HLAinteger64BE")))
        .unwrap_err();
    assert!(error.to_string().starts_with("State has another encoding"));
}
