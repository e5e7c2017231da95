"""Folders of DICOM files, and where their labels lie."""

import gzip
import shutil

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK

import isopleth
from support.dicom import SAGITTAL, along_z, dataset, save, save_series

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

VOLUME = np.random.default_rng(0).choice(np.int16([-1000, 40, 700]), (7, 10, 12))
LABELS = np.searchsorted([-1000, 40, 700], VOLUME) + 1
TILTED = [1, 0, 0, 0, 0.8, -0.6]
UNEVEN = [0, 2, 4, 4.9, 8.2, 11.5, 14.8]


def labels_at_pixels(path, files, stride=1, reader="nibabel"):
    """What a label file holds at the place in the patient of each pixel of the DICOM files."""
    if reader == "nibabel":
        image = nibabel.load(path)
        labels, affine = np.asarray(image.dataobj), np.diag([-1, -1, 1, 1]) @ image.affine
    else:
        image = SimpleITK.ReadImage(path)
        labels, affine = SimpleITK.GetArrayFromImage(image).T, np.eye(4)
        affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        affine[:3, 3] = image.GetOrigin()
    planes = []
    for data in map(pydicom.dcmread, files):
        y, x = np.mgrid[: data.Rows : stride, : data.Columns : stride][..., None]
        across, down = np.reshape(data.ImageOrientationPatient, (2, 3))
        places = x * across * data.PixelSpacing[1] + y * down * data.PixelSpacing[0]
        places += data.ImagePositionPatient
        voxels = np.rint(nibabel.affines.apply_affine(np.linalg.inv(affine), places)).astype(int)
        assert voxels.min() >= 0
        planes.append(labels[tuple(np.moveaxis(voxels, -1, 0))])
    return np.array(planes)


@pytest.mark.parametrize("output", ["a.nii.gz", "a.nrrd"])
def test_sagittal_series_with_shuffled_names(cli, tmp_path, output):
    names = ["IM4", "1.2.840.9", "IM0", "c.IMA", "b.dcm", "IM9", "a"]
    positions = [[20 - 2.5 * z, -7, 30] for z in range(7)]
    folder = save_series(tmp_path / "head", VOLUME, positions, SAGITTAL, names)
    shutil.copy(folder / "IM4", folder / "IM4 copy")
    (folder / "notes.txt").write_text("no image")
    record = cli.record("segment", "head", "-k", 3, "-o", output)
    np.testing.assert_allclose(record["sizes"], np.bincount(LABELS.flat)[1:] * 0.5 * 0.75 * 2.5)
    assert record["size_unit"] == "mm^3"
    np.testing.assert_array_equal(isopleth.read(tmp_path / output), LABELS)
    for reader in ["itk", "nibabel"] if output.endswith(".gz") else ["itk"]:
        found = labels_at_pixels(tmp_path / output, [folder / name for name in names], 1, reader)
        np.testing.assert_array_equal(found, LABELS)


def test_padding_and_an_intercept_for_each_slice(cli, tmp_path):
    intercepts = -1024 + 7 * np.arange(7)
    stored = (VOLUME - intercepts[:, None, None]).astype("i2")
    stored[:, :2] = -2000
    save_series(
        tmp_path / "ct.1",
        stored,
        along_z(range(7)),
        each=lambda z: {"RescaleSlope": 1, "RescaleIntercept": intercepts[z]},
        PixelPaddingValue=-2000,
    )
    record = cli.record("segment", "ct.1/", "-k", 3)
    assert record["centers"] == [[-1000], [40], [700]]
    assert record["excluded"] == 7 * 2 * 12
    assert record["output"] == "ct.1.labels.nii.gz"
    assert b"Canary" not in gzip.decompress((tmp_path / record["output"]).read_bytes())


def test_a_missing_slice_is_named_and_left_out(cli, tmp_path):
    folder = save_series(tmp_path / "ct", VOLUME, along_z(np.arange(7) * 2.5))
    (folder / "03.dcm").unlink()
    said = cli("segment", "ct", "-k", 3).stderr
    assert "1 slice is missing in the gap of 5 mm between 02.dcm and 04.dcm" in said
    labels = isopleth.read(tmp_path / "ct.labels.nii.gz")
    np.testing.assert_array_equal(labels, LABELS * (np.arange(7) != 3)[:, None, None])
    assert labels.spacing == (2.5, 0.5, 0.75)


def test_a_cut_slice_fails_its_series(cli, tmp_path):
    path = save_series(tmp_path / "ct", VOLUME, along_z(range(7))) / "06.dcm"
    path.write_bytes(path.read_bytes()[:-9])
    assert "06.dcm: the file is truncated" in cli("segment", "ct", status=1).stderr
    assert not list(tmp_path.glob("*.gz"))


def test_an_empty_last_slice_is_named(cli, tmp_path):
    folder = save_series(tmp_path / "ct", VOLUME, along_z(range(7)), names="abcdefg")
    (folder / "g").write_bytes(b"")
    assert "g is empty" in cli("segment", "ct").stderr


def test_two_series_are_listed_to_choose_from(cli, tmp_path):
    save_series(tmp_path / "ct", VOLUME, along_z(range(7)))
    save_series(
        tmp_path / "ct", VOLUME[:3], along_z(range(3)), names="xyz", SeriesInstanceUID="1.9"
    )
    said = cli("info", "ct", status=1).stderr
    assert "--series UID: 1.2.3 (7 CT files of 12 x 10), 1.9 (3 CT" in said
    assert "Canary" not in said
    assert cli.record("info", "ct", "--series", "1.9")["shape"] == [3, 10, 12]
    assert "no series 1.8" in cli("info", "ct", "--series", "1.8", status=1).stderr
    np.testing.assert_array_equal(isopleth.read(tmp_path / "ct", series="1.2.3"), VOLUME)


def test_unrelated_images_are_a_batch(cli, tmp_path):
    for z in range(3):
        save(tmp_path / f"chest{z}.dcm", dataset(VOLUME[z]))
    (tmp_path / "chest1.dcm").write_bytes(b"")
    records = cli.records("segment", ".", "-k", 3, status=1)
    outputs = [record.get("output") for record in records]
    assert outputs == ["chest0.labels.nii.gz", None, "chest2.labels.nii.gz"]


def test_repeated_positions_are_time_points_and_a_scout_is_skipped(tmp_path):
    folder = save_series(
        tmp_path / "mr",
        VOLUME[:6],
        along_z([0, 1, 2, 0, 1, 2]),
        names="defabc",
        each=lambda z: {"AcquisitionNumber": z // 3},
    )
    save_series(folder, VOLUME[6:], along_z([0]), SAGITTAL)
    image = isopleth.read(folder)
    np.testing.assert_array_equal(image, VOLUME[:6].reshape(2, 3, 10, 12))
    assert "1 of the 7 files" in image.notices[-1]
    (folder / "a").unlink()
    with pytest.raises(OSError, match="incomplete"):
        isopleth.read(folder)


@pytest.mark.parametrize(
    "order",
    [
        lambda t: {"TriggerTime": [102, 97, 100][t], "AcquisitionNumber": t + 1},
        lambda t: {"TriggerTime": [102, 97, 100][t], "AcquisitionTime": f"12000{t}.5"},
        lambda t: {
            "AcquisitionDate": f"2020010{1 + min(t, 1)}",
            "AcquisitionTime": f"{(23 + t) % 24:02}00",
        },
        lambda t: {"TriggerTime": 40 * t, "AcquisitionNumber": 1, "AcquisitionTime": "120000"},
    ],
    ids=["beats by number", "beats by time", "over midnight", "phases of one beat"],
)
def test_time_points_are_in_the_order_of_their_acquisition(tmp_path, order):
    folder = save_series(tmp_path / "mr", VOLUME[:3], along_z([0] * 3), names="cab", each=order)
    np.testing.assert_array_equal(isopleth.read(folder), VOLUME[:3])


def test_overlapping_scan_ranges_make_one_volume(tmp_path):
    first = np.stack([*VOLUME[:2], VOLUME[0]])
    save_series(tmp_path / "ct", first, along_z(range(3)), AcquisitionNumber=1)
    save_series(
        tmp_path / "ct", VOLUME[2:], along_z(range(2, 7)), names="abcde", AcquisitionNumber=2
    )
    image = isopleth.read(tmp_path / "ct")
    np.testing.assert_array_equal(image, VOLUME)
    assert "1 of its 7 positions" in image.notices[0]


def test_a_series_is_found_below_a_disk_s_root(tmp_path):
    study = tmp_path / "disk/DICOM/patient"
    study.mkdir(parents=True)
    save_series(study / "1", VOLUME, along_z(range(7)))
    np.testing.assert_array_equal(isopleth.read(tmp_path / "disk"), VOLUME)
    save_series(study / "2", VOLUME[:3], along_z(range(3)), SeriesInstanceUID="1.9")
    with pytest.raises(OSError, match="its folders hold 2 DICOM images"):
        isopleth.read(tmp_path / "disk")
    np.testing.assert_array_equal(isopleth.read(tmp_path / "disk", series="1.9"), VOLUME[:3])


def test_one_page_has_no_notices_about_the_stack(tmp_path):
    folder = save_series(tmp_path / "ct", VOLUME, along_z(UNEVEN), TILTED)
    page = isopleth.read(folder, page=4)
    np.testing.assert_array_equal(page, VOLUME[4])
    np.testing.assert_allclose(page.affine[:3, 3], [3, -4, 8.2])
    assert not page.notices
    assert len(isopleth.read(folder).notices) == 2


@pytest.mark.parametrize("levels", [range(7), UNEVEN], ids=["even", "uneven"])
def test_a_converter_s_reordered_mask_fits_its_series(cli, tmp_path, levels):
    save_series(tmp_path / "ct", VOLUME, along_z(levels), TILTED)
    cli("segment", "ct", "-k", 3, "--masks")
    bone = nibabel.load(tmp_path / "ct.class-3.nii.gz")
    bone.as_reoriented([[1, 1], [2, -1], [0, -1]]).to_filename(tmp_path / "bone.nii")
    record = cli.record("segment", "ct", "--mask", "bone.nii", "-o", "bone.tif")
    assert (record["centers"], record["counts"]) == ([[700]], [(LABELS == 3).sum()])
    found = isopleth.segment(
        isopleth.read(tmp_path / "ct"), mask=isopleth.read(tmp_path / "bone.nii")
    )
    np.testing.assert_array_equal(found.labels, LABELS == 3)


def test_a_tilt_is_a_shear(cli, tmp_path):
    folder = save_series(tmp_path / "ct", VOLUME, along_z(np.arange(7) * 3), TILTED)
    record = cli.record("segment", "ct", "-k", 3)
    assert sum(record["sizes"]) == pytest.approx(VOLUME.size * 0.5 * 0.75 * 3 * 0.8)
    found = labels_at_pixels(tmp_path / record["output"], sorted(folder.iterdir()))
    np.testing.assert_array_equal(found, LABELS)
    np.testing.assert_array_equal(
        SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / record["output"])), LABELS
    )


@pytest.mark.parametrize("reader", ["nibabel", "itk"])
def test_uneven_slices_lie_right_and_serve_as_a_mask(cli, tmp_path, reader):
    levels = np.array(UNEVEN)
    folder = save_series(tmp_path / "ct", VOLUME, along_z(levels), TILTED)
    assert "uneven" in cli("segment", "ct", "-k", 3, "--masks", "--overlay").stderr
    found = labels_at_pixels(tmp_path / "ct.labels.nii.gz", sorted(folder.iterdir()), 1, reader)
    np.testing.assert_array_equal(found, LABELS)

    record = cli.record("segment", "ct", "--mask", "ct.class-3.nii.gz", "-o", "bone.tif")
    assert record["centers"] == [[700]]
    area = (LABELS == 3).sum((1, 2)) * 0.5 * 0.75
    assert record["sizes"] == pytest.approx([area @ np.gradient(levels) * 0.8])
    np.testing.assert_array_equal(isopleth.read(tmp_path / "bone.tif", labels=True), LABELS == 3)


def test_real_series_with_a_tilt_and_two_spacings(data, tmp_path):
    folder = data / "formats/dicom/ct_series_ge"
    files = sorted(folder.glob("*.dcm"))
    image = isopleth.read(folder)
    np.testing.assert_array_equal(image, [pydicom.dcmread(file).pixel_array for file in files])
    labels = isopleth.segment(image, k=3).labels
    isopleth.write(tmp_path / "a.nii", labels, like=image)
    for reader in "nibabel", "itk":
        found = labels_at_pixels(tmp_path / "a.nii", files, 5, reader)
        np.testing.assert_array_equal(found, labels[:, ::5, ::5])


def test_labels_of_uneven_slices_are_scored_on_those_slices(cli, tmp_path):
    save_series(tmp_path / "ct", VOLUME, along_z([0, 1, 2, 3, 6, 9, 12]))
    labels = cli.record("segment", "ct", "-k", 3)["output"]
    assert isopleth.read(tmp_path / labels).shape != VOLUME.shape
    found = cli.record("evaluate", labels, "--image", "ct", "--truth", labels)
    assert (found["pixels"], found["mse"], found["accuracy"]) == (VOLUME.size, 0, 1)
    found = cli.record("compare", "ct", "--truth", labels, "--methods", "kmeans", "-k", 3)
    assert found["methods"][0]["accuracy"] == 1


@pytest.mark.parametrize("command", ["evaluate --truth", "evaluate --image", "compare --truth"])
def test_files_on_different_grids_are_not_scored(cli, tmp_path, command):
    for name, direction in ("a.nii", 1), ("b.nii", -1):
        nibabel.Nifti1Image(VOLUME, np.diag([direction, 1, 1, 1])).to_filename(tmp_path / name)
    name, flag = command.split()
    assert "b.nii is on another grid" in cli(name, "a.nii", flag, "b.nii", status=1).stderr
    first, second = (isopleth.read(tmp_path / file) for file in ("a.nii", "b.nii"))
    with pytest.raises(ValueError, match="another grid"):
        getattr(isopleth, name)(first, **{flag[2:]: second})


@pytest.mark.parametrize("extension", ["img", "dat"])
def test_slices_may_have_the_extension_of_a_raw_raster(cli, tmp_path, extension):
    volume = np.arange(60, dtype="i2").reshape(3, 4, 5)
    names = [f"{z}.{extension}" for z in range(3)]
    positions = np.outer(range(3), [0, 0, 2])
    save_series(tmp_path / "ct", volume, positions, [1, 0, 0, 0, 1, 0], names)
    np.testing.assert_array_equal(isopleth.read(tmp_path / "ct").array, volume)
    assert [record["shape"] for record in cli.records("info", "ct")] == [[3, 4, 5]]
