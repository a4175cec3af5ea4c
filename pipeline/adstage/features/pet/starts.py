"""Rough poses to start a registration from, found without trusting the header's origin."""

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np

from adstage.features.pet.rigid import Model, turn
from adstage.features.pet.tissues import TYPICAL_MIXES
from adstage.features.volume import Array, Volume, blur, move, translation

# A start leads to a pose up to about 30 degrees away. Heads nod most, so pitch gets more of them.
USUAL_TURNS = [
    turn(np.radians(degrees))
    for degrees in (
        *((pitch, 0, 0) for pitch in (0, -25, 25, -50, 50)),
        *((0, roll, yaw) for roll, yaw in ((-30, 0), (30, 0), (0, -30), (0, 30))),
    )
]
HALF_TURNS = [turn(np.pi * axis) for axis in np.eye(3)]
# A header with its axes in the wrong order or direction leaves the head at right angles.
QUARTER_TURNS = [
    matrix
    for axes, signs in product(permutations(range(3)), product((1, -1), repeat=3))
    if np.linalg.det(matrix := np.eye(4)[[*axes, 3]] * [*signs, 1]) > 0
]
_GRID_MM = 12
# Of the peak, after taking roots: above air, and below the body even beside a liver.
_BODY_LEVEL = 0.15
_ELSEWHERE_MM = 60
_POINTS, _BATCH = 300, 512


def find_starts(image: Volume, model: Model, turns: Sequence[Array]) -> list[Array]:
    """For each turn of the head, the two places where a typical scan is most like this one."""
    # The root keeps a hot spot from deciding the correlation.
    uptake = np.sqrt(np.maximum(np.nan_to_num(image.data), 0))
    body = blur(Volume(uptake, image.affine), 40, _GRID_MM)
    # The brain need not be the brightest organ, but it is in the brighter half of the body.
    middling = np.median(body.data[body.data >= _BODY_LEVEL * body.data.max()])
    places = body.points(body.data >= middling).astype(float)
    stride = max(model.points.shape[1] // _POINTS, 1)
    points = move(translation(-model.centre), model.points[:, ::stride])
    typical = TYPICAL_MIXES.mean(axis=0) @ model.maps[:, ::stride]
    typical -= typical.mean()

    # Within a border of air, a pose is a fixed set of offsets in the flat array, wherever it lies.
    border = np.ceil(np.linalg.norm(points, axis=0).max() / image.spacing).astype(int)[:, None]
    padded = np.pad(uptake, border.repeat(2, axis=1))
    strides = np.array(padded.strides) // padded.itemsize
    to_voxels = np.linalg.inv(image.affine)
    centres = strides @ (np.rint(move(to_voxels, places)).astype(int) + border)

    starts = []
    for turned in turns:
        offsets = strides @ np.rint(to_voxels[:3, :3] @ move(turned, points)).astype(int)
        likeness = np.empty(len(centres))
        for first in range(0, len(centres), _BATCH):
            values = padded.take(centres[first : first + _BATCH, None] + offsets, mode="clip")
            likeness[first : first + _BATCH] = values @ typical / (values.std(axis=1) + 1e-12)
        for _ in range(2):
            best = places[:, likeness.argmax()]
            starts.append(translation(best) @ turned @ translation(-model.centre))
            likeness[np.linalg.norm(places - best[:, None], axis=0) < _ELSEWHERE_MM] = -np.inf
    return starts
