"""What `adstage check` shows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from adstage.staging.tasks import tasks_for
from adstage.study.columns import STAGE_OF, family, features_in
from adstage.study.config import load_settings
from adstage.study.contents import Cohort, Study
from adstage.study.problems import StudyError
from adstage.workflow.foresight import expected_features, labelled_visits
from adstage.workflow.guards import checked_study
from adstage.workflow.launch import CONFIG_FILE

MOST_FINDINGS = 20


def show_study(files: Sequence[Path]) -> None:
    settings = load_settings([*filter(Path.exists, [CONFIG_FILE]), *files])
    if not settings.cohorts:
        raise StudyError(
            f"{files[-1] if files else CONFIG_FILE}: no cohorts are set. "
            "Draft the settings with `adstage init FOLDER`, or give --configfile."
        )
    study = checked_study(settings)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_cohorts(study))
    for title, lines in (
        ("Features shared with the target", _shared(study)),
        ("Tasks", _tasks(study)),
        ("Worth knowing", [*study.notes, *_findings(study)]),
    ):
        if lines := list(lines):
            console.print(title, style="bold")
            console.print(*(f"  {line}" for line in lines), sep="\n", end="\n\n", soft_wrap=True)
    console.print("Nothing stands in the way of a run.", style="bold green")


def _cohorts(study: Study) -> Table:
    counts = {name: _counts(cohort) for name, cohort in study.cohorts.items()}
    names = [f"{name} ({'target' if name == study.target else 'source'})" for name in counts]
    table = Table("", *names, box=box.SIMPLE_HEAD)
    for row in counts[study.target]:
        if any(cohort[row] for cohort in counts.values()):
            table.add_row(row, *(str(cohort[row]) for cohort in counts.values()))
    return table


def _counts(cohort: Cohort) -> dict[str, int]:
    visits, scans = cohort.visits, cohort.scans.values()
    return {
        "people": visits["subject"].nunique(),
        "visits": len(visits),
        "sites": visits["site"].nunique(),
        "with a FreeSurfer folder": sum(bool(each.freesurfer) for each in scans),
        "needing recon-all": sum(bool(each.t1 and not each.freesurfer) for each in scans),
        "with a PET scan": sum(bool(each.pet) for each in scans),
        "with ready-made features": visits[features_in(visits.columns)].notna().any(axis=1).sum(),
        **{f"labelled {name}": (visits["diagnosis"] == name).sum() for name in STAGE_OF},
        "unlabelled": visits["diagnosis"].isna().sum(),
    }


def _by_family(features: Iterable[str]) -> str:
    counts = Counter(map(family, features_in(features)))
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def _shared(study: Study) -> Iterator[str]:
    own = set(expected_features(study.cohorts[study.target]))
    for name, cohort in study.cohorts.items():
        if name != study.target:
            yield f"{name}: {_by_family(own & set(expected_features(cohort)))}"


def _tasks(study: Study) -> Iterator[str]:
    visits = labelled_visits(study)
    source = visits[visits["cohort"] != study.target]
    for task in tasks_for(visits, study.target):
        if obstacle := task.obstacle(visits, study.target):
            yield f"{task.name}: skipped. {obstacle}"
        elif len(task.supported(source, study.target)) < 2:
            yield f"{task.name}: can run, without transfer: no source has labels for it."
        else:
            yield f"{task.name}: can run."


def _findings(study: Study) -> list[str]:
    findings = [
        f"{name} {' '.join(visit).strip()} ({check.modality} {check.status}): {check.reason}"
        for name, cohort in study.cohorts.items()
        for visit, checks in cohort.checks.items()
        for check in checks
        if check.status != "ok"
    ]
    if (more := len(findings) - MOST_FINDINGS) > 0:
        findings[MOST_FINDINGS:] = [f"... and {more} more, which a run lists in qc.tsv."]
    return findings
