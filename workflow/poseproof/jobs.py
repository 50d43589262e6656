"""Running one workflow job: its arguments, its log, and the reuse of a costly job's earlier outputs."""

import hashlib
import inspect
import json
import os
import shutil
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from poseproof.errors import PoseproofError
from poseproof.files import atomic, digest

KEPT = Path("cache/jobs")
RECOMPUTE = "POSEPROOF_RECOMPUTE"  # set by the Snakefile when the user forces jobs


def main(log: str, settings: str, device: str, stage: str, *files: str) -> int:
    """`files` are NAME=PATH. What the stage prints goes to the log, and so does an error; progress bars do not."""
    with Path(log).open("w", buffering=1, encoding="utf-8") as file, redirect_stdout(file):
        try:
            if "--" in files:
                _run_costly(stage, settings, device, files[: files.index("--")], files[files.index("--") + 1 :])
            else:
                _run(stage, json.loads(settings) | _named(files), {})
        except PoseproofError as error:
            print(f"poseproof: {error}")
        except Exception as error:
            print(f"{stage} failed: {error!r}", file=sys.stderr)  # in case the log cannot be written either
            traceback.print_exc(file=file)
            print(f"poseproof: {stage} failed: {error!r}.")
        else:
            return 0
    return 1


def _named(files: Sequence[str]) -> dict[str, Path]:
    return {name: Path(path) for name, _, path in (file.partition("=") for file in files) if path}


def _run(stage: str, arguments: dict[str, Any], offered: dict[str, Any]) -> None:
    run = import_module(f"poseproof.stages.{stage}").run
    del arguments["code"]
    run(**arguments, **{name: value for name, value in offered.items() if name in inspect.signature(run).parameters})


def _run_costly(stage: str, settings: str, device: str, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Snakemake reruns a job whose input was only touched or made again. This one is keyed to the inputs' content.

    An input without a name counts for the key alone. Resume state lives under the same key, outside the outputs.
    """
    contents = [digest(path) for path in (file.rpartition("=")[2] for file in inputs) if path]
    folder = KEPT / f"{stage}-{hashlib.sha256(repr([settings, contents]).encode()).hexdigest()[:24]}"
    kept = {folder / name: path for name, path in _named(outputs).items()}
    if all(copy.exists() for copy in kept) and not os.environ.get(RECOMPUTE):
        print(f"Reusing {folder}: the code, the settings and the inputs are the same.")
        for copy, path in kept.items():
            _copy(copy, path)
        return
    _run(stage, json.loads(settings) | _named([*inputs, *outputs]), {"device": device, "scratch": folder / "resume"})
    for copy, path in kept.items():
        _copy(path, copy)
    shutil.rmtree(folder / "resume", ignore_errors=True)


def _copy(source: Path, destination: Path) -> None:
    with atomic(destination) as scratch:
        shutil.copyfile(source, scratch)
