"""Files that are damaged, mistyped or without content. Some forms are those that a fuzzer found."""

import nibabel
import numpy as np
import pytest
import tifffile

import isopleth
from support import dicom
from support.files import files_in, load, save, stripes

PIXELS, CLASSES = stripes()


def nrrd_text(values="1 2 3 4", **fields):
    fields = {"type": "short", "dimension": 2, "sizes": "2 2", "encoding": "ascii"} | fields
    lines = [f"{name.replace('_', ' ')}: {value}\n" for name, value in fields.items()]
    return f"NRRD0004\n{''.join(lines)}\n{values}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nrrd_text("1 2.5 3 4"), "no int16 at byte"),
        (nrrd_text("1 2 3 1e5"), "no int16 at byte"),
        (nrrd_text("1,5 2,5 3,5 4,5", type="float"), "more numbers"),
        (nrrd_text("1\xa02 3 4 5"), "no int16 at byte"),
        (nrrd_text(sizes="2 2.5"), "'2.5' is no number"),
        (nrrd_text(spacings="0,5 1,5"), "'0,5' is no number"),
        (nrrd_text(byte_skip="2x"), "'2x' is no number"),
        (nrrd_text(kinds="domain\xa0domain"), "2 axes, but 1 kinds"),
        (nrrd_text(space_directions="(1,0)"), "2 axes, but 1 space directions"),
        (nrrd_text().replace("\n", "\r"), "no empty line"),
        ("P2 2 1 255 1 2.5", "whole number"),
        ("P2 2 1 4000 1,000 2", "whole number"),
        ("P2 2 1 255 1 2 3", "more numbers"),
    ],
)
def test_mistyped_text_is_not_misread(tmp_path, text, cause):
    (tmp_path / "a").write_text(text, newline="")
    with pytest.raises(OSError, match=cause):
        isopleth.read(tmp_path / "a")


def test_integers_as_numpy_saves_them(tmp_path):
    (tmp_path / "a").write_text(nrrd_text("1.000e+03 +2\n-3.0 4"))
    assert np.asarray(isopleth.read(tmp_path / "a")).tolist() == [[1000, 2], [-3, 4]]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"PixelRepresentation": 1}, "signed"),
        ({"PhotometricInterpretation": "YBR_FULL_422", "PixelData": b"ab"}, "odd"),
    ],
)
def test_impossible_dicom_colors(tmp_path, elements, cause):
    data = dicom.dataset(np.full((1, 1, 3), 127, np.uint8), "YBR_FULL", **elements)
    with pytest.raises(OSError, match=cause):
        isopleth.read(dicom.save(tmp_path / "a.dcm", data))


def test_a_batch_goes_on_past_cut_volumes_and_images_without_classes(cli, tmp_path):
    nibabel.save(nibabel.Nifti1Image(PIXELS, np.eye(4)), tmp_path / "cut.nii.gz")
    dicom.save(tmp_path / "cut.dcm", dicom.dataset(PIXELS))
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    save(tmp_path / "constant.png", PIXELS * 0 + 7)
    save(tmp_path / "dot.png", PIXELS[:1, :1])
    nodata = [(42113, "s", 0, "-9999")]
    tifffile.imwrite(tmp_path / "nodata.tif", np.full((5, 6), -9999, "i2"), extratags=nodata)
    save(tmp_path / "last.png", PIXELS)

    names = ["cut.nii.gz", "cut.dcm", "constant.png", "dot.png", "nodata.tif", "last.png"]
    records = cli.records("segment", *names, "-o", "out", status=1)
    for name, record in zip(names[:2], records, strict=False):
        assert record["error"].startswith(f"{name}: the file is truncated")
    assert [record["k"] for record in records[2:]] == [1, 1, 0, 3]
    assert "left out" in records[4]["notices"][0]
    assert not tifffile.imread(tmp_path / "out/nodata.labels.tif").any()
    np.testing.assert_array_equal(load(tmp_path / "out/last.labels.png"), CLASSES)
    assert len(files_in(tmp_path / "out")) == 4


def test_a_batch_goes_on_under_an_empty_mask(cli, tmp_path):
    for name, pixels in ("a.png", PIXELS), ("b.png", PIXELS), ("mask.png", PIXELS * 0):
        save(tmp_path / name, pixels)
    records = cli.records("segment", "a.png", "b.png", "--mask", "mask.png")
    assert [(record["k"], record["excluded"]) for record in records] == [(0, PIXELS.size)] * 2
