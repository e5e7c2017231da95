import numpy as np
import pytest

import isopleth
from support.phantoms import patches

IMAGE = patches((40, 50), 3)


def model(**options):
    return isopleth.fit(IMAGE, channel_axis=-1, **options)


def test_none_is_the_default():
    assert model(**dict.fromkeys(isopleth.fit.keywords)) == model()


def test_defaults_in_the_signature_are_the_real_ones():
    assert model(**isopleth.fit.keywords) == model()


def test_numpy_values_are_like_plain_ones():
    plain = {"k": 4, "method": "fcm", "fuzziness": 1.5, "stretch": True, "channels": [2, 0]}
    expected = model(**plain)
    assert expected != model(k=4, method="fcm")
    assert model(**{name: np.array(value)[()] for name, value in plain.items()}) == expected
    assert model(k=np.uint8(4), fuzziness=np.float32(2), channels=range(3)).k == 4


def test_forms_of_centers():
    starts = [[30, 30, 30], [220, 200, 220]]
    for centers in starts, np.uint8(starts), np.ravel(starts), list(np.float32(starts)):
        assert model(centers=centers).starts.tolist() == starts
    assert model(centers=(10, 200), channels=1).starts.tolist() == [[10], [200]]


@pytest.mark.parametrize(
    "options",
    [
        {"k": 2.5},
        {"k": 3.0},
        {"k": True},
        {"k": "3"},
        {"k": np.array([2, 3])},
        {"method": 3},
        {"gray": "no"},
        {"fuzziness": "2"},
        {"channels": "01"},
        {"channels": [0.5]},
        {"centers": [["a"]]},
        {"progress": True},
        {"threads": 1.5},
        {"n_clusters": 3},
        {"n_clusters": None},
        {"memberships": True},
    ],
    ids=str,
)
def test_wrong_types_and_names(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        model(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 2**32 + 3},
        {"seed": -1},
        {"threads": -1},
        {"fuzziness": float("nan")},
        {"method": "otsu"},
        {"median": 4},
        {"centers": [[1, 2, 3], [4]]},
    ],
    ids=str,
)
def test_wrong_values(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        model(**options)


def test_a_model_fixes_the_fitting_options():
    with pytest.raises(ValueError, match="k cannot be set"):
        isopleth.segment(IMAGE, 3, model=model(), channel_axis=-1)
    with pytest.raises(TypeError, match=r"Model\.load"):
        isopleth.segment(IMAGE, model="study.json", channel_axis=-1)
