//! What `modelDescription.xml` says of an FMU.

use anyhow::{Context, Result, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use std::collections::HashMap;

/// The most elements of an array that a rig uses.
const MAX_ELEMENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Version {
    #[default]
    Two,
    Three,
}

#[derive(Default)]
pub struct Description {
    pub version: Version,
    /// FMI 2's GUID, or FMI 3's instantiation token.
    pub token: String,
    /// The name of the library, without `.so`.
    identifier: String,
    pub can_serialize_state: bool,
    /// `canHandleVariableCommunicationStepSize`.
    pub can_vary_step: bool,
    /// `fixedInternalStepSize`.
    pub fixed_internal_step_s: Option<f64>,
    /// The `stepSize` of `DefaultExperiment`.
    pub default_step_s: Option<f64>,
    pub variables: Vec<Variable>,
    /// Aliases included.
    by_name: HashMap<String, usize>,
}

#[derive(Default)]
pub struct Variable {
    pub reference: u32,
    /// As it is spelled in the names of the getters, such as `Real` or `Float64`.
    pub kind: String,
    pub causality: String,
    /// None if the FMU calculates it.
    pub start: Option<String>,
    pub is_constant: bool,
    dimensions: Vec<Dimension>,
}

enum Dimension {
    Fixed(usize),
    /// The start value of the variable with this reference.
    Given(u32),
}

struct Attributes(HashMap<String, String>);

impl Attributes {
    fn of(element: &BytesStart) -> Result<Self> {
        let mut all = HashMap::new();
        for attribute in element.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?;
            all.insert(attribute.key.as_ref().to_owned(), value.into_owned());
        }
        Ok(Self(all))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn need(&self, name: &str) -> Result<&str> {
        self.get(name).with_context(|| format!("`{name}` is missing"))
    }

    /// A step size in seconds. Some exporters write 0 or -1 where there is none.
    fn parse_step_size(&self, name: &str) -> Result<Option<f64>> {
        let Some(text) = self.get(name) else { return Ok(None) };
        let seconds: f64 = text.trim().parse().with_context(|| format!("`{name}` is {text:?}"))?;
        Ok(Some(seconds).filter(|seconds| seconds.is_finite() && *seconds > 0.0))
    }

    fn is_set(&self, name: &str) -> bool {
        matches!(self.get(name), Some("true" | "1"))
    }
}

impl Description {
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = quick_xml::Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut description = Self::default();
        description.read(&mut reader).with_context(|| {
            let before = &text.as_bytes()[..reader.buffer_position() as usize];
            format!("modelDescription.xml:{}", before.split(|&byte| byte == b'\n').count())
        })?;
        ensure!(!description.identifier.is_empty(), "the FMU was not exported for co-simulation");
        Ok(description)
    }

    fn read(&mut self, reader: &mut quick_xml::Reader<&[u8]>) -> Result<()> {
        let (mut depth, mut is_in_variables) = (0, false);
        loop {
            let element = match reader.read_event()? {
                Event::Start(element) => element,
                Event::End(_) => {
                    depth -= 1;
                    continue;
                }
                Event::Eof if depth == 0 => return Ok(()),
                Event::Eof => bail!("it is cut short"),
                _ => continue,
            };
            depth += 1;
            let (name, attributes) = (element.name(), || Attributes::of(&element));
            let tag: &str = name.as_ref();
            match (depth, tag) {
                (1, _) => self.root(&attributes()?)?,
                (2, "CoSimulation") => self.co_simulation(&attributes()?)?,
                // Only a hint, so a malformed one is no error.
                (2, "DefaultExperiment") => {
                    self.default_step_s = attributes()?.parse_step_size("stepSize").unwrap_or(None);
                }
                (3, _) if is_in_variables => self.variable(tag, &attributes()?)?,
                (4, _) if is_in_variables => self.detail(tag, &attributes()?)?,
                _ => {}
            }
            if depth == 2 {
                is_in_variables = tag == "ModelVariables";
            }
        }
    }

    fn root(&mut self, root: &Attributes) -> Result<()> {
        let (version, token) = match root.need("fmiVersion")? {
            number if number.starts_with("2.") => (Version::Two, "guid"),
            number if number.starts_with("3.") => (Version::Three, "instantiationToken"),
            number => bail!("this is FMI {number}; export it as FMI 2 or 3"),
        };
        (self.version, self.token) = (version, root.need(token)?.into());
        Ok(())
    }

    fn co_simulation(&mut self, interface: &Attributes) -> Result<()> {
        self.identifier = interface.need("modelIdentifier")?.into();
        ensure!(!self.identifier.contains('/'), "`modelIdentifier` is a path");
        self.can_serialize_state =
            interface.is_set("canSerializeFMUstate") || interface.is_set("canSerializeFMUState");
        self.can_vary_step = interface.is_set("canHandleVariableCommunicationStepSize");
        self.fixed_internal_step_s = interface.parse_step_size("fixedInternalStepSize")?;
        Ok(())
    }

    fn variable(&mut self, tag: &str, it: &Attributes) -> Result<()> {
        self.by_name.insert(it.need("name")?.into(), self.variables.len());
        self.variables.push(Variable {
            reference: it.need("valueReference")?.parse()?,
            kind: if tag == "Enumeration" { "Int64" } else { tag }.into(),
            causality: it.get("causality").unwrap_or("local").into(),
            start: it.get("start").map(String::from),
            is_constant: it.get("variability") == Some("constant"),
            dimensions: Vec::new(),
        });
        Ok(())
    }

    /// An element inside the last variable.
    fn detail(&mut self, tag: &str, it: &Attributes) -> Result<()> {
        let index = self.variables.len() - 1;
        let variable = &mut self.variables[index];
        match tag {
            "Real" | "Integer" | "Boolean" | "String" | "Enumeration" => {
                variable.kind = if tag == "Enumeration" { "Integer" } else { tag }.into();
                variable.start = it.get("start").map(String::from);
            }
            "Start" => variable.start = it.get("value").map(String::from),
            "Dimension" => variable.dimensions.push(match it.get("start") {
                Some(length) => Dimension::Fixed(length.parse()?),
                None => Dimension::Given(it.need("valueReference")?.parse()?),
            }),
            "Alias" => _ = self.by_name.insert(it.need("name")?.into(), index),
            _ => {}
        }
        Ok(())
    }

    /// Where the library for this machine is in the archive.
    pub fn library(&self) -> String {
        let platform = match self.version {
            Version::Two => format!("linux{}", usize::BITS),
            Version::Three => format!("{}-linux", std::env::consts::ARCH),
        };
        format!("binaries/{platform}/{}.so", self.identifier)
    }

    /// The lengths of an array's dimensions; none for a scalar.
    pub fn shape(&self, variable: usize) -> Result<Vec<usize>> {
        let length = |dimension: &Dimension| match *dimension {
            Dimension::Fixed(length) => Some(length),
            Dimension::Given(reference) => {
                let giver = self.variables.iter().find(|it| it.reference == reference)?;
                giver.start.as_ref()?.parse().ok()
            }
        };
        let shape: Option<Vec<_>> =
            self.variables[variable].dimensions.iter().map(length).collect();
        let shape = shape.context("the FMU does not say how long this array is")?;
        let count = shape.iter().fold(1, |count: usize, length| count.saturating_mul(*length));
        ensure!(
            (1..=MAX_ELEMENTS).contains(&count),
            "an array may have 1 to {MAX_ELEMENTS} elements"
        );
        Ok(shape)
    }

    /// The variable with this name. For `name[2,1]`, which counts from 1, also the element's place.
    pub fn find(&self, name: &str) -> Result<(usize, Option<usize>)> {
        if let Some(&variable) = self.by_name.get(name) {
            return Ok((variable, None));
        }
        let element = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
        let array = element.and_then(|(array, indices)| Some((*self.by_name.get(array)?, indices)));
        let Some((variable, indices)) = array else {
            let nearest = pacer_fom::nearest(
                name,
                std::collections::BTreeSet::from_iter(self.by_name.keys()),
            );
            let hint = nearest.map(|it| format!("; did you mean {it:?}?"));
            bail!("the FMU has no variable {name:?}{}", hint.unwrap_or_default());
        };
        let (shape, indices) = (self.shape(variable)?, Vec::from_iter(indices.split(',')));
        let place = indices.iter().zip(&shape).try_fold(0, |place, (index, &length)| {
            let index = index.trim().parse().ok().filter(|index| (1..=length).contains(index))?;
            Some(place * length + index - 1)
        });
        let place = place.filter(|_| indices.len() == shape.len()).with_context(|| {
            format!(
                "{name:?} is outside its variable, whose shape is {shape:?}; indices count from 1"
            )
        })?;
        Ok((variable, Some(place)))
    }
}
