//! Reading data type definitions.

use super::{Merger, compare::Repeat};
use crate::read::{Edition, Element};
use crate::types::*;
use crate::{DataTypeHandle, Error, limits};

impl DataType {
    /// Whether the built-in MIM defines it for the MOM alone. Each edition has its own of these.
    pub(super) fn is_of_the_mom(&self) -> bool {
        let general = [
            "ASCII", "unicode", "byte", "boolean", "opaque", "integer", "unsigned", "float",
            "octet",
        ];
        self.origin.module == 0
            && !general.iter().any(|it| self.name.trim_start_matches("HLA").starts_with(it))
    }
}

impl Merger {
    pub(super) fn data_type(&mut self, element: Element) -> Result<(), Error> {
        let read = match element.tag() {
            "basicData" => Self::basic,
            "simpleData" | "referenceDataType" | "referenceData" => Self::simple,
            "enumeratedData" => Self::enumerated,
            "arrayData" => Self::array,
            "fixedRecordData" => Self::record,
            "variantRecordData" => Self::variant,
            _ => return Ok(()),
        };
        let (name, origin) = (self.required(element, "name")?, self.origin(element));
        let handle = self.types.refer(name, origin);
        let kind = read(self, element, handle)?;
        let first = self.types.get_mut(handle);
        if first.kind == Kind::Undefined {
            (first.kind, first.origin) = (kind, origin);
        } else if first.kind != kind && kind != Kind::Undefined && origin.module != 0 {
            // Each one is compared with all that the type has become.
            first.redefinitions += 1;
            if first.redefinitions > limits::REDEFINITIONS {
                let cause = format!(
                    "data type {name} is defined again more often than the limit of {}",
                    limits::REDEFINITIONS
                );
                return Err(self.malformed(element, cause));
            }
            if !first.is_of_the_mom() {
                self.extend(handle, &kind, origin)?;
            } else if self.edition == Edition::Ieee2000 {
                return Ok(());
            }
            self.repeats.push(Repeat::Type { handle, kind, origin });
        }
        Ok(())
    }

    /// The type that a child names. One that a repeated definition leaves out is the first one's.
    fn inner(
        &mut self,
        element: Element,
        tag: &'static str,
        first: Option<DataTypeHandle>,
    ) -> Result<DataTypeHandle, Error> {
        let origin = self.origin(element);
        Ok(self.type_in(element, tag)?.or(first).unwrap_or_else(|| self.types.refer("NA", origin)))
    }

    fn basic(&mut self, element: Element, _: DataTypeHandle) -> Result<Kind, Error> {
        let Some(size) = element.value("size") else { return Ok(Kind::Undefined) };
        let bits = size.text().parse().unwrap_or(0);
        let orders =
            [("Big", true), ("Little", false), ("BigEndian", true), ("LittleEndian", false)];
        let name = element.get("name");
        let big_endian = element
            .value("endian")
            .map_or(Ok(!name.ends_with("LE")), |it| self.keyword(it, &orders))?;
        // Only prose says what kind of number a user's representation is.
        let said = [name, element.get("interpretation"), element.get("encoding")];
        let number = said.into_iter().find_map(number_in).unwrap_or_else(|| {
            let as_in_c =
                ["int", "short", "long"].iter().any(|it| name.to_ascii_lowercase().starts_with(it));
            if as_in_c { Number::Signed } else { Number::Unsigned }
        });
        let fits = matches!(bits, 32 | 64) || (matches!(bits, 8 | 16) && number != Number::Float);
        let scalar =
            Scalar { number, bytes: (bits / 8) as u8, big_endian: big_endian || bits == 8 };
        Ok(Kind::Basic { bits, scalar: fits.then_some(scalar) })
    }

    fn simple(&mut self, element: Element, _: DataTypeHandle) -> Result<Kind, Error> {
        let Some(representation) = self.type_in(element, "representation")? else {
            return Ok(Kind::Undefined);
        };
        Ok(Kind::Simple { representation, units: one_line(element.get("units")) })
    }

    fn enumerated(&mut self, element: Element, handle: DataTypeHandle) -> Result<Kind, Error> {
        let first = match &self.types[handle].kind {
            Kind::Enumerated(first) => Some(first.representation),
            _ => None,
        };
        let representation = self.inner(element, "representation", first)?;
        let mut enumerators = Vec::new();
        for enumerator in element.all("enumerator").filter(|it| !it.is_blank()) {
            // Editors wrap the long names of imported enumerations.
            let wrapped = enumerator
                .value("name")
                .map(Element::text)
                .filter(|it| it.contains('\n'))
                .map(one_line);
            let name = wrapped.as_deref().map_or_else(|| self.required(enumerator, "name"), Ok)?;
            let lists = enumerator.children().filter(|it| matches!(it.tag(), "value" | "values"));
            for text in lists.flat_map(|it| it.text().split([',', ' '])).filter(|it| !it.is_empty())
            {
                match integer(text) {
                    Some(value) => enumerators.push(Enumerator { name: name.into(), value }),
                    None => self.warn(
                        self.origin(enumerator),
                        format!("enumerator {name} is left out: {text:?} is not an integer"),
                    ),
                }
            }
        }
        enumerators.shrink_to_fit();
        Ok(Kind::Enumerated(Enumerated { representation, enumerators }))
    }

    fn array(&mut self, element: Element, _: DataTypeHandle) -> Result<Kind, Error> {
        let Some(inner) = self.type_in(element, "dataType")? else { return Ok(Kind::Undefined) };
        let cardinality = one_line(element.get("cardinality"));
        let count = cardinality.split(',').try_fold(1usize, |product, dimension| {
            Some(product.saturating_mul(dimension.trim_matches([' ', '[', ']']).parse().ok()?))
        });
        let encoding = match encoding_word(element).as_str() {
            // A length that varies has to be sent, whatever the encoding is called.
            "" | "fixedarray" => count.map_or(ArrayEncoding::Variable, ArrayEncoding::Fixed),
            "variablearray" => ArrayEncoding::Variable,
            "lengthlessarray" | "lengthlessvararray" => {
                count.map_or(ArrayEncoding::Lengthless, ArrayEncoding::Fixed)
            }
            "unpaddedlengthlessvararray" => ArrayEncoding::Unpadded,
            "nullterminatedarray" => ArrayEncoding::NullTerminated,
            "paddingto32array" => ArrayEncoding::Padding(4),
            "paddingto64array" => ArrayEncoding::Padding(8),
            _ => return Ok(unsupported(element)),
        };
        Ok(Kind::Array(Array { element: inner, cardinality, encoding }))
    }

    fn record(&mut self, element: Element, _: DataTypeHandle) -> Result<Kind, Error> {
        if !matches!(encoding_word(element).as_str(), "" | "fixedrecord") {
            return Ok(unsupported(element));
        }
        if element.value("encoding").is_none() && element.all("field").next().is_none() {
            return Ok(Kind::Undefined);
        }
        let mut fields = Vec::new();
        let mut names = foldhash::HashSet::default();
        for field in element.all("field").filter(|it| !it.is_blank()) {
            let mut name = self.required(field, "name")?.to_string();
            // Values name their fields, so a second "Padding" needs a name of its own.
            if !names.insert(name.clone()) {
                name = format!("{name}_{}", fields.len() + 1);
            }
            fields
                .push(Field { name: name.into(), data_type: self.inner(field, "dataType", None)? });
        }
        Ok(Kind::Record(fields))
    }

    fn variant(&mut self, element: Element, handle: DataTypeHandle) -> Result<Kind, Error> {
        let first = match &self.types[handle].kind {
            Kind::Variant(first) => Some((first.discriminant.clone(), first.encoding)),
            _ => None,
        };
        let encoding = match encoding_word(element).as_str() {
            "" => first.as_ref().map_or(VariantEncoding::Plain, |first| first.1),
            "variantrecord" => VariantEncoding::Plain,
            "extendablevariantrecord" => VariantEncoding::Extendable,
            "extendedvariantrecord" | "exthlavariantrecord" => VariantEncoding::Extended,
            _ => return Ok(unsupported(element)),
        };
        let data_type =
            self.inner(element, "dataType", first.as_ref().map(|first| first.0.data_type))?;
        let name = match element.value("discriminant") {
            Some(name) => self.checked(name)?.into(),
            None => first.map_or("Discriminant".into(), |first| first.0.name),
        };
        let mut alternatives = Vec::new();
        for alternative in element.all("alternative").filter(|it| !it.is_blank()) {
            let listed: Vec<_> = alternative.all("enumerator").map(Element::text).collect();
            let enumerators = one_line(&listed.join(", "));
            let mut own = alternative
                .value("name")
                .map_or(Ok(&*enumerators), |it| self.checked(it))?
                .to_string();
            if *own == *name {
                own += "_value";
            }
            let data_type = self.type_in(alternative, "dataType")?;
            alternatives.push(Alternative {
                name: own.into(),
                enumerators,
                values: Vec::new(),
                data_type,
            });
        }
        Ok(Kind::Variant(Variant {
            discriminant: Field { name, data_type },
            alternatives,
            encoding,
        }))
    }
}

fn number_in(prose: &str) -> Option<Number> {
    let prose = prose.to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| prose.contains(word));
    if says(&["float", "double", "754", "single-precision"]) {
        Some(Number::Float)
    } else if says(&["unsigned", "uint", "octet", "[0,", "[0 ", "[0.."]) {
        Some(Number::Unsigned)
    } else if says(&["hlainteger", "signed", "complement", "[-"]) {
        Some(Number::Signed)
    } else {
        None
    }
}

/// An encoding's name in lower case, without the prefix that drafts and typists leave out.
fn encoding_word(element: Element) -> String {
    let word = element.get("encoding").to_ascii_lowercase().replace([' ', '_'], "");
    word.trim_start_matches("hla").trim_start_matches("rpr").into()
}

fn unsupported(element: Element) -> Kind {
    Kind::Unsupported { encoding: one_line(element.get("encoding")) }
}

fn one_line(text: &str) -> Box<str> {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").into()
}

pub(super) fn integer(text: &str) -> Option<i128> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(i128::from),
        None => text
            .parse::<i64>()
            .map(i128::from)
            .or_else(|_| text.parse::<u64>().map(i128::from))
            .ok(),
    }
}
