"""From the config to what the workflow runs, and to the settings that each job is given. The Snakefile reads it."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from poseproof.config import Attacks, OwnStudy, Study, read_config
from poseproof.data import catalog
from poseproof.data.catalog import DATASETS
from poseproof.data.selection import Selection
from poseproof.data.skeletons import SKELETONS
from poseproof.errors import PoseproofError, naming
from poseproof.experiments import families
from poseproof.models import registry
from poseproof.models.own.source import source_fingerprint
from poseproof.models.published import PINNED
from poseproof.report.items import ITEMS
from poseproof.robustness.conditions import ATTACKS, BUDGETED, SWEEPS, Condition
from poseproof.runs import DOWNLOADS, IMPORTED, PLACED, UNTRAINED, Run, home_of, runs_on

WEIGHTS = "results/{dataset}/models/{model}/seed{seed}/weights.safetensors"


class Plan:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.config = read_config(settings)
        self.wanting: dict[str, list[str]] = {}  # what is left out, under the advice that adds it
        studies = {dataset: self.config.study(dataset) for dataset in {**DATASETS, **self.config.datasets}}
        self.studies = {dataset: study for dataset, study in studies.items() if self._joins(dataset, study)}
        self.runs = [
            run for dataset in self.studies for run in runs_on(dataset, self.config, self.studies, self.wanting)
        ]
        if not self.studies:
            raise PoseproofError("config: no dataset is left to run on. Enable one under datasets.")
        for name, own in (self.config.forecasters or {}).items():
            with naming(f"config: forecasters.{name}.factory"):
                source_fingerprint(own.factory)

    def _joins(self, dataset: str, study: Study) -> bool:
        info = catalog.described(dataset)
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
        return not self.studies[dataset].path and not Path(catalog.described(dataset).folder).exists()

    def raw_files(self, dataset: str) -> list[Path]:
        """What `prepare` waits for. For a user's recordings, that is the given weights, which may fix the joints."""
        info, study = catalog.described(dataset), self.studies[dataset]
        if isinstance(study, OwnStudy):
            return [file for run in self.runs if run.dataset == dataset for file in run.files.values()]
        if not self._downloads(dataset):
            return info.files(Path(study.path or info.folder).expanduser())
        wants = Selection(dataset, study.actions or info.actions, skip_takes=study.skip_takes).wants
        takes = [take for take in info.downloads() if wants(take, Path(take).parent.name, "train")]
        return [DOWNLOADS / dataset / f"{take}.txt" for take in takes]

    def preparation(self, dataset: str) -> dict[str, Any]:
        study = self.studies[dataset]
        path = str(DOWNLOADS / dataset) if self._downloads(dataset) else study.path
        common = {"dataset": dataset, "path": path, "actions": study.actions, "skip_takes": study.skip_takes}
        if isinstance(study, OwnStudy):
            given = (self.config.own(run.model) for run in self.runs if run.dataset == dataset and not run.trained)
            joints = study.joints or next((own.joints for own in given if own and own.joints), None)
            return common | {
                "reading": study.reading | {"joints": joints},
                "weights": list(map(str, self.raw_files(dataset))),
            }
        return common

    def download(self, file: str) -> dict[str, Any]:
        if file in PINNED:
            return asdict(PINNED[file]) | {"by_hand": str(PLACED / file)}
        dataset, _, inside = file.partition("/")
        pinned = catalog.described(dataset).downloads()[inside.removesuffix(".txt")]
        return asdict(pinned) | {"by_hand": str(DOWNLOADS / file)}

    def importing(self, dataset: str, model: str) -> dict[str, Any]:
        run = self.run(dataset, model, IMPORTED)
        return {"model": model, "files": {part: str(file) for part, file in run.files.items()}, "hashes": run.hashes}

    def needs(self, dataset: str) -> dict[str, Any]:
        trains = any(home_of(run.dataset) == dataset and run.trained for run in self.runs)
        usual = [variant.joints for variant in (Attacks().variants or {}).values() if variant]  # need not apply
        attacks = self.experiments(dataset).get("attacks", ())
        joints = [c.joints for c in attacks if c.joints and list(c.joints) not in usual]
        splits = catalog.described(dataset).splits if trains else ["test"]
        return {"splits": splits, "protocol": self.studies[dataset].protocol, "joints": joints}

    def training(self, dataset: str, model: str, seed: int) -> dict[str, Any]:
        study, info, skeleton = self.studies[dataset], registry.described(model), catalog.described(dataset).skeleton
        changes = own.training.model_dump(exclude_none=True) if (own := self.config.own(model)) else {}
        steps = changes.pop("steps", study.training_steps)
        return {
            "model": model,
            "options": info.options_for(skeleton, study.schedule),
            "parts": {
                part: {"model": name, "file": WEIGHTS.format(dataset=dataset, model=name, seed=seed)}
                for part, name in info.parts.items()
            },
            "seed": seed,
            "schedule": study.schedule,
            "length_changed": steps is not None,
            "recipe": asdict(replace(info.recipe_for(skeleton, study.schedule), **changes).lasting(steps)),
        }

    def experiments(self, dataset: str) -> dict[str, list[Condition]]:
        return families(dataset, self.studies[dataset])

    def measurement(self, dataset: str, model: str, family: str) -> dict[str, Any]:
        study = self.studies[dataset]
        return {
            "model": model,
            "family": family,
            "protocol": "published" if family == "published" else study.protocol,
            "every": 1 if family in ("clean", "published") else study.perturb_every,
            "conditions": [asdict(condition) for condition in self.experiments(dataset)[family]],
        }

    def auditing(self, dataset: str, model: str) -> dict[str, Any]:
        study = self.studies[dataset]
        assert study.audit
        choice = {"protocol": study.protocol, "every": study.perturb_every, "most": study.audit.most_windows}
        return {"model": model, "choice": choice, "effort": study.audit.model_dump(exclude={"most_windows"})}

    def shown(self, dataset: str) -> list[Run]:
        """One run of each model, for the figures that show single windows."""
        return list({run.model: run for run in reversed(self.runs) if run.dataset == dataset}.values())[::-1]

    def interpreted(self, dataset: str) -> Run | None:
        """The run whose inner values are drawn."""
        runs = {run.model: run for run in self.shown(dataset)}
        return runs.get(registry.featured(runs) or "")

    def items(self, dataset: str, kind: str) -> list[str]:
        """The tables or figures that this dataset's experiments allow."""
        conditions = [condition for family in self.experiments(dataset).values() for condition in family]
        skeleton = SKELETONS.get(catalog.described(dataset).skeleton or "")
        offers = {"", *self.experiments(dataset), *(c.method for c in conditions)}
        offers |= {"variants" for c in conditions if c.joints or c.frames or (c.change and c.method in ATTACKS)}
        offers |= {"budgets" for c in conditions if c.method in BUDGETED} | {
            "sweep" for c in conditions if c.method in SWEEPS
        }
        offers |= {"audit"} if self.studies[dataset].audit else set()
        offers |= {"cistgcn"} if self.interpreted(dataset) else set()
        offers |= {"second scoring"} if skeleton and len(skeleton.scorings) > 1 else set()
        offers |= {"published values"} if any(dataset in item.numbers for item in ITEMS.values()) else set()
        return [name for name, item in ITEMS.items() if item.kind == kind and item.needs in offers]

    def item(self, dataset: str, name: str) -> dict[str, Any]:
        attacks = self.studies[dataset].attacks
        return {"dataset": dataset, "item": name, "epsilons": attacks.epsilons if attacks else []}

    def report(self) -> dict[str, Any]:
        sections = [
            {
                "dataset": dataset,
                "names": [name for kind in ("tables", "figures") for name in self.items(dataset, kind)],
            }
            | {"every": study.perturb_every, "sweep_points": study.sweep_points}
            for dataset, study in self.studies.items()
        ]
        return {"sections": sections}

    def announcement(self) -> str:
        """What the run will do, what it leaves out, and how to get that."""
        lines = ["poseproof will bring these results up to date:"]
        for dataset, study in self.studies.items():
            partial = " (partial)" if study.actions or study.skip_takes else ""
            lines.append(
                f"  {catalog.described(dataset).title}{partial}: "
                f"{', '.join([*self.experiments(dataset), *['audit'] * bool(study.audit)])}"
            )
            labels = {"seed": f"trained, {study.schedule} schedule", IMPORTED: "given weights", UNTRAINED: "baselines"}
            for kind, label in labels.items():
                models = {run.model: 0 for run in self.runs if run.dataset == dataset and run.weights.startswith(kind)}
                lines += [f"    {label}: {', '.join(models)}"] if models else []
        lines += ["It lacks:"] if self.wanting else []
        lines += [f"  {', '.join(dict.fromkeys(names))}: {advice}." for advice, names in self.wanting.items()]
        return "\n".join(lines)
