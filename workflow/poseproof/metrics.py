"""Distances between motions. Positions are [..., joints, 3]; results are in the positions' unit."""

import torch
from torch import Tensor


def joint_errors(forecast: Tensor, truth: Tensor) -> Tensor:
    """The Euclidean distance of each joint, [..., joints]."""
    return torch.linalg.vector_norm(forecast - truth, dim=-1)


def mpjpe(forecast: Tensor, truth: Tensor) -> Tensor:
    """Mean per-joint position error over all windows, frames and joints."""
    return joint_errors(forecast, truth).mean()


def frame_errors(forecast: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """MPJPE at each frame under each scoring, [N, frames, scorings], for `weights` [scorings, joints].

    A NaN or infinite frame counts as an infinite error, which no mean can skip.
    """
    return (joint_errors(forecast, truth) @ weights.T).nan_to_num(nan=torch.inf, posinf=torch.inf)
