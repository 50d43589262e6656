"""Audit one model, and keep its worst L∞ attack for the others to be tried on."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from poseproof.arrays import read_arrays, save_arrays
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.devices import claim_device
from poseproof.models.contract import Forecaster
from poseproof.models.storing import load_stored
from poseproof.records import write_findings
from poseproof.robustness.auditing import Effort, audited_batches


def subject(
    clips: Path,
    model: str,
    weights: Path | None,
    own: Mapping[str, Any] | None,
    device: str,
    protocol: str,
    every: int,
    most: int,
) -> tuple[Forecaster, Windows]:
    """The model, and the evenly spaced windows that it is audited on."""
    data, place = Clips.load(clips, ["test"]), claim_device(device)
    windows = Windows.cut(data, "test", protocol).to(place)
    network = load_stored(model, weights, data.skeleton, own).to(place)
    return network, windows[:: max(every, math.ceil(len(windows) / most))]


def run(
    clips: Path,
    findings: Path,
    offsets: Path,
    scratch: Path,
    device: str,
    model: str,
    choice: Mapping[str, Any],
    effort: Mapping[str, Any],
    weights: Path | None = None,
    own: Mapping[str, Any] | None = None,
) -> None:
    network, windows = subject(clips, model, weights, own, device, **choice)
    rows, moves, done = [], [], 0
    while (page := scratch / f"{done:09}.safetensors").exists():
        print(f"Resuming after {page}.")
        arrays, facts = read_arrays(page, "audit")
        rows.append(pd.DataFrame(facts["rows"]))
        moves.append(arrays["offsets"])
        done += len(moves[-1])
    for found, moved in audited_batches(
        network, windows, Effort(**effort), f"auditing {model} on {windows.source.dataset}", done
    ):
        save_arrays(scratch / f"{done:09}.safetensors", "audit", {"offsets": moved}, {"rows": found.to_dict("list")})
        rows.append(found)
        moves.append(moved.numpy())
        done += len(moved)
    write_findings(findings, pd.concat(rows), {"model": model, "effort": effort, "windows": len(windows)})
    save_arrays(offsets, "audit", {"offsets": np.concatenate(moves)}, {})
