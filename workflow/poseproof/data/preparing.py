"""From a dataset's raw files to its clips."""

from collections.abc import Sequence
from pathlib import Path

from poseproof.data.catalog import SPLITS, dataset_info
from poseproof.data.clips import Clips, Selection
from poseproof.errors import PoseproofError, require_known
from poseproof.files import PathLike


def prepare(
    dataset: str,
    path: PathLike | None = None,
    splits: Sequence[str] = SPLITS,
    actions: Sequence[str] | None = None,
    skip_takes: Sequence[str] = (),
) -> Clips:
    """Read and check every take that is asked for."""
    info = dataset_info(dataset)
    for split in splits:
        require_known("split", split, SPLITS)
    for action in actions or ():
        require_known(f"{dataset} action", action, info.actions)
    folder = Path(path or info.folder).expanduser()
    if not folder.exists():
        raise PoseproofError(f"{folder} does not exist. Check the path, or {info.obtain or 'leave it out'}.")
    skeleton, clips = info.reader().read(folder, Selection(actions or info.actions, splits, skip_takes))
    omitted = [action for action in info.actions if actions and action not in actions] + list(skip_takes)
    return Clips.gather(dataset, skeleton, clips, omitted)
