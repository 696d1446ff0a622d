import queue
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from conftest import Recorder, told

import pacer_rti


class OnGrant(pacer_rti.FederateAmbassador):
    def __init__(self, action):
        self.time_advance_grant = action


def test_exception_in_a_callback_reaches_the_caller(join):
    federate = join("a", ambassador=OnGrant(lambda time: 1 / (time - 1)))
    federate.time_advance_request(1)
    with pytest.raises(ZeroDivisionError):
        federate.evoke_callback(30)
    federate.time_advance_request(2)
    assert federate.evoke_callback(30)


def test_callback_may_call_services_but_not_evoke(join):
    def action(time):
        assert federate.query_logical_time() == time
        federate.evoke_callback()

    federate = join("a", ambassador=OnGrant(action))
    federate.time_advance_request(1)
    with pytest.raises(pacer_rti.CallNotAllowedFromWithinCallback):
        federate.evoke_callback(30)


def test_immediate_callbacks_go_on_after_an_exception(join, capsys):
    grants = queue.Queue()

    def action(time):
        grants.put(time)
        assert time != 1, "the first grant"

    model = pacer_rti.CallbackModel.IMMEDIATE
    with join("a", ambassador=OnGrant(action), callback_model=model) as federate:
        for time in [1, 2]:
            federate.time_advance_request(time)
            assert grants.get(timeout=30) == time
        with pytest.raises(pacer_rti.UnsupportedCallbackModel):
            federate.frames("1ms")
    assert capsys.readouterr().err.count("AssertionError") == 1


def test_sender_that_waits_for_a_reader_lets_it_run(pair):
    owner, reader = pair

    def send():
        for count in range(200):
            owner.update_attribute_values("one", {"Count": count, "Blob": bytes(8000)})

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        counts = [told(reader, "reflect_attribute_values")[0].values["Count"] for _ in range(200)]
        sending.result()
    assert counts == [*range(200)]


def test_frames_of_two_threads_get_each_others_data(join):
    def run(federate, cart):
        with federate, federate.frames("2ms") as frames:
            for frame in islice(frames, 20):
                assert frame.time == 2000 * frame.number
                assert [it.values["Count"] for it in frame.reflections] in ([frame.number], [])
                yield len(frame.reflections)
                count = {"Count": frame.number + 1}
                federate.update_attribute_values(cart, count, time=frame.next_time)

    runs = []
    for federate in [join("a", ambassador=None), join("b", ambassador=None)]:
        federate.publish_object_class_attributes("Cart", ["Count"])
        federate.subscribe_object_class_attributes("Cart", ["Count"])
        federate.enable_time_regulation(2000)
        federate.enable_time_constrained()
        federate.evoke_multiple_callbacks()
        runs.append(run(federate, federate.register_object_instance("Cart")))
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(sum, runs)) == [19, 19]


def test_exception_in_a_callback_loses_no_frame(join):
    frames = join("a", ambassador=OnGrant(lambda time: 1 / (time - 1000))).frames("1ms")
    assert next(frames).number == 0
    with pytest.raises(ZeroDivisionError):
        next(frames)
    assert [frame.number for frame in islice(frames, 2)] == [1, 2]


def test_handler_that_raises_fails_the_save(join):
    class Failing(pacer_rti.FederateAmbassador):
        def initiate_federate_save(self, label, time):
            raise OSError("the disk is full")

        def federation_not_saved(self, reason, cause):
            self.reason = reason

    federate = join("a", ambassador=Failing())
    frames = federate.frames("1ms")
    next(frames)
    federate.request_federation_save("label")
    with pytest.raises(OSError, match="full"):
        list(islice(frames, 3))
    next(frames)
    assert federate.ambassador.reason is pacer_rti.FailureReason.FEDERATE_REPORTED_FAILURE


def test_exception_that_ends_the_block_counts_as_a_loss(join):
    witness = join("witness")
    with pytest.raises(KeyError), join("a"):
        raise KeyError("gain")
    assert told(witness, "federate_lost")[1:] == ("a", "it raised KeyError('gain')")


def start(directory, code):
    joining = f"""
import os, sys, pacer_rti
it = pacer_rti.Rti(directory={str(directory)!r}).join_federation_execution("child", "", "test")
print(flush=True)
"""
    child = subprocess.Popen([sys.executable, "-c", joining + code], stdout=subprocess.PIPE)
    child.stdout.readline()
    return child


@pytest.mark.parametrize(
    ("code", "is_lost"),
    [
        ("pass", False),
        ("1 / 0", True),
        ("os.fork() or sys.exit(); os.wait(); it.query_logical_time()", False),
        ("with it: os.fork() or sys.exit(); os.wait(); it.query_logical_time()", False),
    ],
)
def test_end_of_the_program_resigns_unless_it_is_an_exception(join, tmp_path, code, is_lost):
    witness = join("witness", ambassador=Recorder())
    with start(tmp_path, code) as child:
        assert child.wait() == is_lost
    witness.evoke_multiple_callbacks()
    assert ("federate_lost" in dict(witness.ambassador.calls)) == is_lost
    with pytest.raises(pacer_rti.NameNotFound):
        witness.get_federate_handle("child")


@pytest.mark.parametrize("wait", ["it.evoke_callback(600)", "list(it.frames('1ms'))"])
def test_ctrl_c_ends_a_wait(join, tmp_path, wait):
    join("holder").enable_time_regulation(1)
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with start(tmp_path, f"{handler}; print(flush=True); {wait}") as child:
        child.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.2)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT


FLOOD = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
it.publish_interaction_class("Honk")
def send():
    it.send_interaction("Honk", {}, tag=bytes(8 << 20))
try:
    print(flush=True)
    %s
except KeyboardInterrupt:
    os._exit(7)
"""


@pytest.mark.parametrize(
    "wait", ["send()", "threading.Thread(target=send).start(); all(iter(lambda: it.name, None))"]
)
def test_ctrl_c_ends_a_send_that_waits_and_a_service_behind_it(join, tmp_path, wait):
    join("reader").subscribe_interaction_class("Honk")
    with start(tmp_path, FLOOD % wait) as child:
        child.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.2)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 7


def test_signal_handler_cannot_call_services_within_a_send(pair):
    owner, reader = pair
    former = signal.signal(signal.SIGPROF, lambda *_: owner.query_logical_time())
    # The value is larger than the backlog, so its send waits until the timer has run out.
    values = {"Blob": bytes(1 << 17)}
    with pytest.raises(pacer_rti.CallNotAllowedFromWithinCallback, match="signal handler"):
        signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
        owner.update_attribute_values("one", values)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, former)
    with ThreadPoolExecutor() as pool:
        pool.submit(owner.update_attribute_values, "one", {"Count": 1})
        assert told(reader, "reflect_attribute_values")[0].values == {"Count": 1}


FORKS_BESIDE_A_WAITING_THREAD = """
import signal, threading
def evoke_repeatedly():
    while True:
        it.evoke_callback(0.0002)
threading.Thread(target=evoke_repeatedly, daemon=True).start()
for _ in range(50):
    if os.fork() == 0:
        signal.alarm(20)
        try:
            it.query_logical_time()
        except pacer_rti.NotConnected as error:
            os._exit("forked" not in str(error))
        os._exit(1)
    assert os.wait()[1] == 0
os._exit(0)
"""


def test_forked_child_does_not_wait_for_a_thread_of_its_parent(join, tmp_path):
    _witness = join("witness")
    with start(tmp_path, FORKS_BESIDE_A_WAITING_THREAD) as child:
        assert child.wait() == 0
