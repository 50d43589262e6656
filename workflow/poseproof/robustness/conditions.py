"""What is done to a window before it is forecast. Nothing heavy is imported here: the Snakefile reads it."""

from dataclasses import dataclass

BUDGETED = ("fgsm", "ifgsm", "mifgsm")
ATTACKS = {"fgsm": "FGSM", "ifgsm": "I-FGSM", "mifgsm": "MI-FGSM", "deepfool": "DeepFool"}
SWEEPS = {
    "rotate-y": "Rotation about the vertical (degrees)",
    "scale-y": "Scale along the vertical (factor)",
    "scale-x": "Scale along x (factor)",
    "translate-x": "Translation along x (fraction of extent)",
    "noise": "Noise (fraction of extent)",
}


@dataclass(frozen=True)
class Condition:
    """`level` is a budgeted attack's ε or a sweep's amount. `steps` and `momentum` matter to the iterated attacks."""

    method: str = "clean"
    level: float | None = None
    steps: int = 10
    momentum: float = 0.4

    @property
    def label(self) -> str:
        return self.method if self.level is None else f"{self.method}:{self.level:.10g}"


CLEAN = Condition()
