"""Settings that decide what is learnt from the tables, and how it is judged."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from adstage.study.record import Record


class HarmonizationSettings(Record):
    method: Literal["combat", "none"] = "combat"
    """How site and tracer effects are removed."""
    reference: str | None = None
    """A cohort or `cohort/site` that keeps its values. By default all sites meet at their mean."""


class StagingSettings(Record):
    method: Literal["anchored", "trgb", "itl"] = "anchored"
    """The classifier behind `stage`. Choose it before seeing the scores."""
    itl_kernel: Literal["linear", "rbf"] = "linear"
    """ITL's kernel. With `rbf` the saved model holds rows derived from real people."""
    model: Path | None = None
    """A saved model to stage with, so that stages do not drift. Nothing is then fitted."""


class EvaluationSettings(Record):
    folds: int = Field(default=5, ge=2, le=20)
    """Cross-validation folds, split by person."""
    repeats: int = Field(default=3, ge=1, le=100)
    """How many times the folds are drawn."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds the folds and every other random draw."""
    fixed_folds: Path | None = None
    """A table of `subject`, `fold` and optionally `repeat`, to use in place of drawn folds."""
    protocols: tuple[Literal["trgb", "itl"], ...] = ()
    """Papers whose whole set of experiments is run as well."""
