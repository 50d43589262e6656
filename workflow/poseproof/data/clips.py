"""A prepared dataset: each clip's frames, stored once."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from poseproof.constants import FUTURE_FRAMES, HISTORY_FRAMES
from poseproof.data.catalog import SPLITS, dataset_info
from poseproof.data.kinematics import Array
from poseproof.data.skeleton import Skeleton
from poseproof.errors import PoseproofError, reading, require_known
from poseproof.files import PathLike, atomic, stamp, unstamp


@dataclass(frozen=True)
class Selection:
    """The part of a dataset that is asked for. `skip_takes` are names of clips, with wildcards."""

    actions: Sequence[str]
    splits: Sequence[str] = SPLITS
    skip_takes: Sequence[str] = ()

    def skips(self, take: str) -> bool:
        return any(fnmatchcase(take, pattern) for pattern in self.skip_takes)

    def wants(self, take: str, action: str, split: str) -> bool:
        return action in self.actions and split in self.splits and not self.skips(take)

    def check_skips(self, takes: Sequence[str]) -> None:
        for pattern in self.skip_takes:
            if not any(fnmatchcase(take, pattern) for take in takes):
                raise PoseproofError(f"skip_takes: {pattern!r} matches no take. Takes are named like {takes[0]!r}.")


@dataclass(frozen=True)
class Clip:
    """`positions` is float32 [frames, joints, 3] in mm. The first `lead_in` frames may be history but never targets."""

    name: str
    action: str
    split: str
    positions: Array
    fps: float = 25
    lead_in: int = 0

    def targets(self, history: int, future: int, stride: int = 1) -> Array:
        """The first target frame of every `stride`-th window that fits."""
        return np.arange(max(history, self.lead_in), len(self.positions) - future + 1, stride)


@dataclass(frozen=True)
class Clips:
    """`omitted` says what a partial dataset leaves out; `digest` identifies all frames as they were prepared."""

    dataset: str
    skeleton: Skeleton
    clips: Sequence[Clip]
    digest: str
    omitted: Sequence[str]

    @classmethod
    def gather(cls, dataset: str, skeleton: Skeleton, clips: Sequence[Clip], omitted: Sequence[str]) -> "Clips":
        digest = hashlib.sha256()
        for clip in clips:
            digest.update(f"{clip.name} {clip.split}".encode())
            digest.update(np.ascontiguousarray(clip.positions).data)
        return cls(dataset, skeleton, clips, digest.hexdigest()[:16], omitted)

    def targets(
        self, split: str, protocol: str, history: int = HISTORY_FRAMES, future: int = FUTURE_FRAMES
    ) -> list[Array]:
        """The first target frames of the windows that the dataset prescribes, for each clip of a split."""
        info = dataset_info(self.dataset)
        require_known(f"{self.dataset} protocol", protocol, info.protocols)
        clips = [clip for clip in self.clips if clip.split == split]
        targets: list[Array] = info.reader().targets(clips, split, protocol, history, future)
        if not sum(map(len, targets)):
            raise PoseproofError(
                f"{self.dataset} has no {split} window of {history + future} frames. Check actions and skip_takes."
            )
        return targets

    def save(self, path: PathLike) -> None:
        index = [{key: value for key, value in vars(clip).items() if key != "positions"} for clip in self.clips]
        facts = vars(self) | {"skeleton": asdict(self.skeleton), "clips": index}
        arrays = {str(i): np.ascontiguousarray(clip.positions) for i, clip in enumerate(self.clips)}
        with atomic(path) as scratch:
            save_file(arrays, scratch, stamp("clips", facts))

    @classmethod
    def load(cls, path: PathLike, splits: Collection[str] = SPLITS) -> "Clips":
        with reading(path, "prepared clips", "Delete it to prepare it again."), safe_open(path, "numpy") as file:
            facts = unstamp("clips", file.metadata())
            clips = [
                Clip(positions=file.get_tensor(str(i)), **clip)
                for i, clip in enumerate(facts["clips"])
                if clip["split"] in splits
            ]
        return cls(**facts | {"skeleton": Skeleton.from_dict(facts["skeleton"]), "clips": clips})
