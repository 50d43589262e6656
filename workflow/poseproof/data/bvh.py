"""Biovision hierarchy files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from poseproof.data.kinematics import Array, forward_kinematics
from poseproof.data.motion import Recorded
from poseproof.errors import PoseproofError, require_known

CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]


@dataclass
class Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    columns: dict[str, int] = field(default_factory=dict)


def read_bvh(path: Path) -> Recorded:
    """The positions of the root and every JOINT; end sites are left out. BVH states no units."""
    with path.open(encoding="utf-8-sig") as file:
        lines = (line for line in file if line.strip())
        joints = _hierarchy(lines)
        frames, frame_time = int(_field(lines, "Frames")), float(_field(lines, "Frame Time"))
        if frames < 1 or not frame_time > 0:
            raise PoseproofError(f"has {frames} frames of {frame_time} s. Export it again with its motion.")
        values = np.loadtxt(lines, ndmin=2)
    channels = sum(len(joint.columns) for joint in joints)
    if values.shape != (frames, channels):
        raise PoseproofError(
            f"its header promises {frames} frames of {channels} numbers, but it holds {len(values)} of "
            f"{values.shape[1]}. If it was cut off, export it again; if you trimmed it, correct the Frames line."
        )
    parents = tuple(joint.parent for joint in joints)
    offsets = [_offset(joint, values) for joint in joints]
    positions = forward_kinematics(parents, offsets, lambda j: _rotation(joints[j], values))
    return Recorded(positions, tuple(joint.name for joint in joints), parents, _rate(frame_time))


def _hierarchy(lines: Iterator[str]) -> list[Joint]:
    joints: list[Joint] = []
    open_joints: list[int | None] = []  # None stands for an end site
    columns = 0
    for line in lines:
        keyword, *words = line.replace("{", " ").replace("}", " ").split() or [""]
        current = open_joints[-1] if open_joints else -1
        match keyword.upper():
            case "MOTION" if joints and not open_joints:
                return joints
            case "ROOT" | "JOINT" if current is not None:
                open_joints.append(len(joints))
                joints.append(Joint(" ".join(words), current))
            case "END":
                open_joints.append(None)
            case "OFFSET" if len(words) == 3 and open_joints:
                if current is not None:
                    joints[current].offset = [float(word) for word in words]
            case "CHANNELS" if current is not None and open_joints and int(words[0]) == len(words) - 1:
                for channel in words[1:]:
                    require_known("channel", channel.lower(), CHANNELS)
                    joints[current].columns[channel.lower()] = columns
                    columns += 1
            case "HIERARCHY" | "":
                pass
            case _:
                raise PoseproofError(f"the line {line.strip()[:60]!r} does not fit a BVH hierarchy. Export it again.")
        for _ in range(line.count("}")):
            open_joints.pop()
    raise PoseproofError("ends before its MOTION section. It may be cut off: export it again.")


def _field(lines: Iterator[str], name: str) -> str:
    label, _, value = next(lines, "").partition(":")
    if label.lower().split() != name.lower().split():
        raise PoseproofError(f"lacks the line '{name}:' after MOTION. Export it again.")
    return value


def _offset(joint: Joint, values: Array) -> Array:
    """A position channel replaces that coordinate of the joint's OFFSET."""
    offset = np.array(joint.offset)
    moving = {"xyz".index(channel[0]): column for channel, column in joint.columns.items() if "position" in channel}
    if moving:
        offset = np.tile(offset, (len(values), 1))
        offset[:, list(moving)] = values[:, list(moving.values())]
    return offset


def _rotation(joint: Joint, values: Array) -> Array:
    """Channels turn about the joint's own axes, in the order listed."""
    from scipy.spatial.transform import Rotation

    turns = {channel[0].upper(): column for channel, column in joint.columns.items() if "rotation" in channel}
    if not turns:
        return np.broadcast_to(np.eye(3), (len(values), 3, 3))
    angles = values[:, list(turns.values())]
    if not (finite := np.isfinite(angles).all(axis=1)).all():
        raise PoseproofError(f"frame {finite.argmin()} of {joint.name} is NaN or infinite. Fill the gap or cut there.")
    return Rotation.from_euler("".join(turns), angles, degrees=True).as_matrix()


def _rate(frame_time: float) -> float:
    """Exporters round the frame time (.0083333), so a rate within 0.05% of a whole number is that number."""
    rate = 1 / frame_time
    return float(round(rate)) if abs(rate - round(rate)) < 5e-4 * rate else rate
