"""The reading options that every command has."""

import csv

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

import isopleth
from support.files import load, save, stripes

PIXELS, TRUTH = stripes()
VOLUME = np.stack([np.roll(PIXELS, 3 * z, axis=1) for z in range(12)])
LABELS = np.stack([np.roll(TRUTH, 3 * z, axis=1) for z in range(12)]).astype(np.uint8)
KEPT = np.indices(PIXELS.shape).sum(axis=0) > 20
STREAMED = {"ISOPLETH_MEMORY": "0.01"}


def save_stack(path, pages):
    tifffile.imwrite(path, pages, photometric="minisblack", metadata=None)


def save_slices(folder, volume):
    for z, plane in enumerate(volume):
        save(folder / f"z{z}.png", plane)


def test_every_command_has_them(cli):
    listed = cli("--help").stdout.split("Subcommands:")[1].split("Examples:")[0]
    names = [line.split()[0] for line in listed.splitlines() if line[2:3].isalpha()]
    assert "objects" in names
    for name in names:
        text = cli(name, "--help").stdout
        for flag in "--overwrite", "--axes", "--volume", "--spacing", "--mask":
            assert flag in text


@pytest.mark.parametrize("masks", ["masks", "in"])
def test_a_folder_of_masks_is_paired_by_name(cli, tmp_path, masks):
    for name, kept in {"a": KEPT, "b": ~KEPT, "c": None}.items():
        save(tmp_path / f"in/{name}.png", PIXELS)
        if kept is not None:
            save(tmp_path / f"{masks}/{name}_mask.png", kept)
    *_, alone = cli.records("segment", "in", "--mask", masks, "-k", 3, status=1)
    assert "no mask has a name that pairs" in alone["error"]
    assert np.array_equal(load(tmp_path / "a.labels.png"), TRUTH * KEPT)
    assert np.array_equal(load(tmp_path / "b.labels.png") > 0, ~KEPT)
    fitted = cli.record("fit", "in/a.png", "in/b.png", "--mask", masks, "-k", 3, "-o", "m.json")
    assert fitted["centers"] == [[40], [120], [200]]


@pytest.mark.parametrize("env", [{}, STREAMED])
@pytest.mark.parametrize("mask", ["mask.png", "mask.tif"])
def test_a_flat_mask_applies_to_each_slice(cli, tmp_path, env, mask):
    save_stack(tmp_path / "v.tif", VOLUME)
    save(tmp_path / mask, KEPT.astype(np.uint8))
    cli("segment", "v.tif", "--mask", mask, "-k", 3, env=env)
    assert np.array_equal(tifffile.imread(tmp_path / "v.labels.tif"), LABELS * KEPT)


def test_a_flat_mask_may_lie_flipped_on_any_slice(cli, tmp_path):
    volume = nibabel.Nifti1Image(VOLUME.T, np.diag([0.5, 0.5, 2, 1]))
    nibabel.save(volume, tmp_path / "v.nii")
    mask = nibabel.Nifti1Image(np.broadcast_to(KEPT, VOLUME.shape).T.astype("u1"), volume.affine)
    nibabel.save(mask.slicer[::-1, :, 7:8], tmp_path / "m.nii")
    cli("segment", "v.nii", "--mask", "m.nii", "-k", 3, "-o", "l.nii")
    assert np.array_equal(np.asarray(nibabel.load(tmp_path / "l.nii").dataobj).T, LABELS * KEPT)
    nibabel.save(
        nibabel.Nifti1Image(KEPT.T.astype("u1"), np.diag([3, 3, 3, 1])), tmp_path / "m.nii"
    )
    assert "another grid" in cli("segment", "v.nii", "--mask", "m.nii", status=1).stderr


def test_folders_of_slices_are_volumes_of_images_masks_and_truths(cli, tmp_path):
    save_slices(tmp_path / "scan", VOLUME)
    save_slices(tmp_path / "truth", LABELS)
    save_slices(tmp_path / "masks", VOLUME > 40)
    record = cli.record("segment", "scan", "--volume", "--mask", "masks", "-k", 2)
    assert (record["input"], record["output"]) == ("scan", "scan.labels.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "scan.labels.tif"), LABELS - 1)
    slices = sorted(f"scan/z{z}.png" for z in range(12))
    cli("segment", *slices, "--volume", "-k", 3, "-o", "all.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "all.tif"), LABELS)
    for labels in "all.tif", "truth":
        words = "evaluate", labels, "--volume", "--truth", "truth", "--image", "scan"
        scores = cli.records(*words)[0]
        assert (scores["pixels"], scores["accuracy"]) == (VOLUME.size, 1)


@pytest.mark.parametrize("named", [False, True])
def test_the_mask_and_earlier_outputs_among_the_slices_are_none(cli, tmp_path, named):
    save_slices(tmp_path / "scan", VOLUME)
    save(tmp_path / "scan/sample.png", np.full_like(PIXELS, 255))
    for _ in range(2):
        inputs = sorted((tmp_path / "scan").iterdir()) if named else ["scan"]
        options = "--volume", "--mask", "scan/sample.png", "-k", 3, "-o", "scan/rock.tif"
        assert "skipped as the mask" in cli("segment", *inputs, *options).stderr
        assert np.array_equal(tifffile.imread(tmp_path / "scan/rock.tif"), LABELS)


def test_outputs_that_are_numbered_like_the_other_slices_are_slices(cli, tmp_path):
    save_slices(tmp_path / "scan", LABELS)
    save(tmp_path / "one.png", VOLUME[4])
    cli("segment", "one.png", "-k", 3, "-o", "scan/z4.png", "--overwrite")
    cli("segment", "scan", "--volume", "--mask", "scan/z0.png", "-k", 2)
    assert len(tifffile.imread(tmp_path / "scan.labels.tif")) == 12
    assert isopleth.read(tmp_path / "scan", volume=True, labels=True).shape[0] == 12


def test_a_mask_in_a_studys_folder_is_not_fitted(cli, tmp_path):
    (tmp_path / "study").mkdir()
    save(tmp_path / "study/a.png", PIXELS)
    save(tmp_path / "study/sample.png", np.full_like(PIXELS, 255))
    for inputs, model in ("study", "all.json"), ("study/a.png", "one.json"):
        cli("fit", inputs, "--mask", "study/sample.png", "-k", 3, "-o", model)
    assert (tmp_path / "all.json").read_bytes() == (tmp_path / "one.json").read_bytes()


def test_a_gap_in_the_slices_numbers_is_named(cli, tmp_path):
    save_slices(tmp_path / "scan", VOLUME)
    assert "skip" not in cli("info", "scan", "--volume").stderr
    (tmp_path / "scan/z9.png").unlink()
    assert "skip from z8.png to z10.png" in cli("segment", "scan", "--volume").stderr


@pytest.mark.parametrize("env", [{}, STREAMED])
def test_axes_name_the_pages_of_an_image_and_its_mask(cli, tmp_path, env):
    save_stack(tmp_path / "v.tif", VOLUME)
    save_stack(tmp_path / "m.tif", (VOLUME > 40).astype(np.uint8))
    cli("segment", "v.tif", "--axes", "tyx", "--mask", "m.tif", "-k", 2, env=env)
    labels = isopleth.read(tmp_path / "v.labels.tif")
    assert labels.axes.startswith("t")
    assert np.array_equal(np.squeeze(labels), LABELS - 1)
    words = "evaluate", "v.labels.tif", "--image", "v.tif", "--truth", "m.tif", "--axes", "tyx"
    assert cli.record(*words)["pixels"] == VOLUME.size


@pytest.mark.parametrize(
    ("output", "env"),
    [("l.tif", {}), ("l.tif", STREAMED), ("l.ome.tif", {}), ("l.nii.gz", {}), ("l.nrrd", {})],
)
def test_a_spacing_reaches_sizes_and_outputs(cli, tmp_path, output, env):
    save_stack(tmp_path / "v.tif", VOLUME)
    words = "segment", "v.tif", "-k", 3, "--spacing", "2,0.5,0.25mm", "-o", output
    record = cli.record(*words, env=env)
    assert (record["sizes"], record["size_unit"]) == ([VOLUME.size / 3 / 4] * 3, "mm^3")
    written = cli.record("info", output)
    assert (written["spacing"], written["unit"]) == (pytest.approx([2, 0.5, 0.25]), "mm")


@pytest.mark.parametrize("output", ["l.nii", "l.nrrd"])
def test_labels_still_cover_their_scan_with_another_spacing(cli, tmp_path, output):
    nibabel.save(nibabel.Nifti1Image(VOLUME.T, np.eye(4)), tmp_path / "v.nii")
    record = cli.record("segment", "v.nii", "-k", 3, "--spacing", "2,0.5,0.25mm", "-o", output)
    assert record["sizes"] == [VOLUME.size / 3 / 4] * 3
    assert sitk.ReadImage(tmp_path / output).GetSpacing() == (1, 1, 1)


@pytest.mark.parametrize("spacing", ["2,1,1um", "3"])
def test_another_spacing_leaves_both_forms_of_a_scan(cli, tmp_path, spacing):
    scan = nibabel.Nifti1Image(VOLUME.T, np.diag([0.5, 0.7, 2, 1]))
    scan.set_qform(np.diag([-0.5, 0.7, 2, 1]), 1)
    nibabel.save(scan, tmp_path / "v.nii")
    cli("segment", "v.nii", "-k", 3, "--spacing", spacing, "-o", "l.nii")
    labels = nibabel.load(tmp_path / "l.nii")
    assert np.array_equal(labels.get_sform(), scan.get_sform())
    assert np.array_equal(labels.get_qform(), scan.get_qform())


def test_a_spacing_and_its_unit_reach_tables(cli, tmp_path):
    save(tmp_path / "x.png", np.pad(np.ones((10, 10), bool), 10))
    cli("objects", "x.png", "--spacing", "0.5um")
    with open(tmp_path / "x.objects.csv") as table:
        (row,) = csv.DictReader(table)
    assert (float(row["area"]), row["unit"]) == (25, "um")


def test_a_series_needs_a_folder(cli, tmp_path):
    save(tmp_path / "x.png", VOLUME[0])
    assert "name the folder" in cli("segment", "x.png", "--series", "1.2", status=2).stderr
