//! Results for C. Text and lists are allocated with `malloc`, for the caller to free.

use crate::status::{Failure, Result};
use crate::types::*;
use pacer_rti::{LogicalTime, LogicalTimeInterval};
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

/// `text` as C sees it: up to its first zero byte.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

fn malloc_copy<T: Copy>(items: &[T]) -> *mut T {
    // SAFETY: the block is checked, has room for the items, and is aligned for any C type.
    unsafe {
        let block = libc::malloc(size_of_val(items).max(1)).cast::<T>();
        assert!(!block.is_null(), "out of memory");
        block.copy_from_nonoverlapping(items.as_ptr(), items.len());
        block
    }
}

pub trait FromRust<T> {
    fn from_rust(value: T) -> Self;
}

macro_rules! results {
    ($($value:ty => $type:ty = |$this:pat_param| $body:expr;)*) => {$(
        impl FromRust<$value> for $type {
            #[inline]
            fn from_rust($this: $value) -> Self {
                $body
            }
        }
    )*};
}

results! {
    bool => bool = |flag| flag;
    u64 => u64 = |number| number;
    f64 => f64 = |number| number;
    &str => *mut c_char = |text| malloc_copy(c_string(text).as_bytes_with_nul()).cast();
    &[u8] => Bytes = |bytes| Self { data: bytes.as_ptr().cast(), size: bytes.len() };
    String => *mut c_char = |text| Self::from_rust(&*text);
    pacer_rti::TimeType => TimeType = |time_type| time_type.into();
    pacer_rti::RangeBounds => RangeBounds = |range| Self { lower: range.lower, upper: range.upper };
    LogicalTime => Time = |time| time.into();
    Option<LogicalTime> => OptionalTime = |time| Self(time.into());
    LogicalTimeInterval => Interval = |length| Self(match length {
        LogicalTimeInterval::Integer64(value) => pacer_integer64(value),
        LogicalTimeInterval::Float64(value) => pacer_float64(value),
    });
    Option<pacer_rti::MessageRetractionHandle> => MessageRetractionHandle = |handle| {
        handle.map_or(Self { id: 0 }, Self::from)
    };
    Vec<pacer_rti::AttributeHandle> => Attributes = |set| {
        Self { items: malloc_copy(&set).cast(), count: set.len() }
    };
    &[pacer_rti::DimensionHandle] => Dimensions = |set| {
        Self { items: malloc_copy(set).cast(), count: set.len() }
    };
    Vec<pacer_rti::DimensionHandle> => Dimensions = |set| Self::from_rust(&*set);
}

/// Where the caller wants a result. It is checked before the service has any effect.
pub struct Place<T: 'static>(Option<&'static mut MaybeUninit<T>>);

impl<T> Place<T> {
    /// # Safety
    /// `pointer` is null or valid, and the place does not outlive the call that it came with.
    #[inline(always)]
    pub unsafe fn new(pointer: *mut T) -> Result<Self> {
        use std::any::TypeId;
        // Few senders want a handle to retract by.
        if pointer.is_null() && TypeId::of::<T>() != TypeId::of::<MessageRetractionHandle>() {
            return Err(Failure::invalid("a null pointer"));
        }
        // SAFETY: the caller answers for a pointer that is not null.
        Ok(Self(unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }))
    }

    #[inline(always)]
    pub fn put<V>(self, value: V)
    where
        T: FromRust<V>,
    {
        if let Some(place) = self.0 {
            place.write(T::from_rust(value));
        }
    }
}
