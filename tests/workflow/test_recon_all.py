import os

from adstage.demo.disease import draw_table
from adstage.demo.stats import write_stats
from tests.features import phantom
from tests.features.test_recon_all import STAND_IN
from tests.workflow.workspace import Workspace


def test_a_t1_is_reconstructed_once_and_its_output_outlives_a_withdrawal(tmp_path, monkeypatch):
    (tmp_path / "recon-all").write_text(STAND_IN)
    (tmp_path / "recon-all").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in ("CALLS", "FINISHED"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("OUTCOME", "finishes")
    people = draw_table(2)
    write_stats(tmp_path / "finished", people.iloc[0])
    write_stats(tmp_path / "fs" / "done", people.iloc[1])
    (tmp_path / "t1").mkdir()
    phantom.write_pet(tmp_path / "t1" / "raw.nii")
    cohort = {"freesurfer": "fs", "t1": "t1/{subject}.nii"}
    study = Workspace(tmp_path, cohorts={"clinic": cohort})

    assert study.run()["recon_all"] == 1
    assert (
        study.read("tables/clinic.tsv")["volume_icv"].tolist()
        == people["volume_icv"].tolist()[::-1]
    )
    assert study.run() == {}

    study.configure(cohorts={"clinic": cohort | {"leave_out": ["raw"]}})
    study.run()
    assert study.read("stages.tsv")["subject"].tolist() == ["done"]
    assert '"raw"' not in (study.results / "provenance.json").read_text()
    assert (study.results / "freesurfer/clinic/raw/stats/aseg.stats").exists()
