"""Times the Python binding in separate processes, and prints the keys of `pacer bench --json`.

    python benches/bench.py pingpong|throughput|lockstep|paced [--federates N] [--count N]

It fails on a lost, repeated or reordered update, and on an early grant. Values go through the FOM's
codec, by name.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter_ns

import pacer_rti

FOM = Path(__file__).absolute().parents[1] / "cli/src/bench/probe.xml"
COUNTS = {"pingpong": 100_000, "throughput": 1_000_000, "lockstep": 300_000, "paced": 4000}
PATIENCE_S = 60.0
Figures = dict[str, int]


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise RuntimeError(fault)


class Worker(pacer_rti.FederateAmbassador):
    def __init__(self, options: argparse.Namespace) -> None:
        self.count: int = options.count
        self.others: int = options.federates - 1
        self.filling = bytes(options.bytes - 8)
        self.numbers: dict[str, int] = {}
        self.reflected = self.answers = self.announced = self.synchronized = 0

    def discover_object_instance(self, _: object, __: object, name: str, ___: object) -> None:
        self.numbers[name] = 0

    def reflect_attribute_values(self, reflection: pacer_rti.Reflection) -> None:
        name = reflection.name
        number = self.numbers[name] = self.numbers[name] + 1
        if reflection.values["Payload"] != number.to_bytes(8) + self.filling:
            raise RuntimeError("an update was lost, repeated, reordered or cut")
        self.reflected += 1

    def time_advance_grant(self, _: float) -> None:
        self.answers += 1

    time_regulation_enabled = time_constrained_enabled = time_advance_grant

    def announce_synchronization_point(self, label: str, tag: bytes) -> None:
        self.announced += 1

    def federation_synchronized(self, label: str, failed: object) -> None:
        self.synchronized += 1

    def federate_lost(self, federate: object, name: str, reason: str) -> None:
        raise RuntimeError(f"{name} was lost: {reason}")

    def declare(self) -> None:
        self.federate.publish_object_class_attributes("Probe", ["Payload"])
        self.federate.subscribe_object_class_attributes("Probe", ["Payload"])
        self.probe = self.federate.register_object_instance("Probe")

    def until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            require(self.federate.evoke_callback(PATIENCE_S), "the wait has ended with nothing")

    def receive(self, total: int) -> None:
        while self.reflected < total:
            if not self.federate.evoke_callback(PATIENCE_S):
                raise RuntimeError("the wait has ended with nothing")

    def send(self, number: int, time: float | None = None) -> None:
        values = {"Payload": number.to_bytes(8) + self.filling}
        self.federate.update_attribute_values(self.probe, values, time=time)

    def synchronize(self, is_first: bool, number: int) -> None:
        if is_first:
            self.federate.register_federation_synchronization_point(str(number))
        self.until(lambda: self.announced >= number)
        self.federate.synchronization_point_achieved(str(number))
        self.until(lambda: self.synchronized >= number)

    def per_second(self, start: int) -> int:
        return self.count * 10**9 // (perf_counter_ns() - start)

    def pingpong(self, is_first: bool) -> Figures:
        trips = []
        for number in range(1, self.count + 1):
            start = perf_counter_ns()
            if is_first:
                self.send(number)
            self.receive(number)
            if not is_first:
                self.send(number)
            trips.append((perf_counter_ns() - start) // 2)
        trips.sort()
        ranks = {"p50": 0.5, "p99": 0.99, "p999": 0.999}
        return {f"one_way_{key}_ns": trips[int(rank * self.count)] for key, rank in ranks.items()}

    def throughput(self, is_first: bool) -> Figures:
        start = perf_counter_ns()
        if is_first:
            for number in range(1, self.count + 1):
                self.send(number)
            self.receive(self.others)
        else:
            self.receive(self.count)
            self.send(1)
        return {"updates_per_s": self.per_second(start)}

    def lockstep(self, _: bool) -> Figures:
        start = perf_counter_ns()
        self.frames("1us")
        return {"steps_per_s": self.per_second(start)}

    def frames(self, step: str | None) -> None:
        for frame in self.federate.frames(step):
            number = frame.number
            if self.reflected != number * self.others:
                raise RuntimeError("a grant came before its step's data")
            if number == self.count:
                break
            self.send(number + 1, frame.next_time)


def work(options: argparse.Namespace, directory: str, index: int) -> Figures:
    cpus = sorted(os.sched_getaffinity(0))
    if options.federates <= len(cpus):
        os.sched_setaffinity(0, [cpus[index]])
    worker, rti = Worker(options), pacer_rti.Rti(directory=directory)
    with rti.join_federation_execution(str(index), "bench", "bench", ambassador=worker) as federate:
        worker.declare()
        worker.until(lambda: len(worker.numbers) == worker.others)
        if options.scenario == "lockstep":
            federate.enable_time_regulation(1)
            federate.enable_time_constrained()
            worker.until(lambda: worker.answers == 2)
        worker.synchronize(index == 0, 1)
        figures: Figures = getattr(worker, options.scenario)(index == 0)
        worker.synchronize(index == 0, 2)
    return figures


def unpaced(options: argparse.Namespace, directory: str) -> Figures:
    rti = pacer_rti.Rti(directory=directory)
    rti.create_federation_execution("bench", [FOM], "HLAinteger64Time")
    with ProcessPoolExecutor(options.federates) as pool:
        runs = [pool.submit(work, options, directory, index) for index in range(options.federates)]
        first, *_ = [run.result() for run in runs]
    return first


def paced(options: argparse.Namespace, directory: str) -> Figures:
    command = json.dumps([sys.executable, str(Path(__file__).absolute()), *sys.argv[1:]])
    rig = Path(directory, "rig.toml")
    rig.write_text(
        f'federation = {{ name = "bench", fom = {json.dumps(str(FOM))} }}\nclock.step = "1ms"\n'
        + "".join(
            f'[[federate]]\nname = "{n}"\ncommand = {command}\n' for n in range(options.federates)
        )
    )
    pacer = Path(sys.executable).with_name("pacer")
    run = [str(pacer), "run", str(rig), "--json", "--for", f"{options.count}ms"]
    report = json.loads(subprocess.check_output(run, env=os.environ | {"PACER_SHM_DIR": directory}))
    return {
        f"lateness_{key}_ns": max(one["lateness_ns"][key] for one in report["federates"])
        for key in ["p50", "p99", "p999", "max"]
    } | {"overruns": report["overruns"]}


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the Python binding.")
    parser.add_argument("scenario", choices=COUNTS)
    parser.add_argument("--federates", type=int, default=2)
    parser.add_argument("--count", type=int)
    parser.add_argument("--bytes", type=int, default=64)
    options = parser.parse_args()
    options.count = options.count or COUNTS[options.scenario]
    if options.bytes < 8 or options.federates < 2:
        parser.error("it takes at least 8 bytes and 2 federates")
    if options.federates != 2 and options.scenario in ["pingpong", "throughput"]:
        parser.error(f"{options.scenario} is for 2 federates")
    if "PACER_FEDERATE" in os.environ:
        worker = Worker(options)
        with pacer_rti.join_rig(worker):
            worker.declare()
            worker.frames(None)
        return
    with tempfile.TemporaryDirectory(dir=os.environ.get("PACER_SHM_DIR", "/dev/shm")) as directory:
        figures = (paced if options.scenario == "paced" else unpaced)(options, directory)
    print(json.dumps({"scenario": options.scenario, "federates": options.federates} | figures))


if __name__ == "__main__":
    main()
