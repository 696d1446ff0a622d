//! Handles. Each kind is numbered densely from 1 over the whole model.

/// Declares a handle: a distinct type around an integer, which prints and serializes as that integer.
///
/// ```
/// pacer_fom::handle!(
///     /// A region.
///     RegionHandle(u64)
/// );
/// assert_eq!(RegionHandle(7).to_string(), "7");
/// ```
#[macro_export]
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident($integer:ty)) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub $integer);

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl $crate::__serde::Serialize for $name {
            fn serialize<S: $crate::__serde::Serializer>(
                &self,
                to: S,
            ) -> ::std::result::Result<S::Ok, S::Error> {
                $crate::__serde::Serialize::serialize(&self.0, to)
            }
        }

        impl<'de> $crate::__serde::Deserialize<'de> for $name {
            fn deserialize<D: $crate::__serde::Deserializer<'de>>(
                from: D,
            ) -> ::std::result::Result<Self, D::Error> {
                <$integer as $crate::__serde::Deserialize>::deserialize(from).map(Self)
            }
        }
    };
}

handle!(
    /// An object class.
    ObjectClassHandle(u32)
);
handle!(
    /// An attribute: the same in the class that declares it and in every subclass.
    AttributeHandle(u32)
);
handle!(
    /// An interaction class.
    InteractionClassHandle(u32)
);
handle!(
    /// A parameter: the same in the class that declares it and in every subclass.
    ParameterHandle(u32)
);
handle!(
    /// A dimension.
    DimensionHandle(u32)
);
handle!(
    /// A data type that some module defines or refers to.
    DataTypeHandle(u32)
);

/// A handle's place in its table. Handle 0 lands outside every table.
pub(crate) fn index(handle: u32) -> usize {
    (handle as usize).wrapping_sub(1)
}
