"""Read a dataset's raw files and store its clips."""

from collections.abc import Sequence
from pathlib import Path

from poseproof.data.preparing import prepare


def run(clips: Path, dataset: str, path: str | None, actions: Sequence[str] | None, skip_takes: Sequence[str]) -> None:
    prepared = prepare(dataset, path, actions=actions, skip_takes=skip_takes)
    prepared.save(clips)
    print(f"{len(prepared.clips)} clips.", *prepared.notes)
