"""Ridge logistic regression that chooses its own penalty."""

import numpy as np
from scipy.linalg import helmert

from adstage.transfer.cohorts import Cohorts, Scaling
from adstage.transfer.laplace import fit_logistic
from adstage.transfer.predictors import Linear, softmax

# Prior spreads of a class score across people, from next to no signal to full separation.
WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
INTERCEPT_SD = 3.0


def ridge_logistic(rows: Cohorts) -> Linear:
    scaling = Scaling.of(rows.X)
    left, sizes, axes = np.linalg.svd(scaling(rows.X), full_matrices=False)
    design = np.column_stack([np.ones(len(rows)), left * sizes])
    contrasts = helmert(rows.n_classes)
    zero = np.zeros((len(contrasts), design.shape[1]))
    fits, start = [], None
    for width in WIDTHS:
        sd = np.full(zero.shape, width / np.sqrt(max(np.isfinite(scaling.spread).sum(), 1)))
        sd[:, 0] = INTERCEPT_SD
        fits.append(fit_logistic(design, rows.y, contrasts, np.zeros(1), zero, sd, start))
        start = fits[-1].mode
        if fits[-1].log_evidence < max(fit.log_evidence for fit in fits) - 3:
            break
    shares = softmax(np.array([fit.log_evidence for fit in fits]))
    mean = contrasts.T @ np.tensordot(shares, [fit.mode for fit in fits], 1)
    return scaling.linear(mean[:, 1:] @ axes, mean[:, 0])
