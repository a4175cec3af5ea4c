"""Ordinary gradient boosting, calibrated on held-out rows."""

from dataclasses import replace

import numpy as np

from adstage.transfer.calibration import calibrating_slope
from adstage.transfer.cohorts import Cohorts
from adstage.transfer.predictors import Trees, softmax
from adstage.transfer.trees import TreeGrower, scored_classes

ROUNDS, LEARNING_RATE, DEPTH = 60, 0.1, 3
# Each tree sees this many features: that decorrelates the trees, and pays for the folds.
FEATURES_PER_TREE = 20
FOLDS = 3


def calibrated_boosting(rows: Cohorts) -> Trees:
    model = _boost(rows)
    folds, held_out = rows.folds(FOLDS), np.zeros((len(rows), rows.n_classes))
    for fold in np.unique(folds) if len(rows) > 1 else ():
        part = _boost(rows.take(folds != fold))
        held_out[folds == fold] = part.scores(rows.X[folds == fold]) - part.intercepts
    slope = calibrating_slope(held_out, rows.y, 1.0, model.intercepts)
    return replace(model, leaves=slope * model.leaves)


def _boost(rows: Cohorts) -> Trees:
    """Newton boosting of the log loss."""
    n_varying = max(int(np.count_nonzero(np.ptp(rows.X, axis=0))), 1)
    fraction = min(FEATURES_PER_TREE / n_varying, 1.0)
    grower = TreeGrower(rows.X, DEPTH, 0.1, lambda_l2=1.0, feature_fraction=fraction)
    truth, scored = rows.one_hot, scored_classes(rows.n_classes)
    # Half a row more per class keeps a class without rows possible.
    start = np.log(rows.counts + 0.5)
    scores = np.tile(start, (len(rows), 1))
    for _ in range(ROUNDS):
        probabilities = softmax(scores)
        for label in scored:
            chance = probabilities[:, label]
            curvature = np.maximum(chance * (1 - chance), 1e-6)
            newton = (truth[:, label] - chance) / curvature
            scores[:, label] += LEARNING_RATE * grower.grow(newton, curvature)
    classes = np.tile(scored, ROUNDS)
    return grower.trees(classes, np.full(len(classes), LEARNING_RATE), start)
