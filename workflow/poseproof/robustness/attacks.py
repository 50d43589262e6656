"""Gradient attacks on the history, after Medina and Loh, Fooling Neural Networks for Motion Forecasting via
Adversarial Attacks, VISAPP 2024. Everything is per window, and one loop serves all methods.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from poseproof.constants import FUTURE_FRAMES, REFERENCE_FRAMES
from poseproof.data.skeleton import AXES
from poseproof.devices import Captured, batch_rows
from poseproof.errors import PoseproofError, require_known
from poseproof.metrics import joint_errors
from poseproof.models.contract import Forecaster, checked_forecast, frames_read, frozen, placement
from poseproof.robustness.conditions import ATTACKS, BUDGETED, Condition


def height(history: Tensor, up: str) -> Tensor:
    """The vertical extent of each window's last 10 observed frames, which ε is a fraction of."""
    vertical = history[:, -REFERENCE_FRAMES:, :, AXES.index(up)]
    return vertical.amax((1, 2)) - vertical.amin((1, 2))


class Attacker:
    """Attacks batches with a frozen model. `weights` [J] weigh the joints' errors; `mask` limits what may move."""

    def __init__(self, model: nn.Module, weights: Tensor, mask: Tensor | None = None) -> None:
        self.model, self.weights, self.mask = model, weights, mask
        self.probe = Captured(self._probe) if isinstance(model, Forecaster) else self._probe

    def run(self, history: Tensor, future: Tensor, unit_mm: Tensor, attacks: Sequence[Condition]) -> Iterator[Tensor]:
        """The history after each attack in turn. A window's budget is the attack's level times its `unit_mm`.

        All attacks share the first gradient, and those of one kind share a batch while it has room.
        """
        first = self.probe(history, future)
        room = max(batch_rows(self.model, history.device) // len(history), 1)
        for (budgeted, steps), alike in groupby(attacks, _kind):
            pending = list(alike)
            for stack in (pending[i : i + room] for i in range(0, len(pending), room)):
                budget = torch.cat([unit_mm * (attack.level or 0) for attack in stack]) if budgeted else None
                momentum = torch.cat([torch.full_like(unit_mm, _momentum(attack)) for attack in stack])
                clean, truth, *start = (x.repeat(len(stack), 1, 1, 1) for x in (history, future, *first))
                yield from self._iterate(clean, truth, start, steps, budget, momentum).split(len(history))

    def _iterate(
        self, x: Tensor, future: Tensor, start: Sequence[Tensor], steps: int, budget: Tensor | None, momentum: Tensor
    ) -> Tensor:
        momentum, heading = momentum.view(-1, 1, 1, 1), torch.zeros_like(x)
        if budget is not None:
            budget = budget.view(-1, 1, 1, 1)
            low, high = _bound(x, -budget), _bound(x, budget)
        for step in range(steps):
            direction, mean_forecast = self.probe(x, future) if step else start
            if budget is None:
                # DeepFool as its authors' code has it; their equations 5 and 6 differ.
                x = x - (mean_forecast * direction).nan_to_num(0, 0, 0)
            else:
                heading = torch.addcmul(direction, momentum, heading)  # equations 3 and 4
                x = torch.addcmul(x, budget / steps, heading.sign()).clamp(low, high)
        return x

    def _probe(self, history: Tensor, future: Tensor) -> tuple[Tensor, Tensor]:
        """The error's gradient over its L1 norm (zero where it is zero or not finite), and the forecast's mean pose."""
        with torch.enable_grad():
            history = history.detach().requires_grad_()
            forecast = checked_forecast(self.model, history)
            if not forecast.requires_grad:
                raise PoseproofError(
                    f"no gradient passes through {type(self.model).__name__}. Remove its detach(), no_grad() or NumPy."
                )
            (gradient,) = torch.autograd.grad((joint_errors(forecast, future) * self.weights).sum(), history)
        gradient = gradient.nan_to_num(0, 0, 0)
        direction = gradient / gradient.abs().sum((1, 2, 3), keepdim=True).clamp_min(torch.finfo(gradient.dtype).tiny)
        return direction if self.mask is None else direction * self.mask, forecast.detach().mean(1, keepdim=True)


def _kind(attack: Condition) -> tuple[bool, int]:
    return attack.method in BUDGETED, 1 if attack.method == "fgsm" else attack.steps


def _momentum(attack: Condition) -> float:
    return attack.momentum if attack.method == "mifgsm" else 0


def _bound(clean: Tensor, offset: Tensor) -> Tensor:
    """`clean + offset`, one float back where rounding overshot."""
    bound = clean + offset
    return torch.where((bound - clean).abs() > offset.abs(), torch.nextafter(bound, clean), bound)


def attack(
    model: nn.Module,
    history: Tensor | ArrayLike,
    future: Tensor | ArrayLike,
    method: str = "ifgsm",
    *,
    epsilon: float | None = None,
    epsilon_mm: float | None = None,
    steps: int = Condition.steps,
    momentum: float = Condition.momentum,
    up: str = "y",
    joints: Sequence[int | str] | None = None,
    frames: Sequence[int] | None = None,
    weights: Tensor | ArrayLike | None = None,
) -> Tensor:
    """The history [N, T, J, 3] in mm, moved so as to raise the error against `future` [N, 25, J, 3].

    `method` is "fgsm", "ifgsm", "mifgsm" or "deepfool". The first three move no coordinate by more than `epsilon_mm`,
    or `epsilon` (default 0.01) times the window's height along `up`; DeepFool has no budget. Only the given `joints`
    and `frames` move. `weights` [J] weigh the joints' errors, equally by default. The model is left as it was.
    """
    history, future = torch.as_tensor(history).detach(), torch.as_tensor(future).detach()
    condition = _condition(method, epsilon, epsilon_mm, steps, momentum)
    require_known("up axis", up, AXES)
    _check_windows(history, future)
    device, dtype = placement(model, history)
    read = frames_read(model, history.shape[1])
    weights = torch.ones(history.shape[2]) if weights is None else torch.as_tensor(weights)
    if weights.shape != history.shape[2:3]:
        raise PoseproofError(
            f"weights has shape {list(weights.shape)}. Give one for each of {history.shape[2]} joints."
        )
    mask = movable(model, history, joints, frames)
    attacker = Attacker(model, weights.to(device, dtype), None if mask is None else mask[-read:].to(device, dtype))
    moved = history.to(dtype, copy=True)
    with frozen(model):
        for start in range(0, len(history), batch_rows(model, device)):
            rows = slice(start, start + batch_rows(model, device))
            clean, truth = history[rows].to(device, dtype), future[rows].to(device, dtype)
            unit_mm = height(clean, up) if epsilon_mm is None else clean.new_ones(len(clean))
            moved[rows, -read:] = next(attacker.run(clean[:, -read:], truth, unit_mm, [condition]))
    return moved


def _condition(method: str, epsilon: float | None, epsilon_mm: float | None, steps: int, momentum: float) -> Condition:
    require_known("attack method", method, ATTACKS)
    given = [value for value in (epsilon, epsilon_mm) if value is not None]
    if len(given) > 1:
        raise PoseproofError("both epsilon and epsilon_mm were given. Give one.")
    if steps < 1 or not all(0 <= value < math.inf for value in (*given, momentum)):
        raise PoseproofError("steps must be at least 1; epsilon, epsilon_mm and momentum finite and not negative.")
    if given and method not in BUDGETED:
        warnings.warn(f"{ATTACKS[method]} has no budget: the epsilon does not limit it.", stacklevel=3)
    return Condition(method, given[0] if given else 0.01, steps, momentum)


def _check_windows(history: Tensor, future: Tensor) -> None:
    if history.ndim != 4 or history.shape[3] != 3 or future.shape != (len(history), FUTURE_FRAMES, *history.shape[2:]):
        raise PoseproofError(
            f"history is {list(history.shape)} and future {list(future.shape)}. "
            f"They must be [windows, frames, joints, 3] and [windows, {FUTURE_FRAMES}, joints, 3]."
        )
    for name, positions in (("history", history), ("future", future)):
        if not positions.is_floating_point() or not positions.sum().isfinite():
            raise PoseproofError(f"{name} must hold finite floating-point positions. Convert it, and drop any gaps.")


def movable(
    model: nn.Module, history: Tensor, joints: Sequence[int | str] | None, frames: Sequence[int] | None
) -> Tensor | None:
    """[T, J, 1], one where a position may move."""
    if joints is None and frames is None:
        return None
    names = model.skeleton.joints if isinstance(model, Forecaster) else ()
    chosen = []
    for setting, picks, length in (("frames", frames, history.shape[1]), ("joints", joints, history.shape[2])):
        chosen.append(torch.full((length,), float(picks is None)))
        for pick in () if picks is None else picks:
            if isinstance(pick, str):
                require_known("joint", pick, names)
            index = names.index(pick) if isinstance(pick, str) else pick
            if not -length <= index < length:
                raise PoseproofError(f"{setting} holds {pick}, but the history has only {length} {setting}.")
            chosen[-1][index] = 1
    return torch.outer(*chosen)[:, :, None]
