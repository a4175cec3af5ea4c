"""The comparison of methods, the learning curve, and the TrGB paper's further experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from adstage.staging.feature_sets import ALL, MRI, PET, FeatureSet
from adstage.staging.folds import draw_folds, draw_people, first_repeat, hold_out
from adstage.staging.methods import standard_methods
from adstage.staging.tasks import MIN_PEOPLE, tasks_for, widest_task
from adstage.staging.trials import Run, Trial
from adstage.study.settings import Settings

CURVE_METHODS = ("target_only", "pooled", "trgb", "anchored")
CURVE_SIZES = (10, 20, 40, 80, 160, 320, 640)


class Skip(NamedTuple):
    task: str
    features: str
    method: str
    reason: str


def possible_runs(
    visits: pd.DataFrame, target: str, features: FeatureSet, settings: Settings
) -> tuple[list[Run], list[Skip]]:
    """What the labels and features allow, and why the rest is skipped."""
    usable = features.usable(visits, target)
    source = usable[usable["cohort"] != target]
    runs, skips = [], []
    for task in tasks_for(visits, target):
        if obstacle := task.obstacle(usable, target):
            skips.append(Skip(task.name, features.name, "", obstacle))
            continue
        lent = len(task.supported(source, target))
        for method in standard_methods(settings.staging).values():
            needed = len(task.classes) if method.sees == "source" else 2
            if lent >= needed or not method.needs_source:
                runs.append(Run(task, features, method))
                continue
            reason = (
                f"Needs {MIN_PEOPLE} source people in each of {needed} classes, with features "
                f"that {target} has too; the source has {lent} such classes."
            )
            if (visits["cohort"] == target).all():
                reason = "Needs a source cohort with labels."
            skips.append(Skip(task.name, features.name, method.name, reason))
    return runs, skips


def _cross_validation(
    experiment: str, visits: pd.DataFrame, target: str, folds: pd.DataFrame, runs: Sequence[Run]
) -> Iterator[Trial]:
    for _, people in folds.groupby(["repeat", "fold"]):
        repeat, fold = people[["repeat", "fold"]].iloc[0].astype(int)
        yield Trial(experiment, visits, target, list(people["subject"]), runs, repeat, fold)


def default_trials(
    visits: pd.DataFrame, target: str, folds: pd.DataFrame, settings: Settings
) -> Iterator[Trial]:
    runs, _ = possible_runs(visits, target, ALL, settings)
    yield from _cross_validation("comparison", visits, target, folds, runs)
    yield from _learning_curve(visits, target, first_repeat(folds), runs, settings.evaluation.seed)


def _learning_curve(
    visits: pd.DataFrame, target: str, folds: pd.DataFrame, runs: Sequence[Run], seed: int
) -> Iterator[Trial]:
    """The same held-out people, predicted from ever more of the others' labels."""
    task = widest_task(visits, target)
    if task is None:
        return
    runs = [run for run in runs if run.task == task and run.method.name in CURVE_METHODS]
    own = (visits["cohort"] == target) & task.labels(visits, target).notna()
    visits = visits[own | (visits["cohort"] != target)]
    folds = folds[folds["subject"].isin(visits.loc[own, "subject"])]
    most = len(folds) - int(folds["fold"].value_counts().max())
    for size in [*(size for size in CURVE_SIZES if 1.25 * size < most), most]:
        for trial in _cross_validation("learning_curve", visits, target, folds, runs):
            train, _ = hold_out(visits, target, trial.held_out)
            others = train[train["cohort"] == target]
            kept = draw_people(others, size, np.random.default_rng([seed, trial.fold]))
            fewer = visits.drop(others.index[~others["subject"].isin(kept)])
            yield replace(trial, visits=fewer, size=size)


def trgb_trials(
    visits: pd.DataFrame, target: str, folds: pd.DataFrame, settings: Settings
) -> Iterator[Trial]:
    """What the TrGB paper adds: each modality alone, and each source cross-validated on itself."""
    runs = [run for each in (MRI, PET) for run in possible_runs(visits, target, each, settings)[0]]
    yield from _cross_validation("comparison", visits, target, folds, runs)
    for name, source in visits[visits["cohort"] != target].groupby("cohort"):
        runs, _ = possible_runs(source, str(name), ALL, settings)
        runs = [run for run in runs if run.method.sees == "target"]
        own_folds = draw_folds(source, settings.evaluation)
        yield from _cross_validation("source_alone", source, str(name), own_folds, runs)
