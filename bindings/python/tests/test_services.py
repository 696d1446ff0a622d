import pickle
import subprocess
import sys

import pytest
from conftest import FOM, told

import pacer_rti
from pacer_rti import OrderType, ResignAction, TransportationType


def test_stubs_match_the_module(tmp_path):
    allowed = tmp_path / "allowed"
    allowed.write_text("pacer_rti._native.__all__\n")
    command = [sys.executable, "-m", "mypy.stubtest", "pacer_rti._native", "--allowlist", allowed]
    subprocess.run(command, check=True, cwd=tmp_path)


def test_federations_are_listed_and_destroyed(rti, join):
    assert rti.list_federation_executions() == [("test", "HLAinteger64Time")]
    with pytest.raises(pacer_rti.FederationExecutionAlreadyExists):
        rti.create_federation_execution("test", [FOM])
    federate = join("a")
    with pytest.raises(pacer_rti.FederatesCurrentlyJoined):
        rti.destroy_federation_execution("test")
    federate.resign_federation_execution(ResignAction.NO_ACTION)
    with pytest.raises(pacer_rti.FederateNotExecutionMember):
        federate.publish_interaction_class("Honk")
    rti.destroy_federation_execution("test")
    assert rti.list_federation_executions() == []


def test_names_and_handles_translate_both_ways(pair):
    it = pair[0]
    assert (it.name, it.federation_name, it.phase) == ("owner", "test", None)
    assert it.get_federate_name(it.get_federate_handle("reader")) == "reader"
    cart, one = it.get_object_class_handle("Cart"), it.get_object_instance_handle("one")
    assert it.get_object_class_name(cart) == "HLAobjectRoot.Cart"
    assert (it.get_known_object_class_handle(one), it.get_object_instance_name(one)) == (
        cart,
        "one",
    )
    assert it.get_attribute_name(cart, it.get_attribute_handle(cart, "Speed")) == "Speed"
    honk = it.get_interaction_class_handle("Honk")
    assert it.get_interaction_class_name(honk) == "HLAinteractionRoot.Honk"
    assert it.get_parameter_name(honk, it.get_parameter_handle(honk, "Pitch")) == "Pitch"
    lane = it.get_dimension_handle("Lane")
    assert (it.get_dimension_name(lane), it.get_dimension_upper_bound(lane)) == ("Lane", 10)
    assert it.get_available_dimensions_for_class_attribute(cart, "Speed") == [lane]
    assert it.get_available_dimensions_for_interaction_class(honk) == [lane]
    assert pickle.loads(pickle.dumps(one)) == one != pacer_rti.RegionHandle(int(one))


def test_enumerations_translate_both_ways(join):
    it = join("a")
    for action in ResignAction:
        it.set_automatic_resign_directive(action)
        assert it.get_automatic_resign_directive() is action
    for order in OrderType:
        assert it.get_order_type(it.get_order_name(order)) is order
    for kind in TransportationType:
        assert it.get_transportation_type(it.get_transportation_name(kind)) is kind
    assert [it.normalize_service_group(group) for group in pacer_rti.ServiceGroup] == [*range(7)]


def test_wrong_arguments_raise_the_usual_errors(pair):
    it = pair[0]
    with pytest.raises(TypeError, match="expected a list, not str"):
        it.publish_object_class_attributes("Cart", "Speed")
    with pytest.raises(TypeError, match="ObjectClassHandle, not ObjectInstanceHandle"):
        it.register_object_instance(it.get_object_instance_handle("one"))
    with pytest.raises(TypeError, match="expected ResignAction"):
        it.resign_federation_execution(OrderType.RECEIVE)
    with pytest.raises(pacer_rti.InvalidLogicalTime):
        it.time_advance_request(0.5)
    with pytest.raises(ValueError, match="NaN"):
        it.evoke_callback(float("nan"))
    with pytest.raises(pacer_rti.ObjectClassNotDefined):
        it.register_object_instance(pacer_rti.ObjectClassHandle(9999))
    assert it.is_joined


def test_deleted_instance_is_removed_and_its_handle_stale(pair):
    owner, reader = pair
    one = owner.get_object_instance_handle("one")
    owner.delete_object_instance(one, tag=b"bye")
    (removal,) = told(reader, "remove_object_instance")
    assert (removal.object, removal.tag, removal.producer) == (one, b"bye", owner.handle)
    with pytest.raises(pacer_rti.ObjectInstanceNotKnown):
        owner.update_attribute_values(one, {"Speed": 1.0})


def test_synchronization_point_waits_for_both(pair):
    pair[0].register_federation_synchronization_point("go", bytearray(b"tag"))
    for federate in pair:
        assert told(federate, "announce_synchronization_point") == ("go", b"tag")
    pair[0].synchronization_point_achieved("go")
    pair[1].synchronization_point_achieved("go", successfully=False)
    assert told(pair[0], "federation_synchronized") == ("go", [pair[1].handle])


def test_requested_values_are_named(pair):
    owner, reader = pair
    reader.request_attribute_value_update("one", {"Speed"}, b"why")
    assert told(owner, "provide_attribute_value_update")[1:] == (["Speed"], b"why")


def test_ownership_passes_to_who_asks(pair):
    owner, reader = pair
    reader.publish_object_class_attributes("Cart", ["Speed"])
    reader.attribute_ownership_acquisition("one", ["Speed"])
    assert told(owner, "request_attribute_ownership_release")[1] == ["Speed"]
    assert owner.attribute_ownership_divestiture_if_wanted("one", ["Speed", "Count"]) == ["Speed"]
    told(reader, "attribute_ownership_acquisition_notification")
    assert reader.is_attribute_owned_by_federate("one", "Speed")
    owner.query_attribute_ownership("one", "Speed")
    assert told(owner, "inform_attribute_ownership")[1:] == ("Speed", reader.handle)


def test_retracted_update_is_not_delivered(pair):
    owner, reader = pair
    owner.enable_time_regulation(1)
    assert told(owner, "time_regulation_enabled") == (0,)
    reader.enable_time_constrained()
    told(reader, "time_constrained_enabled")
    owner.retract(owner.update_attribute_values("one", {"Count": 1}, time=5))
    kept = owner.update_attribute_values("one", {"Count": 2}, time=7)
    owner.time_advance_request(10)
    reader.next_message_request(10)
    (it,) = told(reader, "reflect_attribute_values")
    assert (it.values, it.time, it.retraction) == ({"Count": 2}, 7, kept)
    assert it.received_order is OrderType.TIME_STAMP
    assert told(reader, "time_advance_grant") == (7,)
    assert (reader.query_logical_time(), reader.query_galt(), owner.query_lookahead()) == (7, 11, 1)


def test_int_serves_as_a_float_time(rti):
    rti.create_federation_execution("floats", [FOM])
    with rti.join_federation_execution(None, "a", "floats") as federate:
        federate.time_advance_request(2)
        federate.evoke_multiple_callbacks()
        assert repr(federate.query_logical_time()) == "2.0"


def test_regions_filter_interactions_and_instances(join):
    sender, reader = join("sender"), join("reader")

    def region(federate, bounds):
        region = federate.create_region(["Lane"])
        federate.set_range_bounds(region, "Lane", bounds)
        federate.commit_region_modifications([region])
        assert federate.get_range_bounds(region, "Lane") == bounds
        return region

    wanted, far, near = region(reader, (0, 2)), region(sender, (5, 6)), region(sender, (1, 2))
    reader.subscribe_interaction_class_with_regions("Honk", [wanted])
    reader.subscribe_object_class_attributes_with_regions("Cart", [(["Speed"], [wanted])])
    sender.publish_interaction_class("Honk")
    sender.publish_object_class_attributes("Cart", ["Speed"])
    for pitch, lanes in enumerate([far, near]):
        cart = sender.register_object_instance_with_regions("Cart", [(["Speed"], [lanes])])
        sender.send_interaction("Honk", {"Pitch": pitch}, regions=[lanes])
    (honk,) = told(reader, "receive_interaction")
    assert (honk.name, honk.values, honk.regions) == ("Honk", {"Pitch": 1.0}, [near])
    assert told(reader, "discover_object_instance")[0] == cart


def test_save_is_restored(join):
    it = join("a")
    it.request_federation_save("early")
    assert told(it, "initiate_federate_save") == ("early", None)
    it.federate_save_begun()
    it.query_federation_save_status()
    saving = [(it.handle, pacer_rti.SaveStatus.FEDERATE_SAVING)]
    assert told(it, "federation_save_status_response") == (saving,)
    it.federate_save_complete()
    told(it, "federation_saved")
    it.time_advance_request(5)
    told(it, "time_advance_grant")
    it.request_federation_restore("early")
    assert told(it, "initiate_federate_restore")[:2] == ("early", "a")
    it.federate_restore_complete()
    told(it, "federation_restored")
    assert it.query_logical_time() == 0
