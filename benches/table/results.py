"""Runs a group's rounds, and keeps all groups' raw figures in one file."""

import json
import os
import platform
import re
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import Any

from .children import Failed, Skipped, TimedOut
from .model import Case, Figure, Figures, Group, Setup

FORMAT = 1
SHARED_MEMORY = os.environ.get("PACER_SHM_DIR", "/dev/shm")


class Absent(Exception):
    """A figure has no values. The text is what a table says in their place."""


def conditions(setup: Setup, rounds: int) -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    parts = [
        f"{len(os.sched_getaffinity(0))} cores of {found[1] if found else platform.machine()}",
        f"Linux {platform.release().partition('-')[0]}",
        "a smoke run" if setup.is_smoke else "release builds",
        f"{rounds} round{'s' * (rounds > 1)}",
    ]
    parts += ["with Zenoh"] * setup.programs.has_zenoh
    parts += ["an outside floor"] * setup.programs.is_given("outside-floor")
    return ", ".join(parts)


def measure(case: Case, setup: Setup) -> Figures:
    """Runs a case in empty folders. If it has no figures, the result says why."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory(dir=SHARED_MEMORY) as os.environ["PACER_SHM_DIR"],
        chdir(folder),
    ):
        try:
            return case.measure(setup)
        except Skipped as error:
            return {"skipped": str(error)}
        except TimedOut as error:
            return {"failed": str(error), "timed_out": True}
        except (Failed, OSError, ValueError, LookupError, ArithmeticError) as error:
            return {"failed": f"{type(error).__name__}: {error}"}


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        stored: Any = (
            json.loads(path.read_text()) if path.exists() else {"format": FORMAT, "groups": {}}
        )
        if stored["format"] != FORMAT:
            sys.exit(f"error: {path} is of another format; remove it")
        self.groups: dict[str, Any] = stored["groups"]

    def run(self, group: Group, setup: Setup, rounds: int) -> None:
        """Replaces the group's figures. A case that was skipped or got stuck is not run again."""
        began = time.monotonic()
        cases: dict[str, list[Figures]] = {case.name: [] for case in group.cases()}
        setup.counts.clear()
        for _ in range(rounds):
            for case in group.cases():
                runs = cases[case.name]
                if runs and runs[-1].keys() & {"skipped", "timed_out"}:
                    continue
                runs.append(measure(case, setup))
                for outcome in runs[-1].keys() & {"skipped", "failed"}:
                    print(f"{outcome}: {case.name}: {runs[-1][outcome]}", flush=True)
        self.groups[group.name] = {
            "conditions": conditions(setup, rounds),
            "seconds": round(time.monotonic() - began, 1),
            "cases": cases,
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps({"format": FORMAT, "groups": self.groups}))
        draft.replace(self.path)

    def values(self, group: str, figure: Figure) -> list[Any]:
        """The figure in each round. One failed round fails it, so that no bad run is left out."""
        runs = self.groups.get(group, {}).get("cases", {}).get(figure.case.name)
        if not runs:
            raise Absent("not run")
        if "skipped" in runs[0]:
            raise Absent(f"skipped: {runs[0]['skipped']}")
        values = [run.get(figure.key) for run in runs]
        if None in values:
            raise Absent("**failed**")
        return values
