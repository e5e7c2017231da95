"""The papers' methods on the papers' own images."""

import pytest

IKM_PEAKS = {
    "mri.tif": [0, 255],
    "bag.png": [17, 158],
    "cameraman.tif": [14, 130, 162, 181],
    "coins.png": [60, 73, 180],
    "moon.tif": [2, 249, 255],
    "pout.tif": [82, 93, 98, 121, 128, 133, 142, 149],
    "glass.png": [0, 120, 148, 193, 222],
    "AT3_1m4_01.tif": [59, 73, 88],
    "lena_gray.tif": [49, 99, 129, 155],
}
AKM_CENTERS = {
    "mri.tif": [7.2, 180.0, 238.8],
    "bag.png": [43.1, 127.0, 158.3, 206.2, 249.3],
    "cameraman.tif": [17.2, 66.7, 152.1, 253.0],
    "coins.png": [68.3, 152.3, 181.6, 222.9],
    "moon.tif": [9.3, 132.6, 179.6, 246.7],
    "pout.tif": [96.0, 151.3, 223.5],
    "glass.png": [6.2, 70.8, 164.5],
    "AT3_1m4_01.tif": [43.2, 72.6, 102.8, 159.7, 254.0],
    "lena_gray.tif": [57.2, 134.5, 243.2],
}
MAKM_CENTERS = {
    "mri.tif": [7.2, 180.0, 238.8],
    "bag.png": [56.7, 130.4, 161.7, 201.0],
    "cameraman.tif": [18.8, 67.2, 145.1, 221.0],
    "coins.png": [70.2, 181.4, 216.2],
    "moon.tif": [14.6, 120.0, 177.3, 244.0],
    "pout.tif": [57.8, 95.8, 134.7, 208.2],
    "glass.png": [7.3, 73.0, 162.0],
    "AT3_1m4_01.tif": [49.8, 72.7, 99.1, 145.6, 217.0],
    "lena_gray.tif": [62.1, 130.9, 225.0],
}
SUBTRACTIVE_STARTS = {
    "mri.tif": [0, 253],
    "bag.png": [25, 84, 158, 202],
    "cameraman.tif": [15, 118, 163],
    "coins.png": [67, 182],
    "moon.tif": [4, 182],
    "pout.tif": [93, 132],
    "glass.png": [5, 78, 134, 183, 224],
    "AT3_1m4_01.tif": [74],
    "lena_gray.tif": [52, 98, 142, 185],
}
# The first five are Khan's counts. The reconstruction differs on the rest, as the manual says.
HBK_COUNTS = dict(zip(IKM_PEAKS, [2, 3, 2, 2, 2, 6, 6, 3, 5], strict=True))


@pytest.fixture(params=IKM_PEAKS)
def name(request):
    return request.param


@pytest.fixture
def segment(cli, data, name):
    page = ["--page", 0] if name == "mri.tif" else []
    return lambda method: cli.record("segment", data / "papers" / name, "--method", method, *page)


def ascending(centers):
    return sorted(value for (value,) in centers)


@pytest.mark.parametrize(
    ("method", "expected"), [("ikm", IKM_PEAKS), ("subtractive", SUBTRACTIVE_STARTS)]
)
def test_starts(segment, name, method, expected):
    result = segment(method)
    assert ascending(result["starts"]) == expected[name]
    assert result["k"] == len(expected[name])


@pytest.mark.parametrize(("method", "expected"), [("akm", AKM_CENTERS), ("makm", MAKM_CENTERS)])
def test_peeled_centers(segment, name, method, expected):
    assert ascending(segment(method)["centers"]) == pytest.approx(expected[name], abs=0.051)


def test_hbk_counts(segment, name):
    assert segment("hbk")["k"] == HBK_COUNTS[name]
