"""The exponential-map text files of the forecasting benchmarks."""

from collections.abc import Sequence

import numpy as np

from poseproof.data.kinematics import Array, pose_in_place
from poseproof.errors import PoseproofError


def read_expmap(content: bytes, parents: Sequence[int], offsets: Array) -> tuple[Array, int]:
    """The positions [T, J, 3] of every second row without the root's motion, and the number of rows."""
    lines = [line for line in content.decode("utf-8-sig").splitlines() if line.strip()]
    columns = 3 + 3 * len(parents)
    if not lines or lines[-1].count(",") != columns - 1:
        raise PoseproofError(
            f"its last line lacks {columns} comma-separated numbers. It may be cut off: copy it again."
        )
    vectors = np.loadtxt(lines[::2], delimiter=",", ndmin=2)[:, 3:].reshape(-1, len(parents), 3)
    if not np.isfinite(vectors).all():
        raise PoseproofError("holds NaN or infinite angles. Copy it again from the original.")
    # These files rotate row vectors, which is the opposite turn for column vectors.
    return pose_in_place(parents, offsets, -vectors), len(lines)
