"""The verdict of one quality check on one visit."""

from typing import Literal

from adstage.study.record import Record

Modality = Literal["mri", "texture", "pet", "table"]
Status = Literal["ok", "flagged", "excluded"]


class Check(Record):
    modality: Modality
    status: Status
    reason: str = ""
    """Whole sentences: the file, what was found, and what to do."""
    name: str = ""
    """A short fixed name such as `pet-fit`, by which a user overrules the check."""


def withheld(modality: Modality, name: str, reason: str) -> Check:
    return Check(modality=modality, status="excluded", reason=reason, name=name)
