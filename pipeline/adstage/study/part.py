"""What one table or one tree of folders says about a cohort."""

from dataclasses import dataclass

import pandas as pd

from adstage.study.columns import features_in

MRI = ("freesurfer", "t1")


@dataclass(frozen=True)
class Part:
    origin: str
    """The file or pattern, for messages."""
    rows: pd.DataFrame
    """`subject`, `session`, `date` (a day number) and `checks` (a tuple), then whatever it has."""
    layout: str = ""
    """The name of a downloaded table's layout. Its faults are withheld, as nobody can fix them."""
    notes: tuple[str, ...] = ()


def mri_columns(rows: pd.DataFrame) -> list[str]:
    features = features_in(rows.columns, "thickness", "volume", "texture")
    return features + [column for column in MRI if column in rows]


def pet_columns(rows: pd.DataFrame) -> list[str]:
    return features_in(rows.columns, "suvr", "centiloid") + (["pet"] if "pet" in rows else [])
