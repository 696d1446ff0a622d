//! Values as JSON, and their JSON Schema.

use super::{Builder, Codec, CodecError, Input, Plain};
use crate::DataTypeHandle;
use crate::types::*;
use crate::wire::Text;
use serde_json::{Map, Value, json};

struct Json;

impl Builder for Json {
    type Value = Value;
    type Record = Map<String, Value>;

    fn integer(&mut self, value: i128) -> Value {
        i64::try_from(value).map_or((value as u64).into(), Value::from)
    }

    fn float(&mut self, value: f64) -> Value {
        match value {
            f64::INFINITY => "Infinity".into(),
            f64::NEG_INFINITY => "-Infinity".into(),
            _ if value.is_nan() => "NaN".into(),
            _ => value.into(),
        }
    }

    fn float32(&mut self, value: f32) -> Value {
        // 0.1 reads better than 0.10000000149011612, and encodes to the same bits.
        let short = value.to_string().parse().ok().filter(|short: &f64| *short as f32 == value);
        self.float(short.unwrap_or(value.into()))
    }

    fn enumerator(&mut self, name: &str) -> Value {
        name.into()
    }

    fn text(&mut self, text: Text) -> Value {
        String::from(text).into()
    }

    fn bytes(&mut self, bytes: &[u8]) -> Value {
        bytes.into()
    }

    fn list(&mut self, elements: Vec<Value>) -> Value {
        elements.into()
    }

    fn record(&mut self) -> Self::Record {
        Map::new()
    }

    fn field(&mut self, record: &mut Self::Record, name: &str, value: Value) {
        record.insert(name.into(), value);
    }

    fn finish(&mut self, record: Self::Record) -> Value {
        record.into()
    }
}

impl Input for &Value {
    fn plain(&self) -> Plain<'_, Self> {
        match self {
            Value::Null => Plain::Other("null".into()),
            Value::Bool(value) => Plain::Boolean(*value),
            Value::Number(number) => match number.as_i128() {
                Some(value) => Plain::Integer(value),
                None => Plain::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => Plain::Text(text.into()),
            Value::Array(values) => Plain::List(values.iter().collect()),
            Value::Object(entries) => {
                Plain::Record(entries.iter().map(|(key, value)| (key.into(), value)).collect())
            }
        }
    }
}

impl Codec {
    /// Decodes one whole value. Records are objects, arrays lists or strings, enumerators names.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value, CodecError> {
        self.decode_with(bytes, &mut Json)
    }

    /// A JSON Schema that every result of [`Codec::decode`] meets.
    ///
    /// It holds no references, so it can be placed inside another schema. Past 65,536 parts, the
    /// rest allow any value.
    pub fn json_schema(&self) -> Value {
        self.types.schema(self.handle, &mut 65_536)
    }
}

impl DataTypes {
    fn schema(&self, handle: DataTypeHandle, room: &mut usize) -> Value {
        let Some(left) = room.checked_sub(1) else { return json!({}) };
        *room = left;
        let mut object = |fields: Vec<(&str, DataTypeHandle)>, required: usize| {
            let names: Vec<_> = fields[..required].iter().map(|it| it.0).collect();
            let properties: Map<_, _> = fields
                .iter()
                .map(|(name, it)| (name.to_string(), self.schema(*it, room)))
                .collect();
            json!({"type": "object", "properties": properties, "required": names})
        };
        let mut schema = match &self.underlying(handle).kind {
            Kind::Record(fields) => {
                let shown: Vec<_> = fields
                    .iter()
                    .filter(|it| !self.is_padding(it))
                    .map(|it| (&*it.name, it.data_type))
                    .collect();
                let required = shown.len();
                object(shown, required)
            }
            Kind::Variant(Variant { discriminant, alternatives, .. }) => {
                let alternatives =
                    alternatives.iter().filter_map(|it| Some((&*it.name, it.data_type?)));
                object(
                    [(&*discriminant.name, discriminant.data_type)]
                        .into_iter()
                        .chain(alternatives)
                        .collect(),
                    1,
                )
            }
            Kind::Array(array) if !self.is_text(array) => {
                json!({"type": "array", "items": self.schema(array.element, room)})
            }
            Kind::Array(_) | Kind::Simple { .. } => json!({"type": "string"}),
            Kind::Enumerated(_) => json!({"type": ["string", "integer"]}),
            _ if self.scalar(handle).number == Number::Float => {
                json!({"type": ["number", "string"]})
            }
            _ => json!({"type": "integer"}),
        };
        schema["title"] = self[handle].name.as_str().into();
        schema
    }
}
