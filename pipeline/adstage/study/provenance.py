"""What a run was made of."""

from adstage.study.record import Record
from adstage.study.settings import Settings


class Provenance(Record):
    settings: Settings
    target: str
    synthetic: bool
    """Whether this is the demo."""
    notes: tuple[str, ...]
    versions: dict[str, str]
    checksums: dict[str, str]
    """SHA-256 of each table that was read. Those of the scans are in checksums.tsv."""
