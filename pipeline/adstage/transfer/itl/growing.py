"""Feature growing: source rows borrow the columns they lack from similar target rows."""

from dataclasses import replace

import numpy as np
from sklearn.neighbors import NearestNeighbors

from adstage.transfer.arrays import Floats, Integers
from adstage.transfer.cohorts import Cohorts

# The paper's N, which it does not give: enough for a graded count, few enough for 20 rows.
NEIGHBOURS = 5


def grow(
    rows: Cohorts, deviation: Floats, *, random_donors: bool, select: bool
) -> tuple[Cohorts, Integers]:
    """Fill the source's gaps, matching it as it lies after `deviation`; `rows` are standard scores.

    Returns the rows that are kept, not deviated, and their positions.
    """
    shared, source, target = rows.shared, rows.source, rows.target
    if shared.all():
        return rows, np.arange(len(rows))
    finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(target))).fit(target.X[:, shared])
    distances, neighbours = finder.kneighbors((source.X + deviation)[:, shared])
    donors = neighbours[:, 0]
    if random_donors:
        donors = np.random.default_rng(0).integers(len(target), size=len(source))
    X, positions = rows.X.copy(), np.flatnonzero(~rows.is_target)
    X[positions] = np.where(np.isnan(source.X), target.X[donors], source.X)

    kept = np.ones(len(rows), dtype=bool)
    if select:
        labels = target.y[neighbours]
        confidence = (labels == labels[:, :1]).sum(axis=1) * (labels[:, 0] == source.y)
        ranked = np.lexsort((distances[:, 0], -confidence))
        for label in range(rows.n_classes):
            in_class = ranked[source.y[ranked] == label]
            kept[positions[in_class[(len(in_class) + 1) // 2 :]]] = False
    return replace(rows, X=X).take(kept), np.flatnonzero(kept)
