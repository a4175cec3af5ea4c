"""The published algorithms as printed, with no thought for speed, to check the fast ones by."""

from itertools import combinations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor


def trgb(X, y, is_target, rounds, learning_rate, depth, min_leaf_weight):
    """The rows' final probabilities, and their weights in each round."""
    truth = np.eye(y.max() + 1)[y]
    F = np.tile(np.log(truth.mean(axis=0)), (len(y), 1))
    history = []
    for _ in range(rounds):
        h, weights = np.zeros_like(F), []
        for k in range(truth.shape[1]) if truth.shape[1] > 2 else [1]:
            r = truth[:, k] - softmax(F, axis=1)[:, k]
            average = np.abs(r[is_target]).mean()
            performance = 0.5 * np.log((1 - average) / average)
            w = np.ones(len(y))
            for i in range(len(y)):
                if (0.5 - abs(r[i])) * performance < 0:
                    w[i] = np.exp((2 if is_target[i] else -2) * (abs(r[i]) - 0.5) * performance)
            tree = DecisionTreeRegressor(
                max_depth=depth, min_weight_fraction_leaf=min_leaf_weight / w.sum(), random_state=0
            )
            h[:, k] = tree.fit(X, r, sample_weight=w).predict(X)
            weights.append(w)
        step = minimize_scalar(lambda s, F=F, h=h: -(truth * log_softmax(F + s * h, axis=1)).sum())
        F = F + learning_rate * step.x * h
        history.append(np.mean(weights, axis=0))
    return softmax(F, axis=1), np.array(history)


def tradaboost(X, y, is_target, rounds, C):
    """The rows' final probabilities and weights, for two classes."""
    beta = 1 / (1 + np.sqrt(2 * np.log((~is_target).sum()) / rounds))
    w, total, votes = np.ones(len(y)), 0, 0
    for t in range(1, rounds + 1):
        learner = LogisticRegression(tol=1e-8).fit(X, y, sample_weight=C * w)
        miss = np.abs(learner.predict(X) - y)
        error = min((w * miss)[is_target].sum() / w[is_target].sum(), 0.4995)
        beta_t = error / (1 - error)
        w = np.where(is_target, w * beta_t**-miss, w * beta**miss)
        for k in (0, 1):
            w[y == k] *= (y == k).sum() / w[y == k].sum()
        if t >= np.ceil(rounds / 2):
            total += np.log(1 / beta_t) * learner.predict_proba(X)
            votes += np.log(1 / beta_t)
    return total / votes, w


def svc(y, kernel, n_features, tol=1e-6):
    """ITL's default machine for standard scores."""
    costs = dict(enumerate(len(y) / len(set(y)) / np.bincount(y)))
    C = 1 / n_features if kernel == "linear" else 1
    return SVC(C=C, kernel=kernel, gamma=1 / n_features, class_weight=costs, tol=tol).set_params(
        decision_function_shape="ovo"
    )


def itl_scores(X, y, is_target, deviations, machine):
    """Leave-one-out accuracy by one fit per deviation and target row."""
    pairs = list(combinations(range(y.max() + 1), 2))
    scores = []
    for deviation in deviations:
        moved, right = X + np.outer(~is_target, deviation), []
        for row in np.flatnonzero(is_target):
            machine.fit(np.delete(moved, row, axis=0), np.delete(y, row))
            decisions = machine.decision_function(moved[[row]]).ravel()
            # SVC is positive for the second of two classes, but the first of a pair among more.
            second_wins = decisions > 0 if len(pairs) == 1 else decisions < 0
            victors = [pair[int(won)] for pair, won in zip(pairs, second_wins, strict=True)]
            right.append(victors.count(y[row]) == y.max())
        scores.append(np.mean(right))
    return np.array(scores)


def itl_search(model, X, y, is_target, rows=slice(None), tol=1e-6):
    """The scores of a fitted ITL's deviations on one or two features, from what it exports."""
    moved = X.copy()
    moved[~is_target] = model.transferred_source_ - model.deviations_[model.winners_[0]]
    centre, spread = moved.mean(axis=0), moved.std(axis=0)
    machine = svc(y, model.kernel, X.shape[1], tol)
    deviations = model.deviations_[rows] / spread
    return itl_scores((moved - centre) / spread, y, is_target, deviations, machine)
