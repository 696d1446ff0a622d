//! Faults in a rig file, each shown with the line that it is on.

use super::keys::{Clock, Federate, Federation};
use crate::exit::BadInput;
use crate::text::printable;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::ops::Range;
use toml::Spanned;
use toml::de::DeValue;

/// More errors than this, or more warnings, are only counted.
const SHOWN: usize = 20;

/// A value in the file, found by its keys: `root.key("federate").item(2).key("cpu")`.
///
/// A value that is not written stands at the nearest table that is.
#[derive(Clone)]
pub struct Place<'a> {
    value: Option<&'a DeValue<'a>>,
    span: Range<usize>,
}

impl<'a> Place<'a> {
    pub fn root(document: &'a DeValue<'a>) -> Self {
        Self { value: Some(document), span: 0..0 }
    }

    pub fn key(&self, key: &str) -> Self {
        self.child(self.value.and_then(|table| table.get(key)))
    }

    pub fn item(&self, index: usize) -> Self {
        self.child(self.value.and_then(|list| list.get(index)))
    }

    pub fn is_written(&self) -> bool {
        self.value.is_some()
    }

    /// The value, if it is a string.
    pub fn text(&self) -> Option<&'a str> {
        self.value?.as_str()
    }

    /// The first string in here with bytes that were not valid in the file's encoding.
    fn undecoded(&self) -> Option<Self> {
        let search = |child| self.child(Some(child)).undecoded();
        match self.value? {
            DeValue::Table(table) => table.values().find_map(search),
            DeValue::Array(list) => list.iter().find_map(search),
            _ => self.text()?.contains(char::REPLACEMENT_CHARACTER).then(|| self.clone()),
        }
    }

    fn child(&self, child: Option<&'a Spanned<DeValue<'a>>>) -> Self {
        let span = child.map_or(self.span.clone(), Spanned::span);
        Self { value: child.map(Spanned::get_ref), span }
    }
}

impl From<&Place<'_>> for Range<usize> {
    fn from(place: &Place<'_>) -> Self {
        place.span.clone()
    }
}

/// Collects what is wrong with one file. `at` is a [`Place`], or the span of a [`Spanned`] value.
pub struct Faults<'a> {
    path: String,
    text: &'a str,
    errors: Vec<Fault>,
    warnings: Vec<Fault>,
}

struct Fault {
    span: Range<usize>,
    cause: String,
}

impl<'a> Faults<'a> {
    pub fn new(path: impl Display, text: &'a str) -> Self {
        Self { path: path.to_string(), text, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn error(&mut self, at: impl Into<Range<usize>>, cause: impl Display) {
        self.errors.push(Fault { span: at.into(), cause: cause.to_string() });
    }

    pub fn warn(&mut self, at: impl Into<Range<usize>>, cause: impl Display) {
        self.warnings.push(Fault { span: at.into(), cause: cause.to_string() });
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: &Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
    }

    /// An error unless `holds`.
    pub fn require(&mut self, holds: bool, at: impl Into<Range<usize>>, cause: impl Display) {
        if !holds {
            self.error(at, cause);
        }
    }

    /// The value of `result`, or else an error with its message.
    pub fn take<T>(
        &mut self,
        at: impl Into<Range<usize>>,
        result: Result<T, impl Display>,
    ) -> Option<T> {
        result.map_err(|cause| self.error(at, cause)).ok()
    }

    /// The error for a file that is no TOML, or has the wrong keys or types.
    pub fn unreadable(&self, error: &toml::de::Error) -> BadInput {
        let span = error.span().unwrap_or_default();
        let mut cause = reword(error.message());
        let from = self.text.get(span.start..).unwrap_or_default();
        let line = from.lines().next().unwrap_or_default();
        // Both come from pasting out of a document, and neither shows in an editor.
        if line.starts_with(['“', '”', '„', '‘', '’']) {
            cause += "; these are curly quotes";
        } else if line.contains('\u{a0}') {
            cause += "; the line has a no-break space";
        }
        self.refusal(&mut [Fault { span, cause }])
    }

    /// Refuses values in a legacy encoding, which would be misread. Comments may be in any.
    pub fn refuse_undecoded(&self, root: &Place<'_>) -> Result<(), BadInput> {
        let Some(Place { span, .. }) = root.undecoded() else { return Ok(()) };
        let cause = "this text is not UTF-8; save the file as UTF-8".into();
        Err(self.refusal(&mut [Fault { span, cause }]))
    }

    /// The warnings, ready to print; or the errors, if there are any.
    pub fn conclude(mut self) -> Result<Vec<String>, BadInput> {
        let (mut errors, mut warnings) =
            (std::mem::take(&mut self.errors), std::mem::take(&mut self.warnings));
        if errors.is_empty() {
            Ok(self.render(Level::WARNING, &mut warnings))
        } else {
            Err(self.refusal(&mut errors))
        }
    }

    fn refusal(&self, errors: &mut [Fault]) -> BadInput {
        // Whoever prints a `BadInput` puts the first "error: " back.
        BadInput(self.render(Level::ERROR, errors).join("\n\n").replacen("error: ", "", 1))
    }

    fn render(&self, level: Level<'_>, faults: &mut [Fault]) -> Vec<String> {
        faults.sort_by_key(|fault| fault.span.start);
        let render = |fault: &Fault| {
            let span = self.text.floor_char_boundary(fault.span.start)
                ..self.text.ceil_char_boundary(fault.span.end);
            let mark = AnnotationKind::Primary.span(span);
            let snippet = Snippet::source(self.text).path(&self.path).annotation(mark);
            let cause = Vec::from_iter(fault.cause.lines().map(printable)).join("\n");
            Renderer::plain().render(&[level.clone().primary_title(cause).element(snippet)])
        };
        let more = (faults.len() > SHOWN).then(|| format!("and {} more", faults.len() - SHOWN));
        faults.iter().take(SHOWN).map(render).chain(more).collect()
    }
}

/// Puts serde's messages in a rig file's terms, and suggests what an unknown word should be.
fn reword(message: &str) -> String {
    let unknown = |kind: &str| message.strip_prefix(kind)?.rsplit_once("`, expected ");
    let (noun, (word, expected)) = match (unknown("unknown field `"), unknown("unknown variant `"))
    {
        (Some(parts), _) => ("key", parts),
        (_, Some(parts)) => ("value", parts),
        _ => {
            return message
                .replace("missing field", "missing key")
                .replace("map, expected a sequence", "one table, expected [[double brackets]]")
                .replace("expected a sequence", "expected a list in [brackets]")
                .replace("expected u8", "expected a whole number from 0 to 255")
                .replace("expected u16", "expected a whole number from 0 to 65535")
                .replace("expected u64", "expected a whole number from 0")
                .replace("expected usize", "expected a whole number from 0");
        }
    };
    let known = expected.split('`').skip(1).step_by(2);
    let tables = [
        has_key::<Federation>(word).then_some("[federation]"),
        has_key::<Clock>(word).then_some("[clock]"),
        has_key::<Federate>(word).then_some("[[federate]]"),
        has_key::<crate::report::LimitsTable>(word).then_some("[limits]"),
    ];
    let home = tables.into_iter().flatten().next().filter(|_| noun == "key");
    match (home, pacer_fom::nearest(word, known)) {
        (Some(table), _) => format!("unknown key `{word}` here; it belongs under {table}"),
        (_, Some(nearest)) => format!("unknown {noun} `{word}`; did you mean `{nearest}`?"),
        _ => format!("unknown {noun} `{word}`; expected {expected}"),
    }
}

/// Asks serde, so that the keys are listed only once.
fn has_key<T: DeserializeOwned>(key: &str) -> bool {
    let table = toml::Table::from_iter([(key.to_owned(), true.into())]);
    !table.try_into::<T>().is_err_and(|error| error.message().starts_with("unknown field"))
}
