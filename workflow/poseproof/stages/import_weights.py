"""Check a given checkpoint and store it in our format."""

from collections.abc import Mapping
from pathlib import Path

from poseproof.data.clips import Clips
from poseproof.errors import PoseproofError
from poseproof.files import matches
from poseproof.models.loading import file_facts, load_model
from poseproof.models.storing import save_model
from poseproof.training.trainer import fit, training_windows


def run(clips: Path, weights: Path, model: str, files: Mapping[str, str], hashes: Mapping[str, str]) -> None:
    for part, pinned in hashes.items():
        if not matches(files[part], pinned):
            raise PoseproofError(
                f"{files[part]} does not have the published file's hash, {pinned}. "
                "Delete it to download it again. To use other weights, name their file under weights in the config."
            )
    data = Clips.load(clips, ["train"])
    network = load_model(model, files, data.skeleton)
    if "steps" not in network.facts and "" in network.authors_names().values() and data.clips and not data.omitted:
        fit(network, training_windows(network, data))  # the statistics that the authors' file lacks
    network.facts = {key: network.facts[key] for key in ("model", "options")} | file_facts(files)
    save_model(network, weights)
