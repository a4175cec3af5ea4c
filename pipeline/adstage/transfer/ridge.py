"""Ridge logistic regression that chooses its own penalty."""

import numpy as np
from scipy.linalg import helmert

from adstage.transfer.cohorts import Cohorts, Scaling
from adstage.transfer.laplace import fit_logistic
from adstage.transfer.predictors import Linear, softmax

# Prior spreads of a class score across people, from next to no signal to full separation.
WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
INTERCEPT_SD = 3.0
# Wider priors are not tried once the log evidence has fallen this far from its best.
HOPELESS = 3.0


def ridge_logistic(rows: Cohorts) -> Linear:
    """The mean of the fits under each prior width, weighted by their evidence."""
    scaling = Scaling.of(rows.X)
    left, sizes, axes = np.linalg.svd(scaling(rows.X), full_matrices=False)
    design = np.column_stack([np.ones(len(rows)), left * sizes])
    contrasts, n_varying = helmert(rows.n_classes), max(np.isfinite(scaling.spread).sum(), 1)
    modes, log_evidence = [], []
    for width in WIDTHS:
        prior_sd = np.append(INTERCEPT_SD, np.full(len(sizes), width / np.sqrt(n_varying)))
        fit = fit_logistic(design * prior_sd, rows.y, contrasts, np.zeros(rows.n_classes))
        modes.append(fit.mode * prior_sd)
        log_evidence.append(fit.log_evidence)
        if fit.log_evidence < max(log_evidence) - HOPELESS:
            break
    mean = contrasts.T @ np.tensordot(softmax(np.array(log_evidence)), modes, 1)
    return scaling.linear(mean[:, 1:] @ axes, mean[:, 0])
