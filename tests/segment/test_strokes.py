"""Classes from strokes and from texture, in Python and on the command line."""

import json

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import isopleth
from bench.scores import matched_dice
from support.files import save


def grains(shape=(150, 260), seed=0):
    """Two halves of one mean and spread, fine on the left; their truth; and a stroke on each."""
    random = np.random.default_rng(seed)
    fine, coarse = random.normal(size=(2, *shape))
    coarse = ndimage.gaussian_filter(coarse, 2, axes=(-2, -1))
    truth = np.broadcast_to(np.where(np.arange(shape[-1]) < shape[-1] // 2, 5, 2), shape)
    image = (128 + 25 * np.where(truth == 5, fine, coarse / coarse.std())).clip(0, 255)
    strokes = np.zeros(shape, np.uint8)
    strokes[..., 40:42, :] = truth[..., 40:42, :]
    return image.astype(np.uint8), truth, strokes


def test_classes_keep_their_numbers_and_painted_pixels_their_class():
    image, truth, strokes = grains()
    strokes[100, 10] = 2
    result = isopleth.segment(image, strokes=strokes)
    assert (result.labels == truth).mean() > 0.97
    assert (result.labels == strokes)[strokes > 0].all()
    assert result.counts.tolist() == np.bincount(result.labels.ravel())[1:].tolist()
    assert result.centers[4, 0] == pytest.approx(image[strokes == 5].mean())


def test_a_saved_model_labels_another_image(tmp_path):
    (first, _, strokes), (second, truth, more) = grains(), grains((90, 300), 1)
    model = isopleth.fit([first, second], strokes=[strokes, None])
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    labels = isopleth.Model.load(tmp_path / "model.json").predict(second)
    assert (labels == model.predict(second)).all()
    assert (labels == truth).mean() > 0.97
    both = isopleth.fit([first, second], strokes=[strokes, more])
    assert both == isopleth.fit([second, first], strokes=[more, strokes])


def test_two_exposures_teach_a_model_to_allow_for_a_third():
    y, x = np.mgrid[:96, :96]
    truth = 1 + (y // 8 + x // 8) % 2
    random = np.random.default_rng(0)
    first, second, third = (
        level + 20 * truth + random.normal(0, 2, y.shape) for level in (0, 30, 65)
    )
    strokes = truth * (y % 40 == 4)
    model = isopleth.fit([first, second], strokes=[strokes, strokes])
    assert (model.predict(third) == truth).mean() > 0.95


@pytest.mark.parametrize("key", ["means", "deviations", "projection", "places", "weights"])
def test_a_damaged_model_is_refused(tmp_path, key):
    image, _, strokes = grains()
    path = tmp_path / "model.json"
    isopleth.fit(image, strokes=strokes).save(path)
    model = json.loads(path.read_text())
    model["prototypes"][key].pop()
    path.write_text(json.dumps(model))
    with pytest.raises(OSError, match="prototypes need"):
        isopleth.Model.load(path)


@pytest.mark.parametrize("painted", [True, False])
@pytest.mark.parametrize(
    ("shape", "chunks"), [((411, 563), (137, 150)), ((6, 60, 290), (2, 60, 145))]
)
def test_chunks_change_nothing(shape, chunks, painted):
    image, _, strokes = grains(shape)
    mask = np.ones(shape, bool)
    mask[..., 30:50, 20:45] = False
    # Classes that look alike put many pixels near a boundary.
    strokes[..., 55, ::2] = 3
    options = {"strokes": strokes, "median": 3} if painted else {"k": 4, "texture": True}
    whole = isopleth.segment(image, mask=mask, **options)
    parts = isopleth.segment(da.from_array(image, chunks), mask=mask, **options)
    assert parts.model == whole.model
    assert (parts.labels.compute() == whole.labels).all()
    assert ((whole.labels == 0) == ~mask).all()


@pytest.mark.parametrize("memory", [0, 1024])
@pytest.mark.parametrize("shape", [(530, 1101), (2, 3, 61, 90)])
def test_a_canvas_gives_what_segment_and_the_model_give(shape, memory):
    image, _, strokes = grains(shape)
    mask = np.ones(shape, bool)
    mask[..., 30:50, 20:45] = False
    canvas = isopleth.Canvas(image, mask=mask, median=3, memory=memory)
    for label in 2, 3:
        # Classes that look alike put many pixels near a boundary.
        strokes[..., 53 + label, -60::2] = label
        kept = canvas.segment(strokes)
        fresh = isopleth.segment(image, strokes=strokes, mask=mask, median=3, threads=1)
        assert (kept.model, kept.sse) == (fresh.model, fresh.sse)
        assert (kept.labels == fresh.labels).all()
        assert (kept.labels == kept.model.predict(image, mask=mask))[strokes == 0].all()


def test_a_canvas_outlives_errors_and_cancellation():
    image, _, strokes = grains((600, 700))
    expected = isopleth.segment(image, strokes=strokes).labels
    for share in 0.3, 0.6:
        canvas = isopleth.Canvas(image)

        def stop(done, share=share):
            if done > share:
                raise InterruptedError

        with pytest.raises(InterruptedError):
            canvas.segment(strokes, progress=stop)
        with pytest.raises(ValueError, match="only one class"):
            canvas.segment(strokes == 2)
        assert (canvas.segment(strokes).labels == expected).all()
    lazy = isopleth.Canvas(da.from_array(image, 350)).segment(strokes)
    assert (lazy.labels.compute() == expected).all()


def test_an_undeclared_fill_value_does_not_drown_the_image():
    image, truth, strokes = grains((400, 260))
    image = image.astype(np.float32)
    image[250:] = -3e38
    assert (isopleth.segment(image, strokes=strokes).labels == truth)[:150].mean() > 0.97


def test_left_out_values_have_no_part():
    image, truth, strokes = grains()
    mask = np.random.default_rng(0).random(image.shape) > 0.02
    labels = isopleth.segment(image, strokes=strokes, mask=mask).labels
    assert (labels == isopleth.segment(np.where(mask, image, np.nan), strokes=strokes).labels).all()
    assert (labels == truth)[mask].mean() > 0.97


@pytest.mark.parametrize("channels", [2, 3, 40])
def test_any_channels_and_high_numbers(channels):
    random = np.random.default_rng(channels)
    truth = np.repeat([[1, 700]], 40, 0).repeat(30, 1)
    image = random.normal(0, 1, (*truth.shape, channels)) + (truth > 1)[..., None] * 2
    strokes = truth * (random.random(truth.shape) < 0.05)
    labels = isopleth.segment(1e200 * image, strokes=strokes, channel_axis=-1).labels
    assert (labels == truth).mean() > 0.97


def test_two_pixels_are_enough():
    image = np.array([[0, 0, 9, 9]])[..., None].repeat(8, 2)
    result = isopleth.segment(image, strokes=[[2, 0, 0, 1]], channel_axis=-1)
    assert result.labels.tolist() == [[2, 2, 1, 1]]


def test_thick_slices_do_not_mix():
    volume, _, strokes = grains((3, 60, 80))
    strokes[[0, 2]] = 0
    alone = isopleth.segment(volume[1], strokes=strokes[1]).labels
    assert (isopleth.segment(volume, strokes=strokes, spacing=(5, 1, 1)).labels[1] == alone).all()
    assert (isopleth.segment(volume, strokes=strokes).labels[1] != alone).any()


def test_unusable_strokes_and_options_are_named():
    image, _, strokes = grains()
    model = isopleth.fit(image, strokes=strokes)
    for options, cause in [
        ({"strokes": strokes == 2}, "only one class"),
        ({"strokes": 0 * strokes}, "no class"),
        ({"strokes": strokes, "mask": strokes != 2}, "not left out"),
        ({"strokes": strokes[1:]}, "shape"),
        ({"strokes": strokes / 2}, "whole numbers"),
        ({"strokes": strokes, "k": 2}, "k does not go with strokes"),
        ({"strokes": strokes, "model": model}, "not both"),
        ({"model": model, "smooth": True}, "takes no smooth"),
        ({"model": model, "texture": True}, "along with a model"),
        ({"texture": True, "smooth": True}, "texture does not go"),
        ({"k": 2, "keep_shading": True}, "kmeans never removes shading"),
    ]:
        with pytest.raises(ValueError, match=cause):
            isopleth.segment(image, **options)
    with pytest.raises(ValueError, match="looks the same"):
        isopleth.segment(0 * image, strokes=strokes)


@pytest.mark.parametrize("method", [None, "kmeans", "fcm"])
def test_texture_parts_what_value_cannot(method):
    image, truth, _ = grains((200, 400))
    result = isopleth.segment(image, 2, texture=True, method=method)
    assert matched_dice(result.labels, truth) > 0.9
    assert result.centers == pytest.approx(np.full((2, 1), 128), abs=3)
    assert matched_dice(isopleth.segment(image, 2).labels, truth) < 0.6


@pytest.mark.parametrize("options", [("--strokes", "s.tif"), ("--texture", "-k", 3)])
def test_streams_and_instruction_sets_change_nothing(cli, tmp_path, options):
    image, _, strokes = grains((600, 700))
    for name, pixels in ("a.tif", image), ("s.tif", strokes):
        tifffile.imwrite(tmp_path / name, pixels, tile=(64, 64))
    cli("segment", "a.tif", *options, "-o", "whole.tif")
    small = {"ISOPLETH_MEMORY": "0.2", "ISOPLETH_SIMD": "baseline"}
    cli("segment", "a.tif", *options, "-o", "parts.tif", "--threads", 1, env=small)
    assert (
        tifffile.imread(tmp_path / "whole.tif") == tifffile.imread(tmp_path / "parts.tif")
    ).all()


def test_a_color_has_one_number_in_any_file(cli, tmp_path):
    image, _, strokes = grains()
    save(tmp_path / "a.png", image)
    colors = np.zeros((6, 4), np.uint8)
    colors[2], colors[5] = (34, 177, 76, 255), (200, 10, 220, 255)
    for channels in 3, 4:
        Image.fromarray(colors[strokes][..., :channels]).save(tmp_path / "s.png")
        cli("segment", "a.png", "--strokes", "s.png", "-o", "out.tif")
        labels = tifffile.imread(tmp_path / "out.tif")
        assert (labels == isopleth.segment(image, strokes=strokes).labels).all()
    for ground, cause in ((255, 255, 255), "white or gray page"), ((0, 90, 0), "too alike"):
        colors[0, :3] = ground
        save(tmp_path / "s.png", colors[strokes][..., :3])
        assert cause in cli("segment", "a.png", "--strokes", "s.png", status=1).stderr


def test_a_palette_may_have_its_page_at_any_index(cli, tmp_path):
    image, _, strokes = grains()
    save(tmp_path / "a.png", image)
    picture = Image.fromarray(np.array([2, 0, 0, 0, 0, 1], np.uint8)[strokes])
    picture.putpalette([0, 255, 0, 255, 0, 255, 0, 0, 0])
    for name in "s.png", "s.gif":
        picture.save(tmp_path / name)
        cli("segment", "a.png", "--strokes", name, "-o", "out.tif")
        labels = tifffile.imread(tmp_path / "out.tif")
        assert (labels == isopleth.segment(image, strokes=strokes).labels).all()


def test_pictures_that_would_give_other_classes_than_they_show_are_refused(cli, tmp_path):
    image, truth, _ = grains()
    save(tmp_path / "a.png", image)
    y, x = np.mgrid[:150, :260]
    cover = (4 - abs(y - 30 - x / 3.1)).clip(0, 1) * (abs(x - 130) > 10)
    hard = (cover > 0.5) * (1 + (x > 130) + (x > 200))
    clear = [[0, 0, 0, 0], [0, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 255]]
    for picture, cause in [
        (cover * np.where(truth == 2, 128, 255), "soft brush"),
        (np.take([255, 0, 128, 64], hard), "white or gray page"),
        (np.take(clear, hard, 0), "some strokes are black"),
    ]:
        Image.fromarray(picture.astype(np.uint8)).save(tmp_path / "s.png")
        assert cause in cli("segment", "a.png", "--strokes", "s.png", status=1).stderr
    # Many thin classes side by side are no soft edge.
    assert isopleth.segment(image, strokes=((x % 12 + 1) * (y == 9)).astype(np.uint8)).k == 12


def test_a_small_correcting_stroke_counts_beside_large_ones():
    image = np.repeat([[50, 150, 190]], 120, 0).repeat(80, 1)
    image = image + np.random.default_rng(0).normal(0, 5, image.shape)
    strokes = np.zeros(image.shape, np.uint8)
    strokes[10:110, 20:60], strokes[10:110, 100:140] = 1, 2
    assert (isopleth.segment(image, strokes=strokes).labels[:, 170:] == 2).all()
    strokes[59:62, 190:210] = 1
    assert (isopleth.segment(image, strokes=strokes).labels[:, 170:] == 1).mean() > 0.95


def test_folders_pair_by_name(cli, tmp_path):
    (image, _, strokes), (other, truth, _) = grains(), grains(seed=1)
    for name, pixels in ("in/a", image), ("in/b", other), ("painted/a", strokes):
        save(tmp_path / f"{name}.png", pixels)
    done = cli("fit", "in", "--strokes", "painted", "-o", "model.json")
    assert "b.png" in done.stderr
    assert "2 classes by strokes" in done.stdout
    model = isopleth.Model.load(tmp_path / "model.json")
    assert model == isopleth.fit(image, strokes=strokes)
    assert (model.predict(other) == truth).mean() > 0.97

    cli("segment", "in", "--strokes", "painted", "--masks", "-o", "out/", status=1)
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["a.class-2.png", "a.class-5.png", "a.labels.png"]

    save(tmp_path / "painted/b.png", strokes[1:])
    assert "shape" in cli("fit", "in", "--strokes", "painted", "-o", "no.json", status=1).stderr
    assert not (tmp_path / "no.json").exists()
    cli("segment", "in", "--strokes", "painted", "-k", 2, status=2)


@pytest.mark.parametrize("noise", [0, 1, 8])
def test_one_stroke_in_the_middle_of_each_thing_reaches_its_edge(noise):
    y, x = np.indices((200, 200))
    truth = 1 + (np.hypot(y - 60, x - 60) < 40) + 2 * (np.hypot(y - 140, x - 150) < 30)
    image = np.random.default_rng(0).normal(np.array([0, 40, 200, 120])[truth], noise)
    strokes = np.zeros_like(truth)
    strokes[180, 10:60], strokes[60, 50:70], strokes[140, 140:160] = 1, 2, 3
    assert (isopleth.segment(image, strokes=strokes).labels == truth).mean() > 0.995
