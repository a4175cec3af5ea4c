import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from adstage.features.pet.padding import grown_by_a_voxel, without_padding
from adstage.features.volume import Volume, blur, move, sample, sample_with_gradient
from tests.features import phantom


def random_volume(seed):
    rng = np.random.default_rng(seed)
    affine = phantom.pose(rng.uniform(-90, 90, 3), rng.uniform(-99, 99, 3))
    affine = affine @ np.diag([*rng.uniform(1, 3, 3), 1])
    return Volume(rng.random(rng.integers(2, 12, 3), np.float32), affine), rng


@given(st.integers(0, 2**32))
@settings(max_examples=30, derandomize=True, deadline=None)
def test_sampling_is_scipys_linear_interpolation(seed):
    volume, rng = random_volume(seed)
    voxels = rng.random((3, 50)) * (np.array(volume.data.shape)[:, None] - 1)
    expected = ndimage.map_coordinates(volume.data, voxels, order=1)
    assert sample(volume, move(volume.affine, voxels)) == pytest.approx(expected, abs=1e-4)
    assert np.isnan(sample(volume, move(volume.affine, -0.6 - voxels))).all()


def test_the_gradient_of_a_ramp_is_its_slope():
    volume, _ = random_volume(1)
    points, slope = volume.points(volume.data >= 0), np.array([0.5, -2, 1])
    ramp = Volume((slope @ points).reshape(volume.data.shape).astype(np.float32), volume.affine)
    assert (
        pytest.approx(np.tile(slope, (points.shape[1], 1)), abs=1e-3)
        == sample_with_gradient(ramp, points)[1].T
    )


def test_blur_has_the_width_asked_for_along_every_axis():
    data = np.zeros((41, 41, 41))
    data[20, 20, 20] = 1
    blurred = blur(Volume(data, np.diag([1, 2, 3, 1])), fwhm=8)
    offsets = blurred.points(data >= 0) - np.array([[20], [40], [60]])
    assert 2.3548 * np.sqrt(offsets**2 @ blurred.data.ravel()) == pytest.approx([8] * 3, rel=0.01)


def test_blur_leaves_unmeasured_voxels_out():
    data = np.full((9, 9, 9), 3.0)
    data[:4] = np.nan
    np.testing.assert_allclose(blur(Volume(data, np.eye(4)), 5).data, data, rtol=1e-5)


def test_only_zeros_that_reach_an_edge_are_padding():
    data = np.pad(np.ones((5, 5, 5), np.float32), 3)
    data[5, 5, 5] = 0
    measured = without_padding(data, floor=0)
    assert np.isfinite(measured).sum() == 5**3
    assert np.isfinite(grown_by_a_voxel(Volume(measured, np.eye(4))).data).sum() == 7**3
