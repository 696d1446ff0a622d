"""Pacer's Python API: the services of HLA (IEEE 1516.1-2010) over shared memory.

with pacer_rti.join_rig() as federate:
    federate.publish_object_class_attributes("Servo", ["Command"])
    servo = federate.register_object_instance("Servo")
    for frame in federate.frames():
        federate.update_attribute_values(servo, {"Command": 0.5}, time=frame.next_time)
"""

from ._native import *  # noqa: F403
from .ambassador import FederateAmbassador as FederateAmbassador
from .enums import *  # noqa: F403
from .federate import Federate as Federate
from .federate import Rti as Rti
from .federate import join_rig as join_rig
