"""What all figures share: their width, their note, and one look for each model."""

import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure, SubFigure

from poseproof.models.registry import MODELS

WIDTH_INCHES = 8
BASELINE_GREYS = ("black", "0.55")
MARKERS = "os^Dv"


def canvas(height_inches: float, note: str) -> tuple[Figure, SubFigure]:
    """A figure with `note` at its foot, and the part to draw in."""
    lines = textwrap.wrap(note, 140)
    foot = 0.1 + 0.13 * len(lines)
    figure = Figure(figsize=(WIDTH_INCHES, height_inches + foot), layout="constrained")
    plots, footer = figure.subfigures(2, squeeze=False, height_ratios=[height_inches, foot])[:, 0]
    footer.text(0.5, 0.5, "\n".join(lines), ha="center", va="center", fontsize=7.5, parse_math=False)
    return figure, plots


def colour(index: int) -> Any:
    """Nine strong colours, then their pale twins. Grey is the baselines'."""
    return colormaps["tab20"](2 * (0, 1, 2, 3, 4, 5, 6, 8, 9)[index % 9] + index // 9 % 2)


def line_style(model: str, models: Iterable[str]) -> dict[str, Any]:
    """Fixed by the registry's order, so that a model looks the same in every figure. A user's own is bolder."""
    base = model.partition("+")[0]
    style = {"adversarial": ":", "equivariant": "-.", "": "-"}.get(model.partition("+")[2], "--")
    if base not in MODELS:
        index = sorted({name.partition("+")[0] for name in models} - set(MODELS)).index(base)
        return {"color": colormaps["tab20b"](4 * index % 19), "linestyle": style, "marker": "*", "linewidth": 2}
    index = [name for name, info in MODELS.items() if info.has_weights == MODELS[base].has_weights].index(base)
    if not MODELS[model].has_weights:
        return {"color": BASELINE_GREYS[index], "linestyle": "--", "marker": ".", "markersize": 3, "linewidth": 1.2}
    return {
        "color": colour(index),
        "linestyle": style,
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 2.5,
        "linewidth": 1.2,
    }
