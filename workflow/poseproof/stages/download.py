"""Fetch a pinned file."""

from pathlib import Path

import pooch

from poseproof.errors import PoseproofError
from poseproof.files import atomic


def run(output: Path, url: str, sha256: str, by_hand: str) -> None:
    """`by_hand` is where the user can put the file instead."""
    pooch.get_logger().setLevel("WARNING")
    with atomic(output) as scratch:
        try:
            pooch.retrieve(url, f"sha256:{sha256}", scratch.name, scratch.parent, downloader=pooch.HTTPDownloader())
        except (OSError, ValueError) as error:
            cause = "what arrived has the wrong hash" if type(error) is ValueError else type(error).__name__
            raise PoseproofError(
                f"cannot download {url} ({cause}). Try again, or get the file elsewhere and put it at {by_hand}."
            ) from error
