//! Dimensions, transportations, update rates, switches, synchronization points, tags and time.

use super::Merger;
use crate::read::Element;
use crate::*;

const FLAGS: &[(&str, bool)] = &[
    ("true", true),
    ("false", false),
    ("Yes", true),
    ("No", false),
    ("Enabled", true),
    ("Disabled", false),
    ("1", true),
    ("0", false),
];

/// A dimension's default range: `Excluded`, a point such as `3` or `[3)`, or `[0..3)`.
fn default_range(text: &str) -> Option<Option<(u64, u64)>> {
    if text.is_empty() || text.eq_ignore_ascii_case("Excluded") {
        return Some(None);
    }
    let inner = text.trim_start_matches(['[', '(']).trim_end_matches([')', ']']);
    let number = |text: &str| text.trim().parse::<u64>().ok();
    let (lower, upper) = match inner.split_once("..").or_else(|| inner.split_once(',')) {
        Some((lower, upper)) => {
            (number(lower)?, number(upper)?.checked_add(text.ends_with(']').into())?)
        }
        None => (number(inner)?, number(inner)?.checked_add(1)?),
    };
    (lower < upper).then_some(Some((lower, upper)))
}

impl Dimension {
    /// The default range as a module writes it.
    pub fn default_range_text(&self) -> String {
        self.default_range.map_or("Excluded".into(), |(lower, upper)| format!("[{lower}..{upper})"))
    }
}

impl Merger {
    fn number<T: std::str::FromStr>(&self, element: Element) -> Result<T, Error> {
        let (tag, text) = (element.tag(), element.text());
        text.parse().map_err(|_| {
            self.malformed(element, format!("{tag} is {text:?}; expected a positive number"))
        })
    }

    pub(super) fn dimension(&mut self, element: Element) -> Result<(), Error> {
        let (name, origin) = (self.required(element, "name")?, self.origin(element));
        let bound = element.value("upperBound").map(|it| self.number::<u64>(it)).transpose()?;
        let value = element.get("value");
        let range = default_range(value).unwrap_or_else(|| {
            self.warn(origin, format!("dimension {name} has the value {value:?}, which is no range; it is taken as Excluded"));
            None
        });
        let second = Dimension {
            handle: DimensionHandle(self.model.dimensions.len() as u32 + 1),
            name: name.into(),
            upper_bound: bound.unwrap_or(Dimension::UNBOUNDED),
            default_range: range,
            data_type: self.type_in(element, "dataType")?,
            origin,
        };
        let first = self.model.dimensions.entry(name.into()).or_insert_with(|| second.clone());
        if first.upper_bound == Dimension::UNBOUNDED && bound.is_some() {
            *first = Dimension {
                handle: first.handle,
                default_range: first.default_range.or(range),
                ..second.clone()
            };
        }
        if bound.is_some_and(|bound| bound != first.upper_bound)
            || (!value.is_empty() && range != first.default_range)
        {
            let show = |it: &Dimension| {
                (
                    it.origin,
                    format!("upper bound {}, value {}", it.upper_bound, it.default_range_text()),
                )
            };
            let first = show(first);
            self.conflict(
                &format!("dimension {name}"),
                first,
                show(&second),
                name.starts_with("HLA"),
            )?;
        }
        Ok(())
    }

    pub(super) fn transportation(&mut self, element: Element) -> Result<(), Error> {
        let (name, origin) = (self.required(element, "name")?, self.origin(element));
        let reliable = element.value("reliable").map(|it| self.keyword(it, FLAGS)).transpose()?;
        let kind = if reliable == Some(false) {
            TransportationType::BestEffort
        } else {
            TransportationType::Reliable
        };
        let new = Transportation { name: name.into(), kind, origin };
        let first = self.model.transportations.entry(name.into()).or_insert(new);
        if reliable.is_some() && first.kind != kind {
            let first = (first.origin, format!("{:?}", first.kind));
            self.conflict(
                &format!("transportation {name}"),
                first,
                (origin, format!("{kind:?}")),
                name.starts_with("HLA"),
            )?;
        }
        Ok(())
    }

    pub(super) fn update_rate(&mut self, element: Element) -> Result<(), Error> {
        let (name, origin) = (self.required(element, "name")?, self.origin(element));
        let Some(written) = element.value("rate") else { return Ok(()) };
        let rate: f64 = self.number(written)?;
        if !rate.is_finite() || rate < 0.0 {
            return Err(
                self.malformed(written, format!("rate is {rate}; expected a positive number"))
            );
        }
        let new = UpdateRate { name: name.into(), rate, origin };
        let first = self.model.update_rates.entry(name.into()).or_insert(new);
        if first.rate != rate {
            let first = (first.origin, format!("{} Hz", first.rate));
            self.conflict(
                &format!("update rate {name}"),
                first,
                (origin, format!("{rate} Hz")),
                false,
            )?;
        }
        Ok(())
    }

    pub(super) fn switch(&mut self, element: Element) -> Result<(), Error> {
        let (name, origin) = (element.tag(), self.origin(element));
        // IEEE 1516-2000 has the setting where later editions have an element that holds it.
        let setting = |tag| element.value(tag).or(Some(element).filter(|it| !it.text().is_empty()));
        let mut wanted = self.model.switches.clone();
        if name == "automaticResignAction" {
            let Some(action) = setting("resignAction") else { return Ok(()) };
            wanted.automatic_resign_action = Some(self.keyword(action, ResignAction::WORDS)?);
        } else if let Some(flag) = wanted.flag_mut(name) {
            *flag = setting("isEnabled").map_or(Ok(false), |it| self.keyword(it, FLAGS))?;
        } else {
            return Ok(());
        }
        let Some(&first) = self.model.switch_origins.get(name) else {
            self.model.switch_origins.insert(name.into(), origin);
            self.model.switches = wanted;
            return Ok(());
        };
        let show = |mut switches: Switches| match switches.flag_mut(name) {
            Some(flag) => flag.to_string(),
            None => {
                format!("{:?}", switches.automatic_resign_action.unwrap_or(ResignAction::NoAction))
            }
        };
        if wanted != self.model.switches {
            self.differ(
                &format!("switch {name}"),
                (first, show(self.model.switches.clone())),
                (origin, show(wanted)),
            );
        }
        Ok(())
    }

    /// A row of the synchronization, tag or time table. The RTI reads none of their values.
    pub(super) fn typed_name(&mut self, table: &str, element: Element) -> Result<(), Error> {
        let name = match element.tag() {
            "synchronization" | "synchronizationPoint" => self.required(element, "label")?,
            "timeStamp" | "logicalTime" => "timeStamp",
            "lookahead" | "logicalTimeInterval" => "lookahead",
            tag if tag.ends_with("Tag") && tag.bytes().all(|it| it.is_ascii_alphabetic()) => tag,
            _ => return Ok(()),
        };
        let data_type = self.type_in(element, "dataType")?;
        let rows = match table {
            "synchronizations" => &mut self.model.synchronization_points,
            "tags" => &mut self.model.tags,
            _ => &mut self.model.time,
        };
        let row = rows.entry(name.into()).or_insert(TypedName { name: name.into(), data_type });
        row.data_type = row.data_type.or(data_type);
        if let (Some(first), Some(second)) = (row.data_type, data_type)
            && first != second
        {
            let (first, second) = (&self.types[first].name, &self.types[second].name);
            self.warn(
                self.origin(element),
                format!(
                    "{name} has the type {second} here, and keeps {first} from an earlier module"
                ),
            );
        }
        Ok(())
    }
}
