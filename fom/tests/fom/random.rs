//! Random values of any data type, in the form that decoding gives.

use fastrand::Rng;
use pacer_fom::DataTypeHandle;
use pacer_fom::types::*;
use serde_json::{Map, Value, json};

pub fn value(types: &DataTypes, handle: DataTypeHandle, rng: &mut Rng) -> Value {
    let data_type = types.underlying(handle);
    match &data_type.kind {
        Kind::Array(array) => {
            let count = if let ArrayEncoding::Fixed(count) = array.encoding {
                count
            } else {
                rng.usize(..4)
            };
            list(
                types,
                array,
                if let ArrayEncoding::Padding(_) = array.encoding { 0 } else { count },
                rng,
            )
        }
        Kind::Record(fields) => {
            let mut record = Map::new();
            for field in fields.iter().filter(|it| !types.is_padding(it)) {
                let mut made = value(types, field.data_type, rng);
                if let Kind::Array(array) = &types[field.data_type].kind {
                    let n = rng.usize(..3);
                    for (counted, counter, count) in [
                        ("EntityAppearance", "NumberOfAppearanceRecords", n),
                        ("Coefficients", "Order", n * n + 2 * n + 1),
                    ] {
                        if &*field.name == counted && array.encoding == ArrayEncoding::Lengthless {
                            record[counter] = n.into();
                            made = list(types, array, count, rng);
                        }
                    }
                }
                record.insert(field.name.to_string(), made);
            }
            record.into()
        }
        Kind::Variant(variant) => {
            let selector = rng
                .choice(0..variant.alternatives.len())
                .and_then(|at| variant.selector(at))
                .unwrap_or(0);
            let selector = if rng.u8(..8) == 0 { rng.i128(0..4) } else { selector };
            let mut record = json!({&*variant.discriminant.name: named(types.underlying(variant.discriminant.data_type), selector)});
            if let Some((name, inner)) = variant.content(selector) {
                record[name] = value(types, inner, rng);
            }
            record
        }
        Kind::Enumerated(it) => {
            named(data_type, rng.choice(&it.enumerators).map_or(0, |it| it.value))
        }
        Kind::Simple { .. } => rng.alphanumeric().to_string().into(),
        _ => match data_type.layout.unwrap().scalar.unwrap() {
            Scalar { number: Number::Float, bytes: 8, .. } => ((rng.f64() - 0.5) * 1e9).into(),
            Scalar { number: Number::Float, .. } => (f64::from(rng.i16(..)) / 4.0).into(),
            scalar => json!(rng.i128(scalar.range().0..=scalar.range().1)),
        },
    }
}

fn named(data_type: &DataType, value: i128) -> Value {
    match &data_type.kind {
        Kind::Enumerated(it) => it.name(value).map_or(json!(value), Value::from),
        _ => json!(value),
    }
}

fn list(types: &DataTypes, array: &Array, count: usize, rng: &mut Rng) -> Value {
    if types.is_text(array) {
        return (0..count).map(|_| rng.alphanumeric()).collect::<String>().into();
    }
    (0..count).map(|_| value(types, array.element, rng)).collect()
}
