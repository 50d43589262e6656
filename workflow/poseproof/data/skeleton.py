"""What a set of joints is: names, bones, the up axis, and how errors on them are averaged."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Any

from poseproof.errors import PoseproofError, require_known

AXES = ("x", "y", "z")


@dataclass(frozen=True)
class Scoring:
    """An average over `joints` joints, in which each modelled joint's error enters `counts[j]` times.

    Benchmarks customarily also count joints that never move (no error) and copies of modelled joints.
    """

    joints: int
    counts: tuple[int, ...]
    aligned_people: int = 0  # if set, each of so many people is first fitted rigidly to the truth, frame by frame

    @property
    def name(self) -> str:
        return "aligned" if self.aligned_people else f"joints{self.joints}"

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
    people: int = 1  # each has an equal share of the joints, in a run

    @property
    def scorings(self) -> tuple[Scoring, ...]:
        """The scoring that papers use, then a second one where there is a choice."""
        plain = Scoring(len(self.joints), (1,) * len(self.joints))
        if self.people > 1:
            return plain, replace(plain, aligned_people=self.people)
        return (self.customary, plain) if self.customary else (plain,)

    @property
    def counterparts(self) -> list[int]:
        """Each joint's twin on the other side, going by names like left_knee or LThumb; itself if it has none."""
        swaps = {"left": "right", "right": "left", "l": "r", "r": "l"}
        names = [joint.lower() for joint in self.joints]
        twins = [
            re.sub(r"(?i:left|right)|^[LR](?=[A-Z_])", lambda m: swaps[m[0].lower()], j).lower() for j in self.joints
        ]
        return [names.index(twin) if twin in names else j for j, twin in enumerate(twins)]

    @property
    def limbs(self) -> list[list[int]]:
        """The joints in parts: a new one starts wherever three or more branch off. Markers are cut into five runs."""
        count = len(self.joints)
        if self.parents is None:
            return [run for k in range(5) if (run := list(range(k * count // 5, (k + 1) * count // 5)))]
        sizes, limb_of = [1] * count, list(range(count))
        for joint, parent in reversed(list(enumerate(self.parents))):
            sizes[parent] += sizes[joint] if parent >= 0 else 0
        for joint, parent in enumerate(self.parents):
            if parent >= 0 and (joint == self.parents.index(parent) or sizes[joint] < 3):
                limb_of[joint] = limb_of[parent]
        return [[joint for joint in range(count) if limb_of[joint] == limb] for limb in dict.fromkeys(limb_of)]

    @property
    def bones(self) -> list[tuple[int, int]]:
        """For drawing. Where the pelvis is not modelled, the legs hang from the root of the spine."""
        parents = self.parents or ()
        roots = [joint for joint, parent in enumerate(parents) if parent < 0]
        legs = [(roots[-1], root) for root in roots[:-1]] if self.people == 1 else []
        return [(parent, joint) for joint, parent in enumerate(parents) if parent >= 0] + legs

    def matching(self, patterns: Sequence[str]) -> list[int]:
        """The joints whose names match any of the wildcard patterns, in any letter case."""
        found = [j for j, name in enumerate(self.joints) if any(fnmatch(name.lower(), p.lower()) for p in patterns)]
        if not found:
            raise PoseproofError(f"joints: {list(patterns)} match no joint of {self.name}: {', '.join(self.joints)}.")
        return found

    def scoring(self, name: str | None = None) -> Scoring:
        by_name = {scoring.name: scoring for scoring in self.scorings}
        require_known("scoring", name or self.scorings[0].name, by_name)
        return by_name[name] if name else self.scorings[0]

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Skeleton":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        parents, customary = fields["parents"], fields["customary"]
        scoring = customary and Scoring(customary["joints"], tuple(customary["counts"]))
        return cls(
            fields["name"], tuple(fields["joints"]), parents and tuple(parents), fields["up"], scoring, fields["people"]
        )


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
