"""What a study will allow, as far as can be told without opening an image."""

import pandas as pd

from adstage.cohort.covariates import HEAD_SIZE
from adstage.study.bilateral import sides_of
from adstage.study.columns import CORTICAL_IDS, DESCRIPTORS, SUBCORTICAL_IDS, features_in
from adstage.study.contents import Cohort, Study


def labelled_visits(study: Study) -> pd.DataFrame:
    visits = pd.concat(
        [cohort.visits[DESCRIPTORS].assign(cohort=name) for name, cohort in study.cohorts.items()],
        ignore_index=True,
    )
    return visits[visits["diagnosis"].notna()]


def expected_features(cohort: Cohort) -> list[str]:
    """The cohort's ready-made features, and the regional ones that its scans should give."""
    columns = list(cohort.visits.columns[cohort.visits.notna().any()])
    if any(scans.freesurfer or scans.t1 for scans in cohort.scans.values()):
        columns += [f"thickness_{region}" for region in CORTICAL_IDS]
        columns += [HEAD_SIZE, *(f"volume_{region}" for region in SUBCORTICAL_IDS)]
    if any(scans.pet for scans in cohort.scans.values()):
        columns += ["suvr_summary", "centiloid", *(f"suvr_{region}" for region in CORTICAL_IDS)]
    sums = [c for c in cohort.visits.columns if sides_of(c) and set(sides_of(c)) <= set(columns)]
    return features_in([*columns, *sums])
