"""Cohorts with a known truth: ordered classes along one direction, in correlated noise."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Study:
    X: np.ndarray
    y: np.ndarray
    domain: np.ndarray
    X_new: np.ndarray
    y_new: np.ndarray

    @property
    def source(self):
        return self.domain >= 0

    def fit(self, model):
        return model.fit(self.X, self.y, sample_domain=self.domain)


def study(
    n_source=200, n_target=30, n_features=4, n_classes=2, *, effect=1.5, offset=0.0, seed=0
) -> Study:
    """Neighbouring classes lie `effect` apart in Mahalanobis distance; `offset` is in SDs."""
    random = np.random.default_rng(seed)
    loadings = random.normal(0.5, 0.5, size=(3, n_features))
    covariance = loadings.T @ loadings + np.eye(n_features)
    direction = random.normal(0.5, 1, size=n_features)
    direction *= effect / np.sqrt(direction @ np.linalg.solve(covariance, direction))
    root = np.linalg.cholesky(covariance)
    y = np.concatenate([np.arange(n) % n_classes for n in (n_source, n_target, 600)])
    X = random.normal(size=(len(y), n_features)) @ root.T + np.outer(y, direction)
    X[:n_source] += offset * np.sqrt(covariance.diagonal()) * np.sign(direction)
    X = (X + 10) * np.geomspace(0.1, 1000, n_features)
    n = n_source + n_target
    return Study(X[:n], y[:n], np.repeat([0, -1], [n_source, n_target]), X[n:], y[n:])
