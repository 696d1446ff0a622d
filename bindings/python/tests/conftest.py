import time
from pathlib import Path

import pytest

import pacer_rti

FOM = Path(__file__).with_name("cart.xml")


class Recorder(pacer_rti.FederateAmbassador):
    """Keeps every callback until a test asks for it."""

    def __init__(self):
        self.calls = []

    def __getattribute__(self, name):
        if name in vars(pacer_rti.FederateAmbassador) and not name.startswith("_"):
            return lambda *arguments: self.calls.append((name, arguments))
        return super().__getattribute__(name)


@pytest.fixture
def rti(tmp_path):
    rti = pacer_rti.Rti(directory=tmp_path, saves=tmp_path / "saves", backlog=1 << 16)
    rti.create_federation_execution("test", [FOM], "HLAinteger64Time")
    return rti


@pytest.fixture
def join(rti):
    joined = []

    def join(name, **options):
        options.setdefault("ambassador", Recorder())
        joined.append(rti.join_federation_execution(name, name, "test", **options))
        return joined[-1]

    yield join
    for federate in joined:
        federate.__exit__(None, None, None)


def told(federate, callback):
    """The arguments of the next `callback` of a federate with a Recorder."""
    calls, deadline = federate.ambassador.calls, time.monotonic() + 30
    while time.monotonic() < deadline:
        for index, (name, _) in enumerate(calls):
            if name == callback:
                return calls.pop(index)[1]
        federate.evoke_callback(0.01)
    raise AssertionError(f"no {callback} among {calls}")


@pytest.fixture
def pair(join):
    """A federate that has registered the cart "one", and another that has discovered it."""
    owner, reader = join("owner"), join("reader")
    attributes = ["Speed", "Pose", "Label", "Gear", "IsOn", "Samples", "Image", "Blob", "Count"]
    owner.publish_object_class_attributes("Cart", attributes)
    reader.subscribe_object_class_attributes("Cart", attributes)
    owner.reserve_object_instance_name("one")
    owner.register_object_instance("Cart", "one")
    told(reader, "discover_object_instance")
    return owner, reader
