import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path_factory, monkeypatch):
    """Relative paths start in a folder whose name has a space and an accent."""
    (folder := tmp_path_factory.mktemp("study") / "étude 1").mkdir()
    monkeypatch.chdir(folder)
