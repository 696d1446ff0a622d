import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from conftest import FOM

import pacer_rti

# pythonfmu's library expects the program that loads it to have an interpreter.
LIBPYTHON = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
needs_libpython = pytest.mark.skipif(
    ".so" not in LIBPYTHON.suffixes or not LIBPYTHON.exists(), reason=f"no shared {LIBPYTHON}"
)

DRIVER = """
import pacer_rti
with pacer_rti.join_rig() as federate:
    frames = federate.frames(write=["Cart/one/Force"], stateless=True)
    for frame in frames:
        frames.send({"Cart/one/Force": (frame.number + 1) % 7})
"""
MAPPING = """
parameters = { body.mass = 2, label = "abc" }
inputs = { force = "Cart/one/Force" }
outputs = { speed = "Cart/one/Speed", steps = "Cart/one/Count", is_fast = "Cart/one/IsOn" }
"""
# In a process of its own, since an FMU's library cannot be unloaded safely.
REFERENCE = """
import json, os, sys, fmpy
description = fmpy.read_model_description(sys.argv[1], validate=False)
unit = fmpy.instantiate_fmu(fmpy.extract(sys.argv[1], sys.argv[1] + ".files"), description)
at = {it.name: [it.valueReference] for it in description.modelVariables}
real, whole = ("Real", "Integer") if description.fmiVersion == "2.0" else ("Float64", "Int32")
getattr(unit, "set" + real)(at["body.mass"], [2])
unit.setString(at["label"], ["abc"])
unit.enterInitializationMode()
unit.exitInitializationMode()
rows = []
for frame in range(40):
    if frame:
        getattr(unit, "set" + real)(at["force"], [frame % 7])
    unit.doStep(frame * 0.01, 0.01)
    outputs = [(real, "speed"), (whole, "steps"), ("Boolean", "is_fast")]
    rows.append([getattr(unit, "get" + kind)(at[name])[0] for kind, name in outputs])
print(json.dumps(rows), flush=True)
os._exit(0)
"""


@pytest.fixture(scope="module")
def fmus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fmus")
    for version, tool in [(2, "pythonfmu"), (3, "pythonfmu3")]:
        model = Path(__file__).with_name("models") / f"plant{version}.py"
        states = ["--handle-state", "--serialize-state"]
        subprocess.run(
            [sys.executable, "-m", tool, "build", "-f", model, *states], cwd=folder, check=True
        )
    return {version: folder / f"Plant{version}.fmu" for version in [2, 3]}


@pytest.fixture
def write_rig(tmp_path, monkeypatch):
    (tmp_path / "unpacked").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "unpacked"))
    monkeypatch.setenv("PACER_SHM_DIR", str(tmp_path))

    def write(fmu, mapping=MAPPING):
        packages = json.dumps(sysconfig.get_path("purelib"))
        (tmp_path / "rig.toml").write_text(f"""
federation = {{ name = "test", fom = {json.dumps(str(FOM))} }}
clock = {{ step = "10ms", scale = "max", realtime = "off" }}
federate = [{{ name = "driver", command = {json.dumps([sys.executable, "-c", DRIVER])} }}]
[[fmu]]
file = {json.dumps(str(fmu))}
env = {{ LD_PRELOAD = {json.dumps(str(LIBPYTHON))}, PYTHONPATH = {packages} }}
{mapping.strip()}
""")
        return tmp_path / "rig.toml"

    return write


def edited(fmu, folder, old, new):
    """A copy of an FMU, with a change to its description."""
    with zipfile.ZipFile(fmu) as source, zipfile.ZipFile(folder / fmu.name, "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            if name == "modelDescription.xml":
                assert old.encode() in content
                content = content.replace(old.encode(), new.encode())
            copy.writestr(name, content)
    return folder / fmu.name


def pacer(*arguments):
    program = Path(sysconfig.get_path("scripts"), "pacer")
    return subprocess.run([program, *arguments], capture_output=True, text=True, timeout=100)


@needs_libpython
@pytest.mark.parametrize("version", [2, 3])
def test_outputs_equal_those_under_fmpy(fmus, version, write_rig, start_rig, tmp_path):
    expected = json.loads(subprocess.check_output([sys.executable, "-c", REFERENCE, fmus[version]]))
    rig, rows = start_rig(write_rig(fmus[version])), []
    for _ in expected:
        rig.step()
        rows.append([rig[f"Cart/one/{name}"] for name in ["Speed", "Count", "IsOn"]])
    assert rows == expected
    assert {row[2] for row in rows} == {False, True}
    rig.stop()
    assert os.listdir(tmp_path / "unpacked") == []


@needs_libpython
def test_elements_of_arrays_are_signals(fmus, write_rig, start_rig):
    mapping = """
    parameters = { gains = [10, 100] }
    inputs = { "aim[2]" = "Cart/one/Force" }
    outputs = { "pose[1]" = "Cart/one/Pose.X", "pose[2]" = "Cart/one/Pose.Y" }
    """
    rig = start_rig(write_rig(fmus[3], mapping))
    rig.step(3)
    assert rig["Cart/one/Pose"] == {"X": 30.0, "Y": 200.0}
    assert rig["Cart/one/Pose.Y"] == 200.0


@needs_libpython
def test_signal_leaves_the_other_elements_of_its_array_as_they_were_set(fmus, write_rig, start_rig):
    mapping = """
    parameters = { "aim[1]" = 9 }
    inputs = { "aim[2]" = "Cart/one/Force" }
    outputs = { "pose[1]" = "Cart/one/Pose.X", "pose[2]" = "Cart/one/Pose.Y" }
    """
    rig = start_rig(write_rig(fmus[3], mapping))
    rig.step(3)
    rig.save("early")
    assert rig["Cart/one/Pose"] == {"X": 9.0, "Y": 2.0}
    rig.restore("early")
    rig.step(2)
    assert rig["Cart/one/Pose"] == {"X": 9.0, "Y": 4.0}


@needs_libpython
@pytest.mark.parametrize("version", [2, 3])
def test_error_counts_as_a_loss(fmus, version, write_rig):
    rig = write_rig(fmus[version], "parameters.breaks_at = 0.045")
    run = pacer("run", rig, "--for", "1s", "--json")
    lost = [it["name"] for it in json.loads(run.stdout)["federates"] if it["lost"]]
    assert (run.returncode, lost) == (1, [f"Plant{version}"])
    assert f"at 0.05 s: fmi{version}DoStep returned" in run.stderr


@needs_libpython
@pytest.mark.parametrize("version", [2, 3])
def test_restored_fmu_repeats_itself(fmus, version, write_rig, start_rig):
    rig = start_rig(write_rig(fmus[version]))
    rig.step(5)
    rig.save("early")
    rig.step(10)
    first = rig["Cart/one/Speed"]
    rig.restore("early")
    rig.step(10)
    assert (rig.frame, rig["Cart/one/Count"], rig["Cart/one/Speed"]) == (15, -15, first)


@needs_libpython
def test_fmu_that_cannot_serialize_its_state_fails_the_save(fmus, write_rig, start_rig, tmp_path):
    claim = 'canSerializeFMUState="true"'
    rig = start_rig(write_rig(edited(fmus[3], tmp_path, claim, "")))
    with pytest.raises(pacer_rti.RTIError, match="cannot save"):
        rig.save("early")
    rig.step(2)
    assert rig["Cart/one/Count"] == -2


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ('inputs.froce = "Cart/one/Force"', 'did you mean "force"'),
        ('inputs.speed = "Cart/one/Force"', '"speed" is no input'),
        ('inputs.force = "Cart/one/Froce"', 'did you mean "Force"'),
        ('inputs.aim = "Cart/one/Force"', "this is an array"),
        ('inputs."aim[0]" = "Cart/one/Force"', "indices count from 1"),
        ('outputs.label = "Cart/one/Speed"', "is a String, and not a number"),
        ('outputs = { speed = "Cart/one/Speed", steps = "Cart/one/Speed" }', "two writers"),
        ('parameters.body.mass = "heavy"', '"heavy" is no number'),
        ("parameters.gains = [1, 2, 3]", "expected 2 numbers, found 3"),
        ("input = {}", "inputs"),
        ('name = "driver"', "also named"),
    ],
)
def test_wrong_mapping_is_refused_with_its_line(fmus, write_rig, mapping, words):
    check = pacer("check", write_rig(fmus[3], mapping))
    assert check.returncode == 2
    assert words in check.stderr
    assert "rig.toml:8:" in check.stderr


def link():
    entry = zipfile.ZipInfo("resources/link")
    entry.external_attr = 0o120777 << 16
    return entry


def description(version, interface):
    root = f'<fmiModelDescription fmiVersion="{version}" guid="">'
    text = f'{root}\n<{interface} modelIdentifier="m"/></fmiModelDescription>'
    return {"modelDescription.xml": text}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"../outside": ""}, "is outside the FMU"),
        ({link(): "elsewhere"}, "is a symbolic link"),
        ({"readme": ""}, "has no modelDescription.xml"),
        (description("1.0", "CoSimulation"), "modelDescription.xml:1: this is FMI 1.0"),
        (description("2.0", "ModelExchange"), "not exported for co-simulation"),
        (description("2.0", "CoSimulation"), "binaries/linux64/m.so"),
        (None, "is no FMU"),
    ],
)
def test_unusable_archive_is_refused(write_rig, tmp_path, files, words):
    fmu = tmp_path / "bad.fmu"
    fmu.write_text("no archive")
    if files:
        with zipfile.ZipFile(fmu, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    check = pacer("check", write_rig(fmu, ""))
    assert check.returncode == 2
    assert words in check.stderr
    assert "rig.toml:6:" in check.stderr


@pytest.mark.parametrize(("count", "is_refused"), [(100_000, False), (100_001, True)])
def test_number_of_files_is_limited(fmus, write_rig, tmp_path, count, is_refused):
    fmu = shutil.copy(fmus[3], tmp_path)
    with zipfile.ZipFile(fmu, "a") as archive:
        for number in range(count - len(archive.namelist())):
            archive.writestr(f"resources/{number}", "")
    check = pacer("check", write_rig(fmu, ""))
    assert check.returncode == 2 * is_refused
    assert ("may hold 100000 files, not 100001" in check.stderr) == is_refused


def with_stated_size(fmu, folder, size):
    """A copy of an FMU with one more file, of two bytes, whose size the archive gives as `size`."""
    copy = shutil.copy(fmu, folder)
    with zipfile.ZipFile(copy, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("resources/table", "ab")
        archive.getinfo("resources/table").file_size = size
    return copy


def test_unpacked_size_is_limited(fmus, write_rig, tmp_path):
    check = pacer("check", write_rig(with_stated_size(fmus[3], tmp_path, 5 << 30), ""))
    assert check.returncode == 2
    assert "may unpack to 4.0 GiB, not 5.0 GiB" in check.stderr


def test_file_that_is_larger_than_stated_is_not_unpacked(fmus, write_rig, tmp_path):
    run = pacer("run", write_rig(with_stated_size(fmus[3], tmp_path, 1), ""), "--for", "10ms")
    assert run.returncode == 1
    assert "cannot unpack" in run.stderr
    assert os.listdir(tmp_path / "unpacked") == []


@pytest.mark.parametrize(("length", "is_refused"), [(1 << 20, False), ((1 << 20) + 1, True)])
def test_length_of_an_array_is_limited(fmus, write_rig, tmp_path, length, is_refused):
    fmu = edited(fmus[3], tmp_path, '<Dimension start="2"', f'<Dimension start="{length}"')
    check = pacer("check", write_rig(fmu, 'outputs."pose[1048576]" = "Cart/one/Speed"'))
    assert check.returncode == 2 * is_refused
    assert ("1 to 1048576 elements" in check.stderr) == is_refused
