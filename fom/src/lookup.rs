//! From names to handles.

use crate::handle::index;
use crate::model::Table;
use crate::*;

/// A name that the model does not have, or has more than once.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NameError(pub(crate) String);

impl NameError {
    /// Says that `owner` has no `what` called `name`, and suggests the nearest of `known`.
    pub(crate) fn unknown<'a>(
        owner: &str,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let nearest = nearest_by(leaf(name), known, |known| leaf(known));
        let hint = nearest.map_or(String::new(), |near| format!("; did you mean {near:?}?"));
        Self(format!("{owner} has no {what} {name:?}{hint}"))
    }
}

/// The one of `known` that a mistyped `name` most likely stands for, if any is near.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    nearest_by(name, known, S::as_ref)
}

fn nearest_by<S>(
    name: &str,
    known: impl IntoIterator<Item = S>,
    text: impl Fn(&S) -> &str,
) -> Option<S> {
    let wanted = Some(name).filter(|name| name.len() <= limits::NAME)?.to_lowercase();
    let scored = |known| (strsim::jaro_winkler(&wanted, &text(&known).to_lowercase()), known);
    let near = known.into_iter().map(scored).filter(|(likeness, _)| *likeness > 0.8);
    near.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, known)| known)
}

/// The last part of a qualified name.
pub(crate) fn leaf(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// The names in one class tree. Object classes and interaction classes each have one.
#[derive(Clone, Debug)]
pub(crate) struct Hierarchy {
    /// The root's name today, and in HLA 1.3.
    pub root: [&'static str; 2],
    pub classes: Vec<Branch>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Branch {
    /// 0 for the root.
    pub parent: u32,
    pub children: Table<u32>,
    /// The members that the class itself declares.
    pub members: Table<u32>,
}

impl Hierarchy {
    pub fn new(root: [&'static str; 2]) -> Self {
        Self { root, classes: vec![Branch::default()] }
    }

    pub fn is_root(&self, name: &str) -> bool {
        self.root.iter().any(|root| root.eq_ignore_ascii_case(name))
    }

    /// A class and its ancestors.
    pub fn lineage(&self, class: u32) -> impl Iterator<Item = &Branch> {
        let get = |class| self.classes.get(index(class));
        std::iter::successors(get(class), move |branch| get(branch.parent))
    }

    pub fn member(&self, class: u32, name: &str) -> Option<u32> {
        self.lineage(class).find_map(|branch| branch.members.get(name).copied())
    }

    /// The class with this full name, with or without the root.
    pub fn qualified(&self, name: &str) -> Option<u32> {
        let mut parts = name.split('.').peekable();
        parts.next_if(|first| self.is_root(first));
        parts.try_fold(1, |class, part| self.classes[index(class)].children.get(part).copied())
    }

    /// The class with this full name, or the only one whose name ends so.
    fn class<'a>(
        &self,
        what: &str,
        name: &str,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<u32, NameError> {
        if let Some(class) = self.qualified(name) {
            return Ok(class);
        }
        let ends_so = |full: &str| full.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
        let (handles, found): (Vec<u32>, Vec<&str>) =
            (1..).zip(names.clone()).filter(|(_, full)| ends_so(full)).unzip();
        match handles[..] {
            [only] => Ok(only),
            [] => Err(NameError::unknown("the FOM", what, name, names)),
            _ => Err(NameError(format!("{what} {name:?} is ambiguous: {}", found.join(", ")))),
        }
    }

    fn named_member(
        &self,
        class: u32,
        owner: Option<&String>,
        what: &str,
        name: &str,
    ) -> Result<u32, NameError> {
        let owner = owner.ok_or_else(|| NameError(format!("no class has the handle {class}")))?;
        self.member(class, name).ok_or_else(|| {
            let known = self.lineage(class).flat_map(|branch| branch.members.keys());
            NameError::unknown(owner, what, name, known.map(|name| &**name))
        })
    }
}

/// An attribute's name today: HLA 1.3 has another for the privilege to delete.
pub(crate) fn current_attribute_name(name: &str) -> &str {
    let older = ["privilegeToDelete", "privilegeToDeleteObject", "HLAprivilegeToDelete"];
    if older.iter().any(|older| older.eq_ignore_ascii_case(name)) { PRIVILEGE } else { name }
}

pub(crate) const PRIVILEGE: &str = "HLAprivilegeToDeleteObject";

impl ObjectModel {
    /// The object class with this full name (with or without the root) or unique last part.
    pub fn object_class_handle(&self, name: &str) -> Result<ObjectClassHandle, NameError> {
        let names = self.object_classes.iter().map(|class| class.name.as_str());
        self.objects.class("object class", name, names).map(ObjectClassHandle)
    }

    /// The interaction class with this full name (with or without the root) or unique last part.
    pub fn interaction_class_handle(
        &self,
        name: &str,
    ) -> Result<InteractionClassHandle, NameError> {
        let names = self.interaction_classes.iter().map(|class| class.name.as_str());
        self.interactions.class("interaction class", name, names).map(InteractionClassHandle)
    }

    /// The object class and the interaction class with this name. There is at least one.
    pub fn class_handles(
        &self,
        name: &str,
    ) -> Result<(Option<ObjectClassHandle>, Option<InteractionClassHandle>), NameError> {
        match (self.object_class_handle(name), self.interaction_class_handle(name)) {
            (Err(object), Err(interaction)) => Err(NameError(format!("{object}; {interaction}"))),
            (object, interaction) => Ok((object.ok(), interaction.ok())),
        }
    }

    /// The attribute, declared or inherited, that a class has under this name.
    pub fn attribute_handle(
        &self,
        class: ObjectClassHandle,
        name: &str,
    ) -> Result<AttributeHandle, NameError> {
        let owner = self.object_class(class).map(|class| &class.name);
        let name = current_attribute_name(name);
        self.objects.named_member(class.0, owner, "attribute", name).map(AttributeHandle)
    }

    /// The parameter, declared or inherited, that a class has under this name.
    pub fn parameter_handle(
        &self,
        class: InteractionClassHandle,
        name: &str,
    ) -> Result<ParameterHandle, NameError> {
        let owner = self.interaction_class(class).map(|class| &class.name);
        self.interactions.named_member(class.0, owner, "parameter", name).map(ParameterHandle)
    }

    /// The dimension with this name.
    pub fn dimension_handle(&self, name: &str) -> Result<DimensionHandle, NameError> {
        let known = self.dimensions.keys().map(|name| &**name);
        let found = self.dimensions.get(name).map(|dimension| dimension.handle);
        found.ok_or_else(|| NameError::unknown("the FOM", "dimension", name, known))
    }

    /// The data type with this name.
    pub fn data_type_handle(&self, name: &str) -> Result<DataTypeHandle, NameError> {
        let known = self.types.iter().map(|known| known.name.as_str());
        self.types.find(name).ok_or_else(|| NameError::unknown("the FOM", "data type", name, known))
    }
}
