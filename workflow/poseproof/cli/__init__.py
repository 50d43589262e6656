"""The `poseproof` command. Each subcommand is a module with `run`, imported only when it is called."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from poseproof.cli.arguments import parse
from poseproof.errors import PoseproofError

MISTAKE, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    options = parse(list(sys.argv[1:] if arguments is None else arguments))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"poseproof: {message}", file=sys.stderr)
            return import_module(f"poseproof.cli.{options.command}").run(options) or 0
    except PoseproofError as error:
        print(f"poseproof: {error}", file=sys.stderr)
    except OSError as error:
        print(f"poseproof: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
    except KeyboardInterrupt:
        return INTERRUPTED
    return MISTAKE
