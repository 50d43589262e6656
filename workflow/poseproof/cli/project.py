"""Where the Snakefile, its rules and the starter files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

PROJECT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
"""A wheel holds them inside the package, laid out as in a checkout."""
