//! Decides when the iteration of a loop of FMUs ends. Each member decides alone, from the same
//! values, so all decide alike.

use pacer_rti::signals::Value;

/// The iterations that a converging loop gets, beyond one for each of its signals.
const MAX_ITERATIONS: usize = 1000;
const RELATIVE_TOLERANCE: f64 = 1e-12;
/// For values that converge to zero.
const ABSOLUTE_TOLERANCE: f64 = 1e-30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Continuing,
    Converged,
    Failed,
}

#[derive(Default)]
pub struct Convergence {
    previous_values: Option<Vec<Option<Value>>>,
    /// The largest change in each iteration after the first.
    residuals: Vec<f64>,
}

impl Convergence {
    /// Takes the value of each of the loop's signals after one more iteration.
    pub fn add_iteration(&mut self, values: Vec<Option<Value>>) -> Progress {
        // A change passes every signal in this many iterations, so only an algebraic loop takes more.
        let window = values.len();
        let Some(previous_values) = self.previous_values.replace(values.clone()) else {
            return Progress::Continuing;
        };
        let changes =
            std::iter::zip(previous_values, values).map(|(old, new)| measure_change(old, new));
        let residual = changes.fold(0.0, f64::max);
        if residual == 0.0 {
            return Progress::Converged;
        }
        self.residuals.push(residual);
        let mut peaks =
            self.residuals.rchunks(window).map(|chunk| chunk.iter().copied().fold(0.0, f64::max));
        // Detected early, before growing values make a model fail. The first window is a transient.
        let is_diverging = self.residuals.len() >= 3 * window && peaks.next() >= peaks.next();
        match is_diverging || self.residuals.len() >= MAX_ITERATIONS + window {
            true => Progress::Failed,
            false => Progress::Continuing,
        }
    }
}

/// Zero for a change within the tolerance, and infinite for one that has no size.
fn measure_change(old: Option<Value>, new: Option<Value>) -> f64 {
    match (old, new) {
        _ if old == new => 0.0,
        (Some(Value::F64(old)), Some(Value::F64(new))) => match (new - old).abs() {
            _ if old.is_nan() && new.is_nan() => 0.0,
            change if !change.is_finite() => f64::INFINITY,
            change if change <= RELATIVE_TOLERANCE * new.abs() + ABSOLUTE_TOLERANCE => 0.0,
            change => change,
        },
        (Some(old), Some(new)) => (new.to_f64() - old.to_f64()).abs().max(1.0),
        _ => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Iterates `x = update(y)` and `y = x` from zero. Returns the result, `x` and the count.
    fn iterate_pair(update: impl Fn(f64) -> f64) -> (Progress, f64, usize) {
        let (mut convergence, mut x, mut y) = (Convergence::default(), 0.0, 0.0);
        for count in 1..2 * MAX_ITERATIONS {
            (x, y) = (update(y), x);
            match convergence.add_iteration(vec![Some(x.into()), Some(y.into())]) {
                Progress::Continuing => {}
                progress => return (progress, x, count),
            }
        }
        panic!("the iteration has not ended");
    }

    #[test]
    fn contracting_loop_converges_to_its_fixed_point() {
        for gain in [0.0, 0.5, -0.9] {
            let (progress, x, _) = iterate_pair(|y| gain * y + 1.0);
            assert_eq!(progress, Progress::Converged);
            assert!((x - 1.0 / (1.0 - gain)).abs() < 1e-11, "{x} with gain {gain}");
        }
    }

    #[test]
    fn growing_or_oscillating_loop_fails_within_three_windows() {
        for gain in [1.0, -1.0, 1e6] {
            let (progress, _, count) = iterate_pair(|y| gain * y + 1.0);
            assert_eq!((progress, count), (Progress::Failed, 7), "with gain {gain}");
        }
    }

    #[test]
    fn slowly_converging_loop_fails_at_the_iteration_limit() {
        let (progress, _, count) = iterate_pair(|y| 0.9999 * y + 1.0);
        assert_eq!((progress, count), (Progress::Failed, MAX_ITERATIONS + 3));
    }
}
