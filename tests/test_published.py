"""The transcribed values against themselves, and the verdicts on made-up measurements."""

import json

import numpy as np
import pandas as pd
import pytest

from poseproof.constants import HORIZONS_MS
from poseproof.models.registry import MODELS
from poseproof.report.papers import read_list, read_published
from poseproof.report.reproduction import table_verdict
from poseproof.report.results import Results


def numbers(table):
    return read_published(table).replace("", np.nan).astype(float)


def test_each_average_is_the_mean_of_its_actions_or_an_erratum():
    off = []
    for table, digit in (("cist-1", 0.1), ("cist-2", 1), ("cist-3", 1), ("attacks-1", 0.1)):
        for model, rows in numbers(table).groupby("model", sort=False):
            printed, mean = rows.xs("all", level=1).iloc[0], rows.drop("all", level=1).mean()
            off += [
                (table, model, c, printed[c], round(mean[c] + 1e-9, 1))
                for c in rows
                if abs(printed[c] - mean[c]) > digit
            ]
    assert off == [(*row[:3], float(row[3]), float(row[4])) for row in read_list("errata").to_numpy().tolist()]


def test_table_4b_is_the_mean_of_five_horizons_of_table_1():
    means = numbers("cist-1").xs("all", level=1).drop(columns="560").mean(axis=1)
    printed = read_published("cist-4b").five_horizons.droplevel(1).astype(float)
    assert (printed - means).dropna().abs().tolist() == pytest.approx([0] * 8, abs=0.1)


@pytest.mark.parametrize("table", ["attacks-3", "attacks-4", "attacks-5", "attacks-6"])
def test_each_rise_follows_from_its_errors(table):
    values = numbers(table)
    for method in ("ifgsm", "mifgsm", "deepfool"):
        assert (100 * (values[method] / values.clean - 1) - values[f"{method}_rise"]).abs().max() < 1


def test_errors_grow_with_the_horizon_and_models_are_known():
    for table in read_list("tables").table:
        assert set(read_published(table).index.unique("model")) <= set(MODELS)
    for table in ("cist-4a-amass", "cist-4a-3dpw"):
        assert not (numbers(table).diff(axis=1) <= 0).any(axis=None)


def reproduction(folder, model, source, offset=0, weights="published", schedule="none", protocol="windows256"):
    """As if walking and smoking had been measured `offset` above the printed values, with the misprint corrected."""
    errors = (
        numbers("attacks-1").xs(source).loc[["walking", "smoking"]].rename(columns=int).replace(16.4, 24.3) + offset
    )
    errors.loc["all"] = errors.mean()
    rows = errors.reindex(columns=HORIZONS_MS, fill_value=1).melt(
        ignore_index=False, var_name="horizon_ms", value_name="mpjpe_mm"
    )
    labels = {"dataset": "h36m", "model": model, "weights": weights, "schedule": schedule, "protocol": protocol}
    fixed = {"condition": "clean", "method": "clean", "scoring": "joints32", "coverage": "partial", "windows": 512}
    empty = dict.fromkeys(["seed", "level", "clean_mpjpe_mm", "shift_mm"], np.nan) | {"failures": 0}
    rows.assign(**labels, **fixed, **empty, true_horizon_ms=rows.horizon_ms).to_csv(folder / "summary.csv")
    facts = labels | {"family": "clean", "every": 1, "omitted": ["eating"], "steps": 10}
    (folder / "provenance.json").write_text(json.dumps([facts]))
    return Results(folder, "h36m").make("reproduction").values


def test_averages_are_compared_over_the_same_actions(tmp_path):
    cells = reproduction(tmp_path, "stsgcn", "stsgcn").set_index(["table", "action", "column"]).sort_index()
    assert cells.published["Attacks Tables 1 and 2", "all", "400"] == "49.00"  # of 53.4 and 44.6
    assert cells.published["Attacks Tables 1 and 2", "smoking", "160"] == "16.4"
    assert cells.difference["CIST-GCN Table 1", "walking", "80"] == pytest.approx(18.0 - 12.0)
    assert cells.groupby("table").verdict.first().to_dict() == {
        "Attacks Tables 1 and 2": "reproduced",
        "CIST-GCN Table 1": "unexplained",
        "CIST-GCN Table 4b": "not comparable",
    }


@pytest.mark.parametrize(
    ("model", "changes", "verdict"),
    [
        ("hri", {"offset": 0.09}, "reproduced"),
        ("hri", {"offset": 0.25}, "unexplained"),
        ("pgbig", {"offset": -5}, "explained"),
        ("hri", {"offset": 0.2, "weights": "trained here", "schedule": "paper"}, "reproduced"),
        ("hri", {"offset": 2, "weights": "trained here", "schedule": "paper"}, "unexplained"),
        ("hri", {"offset": 2, "weights": "trained here", "schedule": "short (10 steps)"}, "not comparable"),
        ("hri", {"protocol": "all"}, "not comparable"),
    ],
)
def test_verdicts(tmp_path, model, changes, verdict):
    assert set(reproduction(tmp_path, model, model, **changes).query("table == 'Attacks Tables 1 and 2'").verdict) == {
        verdict
    }


def test_a_table_has_the_worst_verdict_of_its_comparable_rows():
    assert table_verdict(pd.Series(["reproduced", "not comparable", "unexplained", "explained"])) == "unexplained"
    assert table_verdict(pd.Series(["not comparable"])) == "not comparable"
