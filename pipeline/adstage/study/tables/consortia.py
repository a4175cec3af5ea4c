"""The downloaded tables that are recognised by their headers."""

from collections.abc import Collection

from adstage.study.tables import adni
from adstage.study.tables.layout import Layout, Verdict

_SEX = {"1": "M", "2": "F"}
_OASIS_LABEL = "{subject}_*_{session}"

LAYOUTS = (
    *adni.LAYOUTS,
    Layout(
        "NACC SCAN MRI",
        "NACCID SCANDT LEFT_HIPPO|LH_ENTORHINAL_AVGTH",
        {"subject": "NACCID", "date": "SCANDT", "site": "NACCADC", "volume_icv": "CEREBRUMTCV"},
        families=("thickness", "volume"),
        note="Head size is read from CEREBRUMTCV, which is smaller than FreeSurfer's eTIV.",
    ),
    Layout(
        "NACC SCAN PET",
        "NACCID SCANDATE TRACER",
        {
            "subject": "NACCID",
            "date": "SCANDATE",
            "tracer": "TRACER",
            "suvr_summary": "NPDKA_SUMMARY_SUVR",
        },
        families=("suvr", "centiloid"),
        codes={"TRACER": {"2": "pib", "3": "fbp", "4": "fbb", "5": "nav4694", "99": ""}},
    ),
    Layout(
        "NACC UDS",
        "NACCID NACCUDSD VISITYR",
        {
            "subject": "NACCID",
            "date": "VISITYR+VISITMO+VISITDAY",
            "site": "NACCADC",
            "diagnosis": "NACCUDSD",
            "birth": "BIRTHYR+BIRTHMO BIRTHYR",
            "sex": "SEX",
            "education": "EDUC",
            "apoe4": "NACCNE4S NACCAPOE",
        },
        codes={
            "NACCUDSD": {"1": "CN", "2": "", "3": "MCI", "4": "AD"},
            "SEX": _SEX,
            "EDUC": {"99": ""},
            "NACCNE4S": {"9": ""},
            "NACCAPOE": {"1": "0", "2": "1", "3": "0", "4": "2", "5": "1", "6": "0", "9": ""},
        },
        missing=("-4",),
        verdicts=(
            Verdict("NACCUDSD", ("2",), "diagnosis", "impaired but not MCI"),
            Verdict("NACCALZD", ("0",), "diagnosis", "a dementia that is not Alzheimer's", "AD"),
        ),
    ),
    Layout(
        "OASIS-3 FreeSurfer",
        "FS_FSDATA_ID|MR_session IntraCranialVol",
        {"subject": "MR_session FS_FSDATA_ID"},
        families=("thickness", "volume"),
        verdicts=(
            Verdict("FS_QC_Status", ("failed", "fail", "quarantined"), "(thickness|volume).*"),
        ),
        best={"version": ()},
        id_pattern=_OASIS_LABEL,
    ),
    Layout(
        "OASIS-3 Centiloid",
        "oasis_session_id Centiloid_fSUVR_TOT_CORTMEAN",
        {
            "subject": "oasis_session_id",
            "tracer": "tracer",
            "centiloid": "Centiloid_fSUVR_TOT_CORTMEAN",
        },
        id_pattern=_OASIS_LABEL,
    ),
    Layout(
        "OASIS-3 demographics",
        "OASISID AgeatEntry",
        {
            "subject": "OASISID",
            "entry_age": "AgeatEntry",
            "sex": "GENDER",
            "education": "EDUC",
            "apoe4": "APOE",
        },
        codes={"GENDER": _SEX},
    ),
    Layout(
        "OASIS-3 clinical",
        "OASIS_session_label days_to_visit",
        {"subject": "OASIS_session_label"},
        id_pattern=_OASIS_LABEL,
    ),
)


def layout_of(header: Collection[str]) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.fits(header)), None)
