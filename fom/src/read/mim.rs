//! The standard MIM of IEEE 1516.1-2010, from the outline in `mim.txt`.

use super::{Element, Fault, Tree};

/// The columns of each kind of row, with the value that a row has if it stops short of one.
fn columns(tag: &str) -> &'static [(&'static str, &'static str)] {
    const NAME: (&str, &str) = ("name", "");
    const TYPE: (&str, &str) = ("dataType", "");
    const DIMENSIONS: (&str, &str) = ("dimensions", "");
    const ORDER: (&str, &str) = ("order", "Receive");
    const RELIABLE: (&str, &str) = ("transportation", "HLAreliable");
    match tag {
        "objectClass" => &[NAME, ("sharing", "")],
        "attribute" => &[NAME, TYPE, DIMENSIONS, ORDER, ("sharing", "Publish"), RELIABLE],
        "interactionClass" => &[NAME, ("sharing", ""), DIMENSIONS, ORDER, RELIABLE],
        "dimension" => &[NAME, TYPE, ("upperBound", "")],
        "transportation" => &[NAME, ("reliable", "")],
        "basicData" => &[NAME, ("size", ""), ("endian", "Big")],
        "simpleData" => &[NAME, ("representation", ""), ("units", "")],
        "enumeratedData" => &[NAME, ("representation", "HLAinteger32BE")],
        "enumerator" => &[NAME, ("value", "")],
        "arrayData" => &[NAME, TYPE, ("cardinality", "Dynamic")],
        "parameter" | "fixedRecordData" | "field" => &[NAME, TYPE],
        _ => &[],
    }
}

pub(crate) fn standard() -> Tree<'static> {
    outline(include_str!("mim.txt")).expect("the MIM is within the limits")
}

fn outline(text: &str) -> Result<Tree<'_>, Fault> {
    let mut tree = Tree::default();
    tree.open("objectModel", 0)?;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_ascii_whitespace();
        let Some(tag) = words.next() else { continue };
        while tree.open.len() > 1 + line.len() - line.trim_ascii_start().len() {
            tree.close();
        }
        tree.open(tag, 0)?;
        for (column, default) in columns(tag) {
            tree.leaf(column, words.next().unwrap_or(default), 0)?;
        }
    }
    while !tree.open.is_empty() {
        tree.close();
    }
    Ok(tree)
}

/// Whether a module is a MIM: it describes the MOM's federate, and has no classes beside the MOM.
pub(crate) fn is_mim(tree: &Tree) -> bool {
    fn subclasses(class: Element<'_>) -> impl Iterator<Item = Element<'_>> {
        class.all("objectClass")
    }
    let top = || tree.root().all("objects").flat_map(subclasses).flat_map(subclasses);
    let mut attributes = top().flat_map(subclasses).flat_map(|class| class.all("attribute"));
    tree.edition >= super::Edition::Ieee2010
        && top().all(|class| class.get("name") == "HLAmanager")
        && attributes.any(|attribute| attribute.get("name") == "HLAfederateHandle")
}
