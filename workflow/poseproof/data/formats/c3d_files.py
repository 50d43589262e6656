"""C3D files of markers."""

import re
import warnings
from pathlib import Path
from typing import Any

import c3d
import numpy as np

from poseproof.data.formats.limits import check_counts, check_promise
from poseproof.data.motion import Recorded
from poseproof.errors import PoseproofError
from poseproof.progress import progress_bar

BLOCK = 512
NOT_POSITIONS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")  # what gait models store as points
UNLABELLED = re.compile(r"(\*\d+|unlabell?ed.*)?", re.IGNORECASE)


class Reader(c3d.Reader):  # type: ignore[misc]
    def _check_metadata(self) -> None:
        """Only what decides the layout: the library's own check also refuses a rate that was rounded twice."""
        stated = (self.point_used, self.analog_used * self.analog_per_frame)
        if (self.header.point_count, self.header.analog_count) != stated:
            raise PoseproofError("its header and its parameters disagree on what a frame holds. Export it again.")

    @property
    def analog_per_frame(self) -> int:
        return int(self.header.analog_per_frame)

    def texts(self, name: str) -> list[str]:
        """A parameter of the POINT group. One of over 255 entries goes on in NAME2, NAME3 and so forth."""
        parts: list[Any] = [self.get(f"POINT:{name}{suffix}") for suffix in ("", 2, 3, 4)]
        return [str(text).strip(" \0") for part in parts if part and part.bytes for text in part.string_array]


def read_c3d(path: Path) -> Recorded:
    """Labelled markers, with NaN where one was not seen. Exporters mark that by a negative residual, or by zeros."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        reader = Reader(file)
        frames, points = int(reader.frame_count), int(reader.point_used)
        _check_length(reader, frames, path.stat().st_size)
        check_counts(frames, points)
        values = np.empty((frames, points, 4), np.float32)
        with progress_bar(f"reading {path.name}", frames, "frame") as bar:
            for row, (_, frame, _) in zip(values, reader.read_frames(copy=False, check_nan=False), strict=True):
                row[:] = frame[:, :4]
                bar.update()
    labels, derived = reader.texts("LABELS")[:points], {text for name in NOT_POSITIONS for text in reader.texts(name)}
    kept = [j for j, label in enumerate(labels) if label not in derived and not UNLABELLED.fullmatch(label)]
    if not kept:
        raise PoseproofError("holds no labelled markers. Label them, and export it again.")
    positions = values[:, kept, :3]
    positions[(values[:, kept, 3] < 0) | ~positions.any(2)] = np.nan
    units, up = (next(iter(reader.texts(name)), "") or None for name in ("UNITS", "Y_SCREEN"))
    notes = [f"left out as unlabelled, or not positions: {points - len(kept)} points"] if len(kept) < points else []
    return Recorded(positions, tuple(labels[j] for j in kept), None, float(reader.point_rate) or None, units, up, notes)


def _check_length(reader: Reader, frames: int, size: int) -> None:
    frame_bytes = (4 * int(reader.point_used) + int(reader.header.analog_count)) * (4 if reader.point_scale < 0 else 2)
    needed = (int(reader.header.data_block) - 1) * BLOCK + frames * frame_bytes
    check_promise(frames, needed, size)
    if reader.last_frame == 2**16 - 1 and size > needed + BLOCK:
        raise PoseproofError("holds more frames than its header can count, and no other count. Export it in parts.")
