"""What the final classifiers did with the source, and what drives the stages."""

import numpy as np
import pandas as pd

from adstage.staging.fitting import Fit
from adstage.study.columns import VISIT

IDS = ["cohort", *VISIT, "diagnosis"]


def inspect(fit: Fit | None) -> dict[str, pd.DataFrame]:
    """Tables by file name. Those of a classifier that was not fitted are absent."""
    if fit is None:
        return {}
    columns = list(fit.stager.preparation.columns)
    tables = {"effects": pd.DataFrame({"feature": columns, "effect": fit.stager.effects.round(6)})}
    source = fit.training.visits.loc[fit.training.is_source, IDS].reset_index(drop=True)
    if trgb := fit.estimators.get("trgb"):
        tables["trgb_weights"] = source.assign(weight=trgb.source_weights_.round(6))
    if itl := fit.estimators.get("itl"):
        rank = np.full(len(itl.deviations_), np.nan)
        rank[itl.winners_] = np.arange(1, len(itl.winners_) + 1)
        tables["itl_deviations"] = pd.DataFrame(
            {
                "x": itl.deviation_map_[:, 0],
                "y": itl.deviation_map_[:, 1],
                "accuracy": itl.deviation_scores_,
                "rank": rank,
                "x_axis": itl.deviation_axes_[0],
                "y_axis": itl.deviation_axes_[1],
            }
        ).round(6)
        rows = source.iloc[itl.transferred_index_].reset_index(drop=True)
        values = pd.DataFrame(itl.transferred_source_, columns=columns).round(6)
        # Sex is a number here, which a shift has moved, so it is no longer F or M.
        tables["itl_transferred"] = pd.concat(
            [rows, values.drop(columns="sex", errors="ignore")], axis=1
        )
    return tables
