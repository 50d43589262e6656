"""Windows: indices into a split's frames, never stored copies."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from poseproof.constants import FUTURE_FRAMES, HISTORY_FRAMES
from poseproof.data.catalog import described
from poseproof.data.clips import Clips
from poseproof.data.kinematics import Array
from poseproof.data.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Windows:
    """Index it like a list to get fewer windows. `history` and `future` are gathered when asked for."""

    frames: Tensor = field(repr=False)  # all clips end to end, [frames, joints, 3] in mm
    anchors: Tensor = field(repr=False)  # the row of each window's first target frame
    starts: Array = field(repr=False)  # the row of each clip's first frame
    source: Clips = field(repr=False)
    protocol: str
    history_frames: int
    future_frames: int

    @classmethod
    def cut(
        cls,
        source: Clips,
        split: str,
        protocol: str | None = None,
        history_frames: int = HISTORY_FRAMES,
        future_frames: int = FUTURE_FRAMES,
    ) -> "Windows":
        """The windows that the dataset prescribes. `protocol` chooses among its sets of test windows."""
        protocol = protocol or next(iter(described(source.dataset).protocols))
        targets = source.targets(split, protocol, history_frames, future_frames)
        clips = [clip for clip in source.clips if clip.split == split]
        starts = np.cumsum([0, *(len(clip.positions) for clip in clips)])
        frames = np.concatenate([clip.positions for clip in clips])
        clips = [replace(clip, positions=frames[starts[i] : starts[i + 1]]) for i, clip in enumerate(clips)]
        anchors = np.concatenate([start + first for start, first in zip(starts, targets, strict=False)])
        return cls(
            torch.from_numpy(frames),
            torch.from_numpy(anchors),
            starts,
            replace(source, clips=clips),
            protocol if split == "test" else "all",
            history_frames,
            future_frames,
        )

    def __len__(self) -> int:
        return len(self.anchors)

    def __getitem__(self, which: int | slice | list[int] | Array | Tensor) -> "Windows":
        return replace(self, anchors=self.anchors[which].reshape(-1))

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> "Windows":
        return replace(self, frames=self.frames.to(device, dtype), anchors=self.anchors.to(device))

    def gather(self, before: int, after: int) -> Tensor:
        """The last `before` observed frames and the first `after` targets, [N, before + after, J, 3]."""
        rows = self.anchors[:, None] + torch.arange(-before, after, device=self.anchors.device)
        return self.frames.index_select(0, rows.flatten()).view(*rows.shape, *self.frames.shape[1:])

    @property
    def history(self) -> Tensor:
        return self.gather(self.history_frames, 0)

    @property
    def future(self) -> Tensor:
        return self.gather(0, self.future_frames)

    @property
    def skeleton(self) -> Skeleton:
        return self.source.skeleton

    @property
    def clip_indices(self) -> Array:
        return np.searchsorted(self.starts, self.anchors.cpu().numpy(), side="right") - 1

    @property
    def first_targets(self) -> Array:
        """Each window's first target frame, counted within its clip."""
        return self.anchors.cpu().numpy() - self.starts[self.clip_indices]

    @property
    def actions(self) -> Array:
        return np.array([clip.action for clip in self.source.clips])[self.clip_indices]

    @property
    def frame_ms(self) -> Array:
        """How long each window's frames really last. Tables call it 40 ms whatever it is."""
        return np.array([1000 / clip.fps for clip in self.source.clips])[self.clip_indices]

    @property
    def clips(self) -> Array:
        return np.array([clip.name for clip in self.source.clips])[self.clip_indices]
