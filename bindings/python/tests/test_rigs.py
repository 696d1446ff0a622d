import json
import subprocess
import sys
from pathlib import Path

import pytest

import pacer_rti

ROOT = Path(__file__).parents[3]


@pytest.mark.skipif(
    not (ROOT / "target/cpp/tests/mixed/counter_cpp").exists(),
    reason="bindings/cpp/test has not built the C and C++ federates",
)
def test_every_language_counts_alike(start_rig):
    subprocess.run(["cargo", "build", "--quiet", "--example", "counter"], cwd=ROOT, check=True)
    rig = start_rig(ROOT / "configs/mixed.toml")
    names = ["rust", "python", "c", "cpp"]
    for frames, total in [(1, 1), (99, 100)]:
        rig.step(frames)
        assert rig.frame == total
        assert {rig[f"Counter/{name}/Count"] for name in names} == {total}
    report = rig.stop()
    assert sorted(it["name"] for it in report["federates"]) == sorted(names)
    assert all(it["received"] >= 100 * (len(names) - 1) for it in report["federates"])


def test_starter_runs_and_passes_its_own_test(start_rig, tmp_path):
    pacer = Path(sys.executable).with_name("pacer")
    subprocess.run([pacer, "init", "--lang", "python", tmp_path], check=True)
    subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, check=True)
    rig = start_rig(tmp_path / "rig.toml")
    with pytest.raises(KeyError, match="no value yet"):
        rig["Servo/left/Angle"]
    with pytest.raises(pacer_rti.NameNotFound, match='did you mean "Angle"'):
        rig["Servo/left/Angel"]


def test_rig_that_cannot_start_fails_the_test(start_rig, tmp_path):
    with pytest.raises(pytest.fail.Exception, match="status 2"):
        start_rig(tmp_path / "missing.toml")


def test_signals_are_read_and_written_by_name(join):
    names = ["Cart/one/Pose.X", "Cart/one/Pose.Y"]
    frames = join("a").frames("1ms", read=names, write=names)
    assert next(frames).signals == {}
    with pytest.raises(KeyError, match="not among the signals"):
        frames.send({"Cart/one/Speed": 1})
    frames.send(dict(zip(names, [1, 2.5], strict=True)))
    assert next(frames).signals == {"Cart/one/Pose.X": 1.0, "Cart/one/Pose.Y": 2.5}


@pytest.mark.parametrize(
    ("scenario", "key"),
    [
        ("pingpong", "one_way_p999_ns"),
        ("throughput", "updates_per_s"),
        ("lockstep", "steps_per_s"),
        ("paced", "lateness_max_ns"),
    ],
)
def test_benchmark_passes_its_own_checks(scenario, key, tmp_path, monkeypatch):
    monkeypatch.setenv("PACER_SHM_DIR", str(tmp_path))
    command = [sys.executable, ROOT / "benches/bench.py", scenario, "--count", "200"]
    assert key in json.loads(subprocess.check_output(command))
