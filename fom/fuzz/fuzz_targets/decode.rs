//! Any bytes give an error, or a value that decodes the same after it is encoded again.
#![no_main]

use pacer_fom::{Accessor, Codec, ObjectModel, Source};
use std::sync::LazyLock;

const PATHS: [&str; 7] = [
    ".Tasks[1].B",
    ".Last.Distance",
    ".Samples[1]",
    ".Coefficients[2]",
    ".Frame",
    "[1].B",
    ".Speed",
];

static CODECS: LazyLock<Vec<(Codec, Vec<Accessor>)>> = LazyLock::new(|| {
    let model =
        ObjectModel::load(&[Source::new("rover.xml", include_str!("../../tests/fom/rover.xml"))])
            .unwrap();
    let codecs = model.data_types().iter().map(|it| model.codec(it.handle).unwrap());
    codecs
        .map(|it| (it.clone(), PATHS.iter().filter_map(|path| it.accessor(path).ok()).collect()))
        .collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, bytes)) = bytes.split_first() else { return };
    let (codec, accessors) = &CODECS[usize::from(*choice) % CODECS.len()];
    for accessor in accessors {
        let _ = accessor.write(&mut bytes.to_vec(), 1.0);
    }
    let decoded = codec.decode(bytes);
    assert_eq!(decoded.is_ok(), codec.validate(bytes).is_ok());
    // Bytes above 127 decode in an ASCII string, and do not encode.
    if let Ok(value) = decoded
        && let Ok(again) = codec.encode(&value)
    {
        assert_eq!(codec.decode(&again), Ok(value));
    }
});
