"""Tables from made-up records, against values worked out by hand."""

import shutil
import subprocess
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch

from poseproof.measuring import Page
from poseproof.records import join_pages, read_records, write_page
from poseproof.report.layout import as_csv, number
from poseproof.report.results import Results
from poseproof.report.summary import summarise
from poseproof.report.templating import escape, render
from poseproof.report.uncertainty import resampled_means
from poseproof.robustness.conditions import CLEAN, Condition
from poseproof.stages import summarise as summarise_stage

FGSM = Condition("fgsm", 0.01)
AWKWARD = "=a_b & 5% #1 <i>\\input{x} é ü ß ő 中"


def records(path, windows, model, errors, conditions=(CLEAN,), **more):
    """`errors` has one value for each condition and window. An attack moved frame t of window w by t + w."""
    errors = torch.tensor(errors)[:, :, None, None].expand(-1, -1, 25, 1)
    trace = (torch.arange(3.0)[:, None] + torch.arange(10))[:, :, None] * torch.tensor([1, 0.5])
    pages = [
        Page(windows[rows], conditions, errors[:, rows], errors[:, rows, 0] / 100, {FGSM.label: trace[rows]})
        for rows in ([0, 1], [2])
    ]
    facts = {"dataset": "sample", "model": model, "weights": "published", "protocol": "all", "data": "007"}
    facts |= {"family": "clean" if len(conditions) == 1 else "attacks", "scorings": ["joints31"], "omitted": []}
    files = [path.with_suffix(f".{i}") for i in range(len(pages))]
    for file, page in zip(files, pages, strict=True):
        write_page(file, page)
    join_pages(path, files, facts | {"conditions": [asdict(condition) for condition in conditions]} | more)
    return str(path)


@pytest.fixture
def windows(sample):
    """One window of jumping and two of climbing."""
    return sample[[0, -2, -1]]


def results_of(folder, *files):
    summarise_stage.run(folder / "summary.csv", folder / "provenance.json", files)
    return Results(folder, "sample", [0.01], files)


def test_the_average_weighs_actions_equally(tmp_path, windows):
    path = records(tmp_path / "a", windows, "stsgcn", [[10.0, 20, 40]])
    assert next(read_records(path)).first_target.tolist() == windows.first_targets.tolist()
    rows = summarise(path).query("horizon_ms == 400").set_index("action")
    assert rows.mpjpe_mm.to_dict() == {"jumping": 10, "climbing": 30, "all": 20}
    assert rows.windows.to_dict() == {"jumping": 1, "climbing": 2, "all": 3}


def test_the_best_is_bold_and_a_failure_shows(tmp_path, windows):
    first = records(tmp_path / "a", windows, "stsgcn", [[10.0, 20, 40]])
    second = records(tmp_path / "b", windows, "simlpe", [[9.0, np.inf, 1]])
    text = render("table.tex", table=results_of(tmp_path, first, second).make("actions"))
    assert "STS-GCN" + " & 10.0" * 6 + r" & \textbf{30.0}" * 6 + r" & \textbf{20.0}" * 6 in text
    assert "siMLPe" + r" & \textbf{9.0}" * 6 + " & failed" * 12 in text
    assert "failed (NaN or infinity) on up to 1 windows" in text


def test_attacks_are_set_against_the_clean_error_of_their_own_windows(tmp_path, windows):
    clean = records(tmp_path / "a", windows, "stsgcn", [[99.0, 99, 99]])
    attacked = records(tmp_path / "b", windows, "stsgcn", [[10.0, 20, 40], [20, 30, 50]], [CLEAN, FGSM])
    results = results_of(tmp_path, clean, attacked)
    (row,) = results.make("attacks").values.itertuples()
    assert (row.clean_mpjpe_mm, row.mpjpe_mm, row.rise_percent, row.shift_mm) == pytest.approx((20, 30, 50, 0.3))
    assert results.make("epsilon").axes[0].lines[0].get_xydata().tolist() == [[0.01, 30]]
    shift, hausdorff = (axes.lines[0].get_xydata().tolist() for axes in results.make("shifts").axes)
    assert shift == [[t - 10, t + 1] for t in range(10)]
    assert hausdorff == [[t - 10, (t + 1) / 2] for t in range(10)]


def test_spread_over_seeds_and_the_paired_difference(tmp_path, windows):
    files = [records(tmp_path / f"{s}", windows, "stsgcn", [[10.0 + s, 20 + s, 40 + s]], seed=s) for s in (0, 2, 4)]
    baseline = records(tmp_path / "z", windows, "zero-velocity", [[17.0, 27, 47]])
    row = results_of(tmp_path, *files, baseline).make("uncertainty").values.iloc[0]
    assert (row.mpjpe_mm, row.seeds, row.seed_deviation) == pytest.approx((22, 3, 2))
    assert (row.difference, row.difference_low, row.difference_high) == pytest.approx((-5, -5, -5))


def test_intervals_resample_blocks_and_not_windows():
    """Fifty identical windows in each block carry no more information than one."""
    levels = np.random.default_rng(1).normal(100, 10, 40)
    blocks = pd.DataFrame({"sum": 50 * levels, "count": 50}, pd.MultiIndex.from_product([["walk"], range(40)]))
    assert resampled_means(blocks).std() == pytest.approx(levels.std() / np.sqrt(40), rel=0.06)


def test_names_stay_text(tmp_path, windows):
    glitch = Condition("glitch", variant=AWKWARD)
    clean = records(tmp_path / "a", windows, "stsgcn", [[1.0, 1, 1]])
    table = results_of(
        tmp_path, clean, records(tmp_path / "b", windows, "stsgcn", [[1.0] * 3] * 2, [CLEAN, glitch])
    ).make("glitches")
    assert "=a_b &amp; 5% #1 &lt;i&gt;" in render("table.html", table=table)
    assert f",'{AWKWARD}," in as_csv(table.values)
    assert escape(AWKWARD) == (
        r"=a\_b \& 5\% \#1 \textless{}i\textgreater{}\textbackslash{}input\{x\} \'{e} \"{u} {\ss} \H{o} (U+4E2D)"
    )
    if shutil.which("pdflatex"):
        head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        (tmp_path / "t.tex").write_text(head + render("table.tex", table=table) + r"\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)


def test_numbers():
    assert [number(x, "+.1f") for x in (-0.01, 1.26, np.nan, np.inf, 3e9)] == ["0.0", "+1.3", "", "failed", "3e+09"]
