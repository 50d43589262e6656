"""Building forecasters, and our own files of weights."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from poseproof.data.skeleton import Skeleton
from poseproof.errors import PoseproofError, reading
from poseproof.files import PathLike, atomic, stamp, unstamp
from poseproof.models.contract import Forecaster
from poseproof.models.registry import DEFENCES, model_info, named


def build_model(name: str, skeleton: Skeleton, options: Mapping[str, Any] | None = None) -> Forecaster:
    """A forecaster with freshly drawn weights."""
    options = model_info(name).options_for(skeleton.name) if options is None else options
    model: Forecaster = factory_of(name)(skeleton, **options)
    if "equivariant" in model_info(name).defences:
        model = named(DEFENCES["equivariant"])(model, skeleton)
    model.facts = {"model": name, "options": dict(options), "weights": "none"}
    return model


def factory_of(name: str) -> Any:
    return named(f"models.{model_info(name).factory}")


def save_model(model: Forecaster, path: PathLike) -> None:
    tensors = {key: value.detach().cpu().contiguous() for key, value in model.state_dict().items()}
    with atomic(path) as scratch:
        save_file(tensors, scratch, stamp("weights", model.facts | {"skeleton": asdict(model.skeleton)}))


def load_stored(name: str, path: PathLike | None, skeleton: Skeleton | None = None) -> Forecaster:
    """In evaluation mode. A baseline has no file."""
    if path is None:
        return build_model(name, skeleton or Skeleton("any", ())).eval()
    with reading(path, f"weights of {name}"), torch.random.fork_rng(devices=[]):
        return _load(name, path, skeleton).eval()


def _load(name: str, path: PathLike, skeleton: Skeleton | None) -> Forecaster:
    with safe_open(path, "pt") as file:
        facts = unstamp("weights", file.metadata())
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 - not a dict
    stored, wanted = model_info(facts["model"]), model_info(name)
    if (stored.factory, stored.options, set(stored.defences)) != (wanted.factory, wanted.options, set(wanted.defences)):
        raise PoseproofError(f"holds weights of {facts['model']}, not of {name}. Use that name, or another file.")
    own = Skeleton.from_dict(facts.pop("skeleton"))
    if skeleton and skeleton.joints != own.joints:
        raise PoseproofError(f"was made for the skeleton {own.name!r}, not {skeleton.name!r}. Use another file.")
    model = build_model(name, own, facts["options"])
    model.load_state_dict(tensors)
    model.facts = facts
    return model
