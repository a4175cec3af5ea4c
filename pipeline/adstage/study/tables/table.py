"""The one reader of participants tables, feature tables and consortia's downloads."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adstage.study.checks import Check, withheld
from adstage.study.columns import DESCRIPTORS, SIDES, family, features_in
from adstage.study.ids import Roster, superseded
from adstage.study.part import WITHHELD, Part
from adstage.study.problems import StudyError, gathered_in, raise_any, some
from adstage.study.settings import CohortSettings
from adstage.study.spellings import DIAGNOSES, MISSING, plain
from adstage.study.tables.codes import READERS, code, read_diagnoses
from adstage.study.tables.dates import read_days
from adstage.study.tables.entry import from_entry
from adstage.study.tables.headers import bare, is_known
from adstage.study.tables.numbers import Numbers, decimal_mark, read_numbers
from adstage.study.tables.ranges import is_in_cm3, possible
from adstage.study.tables.ratings import best_first, voided
from adstage.study.tables.selection import Selection, Source, select
from adstage.study.tables.sheet import read_sheet

_DATES = ("date", "pet_date", "diagnosis_date", "entry_date", "birth")
_NAMES = ("subject", "session", "site", "full_id")
_WORDS = ("session", "diagnosis", "sex")
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd", "count")
# The usual codes for a missing value that could pass for a texture, which has no bounds.
_SENTINELS = (-999, -9999)
# Schooling that never passes 8 in ten people is a scale of levels, such as ISCED's, not years.
_HIGHEST_LEVEL, _ENOUGH_PEOPLE = 8, 10
_LARGEST_HORN_CM3 = 20


def read_table(path: Path, settings: CohortSettings, roster: Roster | None = None) -> Part:
    own = set(map(plain, settings.columns))
    chosen: list[Selection] = []

    def choose(header: list[str]) -> set[str]:
        chosen.append(select(header, settings))
        return chosen[0].needed()

    cells = read_sheet(path, lambda cell: plain(cell) in own or is_known(cell), choose)
    return read_cells(str(path), cells, chosen[0], settings, roster)


def read_cells(
    origin: str,
    cells: pd.DataFrame,
    selection: Selection,
    settings: CohortSettings,
    roster: Roster | None = None,
) -> Part:
    if "subject" not in selection.sources:
        raise StudyError(
            f"{origin} has no column of ids among {some(filter(None, selection.header), 8)}. "
            "Head it `subject`, or name it with `columns: {YOUR_HEADER: subject}`."
        )
    if selection.layout and selection.layout.refusal:
        raise StudyError(f"{origin} {selection.layout.refusal}")
    subject = selection.sources["subject"][0][0]
    if len(cells) and _is_row_of_units(cells.iloc[0], subject):
        cells = cells.iloc[1:]
    cells = cells[~cells[subject].isin(superseded(cells[subject].tolist()))]
    ids = cells[subject].tolist()
    words = [selection.sources[name][0][0] for name in _WORDS if name in selection.sources]
    end = len(ids)
    while end and plain(ids[end - 1]) in _TOTALS and not cells[words].iloc[end - 1].any():
        end -= 1
    if not end:
        raise StudyError(f"{origin} has headers but no rows. Check that it was saved whole.")
    table = _Table(origin, cells.iloc[:end], selection, settings)
    if ids[end:]:
        table.notes.append(
            f"{origin}: the rows {some(ids[end:])} are taken for totals, not people."
        )
    return table.read(roster)


def _is_row_of_units(row: pd.Series, subject: str) -> bool:
    return not row[subject] and not any(
        re.match(r"-?\d", cell) or plain(cell) in DIAGNOSES for cell in row
    )


class _Table:
    """Turns text cells into values, keeping the reason for each value that it withholds."""

    def __init__(
        self, origin: str, cells: pd.DataFrame, selection: Selection, settings: CohortSettings
    ) -> None:
        self.origin, self.cells, self.selection, self.settings = origin, cells, selection, settings
        self.layout = selection.layout
        self.reasons: defaultdict[int, list[str]] = defaultdict(list)
        self.in_cm3: list[str] = []
        self.notes: list[str] = []

    def read(self, roster: Roster | None) -> Part:
        values: dict[str, Any] = {"session": "", "date": np.nan}
        problems: list[str] = []
        for name, sources in self.selection.sources.items():
            found: list[str] = []
            with gathered_in(found):
                values[name] = self._column(name, sources)
            problems += [f"{self.origin}, column {self._title(name)}: {each}" for each in found]
        raise_any(problems)

        rows = from_entry(pd.DataFrame(values))
        self._convert_horns(rows)
        for places, columns, why in voided(rows, self.cells, self.selection):
            rows.loc[places, columns] = WITHHELD if columns == ["diagnosis"] else np.nan
            for at in places:
                self.reasons[at].append(why)
        if "session" not in self.selection.sources:
            pattern = self.layout.id_pattern if self.layout else None
            roster = Roster((), pattern) if pattern else roster or Roster()
            visits = [roster.split(name) for name in rows["subject"].tolist()]
            rows[["subject", "session"]] = visits
        checks = [self._checks(at) for at in range(len(rows))]
        rows = rows.copy().assign(checks=pd.Series(checks, dtype=object), row=self.cells.index)
        if self.layout:
            rows = rows.iloc[best_first(rows, self.cells, self.selection)].reset_index(drop=True)
            self.notes.append(f"{self.origin} was read as {self.layout.name}. {self.layout.note}")
        if self.in_cm3:
            self.notes.append(f"{self.origin}: {some(self.in_cm3)} in cm³, converted to mm³.")
        notes = tuple(note.strip() for note in self.notes)
        layout = self.layout.name if self.layout else ""
        unused = tuple(h for h in self.selection.header if h and h not in self.cells)
        return Part(self.origin, rows, layout, notes, tuple(self.cells.columns), unused)

    def _title(self, name: str) -> str:
        return self.selection.sources[name][0][0]

    def _checks(self, at: int) -> tuple[Check, ...]:
        if at not in self.reasons:
            return ()
        reason = f"{self.origin}, row {self.cells.index[at]}: {'; '.join(self.reasons[at])}."
        return (withheld("table", "table-value", reason),)

    def _column(self, name: str, sources: list[Source]) -> Any:
        first, *others = (self._text(name, source) for source in sources)
        for other, source in zip(others, sources[1:], strict=True):
            if self.layout:
                first = [a or b for a, b in zip(first, other, strict=True)]
            elif other != first:
                raise StudyError(
                    f"it and {source[0]} both look like {name}, but differ. "
                    f"Drop one with `columns: {{{source[0]}: ignore}}`."
                )
        if name in _NAMES:
            return self._names(name, first)
        if name in _DATES:
            return self._dates(name, first)
        if reader := read_diagnoses if name == "entry_diagnosis" else READERS.get(name):
            words = pd.Series([word or None for word in reader(first, self.settings)], dtype="str")
            return words.astype(float) if name == "apoe4" else words
        return self._numbers(name, first)

    def _text(self, name: str, source: Source) -> list[str]:
        """The cells, with a layout's codes spelt out, and the empty string for what is missing."""
        if len(source) > 1:
            parts = zip(*(self._text(name, (header,)) for header in source), strict=True)
            return ["-".join(map(code, cells)) if all(cells) else "" for cells in parts]
        cells: list[str] = self.cells[source[0]].tolist()
        if name == "subject":
            return cells
        # NA may be a session's name, or a site's in a table that adstage wrote.
        own = self.selection.header[: len(DESCRIPTORS)] == DESCRIPTORS
        literal = not self.layout and (name == "session" or (name == "site" and own))
        missing = {"n/a"} if literal else set(MISSING)
        if name == "diagnosis":
            missing -= set(map(code, self.settings.labels))
        if self.layout and name != "centiloid":
            missing |= {form for c in self.layout.missing for form in (c, f"{c}.0")}
        meant = {cell: "" for cell in set(cells) if cell.lower() in missing}
        for header, words in self.layout.codes.items() if self.layout else ():
            if bare(header) == bare(source[0]) and not family(name):
                filled = set(cells) - {"", *meant}
                meant |= {cell: words.get(code(cell), words.get("*", cell)) for cell in filled}
        return [meant.get(cell, cell) for cell in cells] if meant else cells

    def _rows(self, places: Any) -> str:
        return f"row {some(self.cells.index[places])}"

    def _names(self, name: str, cells: list[str]) -> pd.Series:
        if garbled := [at for at, cell in enumerate(cells) if "\ufffd" in cell]:
            raise StudyError(f"{self._rows(garbled)} is not UTF-8. Save the file as CSV UTF-8.")
        if broken := [at for at, cell in enumerate(cells) if re.search("[\0-\x1f]", cell)]:
            raise StudyError(f"{self._rows(broken)} holds a line break or tab. Remove it.")
        if name == "subject" and (blank := [at for at, cell in enumerate(cells) if not cell]):
            raise StudyError(f"{self._rows(blank)} has no id. Fill it in, or delete the row.")
        optional = name in ("site", "full_id")
        return pd.Series([cell or None for cell in cells] if optional else cells, dtype="str")

    def _dates(self, name: str, cells: list[str]) -> list[float]:
        days = read_days(cells, self.settings.date_order, birth=name == "birth")
        unread = [at for at, day in enumerate(days) if cells[at] and day != day]
        if unread and not self.layout:
            raise StudyError(
                f"{cells[unread[0]]!r} is not a date ({self._rows(unread)}). Write dates as "
                f"2024-12-31, or set `columns: {{{self._title(name)}: ignore}}`."
            )
        return days

    @cached_property
    def _usual_mark(self) -> str | None:
        numeric = [*features_in(self.selection.sources), "age", "education"]
        headers = [self._title(name) for name in numeric if name in self.selection.sources]
        sample = self.cells[headers].head(50).to_numpy().ravel().tolist()
        return decimal_mark(sample)

    def _numbers(self, name: str, cells: list[str]) -> Numbers:
        title, (low, high) = self._title(name), possible(name)
        stated = {"point": ".", "comma": ",", None: None}[self.settings.decimal]
        values = read_numbers(cells, (low, high), stated, self._usual_mark)
        filled = np.array(list(map(bool, cells)))
        # Zeros and negative codes say nothing of the column's unit.
        typical = np.median(given) if (given := values[values > 0]).size else np.nan
        if is_in_cm3(name, typical):
            values = np.where(values > 0, np.round(1000 * values, 9), values)
            self.in_cm3.append(title)
            typical *= 1000
        right = (low <= values) & (values <= high) & np.isfinite(values)
        text = filled & np.isnan(values)
        if filled.sum() > 2 and (typical < low or typical > high or 2 * text.sum() > filled.sum()):
            bounds = f" from {low:,} to {high:,}" if np.isfinite(high) else ""
            raise StudyError(
                f"most values are like {cells[np.argmax(filled & ~right)]!r}, but {name} is a "
                f"number{bounds}. Use mm, mm³ and years, or set `columns: {{{title}: ignore}}`."
            )
        if name == "education" and self._is_scale_of_levels(values):
            self.notes.append(f"{self.origin}: {title} holds levels, not years, so it is not used.")
            return np.full(len(cells), np.nan)

        wrong = filled & (~right | np.isin(values, _SENTINELS))
        for at in np.flatnonzero(wrong):
            self.reasons[int(at)].append(f"{title} cannot be {cells[at]}, so it is withheld")
        return np.where(wrong, np.nan, values)

    def _convert_horns(self, rows: pd.DataFrame) -> None:
        """A temporal horn can be tiny in mm³ too, so its unit is taken from its neighbours."""
        for side in SIDES:
            horn, neighbour = f"volume_{side}_inflatvent", f"volume_{side}_hippocampus"
            converted = neighbour in rows and self._title(neighbour) in self.in_cm3
            if horn in rows and converted and rows[horn].median() < _LARGEST_HORN_CM3:
                rows[horn] = (1000 * rows[horn]).round(9)
                self.in_cm3.append(self._title(horn))

    def _is_scale_of_levels(self, values: Numbers) -> bool:
        given = values[~np.isnan(values)]
        said = "education" in self.selection.stated or self._title("education") == "education"
        return not said and given.size >= _ENOUGH_PEOPLE and given.max() <= _HIGHEST_LEVEL
