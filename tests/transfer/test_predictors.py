"""The saved form is permanent, so these answers are worked by hand from literal data."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

from adstage.transfer.predictors import from_data, to_data


def line(slope):
    return {"kind": "linear", "weights": [[0.0], [slope]], "intercepts": [0.0, 0.0]}


CLIPPED = {**line(1.0), "kind": "clipped_linear", "lowest": [0.0], "highest": [1.5]}
TREES = {
    "kind": "trees",
    "n_features": 1,
    "classes": [1],
    "features": [[0, 0, 0]],
    "thresholds": [[1.0, 0.0, 2.0]],
    "leaves": [[1.0, 2.0, 3.0, 4.0]],
    "intercepts": [0.0, 0.5],
}
RADIAL = {
    "kind": "radial",
    "scale": [2.0],
    "rows": [[3.0]],
    "shifts": [[-1.0]],
    "weights": [[[0.0], [2.0]]],
    "intercepts": [0.0, 0.0],
}
MIXTURE = {"kind": "mixture", "members": [line(0.0), line(1.0)], "shares": [0.25, 0.75]}
PAIRWISE = {"kind": "pairwise", "members": [line(1.0), line(2.0), line(1.0)]}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (line(1.0), expit(2)),
        (CLIPPED, expit(1.5)),
        (TREES, expit(3.5)),
        (RADIAL, expit(2 / np.e)),
        (MIXTURE, 0.125 + 0.75 * expit(2)),
        (PAIRWISE, np.exp(2) / np.exp([0, 2, 4]).sum()),
    ],
)
def test_each_kind_means_what_it_says(data, expected):
    predictor = from_data(data)
    assert predictor.predict_proba(np.array([[2.0]]))[0, 1] == pytest.approx(expected)
    assert to_data(predictor) == data
    with pytest.raises(ValueError, match="1 features"):
        predictor.predict_proba(np.zeros((1, 2)))
    with pytest.raises(ValueError, match="NaN"):
        predictor.predict_proba(np.array([[np.nan]]))


@pytest.mark.parametrize(
    "data",
    [
        [],
        {"kind": "forest"},
        {"kind": "linear"},
        {**line(1.0), "note": 1},
        line(float("nan")),
        line("1"),
        line(None),
        {**line(1.0), "intercepts": [0.0]},
        {**line(1.0), "weights": [[0.0], [1.0, 2.0]]},
        {**CLIPPED, "lowest": [2.0]},
        {**TREES, "features": [[0, 1, 0]]},
        {**TREES, "classes": [-1]},
        {**TREES, "classes": [0.5]},
        {**TREES, "leaves": [[1.0, 2.0]]},
        {**RADIAL, "scale": [0.0]},
        {**MIXTURE, "shares": [0.5, 0.75]},
        {**MIXTURE, "members": [line(1.0), PAIRWISE]},
        {**PAIRWISE, "members": [line(1.0)] * 2},
        {**PAIRWISE, "members": 3},
    ],
)
def test_damaged_data_is_refused(data):
    with pytest.raises(ValueError):
        from_data(data)


def test_predicting_needs_no_learning_library():
    code = "import sys, adstage.transfer.predictors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "lightgbm", "scipy"} & set(loaded)
