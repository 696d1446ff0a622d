//! What `pacer fom show` says of a model. It prints as text or as JSON.

use crate::text::table;
use pacer_fom::{OrderType, TransportationType};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Outline<'a> {
    pub object_classes: Vec<Class<'a>>,
    pub interaction_classes: Vec<Class<'a>>,
    pub data_types: Vec<Layout<'a>>,
    /// The rows of each other table.
    pub tables: Vec<(&'static str, Vec<[String; 2]>)>,
}

#[derive(Serialize)]
pub struct Class<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub delivery: Option<Delivery<'a>>,
    pub members: Vec<Member<'a>>,
}

#[derive(Serialize)]
pub struct Member<'a> {
    pub name: &'a str,
    pub data_type: Option<&'a str>,
    pub declared_in: &'a str,
    #[serde(flatten)]
    pub delivery: Option<Delivery<'a>>,
}

#[derive(Serialize)]
pub struct Delivery<'a> {
    pub transportation: TransportationType,
    pub order: OrderType,
    pub dimensions: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct Layout<'a> {
    pub name: &'a str,
    pub definition: String,
    pub size: Option<usize>,
    pub alignment: Option<usize>,
    pub parts: Vec<Part<'a>>,
}

/// A field, an alternative or an enumerator.
#[derive(Serialize)]
pub struct Part<'a> {
    pub name: &'a str,
    pub offset: Option<usize>,
    pub data_type: Option<&'a str>,
    /// An enumerator's value, or the enumerators that select an alternative.
    pub value: Option<String>,
}

impl Delivery<'_> {
    fn text(delivery: &Option<Self>) -> String {
        let Some(Self { transportation, order, dimensions }) = delivery else {
            return String::new();
        };
        format!("{transportation:?}, {order:?}")
            + &dimensions.iter().map(|it| format!(", {it}")).collect::<String>()
    }
}

impl Outline<'_> {
    pub fn text(&self, detailed: bool) -> String {
        let mut blocks =
            vec![tree(&self.object_classes, detailed), tree(&self.interaction_classes, detailed)];
        for (name, rows) in self.tables.iter().filter(|(_, rows)| !rows.is_empty()) {
            let rows = rows.iter().map(|[name, value]| vec![format!("  {name}"), value.clone()]);
            blocks.push(format!("{name}\n{}", table(rows, 2)));
        }
        let (simple, composite): (Vec<_>, Vec<_>) =
            self.data_types.iter().partition(|it| it.parts.is_empty());
        let size = |it: &Layout| match (it.size, it.alignment) {
            (Some(size), Some(alignment)) => format!("size {size}, alignment {alignment}"),
            (None, Some(alignment)) => format!("size varies, alignment {alignment}"),
            _ => "cannot be encoded".into(),
        };
        for layout in composite {
            let rows = layout.parts.iter().map(|it| {
                let offset =
                    format!("  {:>4}", it.offset.map_or(String::new(), |it| it.to_string()));
                vec![
                    offset,
                    it.name.into(),
                    it.data_type.unwrap_or("").into(),
                    it.value.clone().unwrap_or_default(),
                ]
            });
            blocks.push(format!(
                "{}: {}, {}\n{}",
                layout.name,
                layout.definition,
                size(layout),
                table(rows, 4)
            ));
        }
        blocks.push(table(
            simple.into_iter().map(|it| vec![it.name.into(), it.definition.clone(), size(it)]),
            3,
        ));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n")
    }
}

/// Classes under their parents. Inherited members are listed if `detailed`, and otherwise counted.
fn tree(classes: &[Class], detailed: bool) -> String {
    let mut rows = Vec::new();
    for class in classes {
        let depth = if detailed { 0 } else { class.name.matches('.').count() };
        let (indent, name) =
            ("  ".repeat(depth), if detailed { class.name } else { leaf(class.name) });
        let (shown, inherited): (Vec<_>, Vec<_>) =
            class.members.iter().partition(|it| detailed || it.declared_in == class.name);
        let inherited = if inherited.is_empty() {
            String::new()
        } else {
            format!("inherits {}", inherited.len())
        };
        rows.push(vec![format!("{indent}{name}"), inherited, Delivery::text(&class.delivery)]);
        for it in shown {
            let from = if it.declared_in == class.name {
                String::new()
            } else {
                format!("from {}", leaf(it.declared_in))
            };
            rows.push(vec![
                format!("{indent}  .{}", it.name),
                it.data_type.unwrap_or("NA").into(),
                Delivery::text(&it.delivery),
                from,
            ]);
        }
    }
    table(rows, 4)
}

fn leaf(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
