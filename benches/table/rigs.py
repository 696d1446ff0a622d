"""The groups that run whole rigs: their start, their CPU time and their memory."""

import json
import time
from contextlib import ExitStack
from typing import Any

from .cases import PERCENTILES, stress, with_shares
from .children import Child, Failed, Skipped, json_of, output_of, wall_ns_of
from .model import Case, Figures, Group, Row, Setup, at_least, under
from .rig import NAME, Rig, cpu_ns, pss_bytes, shared_bytes

SOAK_S = 1800


def timing(report: Any) -> Figures:
    federates = report["federates"]
    figures = {
        f"lateness_{key}_ns": max(one["lateness_ns"][key] for one in federates)
        for key in PERCENTILES
    }
    figures |= {key: report[key] for key in ["steps", "overruns", "slips"]}
    figures["drift_ns"] = (report["wall_s"] - report["logical_s"]) * 1e9
    return with_shares(figures, report["steps"])


def start(setup: Setup) -> Figures:
    return {"wall_ns": wall_ns_of(Rig(setup, 4, setup.size(100, 3)).run("--for 1ms"))}


def busy(setup: Setup) -> Figures:
    rig = Rig(setup, 4, setup.size(100, 3))
    return timing(json_of(rig.run(f"--for {setup.size(2000, 20)}ms"), 2))


def idle(realtime: str) -> Case:
    def measure(setup: Setup) -> Figures:
        rig = Rig(setup, 4, realtime=realtime)
        with rig.running() as run:
            time.sleep(0.2)
            output_of(rig.command(f"ctl {NAME} freeze"))
            figures = {"pss_bytes": max(map(pss_bytes, rig.pids())), "shm_bytes": shared_bytes()}
            run.interrupt()
        return figures

    return Case(f"pacer run, idle, realtime {realtime}", measure)


def confined(setup: Setup) -> Figures:
    """Runs on a 64 MB tmpfs, which is mounted in a namespace of its own."""
    mount = 'mount -t tmpfs -o size=64m tmpfs "$PACER_SHM_DIR" && exec "$@"'
    inside = [str(setup.programs.find("unshare")), "--mount", "--map-root-user"]
    inside += ["sh", "-c", mount, "sh"]
    try:
        output_of([*inside, "true"])
    except Failed as error:
        raise Skipped("no right to mount a tmpfs") from error
    rig = Rig(setup, 4, setup.size(100, 3), realtime="off")
    return timing(json_of([*inside, *rig.run("--for 100ms")]))


def steady(step: str, is_observed: bool = False) -> Case:
    def measure(setup: Setup) -> Figures:
        rig = Rig(setup, 2, step=step)
        with rig.running() as run, ExitStack() as stack:
            tools = [f"watch {NAME}", f"record {NAME} run.mcap"] if is_observed else []
            observers = [stack.enter_context(Child(rig.command(tool))) for tool in tools]
            if is_observed:
                observers.append(stack.enter_context(rig.top()))
            pids = rig.pids()
            before, began = sum(map(cpu_ns, pids)), time.perf_counter_ns()
            time.sleep(setup.size(2000, 100) / 1000)
            share = (sum(map(cpu_ns, pids)) - before) / (time.perf_counter_ns() - began) / len(pids)
            figures = timing(json.loads(run.interrupt()))
            for observer in observers:
                observer.finish()
        return figures | {"cpu_share": share}

    return Case(f"pacer run, {step}{', observed' if is_observed else ''}", measure)


def rigs() -> Group:
    first, full = Case("pacer run, one step", start), Case("pacer run, 4 of 100", busy)
    small, locked = Case("pacer run, 64 MB", confined), idle("try")
    alone, observed = steady("1ms"), steady("1ms", is_observed=True)
    rows = [
        Row(
            "4 federates of 100 objects: start, one step and end",
            first["wall_ns"],
            target=under(150e6),
        ),
        Row("the same at 1 kHz: lateness p99", full["lateness_p99_ns"]),
        Row("the same: steps that overran", full["overruns_share"]),
        Row("the same: wall time over logical time", full["drift_ns"]),
        Row("the same on a 64 MB tmpfs: steps done, of 100", small["steps"], target=at_least(100)),
        Row("4 idle federates: shared memory allocated", locked["shm_bytes"], target=under(64e6)),
        Row("one of them: PSS, shared memory included", locked["pss_bytes"], target=under(8e6)),
        Row('the same with `realtime = "off"`', idle("off")["pss_bytes"], target=under(8e6)),
        Row("2 federates at 1 kHz: each one's share of a core", alone["cpu_share"]),
        Row("the same at 60 Hz", steady("60Hz")["cpu_share"]),
    ]
    for name in ["p50", "p99"]:
        label, key = f"beside `top`, `watch` and `record`: lateness {name}", f"lateness_{name}_ns"
        rows.append(Row(label, observed[key], "alone", alone[key]))
    return Group("rigs", rows)


def soaked(setup: Setup) -> Figures:
    rig, seconds = Rig(setup, 2, 10), setup.size(SOAK_S, 3)
    with stress(setup, seconds + 60), rig.running(f"--for {seconds}s") as run:
        began, pids = time.monotonic(), rig.pids()

        def memory_after(share: float) -> list[int]:
            run.ends_within(max(began + share * seconds - time.monotonic(), 0))
            return [shared_bytes(), pss_bytes(run.pid), max(map(pss_bytes, pids))]

        early, late = memory_after(0.01), memory_after(1 - 2 / seconds)
        figures = timing(json.loads(run.finish(seconds / 100)))
    keys = ["shm_growth_bytes", "run_growth_bytes", "federate_growth_bytes"]
    return figures | {key: to - since for key, since, to in zip(keys, early, late, strict=True)}


def soak() -> Group:
    case = Case("pacer run, soak", soaked)
    labels = {
        "steps": "steps",
        "drift_ns": "wall time over logical time",
        "lateness_p50_ns": "lateness, p50",
        "lateness_p99_ns": "lateness, p99",
        "lateness_max_ns": "lateness, maximum",
        "overruns": "overruns",
        "slips": "slips",
        "shm_growth_bytes": "growth of shared memory",
        "federate_growth_bytes": "growth of a federate",
        "run_growth_bytes": "growth of `pacer run`",
    }
    return Group("soak", [Row(label, case[key]) for key, label in labels.items()])
