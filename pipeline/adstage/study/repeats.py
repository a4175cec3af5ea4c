"""Tables that have a visit more than once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from adstage.study.checks import withheld
from adstage.study.columns import features_in
from adstage.study.ids import label
from adstage.study.part import Part
from adstage.study.problems import gathered_in, raise_any, some

_KEYS = ["subject", "session", "date"]
_PLACE = ["row", "origin"]


def without_repeats(tables: Sequence[Part]) -> list[Part]:
    """Tables of one kind, such as one per site or per release, as one; each visit in it once."""
    kinds: dict[object, list[Part]] = {}
    for at, table in enumerate(tables):
        kinds.setdefault(table.kind if table.measures or table.layout else at, []).append(table)
    problems: list[str] = []
    stacked = []
    for alike in kinds.values():
        rows = pd.concat([t.rows.assign(origin=t.origin) for t in alike], ignore_index=True)
        part = Part(" and ".join(table.origin for table in alike), rows, alike[0].layout)
        with gathered_in(problems):
            part = _merged(replace(part, rows=_best(rows)) if part.layout else part)
            stacked.append(
                replace(part, rows=part.rows.drop(columns=_PLACE).reset_index(drop=True))
            )
    raise_any(problems)
    return stacked


def _best(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a download's repeated and reprocessed scans, the first. Two rows are never mixed."""
    features = features_in(rows.columns)
    if not features:
        # A visit without a diagnosis must not stand in the way of the nearest that has one.
        return rows.dropna(subset="diagnosis") if "diagnosis" in rows else rows
    rows = rows.iloc[np.argsort(rows[features].isna().all(axis=1).to_numpy(), kind="stable")]
    rows = rows[~rows.duplicated(["subject", "date"]) | rows["date"].isna()]
    only_dated = (rows["session"] == "") & rows["date"].notna()
    return rows[~rows.duplicated(["subject", "session"]) | only_dated]


def _merged(part: Part) -> Part:
    rows = part.rows
    key = rows[_KEYS]
    if not part.layout:
        key = key.assign(date=rows["date"].where(rows["session"] == ""))
    repeated = key.duplicated(keep=False)
    if not repeated.any():
        return part

    visit = key[repeated].groupby(_KEYS, dropna=False, sort=False).ngroup()
    groups = rows[repeated].groupby(visit)
    merged = groups.first()
    values = [str(name) for name in rows if name not in ("subject", "session", "checks", *_PLACE)]
    differing = groups[values].nunique() > 1
    torn = np.flatnonzero(differing.any(axis=1)).tolist()
    places = groups["row"].agg(list).tolist()

    def found(at: int) -> str:
        return (
            f"{part.origin}, rows {some(sorted(places[at]))}: "
            f"{label(merged['subject'].iloc[at], merged['session'].iloc[at])} is listed more than "
            f"once, with different {some(differing.columns[differing.iloc[at].to_numpy()])}"
        )

    if not part.layout:
        fix = "Keep one row, add a `session` or `date` column, or add the id to `leave_out`."
        raise_any((f"{found(at)}. {fix}" for at in torn), most=10)
    checks = groups["checks"].sum().tolist()
    for at in torn:
        checks[at] += (withheld("table", "table-conflict", f"{found(at)}, which is withheld."),)
    merged[values] = merged[values].mask(differing)
    merged["checks"] = pd.Series(checks, merged.index, dtype=object)
    note = f"{part.origin}: repeated rows were counted once, for {some(merged['subject'])}."
    rows = pd.concat([rows[~repeated], merged], ignore_index=True)
    return replace(part, rows=rows, notes=() if part.layout else (note,))
