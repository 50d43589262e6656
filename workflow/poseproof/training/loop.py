"""The training loop, on a CPU or a GPU."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from poseproof.constants import FUTURE_FRAMES, HISTORY_FRAMES
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.devices import Captured, full_precision, keep_freed_memory
from poseproof.errors import PoseproofError
from poseproof.measuring import PAGE, Rig
from poseproof.metrics import mpjpe
from poseproof.models.contract import Forecaster, checked_forecast, frames_read, frozen
from poseproof.progress import progress_bar
from poseproof.training.augmentation import Augmentation
from poseproof.training.recipe import Recipe

LEAST_CHECKS = 10


@dataclass(frozen=True)
class Check:
    """One line of the loss log. `loss` is the mean training loss since the check before."""

    step: int
    epoch: float
    rate: float
    loss: float
    validation_mpjpe_mm: float


class Trainer:
    """Takes optimiser steps. Frames, shuffling and augmentation stay on the device, and no step waits for it."""

    def __init__(self, model: nn.Module, recipe: Recipe, windows: Windows, device: torch.device) -> None:
        keep_freed_memory()
        self.model, self.recipe, self.windows = model.to(device).train(), recipe, windows.to(device)
        self.batch = min(recipe.batch, len(windows))
        self.steps_per_epoch = min(len(windows) // self.batch, recipe.epoch_steps or len(windows))
        self.steps_done = 0
        self.augment = Augmentation(recipe.augment, windows.skeleton, device)
        self.rate = torch.tensor(recipe.rate, device=device)
        self.optimiser = torch.optim.Adam(
            model.parameters(),
            self.rate,
            (recipe.betas[0], recipe.betas[1]),
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=self.rate.is_cuda,
        )
        self.update = Captured(self.plain_update) if isinstance(model, Forecaster) else self.plain_update
        self.batches = self._batches()

    def step(self) -> Tensor:
        """One update on the next batch. Returns its loss, on the device."""
        self.rate.fill_(self.recipe.rate_at(self.steps_done, self.steps_per_epoch))
        if isinstance(epoch := getattr(self.model, "epoch", None), Tensor):  # for a loss that follows a schedule
            epoch.fill_(self.steps_done // self.steps_per_epoch)
        self.steps_done += 1
        with full_precision():
            return self.update(next(self.batches))[0]

    def loss(self, rows: Tensor) -> Tensor:
        sizes = [self.windows.history_frames, self.windows.future_frames]
        history, future = self.augment(self.windows[rows].gather(*sizes)).split(sizes, dim=1)
        own_loss = getattr(self.model, "training_loss", None)
        return own_loss(history, future) if own_loss else mpjpe(checked_forecast(self.model, history), future)

    def _batches(self) -> Iterator[Tensor]:
        while True:
            order = torch.randperm(len(self.windows), device=self.rate.device)
            yield from order.split(self.batch)[: self.steps_per_epoch]

    def plain_update(self, rows: Tensor) -> tuple[Tensor]:
        self.optimiser.zero_grad()
        loss = self.loss(rows)
        loss.backward()
        if self.recipe.clip_norm:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm, foreach=True)
        self.optimiser.step()
        return (loss.detach(),)


def training_windows(model: nn.Module, clips: Clips) -> Windows:
    future_frames = getattr(model, "step_frames", FUTURE_FRAMES)
    return Windows.cut(clips, "train", None, frames_read(model, HISTORY_FRAMES), future_frames)


def fit(model: nn.Module, windows: Windows) -> None:
    """Let a model that wants them take statistics of the training windows."""
    if hasattr(model, "fit"):
        pages = (windows[start : start + PAGE] for start in range(0, len(windows), PAGE))
        model.fit(page.gather(page.history_frames, page.future_frames) for page in pages)  # type: ignore[operator]


def train(
    model: nn.Module,
    recipe: Recipe,
    clips: Clips,
    device: torch.device,
    label: str = "training",
    on_check: Callable[[Check], None] = lambda check: None,
) -> list[Check]:
    """Train in place, and end on the weights with the lowest validation error. Seed torch before building the model.

    Validation follows each epoch, and at least ten times in a run.
    """
    windows = training_windows(model, clips)
    fit(model, windows)
    validation = Windows.cut(clips, "validation").to(device)
    validation = validation[:: math.ceil(len(validation) / (recipe.validation_windows or len(validation)))]
    trainer = Trainer(model, recipe, windows, device)
    total = recipe.total_steps(trainer.steps_per_epoch)
    interval = min(trainer.steps_per_epoch, math.ceil(total / LEAST_CHECKS))
    checks: list[Check] = []
    best_error, best_state = math.inf, None
    with progress_bar(label, total, "step") as bar:
        while steps := min(interval, total - trainer.steps_done):
            losses = torch.zeros((), device=device)
            for _ in range(steps):
                losses += trainer.step()
                bar.update()
            with frozen(model):
                error = Rig(model, validation).mean_error()
            done = trainer.steps_done
            checks.append(
                Check(done, done / trainer.steps_per_epoch, trainer.rate.item(), losses.item() / steps, error)
            )
            on_check(checks[-1])
            bar.set_postfix_str(f"validation {error:.1f} mm", refresh=False)
            if not math.isfinite(checks[-1].loss):
                raise PoseproofError(f"{label}: the loss diverged before step {done}. Try another seed.")
            if error < best_error:
                best_error, best_state = error, {key: value.clone() for key, value in model.state_dict().items()}
    if best_state is None:
        raise PoseproofError(f"{label}: no checkpoint gave finite forecasts on the validation set. Train for longer.")
    model.load_state_dict(best_state)
    model.eval()
    return checks
