"""Write one model's records for one family of experiments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from poseproof import __version__
from poseproof.constants import REFERENCE_FRAMES
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.devices import choose_device
from poseproof.measuring import Rig
from poseproof.models.contract import frozen
from poseproof.models.loading import load_model
from poseproof.records import write_records
from poseproof.robustness.conditions import Condition


def run(
    clips: Path,
    records: Path,
    device: str,
    model: str,
    family: str,
    protocol: str,
    every: int,
    conditions: Sequence[Mapping[str, Any]],
    weights: Path | None = None,
) -> None:
    data, place = Clips.load(clips, ["test"]), choose_device(device)
    network = load_model(model, weights, data.skeleton).to(place)
    windows = Windows.cut(data, "test", protocol, max(network.history_frames, REFERENCE_FRAMES))[::every].to(place)
    facts = network.facts | {
        "dataset": data.dataset,
        "model": model,
        "family": family,
        "protocol": protocol,
        "every": every,
        "windows": len(windows),
        "conditions": conditions,
        "scorings": [scoring.name for scoring in data.skeleton.scorings],
        "notes": data.notes,
        "data": data.digest,
        "omitted": data.omitted,
        "device": place.type,
        "versions": {"poseproof": __version__, "torch": torch.__version__, "numpy": np.__version__},
    }
    with frozen(network):
        label = f"{family} of {model} on {data.dataset}"
        write_records(records, Rig(network, windows).pages([Condition.from_dict(c) for c in conditions], label), facts)
