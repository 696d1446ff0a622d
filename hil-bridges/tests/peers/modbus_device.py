"""A pymodbus device, on a free loopback port or a serial line. Prints where, once it is ready."""

import asyncio
import logging
import sys

from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

logging.disable()
coils = [SimData(0, values=[False] * 16, datatype=DataType.BITS)]
discrete = [SimData(0, values=[False, True] + [False] * 14, datatype=DataType.BITS)]
holding = [SimData(0, values=[77] * 20, datatype=DataType.REGISTERS)]
inputs = [
    SimData(0, values=2.5, datatype=DataType.FLOAT32),
    SimData(2, values=-6, datatype=DataType.INT16),
]
device = SimDevice(1, simdata=(coils, discrete, holding, inputs))


async def serve():
    if sys.argv[1] == "tcp":
        server = ModbusTcpServer(device, address=("127.0.0.1", 0))
        await server.serve_forever(background=True)
        print(f"127.0.0.1:{server.transport.sockets[0].getsockname()[1]}", flush=True)
    else:
        server = ModbusSerialServer(device, port=sys.argv[2], baudrate=115200)
        await server.serve_forever(background=True)
        print(sys.argv[2], flush=True)
    await server.serving


asyncio.run(serve())
