"""Run it with `pytest`."""

from collections.abc import Callable
from pathlib import Path

import pytest

from pacer_rti.testing import Rig


def test_servo_moves_towards_its_target(start_rig: Callable[[Path], Rig]) -> None:
    rig = start_rig(Path(__file__).with_name("rig.toml"))
    rig.step(50)
    assert rig["Servo/left/Angle"] == pytest.approx(1 - 0.99**50)
