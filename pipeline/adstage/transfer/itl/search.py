"""The search for the deviations with the best leave-one-out accuracy on the target."""

import heapq

import numpy as np

from adstage.transfer.arrays import Floats, Integers, Mask
from adstage.transfer.cohorts import Cohorts
from adstage.transfer.itl.svm import Duel, Kernel, Machine, duels, fit_each

# Rows near the margin that `largest_drop` chooses from, and how many of them it takes.
CANDIDATES, SUBSTITUTES = 128, 16
# Small solves to spend on refits. The paper's size needs a few hundred. Without signal every row
# hangs on its own vote, and tens of thousands would only rank noise.
REFIT_BUDGET = 2500


def search(
    rows: Cohorts, deviations: Floats, kernel: Kernel, C: float, n_winners: int
) -> tuple[Floats, Integers]:
    """Each deviation's accuracy (NaN if it could not win) and the winners, the earlier in a tie.

    Leaving a row out never helps it, so the errors of the fit to all rows are a lower bound.
    Only the deviation with the lowest bound is ever worked on, until enough are exact.
    Past the budget, a row that would need a refit counts as wrong.
    """
    problems = duels(rows, kernel, C)
    machines = list(zip(*(fit_each(duel, deviations) for duel in problems), strict=True))
    # A row that is alone in its class cannot be predicted without itself.
    wrong = np.tile(rows.is_target & (rows.counts[rows.y] == 1), (len(deviations), 1))
    for errors, fitted in zip(wrong, machines, strict=True):
        for duel, machine in zip(problems, fitted, strict=True):
            errors[duel.index[duel.n_source :]] |= machine.margins[duel.n_source :] <= 0

    scores = np.full(len(deviations), np.nan)
    queue = sorted((int(errors.sum()), index) for index, errors in enumerate(wrong))
    winners: list[int] = []
    most_work = sum(duel.work for duel in problems) + REFIT_BUDGET
    while queue and len(winners) < n_winners:
        _, index = heapq.heappop(queue)
        if np.isnan(scores[index]):
            for duel, machine in zip(problems, machines[index], strict=True):
                duel.deviate(deviations[index])
                for row in _doubtful(duel, machine, wrong[index]).tolist():
                    spent = sum(each.work for each in problems) > most_work
                    wrong[index, duel.index[row]] = (
                        spent or duel.fit(machine, row).margins[row] <= 0
                    )
            scores[index] = 1 - wrong[index].sum() / rows.is_target.sum()
            heapq.heappush(queue, (int(wrong[index].sum()), index))
        else:
            winners.append(index)
    return scores, np.array(winners)


def _doubtful(duel: Duel, machine: Machine, known: Mask) -> Integers:
    """The target rows, beyond those known to be wrong, that a fit without them may get wrong."""
    open_rows = (machine.dual != 0) & ~known[duel.index]
    open_rows[: duel.n_source] = False
    rows = np.flatnonzero(open_rows)
    return rows[largest_drop(duel, machine, rows) >= machine.margins[rows]]


def largest_drop(duel: Duel, machine: Machine, rows: Integers) -> Floats:
    """For each row, an upper bound on the margin that it loses by being left out.

    Let other rows j take over its pull α, each by an amount t that their dual bounds allow, in
    total T > α. Comparing the optimality conditions of the two fits gives

        drop <= (Σ t |margin_j - 1| + |Σ t (φ(row) - φ(j))|² / 4) / (T - α).

    That holds for any choice of rows, so they are chosen greedily to keep the numerator small.
    """
    gaps, pull = np.abs(machine.margins - 1), np.abs(machine.dual)
    near = np.argsort(gaps, kind="stable")[:CANDIDATES]
    same_side = duel.signs[rows, None] == duel.signs[near]
    room = np.where(same_side, duel.costs[near] - pull[near], pull[near])
    usable = (room > 0.05 * duel.costs[near]) & (rows[:, None] != near)
    among, across = duel.gram[np.ix_(near, near)], duel.gram[np.ix_(rows, near)]
    own, each = duel.gram[rows, rows][:, None], np.arange(len(rows))
    # What a unit of each candidate adds to the numerator, before its overlap with those taken.
    price = gaps[near] + room * (own - 2 * across + among.diagonal()) / 4
    numerator, total, bound = np.zeros(len(rows)), -pull[rows], np.full(len(rows), np.inf)
    for _ in range(SUBSTITUTES):
        best = np.where(usable, price, np.inf).argmin(axis=1)
        amount = room[each, best] * usable[each, best]
        usable[each, best] = False
        numerator, total = numerator + amount * price[each, best], total + amount
        price += amount[:, None] * (own - across - across[each, best, None] + among[best]) / 2
        enough = total > 0
        bound[enough] = np.minimum(bound[enough], numerator[enough] / total[enough])
    # The solver's own tolerance must not decide a row.
    return np.asarray(bound + 1e-3)
