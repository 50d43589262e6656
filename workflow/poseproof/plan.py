"""From the config to what the workflow runs, and to the settings that each job is given. The Snakefile reads it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from poseproof.config import Study, read_config
from poseproof.data.catalog import DATASETS, SPLITS
from poseproof.errors import PoseproofError, listing
from poseproof.models.registry import MODELS
from poseproof.robustness.conditions import BUDGETED, CLEAN, Condition

CHECKPOINTS = Path("data/checkpoints")
DOWNLOADS = Path("cache/downloads")
IMPORTED, UNTRAINED = "imported", "untrained"


@dataclass(frozen=True)
class Run:
    """One set of weights on one dataset. `weights` is "seed0" or the like, "imported" or "untrained"."""

    dataset: str
    model: str
    weights: str
    file: Path | None = None  # what is imported
    sha256: str | None = None  # what that file must hash to


class Plan:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.config = read_config(settings)
        self.left_out: list[str] = []
        studies = {dataset: self.config.study(dataset) for dataset in DATASETS}
        self.studies = {dataset: study for dataset, study in studies.items() if self._joins(dataset, study)}
        self.runs = [run for dataset in self.studies for run in self._runs(dataset)]
        if not self.studies:
            raise PoseproofError("config: no dataset is left to run on. Enable one under datasets.")

    def _joins(self, dataset: str, study: Study) -> bool:
        info = DATASETS[dataset]
        path = Path(study.path or info.folder).expanduser()
        if study.enabled is False:
            return False
        if path.exists():
            return True
        if study.enabled or study.path or path.is_symlink():
            raise PoseproofError(
                f"config: datasets.{dataset}.path: {path} does not exist. Correct it, or {info.obtain}."
            )
        self.left_out.append(f"{info.title}: {path} does not exist. To add it, {info.obtain}.")
        return False

    def _runs(self, dataset: str) -> Iterator[Run]:
        study, absent = self.studies[dataset], []
        models = study.models or [
            name for name, info in MODELS.items() if dataset in info.datasets or name in study.weights
        ]
        for model in study.weights:
            if model not in models or not MODELS[model].has_weights:
                reason = "has no weights" if model in models else "is not among the models"
                raise PoseproofError(f"config: datasets.{dataset}.weights: {model} {reason}. Remove it there.")
        for model in models:
            info, choice = MODELS[model], study.weights.get(model)
            checkpoint = info.checkpoints.get(dataset)
            if not info.has_weights:
                yield Run(dataset, model, UNTRAINED)
            elif choice not in (None, "train"):
                if not (file := Path(str(choice)).expanduser()).is_file():
                    raise PoseproofError(
                        f"config: datasets.{dataset}.weights.{model}: {file} is not a file. Give a checkpoint, or 'train'."
                    )
                yield Run(dataset, model, IMPORTED, file)
            elif choice or not checkpoint:
                if not info.recipes:
                    raise PoseproofError(
                        f"config: {model} stands for published weights and is not trained on {dataset}. "
                        f"Leave it out of datasets.{dataset}.models, or name a file under datasets.{dataset}.weights."
                    )
                yield from (Run(dataset, model, f"seed{seed}") for seed in self.config.seeds)
            elif (placed := CHECKPOINTS / checkpoint.file).exists() or checkpoint.url:
                yield Run(
                    dataset,
                    model,
                    IMPORTED,
                    placed if placed.exists() else DOWNLOADS / checkpoint.file,
                    checkpoint.sha256,
                )
            elif study.models:
                raise PoseproofError(f"config: {model} needs {placed}. Get it at {checkpoint.obtain}.")
            else:
                absent.append(checkpoint)
        for source in dict.fromkeys(checkpoint.obtain for checkpoint in absent):
            files = listing([checkpoint.file for checkpoint in absent if checkpoint.obtain == source])
            self.left_out.append(f"The authors' {files}: get them at {source} and put them in {CHECKPOINTS}.")

    def run(self, dataset: str, model: str, weights: str) -> Run:
        for run in self.runs:
            if (run.dataset, run.model, run.weights) == (dataset, model, weights):
                return run
        raise PoseproofError(f"{dataset}/{model}/{weights} is not part of this config. Check models and seeds.")

    def path(self, dataset: str) -> Path:
        return Path(self.studies[dataset].path or DATASETS[dataset].folder).expanduser()

    def raw_files(self, dataset: str) -> list[Path]:
        return DATASETS[dataset].files(self.path(dataset))

    def preparation(self, dataset: str) -> dict[str, Any]:
        study = self.studies[dataset]
        return {"dataset": dataset, "path": study.path, "actions": study.actions, "skip_takes": study.skip_takes}

    def download(self, file: str) -> dict[str, Any]:
        pinned = next(point for info in MODELS.values() for point in info.checkpoints.values() if point.file == file)
        return {"url": pinned.url, "sha256": pinned.sha256, "by_hand": str(CHECKPOINTS / file)}

    def needs(self, dataset: str) -> dict[str, Any]:
        trains = any(run.dataset == dataset and run.weights not in (IMPORTED, UNTRAINED) for run in self.runs)
        return {"splits": SPLITS if trains else ["test"], "protocol": self.studies[dataset].protocol}

    def training(self, dataset: str, model: str, seed: int) -> dict[str, Any]:
        study = self.studies[dataset]
        recipe = MODELS[model].recipes[study.schedule].lasting(study.training_steps)
        return {"model": model, "seed": seed, "schedule": study.schedule, "recipe": asdict(recipe)}

    def experiments(self, dataset: str) -> dict[str, list[Condition]]:
        """The conditions of each measuring job. Each starts with the clean error on its own windows."""
        study = self.studies[dataset]
        families: dict[str, list[Condition]] = {"attacks": [], "sweeps": []}
        if attacks := study.attacks:
            for method in attacks.methods:
                levels = sorted({*attacks.epsilons, *(attacks.fgsm_curve if method == "fgsm" else ())})
                families["attacks"] += [
                    Condition(method, level, attacks.steps, attacks.momentum)
                    for level in (levels if method in BUDGETED else [None])
                ]
        for method, ends in (study.sweeps or {}).items():
            shares = [point / (study.sweep_points - 1) for point in range(study.sweep_points)]
            points = {round(ends[0] + (ends[1] - ends[0]) * share, 8) + 0.0 for share in shares} if ends else ()
            families["sweeps"] += [Condition(method, level) for level in sorted(points)]
        return {"clean": [CLEAN]} | {family: [CLEAN, *found] for family, found in families.items() if found}

    def measurement(self, dataset: str, model: str, family: str) -> dict[str, Any]:
        study = self.studies[dataset]
        return {
            "model": model,
            "family": family,
            "protocol": study.protocol,
            "every": 1 if family == "clean" else study.perturb_every,
            "conditions": [asdict(condition) for condition in self.experiments(dataset)[family]],
        }

    def tables(self, dataset: str) -> list[str]:
        return ["actions", *["attacks"] * bool(self.studies[dataset].attacks)]

    def figures(self, dataset: str) -> list[str]:
        attacks, swept = self.studies[dataset].attacks, "sweeps" in self.experiments(dataset)
        return ["epsilon"] * bool(attacks and set(attacks.methods) & set(BUDGETED)) + ["transformations"] * swept

    def epsilons(self, dataset: str) -> list[float]:
        attacks = self.studies[dataset].attacks
        return attacks.epsilons if attacks else []

    def report(self) -> dict[str, Any]:
        sections = [
            {"dataset": dataset, "tables": self.tables(dataset), "figures": self.figures(dataset)}
            | {"every": study.perturb_every, "sweep_points": study.sweep_points}
            for dataset, study in self.studies.items()
        ]
        left_out = [info.title for dataset, info in DATASETS.items() if dataset not in self.studies]
        return {"sections": sections, "left_out": left_out}

    def announcement(self) -> str:
        """What the run will do, what it leaves out, and how to get that."""
        lines = ["poseproof will bring these results up to date:"]
        for dataset, study in self.studies.items():
            partial = " (partial)" if study.actions or study.skip_takes else ""
            lines.append(f"  {DATASETS[dataset].title}{partial}: {', '.join(self.experiments(dataset))}")
            labels = {"seed": f"trained, {study.schedule} schedule", IMPORTED: "given weights", UNTRAINED: "baselines"}
            for kind, label in labels.items():
                models = {run.model: 0 for run in self.runs if run.dataset == dataset and run.weights.startswith(kind)}
                lines += [f"    {label}: {', '.join(models)}"] if models else []
        if self.left_out:
            lines += ["It leaves out:", *(f"  {reason}" for reason in self.left_out)]
        return "\n".join(lines)
