"""Joint positions saved with `numpy.savez`."""

from pathlib import Path
from typing import Any

import numpy as np

from poseproof.data.motion import Recorded
from poseproof.errors import PoseproofError


def read_npz(path: Path) -> Recorded:
    """`positions` [T, J, 3], or the only array; optionally `fps`, `units`, `up`, `joints` and `parents`."""
    with np.load(path) as file:

        def field(key: str) -> Any:
            if key not in file:
                return None
            try:
                array = file[key]
            except ValueError as error:
                raise PoseproofError(f"{key!r} cannot be read ({error}). Save plain numbers or strings.") from error
            return array.astype(str) if array.dtype.kind == "S" else array

        positions = field(file.files[0] if len(file.files) == 1 else "positions")
        if positions is None:
            raise PoseproofError(f"has the arrays {file.files}. Name the joint positions 'positions'.")
        joints, parents = field("joints"), field("parents")
        fps, units, up = (None if (value := field(key)) is None else value.item() for key in ("fps", "units", "up"))
    return Recorded(
        positions.astype(np.float64),
        None if joints is None else tuple(map(str, joints)),
        None if parents is None else tuple(map(int, parents)),
        None if fps is None else float(fps),
        units,
        up,
    )
