import array
import struct
from types import MappingProxyType

import numpy
import pytest
from conftest import told

import pacer_rti


def carried(pair, values):
    owner, reader = pair
    owner.update_attribute_values("one", values)
    return told(reader, "reflect_attribute_values")[0]


def test_plain_values_arrive_as_they_were_sent(pair):
    values = {
        "Speed": 1.5,
        "Pose": {"X": 1.0, "Y": -2.0},
        "Label": "naïve 🛒",
        "Gear": "High",
        "IsOn": True,
        "Samples": [0.5, 2.0],
        "Image": b"\0\xff",
        "Blob": b"untyped",
        "Count": -7,
    }
    reflection = carried(pair, values)
    assert (reflection.name, repr(reflection.values)) == ("one", repr(values))


@pytest.mark.parametrize(
    ("name", "given", "received"),
    [
        ("Speed", 2, 2.0),
        ("Speed", numpy.float32(0.5), 0.5),
        ("Count", numpy.uint8(3), 3),
        ("IsOn", numpy.bool_(True), True),
        ("Samples", (1, 2), [1.0, 2.0]),
        ("Samples", numpy.arange(4.0)[::2], [0.0, 2.0]),
        ("Samples", array.array("f", [1.5]), [1.5]),
        ("Image", bytearray(b"ab"), b"ab"),
        ("Image", numpy.array([1, 255], numpy.uint8), b"\1\xff"),
        ("Pose", MappingProxyType({"Y": 2, "X": 1}), {"X": 1.0, "Y": 2.0}),
    ],
)
def test_kindred_values_are_accepted(pair, name, given, received):
    assert carried(pair, {name: given}).values == {name: received}


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, numpy.frombuffer])
def test_value_under_a_handle_is_sent_as_it_is(pair, kind):
    speed, encoded = pair[0].get_attribute_handle("Cart", "Speed"), struct.pack(">d", 2.5)
    reflection = carried(pair, {speed: kind(encoded)})
    assert (reflection.raw, reflection.values) == ({speed: encoded}, {"Speed": 2.5})


def test_malformed_value_raises_only_when_it_is_decoded(pair):
    speed = pair[0].get_attribute_handle("Cart", "Speed")
    reflection = carried(pair, {speed: b"short"})
    assert reflection.raw == {speed: b"short"}
    with pytest.raises(ValueError, match="Speed"):
        _ = reflection.values


@pytest.mark.parametrize(
    ("values", "error", "words"),
    [
        ({"Speed": "fast"}, TypeError, "Speed: .*expected a number"),
        ({"Speed": None}, TypeError, "found None"),
        ({"Count": 1 << 40}, ValueError, "Count"),
        ({"Count": 1 << 200}, ValueError, "Count"),
        ({"Count": 1.5}, TypeError, "expected an integer"),
        ({"Pose": {"X": 1}}, ValueError, r"\.Y: this field is missing"),
        ({"Gear": "Hihg"}, ValueError, 'did you mean "High"'),
        ({"Sped": 1.0}, LookupError, 'did you mean "Speed"'),
        ({"Blob": "text"}, TypeError, "bytes-like"),
        ({"Blob": numpy.arange(4)[::2]}, ValueError, "contiguous"),
        ({"Force": 1.0}, pacer_rti.AttributeNotOwned, "Force"),
        ({3: b""}, TypeError, "expected str or AttributeHandle, not int"),
        ([1], TypeError, "Mapping"),
    ],
)
def test_refused_update_sends_nothing(pair, values, error, words):
    whole = {"Label": "lost", **values} if isinstance(values, dict) else values
    with pytest.raises(error, match=words):
        pair[0].update_attribute_values("one", whole)
    assert carried(pair, {"Count": 1}).values == {"Count": 1}
