"""The workflow's settings, their defaults, and the messages for a wrong one. The Snakefile reads it."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from poseproof.constants import FUTURE_FRAMES, REFERENCE_FRAMES
from poseproof.data.catalog import DATASETS
from poseproof.errors import PoseproofError, require_known
from poseproof.models.registry import MODELS
from poseproof.robustness.conditions import ATTACKS, CHANGES, SWEEPS, Condition
from poseproof.training.recipe import SCHEDULES

T = TypeVar("T")
S = TypeVar("S", bound="Section")


def _one_of(kind: str, known: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        require_known(kind, name, known)
        return name

    return AfterValidator(check)


Several = Annotated[
    list[T],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
]
"""A list without repeats. One value may stand without brackets."""

Model = Annotated[str, _one_of("model", MODELS)]


class Section(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise PoseproofError(f"is {given!r}, but must hold keys, such as: {', '.join(cls.model_fields)}.")
        for key in given:
            require_known("key", key, cls.model_fields)
        return given


class Transformation(Section):
    change: Annotated[str, _one_of("change", CHANGES)]
    level: float = 1


class Glitch(Transformation):
    frames: tuple[Annotated[int, Field(ge=-REFERENCE_FRAMES)], Annotated[int, Field(lt=FUTURE_FRAMES)]]
    ramp: bool = False
    keep: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> "Glitch":
        if self.frames[0] > self.frames[1]:
            raise PoseproofError(f"frames is {list(self.frames)}. Give the first frame, then the last.")
        return self


class Variant(Section):
    """I-FGSM on some joints or frames, or after a transformation."""

    joints: Annotated[Several[str], Field(min_length=1)] | None = None
    frames: Annotated[Several[Annotated[int, Field(ge=-REFERENCE_FRAMES, lt=0)]], Field(min_length=1)] | None = None
    after: Transformation | None = None


class Attacks(Section):
    methods: Annotated[Several[Annotated[str, _one_of("attack", ATTACKS)]], Field(min_length=1)] = list(ATTACKS)
    epsilons: Annotated[Several[PositiveFloat], Field(min_length=1)] = [0.001, 0.01]
    fgsm_curve: Several[PositiveFloat] = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1]
    steps: PositiveInt = Condition.steps
    momentum: NonNegativeFloat = Condition.momentum
    mu_epsilons: Several[PositiveFloat] = [0.001, 0.01, 0.1]
    variants: dict[str, Variant | None] | None = {
        "last frame": Variant(frames=[-1]),
        "arms": Variant(joints=["*shoulder*", "*elbow*", "*arm*", "*wrist*", "*hand*", "*thumb*", "*finger*"]),
        "legs": Variant(joints=["*leg*", "*knee*", "*ankle*", "*heel*", "*foot*", "*toe*"]),
        "turned 240°": Variant(after=Transformation(change="rotate-y", level=240)),
    }


class Audit(Section):
    epsilon: PositiveFloat = 0.01
    curve: Several[PositiveFloat] = [0.001, 0.003, 0.03]
    added_mm: PositiveFloat = 50
    steps: PositiveInt = 40
    restarts: Annotated[int, Field(ge=0)] = 2
    most_windows: PositiveInt = 1024


class Experiments(Section):
    """What may be set for all datasets, or for one."""

    models: Annotated[Several[Model], Field(min_length=1)] | None = None
    schedule: Annotated[str, _one_of("schedule", SCHEDULES)] = "paper"
    training_steps: PositiveInt | None = None
    perturb_every: PositiveInt = 1
    attacks: Attacks | None = Attacks()
    audit: Audit | None = Audit()
    sweeps: dict[Annotated[str, _one_of("sweep", SWEEPS)], tuple[float, float] | None] | None = {
        "rotate-y": (0, 360),
        "scale-y": (0.7, 1.3),
        "scale-x": (0.7, 1.3),
        "translate-x": (-0.2, 0.2),
        "noise": (0, 0.2),
    }
    sweep_points: Annotated[int, Field(ge=2, le=1000)] = 21
    mu_points: Annotated[int, Field(ge=2, le=1000)] = 21
    glitches: dict[str, Glitch | None] | None = {
        "brief turn": Glitch(change="rotate-y", level=30, frames=(-5, -3)),
        "sudden turn": Glitch(change="rotate-y", level=30, frames=(-5, -3), keep=True),
        "gradual turn": Glitch(change="rotate-y", level=30, frames=(-5, -3), ramp=True, keep=True),
        "brief growth": Glitch(change="scale-y", level=1.1, frames=(-5, -3)),
        "brief jump": Glitch(change="translate-x", level=0.1, frames=(-5, -3)),
        "brief mirror": Glitch(change="mirror-x", frames=(-5, -3)),
        "sides swapped": Glitch(change="swap-sides", frames=(-5, -3)),
    }


class Study(Experiments):
    """All that is done on one dataset. Unless `enabled` says otherwise, it runs when its folder exists."""

    enabled: bool | None = None
    path: str | None = None
    actions: Annotated[Several[str], Field(min_length=1)] | None = None
    skip_takes: Several[str] = []
    protocol: str | None = None
    weights: dict[Model, str | dict[str, str]] = {}


class Config(Experiments):
    version: Literal[1] = 1
    device: Annotated[str, _one_of("device", ("auto", "cpu", "cuda"))] = "auto"
    seeds: Annotated[Several[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [0]
    datasets: dict[Annotated[str, _one_of("dataset", DATASETS)], dict[str, Any] | None] = {
        "sample": {
            "schedule": "sample",
            "perturb_every": 8,
            "sweep_points": 11,
            "mu_points": 5,
            "audit": {"steps": 8, "restarts": 0},
        }
    }

    def study(self, dataset: str) -> Study:
        """The general settings, overridden by the dataset's own."""
        general = self.model_dump(include=set(Experiments.model_fields))
        own = self.datasets.get(dataset) or {}
        if general["audit"] is None and own.get("audit") == Config().datasets["sample"]["audit"]:  # type: ignore[index]
            own = own | {"audit": None}  # the sample's lighter effort does not turn the audit back on
        study = _validated(Study, _merged(general, own), "datasets", dataset)
        info = DATASETS[dataset]
        try:
            for action in study.actions or ():
                require_known("action", action, info.actions)
            study.protocol = study.protocol or next(iter(info.protocols))
            require_known("protocol", study.protocol, info.protocols)
        except PoseproofError as error:
            raise PoseproofError(f"config: datasets.{dataset}: {error}") from None
        return study


def read_config(given: Mapping[str, Any]) -> Config:
    """The defaults, with whatever `given` changes."""
    return _validated(Config, _merged(Config().model_dump(), given))


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, Mapping) or not isinstance(changes, Mapping):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}


def _validated(section: type[S], given: Any, *where: str) -> S:
    try:
        return section.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in (*where, *fault["loc"]) if isinstance(part, str) and part != "[key]")
        ours = fault.get("ctx", {}).get("error")
        message = ours or f"{fault['msg']}, but it is {fault['input']!r}. See docs/configuration.md."
        raise PoseproofError(f"config: {key}: {message}" if key else f"config: {message}") from None
