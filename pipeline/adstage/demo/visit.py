"""One visit's files, from its row of planted features."""

import zlib
from pathlib import Path

import numpy as np

from adstage.demo.anatomy import LABEL_COUNT, grow_brain
from adstage.demo.mri import write_volumes
from adstage.demo.pet import Affine, write_pet
from adstage.demo.stats import Row, write_stats


def write_visit(
    freesurfer: Path, pet: Path | None, row: Row, *, seed: int = 0, frames: int = 1
) -> Affine | None:
    """Write a FreeSurfer folder and, if given its path, a PET with a sidecar.

    Returns the planted pose, from PET points to T1 points in scanner RAS. Visits of one subject
    share the shape of the brain. A `severity` in the row sets the hippocampus's texture.
    """
    person = [seed, zlib.crc32(str(row["subject"]).encode())]
    mri_rng, pet_rng = np.random.default_rng(
        [*person, zlib.crc32(str(row["session"]).encode())]
    ).spawn(2)
    brain = grow_brain(row, np.random.default_rng(person))
    counted = np.bincount(brain.labels[brain.labels > 0], minlength=LABEL_COUNT)
    write_stats(freesurfer, row, dict(enumerate(counted.tolist())))
    write_volumes(freesurfer, brain, row.get("severity", 0.0), mri_rng)
    return None if pet is None else write_pet(pet, brain, row, frames, pet_rng)
