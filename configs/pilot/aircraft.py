"""The aircraft as a federate. With $PILOT_TRACK it writes each frame to that file as JSON."""

import json
import math
import os
from array import array
from contextlib import suppress

from flight import CONTROLS, FLIGHT_DATA, Flight

import pacer_rti

STEP_S = 1 / 120
# A later source overrides an earlier one, control by control.
SOURCES = ("script", "keys", "stick")
IDENTITY = {
    # A platform in the air, from the United States.
    "EntityType": {
        "EntityKind": 1,
        "Domain": 2,
        "CountryCode": 225,
        "Category": 0,
        "Subcategory": 0,
        "Specific": 0,
        "Extra": 0,
    },
    "EntityIdentifier": {
        "FederateIdentifier": {"SiteID": 1, "ApplicationID": 1},
        "EntityNumber": 1,
    },
}


def chosen(reflections: list[pacer_rti.Reflection]) -> dict[str, float]:
    """The controls of this frame. A source that is unplugged or silent has sent none."""
    sent = {reflection.name: reflection.values for reflection in reflections}
    engaged = (sent[name] for name in SOURCES if name in sent and sent[name].get("Engaged", True))
    return {name: source[name] for source in engaged for name in CONTROLS if name in source}


class Aircraft(pacer_rti.FederateAmbassador):
    """JSBSim cannot store its state: a save keeps the controls, and a restore flies them again."""

    def __init__(self) -> None:
        self.saves: dict[str, array[float]] = {}
        self.reset()

    def reset(self) -> None:
        self.flight = Flight(STEP_S)
        # The controls of each step, with NaN for those that were not given.
        self.history = array("d")

    def fly(self, controls: dict[str, float]) -> None:
        self.controls = controls
        self.history.extend(controls.get(name, math.nan) for name in CONTROLS)
        self.flight.step(controls)

    def declare(self) -> None:
        rti = self.federate
        rti.subscribe_object_class_attributes("Controls", [*CONTROLS, "Engaged"])
        rti.subscribe_interaction_class("Reset")
        rti.publish_object_class_attributes("Aircraft", [*IDENTITY, "Spatial"])
        rti.publish_object_class_attributes("FlightData", list(FLIGHT_DATA))
        rti.reserve_multiple_object_instance_name(["c172p", "own"])
        self.entity = rti.register_object_instance("Aircraft", "c172p")
        self.data = rti.register_object_instance("FlightData", "own")

    def frame(self, frame: pacer_rti.Frame) -> None:
        if frame.interactions or self.flight.has_crashed():
            self.reset()
        self.fly(chosen(frame.reflections))
        # Best-effort updates can be lost, and a viewer may join late.
        identity = IDENTITY if frame.number % 120 == 0 else {}
        entity = {"Spatial": self.flight.spatial(), **identity}
        self.federate.update_attribute_values(self.entity, entity, time=frame.next_time)
        self.federate.update_attribute_values(self.data, self.flight.data(), time=frame.next_time)

    def phase_changed(self, phase: pacer_rti.Phase, /) -> None:
        # A viewer would go on moving the aircraft by dead reckoning.
        if phase == pacer_rti.Phase.FROZEN:
            frozen = {"Spatial": self.flight.spatial(is_frozen=True)}
            with suppress(pacer_rti.SaveInProgress, pacer_rti.RestoreInProgress):
                self.federate.update_attribute_values(self.entity, frozen)

    def initiate_federate_save(self, label: str, time: float | None, /) -> None:
        self.saves[label] = self.history[:]

    def initiate_federate_restore(
        self, label: str, name: str, handle: pacer_rti.FederateHandle, /
    ) -> None:
        if label not in self.saves:
            print(f"aircraft: {label!r} was not saved in this run")
            self.federate.federate_restore_not_complete()
            return
        self.reset()
        saved = self.saves[label]
        for start in range(0, len(saved), len(CONTROLS)):
            step = zip(CONTROLS, saved[start : start + len(CONTROLS)], strict=True)
            self.fly({name: value for name, value in step if not math.isnan(value)})


def main() -> None:
    aircraft = Aircraft()
    track_path = os.environ.get("PILOT_TRACK")
    with pacer_rti.join_rig(aircraft) as federate, open(track_path or os.devnull, "w") as track:
        aircraft.declare()
        for frame in federate.frames("120Hz"):
            aircraft.frame(frame)
            if track_path:
                print(json.dumps([aircraft.controls, aircraft.flight.data()]), file=track)


if __name__ == "__main__":
    main()
