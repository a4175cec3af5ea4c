import numpy as np
import pytest
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, PositronEmissionTomographyImageStorage, generate_uid

from tests.features import phantom
from tests.features.verdicts import assert_excluded, findings, measure_pet


def write_series(folder, number=1, injected="101000", corrections=("ATTN", "DECY"), frames=1):
    """The phantom's PET as a scanner exports it, scanned for 20 minutes from 11:00."""
    folder.mkdir(exist_ok=True)
    dose = Dataset()
    dose.Radiopharmaceutical, dose.RadiopharmaceuticalStartTime = "Florbetapir F^18^", injected
    slices, seconds = phantom.PET_SHAPE[2], 1200 // frames
    for frame, index in np.ndindex(frames, slices):
        # Columns run to the person's left and rows to the back, and positions are LPS.
        plane = phantom.usual_scan()[:, ::-1, index].T
        corner = phantom.PET_AFFINE[:3] @ [0, len(plane) - 1, index, 1] * [-1, -1, 1]
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.update(
            {
                "SOPClassUID": PositronEmissionTomographyImageStorage,
                "StudyInstanceUID": generate_uid(entropy_srcs=["study"]),
                "SeriesInstanceUID": generate_uid(entropy_srcs=[str(number)]),
                "Modality": "PT",
                "Manufacturer": "SIEMENS",
                "ImageType": ["ORIGINAL", "PRIMARY"],
                "SeriesNumber": number,
                "SeriesDescription": f"Brain {number}",
                "InstanceNumber": frame * slices + index + 1,
                "ImageIndex": frame * slices + index + 1,
                "NumberOfSlices": slices,
                "NumberOfTimeSlices": frames,
                **dict.fromkeys(("StudyDate", "SeriesDate", "AcquisitionDate"), "20200101"),
                **dict.fromkeys(("StudyTime", "SeriesTime"), "110000"),
                "AcquisitionTime": f"11{frame * seconds // 60:02}00",
                "FrameReferenceTime": 1000 * seconds * (frame + 0.5),
                "ActualFrameDuration": 1000 * seconds,
                "Units": "BQML",
                "DecayCorrection": "START",
                "CorrectedImage": list(corrections),
                "RadiopharmaceuticalInformationSequence": [dose],
                "ImagePositionPatient": corner.round(3).tolist(),
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "PixelSpacing": [2.4, 2.4],
                "SliceThickness": 2.4,
            }
        )
        file.set_pixel_data(np.rint(plane).astype(np.int16, order="C"), "MONOCHROME2", 16)
        file.save_as(folder / f"{number}-{frame}-{index}.dcm", enforce_file_format=True)
    return folder


@pytest.mark.parametrize("frames", [1, 2])
def test_a_dicom_folder_gives_what_its_nifti_gives(subject, usual, tmp_path, frames):
    folder = write_series(tmp_path / "Zoë's scan; $(date) {1}", frames=frames)
    visit = measure_pet(subject, folder, tracer=None)
    assert findings(visit) == {}
    assert visit.features == pytest.approx(usual.features, rel=0.003)
    assert phantom.error_mm(visit.pet_to_t1, usual.pet_to_t1) < 0.1
    assert len(list(folder.iterdir())) == frames * phantom.PET_SHAPE[2]


@pytest.mark.parametrize(
    ("check", "header"),
    [("pet-window", {"injected": "090000"}), ("pet-uncorrected", {"corrections": ["DECY"]})],
)
def test_the_dicom_header_is_believed(subject, tmp_path, check, header):
    folder = write_series(tmp_path / "dicom", **header)
    assert_excluded(measure_pet(subject, folder), check, folder)


def test_two_series_or_none_are_not_chosen_between(subject, tmp_path):
    folder = tmp_path / "dicom"
    folder.mkdir()
    assert_excluded(measure_pet(subject, folder), "pet-series", folder)
    visit = measure_pet(subject, write_series(write_series(folder), number=2))
    assert_excluded(visit, "pet-series", folder)
    assert "Brain 1, Brain 2" in visit.checks[-1].reason


@pytest.mark.parametrize("kept", [0, 2000])
def test_a_lost_or_truncated_slice_is_noticed(subject, tmp_path, kept):
    folder = write_series(tmp_path / "dicom")
    path = folder / "1-0-40.dcm"
    path.write_bytes(path.read_bytes()[:kept])
    assert_excluded(measure_pet(subject, folder), "pet-unreadable", folder)
