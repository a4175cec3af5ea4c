"""Rigid PET-to-T1 registration, guided by the segmentation.

The PET is modelled as a linear mix of blurred tissue maps. A coarse search over positions and
head turns gives several starts, and the best of them are refined from coarse to fine.
"""

from dataclasses import dataclass

import numpy as np

from adstage.features.pet.rigid import Fit, Model, distance, fit_rigid, turn
from adstage.features.pet.tissues import TISSUES, Head
from adstage.features.volume import Array, Volume, blur, move, translation

# Scanners resolve 4 to 8 mm; the fit hardly depends on where in that range.
_SCANNER_FWHM = 7.0
# Uptake in each tissue and shell, over the scalp's, midway between a negative and a positive scan.
_TYPICAL_MIX = np.array([1.2, 0.7, 0.3, 1.2, 0.8, -0.5, 0.0, -0.3], np.float32)
# Pitch, roll and yaw in degrees. Each start finds poses up to about 25 degrees away.
_TURNS = [
    *((pitch, 0, 0) for pitch in (0, -25, 25, -50, 50)),
    *((0, roll, yaw) for roll, yaw in ((-30, 0), (30, 0), (0, -30), (0, 30))),
]
_SEARCH_MM = 12
# Poses closer than this are on their way to the same answer.
SAME_PLACE_MM = 5.0


@dataclass(frozen=True, eq=False)
class Level:
    """The PET and the model, at one resolution."""

    image: Volume
    model: Model

    @classmethod
    def of(cls, pet: Volume, head: Head, *, smoothing: float, spacing: float) -> "Level":
        image = blur(pet, smoothing, max(smoothing / 2.5, 2))
        return cls(image, head.model(float(np.hypot(_SCANNER_FWHM, smoothing)), spacing))


@dataclass(frozen=True, eq=False)
class Registration:
    best: Fit
    """Its pose takes T1 points to PET points."""
    rival: Fit | None
    """The best fit that ended somewhere else, at the middle level."""
    lead: float
    middle: Level


def register(pet: Volume, head: Head) -> Registration:
    middle = Level.of(pet, head, smoothing=6, spacing=8)
    coarse = Level.of(pet, head, smoothing=12, spacing=12)
    fits = [
        fit_rigid(coarse.image, coarse.model, start, steps=12, tolerance=0.5)
        for start in _starts(coarse)
    ]
    fits = [
        fit_rigid(middle.image, middle.model, fit.pose, steps=20, tolerance=0.1)
        for fit in _distinct(fits, coarse.model)[:3]
    ]
    best, *rivals = _distinct(fits, coarse.model)
    fine = Level.of(pet, head, smoothing=3, spacing=4)
    final = fit_rigid(fine.image, _with_trends(fine.model), best.pose, steps=20, tolerance=0.02)
    return Registration(
        final,
        rivals[0] if rivals else None,
        score(best) - (score(rivals[0]) if rivals else 0),
        middle,
    )


def score(fit: Fit) -> float:
    """R², discounted when the mix is not one that a brain could have.

    A bright scalp or neck can explain more variance than the brain does, but only with a mix
    in which white matter is dark or the ventricles are bright.
    """
    mix = fit.mix[: len(_TYPICAL_MIX)]
    likeness = mix @ _TYPICAL_MIX / (np.linalg.norm(mix) * np.linalg.norm(_TYPICAL_MIX) + 1e-30)
    return fit.explained * max(float(likeness), 0)


def _distinct(fits: list[Fit], model: Model) -> list[Fit]:
    kept: list[Fit] = []
    for fit in sorted(fits, key=score, reverse=True):
        if all(distance(fit.pose, other.pose, model.points) > SAME_PLACE_MM for other in kept):
            kept.append(fit)
    return kept


def _starts(level: Level) -> list[Array]:
    """For each turn of the head, the place where a typical scan correlates best with this one."""
    image, model = level.image, level.model
    data = np.nan_to_num(image.data)
    body = blur(Volume(data, image.affine), 40, _SEARCH_MM)
    places = body.points(body.data >= 0.5 * body.data.max()).astype(float)
    typical = _TYPICAL_MIX @ model.maps[:, ::3]
    typical -= typical.mean()
    # With a border of air, every place is looked up in one step, by offsets in the flat array.
    border = np.ceil(2 * np.ptp(model.points, axis=1).max() / 3 / image.spacing).astype(int)
    padded = np.pad(data, np.column_stack([border, border]))
    strides = np.array(padded.strides) // padded.itemsize
    to_voxels = np.linalg.inv(image.affine)
    centres = strides @ (np.rint(move(to_voxels, places)).astype(int) + border[:, None])
    starts = []
    for angles in _TURNS:
        turned = turn(np.radians(angles), np.zeros(3)) @ translation(-model.centre)
        offsets = to_voxels[:3, :3] @ move(turned, model.points[:, ::3])
        values = padded.take(centres[:, None] + strides @ np.rint(offsets).astype(int), mode="clip")
        correlation = values @ typical / (values.std(axis=1) + 1e-30)
        starts.append(translation(places[:, correlation.argmax()]) @ turned)
    return starts


def _with_trends(model: Model) -> Model:
    """Lets uptake drift across the head. At coarse levels this would explain a wrong pose too."""
    position = (model.points - model.centre[:, None].astype(np.float32)) / 100
    brain = model.maps[: len(TISSUES)].sum(axis=0)
    return Model(model.points, np.vstack([model.maps, position * brain, position]))
