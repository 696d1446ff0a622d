//! Object and interaction classes, with their members.

use super::{Merger, compare::Repeat, keyword};
use crate::handle::index;
use crate::lookup::{Branch, Hierarchy, PRIVILEGE, current_attribute_name};
use crate::model::{Origin, Routing};
use crate::read::{Edition, Element};
use crate::*;
use std::mem::take;

impl Hierarchy {
    /// The handle of a subclass, and whether it is new.
    fn subclass(&mut self, parent: u32, name: &str) -> (u32, bool) {
        let next = self.classes.len() as u32 + 1;
        let class = *self.classes[index(parent)].children.entry(name.into()).or_insert(next);
        if class == next {
            self.classes.push(Branch { parent, ..Branch::default() });
        }
        (class, class == next)
    }

    /// The handle of a member that the class has from a superclass.
    fn inherited(&self, class: u32, name: &str) -> Option<u32> {
        self.member(self.classes[index(class)].parent, name)
    }

    /// The handle of a member of the class itself, which is `next` if it is new.
    fn declare(&mut self, class: u32, name: &str, next: usize) -> u32 {
        *self.classes[index(class)].members.entry(name.into()).or_insert(next as u32)
    }
}

impl Routing {
    fn describe(&self) -> String {
        let order = self.order.map(|order| format!("{order:?}"));
        let dimensions = format!("dimensions [{}]", self.dimensions.join(", "));
        let parts = [self.transportation.as_deref(), order.as_deref(), Some(&dimensions)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Merger {
    /// Gives the roots and the privilege to delete handle 1, whatever the MIM.
    pub(super) fn add_roots(&mut self) {
        self.push_object_class(None, self.model.objects.root[0].into());
        self.push_interaction_class(None, self.model.interactions.root[0].into());
        self.declare_attribute(ObjectClassHandle(1), PRIVILEGE, Origin::default());
    }

    fn push_object_class(&mut self, parent: Option<ObjectClassHandle>, name: String) {
        self.model.object_classes.push(ObjectClass {
            handle: ObjectClassHandle(self.model.object_classes.len() as u32 + 1),
            name,
            parent,
            attributes: Vec::new(),
            directed_interactions: Vec::new(),
            sharing: Sharing::Neither,
            directed_names: Vec::new(),
            routing: Routing::default(),
        });
    }

    fn push_interaction_class(&mut self, parent: Option<InteractionClassHandle>, name: String) {
        self.model.interaction_classes.push(InteractionClass {
            handle: InteractionClassHandle(self.model.interaction_classes.len() as u32 + 1),
            name,
            parent,
            parameters: Vec::new(),
            order: OrderType::Receive,
            transportation: TransportationType::Reliable,
            dimensions: Vec::new(),
            sharing: Sharing::Neither,
            routing: Routing::default(),
        });
    }

    fn declare_attribute(&mut self, class: ObjectClassHandle, name: &str, origin: Origin) -> usize {
        let next = self.model.attributes.len() + 1;
        let handle = self.model.objects.declare(class.0, name, next);
        if handle as usize == next {
            self.model.attributes.push(Attribute {
                handle: AttributeHandle(handle),
                name: name.into(),
                class,
                order: OrderType::Receive,
                transportation: TransportationType::Reliable,
                dimensions: Vec::new(),
                data_type: None,
                sharing: Sharing::Neither,
                routing: Routing { origin, ..Routing::default() },
            });
        }
        index(handle)
    }

    /// Whether a class under a root is the MOM of an older edition, which the MIM's replaces.
    fn is_older_mom(&self, name: &str) -> bool {
        match self.edition {
            Edition::Hla13 => ["Manager", "RTIprivate", "HLAmanager"]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(name)),
            Edition::Ieee2000 => name == "HLAmanager",
            _ => false,
        }
    }

    fn qualify(&self, parent: &str, name: &str, element: Element) -> Result<String, Error> {
        if name.contains('.') {
            return Err(self.malformed(
                element,
                format!("the class name {name:?} has a dot; nest the classes instead"),
            ));
        }
        if parent.len() + name.len() >= limits::NAME {
            return Err(self.malformed(
                element,
                format!("the qualified name is longer than the limit of {} bytes", limits::NAME),
            ));
        }
        Ok([parent, name].join("."))
    }

    pub(super) fn object_class(
        &mut self,
        parent: Option<ObjectClassHandle>,
        element: Element,
    ) -> Result<(), Error> {
        let name = self.required(element, "name")?;
        let mut class = parent.unwrap_or(ObjectClassHandle(1));
        if parent.is_some() || !self.model.objects.is_root(name) {
            if class.0 == 1 && self.is_older_mom(name) {
                return Ok(());
            }
            let (handle, new) = self.model.objects.subclass(class.0, name);
            if new {
                let name =
                    self.qualify(&self.model.object_classes[index(class.0)].name, name, element)?;
                self.push_object_class(Some(class), name);
            }
            class = ObjectClassHandle(handle);
        }
        let routing = self.routing(element)?;
        let mut directed = Vec::new();
        for interaction in element.all("directedInteraction") {
            directed.push(self.required(interaction, "name")?.into());
        }
        let known = &mut self.model.object_classes[index(class.0)];
        known.sharing = known.sharing.union(sharing(element));
        known.directed_names.extend(directed);
        known.routing.dimensions.extend(routing.dimensions);
        known.routing.origin = routing.origin;
        element.all("attribute").try_for_each(|it| self.attribute(class, it))?;
        element.all("objectClass").try_for_each(|it| self.object_class(Some(class), it))
    }

    fn attribute(&mut self, class: ObjectClassHandle, element: Element) -> Result<(), Error> {
        let name = current_attribute_name(self.required(element, "name")?);
        let class = if name == PRIVILEGE { ObjectClassHandle(1) } else { class };
        let (routing, data_type) = (self.routing(element)?, self.type_in(element, "dataType")?);
        if let Some(inherited) = self.model.objects.inherited(class.0, name) {
            let inherited = &self.model.attributes[index(inherited)];
            let owner = self.model.object_classes[index(inherited.class.0)].name.clone();
            if self.is_inherited_again(element, &owner, [inherited.data_type, data_type]) {
                return Ok(());
            }
        }
        let at = self.declare_attribute(class, name, routing.origin);
        let known = &mut self.model.attributes[at];
        known.sharing = known.sharing.union(sharing(element));
        let first_type = known.data_type;
        known.data_type = first_type.or(data_type);
        let mut first = take(&mut known.routing);
        let owner = &self.model.object_classes[index(class.0)].name;
        let (what, rti_decides) = (format!("attribute {owner}.{name}"), at == 0 || is_mom(owner));
        self.repeat_member(
            &what,
            (first.origin, first_type),
            (routing.origin, data_type),
            rti_decides,
        );
        self.merge_routing(&what, &mut first, routing, rti_decides)?;
        self.model.attributes[at].routing = first;
        Ok(())
    }

    pub(super) fn interaction_class(
        &mut self,
        parent: Option<InteractionClassHandle>,
        element: Element,
    ) -> Result<(), Error> {
        let name = self.required(element, "name")?;
        let mut class = parent.unwrap_or(InteractionClassHandle(1));
        if parent.is_some() || !self.model.interactions.is_root(name) {
            if class.0 == 1 && self.is_older_mom(name) {
                return Ok(());
            }
            let (handle, new) = self.model.interactions.subclass(class.0, name);
            if new {
                let name = self.qualify(
                    &self.model.interaction_classes[index(class.0)].name,
                    name,
                    element,
                )?;
                self.push_interaction_class(Some(class), name);
            }
            class = InteractionClassHandle(handle);
        }
        let routing = self.routing(element)?;
        let known = &mut self.model.interaction_classes[index(class.0)];
        known.sharing = known.sharing.union(sharing(element));
        let mut first = take(&mut known.routing);
        let (what, rti_decides) =
            (format!("interaction class {}", known.name), class.0 == 1 || is_mom(&known.name));
        self.merge_routing(&what, &mut first, routing, rti_decides)?;
        self.model.interaction_classes[index(class.0)].routing = first;
        element.all("parameter").try_for_each(|it| self.parameter(class, it))?;
        element.all("interactionClass").try_for_each(|it| self.interaction_class(Some(class), it))
    }

    fn parameter(&mut self, class: InteractionClassHandle, element: Element) -> Result<(), Error> {
        let name = self.required(element, "name")?;
        let (origin, data_type) = (self.origin(element), self.type_in(element, "dataType")?);
        if let Some(inherited) = self.model.interactions.inherited(class.0, name) {
            let inherited = &self.model.parameters[index(inherited)];
            let owner = self.model.interaction_classes[index(inherited.class.0)].name.clone();
            if self.is_inherited_again(element, &owner, [inherited.data_type, data_type]) {
                return Ok(());
            }
        }
        let handle =
            self.model.interactions.declare(class.0, name, self.model.parameters.len() + 1);
        let Some(known) = self.model.parameters.get_mut(index(handle)) else {
            let handle = ParameterHandle(handle);
            self.model.parameters.push(Parameter {
                handle,
                name: name.into(),
                class,
                data_type,
                origin,
            });
            return Ok(());
        };
        let first = (known.origin, known.data_type);
        known.data_type = first.1.or(data_type);
        let owner = &self.model.interaction_classes[index(class.0)].name;
        self.repeat_member(
            &format!("parameter {owner}.{name}"),
            first,
            (origin, data_type),
            is_mom(owner),
        );
        Ok(())
    }

    /// Whether a member only repeats one of the superclass `owner`, as other RTIs allow.
    fn is_inherited_again(
        &mut self,
        member: Element,
        owner: &str,
        [inherited, own]: [Option<DataTypeHandle>; 2],
    ) -> bool {
        let is_repeat = own.is_some() && own == inherited;
        if is_repeat {
            let name = member.get("name");
            let cause = format!("{name} is inherited from {owner}, and stays as it is there");
            self.warn(self.origin(member), cause);
        }
        is_repeat
    }

    fn repeat_member(
        &mut self,
        what: &str,
        first: (Origin, Option<DataTypeHandle>),
        second: (Origin, Option<DataTypeHandle>),
        rti_decides: bool,
    ) {
        if let (Some(a), Some(b)) = (first.1, second.1)
            && a != b
        {
            self.repeats.push(Repeat::Member {
                what: what.into(),
                first: (first.0, a),
                second: (second.0, b),
                rti_decides,
            });
        }
    }

    fn routing(&self, element: Element) -> Result<Routing, Error> {
        let mut dimensions: Vec<Box<str>> = Vec::new();
        for list in element.all("dimensions") {
            // IEEE 1516-2000 lists them in one XML attribute.
            let listed = list.text().split(|c: char| c.is_whitespace() || c == ',');
            let names = listed.chain(list.all("dimension").map(Element::text));
            dimensions.extend(names.filter(|name| !matches!(*name, "" | "NA")).map(Box::from));
        }
        dimensions.sort();
        dimensions.dedup();
        let transportation =
            element.value("transportation").map(|it| self.checked(it)).transpose()?;
        let standard = [("HLAreliable", "HLAreliable"), ("HLAbestEffort", "HLAbestEffort")];
        Ok(Routing {
            order: element
                .value("order")
                .map(|it| self.keyword(it, OrderType::WORDS))
                .transpose()?,
            transportation: transportation
                .map(|name| keyword(name, &standard).unwrap_or(name).into()),
            dimensions,
            origin: self.origin(element),
        })
    }

    fn merge_routing(
        &mut self,
        what: &str,
        first: &mut Routing,
        second: Routing,
        rti_decides: bool,
    ) -> Result<(), Error> {
        fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        // Scaffolding names no order. Only HLA 4 adds dimensions to a full definition.
        let both_full = first.order.is_some() && second.order.is_some();
        if differ(&first.order, &second.order)
            || differ(&first.transportation, &second.transportation)
            || (both_full
                && self.edition < Edition::Ieee2025
                && first.dimensions != second.dimensions)
        {
            if rti_decides && self.edition < Edition::Ieee2010 {
                return Ok(());
            }
            return self.conflict(
                what,
                (first.origin, first.describe()),
                (second.origin, second.describe()),
                rti_decides,
            );
        }
        if first.order.is_none() {
            (first.order, first.origin) = (second.order, second.origin);
        }
        first.transportation = first.transportation.take().or(second.transportation);
        first.dimensions.extend(second.dimensions);
        first.dimensions.sort();
        first.dimensions.dedup();
        Ok(())
    }
}

fn sharing(element: Element) -> Sharing {
    let text = element.get("sharing");
    let short =
        [("P", Sharing::Publish), ("S", Sharing::Subscribe), ("PS", Sharing::PublishSubscribe)];
    keyword(text, Sharing::WORDS).or_else(|| keyword(text, &short)).unwrap_or(Sharing::Neither)
}
