"""Training visits made ready once, for any number of tasks and classifiers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from adstage.cohort.arrays import Floats
from adstage.cohort.harmonization import Harmonization
from adstage.staging.feature_sets import FeatureSet
from adstage.staging.labelled import has_any, training_rows
from adstage.staging.methods import Method
from adstage.staging.preparation import Preparation
from adstage.staging.tasks import Task
from adstage.study.settings import Settings


@dataclass(frozen=True)
class Training:
    visits: pd.DataFrame
    target: str
    preparation: Preparation
    values: Floats

    @classmethod
    def prepare(
        cls, visits: pd.DataFrame, target: str, features: FeatureSet, settings: Settings
    ) -> Self | None:
        """Learn the preparation from these visits alone. None if they have nothing to offer."""
        visits = training_rows(visits)
        columns, shared = features.choose(visits, target)
        visits = features.usable(visits, target)
        columns = [column for column in columns if visits[column].notna().any()]
        if not has_any(visits, columns).any():
            return None
        harmonization = Harmonization()
        if features.harmonized:
            harmonization = Harmonization.fit(visits, settings.harmonization, for_classifier=True)
        seed = settings.evaluation.seed
        preparation = Preparation.fit(visits, columns, harmonization, seed)
        values = preparation.for_training(visits, target, shared, seed)
        return cls(visits, target, preparation, values)

    def within(self, task: Task) -> Self:
        rows = task.labels(self.visits, self.target).notna().to_numpy()
        return type(self)(self.visits[rows], self.target, self.preparation, self.values[rows])

    @property
    def is_source(self) -> "pd.Series[bool]":
        return self.visits["cohort"] != self.target

    def fit(self, method: Method, task: Task) -> Any | None:
        """A fitted copy, whose classes are positions in the task's. None without two classes."""
        rows = self.within(task)
        labels = task.labels(rows.visits, self.target).map(task.classes.index)
        if (labels[rows.is_source] if method.sees == "source" else labels).nunique() < 2:
            return None
        domain = np.where(rows.is_source, pd.factorize(rows.visits["cohort"])[0], -1)
        estimator = clone(method.estimator)
        return estimator.fit(
            pd.DataFrame(rows.values, columns=list(self.preparation.columns)),
            labels.to_numpy(dtype=int),
            sample_domain=domain,
        )
