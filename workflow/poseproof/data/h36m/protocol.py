"""The takes, splits and test windows of Human3.6M."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from poseproof.data.clips import Clip
from poseproof.data.kinematics import Array
from poseproof.errors import PoseproofError

HELD_OUT = {"S11": "validation", "S5": "test"}
DRAWS_PER_TAKE = {"windows256": 128, "windows8": 4}
DRAW_TO_TARGET = 50


@dataclass(frozen=True)
class Take:
    subject: str
    action: str
    number: int
    official_name: str
    rows: int  # at 50 Hz

    @property
    def name(self) -> str:
        return f"{self.subject}/{self.action}_{self.number}"

    @property
    def split(self) -> str:
        return HELD_OUT.get(self.subject, "train")


with Path(__file__).with_name("takes.csv").open(encoding="utf-8") as _file:
    TAKES = [
        Take(row["subject"], row["action"], int(row["take"]), row["official_name"], int(row["rows_50hz"]))
        for row in csv.DictReader(_file)
    ]


def targets(clips: Sequence[Clip], split: str, protocol: str, history: int, future: int) -> list[Array]:
    if split != "test" or protocol == "all":
        return [clip.targets(history, future) for clip in clips]
    if history > DRAW_TO_TARGET:
        raise PoseproofError(f"the protocol {protocol!r} allows {DRAW_TO_TARGET} frames of history. Use 'all'.")
    drawn = {}
    for action in dict.fromkeys(clip.action for clip in clips):
        pair = [clip for clip in clips if clip.action == action]
        if len(pair) != 2:
            raise PoseproofError(
                f"the protocol {protocol!r} needs both of S5's takes of {action}. "
                f"Leave {action} out of actions, or use the protocol 'all'."
            )
        # Every published table depends on this generator and on the draws alternating between the takes.
        random = np.random.RandomState(1234567890)
        draws = [[random.randint(16, len(c.positions) - 150) for c in pair] for _ in range(DRAWS_PER_TAKE[protocol])]
        drawn |= dict(zip((clip.name for clip in pair), np.array(draws).T + DRAW_TO_TARGET, strict=True))
    return [drawn[clip.name] for clip in clips]
