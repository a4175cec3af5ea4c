"""Matching the ids of tables and folders. Ids are opaque text: 0506 is never 506."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache

VisitId = tuple[str, str]
"""Subject and session. A visit without a session has the empty string."""


def subject_key(subject: str) -> str:
    """The id without BIDS's prefix, and with accents composed, as macOS leaves them apart."""
    return unicodedata.normalize("NFC", subject).removeprefix("sub-")


def session_key(session: str) -> str:
    label = unicodedata.normalize("NFC", session).casefold().removeprefix("ses-")
    return label.lstrip("0") or "0" if label.isdigit() else label


def visit_key(subject: str, session: str) -> VisitId:
    return subject_key(subject), session_key(session)


def respelt(ids: Iterable[str], reference: Iterable[str]) -> dict[str, str]:
    """Each id as the reference spells it, where exactly one on each side has its key."""
    ids, reference = set(ids), set(reference)
    own = Counter(map(subject_key, ids))
    theirs = Counter(map(subject_key, reference))
    spelling = {subject_key(name): name for name in reference}
    return {
        name: spelling[key] if own[key := subject_key(name)] == theirs[key] == 1 else name
        for name in ids
    }


def label(subject: str, session: str) -> str:
    return f"{subject}/{session}" if session else subject


def names_of(subject: str, session: str) -> set[str]:
    """The ways that a setting may name the visit: by its person, or as `id/session`."""
    sessions = {session, session.removeprefix("ses-")} - {""}
    return {subject, *(f"{subject}/{label}" for label in sessions)}


@cache
def _tokens(pattern: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"(\{subject\}|\{session\}|\*+)", pattern)))


def matches(pattern: str, name: str, bound: VisitId = ("", "")) -> Iterator[VisitId]:
    """Every way to read a name by a pattern, longest subject first, keeping what is `bound`."""
    return _matches(_tokens(pattern), name, bound)


def _matches(tokens: tuple[str, ...], name: str, bound: VisitId) -> Iterator[VisitId]:
    if not tokens:
        if not name:
            yield bound
        return
    token, rest = tokens[0], tokens[1:]
    subject, session = bound
    if literal := {"{subject}": subject, "{session}": session}.get(token, token.strip("*")):
        if name.startswith(literal):
            yield from _matches(rest, name[len(literal) :], bound)
        return
    shortest = 0 if token.startswith("*") else 1
    follows = rest[0] if rest and not re.match(r"\{subject\}|\{session\}|\*", rest[0]) else ""
    for end in range(len(name), (shortest if rest else max(shortest, len(name))) - 1, -1):
        if not name.startswith(follows, end):
            continue
        taken = {"{subject}": (name[:end], session), "{session}": (subject, name[:end])}
        yield from _matches(rest, name[end:], taken.get(token, bound))


class Roster:
    """The visits known so far, which settle where a name such as 002_S_0295_bl is to be split."""

    def __init__(self, visits: Collection[VisitId] = (), id_pattern: str | None = None) -> None:
        self._visits = {visit_key(*visit) for visit in visits}
        self._subjects = {subject for subject, _ in self._visits}
        self._has_sessions = any(session for _, session in self._visits)
        self._id_pattern = id_pattern

    def choose(self, readings: Iterable[VisitId]) -> VisitId:
        """The first reading that names a known visit, or else a known person, or else the first."""
        return max(
            readings,
            key=lambda visit: (
                visit_key(*visit) in self._visits,
                subject_key(visit[0]) in self._subjects,
            ),
        )

    def split(self, name: str, template: str = "") -> VisitId:
        """The visit behind an id or a FreeSurfer folder's name, which may hold the session."""
        name, _, own_template = name.partition(".long.")
        template = own_template or template
        readings = list(matches(self._id_pattern, name)) if self._id_pattern else []
        if bids := re.fullmatch(r"(sub-[^_]+)_(ses-[^_]+)", name):
            readings.append((bids[1], bids[2]))
        if template:
            person = person_of(template)
            rest = re.fullmatch(rf"{re.escape(person)}(?:[-_.](.+))?", name)
            session = (rest[1] or "") if rest else name
            readings += [(person, session), (template, session), (template, name)]
        readings.append((name, ""))
        if self._has_sessions:
            cuts = ((name[: cut.start()], name[cut.end() :]) for cut in re.finditer("[-_.]", name))
            readings += [cut for cut in cuts if visit_key(*cut) in self._visits]
        return self.choose(readings)


def superseded(names: Iterable[str]) -> set[str]:
    """The cross-sectional runs and the templates that the longitudinal runs here were made from."""
    return {part for name in names if ".long." in name for part in name.split(".long.", 1)}


def person_of(template: str) -> str:
    """The person whose within-subject template has this name."""
    affix = r"^(base|template)[-_.]|[-_.](base|template|long(-\w+)?)$"
    return re.sub(affix, "", template, flags=re.IGNORECASE) or template
