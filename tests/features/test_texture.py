import nibabel as nib
import numpy as np
import pytest

from adstage import extract_features
from adstage.features.texture import texture_of
from adstage.study.measurement import MeasurementSettings, TextureSettings
from tests.features import phantom
from tests.features.verdicts import assert_excluded, findings

# The IBSI-1 digital phantom (A. Zwanenburg, CC BY 4.0). Zeros lie outside its mask.
IBSI_PHANTOM = """
    14411 14611 41641 44641
    14411 11611 01311 44611
    14400 11111 11011 11611
    14400 11111 11111 11611
"""
# IBSI's reference values for "3D, averaged", to their three published digits.
IBSI_VALUES = {
    "contrast": 5.32,
    "correlation": 0.157,
    "energy": 0.303,
    "entropy": 2.40,
    "inversedifferencemoment": 0.618,
    "shortrunemphasis": 0.705,
    "longrunemphasis": 3.06,
    "greylevelnonuniformity": 21.8,
    "runlengthnonuniformity": 26.9,
    "lowgreylevelrunemphasis": 0.603,
    "highgreylevelrunemphasis": 9.70,
    "shortrunlowgreylevelemphasis": 0.352,
    "shortrunhighgreylevelemphasis": 8.54,
    "longrunlowgreylevelemphasis": 2.39,
    "longrunhighgreylevelemphasis": 17.6,
}


def test_all_15_features_match_ibsi():
    image = np.array([int(digit) for digit in "".join(IBSI_PHANTOM.split())]).reshape(4, 4, 5)
    values = texture_of(image, image > 0, bins=6)
    assert {name: float(f"{value:.3g}") for name, value in values.items()} == IBSI_VALUES


def test_each_side_is_measured_in_its_own_hippocampus(subject, usual):
    image = np.asarray(nib.load(subject / "mri/norm.mgz").dataobj)
    for side, label in (("lh", 17), ("rh", 53)):
        for name, value in texture_of(image, phantom.labels() == label, bins=32).items():
            assert usual.features[f"texture_{side}_{name}"] == pytest.approx(value)


def test_another_image_is_used_only_when_chosen(own_subject, usual):
    (own_subject / "mri/norm.mgz").rename(own_subject / "mri/brain.mgz")
    assert_excluded(
        extract_features(own_subject), "texture-missing", own_subject / "norm.mgz", "texture"
    )
    settings = MeasurementSettings(texture=TextureSettings(image="brain.mgz"))
    features = extract_features(own_subject, settings=settings).features
    assert features["texture_lh_entropy"] == usual.features["texture_lh_entropy"]


@pytest.mark.parametrize(
    ("check", "shape"), [("texture-region", phantom.SHAPE), ("texture-grid", (50, 50, 50))]
)
def test_a_blank_or_foreign_image_excludes_only_texture(own_subject, check, shape):
    path = own_subject / "mri/norm.mgz"
    nib.save(nib.MGHImage(np.zeros(shape, np.uint8), phantom.AFFINE), path)
    visit = extract_features(own_subject)
    assert_excluded(visit, check, path, "texture")
    assert findings(visit, "mri") == {}


def test_sub_millimetre_scans_give_the_texture_of_1_mm_scans(tmp_path):
    def measured(mm):
        x, y, z = np.mgrid[-30:30:mm, -30:30:mm, -20:20:mm]
        inside = np.hypot((np.abs(x) - 15) / 8, np.hypot(y / 20, z / 7)) < 1
        image = 70 + 20 * np.sin(x / 2) * np.sin(y / 3) * np.cos(z / 2)
        (tmp_path / f"{mm}/mri").mkdir(parents=True)
        for name, data in (("aparc+aseg", inside * np.where(x < 0, 17, 53)), ("norm", image)):
            volume = nib.MGHImage(data.astype(np.float32), np.diag([mm, mm, mm, 1]))
            nib.save(volume, tmp_path / f"{mm}/mri/{name}.mgz")
        return extract_features(tmp_path / str(mm)).features

    fine, usual = measured(0.7), measured(1.0)
    for name in ("contrast", "runlengthnonuniformity", "greylevelnonuniformity"):
        assert fine[f"texture_lh_{name}"] == pytest.approx(usual[f"texture_lh_{name}"], rel=0.1)
