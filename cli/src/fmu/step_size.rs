//! Checks a communication step against the step of an FMU's solver.

use super::description::Description;
use pacer_rt_clock::units::Period;

/// Exporters print step sizes in decimal, some of them from a 32-bit float.
const RELATIVE_TOLERANCE: f64 = 1e-6;

/// The error for a `step` that is no multiple of `fixedInternalStepSize`: the FMU would return the
/// values of an earlier time, and they would be sent with a later timestamp.
pub fn find_step_error(description: &Description, step: Period) -> Option<String> {
    let internal_step_s = description.fixed_internal_step_s?;
    let remedy = suggest_step(step, internal_step_s)?;
    Some(format!(
        "the FMU's fixedInternalStepSize, {internal_step_s} s, does not divide its step, {step}, so \
         its outputs would not be those of their timestamps; {remedy}"
    ))
}

/// The warning for an FMU that may have a fixed step without declaring one, as FMI 2 cannot.
pub fn find_step_warning(description: &Description, step: Period) -> Option<String> {
    let may_be_fixed = !description.can_vary_step && description.fixed_internal_step_s.is_none();
    let default_step_s = description.default_step_s.filter(|_| may_be_fixed)?;
    let remedy = suggest_step(step, default_step_s)?;
    Some(format!(
        "the FMU cannot vary its step, and the stepSize of its DefaultExperiment, {default_step_s} s, \
         does not divide {step}; if that is its solver's step, {remedy}"
    ))
}

/// `None` if `step` is a multiple of `solver_step_s`.
fn suggest_step(step: Period, solver_step_s: f64) -> Option<String> {
    let ratio = step.as_secs_f64() / solver_step_s;
    if (ratio - ratio.round()).abs() <= RELATIVE_TOLERANCE * ratio {
        return None;
    }
    // Six digits, so that the suggestion is a round number where the solver's step nearly is one.
    let rounded_step_s: f64 = format!("{solver_step_s:.6e}").parse().ok()?;
    let multiple_ns = (ratio.round().max(1.0) * rounded_step_s * 1e9).round();
    let multiple = Period::new(multiple_ns.max(1.0) as u64, 1)?;
    Some(format!(
        "give the FMU `step = \"{multiple}\"`, or export it with a step that divides {step}"
    ))
}
