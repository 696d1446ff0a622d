"""Builds the package with maturin, and puts the `pacer` executable into it.

maturin builds an extension module or a program, not both. With pip, `-C profile=dev` selects
another cargo profile, and `-C features=zenoh` the executable's features.
"""

import contextlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import maturin

Settings = dict[str, str] | None

HERE = Path(__file__).resolve().parent
WORKSPACE = HERE.parent.parent


@contextlib.contextmanager
def _scripts_folder() -> Iterator[Path]:
    """Enters this folder, where maturin needs the `data` folder of pyproject.toml to exist."""
    if not shutil.which("cargo"):
        raise SystemExit("pacer-rti is built with Rust, and there is no cargo on the PATH")
    scripts = HERE / "wheel-data/scripts"
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.chdir(HERE):
            yield scripts
    finally:
        shutil.rmtree(scripts.parent)


@contextlib.contextmanager
def _executable(settings: Settings) -> Iterator[Settings]:
    """Builds `pacer` for maturin to pick up, and gives maturin's own settings."""
    settings = settings or {}
    common = ["--locked", "--profile", settings.get("profile", "release")]
    build = ["cargo", "build", "--package=pacer-cli", "--bin=pacer", *common]
    build += ["--features", settings.get("features", "")]
    with _scripts_folder() as scripts:
        messages = subprocess.check_output([*build, "--message-format=json-render-diagnostics"])
        executables = (json.loads(line).get("executable") for line in messages.splitlines())
        shutil.copy(next(filter(None, executables)), scripts)
        yield {"maturin.build-args": " ".join(common)}


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    with _scripts_folder():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _executable(config_settings) as settings:
        return maturin.build_wheel(wheel_directory, settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _executable(config_settings) as settings:
        return maturin.build_editable(wheel_directory, settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Packs all that git tracks, since maturin would leave out the executable's crates."""
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=WORKSPACE, text=True)
    with tempfile.TemporaryDirectory() as scratch:
        metadata = Path(scratch, prepare_metadata_for_build_wheel(scratch))
        # At the top, it must point to this file. maturin still reads the one in this folder.
        project = Path(scratch, "pyproject.toml")
        build_system = (HERE / project.name).read_text().partition("\n[project]")[0]
        project.write_text(build_system.replace('["."]', '["bindings/python"]'))

        files = {name: WORKSPACE / name for name in tracked.split("\0") if name}
        files |= {"PKG-INFO": metadata / "METADATA", project.name: project}
        sdist = Path(sdist_directory, f"{metadata.stem}.tar.gz")
        sdist.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(sdist, "w:gz", dereference=True) as archive:
            for name, path in files.items():
                archive.add(path, f"{metadata.stem}/{name}")
    return sdist.name
