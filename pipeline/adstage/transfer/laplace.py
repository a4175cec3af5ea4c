"""Bayesian multinomial logistic regression, by Laplace's approximation."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.special import log_softmax

from adstage.transfer.arrays import Floats, Integers

# A Newton step that gains less log density than this is the last.
CONVERGED = 1e-3


@dataclass(frozen=True)
class Posterior:
    mode: Floats
    """(contrasts, columns)"""
    log_evidence: float


def fit_logistic(design: Floats, y: Integers, contrasts: Floats, offsets: Floats) -> Posterior:
    """Class scores are `offsets + design @ coefficients.T @ contrasts`.

    Every coefficient's prior is the unit normal; scale the design for any other.
    """
    n_contrasts, n_columns = len(contrasts), design.shape[1]
    truth = np.eye(contrasts.shape[1])[y]

    def evaluate(mode: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(offsets + design @ mode.T @ contrasts, axis=1)
        return fitted[np.arange(len(y)), y].sum() - (mode**2).sum() / 2, np.exp(fitted)

    mode = np.zeros((n_contrasts, n_columns))
    height, probabilities = evaluate(mode)
    for _ in range(100):
        means = probabilities @ contrasts.T
        hessian = np.zeros((n_contrasts, n_columns, n_contrasts, n_columns))
        # Cholesky reads only the lower triangle.
        for a in range(n_contrasts):
            for b in range(a + 1):
                weights = probabilities @ (contrasts[a] * contrasts[b]) - means[:, a] * means[:, b]
                hessian[a, :, b] = (design.T * weights) @ design
        square = hessian.reshape(mode.size, mode.size) + np.eye(mode.size)
        root = cholesky(square, lower=True, check_finite=False)
        slope = contrasts @ (truth - probabilities).T @ design - mode
        step = cho_solve((root, True), slope.ravel(), check_finite=False).reshape(mode.shape)
        gain = (slope * step).sum() / 2
        while (trial := evaluate(mode + step))[0] < height - 1e-9:
            step = step / 2
        mode, (height, probabilities) = mode + step, trial
        if gain < CONVERGED:
            break
    return Posterior(mode, height - np.log(np.diag(root)).sum())
