"""Which rows of two lists belong to the same visit: by session, or else by nearest date."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from adstage.study.ids import session_key
from adstage.study.tables.dates import day_in

Pair = tuple[int, int]


class _When(NamedTuple):
    at: int
    session: str
    date: float
    """As a table or sidecar states it."""
    day: float
    """The date, or else what the session's name gives."""


def pair(left: pd.DataFrame, right: pd.DataFrame, within: int, reuse: bool = False) -> list[Pair]:
    """Positions of rows that go together. With `reuse`, a right row may serve several visits."""
    theirs = _by_subject(right)
    return [
        found
        for subject, own in _by_subject(left).items()
        if subject in theirs
        for found in _pair_person(own, theirs[subject], within, reuse)
    ]


def _by_subject(rows: pd.DataFrame) -> dict[str, list[_When]]:
    named = {session: day_in(session) for session in set(rows["session"].tolist())}
    people = defaultdict(list)
    columns = (rows[name].tolist() for name in ("subject", "session", "date"))
    for at, (subject, session, date) in enumerate(zip(*columns, strict=True)):
        people[subject].append(
            _When(at, session, date, named[session] if math.isnan(date) else date)
        )
    return people


def _stands_for_all(rows: list[_When], others: list[_When]) -> bool:
    """A person's only row, if nothing ties it to one of the others, goes with each of them."""
    if len(rows) > 1 or rows[0].session:
        return False
    return math.isnan(rows[0].day) or all(math.isnan(other.day) for other in others)


def _pair_person(left: list[_When], right: list[_When], within: int, reuse: bool) -> Iterator[Pair]:
    if _stands_for_all(right, left) or (_stands_for_all(left, right) and not (reuse and right[1:])):
        yield from ((a.at, b.at) for a in left for b in right)
        return
    by_session = defaultdict(list)
    for b in right:
        if b.session:
            by_session[session_key(b.session)].append(b)
    # Codes such as ADNI's `sc` come round again, so dates too far apart overrule a shared session.
    same_session = sorted(
        (a.session != b.session, 0 if math.isnan(gap) else gap, a.at, b.at)
        for a in left
        for b in by_session.get(session_key(a.session), ())
        if not (gap := abs(a.date - b.date)) > within
    )
    used_left: set[int] = set()
    used_right: set[int] = set()

    def take(choices: list[Pair]) -> Iterator[Pair]:
        for a, b in choices:
            if a not in used_left and (reuse or b not in used_right):
                used_left.add(a)
                used_right.add(b)
                yield a, b

    yield from take([(a, b) for *_, a, b in same_session])
    # Of two that are equally near, the earlier is taken.
    near = sorted(
        (gap, a.day + b.day, a.at, b.at)
        for a in left
        if a.at not in used_left and not math.isnan(a.day)
        for b in right
        if (gap := abs(a.day - b.day)) <= within
    )
    yield from take([(a, b) for *_, a, b in near])
