"""`read_motion`: any supported file as positions in mm with y up."""

import math
from pathlib import Path
from typing import TypeVar

import numpy as np

from poseproof.data.bvh import read_bvh
from poseproof.data.motion import Motion, Recorded
from poseproof.data.npz import read_npz
from poseproof.data.skeleton import Skeleton
from poseproof.errors import PoseproofError, reading, require_known
from poseproof.files import PathLike

READERS = {".bvh": read_bvh, ".npz": read_npz}
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
# Rotations, not mirror images: left stays left.
TO_Y_UP = {"x": ([1, 0, 2], [-1, 1, 1]), "y": ([0, 1, 2], [1, 1, 1]), "z": ([0, 2, 1], [1, 1, -1])}

T = TypeVar("T", str, float)


def read_motion(
    path: PathLike, *, units: str | float | None = None, fps: float | None = None, up: str | None = None
) -> Motion:
    """Read a BVH or NPZ recording, with every frame as recorded.

    `units` ("mm", "cm", "m", "in", or a number of mm), `fps` and `up` ("x", "y", "z") supply what the file does not
    state. Only the up axis has a default, y.
    """
    path = Path(path)
    with reading(path, f"a {path.suffix} recording"):
        require_known("file type", path.suffix.lower(), READERS)
        recorded = READERS[path.suffix.lower()](path)
        _check_positions(recorded)
        scale = _settle("units", _millimetres(recorded.units), _millimetres(units), "units='cm', for example")
        rate = _settle("fps", recorded.fps, fps, "fps=120, for example")
        axis = _settle("up", recorded.up, up).lower() if recorded.up or up else "y"
        require_known("up axis", axis, TO_Y_UP)
    order, signs = TO_Y_UP[axis]
    positions = (recorded.positions[..., order] * np.multiply(signs, scale)).astype(np.float32)
    joints = recorded.joints or tuple(f"joint{j}" for j in range(positions.shape[1]))
    return Motion(positions, rate, Skeleton(path.stem, joints, recorded.parents))


def _millimetres(units: str | float | None) -> float | None:
    if not isinstance(units, str):
        return units
    require_known("units", units.strip().lower(), MILLIMETRES)
    return MILLIMETRES[units.strip().lower()]


def _settle(name: str, stated: T | None, given: T | None, example: str = "") -> T:
    """The file's own value or the caller's, which must not contradict it."""
    value = given if stated is None else stated
    if value is None:
        raise PoseproofError(f"does not state its {name}. Pass {example}.")
    if isinstance(value, str):
        agree = given is None or str(given).lower() == value.lower()
    elif 0 < value < math.inf:
        agree = given is None or math.isclose(float(given), value, rel_tol=1e-3)
    else:
        raise PoseproofError(f"{name} is {value}; it must be a positive number.")
    if not agree:
        raise PoseproofError(f"states {name} as {stated}, but {given} was passed. Leave the argument out.")
    return value


def _check_positions(recorded: Recorded) -> None:
    shape = recorded.positions.shape
    if len(shape) != 3 or shape[2] != 3 or 0 in shape:
        raise PoseproofError(f"positions have shape {list(shape)}. Save them as [frames, joints, 3].")
    for name, values in (("joints", recorded.joints), ("parents", recorded.parents)):
        if values is not None and len(values) != shape[1]:
            raise PoseproofError(f"has {len(values)} {name} for positions of {shape[1]} joints. Give one for each.")
    if recorded.parents and not all(-1 <= parent < shape[1] for parent in recorded.parents):
        raise PoseproofError("parents must be joint indices, with -1 for the root.")
    if not (finite := np.isfinite(recorded.positions).all(axis=(1, 2))).all():
        raise PoseproofError(f"frame {finite.argmin()} holds NaN or infinity. Fill the gap or cut the recording there.")
