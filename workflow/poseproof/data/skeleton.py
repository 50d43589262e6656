"""What a set of joints is: names, bones, the up axis, and how errors on them are averaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from poseproof.errors import require_known

AXES = ("x", "y", "z")


@dataclass(frozen=True)
class Scoring:
    """An average over `joints` joints, in which each modelled joint's error enters `counts[j]` times.

    Benchmarks customarily also count joints that never move (no error) and copies of modelled joints.
    """

    joints: int
    counts: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"joints{self.joints}"

    @property
    def weights(self) -> list[float]:
        return [count / self.joints for count in self.counts]


@dataclass(frozen=True)
class Skeleton:
    """`parents` has -1 for a joint without one, and is None for a marker set."""

    name: str
    joints: tuple[str, ...]
    parents: tuple[int, ...] | None = None
    up: str = "y"
    customary: Scoring | None = None

    @property
    def scorings(self) -> tuple[Scoring, ...]:
        """The scoring that tables use, then the plain mean over the modelled joints where that differs."""
        plain = Scoring(len(self.joints), (1,) * len(self.joints))
        return (self.customary, plain) if self.customary else (plain,)

    def scoring(self, name: str | None = None) -> Scoring:
        by_name = {scoring.name: scoring for scoring in self.scorings}
        require_known("scoring", name or self.scorings[0].name, by_name)
        return by_name[name] if name else self.scorings[0]

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Skeleton":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        parents, customary = fields["parents"], fields["customary"]
        scoring = customary and Scoring(customary["joints"], tuple(customary["counts"]))
        return cls(fields["name"], tuple(fields["joints"]), parents and tuple(parents), fields["up"], scoring)


def modelled_part(
    name: str, joints: Sequence[str], parents: Sequence[int], modelled: Sequence[int], copied: Sequence[int] = ()
) -> Skeleton:
    """The `modelled` joints of a stored skeleton, customarily scored over all stored joints.

    `copied` lists a modelled joint once for each other stored joint that coincides with it.
    """

    def parent(joint: int) -> int:
        above = parents[joint]
        return -1 if above < 0 else modelled.index(above) if above in modelled else parent(above)

    scoring = Scoring(len(joints), tuple(1 + copied.count(joint) for joint in modelled))
    return Skeleton(name, tuple(joints[j] for j in modelled), tuple(parent(j) for j in modelled), "y", scoring)
