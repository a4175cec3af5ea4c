import json

import pytest

from tests.workflow.workspace import Workspace

KNOWN = ["volume_lh_hippocampus", "volume_rh_hippocampus", "thickness_lh_entorhinal", "volume_icv"]
ANSWERS = {
    "bert-fs72": [4422.1, 4591.8, 3.069, 1520021],
    "subject1-fs60": [3753.7, 4403.8, 3.703, 1405915],
    "oasis1-0001-fastsurfer": [3549.7, 3616.3, 2.924, 1716082],
}


def test_real_scans_give_their_known_values_and_a_source_only_stage(real_data, tmp_path):
    scans = {
        "participants": str(real_data / "pet-pairs/participants.tsv"),
        "freesurfer": str(real_data / "freesurfer/{subject}"),
        "pet": str(real_data / "pet-pairs/{subject}/{session}.nii.gz"),
    }
    source = {"table": str(real_data / "cohorts/oasis2.tsv")}
    study = Workspace(tmp_path, target="scans", cohorts={"scans": scans, "oasis2": source})
    study.run()
    table = study.read("tables/scans.tsv").set_index(["subject", "session"])
    expected = json.loads((real_data / "pet-pairs/expected.json").read_bytes())
    assert len(table) == len(expected)
    for pair in expected:
        row = table.loc[pair["subject"], pair["session"]]
        assert row[KNOWN].tolist() == pytest.approx(ANSWERS[pair["subject"]], rel=1e-6)
        assert row["centiloid"] == pytest.approx(pair["centiloid"], abs=4)
    assert set(study.read("stages.tsv")["basis"]) == {"source-only"}


def test_one_oasis_release_borrows_from_the_other(real_data, tmp_path):
    cohorts = {n: {"table": str(real_data / f"cohorts/{n}.tsv")} for n in ("oasis1", "oasis2")}
    study = Workspace(tmp_path, target="oasis1", cohorts=cohorts, evaluation={"repeats": 1})
    study.run()
    auc = study.read("evaluation/metrics.tsv").pivot(index="task", columns="method", values="auc")
    assert list(auc.index) == ["CN-AD", "CN-MCI", "CN-MCI-AD"]
    assert auc.loc["CN-AD", ["trgb", "itl", "anchored"]].min() > 0.75
    assert study.read("evaluation/skipped.tsv")["task"].tolist() == ["EMCI-LMCI"]
