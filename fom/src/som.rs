//! Checks of simulation object models (SOMs) against a FOM and against each other.

use crate::handle::index;
use crate::*;
use std::collections::HashSet;

/// What one federate says that it publishes and subscribes to.
#[derive(Clone, Debug)]
pub struct Som {
    federate: String,
    model: ObjectModel,
}

/// What [`check`] found, each as a sentence that starts with the federate's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Report {
    /// What a SOM needs that the FOM lacks, or encodes in another way.
    pub lacking: Vec<String>,
    /// What a SOM subscribes to and no SOM publishes. Federates without a SOM may publish it.
    pub unpublished: Vec<String>,
}

/// An object class with one attribute or none, or an interaction class, in the FOM's handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    Object(u32, Option<AttributeHandle>),
    Interaction(u32),
}

impl Som {
    /// Loads the modules of one federate's SOM.
    pub fn load(federate: impl Into<String>, modules: &[Source]) -> Result<Self, Error> {
        Ok(Self {
            federate: error::printable(&federate.into()),
            model: ObjectModel::load(modules)?,
        })
    }

    /// Each topic that it shares, with a description. What the FOM lacks goes to `lacking`.
    fn topics(
        &self,
        fom: &ObjectModel,
        lacking: &mut Vec<String>,
    ) -> Vec<(Topic, Sharing, String)> {
        let mut topics = Vec::new();
        let mut lacks = |cause: String| lacking.push(format!("{}: {cause}", self.federate));
        self.object_topics(fom, &mut topics, &mut lacks);
        self.interaction_topics(fom, &mut topics, &mut lacks);
        topics
    }

    fn object_topics(
        &self,
        fom: &ObjectModel,
        topics: &mut Vec<(Topic, Sharing, String)>,
        lacks: &mut impl FnMut(String),
    ) {
        for class in self.model.object_classes().iter().filter(|it| !is_mom(&it.name)) {
            // An inherited attribute is shared through a subclass only as far as the subclass is.
            let inherited =
                class.attributes[1..].iter().map(|it| &self.model.attributes[index(it.0)]);
            let shared = |it: &Attribute| match (class.sharing, it.sharing) {
                (Sharing::Neither, _)
                    if it.class != class.handle || self.has_shared_subclass(class) =>
                {
                    Sharing::Neither
                }
                (Sharing::Neither | Sharing::PublishSubscribe, own) => own,
                (class, Sharing::PublishSubscribe) => class,
                (class, own) => {
                    if class == own {
                        own
                    } else {
                        Sharing::Neither
                    }
                }
            };
            let attributes: Vec<_> = inherited
                .map(|it| (it, shared(it)))
                .filter(|(_, it)| *it != Sharing::Neither)
                .collect();
            if class.sharing == Sharing::Neither && attributes.is_empty() {
                continue;
            }
            let handle = match fom.object_class_handle(&class.name) {
                Ok(handle) => handle,
                Err(error) => {
                    lacks(error.to_string());
                    continue;
                }
            };
            let sharing = attributes.iter().fold(class.sharing, |all, (_, it)| all.union(*it));
            if attributes.is_empty() || sharing.publishes() {
                let sharing = if attributes.is_empty() { sharing } else { Sharing::Publish };
                topics.push((Topic::Object(handle.0, None), sharing, class.name.clone()));
            }
            for (own, sharing) in attributes {
                let name = format!("{}.{}", class.name, own.name);
                match fom.attribute_handle(handle, &own.name) {
                    Ok(attribute) => {
                        self.compare(
                            &name,
                            own.data_type,
                            fom,
                            fom.attributes[index(attribute.0)].data_type,
                            lacks,
                        );
                        topics.push((Topic::Object(handle.0, Some(attribute)), sharing, name));
                    }
                    Err(error) => lacks(error.to_string()),
                }
            }
        }
    }

    fn has_shared_subclass(&self, class: &ObjectClass) -> bool {
        let mut children = self.model.objects.classes[index(class.handle.0)].children.values();
        children.any(|child| {
            let child = &self.model.object_classes[index(*child)];
            !is_mom(&child.name)
                && (child.sharing != Sharing::Neither || self.has_shared_subclass(child))
        })
    }

    fn interaction_topics(
        &self,
        fom: &ObjectModel,
        topics: &mut Vec<(Topic, Sharing, String)>,
        lacks: &mut impl FnMut(String),
    ) {
        for class in self
            .model
            .interaction_classes()
            .iter()
            .filter(|it| it.sharing != Sharing::Neither && !is_mom(&it.name))
        {
            let handle = match fom.interaction_class_handle(&class.name) {
                Ok(handle) => handle,
                Err(error) => {
                    lacks(error.to_string());
                    continue;
                }
            };
            topics.push((Topic::Interaction(handle.0), class.sharing, class.name.clone()));
            for own in class.parameters.iter().map(|it| &self.model.parameters[index(it.0)]) {
                match fom.parameter_handle(handle, &own.name) {
                    Ok(it) => {
                        let name = format!("{}.{}", class.name, own.name);
                        self.compare(
                            &name,
                            own.data_type,
                            fom,
                            fom.parameters[index(it.0)].data_type,
                            lacks,
                        );
                    }
                    Err(error) => lacks(error.to_string()),
                }
            }
        }
    }

    fn compare(
        &self,
        name: &str,
        own: Option<DataTypeHandle>,
        fom: &ObjectModel,
        theirs: Option<DataTypeHandle>,
        lacks: &mut impl FnMut(String),
    ) {
        if let (Some(own), Some(theirs)) = (own, theirs)
            && !self.model.types.same_bytes(own, &fom.types, theirs)
        {
            let show = |types: &types::DataTypes, it| {
                format!("{} ({})", types[it].name, types.describe(&types[it].kind))
            };
            let (own, theirs) = (show(&self.model.types, own), show(&fom.types, theirs));
            lacks(format!("{name} is {own} in the SOM, and {theirs} in the FOM"));
        }
    }
}

/// Checks the SOMs of a federation's federates against its FOM, and against each other.
pub fn check(fom: &ObjectModel, soms: &[Som]) -> Report {
    let mut report = Report::default();
    let topics: Vec<_> = soms.iter().map(|som| som.topics(fom, &mut report.lacking)).collect();
    // What is published at a class also reaches those who subscribe to a superclass.
    let mut published = HashSet::new();
    for (topic, ..) in topics.iter().flatten().filter(|(_, sharing, _)| sharing.publishes()) {
        published.insert(*topic);
        match *topic {
            Topic::Object(class, attribute) => published
                .extend(fom.objects.lineage(class).map(|it| Topic::Object(it.parent, attribute))),
            Topic::Interaction(class) => published
                .extend(fom.interactions.lineage(class).map(|it| Topic::Interaction(it.parent))),
        }
    }
    for (som, topics) in soms.iter().zip(&topics) {
        let unmet = topics
            .iter()
            .filter(|(topic, sharing, _)| sharing.subscribes() && !published.contains(topic));
        report.unpublished.extend(unmet.map(|(.., name)| {
            format!("{}: subscribes to {name}, which no SOM publishes", som.federate)
        }));
    }
    report
}
