"""`read_motion`: any supported file as positions in mm with y up."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from poseproof.constants import LONGEST_GAP_S
from poseproof.data.conventions import millimetres, up_axis
from poseproof.data.formats.bvh import read_bvh
from poseproof.data.formats.limits import check_bytes
from poseproof.data.formats.numpy_files import read_npy, read_npz
from poseproof.data.gaps import Gaps
from poseproof.data.motion import Motion, Recorded
from poseproof.data.skeleton import Skeleton
from poseproof.errors import PoseproofError, naming, reading, require_known
from poseproof.files import PathLike

EXAMPLES = {"units": "'cm'", "fps": "120", "up": "'z'"}
ADVICE = "It may be cut off, or in another format or encoding: export it again (text as UTF-8)."


def _read_c3d(path: Path) -> Recorded:
    from poseproof.data.formats.c3d_files import read_c3d

    return read_c3d(path)


def _read_spreadsheet(path: Path) -> Recorded:
    from poseproof.data.formats.spreadsheets import read_spreadsheet

    return read_spreadsheet(path)


READERS = {
    ".bvh": read_bvh,
    ".c3d": _read_c3d,
    ".npz": read_npz,
    ".csv": _read_spreadsheet,
    ".tsv": _read_spreadsheet,
    ".npy": read_npy,
}


def read_motion(
    path: PathLike,
    *,
    units: str | float | None = None,
    fps: float | None = None,
    up: str | None = None,
    keep_gaps: bool = False,
) -> Motion:
    """Read a recording, with every frame as recorded.

    `units` ("mm", "cm", "m", "in", or a number of mm), `fps` and `up` ("x", "y", "z", or "-z" and the like) supply what
    the file does not state; for BVH and NPZ, `up` is y unless given. Short gaps are filled, with a warning, and long
    ones are an error. With `keep_gaps`, both are NaN.
    """
    recorded = read_recorded(path := Path(path))
    up = up or ("y" if path.suffix.lower() in (".bvh", ".npz") and not recorded.up else None)
    with naming(path):
        given: dict[str, Any] = {"units": units, "fps": fps, "up": up}
        for name, value in given.items():
            if (stated := getattr(recorded, name)) is None and value is None:
                raise PoseproofError(f"does not state its {name}. Pass {name}={EXAMPLES[name]}, for example.")
            if not agree(name, value if stated is None else stated, stated if value is None else value):
                raise PoseproofError(f"states {name} as {stated}, but {value} was passed. Leave the argument out.")
        motion = replace(recorded, **{k: v for k, v in given.items() if getattr(recorded, k) is None}).motion(path.stem)
        return motion if keep_gaps else _without_gaps(motion, path)


def read_recorded(path: Path) -> Recorded:
    with reading(path, f"a {path.suffix} recording", ADVICE):
        if path.is_dir():
            raise PoseproofError("is a folder. Name one recording in it.")
        check_bytes(path.stat().st_size)
        require_known("file type", path.suffix.lower(), READERS)
        recorded = READERS[path.suffix.lower()](path)
        _check(recorded)
    return recorded


def agree(name: str, first: Any, second: Any) -> bool:
    """Whether two values of "units", "fps" or "up" mean the same. One that means nothing is an error."""
    if name == "up":
        return up_axis(first) == up_axis(second)
    values = [millimetres(value) if name == "units" else float(value) for value in (first, second)]
    if not 0 < values[0] < math.inf:
        raise PoseproofError(f"{name} is {first}; it must be a positive number.")
    return math.isclose(*values, rel_tol=1e-3)


def _without_gaps(motion: Motion, path: Path) -> Motion:
    gaps = Gaps.of(motion.positions, motion.fps)
    if not gaps.short.all():
        raise PoseproofError(
            f"frame {gaps.starts[~gaps.short].min()} holds NaN: a gap at an end, or of over {LONGEST_GAP_S} s. "
            "Pass keep_gaps=True, or use load_recordings, which cuts the recording there."
        )
    if not len(gaps.short):
        return motion
    warnings.warn(f"{path}: {len(gaps.short)} short gaps were filled.", stacklevel=3)
    return replace(motion, positions=gaps.bridged(motion.positions))


def _check(recorded: Recorded) -> None:
    shape = recorded.positions.shape
    if len(shape) != 3 or shape[2] != 3 or 0 in shape:
        raise PoseproofError(f"positions have shape {list(shape)}. Save them as [frames, joints, 3].")
    for name, values in (("joints", recorded.joints), ("parents", recorded.parents)):
        if values is not None and len(values) != shape[1]:
            raise PoseproofError(f"has {len(values)} {name} for positions of {shape[1]} joints. Give one for each.")
    if recorded.parents and not all(-1 <= parent < shape[1] for parent in recorded.parents):
        raise PoseproofError("parents must be joint indices, with -1 for the root.")
    Skeleton("", recorded.names, recorded.parents).lineages  # noqa: B018 - refuses a loop
    if (infinite := np.isinf(recorded.positions)).any():
        raise PoseproofError(f"frame {infinite.any(axis=(1, 2)).argmax()} holds infinity. Mark a gap with NaN.")
