"""Bayesian multinomial logistic regression, by Laplace's approximation."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import log_softmax

from adstage.transfer.arrays import Floats, Integers


@dataclass(frozen=True)
class Posterior:
    mode: Floats
    """(contrasts, columns)"""
    log_evidence: float
    precision_root: Floats
    """The lower Cholesky factor of the flattened coefficients' precision."""

    def score_variance(self, design: Floats) -> float:
        """The posterior variance of a contrast's score, averaged over contrasts and rows."""
        inverse = solve_triangular(self.precision_root, np.eye(self.mode.size), lower=True)
        blocks = np.split(inverse, len(self.mode), axis=1)
        return float(
            np.mean([((block.T @ block) * (design.T @ design)).sum() for block in blocks])
            / len(design)
        )


def fit_logistic(
    design: Floats,
    y: Integers,
    contrasts: Floats,
    offsets: Floats,
    prior_mean: Floats,
    prior_sd: Floats,
    start: Floats | None = None,
) -> Posterior:
    """Class scores are `offsets + design @ coefficients.T @ contrasts`; priors are Gaussian."""
    n_contrasts, n_columns = prior_mean.shape
    truth, precision = np.eye(contrasts.shape[1])[y], prior_sd**-2.0

    def evaluate(mode: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(offsets + design @ mode.T @ contrasts, axis=1)
        penalty = (precision * (mode - prior_mean) ** 2).sum() / 2
        return fitted[np.arange(len(y)), y].sum() - penalty, np.exp(fitted)

    mode = prior_mean if start is None else start
    height, probabilities = evaluate(mode)
    for _ in range(100):
        means = probabilities @ contrasts.T
        hessian = np.zeros((n_contrasts, n_columns, n_contrasts, n_columns))
        for a in range(n_contrasts):
            for b in range(a + 1):
                weights = probabilities @ (contrasts[a] * contrasts[b]) - means[:, a] * means[:, b]
                hessian[a, :, b] = (design.T * weights) @ design
        square = hessian.reshape(mode.size, mode.size) + np.diag(precision.ravel())
        root = cholesky(square, lower=True, check_finite=False)
        slope = contrasts @ (truth - probabilities).T @ design - precision * (mode - prior_mean)
        step = cho_solve((root, True), slope.ravel(), check_finite=False).reshape(mode.shape)
        gain = (slope * step).sum() / 2
        while (trial := evaluate(mode + step))[0] < height - 1e-9:
            step = step / 2
        mode, (height, probabilities) = mode + step, trial
        if gain < 1e-2:
            break
    return Posterior(mode, height - np.log(np.diag(root)).sum() - np.log(prior_sd).sum(), root)
