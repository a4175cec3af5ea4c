import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adstage.cohort.combat import disease_effects, fit_combat


def harmonize(values, batch, covariates, reference=None):
    effects = fit_combat(values, batch, covariates, reference)
    expected = effects.intercept + covariates @ effects.slopes
    return (values - expected - effects.shift[batch]) / effects.scale[batch] + expected


@pytest.mark.parametrize(
    ("name", "adjusted", "reference"),
    [
        ("adjusted_r", True, None),
        ("unadjusted_r", False, None),
        ("adjusted_batchref_r", True, 0),
        ("unadjusted_batchref_r", False, 0),
    ],
)
def test_matches_the_authors_outputs(real_data, name, adjusted, reference):
    def read(file):
        return np.loadtxt(real_data / "combat-reference" / file, delimiter=",", skiprows=1).T

    covariates = np.array([[1.0], [0.0]] * 5) if adjusted else np.empty((10, 0))
    found = harmonize(read("testdata.csv"), np.repeat([0, 1], 5), covariates, reference)
    # The authors stop iterating at a relative change of 1e-4.
    assert found == pytest.approx(read(f"testdata_combat_parametric_{name}.csv"), abs=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(1, 12), st.floats(0, 0.9), st.integers(1, 4))
def test_gaps_stay_gaps_and_nothing_else_becomes_one(seed, features, missing, batches):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, features))
    values[:, 0] = 3.0
    values[rng.random(values.shape) < missing] = np.nan
    found = harmonize(values, rng.integers(batches, size=40), rng.normal(size=(40, 2)))
    assert np.array_equal(np.isfinite(found), np.isfinite(values))
    assert found[:, 0] == pytest.approx(values[:, 0], nan_ok=True)


def test_a_clear_disease_effect_is_kept_whole_and_noise_is_not():
    rng = np.random.default_rng(0)
    ill = (rng.random((400, 1)) < 0.5).astype(float)
    values = rng.normal(size=(400, 100))
    values[:, :1] += 2 * ill
    (effects,) = disease_effects(values, rng.integers(2, size=400), np.empty((400, 0)), ill)
    assert effects[0] == pytest.approx(2, abs=0.25)
    assert effects[1:].std() < 0.03  # Plain estimates would spread by 0.1.


def test_a_diagnosis_that_is_the_site_gets_no_effect():
    batch = np.repeat([0, 1], 20)
    values = np.random.default_rng(0).normal(size=(40, 6)) + 5 * batch[:, None]
    assert not disease_effects(values, batch, np.empty((40, 0)), batch[:, None] * 1.0).any()
