"""A healthy 72-year-old's brain, and how ageing and Alzheimer's disease change it.

These are round, believable figures for a simulation. They are not reference norms.
"""

from typing import NamedTuple

AGE = 72.0
ICV = 1.5e6  # mm³


class Region(NamedTuple):
    thickness: float  # mm
    area: float  # mm²
    thinning: float  # per cent lost with each unit of severity
    suvr: float  # without amyloid, as a scanner sees it: blurred with the white matter
    binding: float  # the rise with amyloid, relative to that of the cortical summary
    in_summary: bool


class Structure(NamedTuple):
    volume: float  # mm³, one side
    spread: float  # per cent, between people of the same age and head size
    ageing: float  # per cent a year
    disease: float  # per cent with each unit of severity


REGIONS = {
    "bankssts": Region(2.42, 930, 3.0, 1.14, 1.10, False),
    "caudalanteriorcingulate": Region(2.60, 630, 0.4, 1.10, 1.00, True),
    "caudalmiddlefrontal": Region(2.46, 2050, 2.2, 1.05, 1.00, True),
    "cuneus": Region(1.86, 1450, 0.7, 1.06, 0.55, False),
    "entorhinal": Region(3.40, 410, 7.0, 0.90, 0.30, False),
    "fusiform": Region(2.64, 2950, 3.0, 1.01, 0.80, False),
    "inferiorparietal": Region(2.36, 4650, 3.0, 1.02, 1.05, True),
    "inferiortemporal": Region(2.72, 3100, 3.3, 0.98, 0.95, True),
    "isthmuscingulate": Region(2.28, 930, 2.5, 1.09, 1.05, True),
    "lateraloccipital": Region(2.15, 4800, 1.3, 1.03, 0.65, False),
    "lateralorbitofrontal": Region(2.58, 2500, 1.4, 1.05, 1.00, True),
    "lingual": Region(1.98, 2950, 1.0, 1.02, 0.50, False),
    "medialorbitofrontal": Region(2.38, 1830, 1.4, 0.98, 1.15, True),
    "middletemporal": Region(2.76, 3150, 3.5, 0.95, 0.95, True),
    "parahippocampal": Region(2.66, 640, 3.8, 0.96, 0.50, False),
    "paracentral": Region(2.34, 1400, 0.9, 1.06, 0.80, False),
    "parsopercularis": Region(2.48, 1420, 1.5, 1.03, 0.95, True),
    "parsorbitalis": Region(2.60, 720, 1.3, 0.97, 0.95, True),
    "parstriangularis": Region(2.34, 1350, 1.3, 1.04, 1.00, True),
    "pericalcarine": Region(1.60, 1420, 0.3, 1.12, 0.60, False),
    "postcentral": Region(2.02, 4000, 1.0, 1.01, 0.70, False),
    "posteriorcingulate": Region(2.38, 1130, 1.7, 1.09, 1.20, True),
    "precentral": Region(2.46, 4750, 1.2, 1.07, 0.65, False),
    "precuneus": Region(2.30, 3700, 2.8, 1.05, 1.25, True),
    "rostralanteriorcingulate": Region(2.78, 700, 1.0, 1.04, 1.15, True),
    "rostralmiddlefrontal": Region(2.28, 5400, 1.8, 0.99, 1.15, True),
    "superiorfrontal": Region(2.60, 6700, 1.9, 0.98, 1.05, True),
    "superiorparietal": Region(2.14, 5200, 2.0, 1.00, 0.90, True),
    "superiortemporal": Region(2.66, 3600, 2.9, 0.97, 0.90, True),
    "supramarginal": Region(2.44, 3600, 2.6, 0.99, 1.00, True),
    "frontalpole": Region(2.66, 270, 1.2, 0.88, 0.95, True),
    "temporalpole": Region(3.58, 470, 4.2, 0.88, 0.55, False),
    "transversetemporal": Region(2.28, 380, 1.3, 1.03, 0.85, False),
    "insula": Region(2.92, 2300, 1.8, 1.01, 0.85, False),
}

STRUCTURES = {
    "hippocampus": Structure(3800, 7, -0.7, -8.5),
    "amygdala": Structure(1520, 10, -0.6, -9.5),
    "thalamus": Structure(6600, 7, -0.5, -1.5),
    "caudate": Structure(3400, 10, 0.0, -0.8),
    "putamen": Structure(4500, 9, -0.4, -2.0),
    "pallidum": Structure(1850, 9, -0.1, 0.0),
    "accumbens": Structure(470, 14, -0.9, -4.5),
    "ventraldc": Structure(3750, 7, -0.3, -1.0),
    "lateralventricle": Structure(13000, 30, 2.5, 15.0),
    "inflatvent": Structure(520, 32, 3.0, 32.0),
}

# The disease spares these. The brainstem's figure is for both sides.
HINDBRAIN = {
    "cerebellumcortex": Structure(50_500, 3.5, -0.2, 0.0),
    "cerebellumwhitematter": Structure(13_000, 8, -0.4, 0.0),
    "brainstem": Structure(21_000, 5, -0.2, 0.0),
}

# SUVR without amyloid and relative binding, as in Region. The striatum takes up plaques early.
NUCLEAR_UPTAKE = {
    "hippocampus": (1.10, 0.15),
    "amygdala": (1.02, 0.35),
    "thalamus": (1.28, 0.35),
    "caudate": (1.05, 0.70),
    "putamen": (1.27, 0.95),
    "pallidum": (1.52, 0.45),
    "accumbens": (1.08, 1.15),
    "ventraldc": (1.46, 0.10),
}
