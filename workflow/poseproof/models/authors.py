"""Reading the authors' checkpoints into our modules, without free unpickling."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from poseproof.data.pickles import ALLOWED
from poseproof.errors import PoseproofError, listing
from poseproof.files import sha256
from poseproof.models.contract import Forecaster
from poseproof.models.registry import model_info

CONTAINERS = ("state_dict", "model")


def import_authors(model: Forecaster, path: Path) -> Forecaster:
    """Fill `model` from a file in its authors' layout. Every tensor must be there, fit and be used."""
    theirs = {key: value for key, value in _read_tensors(path).items() if not key.endswith("num_batches_tracked")}
    names, state = model.authors_names(), {}
    what = f"{model.facts['model']} on the skeleton {model.skeleton.name!r}"
    advice = "Check the model's name and the skeleton, and that the file forecasts 25 frames."
    for key, ours in model.state_dict().items():
        their_key = _translate(key, names)
        if their_key not in theirs:
            raise PoseproofError(f"lacks {their_key}, so it is not {what}. {advice}")
        found = theirs.pop(their_key)
        state[key] = _arranged(found, ours)
        if state[key].shape != ours.shape:
            raise PoseproofError(f"{their_key} has shape {list(found.shape)}, which does not fit {what}. {advice}")
        if not found.isfinite().all():
            raise PoseproofError(f"{their_key} holds NaN or infinity. Use a checkpoint from before that.")
    if theirs:
        raise PoseproofError(f"also holds {listing(theirs, 3)}, so it is not {what}. {advice}")
    model.load_state_dict(state)
    digest = sha256(path)
    pinned = {checkpoint.sha256 for checkpoint in model_info(model.facts["model"]).checkpoints.values()}
    model.facts |= {"weights": "published" if digest in pinned else "user file", "file": path.name, "sha256": digest}
    return model


def _read_tensors(path: Path) -> dict[str, Tensor]:
    dtypes = [getattr(np.dtypes, name) for name in np.dtypes.__all__ if re.match("Float|Int|UInt|Bool", name)]
    allowed: list[Any] = [*((value, name) for name, value in ALLOWED.items()), *dtypes]
    try:
        with torch.serialization.safe_globals(allowed):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"its pickle names {named[1]}, which is not allowed" if named else "is not a PyTorch file of tensors"
        raise PoseproofError(f"{cause}. Use the authors' file, or save only the state_dict().") from None
    return next((content[key] for key in CONTAINERS if key in content), content)


def _translate(key: str, names: dict[str, str]) -> str:
    """`names` holds the tensor itself or its module."""
    module, _, leaf = key.rpartition(".")
    return names[key] if key in names else f"{names[module]}.{leaf}"


def _arranged(theirs: Tensor, ours: Tensor) -> Tensor:
    """A convolution that we apply as a linear map has its channels last; axes of length one carry no meaning."""
    if theirs.ndim > 2 and ours.ndim == 2:
        theirs = theirs.movedim(1, -1).flatten(1)
    return theirs.reshape(ours.shape) if theirs.squeeze().shape == ours.squeeze().shape else theirs
