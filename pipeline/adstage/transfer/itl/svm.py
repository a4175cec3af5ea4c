"""Two-class support vector machines that are quick to refit after a small change."""

import warnings
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from adstage.transfer.arrays import Floats, Integers, Mask
from adstage.transfer.cohorts import Cohorts

# libsvm's default, 1e-3, can leave a row near the boundary on either side.
TOLERANCE = 1e-5
# A solve takes hundreds of steps, or a few thousand. Where the optimum is flat (features without
# signal) it can take millions, and be no better for them.
MOST_STEPS = 20_000
# Rows nearest the margin that a refit starts with; it adds others as it needs them.
WORKING_ROWS = 48


@dataclass(frozen=True)
class Kernel:
    """x·z if `gamma` is None, else exp(-gamma |x - z|²)."""

    gamma: float | None

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        products = rows @ others.T
        if self.gamma is None:
            return products
        distances = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * products
        values: Floats = np.exp(-self.gamma * distances)
        return values


@dataclass(frozen=True)
class Machine:
    dual: Floats
    """Each row's signed coefficient."""
    bias: float
    margins: Floats
    """Each row's decision value times its sign: below 0 it is wrong, above 1 it has no say."""


class Duel:
    """The problem of telling two classes apart, for any deviation of the source rows."""

    def __init__(self, rows: Cohorts, pair: tuple[int, int], kernel: Kernel, C: float) -> None:
        inside = np.flatnonzero(np.isin(rows.y, pair))
        self.pair, self.kernel = pair, kernel
        self.index: Integers = inside[np.argsort(rows.is_target[inside], kind="stable")]
        """Positions in `rows`, the source's first."""
        self.n_source = int((~rows.is_target[inside]).sum())
        self.X = rows.X[self.index]
        self.signs: Floats = np.where(rows.y[self.index] == pair[1], 1.0, -1.0)
        # The paper balanced its classes by dropping rows; equal total costs drop none.
        counts = rows.counts
        self.costs: Floats = C * len(rows) / np.count_nonzero(counts) / counts[rows.y[self.index]]
        self.gram = kernel(self.X, self.X)
        self.work = 0.0
        """Effort so far, in small solves: a count, so that it is the same on every run."""

    def deviate(self, deviation: Floats) -> None:
        """Move the source. Moving the target back instead is the same, and changes less."""
        split = self.n_source
        moved = np.vstack([self.X[:split], self.X[split:] - deviation])
        self.gram[split:] = self.kernel(moved[split:], moved)
        self.gram[:split, split:] = self.gram[split:, :split].T

    def fit(self, near: Machine | None = None, without: int | None = None) -> Machine:
        """The exact solution, found sooner if a similar one is given.

        Rows well outside the margin are dropped, and each class's rows well inside it, where
        the hinge loss is linear, are merged into their centroid. That changes nothing as long
        as they stay on their sides; those that do not are restored and it is solved again.
        """
        used = np.ones(len(self.signs), dtype=bool)
        if without is not None:
            used[without] = False
        if near is None:
            return self._solve(used, np.zeros_like(used))
        gaps = np.abs(near.margins - 1)
        working, inside = gaps < 100 * TOLERANCE, near.margins < 1
        size = WORKING_ROWS + 2 * int(working.sum())
        for sign in (-1, 1):
            side = np.flatnonzero(self.signs == sign)
            working[side[np.argsort(gaps[side], kind="stable")[: size // 2]]] = True
        while True:
            machine = self._solve(used & working, used & inside & ~working)
            crossed = used & ~working & (inside != (machine.margins < 1))
            if not crossed.any():
                return machine
            working |= crossed

    def _solve(self, single: Mask, merged: Mask) -> Machine:
        alone = np.flatnonzero(single)
        groups = np.array([self.costs * (merged & (self.signs == sign)) for sign in (-1, 1)])
        totals = groups.sum(axis=1)
        filled = totals > 0
        groups = groups[filled] / totals[filled, None]
        to_all = np.vstack([self.gram[alone], *(group @ self.gram for group in groups)])
        gram = np.hstack([to_all[:, alone], to_all @ groups.T])
        signs = np.append(self.signs[alone], np.array([-1.0, 1.0])[filled])
        costs = np.append(self.costs[alone], totals[filled])
        svm = SVC(kernel="precomputed", tol=TOLERANCE, max_iter=MOST_STEPS, random_state=0)
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            svm.fit(gram, signs, costs)
        self.work += 1 + len(signs) * (len(signs) + int(svm.n_iter_[0])) / 1e5
        reduced = np.zeros(len(signs))
        reduced[svm.support_] = svm.dual_coef_[0]
        dual = reduced[len(alone) :] @ groups
        dual[alone] = reduced[: len(alone)]
        bias = float(svm.intercept_[0])
        return Machine(dual, bias, self.signs * (reduced @ to_all + bias))


def duels(rows: Cohorts, kernel: Kernel, C: float) -> list[Duel]:
    """One duel for each two classes that have rows."""
    present = np.flatnonzero(rows.counts).tolist()
    return [Duel(rows, pair, kernel, C) for pair in combinations(present, 2)]


def fit_each(duel: Duel, deviations: Floats) -> list[Machine]:
    """A machine per deviation, each started from that of the nearest deviation before it."""
    machines: list[Machine] = []
    for done, deviation in enumerate(deviations):
        duel.deviate(deviation)
        distances = ((deviations[:done] - deviation) ** 2).sum(axis=1)
        machines.append(duel.fit(machines[distances.argmin()] if done else None))
    return machines
