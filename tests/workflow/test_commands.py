import io
import shutil

import pandas as pd

from adstage.demo.disease import draw_table
from adstage.study.columns import DESCRIPTORS
from tests.workflow.workspace import QUICK, Workspace, refusal


def test_stage_gives_the_workflows_answer_from_the_model_alone(clinic, tmp_path):
    shutil.copytree(clinic.results / "model", tmp_path / "model")
    elsewhere, expected = Workspace(tmp_path), (clinic.results / "stages.tsv").read_text()

    def stage(*arguments):
        done = elsewhere.adstage("stage", "--model", "model", *map(str, arguments))
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert stage("--table", clinic.results / "tables/clinic.tsv") == expected
    folders = (
        "--freesurfer",
        clinic.folder / "fs",
        "--pet",
        clinic.folder / "pet/{subject}.nii.gz",
    )
    stage(*folders, "--participants", clinic.folder / "people.tsv", "--cores", 2, "-o", "new.tsv")
    assert (tmp_path / "new.tsv").read_text() == expected

    subject = clinic.imaged["subject"]
    pet = clinic.folder / f"pet/{subject}.nii.gz"
    one = stage("--freesurfer", clinic.folder / "fs" / subject, "--pet", pet)
    (row,) = pd.read_csv(io.StringIO(one), sep="\t").itertuples()
    assert (row.subject, row.basis) == (subject, "new") and row.stage in ("CN", "AD")


def test_a_pinned_model_keeps_every_stage_when_labels_change(clinic):
    before, model = clinic.read("stages.tsv"), (clinic.results / "model/model.json").read_bytes()
    labels = clinic.people["diagnosis"].copy()
    clinic.people["diagnosis"] = labels.map({"CN": "AD", "AD": "CN"})
    clinic.save()
    clinic.configure(staging={"model": "results/model"})
    try:
        assert "predict" not in clinic.run()
        after = clinic.read("stages.tsv")
        assert after.drop(columns="diagnosis").equals(before.drop(columns="diagnosis"))
        assert (clinic.results / "model/model.json").read_bytes() == model
        assert clinic.read("evaluation/metrics.tsv").empty

        clinic.configure(measurement={"texture": {"bins": 16}})
        assert "texture.bins" in refusal(clinic.attempt())
        staged = clinic.adstage("stage", "--model", "results/model", "--configfile", "config.yaml")
        assert "texture.bins" in refusal(staged)
    finally:
        clinic.people["diagnosis"] = labels
        clinic.save()
        clinic.configure(staging={}, measurement={})
    clinic.run()
    assert clinic.read("stages.tsv").equals(before)


def test_check_shows_the_study(clinic):
    shown = " ".join(clinic.adstage("check").stdout.split())
    assert "visits 12 40" in shown and "with a PET scan 1 0" in shown
    assert "source: 2 thickness, 3 volume, 1 suvr, 1 centiloid" in shown
    assert "CN-AD: can run" in shown and "CN-MCI: skipped" in shown


def test_init_check_and_run_take_a_lone_table_to_stages(tmp_path):
    study = Workspace(tmp_path)
    assert "adstage init" in refusal(study.adstage("check"))
    (tmp_path / "data").mkdir()
    table = draw_table(20, case_mix={"MCI": 1, "AD": 1})
    study.write("data/features.tsv", table[[*DESCRIPTORS, "volume_lh_hippocampus"]])
    assert study.adstage("init", "data").returncode == 0
    assert "already holds settings" in refusal(study.adstage("init", "data"))
    assert "MCI-AD: can run, without transfer" in study.adstage("check").stdout
    done = study.adstage("run", "--config", f"evaluation={QUICK}")
    assert "Staged 20 of 20 visits" in done.stderr and "index.html" in done.stderr
    assert set(study.read("evaluation/metrics.tsv")["task"]) == {"MCI-AD"}


def test_a_users_own_files_are_never_overwritten(tmp_path):
    study = Workspace(tmp_path, results=".", cohorts={"a": {"table": "tables/a.tsv"}}, target="a")
    (tmp_path / "tables").mkdir()
    study.write("tables/a.tsv", draw_table(12))
    message = refusal(study.attempt())
    assert "would overwrite" in message and "lies among the results" in message
