"""Runs one workflow job: `python job.py LOG SETTINGS DEVICE STAGE NAME=FILE ...`, with the settings as JSON.

As a script beside the package it finds poseproof in any environment, with nothing installed.
"""

import inspect
import json
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from poseproof.errors import PoseproofError


def main(log: str, settings: str, device: str, stage: str, *files: str) -> int:
    """What the stage prints goes to the log, and so does an error. Progress bars stay on the terminal."""
    arguments = json.loads(settings) | {name: Path(path) for name, path in (f.split("=", 1) for f in files) if path}
    with Path(log).open("w", encoding="utf-8") as file, redirect_stdout(file):
        try:
            run = import_module(f"poseproof.stages.{stage}").run
            run(**arguments, **({"device": device} if "device" in inspect.signature(run).parameters else {}))
        except PoseproofError as error:
            print(f"poseproof: {error}")
            return 1
        except Exception as error:
            traceback.print_exc(file=file)
            print(f"poseproof: {stage} failed with {error!r}. The traceback is in {log}.")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
