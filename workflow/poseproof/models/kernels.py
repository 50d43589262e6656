"""Faster routes to standard operations on a CPU. Each gives what the torch function of its name gives.

On a GPU, and on tensors too small to repay the detour, they call that function.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

LARGE = 20_000
MOMENTUM = 0.1
EPSILON = 1e-5


def _large(x: Tensor) -> bool:
    return x.is_cpu and x.numel() > LARGE


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As a channels-last 1x1 convolution, which reaches oneDNN. MKL's product is up to 4x slower on AMD processors."""
    if not _large(x) or x.dtype != torch.float32:
        return F.linear(x, weight, bias)
    image = x.reshape(len(x), -1, 1, x.shape[-1]).permute(0, 3, 1, 2)
    return F.conv2d(image, weight[:, :, None, None], bias).permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    """With one slope. The backward pass of torch's own is not vectorised."""
    return _PReLU.apply(x, slope) if _large(x) else F.prelu(x, slope)


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return F.leaky_relu(x, slope.item())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None]:
        x, slope = ctx.saved_tensors
        grad_slope = x.clamp(max=0).mul_(grad).sum().view(1) if ctx.needs_input_grad[1] else None
        return torch.ops.aten.leaky_relu_backward(grad, x, slope.item(), False), grad_slope


def dropout(x: Tensor, rate: float) -> Tensor:
    """With four decisions from each 64-bit random number, so the rate is rounded to a multiple of 1/65536."""
    if not _large(x):
        return F.dropout(x, rate)
    dropped = round(rate * 2**16)
    words = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.int16)[: x.numel()].view(x.shape).to(x.dtype)
    return x * draws.ge_(dropped - 2**15).mul_(2**16 / (2**16 - dropped))


def batch_norm(x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor, bias: Tensor, training: bool) -> Tensor:
    """Over as many of the last axes as the statistics have."""
    flat = (values.view(-1) for values in (mean, variance, weight, bias))
    return F.batch_norm(x.reshape(-1, mean.numel()), *flat, training, MOMENTUM, EPSILON).view(x.shape)


def mix(matrix: Tensor, x: Tensor, axis: int = 0) -> Tensor:
    """A linear map along the first or second axis."""
    return (matrix @ x.flatten(axis + 1)).view(*x.shape[:axis], -1, *x.shape[axis + 1 :])


def mish(x: Tensor) -> Tensor:
    return F.mish(x)
