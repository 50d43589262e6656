"""Finding every take of Human3.6M under a folder, and refusing a copy that is incomplete or corrupt."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from poseproof.data.archives import Entry, is_archive, loose, members
from poseproof.data.catalog import DATASETS
from poseproof.data.clips import Clip, Selection
from poseproof.data.h36m.forms import SUFFIXES, VIDEOPOSE3D, takes_in
from poseproof.data.h36m.protocol import TAKES, Take
from poseproof.data.kinematics import Array
from poseproof.data.skeleton import Skeleton
from poseproof.data.skeletons import H36M_MODELLED, SKELETONS
from poseproof.errors import PoseproofError, listing, reading

NOT_IN_VIDEOPOSE3D = ("S11", "Directions")
PAIRED_BY_LENGTH = ("S5", "discussion")  # which official name is take 1 is not known


@dataclass(frozen=True)
class Loaded:
    where: str
    positions: Array
    rows: int


def read(folder: Path, selection: Selection) -> tuple[Skeleton, list[Clip]]:
    """Each take comes from the first form that has it; archives are opened only for what the folders lack."""
    selection.check_skips([take.name for take in TAKES])
    wanted = [take for take in TAKES if selection.wants(take.name, take.action, take.split)]
    files = DATASETS["h36m"].files(folder)
    sources: list[Iterable[Entry]] = [loose(f for f in files if f.suffix.lower() == suffix) for suffix in SUFFIXES]
    sources += [members(file) for file in files if is_archive(file)]
    loaded: dict[Take, Loaded] = {}
    for source in sources:
        if lacking := set(wanted) - set(loaded):
            loaded |= _load(source, lacking)
    if any(VIDEOPOSE3D in entry.where for entry in loaded.values()):
        wanted = [take for take in wanted if take in loaded or (take.subject, take.official_name) != NOT_IN_VIDEOPOSE3D]
    _pair_by_length(loaded)
    if faults := _missing(wanted, loaded) + _corrupt(loaded):
        raise PoseproofError(f"{folder} is not a complete Human3.6M:\n  " + "\n  ".join(faults))
    return SKELETONS["h36m"], [Clip(take.name, take.action, take.split, loaded[take].positions) for take in wanted]


def _load(source: Iterable[Entry], wanted: set[Take]) -> dict[Take, Loaded]:
    loaded: dict[Take, Loaded] = {}
    for found in (found for entry in source for found in takes_in(entry) if found.take in wanted):
        if found.take in loaded:
            raise PoseproofError(
                f"the take {found.take.name} is there twice: {loaded[found.take].where} and {found.where}. Remove one."
            )
        with reading(found.where, "a Human3.6M take"):
            positions, rows = found.read()
        loaded[found.take] = Loaded(found.where, np.ascontiguousarray(positions[:, H36M_MODELLED], np.float32), rows)
    return loaded


def _pair_by_length(loaded: dict[Take, Loaded]) -> None:
    pair = [take for take in loaded if (take.subject, take.action) == PAIRED_BY_LENGTH]
    if len(pair) == 2 and loaded[pair[0]].rows == pair[1].rows:
        loaded[pair[0]], loaded[pair[1]] = loaded[pair[1]], loaded[pair[0]]


def _missing(wanted: list[Take], loaded: dict[Take, Loaded]) -> list[str]:
    names = [f"{take.name} ('{take.official_name}')" for take in wanted if take not in loaded]
    advice = "Add the files, or narrow the dataset with actions or skip_takes."
    return [f"{len(names)} of {len(wanted)} takes missing: {listing(names, 30)}. {advice}"] if names else []


def _corrupt(loaded: dict[Take, Loaded]) -> list[str]:
    """A copy of the test subject's take among the training takes would leak it."""
    faults, originals = [], dict[bytes, str]()
    for take in sorted(loaded, key=lambda take: (loaded[take].rows != take.rows, take.name)):
        entry = loaded[take]
        original = originals.setdefault(hashlib.sha256(entry.positions.data).digest(), entry.where)
        advice = f"Replace it, or put {take.name} in skip_takes."
        if original != entry.where:
            faults.append(f"{entry.where} is a duplicate of {original}. {advice}")
        elif entry.rows != take.rows:
            faults.append(f"{entry.where} has {entry.rows} frames, not {take.rows}: cut off, or another take. {advice}")
    return faults
