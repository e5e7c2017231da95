"""Slicer's segments and DICOM segmentations, as ITK, dciodvfy, dcmqi and highdicom read them."""

import json
import subprocess
from importlib import metadata

import highdicom
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

import isopleth
from support import dicom
from support.files import save
from support.labels import tangle
from support.programs import run

OBLIQUE = [0.6, 0.8, 0, 0, 0, -1]
STUDY = {
    "StudyInstanceUID": "1.2.4",
    "StudyDate": "20240131",
    "StudyTime": "101500",
    "StudyID": "7",
    "PatientSex": "F",
}


def save_series(folder, shape, levels=None, orientation=OBLIQUE, **elements):
    """The files' names run against their order in space."""
    levels = 2.5 * np.arange(shape[0]) if levels is None else levels
    positions = np.outer(levels, np.cross(orientation[:3], orientation[3:])) + np.array([-3, 4, 9])
    names = [f"{99 - z}.dcm" for z in range(shape[0])]
    elements = STUDY | {"FrameOfReferenceUID": "1.2.5", "SliceThickness": 2} | elements
    dicom.save_series(folder, np.zeros(shape, "i2"), positions, orientation, names, **elements)
    return [folder / name for name in names]


def itk_series(paths):
    return sitk.ReadImage([str(path) for path in paths])


def assert_same_place(image, expected):
    for get in "GetSize", "GetOrigin", "GetSpacing", "GetDirection":
        assert getattr(image, get)() == pytest.approx(getattr(expected, get)(), abs=1e-4)


def assert_conforms(path):
    said = subprocess.run(["dciodvfy", path], capture_output=True, errors="replace").stderr
    assert "Segmentation" in said.splitlines()
    assert [line for line in said.splitlines() if "Error" in line] == []


def by_highdicom(path, sources):
    instances = [pydicom.dcmread(each).SOPInstanceUID for each in sources]
    return highdicom.seg.segread(path).get_pixels_by_source_instance(
        instances, combine_segments=True
    )


def by_dcmqi(path):
    folder = path.with_suffix("")
    folder.mkdir()
    program = metadata.distribution("dcmqi").locate_file("dcmqi/bin/segimage2itkimage")
    run(program, "--inputDICOM", path, "--outputDirectory", folder, "--mergeSegments")
    (volume,) = folder.glob("*.nrrd")
    (segments,) = json.loads((folder / "meta.json").read_text("utf-8"))["segmentAttributes"]
    return sitk.ReadImage(volume), segments


def test_slicer_segments_have_names_colors_extents_and_the_place(cli, tmp_path):
    labels = tangle((5, 20, 23), (2, 7, 300))
    labels[0], labels[:, :3], labels[..., -4:] = 0, 0, 0
    affine = [[0, -0.5, 0, 10], [0.75, 0, 0, -20], [0, 0, 2, 5], [0, 0, 0, 1]]
    nibabel.save(nibabel.Nifti1Image(labels.T, np.array(affine)), tmp_path / "a.nii.gz")
    name = "isopleth: a\\nb:=c # Gewässer"
    for _ in range(2):
        cli("export", "a.nii.gz", "-o", "a.seg.nrrd", "--names", f"2={name}")
    image = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(image), labels)
    assert_same_place(image, sitk.ReadImage(tmp_path / "a.nii.gz"))

    def keys(key):
        return [image.GetMetaData(f"Segment{i}_{key}") for i in range(3)]

    assert keys("Name") == [name, "Label 7", "Label 300"]
    assert keys("LabelValue") == ["2", "7", "300"]
    assert keys("Extent") == ["0 18 3 19 1 4"] * 3
    assert np.array(keys("Color")[0].split(), float) * 255 == pytest.approx([245, 160, 20], 1e-4)
    assert nrrd.read_header(str(tmp_path / "a.seg.nrrd"))["space"] == "left-posterior-superior"


def test_a_plane_becomes_a_volume_of_one_slice(tmp_path):
    isopleth.export(tangle(), tmp_path / "a.seg.nrrd", spacing=(0.5, 2))
    image = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(image), tangle()[None])
    assert image.GetSpacing() == (2, 0.5, 1)
    assert image.GetDirection() == tuple(np.eye(3).ravel())


def test_uneven_slices_lie_as_in_a_plain_nrrd(tmp_path):
    labels = tangle((5, 8, 9))
    save_series(tmp_path / "ct", labels.shape, [0, 1, 2, 3.5, 5])
    with pytest.warns(isopleth.Notice, match="uneven"):
        isopleth.write(tmp_path / "a.nrrd", labels, like=isopleth.read(tmp_path / "ct"))
    isopleth.export(labels, tmp_path / "a.seg.nrrd", image=tmp_path / "ct")
    image, expected = (sitk.ReadImage(tmp_path / name) for name in ("a.seg.nrrd", "a.nrrd"))
    assert_same_place(image, expected)
    assert np.array_equal(sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(expected))


@pytest.mark.parametrize("shape", [(6, 16, 24), (5, 13, 11)], ids=["whole bytes", "odd bits"])
def test_a_segmentation_conforms_and_reads_back(cli, tmp_path, shape):
    labels = tangle(shape, dtype="u1")
    labels[[0, 2, -1]] = 0
    sources = save_series(tmp_path / "ct", shape)
    image = sitk.GetImageFromArray(labels)
    image.CopyInformation(itk_series(sources))
    turned = sitk.Flip(sitk.PermuteAxes(image, [2, 0, 1]), [True, False, True])
    sitk.WriteImage(image, tmp_path / "a.nii.gz")
    sitk.WriteImage(turned, tmp_path / "turned.nii.gz")
    for name in "a", "turned":
        cli("export", f"{name}.nii.gz", "-o", f"{name}.dcm", "--image", "ct", "--names", "liver")
    assert (tmp_path / "a.dcm").read_bytes() == (tmp_path / "turned.dcm").read_bytes()

    assert_conforms(tmp_path / "a.dcm")
    assert np.array_equal(by_highdicom(tmp_path / "a.dcm", sources), labels)
    volume, segments = by_dcmqi(tmp_path / "a.dcm")
    assert np.array_equal(sitk.GetArrayFromImage(volume), labels)
    assert_same_place(volume, image)
    assert [each["SegmentLabel"] for each in segments] == ["liver", "Label 2", "Label 3"]
    assert segments[1]["recommendedDisplayRGBValue"] == pytest.approx([245, 160, 20], abs=2)
    data, source = pydicom.dcmread(tmp_path / "a.dcm"), pydicom.dcmread(sources[0])
    for keyword in *STUDY, "PatientName", "PatientID", "FrameOfReferenceUID":
        assert data[keyword] == source[keyword]
    assert data.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID


def test_uids_change_with_any_pixel(tmp_path):
    save_series(tmp_path / "ct", (2, 8, 9))
    labels, found = tangle((2, 8, 9)), []
    for value in 1, 2:
        labels[1, 4, 4] = value
        isopleth.export(labels, tmp_path / "a.dcm", image=tmp_path / "ct")
        data = pydicom.dcmread(tmp_path / "a.dcm")
        found += [data.SOPInstanceUID, data.SeriesInstanceUID]
    assert len(set(found)) == 4
    assert all(each.is_valid for each in found)


@pytest.mark.parametrize(
    ("characters", "patient"),
    [
        (None, "Smith^Ann"),
        ("ISO_IR 100", "Müller^Jörg"),
        ("ISO_IR 192", "Wang^XiaoDong=王^小東"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
    ],
)
def test_the_patient_keeps_its_character_set(tmp_path, characters, patient):
    elements = {"SpecificCharacterSet": characters} if characters else {}
    sources = save_series(tmp_path / "ct", (2, 8, 9), PatientName=patient, **elements)
    isopleth.export(tangle((2, 8, 9)), tmp_path / "a.dcm", image=tmp_path / "ct", names=["肝臓 é"])
    data = pydicom.dcmread(tmp_path / "a.dcm")
    assert (
        data.get_item("PatientName").value == pydicom.dcmread(sources[0]).get_item(0x100010).value
    )
    assert data.PatientName == patient
    assert data.SegmentSequence[0].SegmentLabel == "肝臓 é"
    assert_conforms(tmp_path / "a.dcm")


def test_only_a_segmentation_names_the_patient(cli, tmp_path):
    save_series(tmp_path / "ct", (2, 8, 9))
    isopleth.write(tmp_path / "a.tif", tangle((2, 8, 9)))
    for kind in "geojson", "gpkg", "zip", "seg.nrrd", "dcm":
        done = cli("export", "a.tif", "-o", f"a.{kind}", "--image", "ct", "--json")
        assert "Canary" not in done.stdout + done.stderr
        assert (b"Canary" in (tmp_path / f"a.{kind}").read_bytes()) == (kind == "dcm")


def test_gaps_in_the_numbers_and_in_the_series(tmp_path):
    sources = save_series(tmp_path / "ct", (5, 8, 9), [0, 2, 4, 8, 10])
    labels = tangle((6, 8, 9), (4, 255))
    with pytest.warns(isopleth.Notice, match="missing|segments 1 to 2") as notices:
        isopleth.export(labels, tmp_path / "a.dcm", image=tmp_path / "ct")
    assert len(notices) == 2
    assert_conforms(tmp_path / "a.dcm")
    volume, segments = by_dcmqi(tmp_path / "a.dcm")
    assert [each["SegmentLabel"] for each in segments] == ["Label 4", "Label 255"]
    assert np.array_equal(np.take([0, 4, 255], sitk.GetArrayFromImage(volume)), labels)
    (series,) = pydicom.dcmread(tmp_path / "a.dcm").ReferencedSeriesSequence
    assert len(series.ReferencedInstanceSequence) == len(sources)


def test_a_radiograph_has_no_place(cli, tmp_path):
    labels = tangle(dtype="u1")
    kind = {"SOPClassUID": uid.ComputedRadiographyImageStorage, "PixelSpacing": [0.2, 0.2]}
    source = dicom.save(tmp_path / "x.dcm", dicom.dataset(labels, **STUDY, **kind))
    save(tmp_path / "a.png", labels)
    cli("export", "a.png", "-o", "a.dcm", "--image", "x.dcm")
    assert_conforms(tmp_path / "a.dcm")
    assert np.array_equal(by_highdicom(tmp_path / "a.dcm", [source])[0], labels)


def test_frames_of_one_file_are_referred_to_by_number(tmp_path):
    labels = tangle((3, 8, 9), dtype="u1")
    frames = [
        dicom.item(PlanePositionSequence=dicom.item(ImagePositionPatient=[0, 0, z]))[0]
        for z in (4, 2, 0)
    ]
    shared = dicom.item(
        PlaneOrientationSequence=dicom.item(ImageOrientationPatient=dicom.AXIAL),
        PixelMeasuresSequence=dicom.item(PixelSpacing=[1, 1], SliceThickness=2),
    )
    source = dicom.dataset(labels, **STUDY, SOPClassUID=uid.EnhancedCTImageStorage)
    source.FrameOfReferenceUID = "1.2.5"
    source.SharedFunctionalGroupsSequence, source.PerFrameFunctionalGroupsSequence = shared, frames
    isopleth.export(labels, tmp_path / "a.dcm", image=dicom.save(tmp_path / "ct.dcm", source))
    assert_conforms(tmp_path / "a.dcm")
    found = highdicom.seg.segread(tmp_path / "a.dcm").get_pixels_by_source_frame(
        source.SOPInstanceUID, [3, 2, 1], combine_segments=True
    )
    assert np.array_equal(found, labels)


def test_what_does_not_fit_is_refused(cli, tmp_path):
    sources = save_series(tmp_path / "ct", (2, 8, 9))
    labels = tangle((2, 8, 9))
    isopleth.write(tmp_path / "a.tif", labels)
    isopleth.write(tmp_path / "short.tif", labels[:, 1:])
    isopleth.write(tmp_path / "movie.tif", labels, axes="tyx")
    isopleth.write(tmp_path / "negative.tif", -labels.astype("i2"))
    shifted = sitk.GetImageFromArray(labels)
    shifted.CopyInformation(itk_series(sources))
    shifted.SetOrigin((0, 0, 0))
    sitk.WriteImage(shifted, tmp_path / "shifted.nii")
    for words, status, cause in [
        ("a.tif -o a.dcm", 2, "--image"),
        ("a.tif -o a.dcm --image a.tif", 1, "not DICOM"),
        ("short.tif -o a.dcm --image ct", 1, "shape"),
        ("shifted.nii -o a.dcm --image ct", 1, "another grid"),
        ("a.tif -o a.dcm --image ct --names a\\b", 1, "backslash"),
        ("a.tif -o ct/99.dcm --image ct --overwrite", 1, "overwrite an input"),
        ("movie.tif -o a.seg.nrrd", 1, "time points"),
        ("negative.tif -o a.seg.nrrd", 1, "from 1"),
    ]:
        assert cause in cli("export", *words.split(), status=status).stderr
    assert [*tmp_path.glob("*.dcm"), *tmp_path.glob("*.nrrd")] == []


@pytest.mark.parametrize("folder", ["ct", "out"])
def test_a_segmentation_may_lie_beside_its_series_or_its_labels(cli, tmp_path, folder):
    save_series(tmp_path / "ct", (3, 4, 5))
    for _ in range(2):
        cli("segment", "ct", "-k", 1, "-o", "out")
        (record,) = cli.records("export", "out", "--format", "dcm", "--image", "ct", "-o", folder)
        assert record["output"] == f"{folder}/ct.labels.dcm"
