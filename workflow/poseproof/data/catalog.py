"""The datasets by name. Nothing heavy is imported here: the Snakefile reads it."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from poseproof.errors import require_known

SPLITS = ("train", "validation", "test")
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2")


@dataclass(frozen=True)
class DatasetInfo:
    """`module` has `read(folder, selection)`, and `targets(clips, split, protocol, history, future)`, which gives the
    first target frames of each clip's windows.
    """

    title: str
    module: str
    folder: str
    suffixes: tuple[str, ...]
    actions: tuple[str, ...]
    protocols: dict[str, str]  # the test windows that each name stands for; the first is the default
    credit: str
    caveat: str = ""
    obtain: str = ""

    def reader(self) -> ModuleType:
        return import_module(f"poseproof.data.{self.module}")

    def files(self, path: Path) -> list[Path]:
        """Every file at or under `path` that may hold this dataset. Links are followed, hidden files ignored."""
        return sorted(file for file in _walk(path, set()) if file.name.lower().endswith(self.suffixes))


def _walk(path: Path, seen: set[Path]) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    if (real := path.resolve()) in seen:
        return []
    seen.add(real)
    return [file for child in sorted(path.iterdir()) if child.name[0] != "." for file in _walk(child, seen)]


# fmt: off
H36M_ACTIONS = ("walking", "eating", "smoking", "discussion", "directions", "greeting", "phoning", "posing",
                "purchases", "sitting", "sittingdown", "takingphoto", "waiting", "walkingdog", "walkingtogether")
# fmt: on

DATASETS = {
    "sample": DatasetInfo(
        title="Sample",
        module="sample",
        folder=str(Path(__file__).with_name("recordings")),
        suffixes=(".npz",),
        actions=("jumping", "climbing"),
        protocols={"all": "every window whose targets lie in the last quarter of a clip"},
        credit="The data used in this project was obtained from mocap.cs.cmu.edu. "
        "The database was created with funding from NSF EIA-0196217.",
        caveat="One minute of one person's motion: these results show the pipeline and rank no models.",
    ),
    "h36m": DatasetInfo(
        title="Human3.6M",
        module="h36m",
        folder="data/h36m",
        suffixes=(".cdf", ".h5", ".npz", ".txt", *ARCHIVES),
        actions=H36M_ACTIONS,
        protocols={
            "windows256": "the customary 256 windows per action of subject 5",
            "windows8": "the older 8 windows per action of subject 5",
            "all": "every window of subject 5",
        },
        credit="Ionescu, Papava, Olaru and Sminchisescu, Human3.6M, IEEE TPAMI 36(7), 2014.",
        obtain="request 'Poses / D3 Positions' at vision.imar.ro/human3.6m and put the archives there",
    ),
}


def dataset_info(name: str) -> DatasetInfo:
    require_known("dataset", name, DATASETS)
    return DATASETS[name]
