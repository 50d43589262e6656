"""Frames in which a joint was not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poseproof.constants import LONGEST_GAP_S
from poseproof.data.kinematics import Array
from poseproof.data.motion import Motion
from poseproof.errors import listing


@dataclass(frozen=True)
class Gaps:
    """One entry for each gap. A short one is bridged by its neighbours; a gap at either end has none, and is long."""

    joints: Array
    starts: Array
    ends: Array
    short: Array

    @classmethod
    def of(cls, positions: Array, fps: float, longest_s: float = LONGEST_GAP_S) -> "Gaps":
        missing = np.isnan(positions @ np.ones(3, positions.dtype))
        joints, edges = np.nonzero(np.diff(missing.T, axis=1, prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2]
        short = (ends - starts <= longest_s * fps + 1e-6) & (starts > 0) & (ends < len(positions))
        return cls(joints[::2], starts, ends, short)

    def bridged(self, positions: Array) -> Array:
        """With every gap closed by a cubic spline, or held at the ends. Only short gaps may be kept so."""
        if not len(self.joints):
            return positions
        from scipy.interpolate import CubicSpline

        positions = positions.copy()
        for joint in np.unique(self.joints):
            missing = np.isnan(track := positions[:, joint]).any(1)
            if len(seen := np.flatnonzero(~missing)) < 2:
                track[:] = track[seen].sum(0)
            else:
                track[missing] = CubicSpline(seen, track[seen])(np.flatnonzero(missing).clip(seen[0], seen[-1]))
        return positions

    def resampled(self, motion: Motion, fps: float) -> Motion:
        """With the short gaps filled, and NaN between the two frames that enclose a long one."""
        result, ratio = replace(motion, positions=self.bridged(motion.positions)).resampled(fps), fps / motion.fps
        for joint, start, end in np.column_stack([self.joints, self.starts, self.ends])[~self.short]:
            first = math.floor((start - 1) * ratio + 1e-6) + 1 if start else 0
            result.positions[first : math.ceil(end * ratio - 1e-6), joint] = np.nan
        return result

    def account(self, names: Sequence[str], joints: Sequence[int]) -> str:
        """What becomes of these joints' gaps, in words; empty if they have none."""
        own, parts = np.isin(self.joints, joints), []
        for kind, fate, which in (("short", "filled", own & self.short), ("long", "cut out", own & ~self.short)):
            if count := which.sum():
                where = listing([names[j] for j in np.unique(self.joints[which])], 4)
                parts.append(f"{count} {kind} gap{'s' * int(count > 1)} {fate} ({where})")
        return " and ".join(parts)


def unbroken(positions: Array) -> list[slice]:
    """The runs of frames that have every joint."""
    whole = ~np.isnan(positions).any(axis=(1, 2))
    edges = np.flatnonzero(np.diff(whole, prepend=False, append=False)).tolist()
    return [slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
