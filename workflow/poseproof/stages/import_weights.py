"""Check a given checkpoint and store it in our format."""

from pathlib import Path

from poseproof import files
from poseproof.data.clips import Clips
from poseproof.errors import PoseproofError
from poseproof.models.loading import load_model, save_model


def run(checkpoint: Path, clips: Path, weights: Path, model: str, sha256: str | None) -> None:
    found = files.sha256(checkpoint)
    if sha256 and found != sha256:
        raise PoseproofError(
            f"{checkpoint} has the SHA-256 hash {found}, but the published file has {sha256}. "
            "Delete it to download it again. To use other weights, name their file under weights in the config."
        )
    network = load_model(model, checkpoint, Clips.load(clips, ()).skeleton)
    if network.facts["weights"] != "published":
        network.facts = {key: network.facts[key] for key in ("model", "options")} | {"weights": "user file"}
    network.facts |= {"file": checkpoint.name, "sha256": found}
    save_model(network, weights)
