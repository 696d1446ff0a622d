//! What is worked out once all modules are in: references, inheritance and layouts.

use super::{Merger, types::integer};
use crate::handle::index;
use crate::lookup::Hierarchy;
use crate::model::{Origin, Routing};
use crate::types::{Enumerator, Kind};
use crate::*;
use foldhash::{HashMap, HashSet};
use std::{mem::take, sync::Arc};

/// What is still allowed, and what has been reported, while references are resolved.
struct Pass {
    room: usize,
    reported: HashSet<Box<str>>,
}

impl Merger {
    pub(super) fn finish(mut self) -> Result<ObjectModel, Error> {
        if let Err((handle, fault)) = self.types.lay_out() {
            let culprit = &self.types[handle];
            return Err(self.error(
                ErrorKind::Reading,
                culprit.origin,
                format!("data type {} {fault}", culprit.name),
            ));
        }
        take(&mut self.repeats).into_iter().try_for_each(|repeat| self.judge(repeat))?;
        self.model.lasting_warnings = self.model.warnings.len();
        let mut pass = Pass { room: limits::MEMBERS, reported: HashSet::default() };
        self.check_redeclarations()?;
        self.finish_objects(&mut pass)?;
        self.finish_interactions(&mut pass)?;
        self.finish_types(&mut pass)?;
        self.model.types = Arc::new(self.types);
        Ok(self.model)
    }

    fn spend(&self, pass: &mut Pass, count: usize, origin: Origin) -> Result<(), Error> {
        pass.room = pass.room.checked_sub(count).ok_or_else(|| {
            let cause = format!(
                "more than the limit of {} members, inherited ones included",
                limits::MEMBERS
            );
            self.error(ErrorKind::Reading, origin, cause)
        })?;
        Ok(())
    }

    fn check_redeclarations(&self) -> Result<(), Error> {
        let model = &self.model;
        let attribute = |handle| {
            let it = &model.attributes[index(handle)];
            (it.routing.origin, &model.object_classes[index(it.class.0)].name)
        };
        let parameter = |handle| {
            let it = &model.parameters[index(handle)];
            (it.origin, &model.interaction_classes[index(it.class.0)].name)
        };
        let found =
            model.objects.redeclared().map(|(name, a, b)| (name, attribute(a), attribute(b)));
        let found = found.or_else(|| {
            model.interactions.redeclared().map(|(name, a, b)| (name, parameter(a), parameter(b)))
        });
        let Some((name, own, inherited)) = found else { return Ok(()) };
        let place = model.place(inherited.0);
        let cause =
            format!("{} declares {name}, which it inherits from {} ({place})", own.1, inherited.1);
        Err(self.error(ErrorKind::Inconsistent, own.0, cause))
    }

    /// The dimensions of `routing` together with inherited ones.
    fn dimensions(
        &mut self,
        pass: &mut Pass,
        routing: &Routing,
        mut all: Vec<DimensionHandle>,
    ) -> Result<Vec<DimensionHandle>, Error> {
        for name in &routing.dimensions {
            match self.model.dimensions.get(name) {
                Some(dimension) => all.push(dimension.handle),
                None if pass.reported.insert(name.clone()) => {
                    self.warn(routing.origin, format!("dimension {name} is not defined"))
                }
                None => {}
            }
        }
        self.spend(pass, all.len(), routing.origin)?;
        all.sort();
        all.dedup();
        Ok(all)
    }

    fn delivery(&mut self, pass: &mut Pass, routing: &Routing) -> (OrderType, TransportationType) {
        let name = routing.transportation.as_deref().unwrap_or("HLAreliable");
        let transportation = self.model.transportation(name).unwrap_or_else(|| {
            if pass.reported.insert(name.into()) {
                self.warn(
                    routing.origin,
                    format!("transportation {name} is not defined; it is taken as reliable"),
                );
            }
            TransportationType::Reliable
        });
        (routing.order.unwrap_or(OrderType::Receive), transportation)
    }

    fn finish_objects(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let mut classes = take(&mut self.model.object_classes);
        let mut class_dimensions: Vec<Vec<DimensionHandle>> = Vec::new();
        for class in &mut classes {
            let inherited =
                class.parent.map_or(Vec::new(), |it| class_dimensions[index(it.0)].clone());
            class_dimensions.push(self.dimensions(pass, &class.routing, inherited)?);
            class.attributes = self
                .model
                .objects
                .members(class.handle.0)
                .into_iter()
                .map(AttributeHandle)
                .collect();
            self.spend(pass, class.attributes.len(), class.routing.origin)?;
            class.directed_interactions.clear();
            for name in &class.directed_names {
                match self.model.interactions.qualified(name) {
                    Some(handle) => {
                        class.directed_interactions.push(InteractionClassHandle(handle))
                    }
                    None => self.warn(
                        class.routing.origin,
                        format!("directed interaction {name} is not defined"),
                    ),
                }
            }
            class.directed_interactions.sort();
            class.directed_interactions.dedup();
        }
        self.model.object_classes = classes;
        let mut attributes = take(&mut self.model.attributes);
        for it in &mut attributes {
            (it.order, it.transportation) = self.delivery(pass, &it.routing);
            it.dimensions =
                self.dimensions(pass, &it.routing, class_dimensions[index(it.class.0)].clone())?;
        }
        self.model.attributes = attributes;
        Ok(())
    }

    fn finish_interactions(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let mut classes = take(&mut self.model.interaction_classes);
        for at in 0..classes.len() {
            let inherited =
                classes[at].parent.map_or(Vec::new(), |it| classes[index(it.0)].dimensions.clone());
            let class = &mut classes[at];
            (class.order, class.transportation) = self.delivery(pass, &class.routing);
            class.dimensions = self.dimensions(pass, &class.routing, inherited)?;
            class.parameters = self
                .model
                .interactions
                .members(class.handle.0)
                .into_iter()
                .map(ParameterHandle)
                .collect();
            self.spend(pass, class.parameters.len(), class.routing.origin)?;
        }
        self.model.interaction_classes = classes;
        Ok(())
    }

    fn finish_types(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let mut selections = Vec::new();
        let mut warnings = Vec::new();
        // For each discriminant type, where each of its enumerators is.
        let mut places: HashMap<DataTypeHandle, HashMap<&str, (usize, usize)>> = HashMap::default();
        for it in self.types.iter() {
            if let Err(unusable) = it.layout
                && unusable.culprit == it.handle
            {
                warnings.push((
                    it.origin,
                    format!("data type {} {}, so its values stay bytes", it.name, unusable.reason),
                ));
            }
            let (Kind::Variant(variant), Ok(_)) = (&it.kind, it.layout) else { continue };
            let discriminant = self.types.underlying(variant.discriminant.data_type);
            let enumerators = match &discriminant.kind {
                Kind::Enumerated(enumerated) => &enumerated.enumerators[..],
                _ => &[],
            };
            let places = places.entry(discriminant.handle).or_insert_with(|| {
                let mut places = HashMap::default();
                for (at, it) in enumerators.iter().enumerate() {
                    places.entry(&*it.name).or_insert((at, at)).1 = at;
                }
                places
            });
            for (at, alternative) in
                variant.alternatives.iter().enumerate().filter(|(_, it)| !it.is_other())
            {
                let mut values = Vec::new();
                for part in alternative.enumerators.split(',') {
                    let found = selected(part, enumerators, places).unwrap_or_else(|| {
                        let cause = format!(
                            "{:?} in {} is no enumerator of {}",
                            part.trim(),
                            it.name,
                            discriminant.name
                        );
                        warnings.push((it.origin, cause));
                        Vec::new()
                    });
                    self.spend(pass, found.len(), it.origin)?;
                    values.extend(found);
                }
                selections.push((it.handle, at, values));
            }
        }
        drop(places);
        for (handle, at, values) in selections {
            if let Kind::Variant(variant) = &mut self.types.get_mut(handle).kind {
                variant.alternatives[at].values = values;
            }
        }
        warnings.into_iter().for_each(|(origin, cause)| self.warn(origin, cause));
        Ok(())
    }
}

/// The values of an enumerator, a number, or a range `[first .. last]` in the order of the table.
fn selected(
    text: &str,
    enumerators: &[Enumerator],
    places: &HashMap<&str, (usize, usize)>,
) -> Option<Vec<i128>> {
    let text = text.trim_matches([' ', '[', ']']);
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    match (places.get(first.trim()), places.get(last.trim())) {
        (Some(first), Some(last)) => {
            Some(enumerators.get(first.0..=last.1)?.iter().map(|it| it.value).collect())
        }
        _ => integer(text).map(|value| vec![value]),
    }
}

impl Hierarchy {
    /// A class's own and inherited members, ascending.
    fn members(&self, class: u32) -> Vec<u32> {
        let mut all: Vec<_> =
            self.lineage(class).flat_map(|it| it.members.values().copied()).collect();
        all.sort();
        all
    }

    /// A member's name and handle, and the handle of an inherited one with the same name.
    fn redeclared(&self) -> Option<(&str, u32, u32)> {
        self.classes.iter().find_map(|class| {
            let mut members = class.members.iter();
            members.find_map(|(name, own)| Some((&**name, *own, self.member(class.parent, name)?)))
        })
    }
}
