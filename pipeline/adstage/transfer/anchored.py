"""Bayesian logistic regression on the target, with priors anchored at the source's model."""

from typing import ClassVar

import numpy as np
from scipy.linalg import helmert

from adstage.transfer.cohorts import Cohorts, Scaling, aligned
from adstage.transfer.estimator import TransferClassifier
from adstage.transfer.laplace import fit_logistic
from adstage.transfer.predictors import Linear, softmax
from adstage.transfer.ridge import ridge_logistic


class AnchoredLogisticClassifier(TransferClassifier):
    """Borrows from the source as far as the target's own rows bear it out."""

    _parameter_constraints: ClassVar = {}

    def _learn(self, cohorts: Cohorts) -> Linear:
        if cohorts.is_target.all() or np.count_nonzero(cohorts.target.counts) < 2:
            model = ridge_logistic(aligned(cohorts.on_shared()))
            self.coef_, self.source_trust_ = model.weights, float(not cohorts.is_target.all())
            return model
        rows = aligned(cohorts)
        anchor = ridge_logistic(rows.on_shared().source)
        scaling, target = Scaling.of(rows.X), rows.target
        contrasts = helmert(rows.n_classes)
        design = np.column_stack([np.ones(len(target)), scaling(target.X)])
        slopes = anchor.weights * np.where(np.isfinite(scaling.spread), scaling.spread, 0)
        mean = contrasts @ np.column_stack([np.zeros(rows.n_classes), slopes])
        fits = []
        for trust in (1, 0):
            for width in (0.3, 1.0, 3.0):
                sd = np.full(mean.shape, width / np.sqrt(design.shape[1]))
                sd[:, 0] = 2
                fits.append(
                    fit_logistic(design, target.y, contrasts, np.zeros(1), trust * mean, sd)
                )
        shares = softmax(np.array([fit.log_evidence for fit in fits]))
        mode = contrasts.T @ np.tensordot(shares, [fit.mode for fit in fits], 1)
        model = scaling.linear(mode[:, 1:], mode[:, 0])
        self.coef_, self.source_trust_ = model.weights, float(shares[:3].sum())
        return model
