import ctypes

import numpy
import pytest
from conftest import told

import pacer_rti

SIZE = 1 << 20


@pytest.fixture
def owner(pair):
    pair[0].reserve_loans(1, SIZE)
    return pair[0]


def test_loan_is_written_in_place_and_comes_back(owner, pair):
    loan = owner.loan(SIZE)
    assert (len(loan), owner.loan(SIZE)) == (SIZE, None)
    numpy.frombuffer(loan.data, numpy.uint8)[:] = 7
    loan.truncate(SIZE - 1)
    owner.update_attribute_values("one", {"Blob": loan, "Count": 3})
    assert owner.loan(SIZE) is None
    (reflection,) = told(pair[1], "reflect_attribute_values")
    owner.loan(SIZE).data[:] = bytes(SIZE)
    assert reflection.values == {"Blob": b"\7" * (SIZE - 1), "Count": 3}
    with pytest.raises(ValueError, match="has been sent"):
        loan.data[0] = 0


VIEWS = [
    lambda data: data[2:],
    lambda data: (ctypes.c_uint8 * 8).from_buffer(data),
    lambda data: numpy.asarray(data),
    lambda data: numpy.frombuffer(data, numpy.uint8).reshape(2, 4)[1],
    lambda data: numpy.ndarray((2, 4), numpy.uint8, buffer=data)[1],
]


@pytest.mark.parametrize("show", VIEWS)
def test_view_keeps_its_buffer_when_the_loan_and_the_federate_are_gone(rti, show):
    with rti.join_federation_execution("lender", "", "test") as lender:
        lender.reserve_loans(1, 8)
        view = show(lender.loan(8).data)
        assert lender.loan(8) is None
    del lender
    view[0] = 7
    assert view[0] == 7


@pytest.mark.parametrize("show", VIEWS)
def test_loan_is_not_sent_while_a_view_could_change_it(owner, show):
    loan = owner.loan(8)
    view = show(loan.data)
    with pytest.raises(BufferError, match="release or delete"):
        owner.update_attribute_values("one", {"Blob": loan})
    del view
    with pytest.raises(ValueError, match="one loan"):
        owner.update_attribute_values("one", {"Blob": loan, "Speed": loan})
    owner.update_attribute_values("one", {"Blob": loan})


def test_loan_under_a_name_must_hold_an_encoding_of_its_type(owner, pair):
    owner.publish_interaction_class("Honk")
    pair[1].subscribe_interaction_class("Honk")
    loan = owner.loan(4)
    loan.data[:] = b"\x40\0\0\0"
    with pytest.raises(pacer_rti.CouldNotEncode, match="Image: the loan holds no encoded value"):
        owner.update_attribute_values("one", {"Image": loan})
    owner.send_interaction("Honk", {"Pitch": loan})
    assert told(pair[1], "receive_interaction")[0].values == {"Pitch": 2.0}
