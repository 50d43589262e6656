"""Try one model on the worst attacks that were found for each of the others."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from poseproof.arrays import read_arrays
from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.devices import claim_device
from poseproof.models.storing import load_stored
from poseproof.records import write_findings
from poseproof.robustness.auditing import transferred


def run(
    clips: Path,
    findings: Path,
    device: str,
    model: str,
    protocol: str,
    every: int,
    effort: Mapping[str, Any],
    sources: Mapping[str, str],
    weights: Path | None = None,
) -> None:
    data, place = Clips.load(clips, ["test"]), claim_device(device)
    network, windows = (
        load_stored(model, weights, data.skeleton).to(place),
        Windows.cut(data, "test", protocol)[::every],
    )
    rows: list[pd.DataFrame] = []
    for source, path in sources.items():
        rows += transferred(
            network, windows.to(place), {source: torch.from_numpy(read_arrays(path, "audit")[0]["offsets"])}
        )
    write_findings(findings, pd.concat(rows), {"model": model, "effort": effort, "windows": len(windows)})
