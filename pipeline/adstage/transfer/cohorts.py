"""Labelled rows from a target and its sources, and how a source is moved onto the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtr, polygamma

from adstage.transfer.arrays import Floats, Integers, Mask
from adstage.transfer.predictors import Linear

# Spreads below this fraction of a column's size are rounding, not variation.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Cohorts:
    X: Floats
    y: Integers
    """Each row's position in `classes_`."""
    domain: Integers
    """Negative in the target; one other value per source."""
    n_classes: int

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_target(self) -> Mask:
        return self.domain < 0

    @property
    def target(self) -> "Cohorts":
        return self.take(self.is_target)

    @property
    def source(self) -> "Cohorts":
        return self.take(~self.is_target)

    @property
    def shared(self) -> Mask:
        """The columns that every cohort has."""
        return np.asarray(~np.isnan(self.X).any(axis=0))

    @property
    def counts(self) -> Integers:
        return np.bincount(self.y, minlength=self.n_classes)

    @property
    def one_hot(self) -> Floats:
        return np.eye(self.n_classes)[self.y]

    @property
    def class_means(self) -> Floats:
        """One row per class; zero for a class without rows."""
        return self.one_hot.T @ self.X / np.maximum(self.counts, 1)[:, None]

    @property
    def residuals(self) -> Floats:
        """Each row less the mean of its class."""
        return self.X - self.class_means[self.y]

    def take(self, rows: Mask | Integers) -> "Cohorts":
        return Cohorts(self.X[rows], self.y[rows], self.domain[rows], self.n_classes)

    def each_source(self) -> Iterator[Mask]:
        for source in np.unique(self.domain[~self.is_target]):
            yield self.domain == source

    def on_shared(self) -> "Cohorts":
        """The same rows with the unshared columns set to zero, where no model can use them."""
        return replace(self, X=np.where(self.shared, self.X, 0.0))

    def dealt(self) -> Integers:
        """A seeded order of the rows, every start of which holds the classes in proportion."""
        place = np.empty(len(self))
        random = np.random.default_rng(0)
        shuffled = random.permutation(len(self))
        for label, count in enumerate(self.counts):
            place[shuffled[self.y[shuffled] == label]] = np.arange(count) / max(count, 1)
        return shuffled[np.argsort(place[shuffled], kind="stable")]

    def at_most(self, n_source: int, n_target: int) -> "Cohorts":
        """A seeded sample, stratified by class, of whichever side is over its limit."""
        kept = [
            np.flatnonzero(side)[self.take(side).dealt()[:limit]]
            for side, limit in ((~self.is_target, n_source), (self.is_target, n_target))
        ]
        return self.take(np.sort(np.concatenate(kept)))

    def folds(self, n_folds: int) -> Integers:
        """Each row's fold: seeded, and stratified by class."""
        order = self.dealt()
        order = order[np.argsort(self.y[order], kind="stable")]
        return np.argsort(order) % n_folds


@dataclass(frozen=True)
class Scaling:
    """Standard scores. A constant column has an infinite spread, and so scores zero."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Floats) -> "Scaling":
        centre, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        return cls(centre, np.where(spread > ROUNDING * np.abs(centre), spread, np.inf))

    def __call__(self, X: Floats) -> Floats:
        return (X - self.centre) / self.spread

    def linear(self, weights: Floats, intercepts: Floats) -> Linear:
        """A model of standard scores, restated in the features' own units."""
        weights = weights / self.spread
        return Linear(weights, intercepts - weights @ self.centre)


def aligned(cohorts: Cohorts) -> Cohorts:
    """Give each source the target's centre and spread, whatever their mixes of classes.

    The centre is the mean of the class means, over the classes that both have. Two-valued
    columns are codes, such as sex, which mean the same everywhere and stay as they are.
    """
    X, target = cohorts.X.copy(), cohorts.target
    lowest, highest = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
    measured = ((lowest < X) & (highest > X)).any(axis=0)
    for rows in cohorts.each_source():
        source = cohorts.take(rows)
        common = (source.counts > 0) & (target.counts > 0)
        if common.any():
            start, end = (side.class_means[common].mean(axis=0) for side in (source, target))
            moved = (source.X - start) * _spread_ratio(source, target) + end
            X[rows] = np.where(measured, moved, source.X)
    return replace(cohorts, X=X)


def _spread_ratio(source: Cohorts, target: Cohorts) -> Floats:
    """The target's within-class spread over the source's, shrunk to 1 as far as it is noise."""
    sides = (target, source)
    freedom = [len(side) - int(np.count_nonzero(side.counts)) for side in sides]
    ratio = np.ones(source.X.shape[1])
    if min(freedom) < 2:
        return ratio
    spreads = np.sqrt(
        [(s.residuals**2).sum(axis=0) / n for s, n in zip(sides, freedom, strict=True)]
    )
    known = np.asarray((spreads > ROUNDING * np.abs([s.X.mean(axis=0) for s in sides])).all(axis=0))
    found = spreads[0, known] / spreads[1, known]
    # A log ratio's variance: twice the Gaussian value, for the tails of real measures.
    noise, squares = polygamma(1, np.divide(freedom, 2)).sum() / 2, np.log(found) ** 2
    # Beyond three standard errors, and beyond chance however few the rows, is a change of unit.
    chance = 0.5 - np.abs(fdtr(*freedom, found**2) - 0.5)
    plain = (squares > 9 * noise) & (chance < 1e-4)
    # The other columns share one empirical Bayes factor.
    total = np.minimum(squares[~plain], 9 * noise).mean() if not plain.all() else noise
    ratio[known] = found ** np.where(plain, 1, 1 - noise / max(total, noise))
    return ratio
