//! The XML of IEEE 1516-2000, -2010 and -2025. No DTD or external entity is ever opened.

use super::{Edition, Fault, Tree, check_depth};
use quick_xml::escape::{resolve_predefined_entity, unescape};
use quick_xml::events::{BytesRef, Event, attributes::Attributes};
use std::borrow::Cow;

/// Elements and attributes that nothing shows or checks.
fn is_prose(tag: &str) -> bool {
    matches!(
        tag,
        "semantics"
            | "notes"
            | "noteReferences"
            | "description"
            | "updateType"
            | "updateCondition"
            | "ownership"
            | "resolution"
            | "accuracy"
            | "normalization"
            | "serviceUtilization"
            | "modelIdentification"
    )
}

fn local(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

pub(super) fn parse(text: &str) -> Result<Tree<'_>, Fault> {
    let mut reader = quick_xml::Reader::from_str(text);
    // Hand-written prose has bare ampersands.
    reader.config_mut().allow_dangling_amp = true;
    let mut tree = Tree::default();
    // How many elements of prose are open.
    let mut skipping = 0;
    loop {
        let at = reader.buffer_position() as usize;
        let event = reader.read_event();
        let event = event.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            (reader.error_position() as usize, cause.to_string())
        })?;
        match event {
            Event::Start(ref start) | Event::Empty(ref start) => {
                check_depth(tree.open.len() + skipping + 1, at)?;
                let content = &text[at + 1..][..start.len()];
                let name_len = start.len() - start.attributes_raw().len();
                let tag = local(&content[..name_len]);
                let empty = matches!(event, Event::Empty(_));
                if tree.open.is_empty() {
                    tree.edition =
                        root_edition(&tree, tag, content).map_err(|cause| (at, cause))?;
                } else if skipping > 0 || is_prose(tag) {
                    skipping += usize::from(!empty);
                    continue;
                }
                tree.open(tag, at)?;
                if name_len < content.len() {
                    attributes(&mut tree, content, name_len, at)?;
                }
                if empty {
                    tree.close();
                }
            }
            Event::End(_) if skipping > 0 => skipping -= 1,
            Event::End(_) => tree.close(),
            Event::DocType(doctype) if doctype.contains("<!ENTITY") => {
                return Err((at, "the DOCTYPE declares entities, which are never expanded".into()));
            }
            Event::Eof => {
                return match tree.open.last().map(|node| tree.nodes[*node].tag) {
                    Some(tag) => Err((at, format!("the file ends before </{tag}>"))),
                    None if tree.nodes.is_empty() => Err((at, "no <objectModel> element".into())),
                    None => Ok(tree),
                };
            }
            _ if skipping > 0 => {}
            Event::Text(text) => tree.append(text.into_inner()),
            Event::CData(text) => tree.append(text.into_inner()),
            Event::GeneralRef(reference) => {
                tree.append(resolve(&reference).map_err(|cause| (at, cause))?)
            }
            _ => {}
        }
    }
}

fn root_edition(tree: &Tree, tag: &str, start_tag: &str) -> Result<Edition, String> {
    if !tree.nodes.is_empty() {
        Err(format!("<{tag}> comes after the end of <objectModel>"))
    } else if tag != "objectModel" {
        Err(format!("not an object model: the root element is <{tag}>, not <objectModel>"))
    } else if start_tag.contains("IEEE1516-202") {
        Ok(Edition::Ieee2025)
    } else if start_tag.contains("DTDversion") {
        Ok(Edition::Ieee2000)
    } else {
        Ok(Edition::Ieee2010)
    }
}

fn attributes<'a>(
    tree: &mut Tree<'a>,
    content: &'a str,
    from: usize,
    at: usize,
) -> Result<(), Fault> {
    for attribute in Attributes::new(content, from) {
        let attribute = attribute.map_err(|cause| (at, format!("bad XML attribute: {cause}")))?;
        let key = attribute.key.into_inner();
        if key.starts_with("xmlns") || is_prose(local(key)) {
            continue;
        }
        let mut value = attribute.value;
        if value.contains('&') {
            value = unescape(&value)
                .map_err(|cause| (at, format!("{key}: {cause}")))?
                .into_owned()
                .into();
        }
        tree.leaf(local(key), value, at)?;
    }
    Ok(())
}

fn resolve(reference: &BytesRef) -> Result<Cow<'static, str>, String> {
    if let Some(character) = reference.resolve_char_ref().map_err(|cause| cause.to_string())? {
        return Ok(character.to_string().into());
    }
    let name: &str = reference;
    resolve_predefined_entity(name).map(Cow::from).ok_or_else(|| format!("unknown entity &{name};"))
}
