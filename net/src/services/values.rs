//! The RTI's handles, times and enumerations as the protocol carries them.

use crate::protobuf::{Field, Get, Put, put_opaque};
use pacer_rti::*;
use std::io::Read;

/// Clients compare handles by their bytes, so these are the bytes that the MOM has for them too.
macro_rules! handles {
    ($($handle:ident),*) => {$(
        impl Put for $handle {
            fn put(&self, number: u32, message: &mut Vec<u8>) {
                let encoded = (8 << 64 | u128::from(self.0)).to_be_bytes();
                put_opaque(&encoded[4..], number, message);
            }
        }

        impl Get<'_> for $handle {
            /// Bytes that are no handle read as handle 0, which every service refuses in its own words.
            fn from_field(field: Field<'_>) -> Result<Self> {
                let bytes = field.get::<&[u8]>(1)?.strip_prefix(&[0, 0, 0, 8]).and_then(|bytes| bytes.try_into().ok());
                Ok(Self(bytes.map_or(0, u64::from_be_bytes).try_into().unwrap_or(0)))
            }
        }
    )*};
}

handles!(
    FederateHandle,
    ObjectClassHandle,
    AttributeHandle,
    InteractionClassHandle,
    ParameterHandle,
    ObjectInstanceHandle,
    DimensionHandle,
    RegionHandle,
    MessageRetractionHandle
);

/// Each list is in the order of the protocol's numbers, from 0.
macro_rules! enumerations {
    ($($name:ident, $invalid:ident: $($variant:ident)*;)*) => {$(
        impl Get<'_> for $name {
            fn from_field(field: Field<'_>) -> Result<Self> {
                let invalid = || Error::new(Exception::$invalid, format_args!("there is no number {}", field.integer));
                [$(Self::$variant),*].get(field.integer as usize).copied().ok_or_else(invalid)
            }
        }

        impl Put for $name {
            fn put(&self, number: u32, message: &mut Vec<u8>) {
                [$(Self::$variant),*].iter().position(|variant| variant == self).map(|index| index as u64).put(number, message);
            }
        }
    )*};
}

enumerations! {
    OrderType, InvalidOrderType: Receive TimeStamp;
    ResignAction, InvalidResignAction:
        UnconditionallyDivestAttributes DeleteObjects CancelPendingOwnershipAcquisitions
        DeleteObjectsThenDivest CancelThenDeleteThenDivest NoAction;
    ServiceGroup, InvalidServiceGroup:
        FederationManagement DeclarationManagement ObjectManagement OwnershipManagement
        TimeManagement DataDistributionManagement SupportServices;
    SynchronizationPointFailureReason, RTIinternalError: LabelNotUnique SetMemberNotJoined;
    SaveStatus, RTIinternalError:
        NoSaveInProgress FederateInstructedToSave FederateSaving FederateWaitingForFederationToSave;
}

impl Put for RestoreStatus {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        let code: u64 = match self {
            Self::NoRestoreInProgress => 0,
            Self::FederateRestoring => 4,
            Self::FederateWaitingForFederationToRestore => 5,
        };
        code.put(number, message);
    }
}

/// Clients have these two handles built in.
impl Put for TransportationType {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        let code: u32 = if *self == Self::Reliable { 1 } else { 2 };
        put_opaque(&code.to_be_bytes()[..], number, message);
    }
}

impl Get<'_> for TransportationType {
    fn from_field(field: Field<'_>) -> Result<Self> {
        match field.get::<&[u8]>(1)? {
            [0, 0, 0, 1] => Ok(Self::Reliable),
            [0, 0, 0, 2] => Ok(Self::BestEffort),
            _ => Err(Error::new(Exception::InvalidTransportationType, "there is no such handle")),
        }
    }
}

/// The protocol's coordinates have 32 bits.
pub(super) fn coordinate(value: u64) -> u64 {
    value.min(u32::MAX.into())
}

impl Put for RangeBounds {
    fn put(&self, number: u32, message: &mut Vec<u8>) {
        (coordinate(self.lower), coordinate(self.upper)).put(number, message);
    }
}

impl Get<'_> for RangeBounds {
    fn from_field(field: Field<'_>) -> Result<Self> {
        Ok(Self { lower: field.get(1)?, upper: field.get(2)? })
    }
}

macro_rules! times {
    ($($name:ident, $read:ident, $invalid:ident;)*) => {$(
        impl Put for $name {
            fn put(&self, number: u32, message: &mut Vec<u8>) {
                let bytes = match self {
                    Self::Integer64(value) => value.to_be_bytes(),
                    Self::Float64(value) => value.to_be_bytes(),
                };
                put_opaque(&bytes[..], number, message);
            }
        }

        pub(super) fn $read(field: Field<'_>, time_type: TimeType) -> Result<$name> {
            let bytes = field.get::<&[u8]>(1)?.try_into().map_err(|_| Error::new(Exception::$invalid, "it must have 8 bytes"))?;
            Ok(match time_type {
                TimeType::Integer64 => i64::from_be_bytes(bytes).into(),
                TimeType::Float64 => f64::from_be_bytes(bytes).into(),
            })
        }
    )*};
}

times! {
    LogicalTime, read_time, InvalidLogicalTime;
    LogicalTimeInterval, read_interval, InvalidLookahead;
}

/// A module comes with its content. Its name is only ever shown, and no URL is opened.
impl Get<'_> for Source {
    fn from_field(module: Field<'_>) -> Result<Self> {
        let unopened =
            |cause: &dyn std::fmt::Display| Error::new(Exception::CouldNotOpenFDD, cause);
        match module.chosen()? {
            (1, file) => Ok(Self::from_bytes(file.get::<&str>(1)?, file.get(2)?)?),
            (2, zipped) => {
                let mut archive = zip::ZipArchive::new(std::io::Cursor::new(zipped.bytes))
                    .map_err(|cause| unopened(&cause))?;
                let mut file = archive.by_index(0).map_err(|cause| unopened(&cause))?;
                let mut content = Vec::new();
                (&mut file)
                    .take(fom::limits::BYTES as u64 + 1)
                    .read_to_end(&mut content)
                    .map_err(|cause| unopened(&cause))?;
                Ok(Self::from_bytes(file.name().map_err(|cause| unopened(&cause))?, &content)?)
            }
            _ => Err(unopened(&"this server opens no URL or file; send the module's content")),
        }
    }
}

/// A MIM has exceptions of its own.
pub(super) fn read_mim(module: Field<'_>) -> Result<Source> {
    let renamed = |error: Error| match error.exception() {
        Exception::CouldNotOpenFDD => Error::new(Exception::CouldNotOpenMIM, error.cause()),
        _ => Error::new(Exception::ErrorReadingMIM, error.cause()),
    };
    let mim = Source::from_field(module).map_err(renamed)?;
    if mim.name == "HLAstandardMIM" {
        return Err(Error::new(Exception::DesignatorIsHLAstandardMIM, "that name is reserved"));
    }
    ObjectModel::load(std::slice::from_ref(&mim)).map_err(|error| renamed(error.into()))?;
    Ok(mim)
}

/// The modules in a set. Unpacked, they must fit in one message too.
pub(super) fn read_modules(set: Field<'_>) -> Result<Vec<Source>> {
    let mut total = 0;
    let within_limit = |module| {
        let source = Source::from_field(module)?;
        total += source.text.len();
        if total > crate::limits::MESSAGE_BYTES {
            return Err(Error::new(
                Exception::ErrorReadingFDD,
                format_args!("the modules exceed {} MB", crate::limits::MESSAGE_BYTES >> 20),
            ));
        }
        Ok(source)
    };
    set.all(1)?.into_iter().map(within_limit).collect()
}

/// A list of attribute sets, each with its regions.
pub(super) struct Pairs(Vec<(Vec<AttributeHandle>, Vec<RegionHandle>)>);

impl Get<'_> for Pairs {
    fn from_field(field: Field<'_>) -> Result<Self> {
        field
            .all(1)?
            .into_iter()
            .map(|pair: Field<'_>| Ok((pair.set(1)?, pair.set(2)?)))
            .collect::<Result<_>>()
            .map(Self)
    }
}

impl Pairs {
    pub fn borrowed(&self) -> Vec<AttributeRegions<'_>> {
        self.0.iter().map(|(attributes, regions)| (&attributes[..], &regions[..])).collect()
    }
}
