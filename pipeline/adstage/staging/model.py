"""The saved model: plain JSON, which holds no code and no ids."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

import pandas as pd

from adstage.cohort.harmonization import Harmonization
from adstage.staging.card import Card
from adstage.staging.stager import Stager
from adstage.study.atomic import replacing
from adstage.study.columns import MODALITY_OF, features_in
from adstage.study.measurement import MeasurementSettings
from adstage.study.problems import StudyError
from adstage.study.record import Record

MODEL_FILE = "model.json"
FORMAT_VERSION: Literal[1] = 1


def fingerprints(visits: pd.DataFrame) -> list[set[str]]:
    """For each visit, a digest of its id with its values, one for each family of features.

    Only someone who already holds both the id and the measurements can recognise it.
    """
    prints: list[set[str]] = [set() for _ in range(len(visits))]
    for kind in MODALITY_OF:
        values = visits[features_in(visits.columns, kind)].to_numpy(dtype="<f8")
        for found, subject, row in zip(prints, visits["subject"], values, strict=True):
            if len(known := row[row == row] + 0.0):
                found.add(hashlib.sha256(subject.encode() + known.tobytes()).hexdigest()[:20])
    return prints


class Fold(Record):
    fingerprints: tuple[str, ...]
    """The labelled visits that were held out."""
    stager: Stager | None


class Model(Record):
    format_version: Literal[1] = FORMAT_VERSION
    card: Card
    measurement: MeasurementSettings
    harmonization: Harmonization
    """Of every feature, for the harmonized tables."""
    stager: Stager | None
    """Fitted on all labelled people, for anyone else. None when the labels were too few."""
    folds: tuple[Fold, ...]
    """For the labelled people themselves."""

    def save(self, folder: Path) -> None:
        with replacing(folder) as draft:
            draft.mkdir()
            (draft / MODEL_FILE).write_text(self.model_dump_json(), encoding="utf-8")
            (draft / "README.md").write_text(self.card.as_markdown(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / MODEL_FILE
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] == FORMAT_VERSION:
                return cls.model_validate(stored)
        except OSError as error:
            raise StudyError(
                f"{path}: {error.strerror}. Give the `model` folder of a finished run."
            ) from error
        except (ValueError, LookupError, TypeError) as error:
            raise StudyError(
                f"{path}: this is not a whole adstage model. Copy it again, or rerun its study."
            ) from error
        raise StudyError(
            f"{path}: the model has format {stored['format_version']}, and this adstage reads "
            f"format {FORMAT_VERSION}. Upgrade adstage."
        )

    def require_measurement(self, settings: MeasurementSettings, folder: Path) -> None:
        """Refuse settings under which the features would mean something else to the model."""
        wanted, given = (
            pd.json_normalize(each.model_dump(mode="json")).iloc[0]
            for each in (self.measurement, settings)
        )
        if problems := [
            f"{folder}: the model was fitted with measurement.{key}: {wanted.get(key)}, but the "
            f"study has {given.get(key)}. Use the model's value, or fit a new model."
            for key in sorted({*wanted.index, *given.index})
            if wanted.get(key) != given.get(key)
        ]:
            raise StudyError(*problems)
