//! `pacer fom show`: picks the parts of a model for its outline.

use super::outline::{Class, Delivery, Layout, Member, Outline, Part};
use super::{bad, print};
use anyhow::Result;
use pacer_fom::types::{DataType, Kind};
use pacer_fom::{
    DataTypeHandle, DimensionHandle, InteractionClass, ObjectClass, ObjectModel, is_mom,
};
use pacer_fom::{Dimension, OrderType, TransportationType, TypedName};
use std::collections::HashSet;

#[derive(clap::Args)]
pub struct Selection {
    /// Only this class, with its inherited members and the layouts of their types.
    #[arg(long)]
    class: Option<String>,
    /// Only the layout of this data type, and of the types in it.
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "class")]
    data_type: Option<String>,
    /// Include the classes of the management object model.
    #[arg(long)]
    mom: bool,
}

pub fn run(model: &ObjectModel, selection: &Selection, json: bool) -> Result<()> {
    let mut builder = Builder { model, used: Vec::new(), outline: Outline::default() };
    let detailed = selection.class.is_some() || selection.data_type.is_some();
    if let Some(name) = &selection.data_type {
        builder.used.push(model.data_type_handle(name).map_err(bad)?);
    } else if let Some(name) = &selection.class {
        let (object, interaction) = model.class_handles(name).map_err(bad)?;
        object.iter().filter_map(|it| model.object_class(*it)).for_each(|it| builder.object(it));
        interaction
            .iter()
            .filter_map(|it| model.interaction_class(*it))
            .for_each(|it| builder.interaction(it));
    } else {
        let shown = |name: &str| selection.mom || !is_mom(name);
        model
            .object_classes()
            .iter()
            .filter(|it| shown(&it.name))
            .for_each(|it| builder.object(it));
        model
            .interaction_classes()
            .iter()
            .filter(|it| shown(&it.name))
            .for_each(|it| builder.interaction(it));
        builder.tables();
    }
    builder.layouts(selection.data_type.is_some());
    let mut outline = builder.outline;
    for classes in [&mut outline.object_classes, &mut outline.interaction_classes] {
        classes.sort_by(|a, b| a.name.split('.').cmp(b.name.split('.')));
    }
    print(if json { serde_json::to_string(&outline)? } else { outline.text(detailed) })
}

struct Builder<'a> {
    model: &'a ObjectModel,
    /// The types that have been named so far, with repeats.
    used: Vec<DataTypeHandle>,
    outline: Outline<'a>,
}

impl<'a> Builder<'a> {
    fn type_name(&mut self, handle: impl Into<Option<DataTypeHandle>>) -> Option<&'a str> {
        let handle = handle.into()?;
        self.used.push(handle);
        Some(&self.model.data_types()[handle].name)
    }

    fn delivery(
        &self,
        transportation: TransportationType,
        order: OrderType,
        dimensions: &[DimensionHandle],
    ) -> Option<Delivery<'a>> {
        let dimensions =
            dimensions.iter().filter_map(|it| Some(&*self.model.dimension(*it)?.name)).collect();
        Some(Delivery { transportation, order, dimensions })
    }

    fn object(&mut self, class: &'a ObjectClass) {
        let model = self.model;
        let members = class.attributes.iter().filter_map(|handle| {
            let it = model.attribute(*handle)?;
            let (data_type, declared_in) =
                (self.type_name(it.data_type), &model.object_class(it.class)?.name);
            let delivery = self.delivery(it.transportation, it.order, &it.dimensions);
            Some(Member { name: &it.name, data_type, declared_in, delivery })
        });
        let class = Class { name: &class.name, delivery: None, members: members.collect() };
        self.outline.object_classes.push(class);
    }

    fn interaction(&mut self, class: &'a InteractionClass) {
        let model = self.model;
        let delivery = self.delivery(class.transportation, class.order, &class.dimensions);
        let members = class.parameters.iter().filter_map(|handle| {
            let it = model.parameter(*handle)?;
            let (data_type, declared_in) =
                (self.type_name(it.data_type), &model.interaction_class(it.class)?.name);
            Some(Member { name: &it.name, data_type, declared_in, delivery: None })
        });
        let class = Class { name: &class.name, delivery, members: members.collect() };
        self.outline.interaction_classes.push(class);
    }

    fn tables(&mut self) {
        let model = self.model;
        let typed = |it: &TypedName| {
            [it.name.clone(), it.data_type.map_or("NA", |it| &model.data_types()[it].name).into()]
        };
        let dimension = |it: &Dimension| {
            let bound = if it.upper_bound == Dimension::UNBOUNDED {
                String::new()
            } else {
                it.upper_bound.to_string()
            };
            [it.name.clone(), format!("[0..{bound}), default {}", it.default_range_text())]
        };
        let on = model
            .switches()
            .flags()
            .into_iter()
            .filter(|(_, on)| *on)
            .map(|(name, _)| [name.into(), "on".into()]);
        let resign = model
            .switches()
            .automatic_resign_action
            .map(|it| ["automaticResignAction".into(), format!("{it:?}")]);
        self.outline.tables = vec![
            ("dimensions", model.dimensions().map(dimension).collect()),
            (
                "transportations",
                model
                    .transportations()
                    .map(|it| [it.name.clone(), format!("{:?}", it.kind)])
                    .collect(),
            ),
            (
                "update rates",
                model
                    .update_rates()
                    .map(|it| [it.name.clone(), format!("{} Hz", it.rate)])
                    .collect(),
            ),
            ("synchronization points", model.synchronization_points().map(typed).collect()),
            ("time", model.time_types().map(typed).collect()),
            ("tags", model.tags().map(typed).collect()),
            ("switches", on.chain(resign).collect()),
        ];
    }

    /// Lays out every type that has been named, and the types in those.
    fn layouts(&mut self, with_enumerators: bool) {
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&handle) = self.used.get(next) {
            if seen.insert(handle) {
                let layout =
                    self.layout(&self.model.data_types()[handle], with_enumerators && next == 0);
                self.outline.data_types.push(layout);
            }
            next += 1;
        }
    }

    fn layout(&mut self, data_type: &'a DataType, with_enumerators: bool) -> Layout<'a> {
        let types = self.model.data_types();
        let layout = data_type.layout.ok();
        let mut definition = types.describe(&data_type.kind);
        let mut parts = Vec::new();
        let mut part = |name, offset, handle: Option<_>, value| {
            parts.push(Part { name, offset, data_type: self.type_name(handle), value })
        };
        match &data_type.kind {
            Kind::Record(fields) => {
                definition = "HLAfixedRecord".into();
                fields
                    .iter()
                    .zip(types.offsets(fields))
                    .for_each(|(it, offset)| part(&it.name, offset, Some(it.data_type), None));
            }
            Kind::Variant(variant) => {
                definition = variant.encoding.name().into();
                part(
                    &variant.discriminant.name,
                    Some(0),
                    Some(variant.discriminant.data_type),
                    None,
                );
                let offset = types.alternative_offset(data_type.handle);
                variant.alternatives.iter().for_each(|it| {
                    part(&it.name, offset, it.data_type, Some(it.enumerators.to_string()))
                });
            }
            Kind::Enumerated(enumerated) if with_enumerators => {
                enumerated
                    .enumerators
                    .iter()
                    .for_each(|it| part(&it.name, None, None, Some(it.value.to_string())));
            }
            Kind::Array(array) => self.used.push(array.element),
            _ => {}
        }
        Layout {
            name: &data_type.name,
            definition,
            size: layout.and_then(|it| it.size),
            alignment: layout.map(|it| it.alignment),
            parts,
        }
    }
}
