"""Sums of the two sides, for a study in which some cohort has nothing else, as ADNIMERGE."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from adstage.study.columns import DESCRIPTORS, SIDES, SUBCORTEX, features_in
from adstage.study.contents import Cohort

_PREFIX = "volume_bilateral_"


def sides_of(column: str) -> list[str]:
    """The two volumes whose sum the column is; none for any other column."""
    region = column.removeprefix(_PREFIX)
    return [f"volume_{side}_{region}" for side in SIDES] if region != column else []


def with_sums(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the gaps in its bilateral columns filled, where it has both sides."""
    sums = {
        column: table[column].fillna(table.reindex(columns=sides).sum(axis=1, min_count=2))
        for column in map(str, table.columns)
        if (sides := sides_of(column))
    }
    return table.assign(**sums)


def with_shared_sums(cohorts: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """Give each cohort the bilateral columns of the others, if it has or will measure the sides."""
    wanted = {c for cohort in cohorts.values() for c in cohort.visits.columns if sides_of(c)}

    def extended(cohort: Cohort) -> Cohort:
        own = set(cohort.visits.columns)
        measured = {f"{_PREFIX}{region}" for region in SUBCORTEX if cohort.scans}
        added = {column for column in wanted if column in measured or set(sides_of(column)) <= own}
        columns = [*DESCRIPTORS, *features_in(own | added)]
        return replace(cohort, visits=with_sums(cohort.visits.reindex(columns=columns)))

    return {name: extended(cohort) if wanted else cohort for name, cohort in cohorts.items()}
