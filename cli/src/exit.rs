//! How a command's result becomes the exit status.

use std::process::ExitCode;

/// A bad call or file, as opposed to a run or check that failed. Exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Prints the error, if any, and gives the exit status for it.
pub fn status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}
