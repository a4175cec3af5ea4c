"""Runs one job of the workflow: `python -m adstage.workflow MODULE.JOB RESULTS [ARGUMENT ...]`."""

import sys
from importlib import import_module
from pathlib import Path

from adstage.study.problems import StudyError
from adstage.study.results import Results
from adstage.workflow.plan import Plan

if __name__ == "__main__":
    name, results, *arguments = sys.argv[1:]
    module, job = name.split(".")
    try:
        plan = Plan.load(Results(Path(results)))
        getattr(import_module(f"adstage.workflow.{module}"), job)(plan, *arguments)
    except StudyError as error:
        sys.exit(error.report())
