"""A finished run, read back from its results folder."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from adstage.report.wording import FAMILIES
from adstage.staging.card import Card
from adstage.study.columns import family, features_in
from adstage.study.provenance import Provenance
from adstage.study.results import Results
from adstage.study.settings import Settings
from adstage.study.tsv import read_table

Row = dict[str, Any]


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Each row without its missing values."""
    columns = list(table.columns)
    return [
        {column: value for column, value in zip(columns, row, strict=True) if value == value}
        for row in table.to_numpy(dtype=object).tolist()
    ]


def where(table: pd.DataFrame, /, **values: object) -> pd.DataFrame:
    """The rows with these values. A table that was not written has none."""
    if table.empty:
        return table
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def _tables_in(folder: Path, apart_from: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    paths = [path for path in folder.glob("*.tsv") if path.stem not in apart_from]
    return {path.stem: read_table(path) for path in paths}


@dataclass(frozen=True)
class Run:
    results: Results
    provenance: Provenance
    card: Card
    batches: int
    """The most sites and tracers that the model's harmonization brings together."""
    tables: dict[str, pd.DataFrame]
    """By cohort, the target first."""
    qc: pd.DataFrame
    scans: pd.DataFrame
    stages: pd.DataFrame
    findings: dict[str, pd.DataFrame]
    """The tables of evaluation/ and transfer/, by name."""

    @classmethod
    def read(cls, results: Results) -> Self:
        provenance = Provenance.model_validate_json(results.provenance.read_bytes())
        # Not Model.load, which would import the classifiers' libraries and rebuild every fold.
        model = json.loads((results.model / "model.json").read_bytes())
        cohorts = [provenance.target, *sorted({*provenance.settings.cohorts} - {provenance.target})]
        undrawn = ("predictions", "folds", "itl_transferred")
        return cls(
            results=results,
            provenance=provenance,
            card=Card.model_validate(model["card"]),
            batches=max((len(b["batches"]) for b in model["harmonization"]["blocks"]), default=0),
            tables={name: read_table(results.table(name)) for name in cohorts},
            qc=read_table(results.qc),
            scans=read_table(results.scans),
            stages=read_table(results.stages),
            findings=_tables_in(results.evaluation("").parent, undrawn)
            | _tables_in(results.transfer, undrawn),
        )

    @property
    def settings(self) -> Settings:
        return self.provenance.settings

    @property
    def target(self) -> str:
        return self.provenance.target

    @property
    def sources(self) -> list[str]:
        return list(self.tables)[1:]

    @property
    def pinned(self) -> bool:
        return self.settings.staging.model is not None

    @property
    def harmonized(self) -> bool:
        return self.batches > 1

    def unused(self, columns: Iterable[str]) -> list[str]:
        """The kinds of feature among the columns of which the model has none."""
        used = {FAMILIES[family(column)] for column in self.card.features}
        kinds = dict.fromkeys(FAMILIES[family(column)] for column in features_in(columns))
        return [kind for kind in kinds if kind not in used]

    def finding(self, name: str, **values: object) -> pd.DataFrame:
        table = self.findings.get(name, pd.DataFrame())
        return where(table, **values) if values else table

    @cached_property
    def tasks(self) -> list[str]:
        """Those that were cross-validated; first the model's own, or else the widest."""
        names = set(self.finding("metrics", features="all").get("task", ()))
        own = "-".join(self.card.classes)
        return sorted(names, key=lambda name: (name != own, -name.count("-"), name))

    @cached_property
    def visits(self) -> pd.DataFrame:
        """Every cohort's visits as measured, with a `cohort` column."""
        tables = [table.assign(cohort=name) for name, table in self.tables.items()]
        return pd.concat(tables, ignore_index=True)
