"""Every built-in forecaster by name: how to build it, how to train it, and where its authors' weights are.

Nothing heavy is imported here: the Snakefile reads it. A network's module is imported when it is built.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from poseproof.errors import require_known
from poseproof.training.recipe import Recipe


@dataclass(frozen=True)
class Checkpoint:
    """A file of the authors'. Without a URL the user has to get it, at `obtain`."""

    file: str
    url: str | None = None
    sha256: str | None = None
    obtain: str = ""


@dataclass(frozen=True)
class ModelInfo:
    title: str
    factory: str  # module:class under poseproof.models, called with the skeleton and the options
    datasets: tuple[str, ...]  # where it runs unless the config lists the models
    options: Mapping[str, Any] = field(default_factory=dict)
    skeleton_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    recipes: Mapping[str, Recipe] = field(default_factory=dict)  # by schedule
    checkpoints: Mapping[str, Checkpoint] = field(default_factory=dict)  # by dataset

    @property
    def has_weights(self) -> bool:
        return bool(self.recipes or self.checkpoints)

    def options_for(self, skeleton: str) -> dict[str, Any]:
        return {**self.options, **self.skeleton_options.get(skeleton, {})}


def _github(repository: str, commit: str, path: str, sha256: str) -> Checkpoint:
    return Checkpoint(
        path.rpartition("/")[2], f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256
    )


def _cistgcn(width: int) -> dict[str, ModelInfo]:
    """Always trained here; the authors' weights add a row of their own."""
    paper = Recipe(
        rate=0.01,
        batch=128,
        epochs=50,
        weight_decay=1e-4,
        warmup_steps=100,
        decay=0.8,
        decay_every=3000,
        decay_unit="step",
        augment=("mirror", "rotate", "scale", "translate"),
    )
    recipes = {"paper": paper, "short": paper.shortened(6000, 0.01, 128), "sample": paper.shortened(300, 0.01, 32)}
    trained = ModelInfo(f"CIST-GCN M{width}", "cistgcn.network:CISTGCN", ("sample", "h36m"), {"width": width})
    file = Checkpoint(f"CISTGCN_M{width}_H36M.tar", obtain="huggingface.co/QualityMinds/CISTGCN")
    return {
        f"cistgcn-m{width}": replace(trained, recipes=recipes),
        f"cistgcn-m{width}-authors": replace(
            trained, title=f"{trained.title} (authors')", datasets=("h36m",), checkpoints={"h36m": file}
        ),
    }


_STSGCN = Recipe(rate=0.01, batch=256, epochs=50, weight_decay=1e-5, decay=0.1, decay_after=(15, 25, 35, 40))
_SIMLPE = Recipe(
    rate=3e-4,
    batch=256,
    steps=40_000,
    weight_decay=1e-4,
    decay=1e-5 / 3e-4,
    decay_after=(30_000,),
    decay_unit="step",
    augment=("reverse",),
    future_frames=10,
)

MODELS = {
    "zero-velocity": ModelInfo("Zero velocity", "baselines:ZeroVelocity", ("sample", "h36m")),
    "constant-velocity": ModelInfo("Constant velocity", "baselines:ConstantVelocity", ("sample", "h36m")),
    "stsgcn": ModelInfo(
        "STS-GCN",
        "stsgcn:STSGCN",
        ("sample", "h36m"),
        skeleton_options={"amass": {"unit_mm": 1000}},
        recipes={
            "paper": _STSGCN,
            "short": _STSGCN.shortened(6000, 0.03, 128),
            "sample": _STSGCN.shortened(600, 0.1, 32),
        },
        checkpoints={
            "h36m": _github(
                "FraLuca/STSGCN",
                "cb6b56c23e2586a01c3ce91455074f4c2c758d8d",
                "checkpoints/CKPT_3D_H36M/h36_3d_25frames_ckpt",
                "6bbdd7594d55253ad90f3ace816a79762ff7126a9c71c9d3b2d3f665b5ac8ddf",
            )
        },
    ),
    "simlpe": ModelInfo(
        "siMLPe",
        "simlpe:SiMLPe",
        ("sample", "h36m"),
        recipes={
            "paper": _SIMLPE,
            "short": _SIMLPE.shortened(6000, 1e-3, 128),
            "sample": _SIMLPE.shortened(600, 3e-4, 32),
        },
        checkpoints={
            "h36m": _github(
                "dulucas/siMLPe",
                "c92c537e833443aa55554e4f7956838746550187",
                "checkpoints/h36m_model_40000.pth",
                "b44c1668d9a6d9a40456acdc29cdf6383e804d907c775b3c3885b0f0262ad161",
            )
        },
    ),
    "simlpe-2023": ModelInfo(
        "siMLPe 2023",
        "simlpe:SiMLPe",
        ("h36m",),
        checkpoints={
            "h36m": _github(
                "dulucas/siMLPe",
                "3a9c122ca287b9c5b5e77479a14744821054a441",
                "checkpoints/h36m_model.pth",
                "9b14e1c21b002b4d0f0049e100908ba56db96ec1ba3e1fd0f5d96ca65ddeb9a2",
            )
        },
    ),
    **_cistgcn(8),
    **_cistgcn(16),
    **_cistgcn(32),
    **_cistgcn(64),
}


def model_info(name: str) -> ModelInfo:
    require_known("model", name, MODELS)
    return MODELS[name]
