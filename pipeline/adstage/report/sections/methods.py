"""A methods text with its references, made of sentences for the steps that ran."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from adstage.report.run import Run
from adstage.report.wording import METHODS, counted, listed
from adstage.staging.scoring import RESAMPLES
from adstage.study.columns import features_in

REFERENCES = {
    "ants": "Avants BB et al. NeuroImage 2011;54:2033–2044. doi:10.1016/j.neuroimage.2010.09.025",
    "centiloid": "Klunk WE et al. Alzheimers Dement 2015;11:1–15. doi:10.1016/j.jalz.2014.07.003",
    "combat": "Johnson WE et al. Biostatistics 2007;8:118–127. doi:10.1093/biostatistics/kxj037",
    "desikan": "Desikan RS et al. NeuroImage 2006;31:968–980. doi:10.1016/j.neuroimage.2006.01.021",
    "fortin": "Fortin JP et al. NeuroImage 2018;167:104–120. doi:10.1016/j.neuroimage.2017.11.024",
    "freesurfer": "Fischl B. NeuroImage 2012;62:774–781. doi:10.1016/j.neuroimage.2012.01.021",
    "itl": "Tan X et al. BioMed Eng OnLine 2018;17:49. doi:10.1186/s12938-018-0489-1",
    "pyradiomics": (
        "van Griethuysen JJM et al. Cancer Res 2017;77:e104–e107. doi:10.1158/0008-5472.CAN-17-0339"
    ),
    "royse": "Royse SK et al. Alzheimers Res Ther 2021. doi:10.1186/s13195-021-00836-1",
    "snakemake": "Mölder F et al. F1000Research 2021;10:33. doi:10.12688/f1000research.29032.2",
    "tradaboost": "Dai W et al. Boosting for transfer learning. ICML 2007.",
    "trgb": "Shojaie M et al. Front Aging Neurosci 2022. doi:10.3389/fnagi.2022.966883",
}
_CITATION = re.compile(rf"\[@({'|'.join(REFERENCES)})\]")
_REFERENCE_REGIONS = {
    "whole_cerebellum": "the whole cerebellum",
    "cerebellar_grey": "cerebellar grey matter",
    "brainstem": "the brainstem",
    "eroded_white_matter": "eroded white matter",
    "composite": "a composite of whole cerebellum, brainstem and eroded white matter",
}
_REGISTRATIONS = {
    "builtin": "rigidly registered to the person’s own anatomy",
    "header": "placed on the person’s own anatomy as the image headers gave",
    "ants": "rigidly registered to the person’s own anatomy with ANTs [@ants]",
}
_ATLASES = {"DK": "Desikan-Killiany [@desikan]", "DKT": "Desikan-Killiany-Tourville"}
_CLASSIFIERS = {
    "target_only": "logistic regression on the target alone",
    "source_only": "logistic regression on the source alone",
    "pooled": "logistic regression on the pooled cohorts",
    "target_only_boosting": "gradient boosting on the target alone",
    "source_only_boosting": "gradient boosting on the source alone",
    "tradaboost": "TrAdaBoost [@tradaboost]",
    "trgb": "transfer gradient boosting (TrGB) [@trgb]",
    "itl": "instance transfer learning (ITL) [@itl]",
    "anchored": "adstage’s anchored logistic regression",
}


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]


def _used(run: Run, modality: str) -> pd.DataFrame:
    """The scans from which this run measured values of the modality."""
    checks = run.qc[(run.qc["modality"] == modality) & (run.qc["status"] != "excluded")]
    return run.scans.merge(checks, on=["cohort", "subject", "session"])


def _distinct(values: "pd.Series[str]") -> list[str]:
    return sorted(set(values.dropna()))


def _inputs(run: Run) -> Iterator[str]:
    sizes = {
        name: f"“{name}” ({counted(table['subject'].nunique(), 'person')}, "
        f"{counted(len(table), 'visit')})"
        for name, table in run.tables.items()
    }
    yield (
        f"Data were processed with adstage {run.provenance.versions['adstage']}, a Snakemake "
        f"[@snakemake] workflow. The target cohort was {sizes.pop(run.target)}."
    )
    if sizes:
        yield f"The source was {listed(sizes.values())}."
    tabled = run.qc[(run.qc["modality"] == "table") & (run.qc["status"] != "excluded")]
    if ready := [f"“{name}”" for name in _distinct(tabled["cohort"])]:
        yield f"Ready-made features of {listed(ready)} were read from tables."
    if not (mri := _used(run, "mri")).empty:
        versions = ", ".join(_distinct(mri["freesurfer_version"]))
        yield f"Morphometry was read from FreeSurfer {versions} [@freesurfer] outputs.".replace(
            "  ", " "
        )
        if atlases := [_ATLASES[name] for name in _distinct(mri["atlas"])]:
            yield f"Cortical thickness was averaged over {listed(atlases)} regions."
    if not _used(run, "texture").empty:
        texture = run.settings.measurement.texture
        yield (
            f"Co-occurrence and run-length texture [@itl] of each hippocampus was measured on "
            f"{texture.image}, at {texture.bins} grey levels, with PyRadiomics [@pyradiomics]."
        )
    if not (pet := _used(run, "pet")).empty:
        yield from _amyloid(run, pet)


def _amyloid(run: Run, scans: pd.DataFrame) -> Iterator[str]:
    pet = run.settings.measurement.pet
    tracers = _distinct(scans["tracer"])
    named = f" ({listed(tracers)})" if tracers else ""
    given = any(run.settings.cohorts[name].transform for name in _distinct(scans["cohort"]))
    own = "aligned by the study’s own transform where it had one, and otherwise " if given else ""
    yield f"Amyloid PET{named} was {own}{_REGISTRATIONS[pet.registration]}."
    if pet.window:
        yield "Frames were averaged from {:g} to {:g} minutes after injection.".format(*pet.window)
    if pet.smooth_to:
        yield f"Images were smoothed from {pet.scanner_fwhm:g} to {pet.smooth_to:g} mm resolution."
    if pet.partial_volume:
        yield "Uptake was corrected for partial volume by a symmetric geometric transfer matrix."
    if isinstance(pet.reference, str):
        reference = _REFERENCE_REGIONS[pet.reference]
    else:
        reference = f"the regions with FreeSurfer ids {listed(map(str, pet.reference))}"
    yield f"Regional and cortical summary SUVRs were taken relative to {reference}."
    converted = _distinct(scans.dropna(subset="amyloid_status")["tracer"])
    for names, equation in (
        ([t for t in converted if t not in pet.centiloid], "ADNI’s equations [@royse]"),
        ([t for t in converted if t in pet.centiloid], "the study’s own equations"),
    ):
        if names:
            yield f"Centiloids [@centiloid] of {listed(names)} came from {equation}."


def _model(run: Run) -> Iterator[str]:
    card = run.card
    if run.pinned:
        yield (
            f"Nothing was fitted in this run: the model was saved by adstage "
            f"{card.adstage_version} from a study of “{card.target}”."
        )
    if run.harmonized:
        reference = run.settings.harmonization.reference
        towards = f", with {reference} as the reference" if reference and not run.pinned else ""
        yield (
            f"Differences between sites were removed with ComBat [@combat] [@fortin]{towards}, "
            "allowing for diagnosis and, where known, age, sex and head size."
        )
        if card.method:
            yield "For the classifiers, each site’s shift was removed whole, without shrinkage."
        if features_in(card.features, "suvr"):
            yield "For PET, each tracer at a site was a batch of its own."
        if unknown := int(run.stages["flags"].str.contains("unknown-site").sum()):
            yield f"No correction was learnt for the site of {counted(unknown, 'staged visit')}."
    if card.method is None:
        yield "The labels were too few to fit a staging model."
        return
    yield (
        f"Stages ({', '.join(card.classes)}) came from {_CLASSIFIERS[card.method]}, on "
        f"{counted(len(card.features), 'feature')}. Any gaps were filled by draws from a Gaussian "
        "copula. One visit per person and diagnosis was learnt from."
    )
    bases = set(run.stages["basis"].dropna())
    if "out-of-fold" in bases:
        yield "Each labelled person of the target was staged by a model fitted without them."
    if "source-only" in bases:
        yield "The model learnt from the source’s labels alone."


def _evaluation(run: Run) -> Iterator[str]:
    if not run.tasks:
        return
    settings, compared = run.settings.evaluation, set(run.finding("metrics")["method"])
    folds = f"{settings.folds}-fold cross-validation"
    if settings.repeats > 1:
        folds += f", repeated {settings.repeats} times"
    yield (
        f"We compared {listed(_CLASSIFIERS[name] for name in METHODS if name in compared)}. "
        f"All ran on the same folds ({'given by the study' if settings.fixed_folds else folds}), "
        "split by person, and everything that is learnt from data was learnt inside the training "
        f"folds. The 95% intervals come from {RESAMPLES:,} bootstrap resamples of people, shared "
        "by the methods so that their differences are paired."
    )
    if not run.finding("itl_protocol").empty:
        yield "ITL’s ablations were scored by leave-one-out, on features that were not harmonized."


def describe(run: Run) -> Methods:
    paragraphs = [" ".join(step(run)) for step in (_inputs, _model, _evaluation)]
    cited = list(dict.fromkeys(_CITATION.findall(" ".join(paragraphs))))
    return Methods(
        [
            _CITATION.sub(lambda key: f"[{cited.index(key[1]) + 1}]", text)
            for text in paragraphs
            if text
        ],
        [REFERENCES[key] for key in cited],
    )


def settings(run: Run) -> dict[str, str]:
    """Every setting that has a value, under its dotted name."""
    given = run.settings.model_dump(mode="json", exclude_none=True)
    flat = pd.json_normalize(given)
    return {
        str(name): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in sorted(flat.to_dict("records")[0].items())
        if value != []
    }
