"""Convert a folder of DICOM files with dcm2niix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dcm2niix
import pydicom
from pydicom.valuerep import TM

from adstage.features.findings import DataFault, reading
from adstage.features.image_file import COPY_AGAIN, ImageFile, open_image
from adstage.features.inputs import pet_files
from adstage.features.pet.sidecar import Sidecar, read_sidecar
from adstage.features.programs import interfaces, scratch_folder

# dcm2niix's statuses for input that is absent (2), corrupt (4), in part unusable (8) or
# incomplete (10). Status 1 is any other failure, which nipype lets pass.
_BAD_INPUT = (2, 4, 8, 10)
_SLICES_LOST = ("Missing images", "Interslice distance varies", "File not large enough")
_DAY = 24 * 3600


@contextmanager
def converted(folder: Path) -> Iterator[tuple[ImageFile, Sidecar]]:
    """The folder's one PET series, as an image that lasts for the `with` block."""
    with TemporaryDirectory(prefix="adstage-") as output:
        _convert(folder, Path(output))
        series = {path: read_sidecar(path) for path in sorted(Path(output).glob("*.nii"))}
        series = {path: meta for path, meta in series.items() if meta.get("Modality") == "PT"}
        if len(series) != 1:
            names = ", ".join(str(meta.get("SeriesDescription")) for meta in series.values())
            raise DataFault(
                "series",
                f"{folder} holds {len(series)} PET series ({names or 'none that can be read'}). "
                "Point the study at a folder with the one attenuation-corrected series.",
            )
        ((path, sidecar),) = series.items()
        try:
            image = replace(open_image(path), path=folder)
        except DataFault as fault:
            raise DataFault(fault.name, fault.reason.replace(str(path), str(folder))) from fault
        yield image, sidecar | _left_out_by_dcm2niix(folder, sidecar)


def _convert(folder: Path, output: Path) -> None:
    with scratch_folder(dicom=folder, nifti=output):
        command = interfaces("dcm2nii").Dcm2niix(
            source_dir="dicom",
            output_dir="nifti",
            out_filename="series%s",
            compress="n",
            args="-g i",  # Ignore the user's own defaults file.
            environ={"PATH": f"{dcm2niix.bin_path.parent}{os.pathsep}{os.defpath}"},
            terminal_output="allatonce",
        )
        runtime = command.run(ignore_exception=True).runtime
    said = f"{runtime.stdout}\n{runtime.stderr}"
    if runtime.returncode not in (0, 1, *_BAD_INPUT):
        raise RuntimeError(f"dcm2niix failed on {folder}:\n{said}")
    # With slices missing it may still write an image, of the wrong shape, and only warn.
    if any(words in said for words in _SLICES_LOST) or runtime.returncode in _BAD_INPUT[1:]:
        raise DataFault("unreadable", f"{folder} has missing or damaged slices. {COPY_AGAIN}")


def _left_out_by_dcm2niix(folder: Path, sidecar: Sidecar) -> Sidecar:
    """The injection's time, and whether attenuation was corrected."""
    for path in pet_files(folder):
        with suppress(DataFault), reading(path, COPY_AGAIN):
            header = pydicom.dcmread(path, stop_before_pixels=True)
            if header.Modality != "PT":
                continue
            found: Sidecar = {}
            if (corrections := header.get("CorrectedImage")) and "ATTN" not in corrections:
                found["AttenuationCorrection"] = "none"
            dose = (header.get("RadiopharmaceuticalInformationSequence") or [pydicom.Dataset()])[0]
            injected, zero = dose.get("RadiopharmaceuticalStartTime"), sidecar.get("SeriesTime")
            if injected and zero:
                before = _of_day(time.fromisoformat(zero)) - _of_day(TM(injected))
                # The times have no date, so they are taken to be within half a day of each other.
                found["InjectionStart"] = _DAY / 2 - (before + _DAY / 2) % _DAY
            return found
    return {}


def _of_day(clock: time) -> int:
    return 3600 * clock.hour + 60 * clock.minute + clock.second
