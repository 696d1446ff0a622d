//! The macros that turn tables into the API.
//!
//! cbindgen cannot look into a macro, so each also keeps the text of what it declares, and
//! `header` hands that to cbindgen.

/// Distinct C types for the Rust API's handles.
macro_rules! handles {
    ($($(#[doc = $doc:literal])* $name:ident($integer:ty);)*) => {
        $(
            $(#[doc = $doc])*
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name {
                pub id: $integer,
            }

            impl From<pacer_rti::$name> for $name {
                fn from(handle: pacer_rti::$name) -> Self {
                    Self { id: handle.0 }
                }
            }

            impl From<$name> for pacer_rti::$name {
                fn from(handle: $name) -> Self {
                    Self(handle.id)
                }
            }

            impl $crate::arguments::Argument for $name {
                type Value = pacer_rti::$name;

                unsafe fn value(self) -> $crate::status::Result<Self::Value> {
                    Ok(self.into())
                }
            }

            impl $crate::results::FromRust<pacer_rti::$name> for $name {
                fn from_rust(handle: pacer_rti::$name) -> Self {
                    handle.into()
                }
            }
        )*

        #[cfg(test)]
        pub const HANDLES: &str =
            stringify!($($(#[doc = $doc])* #[repr(C)] pub struct $name { pub id: $integer })*);
    };
}

/// A pointer and a count, for each type of item.
macro_rules! lists {
    ($($(#[doc = $doc:literal])* $name:ident($item:ty);)*) => {
        $(
            $(#[doc = $doc])*
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name {
                pub items: *const $item,
                pub count: usize,
            }

            impl From<&[$item]> for $name {
                fn from(items: &[$item]) -> Self {
                    Self { items: items.as_ptr(), count: items.len() }
                }
            }
        )*

        #[cfg(test)]
        pub const LISTS: &str = stringify!($(
            $(#[doc = $doc])* #[repr(C)] pub struct $name { pub items: *const $item, pub count: usize }
        )*);
    };
}

/// C enumerations. In Rust they are numbers, because C can pass any. With `as`, one stands for an
/// enumeration of the Rust API; with `else`, it is an argument too, and refused by that exception.
macro_rules! enumerations {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident $prefix:literal $(as $rust:ident $(else $exception:ident)?)? { $($variants:tt)* }
    )*) => {
        $(
            $(#[doc = $doc])*
            #[repr(transparent)]
            #[derive(Clone, Copy, PartialEq, Eq)]
            pub struct $name(pub u32);

            enumerations!(@constants $name { $($variants)* });
            enumerations!(@from $name $($rust $($exception)?)? { $($variants)* });
        )*

        #[cfg(test)]
        pub const ENUMERATIONS: &str = concat!($(
            stringify!($(#[doc = $doc])* #[repr(C)] pub enum $name),
            "{", enumerations!(@text $prefix { $($variants)* }), "}",
        )*);
    };
    (@constants $name:ident { $($(#[doc = $doc:literal])* $variant:ident = $number:literal,)* }) => {
        #[allow(non_upper_case_globals, reason = "they stand for variants")]
        impl $name {
            $($(#[doc = $doc])* pub const $variant: Self = Self($number);)*
        }
    };
    (@from $name:ident { $($variants:tt)* }) => {};
    (@from $name:ident $rust:ident { $($(#[doc = $doc:literal])* $variant:ident = $number:literal,)* }) => {
        impl From<pacer_rti::$rust> for $name {
            fn from(value: pacer_rti::$rust) -> Self {
                match value {
                    $(pacer_rti::$rust::$variant => Self::$variant,)*
                }
            }
        }

        impl $crate::results::FromRust<pacer_rti::$rust> for $name {
            fn from_rust(value: pacer_rti::$rust) -> Self {
                value.into()
            }
        }
    };
    (@from $name:ident $rust:ident $exception:ident
        { $($(#[doc = $doc:literal])* $variant:ident = $number:literal,)* }
    ) => {
        enumerations!(@from $name $rust { $($variant = $number,)* });

        impl $crate::arguments::Argument for $name {
            type Value = pacer_rti::$rust;

            unsafe fn value(self) -> $crate::status::Result<Self::Value> {
                match self {
                    $(Self::$variant => Ok(pacer_rti::$rust::$variant),)*
                    Self(other) => Err($crate::status::Failure::new(
                        pacer_rti::Exception::$exception,
                        format_args!("{other} is no {}", stringify!($name)),
                    )),
                }
            }
        }
    };
    (@text $prefix:literal { $($(#[doc = $doc:literal])* $variant:ident = $number:literal,)* }) => {
        concat!($(stringify!($(#[doc = $doc])*), " Pacer", $prefix, stringify!($variant = $number,),)*)
    };
}

/// Replaces the arguments of an exported function with their Rust form, and the pointer for its
/// result with a [`Place`](crate::results::Place). A failure names the one at fault.
macro_rules! checked {
    ($($argument:ident),*; $($result:ident)?) => {
        $(
            // SAFETY: the function's caller answers for its pointers.
            let $argument = unsafe { $crate::arguments::Argument::value($argument) }
                .map_err(|failure| failure.about(stringify!($argument)))?;
        )*
        $(
            // SAFETY: as above.
            let $result = unsafe { $crate::results::Place::new($result) }
                .map_err(|failure| failure.about(stringify!($result)))?;
        )?
    };
}

/// Exports `pacer_NAME(rti, ARGUMENTS, *RESULT)` for each row. It calls the method of that name on
/// what `$reach` gives, or the closure after `=`, with the arguments in their Rust form.
macro_rules! services {
    ($reach:ident: $(
        $(#[doc = $doc:literal])*
        $name:ident($($argument:ident: $type:ty),*) $(-> $result:ident: $result_type:ty)?
        $(= |$target:pat_param| $body:expr)?;
    )*) => {
        $(
            $(#[doc = $doc])*
            #[unsafe(export_name = concat!("pacer_", stringify!($name)))]
            unsafe extern "C" fn $name(
                rti: $crate::connection::Rti,
                $($argument: $type,)*
                $($result: *mut $result_type,)?
            ) -> $crate::status::Status {
                $crate::status::guard(|| {
                    checked!($($argument),*; $($result)?);
                    rti.$reach(|target| {
                        let outcome =
                            services!(@call target.$name($($argument),*) $(, $target, $body)?);
                        services!(@give outcome $(, $result)?)
                    })
                })
            }
        )*

        #[cfg(test)]
        pub const FUNCTIONS: &str = concat!($(
            stringify!($(#[doc = $doc])* #[no_mangle] pub extern "C" fn),
            " pacer_",
            stringify!($name(rti: Rti, $($argument: $type,)* $($result: *mut $result_type)?) -> Status {}),
        )*);
    };
    (@call $object:ident.$name:ident($($argument:ident),*)) => {
        $object.$name($($argument),*)
    };
    (@call $object:ident.$name:ident($($argument:ident),*), $target:pat_param, $body:expr) => {{
        let $target = $object;
        $body
    }};
    (@give $outcome:ident) => {
        $outcome.map_err($crate::status::Failure::from)
    };
    (@give $outcome:ident, $result:ident) => {
        $outcome.map(|value| $result.put(value)).map_err($crate::status::Failure::from)
    };
}
