from pythonfmu import Boolean, Fmi2Causality, Fmi2Slave, Fmi2Variability, Integer, Real, String
from pythonfmu.enums import Fmi2Status


class Plant2(Fmi2Slave):
    """A cart with drag, which breaks at the time `breaks_at`."""

    def __init__(self, **options):
        super().__init__(**options)
        self.mass, self.breaks_at, self.label = 1.0, 1e9, ""
        self.force, self.speed, self.steps, self.is_fast = 0.25, 0.0, 0, False
        fixed = {"causality": Fmi2Causality.parameter, "variability": Fmi2Variability.tunable}
        discrete = {"causality": Fmi2Causality.output, "variability": Fmi2Variability.discrete}
        mass = {"getter": lambda: self.mass, "setter": lambda it: setattr(self, "mass", it)}
        self.register_variable(Real("body.mass", **fixed, **mass), nested=False)
        self.register_variable(Real("breaks_at", **fixed))
        self.register_variable(String("label", **fixed))
        self.register_variable(Real("force", causality=Fmi2Causality.input))
        self.register_variable(Real("speed", causality=Fmi2Causality.output))
        self.register_variable(Integer("steps", **discrete))
        self.register_variable(Boolean("is_fast", **discrete))

    def do_step(self, time, step):
        if time >= self.breaks_at:
            self.log("the axle broke", Fmi2Status.error)
            return False
        self.speed += step * (self.force - len(self.label) * self.speed + time) / self.mass
        self.steps -= 1
        self.is_fast = self.speed > 0.05
        return True
