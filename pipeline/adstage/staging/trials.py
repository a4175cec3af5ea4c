"""One split of the people, and the predictions that each classifier makes for those held out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from adstage.staging.feature_sets import FeatureSet
from adstage.staging.folds import hold_out
from adstage.staging.methods import Method
from adstage.staging.preparation import Completions
from adstage.staging.tasks import Task
from adstage.staging.training import Training
from adstage.study.columns import STAGE_OF, VISIT
from adstage.study.settings import Settings

COLUMNS = [
    *("experiment", "cohort", "size", "task", "features", "method", "repeat", "fold"),
    *VISIT,
    *("label", "predicted"),
    *(f"p_{name}" for name in STAGE_OF),
]


@dataclass(frozen=True)
class Run:
    task: Task
    features: FeatureSet
    method: Method


@dataclass(frozen=True)
class Trial:
    experiment: str
    visits: pd.DataFrame
    target: str
    held_out: list[str]
    runs: Sequence[Run]
    repeat: int
    fold: int
    size: int | None = None


def predictions_of(trials: Iterable[Trial], settings: Settings) -> pd.DataFrame:
    tables = [table for trial in trials for table in _predict(trial, settings)]
    return pd.concat(tables or [pd.DataFrame()]).reindex(columns=COLUMNS)


def _predict(trial: Trial, settings: Settings) -> Iterator[pd.DataFrame]:
    train, test = hold_out(trial.visits, trial.target, trial.held_out)

    @cache
    def prepare(features: FeatureSet, alone: bool) -> tuple[Training, Completions] | None:
        visits = train[train["cohort"] == trial.target] if alone else train
        training = Training.prepare(visits, trial.target, features, settings)
        return (training, training.preparation.for_prediction(test)) if training else None

    @cache
    def testable(features: FeatureSet) -> "pd.Series[bool]":
        return pd.Series(
            test.index.isin(features.usable(trial.visits, trial.target).index), test.index
        )

    for run in trial.runs:
        classes = run.task.classes
        labels = run.task.labels(test, trial.target)
        scored = (labels.notna() & testable(run.features)).to_numpy()
        if not scored.any():
            continue
        # A fold that leaves fewer than two classes to learn from can only guess.
        probabilities = np.full((len(test), len(classes)), 1 / len(classes))
        if prepared := prepare(run.features, run.method.sees == "target"):
            training, completions = prepared
            if (fitted := training.fit(run.method, run.task)) is not None:
                probabilities[:] = 0
                probabilities[:, fitted.classes_] = completions.probabilities(fitted.predictor_)
        yield pd.DataFrame(
            {
                "experiment": trial.experiment,
                "cohort": trial.target,
                "size": trial.size or np.nan,
                "task": run.task.name,
                "features": run.features.name,
                "method": run.method.name,
                "repeat": trial.repeat,
                "fold": trial.fold,
                "subject": test["subject"],
                "session": test["session"],
                "label": labels,
                "predicted": np.array(classes)[probabilities.argmax(axis=1)],
                **{f"p_{name}": probabilities[:, index] for index, name in enumerate(classes)},
            }
        )[scored]
