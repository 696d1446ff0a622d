"""The keyboard and the instruments. They have a thread, so a slow terminal delays no frame."""

import math
import os
import re
import select
import signal
import socket
import struct
import subprocess
import termios
import threading
import time
import tty
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

# What each key adds to a control. The first four are the arrows.
NUDGES = {
    "A": ("Elevator", 0.08),
    "B": ("Elevator", -0.08),
    "C": ("Aileron", 0.15),
    "D": ("Aileron", -0.15),
    "a": ("Rudder", 0.15),
    "d": ("Rudder", -0.15),
    "w": ("Throttle", 0.05),
    "s": ("Throttle", -0.05),
}
# A terminal reports no key's release, so the stick springs back with this time constant.
SPRING_S = 0.7
HELP = "arrows stick  a d rudder  w s throttle  p script  f freeze  r reset  q quit"
WIDTH, HEIGHT = 41, 13


def take_terminal(cleanup: ExitStack) -> int | None:
    """The terminal, if `pacer run` has it in the foreground. It is handed back at the end."""
    if not os.isatty(2):
        return None
    try:
        terminal = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return None
    # This process's parent is its keeper, whose own parent is `pacer run`.
    run = int(Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1])
    foreground = os.tcgetpgrp(terminal)
    if foreground != os.getpgid(run):
        return None
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.tcsetpgrp(terminal, os.getpgrp())
    cleanup.callback(os.tcsetpgrp, terminal, foreground)
    cleanup.callback(termios.tcsetattr, terminal, termios.TCSAFLUSH, termios.tcgetattr(terminal))
    tty.setcbreak(terminal)
    modes = termios.tcgetattr(terminal)
    modes[tty.LFLAG] &= ~termios.ISIG
    termios.tcsetattr(terminal, termios.TCSANOW, modes)
    os.write(terminal, b"\x1b[?1049h\x1b[?25l")
    cleanup.callback(os.write, terminal, b"\x1b[?25h\x1b[?1049l")
    return terminal


def horizon(roll: float, pitch: float) -> list[str]:
    """The attitude indicator: five degrees to a row, and two columns to a row's height."""

    def cell(row: int, column: int) -> str:
        down, right = row - HEIGHT // 2, column - WIDTH // 2
        if down == 0 and abs(right) <= 6:
            return "o" if right == 0 else "-"
        below = down * math.cos(roll) + right / 2 * math.sin(roll) - math.degrees(pitch) / 5
        return ":" if below > 0 else " "

    return [f"|{''.join(cell(row, column) for column in range(WIDTH))}|" for row in range(HEIGHT)]


class Panel:
    """Sends the keyboard's controls to a bridge. With no terminal they are never engaged."""

    def __init__(self, bridge: tuple[str, int]) -> None:
        self.bridge = bridge
        self.data: dict[str, float] = {}
        self.controls = dict.fromkeys(("Aileron", "Elevator", "Rudder", "Throttle"), 0.0)
        self.is_engaged = self.is_frozen = self.is_reset_wanted = False
        self.cleanup = ExitStack()
        self.drawing = threading.Lock()

    def __enter__(self) -> Self:
        self.terminal = take_terminal(self.cleanup)
        return self

    def __exit__(self, *error: object) -> None:
        with self.drawing, suppress(OSError, termios.error):
            self.terminal = None
            self.cleanup.close()

    def serve(self) -> None:
        sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        then = drawn = time.monotonic()
        while True:
            sources = [] if self.terminal is None else [self.terminal]
            for terminal in select.select(sources, [], [], 1 / 60)[0]:
                typed = os.read(terminal, 256).decode("latin-1") or "q"
                for arrow, key in re.findall(r"\x1b[\[O][0-9;]*(.)|(.)", typed):
                    self.press(arrow.upper() or key.lower())
            now = time.monotonic()
            for name in ("Aileron", "Elevator", "Rudder"):
                self.controls[name] *= math.exp((then - now) / SPRING_S)
            then = now
            sender.sendto(
                struct.pack("<4f?", *self.controls.values(), self.is_engaged), self.bridge
            )
            if now > drawn + 0.05:
                drawn = now
                self.draw()

    def press(self, key: str) -> None:
        if key in NUDGES and self.data:
            if not self.is_engaged:
                self.is_engaged, self.controls["Throttle"] = True, self.data["Throttle"]
            name, nudge = NUDGES[key]
            lowest = 0 if name == "Throttle" else -1
            self.controls[name] = max(lowest, min(self.controls[name] + nudge, 1))
        elif key == "f":
            self.is_frozen = not self.is_frozen
            self.order("freeze" if self.is_frozen else "resume")
        elif key in ("p", "r"):
            self.is_engaged, self.is_reset_wanted = False, key == "r"
        elif key in ("q", "\x03"):
            self.order("stop")

    def order(self, verb: str) -> None:
        command = [f"/proc/{os.getppid()}/exe", "ctl", os.environ["PACER_FEDERATION"], verb]
        subprocess.run(command, capture_output=True, check=False)

    def draw(self) -> None:
        with self.drawing:
            if self.terminal is not None and self.data:
                text = "".join(f"{line}\x1b[K\n" for line in self.instruments(self.data))
                os.write(self.terminal, f"\x1b[H{text}".encode())

    def instruments(self, data: dict[str, float]) -> list[str]:
        gauges = [
            f"airspeed {data['Airspeed']:7.0f} kt",
            f"altitude {data['Altitude']:7.0f} ft",
            f"climb    {60 * data['Climb']:+7.0f} ft/min",
            f"heading  {math.degrees(data['Heading']):7.0f} deg",
            f"bank     {math.degrees(data['Roll']):+7.0f} deg",
            f"pitch    {math.degrees(data['Pitch']):+7.0f} deg",
            f"engine   {data['Rpm']:7.0f} rpm",
            f"throttle {100 * data['Throttle']:7.0f} %",
            "",
            "FROZEN" if self.is_frozen else "keyboard" if self.is_engaged else "joystick or script",
        ]
        gauges += [""] * (HEIGHT - len(gauges))
        rows = zip(horizon(data["Roll"], data["Pitch"]), gauges, strict=True)
        return [*(f"{picture}  {gauge}" for picture, gauge in rows), "", HELP, ""]
