"""From the config to what the workflow runs, and to the settings that each job is given. The Snakefile reads it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from poseproof.config import Study, read_config
from poseproof.data.catalog import DATASETS
from poseproof.data.selection import Selection
from poseproof.data.skeletons import SKELETONS
from poseproof.errors import PoseproofError
from poseproof.models.published import PINNED
from poseproof.models.registry import MODELS
from poseproof.robustness.conditions import BUDGETED, CLEAN, Condition
from poseproof.runs import DOWNLOADS, IMPORTED, PLACED, UNTRAINED, Run, home_of, runs_on

WEIGHTS = "results/{dataset}/models/{model}/seed{seed}/weights.safetensors"


class Plan:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.config = read_config(settings)
        self.wanting: dict[str, list[str]] = {}  # what is left out, under the advice that adds it
        studies = {dataset: self.config.study(dataset) for dataset in DATASETS}
        self.studies = {dataset: study for dataset, study in studies.items() if self._joins(dataset, study)}
        self.runs = [
            run for dataset in self.studies for run in runs_on(dataset, self.config, self.studies, self.wanting)
        ]
        if not self.studies:
            raise PoseproofError("config: no dataset is left to run on. Enable one under datasets.")

    def _joins(self, dataset: str, study: Study) -> bool:
        info = DATASETS[dataset]
        path = Path(study.path or info.folder).expanduser()
        if study.enabled is False:
            return False
        if path.exists() or (study.enabled and not study.path and info.downloads()):
            return True
        if study.enabled or study.path or path.is_symlink():
            raise PoseproofError(
                f"config: datasets.{dataset}.path: {path} does not exist. Correct it, or {info.obtain}."
            )
        self.wanting.setdefault(f"{path} does not exist; {info.obtain}", []).append(dataset)
        return False

    def run(self, dataset: str, model: str, weights: str) -> Run:
        for run in self.runs:
            if (run.dataset, run.model, run.weights) == (dataset, model, weights):
                return run
        raise PoseproofError(f"{dataset}/{model}/{weights} is not part of this config. Check models and seeds.")

    def _downloads(self, dataset: str) -> bool:
        return not self.studies[dataset].path and not Path(DATASETS[dataset].folder).exists()

    def raw_files(self, dataset: str) -> list[Path]:
        info, study = DATASETS[dataset], self.studies[dataset]
        if not self._downloads(dataset):
            return info.files(Path(study.path or info.folder).expanduser())
        wants = Selection(dataset, study.actions or info.actions, skip_takes=study.skip_takes).wants
        takes = [take for take in info.downloads() if wants(take, Path(take).parent.name, "train")]
        return [DOWNLOADS / dataset / f"{take}.txt" for take in takes]

    def preparation(self, dataset: str) -> dict[str, Any]:
        study = self.studies[dataset]
        path = str(DOWNLOADS / dataset) if self._downloads(dataset) else study.path
        return {"dataset": dataset, "path": path, "actions": study.actions, "skip_takes": study.skip_takes}

    def download(self, file: str) -> dict[str, Any]:
        if file in PINNED:
            return asdict(PINNED[file]) | {"by_hand": str(PLACED / file)}
        dataset, _, inside = file.partition("/")
        pinned = DATASETS[dataset].downloads()[inside.removesuffix(".txt")]
        return asdict(pinned) | {"by_hand": str(DOWNLOADS / file)}

    def importing(self, dataset: str, model: str) -> dict[str, Any]:
        run = self.run(dataset, model, IMPORTED)
        return {"model": model, "files": {part: str(file) for part, file in run.files.items()}, "hashes": run.hashes}

    def needs(self, dataset: str) -> dict[str, Any]:
        trains = any(home_of(run.dataset) == dataset and run.trained for run in self.runs)
        return {"splits": DATASETS[dataset].splits if trains else ["test"], "protocol": self.studies[dataset].protocol}

    def training(self, dataset: str, model: str, seed: int) -> dict[str, Any]:
        study, info, skeleton = self.studies[dataset], MODELS[model], DATASETS[dataset].skeleton
        return {
            "model": model,
            "options": info.options_for(skeleton, study.schedule),
            "parts": {
                part: WEIGHTS.format(dataset=dataset, model=name, seed=seed) for part, name in info.parts.items()
            },
            "seed": seed,
            "schedule": study.schedule,
            "recipe": asdict(info.recipe_for(skeleton, study.schedule).lasting(study.training_steps)),
        }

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
        skeleton = SKELETONS.get(DATASETS[dataset].skeleton or "")
        second = [f"actions-{scoring.name}" for scoring in skeleton.scorings[1:]] if skeleton else []
        return ["actions", *second, *["attacks"] * bool(self.studies[dataset].attacks)]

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
        lines += ["It lacks:"] if self.wanting else []
        lines += [f"  {', '.join(dict.fromkeys(names))}: {advice}." for advice, names in self.wanting.items()]
        return "\n".join(lines)
