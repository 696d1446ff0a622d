"""A rig of `pacer load` federates, in the current folder, and what /proc says of its processes."""

import json
import os
import re
import signal
import termios
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .children import Child, Command, Failed, json_of
from .model import Setup

NAME = "bench"


class Rig:
    def __init__(
        self,
        setup: Setup,
        federates: int,
        objects: int = 1,
        step: str = "1ms",
        realtime: str = "try",
        fom: Path | None = None,
    ) -> None:
        """Its federates update `Spatial` of `Aircraft`, by default in the RPR FOM."""
        self.pacer = setup.programs.find("pacer")
        load = f"pacer load --class Aircraft --attribute Spatial --objects {objects}".split()
        self.names = [f"f{number}" for number in range(federates)]
        # The debug build is too slow for its frames, and would keep the cores from all else.
        realtime = "off" if setup.is_smoke else realtime
        Path("rig.toml").write_text(
            f'federation = {{ name = "{NAME}", fom = {json.dumps(str(fom or setup.rpr_fom()))} }}\n'
            f'clock = {{ step = "{step}", realtime = "{realtime}" }}\n'
            + "".join(
                f'[[federate]]\nname = "{name}"\ncommand = {json.dumps(load)}\n'
                for name in self.names
            )
        )

    def command(self, words: str) -> Command:
        return [self.pacer, *words.split()]

    def run(self, options: str = "") -> Command:
        return self.command(f"run rig.toml --json {options}")

    def status(self) -> Any:
        return json_of(self.command(f"status {NAME} --wait --json"))

    @contextmanager
    def running(self, options: str = "") -> Iterator[Child]:
        """The run, from its first frame on."""
        with Child(self.run(options)) as run:
            try:
                run.wait_until(lambda: shared_bytes() > 0)
                run.wait_until(lambda: self.status()["state"] == "running", every_s=0.05)
                yield run
            except Failed:
                # The federates of a killed run would linger, and disturb the next case.
                if run.process.returncode is None:
                    os.kill(run.pid, signal.SIGTERM)
                    run.ends_within(5)
                raise

    def pids(self) -> list[int]:
        return [it["pid"] for it in self.status()["federates"] if it["name"] in self.names]

    @contextmanager
    def top(self) -> Iterator[Child]:
        """`pacer top` on a terminal of its own, once it has drawn a federate."""
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        has_drawn = threading.Event()

        def read() -> None:
            screen = b""
            # A terminal that has been closed gives an error, and no end of file.
            with suppress(OSError):
                while text := os.read(ours, 1 << 16):
                    screen = screen[-8:] + text
                    if self.names[0].encode() in screen:
                        has_drawn.set()

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            with Child(self.command(f"top {NAME} --wait"), terminal=theirs) as top:
                top.wait_until(has_drawn.is_set)
                yield top
        finally:
            os.close(theirs)
            reader.join()
            os.close(ours)


def shared_bytes() -> int:
    """What is allocated in the folder for shared memory."""
    files = Path(os.environ["PACER_SHM_DIR"]).rglob("*")
    return sum(512 * file.stat().st_blocks for file in files)


def pss_bytes(pid: int) -> int:
    found = re.search(r"^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    if not found:
        raise Failed("the kernel gives no PSS")
    return 1024 * int(found[1])


def cpu_ns(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)
