"""Train one model with one seed."""

import csv
import time
from collections.abc import Mapping
from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import Any

import torch

from poseproof.data.clips import Clips
from poseproof.devices import choose_device
from poseproof.models.loading import build_in, build_model, save_model
from poseproof.models.registry import model_info
from poseproof.training.loop import Check, train
from poseproof.training.recipe import Recipe


def run(
    clips: Path,
    weights: Path,
    losses: Path,
    device: str,
    model: str,
    options: Mapping[str, Any],
    parts: Mapping[str, str],
    seed: int,
    schedule: str,
    recipe: Mapping[str, Any],
) -> None:
    data, start = Clips.load(clips, ["train", "validation"]), time.perf_counter()
    torch.manual_seed(seed)
    network = build_model(model, data.skeleton, options)
    build_in(network, parts)
    losses.parent.mkdir(parents=True, exist_ok=True)
    with losses.open("w", buffering=1, encoding="utf-8") as file:
        log = csv.writer(file, lineterminator="\n")
        log.writerow(field.name for field in fields(Check))
        label = f"training {model} on {data.dataset}"
        checks = train(
            network, Recipe(**recipe), data, choose_device(device), label, lambda c: log.writerow(astuple(c))
        )
    network.facts |= {
        "weights": "trained here",
        "seed": seed,
        "schedule": schedule,
        "recipe": recipe,
        "length_changed": recipe["steps"] != model_info(model).recipe_for(data.skeleton.name, schedule).steps,
        "steps": checks[-1].step,
        "best": asdict(min(checks, key=lambda check: check.validation_mpjpe_mm)),
        "training_data": data.digest,
        "training_seconds": round(time.perf_counter() - start),
    }
    save_model(network, weights)
