//! Second definitions of data types: extensions, harmless differences and conflicts.

use super::Merger;
use crate::model::Origin;
use crate::types::*;
use crate::{DataTypeHandle, Error};
use foldhash::{HashMap, HashSet};

/// A second definition that is not the first one word for word.
pub(super) enum Repeat {
    Type {
        handle: DataTypeHandle,
        kind: Kind,
        origin: Origin,
    },
    /// An attribute or a parameter that is given another type.
    Member {
        what: String,
        first: (Origin, DataTypeHandle),
        second: (Origin, DataTypeHandle),
        rti_decides: bool,
    },
}

impl Merger {
    /// Adds the enumerators and alternatives that a second definition brings.
    pub(super) fn extend(
        &mut self,
        handle: DataTypeHandle,
        second: &Kind,
        origin: Origin,
    ) -> Result<(), Error> {
        let unstated = self.types.find("NA");
        let first = self.types.get_mut(handle);
        match (&mut first.kind, second) {
            (Kind::Enumerated(known), Kind::Enumerated(second)) => {
                let mut values: HashMap<&str, Vec<i128>> = HashMap::default();
                for it in &known.enumerators {
                    values.entry(&it.name).or_default().push(it.value);
                }
                let mut added = Vec::new();
                for it in &second.enumerators {
                    match values.get(&*it.name) {
                        None => added.push(it.clone()),
                        Some(values) if values.contains(&it.value) => {}
                        Some(values) => {
                            let what = format!("enumerator {}.{}", first.name, it.name);
                            let first = (first.origin, values[0].to_string());
                            return self.conflict(
                                &what,
                                first,
                                (origin, it.value.to_string()),
                                false,
                            );
                        }
                    }
                }
                let taken: HashMap<_, _> =
                    known.enumerators.iter().map(|it| (it.value, &it.name)).collect();
                let renamed = added
                    .iter()
                    .find_map(|it| Some((it.clone(), taken.get(&it.value)?.to_string())));
                known.enumerators.extend(added);
                // The extension came before the module that it extends.
                if Some(known.representation) == unstated {
                    known.representation = second.representation;
                }
                if let Some((new, old)) = renamed {
                    let (what, first) = (format!("{} of {}", new.value, first.name), first.origin);
                    self.differ(&what, (first, old), (origin, new.name.into()));
                }
            }
            // In the other encodings a new alternative can move the old ones.
            (Kind::Variant(known), Kind::Variant(second))
                if known.encoding == VariantEncoding::Extendable =>
            {
                let listed: HashSet<_> =
                    known.alternatives.iter().map(|it| it.enumerators.clone()).collect();
                let added =
                    second.alternatives.iter().filter(|it| !listed.contains(&it.enumerators));
                known.alternatives.extend(added.cloned());
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn judge(&mut self, repeat: Repeat) -> Result<(), Error> {
        let mut comparison =
            Comparison { types: &self.types, other: &self.types, alike: HashSet::default() };
        let (what, first, second, same_bytes, rti_decides) = match repeat {
            Repeat::Member { what, first, second, rti_decides } => {
                let show =
                    |(origin, it): (Origin, DataTypeHandle)| (origin, self.types[it].name.clone());
                (what, show(first), show(second), comparison.types(first.1, second.1), rti_decides)
            }
            Repeat::Type { handle, kind, origin } => {
                let known = &self.types[handle];
                let same_bytes = comparison.kinds(&known.kind, &kind);
                let first = (known.origin, self.types.describe(&known.kind));
                let second = (origin, self.types.describe(&kind));
                let extends = matches!(kind, Kind::Enumerated(_) | Kind::Variant(_));
                if same_bytes && (extends || first.1 == second.1) {
                    return Ok(());
                }
                (
                    format!("data type {}", known.name),
                    first,
                    second,
                    same_bytes,
                    known.is_of_the_mom(),
                )
            }
        };
        if !same_bytes {
            return self.conflict(&what, first, second, rti_decides);
        }
        self.differ(&what, first, second);
        Ok(())
    }
}

impl DataTypes {
    /// Whether a type here and one of another model have the same bytes for the same values.
    pub fn same_bytes(
        &self,
        own: DataTypeHandle,
        other: &DataTypes,
        theirs: DataTypeHandle,
    ) -> bool {
        Comparison { types: self, other, alike: HashSet::default() }.types(own, theirs)
    }
}

/// Compares what definitions put on the wire, whatever the names. An undefined type matches any.
struct Comparison<'a> {
    types: &'a DataTypes,
    other: &'a DataTypes,
    /// Pairs that need no second look: one that differs ends the comparison.
    alike: HashSet<(DataTypeHandle, DataTypeHandle)>,
}

impl Comparison<'_> {
    fn types(&mut self, a: DataTypeHandle, b: DataTypeHandle) -> bool {
        !self.alike.insert((a, b)) || self.kinds(&self.types[a].kind, &self.other[b].kind)
    }

    fn kinds(&mut self, a: &Kind, b: &Kind) -> bool {
        use Kind::*;
        let representation = |kind: &Kind| match kind {
            Simple { representation, .. } => Some(*representation),
            Enumerated(it) => Some(it.representation),
            _ => None,
        };
        if let Some(a) = representation(a) {
            return self.kinds(&self.types[a].kind, b);
        }
        if let Some(b) = representation(b) {
            return self.kinds(a, &self.other[b].kind);
        }
        match (a, b) {
            (Undefined, _) | (_, Undefined) | (Unsupported { .. }, Unsupported { .. }) => true,
            (Basic { .. }, Basic { .. }) => a == b,
            (Array(a), Array(b)) => a.encoding == b.encoding && self.types(a.element, b.element),
            (Record(a), Record(b)) => {
                // The same names in another order swap the values, even if the types agree.
                let places: HashMap<_, _> =
                    a.iter().enumerate().map(|(at, it)| (&it.name, at)).collect();
                let in_place = b
                    .iter()
                    .enumerate()
                    .all(|(at, it)| places.get(&it.name).is_none_or(|it| *it == at));
                a.len() == b.len()
                    && in_place
                    && a.iter().zip(b).all(|(a, b)| self.types(a.data_type, b.data_type))
            }
            (Variant(a), Variant(b)) => {
                let open = a.encoding == VariantEncoding::Extendable;
                let known: HashMap<_, _> =
                    a.alternatives.iter().map(|it| (&it.enumerators, it.data_type)).collect();
                a.encoding == b.encoding
                    && (open || a.alternatives.len() == b.alternatives.len())
                    && self.types(a.discriminant.data_type, b.discriminant.data_type)
                    && b.alternatives.iter().all(|b| {
                        match (known.get(&b.enumerators), b.data_type) {
                            (Some(Some(a)), Some(b)) => self.types(*a, b),
                            (Some(a), b) => *a == b,
                            (None, _) => open,
                        }
                    })
            }
            _ => false,
        }
    }
}
