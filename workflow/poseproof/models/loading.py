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
from poseproof.errors import PoseproofError, listing, reading, require_known
from poseproof.files import PathLike, atomic, digest, stamp, unstamp
from poseproof.models.authors import fill, read_tensors
from poseproof.models.contract import Forecaster
from poseproof.models.published import MAIN, PINNED
from poseproof.models.registry import model_info

SUFFIX = ".safetensors"
FUSION = "fusion"


def build_model(name: str, skeleton: Skeleton, options: Mapping[str, Any] | None = None) -> Forecaster:
    """A forecaster with freshly drawn weights."""
    options = model_info(name).options_for(skeleton.name) if options is None else options
    model: Forecaster = _factory(name)(skeleton, **options)
    model.facts = {"model": name, "options": dict(options), "weights": "none"}
    return model


def load_model(
    name: str, checkpoint: PathLike | Mapping[str, PathLike] | None = None, skeleton: str | Skeleton | None = None
) -> Forecaster:
    """A forecaster in evaluation mode, on the CPU.

    `checkpoint` is a .safetensors file of poseproof's, which knows its skeleton, or a file of the authors', for which
    `skeleton` is "h36m", "amass", "expi", "cmu" or a `Skeleton`. The baselines need neither. The authors' MMA is
    four files: map "pose", "part", "joint" and "fusion" to them.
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
    named = checkpoint if isinstance(checkpoint, Mapping) else {MAIN: checkpoint}
    files = {part: Path(file).expanduser() for part, file in named.items()}
    with torch.random.fork_rng(devices=[]):
        if set(files) == {MAIN} and files[MAIN].suffix == SUFFIX:
            with reading(files[MAIN], f"weights of {name}"):
                return _load_ours(name, files[MAIN], skeleton).eval()
        if skeleton is None:
            raise PoseproofError(f"{listing(files.values())} states no skeleton. Pass one of: {', '.join(SKELETONS)}.")
        own = FUSION if info.parts else MAIN
        if set(files) != {*info.parts, own}:
            wanted = f"a file for each of {listing([*info.parts, own])}" if info.parts else "one file"
            raise PoseproofError(f"the checkpoint of {name} must be {wanted}, but is {checkpoint}.")
        with reading(files[own], f"a checkpoint of {name}"):
            tensors = read_tensors(files[own])
            options = info.options_for(skeleton.name) | _factory(name).options_in(tensors)
            model = build_model(name, skeleton, options)
            fill(model, tensors)
    build_in(model, {part: files[part] for part in info.parts})
    model.facts |= file_facts(files)
    return model.eval()


def build_in(model: Forecaster, files: Mapping[str, PathLike]) -> None:
    """Give a model that is trained in parts the weights of those parts."""
    for part, file in files.items():
        trained = load_model(model_info(model.facts["model"]).parts[part], file, model.skeleton)
        with reading(file, f"the {part} branch of {model.facts['model']}", "Use branches of one size."):
            model.get_submodule(f"parts.{part}").load_state_dict(trained.state_dict())


def file_facts(files: Mapping[str, PathLike]) -> dict[str, Any]:
    """Weights count as published only if every file has a pinned hash."""
    pinned = {pin.hash for pin in PINNED.values()}
    published = all({digest(file), digest(file, "git")} & pinned for file in files.values())
    return {"weights": "published" if published else "user file", "hashes": [digest(file) for file in files.values()]}


def _factory(name: str) -> Any:
    module, _, factory = model_info(name).factory.partition(":")
    return getattr(import_module(f"poseproof.models.{module}"), factory)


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
