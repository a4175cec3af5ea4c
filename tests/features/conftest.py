import shutil

import pytest

from tests.features import phantom
from tests.features.verdicts import measure_pet


@pytest.fixture(scope="session")
def subject(tmp_path_factory):
    """The phantom's FreeSurfer folder. Not to be changed."""
    return phantom.write_subject(tmp_path_factory.mktemp("phantom") / "subject")


@pytest.fixture
def own_subject(subject, tmp_path):
    """A copy to damage."""
    return shutil.copytree(subject, tmp_path / "subject")


@pytest.fixture(scope="session")
def pet(tmp_path_factory):
    return phantom.write_pet(tmp_path_factory.mktemp("phantom") / "pet.nii.gz")


@pytest.fixture(scope="session")
def usual(subject, pet):
    """The phantom, measured with the default settings."""
    return measure_pet(subject, pet)
