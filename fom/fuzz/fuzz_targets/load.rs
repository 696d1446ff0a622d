//! Any bytes, as a .fed file or as XML, give an error or a model that can be used.
#![no_main]

use pacer_fom::{ObjectModel, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Source::from_bytes("fuzz", bytes).and_then(|it| ObjectModel::load(&[it]))
    else {
        return;
    };
    let own = model.data_types().iter().filter(|it| !it.name.starts_with("HLA"));
    for codec in
        own.filter_map(|it| model.codec(it.handle).ok()).filter(|it| it.layout().min_size < 4096)
    {
        let _ = codec.zero().and_then(|zero| codec.decode(&zero));
    }
});
