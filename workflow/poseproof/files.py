"""Writing files whole, hashing them, and the version stamp of everything that poseproof stores."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from poseproof.errors import PoseproofError

PathLike = str | os.PathLike[str]

FORMATS = {"clips": 1, "weights": 1, "records": 1}
STAMP = "poseproof"


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it has been written in full."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(kind: str, facts: Mapping[str, Any]) -> dict[str, str]:
    """File metadata that holds `facts` under the current version of a format."""
    return {STAMP: json.dumps({"format": kind, "version": FORMATS[kind], **facts})}


def unstamp(kind: str, metadata: Mapping[str, str] | None) -> dict[str, Any]:
    facts: dict[str, Any] = json.loads((metadata or {}).get(STAMP, "{}"))
    if facts.pop("format", None) != kind:
        raise PoseproofError(f"holds no {kind} written by poseproof. Check the path.")
    if (version := facts.pop("version")) > FORMATS[kind]:
        raise PoseproofError(f"has format version {version}, which is newer than this poseproof. Upgrade poseproof.")
    return facts
