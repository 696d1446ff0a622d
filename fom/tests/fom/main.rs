//! Tests of pacer-fom through its public API.

mod accessor;
mod codec;
mod corpus;
mod merging;
mod random;
mod reading;
mod som;

use pacer_fom::*;

const ROVER: &str = include_str!("rover.xml");

fn rover() -> ObjectModel {
    load(&[ROVER]).unwrap()
}

/// Loads texts as `1.xml`, `2.xml` and so on.
fn load(texts: &[&str]) -> Result<ObjectModel, Error> {
    let sources =
        (1..).zip(texts).map(|(number, text)| Source::new(format!("{number}.xml"), *text));
    ObjectModel::load(&sources.collect::<Vec<_>>())
}

fn module(content: &str) -> String {
    format!("<objectModel>{content}</objectModel>")
}

/// A module with these rows of the data type tables.
fn types(rows: &str) -> String {
    module(&format!("<dataTypes><table>{rows}</table></dataTypes>"))
}

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

#[track_caller]
fn assert_fails<T, E: ToString>(result: Result<T, E>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message:?} does not have {expected:?}");
}
