"""Prints, as TOML, random frames of a DBC file that cantools encoded, and what it reads in them."""

import random
import sys

import cantools

database = cantools.database.load_file(sys.argv[1])
random.seed(1)


def raw(message, signal):
    if signal.is_multiplexer:
        pages = [s for s in message.signals if s.multiplexer_signal == signal.name]
        return random.choice(pages).multiplexer_ids[0]
    if signal.is_float:
        return random.uniform(-1e3, 1e3)
    if signal.maximum:
        return random.randint(
            int(signal.minimum / signal.scale), int(signal.maximum / signal.scale)
        )
    return random.getrandbits(signal.length) - (signal.is_signed << signal.length - 1)


for message in database.messages * 100:
    every = {signal.name: raw(message, signal) for signal in message.signals}
    data = message.encode(message.gather_signals(every), scaling=False, strict=False)
    print("[[case]]")
    print(f"id = {message.frame_id | message.is_extended_frame << 31}\ndata = '{data.hex()}'")
    for name, value in message.decode(data).items():
        if not message.get_signal_by_name(name).is_multiplexer:
            print(f"values.{name} = {float(value)!r}")
