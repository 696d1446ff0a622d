"""Signals in the frame loop and in the pytest fixture: types, quality, restores and threads."""

import json
import subprocess
import sys
import textwrap
import threading
from itertools import islice
from pathlib import Path

import pytest

import pacer_rti
from pacer_rti import Quality

FOM = Path(__file__).with_name("cart.xml")
PACER = Path(sys.executable).with_name("pacer")
SPEED = "Cart/one/Speed"

FLAKY_SOURCE = f"""
with pacer_rti.join_rig() as federate:
    frames = federate.frames(write=["{SPEED}"], stateless=True)
    for frame in frames:
        frames.send({{"{SPEED}": None if frame.number in (3, 4) else frame.number + 1}})
"""
LOGGER = f"""
with pacer_rti.join_rig() as federate, open("samples", "w") as file:
    for frame in federate.frames(read=["{SPEED}"], stateless=True):
        quality = frame.quality.get("{SPEED}")
        sample = [frame.number, frame.signals.get("{SPEED}"), quality and quality.name]
        print(json.dumps(sample), file=file)
"""


def write_rig(directory, steps=None, **programs):
    """Writes a rig with a federate for each of `programs`: Python source, or a whole command."""
    text = f"""
federation = {{ name = "test", fom = {json.dumps(str(FOM))}, saves = "saves" }}
clock = {{ step = "10ms", scale = "max", realtime = "off" }}
"""
    for name, command in programs.items():
        if isinstance(command, str):
            source = "import json, sys, threading, pacer_rti\n" + textwrap.dedent(command)
            command = [sys.executable, "-c", source]
        step = (steps or {}).get(name, "10ms")
        text += f'[[federate]]\nname = "{name}"\nstep = "{step}"\ncommand = {json.dumps(command)}\n'
    (directory / "rig.toml").write_text(text)
    return directory / "rig.toml"


def run_rig(path, *options):
    command = [PACER, "run", path, "--for", "100ms", *options]
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=120)


def read_samples(directory):
    return [json.loads(line) for line in (directory / "samples").read_text().splitlines()]


@pytest.fixture(autouse=True)
def isolate_shared_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("PACER_SHM_DIR", str(tmp_path))


def test_signals_have_the_type_and_quality_that_were_sent(join):
    names = [SPEED, "Cart/one/Count", "Cart/one/IsOn"]
    frames = join("a").frames("1ms", read=names, write=names)
    assert next(frames).quality == {}
    frames.send(dict(zip(names, [1, 2, True], strict=True)))
    frame = next(frames)
    assert [type(frame.signals[name]) for name in names] == [float, int, bool]
    assert frame.quality == dict.fromkeys(names, Quality.VALID)
    frames.send({SPEED: None})
    frames.send({"Cart/one/Count": 3}, stale=True)
    frame = next(frames)
    assert [frame.signals[name] for name in names] == [1.0, 3, True]
    assert [frame.quality[name] for name in names] == [Quality.STALE, Quality.STALE, Quality.VALID]


def test_thread_sends_while_the_loop_waits(join):
    class Sender(pacer_rti.FederateAmbassador):
        def time_advance_grant(self, time):
            thread = threading.Thread(target=frames.send, args=({SPEED: time},))
            thread.start()
            thread.join()

    frames = join("a", ambassador=Sender()).frames("1ms", read=[SPEED], write=[SPEED])
    assert [frame.signals.get(SPEED) for frame in islice(frames, 3)] == [None, 0, 1000]


@pytest.mark.parametrize(("statement", "status"), [("1 / 0", 1), ("sys.exit(3)", 1), ("pass", 0)])
def test_failure_in_the_thread_of_the_frame_loop_fails_the_run(tmp_path, statement, status):
    model = f"""
    def run_frames():
        for frame in federate.frames():
            if frame.number == 3:
                {statement}
    with pacer_rti.join_rig() as federate:
        thread = threading.Thread(target=run_frames)
        thread.start()
        thread.join()
    """
    run = run_rig(write_rig(tmp_path, model=model))
    assert run.returncode == status, run.stderr


@pytest.mark.parametrize(("status", "is_lost"), [(0, False), (3, True)])
def test_callbacks_go_on_after_sys_exit_in_an_immediate_callback(join, status, is_lost):
    delivered = threading.Semaphore(0)

    class Exiting(pacer_rti.FederateAmbassador):
        def posted(self, topic, text):
            delivered.release()
            sys.exit(status)

    witness = join("witness")
    with join("a", ambassador=Exiting(), callback_model=pacer_rti.CallbackModel.IMMEDIATE):
        for _ in range(3):
            witness.post("topic", "text")
        assert all(delivered.acquire(timeout=60) for _ in range(3))
    witness.evoke_multiple_callbacks()
    assert ("federate_lost" in dict(witness.ambassador.calls)) == is_lost


def test_fixture_reports_quality_and_a_deleted_instance(start_rig, tmp_path):
    owner = """
    with pacer_rti.join_rig() as federate:
        frames = federate.frames(write=["Cart/two/Pose.X"])
        for frame in frames:
            if frame.number < 6:
                frames.send({"Cart/two/Pose.X": 5})
            elif frame.number == 6:
                federate.delete_object_instance("two")
    """
    rig = start_rig(write_rig(tmp_path, source=FLAKY_SOURCE, owner=owner))
    rig.step(3)
    for expected in [(3, Quality.VALID), (3, Quality.STALE), (3, Quality.STALE)]:
        assert (rig[SPEED], rig.get_quality(SPEED), rig["Cart/two/Pose.X"]) == (*expected, 5)
        rig.step()
    assert (rig[SPEED], rig.get_quality(SPEED)) == (6, Quality.VALID)
    rig.step(2)
    for name in ["Cart/two/Pose", "Cart/two/Pose.X"]:
        with pytest.raises(KeyError, match="was deleted"):
            rig[name]


def test_slow_signal_is_the_same_after_a_restore(start_rig, tmp_path):
    rig = start_rig(write_rig(tmp_path, {"source": "100ms"}, source=FLAKY_SOURCE, logger=LOGGER))
    rig.step(23)
    rig.save("label")
    rig.step(20)
    assert (rig[SPEED], rig.get_quality(SPEED)) == (3, Quality.STALE)
    rig.restore("label")
    assert (rig[SPEED], rig.get_quality(SPEED)) == (2, Quality.VALID)
    rig.step(20)
    assert (rig[SPEED], rig.get_quality(SPEED)) == (3, Quality.STALE)
    rig.stop()
    samples = read_samples(tmp_path)
    assert samples[24] == [24, 2, "VALID"]
    assert samples[44:64] == samples[24:44]


def test_restore_is_refused_by_the_name_of_a_loop_without_a_handler(start_rig, tmp_path):
    integrator = "with pacer_rti.join_rig() as federate: list(federate.frames())"
    rig = start_rig(write_rig(tmp_path, source=FLAKY_SOURCE, integrator=integrator))
    rig.step(1)
    rig.save("label")
    rig.step(9)
    with pytest.raises(pacer_rti.RTIError, match='"integrator" does not save its state'):
        rig.restore("label")
    rig.step(1)
    assert (rig.frame, rig[SPEED]) == (11, 11)


def test_stored_state_comes_back_with_the_restore(join):
    class Model(pacer_rti.FederateAmbassador):
        state = b"saved"

        def initiate_federate_save(self, label, time):
            self.federate.store_federate_state(self.state)

        def federation_restored(self):
            self.state = self.federate.get_restored_federate_state()

    model = Model()
    frames = join("a", ambassador=model).frames("1ms")
    next(frames)
    model.federate.request_federation_save("label")
    assert [frame.number for frame in islice(frames, 3)] == [1, 2, 3]
    model.state = b"later"
    model.federate.request_federation_restore("label")
    assert (next(frames).number, model.state) == (1, b"saved")


def test_starter_restores_its_model(start_rig, tmp_path):
    subprocess.run([PACER, "init", "--lang", "python", tmp_path], check=True)
    rig = start_rig(tmp_path / "rig.toml")
    rig.step(2)
    rig.save("label")
    rig.step(5)
    expected = rig["Servo/left/Angle"]
    rig.restore("label")
    rig.step(5)
    assert rig["Servo/left/Angle"] == expected


def test_replay_repeats_the_quality(tmp_path):
    run = run_rig(write_rig(tmp_path, source=FLAKY_SOURCE, logger=LOGGER), "--record", "run.mcap")
    assert run.returncode == 0, run.stderr
    expected = read_samples(tmp_path)
    assert expected[3:7] == [[3, 3, "VALID"], [4, 3, "STALE"], [5, 3, "STALE"], [6, 6, "VALID"]]
    run = run_rig(write_rig(tmp_path, source=[str(PACER), "replay", "run.mcap"], logger=LOGGER))
    assert run.returncode == 0, run.stderr
    assert read_samples(tmp_path) == expected


def test_restore_is_refused_by_the_name_of_a_replay(start_rig, tmp_path):
    run = run_rig(write_rig(tmp_path, source=FLAKY_SOURCE), "--record", "run.mcap")
    assert run.returncode == 0, run.stderr
    replay = [str(PACER), "replay", "run.mcap"]
    rig = start_rig(write_rig(tmp_path, source=replay, logger=LOGGER))
    rig.step(1)
    rig.save("label")
    rig.step(5)
    with pytest.raises(pacer_rti.RTIError, match='"source" replays a recording'):
        rig.restore("label")
    rig.step(1)
    assert (rig.frame, rig[SPEED]) == (7, 7)


def test_slow_loop_gets_the_same_messages_after_a_restore(start_rig, tmp_path):
    source = """
    with pacer_rti.join_rig() as federate:
        frames = federate.frames(write=["Honk/Pitch", "Cart/one/Count"], stateless=True)
        for frame in frames:
            frames.send({"Honk/Pitch": frame.number, "Cart/one/Count": frame.number})
    """
    logger = """
    with pacer_rti.join_rig() as federate, open("samples", "w") as file:
        federate.subscribe_interaction_class("Honk")
        federate.subscribe_object_class_attributes("Cart", ["Count"])
        for frame in federate.frames(stateless=True):
            honks = [[honk.time, honk.values["Pitch"]] for honk in frame.interactions]
            counts = [[update.name, update.values["Count"]] for update in frame.reflections]
            print(json.dumps([frame.number, honks, counts]), file=file)
    """
    path = write_rig(tmp_path, {"logger": "100ms"}, source=source, logger=logger)
    rig = start_rig(path)
    rig.step(15)
    rig.save("label")
    rig.step(12)
    rig.restore("label")
    rig.step(12)
    rig.stop()
    first, second = [sample for sample in read_samples(tmp_path) if sample[0] == 2]
    assert [count for _, count in first[2]] == list(range(10, 20))
    assert second == first
    rig = start_rig(path)
    rig.restore("label")
    rig.step(12)
    rig.stop()
    assert [sample for sample in read_samples(tmp_path) if sample[0] == 2] == [first]
