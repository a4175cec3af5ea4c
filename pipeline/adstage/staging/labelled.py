"""The labelled visits of all cohorts, from which everything is learnt."""

from collections.abc import Iterable, Mapping

import pandas as pd

from adstage.cohort.covariates import HEAD_SIZE
from adstage.study.columns import DESCRIPTORS, features_in


def has_any(visits: pd.DataFrame, columns: Iterable[str]) -> "pd.Series[bool]":
    """Visits with a value for a brain feature among the columns. Head size alone is not one."""
    brain = [feature for feature in features_in(columns) if feature != HEAD_SIZE]
    return visits.reindex(columns=brain).notna().any(axis=1)


def gather_labelled(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table with a `cohort` column, on which no unlabelled visit leaves a trace."""
    visits = pd.concat([table.assign(cohort=name) for name, table in sorted(tables.items())])
    visits = visits[visits["diagnosis"].notna() & has_any(visits, visits.columns)]
    features = features_in(visits.columns[visits.notna().any()])
    return visits[["cohort", *DESCRIPTORS, *features]].reset_index(drop=True)


def training_rows(visits: pd.DataFrame) -> pd.DataFrame:
    """Each person's most complete visit for each diagnosis that they have had; the first on a tie.

    Repeat visits are near copies. Counted as people, they would make a model overconfident, and
    let ITL's leave-one-out score recognise the person left out.
    """
    known = visits[features_in(visits.columns)].notna().sum(axis=1)
    best = known.groupby([visits["cohort"], visits["subject"], visits["diagnosis"]]).idxmax()
    return visits.loc[sorted(best)]
