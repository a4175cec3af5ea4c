"""Joining a cohort's parts into one row per visit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from adstage.study.checks import Check
from adstage.study.columns import STAGE_OF, family, features_in
from adstage.study.pairing import pair
from adstage.study.part import Part
from adstage.study.problems import raise_any, some

_KEYS = ["subject", "session", "date"]
_BOOKKEEPING = ["checks", "row", "origin"]
# Two tables may round one measurement differently, as FreeSurfer's own do with eTIV.
_ROUNDING = 1e-3


def stack(parts: Sequence[Part]) -> list[Part]:
    """Tables of one kind, such as one per site or per release, as one; each visit in it once."""
    kinds: dict[object, list[Part]] = {}
    for part in parts:
        kinds.setdefault(part.layout or frozenset(part.rows.columns), []).append(part)
    stacked = []
    for alike in kinds.values():
        rows = pd.concat([p.rows.assign(origin=p.origin) for p in alike], ignore_index=True)
        stacked.append(Part(" and ".join(p.origin for p in alike), rows, alike[0].layout))
    return stacked


def once_per_visit(part: Part) -> Part:
    rows = part.rows
    if part.layout and (features := features_in(rows.columns)):
        # Reprocessed and repeated scans: the best comes first. Values of two rows are never mixed.
        rows = rows.iloc[np.argsort(rows[features].isna().all(axis=1), kind="stable")]
        for key, known in (("date", rows["date"].notna()), ("session", rows["session"] != "")):
            rows = rows[~(rows.duplicated(["subject", key]) & known.loc[rows.index])]
    key = (
        rows[_KEYS]
        if part.layout
        else rows[_KEYS].assign(date=rows["date"].where(rows["session"] == ""))
    )
    repeated = key.duplicated(keep=False)
    if not repeated.any():
        return replace(part, rows=rows.drop(columns=_BOOKKEEPING[1:]).reset_index(drop=True))

    values = [name for name in rows if name not in ("subject", "session", *_BOOKKEEPING)]
    visit = key[repeated].groupby(_KEYS, dropna=False, sort=False).ngroup()
    groups = rows[repeated].groupby(visit)
    merged = groups.first()
    checks = groups["checks"].sum().tolist()
    differing = groups[values].nunique() > 1
    problems = []
    for at in np.flatnonzero(differing.any(axis=1)):
        names = differing.columns[differing.iloc[at]].tolist()
        group = groups.get_group(at)
        found = (
            f"{some(group['origin'])}, rows {some(group['row'].tolist())}: "
            f"{label(*merged[['subject', 'session']].iloc[at])} is listed more than once, "
            f"with different {some(names)}"
        )
        if part.layout:
            merged.loc[at, names] = np.nan
            checks[at] += (_conflict(f"{found}, which is withheld."),)
        else:
            problems.append(
                f"{found}. Keep one row, tell the visits apart by a `session` or `date` column, "
                "or add the id to `leave_out`."
            )
            if len(problems) == 10:
                problems.append(
                    f"{part.origin}: {differing.any(axis=1).sum():,} visits in all are so."
                )
                break
    raise_any(problems)
    merged["checks"] = pd.Series(checks, merged.index, dtype=object)
    rows = pd.concat([rows[~repeated], merged], ignore_index=True).drop(columns=_BOOKKEEPING[1:])
    note = f"{part.origin}: repeated rows were counted once, for {some(merged['subject'])}."
    return replace(part, rows=rows, notes=() if part.layout else (note,))


def label(subject: str, session: str) -> str:
    return f"{subject}/{session}" if session else subject


def _conflict(reason: str) -> Check:
    return Check(modality="table", status="excluded", reason=reason, name="table-conflict")


def join(
    visits: Part, part: Part, within: int, keep: Literal["both", "visits", "listed"]
) -> tuple[Part, list[str]]:
    """The visits with the part's columns, and the names of the visits that were not kept.

    Scans add visits (`both`), clinical tables only describe them (`visits`), and the participants
    table decides which there are (`listed`).
    """
    left, right = visits.rows, part.rows
    pairs = pair(left, right, within, reuse=keep == "visits")
    lone_left = sorted(set(range(len(left))) - {a for a, _ in pairs})
    if keep != "listed":
        pairs += [(a, -1) for a in lone_left]
    if keep != "visits":
        pairs += [(-1, b) for b in sorted(set(range(len(right))) - {b for _, b in pairs})]
    ours = left.reindex([a for a, _ in pairs]).reset_index(drop=True)
    theirs = right.reindex([b for _, b in pairs]).reset_index(drop=True)

    checks = [
        (a if isinstance(a, tuple) else ()) + (b if isinstance(b, tuple) else ())
        for a, b in zip(ours["checks"].tolist(), theirs["checks"].tolist(), strict=True)
    ]
    shared = [name for name in ours if name in theirs and name not in ("session", "checks")]
    merged = {name: ours[name].where(ours[name].notna(), theirs[name]) for name in shared}
    first, second = (theirs, ours) if keep == "listed" else (ours, theirs)
    session = first["session"].fillna("")
    if keep != "visits":
        session = session.where(session != "", second["session"].fillna(""))
    merged["session"] = session

    lenient = visits.layout or part.layout
    problems = []
    for name in shared:
        differ = _disagree(str(name), ours, theirs, part)
        who = [
            label(*visit) for visit in zip(merged["subject"][differ], session[differ], strict=True)
        ]
        found = f"{visits.origin} and {part.origin} disagree on {name}"
        if who and not lenient:
            problems.append(
                f"{found} for {some(who)}. Correct one, or `ignore` it under `columns`."
            )
        elif who and not family(str(name)):
            merged[name] = merged[name].mask(differ)
            for at in np.flatnonzero(differ):
                checks[at] += (_conflict(f"{found}, which is withheld."),)
    raise_any(problems)

    merged["checks"] = pd.Series(checks, dtype=object)
    rows = pd.concat(
        [ours.drop(columns=list(merged)), theirs.drop(columns=list(merged)), pd.DataFrame(merged)],
        axis=1,
    )
    dropped = left.iloc[lone_left if keep == "listed" else []]
    origin = f"{visits.origin}, {part.origin}"
    return Part(origin, rows, lenient), list(map(label, dropped["subject"], dropped["session"]))


def is_timeless(rows: pd.DataFrame) -> bool:
    """Whether the rows are about people rather than visits."""
    return bool((rows["session"] == "").all() and rows["date"].isna().all())


def _disagree(name: str, ours: pd.DataFrame, theirs: pd.DataFrame, part: Part) -> pd.Series:
    a, b = ours[name], theirs[name]
    both = a.notna() & b.notna()
    if family(name):
        return both & ~np.isclose(a, b, rtol=_ROUNDING)
    if name == "diagnosis":
        # A diagnosis per person gives way to those of the person's several visits.
        yields = is_timeless(part.rows) & ours["subject"].duplicated(keep=False)
        return both & ~yields & (a.map(STAGE_OF) != b.map(STAGE_OF))
    return both & (a != b) & (name in ("sex", "apoe4", "tracer"))
