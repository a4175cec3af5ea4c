"""Partial-volume correction by the symmetric geometric transfer matrix (Sattarivand 2012).

Each region is taken to be uniform. Its mask, blurred as the scanner blurs, is one column of a
linear model of the image, and least squares gives the uptakes.
"""

import numpy as np

from adstage.features.pet.regions import GREY_IDS
from adstage.features.pet.tissues import TISSUES, Cells, Head, grouped
from adstage.features.subject_folder import Segmentation
from adstage.features.volume import FWHM_PER_SIGMA, Array, Volume, blur, sample

# Tiny regions would make the system ill-conditioned, so the choroid plexus and the like join a
# larger one. What is in no group, vessels included, belongs to the shells around the brain.
_GROUPS = [
    TISSUES["white"],
    TISSUES["ventricles"],
    *([label] for label in (7, 8, 16, 46, 47, *GREY_IDS.values())),
]
_BATCH = 32768


def corrected_uptake(pet: Volume, segmentation: Segmentation, head: Head, fwhm: float) -> Array:
    """The true uptake of each brain voxel's region, given a PET in T1 space and its resolution."""
    labels, cells = segmentation.labels, Cells.around(segmentation.labels)
    values = np.full(cells.shape, np.nan, np.float32)
    values[head.extent] = sample(pet, head.envelope.points(head.extent))
    measured = np.isfinite(values)
    # Interpolating the PET has blurred it a little more; averaging into cells, the masks too.
    cell_variance = (head.envelope.spacing**2 - labels.spacing**2) / 12
    extra_variance = float(np.mean(pet.spacing**2 / 6 - cell_variance))
    fwhm = np.sqrt(max(fwhm**2 + FWHM_PER_SIGMA**2 * extra_variance, 0))

    groups = grouped(labels.data, _GROUPS)
    columns, rest = [], np.ones(cells.shape, np.float32)
    for share in cells.shares(groups, len(_GROUPS)):
        columns.append(blur(Volume(share, cells.affine), fwhm).data[measured])
        rest -= share
    for shell in (*head.shells, np.ones(cells.shape, bool)):
        columns.append(blur(Volume(rest * shell, cells.affine), fwhm).data[measured])
    columns.append(values[measured])

    products = np.zeros((len(columns), len(columns)))
    for start in range(0, len(columns[0]), _BATCH):
        rows = np.array([column[start : start + _BATCH] for column in columns], float)
        products += rows @ rows.T
    uptake = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0]
    return np.array([np.nan, *uptake[: len(_GROUPS)]], np.float32)[groups[segmentation.brain]]
