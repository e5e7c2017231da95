import copy
import gc
import io
import pickle

import numpy as np
import PIL.Image
import pytest

import isopleth
from support.phantoms import patches


@pytest.mark.parametrize("channels", [1, 3])
def test_figures_agree_with_the_labels(channels):
    image = patches((60, 70), channels)
    result = isopleth.segment(image, 4, channel_axis=-1)
    assert np.array_equal(result.counts, np.bincount(result.labels.ravel())[1:])
    assert result.sse == pytest.approx(((image - result.centers[result.labels - 1]) ** 2).sum())
    assert result.thresholds.shape == ((3,) if channels == 1 else (0,))


def test_labels_are_a_plain_array_that_outlives_the_result():
    image = patches((600, 700))
    labels = isopleth.segment(image, 3).labels
    expected = labels.copy()
    gc.collect()
    isopleth.segment(image[::-1], 5)
    assert type(labels) is np.ndarray
    assert labels.flags.writeable
    assert np.array_equal(labels, expected)


def test_fewer_classes_come_with_a_warning_at_the_caller():
    with pytest.warns(isopleth.Notice, match="2 classes instead of 4") as caught:
        result = isopleth.segment([0, 255] * 8, 4)
    assert caught[0].filename == __file__
    assert result.notices == (str(caught[0].message),)


def test_one_fit_for_a_study():
    first, second = np.array([[10, 100, 200, 7]]), np.array([[10.0, 200.0]])
    model = isopleth.fit(iter([first, second]), 3, mask=[first != 7, None])
    assert model.centers.ravel().tolist() == [10, 100, 200]
    assert model.predict(second).tolist() == [[1, 3]]
    assert isopleth.segment(second, model=model).counts.tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="no image"):
        isopleth.fit([])
    with pytest.raises(ValueError, match="2 images"):
        isopleth.fit([first, second], mask=[None])


@pytest.mark.parametrize("clone", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
def test_results_and_models_pickle(clone, tmp_path):
    image = patches((40, 50), 3)
    options = {"method": "fcm", "color_space": "lab", "memberships": True, "median": 3}
    result = isopleth.segment(image, 3, channel_axis=-1, **options)
    twin = clone(result)
    assert (twin.model, twin.sse) == (result.model, result.sse)
    assert np.array_equal(twin.memberships, result.memberships)
    assert np.array_equal(twin.model.predict(image, channel_axis=-1), result.labels)
    isopleth.write(tmp_path / "first.png", result.labels)
    isopleth.write(tmp_path / "twin.png", twin.labels)
    assert (tmp_path / "first.png").read_bytes() == (tmp_path / "twin.png").read_bytes()


@pytest.mark.parametrize(
    ("shape", "k", "size"),
    [((30, 40), 3, (40, 30)), ((30, 3000), 3, (1000, 10)), ((50, 60), 300, (60, 50))],
)
def test_picture_for_notebooks(shape, k, size):
    result = isopleth.segment(patches(shape, dtype="float32"), k)
    picture = PIL.Image.open(io.BytesIO(result._repr_png_()))
    assert picture.size == size
    assert len(picture.convert("RGB").getcolors()) >= min(k, 100)


@pytest.mark.parametrize("shape", [(50,), (9, 20, 30), (2, 9, 20, 30)])
def test_other_shapes_have_a_picture_too(shape):
    assert isopleth.segment(patches(shape), 2)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("verb", [isopleth.segment, isopleth.objects, isopleth.regions])
def test_labels_keep_their_palette_through_a_pickle(verb, tmp_path):
    result = verb(patches((40, 50)))
    isopleth.write(tmp_path / "first.png", result.labels)
    isopleth.write(tmp_path / "twin.png", pickle.loads(pickle.dumps(result)).labels)
    assert (tmp_path / "first.png").read_bytes() == (tmp_path / "twin.png").read_bytes()


@pytest.mark.parametrize("verb", [isopleth.evaluate, isopleth.objects])
def test_a_result_in_place_of_its_labels(verb):
    with pytest.raises(TypeError, match=r"pass its \.labels"):
        verb(isopleth.segment([1, 2], 2))
