"""Put the PET in the T1's space in the chosen way, and judge whether it belongs there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adstage.features.findings import Findings
from adstage.features.pet.registration import register
from adstage.features.pet.scan import Scan
from adstage.features.pet.tissues import Head
from adstage.features.subject_folder import SubjectFolder
from adstage.features.volume import Array


@dataclass(frozen=True, eq=False)
class Alignment:
    pet_to_t1: Array
    fit: float


def align(
    scan: Scan, folder: SubjectFolder, head: Head, method: str | Path, findings: Findings
) -> Alignment:
    r = register(scan.image, head)
    return Alignment(np.linalg.inv(r.best.pose), r.best.explained)
