"""From joint rotations to joint positions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def forward_kinematics(parents: Sequence[int], offsets: Sequence[Array], rotation: Callable[[int], Array]) -> Array:
    """Positions [T, J, 3] of a tree in which parents precede their children.

    `offsets[j]` is [3] or [T, 3], in the parent's axes. `rotation(j)` is [T, 3, 3], for column vectors; it is asked
    only of roots and of joints with children.
    """
    last_child = {parent: child for child, parent in enumerate(parents)}
    orientations: dict[int, Array] = {}
    positions: list[Array] = []
    for joint, parent in enumerate(parents):
        if parent < 0:
            orientations[joint] = rotation(joint)
            positions.append(np.broadcast_to(offsets[joint], orientations[joint].shape[:2]))
            continue
        above = orientations.pop(parent) if last_child[parent] == joint else orientations[parent]
        positions.append(positions[parent] + np.einsum("...ij,...j->...i", above, offsets[joint]))
        if joint in last_child:
            orientations[joint] = above @ rotation(joint)
    return np.stack(positions, axis=1)


def pose_in_place(parents: Sequence[int], offsets: Array, vectors: Array) -> Array:
    """Positions [T, J, 3] from rotation vectors [T, J, 3], leaving out the root's rotation."""
    from scipy.spatial.transform import Rotation

    def rotation(joint: int) -> Array:
        return Rotation.from_rotvec(vectors[:, joint] * (parents[joint] >= 0)).as_matrix()

    return forward_kinematics(parents, list(offsets), rotation)


def unit(vectors: Array) -> Array:
    """Unit vectors along the last axis. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
