from dataclasses import asdict

import numpy as np
import pytest
import torch

from poseproof.measuring import Page
from poseproof.records import read_records, write_records
from poseproof.report.figures import epsilon_figure
from poseproof.report.latex import escape, render
from poseproof.report.summary import read_summary, summarise
from poseproof.report.tables import action_table, attack_table
from poseproof.robustness.conditions import CLEAN, Condition
from poseproof.stages import summarise as summarise_stage

FGSM = Condition("fgsm", 0.01)


def records(path, windows, model, errors, conditions=(CLEAN,)):
    """`errors` has one value for each condition and window."""
    errors = torch.tensor(errors)[:, :, None, None].expand(-1, -1, 25, 1)
    pages = [Page(windows[rows], conditions, errors[:, rows], errors[:, rows, 0] / 100) for rows in ([0, 1], [2])]
    facts = {"dataset": "sample", "model": model, "weights": "published", "protocol": "all", "data": "007"}
    facts |= {"family": "clean" if len(conditions) == 1 else "attacks", "scorings": ["joints31"], "omitted": []}
    write_records(path, pages, facts | {"conditions": [asdict(condition) for condition in conditions]})
    return str(path)


@pytest.fixture
def windows(sample):
    """One window of jumping and two of climbing."""
    return sample[[0, -2, -1]]


def summary_of(folder, *files):
    summarise_stage.run(folder / "summary.csv", folder / "provenance.json", files)
    return read_summary(folder / "summary.csv", "sample")


def test_the_average_weighs_actions_equally(tmp_path, windows):
    path = records(tmp_path / "a", windows, "stsgcn", [[10.0, 20, 40]])
    assert next(read_records(path)).first_target.tolist() == windows.first_targets.tolist()
    rows = summarise(path).query("horizon_ms == 400").set_index("action")
    assert rows.mpjpe_mm.to_dict() == {"jumping": 10, "climbing": 30, "all": 20}
    assert rows.windows.to_dict() == {"jumping": 1, "climbing": 2, "all": 3}


def test_the_best_is_bold_and_a_failure_shows(tmp_path, windows):
    first = records(tmp_path / "a", windows, "stsgcn", [[10.0, 20, 40]])
    second = records(tmp_path / "b", windows, "simlpe", [[9.0, np.inf, 1]])
    text = render("table.tex", table=action_table(summary_of(tmp_path, first, second)))
    assert "STS-GCN" + " & 10.0" * 6 + r" & \textbf{30.0}" * 6 + r" & \textbf{20.0}" * 6 in text
    assert "siMLPe" + r" & \textbf{9.0}" * 6 + " & failed" * 12 in text
    assert "failed (NaN or infinity) on up to 1 windows" in text


def test_attacks_are_set_against_the_clean_error_of_their_own_windows(tmp_path, windows):
    clean = records(tmp_path / "a", windows, "stsgcn", [[99.0, 99, 99]])
    attacked = records(tmp_path / "b", windows, "stsgcn", [[10.0, 20, 40], [20, 30, 50]], [CLEAN, FGSM])
    summary = summary_of(tmp_path, clean, attacked)
    (row,) = attack_table(summary, [0.01]).values.itertuples()
    assert (row.clean_mpjpe_mm, row.mpjpe_mm, row.rise_percent, row.shift_mm) == pytest.approx((20, 30, 50, 0.3))
    assert epsilon_figure(summary).axes[0].lines[0].get_xydata().tolist() == [[0.01, 30]]


def test_text_stays_text():
    assert escape(r"a_b & 5% #1 <\input{x}") == r"a\_b \& 5\% \#1 \textless{}\textbackslash{}input\{x\}"
