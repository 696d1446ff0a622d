"""The group that times each `pacer` command, on a small and a large input."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .children import Child, Failed, wall_ns_of
from .model import Case, Figures, Group, Row, Setup
from .rig import NAME, Rig


@dataclass(frozen=True)
class Size:
    classes: int
    elements: int
    federates: int
    objects: int
    steps: int


SMALL = Size(classes=3, elements=3, federates=2, objects=3, steps=7)
LARGE = Size(classes=3001, elements=7001, federates=29, objects=211, steps=7)
SMOKE = Size(classes=11, elements=11, federates=3, objects=5, steps=3)
ATTRIBUTES = 7
PLAIN = ["init starter", "doctor --for 10ms", "completions bash", "man pages"]


def write_fom(classes: int) -> Path:
    """Beside `Aircraft` and `Reset`, so many classes that each have a record type of their own."""

    def tag(name: str, *contents: str) -> str:
        return f"<{name}>{''.join(contents)}</{name}>\n"

    def typed(kind: str, name: str, data_type: str, *rest: str) -> str:
        return tag(kind, tag("name", name), tag("dataType", data_type), *rest)

    def object_class(name: str, data_type: str, attributes: list[str]) -> str:
        members = (typed("attribute", it, data_type, delivery) for it in attributes)
        return tag("objectClass", tag("name", name), *members)

    def record(name: str) -> str:
        fields = (typed("field", axis, "HLAfloat64BE") for axis in "XYZ")
        return tag("fixedRecordData", tag("name", name), tag("encoding", "HLAfixedRecord"), *fields)

    delivery = tag("transportation", "HLAreliable") + tag("order", "TimeStamp")
    members = [f"Member{number}" for number in range(ATTRIBUTES)]
    objects = [object_class(f"Class{n}", f"Record{n}", members) for n in range(classes)]
    objects.append(object_class("Aircraft", "Record0", ["Spatial"]))
    reset = tag(
        "interactionClass", tag("name", "Reset"), delivery, typed("parameter", "To", "List")
    )
    dynamic = tag("cardinality", "Dynamic") + tag("encoding", "HLAvariableArray")
    tables = [
        tag("objects", tag("objectClass", tag("name", "HLAobjectRoot"), *objects)),
        tag("interactions", tag("interactionClass", tag("name", "HLAinteractionRoot"), reset)),
        tag(
            "dataTypes",
            tag("arrayDataTypes", typed("arrayData", "List", "HLAinteger32BE", dynamic)),
            tag("fixedRecordDataTypes", *(record(f"Record{n}") for n in range(classes))),
        ),
    ]
    root = '<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">'
    path = Path("fom.xml").absolute()
    path.write_text(f"{root}{''.join(tables)}</objectModel>")
    return path


def rig_of(setup: Setup, size: Size, classes: int) -> Rig:
    return Rig(setup, size.federates, size.objects, "100ms", "off", write_fom(classes))


def list_of(size: Size) -> str:
    return json.dumps(list(range(size.elements)), separators=(",", ":"))


def time_each(rig: Rig, commands: dict[str, str]) -> Figures:
    return {f"{name}_ns": wall_ns_of(rig.command(words)) for name, words in commands.items()}


def on_files(setup: Setup, size: Size) -> Figures:
    encoded = f"{size.elements:08x}" + "0000002a" * size.elements
    commands = {f"fom {verb}": f"fom {verb} fom.xml" for verb in ["check", "show", "codegen"]}
    commands["fom encode"] = f"fom encode fom.xml --type List --value {list_of(size)}"
    commands["fom decode"] = f"fom decode fom.xml --type List --hex {encoded}"
    commands["check"] = "check rig.toml"
    return time_each(rig_of(setup, size, size.classes), commands)


def on_a_rig(setup: Setup, size: Size) -> Figures:
    rig = rig_of(setup, size, SMALL.classes)
    with rig.running() as run:
        figures = time_each(rig, {"ctl freeze": f"ctl {NAME} freeze", "status": f"status {NAME}"})
        with rig.top() as top:
            figures["top_ns"] = time.perf_counter_ns() - top.started
        commands = {
            "ctl scale": f"ctl {NAME} scale max",
            "ctl save": f"ctl {NAME} save one",
            "ctl restore": f"ctl {NAME} restore one",
            "set": f'set {NAME} Reset {{"To":{list_of(size)}}}',
        }
        figures |= time_each(rig, commands)
        with (
            Child(rig.command(f"watch {NAME}")) as watch,
            Child(rig.command(f"record {NAME} live.mcap")) as record,
        ):
            watch.wait_until(watch.has_printed)
            record.wait_until(Path("live.mcap").exists)
            commands = {"ctl step": f"ctl {NAME} step {size.steps}", "ctl stop": f"ctl {NAME} stop"}
            figures |= time_each(rig, commands)
            run.finish()
            record.finish()
            if watch.finish().count("Spatial=") < size.federates * size.objects * (size.steps - 1):
                raise Failed("watch has missed updates")
    return figures | {"watch_ns": watch.cpu_ns, "record_ns": record.cpu_ns}


def on_a_run(setup: Setup, size: Size) -> Figures:
    rig = rig_of(setup, size, SMALL.classes)
    file = Path("rig.toml")
    file.write_text(file.read_text().replace("clock = {", 'clock = { scale = "max",'))
    commands = {
        "run": f"run rig.toml --for {100 * size.steps}ms --report out --record run.mcap",
        "report": "report out",
        "replay": "replay run.mcap --scale max",
    }
    return time_each(rig, commands)


def without_input(setup: Setup) -> Figures:
    rig = rig_of(setup, SMALL, SMALL.classes)
    with Child(rig.command("serve --json --listen 127.0.0.1:0")) as serve:
        serve.wait_until(serve.has_printed, every_s=0.0002)
        figures = {"serve_ns": time.perf_counter_ns() - serve.started}
        serve.interrupt()
    return figures | time_each(rig, {words: words for words in PLAIN})


def sized(measure: Callable[[Setup, Size], Figures], labels: dict[str, str]) -> list[Row]:
    name = f"pacer {measure.__name__}"
    small = Case(f"{name}, small", lambda setup: measure(setup, SMALL))
    large = Case(f"{name}, large", lambda setup: measure(setup, SMOKE if setup.is_smoke else LARGE))
    return [
        Row(f"`{command}`{rest}", large[f"{command}_ns"], "small", small[f"{command}_ns"])
        for command, rest in labels.items()
    ]


def commands() -> Group:
    files = [f"fom {verb}" for verb in ["check", "show", "codegen", "encode", "decode"]] + ["check"]
    live = [f"ctl {verb}" for verb in ["freeze", "scale", "step", "save", "restore", "stop"]]
    observers = {"top": ", to its first screen", "watch": ", CPU time", "record": ", CPU time"}
    plain = Case("pacer without input", without_input)
    rows = [
        *sized(on_files, dict.fromkeys(files, "")),
        *sized(on_a_run, {"run": ", with a report and a recording", "report": "", "replay": ""}),
        *sized(on_a_rig, dict.fromkeys([*live, "set", "status"], "") | observers),
        *(Row(f"`{words}`", plain[f"{words}_ns"]) for words in PLAIN),
        Row("`serve`, until it listens", plain["serve_ns"]),
    ]
    return Group("commands", rows)
