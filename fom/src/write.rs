//! The merged model as one IEEE 1516-2010 document.

use crate::handle::index;
use crate::lookup::leaf;
use crate::types::{Kind, Number};
use crate::*;
use std::fmt::Display;

impl ObjectModel {
    /// The whole model, MOM included and prose left out, as 2010 XML: the MOM's `HLAcurrentFDD`.
    pub fn to_xml(&self) -> String {
        let mut xml = Xml { model: self, out: String::new(), depth: 1 };
        xml.element("objects", |xml| xml.object_class(1));
        xml.element("interactions", |xml| xml.interaction_class(1));
        xml.tables();
        xml.data_types();
        let namespace = "http://standards.ieee.org/IEEE1516-2010";
        format!(
            "<?xml version=\"1.0\"?>\n<objectModel xmlns=\"{namespace}\">\n{}</objectModel>\n",
            xml.out
        )
    }
}

struct Xml<'a> {
    model: &'a ObjectModel,
    out: String,
    depth: usize,
}

impl Xml<'_> {
    fn line(&mut self, text: std::fmt::Arguments) {
        self.out += &format!("{:1$}{text}\n", "", self.depth);
    }

    fn element(&mut self, tag: &str, content: impl FnOnce(&mut Self)) {
        self.line(format_args!("<{tag}>"));
        self.depth += 1;
        content(self);
        self.depth -= 1;
        self.line(format_args!("</{tag}>"));
    }

    fn named(&mut self, tag: &str, name: &str, content: impl FnOnce(&mut Self)) {
        self.element(tag, |xml| {
            xml.leaf("name", name);
            content(xml);
        });
    }

    fn leaf(&mut self, tag: &str, text: impl Display) {
        self.line(format_args!(
            "<{tag}>{}</{tag}>",
            quick_xml::escape::partial_escape(text.to_string())
        ));
    }

    fn data_type(&mut self, tag: &str, handle: impl Into<Option<DataTypeHandle>>) {
        let model = self.model;
        self.leaf(tag, handle.into().map_or("NA", |it| &model.types[it].name));
    }

    fn routing(
        &mut self,
        sharing: Sharing,
        dimensions: &[DimensionHandle],
        routing: &model::Routing,
        order: OrderType,
    ) {
        self.leaf("sharing", format_args!("{sharing:?}"));
        if !dimensions.is_empty() {
            let names = dimensions.iter().map(|it| &self.model.dimensions[index(it.0)].name);
            self.element("dimensions", |xml| names.for_each(|name| xml.leaf("dimension", name)));
        }
        self.leaf("transportation", routing.transportation.as_deref().unwrap_or("HLAreliable"));
        self.leaf("order", format_args!("{order:?}"));
    }

    fn object_class(&mut self, handle: u32) {
        let model = self.model;
        let (class, branch) =
            (&model.object_classes[index(handle)], &model.objects.classes[index(handle)]);
        self.named("objectClass", leaf(&class.name), |xml| {
            xml.leaf("sharing", format_args!("{:?}", class.sharing));
            for it in branch.members.values().map(|it| &model.attributes[index(*it)]) {
                xml.named("attribute", &it.name, |xml| {
                    xml.data_type("dataType", it.data_type);
                    xml.routing(it.sharing, &it.dimensions, &it.routing, it.order);
                });
            }
            branch.children.values().for_each(|it| xml.object_class(*it));
        });
    }

    fn interaction_class(&mut self, handle: u32) {
        let model = self.model;
        let (class, branch) =
            (&model.interaction_classes[index(handle)], &model.interactions.classes[index(handle)]);
        self.named("interactionClass", leaf(&class.name), |xml| {
            xml.routing(class.sharing, &class.dimensions, &class.routing, class.order);
            for it in branch.members.values().map(|it| &model.parameters[index(*it)]) {
                xml.named("parameter", &it.name, |xml| xml.data_type("dataType", it.data_type));
            }
            branch.children.values().for_each(|it| xml.interaction_class(*it));
        });
    }

    fn tables(&mut self) {
        let model = self.model;
        self.element("dimensions", |xml| {
            for it in model.dimensions() {
                xml.named("dimension", &it.name, |xml| {
                    xml.data_type("dataType", it.data_type);
                    if it.upper_bound != Dimension::UNBOUNDED {
                        xml.leaf("upperBound", it.upper_bound);
                    }
                    xml.leaf("value", it.default_range_text());
                });
            }
        });
        for (table, rows) in [("time", &model.time), ("tags", &model.tags)] {
            self.element(table, |xml| {
                rows.values().for_each(|it| {
                    xml.element(&it.name, |xml| xml.data_type("dataType", it.data_type))
                });
            });
        }
        self.element("synchronizations", |xml| {
            for it in model.synchronization_points() {
                xml.element("synchronizationPoint", |xml| {
                    xml.leaf("label", &it.name);
                    xml.data_type("dataType", it.data_type);
                });
            }
        });
        self.element("transportations", |xml| {
            for it in model.transportations() {
                let reliable = if it.kind == TransportationType::Reliable { "Yes" } else { "No" };
                xml.named("transportation", &it.name, |xml| xml.leaf("reliable", reliable));
            }
        });
        self.element("switches", |xml| {
            // The switches after these are HLA 4's.
            for (name, enabled) in model.switches.flags().into_iter().take(10) {
                xml.line(format_args!("<{name} isEnabled=\"{enabled}\"/>"));
            }
            if let Some(action) = model.switches.automatic_resign_action {
                xml.line(format_args!("<automaticResignAction resignAction=\"{action:?}\"/>"));
            }
        });
        self.element("updateRates", |xml| {
            model
                .update_rates()
                .for_each(|it| xml.named("updateRate", &it.name, |xml| xml.leaf("rate", it.rate)));
        });
    }

    fn data_types(&mut self) {
        let tag = |kind: &Kind| match kind {
            Kind::Basic { .. } => "basicData",
            Kind::Simple { .. } => "simpleData",
            Kind::Enumerated(_) => "enumeratedData",
            Kind::Array(_) => "arrayData",
            Kind::Record(_) => "fixedRecordData",
            Kind::Variant(_) => "variantRecordData",
            Kind::Undefined | Kind::Unsupported { .. } => "",
        };
        let types = &self.model.types;
        self.element("dataTypes", |xml| {
            for row in [
                "basicData",
                "simpleData",
                "enumeratedData",
                "arrayData",
                "fixedRecordData",
                "variantRecordData",
            ] {
                let table =
                    [row, if row == "basicData" { "Representations" } else { "Types" }].concat();
                let rows = types.iter().filter(|it| tag(&it.kind) == row);
                xml.element(&table, |xml| {
                    rows.for_each(|it| xml.named(row, &it.name, |xml| xml.definition(&it.kind)))
                });
            }
        });
    }

    fn definition(&mut self, kind: &Kind) {
        match kind {
            Kind::Basic { bits, scalar } => {
                self.leaf("size", bits);
                let Some(scalar) = scalar else { return };
                let number = match scalar.number {
                    Number::Signed => "Signed integer",
                    Number::Unsigned => "Unsigned integer",
                    Number::Float => "IEEE 754 floating point",
                };
                self.leaf("interpretation", number);
                self.leaf("endian", if scalar.big_endian { "Big" } else { "Little" });
            }
            Kind::Simple { representation, units } => {
                self.data_type("representation", *representation);
                self.leaf("units", if units.is_empty() { "NA" } else { units });
            }
            Kind::Enumerated(enumerated) => {
                self.data_type("representation", enumerated.representation);
                for same in enumerated.enumerators.chunk_by(|a, b| a.name == b.name) {
                    self.named("enumerator", &same[0].name, |xml| {
                        same.iter().for_each(|it| xml.leaf("value", it.value))
                    });
                }
            }
            Kind::Array(array) => {
                self.data_type("dataType", array.element);
                self.leaf("cardinality", &array.cardinality);
                self.leaf("encoding", array.encoding.name());
            }
            Kind::Record(fields) => {
                self.leaf("encoding", "HLAfixedRecord");
                fields.iter().for_each(|it| {
                    self.named("field", &it.name, |xml| xml.data_type("dataType", it.data_type))
                });
            }
            Kind::Variant(variant) => {
                self.leaf("discriminant", &variant.discriminant.name);
                self.data_type("dataType", variant.discriminant.data_type);
                for it in &variant.alternatives {
                    self.element("alternative", |xml| {
                        xml.leaf("enumerator", &it.enumerators);
                        xml.leaf("name", &it.name);
                        xml.data_type("dataType", it.data_type);
                    });
                }
                self.leaf("encoding", variant.encoding.name());
            }
            Kind::Undefined | Kind::Unsupported { .. } => {}
        }
    }
}
