"""From a cohort's parts to its visits: who they are, and what belongs to each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from adstage.study.checks import Check
from adstage.study.ids import names_of, respelt, subject_key, visit_key
from adstage.study.joining import is_timeless, join, once_per_visit, stack
from adstage.study.part import Part, mri_columns, pet_columns
from adstage.study.problems import StudyError, gathered_in, raise_any, some
from adstage.study.settings import CohortSettings
from adstage.study.spellings import plain
from adstage.study.tables import adni
from adstage.study.tables.dates import YEAR, day_in, written
from adstage.study.tables.ranges import possible

_PERSONAL = ("sex", "education", "apoe4", "birth")


def gather_visits(
    listing: Part | None, tables: Sequence[Part], folders: Sequence[Part], settings: CohortSettings
) -> Part:
    """One row per visit. Scans and features make the visits; a participants table selects them."""
    parts = [*([listing] if listing else []), *tables, *folders]
    parts, notes = _in_common(_with_full_ids(parts), settings, listed=listing is not None)
    count = len(parts) - len(folders)
    problems: list[str] = []
    tidy = []
    for part in [*stack(parts[: bool(listing)]), *stack(parts[bool(listing) : count])]:
        with gathered_in(problems):
            tidy.append(once_per_visit(part))
    raise_any(problems)
    notes += [note for part in tidy for note in part.notes]
    parts = [_numbered(p) for p in _with_known_dates([*tidy, *parts[count:]], len(tidy))]
    listing = parts.pop(0) if listing else None

    # MRI comes first, as its date is the visit's. ADNIMERGE yields to the tables that it sums up.
    parts.sort(key=lambda part: (not mri_columns(part.rows), part.layout == adni.MERGE.name))
    measuring = [part for part in parts if _measures(part)]
    describing = [part for part in parts if not _measures(part)]
    within = settings.pair_within_days
    visits = measuring.pop(0) if measuring else listing
    assert visits is not None
    for part in measuring:
        visits, _ = join(visits, part, within, "both")
    later = [*describing, *([listing] if listing and listing is not visits else [])]
    for part in sorted(later, key=lambda part: (is_timeless(part.rows), part is not listing)):
        visits, dropped = join(visits, part, within, "listed" if part is listing else "visits")
        if dropped:
            notes.append(f"Left out, as {part.origin} does not list them: {some(dropped)}.")
    rows = _with_personal(_named(visits.rows), [*parts, *([listing] if listing else [])])
    rows = _without(rows, settings.leave_out).sort_values(["subject", "session"], ignore_index=True)
    notes += _check_shared_scans(rows, visits.origin)
    if "diagnosis" in rows:
        notes += _one_label_notes(rows, later)
    return Part(visits.origin, _within_limit(rows, within), notes=tuple(notes))


def _measures(part: Part) -> bool:
    return bool(mri_columns(part.rows) or pet_columns(part.rows))


def _with_full_ids(parts: list[Part]) -> list[Part]:
    """ADNI's tables join on RID, but folders and people go by PTID, which only some tables have."""
    full = {
        short: name
        for part in parts
        if "full_id" in part.rows
        for short, name in part.rows[["subject", "full_id"]].dropna().to_numpy().tolist()
    }
    # A PTID ends in the RID, so any other part's ids serve as well.
    for part in parts if any(p.layout.startswith("ADNI") for p in parts) else ():
        ends = part.rows["subject"].str.extract(r"^(\d{3}_S_0*(\d+))$").dropna()
        full |= dict(zip(ends[1], ends[0], strict=True))
    return [
        replace(part, rows=_renamed(part.rows, full).drop(columns="full_id", errors="ignore"))
        for part in parts
    ]


def _renamed(rows: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    subjects = [names.get(name, name) for name in rows["subject"].tolist()]
    return rows.assign(subject=pd.Series(subjects, rows.index, dtype="str"))


def _in_common(
    parts: list[Part], settings: CohortSettings, listed: bool
) -> tuple[list[Part], list[str]]:
    """The parts with one spelling of each id, and without the people who are not wanted."""
    known: set[str] = set()
    spelt = []
    for part in parts:
        rows = _renamed(part.rows, respelt(part.rows["subject"].tolist(), known))
        known |= set(rows["subject"].tolist())
        spelt.append(replace(part, rows=rows))
    people = [set(part.rows["subject"].tolist()) for part in spelt]
    makers = [at for at, part in enumerate(spelt) if _measures(part)]
    if not makers:
        raise StudyError(
            f"{some(part.origin for part in parts)}: no features were found. Add `freesurfer` "
            "folders or a `table` with headers such as volume_lh_hippocampus, or say what yours "
            "mean with `columns: {YOUR_HEADER: volume_lh_hippocampus}`."
        )
    cohort = people[0] if listed else set().union(*(people[at] for at in makers))
    problems, notes, kept = [], [], []
    for at, part in enumerate(spelt):
        # A table with the very same columns is more of the same, and need not share anyone.
        others = [
            other
            for other in ([0] if listed and at else makers)
            if other != at and _kind(spelt[other]) != _kind(part)
        ]
        theirs = set().union(*(people[other] for other in others))
        if others and (at or not listed) and not people[at] & theirs:
            problems.append(_no_match(part, spelt[others[0]]))
        elif (strangers := sorted(people[at] - cohort - set(settings.leave_out))) and (
            not part.layout
        ):
            why = f"{spelt[0].origin} does not list them" if listed else "they have no features"
            notes.append(f"Left out of {part.origin}, as {why}: {some(strangers)}.")
        rows = _without(part.rows[part.rows["subject"].isin(cohort)], settings.leave_out)
        kept.append(replace(part, rows=rows.reset_index(drop=True)))
    raise_any(problems[-1:] if len(parts) == 2 else problems)
    return kept, notes


def _kind(part: Part) -> object:
    return part.layout or frozenset(part.rows.columns)


def _no_match(part: Part, other: Part) -> str:
    ours, theirs = (sorted(set(p.rows["subject"].tolist())) for p in (part, other))
    loose = [{plain(subject_key(name)).lstrip("0") for name in ids} for ids in (ours, theirs)]
    fix = (
        "They differ only in case, punctuation or leading zeros; spell them alike."
        if loose[0] & loose[1]
        else "Name the right column with `columns: {YOUR_HEADER: subject}`, or correct the "
        "pattern; `id_pattern` splits ids that hold the session too."
    )
    return (
        f"No id in {part.origin} ({some(ours, 3)}) matches one in {other.origin} "
        f"({some(theirs, 3)}). {fix}"
    )


def _without(rows: pd.DataFrame, unwanted: Sequence[str]) -> pd.DataFrame:
    if not (names := set(unwanted)):
        return rows
    visits = zip(rows["subject"].tolist(), rows["session"].tolist(), strict=True)
    return rows.loc[[not names & names_of(*visit) for visit in visits]]


def _with_known_dates(parts: list[Part], tables: int) -> list[Part]:
    """A folder's session takes its date from a table that has that session."""
    dates: dict[tuple[str, str], float] = {}
    for part in reversed(parts[:tables]):
        dated = part.rows[part.rows["date"].notna() & (part.rows["session"] != "")]
        keys = map(visit_key, dated["subject"].tolist(), dated["session"].tolist())
        dates |= dict(zip(keys, dated["date"].tolist(), strict=True))
    for at in range(tables, len(parts)) if dates else ():
        rows = parts[at].rows
        keys = map(visit_key, rows["subject"].tolist(), rows["session"].tolist())
        known = pd.Series([dates.get(key, np.nan) for key in keys], dtype=float)
        parts[at] = replace(parts[at], rows=rows.assign(date=rows["date"].fillna(known)))
    return parts


def _numbered(part: Part) -> Part:
    """Number the rows that hold a scan, to see later whether one went to several visits."""
    rows = part.rows
    for name, columns in (("mri_row", mri_columns(rows)), ("pet_row", pet_columns(rows))):
        if columns:
            numbers = pd.Series([f"{part.origin}:{at}" for at in range(len(rows))], dtype="str")
            rows = rows.assign(**{name: numbers.where(rows[columns].notna().any(axis=1))})
    return replace(part, rows=rows)


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    """Visits that only their dates tell apart take those as their sessions."""
    alike = rows.duplicated(["subject", "session"], keep=False) & rows["date"].notna()
    sessions = [
        f"{session}_{written(date)}".lstrip("_") if renamed else session
        for session, date, renamed in zip(
            rows["session"].tolist(), rows["date"], alike, strict=True
        )
    ]
    rows = rows.assign(session=pd.Series(sessions, rows.index, dtype="str"))
    if (twice := rows[rows.duplicated(["subject", "session"])]).size:
        raise StudyError(
            f"The visits of {some(twice['subject'])} cannot be told apart. "
            "Give every row of theirs a session or a date."
        )
    return rows


def _with_personal(rows: pd.DataFrame, parts: Sequence[Part]) -> pd.DataFrame:
    """What does not change is taken from any row of the person, and age from the date of birth."""
    for name in _PERSONAL:
        if given := [part.rows[["subject", name]] for part in parts if name in part.rows]:
            said = pd.concat(given).dropna().drop_duplicates()
            agreed = said.drop_duplicates("subject", keep=False).set_index("subject")[name]
            rows[name] = rows[name].fillna(rows["subject"].map(agreed))
    if "birth" in rows:
        age = ((rows["date"].fillna(rows["session"].map(day_in)) - rows["birth"]) / YEAR).round(2)
        age = age.where(age.between(*possible("age")))
        rows["age"] = rows["age"].fillna(age) if "age" in rows else age
    return rows


def _check_shared_scans(rows: pd.DataFrame, origin: str) -> list[str]:
    """One MRI may serve several PET scans. Any other scan without a session is a question."""
    fix = "Put {session} in the pattern, or give the table a `session` or `date` column."
    numbers = rows.reindex(columns=["subject", "mri_row", "pet_row", "diagnosis"])
    with_pet = numbers.dropna(subset="pet_row")
    if (shared := with_pet[with_pet.duplicated("pet_row")]).size:
        raise StudyError(
            f"{origin}: one PET scan fits several visits of {some(shared['subject'])}. {fix}"
        )
    with_mri = numbers.dropna(subset="mri_row")
    labels = with_mri[with_mri["pet_row"].isna()].dropna(subset="diagnosis")
    labels = labels.drop_duplicates(["mri_row", "diagnosis"])
    if (torn := labels[labels.duplicated("mri_row")]).size:
        raise StudyError(
            f"{origin}: one MRI fits several visits of {some(torn['subject'])}, whose diagnoses "
            f"differ. {fix}"
        )
    shared = with_mri[with_mri.duplicated("mri_row")]
    return [f"One MRI serves several visits of {some(shared['subject'])}."] if shared.size else []


def _one_label_notes(rows: pd.DataFrame, parts: Sequence[Part]) -> list[str]:
    return [
        f"{part.origin} has one diagnosis for each person, which is used for all their visits."
        for part in parts
        if "diagnosis" in part.rows and is_timeless(part.rows) and not rows["subject"].is_unique
    ]


def _within_limit(rows: pd.DataFrame, within: int) -> pd.DataFrame:
    """Withhold a PET or a diagnosis that its own row dates too far from the MRI."""
    checks = rows["checks"].tolist()
    for name, modality, what, columns in (
        ("pet_date", "pet", "PET", pet_columns(rows)),
        ("diagnosis_date", "table", "diagnosis", ["diagnosis"]),
    ):
        if name not in rows or not set(columns) <= set(rows.columns):
            continue
        gaps = (rows[name] - rows["date"]).abs()
        far = (gaps > within) & rows[columns].notna().any(axis=1)
        rows.loc[far, columns] = np.nan
        for at in np.flatnonzero(far):
            reason = (
                f"The {what} is {gaps.iloc[at]:.0f} days from the MRI, so it is not used. "
                f"`pair_within_days` is {within}."
            )
            checks[at] += (
                Check(modality=modality, status="excluded", reason=reason, name="too-far-apart"),
            )
    return rows.assign(checks=pd.Series(checks, dtype=object))
