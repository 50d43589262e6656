"""Building forecasters, and storing and loading their weights."""

from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from poseproof.data.skeleton import Skeleton
from poseproof.data.skeletons import SKELETONS
from poseproof.errors import PoseproofError, reading, require_known
from poseproof.files import PathLike, atomic, stamp, unstamp
from poseproof.models.authors import import_authors
from poseproof.models.contract import Forecaster
from poseproof.models.registry import model_info

SUFFIX = ".safetensors"


def build_model(name: str, skeleton: Skeleton, options: Mapping[str, Any] | None = None) -> Forecaster:
    """A forecaster with freshly drawn weights."""
    info = model_info(name)
    module, _, factory = info.factory.partition(":")
    options = info.options_for(skeleton.name) if options is None else options
    model: Forecaster = getattr(import_module(f"poseproof.models.{module}"), factory)(skeleton, **options)
    model.facts = {"model": name, "options": dict(options), "weights": "none"}
    return model


def load_model(name: str, checkpoint: PathLike | None = None, skeleton: str | Skeleton | None = None) -> Forecaster:
    """A forecaster in evaluation mode, on the CPU.

    `checkpoint` is a .safetensors file of poseproof's, which knows its skeleton, or a file of the authors', for which
    `skeleton` is "h36m", "amass", "expi", "cmu" or a `Skeleton`. The baselines need neither.
    """
    if name.endswith("-amass"):
        name, skeleton = name.removesuffix("-amass"), skeleton or "amass"
    info = model_info(name)
    if isinstance(skeleton, str):
        require_known("skeleton", skeleton, SKELETONS)
        skeleton = SKELETONS[skeleton]
    if info.has_weights == (checkpoint is None):
        raise PoseproofError(f"{name} " + ("needs a checkpoint." if info.has_weights else "takes no checkpoint."))
    if checkpoint is None:
        return build_model(name, skeleton or Skeleton("any", ())).eval()
    path = Path(checkpoint).expanduser()
    with reading(path, f"a checkpoint of {name}"), torch.random.fork_rng(devices=[]):
        if path.suffix == SUFFIX:
            return _load_ours(name, path, skeleton).eval()
        if skeleton is None:
            raise PoseproofError(f"does not state its skeleton. Pass skeleton= one of: {', '.join(SKELETONS)}.")
        return import_authors(build_model(name, skeleton), path).eval()


def save_model(model: Forecaster, path: PathLike) -> None:
    tensors = {key: value.detach().cpu().contiguous() for key, value in model.state_dict().items()}
    with atomic(path) as scratch:
        save_file(tensors, scratch, stamp("weights", model.facts | {"skeleton": asdict(model.skeleton)}))


def _load_ours(name: str, path: Path, skeleton: Skeleton | None) -> Forecaster:
    with safe_open(path, "pt") as file:
        facts = unstamp("weights", file.metadata())
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 - not a dict
    stored, wanted = model_info(facts["model"]), model_info(name)
    if (stored.factory, stored.options) != (wanted.factory, wanted.options):
        raise PoseproofError(f"holds weights of {facts['model']}, not of {name}. Use that name, or another file.")
    own = Skeleton.from_dict(facts.pop("skeleton"))
    if skeleton and skeleton.joints != own.joints:
        raise PoseproofError(f"was made for the skeleton {own.name!r}, not {skeleton.name!r}. Use another file.")
    model = build_model(name, own, facts["options"])
    model.load_state_dict(tensors)
    model.facts = facts
    return model
