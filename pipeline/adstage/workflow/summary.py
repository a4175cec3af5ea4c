"""The few lines that end a run."""

from adstage.staging.model import Model
from adstage.study.columns import STAGES, VISIT
from adstage.study.results import Results
from adstage.study.tsv import read_table


def closing_summary(results: Results) -> str:
    if not all(
        path.exists() for path in (results.report, results.stages, results.qc, results.model)
    ):
        return ""
    stages, qc = read_table(results.stages)["stage"], read_table(results.qc)
    counts = ", ".join(f"{(stages == stage).sum()} {stage}" for stage in STAGES)
    withheld, flagged = (
        len(qc.loc[qc["status"] == status, ["cohort", *VISIT]].drop_duplicates())
        for status in ("excluded", "flagged")
    )
    lines = [
        f"Staged {stages.count()} of {len(stages)} visits ({counts}): {results.stages}",
        *Model.load(results.model).card.notes,
        f"Visits with data missing or withheld: {withheld}. Flagged: {flagged}. See {results.qc}",
        f"Report: {results.report.absolute()}",
    ]
    return "\n".join(["", *lines, ""])
