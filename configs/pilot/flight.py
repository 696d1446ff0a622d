"""JSBSim's c172p, trimmed for level flight, and its state in the FOM's terms."""

import math
from typing import Any

import jsbsim

FOOT = 0.3048
START = {
    "h-sl-ft": 4000,
    "vc-kts": 100,
    "lat-geod-deg": 47.3,
    "long-gc-deg": 8.6,
    "psi-true-deg": 180,
}
CONTROLS = {
    "Aileron": "fcs/aileron-cmd-norm",
    "Elevator": "fcs/elevator-cmd-norm",
    "Rudder": "fcs/rudder-cmd-norm",
    "Throttle": "fcs/throttle-cmd-norm",
}
FLIGHT_DATA = {
    "Latitude": "position/lat-geod-rad",
    "Longitude": "position/long-gc-rad",
    "Altitude": "position/h-sl-ft",
    "Roll": "attitude/phi-rad",
    "Pitch": "attitude/theta-rad",
    "Heading": "attitude/psi-rad",
    "RollRate": "velocities/p-rad_sec",
    "PitchRate": "velocities/q-rad_sec",
    "Airspeed": "velocities/vc-kts",
    "Climb": "velocities/h-dot-fps",
    "Rpm": "propulsion/engine/engine-rpm",
    "Throttle": "fcs/throttle-cmd-norm",
}


class Flight:
    """One flight from the trimmed start. The same controls always give the same flight."""

    def __init__(self, step_s: float) -> None:
        jsbsim.FGJSBBase().debug_lvl = 0  # type: ignore[no-untyped-call]
        self.fdm = jsbsim.FGFDMExec(None)
        self.fdm.load_model("c172p")
        self.fdm.set_dt(step_s)
        for name, value in START.items():
            self.fdm[f"ic/{name}"] = value
        self.fdm.run_ic()
        self.fdm["propulsion/set-running"] = -1
        self.fdm.do_trim(1)
        self.trim = {name: self.fdm[path] for name, path in CONTROLS.items()}

    def step(self, controls: dict[str, float]) -> None:
        """Flies one step. Surfaces move about their trim, and the throttle stays unless given."""
        for name in ("Aileron", "Elevator", "Rudder"):
            self.fdm[CONTROLS[name]] = self.trim[name] + controls.get(name, 0.0)
        if "Throttle" in controls:
            self.fdm[CONTROLS["Throttle"]] = controls["Throttle"]
        self.fdm.run()

    def has_crashed(self) -> bool:
        return not self.fdm["position/h-agl-ft"] > 5

    def data(self) -> dict[str, float]:
        return {name: self.fdm[path] for name, path in FLIGHT_DATA.items()}

    def spatial(self, is_frozen: bool = False) -> dict[str, Any]:
        """RPR's Spatial, whose positions, angles and velocities are about the Earth's own axes."""
        fdm, data = self.fdm, self.data()
        latitude, longitude = data["Latitude"], data["Longitude"]

        def to_earth(local: list[float]) -> list[float]:
            return turned(turned(local, 1, -latitude - math.pi / 2), 2, longitude)

        def body_axis(axis: list[float]) -> list[float]:
            pitched = turned(turned(axis, 0, data["Roll"]), 1, data["Pitch"])
            return to_earth(turned(pitched, 2, data["Heading"]))

        nose, wing, floor = (body_axis([float(i == j) for j in range(3)]) for i in range(3))
        speeds = [FOOT * fdm[f"velocities/v-{way}-fps"] for way in ("north", "east", "down")]
        state = {
            "WorldLocation": {
                axis: FOOT * fdm[f"position/ecef-{axis.lower()}-ft"] for axis in "XYZ"
            },
            "IsFrozen": is_frozen,
            "Orientation": {
                "Psi": math.atan2(nose[1], nose[0]),
                "Theta": math.atan2(-nose[2], math.hypot(nose[0], nose[1])),
                "Phi": math.atan2(wing[2], floor[2]),
            },
            "VelocityVector": {
                f"{axis}Velocity": speed
                for axis, speed in zip("XYZ", to_earth(speeds), strict=True)
            },
            "AngularVelocity": {
                f"{axis}AngularVelocity": fdm[f"velocities/{rate}-rad_sec"]
                for axis, rate in zip("XYZ", "pqr", strict=True)
            },
        }
        return {"SpatialRPW": state}


def turned(vector: list[float], axis: int, angle: float) -> list[float]:
    """The vector, turned about one axis by the right-hand rule."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    result = vector.copy()
    result[first] = vector[first] * math.cos(angle) - vector[second] * math.sin(angle)
    result[second] = vector[first] * math.sin(angle) + vector[second] * math.cos(angle)
    return result
