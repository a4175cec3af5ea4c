"""One row per visit: who it is, its ready-made features, and what was measured."""

from collections.abc import Mapping

import pandas as pd

from adstage.features.measured import Measured
from adstage.study.bilateral import with_sums
from adstage.study.columns import DESCRIPTORS, features_in
from adstage.study.contents import VisitId
from adstage.study.part import visits_in


def assemble(listed: pd.DataFrame, measured: Mapping[VisitId, Measured]) -> pd.DataFrame:
    """The cohort's table. A measured value wins over a ready-made one."""
    found = [measured.get(visit, Measured()) for visit in visits_in(listed)]
    features = pd.DataFrame([visit.features for visit in found], listed.index, dtype="float64")
    tracers = pd.Series([visit.tracer for visit in found], listed.index, dtype="str")
    ready = listed[features_in(listed.columns)]
    columns = features_in([*ready.columns, *features.columns])
    features = features.reindex(columns=columns).fillna(ready)
    people = listed[DESCRIPTORS].assign(tracer=tracers.fillna(listed["tracer"]))
    return with_sums(pd.concat([people, features], axis=1))
