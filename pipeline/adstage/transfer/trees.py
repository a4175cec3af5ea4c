"""Regression trees, grown by LightGBM and kept as arrays."""

from typing import Any

import lightgbm
import numpy as np

from adstage.transfer.arrays import Floats, Integers
from adstage.transfer.predictors import Trees

# Thresholds tried per feature. Fewer bins are quicker, and more found no better trees.
BINS = 63


class TreeGrower:
    """Fits one weighted least-squares tree after another to the same rows."""

    def __init__(self, X: Floats, depth: int, min_leaf_weight: float, **settings: float) -> None:
        parameters = {
            "objective": "none",
            "learning_rate": 1.0,
            "max_depth": depth,
            "num_leaves": 2**depth,
            "min_data_in_leaf": 0,
            "min_sum_hessian_in_leaf": min_leaf_weight,
            "max_bin": BINS,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "enable_bundle": False,
            "force_row_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "seed": 0,
            "verbosity": -1,
            **settings,
        }
        # LightGBM takes sizes under 1e-35 for zero and refuses a table of constants, so it is
        # given only the columns that vary.
        self._columns = np.flatnonzero(np.ptp(X, axis=0) > 1e-30)
        self._n_features, self._depth = X.shape[1], depth
        self._total = np.zeros(len(X))
        self._stumps: list[float | None] = []
        self._booster = None
        if len(self._columns):
            rows = lightgbm.Dataset(X[:, self._columns], np.zeros(len(X)), params=parameters)
            self._booster = lightgbm.Booster(parameters, rows)

    def grow(self, values: Floats, weights: Floats) -> Floats:
        """Add a tree, and return its value at each row."""
        if self._booster is None or self._booster.update(
            fobj=lambda *_: (-weights * values, weights)
        ):
            # No split was possible, so the tree is a single leaf.
            self._stumps.append(float(np.average(values, weights=weights)))
            return np.full(len(values), self._stumps[-1])
        self._stumps.append(None)
        before = self._total
        self._booster.eval_train(self._note_total)
        return self._total - before

    def trees(self, classes: Integers, steps: Floats, intercepts: Floats) -> Trees:
        """The trees so far, each scoring one of `classes` and multiplied by one of `steps`."""
        n_nodes = 2**self._depth - 1
        features = np.zeros((len(steps), n_nodes), dtype=np.int64)
        thresholds, leaves = np.zeros(features.shape), np.zeros((len(steps), n_nodes + 1))

        def place(tree: int, position: int, node: dict[str, Any]) -> None:
            if position >= n_nodes:
                leaves[tree, position - n_nodes] = node["leaf_value"]
                return
            if "threshold" in node:
                features[tree, position] = self._columns[node["split_feature"]]
                thresholds[tree, position] = node["threshold"]
            # An early leaf is repeated down both sides.
            place(tree, 2 * position + 1, node.get("left_child", node))
            place(tree, 2 * position + 2, node.get("right_child", node))

        grown = self._booster.dump_model()["tree_info"] if self._booster else []
        roots = (tree["tree_structure"] for tree in grown if tree["num_leaves"] > 1)
        for tree, stump in enumerate(self._stumps):
            place(tree, 0, next(roots) if stump is None else {"leaf_value": stump})
        leaves *= steps[:, None]
        return Trees(self._n_features, classes, features, thresholds, leaves, intercepts)

    def _note_total(self, total: Any, _: object) -> tuple[str, float, bool]:
        """A metric in form only: LightGBM shows its running sum to nothing else."""
        self._total = total.copy()
        return "", 0.0, False


def scored_classes(n_classes: int) -> Integers:
    """The classes that get a tree each round: of two, only the second needs one."""
    return np.arange(n_classes) if n_classes > 2 else np.array([1])
