"""A serial device that answers each number with the next one."""

import contextlib
import struct
import sys

import serial
import sliplib
from cobs import cobs
from crccheck.crc import Crc16Modbus

framing, port = sys.argv[1], serial.Serial(sys.argv[2], 115200)


def sealed(data):
    return data + struct.pack("<H", Crc16Modbus.calc(data))


def answer(frame, sync=b""):
    if len(frame) != len(sync) + 4 or sealed(frame[:-2]) != frame:
        raise ValueError(frame)
    return sealed(sync + struct.pack("<H", struct.unpack("<H", frame[-4:-2])[0] + 1))


while True:
    # The port may open in the middle of a frame.
    with contextlib.suppress(ValueError, cobs.DecodeError):
        if framing == "fixed":
            port.read_until(b"\xaa\x55")
            port.write(answer(b"\xaa\x55" + port.read(4), b"\xaa\x55"))
        elif framing == "cobs":
            port.write(cobs.encode(answer(cobs.decode(port.read_until(b"\0")[:-1]))) + b"\0")
        elif framing == "slip":
            port.write(
                sliplib.encode(answer(sliplib.decode(port.read_until(b"\xc0")[:-1]))) + b"\xc0"
            )
        else:
            port.write(b"%.2f\r\n" % (float(port.readline()) + 1))
