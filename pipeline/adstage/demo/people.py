"""Who the synthetic people are, and how far their disease has gone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from adstage.demo import norms


class Stage(NamedTuple):
    severity: float  # mean neurodegeneration; a healthy brain averages 0
    amyloid_odds: float  # log odds of carrying amyloid, without APOE4
    apoe4_frequency: float  # of the allele


# Shares with amyloid run from about 30 % to 85 %, much as they do in memory clinics.
STAGES = {
    "CN": Stage(0.0, -1.3, 0.14),
    "EMCI": Stage(0.60, -0.7, 0.23),
    "MCI": Stage(0.95, -0.3, 0.28),
    "LMCI": Stage(1.30, 0.1, 0.32),
    "AD": Stage(2.15, 1.1, 0.42),
}
# Wide enough that neighbouring stages overlap heavily, and even CN and AD a little.
SEVERITY_SD = 0.85


def apportion(count: int, shares: Mapping[str, float]) -> list[str]:
    """`count` names, each as near its share as whole numbers allow."""
    edges = np.cumsum([0, *shares.values()]) / sum(shares.values())
    return [
        str(name) for name in np.repeat(list(shares), np.diff(np.rint(edges * count)).astype(int))
    ]


def draw_people(diagnoses: list[str], prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    """One first visit per diagnosis, in random order, with its hidden `severity` and `amyloid`."""
    count = len(diagnoses)
    diagnosis = rng.permutation(np.array(diagnoses, dtype=str))
    severity, odds, frequency = np.array([STAGES[name] for name in diagnosis]).reshape(-1, 3).T
    male = _spread_evenly(diagnosis, rng) < 0.48
    age = np.clip(norms.AGE + 0.8 * severity + 6.5 * ndtri(_spread_evenly(diagnosis, rng)), 55, 88)
    apoe4 = rng.binomial(2, frequency)
    carrier = _spread_evenly(diagnosis, rng) < expit(odds + 1.2 * apoe4 + 0.04 * (age - norms.AGE))
    plaques = rng.gamma(5, 11 + 2.5 * severity + apoe4)
    return pd.DataFrame(
        {
            "subject": [f"{prefix}-{number:03d}" for number in range(1, count + 1)],
            "session": "m00",
            "diagnosis": diagnosis,
            "age": age.round(1),
            "sex": np.where(male, "M", "F"),
            "education": np.clip(rng.normal(15.8 - 0.4 * severity, 2.7), 8, 20).round().astype(int),
            "apoe4": apoe4,
            "severity": severity + SEVERITY_SD * ndtri(_spread_evenly(diagnosis, rng)),
            "amyloid": np.where(carrier, np.minimum(plaques, 170), rng.normal(0, 7, count)),
            "volume_icv": np.where(male, 1.59e6, 1.41e6) * np.exp(0.065 * bounded(rng, count)),
        }
    )


def follow_up(people: pd.DataFrame, months: int) -> pd.DataFrame:
    """A later visit of the same people. Those with amyloid gain more, and decline faster."""
    years = months / 12
    carrier = people["amyloid"] > 20
    return people.assign(
        session=f"m{months:02d}",
        age=(people["age"] + years).round(1),
        severity=people["severity"] + years * (0.05 + 0.2 * carrier),
        amyloid=people["amyloid"] + years * 3.5 * carrier,
    )


def bounded(rng: np.random.Generator, *shape: int) -> NDArray[np.float64]:
    """Normal noise without its far tails, so that no draw is an impossible brain."""
    return np.clip(rng.standard_normal(shape), -3, 3)


def _spread_evenly(diagnosis: NDArray[np.str_], rng: np.random.Generator) -> NDArray[np.float64]:
    """Shuffled, evenly spaced quantiles within each stage: a small cohort overlaps as planned."""
    quantiles = np.empty(len(diagnosis))
    for name in np.unique(diagnosis):
        members = np.flatnonzero(diagnosis == name)
        quantiles[members] = (rng.permutation(len(members)) + 0.5) / len(members)
    return quantiles
