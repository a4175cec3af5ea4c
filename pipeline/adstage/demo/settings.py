"""Where the demo study keeps its files, as config.yaml would say it."""

from pathlib import Path
from typing import Any

PARTICIPANTS = "participants.tsv"
SOURCE = "source.tsv"
FREESURFER = "freesurfer/{subject}_{session}"
PET = "pet/{subject}_{session}.nii.gz"


def demo_cohorts(folder: Path) -> dict[str, Any]:
    """The `target` and `cohorts` settings of a demo study in this folder."""
    return {
        "target": "clinic",
        "cohorts": {
            "clinic": {
                "participants": str(folder / PARTICIPANTS),
                "freesurfer": str(folder / FREESURFER),
                "pet": str(folder / PET),
            },
            "source": {"table": str(folder / SOURCE)},
        },
    }
