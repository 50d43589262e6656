"""Unpickling that can build NumPy arrays and plain containers, and nothing else."""

import codecs
import pickle
from typing import IO, Any

import numpy as np

from poseproof.errors import PoseproofError

_MULTIARRAY = {"_reconstruct": np.empty(0).__reduce__()[0], "scalar": np.float64(0).__reduce__()[0]}

# NumPy 2 renamed `core` to `_core`; files carry either name.
ALLOWED: dict[str, Any] = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "_codecs.encode": codecs.encode,
    **{f"numpy.{core}.multiarray.{name}": value for core in ("core", "_core") for name, value in _MULTIARRAY.items()},
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in ALLOWED:
            raise PoseproofError(
                f"its pickle names {module}.{name}, but only arrays are allowed. Use the original file."
            )
        return ALLOWED[f"{module}.{name}"]


def load_arrays(file: IO[bytes]) -> Any:
    return _ArraysOnly(file, encoding="latin1").load()  # the encoding that arrays from Python 2 need
