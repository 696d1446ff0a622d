//! Every file format is read into the same tree, whose tags are those of IEEE 1516-2010.

mod fed;
pub(crate) mod mim;
mod xml;

use crate::{Error, Source, limits, source};
use std::borrow::Cow;

/// The standard that a file follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edition {
    Hla13,
    Ieee2000,
    #[default]
    Ieee2010,
    Ieee2025,
}

/// One module without its prose. An XML attribute is a child like any other.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    pub edition: Edition,
    /// In document order, so a node's descendants follow it.
    nodes: Vec<Node<'a>>,
    /// The nodes that are not closed yet.
    open: Vec<usize>,
}

struct Node<'a> {
    tag: &'a str,
    text: Cow<'a, str>,
    at: u32,
    /// The node and its descendants.
    len: u32,
}

/// A node with its descendants.
#[derive(Clone, Copy)]
pub(crate) struct Element<'t>(&'t [Node<'t>]);

/// A byte offset, and what is wrong there.
pub(crate) type Fault = (usize, String);

pub(crate) fn parse(source: &Source) -> Result<Tree<'_>, Error> {
    source::check_size(&source.name, source.text.len())?;
    let start = source.text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let at = source.text.len() - start.len();
    let tree = match start.bytes().next() {
        Some(b'<') => xml::parse(start),
        Some(b'(' | b';') => fed::parse(start),
        Some(_) => {
            Err((0, "not an object model: expected XML or an HLA 1.3 (FED ...) list".into()))
        }
        None => Err((0, "the file is empty".into())),
    };
    let mut tree = tree.map_err(|(offset, cause)| source.error(at + offset, cause))?;
    if at > 0 {
        tree.nodes.iter_mut().for_each(|node| node.at += at as u32);
    }
    Ok(tree)
}

impl<'a> Tree<'a> {
    pub fn root(&self) -> Element<'_> {
        Element(&self.nodes)
    }

    fn leaf(
        &mut self,
        tag: &'a str,
        text: impl Into<Cow<'a, str>>,
        at: usize,
    ) -> Result<(), Fault> {
        if self.nodes.len() == limits::ELEMENTS {
            return Err((at, format!("more than the limit of {} elements", limits::ELEMENTS)));
        }
        self.nodes.push(Node { tag, text: text.into(), at: at as u32, len: 1 });
        Ok(())
    }

    fn open(&mut self, tag: &'a str, at: usize) -> Result<(), Fault> {
        self.open.push(self.nodes.len());
        self.leaf(tag, "", at)
    }

    fn close(&mut self) {
        if let Some(node) = self.open.pop() {
            self.nodes[node].len = (self.nodes.len() - node) as u32;
        }
    }

    /// Adds to the text of the innermost open node.
    fn append(&mut self, text: Cow<'a, str>) {
        let Some(&node) = self.open.last() else { return };
        let known = &mut self.nodes[node].text;
        if !known.is_empty() {
            known.to_mut().push_str(&text);
        } else if !text.trim_ascii_start().is_empty() {
            *known = text;
        }
    }
}

fn check_depth(depth: usize, at: usize) -> Result<(), Fault> {
    if depth > limits::NESTING {
        return Err((at, format!("nested deeper than the limit of {}", limits::NESTING)));
    }
    Ok(())
}

impl<'t> Element<'t> {
    pub fn tag(self) -> &'t str {
        self.0[0].tag
    }

    pub fn text(self) -> &'t str {
        self.0[0].text.trim()
    }

    pub fn at(self) -> u32 {
        self.0[0].at
    }

    /// Whether it holds no text at all, as the placeholder rows of some editors do.
    pub fn is_blank(self) -> bool {
        self.0.iter().all(|node| node.text.is_empty())
    }

    pub fn children(self) -> impl Iterator<Item = Element<'t>> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..rest.first()?.len as usize).map(Element))
    }

    pub fn all(self, tag: &'static str) -> impl Iterator<Item = Element<'t>> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// The child with this tag, unless it is empty or says "not applicable".
    pub fn value(self, tag: &'static str) -> Option<Element<'t>> {
        self.all(tag)
            .next()
            .filter(|child| !matches!(child.text(), "" | "NA" | "N/A" | "na" | "n/a"))
    }

    /// The text of [`Element::value`], or nothing.
    pub fn get(self, tag: &'static str) -> &'t str {
        self.value(tag).map_or("", Element::text)
    }
}
