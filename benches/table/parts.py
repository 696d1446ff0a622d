"""The groups that have a program of their own in benches/src/bin."""

from .cases import ONE_WAY, command, fixed, timed, with_shares
from .children import json_of
from .model import Case, Figures, Group, Row, Setup, at_most, under
from .units import size_text

TAIL = "one_way_p99_ns"


def service(case: str, size: int = 1) -> Case:
    def measure(setup: Setup) -> Figures:
        few = size if case == "event" else min(size, 30)
        words = f"services {case} {setup.size(size, few)} {setup.size(50_000, 20)}"
        return dict(json_of(command(setup, words)))

    return Case(f"services {case} {size}", measure)


def services() -> Group:
    step, one_way = service("lockstep")["each_ns"], service("one-way")["each_ns"]
    near, far = (service("event", gap)["each_ns"] for gap in [1, 10**9])
    transfer, objects = service("ownership")["each_ns"], service("objects", 100_000)
    few, some, many = (service("regions", count) for count in [10, 1000, 10_000])
    kills = fixed("recovery {count}", 15, 1)
    event = "an event between two `nextMessageRequest` federates"
    register = "registering and discovering one of 100,000 objects"
    rows = [
        Row(event, near, "a lockstep step", step, at_most(4)),
        Row("the same after an idle gap of 10⁹", far, "a lockstep step", step, at_most(4)),
        Row(
            "a lockstep step that the MOM watches", service("watched")["each_ns"], "unwatched", step
        ),
        Row("an ownership transfer", transfer, "one way", one_way, at_most(20)),
        Row(register, objects["register_ns"], "its update", objects["update_ns"], at_most(10)),
        Row("its first update", objects["first_update_ns"], "its second", objects["update_ns"]),
        Row("an update, 10,000 regions", many["update_ns"], "10", few["update_ns"], at_most(2)),
        Row("a move and an update, 10,000 regions", many["move_ns"], "10", few["move_ns"]),
        Row("setting up one of 10,000 regions", many["set_up_ns"], "of 1,000", some["set_up_ns"]),
        Row(
            "from a regulator's kill to the grant, p50", kills["grant_p50_ns"], target=at_most(10e6)
        ),
        Row("the same", kills["grant_p50_ns"], "to `waitpid`", kills["waitpid_p50_ns"]),
        Row("the same, maximum", kills["grant_max_ns"], "to `waitpid`", kills["waitpid_max_ns"]),
    ]
    return Group("services", rows)


def models() -> Group:
    def load(setup: Setup) -> Figures:
        setup.programs.find("xmllint")
        words = f"fom loading {setup.size(15, 1)} {{rpr}}"
        return dict(json_of(command(setup, words, rpr=setup.rpr_fom())))

    loading, encoding = Case("fom loading", load), fixed("fom encoding {count}", 31, 1)
    rpr, encode = loading["load_ns"], "generated code encoding a 64-byte record"
    rows = [
        Row(
            "loading the 1 MB RPR FOM", rpr, "`xmllint --noout`", loading["xmllint_ns"], at_most(1)
        ),
        Row("loading ten times that", loading["tenfold_ns"], "the RPR FOM", rpr, at_most(12)),
        Row(encode, encoding["encode_ns"], "`memcpy`", encoding["copy_ns"], at_most(2)),
    ]
    return Group("models", rows)


def bridges() -> Group:
    rows = []
    for label, count, relays in [
        ("one bridge", 1, 0),
        ("two bridges", 2, 0),
        ("one bridge and a federate", 1, 1),
        ("two bridges and two federates", 2, 2),
    ]:
        edge = timed(f"bridges edge {count} {relays} {{seconds}}", 2)
        delay, target = edge["delay_p99_ns"], at_most((2 + relays) * 1e6 + 1e5)
        rows.append(Row(f"an edge through {label}, p99", delay, target=target))
        rows.append(Row("the same in the report", edge["reported_p99_ns"], "from outside", delay))
    for kind, what in [("attributes", "attributes"), ("elements", "elements of an array")]:
        frame, label = timed(f"bridges {kind} 1000 {{seconds}}", 1), f"a frame of 1,000 {what}"
        rows.append(Row(f"{label}, p50", frame["frame_p50_ns"], target=at_most(20_000)))
        rows.append(Row("the same, p99", frame["frame_p99_ns"]))
    return Group("bridges", rows)


def network() -> Group:
    rows = []
    for size in [64, 3001]:
        ours, echo = (timed(f"serve {case} {{seconds}} {size}", 0.5) for case in ["pacer", "tcp"])
        label = f"Federate Protocol, {size_text(size)}, one way"
        rows.append(Row(f"{label}, p50", ours[ONE_WAY], "TCP echo", echo[ONE_WAY], at_most(1.25)))
        rows.append(Row("the same, p99", ours[TAIL], "TCP echo", echo[TAIL]))
    return Group("network", rows)


def hosts() -> Group:
    bare, remote, local, alone = (
        timed(f"hosts {case} {{seconds}}", 1) for case in ["zenoh", "remote", "local", "alone"]
    )

    def step(setup: Setup) -> Figures:
        figures = timed("hosts lockstep {seconds}", 2).measure(setup)
        return with_shares(figures, figures["frames"])

    both, label = Case("hosts lockstep", step), "one way to another host, p50"
    rows = [
        Row(label, remote[ONE_WAY], "Zenoh, to its callback", bare[ONE_WAY], at_most(1.25)),
        Row("the same", remote[ONE_WAY], "Zenoh, to a thread", bare["to_thread_p50_ns"]),
        Row("the same, p99", remote[TAIL], "Zenoh, to its callback", bare[TAIL]),
        Row("one way within a host, p50", local[ONE_WAY], "no link", alone[ONE_WAY], at_most(1.1)),
        Row("two hosts at 1 kHz: steps that overran", both["overruns_share"], target=under(0.01)),
        Row("the same: lateness p50", both["lateness_p50_ns"]),
        Row("the same: lateness p99", both["lateness_p99_ns"]),
        Row("the same: uncertainty of the clocks' offset", both["clock_uncertainty_ns"]),
    ]
    return Group("hosts", rows)
