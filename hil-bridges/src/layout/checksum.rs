//! Checksums over a frame.

use super::Slot;
use crate::tables::Type;
use crc::Crc;
use serde::Deserialize;
use std::ops::Range;

/// A checksum. The CRCs have their names from the RevEng catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Algorithm {
    Sum8,
    Xor8,
    Crc8Smbus,
    Crc8Maxim,
    Crc8SaeJ1850,
    Crc8Autosar,
    Crc16Modbus,
    Crc16CcittFalse,
    Crc16Xmodem,
    Crc16Kermit,
    Crc32,
}

impl Algorithm {
    pub(crate) fn result_type(self) -> Type {
        use Algorithm::*;
        match self {
            Sum8 | Xor8 | Crc8Smbus | Crc8Maxim | Crc8SaeJ1850 | Crc8Autosar => Type::U8,
            Crc16Modbus | Crc16CcittFalse | Crc16Xmodem | Crc16Kermit => Type::U16,
            Crc32 => Type::U32,
        }
    }

    fn over(self, parts: [&[u8]; 2]) -> u64 {
        macro_rules! crc {
            ($word:ty, $name:ident) => {{
                static CRC: Crc<$word> = Crc::<$word>::new(&crc::$name);
                let mut digest = CRC.digest();
                parts.iter().for_each(|part| digest.update(part));
                digest.finalize().into()
            }};
        }
        let bytes = parts.into_iter().flatten();
        match self {
            Self::Sum8 => bytes.fold(0_u8, |sum, byte| sum.wrapping_add(*byte)).into(),
            Self::Xor8 => bytes.fold(0_u8, |sum, byte| sum ^ byte).into(),
            Self::Crc8Smbus => crc!(u8, CRC_8_SMBUS),
            Self::Crc8Maxim => crc!(u8, CRC_8_MAXIM_DOW),
            Self::Crc8SaeJ1850 => crc!(u8, CRC_8_SAE_J1850),
            Self::Crc8Autosar => crc!(u8, CRC_8_AUTOSAR),
            Self::Crc16Modbus => crc!(u16, CRC_16_MODBUS),
            Self::Crc16CcittFalse => crc!(u16, CRC_16_IBM_3740),
            Self::Crc16Xmodem => crc!(u16, CRC_16_XMODEM),
            Self::Crc16Kermit => crc!(u16, CRC_16_KERMIT),
            Self::Crc32 => crc!(u32, CRC_32_ISO_HDLC),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Checksum {
    pub slot: Slot,
    pub algorithm: Algorithm,
    /// The bytes covered, apart from the checksum's own.
    pub over: Range<usize>,
}

impl Checksum {
    pub fn of(&self, frame: &[u8]) -> u64 {
        let Range { start, end } = self.over;
        let before = &frame[start..self.slot.start().clamp(start, end)];
        let after = &frame[self.slot.end().clamp(start, end)..end];
        self.algorithm.over([before, after])
    }
}
