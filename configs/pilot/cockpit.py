"""The cockpit as a federate: the scripted pilot, and a thread for the panel."""

import math
import sys
import threading

from panel import Panel

import pacer_rti

# The bank in degrees that the script holds for each ten seconds, round and round.
BANKS = (0, 25, 0, -25)
WATCHED = ["Altitude", "Roll", "Pitch", "Heading", "RollRate", "PitchRate"]
WATCHED += ["Airspeed", "Climb", "Rpm", "Throttle"]


def scripted(seconds: float, data: dict[str, float]) -> dict[str, float]:
    """Flies level turns to each side. It goes by logical time alone, so every run is the same."""
    bank = math.radians(BANKS[int(seconds + 8) // 10 % len(BANKS)])
    aileron = 0.8 * (bank - data["Roll"]) - 0.2 * data["RollRate"]
    elevator = 0.02 * data["Climb"] + 0.8 * data["PitchRate"] - 0.3 * data["Roll"] ** 2
    return {"Aileron": max(-0.3, min(aileron, 0.3)), "Elevator": max(-0.5, min(elevator, 0.5))}


def main() -> None:
    host, port = sys.argv[1].rsplit(":", 1)
    with pacer_rti.join_rig() as federate, Panel((host, int(port))) as panel:
        federate.subscribe_object_class_attributes("FlightData", WATCHED)
        federate.publish_object_class_attributes("Controls", ["Aileron", "Elevator"])
        federate.publish_interaction_class("Reset")
        federate.reserve_object_instance_name("script")
        script = federate.register_object_instance("Controls", "script")
        threading.Thread(target=panel.serve, daemon=True).start()
        for frame in federate.frames(stateless=True):
            for reflection in frame.reflections:
                panel.data = reflection.values
                controls = scripted(frame.elapsed_s, reflection.values)
                federate.update_attribute_values(script, controls, time=frame.next_time)
            if panel.is_reset_wanted:
                panel.is_reset_wanted = False
                federate.send_interaction("Reset", {}, time=frame.next_time)


if __name__ == "__main__":
    main()
