"""A servo whose angle follows the last command."""

import pacer_rti

ANGLE, COMMAND = "Servo/left/Angle", "Servo/left/Command"


class Plant(pacer_rti.FederateAmbassador):
    """The model's state, which a save must hold."""

    position = 0.0

    def initiate_federate_save(self, label: str, time: float | None, /) -> None:
        self.federate.store_federate_state(repr(self.position).encode())

    def federation_restored(self) -> None:
        self.position = float(self.federate.get_restored_federate_state())


plant = Plant()
with pacer_rti.join_rig(plant) as federate:
    frames = federate.frames(read=[COMMAND], write=[ANGLE])
    for frame in frames:
        plant.position += (frame.signals.get(COMMAND, 1.0) - plant.position) * frame.step_s
        frames.send({ANGLE: plant.position})
print(f"the servo has reached {plant.position:.3f}")
