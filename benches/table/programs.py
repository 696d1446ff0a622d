"""Builds the programs that the cases run, and finds them."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from .children import Command, Skipped

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
PACKAGES = ["pacer-cli", "pacer-benches", "pacer-c", "pacer-python"]
TOOLS = ["cyclictest", "stress-ng", "unshare", "xmllint"]
BUILD_LIMIT_S = 3600

# The programs that an option can name, and what each is.
OPTIONS = {
    "outside-floor": "a floor to use instead of ours, for up to 64 processes; or its C source",
    "cpp": "a program on the standard C++ API, with the arguments of bench.c; or its source",
    "c": "benches/bench.c, built",
    "iceoryx2": "benches/iceoryx2, built",
    "python": "an interpreter that has pacer_rti, with `pacer` beside it",
}


def succeeds(command: Command) -> bool:
    print("+", *command, flush=True)
    try:
        return subprocess.run(command, cwd=ROOT, timeout=BUILD_LIMIT_S).returncode == 0
    except (OSError, subprocess.TimeoutExpired) as error:
        print(error)
        return False


class Programs:
    def __init__(self, options: argparse.Namespace) -> None:
        self.profile = "dev" if options.smoke else "release"
        folder = "debug" if options.smoke else "release"
        self.rust: Path = (options.programs or TARGET / folder).absolute()
        self.own = TARGET / "benches" / folder
        self.named: dict[str, Path] = {
            name: path.absolute()
            for name in OPTIONS
            if (path := getattr(options, name.replace("-", "_")))
        }
        self.sources = {
            name: self.named.pop(name)
            for name in ["outside-floor", "cpp"]
            if name in self.named and self.named[name].suffix in [".c", ".cpp"]
        }
        self.paths = {
            "c": self.own / "cmake/bench_c",
            "iceoryx2": ROOT / "benches/iceoryx2/target" / folder / "iceoryx2-baseline",
            "python": self.own / "venv/bin/python",
            **{name: self.own / name for name in self.sources},
            **self.named,
        }
        self.has_zenoh: bool = options.zenoh
        self.broken: set[str] = set()

    def is_given(self, name: str) -> bool:
        return name in self.named or name in self.sources

    def find(self, name: str) -> Path:
        if name in self.broken:
            raise Skipped(f"{name} did not build")
        if name == "hosts" and not self.has_zenoh:
            raise Skipped("no --zenoh")
        if found := shutil.which(name if name in TOOLS else self.paths.get(name, self.rust / name)):
            return Path(found)
        raise Skipped(f"no --{name} program" if name in OPTIONS else f"no {name}")

    def build(self, needed: set[str]) -> None:
        """Builds Pacer, and those of the other programs that are `needed` and not given."""
        cargo = ["cargo", "build", "--profile", self.profile]
        features = ["--features=pacer-cli/zenoh,pacer-benches/zenoh"] * self.has_zenoh
        if not succeeds([*cargo, *features, *(f"--package={name}" for name in PACKAGES)]):
            sys.exit("error: Pacer did not build")
        self.own.mkdir(parents=True, exist_ok=True)
        peer = ROOT / "benches/iceoryx2"
        cmake, bindings = self.own / "cmake", ROOT / "bindings/cpp"
        # The Rust library is built by now, and CMake's own call of cargo would build it anew.
        configure: Command = [
            *["cmake", f"-S{bindings}", f"-B{cmake}", "--log-level=WARNING"],
            f"-DCARGO={shutil.which('true')}",
            f"-DCMAKE_BUILD_TYPE={'None' if self.profile == 'dev' else 'Release'}",
            f"-DPACER_CARGO_PROFILE={self.profile}",
            f"-DPACER_CARGO_TARGET_DIR={TARGET}",
        ]
        make: Command = ["cmake", "--build", cmake, f"--parallel={os.cpu_count()}", "--target"]
        recipes: dict[str, list[Command]] = {
            "iceoryx2": [
                [*cargo, "--manifest-path", peer / "Cargo.toml", "--target-dir", peer / "target"]
            ],
            "c": [configure, [*make, "bench_c"]],
        }
        if source := self.sources.get("outside-floor"):
            recipes["outside-floor"] = [["cc", "-O2", source, "-o", self.paths["outside-floor"]]]
        if source := self.sources.get("cpp"):
            link: Command = [
                *[
                    "c++",
                    "-O2",
                    "-std=c++14",
                    "-Wno-deprecated",
                    str(source),
                    f"-o{self.paths['cpp']}",
                ],
                *[f"-I{bindings}/include", f"-L{cmake}", f"-Wl,-rpath,{cmake}"],
                *["-lrti1516e", "-lfedtime1516e"],
            ]
            recipes["cpp"] = [configure, [*make, "fedtime1516e"], link]
        for name, commands in recipes.items():
            is_wanted = name in self.sources or (name in needed and name not in self.named)
            if is_wanted and not all(map(succeeds, commands)):
                self.broken.add(name)
        if "python" not in self.named:
            self.install_python()

    def install_python(self) -> None:
        """Lays out what the wheel would install."""
        home = self.own / "venv"
        venv.create(home, clear=True, symlinks=True)
        package = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}), "pacer_rti")
        shutil.copytree(ROOT / "bindings/python/python/pacer_rti", package)
        shutil.copy(self.rust / "libpacer_python.so", package / "_native.abi3.so")
        (home / "bin/pacer").symlink_to(self.rust / "pacer")
