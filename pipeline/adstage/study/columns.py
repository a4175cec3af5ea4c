"""The names of columns, diagnoses and brain regions."""

from collections.abc import Iterable

VISIT = ["subject", "session"]
COVARIATES = ["age", "sex", "education", "apoe4"]
DESCRIPTORS = [*VISIT, "site", "diagnosis", *COVARIATES, "tracer"]
TEXT = [*VISIT, "site", "diagnosis", "sex", "tracer"]

STAGES = ("CN", "MCI", "AD")
STAGE_OF = {"CN": "CN", "EMCI": "MCI", "MCI": "MCI", "LMCI": "MCI", "AD": "AD"}

MODALITY_OF = {
    "thickness": "mri",
    "volume": "mri",
    "texture": "texture",
    "suvr": "pet",
    "centiloid": "pet",
}

# Desikan-Killiany regions by their left id in aparc+aseg; the right id is 1000 higher.
CORTEX = {
    "bankssts": 1001,
    "caudalanteriorcingulate": 1002,
    "caudalmiddlefrontal": 1003,
    "cuneus": 1005,
    "entorhinal": 1006,
    "fusiform": 1007,
    "inferiorparietal": 1008,
    "inferiortemporal": 1009,
    "isthmuscingulate": 1010,
    "lateraloccipital": 1011,
    "lateralorbitofrontal": 1012,
    "lingual": 1013,
    "medialorbitofrontal": 1014,
    "middletemporal": 1015,
    "parahippocampal": 1016,
    "paracentral": 1017,
    "parsopercularis": 1018,
    "parsorbitalis": 1019,
    "parstriangularis": 1020,
    "pericalcarine": 1021,
    "postcentral": 1022,
    "posteriorcingulate": 1023,
    "precentral": 1024,
    "precuneus": 1025,
    "rostralanteriorcingulate": 1026,
    "rostralmiddlefrontal": 1027,
    "superiorfrontal": 1028,
    "superiorparietal": 1029,
    "superiortemporal": 1030,
    "supramarginal": 1031,
    "frontalpole": 1032,
    "temporalpole": 1033,
    "transversetemporal": 1034,
    "insula": 1035,
}

# Paired structures of aseg, with their left and right ids.
SUBCORTEX = {
    "hippocampus": (17, 53),
    "amygdala": (18, 54),
    "thalamus": (10, 49),
    "caudate": (11, 50),
    "putamen": (12, 51),
    "pallidum": (13, 52),
    "accumbens": (26, 58),
    "ventraldc": (28, 60),
    "lateralventricle": (4, 43),
    "inflatvent": (5, 44),
}

SIDES = ("lh", "rh")
CORTICAL_IDS = {
    f"{side}_{name}": label + offset
    for side, offset in zip(SIDES, (0, 1000), strict=True)
    for name, label in CORTEX.items()
}
SUBCORTICAL_IDS = {
    f"{side}_{name}": labels[index]
    for index, side in enumerate(SIDES)
    for name, labels in SUBCORTEX.items()
}


def family(column: str) -> str | None:
    """The family of a feature, or None for a column that is not one."""
    prefix, separator, _ = column.partition("_")
    return prefix if prefix in MODALITY_OF and (separator or prefix == "centiloid") else None


def features_in(columns: Iterable[str], *families: str) -> list[str]:
    """The features among the columns, of all families or the given ones, in a fixed order."""
    found = sorted(set(columns))
    return [c for wanted in families or MODALITY_OF for c in found if family(c) == wanted]
