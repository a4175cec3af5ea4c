"""The classifiers' speed in CPU seconds, beside plain scikit-learn versions run at the same time.

python -m benchmarks.classifiers [trgb] [itl] [sizes]
"""

import sys
import time
from statistics import median

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from threadpoolctl import threadpool_limits

from adstage.transfer import (
    AnchoredLogisticClassifier,
    BaselineClassifier,
    ITLClassifier,
    TrAdaBoostClassifier,
    TrGBClassifier,
)
from tests.transfer import literal
from tests.transfer.simulated import study


def seconds(job, *arguments, repeats=1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job(*arguments)
        times.append(time.process_time() - start)
    return median(times)


def trgb() -> None:
    data = study(1000, 200, 150)
    fast = seconds(data.fit, TrGBClassifier(loss_threshold=0), repeats=5)
    plain = seconds(GradientBoostingClassifier().fit, data.X, data.y, repeats=3)
    print(f"TrGB, 1,200 x 150, 100 trees of depth 3: {fast:.3f} s")
    print(f"  GradientBoostingClassifier: {plain:.2f} s, {plain / fast:.0f} times as long")


def itl() -> None:
    data, model, scores = study(822, 59, 2, offset=1), ITLClassifier(), []
    fast = seconds(data.fit, model, repeats=5)
    # At libsvm's default tolerance, which is quicker than ITL's own.
    plain = seconds(
        lambda: scores.extend(literal.itl_search(model, data.X, data.y, ~data.source, tol=1e-3))
    )
    same = np.array_equal(np.argsort(-np.array(scores), kind="stable")[:25], model.winners_)
    print(f"ITL, 822 + 59 rows, 121 deviations, whole fit: {fast:.3f} s")
    print(f"  one SVC per deviation and row: {plain:.1f} s, {plain / fast:.0f} times as long")
    print(f"  the same 25 winners in the same order: {same}")


def sizes() -> None:
    models = [AnchoredLogisticClassifier(), TrGBClassifier(), TrAdaBoostClassifier()]
    models += [ITLClassifier(), ITLClassifier("rbf")]
    models += [BaselineClassifier("pooled", learner) for learner in ("logistic", "boosting")]
    for n_source, n_target, n_classes, effect in [
        (1000, 190, 2, 1.5),
        (1000, 190, 3, 1.5),
        (1000, 190, 3, 0),
        (5000, 10_000, 3, 1.5),
    ]:
        print(f"{n_source} + {n_target} rows x 150, {n_classes} classes {effect} SD apart")
        data = study(n_source, n_target, 150, n_classes, effect=effect)
        for model in models:
            print(f"  {seconds(data.fit, model):6.2f} s  {model!r}", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (trgb, itl, sizes)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or jobs:
            jobs[name]()
