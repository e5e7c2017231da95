import os
import pickle

import numpy as np
import PIL.Image
import pytest
import tifffile

import isopleth
from support.files import without_mark
from support.phantoms import patches
from support.programs import posix_only

GEOTIFF_TAGS = [
    (33550, "d", 3, (30, 30, 0)),
    (33922, "d", 6, (0, 0, 0, 500000, 4000000, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
    (42113, "s", 0, "-9999"),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rgba = patches((60, 70), 4)
    rgba[:7, :, 3] = 0
    PIL.Image.fromarray(rgba).save("alpha.png")
    PIL.Image.fromarray(rgba[..., :3]).save("photo.jpg")
    PIL.Image.fromarray(rgba[..., 0]).save("gray.png", dpi=(25400, 12700))
    PIL.Image.fromarray(rgba[..., 0] > 60).save("mask.png")
    raster = patches((60, 70), dtype="int16")
    raster[-5:] = -9999
    tifffile.imwrite("raster.tif", raster, extratags=GEOTIFF_TAGS)
    tifffile.imwrite("narrow.tif", patches((50, 20, 3), dtype="float32"), photometric="minisblack")
    times = patches((2, 60, 70), dtype="uint16")
    tifffile.imwrite("times.tif", times, imagej=True, metadata={"axes": "TYX"})
    return tmp_path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gray.png", {}),
        ("gray.png", {"method": "makm", "median": 3}),
        ("alpha.png", {"k": 4, "method": "fcm"}),
        ("photo.jpg", {"k": 5, "color_space": "lab"}),
        ("photo.jpg", {"mask": "mask.png"}),
        ("raster.tif", {"k": 3}),
        ("narrow.tif", {"k": 300}),
        ("times.tif", {"k": 3}),
    ],
)
def test_same_bytes_as_the_command_line(folder, cli, name, options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items() if key != "k"]
    record = cli.record("segment", name, *flags, *(["-k", options["k"]] if "k" in options else []))
    theirs = folder / record["output"]

    if "mask" in options:
        options = {"mask": isopleth.read(options["mask"], labels=True)}
    # Through a pickle, which must keep the mask, the nodata value and the geometry.
    image = pickle.loads(pickle.dumps(isopleth.read(name)))
    result = isopleth.segment(image, **options)
    ours = theirs.with_stem("ours")
    isopleth.write(ours, result.labels, like=image)
    assert ours.read_bytes() == without_mark(theirs)
    assert result.centers.tolist() == record["centers"]
    assert (result.counts.tolist(), result.sse) == (record["counts"], record["sse"])


def test_same_model_file_as_the_command_line(folder, cli):
    cli("fit", "gray.png", "raster.tif", "-k", 4, "--stretch", "-o", "theirs.json")
    model = isopleth.fit(map(isopleth.read, ["gray.png", "raster.tif"]), 4, stretch=True)
    model.save(folder / "ours.json")
    assert (folder / "ours.json").read_bytes() == (folder / "theirs.json").read_bytes()
    assert isopleth.Model.load("theirs.json") == model


def test_image_works_as_an_array(folder):
    image = isopleth.read("alpha.png")
    expected = np.asarray(PIL.Image.open("alpha.png"))
    assert (image.shape, image.dtype, image.channel_axis) == ((60, 70, 3), np.uint8, 2)
    assert np.asarray(image) is image.array
    assert not np.shares_memory(np.array(image), image.array)
    assert np.array_equal(image, expected[..., :3])
    assert np.array_equal(image.mask, expected[..., 3] > 0)
    assert np.array_equal(image[..., 1] // 2, (image // 2)[..., 1])
    assert (image.max(), np.mean(image)) == (image.array.max(), image.array.mean())
    assert isopleth.read("gray.png").spacing == pytest.approx((0.002, 0.001))
    assert isopleth.read("raster.tif").nodata == -9999


def test_channel_axis_may_repeat_but_not_contradict_the_file(folder):
    image = isopleth.read("photo.jpg")
    assert isopleth.segment(image, channel_axis=-1).labels.shape == (60, 70)
    with pytest.raises(ValueError, match="axes yxc"):
        isopleth.segment(image, channel_axis=0)


@pytest.mark.parametrize("name", ["gray.png", "photo.jpg", "narrow.tif"])
def test_images_are_not_written_as_labels(folder, name):
    image = isopleth.read(name)
    copy = "copy.tif" if name == "narrow.tif" else "copy.png"
    for values in image, image.array.copy():
        isopleth.write(copy, values, like=image)
        assert np.array_equal(isopleth.read(copy), image)


def test_labels_get_a_palette(folder):
    labels = isopleth.segment(isopleth.read("gray.png"), 3).labels
    for values, options in (labels.T[::2], {}), (labels.copy(), {"labels": True}):
        isopleth.write("labels.png", values, **options)
        assert PIL.Image.open("labels.png").mode == "P"
        assert np.array_equal(isopleth.read("labels.png", labels=True), values)


def test_channels_first_are_written_as_channels(folder):
    image = patches((20, 30), 3)
    isopleth.write("color.png", np.moveaxis(image, -1, 0), channel_axis=0)
    assert np.array_equal(PIL.Image.open("color.png"), image)


def test_errors_are_pythons_own(folder):
    with pytest.raises(FileNotFoundError) as caught:
        isopleth.read("missing.png")
    assert caught.value.filename == "missing.png"
    with pytest.raises(FileNotFoundError):
        isopleth.Model.load("missing.json")
    with pytest.raises(FileNotFoundError):
        isopleth.write("missing/labels.png", np.zeros((2, 2), np.uint8))
    with pytest.raises(OSError, match="not an isopleth model"):
        isopleth.Model.load("gray.png")
    with pytest.raises(OSError, match="jpeg cannot hold"):
        isopleth.write("labels.jpg", np.zeros((2, 2), np.uint8))
    with pytest.raises(ValueError, match="misplace"):
        isopleth.write("part.tif", np.zeros((2, 2), np.uint8), like=isopleth.read("raster.tif"))
    with pytest.raises(TypeError):
        isopleth.read(3)
    with pytest.raises(TypeError):
        isopleth.read("gray.png\0.tif")
    model = isopleth.fit([[1, 2]], 2)
    with pytest.raises(MemoryError):
        model.predict(np.broadcast_to(np.uint8(0), (2**30, 2**30)))


@posix_only
def test_names_that_are_not_utf8(folder):
    name = os.fsdecode(b"\xe9.png")
    isopleth.write(name, np.uint8([[1, 2]]))
    assert np.array_equal(isopleth.read(name), [[1, 2]])
    (folder / name).write_text("text")
    with pytest.raises(OSError, match=name):
        isopleth.read(name)


@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
def test_a_transparent_color_of_a_pillow_image_is_left_out(folder, mode):
    picture = PIL.Image.fromarray(np.uint8([[0, 51, 51, 204]])).convert(mode)
    picture.save("keyed.png", transparency=picture.getpixel((0, 0)))
    with PIL.Image.open("keyed.png") as keyed:
        assert isopleth.segment(keyed, 2).labels.tolist() == [[0, 1, 1, 2]]


@pytest.mark.filterwarnings("error")
def test_write_warns_when_left_out_pixels_would_count_again(folder):
    declared = isopleth.Image(np.uint8([[7, 1, 2]]), "yx", nodata=7)
    for image in isopleth.read("alpha.png"), np.ma.masked_equal(declared.array, 7), declared:
        with pytest.warns(isopleth.Notice, match="left-out pixels"):
            isopleth.write("copy.png", image)
    isopleth.write("copy.tif", declared)
    isopleth.write("copy.tif", np.ma.masked_invalid([[np.nan, 1.0]]))


@pytest.mark.parametrize("top", [3, 300])
def test_wide_labels_that_fit_a_png_are_narrowed(folder, top):
    isopleth.write("l.png", np.array([[0, top]]), labels=True)
    assert isopleth.read("l.png", labels=True).tolist() == [[0, top]]
    for unfit in -1, 70000:
        with pytest.raises(OSError, match="cannot hold"):
            isopleth.write("l.png", np.array([[top, unfit]]), labels=True)


def test_gray_joins_a_color_study():
    gray, color = patches((20, 30)), patches((20, 30), 3)
    mixed = isopleth.fit([gray, color], 3, channel_axis=-1)
    spelled = isopleth.fit([np.dstack([gray] * 3), color], 3, channel_axis=-1)
    assert np.array_equal(mixed.centers, spelled.centers)
