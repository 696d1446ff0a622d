"""The services and callbacks that no scenario needs. Each is checked by its effect."""

import json
import re
import sys
from pathlib import Path

import pytest
from conftest import FOM, told

import pacer_rti
from pacer_rti import FailureReason, OrderType, RestoreStatus, TransportationType


@pytest.mark.parametrize(
    ("kind", "use"),
    [(pacer_rti.Services, r"\.(\w+)"), (pacer_rti.FederateAmbassador, r'(?:"|def )(\w+)')],
)
def test_every_service_and_callback_is_reached_by_some_test(kind, use):
    source = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    names = {name for name in vars(kind) if not name.startswith("_")}
    assert names - set(re.findall(use, source)) == set()


def is_silent(federate, callback):
    federate.evoke_multiple_callbacks()
    return callback not in dict(federate.ambassador.calls)


def test_members_post_resign_and_are_expelled(join):
    it, leaver, victim = join("it"), join("leaver"), join("victim")
    assert it.time_type == "HLAinteger64Time"
    assert it.normalize_federate_handle("it") != it.normalize_federate_handle("victim")
    leaver.post("topic", "text")
    assert told(it, "posted") == ("topic", "text")
    leaver.resign_automatically()
    assert not leaver.is_joined
    it.expel_federate("victim", "why")
    assert told(it, "federate_lost")[1:] == ("victim", "why")
    assert "why" in told(victim, "connection_lost")[0]


def test_disabled_callbacks_are_held_back(join):
    it = join("it")
    it.disable_callbacks()
    it.post("topic", "text")
    assert is_silent(it, "posted")
    it.enable_callbacks()
    told(it, "posted")


def test_saves_and_restores_fail_and_are_aborted(join):
    it = join("it")
    reported, aborted = FailureReason.FEDERATE_REPORTED_FAILURE, FailureReason.ABORTED

    def save(end):
        it.request_federation_save("label")
        told(it, "initiate_federate_save")
        it.federate_save_begun()
        end()

    for end, reason in [
        (it.federate_save_not_complete, reported),
        (it.abort_federation_save, aborted),
    ]:
        save(end)
        assert told(it, "federation_not_saved")[0] is reason
    save(it.federate_save_complete)
    told(it, "federation_saved")
    for end, reason in [
        (it.federate_restore_not_complete, reported),
        (it.abort_federation_restore, aborted),
    ]:
        it.request_federation_restore("label")
        assert told(it, "request_federation_restore_succeeded") == ("label",)
        assert told(it, "federation_restore_begun") == ()
        told(it, "initiate_federate_restore")
        it.query_federation_restore_status()
        (statuses,) = told(it, "federation_restore_status_response")
        assert statuses == [(it.handle, it.handle, RestoreStatus.FEDERATE_RESTORING)]
        end()
        assert told(it, "federation_not_restored")[0] is reason
    it.request_federation_restore("missing")
    label, cause = told(it, "request_federation_restore_failed")
    assert label == "missing"
    assert "missing" in cause


def test_synchronization_point_is_registered_once(join):
    it = join("it")
    it.register_federation_synchronization_point("point")
    assert told(it, "synchronization_point_registration_succeeded") == ("point",)
    it.register_federation_synchronization_point("point")
    reason = pacer_rti.SynchronizationPointFailureReason.LABEL_NOT_UNIQUE
    assert told(it, "synchronization_point_registration_failed") == ("point", reason)


def test_rti_owns_the_attributes_of_the_mom(join):
    it = join("it")
    it.subscribe_object_class_attributes("HLAmanager.HLAfederation", ["HLAfederationName"])
    federation = told(it, "discover_object_instance")[0]
    it.query_attribute_ownership(federation, "HLAfederationName")
    assert told(it, "attribute_is_owned_by_rti") == (federation, "HLAfederationName")


WITNESS = """
import sys, pacer_rti
class Witness(pacer_rti.FederateAmbassador):
    def phase_changed(self, phase):
        with open(sys.argv[1], "a") as file:
            print(phase.name, file=file)
with pacer_rti.join_rig(Witness()) as federate:
    list(federate.frames())
"""


def test_federate_of_a_rig_hears_of_its_phases(start_rig, tmp_path):
    command = [sys.executable, "-c", WITNESS, str(tmp_path / "phases")]
    (tmp_path / "rig.toml").write_text(f"""
federation = {{ name = "test", fom = {json.dumps(str(FOM))} }}
clock = {{ step = "10ms", scale = "max", realtime = "off" }}
federate = [{{ name = "witness", command = {json.dumps(command)} }}]
""")
    rig = start_rig(tmp_path / "rig.toml")
    rig.step(2)
    rig.stop()
    assert {"RUNNING", "FROZEN"} <= set((tmp_path / "phases").read_text().split())


def test_declarations_are_withdrawn(pair):
    owner, reader = pair
    owner.publish_interaction_class("Honk")
    reader.subscribe_interaction_class("Honk")
    reader.unsubscribe_interaction_class("Honk")
    owner.send_interaction("Honk", {})
    assert is_silent(reader, "receive_interaction")
    reader.unsubscribe_object_class_attributes("Cart", ["Speed"])
    owner.update_attribute_values("one", {"Speed": 1, "Count": 2})
    assert told(reader, "reflect_attribute_values")[0].values == {"Count": 2}
    reader.unsubscribe_object_class("Cart")
    owner.update_attribute_values("one", {"Count": 3})
    assert is_silent(reader, "reflect_attribute_values")

    owner.unpublish_interaction_class("Honk")
    with pytest.raises(pacer_rti.InteractionClassNotPublished):
        owner.send_interaction("Honk", {})
    owner.unpublish_object_class_attributes("Cart", ["Speed"])
    assert not owner.is_attribute_owned_by_federate("one", "Speed")
    owner.unpublish_object_class("Cart")
    with pytest.raises(pacer_rti.ObjectClassNotPublished):
        owner.register_object_instance("Cart")


def test_names_are_reserved_and_released(pair):
    first, second = pair
    first.reserve_multiple_object_instance_name(["a", "b", "c"])
    second.reserve_object_instance_name("a")
    assert told(second, "object_instance_name_reservation_failed") == ("a",)
    assert told(first, "object_instance_name_reservation_succeeded") == ("one",)
    second.reserve_multiple_object_instance_name(["b", "c"])
    assert told(second, "multiple_object_instance_name_reservation_failed") == (["b", "c"],)
    first.release_object_instance_name("a")
    first.release_multiple_object_instance_name(["b", "c"])
    second.reserve_multiple_object_instance_name(["a", "b", "c"])
    assert told(second, "multiple_object_instance_name_reservation_succeeded") == (["a", "b", "c"],)


def test_instance_is_requested_by_class_and_forgotten(pair):
    owner, reader = pair
    reader.request_class_attribute_value_update("Cart", ["Count"], b"why")
    assert told(owner, "provide_attribute_value_update")[1:] == (["Count"], b"why")
    one = reader.get_object_instance_handle("one")
    reader.unsubscribe_object_class("Cart")
    reader.local_delete_object_instance(one)
    with pytest.raises(pacer_rti.ObjectInstanceNotKnown):
        reader.get_object_instance_name(one)


def test_transportation_is_changed_and_queried(pair):
    it, kind = pair[0], TransportationType.BEST_EFFORT
    it.request_attribute_transportation_type_change("one", ["Speed"], kind)
    assert told(it, "confirm_attribute_transportation_type_change")[1:] == (["Speed"], kind)
    it.query_attribute_transportation_type("one", "Speed")
    assert told(it, "report_attribute_transportation_type")[1:] == ("Speed", kind)
    it.publish_interaction_class("Honk")
    it.request_interaction_transportation_type_change("Honk", kind)
    assert told(it, "confirm_interaction_transportation_type_change")[1] is kind
    it.query_interaction_transportation_type("owner", "Honk")
    assert told(it, "report_interaction_transportation_type")[2] is kind


def test_ownership_is_refused_cancelled_negotiated_and_dropped(pair):
    owner, other = pair
    speed = "one", ["Speed"]
    other.publish_object_class_attributes("Cart", ["Speed"])
    other.attribute_ownership_acquisition(*speed)
    owner.attribute_ownership_release_denied(*speed)
    assert told(other, "attribute_ownership_unavailable")[1] == ["Speed"]
    other.attribute_ownership_acquisition(*speed)
    other.cancel_attribute_ownership_acquisition(*speed)
    assert told(other, "confirm_attribute_ownership_acquisition_cancellation")[1] == ["Speed"]

    owner.negotiated_attribute_ownership_divestiture(*speed, b"offer")
    assert told(other, "request_attribute_ownership_assumption")[1:] == (["Speed"], b"offer")
    owner.cancel_negotiated_attribute_ownership_divestiture(*speed)
    owner.negotiated_attribute_ownership_divestiture(*speed)
    other.attribute_ownership_acquisition(*speed)
    told(owner, "request_divestiture_confirmation")
    owner.confirm_divestiture(*speed, b"yours")
    assert told(other, "attribute_ownership_acquisition_notification")[2] == b"yours"

    other.unconditional_attribute_ownership_divestiture(*speed)
    other.query_attribute_ownership("one", "Speed")
    assert told(other, "attribute_is_not_owned")[1] == "Speed"
    owner.attribute_ownership_acquisition_if_available(*speed)
    assert told(owner, "attribute_ownership_acquisition_notification")[1] == ["Speed"]


@pytest.fixture
def timed(pair):
    pair[0].enable_time_regulation(1)
    told(pair[0], "time_regulation_enabled")
    pair[1].enable_time_constrained()
    told(pair[1], "time_constrained_enabled")
    return pair


def test_every_kind_of_advance_is_granted(timed):
    owner, reader = timed
    owner.modify_lookahead(3)
    for time in [4, 20]:
        owner.update_attribute_values("one", {"Count": time}, time=time)
    assert reader.query_lits() == 3
    reader.time_advance_request_available(3)
    assert told(reader, "time_advance_grant") == (3,)
    owner.time_advance_request(5)
    reader.next_message_request_available(7)
    assert told(reader, "time_advance_grant") == (4,)
    reader.flush_queue_request(6)
    assert told(reader, "time_advance_grant") == (6,)
    assert [told(reader, "reflect_attribute_values")[0].time for _ in range(2)] == [4, 20]
    told(owner, "time_advance_grant")
    owner.disable_time_regulation()
    assert reader.query_galt() is None


def test_message_that_was_delivered_early_is_retracted_by_a_callback(timed):
    owner, reader = timed
    message = owner.update_attribute_values("one", {"Count": 1}, time=9)
    reader.flush_queue_request(0)
    assert told(reader, "reflect_attribute_values")[0].retraction == message
    owner.retract(message)
    assert told(reader, "request_retraction") == (message,)


def test_receive_order_waits_for_asynchronous_delivery(timed):
    owner, reader = timed
    owner.publish_interaction_class("Honk")
    reader.subscribe_interaction_class("Honk")
    owner.change_attribute_order_type("one", ["Count"], OrderType.RECEIVE)
    owner.change_interaction_order_type("Honk", OrderType.RECEIVE)
    reader.enable_asynchronous_delivery()
    owner.update_attribute_values("one", {"Count": 1}, time=9)
    assert told(reader, "reflect_attribute_values")[0].sent_order is OrderType.RECEIVE
    reader.disable_asynchronous_delivery()
    owner.send_interaction("Honk", {}, time=9)
    assert is_silent(reader, "receive_interaction")
    reader.disable_time_constrained()
    assert told(reader, "receive_interaction")[0].sent_order is OrderType.RECEIVE


def lanes(federate, bounds):
    region = federate.create_region(["Lane"])
    federate.set_range_bounds(region, "Lane", bounds)
    federate.commit_region_modifications([region])
    return region


def test_regions_are_associated_withdrawn_and_deleted(pair):
    owner, reader = pair
    near, far = lanes(reader, (0, 2)), lanes(owner, (5, 6))
    wanted, sent = [(["Speed"], [near])], [(["Speed"], [far])]
    assert reader.get_dimension_handle_set(near) == [reader.get_dimension_handle("Lane")]
    reader.unsubscribe_object_class_attributes("Cart", ["Speed"])
    reader.subscribe_object_class_attributes_with_regions("Cart", wanted)
    reader.subscribe_interaction_class_with_regions("Honk", [near])
    reader.enable_attribute_scope_advisory_switch()
    owner.associate_regions_for_updates("one", sent)
    assert told(reader, "attributes_out_of_scope")[1] == ["Speed"]
    reader.disable_attribute_scope_advisory_switch()
    owner.unassociate_regions_for_updates("one", sent)
    assert is_silent(reader, "attributes_in_scope")
    reader.request_attribute_value_update_with_regions("Cart", wanted)
    assert told(owner, "provide_attribute_value_update")[1] == ["Speed"]
    reader.unsubscribe_object_class_attributes_with_regions("Cart", wanted)
    reader.unsubscribe_interaction_class_with_regions("Honk", [near])
    reader.delete_region(near)
    with pytest.raises(pacer_rti.InvalidRegion):
        reader.get_dimension_handle_set(near)


def test_advisories_come_while_their_switches_are_on(join):
    owner, reader = join("owner"), join("reader")
    owner.publish_object_class_attributes("Cart", ["Speed"])
    owner.publish_interaction_class("Honk")
    cart = owner.register_object_instance("Cart")
    owner.enable_object_class_relevance_advisory_switch()
    owner.enable_attribute_relevance_advisory_switch()
    owner.enable_interaction_relevance_advisory_switch()
    reader.subscribe_object_class_attributes("Cart", ["Speed"])
    reader.subscribe_interaction_class("Honk")
    told(owner, "turn_updates_on_for_object_instance")
    reader.unsubscribe_object_class("Cart")
    reader.unsubscribe_interaction_class("Honk")
    cart_class = owner.get_object_class_handle("Cart")
    assert told(owner, "stop_registration_for_object_class") == (cart_class,)
    assert told(owner, "turn_interactions_off") == (owner.get_interaction_class_handle("Honk"),)
    assert told(owner, "turn_updates_off_for_object_instance") == (cart, ["Speed"])

    owner.ambassador.calls.clear()
    reader.subscribe_object_class_attributes("Cart", ["Speed"], rate="Slow")
    reader.subscribe_interaction_class("Honk")
    told(owner, "start_registration_for_object_class")
    told(owner, "turn_interactions_on")
    assert told(owner, "turn_updates_on_for_object_instance") == (cart, ["Speed"], "Slow")
    assert owner.get_update_rate_value_for_attribute(cart, "Speed") == 2
    assert owner.get_update_rate_value("Slow") == 2

    owner.disable_object_class_relevance_advisory_switch()
    owner.disable_attribute_relevance_advisory_switch()
    owner.disable_interaction_relevance_advisory_switch()
    owner.ambassador.calls.clear()
    reader.unsubscribe_object_class("Cart")
    reader.unsubscribe_interaction_class("Honk")
    assert not owner.evoke_multiple_callbacks()
