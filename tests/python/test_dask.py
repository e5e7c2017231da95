import os
import re
import warnings

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import isopleth
from support.phantoms import patches

pytestmark = pytest.mark.filterwarnings("ignore::isopleth.Notice")

METHODS = "modes kmeans gmm lloyd kmeans++ ikm hbk subtractive akm makm fcm".split()  # noqa: SIM905
METHODS += ["frfcm", "kfcm", "pcm", "khm", "meanshift", "kmedoids"]
OPTIONS = [
    {"k": 3, "method": "lloyd", "init": "random", "seed": 5},
    {"centers": [[30, 30, 30], [220, 220, 220]]},
    {"method": "fcm", "k": 3, "fuzziness": 1.5, "memberships": True, "median": 3},
    {"method": "gmm", "k": 3, "memberships": True},
    {"method": "ikm", "alpha": 14},
    {"channels": [2, 0]},
    {"gray": True, "k": 4},
    {"color_space": "lab"},
    {"stretch": True, "k": 3},
    {"median": 9, "k": 5, "threads": 2},
    {"method": "makm", "median": 5},
    {"smooth": True, "bias_field": True, "field": True, "method": "fcm", "memberships": True},
    {"keep_shading": True},
    {"texture": True},
    {"method": "meanshift", "bandwidth": 30},
    {"method": "frfcm", "k": 3, "memberships": True, "fractions": True},
    {"method": "pcm", "k": 3, "memberships": True, "normalize": "bands"},
    {"method": "kfcm", "k": 3, "memberships": True, "normalize": "spectra"},
    {"k": 3, "normalize": "images", "range": (20, 230), "smooth": True, "fractions": True},
    {"thresholds": [90, 150], "gray": True, "min_pixels": 6, "fractions": True},
    {"k": 300, "channels": 1, "stretch": True},
]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def random_chunks(shape, seed, cuts=2):
    """Uneven, and now and then thinner than a border, or empty."""
    rng = np.random.default_rng(seed)
    edges = [np.sort(rng.integers(0, length + 1, rng.integers(cuts + 1))) for length in shape]
    return tuple(
        tuple(np.diff([0, *own, length]).tolist()) for own, length in zip(edges, shape, strict=True)
    )


def assert_equal_to_memory(image, chunks, **options):
    lazy = da.from_array(image, chunks=chunks)
    ours = isopleth.segment(lazy, **options)
    eager = {name: np.asarray(v) if isinstance(v, da.Array) else v for name, v in options.items()}
    expected = isopleth.segment(image, **eager)
    assert ours.model == expected.model
    assert np.array_equal(ours.centers, expected.centers)
    assert isinstance(ours.labels, da.Array)
    labels, counts, excluded, sse, memberships = dask.compute(
        ours.labels, ours.counts, ours.excluded, ours.sse, ours.memberships
    )
    assert ours.labels.dtype == labels.dtype == expected.labels.dtype
    assert np.array_equal(labels, expected.labels)
    assert np.array_equal(counts, expected.counts)
    assert np.array_equal(memberships, expected.memberships)
    assert excluded == expected.excluded
    assert sse == expected.sse
    assert np.array_equal(ours.field, expected.field)
    assert np.array_equal(ours.fractions, expected.fractions)
    assert np.array_equal(ours.black_levels, expected.black_levels)
    return expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("channels", "dtype"), [(0, "uint8"), (0, "float32"), (3, "uint8")])
def test_every_method(method, channels, dtype):
    # Large enough that samples hold only some of the pixels.
    image = patches((290, 301), channels, dtype)
    chunks = ((100, 3, 187), (170, 131), (1, 2))[: image.ndim]
    assert_equal_to_memory(image, chunks, method=method, channel_axis=-1 if channels else None)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_every_option(options):
    image = patches((70, 90), 3, "float32")
    assert_equal_to_memory(image, ((31, 2, 37), (50, 40), -1), channel_axis=2, **options)


def test_no_method_or_option_is_untested():
    with pytest.raises(ValueError, match=re.escape(", ".join(METHODS)) + "$"):
        isopleth.segment([1], method="?")
    tested = {name for options in OPTIONS for name in options}
    assert set(isopleth.segment.keywords) - tested == {"progress"}


@pytest.mark.parametrize("seed", range(12))
def test_any_chunks_axes_and_types(seed):
    shape = [(5000,), (60, 70), (5, 30, 40), (2, 3, 30, 20)][seed % 4]
    channels, dtype = [(0, ">u2"), (2, "int16"), (6, "float64")][seed % 3]
    image = patches(shape, channels, dtype, seed=seed)
    axis = seed % image.ndim if channels else None
    image = np.moveaxis(image, -1, axis) if channels else image
    chunks = random_chunks(image.shape, seed, cuts=1 if image.ndim > 3 else 3)
    assert_equal_to_memory(image, chunks, channel_axis=axis, median=1 + 2 * (seed % 5))


def test_samples_of_many_bands_behind_a_sparse_mask():
    image = patches((400, 420), 5, "uint16")
    mask = np.zeros((400, 420), bool)
    mask[150:230, 100:300] = True
    assert_equal_to_memory(image, (190, 250, 2), channel_axis=-1, mask=mask)


def test_every_way_to_leave_pixels_out():
    image = patches((2, 3, 40, 50), dtype="float32")
    image[0, 0, :9], image[1, 1, 15:25] = np.nan, -9999
    mask = np.random.default_rng(0).random(image.shape) > 0.1
    options = {"nodata": -9999, "method": "makm", "median": 3}
    chunks = (1, 2, 22, 30)
    assert_equal_to_memory(image, chunks, mask=mask[0], **options)
    assert_equal_to_memory(image, chunks, mask=da.from_array(mask * 256, chunks=33), **options)
    assert_equal_to_memory(np.ma.array(image, mask=~mask), chunks, **options)
    assert_equal_to_memory(image, chunks, mask=np.zeros_like(mask))


def test_lazy_mask_with_nan_and_masked_values():
    mask = np.ma.array([1, np.nan, 1, 0, 2, np.inf], mask=[0, 0, 1, 0, 0, 0])
    labels = isopleth.segment(da.arange(6, chunks=2), k=2, mask=da.from_array(mask, 4)).labels
    assert labels.compute().tolist() == [1, 0, 0, 0, 2, 0]


def test_study_of_lazy_and_plain_images():
    images = [patches((50, 60), seed=1), patches((30, 90), dtype="float32", seed=2)]
    assert isopleth.fit([da.from_array(images[0], 25), images[1]]) == isopleth.fit(images)


def test_predict_computes_nothing_and_keeps_the_chunks():
    def unreadable(block):
        raise AssertionError

    lazy = da.zeros((40, 50), chunks=(3, 20)).map_blocks(unreadable, meta=np.empty((0, 0)))
    assert isopleth.fit(patches((40, 50)), median=11).predict(lazy).chunks == lazy.chunks


def test_errors_come_before_any_task():
    lazy = da.zeros((40, 50, 3))
    with pytest.raises(ValueError, match="channel_axis"):
        isopleth.segment(lazy)
    with pytest.raises(ValueError, match="3 channels"):
        isopleth.fit(patches((9, 9))).predict(lazy, channel_axis=-1)
    with pytest.raises(ValueError, match="mask has shape"):
        isopleth.segment(lazy, channel_axis=-1, mask=da.ones((40, 49)))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        isopleth.segment(lazy[lazy > 0])
    with pytest.raises(TypeError, match="complex"):
        isopleth.segment(da.zeros(9, dtype=complex))


def unevenly_lit(shape, channels=0, noise=12):
    gain = 1 + 0.4 * np.linspace(-1, 1, shape[-1])
    image = patches(shape, channels, "float32") * (gain[:, None] if channels else gain)
    return (image + np.random.default_rng(0).normal(20, noise, image.shape)).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_field_and_smoothing_at_any_chunks(seed):
    shape = [(150, 170), (40, 45, 50), (2, 1, 90, 100)][seed % 3]
    channels = 3 * (seed % 2)
    image = unevenly_lit(shape, channels)
    mask = np.indices(shape).sum(0) % 53 > 2 if seed > 2 else None
    options = {"smooth": True, "bias_field": True, "field": True, "median": 1 + 2 * (seed % 2)}
    options |= {"mask": mask, "channel_axis": -1 if channels else None, "spacing": 2}
    chunks = tuple(length // 2 + seed for length in image.shape)
    assert np.ptp(assert_equal_to_memory(image, chunks, k=4, **options).field) > 0.3


def test_uneven_light_and_speckle():
    image = unevenly_lit((150, 170), noise=2)
    assert "light" in assert_equal_to_memory(image, (70, 90)).basis
    assert_equal_to_memory(image + 30 * patches(image.shape, seed=3) % 50, 60, k=9, smooth=True)


def test_steps_of_a_study_and_of_a_model():
    images = [unevenly_lit((90, 100)), patches((40, 50))]
    steps = {"smooth": True, "bias_field": True}
    lazy = da.from_array(images[0], 35)
    assert isopleth.fit([lazy, images[1]], 4, **steps) == isopleth.fit(images, 4, **steps)
    model = isopleth.fit(images[1], 4)
    assert np.array_equal(model.predict(lazy, **steps), model.predict(images[0], **steps))


def test_zarr_in_and_out(tmp_path):
    image = patches((6, 40, 50), dtype="uint16")
    da.from_array(image, (4, 16, 16)).to_zarr(tmp_path / "in.zarr")
    result = isopleth.segment(da.from_zarr(tmp_path / "in.zarr"), median=3)
    result.labels.to_zarr(tmp_path / "out.zarr")
    expected = isopleth.segment(image, median=3).labels
    assert np.array_equal(da.from_zarr(tmp_path / "out.zarr").compute(), expected)


def test_cluster_that_loses_a_worker_in_each_phase(tmp_path):
    def read_or_die(block, block_id):
        """The worker that first reads this block, while the fuse exists, is killed."""
        if block_id == (2, 1, 0) and os.getpid() != client_id:
            try:
                os.remove(tmp_path / "fuse")
            except FileNotFoundError:
                return block
            os._exit(1)
        return block

    client_id = os.getpid()
    image = patches((300, 320), 3)
    lazy = da.from_array(image, (75, 110, 3)).map_blocks(read_or_die, meta=image[:0, :0, :0])
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path,
    }
    with (
        warnings.catch_warnings(action="ignore"),
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster),
    ):
        (tmp_path / "fuse").touch()
        result = isopleth.segment(lazy, channel_axis=-1, median=5)
        assert not (tmp_path / "fuse").exists()
        (tmp_path / "fuse").touch()
        labels = result.labels.compute()
        assert not (tmp_path / "fuse").exists()
    assert np.array_equal(labels, isopleth.segment(image, channel_axis=-1, median=5).labels)


def test_an_array_of_one_chunk_has_a_squared_error():
    values = np.arange(16.0).reshape(4, 4)
    assert float(isopleth.segment(da.from_array(values, chunks=4), k=2).sse) == 84
    filtered = isopleth.segment(da.from_array(values, chunks=4), k=2, median=3)
    assert float(filtered.sse) == pytest.approx(isopleth.segment(values, k=2, median=3).sse)
