"""Small tables of text, as templates/figures.html lays them out."""

from dataclasses import dataclass
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Table:
    title: str
    keys: list[str]
    """The headings of the first columns, which name the rows."""
    columns: list[str]
    rows: list[tuple[list[str], list[tuple[str, bool]]]]
    """Each row's names, then its cells with whether each is the best."""

    @classmethod
    def of(cls, title: str, text: pd.DataFrame, best: pd.DataFrame | None = None) -> Self:
        """The index names the rows. A first name is written once for the rows that share it."""
        names = text.index.to_frame().astype(str)
        if names.shape[1] > 1:
            first = names.iloc[:, 0]
            names.iloc[:, 0] = first.mask(first == first.shift(), "")
        marks = pd.DataFrame(False, text.index, text.columns) if best is None else best
        cells = zip(text.to_numpy().tolist(), marks.to_numpy().tolist(), strict=True)
        rows = [list(zip(*row, strict=True)) for row in cells]
        keys = [str(name) for name in text.index.names]
        return cls(
            title, keys, list(text.columns), list(zip(names.to_numpy().tolist(), rows, strict=True))
        )


def points(table: pd.DataFrame, x: str, y: str) -> list[tuple[float, float]]:
    return list(zip(table[x].tolist(), table[y].tolist(), strict=True))
