"""Every table of the evaluation, from the experiments' predictions."""

from collections.abc import Sequence

import pandas as pd

from adstage.staging import curves, site_effects
from adstage.staging.experiments import Skip, possible_runs
from adstage.staging.feature_sets import ALL, MRI, PET
from adstage.staging.itl_protocol import itl_tables, plan_protocol
from adstage.staging.methods import standard_methods
from adstage.staging.scoring import score_table
from adstage.staging.tasks import tasks_for
from adstage.staging.trials import COLUMNS
from adstage.study.columns import VISIT
from adstage.study.settings import Settings


def summarize(
    shards: Sequence[pd.DataFrame], visits: pd.DataFrame, target: str, settings: Settings
) -> dict[str, pd.DataFrame]:
    """Tables by file name, the same however the predictions were shared among jobs."""
    predictions = _in_order(pd.concat(shards or [pd.DataFrame(columns=COLUMNS)]), settings)

    def scores(experiment: str) -> pd.DataFrame:
        rows = predictions[predictions["experiment"] == experiment]
        return score_table(rows, settings.evaluation.seed)

    comparison = predictions[predictions["experiment"] == "comparison"]
    tables = {
        "metrics": scores("comparison").drop(columns=["cohort", "size"]),
        "predictions": comparison.drop(columns=["experiment", "cohort", "size"]),
        "confusion": curves.confusion(comparison),
        "roc": curves.roc(comparison),
        "calibration": curves.calibration(comparison),
        "learning_curve": scores("learning_curve").drop(columns="cohort"),
        "site_separability": site_effects.separability(visits, target, settings),
        "site_projection": site_effects.projection(visits, target, settings),
    }
    if settings.staging.model:
        reason = "The study is pinned to a saved model, whose card gives its accuracy."
        skips = [Skip(task.name, ALL.name, "", reason) for task in tasks_for(visits, target)]
        return tables | {"skipped": pd.DataFrame(skips)}

    protocols = settings.evaluation.protocols
    feature_sets = (ALL, MRI, PET) if "trgb" in protocols else (ALL,)
    skips = [s for each in feature_sets for s in possible_runs(visits, target, each, settings)[1]]
    if "trgb" in protocols:
        tables["source_alone"] = scores("source_alone").drop(columns="size")
    if "itl" in protocols:
        protocol = plan_protocol(visits, target)
        if isinstance(protocol, Skip):
            skips.append(protocol)
        else:
            table = itl_tables(protocol, scores("itl").drop(columns="cohort"))
            tables["itl_protocol"] = table.dropna(axis=1, how="all")
    return tables | {"skipped": pd.DataFrame(skips, columns=list(Skip._fields))}


def _in_order(predictions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    methods = list(standard_methods(settings.staging))
    place = predictions["method"].map({name: index for index, name in enumerate(methods)})
    keys = ["experiment", "cohort", "size", "task", "features", "place", "method", "repeat", *VISIT]
    return predictions.assign(place=place).sort_values(keys, ignore_index=True)[COLUMNS]
