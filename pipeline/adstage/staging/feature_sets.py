"""Which columns a classifier is given."""

from dataclasses import dataclass

import pandas as pd

from adstage.staging.labelled import has_any
from adstage.study.columns import COVARIATES, MODALITY_OF, features_in

# A column that is rarer than this would be nearly all imputed.
MIN_SHARE = 0.1
MIN_VALUES = 5


@dataclass(frozen=True)
class FeatureSet:
    name: str
    prefixes: tuple[str, ...]
    source_prefixes: tuple[str, ...] = ("",)
    """What the source is allowed to have."""
    harmonized: bool = True

    def choose(self, visits: pd.DataFrame, target: str) -> tuple[list[str], list[str]]:
        """The columns that the training visits support, and those that the source shares."""
        candidates = [*features_in(visits.columns), *COVARIATES]
        known = visits[[c for c in candidates if c.startswith(self.prefixes)]].notna()
        own, other = known[visits["cohort"] == target], known[visits["cohort"] != target]
        common = own.sum() >= MIN_SHARE * len(own)
        lent = other.sum() >= max(MIN_VALUES, MIN_SHARE * len(other))
        shared = [c for c in known.columns[common & lent] if c.startswith(self.source_prefixes)]
        learnable = common & (own.sum() >= MIN_VALUES)
        return list(known.columns[learnable | known.columns.isin(shared)]), shared

    def usable(self, visits: pd.DataFrame, target: str) -> pd.DataFrame:
        """The visits that have something to offer to a model of these columns."""
        columns, shared = self.choose(visits, target)
        is_target = visits["cohort"] == target
        return visits[has_any(visits, columns).where(is_target, has_any(visits, shared))]


ALL = FeatureSet("all", (*MODALITY_OF, *COVARIATES))
MRI = FeatureSet("mri", ("thickness", "volume", *COVARIATES))
PET = FeatureSet("pet", ("suvr", "centiloid", *COVARIATES))
