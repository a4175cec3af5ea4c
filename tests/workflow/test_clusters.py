import re
import shutil
import subprocess
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--net", "--uts", "--mount"]


def test_slurm_gives_the_tables_of_a_local_run(clinic):
    if not shutil.which("slurmctld") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Slurm and munge, and the right to make namespaces")
    command = clinic.command(
        *("--workflow-profile", "slurm", "--cores", "8", "--retries", "0"),
        # This Slurm has no accounting database, and nobody else to be polite to.
        *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "1"),
        *("--seconds-between-status-checks", "1", "--config", "results=on-slurm"),
    )
    slurm = [*UNSHARE, Path(__file__).with_name("one_node_slurm.sh")]
    done = subprocess.run(
        [*slurm, *command], cwd=clinic.folder, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stderr[-6000:]
    assert clinic.tables("on-slurm") == clinic.tables()
    # Twelve visits go as one group, beside eight other jobs.
    assert len(re.findall("submitted with SLURM jobid", done.stderr)) == 9


@pytest.mark.parametrize("profile", ["lsf", "sge"])
def test_other_clusters_profiles_plan_the_study(clinic, profile):
    done = clinic.adstage("run", "--workflow-profile", profile, "-n", "--config", "results=dry")
    assert done.returncode == 0, done.stderr
    assert re.search(r"^measure +12$", done.stdout, re.MULTILINE)
    assert not (clinic.folder / "dry").exists()
