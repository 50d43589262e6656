"""The papers' printed values, and what is known about where they differ from ours."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).with_name("published")


def read_published(table: str) -> pd.DataFrame:
    """As printed, by model and action. An empty cell was a dash."""
    return pd.read_csv(FOLDER / f"{table}.csv", dtype=str, keep_default_na=False, index_col=["model", "action"])


def read_list(name: str) -> pd.DataFrame:
    """ "tables" has each table's protocol, and "errata" the printed values that their own paper contradicts."""
    return pd.read_csv(FOLDER / f"{name}.csv", dtype=str, keep_default_na=False)


@dataclass(frozen=True)
class Cause:
    """`tables` and `models` are regular expressions. Without them it is background, and explains no verdict."""

    name: str
    evidence: str
    text: str
    tables: str = "$^"
    models: str = "$^"
    comparable: bool = True


CAUSES = [
    Cause(
        "MotionMixer's budget and input",
        "read in the released code; its share of the difference is inferred",
        "The attack code perturbs MotionMixer's displacements, with a budget scaled by their own range, which in mm is "
        "far smaller than the other models'. Its last displacement also reaches into the first target frame. "
        "Here every model gets the same budget on positions, and none sees a target.",
        "attacks-.*",
        "motionmixer",
    ),
    Cause(
        "PGBIG's averaged stages",
        "read in the released code; its share of the difference is inferred",
        "The attack code averages the errors of all four stages, and takes the budget and Δs over 35 frames. That "
        "probably explains 121.6 mm at 1000 ms there, against 110.3 in the CIST-GCN paper. "
        "Here the last stage is scored.",
        "attacks-.*",
        "pgbig",
    ),
    Cause(
        "siMLPe's two releases",
        "measured",
        "The attack paper used the weights of 2023, which their authors replaced with better ones in April 2024. "
        "Both have a row here.",
        "attacks-[134]",
        "simlpe",
    ),
    Cause(
        "18 against 22 joints",
        "read in the released code and logs; the factor is exact",
        "On AMASS and 3DPW four of the 22 joints never move, so scoring them lowers the error by the factor 18/22. "
        "Table 4a's HRI row equals HRI's own log over 18 joints, while the released pipeline scores 22. "
        "We infer the same "
        "for MMA, and compare these two rows over 18 joints. Both papers also score Human3.6M over 32 joints, not 22.",
    ),
    Cause(
        "Selection on the test subject",
        "read in the released code; its effect is not measured",
        "The CIST-GCN code chooses its checkpoint on validation and test data together, and PGBIG's on test data. "
        "Here only validation data is used, so weights trained here may read slightly worse.",
    ),
    Cause(
        "ExPI's shifted columns",
        "inferred from the printed values",
        "In Table 3 the rows of M16 and M32 appear to list the unseen actions in another order than the "
        "baselines' rows. "
        "Only the average is compared.",
    ),
    Cause(
        "A misprint",
        "measured",
        "The attack paper prints 16.4 mm for STS-GCN on smoking at 160 ms. The published weights give 24.3, which also "
        "agrees with the paper's own average. That cell, and the mean that holds it, are shown but not judged.",
    ),
    Cause(
        "GAGCN's running mean",
        "stated in the paper",
        "GAGCN's row averages the error over all frames up to the horizon.",
        "cist-4a.*",
        "gagcn",
        comparable=False,
    ),
    Cause(
        "The papers' two STS-GCNs",
        "seen in the printed values; the cause is not known",
        "The papers disagree on STS-GCN: 11.4 against 17.7 mm at 80 ms on Human3.6M, "
        "and on AMASS 68.7 at 1000 ms against "
        "a mean of 109.6 over all frames. One set of weights cannot match both.",
    ),
]
