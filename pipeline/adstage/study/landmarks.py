"""Where the Desikan-Killiany regions lie, well enough for a schematic but not for measuring."""

Point = tuple[float, float, float]

# Approximate centres in the right hemisphere: MNI millimetres to the right, front and top.
CORTEX_CENTRES: dict[str, Point] = {
    "bankssts": (53, -43, 7),
    "caudalanteriorcingulate": (5, 20, 30),
    "caudalmiddlefrontal": (37, 12, 49),
    "cuneus": (7, -82, 24),
    "entorhinal": (23, -6, -34),
    "fusiform": (36, -44, -20),
    "inferiorparietal": (45, -66, 32),
    "inferiortemporal": (52, -32, -25),
    "isthmuscingulate": (7, -46, 21),
    "lateraloccipital": (32, -90, 1),
    "lateralorbitofrontal": (25, 33, -17),
    "lingual": (14, -68, -5),
    "medialorbitofrontal": (6, 40, -18),
    "middletemporal": (60, -26, -13),
    "parahippocampal": (25, -31, -18),
    "paracentral": (7, -28, 59),
    "parsopercularis": (50, 15, 14),
    "parsorbitalis": (44, 43, -12),
    "parstriangularis": (50, 32, 4),
    "pericalcarine": (11, -81, 7),
    "postcentral": (46, -23, 48),
    "posteriorcingulate": (5, -18, 39),
    "precentral": (41, -9, 48),
    "precuneus": (8, -58, 41),
    "rostralanteriorcingulate": (5, 38, 3),
    "rostralmiddlefrontal": (35, 46, 20),
    "superiorfrontal": (12, 28, 47),
    "superiorparietal": (24, -60, 56),
    "superiortemporal": (57, -12, -3),
    "supramarginal": (56, -35, 35),
    "frontalpole": (9, 67, -10),
    "temporalpole": (31, 14, -37),
    "transversetemporal": (45, -21, 8),
    "insula": (38, 1, -1),
}


def centre(region: str) -> Point:
    """The centre of a region named with its side, such as `lh_precuneus`."""
    side, _, name = region.partition("_")
    x, y, z = CORTEX_CENTRES[name]
    return ({"lh": -x, "rh": x}[side], y, z)
