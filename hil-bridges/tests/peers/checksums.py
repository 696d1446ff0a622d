"""Prints each checksum's name, and a frame that crccheck ended with it."""

import math
import struct

from crccheck import checksum, crc

data = struct.pack("<d", math.pi)
for name, algorithm in {
    "sum8": checksum.Checksum8,
    "xor8": checksum.ChecksumXor8,
    "crc8-smbus": crc.Crc8Smbus,
    "crc8-maxim": crc.Crc8Maxim,
    "crc8-sae-j1850": crc.Crc8SaeJ1850,
    "crc8-autosar": crc.Crc8Autosar,
    "crc16-modbus": crc.Crc16Modbus,
    "crc16-ccitt-false": crc.Crc16CcittFalse,
    "crc16-xmodem": crc.Crc16Xmodem,
    "crc16-kermit": crc.Crc16Kermit,
    "crc32": crc.Crc32,
}.items():
    print(name, (data + algorithm().process(data).finalbytes("little")).hex())
