//! The variables that a rig uses, found in the FMU's description and checked.

use super::description::{Description, Variable};
use anyhow::{Context, Result, bail, ensure};
use pacer_rti::signals::Value;
use std::collections::HashMap;
use std::ffi::CString;

/// How the FMU stores a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Float32,
    Float64,
    Signed(usize),
    Unsigned(usize),
    /// An `int` in FMI 2, and a `bool` in FMI 3.
    Boolean(usize),
}

/// A scalar or a whole array of numbers, which the FMU gets or gives in one call.
pub struct Port {
    pub reference: u32,
    pub kind: String,
    pub causality: String,
    storage: Storage,
    pub count: usize,
    /// The elements as the FMU stores them, in words so that they are aligned.
    pub words: Vec<u64>,
    /// Whether an element was put since the FMU last got them.
    pub is_changed: bool,
}

impl Storage {
    fn size(self) -> usize {
        match self {
            Self::Float32 => 4,
            Self::Float64 => 8,
            Self::Signed(size) | Self::Unsigned(size) | Self::Boolean(size) => size,
        }
    }
}

impl Port {
    fn new(description: &Description, index: usize) -> Result<Self> {
        let Variable { reference, kind, causality, .. } = &description.variables[index];
        let size = kind.trim_start_matches(char::is_alphabetic).parse().map(|bits: usize| bits / 8);
        let storage = match (kind.trim_end_matches(char::is_numeric), size) {
            ("Real", _) | ("Float", Ok(8)) => Storage::Float64,
            ("Float", Ok(4)) => Storage::Float32,
            ("Integer", _) => Storage::Signed(4),
            ("Int", Ok(size @ (1 | 2 | 4 | 8))) => Storage::Signed(size),
            ("UInt", Ok(size @ (1 | 2 | 4 | 8))) => Storage::Unsigned(size),
            ("Boolean", _) if description.version == super::Version::Two => Storage::Boolean(4),
            ("Boolean", _) => Storage::Boolean(1),
            _ => bail!("this variable is a {kind}, and not a number"),
        };
        let count: usize = description.shape(index)?.iter().product();
        let words = vec![0; (count * storage.size()).div_ceil(8)];
        Ok(Self {
            reference: *reference,
            kind: kind.clone(),
            causality: causality.clone(),
            storage,
            count,
            words,
            is_changed: false,
        })
    }

    /// The word that holds an element, its first bit there, and the bits that it leaves unused.
    fn position(&self, element: usize) -> (usize, usize, usize) {
        const { assert!(cfg!(target_endian = "little")) };
        let bits = 8 * self.storage.size();
        (element * bits / 64, element * bits % 64, 64 - bits)
    }

    fn get(&self, element: usize) -> Value {
        let (word, shift, unused) = self.position(element);
        let high = self.words[word] >> shift << unused;
        match self.storage {
            Storage::Float32 => Value::F64(f32::from_bits((high >> unused) as u32).into()),
            Storage::Float64 => Value::F64(f64::from_bits(high)),
            Storage::Signed(_) => Value::I64(high as i64 >> unused),
            Storage::Unsigned(_) => Value::U64(high >> unused),
            Storage::Boolean(_) => Value::Bool(high != 0),
        }
    }

    /// Rounds for an integer. What does not fit is refused.
    fn put(&mut self, element: usize, value: Value) -> Result<()> {
        let float = value.to_f64();
        let integer = value.to_integer().or((!float.is_nan()).then(|| float.round() as i128));
        self.put_exactly(element, float, integer)
    }

    fn put_exactly(&mut self, element: usize, value: f64, whole: Option<i128>) -> Result<()> {
        let (word, shift, unused) = self.position(element);
        let within = |low: i128, high: i128| whole.filter(|it| (low..=high).contains(it));
        let bits = match self.storage {
            Storage::Float32 => Some(value as f32)
                .filter(|narrow| narrow.is_finite() == value.is_finite())
                .map(|narrow| narrow.to_bits().into()),
            Storage::Float64 => Some(value.to_bits().into()),
            Storage::Signed(_) => within((i64::MIN >> unused).into(), (i64::MAX >> unused).into()),
            Storage::Unsigned(_) => within(0, (u64::MAX >> unused).into()),
            Storage::Boolean(_) => whole.map(|_| (value != 0.0).into()),
        };
        let bits = bits.with_context(|| format!("{value} is no {}", self.kind))?;
        let mask = u64::MAX >> unused << shift;
        self.words[word] = self.words[word] & !mask | (bits as u64) << shift & mask;
        self.is_changed = true;
        Ok(())
    }

    fn put_text(&mut self, element: usize, text: &str) -> Result<()> {
        let (value, whole) = match text {
            "true" | "false" => (f64::from(text == "true"), None),
            _ => (
                text.parse().ok().with_context(|| format!("{text:?} is no number"))?,
                text.parse().ok(),
            ),
        };
        self.put_exactly(element, value, whole.or((value.fract() == 0.0).then_some(value as i128)))
    }

    /// Takes one number for each element, or one for all.
    fn fill(&mut self, text: &str) -> Result<()> {
        let numbers = Vec::from_iter(text.split_whitespace());
        let (given, count) = (numbers.len(), self.count);
        ensure!(given == 1 || given == count, "expected {count} numbers, found {given}");
        (0..count).try_for_each(|element| self.put_text(element, numbers[element % given]))
    }
}

/// Ports, and the element of one that each input or output is.
#[derive(Default)]
pub struct Ports {
    pub all: Vec<Port>,
    pub elements: Vec<(usize, usize)>,
    by_variable: HashMap<usize, usize>,
}

impl Ports {
    /// The value of the input or output at `index`.
    pub fn get_value(&self, index: usize) -> Value {
        let (port, element) = self.elements[index];
        self.all[port].get(element)
    }

    pub fn put_value(&mut self, index: usize, value: Value) -> Result<()> {
        let (port, element) = self.elements[index];
        self.all[port].put(element, value)
    }

    /// The elements of an array that the rig leaves out keep their start values.
    fn port(&mut self, description: &Description, variable: usize) -> Result<usize> {
        if let Some(&index) = self.by_variable.get(&variable) {
            return Ok(index);
        }
        let mut port = Port::new(description, variable)?;
        if let Some(start) =
            description.variables[variable].start.as_ref().filter(|_| port.count > 1)
        {
            port.fill(start).context("the FMU's start value is wrong")?;
        }
        self.by_variable.insert(variable, self.all.len());
        self.all.push(port);
        Ok(self.all.len() - 1)
    }

    fn add(&mut self, description: &Description, found: (usize, Option<usize>)) -> Result<()> {
        let port = self.port(description, found.0)?;
        let element = found.1.or((self.all[port].count == 1).then_some(0));
        let element = element.context("this is an array; name one element, counting from [1]")?;
        self.elements.push((port, element));
        Ok(())
    }
}

/// A parameter that is a string.
pub struct TextParameter {
    pub reference: u32,
    pub causality: String,
    pub value: CString,
}

#[derive(Default)]
pub struct Wiring {
    pub parameters: Ports,
    pub texts: Vec<TextParameter>,
    pub inputs: Ports,
    pub outputs: Ports,
}

impl Wiring {
    /// The numbers of a whole array are separated by spaces.
    pub fn parameter(&mut self, description: &Description, name: &str, value: &str) -> Result<()> {
        let (index, element) = description.find(name)?;
        let variable = &description.variables[index];
        let is_settable = variable.causality == "parameter" || variable.start.is_some();
        ensure!(is_settable && !variable.is_constant, "the FMU does not let {name:?} be set");
        ensure!(variable.causality != "structuralParameter", "{name:?} is a structural parameter");
        if variable.kind == "String" && description.shape(index)?.is_empty() {
            let (reference, causality) = (variable.reference, variable.causality.clone());
            self.texts.push(TextParameter { reference, causality, value: CString::new(value)? });
            return Ok(());
        }
        let port = self.parameters.port(description, index)?;
        let port = &mut self.parameters.all[port];
        match element {
            Some(element) => port.put_text(element, value),
            None => port.fill(value),
        }
    }

    /// Call it after [`parameter`](Self::parameter), which can give an input its start value.
    pub fn input(&mut self, description: &Description, name: &str) -> Result<()> {
        let found = description.find(name)?;
        let causality = &description.variables[found.0].causality;
        ensure!(causality == "input", "{name:?} is no input: its causality is {causality:?}");
        self.inputs.add(description, found)?;
        let port = &mut self.inputs.all[self.inputs.by_variable[&found.0]];
        if let Some(&parameter) = self.parameters.by_variable.get(&found.0) {
            port.words.clone_from(&self.parameters.all[parameter].words);
        } else if let Some(start) =
            description.variables[found.0].start.as_ref().filter(|_| port.count == 1)
        {
            port.fill(start).context("the FMU's start value is wrong")?;
        }
        // The FMU already has this value.
        port.is_changed = false;
        Ok(())
    }

    /// Any variable can be read, local ones too.
    pub fn output(&mut self, description: &Description, name: &str) -> Result<()> {
        self.outputs.add(description, description.find(name)?)
    }
}
