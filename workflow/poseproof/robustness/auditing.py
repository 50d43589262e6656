"""`audit`: a forecaster's worst error under each threat, with checks on whether to believe it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from poseproof.constants import BASELINE, REFERENCE_FRAMES
from poseproof.data.skeleton import Skeleton
from poseproof.data.windows import Windows
from poseproof.devices import batch_rows
from poseproof.errors import PoseproofError
from poseproof.models.contract import frames_read, frozen, placement
from poseproof.progress import progress_bar
from poseproof.robustness import threats
from poseproof.robustness.ensemble import MEMBERS, RESTARTS, STEPS, attacked
from poseproof.robustness.faults import FAULTS
from poseproof.robustness.findings import flags, summarised
from poseproof.robustness.searches import Objective, pgd, smallest, worst_of
from poseproof.robustness.threats import Ball, Box, Plausible, Rigid, Threat, height, lengths


@dataclass(frozen=True)
class Effort:
    """`curve` are further L∞ budgets, and `added_mm` the error that the smallest perturbation must add."""

    epsilon: float = 0.01
    curve: Sequence[float] = (0.001, 0.003, 0.03)
    added_mm: float = 50
    steps: int = STEPS
    restarts: int = RESTARTS


class Auditor:
    """Audits batches with a frozen model. A finding is a threat, its budget, and a value for each window."""

    def __init__(self, model: nn.Module, skeleton: Skeleton, like: Tensor, effort: Effort) -> None:
        self.objective = Objective(model, like.new_tensor(skeleton.scorings[0].weights))
        self.skeleton, self.effort, self.read = skeleton, effort, frames_read(model, like.shape[1])
        self.offsets = like[:0]  # of the last batch's worst L∞ attack, over the whole history

    def error(self, history: Tensor, future: Tensor) -> Tensor:
        return self.objective(history[:, -self.read :], future)

    def findings(self, whole: Tensor, future: Tensor) -> Iterator[tuple[str, str, Tensor]]:
        objective, effort, history = self.objective, self.effort, whole[:, -self.read :]
        unit_mm, label = height(whole, self.skeleton.up), f"ε = {effort.epsilon:g}"
        budget = effort.epsilon * unit_mm

        def searched(threat: Threat, restarts: int = 0, steps: int = effort.steps) -> Tensor:
            return objective(*threat.apply(pgd(objective, threat, steps, restarts)))

        clean, gradient, _ = objective.with_gradient(history, future)
        yield "clean", "", clean
        yield "check/gradient", "", lengths(gradient).flatten()
        yield "check/repeat", "", objective(history, future) - objective(history, future)
        moved = {
            m: attacked(m, objective, history, future, budget, None, effort.steps, effort.restarts) for m in MEMBERS
        }
        yield from ((f"linf/{method}", label, objective(x, future)) for method, x in moved.items())
        worst = worst_of([history, *moved.values()], lambda x: objective(x, future))
        self.offsets = torch.cat([torch.zeros_like(whole[:, : -self.read]), worst.value - history], dim=1)
        yield "linf", label, worst.score
        for epsilon in sorted({*effort.curve, effort.epsilon}):
            yield "curve", f"{epsilon:g}", searched(Box(history, future, epsilon * unit_mm))
        yield "l2", label, searched(Ball(history, future, budget))
        if self.skeleton.parents:
            yield "plausible", label, searched(Plausible(history, future, budget, self.skeleton))
        limits = f"any turn, {threats.TILT_DEGREES}° tilt, {threats.SHIFT_MM} mm, {threats.GROWTH:.0%} scale"
        yield (
            "rigid",
            limits,
            searched(Rigid(history, future, self.skeleton.up), effort.restarts, effort.steps // 3 + 1),
        )

        target = 2 * history[:, -1:] - future  # the opposite of what happens
        box = Box(history, target, budget)
        steered = box.apply(pgd(objective, box, effort.steps, 0, sign=-1))[0]
        yield "steering", label, objective(steered, future)
        yield "steering/progress", label, 1 - objective(steered, target) / objective(history, target).clamp_min(1e-9)

        least = smallest(objective, history, future, effort.added_mm, effort.steps // 2 + 1)
        size = lengths(least - history).flatten() / (REFERENCE_FRAMES * history.shape[2]) ** 0.5
        yield "smallest", f"adds {effort.added_mm:g} mm", objective(least, future)
        yield "smallest/size", f"adds {effort.added_mm:g} mm", torch.where(size > 0, size, torch.inf)
        for name, (fault, amount) in FAULTS.items():
            if name != "swapped-sides" or self.skeleton.sided:
                yield name, amount, worst_of(fault(whole, self.skeleton), lambda x: self.error(x, future)).score


def audited_batches(
    model: nn.Module, windows: Windows, effort: Effort, label: str, done: int = 0
) -> Iterator[tuple[pd.DataFrame, Tensor]]:
    """For each batch from window `done` on: a row for each window and finding, and the worst L∞ offsets."""
    if windows.history_frames < REFERENCE_FRAMES or not len(windows):
        raise PoseproofError(f"an audit needs windows with at least {REFERENCE_FRAMES} frames of history. Load such.")
    windows = windows.to(*placement(model, windows.frames))
    rows = batch_rows(model, windows.frames.device)
    with frozen(model), progress_bar(label, len(windows), "window", done) as bar:
        auditor = Auditor(model, windows.skeleton, windows[:1].history, effort)
        for start in range(done, len(windows), rows):
            batch = windows[start : start + rows]
            found = [window_rows(batch, start, *finding) for finding in auditor.findings(batch.history, batch.future)]
            bar.update(len(batch))
            yield pd.concat(found), auditor.offsets.cpu()


def window_rows(batch: Windows, start: int, threat: str, budget: str, values: Tensor) -> pd.DataFrame:
    labels = {"window": np.arange(start, start + len(batch)), "action": batch.actions}
    return pd.DataFrame(labels | {"threat": threat, "budget": budget, "value": values.double().cpu().numpy()})


def transferred(model: nn.Module, windows: Windows, offsets: Mapping[str, Tensor]) -> Iterator[pd.DataFrame]:
    """The errors when each source's worst L∞ offsets are added to the history."""
    windows = windows.to(*placement(model, windows.frames))
    rows = batch_rows(model, windows.frames.device)
    with frozen(model):
        auditor = Auditor(model, windows.skeleton, windows[:1].history, Effort())
        for start in range(0, len(windows), rows):
            batch = windows[start : start + rows]
            for source, moves in offsets.items():
                moved = batch.history + moves[start : start + rows].to(batch.frames)
                yield window_rows(batch, start, "transfer", source, auditor.error(moved, batch.future))


def audit(
    model: nn.Module,
    windows: Windows,
    *,
    epsilon: float = Effort.epsilon,
    steps: int = STEPS,
    restarts: int = RESTARTS,
    transfer_from: Mapping[str, nn.Module] | None = None,
) -> pd.DataFrame:
    """The clean and the worst error in mm for each threat, beside those of forecasting no motion.

    `flags` is empty unless a self-check failed, which also warns. `transfer_from` names models to borrow attacks from.
    """
    from poseproof.models.storing import load_stored
    from poseproof.robustness.calls import attack

    if not 0 < epsilon < float("inf") or steps < 1 or restarts < 0:
        raise PoseproofError("epsilon must be positive and finite, steps at least 1, and restarts not negative.")
    effort = Effort(epsilon, [epsilon * factor for factor in (0.1, 0.3, 3)], steps=steps, restarts=restarts)
    own, still = (
        pd.concat(rows for rows, _ in audited_batches(audited, windows, effort, "auditing"))
        for audited in (model, load_stored(BASELINE, None))
    )
    options = {"epsilon": epsilon, "steps": steps, "restarts": restarts, "up": windows.skeleton.up}
    offsets = {
        name: attack(source, windows.history, windows.future, "pgd", **options) - windows.history  # type: ignore[arg-type]
        for name, source in (transfer_from or {}).items()
    }
    own = pd.concat([own, *transferred(model, windows, offsets)])
    if raised := "; ".join(flags(own)):
        warnings.warn(f"The audit of {type(model).__name__} may understate its errors: {raised}.", stacklevel=2)
    baseline, table = summarised(still).set_index("threat"), summarised(own)
    return table.assign(
        zero_velocity_mm=table.threat.map(baseline.worst_mm),
        flags=raised,
        zero_velocity_clean_mm=baseline.clean_mm.iloc[0],
    )
