"""Which folders and tables belong together, judged by the ids that they share."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from adstage.study.columns import features_in
from adstage.study.folders.freesurfer import find_freesurfer
from adstage.study.ids import Roster, VisitId, subject_key
from adstage.study.problems import StudyError
from adstage.study.settings import CohortSettings
from adstage.study.survey.inventory import Inventory
from adstage.study.survey.locations import bids_roots, freesurfer_locations, pet_pattern
from adstage.study.tables.selection import Selection, select
from adstage.study.tables.sheet import read_sheet

# Ids are sought among the first columns only, to keep a wide download small in memory.
_ID_COLUMNS = 12


@dataclass
class Group:
    """A cohort in the making."""

    home: Path
    visits: set[VisitId] = field(default_factory=set)
    features: set[str] = field(default_factory=set)
    consortium: str = ""
    freesurfer: str | None = None
    pet: str | None = None
    participants: Path | None = None
    tables: list[Path] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)

    @property
    def people(self) -> set[str]:
        return _people(self.visits)

    def visits_beside(self, listed: set[VisitId]) -> set[VisitId]:
        """The visits, with folders such as s1_m12 split as a table's visits say."""
        if not self.freesurfer:
            return self.visits
        roster = Roster(listed)
        return {visit if visit[1] else roster.split(visit[0]) for visit in self.visits}


def _people(visits: set[VisitId]) -> set[str]:
    return {subject_key(subject) for subject, _ in visits}


@dataclass(frozen=True)
class _Table:
    path: Path
    selection: Selection
    cells: pd.DataFrame

    @property
    def features(self) -> set[str]:
        # Head size comes with every kind of table, so it says nothing of which cohort this is.
        return set(features_in(self.selection.sources)) - {"volume_icv"}

    @property
    def consortium(self) -> str:
        return self.selection.layout.consortium if self.selection.layout else ""

    def header_of(self, name: str) -> str | None:
        return found[0][0] if (found := self.selection.sources.get(name)) else None

    def visits(self, header: str) -> set[VisitId]:
        ids = self.cells[header].tolist()
        if session := self.header_of("session"):
            return set(zip(ids, self.cells[session].tolist(), strict=True))
        return set(map(Roster().split, ids))


def group(inventory: Inventory, folder: Path) -> tuple[list[Group], list[Path]]:
    """The cohorts, and the tables of people that belong to none of them."""
    groups = []
    for location in freesurfer_locations(inventory.subjects):
        with suppress(StudyError):
            visits = {visit for visit, _ in find_freesurfer(location, Roster())}
            groups.append(Group(Path(location.partition("{")[0]), visits, freesurfer=location))
    strays = []
    for table in sorted(_tables(inventory), key=lambda table: not table.features):
        if _attach(table, groups):
            continue
        header = table.header_of("subject")
        if header and (table.features or not groups):
            groups.append(Group(table.path, consortium=table.consortium))
            _add(table, header, groups[-1])
        elif header:
            strays.append(table.path)
    for each in groups:
        if not each.features or each.freesurfer:
            each.pet = _pet_of(each, inventory, folder)
    return groups, strays


def _tables(inventory: Inventory) -> Iterator[_Table]:
    def choose(header: list[str]) -> list[str]:
        selections.append(select(header, CohortSettings()))
        sources = selections[-1].sources
        keys = [sources[name][0][0] for name in ("subject", "session") if name in sources]
        return [*keys, *header[:_ID_COLUMNS]]

    selections: list[Selection] = []
    for path in inventory.tables:
        with suppress(StudyError):
            cells = read_sheet(path, choose=choose)
            refused = (layout := selections[-1].layout) and layout.refusal
            if selections[-1].sources and len(cells) and len(cells.columns) > 1 and not refused:
                yield _Table(path, selections[-1], cells)


def _attach(table: _Table, groups: list[Group]) -> bool:
    """Add the table to the nearest cohort that has most of its people, by any column."""
    usual = table.header_of("subject")
    headers = [usual] if usual else []
    if not table.selection.layout:
        headers += [h for h in map(str, table.cells.columns) if h not in table.selection.needed()]
    listed = {header: table.visits(header) for header in headers}
    choices = []
    for each in groups:
        together = bool(table.consortium) and table.consortium == each.consortium
        for header in headers:
            ids, people = _people(listed[header]), _people(each.visits_beside(listed[header]))
            shared = len(ids & people)
            # Ages and scores would pass for ids that are small numbers.
            plausible = header == usual or not all(map(str.isdigit, ids))
            fits = 2 * shared > min(len(ids), len(people)) and plausible
            if together or (fits and not table.features & each.features):
                nearness = len(os.path.commonpath([table.path.absolute(), each.home.absolute()]))
                choices.append(((nearness, shared, header == usual), header, each))
    if choices:
        _add(table, *max(choices, key=lambda choice: choice[0])[1:])
    return bool(choices)


def _add(table: _Table, header: str, cohort: Group) -> None:
    lists = not (table.features or table.consortium or cohort.participants)
    if lists and (cohort.freesurfer or not cohort.features):
        cohort.participants = table.path
    else:
        cohort.tables.append(table.path)
    if header != table.header_of("subject"):
        cohort.columns[header] = "subject"
    listed = table.visits(header)
    cohort.visits = cohort.visits_beside(listed) | listed
    cohort.features |= table.features
    cohort.headers += table.selection.header


def _pet_of(cohort: Group, inventory: Inventory, folder: Path) -> str | None:
    people = cohort.people
    shared = {root: len(ids & people) for root, ids in bids_roots(inventory.images).items()}
    if any(shared.values()):
        return max(shared, key=lambda root: (shared[root], -len(root)))
    return pet_pattern(inventory.images, cohort.visits, folder)
