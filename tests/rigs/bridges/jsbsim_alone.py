"""Flies a track's controls in JSBSim alone, and fails unless every state is the track's own."""

import json
import sys
from pathlib import Path

import jsbsim

jsbsim.FGJSBBase().debug_lvl = 0
fdm = jsbsim.FGFDMExec(None)
fdm.load_model("c172p")
fdm["ic/h-sl-ft"], fdm["ic/vc-kts"] = 4000, 100
fdm["ic/lat-geod-deg"], fdm["ic/long-gc-deg"], fdm["ic/psi-true-deg"] = 47.3, 8.6, 180
fdm.run_ic()
fdm["propulsion/set-running"] = -1
fdm.do_trim(1)
trim = {name: fdm[f"fcs/{name.lower()}-cmd-norm"] for name in ["Aileron", "Elevator"]}
properties = {
    "Latitude": "position/lat-geod-rad",
    "Longitude": "position/long-gc-rad",
    "Altitude": "position/h-sl-ft",
    "Roll": "attitude/phi-rad",
    "Pitch": "attitude/theta-rad",
    "Heading": "attitude/psi-rad",
}
rolls = []
for number, line in enumerate(Path(sys.argv[1]).read_text().splitlines()):
    controls, state = json.loads(line)
    for name, value in controls.items():
        fdm[f"fcs/{name.lower()}-cmd-norm"] = trim[name] + value
    fdm.run()
    for name, path in properties.items():
        assert fdm[path] == state[name], f"frame {number}: {name} {fdm[path]} != {state[name]}"
    rolls.append(state["Roll"])
assert max(rolls) > 0.3, "the script has not turned"
