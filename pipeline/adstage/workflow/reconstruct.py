"""The job that runs recon-all for a visit that has only a T1."""

from pathlib import Path

from adstage.features import recon_all
from adstage.workflow.plan import ORDER_FILE, Order, Plan


def reconstruct(plan: Plan, folder: str, threads: str) -> None:
    scans = Order.model_validate_json(Path(folder, ORDER_FILE).read_bytes()).scans
    assert scans.t1 and scans.freesurfer
    recon_all.reconstruct(scans.t1, scans.freesurfer, int(threads))
