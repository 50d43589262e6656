"""Sensor faults. They touch the history alone, and each is tried in several places."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from poseproof.data.skeleton import Skeleton
from poseproof.robustness import transforms

JITTER_MM, DROPPED_FRAMES, HIDDEN_FRAMES, TURN_DEGREES = 10, 2, 5, 10
PLACES = 4  # a brief fault ends on each of the last so many frames in turn


def _briefly(history: Tensor, frames: int, faulty: Callable[[int], Tensor]) -> Iterator[Tensor]:
    """`faulty` gives the whole faulty history, from the frame before the fault."""
    for end in range(history.shape[1], history.shape[1] - PLACES, -1):
        yield torch.cat(
            [history[:, : end - frames], faulty(end - frames - 1)[:, end - frames : end], history[:, end:]], dim=1
        )


def jitter(history: Tensor, skeleton: Skeleton) -> Iterator[Tensor]:
    for seed in range(PLACES):
        noise = torch.randn(history.shape[1:], generator=torch.Generator().manual_seed(seed))
        yield history + JITTER_MM * noise.to(history)


def dropped_frames(history: Tensor, skeleton: Skeleton) -> Iterator[Tensor]:
    return _briefly(history, DROPPED_FRAMES, lambda before: history[:, before, None].expand_as(history))


def hidden_limb(history: Tensor, skeleton: Skeleton) -> Iterator[Tensor]:
    for limb in skeleton.limbs:
        faulty = history.clone()
        faulty[:, -HIDDEN_FRAMES:, limb] = history[:, -HIDDEN_FRAMES - 1, None, limb]
        yield faulty


def swapped_sides(history: Tensor, skeleton: Skeleton) -> Iterator[Tensor]:
    return _briefly(history, 1, lambda _: history[:, :, skeleton.counterparts])


def short_rotation(history: Tensor, skeleton: Skeleton) -> Iterator[Tensor]:
    axis = torch.eye(3)[transforms.axis_index("y", skeleton.up)].to(history).expand(len(history), 3)
    for degrees in (TURN_DEGREES, -TURN_DEGREES):
        turned = transforms.rotate(history.contiguous(), degrees * axis)
        yield from _briefly(history, 2, lambda _, turned=turned: turned)  # type: ignore[misc]


FAULTS = {
    "jitter": (jitter, f"σ = {JITTER_MM} mm"),
    "dropped-frames": (dropped_frames, f"{DROPPED_FRAMES} frames held"),
    "hidden-limb": (hidden_limb, f"held for {HIDDEN_FRAMES} frames"),
    "swapped-sides": (swapped_sides, "1 frame"),
    "short-rotation": (short_rotation, f"{TURN_DEGREES}° for 2 frames"),
}
