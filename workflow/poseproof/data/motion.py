"""One recording in memory."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from poseproof.data.kinematics import Array
from poseproof.data.skeleton import Skeleton


@dataclass(frozen=True)
class Motion:
    """`positions` is [frames, joints, 3], in mm with y up."""

    positions: Array
    fps: float
    skeleton: Skeleton

    def resampled(self, fps: float) -> "Motion":
        """At another rate, low-pass filtered so that faster movement does not alias."""
        from scipy.signal import resample_poly

        ratio = Fraction(fps / self.fps).limit_denominator(1000)
        frames = math.floor((len(self.positions) - 1) * ratio) + 1
        mean = self.positions.mean(0)
        moving = resample_poly(self.positions - mean, ratio.numerator, ratio.denominator, padtype="antireflect")  # type: ignore[call-overload]
        return replace(self, positions=(moving[:frames] + mean).astype(np.float32), fps=fps)


@dataclass(frozen=True)
class Recorded:
    """What a file holds, in its own units and axes. None marks what it does not state."""

    positions: Array
    joints: tuple[str, ...] | None = None
    parents: tuple[int, ...] | None = None
    fps: float | None = None
    units: str | float | None = None
    up: str | None = None
