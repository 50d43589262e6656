"""Check a given checkpoint and store it in our format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from poseproof.data.clips import Clips
from poseproof.data.windows import Windows
from poseproof.errors import PoseproofError, listing
from poseproof.files import matches
from poseproof.models.loading import file_facts, load_model
from poseproof.models.own.loading import load_own
from poseproof.models.own.vetting import vet
from poseproof.models.storing import save_model
from poseproof.training.trainer import fit, training_windows


def run(
    clips: Path,
    weights: Path,
    model: str,
    files: Mapping[str, str],
    hashes: Mapping[str, str],
    own: Mapping[str, Any] | None = None,
) -> None:
    for part, pinned in hashes.items():
        if not matches(files[part], pinned):
            raise PoseproofError(
                f"{files[part]} does not have the published file's hash, {pinned}. "
                "Delete it to download it again. To use other weights, name their file under weights in the config."
            )
    data = Clips.load(clips)
    training = any(clip.split == "train" for clip in data.clips)
    if own:
        network = load_own(model, own, next(map(Path, files.values()), None), data.skeleton)
        vet(network, Windows.cut(data, "train" if training else "test"), finished=True)
    else:
        network = load_model(model, files, data.skeleton)
        if "steps" not in network.facts and "" in network.authors_names().values() and training and not data.omitted:
            fit(network, training_windows(network, data))  # the statistics that the authors' file lacks
    seen = network.facts.get("seen", [])
    if leaked := [clip.name for clip in data.clips if clip.split == "test" and clip.source in seen]:
        raise PoseproofError(
            f"{listing(files.values())} was trained on the test recordings {listing(leaked)}. Set test to others."
        )
    if files:
        network.facts = {key: network.facts[key] for key in ("model", "options")} | file_facts(files) | {"seen": seen}
    save_model(network, weights)
