//! The scaling, limits and safe value of one signal.

use super::draft::Placed;
use crate::LONGEST_RAMP;
use crate::driver::{Framer, Link};
use crate::error::{Result, refuse};
use crate::layout::{Encoding, Field, clamp};
use crate::safety::Rule;
use crate::tables::{Key, MaxRate, Publish, SafeValue, value};
use crate::{Bridge, Input, NEVER, Nanos, Output, Signal, Span};
use toml::Spanned;

type Limits = (f64, f64);

/// What DBC editors write for a signal whose limits were never entered.
const PLACEHOLDER_LIMITS: Limits = (0.0, 1.0);

/// 2⁵³, from which a float no longer tells neighbouring integers apart.
const MIN_INEXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Refuses a number of the rig file that stands for an exact integer, but may have been rounded.
fn check_exact(field: &Field, number: f64, span: Span) -> Result<()> {
    if field.is_exact && number.abs() >= MIN_INEXACT_INTEGER {
        refuse!(span, "in a rig file, this value must be between -2^53 and 2^53 to be exact");
    }
    Ok(())
}

fn number(key: &Key<f64>) -> Result<Option<f64>> {
    match key {
        Some(key) if !key.get_ref().is_finite() => {
            refuse!(key.span(), "this must be a finite number")
        }
        _ => Ok(value(key)),
    }
}

fn mapped((min, max): Limits, map: impl Fn(f64) -> f64) -> Limits {
    let [a, b] = [min, max].map(|limit| clamp(map(limit), (f64::MIN, f64::MAX)));
    (a.min(b), a.max(b))
}

fn common(a: Limits, b: Limits) -> Limits {
    (a.0.max(b.0), a.1.min(b.1))
}

/// The field with its limits in federation units.
fn scaled(placed: &Placed) -> Result<Field> {
    let (table, span) = (placed.table.get_ref(), placed.table.span());
    let (scale, offset) =
        (number(&table.scale)?.unwrap_or(1.0), number(&table.offset)?.unwrap_or(0.0));
    let stated = (number(&table.min)?.unwrap_or(f64::MIN), number(&table.max)?.unwrap_or(f64::MAX));
    if let Some(min) = table.min.as_ref().filter(|_| stated.0 > stated.1) {
        refuse!(min.span(), "`min` is above `max`");
    }
    let described = match placed.limits {
        (f64::MIN, f64::MAX) => placed.limits,
        // `check_placeholder_limits` has refused an output that needs them and states none.
        PLACEHOLDER_LIMITS => stated,
        limits => mapped(limits, |limit| limit * scale + offset),
    };
    let (scale, offset) = (placed.scaling.0 * scale, placed.scaling.1 * scale + offset);
    if !scale.is_normal() || !offset.is_finite() {
        refuse!(
            table.scale.as_ref().map_or(span, Spanned::span),
            "the scale must be finite and not 0"
        );
    }
    let keeps_integers = placed.slot.is_integer() || placed.slot.encoding == Encoding::Text;
    let is_exact = keeps_integers && scale == 1.0 && offset == 0.0;
    let field =
        Field { slot: placed.slot, scale, offset, limits: common(stated, described), is_exact };
    check_stated_limits(placed, &field, described)?;
    Ok(field)
}

/// Refuses a `min` or `max` that the `described` limits of a DBC file would keep the field from reaching.
fn check_stated_limits(placed: &Placed, field: &Field, described: Limits) -> Result<()> {
    let table = placed.table.get_ref();
    let representable = mapped(field.slot.range(), |limit| limit * field.scale + field.offset);
    let resolution = if field.slot.is_integer() { field.scale.abs() } else { 0.0 };
    for (name, key) in [("min", &table.min), ("max", &table.max)] {
        let Some(key) = key else { continue };
        let limit = clamp(*key.get_ref(), representable);
        if (clamp(limit, described) - limit).abs() <= resolution / 2.0 + 1e-9 * limit.abs() {
            continue;
        }
        let (file_min, file_max) = placed.limits;
        refuse!(
            key.span(),
            "`{name}` is outside the DBC file's limits [{file_min}|{file_max}]: keep within them, \
             or correct the file"
        );
    }
    Ok(())
}

/// Refuses to clamp an output to `[0|1]` unless the rig file confirms it. The file does not show
/// whether these limits are a placeholder, or those of a fraction that must not be exceeded.
fn check_placeholder_limits(placed: &Placed) -> Result<()> {
    let (table, (factor, offset)) = (placed.table.get_ref(), placed.scaling);
    let (min, max) = mapped(placed.slot.range(), |limit| limit * factor + offset);
    let tolerance = if placed.slot.is_integer() { factor.abs() / 2.0 } else { 0.0 };
    if placed.limits == PLACEHOLDER_LIMITS
        && (min < -tolerance || max > 1.0 + tolerance)
        && (table.min.is_none() || table.max.is_none())
    {
        refuse!(
            placed.table.span(),
            "the DBC signal holds {min} to {max}, but has the placeholder limits [0|1]: \
             give both `min` and `max`"
        );
    }
    Ok(())
}

/// What the field reads when the device sends the raw number nearest to `wanted`, if it has one.
fn reading(Field { slot, scale, offset, limits, .. }: &Field, wanted: f64) -> Option<f64> {
    let exact = (wanted - offset) / scale;
    let raw = match slot.is_integer() {
        true => Some(exact.round()).filter(|raw| (raw - exact).abs() < 0.05)?,
        false if exact == wanted => exact,
        // Drops the rounding error of the scale.
        false => format!("{exact:.12e}").parse().ok()?,
    };
    let slack = 1e-12 * wanted.abs();
    let fits = clamp(raw, slot.range()) == raw && (clamp(wanted, *limits) - wanted).abs() <= slack;
    fits.then(|| slot.decode(slot.encode(raw)) * scale + offset)
}

pub fn input(
    bridge: &mut Bridge,
    placed: &Placed,
    signal: &Spanned<Signal>,
    timeout: Nanos,
) -> Result<Field> {
    let table = placed.table.get_ref();
    let (mut field, mut interlock) = (scaled(placed)?, number(&table.interlock)?);
    if let Some(key) = &table.interlock {
        if let Some(limit) = table.min.as_ref().or(table.max.as_ref()) {
            refuse!(
                limit.span(),
                "an interlock takes no `min` or `max`, which could hide that it is open"
            );
        }
        check_exact(&field, *key.get_ref(), key.span())?;
        interlock = reading(&field, *key.get_ref());
        if interlock.is_none() {
            refuse!(key.span(), "this field cannot take the value {}", key.get_ref());
        }
        // Nor may the limits in a DBC file hide it.
        field.limits = (f64::MIN, f64::MAX);
    }
    if let Some(key) = table.interlock.as_ref().filter(|_| timeout == NEVER) {
        refuse!(key.span(), "an interlock needs a timeout, or a cut cable would leave it closed");
    }
    let is_event = signal.get_ref().instance.is_none();
    if let Some(key) = table.acquire.as_ref().filter(|_| is_event) {
        refuse!(key.span(), "only an attribute can be acquired, and this is a parameter");
    }
    bridge.inputs.push(Input {
        signal: signal.get_ref().clone(),
        span: signal.span(),
        send: value(&table.send).unwrap_or(if is_event {
            Publish::OnChange
        } else {
            Publish::Always
        }),
        acquire: value(&table.acquire).unwrap_or(false),
        interlock,
        required: interlock.is_some(),
        message: bridge.incoming.len(),
    });
    Ok(field)
}

/// Turns the field's limits into device units, and returns them in federation units.
fn saturate(field: &mut Field, link: &Link) -> Limits {
    let (slot, scale, offset) = (field.slot, field.scale, field.offset);
    let (min, max) = common(mapped(field.limits, |limit| (limit - offset) / scale), slot.range());
    // Rounding to the device's resolution must not carry a value past its limits.
    let inwards =
        |steps: f64| ((min * steps - 1e-6).ceil() / steps, (max * steps + 1e-6).floor() / steps);
    let raw = match link {
        Link::Serial { framer: Framer::Lines { decimals, .. }, .. } => {
            common(inwards(10_f64.powi(*decimals as i32)), slot.range())
        }
        _ if slot.is_integer() => inwards(1.0),
        _ => (min, max),
    };
    let reach = mapped(slot.range(), |limit| limit * scale + offset);
    common(std::mem::replace(&mut field.limits, raw), reach)
}

pub fn output(
    bridge: &mut Bridge,
    placed: &Placed,
    signal: &Spanned<Signal>,
    timeout: Nanos,
) -> Result<Field> {
    check_placeholder_limits(placed)?;
    let (table, mut field) = (placed.table.get_ref(), scaled(placed)?);
    let limits @ (min, max) = saturate(&mut field, &bridge.link);
    if field.limits.0 > field.limits.1 {
        refuse!(placed.table.span(), "the field can hold no value between `min` and `max`");
    }
    let within = |number: f64, span, what: &str| {
        // The limits that come from the type carry the rounding error of the scale.
        let slack = 1e-12 * number.abs();
        match number {
            _ if !number.is_finite() => refuse!(span, "the {what} value must be a finite number"),
            _ if number < min - slack => {
                refuse!(span, "the {what} value {number} is below the lower limit, {min}")
            }
            _ if number > max + slack => {
                refuse!(span, "the {what} value {number} is above the upper limit, {max}")
            }
            // The limits of a 64-bit type saturate to the exact integer.
            _ if number == field.slot.range().0 || number == field.slot.range().1 => Ok(number),
            _ => check_exact(&field, number, span).map(|()| number),
        }
    };
    let (safe, initial) = match (&table.safe, &table.initial) {
        _ if bridge.policy.display => (SafeValue::Hold, f64::NAN),
        (None, _) => refuse!(
            signal.span(),
            "output {} needs `safe`: a number, or \"hold\"",
            signal.get_ref()
        ),
        (Some(safe), initial) => match (*safe.get_ref(), initial) {
            (SafeValue::Number(_), Some(key)) => {
                refuse!(key.span(), "`initial` is only for `safe = \"hold\"`")
            }
            (SafeValue::Number(number), None) => {
                (*safe.get_ref(), within(number, safe.span(), "safe")?)
            }
            (SafeValue::Hold, Some(key)) => {
                (SafeValue::Hold, within(*key.get_ref(), key.span(), "initial")?)
            }
            (SafeValue::Hold, None) => (SafeValue::Hold, f64::NAN),
        },
    };
    let ramp = number(&table.ramp)?;
    if let Some(key) = table.ramp.as_ref().filter(|key| *key.get_ref() <= 0.0) {
        refuse!(key.span(), "`ramp` is a rate above 0, in units per second");
    }
    if let Some(key) = table.ramp.as_ref().filter(|_| initial.is_nan()) {
        refuse!(key.span(), "a held output needs `initial` to ramp from");
    }
    if let (Some(key), SafeValue::Number(safe)) = (&table.ramp, safe)
        && (max - safe).max(safe - min) > LONGEST_RAMP.as_secs_f64() * key.get_ref()
    {
        refuse!(
            key.span(),
            "this ramp needs over {} s from a limit to the safe value; raise it, or narrow `min` and `max`",
            LONGEST_RAMP.as_secs()
        );
    }
    let max_rate = match value(&table.max_rate) {
        Some(MaxRate::PerSecond(rate)) => Some(rate),
        Some(MaxRate::Unlimited) => None,
        None => ramp,
    };
    if let Some(key) = table.max_rate.as_ref().filter(|_| max_rate.is_some() && initial.is_nan()) {
        refuse!(key.span(), "a held output with `max_rate` needs `initial` to start from");
    }
    let rule = Rule { limits, safe, initial, ramp, max_rate, timeout };
    bridge.outputs.push(Output { signal: signal.get_ref().clone(), span: signal.span(), rule });
    Ok(field)
}
