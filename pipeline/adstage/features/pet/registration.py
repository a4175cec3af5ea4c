"""Rigid PET-to-T1 registration, guided by the segmentation.

The PET is modelled as a linear mix of blurred tissue maps. Several starts are refined from coarse
to fine, and the one that best explains the inside of the brain wins. A pose takes T1 points to
PET points.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adstage.features.pet.rigid import Model, distance, explained, fit_rigid
from adstage.features.pet.starts import HALF_TURNS, QUARTER_TURNS, USUAL_TURNS, find_starts
from adstage.features.pet.tissues import TISSUES, TYPICAL_MIXES, Head
from adstage.features.volume import Array, Volume, blur, move, sample, translation

# Scanners resolve 4 to 8 mm; the fit hardly depends on where in that range.
_SCANNER_FWHM = 7.0
# Poses closer than this are on their way to the same answer.
_SAME_PLACE_MM = 8.0
# The brain's envelope has these levels about 5 mm below its surface, and at it.
_INTERIOR_LEVEL, _SURFACE_LEVEL = 0.7, 0.5
# Scans on their own anatomy reach 0.85. Below this, the header's axes may be to blame.
_CONVINCING_LIKENESS = 0.75
# Times the brain's 95th percentile: clear of its own brightest voxels.
_CAP = 1.15


@dataclass(frozen=True, eq=False)
class Level:
    """The PET and the model, at one resolution."""

    image: Volume
    model: Model
    interior: Model

    def quality(self, pose: Array) -> float:
        """R² within the brain. Over the whole head, any bright blob in air would score well."""
        return explained(self.image, self.interior, pose)

    def likeness(self, pose: Array) -> float:
        """The correlation with a typical scan, times the share of the brain that was measured.

        R² cannot rank poses: a brain half in air, or with dark white matter, may explain more.
        """
        uptake = sample(self.image, move(pose, self.interior.points))
        measured = np.isfinite(uptake)
        if not measured.any() or np.ptp(uptake[measured]) == 0:
            return 0.0
        typical = TYPICAL_MIXES @ self.interior.maps[:, measured]
        return float(np.corrcoef(uptake[measured], typical)[0, 1:].max() * measured.mean())

    def rank(self, poses: list[Array]) -> list[Array]:
        """Best first, and one for each place."""
        kept: list[Array] = []
        for pose in sorted(poses, key=self.likeness, reverse=True):
            if all(distance(pose, other, self.model.points) > _SAME_PLACE_MM for other in kept):
                kept.append(pose)
        return kept


@dataclass(frozen=True, eq=False)
class Registration:
    pet: Volume
    head: Head

    def search(self) -> list[Array]:
        """The best poses from any start, best first and good to about a millimetre."""
        poses = self._from_turns(USUAL_TURNS)
        # A head is nearly an ellipsoid, so one that is back to front can fit well enough to pass.
        centre = translation(self._coarse.model.centre)
        reversals = [poses[0] @ centre @ turned @ np.linalg.inv(centre) for turned in HALF_TURNS]
        poses = self._best_of(poses + self._roughly(self._coarse.model, reversals))
        if self.middle.likeness(poses[0]) < _CONVINCING_LIKENESS:
            poses = self.middle.rank(poses + self._from_turns(QUARTER_TURNS))
        return poses

    def capped(self, pose: Array) -> "Registration":
        """With nothing brighter than the brain, so that a hot scalp or neck cannot pull on it."""
        uptake = np.nan_to_num(sample(self.pet, move(pose, self.middle.interior.points)))
        capped = np.minimum(self.pet.data, _CAP * np.percentile(uptake, 95))
        return Registration(Volume(capped, self.pet.affine), self.head)

    def settle(self, pose: Array) -> Array:
        return fit_rigid(self.middle.image, self.middle.model, pose, steps=25, tolerance=0.05)

    def refine(self, pose: Array) -> Array:
        fine = self._level(smoothing=3, spacing=4)
        return fit_rigid(fine.image, _with_trends(fine.model), pose, steps=25, tolerance=0.01)

    @cached_property
    def middle(self) -> Level:
        return self._level(smoothing=6, spacing=8)

    @cached_property
    def _coarse(self) -> Level:
        return self._level(smoothing=12, spacing=12)

    def _from_turns(self, turns: list[Array]) -> list[Array]:
        image, whole_head = self._coarse.image, self._coarse.model
        poses = []
        # The head's outline is the surer guide, unless the scalp outshines the brain.
        for model in (whole_head, self.head.within(whole_head, _SURFACE_LEVEL)):
            poses += self._roughly(model, find_starts(image, model, turns))
        return self._best_of(poses)

    def _roughly(self, model: Model, starts: list[Array]) -> list[Array]:
        return [fit_rigid(self._coarse.image, model, s, steps=8, tolerance=0.5) for s in starts]

    def _best_of(self, poses: list[Array]) -> list[Array]:
        level = self.middle
        brain, best = self.head.within(level.model, _SURFACE_LEVEL), level.rank(poses)[:3]
        return level.rank([fit_rigid(level.image, brain, p, steps=20, tolerance=0.1) for p in best])

    def _level(self, *, smoothing: float, spacing: float) -> Level:
        model = self.head.model(float(np.hypot(_SCANNER_FWHM, smoothing)), spacing)
        image = blur(self.pet, smoothing, max(smoothing / 2.5, 2))
        return Level(image, model, self.head.within(model, _INTERIOR_LEVEL))


def _with_trends(model: Model) -> Model:
    """Lets uptake drift across the brain, as amyloid does from front to back.

    Only at the last level and only within the brain: elsewhere, a trend explains a wrong pose.
    """
    position = (model.points - model.centre[:, None].astype(np.float32)) / 100
    brain = model.maps[: len(TISSUES)].sum(axis=0)
    return Model(model.points, np.vstack([model.maps, position * brain]))
