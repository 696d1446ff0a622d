//! Error codes and messages, and the guard that keeps panics on this side.

use crate::results::c_string;
use pacer_rti::{Error, Exception};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

/// A position in [`names`]. `header` declares it as an enumeration.
///
/// cbindgen:ignore
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(u32);

/// cbindgen:ignore
const OWN_NAMES: [&str; 4] = ["Ok", "RunEnded", "FramePending", "InvalidArgument"];

/// cbindgen:ignore
impl Status {
    pub const OK: Self = Self(0);
    pub const RUN_ENDED: Self = Self(1);
    pub const FRAME_PENDING: Self = Self(2);
    pub const INVALID_ARGUMENT: Self = Self(3);
}

impl From<Exception> for Status {
    fn from(exception: Exception) -> Self {
        Self(OWN_NAMES.len() as u32 + exception as u32)
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    OWN_NAMES.into_iter().chain(Exception::ALL.iter().map(|exception| exception.name()))
}

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure(Box<(Status, String)>);

impl Failure {
    #[cold]
    pub fn new(status: impl Into<Status>, cause: impl Display) -> Self {
        Self(Box::new((status.into(), cause.to_string())))
    }

    #[cold]
    pub fn invalid(cause: impl Display) -> Self {
        Self::new(Status::INVALID_ARGUMENT, cause)
    }

    /// Names the argument that is at fault.
    #[cold]
    pub fn about(self, argument: &str) -> Self {
        Self::new(self.0.0, format_args!("{argument}: {}", self.0.1))
    }

    pub fn is(&self, exception: Exception) -> bool {
        self.0.0 == exception.into()
    }

    pub fn cause(&self) -> &str {
        &self.0.1
    }

    #[cold]
    fn report(self) -> Status {
        // A thread that is ending may have lost its variables already.
        _ = LAST_ERROR.try_with(|last| last.replace(c_string(self.cause())));
        self.0.0
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self::new(error.exception(), error.cause())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::OK,
        Ok(Err(failure)) => failure.report(),
        Err(panic) => report_panic(panic),
    }
}

#[cold]
fn report_panic(panic: Box<dyn std::any::Any + Send>) -> Status {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    Failure::new(Exception::RTIinternalError, format_args!("a fault in Pacer: {text}")).report()
}

/// Why this thread's last failed call failed. The text lasts until its next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The name of a status. For an exception it is the standard's, such as "NotConnected".
#[unsafe(no_mangle)]
pub extern "C" fn pacer_status_name(status: Status) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| names().map(c_string).collect());
    NAMES.get(status.0 as usize).map_or(c"Unknown".as_ptr(), |name| name.as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        assert_eq!(guard(|| panic!("index {}", 7)), Exception::RTIinternalError.into());
        assert_eq!(LAST_ERROR.take().to_str(), Ok("a fault in Pacer: index 7"));
    }

    #[test]
    fn every_exception_has_its_own_name() {
        for &exception in Exception::ALL {
            assert_eq!(names().nth(Status::from(exception).0 as usize), Some(exception.name()));
        }
    }
}
