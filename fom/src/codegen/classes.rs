//! The struct and the handles of each class.

use super::names::{Names, doc};
use super::{Generator, emit};
use crate::lookup::leaf;
use crate::{DataTypeHandle, InteractionClass, ObjectClass};

/// What object and interaction classes have in common, and the words in which they differ.
pub(super) struct Outline<'a> {
    class: &'a str,
    name: String,
    handles: String,
    members: Vec<(&'a str, Option<DataTypeHandle>)>,
    /// `Object` or `Interaction`, and `Attribute` or `Parameter`.
    words: (&'static str, &'static str),
}

impl<'a> Generator<'a> {
    pub(super) fn object(&mut self, class: &'a ObjectClass) -> Outline<'a> {
        let handles = class.attributes.iter().filter(|it| **it != self.model.privilege_to_delete());
        let members =
            handles.filter_map(|it| self.model.attribute(*it)).map(|it| (&*it.name, it.data_type));
        self.outline(&class.name, members.collect(), ("Object", "Attribute"))
    }

    pub(super) fn interaction(&mut self, class: &'a InteractionClass) -> Outline<'a> {
        let members = class
            .parameters
            .iter()
            .filter_map(|it| self.model.parameter(*it))
            .map(|it| (&*it.name, it.data_type));
        self.outline(&class.name, members.collect(), ("Interaction", "Parameter"))
    }

    fn outline(
        &mut self,
        class: &'a str,
        members: Vec<(&'a str, Option<DataTypeHandle>)>,
        words: (&'static str, &'static str),
    ) -> Outline<'a> {
        // A leaf name that is taken gets its parent's in front.
        let parent = class.rsplit('.').nth(1).filter(|_| self.names.has_type(leaf(class)));
        let name = self.names.camel(format!("{} {}", parent.unwrap_or(""), leaf(class)).trim());
        let handles = self.names.camel(&format!("{name} Handles"));
        Outline { class, name, handles, members, words }
    }

    pub(super) fn class(&mut self, outline: &Outline) {
        let Outline { class, name, handles, members, words: (kind, member) } = outline;
        let (class_lookup, member_lookup) = (kind.to_lowercase(), member.to_lowercase());
        let mut names = Names::default();
        names.snake("class");
        let [
            mut fields,
            mut defaults,
            mut writes,
            mut reads,
            mut handle_fields,
            mut lookups,
            mut list,
        ] = [const { String::new() }; 7];
        for (at, (original, data_type)) in members.iter().enumerate() {
            let field = names.snake(original);
            let layout = data_type.and_then(|it| self.model.types[it].layout.ok());
            let rust = self.member_type(data_type.filter(|_| layout.is_some()));
            let (doc, encoding) = (doc(original), &rust.encoding);
            let fingerprint = layout.map(|it| it.fingerprint);
            emit!(fields, "    {doc}\n    pub {field}: {},", rust.value);
            emit!(defaults, "            {field}: <{encoding}>::zero(),");
            emit!(writes, "            {at} => <{encoding}>::write(&self.{field}, writer)?,");
            emit!(
                reads,
                "            {at} => <{encoding}>::replace(&mut self.{field}, &mut spare.{field}, bytes)?,"
            );
            emit!(handle_fields, "    pub {field}: pacer_fom::{member}Handle,");
            emit!(
                lookups,
                "            {field}: t::{member_lookup}(model, class, {original:?}, {fingerprint:?})?,"
            );
            list += &format!("self.{field}, ");
        }
        let doc = doc(class);
        emit!(
            self.out,
            "
{doc}
#[derive(Clone, Debug, PartialEq)]
pub struct {name} {{
{fields}}}

impl Default for {name} {{
    fn default() -> Self {{
        Self {{
{defaults}        }}
    }}
}}

impl t::{kind} for {name} {{}}

impl t::Class for {name} {{
    const NAME: &'static str = {class:?};
    type Handles = {handles};

    #[inline]
    fn write_field(&self, index: usize, writer: &mut t::Writer) -> Result<(), t::WireError> {{
        match index {{
{writes}            _ => {{}}
        }}
        Ok(())
    }}

    #[inline]
    fn read_field(&mut self, index: usize, bytes: &[u8], spare: &mut Self) -> Result<(), t::WireError> {{
        match index {{
{reads}            _ => {{}}
        }}
        Ok(())
    }}
}}

/// The handles of [`{name}`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct {handles} {{
    pub class: pacer_fom::{kind}ClassHandle,
{handle_fields}}}

impl t::Handles for {handles} {{
    type Class = pacer_fom::{kind}ClassHandle;
    type Member = pacer_fom::{member}Handle;

    fn resolve(model: &pacer_fom::ObjectModel) -> Result<Self, pacer_fom::NameError> {{
        let class = model.{class_lookup}_class_handle({class:?})?;
        Ok(Self {{
            class,
{lookups}        }})
    }}

    fn class(&self) -> Self::Class {{
        self.class
    }}

    #[inline]
    fn members(&self) -> impl Iterator<Item = Self::Member> {{
        [{list}].into_iter()
    }}
}}"
        );
    }
}
