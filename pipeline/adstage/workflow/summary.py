"""The few lines that end a run."""

from adstage.study.columns import STAGES
from adstage.study.results import Results
from adstage.study.tsv import read_table


def closing_summary(results: Results) -> str:
    if not results.report.exists():
        return ""
    stages, qc = read_table(results.stages)["stage"], read_table(results.qc)["status"]
    counts = ", ".join(f"{(stages == stage).sum()} {stage}" for stage in STAGES)
    return (
        f"\nStaged {stages.count()} of {len(stages)} visits ({counts}): {results.stages}\n"
        f"Checks excluded {(qc == 'excluded').sum()} and flagged {(qc == 'flagged').sum()} "
        f"of {len(qc)} modalities: {results.qc}\n"
        f"Report: {results.report.absolute()}\n"
    )
