"""What a table says of its own rows: which values are void, and which row is the best."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from adstage.study.columns import features_in
from adstage.study.problems import some
from adstage.study.tables.codes import code
from adstage.study.tables.selection import Selection
from adstage.study.tracers import AMYLOID_TRACERS


def voided(
    rows: pd.DataFrame, cells: pd.DataFrame, selection: Selection
) -> Iterator[tuple[list[int], list[str], str]]:
    """The positions of rows, the columns to withhold in them, and why."""
    for verdict in selection.layout.verdicts if selection.layout else ():
        header = selection.find(verdict.header)
        columns = [name for name in rows.columns if re.fullmatch(verdict.voids, name)]
        if not header or not columns:
            continue
        concerned = rows["diagnosis"] == verdict.diagnosis if verdict.diagnosis else True
        for rating in sorted(set(cells[header].tolist())):
            if code(rating) in verdict.values:
                hit = (cells[header] == rating).to_numpy() & np.asarray(concerned)
                why = f"{header} is {rating} ({verdict.meaning}), withholding {some(columns, 3)}"
                yield np.flatnonzero(hit).tolist(), columns, why

    if "tracer" in rows and (uptake := features_in(rows.columns, "suvr", "centiloid")):
        for tracer in sorted(set(rows["tracer"].dropna()) - AMYLOID_TRACERS):
            why = f"{tracer} is not an amyloid tracer, so the PET values are withheld"
            yield np.flatnonzero(rows["tracer"] == tracer).tolist(), uptake, why


def best_first(rows: pd.DataFrame, cells: pd.DataFrame, selection: Selection) -> list[int]:
    """The order in which rows stand for their visit: most usable values, then the layout's."""
    merits = [rows[features_in(rows.columns)].notna().sum(axis=1).tolist()]
    for name, liked in selection.layout.best.items() if selection.layout else ():
        if header := selection.find(name):
            values = [code(cell) for cell in cells[header].tolist()]
            rank = {value: len(liked) - place for place, value in enumerate(liked)}
            merits.append([rank.get(value, 0) for value in values] if liked else values)
    ranks = list(zip(*merits, strict=True))
    return sorted(range(len(rows)), key=ranks.__getitem__, reverse=True)
