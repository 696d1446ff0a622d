//! The names by which a rig file refers to values in the federation.

use serde::Deserialize;
use std::fmt;

/// One number in the federation: `Class/instance/attribute` or `Interaction/parameter`, then any
/// `.field` and `[index]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Signal {
    /// The object or interaction class, as written.
    pub class: String,
    /// The object instance; `None` for an interaction.
    pub instance: Option<String>,
    /// The attribute or parameter.
    pub member: String,
    /// The way into the member's data type, such as `.position[2]`; empty for the whole member.
    pub path: String,
}

/// What a signal travels in, which one federate alone may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Carrier<'a> {
    /// An instance's name, which is unique whatever its class, and the attribute.
    Attribute(&'a str, &'a str),
    /// An interaction class and the parameter.
    Parameter(&'a str, &'a str),
}

impl Signal {
    /// The attribute or parameter that holds this signal.
    pub fn carrier(&self) -> Carrier<'_> {
        match &self.instance {
            Some(instance) => Carrier::Attribute(instance, &self.member),
            None => Carrier::Parameter(&self.class, &self.member),
        }
    }

    /// Equal for two names of the same number.
    pub fn key(&self) -> (Carrier<'_>, &str) {
        (self.carrier(), &self.path)
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains(char::is_control)
}

fn is_path(path: &str) -> bool {
    path.split('.').enumerate().all(|(position, part)| {
        let mut pieces = part.split('[');
        let field = pieces.next().unwrap_or_default();
        let is_index = |piece: &str| {
            piece
                .strip_suffix(']')
                .is_some_and(|n| n.parse().is_ok_and(|i: u32| i.to_string() == n))
        };
        (position == 0 || is_name(field) && !field.contains(']')) && pieces.all(is_index)
    })
}

impl std::str::FromStr for Signal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (class, rest) = text.split_once('/')?;
            let (instance, rest) =
                rest.rsplit_once('/').map_or((None, rest), |(i, r)| (Some(i), r));
            let (member, path) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let named = is_name(class) && instance.is_none_or(is_name) && is_name(member);
            (named && is_path(path)).then(|| Self {
                class: class.into(),
                instance: instance.map(Into::into),
                member: member.into(),
                path: path.into(),
            })
        };
        parse().ok_or_else(|| {
            format!(
                "{text:?} is not a signal: write Class/instance/attribute or \
                 Interaction/parameter, then any .field or [index]"
            )
        })
    }
}

impl TryFrom<String> for Signal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.class)?;
        if let Some(instance) = &self.instance {
            write!(f, "{instance}/")?;
        }
        write!(f, "{}{}", self.member, self.path)
    }
}
