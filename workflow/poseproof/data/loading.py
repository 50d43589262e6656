"""`load_windows`: from raw files straight to windows."""

from collections.abc import Sequence

from poseproof.constants import HISTORY_FRAMES
from poseproof.data.preparing import prepare
from poseproof.data.windows import Windows
from poseproof.errors import PoseproofError
from poseproof.files import PathLike


def load_windows(
    dataset: str,
    path: PathLike | None = None,
    *,
    split: str = "test",
    actions: Sequence[str] | None = None,
    skip_takes: Sequence[str] = (),
    protocol: str | None = None,
    history_frames: int = HISTORY_FRAMES,
) -> Windows:
    """One split's windows. Only the files of that split and those actions need to be present.

    `protocol` names the test windows; the default is the papers'. The default history suits every built-in model.
    """
    if history_frames < 1:
        raise PoseproofError(f"history_frames is {history_frames}; it must be at least 1.")
    clips = prepare(dataset, path, [split], _listed(actions or ()), _listed(skip_takes))
    return Windows.cut(clips, split, protocol, history_frames)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
