//! Merging modules into one model.

mod classes;
mod compare;
mod finish;
mod tables;
mod types;

use crate::error::printable;
use crate::lookup::Hierarchy;
use crate::model::{Origin, Table};
use crate::read::{self, Edition, Element, Tree, mim};
use crate::types::DataTypes;
use crate::*;
use compare::Repeat;
use std::{fmt::Display, sync::Arc};

impl ObjectModel {
    /// Merges the standard MIM, or the MIM among the sources, and then the other modules in order.
    pub fn load(sources: &[Source]) -> Result<Self, Error> {
        let mut modules = parse(sources)?;
        let mut merger = Merger::new(Self::empty());
        merger.add_roots();
        if let Some(at) = modules.iter().position(|(_, tree)| mim::is_mim(tree)) {
            let (source, tree) = modules.remove(at);
            merger.add(source, &tree)?;
            merger.model.has_own_mim = true;
        }
        // After a user's MIM this only supplies what that one lacks.
        merger.module = 0;
        merger.add_tree(&mim::standard())?;
        merger.add_all(modules)
    }

    /// This model with more modules. Its handles keep their meaning, and a repeat changes nothing.
    pub fn merged(&self, sources: &[Source]) -> Result<Self, Error> {
        // Errors and warnings give lines of the earlier modules too.
        let modules = self.sources().into_iter().map(Module::from).collect();
        Merger::new(Self { modules, ..self.clone() }).add_all(parse(sources)?)
    }

    fn empty() -> Self {
        Self {
            object_classes: Vec::new(),
            attributes: Vec::new(),
            interaction_classes: Vec::new(),
            parameters: Vec::new(),
            objects: Hierarchy::new(["HLAobjectRoot", "ObjectRoot"]),
            interactions: Hierarchy::new(["HLAinteractionRoot", "InteractionRoot"]),
            dimensions: Table::default(),
            types: Arc::default(),
            transportations: Table::default(),
            update_rates: Table::default(),
            synchronization_points: Table::default(),
            tags: Table::default(),
            time: Table::default(),
            switches: Switches::default(),
            switch_origins: Table::default(),
            modules: Vec::new(),
            has_own_mim: false,
            warnings: Vec::new(),
            lasting_warnings: 0,
        }
    }
}

fn parse(sources: &[Source]) -> Result<Vec<(&Source, Tree<'_>)>, Error> {
    sources.iter().map(|source| Ok((source, read::parse(source)?))).collect()
}

struct Merger {
    model: ObjectModel,
    /// The model's types, taken out while they change.
    types: DataTypes,
    /// The module being merged, as in [`Origin`], and its edition.
    module: u32,
    edition: Edition,
    /// Second definitions, which can be judged only when all types are known.
    repeats: Vec<Repeat>,
}

/// One of two definitions of the same thing.
type Definition = (Origin, String);

impl Merger {
    fn new(mut model: ObjectModel) -> Self {
        let types = Arc::unwrap_or_clone(std::mem::take(&mut model.types));
        model.warnings.truncate(model.lasting_warnings);
        Self { model, types, module: 0, edition: Edition::default(), repeats: Vec::new() }
    }

    fn add_all(mut self, modules: Vec<(&Source, Tree)>) -> Result<ObjectModel, Error> {
        for (source, tree) in modules {
            self.add(source, &tree)?;
        }
        self.finish()
    }

    fn add(&mut self, source: &Source, tree: &Tree) -> Result<(), Error> {
        if self.model.modules.iter().any(|known| known.has_text_of(source)) {
            return Ok(());
        }
        self.model.modules.push(source.clone().into());
        self.module = self.model.modules.len() as u32;
        self.add_tree(tree)
    }

    fn add_tree(&mut self, tree: &Tree) -> Result<(), Error> {
        self.edition = tree.edition;
        for table in tree.root().children() {
            for row in table.children() {
                match (table.tag(), row.tag()) {
                    ("objects", "objectClass") => self.object_class(None, row),
                    ("interactions", "interactionClass") => self.interaction_class(None, row),
                    ("switches", _) => self.switch(row),
                    _ if row.is_blank() => Ok(()),
                    ("dimensions" | "routingSpace", "dimension") => self.dimension(row),
                    ("transportations", "transportation") => self.transportation(row),
                    ("updateRates", "updateRate") => self.update_rate(row),
                    ("synchronizations" | "tags" | "time", _) => self.typed_name(table.tag(), row),
                    ("dataTypes", _) => row
                        .children()
                        .filter(|it| !it.is_blank())
                        .try_for_each(|it| self.data_type(it)),
                    _ => Ok(()),
                }?;
            }
        }
        Ok(())
    }

    fn origin(&self, element: Element) -> Origin {
        Origin { module: self.module, at: element.at() }
    }

    fn error(&self, kind: ErrorKind, origin: Origin, cause: impl Display) -> Error {
        Error::new(kind, &self.model.place(origin), cause)
    }

    fn malformed(&self, element: Element, cause: impl Display) -> Error {
        self.error(ErrorKind::Reading, self.origin(element), cause)
    }

    fn warn(&mut self, origin: Origin, cause: impl Display) {
        if origin.module != 0 && self.model.warnings.len() < limits::WARNINGS {
            let place = printable(&self.model.place(origin));
            self.model.warnings.push(Warning { place, cause: printable(&cause.to_string()) });
        }
    }

    /// Reports two definitions that differ in a way that changes neither bytes nor routing.
    fn differ(&mut self, what: &str, first: Definition, second: Definition) {
        if self.model.warnings.len() < limits::WARNINGS {
            let place = self.model.place(first.0);
            self.warn(
                second.0,
                format!("{what} is {} here, and stays {} as in {place}", second.1, first.1),
            );
        }
    }

    /// Refuses two definitions that differ in bytes or routing.
    ///
    /// Where `rti_decides`, the first stays instead: tools copy the MOM and the roots of whatever
    /// RTI and edition they were made for into their modules.
    fn conflict(
        &mut self,
        what: &str,
        first: Definition,
        second: Definition,
        rti_decides: bool,
    ) -> Result<(), Error> {
        if rti_decides || second.0.module == 0 {
            self.differ(what, first, second);
            return Ok(());
        }
        let show =
            |(origin, text): &Definition| format!("\n  {}: {text}", self.model.place(*origin));
        let cause =
            format!("{what} has two definitions that conflict:{}{}", show(&first), show(&second));
        Err(self.error(ErrorKind::Inconsistent, second.0, cause))
    }

    /// The text of an element that names something.
    fn checked<'t>(&self, element: Element<'t>) -> Result<&'t str, Error> {
        let text = element.text();
        let fault = if text.len() > limits::NAME {
            format!("is longer than the limit of {} bytes", limits::NAME)
        } else if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Ok(text);
        } else if text.contains('\u{fffd}') {
            format!("{text:?} has bytes that are not valid in the file's encoding")
        } else if text.contains(char::is_control) {
            format!("{text:?} has a control character")
        } else {
            return Ok(text);
        };
        Err(self.malformed(element, format!("the {} {fault}", element.tag())))
    }

    /// A child that must be there.
    fn required<'t>(&self, element: Element<'t>, tag: &'static str) -> Result<&'t str, Error> {
        match element.all(tag).next().filter(|child| !child.text().is_empty()) {
            Some(child) => self.checked(child),
            None => Err(self.malformed(element, format!("this {} has no {tag}", element.tag()))),
        }
    }

    /// The meaning of a word, in any case and with any spaces or underscores.
    fn keyword<T: Copy>(&self, element: Element, words: &[(&str, T)]) -> Result<T, Error> {
        keyword(element.text(), words).ok_or_else(|| {
            let words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            let (tag, text) = (element.tag(), element.text());
            self.malformed(
                element,
                format!("{tag} is {text:?}; expected one of {}", words.join(", ")),
            )
        })
    }

    /// The type that a child names, if it names one.
    fn type_in(
        &mut self,
        element: Element,
        tag: &'static str,
    ) -> Result<Option<DataTypeHandle>, Error> {
        let Some(child) = element.value(tag) else { return Ok(None) };
        let (name, origin) = (self.checked(child)?, self.origin(child));
        Ok(Some(self.types.refer(name, origin)))
    }
}

fn keyword<T: Copy>(text: &str, words: &[(&str, T)]) -> Option<T> {
    let letters =
        || text.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
    let alike = |word: &str| letters().eq(word.bytes().map(|it| it.to_ascii_lowercase()));
    let found = words.iter().find(|(word, _)| *word == text);
    found.or_else(|| words.iter().find(|(word, _)| alike(word))).map(|(_, meaning)| *meaning)
}
