"""The candidate deviations: a square grid on two features, or on a plane through many."""

from dataclasses import dataclass

import numpy as np

from adstage.transfer.arrays import Floats
from adstage.transfer.cohorts import Cohorts

# Eleven steps to either axis, out to one standard deviation each way.
STEPS, REACH = 11, 1.0


@dataclass(frozen=True)
class Plane:
    projection: Floats
    """(features, axes): from standard scores to coordinates of unit spread."""
    directions: Floats
    """(axes, features): the change in standard scores that moves each coordinate by one."""


def grid(n_axes: int) -> Floats:
    """121 points, the nearest to the origin first, so that a tie goes to the smaller move."""
    steps = np.arange(STEPS ** (3 - n_axes)) - STEPS ** (3 - n_axes) // 2
    points = np.stack(np.meshgrid(*[steps] * n_axes, indexing="ij"), axis=-1).reshape(-1, n_axes)
    nearest_first: Floats = points[np.argsort((points**2).sum(axis=1), kind="stable")]
    return nearest_first * REACH / int(steps.max())


def discriminant_plane(source: Cohorts) -> Plane:
    """The two directions that best separate the source's classes, then those that vary most."""
    X = source.X - source.X.mean(axis=0)
    covariance = X.T @ X / len(X)
    means = (source.class_means - source.X.mean(axis=0))[source.counts > 0]
    # The ridge matches that of the machines, whose kernel is a mean over features.
    ridge = np.eye(X.shape[1]) * max(X.shape[1] / len(X), 0.01) * 4
    discriminants = np.linalg.solve(covariance + ridge, means.T)
    leading = np.linalg.eigh(means @ discriminants)[1][:, :0:-1]
    candidates = np.hstack([discriminants @ leading, np.linalg.eigh(covariance)[1][:, ::-1]])

    axes: list[Floats] = []
    for candidate in candidates.T:
        size = candidate @ candidate
        for axis in axes:
            candidate = candidate - axis * (axis @ covariance @ candidate)
        variance = candidate @ covariance @ candidate
        if len(axes) < 2 and variance > 1e-8 * size + 1e-20:
            # An eigenvector's sign is arbitrary.
            axes.append(candidate * np.sign(candidate[np.abs(candidate).argmax()]) / variance**0.5)
    projection = np.array(axes or [np.zeros(X.shape[1])]).T
    return Plane(projection, projection.T @ covariance)
