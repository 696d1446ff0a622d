//! HLA 1.3 `.fed` files: parenthesized lists, each a keyword, some words, and then other lists.

use super::{Edition, Fault, Tree, check_depth};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Open,
    Close,
    Word(&'a str),
    End,
}

/// What a list is, which decides what the lists inside it are.
#[derive(Clone, Copy, PartialEq)]
enum Scope<'a> {
    File,
    Fed,
    Spaces,
    Space(&'a str),
    Objects,
    Interactions,
    Ignored,
}

struct Parser<'a> {
    text: &'a str,
    /// The current token, where it starts, and what follows it.
    token: Token<'a>,
    at: usize,
    rest: &'a str,
    /// The dimensions of each routing space.
    spaces: HashMap<&'a str, Vec<&'a str>>,
    tree: Tree<'a>,
}

pub(super) fn parse(text: &str) -> Result<Tree<'_>, Fault> {
    let tree = Tree { edition: Edition::Hla13, ..Tree::default() };
    let mut parser =
        Parser { text, token: Token::End, at: 0, rest: text, spaces: HashMap::new(), tree };
    parser.advance()?;
    if parser.token != Token::Open {
        return Err((parser.at, "expected (FED".into()));
    }
    parser.list(Scope::File, 1)?;
    if parser.token != Token::End {
        return Err((parser.at, "text after the parenthesis that closes (FED".into()));
    }
    Ok(parser.tree)
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<(), Fault> {
        // Editors of the time ended a file with Ctrl-Z.
        let blank = |c: char| c.is_whitespace() || c == '\x1a';
        let mut rest = self.rest.trim_start_matches(blank);
        while rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start_matches(blank);
        }
        self.at = self.text.len() - rest.len();
        (self.token, self.rest) = match rest.bytes().next() {
            None => (Token::End, rest),
            Some(b'(') => (Token::Open, &rest[1..]),
            Some(b')') => (Token::Close, &rest[1..]),
            Some(b'"') => match rest[1..].split_once('"') {
                Some((word, rest)) => (Token::Word(word), rest),
                None => return Err((self.at, "this quotation mark is never closed".into())),
            },
            Some(_) => {
                let end = rest.find(|c| blank(c) || matches!(c, '(' | ')' | ';'));
                let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
                (Token::Word(word), rest)
            }
        };
        Ok(())
    }

    fn word(&mut self) -> Result<Option<(&'a str, usize)>, Fault> {
        let (Token::Word(word), at) = (self.token, self.at) else { return Ok(None) };
        self.advance()?;
        Ok(Some((word, at)))
    }

    /// Reads a word, if one is next, as a child of the open node.
    fn property(&mut self, tag: &'static str) -> Result<&'a str, Fault> {
        let Some((word, at)) = self.word()? else { return Ok("") };
        self.tree.leaf(tag, word, at)?;
        Ok(word)
    }

    /// Reads the list that the current token opens.
    fn list(&mut self, outer: Scope<'a>, depth: usize) -> Result<(), Fault> {
        let start = self.at;
        check_depth(depth, start)?;
        self.advance()?;
        let keyword = self.word()?.map_or("", |(word, _)| word);
        let open = self.tree.open.len();
        let scope = self.head(outer, &keyword.to_ascii_lowercase(), start)?;
        loop {
            match self.token {
                Token::Open => self.list(scope, depth + 1)?,
                Token::Word(_) => self.advance()?,
                Token::Close => break,
                Token::End => return Err((start, format!("({keyword} is never closed"))),
            }
        }
        if self.tree.open.len() > open {
            self.tree.close();
        }
        self.advance()
    }

    /// Reads the words after a keyword, opening a node if the list stands for one.
    fn head(&mut self, outer: Scope<'a>, keyword: &str, at: usize) -> Result<Scope<'a>, Fault> {
        let (tag, scope) = match (outer, keyword) {
            (Scope::File, "fed") => ("objectModel", Scope::Fed),
            (Scope::File, _) => return Err((at, "not an HLA 1.3 FED file: expected (FED".into())),
            (Scope::Fed, "spaces") => ("dimensions", Scope::Spaces),
            (Scope::Fed, "objects") => ("objects", Scope::Objects),
            (Scope::Fed, "interactions") => ("interactions", Scope::Interactions),
            (Scope::Spaces, "space") => {
                let name = self.word()?.map_or("", |(word, _)| word);
                self.spaces.entry(name).or_default();
                return Ok(Scope::Space(name));
            }
            (Scope::Space(_), "dimension") => ("dimension", Scope::Ignored),
            (Scope::Objects, "class") => ("objectClass", outer),
            (Scope::Objects, "attribute") => ("attribute", Scope::Ignored),
            (Scope::Interactions, "class") => ("interactionClass", outer),
            (Scope::Interactions, "parameter") => ("parameter", Scope::Ignored),
            // Skipping one of these would lose classes or members without a word.
            (_, "class" | "attribute" | "parameter" | "objects" | "interactions") => {
                return Err((
                    at,
                    format!("({keyword} cannot stand here; check the parentheses before it"),
                ));
            }
            _ => return Ok(Scope::Ignored),
        };
        self.tree.open(tag, at)?;
        if !matches!(outer, Scope::File | Scope::Fed) {
            let name = self.property("name")?;
            if let Scope::Space(space) = outer {
                self.spaces.entry(space).or_default().push(name);
            }
        }
        if matches!(tag, "attribute" | "interactionClass") {
            self.routing()?;
        }
        Ok(scope)
    }

    fn routing(&mut self) -> Result<(), Fault> {
        if let Some((word, at)) = self.word()? {
            let name = match word.to_ascii_lowercase().trim_start_matches("fed_") {
                "reliable" => "HLAreliable",
                "best_effort" | "besteffort" => "HLAbestEffort",
                _ => return Err((at, format!("expected reliable or best_effort, found {word:?}"))),
            };
            self.tree.leaf("transportation", name, at)?;
        }
        self.property("order")?;
        let Some((space, at)) = self.word()? else { return Ok(()) };
        self.tree.open("dimensions", at)?;
        // An undeclared space is left to be reported as an undefined dimension.
        for dimension in self.spaces.get(space).map_or(&[space][..], Vec::as_slice) {
            self.tree.leaf("dimension", *dimension, at)?;
        }
        self.tree.close();
        Ok(())
    }
}
