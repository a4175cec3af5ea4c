"""The settings of a study, as config.yaml gives them."""

from pathlib import Path

from adstage.study.analysis import EvaluationSettings, HarmonizationSettings, StagingSettings
from adstage.study.measurement import MeasurementSettings
from adstage.study.record import Record


class CohortSettings(Record):
    table: Path | tuple[Path, ...] | None = None
    participants: Path | None = None
    freesurfer: str | None = None
    pet: str | None = None
    tracer: str | None = None
    labels: dict[str, str] = {}


class Settings(Record):
    target: str | None = None
    results: Path = Path("results")
    cohorts: dict[str, CohortSettings] = {}
    measurement: MeasurementSettings = MeasurementSettings()
    harmonization: HarmonizationSettings = HarmonizationSettings()
    staging: StagingSettings = StagingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
