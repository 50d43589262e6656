"""Joint positions saved with `numpy.save` or `numpy.savez`."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from poseproof.data.formats.limits import check_bytes, check_counts, check_promise
from poseproof.data.kinematics import Array
from poseproof.data.motion import Recorded
from poseproof.errors import PoseproofError


def read_npy(path: Path) -> Recorded:
    with path.open("rb") as file:
        return Recorded(_positions(_array(file, path.stat().st_size)))


def read_npz(path: Path) -> Recorded:
    """`positions` [T, J, 3], or the only array; optionally `fps`, `units`, `up`, `joints` and `parents`."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

        def field(key: str) -> Any:
            if key not in members:
                return None
            with archive.open(members[key]) as file:
                return _array(file, members[key].file_size)

        positions = field(next(iter(members)) if len(members) == 1 else "positions")
        if positions is None:
            raise PoseproofError(f"has the arrays {list(members)}. Name the joint positions 'positions'.")
        joints, parents = field("joints"), field("parents")
        fps, units, up = (None if (value := field(key)) is None else value.item() for key in ("fps", "units", "up"))
    return Recorded(
        _positions(positions),
        None if joints is None else tuple(map(str, joints)),
        None if parents is None else tuple(map(int, parents)),
        None if fps is None else float(fps),
        units,
        up,
    )


def _array(file: IO[bytes], size: int) -> Array:
    check_bytes(size)
    header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.kind not in "fiuSU":
        raise PoseproofError(f"holds an array of the type {dtype}. Save plain numbers or strings.")
    frames, joints = (*shape, 1, 1)[:2]
    check_promise(frames, math.prod(shape) * dtype.itemsize, size)
    check_counts(frames, joints)
    file.seek(0)
    array = npy.read_array(file)
    return array.astype(str) if dtype.kind == "S" else array


def _positions(array: Array) -> Array:
    return array.astype(np.result_type(array.dtype, np.float32) if array.dtype.kind == "f" else float, copy=False)
