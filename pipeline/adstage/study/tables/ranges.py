"""What a measurement can be. The bounds catch codes, slips and wrong units, never disease."""

import math

from adstage.study.columns import CORTEX, family, sides_of

Range = tuple[float, float]

_FIELDS = {"age": (1, 120), "education": (0, 40)}
# In mm³. Each spans under a factor of 1,000, so that cm³ cannot pass for mm³, and holds all of
# ABIDE's and OASIS's successful segmentations with room to spare.
_VOLUMES = {
    "icv": (500_000, 3_000_000),
    "brain": (300_000, 2_500_000),
    "brainstem": (3_000, 60_000),
    "hippocampus": (300, 10_000),
    "amygdala": (50, 5_000),
    "thalamus": (1_000, 20_000),
    "caudate": (300, 12_000),
    "putamen": (500, 15_000),
    "pallidum": (100, 6_000),
    "accumbens": (5, 3_000),
    "ventraldc": (500, 10_000),
    "lateralventricle": (400, 300_000),
} | dict.fromkeys(CORTEX, (70, 60_000))
_FAMILIES = {
    "thickness": (0.5, 6),
    "volume": (0, 3_000_000),
    "suvr": (0.01, 10),
    "centiloid": (-100, 500),
}


def possible(column: str) -> Range:
    if is_known_volume(column):
        low, high = _VOLUMES[column.rpartition("_")[2]]
        return (2 * low, 2 * high) if sides_of(column) else (low, high)
    return _FIELDS.get(column) or _FAMILIES.get(family(column) or "", (-math.inf, math.inf))


def is_known_volume(column: str) -> bool:
    prefix, _, region = column.rpartition("_")
    sided = prefix in ("volume_lh", "volume_rh", "volume_bilateral")
    whole = prefix == "volume" and region in ("icv", "brain", "brainstem")
    return region in _VOLUMES and (sided or whole)
