"""Flies JSBSim's c172p, and prints its last net_fdm packet and the properties behind each field."""

import socket
import tempfile
from pathlib import Path

import jsbsim

receiver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
receiver.bind(("127.0.0.1", 0))
receiver.settimeout(60)
jsbsim.FGJSBBase().debug_lvl = 0
fdm = jsbsim.FGFDMExec(None)
fdm.load_model("c172p")
with tempfile.TemporaryDirectory() as folder:
    directive = Path(folder, "output.xml")
    port = receiver.getsockname()[1]
    directive.write_text(
        f'<output name="127.0.0.1" type="FLIGHTGEAR" port="{port}" protocol="UDP" rate="120"/>'
    )
    fdm.set_output_directive(str(directive))
for name, value in {
    "h-sl-ft": 3000,
    "vc-kts": 100,
    "lat-geod-deg": 47,
    "long-gc-deg": 8,
    "psi-true-deg": 70,
}.items():
    fdm[f"ic/{name}"] = value
fdm.run_ic()
fdm["propulsion/set-running"] = -1
for name, value in {
    "throttle": 0.8,
    "aileron": 0.1,
    "elevator": -0.2,
    "rudder": 0.05,
    "flap": 0.3,
    "pitch-trim": 0.1,
}.items():
    fdm[f"fcs/{name}-cmd-norm"] = value
for _ in range(50):
    # The packet has the speed that the engine had at the start of the step.
    rpm = fdm["propulsion/engine/engine-rpm"]
    fdm.run()
packet = receiver.recv(2048)
receiver.setblocking(False)
try:
    while True:
        packet = receiver.recv(2048)
except BlockingIOError:
    print("= packet", packet.hex())

engine = "propulsion/engine/"
fields = {
    "longitude": fdm["position/long-gc-rad"],
    "latitude": fdm["position/lat-geod-rad"],
    "altitude": fdm["position/h-sl-ft"] * 0.3048,
    "agl": fdm["position/h-agl-ft"] * 0.3048,
    **{name: fdm[f"attitude/{name}-rad"] for name in ["phi", "theta", "psi"]},
    **{name: fdm[f"aero/{name}-rad"] for name in ["alpha", "beta"]},
    **{name: fdm[f"velocities/{name}-rad_sec"] for name in ["phidot", "thetadot", "psidot"]},
    "vcas": fdm["velocities/vc-kts"],
    "climb_rate": fdm["velocities/h-dot-fps"],
    **{f"v_{name}": fdm[f"velocities/v-{name}-fps"] for name in ["north", "east", "down"]},
    **{f"v_body_{name}": fdm[f"velocities/{name}-fps"] for name in "uvw"},
    **{f"A_{name.upper()}_pilot": fdm[f"accelerations/a-pilot-{name}-ft_sec2"] for name in "xyz"},
    "slip_deg": fdm["aero/beta-deg"],
    "num_engines": 1,
    "eng_state[0]": 2 * fdm[engine + "set-running"],
    "rpm[0]": rpm,
    "fuel_flow[0]": fdm[engine + "fuel-flow-rate-gph"],
    "egt[0]": 15.15,  # JSBSim sends this constant, not its egt-degF property.
    "cht[0]": fdm[engine + "cht-degF"],
    "mp_osi[0]": fdm[engine + "map-inhg"],
    "oil_temp[0]": fdm[engine + "oil-temperature-degF"],
    "oil_px[0]": fdm[engine + "oil-pressure-psi"],
    "num_tanks": 2,
    **{f"fuel_quantity[{tank}]": fdm[f"propulsion/tank[{tank}]/contents-lbs"] for tank in range(2)},
    "num_wheels": 3,
    **{f"gear_pos[{wheel}]": 1 for wheel in range(3)},
    "cur_time": 1234567890,
    "visibility": 25000,
    "elevator": fdm["fcs/elevator-pos-norm"],
    "elevator_trim_tab": fdm["fcs/pitch-trim-cmd-norm"],
    **{f"{side}_flap": fdm["fcs/flap-pos-norm"] for side in ["left", "right"]},
    **{f"{side}_aileron": fdm[f"fcs/{side}-aileron-pos-norm"] for side in ["left", "right"]},
    "rudder": fdm["fcs/rudder-pos-norm"],
    "nose_wheel": fdm["fcs/rudder-pos-norm"],
}
for name, value in fields.items():
    print("=", name, value)
