"""The pytest fixture `start_rig`, which runs a rig frame by frame.

def test_servo_settles(start_rig):
    rig = start_rig("servo.toml")
    rig.step(500)
    assert rig["Servo/left/Angle"] == pytest.approx(0.5, abs=0.01)
"""

import json
import os
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from ._native import Connection, Operator
from .enums import Quality


class Rig:
    """A rig under `pacer run`, frozen except during `step`. Waits end after `timeout` seconds."""

    def __init__(self, path: str | os.PathLike[str], directory: Path, timeout: float) -> None:
        self.timeout = timeout
        # The rig's `python3` and `pacer` are then those of the environment that runs the test.
        search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        self.environment = os.environ | {"PATH": search, "PACER_SHM_DIR": str(directory)}
        """With this, other commands and federates find the rig."""
        self._connection = Connection(directory=directory)
        self._report: dict[str, Any] | None = None
        self._process = subprocess.Popen(
            ["pacer", "run", "--json", "--held", Path(path).absolute()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
        )

    def _start(self) -> None:
        assert self._process.stdin and self._process.stdout
        if not self._process.stdout.readline():
            self._fail(f"`pacer run` exited with status {self._process.wait()}")
        self.name = self._connection.list_federation_executions()[0][0]
        """The federation's name."""
        self._operator = Operator(self._connection, self.name)
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        deadline = time.monotonic() + self.timeout
        while self._operator.frame is None:
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._fail("the rig did not start")
            time.sleep(0.01)
        self._operator.freeze(self.timeout)

    def _fail(self, cause: str) -> None:
        self._end()
        pytest.fail(f"{cause}; see the standard error", pytrace=False)

    @property
    def frame(self) -> int:
        """The frame at which the clock stands."""
        return self._operator.frame or 0

    def step(self, frames: int = 1) -> None:
        """Runs this many frames, at the rig's pace."""
        self._operator.step(frames, self.timeout)

    def __getitem__(self, signal: str) -> Any:
        """The value of "Class/instance/attribute" at the present frame, or of a number in it.

        Raises `KeyError` if it has no value yet, or if its instance was deleted.
        """
        return self._operator.read(signal)

    def get_quality(self, signal: str) -> Quality:
        """The quality of the value that `rig[signal]` gives."""
        return self._operator.read_quality(signal)

    def save(self, label: str) -> None:
        """Saves the federation."""
        self._operator.save(label, self.timeout)

    def restore(self, label: str) -> None:
        """Returns to a save. If this rig made it, signals have the values that they had then."""
        self._operator.restore(label, self.timeout)

    def _end(self) -> dict[str, Any]:
        if self._report is None:
            self._report = {}
            with self._process as process:
                process.terminate()
                try:
                    self._report = json.loads(process.communicate(timeout=self.timeout)[0] or "{}")
                finally:
                    process.kill()
        return self._report

    def stop(self, *, check: bool = True) -> dict[str, Any]:
        """Ends the run, and returns what `pacer run --json` reports.

        With `check`, a run that failed, for example by losing a federate, fails the test.
        """
        was_running = self._report is None
        report = self._end()
        if check and was_running and self._process.returncode:
            self._fail(f"`pacer run` exited with status {self._process.returncode}")
        return report


@pytest.fixture
def start_rig(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Rig]]:
    """Gives a function that starts a rig file, frozen at frame 0. The rig ends with the test."""
    with ExitStack() as rigs:

        def start(path: str | os.PathLike[str], *, timeout: float = 60.0) -> Rig:
            rig = Rig(path, tmp_path_factory.mktemp("pacer"), timeout)
            rigs.callback(rig.stop)
            rig._start()
            return rig

        yield start
