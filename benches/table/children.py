"""Child processes that have a time limit, and that leave nothing running."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

Command = Sequence[str | Path]

# How much longer than planned a child may take.
PATIENCE_S = 20.0


class Failed(Exception):
    """A case has no figures, though it should."""


class TimedOut(Failed):
    """A case is stuck, or far too slow."""


class Skipped(Exception):
    """A case needs something that is not here."""


class Child:
    """A process group. With a `terminal`, that is its input and output."""

    def __init__(self, command: Command, terminal: int | None = None) -> None:
        self.name = shorten(" ".join([Path(command[0]).name, *map(str, command[1:])]), 60)
        self.output, self.errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.started = time.perf_counter_ns()
        self.process = subprocess.Popen(
            command,
            stdin=terminal or subprocess.DEVNULL,
            stdout=terminal or self.output,
            stderr=self.errors,
            # A session is also a group to the scheduler, so only a terminal's user gets one.
            start_new_session=bool(terminal),
            process_group=None if terminal else 0,
        )
        self.pid = self.process.pid
        self.handle = os.pidfd_open(self.pid)
        self.wall_ns = self.cpu_ns = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reap()
        os.close(self.handle)
        self.output.close()
        self.errors.close()

    def ends_within(self, seconds: float) -> bool:
        return bool(select.select([self.handle], [], [], seconds)[0])

    def reap(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            _, status, usage = os.wait4(self.pid, 0)
            self.process.returncode = os.waitstatus_to_exitcode(status)
            self.cpu_ns = (usage.ru_utime + usage.ru_stime) * 1e9

    def finish(self, planned_s: float = 0) -> str:
        """Waits for a successful end, and returns the output."""
        if not self.ends_within(planned_s + PATIENCE_S):
            raise TimedOut(f"{self.name} did not end within {planned_s + PATIENCE_S:.0f} s")
        self.wall_ns = time.perf_counter_ns() - self.started
        self.reap()
        self.output.seek(0)
        self.errors.seek(0)
        if status := self.process.returncode:
            lines = self.errors.read().decode(errors="replace").strip().splitlines()
            raise Failed(f"{self.name} ended with status {status}: {' / '.join(lines[:3])}")
        return self.output.read().decode()

    def interrupt(self) -> str:
        os.kill(self.pid, signal.SIGINT)
        return self.finish()

    def has_printed(self) -> bool:
        return os.fstat(self.output.fileno()).st_size > 0

    def wait_until(self, holds: Callable[[], bool], every_s: float = 0.001) -> None:
        """Waits for something that this child is to bring about."""
        limit = time.monotonic() + PATIENCE_S
        while not holds():
            if self.ends_within(every_s):
                self.finish()
                raise Failed(f"{self.name} has ended early")
            if time.monotonic() > limit:
                raise TimedOut(f"{self.name} was not ready within {PATIENCE_S:.0f} s")


def output_of(command: Command, planned_s: float = 0) -> str:
    with Child(command) as child:
        return child.finish(planned_s)


def json_of(command: Command, planned_s: float = 0) -> Any:
    return json.loads(output_of(command, planned_s))


def wall_ns_of(command: Command) -> float:
    with Child(command) as child:
        child.finish()
        return child.wall_ns
