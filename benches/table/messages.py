"""The groups that time updates and grants, in each language."""

from .cases import (
    ONE_WAY,
    RATE,
    STEPS,
    bench,
    counted,
    cyclictest,
    fixed,
    floor,
    iceoryx2,
    loaded,
    paced,
)
from .model import Case, Figure, Group, Row, Target, at_least, at_most, under
from .units import size_text

PINGPONG, THROUGHPUT, LOCKSTEP = bench("pingpong"), bench("throughput"), bench("lockstep")
FLAG, PEER_PINGPONG, PEER_THROUGHPUT = (
    floor("pingpong spin"),
    iceoryx2("pingpong"),
    iceoryx2("throughput"),
)
PACED = paced("pacer --json bench paced --count {count}", 4000)
CYCLICTEST = cyclictest(1000, 4000)
SIZES = [8, 200, 3001, 47_000, 1 << 20, 16 << 20]
FEDERATES = [2, 3, 8, 13, 32, 61, 128]
# Each federate maps all others' rings. For more than so many, those of the usual size take seconds.
CROWD = 32
LATENESS = {"p50": "p50", "p99": "p99", "p999": "p99.9", "max": "maximum"}


def versus(
    label: str, key: str, case: Case, name: str, other: Case, target: Target | None = None
) -> Row:
    return Row(label, case[key], name, other[key], target)


def objects(scenario: str, count: int) -> Case:
    return bench(f"{scenario} --objects {count}", seconds=0.6)


def shapes(scenario: str, key: str, plain: Case) -> list[Row]:
    """The variations that latency and throughput share."""
    one = bench(f"{scenario} --bytes 13")
    rows = [
        versus("polling", key, bench(f"{scenario} --wait poll"), "blocking", plain),
        versus(
            "time stamp order", key, bench(f"{scenario} --order timestamp"), "receive order", plain
        ),
    ]
    for count in [7, 100]:
        many = bench(f"{scenario} --bytes 13 --attributes {count}")
        rows.append(versus(f"{count} attributes of 13 bytes", key, many, "one", one))
    flat = at_most(2) if key == ONE_WAY else at_least(0.5)
    for count in [1009, 100_000]:
        many, few = objects(scenario, count), objects(scenario, 10)
        rows.append(versus(f"{count:,} objects", key, many, "10 objects", few, flat))
    return rows


def latency() -> Group:
    idle = bench("pingpong --federates 102")
    rows = [
        versus("one way, p50", ONE_WAY, PINGPONG, "iceoryx2", PEER_PINGPONG, at_most(0.5)),
        versus("one way, p50", ONE_WAY, PINGPONG, "floor", FLAG, at_most(3)),
        versus("one way, p99", "one_way_p99_ns", PINGPONG, "iceoryx2", PEER_PINGPONG),
        Row("one way, p99.9", PINGPONG["one_way_p999_ns"]),
        versus("beside 100 idle federates", ONE_WAY, idle, "alone", PINGPONG, under(1.2)),
    ]
    return Group("latency", rows + shapes("pingpong", ONE_WAY, PINGPONG))


def by_size(size: int) -> dict[str, Figure]:
    """One way, with every byte written and read."""
    arguments = f"pingpong --bytes {size} --whole"
    return {
        "copied": bench(arguments)[ONE_WAY],
        "loaned": bench(f"{arguments} --loan")[ONE_WAY],
        "iceoryx2": iceoryx2("pingpong", size, "whole")[ONE_WAY],
    }


def sizes() -> Group:
    rows = []
    for size in SIZES:
        ways, name = by_size(size), size_text(size)
        target = at_most(1) if size >= 1 << 20 else None
        rows.append(Row(f"{name}, copied", ways["copied"], "iceoryx2", ways["iceoryx2"]))
        rows.append(Row(f"{name}, loaned", ways["loaned"], "iceoryx2", ways["iceoryx2"], target))
        if target:
            ours = bench(f"pingpong --bytes {size} --loan")
            peer = iceoryx2("pingpong", size)
            label = f"{name}, loaned, only its ends touched"
            rows.append(versus(label, ONE_WAY, ours, "iceoryx2", peer, target))
    return Group("sizes", rows)


def throughput() -> Group:
    rows = [
        versus("updates", RATE, THROUGHPUT, "iceoryx2", PEER_THROUGHPUT, at_least(2)),
        Row("updates", THROUGHPUT[RATE], "one per floor time", FLAG["one_way_per_s"], at_least(1)),
        *shapes("throughput", RATE, THROUGHPUT),
    ]
    for size in [200, 3001, 470_000]:
        ours = bench(f"throughput --bytes {size} --whole")
        peer = iceoryx2("throughput", size, "whole")
        rows.append(versus(f"{size_text(size)}, every byte", RATE, ours, "iceoryx2", peer))
    return Group("throughput", rows)


def fanout() -> Group:
    def case(subscribers: int) -> Case:
        template = f"pacer --json bench fanout --subscribers {subscribers} --count {{count}}"
        return fixed(template, 60, 2)

    rows = []
    for what, key in [("an update", "send_p50_ns"), ("the wake-up", "wake_up_p50_ns")]:
        for count in [7, 32]:
            target = at_most(1.5) if (key, count) == ("send_p50_ns", 32) else None
            label = f"{what}, {count} subscribers"
            rows.append(versus(label, key, case(count), "one", case(1), target))
    rows.insert(
        2, versus("an update, 32 subscribers, mean", "send_mean_ns", case(32), "one", case(1))
    )
    return Group("fanout", rows)


def by_federates(count: int) -> dict[str, Figure]:
    way = "spin" if count == 2 else "yield"
    backlog = f"--backlog {256 << 10}" * (count > CROWD)
    return {
        "Pacer": bench(f"lockstep --federates {count} {backlog}")[STEPS],
        "floor": floor(f"barrier {way} {count}", count)[STEPS],
    }


def lockstep() -> Group:
    targets = {2: at_least(1 / 4), 8: at_least(2 / 3), 32: at_least(2 / 3)}
    rows = []
    for count in FEDERATES:
        both, label = by_federates(count), f"{count} federates"
        label += ", backlogs of 256 kB" * (count > CROWD)
        rows.append(Row(label, both["Pacer"], "floor", both["floor"], targets.get(count)))
    two, polling = rows[0].figure.case, bench("lockstep --wait poll")
    many = bench("lockstep --objects 1009")
    rows.append(versus("2 federates, polling", STEPS, polling, "blocking", two))
    rows.append(versus("2 federates of 1,009 objects", STEPS, many, "of one", two))
    first, few = (by_federates(count)["Pacer"].case["first_step_ns"] for count in [CROWD, 8])
    rows.append(Row(f"the first step of {CROWD}, which maps the rings", first, "of 8", few))
    return Group("lockstep", rows)


def lateness(label: str, ours: Case, peer: Case, targets: dict[str, Target]) -> list[Row]:
    return [
        versus(f"{label}, {name}", f"lateness_{key}_ns", ours, "cyclictest", peer, targets.get(key))
        for key, name in LATENESS.items()
    ] + [Row(f"{label}, steps that overran", ours["overruns_share"])]


def pacing() -> Group:
    def at(step: str, frames: int) -> Case:
        return paced(f"pacer --json bench paced --step {step} --count {{count}}", frames)

    fastest = at("20us", 100_000)
    rows = [
        *lateness("1 kHz", PACED, CYCLICTEST, {"p50": at_most(1 / 40), "p99": at_most(1 / 10)}),
        *lateness("60 Hz", at("60Hz", 120), cyclictest(16_667, 120), {})[:2],
        *lateness("7 kHz", at("7kHz", 7000), cyclictest(143, 7000), {})[:2],
        Row("50 kHz, p50", fastest["lateness_p50_ns"]),
        Row("50 kHz, p99", fastest["lateness_p99_ns"]),
        Row(
            "50 kHz, frames late by over a period", fastest["late_frames_share"], target=under(0.01)
        ),
        Row("50 kHz, steps that overran", fastest["overruns_share"]),
    ]
    return Group("pacing", rows)


def under_load() -> Group:
    # A time slice takes milliseconds, so these need longer.
    pingpong, updates, steps = (
        loaded(bench(it, 1)) for it in ["pingpong", "throughput", "lockstep"]
    )
    flag = loaded(fixed("floor pingpong spin {count}", 200_000, 20))
    ours = loaded(paced(PACED.name, 2000))
    rows = [
        versus("one way, p50", ONE_WAY, pingpong, "floor", flag),
        versus("one way, mean", "one_way_mean_ns", pingpong, "floor", flag),
        versus("updates", RATE, updates, "quiet", THROUGHPUT),
        versus("lockstep, 2 federates", STEPS, steps, "quiet", LOCKSTEP),
        *lateness("lateness at 1 kHz", ours, loaded(cyclictest(1000, 2000)), {}),
    ]
    return Group("loaded", rows)


def languages() -> Group:
    def case(language: str, scenario: str, size: int = 64) -> Case:
        if language == "Python":
            script = "python {root}/benches/bench.py"
            return counted(f"{script} {scenario} --count {{count}} --bytes {size}")
        program = {"C": "c", "C++": "cpp"}[language]
        return counted(
            f"{program} {scenario} {{root}}/cli/src/bench/probe.xml 2 {{count}} {size} block"
        )

    targets = {
        ("C", "pingpong"): at_most(1.1),
        ("C", "throughput"): at_least(1 / 1.1),
        ("C", "lockstep"): at_least(1 / 1.1),
        ("C++", "throughput"): at_least(1 / 2),
        ("C++", "lockstep"): at_least(1 / 3),
        ("Python", "lockstep"): at_least(1 / 10),
    }
    rows = [versus("one way, C++", ONE_WAY, case("C++", "pingpong"), "floor", FLAG, at_most(6))]
    for what, scenario, key, size in [
        ("one way", "pingpong", ONE_WAY, 64),
        ("one way, 3 kB", "pingpong", ONE_WAY, 3001),
        ("updates", "throughput", RATE, 64),
        ("lockstep", "lockstep", STEPS, 64),
    ]:
        rust = bench(f"{scenario} --bytes {size}")
        for language in ["C", "C++", "Python"]:
            target = targets.get((language, scenario)) if size == 64 else None
            other = case(language, scenario, size)
            rows.append(versus(f"{what}, {language}", key, other, "Rust", rust, target))
    rig = paced("python {root}/benches/bench.py paced --count {count}", 2000)
    rows.append(Row("1 kHz, Python, steps that overran", rig["overruns_share"], target=under(0.01)))
    rows.append(Row("1 kHz, Python, lateness p99", rig["lateness_p99_ns"]))
    return Group("languages", rows)
