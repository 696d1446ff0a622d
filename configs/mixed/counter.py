"""Counts the frames, and fails unless the other federates count alike."""

import sys

import pacer_rti

with pacer_rti.join_rig() as federate:
    federate.subscribe_object_class_attributes("Counter", ["Count"])
    own = f"Counter/{federate.name}/Count"
    frames = federate.frames(write=[own], stateless=True)
    for frame in frames:
        for other in frame.reflections:
            if other.values["Count"] != frame.number:
                sys.exit(f"in frame {frame.number}, {other.name} counts {other.values['Count']}")
        frames.send({own: frame.number + 1})
