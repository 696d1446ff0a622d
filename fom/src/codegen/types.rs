//! The Rust type and the encoding of each data type.

use super::names::{Names, doc};
use super::{Generator, RustType, emit};
use crate::DataTypeHandle;
use crate::types::*;
use crate::wire::Counter;

const WRITE: &str = "fn write(value: &Self, writer: &mut t::Writer) -> Result<(), t::WireError>";
const READ: &str =
    "fn read_into(value: &mut Self, reader: &mut t::Reader) -> Result<(), t::WireError>";

fn rust(value: impl Into<String>, encoding: impl Into<String>, flat: bool) -> RustType {
    RustType { value: value.into(), encoding: encoding.into(), flat }
}

fn number(scalar: Scalar) -> RustType {
    let (value, order) = (scalar.rust_type(), if scalar.big_endian { "Be" } else { "Le" });
    rust(&value, format!("t::{order}<{value}>"), true)
}

impl Generator<'_> {
    /// A member with no usable type keeps its bytes as they are.
    pub(super) fn member_type(&mut self, handle: Option<DataTypeHandle>) -> RustType {
        handle.map_or(rust("Vec<u8>", "t::Lengthless<t::Be<u8>>", false), |it| self.rust_type(it))
    }

    /// Emits the type, and those in it, the first time.
    fn rust_type(&mut self, handle: DataTypeHandle) -> RustType {
        let types = self.model.data_types();
        let data_type = types.underlying(handle);
        if let Some(known) = self.types.get(&data_type.handle) {
            return known.clone();
        }
        let made = match &data_type.kind {
            Kind::Enumerated(it) if it.is_boolean() => {
                rust("bool", format!("t::Boolean<{}>", number(types.scalar(handle)).encoding), true)
            }
            Kind::Enumerated(it) => self.enumerated(data_type, it),
            Kind::Array(it) => self.array(it),
            Kind::Record(it) => self.record(data_type, it),
            Kind::Variant(it) => self.variant(data_type, it),
            _ => number(types.scalar(handle)),
        };
        self.types.insert(data_type.handle, made.clone());
        made
    }

    fn array(&mut self, array: &Array) -> RustType {
        let RustType { value, encoding, flat } = self.rust_type(array.element);
        let list = |kind: String| rust(format!("Vec<{value}>"), kind, false);
        let made = match array.encoding {
            ArrayEncoding::Fixed(count) => {
                rust(format!("[{value}; {count}]"), format!("t::Fixed<{encoding}, {count}>"), flat)
            }
            ArrayEncoding::Variable => list(format!("t::Variable<{encoding}>")),
            ArrayEncoding::Lengthless => list(format!("t::Lengthless<{encoding}>")),
            ArrayEncoding::Unpadded => list(format!("t::Lengthless<{encoding}, false>")),
            ArrayEncoding::NullTerminated => list(format!("t::Terminated<{encoding}>")),
            ArrayEncoding::Padding(alignment) => {
                rust("()", format!("t::Padding<{alignment}>"), false)
            }
        };
        match self.model.types.layout(array.element).scalar {
            Some(it) if it.big_endian && self.model.types.is_text(array) => {
                rust("String", format!("t::Text<{}, {}>", made.encoding, it.bytes), false)
            }
            _ => made,
        }
    }

    /// Emits `Default` and `Encoding` for a generated type.
    fn implement(&mut self, name: &str, handle: DataTypeHandle, default: &str, methods: &str) {
        let alignment = self.model.types.layout(handle).alignment;
        emit!(
            self.out,
            "
impl Default for {name} {{
    fn default() -> Self {{
        {default}
    }}
}}

impl t::Encoding for {name} {{
    type Value = Self;
    const ALIGNMENT: usize = {alignment};
{methods}

    fn zero() -> Self {{
        Self::default()
    }}
}}"
        );
    }

    fn implement_flat(
        &mut self,
        name: &str,
        handle: DataTypeHandle,
        default: &str,
        put: &str,
        get: &str,
    ) -> RustType {
        let size = self.model.types.layout(handle).min_size;
        self.implement(name, handle, default, &format!("    pacer_fom::flat_encoding!({size});"));
        emit!(
            self.out,
            "
impl t::Flat for {name} {{
    #[inline(always)]
    fn put(value: &Self, bytes: &mut [u8]) {{
{put}    }}

    #[inline(always)]
    fn get(bytes: &[u8]) -> Self {{
        {get}
    }}
}}"
        );
        rust(name, name, true)
    }

    fn implement_stream(
        &mut self,
        name: &str,
        handle: DataTypeHandle,
        default: &str,
        write: &str,
        read: &str,
    ) -> RustType {
        let Layout { alignment, min_size, .. } = self.model.types.layout(handle);
        let methods = format!(
            "    const MIN_SIZE: usize = {min_size};

    {WRITE} {{
        let start = writer.align({alignment});
{write}    }}

    {READ} {{
        let start = reader.align({alignment});
{read}    }}"
        );
        self.implement(name, handle, default, &methods);
        rust(name, name, false)
    }

    /// A number with named constants, so that values from a later module pass through.
    fn enumerated(&mut self, data_type: &DataType, enumerated: &Enumerated) -> RustType {
        let scalar = self.model.types.scalar(data_type.handle);
        let RustType { value, encoding, .. } = number(scalar);
        let name = self.names.camel(&data_type.name);
        let derive = "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]";
        emit!(
            self.out,
            "\n{}\n{derive}\npub struct {name}(pub {value});\n\nimpl {name} {{",
            doc(&data_type.name)
        );
        let mut names = Names::default();
        for it in &enumerated.enumerators {
            emit!(
                self.out,
                "    pub const {}: Self = Self({});",
                names.constant(&it.name),
                literal(it.value, scalar)
            );
        }
        emit!(self.out, "}}");
        let default = format!("Self({})", literal(enumerated.default_value(), scalar));
        let put = format!("        <{encoding}>::put(&value.0, bytes);\n");
        self.implement_flat(
            &name,
            data_type.handle,
            &default,
            &put,
            &format!("Self(<{encoding}>::get(bytes))"),
        )
    }

    fn record(&mut self, data_type: &DataType, fields: &[Field]) -> RustType {
        let types = self.model.data_types();
        let mut names = Names::default();
        let [mut members, mut defaults, mut puts, mut gets, mut writes, mut reads] =
            [const { String::new() }; 6];
        let mut all_flat = true;
        for (at, (field, offset)) in fields.iter().zip(types.offsets(fields)).enumerate() {
            let RustType { value, encoding, flat } = self.rust_type(field.data_type);
            let (name, offset) = (names.snake(&field.name), offset.unwrap_or(0));
            all_flat &= flat;
            emit!(members, "    {}\n    pub {name}: {value},", doc(&field.name));
            emit!(puts, "        <{encoding}>::put(&value.{name}, &mut bytes[{offset}..]);");
            emit!(gets, "            {name}: <{encoding}>::get(&bytes[{offset}..]),");
            if let (Some(counter), Kind::Array(array)) =
                (types.counter(fields, at), &types[field.data_type].kind)
                && !types.is_text(array)
            {
                let (element, layout) =
                    (self.rust_type(array.element).encoding, types.layout(array.element));
                let count = usize::from(counter.squared);
                let counter = counter_literal(counter);
                emit!(
                    defaults,
                    "            {name}: (0..{count}).map(|_| <{element}>::zero()).collect(),"
                );
                emit!(writes, "        writer.check_count(start, {counter}, value.{name}.len())?;");
                emit!(reads, "        reader.align({});", layout.alignment);
                emit!(
                    reads,
                    "        <{element}>::read_all(&mut value.{name}, reader.counted(start, {counter}, {})?, reader)?;",
                    layout.min_size
                );
            } else {
                emit!(defaults, "            {name}: <{encoding}>::zero(),");
                emit!(reads, "        <{encoding}>::read_into(&mut value.{name}, reader)?;");
            }
            emit!(writes, "        <{encoding}>::write(&value.{name}, writer)?;");
        }
        let name = self.names.camel(&data_type.name);
        let copy = if all_flat { "Copy, " } else { "" };
        emit!(
            self.out,
            "\n{}\n#[derive(Clone, {copy}Debug, PartialEq)]\npub struct {name} {{\n{members}}}",
            doc(&data_type.name)
        );
        let default = format!("Self {{\n{defaults}        }}");
        if all_flat {
            return self.implement_flat(
                &name,
                data_type.handle,
                &default,
                &puts,
                &format!("Self {{\n{gets}        }}"),
            );
        }
        let read = reads + "        Ok(())\n";
        self.implement_stream(
            &name,
            data_type.handle,
            &default,
            &(writes + "        Ok(())\n"),
            &read,
        )
    }

    /// An enum. A case carries its discriminant unless exactly one value selects it.
    fn variant(&mut self, data_type: &DataType, variant: &Variant) -> RustType {
        let types = self.model.data_types();
        let scalar = types.scalar(variant.discriminant.data_type);
        let RustType { value: raw, encoding: raw_encoding, .. } = number(scalar);
        let mut tag = self.rust_type(variant.discriminant.data_type).value;
        if tag == "bool" {
            tag = raw.clone();
        }
        let (wrap, unwrap) =
            if tag == raw { (String::new(), "*tag") } else { (tag.clone(), "tag.0") };
        let alignment = types.layout(data_type.handle).alternative_alignment;
        let frame = format!("t::VariantEncoding::{:?}, {alignment}", variant.encoding);
        let unlisted = Alternative {
            enumerators: "HLAother".into(),
            values: Vec::new(),
            name: "Unlisted".into(),
            data_type: None,
        };
        let other = variant.alternatives.iter().find(|it| it.is_other()).unwrap_or(&unlisted);
        let listed = variant.alternatives.iter().filter(|it| !it.values.is_empty());
        let pattern = |it: &mut dyn Iterator<Item = &i128>| {
            it.map(|it| literal(*it, scalar).to_string()).collect::<Vec<_>>().join(" | ")
        };
        let any_listed = pattern(&mut listed.clone().flat_map(|it| &it.values));
        let first =
            (0..variant.alternatives.len()).find_map(|at| variant.selector(at)).unwrap_or(0);
        let first_case = variant.select(first).map_or(other, |at| &variant.alternatives[at]);

        let mut names = Names::default();
        let [mut cases, mut writes, mut reads, mut default] = [const { String::new() }; 4];
        for alternative in listed.chain([other]) {
            let case = names.camel(&alternative.name);
            let inner = alternative.data_type.map(|it| self.rust_type(it));
            let (present, tagged) = (inner.is_some(), alternative.values.len() != 1);
            let shape = |tag: &str, content: Option<String>| {
                let parts: Vec<_> =
                    tagged.then(|| tag.to_string()).into_iter().chain(content).collect();
                if parts.is_empty() {
                    case.clone()
                } else {
                    format!("{case}({})", parts.join(", "))
                }
            };
            let call =
                |method: &str| inner.as_ref().map(|it| format!("<{}>::{method}", it.encoding));
            let values = if alternative.is_other() {
                "_".into()
            } else {
                pattern(&mut alternative.values.iter())
            };
            emit!(
                cases,
                "    {}\n    {},",
                doc(&alternative.enumerators),
                shape(&tag, inner.as_ref().map(|it| it.value.clone()))
            );
            emit!(
                writes,
                "            Self::{} => {{",
                shape("tag", present.then(|| "content".into()))
            );
            let wrong = match alternative.is_other() {
                true => {
                    (!any_listed.is_empty()).then(|| format!("matches!({unwrap}, {any_listed})"))
                }
                false => tagged.then(|| format!("!matches!({unwrap}, {values})")),
            };
            if let Some(wrong) = wrong {
                emit!(
                    writes,
                    "                if {wrong} {{ return Err(t::WireError::OtherAlternative); }}"
                );
            }
            emit!(
                writes,
                "                <{raw_encoding}>::write(&{}, writer)?;",
                if tagged { unwrap } else { &values }
            );
            let content = call("write(content, writer)").unwrap_or("Ok(())".into());
            emit!(
                writes,
                "                writer.alternative({frame}, {present}, |writer| {content})\n            }}"
            );
            // The same case again is read into the memory that it has.
            let retag = if tagged { format!("*old = {wrap}(tag); ") } else { String::new() };
            emit!(
                reads,
                "            {values} => (reader.enter({frame}, {present})?, match value {{
                Self::{} => {{ {retag}{} }}
                _ => *value = Self::{},
            }}),",
                shape("old", present.then(|| "content".into())),
                call("read_into(content, reader)?").unwrap_or_default(),
                shape(&format!("{wrap}(tag)"), call("read(reader)?"))
            );
            if std::ptr::eq(alternative, first_case) {
                default = format!(
                    "Self::{}",
                    shape(&format!("{wrap}({})", literal(first, scalar)), call("zero()"))
                );
            }
        }
        let name = self.names.camel(&data_type.name);
        emit!(
            self.out,
            "\n{}\n#[derive(Clone, Debug, PartialEq)]\npub enum {name} {{\n{cases}}}",
            doc(&data_type.name)
        );
        let write = format!("        match value {{\n{writes}        }}\n");
        let read = format!(
            "        let tag = <{raw_encoding}>::read(reader)?;
        let (outer, ()) = match tag {{\n{reads}        }};
        reader.leave(outer);
        Ok(())\n"
        );
        self.implement_stream(&name, data_type.handle, &default, &write, &read)
    }
}

fn counter_literal(Counter { offset, scalar, squared }: Counter) -> String {
    let Scalar { number, bytes, big_endian } = scalar;
    let scalar = format!(
        "t::Scalar {{ number: t::Number::{number:?}, bytes: {bytes}, big_endian: {big_endian} }}"
    );
    format!("t::Counter {{ offset: {offset}, scalar: {scalar}, squared: {squared} }}")
}

/// A value as its bits read back, since modules do give unsigned types negative enumerators.
fn literal(value: i128, scalar: Scalar) -> i128 {
    let (least, most) = scalar.range();
    (value - least).rem_euclid(most - least + 1) + least
}
