import pickle

import numpy
from pythonfmu3 import (
    Boolean,
    Dimension,
    Float64,
    Fmi3Causality,
    Fmi3Slave,
    Fmi3Variability,
    Int32,
    String,
)


class Plant3(Fmi3Slave):
    """The cart of plant2.py, and arrays: `pose` is `gains` times `aim`."""

    def __init__(self, **options):
        super().__init__(**options)
        self.time, self.mass, self.breaks_at, self.label = 0.0, 1.0, 1e9, ""
        self.force, self.speed, self.steps, self.is_fast = 0.25, 0.0, 0, False
        self.gains, self.aim, self.pose = numpy.ones(2), numpy.array([3.0, 4.0]), numpy.zeros(2)
        fixed = {"causality": Fmi3Causality.parameter, "variability": Fmi3Variability.tunable}
        discrete = {"causality": Fmi3Causality.output, "variability": Fmi3Variability.discrete}
        mass = {"getter": lambda: self.mass, "setter": lambda it: setattr(self, "mass", it)}
        pair = {"dimensions": [Dimension(start="2")]}
        self.register_variable(Float64("time", causality=Fmi3Causality.independent))
        self.register_variable(Float64("body.mass", **fixed, **mass), nested=False)
        self.register_variable(Float64("breaks_at", **fixed))
        self.register_variable(String("label", **fixed))
        self.register_variable(Float64("force", causality=Fmi3Causality.input))
        self.register_variable(Float64("speed", causality=Fmi3Causality.output))
        self.register_variable(Int32("steps", **discrete))
        self.register_variable(Boolean("is_fast", **discrete))
        self.register_variable(Float64("gains", **fixed, **pair))
        self.register_variable(Float64("aim", causality=Fmi3Causality.input, **pair))
        self.register_variable(Float64("pose", causality=Fmi3Causality.output, **pair))

    @staticmethod
    def _fmu_state_to_bytes(state):
        return pickle.dumps(state)

    @staticmethod
    def _fmu_state_from_bytes(state):
        return pickle.loads(state)

    def do_step(self, time, step):
        if time >= self.breaks_at:
            raise RuntimeError("the axle broke")
        self.speed += step * (self.force - len(self.label) * self.speed + time) / self.mass
        self.steps -= 1
        self.is_fast = self.speed > 0.05
        self.pose = numpy.multiply(self.gains, self.aim)
        return True
