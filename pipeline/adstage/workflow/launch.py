"""Starts Snakemake on the workflow that came with the package."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from adstage.study.atomic import write_text
from adstage.study.config import load_settings
from adstage.study.problems import StudyError

CONFIG_FILE = Path("config.yaml")
PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at its root.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").exists() else PACKAGE.parents[1]
PROFILES = WORKFLOW / "workflow" / "profiles"


def _given(arguments: Sequence[str], *flags: str) -> bool:
    return any(argument.startswith(flags) for argument in arguments)


def _names_cohorts(path: Path) -> bool:
    return path.exists() and bool(load_settings([path]).cohorts)


def _snakemake(arguments: Sequence[str]) -> NoReturn:
    profiles = {path.name: str(path) for path in PROFILES.iterdir() if not Path(path.name).exists()}
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    if not _given(arguments, "--cores", "-c", "--jobs", "-j", "--workflow-profile", "--profile"):
        command.append("--cores=all")
    for flag, argument in zip(["", *arguments], arguments, strict=False):
        named = flag in ("--workflow-profile", "--profile")
        command.append(profiles.get(argument, argument) if named else argument)
    os.execv(sys.executable, command)


def run_study(arguments: Sequence[str]) -> NoReturn:
    if not CONFIG_FILE.exists() and not _given(arguments, "--config", "-C", "--directory", "-d"):
        raise StudyError(
            f"{CONFIG_FILE.absolute()}: no such file. Draft it with `adstage init FOLDER`, "
            "give --configfile, or try `adstage demo`."
        )
    _snakemake(arguments)


def run_demo(directory: Path, arguments: Sequence[str]) -> NoReturn:
    config = directory / CONFIG_FILE
    if _names_cohorts(config):
        raise StudyError(f"{config} holds a study. Give the demo another --directory.")
    if not config.exists():
        write_text(config, "# With no cohorts here, the demo runs.\n")
    _snakemake([f"--directory={directory}", *arguments])


def write_draft(folder: Path, output: Path) -> str:
    from adstage.study.survey import draft_config

    # A checkout's untouched config.yaml says nothing, so it may be replaced.
    if output.exists() and load_settings([output]) != load_settings([]):
        raise StudyError(f"{output} already holds settings. Move it, or give another --output.")
    draft = draft_config(folder)
    write_text(output, draft)
    return draft
