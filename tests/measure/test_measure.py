import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from scipy import ndimage, spatial
from skimage import color, feature, measure, segmentation

import isopleth
from support.files import read_rows

KINDS = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max}
KINDS |= {"median": np.median, "sum": np.sum}


def blobs(shape, seed, sigma=1.5, names=40):
    """Objects that touch, have holes and lie in several parts."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), sigma)
    parts = segmentation.watershed(-field, mask=field > 0)
    return np.r_[0, random.integers(1, names + 1, parts.max())][parts]


@pytest.mark.parametrize(("sigma", "names"), [(0.1, 3000), (2, 1000), (2, 30)])
@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.25)])
def test_shapes_against_regionprops_and_qhull(sigma, names, spacing):
    labels = blobs((int(20 + 25 * sigma), 61), 0, sigma, names)
    result = isopleth.measure(labels, spacing=spacing)
    regions = measure.regionprops(labels, spacing=spacing)
    assert result["label"].tolist() == [region.label for region in regions]
    for i, region in enumerate(regions):
        assert result["solidity"][i] == pytest.approx(region.solidity)
        if spacing == (1, 1):
            assert result["perimeter"][i] == pytest.approx(region.perimeter)
        if region.eccentricity > 0.01:
            assert np.sin(result["orientation"][i] - region.orientation) == pytest.approx(
                0, abs=1e-6
            )
        edges = region.coords[:, None] + [[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]]
        hull = spatial.ConvexHull(edges.reshape(-1, 2) * spacing)
        corners = hull.points[hull.vertices]
        assert result["feret_max"][i] == pytest.approx(spatial.distance.pdist(corners).max())
        widths = np.ptp(corners @ hull.equations[:, :2].T, axis=0)
        assert result["feret_min"][i] == pytest.approx(widths.min())


def test_the_widest_span_of_a_volume():
    labels, spacing = blobs((9, 14, 15), 1, 1), np.array([2, 0.7, 1])
    result = isopleth.measure(labels, spacing=spacing)
    for label, span in zip(result["label"], result["feret_max"], strict=True):
        faces = np.argwhere(labels == label)[:, None] + np.r_[np.eye(3), -np.eye(3)] / 2
        assert span == pytest.approx(spatial.distance.pdist(faces.reshape(-1, 3) * spacing).max())


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.5)])
@pytest.mark.parametrize("radius", [2.5, 4, 10, 60])
def test_circularity_does_not_follow_size(radius, spacing):
    y, x = np.mgrid[-70:70, -140:140] * np.array(spacing)[:, None, None]
    shifts = np.random.default_rng(0).random((8, 2))
    discs = np.stack([np.hypot(y - dy, x - dx) < radius for dy, dx in shifts])[:, None]
    found = isopleth.measure(discs, spacing=(1, *spacing))["circularity"]
    assert 0.96 < found.mean() <= found.max() <= 1


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4])
def test_the_circularity_of_a_square(angle):
    y, x = np.mgrid[-60:60, -60:60] + 0.3
    turned = (x + 1j * y) * np.exp(1j * angle)
    square = np.maximum(abs(turned.real), abs(turned.imag)) < 40
    assert isopleth.measure(square)["circularity"] == pytest.approx([np.pi / 4], abs=0.04)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
@pytest.mark.parametrize("shape", [(30, 40), (400, 500), (6, 20, 20)])
def test_intensities_against_numpy(dtype, shape):
    labels = blobs(shape, 2, names=1 if shape[0] == 400 else 25)
    image = np.random.default_rng(0).gamma(2, 20, (*shape, 2)).astype(dtype)
    valid = (image != image[0, 0].flat[0]).all(-1)
    masked = np.ma.masked_array(image, np.stack([~valid] * 2, -1))
    result = isopleth.measure(labels, masked)
    for kind, function in KINDS.items():
        values = [image[(labels == label) & valid, 1].astype(float) for label in result["label"]]
        assert result[f"intensity_{kind}_1"] == pytest.approx([function(v) for v in values])


def test_an_object_without_values():
    result = isopleth.measure([[1, 2, 2]], [[np.nan, 3, 5]], texture=True)
    assert np.isnan([result["intensity_mean"][0], result["texture_contrast"][0]]).all()
    assert (result["pixels"].tolist(), result["intensity_median"][1]) == ([1, 2], 4)


def test_the_median_of_a_huge_object():
    image = np.random.default_rng(0).random((2100, 2100), np.float32)
    found = isopleth.measure(np.ones(image.shape, bool), image)["intensity_median"]
    assert found == pytest.approx([np.median(image.ravel()[::2].astype(float))], rel=1e-12)


@pytest.mark.parametrize(("shape", "spacing"), [((40, 50), (1, 1)), ((8, 15, 16), (2, 1, 1))])
def test_rings_against_distance_transforms(shape, spacing):
    labels = blobs(shape, 3, 1, 60)
    labels[labels > 12] = 0
    image = np.random.default_rng(0).random(shape)
    result = isopleth.measure(labels, image, ring=3, spacing=spacing)
    distances = [ndimage.distance_transform_edt(labels != n, spacing) for n in result["label"]]
    owner = np.where((np.min(distances, 0) <= 3) & (labels == 0), np.argmin(distances, 0), -1)
    rings = [image[owner == i] for i in range(result.count)]
    assert result["ring_pixels"].tolist() == [len(ring) for ring in rings]
    medians = [np.median(ring) if ring.size else np.nan for ring in rings]
    assert result["ring_intensity_median"] == pytest.approx(medians, nan_ok=True)


@pytest.mark.parametrize(
    "names",
    [
        np.uint64([0, 5, 2**53 + 1, 2**64 - 1]),
        np.int16([0, -7, 3, 300]),
        np.float32([np.nan, 1, 2, 1e6]),
    ],
)
def test_labels_keep_their_numbers(cli, names):
    labels = names[[[3, 1, 0, 3], [2, 0, 0, 1]]]
    assert isopleth.measure(labels)["label"].tolist() == names[1:].tolist()
    tifffile.imwrite(cli.folder / "cells.tif", labels)
    rows = read_rows(cli.folder / cli.record("measure", "cells.tif")["csv"])
    assert [(int(row["label"]), row["pixels"]) for row in rows] == list(
        zip(names[1:].tolist(), "212", strict=True)
    )


def test_each_time_point_stands_alone():
    result = isopleth.measure(np.array([[4, 4, 9], [0, 0, 0], [0, 4, 0]])[:, None, None])
    rows = zip(result["frame"], result["label"], result["pixels"], strict=True)
    assert list(rows) == [(0, 4, 2), (0, 9, 1), (2, 4, 1)]


@pytest.mark.parametrize("scale", [np.uint8(255), np.uint16(4095), np.float32(1)])
@pytest.mark.parametrize(("stains", "colors"), [("hdab", [0, 2]), ("he", [0, 1])])
def test_stains_are_unmixed(scale, stains, colors):
    vectors = (
        color.rgb_from_hed[colors] / np.linalg.norm(color.rgb_from_hed[colors], axis=1)[:, None]
    )
    densities = np.array([[0, 0], [0.6, 0.05], [0.3, 0.5], [0.1, 0.1]])
    image = 10 ** -(densities @ vectors) * scale
    image = (image if scale == 1 else image.round()).astype(scale.dtype)
    result = isopleth.measure([[0, 1, 2, 3]], image[None], stains=stains)
    assert result["hematoxylin"] == pytest.approx(densities[1:, 0], abs=0.02)
    assert result["dab" if stains == "hdab" else "eosin"] == pytest.approx(
        densities[1:, 1], abs=0.02
    )
    assert result.positive_share == (1 / 3 if stains == "hdab" else None)


@pytest.mark.parametrize("light", [(1, 1, 1), (1, 0.93, 0.75), (0.7, 0.7, 0.7), (0.8, 0.9, 1)])
def test_stains_do_not_depend_on_the_lamp_or_a_white_margin(light):
    labels = blobs((90, 120), 4, 2, 5)
    brown = np.unique(labels)[1::3]
    amounts = np.stack([0.5 * (labels > 0), 0.4 * np.isin(labels, brown)], axis=-1)
    vectors = color.rgb_from_hed[[0, 2]]
    image = 10 ** -(amounts @ (vectors / np.linalg.norm(vectors, axis=1)[:, None]))
    image = (image * light * 250).round().astype(np.uint8)
    image[:, :12], labels[:, :12] = 255, 0
    result = isopleth.measure(labels, image, stains="hdab")
    assert result["dab"] == pytest.approx(0.4 * np.isin(result["label"], brown), abs=0.02)
    assert result["hematoxylin"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("labels", [[[1, 2, 2]], [[1, 2, 0]]])
def test_stains_where_no_glass_shows(labels):
    image = np.array([[[255, 255, 255], [140, 90, 50], [0, 0, 0]]], np.uint8)
    with pytest.warns(isopleth.Notice, match="no glass shows"):
        result = isopleth.measure(labels, image, stains="hdab")
    assert result["dab"][0] == 0
    assert list(result["positive"]) == [0, 1]


def test_the_ki67_index(data):
    folder = data / "corpus/objects/ihc_ki67"
    for file in sorted((folder / "images").iterdir()):
        truth, marks = (
            tifffile.imread(folder / k / f"{file.stem}.tif") for k in ("truth", "positive")
        )
        index = np.mean(ndimage.mean(marks > 0, truth, np.unique(truth)[1:]) > 0.5)
        for labels in (truth, np.roll(truth, (1, 1), (0, 1)), segmentation.expand_labels(truth)):
            found = isopleth.measure(labels, isopleth.read(file), stains="hdab")
            assert found.positive_share == pytest.approx(index, abs=0.035)


@pytest.mark.parametrize("levels", [9, 1000])
def test_texture_against_scikit_image(levels):
    labels = blobs((40, 50), 4, 2, 5)
    image = np.random.default_rng(0).integers(0, levels, labels.shape)
    result = isopleth.measure(labels, image, texture=True)
    for i, label in enumerate(result["label"]):
        values = image - image[labels == label].min()
        if levels > 32:
            values = np.minimum(values * 32 // values[labels == label].max(), 31)
        bins = np.where(labels == label, values + 1, 0).astype(np.uint8)
        pairs = feature.graycomatrix(bins, [1], np.arange(4) * np.pi / 4, 33, symmetric=True)
        merged = pairs[1:, 1:].sum(3, keepdims=True)
        names = {"contrast": "contrast", "correlation": "correlation"}
        names |= {"angular_second_moment": "ASM", "inverse_difference_moment": "homogeneity"}
        for ours, theirs in names.items():
            expected = feature.graycoprops(merged, theirs).item()
            assert result[f"texture_{ours}"][i] == pytest.approx(expected), ours


def test_the_ibsi_phantom(cli, data):
    # The published values for one merged 3-D matrix, in the order of the columns.
    published = "0.509 2.15 3.13 2.57 1.38 3.21 1.64 4.3 7.41 2.11 0.291 5.12 1.38 0.688 0.856 "
    published += "0.631 0.902 0.0574 0.183 5.19 7.41 17.4 147 -0.0288 0.269"
    files = data / "ibsi/mask.nii.gz", "--image", data / "ibsi/phantom.nii.gz"
    (row,) = read_rows(cli.folder / cli.record("measure", *files, "--texture")["csv"])
    found = [f"{float(value):.3g}" for name, value in row.items() if name.startswith("texture_")]
    assert found == published.split()


def test_map_and_scanner_coordinates(cli):
    labels = np.zeros((4, 6, 7), np.uint8)
    labels[1, 2:4, 3] = 1
    transform = rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)
    profile = {"width": 7, "height": 6, "count": 1, "dtype": "uint8", "crs": "EPSG:32610"}
    with rasterio.open(cli.folder / "map.tif", "w", transform=transform, **profile) as file:
        file.write(labels[1], 1)
    (row,) = read_rows(cli.folder / cli.record("measure", "map.tif")["csv"])
    assert (float(row["map_x"]), float(row["map_y"])) == (5e5 + 35, 4e6 - 30)
    affine = np.array([[0, -2, 0, 9], [1, 0, 0, 5], [0, 0, 3, -7], [0, 0, 0, 1.0]])
    nibabel.save(nibabel.Nifti1Image(labels.T, affine), cli.folder / "scan.nii")
    result = isopleth.measure(isopleth.read(cli.folder / "scan.nii", labels=True))
    assert [result[f"scanner_{axis}"][0] for axis in "xyz"] == list(affine[:3] @ [3, 2.5, 1, 1])


def test_folders_pair_by_name_and_objects_gives_the_same(cli):
    for folder in ("images", "labels"):
        (cli.folder / folder).mkdir()
    for seed, name in enumerate("ab"):
        image = np.where(blobs((40, 50), seed)[..., None] > 30, [90, 60, 30], 240).astype(np.uint8)
        isopleth.write(cli.folder / f"images/{name}.png", image, channel_axis=-1)
    options = "--ring", 2, "--stains", "hdab", "--texture", "--csv"
    found = cli.records("objects", "images", "-o", "labels/", *options, "found.csv")
    given = cli.records("measure", "labels", "--image", "images", *options, "given.csv")
    assert [record["positive_share"] for record in found + given] == [1] * 4
    tables = [read_rows(cli.folder / name) for name in ("found.csv", "given.csv")]
    assert [row | {"input": ""} for row in tables[0]] == [row | {"input": ""} for row in tables[1]]


@pytest.mark.parametrize("memory", ["256", "0.01"])
def test_a_flipped_map_is_turned_also_beside_a_streamed_one(cli, memory):
    labels = blobs((90, 70), 2).astype(np.uint8)
    profile = {"width": 70, "height": 90, "count": 1, "dtype": "uint8", "crs": "EPSG:32610"}
    for name, step, top in ("down.tif", 1, 900), ("up.tif", -1, 0):
        transform = rasterio.Affine(10, 0, 5e5, 0, -10 * step, top)
        with rasterio.open(cli.folder / name, "w", transform=transform, **profile) as file:
            file.write(labels[::step], 1)
    env = {"ISOPLETH_MEMORY": memory}
    table = cli.record("measure", "up.tif", "--image", "down.tif", env=env)["csv"]
    rows = read_rows(cli.folder / table)
    assert [float(row["intensity_mean"]) for row in rows] == np.unique(labels)[1:].tolist()
    stacked = cli.record("segment", "down.tif", "up.tif", "--stack", "-k", 3, env=env)
    assert all(first == second for first, second in stacked["centers"])


def test_a_streamed_slide_gives_the_same_bytes(cli):
    labels = np.tile(blobs((300, 300), 5, 4, 5000), (5, 4)).astype(np.uint16)
    image = np.random.default_rng(0).integers(0, 256, (*labels.shape, 3), np.uint8)
    tifffile.imwrite(cli.folder / "l.tif", labels, tile=(64, 96))
    tifffile.imwrite(cli.folder / "i.tif", image, tile=(128, 128))
    arguments = "measure", "l.tif", "--image", "i.tif", "--ring", 2, "--texture", "--csv"
    cli(*arguments, "whole.csv")
    cli(*arguments, "streamed.csv", env={"ISOPLETH_MEMORY": "2"})
    assert (cli.folder / "whole.csv").read_bytes() == (cli.folder / "streamed.csv").read_bytes()


def test_columns_take_the_channels_names():
    image = isopleth.Image(np.uint8([[[3, 5]]]), "yxc")
    for names, column in [(("DAPI", "Ki-67"), "Ki-67"), (("DAPI", ""), "1"), (("a", "a"), "1")]:
        image.channel_names = names
        assert isopleth.measure([[1]], image)[f"intensity_mean_{column}"] == [5]


def test_bad_input(cli):
    tifffile.imwrite(cli.folder / "l.tif", np.uint8([[1, 2]]))
    tifffile.imwrite(cli.folder / "p.tif", np.float32([[0.5], [1]]))
    assert "whole numbers" in cli("measure", "p.tif", status=1).stderr
    assert "2 x 1" in cli("measure", "l.tif", "--image", "p.tif", status=1).stderr
    assert "RGB" in cli("measure", "l.tif", "--image", "l.tif", "--stains", "he", status=1).stderr
    for options in ["--ring 2", "--image l.tif --stains pas", "--image l.tif --positive-above 1"]:
        cli("measure", "l.tif", *options.split(), status=2)
    assert sorted(path.name for path in cli.folder.iterdir()) == ["l.tif", "p.tif"]
