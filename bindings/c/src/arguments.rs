//! Arguments from C, checked and in their Rust form.

use crate::status::{Failure, Result};
use crate::types::*;
use pacer_rti::{Exception, LogicalTime, LogicalTimeInterval};
use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

pub trait Argument {
    type Value;

    /// # Safety
    /// Its pointers are null or valid. A value that borrows says `'static`, but must not outlive
    /// the call that it came with.
    unsafe fn value(self) -> Result<Self::Value>;
}

/// Each row is the body of [`Argument::value`], and can rely on its contract.
macro_rules! arguments {
    ($($type:ty => $value:ty = |$this:pat_param| $body:expr;)*) => {$(
        impl Argument for $type {
            type Value = $value;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "not every row has a pointer")]
            unsafe fn value(self) -> Result<$value> {
                let $this = self;
                // SAFETY: the caller answers for the pointers. A handle has the same layout in
                // both APIs, so a list of them can be cast.
                unsafe { $body }
            }
        }
    )*};
}

/// # Safety
/// As for [`Argument::value`].
#[inline(always)]
unsafe fn slice<T>(items: *const T, count: usize) -> Result<&'static [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if items.is_null() {
        return Err(no_slice(true, count));
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(no_slice(false, count));
    }
    // SAFETY: the caller answers for a pointer that is not null.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

#[cold]
fn no_slice(is_null: bool, count: usize) -> Failure {
    match is_null {
        true => Failure::invalid(format_args!("a null pointer with a size of {count}")),
        false => Failure::invalid(format_args!("a size of {count} is impossible")),
    }
}

#[cold]
fn no_time(exception: Exception, kind: TimeType) -> Failure {
    let cause = format_args!("its kind, {}, is neither PACER_INTEGER64 nor PACER_FLOAT64", kind.0);
    Failure::new(exception, cause)
}

/// The values of a message. They were checked, and are read in place.
pub struct Values<T: 'static>(std::slice::Iter<'static, T>);

macro_rules! values {
    ($($list:ident of $item:ident by $handle:ident;)*) => {$(
        arguments! {
            $list => Values<$item> = |list| {
                let items = slice(list.items, list.count)?;
                // A null pointer or an impossible size sets the top bit, and costs no branch.
                let doubt = |Bytes { data, size }| size | data.addr().wrapping_sub(1);
                if (items.iter().fold(0, |all, item| all | doubt(item.bytes)) as isize) < 0 {
                    items.iter().try_for_each(|item| item.bytes.value().map(drop))?;
                }
                Ok(Values(items.iter()))
            };
        }

        impl Iterator for Values<$item> {
            type Item = (pacer_rti::$handle, &'static [u8]);

            #[inline(always)]
            fn next(&mut self) -> Option<Self::Item> {
                let item = self.0.next()?;
                let Bytes { data, size } = item.bytes;
                let data = NonNull::new(data.cast_mut().cast()).unwrap_or(NonNull::dangling());
                // SAFETY: these bytes passed their check when the list did, so only none are null.
                Some((item.handle.into(), unsafe { NonNull::slice_from_raw_parts(data, size).as_ref() }))
            }
        }
    )*};
}

values! {
    AttributeValues of AttributeValue by AttributeHandle;
    ParameterValues of ParameterValue by ParameterHandle;
}

arguments! {
    bool => bool = |flag| Ok(flag);
    usize => usize = |number| Ok(number);
    Loan => Loan = |loan| Ok(loan);
    Bytes => &'static [u8] = |bytes| slice(bytes.data.cast(), bytes.size);
    RangeBounds => pacer_rti::RangeBounds = |RangeBounds { lower, upper }| {
        Ok(pacer_rti::RangeBounds { lower, upper })
    };

    *const c_char => &'static str = |text| {
        OptionalText(text).value()?.ok_or_else(|| Failure::invalid("a null pointer"))
    };
    OptionalText => Option<&'static str> = |OptionalText(text)| {
        let text = (!text.is_null()).then(|| CStr::from_ptr(text));
        let checked = |text: &'static CStr| {
            text.to_str().map_err(|_| Failure::invalid(format_args!("{text:?} is not UTF-8")))
        };
        text.map(checked).transpose()
    };
    Texts => Vec<&'static str> = |list| {
        slice(list.items, list.count)?.iter().map(|text| text.value()).collect()
    };

    Federates => &'static [pacer_rti::FederateHandle] = |set| slice(set.items.cast(), set.count);
    Attributes => &'static [pacer_rti::AttributeHandle] = |set| slice(set.items.cast(), set.count);
    Dimensions => &'static [pacer_rti::DimensionHandle] = |set| slice(set.items.cast(), set.count);
    Regions => &'static [pacer_rti::RegionHandle] = |set| slice(set.items.cast(), set.count);
    AttributeRegionPairs => Vec<pacer_rti::AttributeRegions<'static>> = |list| {
        let pairs = slice(list.items, list.count)?.iter();
        pairs.map(|pair| Ok((pair.attributes.value()?, pair.regions.value()?))).collect()
    };

    Time => LogicalTime = |time| match time.kind {
        TimeType::Integer64 => Ok(time.value.integer64.into()),
        TimeType::Float64 => Ok(time.value.float64.into()),
        other => Err(no_time(Exception::InvalidLogicalTime, other)),
    };
    OptionalTime => Option<LogicalTime> = |OptionalTime(time)| match time.kind {
        TimeType::NoTime => Ok(None),
        _ => time.value().map(Some),
    };
    Interval => LogicalTimeInterval = |Interval(length)| match length.kind {
        TimeType::Integer64 => Ok(length.value.integer64.into()),
        TimeType::Float64 => Ok(length.value.float64.into()),
        other => Err(no_time(Exception::InvalidLookahead, other)),
    };
}
