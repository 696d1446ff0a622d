//! The merged object model.

use crate::handle::index;
use crate::lookup::Hierarchy;
use crate::types::DataTypes;
use crate::*;
use indexmap::IndexMap;
use std::sync::Arc;

/// Rows by name, in the order of their definition.
pub(crate) type Table<T> = IndexMap<Box<str>, T, foldhash::fast::RandomState>;

/// Where something is written: a module (0 is the built-in MIM) and a byte offset in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Origin {
    pub module: u32,
    pub at: u32,
}

/// What the modules say about delivery. A part that one leaves out, another may supply.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Routing {
    pub order: Option<OrderType>,
    pub transportation: Option<Box<str>>,
    pub dimensions: Vec<Box<str>>,
    pub origin: Origin,
}

/// An object class.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectClass {
    /// Its handle.
    pub handle: ObjectClassHandle,
    /// The fully qualified name, starting with `HLAobjectRoot`.
    pub name: String,
    /// The superclass. Only the root has none.
    pub parent: Option<ObjectClassHandle>,
    /// All attributes, inherited ones included, ascending.
    pub attributes: Vec<AttributeHandle>,
    /// The directed interactions (HLA 4) that this class itself declares.
    pub directed_interactions: Vec<InteractionClassHandle>,
    /// Whether it is published or subscribed to.
    pub sharing: Sharing,
    pub(crate) directed_names: Vec<Box<str>>,
    pub(crate) routing: Routing,
}

/// An attribute of an object class and of its subclasses.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// Its handle.
    pub handle: AttributeHandle,
    /// Its name.
    pub name: String,
    /// The class that declares it.
    pub class: ObjectClassHandle,
    /// The preferred order; `Receive` if no module says.
    pub order: OrderType,
    /// The transportation; `Reliable` if no module says.
    pub transportation: TransportationType,
    /// The available dimensions, ascending, with those of the declaring class and its ancestors.
    pub dimensions: Vec<DimensionHandle>,
    /// The type of its value, if a module names one.
    pub data_type: Option<DataTypeHandle>,
    /// Whether it is published or subscribed to.
    pub sharing: Sharing,
    pub(crate) routing: Routing,
}

/// An interaction class.
#[derive(Clone, Debug, PartialEq)]
pub struct InteractionClass {
    /// Its handle.
    pub handle: InteractionClassHandle,
    /// The fully qualified name, starting with `HLAinteractionRoot`.
    pub name: String,
    /// The superclass. Only the root has none.
    pub parent: Option<InteractionClassHandle>,
    /// All parameters, inherited ones included, ascending.
    pub parameters: Vec<ParameterHandle>,
    /// The preferred order; `Receive` if no module says.
    pub order: OrderType,
    /// The transportation; `Reliable` if no module says.
    pub transportation: TransportationType,
    /// The available dimensions, ascending, with those of its ancestors.
    pub dimensions: Vec<DimensionHandle>,
    /// Whether it is published or subscribed to.
    pub sharing: Sharing,
    pub(crate) routing: Routing,
}

/// A parameter of an interaction class and of its subclasses.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its handle.
    pub handle: ParameterHandle,
    /// Its name.
    pub name: String,
    /// The class that declares it.
    pub class: InteractionClassHandle,
    /// The type of its value, if a module names one.
    pub data_type: Option<DataTypeHandle>,
    pub(crate) origin: Origin,
}

/// A dimension for data distribution management.
#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    /// Its handle.
    pub handle: DimensionHandle,
    /// Its name.
    pub name: String,
    /// Coordinates are below this; [`Dimension::UNBOUNDED`] if no module says.
    pub upper_bound: u64,
    /// The half-open range of a region that leaves the dimension out. `None` is `Excluded`.
    pub default_range: Option<(u64, u64)>,
    /// The type of the federates' own view of it.
    pub data_type: Option<DataTypeHandle>,
    pub(crate) origin: Origin,
}

impl Dimension {
    /// The upper bound of a dimension that states none: the largest that Java's API can hold.
    pub const UNBOUNDED: u64 = i64::MAX as u64;
}

/// The size of a model, without the roots, the MOM and the privilege to delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    /// Object classes.
    pub object_classes: usize,
    /// Attributes, each counted at the class that declares it.
    pub attributes: usize,
    /// Interaction classes.
    pub interaction_classes: usize,
    /// Parameters, each counted at the class that declares it.
    pub parameters: usize,
}

/// A MIM and any number of modules, merged. The same modules in the same order give the same handles.
#[derive(Clone, Debug)]
pub struct ObjectModel {
    pub(crate) object_classes: Vec<ObjectClass>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) interaction_classes: Vec<InteractionClass>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) objects: Hierarchy,
    pub(crate) interactions: Hierarchy,
    pub(crate) dimensions: Table<Dimension>,
    pub(crate) types: Arc<DataTypes>,
    pub(crate) transportations: Table<Transportation>,
    pub(crate) update_rates: Table<UpdateRate>,
    pub(crate) synchronization_points: Table<TypedName>,
    pub(crate) tags: Table<TypedName>,
    pub(crate) time: Table<TypedName>,
    pub(crate) switches: Switches,
    pub(crate) switch_origins: Table<Origin>,
    pub(crate) modules: Vec<Module>,
    /// Whether the first module is a user's MIM.
    pub(crate) has_own_mim: bool,
    pub(crate) warnings: Vec<Warning>,
    /// How many of the warnings are for good. The rest name references that a module may yet define.
    pub(crate) lasting_warnings: usize,
}

impl ObjectModel {
    /// Reads, decodes and loads files, as [`ObjectModel::load`] does.
    pub fn read(paths: &[impl AsRef<std::path::Path>]) -> Result<Self, Error> {
        Self::load(&paths.iter().map(Source::read).collect::<Result<Vec<_>, _>>()?)
    }

    /// The object class with this handle.
    pub fn object_class(&self, handle: ObjectClassHandle) -> Option<&ObjectClass> {
        self.object_classes.get(index(handle.0))
    }

    /// The attribute with this handle.
    pub fn attribute(&self, handle: AttributeHandle) -> Option<&Attribute> {
        self.attributes.get(index(handle.0))
    }

    /// The interaction class with this handle.
    pub fn interaction_class(&self, handle: InteractionClassHandle) -> Option<&InteractionClass> {
        self.interaction_classes.get(index(handle.0))
    }

    /// The parameter with this handle.
    pub fn parameter(&self, handle: ParameterHandle) -> Option<&Parameter> {
        self.parameters.get(index(handle.0))
    }

    /// The dimension with this handle.
    pub fn dimension(&self, handle: DimensionHandle) -> Option<&Dimension> {
        self.dimensions.get_index(index(handle.0)).map(|(_, dimension)| dimension)
    }

    /// An object class and its ancestors, nearest first.
    #[inline]
    pub fn object_lineage(
        &self,
        class: ObjectClassHandle,
    ) -> impl Iterator<Item = ObjectClassHandle> + Clone {
        std::iter::successors(Some(class), |&class| self.object_class(class)?.parent)
    }

    /// An interaction class and its ancestors, nearest first.
    #[inline]
    pub fn interaction_lineage(
        &self,
        class: InteractionClassHandle,
    ) -> impl Iterator<Item = InteractionClassHandle> {
        std::iter::successors(Some(class), |&class| self.interaction_class(class)?.parent)
    }

    /// All object classes, by handle. A class comes after its parent.
    pub fn object_classes(&self) -> &[ObjectClass] {
        &self.object_classes
    }

    /// All attributes, by handle.
    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// All interaction classes, by handle. A class comes after its parent.
    pub fn interaction_classes(&self) -> &[InteractionClass] {
        &self.interaction_classes
    }

    /// All parameters, by handle.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// All dimensions, by handle.
    pub fn dimensions(&self) -> impl ExactSizeIterator<Item = &Dimension> {
        self.dimensions.values()
    }

    /// The data types.
    pub fn data_types(&self) -> &DataTypes {
        &self.types
    }

    /// The transportations, the two standard ones included.
    pub fn transportations(&self) -> impl ExactSizeIterator<Item = &Transportation> {
        self.transportations.values()
    }

    /// The standard transportation that carries the one with this name.
    pub fn transportation(&self, name: &str) -> Option<TransportationType> {
        self.transportations.get(name).map(|row| row.kind)
    }

    /// The update rates.
    pub fn update_rates(&self) -> impl ExactSizeIterator<Item = &UpdateRate> {
        self.update_rates.values()
    }

    /// The most updates a second under this name.
    pub fn update_rate(&self, name: &str) -> Option<f64> {
        self.update_rates.get(name).map(|row| row.rate)
    }

    /// The synchronization points.
    pub fn synchronization_points(&self) -> impl ExactSizeIterator<Item = &TypedName> {
        self.synchronization_points.values()
    }

    /// The types of the user-supplied tags.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &TypedName> {
        self.tags.values()
    }

    /// The time types: the rows `timeStamp` and `lookahead`, whatever the edition calls them.
    pub fn time_types(&self) -> impl ExactSizeIterator<Item = &TypedName> {
        self.time.values()
    }

    /// The switches. The first module to set one decides it.
    pub fn switches(&self) -> &Switches {
        &self.switches
    }

    /// `HLAprivilegeToDeleteObject`.
    pub fn privilege_to_delete(&self) -> AttributeHandle {
        AttributeHandle(1)
    }

    /// The modules that were merged, a user's MIM first, without repeats.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// What [`ObjectModel::load`] needs to make this model again.
    pub fn sources(&self) -> Vec<Source> {
        self.modules.iter().map(Module::source).collect()
    }

    /// The same model with the text of its modules compressed, for one that is kept for long.
    pub fn packed(self) -> Self {
        Self { modules: self.modules.iter().map(Module::packed).collect(), ..self }
    }

    /// The user's MIM, unless the model has the standard one.
    pub fn mim(&self) -> Option<&Module> {
        self.modules.first().filter(|_| self.has_own_mim)
    }

    /// The modules apart from a user's MIM.
    pub fn fom_modules(&self) -> &[Module] {
        &self.modules[usize::from(self.has_own_mim)..]
    }

    /// What was doubtful in the modules.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The size of the model.
    pub fn counts(&self) -> Counts {
        let object = |class: ObjectClassHandle| &self.object_classes[index(class.0)].name;
        let interaction =
            |class: InteractionClassHandle| &self.interaction_classes[index(class.0)].name;
        fn count<'a>(classes: impl Iterator<Item = &'a String>) -> usize {
            let older_mom =
                |name: &str| matches!(name.split('.').nth(1), Some("Manager" | "RTIprivate"));
            classes.filter(|name| !is_mom(name) && !older_mom(name)).count()
        }
        Counts {
            object_classes: count(self.object_classes[1..].iter().map(|class| &class.name)),
            attributes: count(self.attributes[1..].iter().map(|member| object(member.class))),
            interaction_classes: count(
                self.interaction_classes[1..].iter().map(|class| &class.name),
            ),
            parameters: count(self.parameters.iter().map(|member| interaction(member.class))),
        }
    }

    pub(crate) fn place(&self, origin: Origin) -> String {
        match self.modules.get(index(origin.module)) {
            Some(module) => module.place(origin.at as usize),
            None => "the standard MIM".into(),
        }
    }
}

/// Whether a fully qualified class name is at or under `HLAmanager`.
pub fn is_mom(class: &str) -> bool {
    class.split('.').nth(1) == Some("HLAmanager")
}
