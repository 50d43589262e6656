"""Biovision hierarchy files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from poseproof.data.formats.limits import check_counts, check_promise
from poseproof.data.formats.timing import whole_rate
from poseproof.data.kinematics import Array, forward_kinematics
from poseproof.data.motion import Recorded
from poseproof.errors import PoseproofError, require_known
from poseproof.progress import progress_bar

CHUNK = 2048  # frames, which then stay in the processor's cache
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
        channels, parents = sum(len(joint.columns) for joint in joints), tuple(joint.parent for joint in joints)
        check_promise(frames, 2 * frames * channels, path.stat().st_size)
        check_counts(frames, len(joints))
        parts, done = [], 0
        with progress_bar(f"reading {path.name}", frames, "frame") as bar:
            while chunk := list(islice(lines, CHUNK)):
                check_counts(done := done + len(chunk), len(joints))
                if (values := np.loadtxt(chunk, ndmin=2)).shape[1] != channels:
                    raise PoseproofError(f"has {channels} channels, but rows of {values.shape[1]}. Export it again.")
                parts.append(_posed(joints, parents, values).astype(np.float32))
                bar.update(len(chunk))
    if done < frames:
        raise PoseproofError(
            f"its header promises {frames:,} frames, but it holds {done:,}. "
            "If it was cut off, export it again; if you trimmed it, correct the Frames line."
        )
    names = tuple(joint.name for joint in joints)
    notes = [f"it holds {done - frames:,} more frames than its header says, and all are read"] * (done > frames)
    return Recorded(np.concatenate(parts), names, parents, whole_rate(1 / frame_time), notes=notes)


def _posed(joints: list[Joint], parents: tuple[int, ...], values: Array) -> Array:
    channels = np.ascontiguousarray(values.T)
    offsets = [_offset(joint, channels) for joint in joints]
    return forward_kinematics(parents, offsets, lambda j: _rotation(joints[j], channels))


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
                check_counts(1, len(joints))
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


def _offset(joint: Joint, channels: Array) -> Array:
    """A position channel replaces that coordinate of the joint's OFFSET."""
    offset = np.array(joint.offset)
    moving = {"xyz".index(channel[0]): column for channel, column in joint.columns.items() if "position" in channel}
    if moving:
        offset = np.tile(offset, (channels.shape[1], 1))
        offset[:, list(moving)] = channels[list(moving.values())].T
    return offset


def _rotation(joint: Joint, channels: Array) -> Array:
    """Channels turn about the joint's own axes, in the order listed."""
    axes = list(np.broadcast_to(np.eye(3)[:, :, None], (3, 3, channels.shape[1])))
    for channel, column in joint.columns.items():
        if "rotation" in channel:
            a, b = (("xyz".index(channel[0]) + step) % 3 for step in (1, 2))
            angle = np.radians(channels[column])
            cos, sin = np.cos(angle), np.sin(angle)
            axes[a], axes[b] = cos * axes[a] + sin * axes[b], cos * axes[b] - sin * axes[a]
    return np.ascontiguousarray(np.stack(axes).T)
