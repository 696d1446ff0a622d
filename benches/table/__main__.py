"""Builds what it needs, times Pacer beside its baselines, and writes docs/performance.md.

The figures of groups that are not run are kept from earlier runs. The exit status is 1 if a case
has failed; a missed target is only marked.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from . import commands, messages, page, parts, rigs
from .model import Setup
from .plots import PLOTS
from .programs import OPTIONS, ROOT, TARGET, Programs
from .results import Absent, Results

GROUPS = {
    group.name: group
    for group in [
        messages.latency(),
        messages.sizes(),
        messages.throughput(),
        messages.fanout(),
        messages.lockstep(),
        messages.pacing(),
        messages.under_load(),
        messages.languages(),
        parts.services(),
        parts.models(),
        parts.bridges(),
        parts.network(),
        parts.hosts(),
        rigs.rigs(),
        commands.commands(),
        rigs.soak(),
    ]
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m benches.table", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; by default all but soak")
    add("--rounds", type=int, default=3, help="how often each case runs [default: 3]")
    add("--smoke", action="store_true", help="one tiny round of the debug build, and docs/ is kept")
    add("--zenoh", action="store_true", help="build with the feature that the hosts group needs")
    steps = parser.add_mutually_exclusive_group().add_argument
    steps("--build-only", action="store_true", help="build, and run nothing")
    steps("--no-build", action="store_true", help="run what was built earlier")
    steps("--write-only", action="store_true", help="write the stored figures, and run nothing")
    steps("--programs", type=Path, metavar="DIR", help="run the Rust programs in this folder")
    for name, what in OPTIONS.items():
        add(f"--{name}", type=Path, metavar="FILE", help=what)
    foms = os.environ.get("PACER_TEST_FOMS")
    add("--foms", type=Path, default=foms, metavar="DIR", help="[default: $PACER_TEST_FOMS]")
    options = parser.parse_args()
    if unknown := [name for name in options.groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]!r}; there are {', '.join(GROUPS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def write(results: Results, root: Path) -> None:
    """Fills in the pages under `root`, as far as there are figures."""
    groups = [group for group in GROUPS.values() if group.name in results.groups]
    blocks = {group.name: page.table(group, results) for group in groups}
    if groups:
        blocks["summary"] = page.summary(groups, results)
    for name, draw in {**PLOTS, "headline": page.headline}.items():
        try:
            text = draw(results)
        except Absent as absent:
            print(f"{name} is left as it is, as one of its figures is: {absent}")
            continue
        if name in PLOTS:
            (root / "docs" / name).write_text(text, encoding="utf-8")
        else:
            blocks[name] = text
    for name in ["README.md", "docs/performance.md"]:
        if root != ROOT:
            shutil.copy(ROOT / name, root / name)
        page.fill(root / name, blocks)
    print(f"wrote {root / 'docs/performance.md'}, from {results.path}")


def main() -> int:
    options = parse()
    groups = [GROUPS[name] for name in options.groups or GROUPS if options.groups or name != "soak"]
    setup = Setup(Programs(options), options.smoke, options.foms and options.foms.absolute())
    if not (options.no_build or options.write_only or options.programs):
        setup.programs.build({case.name.split()[0] for it in groups for case in it.cases()})
    if options.build_only:
        return 1 if setup.programs.broken else 0
    folder = TARGET / ("benches/smoke" if options.smoke else "benches")
    results, has_failed = Results(folder / "results.json"), False
    for group in [] if options.write_only else groups:
        results.run(group, setup, 1 if options.smoke or group.name == "soak" else options.rounds)
        table = page.table(group, results)
        has_failed |= page.FAILED in table
        print(
            f"\n{group.name}, in {results.groups[group.name]['seconds']} s\n{table}\n", flush=True
        )
    root = folder if options.smoke else ROOT
    (root / "docs").mkdir(parents=True, exist_ok=True)
    write(results, root)
    return int(has_failed)


sys.exit(main())
