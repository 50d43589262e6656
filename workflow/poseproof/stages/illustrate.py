"""Forecast the few windows that figures and animations show, and count a model's size."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from poseproof.arrays import save_arrays
from poseproof.constants import FUTURE_FRAMES, HISTORY_FRAMES, REFERENCE_FRAMES
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.devices import claim_device
from poseproof.measuring import Rig
from poseproof.models.contract import Forecaster, frozen
from poseproof.models.storing import load_stored
from poseproof.report.items import SHOWN_EPSILONS, SHOWN_TURN, shown_actions
from poseproof.robustness.calls import attack
from poseproof.robustness.conditions import Change
from poseproof.robustness.transforms import changed


def run(clips: Path, illustration: Path, device: str, model: str, protocol: str, weights: Path | None = None) -> None:
    """A scene is the last 10 observed frames, the truth and the forecast, end to end."""
    data, place = Clips.load(clips, ["test"]), claim_device(device)
    network, skeleton = load_stored(model, weights, data.skeleton).to(place), data.skeleton
    windows = Windows.cut(data, "test", protocol).to(place)
    actions = shown_actions(windows.actions.tolist())[:2]
    own = [windows[np.flatnonzero(windows.actions == action)] for action in actions]
    walk = own[0][len(own[0]) // 2].gather(HISTORY_FRAMES, FUTURE_FRAMES)
    scenes = {"recorded": walk, "turned": changed(walk, Change("rotate-y", SHOWN_TURN), skeleton, walk)}
    with frozen(network):
        history, future = walk.split([HISTORY_FRAMES, FUTURE_FRAMES], dim=1)
        for epsilon in SHOWN_EPSILONS:
            moved = attack(
                network, history, future, epsilon=epsilon, up=skeleton.up, weights=skeleton.scorings[0].weights
            )
            scenes[f"attacked {epsilon:g}"] = torch.cat([moved, future], dim=1)
        for action, chosen in zip(actions, own, strict=True):
            chosen = chosen[:: len(chosen) // 512 + 1]
            errors = torch.cat([page.errors[0, :, :, 0].mean(1) for page in Rig(network, chosen).pages()])
            for rank, row in (("best", errors.argmin()), ("worst", errors.argmax())):
                scenes[f"{action}, {rank}"] = chosen[int(row)].gather(HISTORY_FRAMES, FUTURE_FRAMES)
        arrays = {name: _scene(network, window) for name, window in scenes.items()}
    facts = {"model": model, "actions": actions, "skeleton": asdict(skeleton)} | _size(network, history)
    save_arrays(illustration, "illustration", arrays, facts)


def _scene(network: Forecaster, window: Tensor) -> np.ndarray:
    shown = window[:, -REFERENCE_FRAMES - FUTURE_FRAMES :]
    return torch.cat([shown, network(window[:, :-FUTURE_FRAMES])], dim=1)[0].cpu().numpy()


def _size(network: Forecaster, history: Tensor) -> dict[str, int]:
    """Counted without values, where every product takes torch's ordinary route."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.requires_grad_(False).to("meta")(history.to("meta"))
    return {"parameters": sum(p.numel() for p in network.parameters()), "multiply_adds": counter.get_total_flops() // 2}
