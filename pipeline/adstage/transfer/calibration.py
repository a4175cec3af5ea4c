"""The one number that turns held-out scores into honest probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from adstage.transfer.arrays import Floats, Integers


def calibrating_slope(
    scores: Floats, y: Integers, expected: float, offsets: Floats | float = 0.0
) -> float:
    """The positive multiple of class scores that best predicts `y`.

    A log-normal prior about `expected` keeps it finite when a few rows are all predicted well.
    """

    def loss(log_ratio: float) -> float:
        fitted = log_softmax(offsets + expected * np.exp(log_ratio) * scores, axis=1)
        return float(log_ratio**2 / 2 - fitted[np.arange(len(y)), y].sum())

    return float(expected * np.exp(minimize_scalar(loss, bounds=(-6, 4), method="bounded").x))
