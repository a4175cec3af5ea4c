"""Checks on what was measured: was enough of it seen, and could a brain give these values?"""

from pathlib import Path

from adstage.features.findings import Findings
from adstage.features.pet.regions import SUMMARY, WHOLE_CEREBELLUM, Regions
from adstage.features.volume import Array
from adstage.study.measurement import Reference

# The lowest cerebellum has the least uptake. On real scans, losing 2 % of the cerebellum from below
# costs about one Centiloid, and losing 5 % up to four.
LEAST_COVERAGE, FULL_COVERAGE = 0.95, 0.98
# Over the whole cerebellum, the extremes of 4,582 ADNI scans are 0.80 to 2.84 for the summary
# and 1.09 to 3.97 for white matter. PiB and NAV4694 reach higher in the cortex. FDG, tau tracers
# and early frames have less in the white matter than in the cerebellum.
PLAUSIBLE_SUVR: dict[str, tuple[Reference, float, float]] = {
    "cortical summary": (SUMMARY, 0.7, 3.6),
    "white matter": ("eroded_white_matter", 1.05, 4.2),
}


def check_coverage(
    path: Path, regions: Regions, uptake: Array, reference: Reference, findings: Findings
) -> None:
    for name, region in {"reference region": reference, "cortical summary": SUMMARY}.items():
        coverage = regions.coverage(uptake, region)
        reason = (
            f"The field of view of {path} holds {coverage:.0%} of the {name}. Use an uncropped "
            "reconstruction, or a pet.reference that the scans cover."
        )
        if coverage < LEAST_COVERAGE:
            findings.exclude("pet-coverage", reason)
        elif coverage < FULL_COVERAGE:
            findings.flag("pet-coverage", reason)


def check_range(path: Path, regions: Regions, uptake: Array, findings: Findings) -> None:
    cerebellum = regions.mean(uptake, WHOLE_CEREBELLUM)
    if not cerebellum > 0:
        return
    for name, (region, low, high) in PLAUSIBLE_SUVR.items():
        suvr = regions.mean(uptake, region) / cerebellum
        if suvr < low or suvr > high:
            findings.exclude(
                "pet-range",
                f"In {path} the {name} has {suvr:.2f} times the cerebellum's uptake, and amyloid "
                f"scans have {low} to {high}. Check that it is a late, attenuation-corrected "
                "amyloid scan, and look at the overlay.",
            )
