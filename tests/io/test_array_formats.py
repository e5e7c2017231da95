"""MetaImage, Analyze, MGH, MRC, GIF and .npy against the libraries that own them."""

import gzip
import io
import itertools
import struct
import zlib

import mrcfile
import nibabel
import numpy as np
import pytest
import SimpleITK
from PIL import Image
from scipy.spatial.transform import Rotation

import isopleth
from support.volumes import assert_same_place

VOLUME = np.random.default_rng(0).choice(np.int16([10, 100, 120]), (5, 6, 7))
LABELS = np.searchsorted([10, 100, 120], VOLUME) + 1
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
TURN = Rotation.random(random_state=1).as_matrix()
HEAD = "NDims = 3\nDimSize = 7 6 5\nElementType = MET_SHORT\n"


def assert_reads_as(path, expected, **options):
    image = isopleth.read(path, **options)
    np.testing.assert_array_equal(image.array, expected, strict=True)
    return image


def placed(values, vector=False):
    image = SimpleITK.GetImageFromArray(values, isVector=vector)
    axes = image.GetDimension()
    direction = np.eye(axes)
    direction[:3, :3] = TURN if axes > 2 else [[0.6, -0.8], [0.8, 0.6]]
    image.SetDirection(direction.ravel())
    image.SetSpacing([0.5, 0.75, 2, 3][:axes])
    image.SetOrigin([11, -22, 33, 0][:axes])
    return image


@pytest.mark.parametrize("dtype", TYPES)
def test_metaimage_types(tmp_path, dtype):
    values = VOLUME.astype(dtype)
    for name, packed in itertools.product(["a.mha", "a.mhd"], [False, True]):
        SimpleITK.WriteImage(placed(values), tmp_path / name, packed)
        assert_reads_as(tmp_path / name, values)
    isopleth.write(tmp_path / "b.mha", values)
    found = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "b.mha"))
    np.testing.assert_array_equal(found, values, strict=True)
    assert isopleth.read(tmp_path / "b.mha").spacing is None


@pytest.mark.parametrize("axes", ["yx", "yxc", "zyx", "zyxc", "tzyx"])
def test_metaimage_keeps_axes_and_place(tmp_path, axes):
    values = np.random.default_rng(1).random((3, 4, 5, 2)[-len(axes) :], np.float32)
    SimpleITK.WriteImage(placed(values, "c" in axes), tmp_path / "a.mha")
    image = assert_reads_as(tmp_path / "a.mha", values)
    assert (image.axes, image.spacing[-2:], image.unit) == (axes, (0.75, 0.5), "mm")
    for name in ["b.mha", "b.nii"][: 1 + (axes == "zyx")]:
        isopleth.write(tmp_path / name, image)
        assert_same_place(tmp_path / "a.mha", tmp_path / name)
        assert_reads_as(tmp_path / name, values)


def test_metaimage_of_many_pieces_is_one_zlib_stream(tmp_path):
    values = np.random.default_rng(2).integers(0, 3, (3, 700, 500), np.uint8)
    isopleth.write(tmp_path / "a.mha", values)
    packed = (tmp_path / "a.mha").read_bytes().partition(b"LOCAL\n")[2]
    assert zlib.decompress(packed) == values.tobytes()


def test_metaimage_states_no_guess(tmp_path):
    isopleth.write(tmp_path / "a.mha", VOLUME, spacing="2,3,4um")
    image = isopleth.read(tmp_path / "a.mha")
    assert (image.spacing, image.unit, image.affine) == ((2, 3, 4), "um", None)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(VOLUME[0]), tmp_path / "b.mha")
    assert isopleth.read(tmp_path / "b.mha").spacing is None


@pytest.mark.parametrize(
    ("fields", "data"),
    [
        ("ElementByteOrderMSB = True\n", VOLUME.astype(">i2").tobytes()),
        ("HeaderSize = 3\n", b"abc" + VOLUME.tobytes()),
        ("HeaderSize = -1\n", b"abcde" + VOLUME.tobytes()),
        ("BinaryData = False\n", " ".join(map(str, VOLUME.flat)).encode()),
    ],
    ids=["big-endian", "skip", "end", "text"],
)
def test_metaimage_headers_as_people_write_them(tmp_path, fields, data):
    (tmp_path / "my data.raw").write_bytes(data)
    text = f"{HEAD}{fields}Position = 1 2 3\nElementDataFile = my data.raw"
    (tmp_path / "a.mhd").write_text(text + "\n", "utf-8-sig", newline="\r\n")
    image = assert_reads_as(tmp_path / "a.mhd", VOLUME)
    assert image.affine[:3, 3].tolist() == [-1, -2, 3]


def test_the_command_writes_metaimage_and_spares_the_data_file(cli, tmp_path):
    (tmp_path / "in").mkdir()
    SimpleITK.WriteImage(placed(VOLUME), tmp_path / "in/a.mhd", True)
    for _ in range(2):
        assert cli("segment", "in", "-k", 3).stderr == ""
    assert_same_place(tmp_path / "in/a.mhd", tmp_path / "a.labels.mha")
    labels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "a.labels.mha"))
    np.testing.assert_array_equal(labels, LABELS)

    (tmp_path / "data.nii").write_bytes(VOLUME.tobytes())
    (tmp_path / "b.mhd").write_text(HEAD + "ElementDataFile = data.nii\n")
    refusal = cli("segment", "b.mhd", "-o", "data.nii", "--overwrite", status=1)
    assert "overwrite an input" in refusal.stderr


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("packed", [[], ["img"], ["hdr", "img"]])
def test_analyze(tmp_path, order, packed):
    header = nibabel.Spm2AnalyzeHeader(endianness=order)
    header.set_data_dtype("i2")
    header.set_data_shape(VOLUME.T.shape)
    header.set_zooms((0.5, 0.75, 2))
    header["scl_slope"], header["scl_inter"], header["origin"] = 0.5, 3, [3, 3, 2, 0, 0]
    for kind, data in ("hdr", header.binaryblock), ("img", VOLUME.astype(order + "i2").tobytes()):
        path = tmp_path / f"a.{kind}{'.gz' * (kind in packed)}"
        path.write_bytes(gzip.compress(data) if kind in packed else data)
    with pytest.warns(isopleth.Notice, match="left and right"):
        image = assert_reads_as(next(tmp_path.glob("a.hdr*")), VOLUME * 0.5 + 3)
    assert (image.spacing, image.unit, image.affine) == ((2, 0.75, 0.5), "mm", None)


def test_a_folder_lists_each_pair_once_and_no_namesakes(cli, tmp_path):
    (tmp_path / "in").mkdir()
    nibabel.save(nibabel.AnalyzeImage(VOLUME.T, np.diag([-2, 3, 4, 1])), tmp_path / "in/a.hdr")
    SimpleITK.WriteImage(placed(VOLUME), tmp_path / "in/b.mhd")
    np.save(tmp_path / "in/b_seg.npy", {"masks": VOLUME})
    (tmp_path / "in/linker.map").write_text("Memory Configuration\n")
    assert "skipped" not in cli("segment", "in", "-k", 3, "-o", "out").stderr
    assert sorted(p.name for p in tmp_path.glob("out/*")) == ["a.labels.nii.gz", "b.labels.mha"]
    labels = nibabel.load(tmp_path / "out/a.labels.nii.gz")
    np.testing.assert_array_equal(labels.affine, nibabel.load(tmp_path / "in/a.hdr").affine)
    np.testing.assert_array_equal(labels.get_fdata().T, LABELS)


def test_stray_files_leave_a_folder_as_it_is(cli, tmp_path):
    plane = VOLUME[0].astype("u1")
    for name in "a.png", "b.png", "a.gif":
        Image.fromarray(plane).save(tmp_path / name)
    np.save(tmp_path / "affine.npy", np.eye(4))
    strays = {
        "points.dat": b"P1 P2\n3 4\n",
        "counts.dat": np.arange(348, 900, dtype="<i4").tobytes(),
        "classes.dat": np.tile(np.array([1, 2, 3, 1, 2, 3, 1, 2], "<i4"), 64).tobytes(),
        "linker.map.gz": gzip.compress(b"Memory Configuration"),
        "part.nc": b"G01 X1\n",
        "mosaic.vrt": b"<VRTDataset/>",
    }
    for name, content in strays.items():
        (tmp_path / name).write_bytes(content)
    assert "a.gif, affine.npy, mosaic.vrt" in cli("segment", ".", "-k", 3, "-o", "out").stderr
    assert sorted(p.name for p in tmp_path.glob("out/*")) == ["a.labels.png", "b.labels.png"]
    np.testing.assert_array_equal(isopleth.read(tmp_path, volume=True).array, [plane, plane])


def test_arrays_are_inputs_by_themselves_and_a_gif_is_a_mask_among_images(cli, tmp_path):
    np.save(tmp_path / "a.npy", VOLUME[0])
    for _ in range(2):
        assert len(cli.records("segment", ".", "-k", 3, "--overlay")) == 1
    Image.fromarray(VOLUME[0].astype("u1")).save(tmp_path / "b.png")
    Image.fromarray(np.eye(6, 7, dtype="u1") * 255).save(tmp_path / "b_mask.gif")
    (record,) = cli.records("segment", ".", "-k", 2, "--mask", ".")
    assert record["excluded"] == 6 * 7 - 6


@pytest.mark.parametrize("name", ["a.mgh", "a.mgz"])
def test_mgh(tmp_path, name):
    affine = nibabel.affines.from_matvec(TURN * [0.5, 0.75, -2], [11, -22, 33])
    for dtype, values in itertools.product(["u1", "i2", "i4", "f4"], [VOLUME, [VOLUME, LABELS]]):
        values = np.array(values, dtype)
        nibabel.save(nibabel.MGHImage(values.T, affine), tmp_path / name)
        image = assert_reads_as(tmp_path / name, values)
        np.testing.assert_allclose(image.affine, affine, atol=1e-5)
        assert (image.spacing, image.unit) == ((2, 0.75, 0.5), "mm")


def save_mrc(path, values, compression=None, **fields):
    with mrcfile.new(path, values, compression, overwrite=True) as file:
        file.voxel_size = 1.5, 2, 4
        file.set_extended_header(np.zeros(37, "V1"))
        for name, value in fields.items():
            file.header[name] = value
    return path


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "u2", "f2", ">f2", "f4", ">f4"])
def test_mrc_modes(tmp_path, dtype):
    native = np.dtype("f4" if "f" in dtype else dtype[-2:])
    # A width of 348 makes the first bytes those of a NIfTI file.
    for values in VOLUME - 20, np.array([VOLUME, LABELS]), np.arange(696).reshape(2, 348) % 99:
        values = values.astype(dtype)
        for compression in None, "gzip":
            path = save_mrc(tmp_path / "a.mrc", values, compression)
            image = assert_reads_as(path, values.astype(native))
            assert (image.spacing[-2:], image.unit) == ((2, 1.5), "angstrom")


def test_mrc_modes_of_imod(tmp_path):
    plain = save_mrc(tmp_path / "a.mrc", np.zeros((2, 3), "i1")).read_bytes()[:-6]

    def read_with(data, mode=0, at=152, words=b""):
        head = bytearray(plain)
        head[12], head[at : at + len(words)] = mode, words
        (tmp_path / "a.mrc").write_bytes(head + bytes(data))
        return isopleth.read(tmp_path / "a.mrc").array.tolist()

    assert read_with([200] * 6, words=b"IMOD\0")[0][0] == 200
    assert read_with([200] * 6, words=b"IMOD\1")[0][0] == -56
    assert read_with([200] * 6, at=76, words=struct.pack("<2f", 0, 200))[0][0] == 200
    assert read_with([0x21, 0x03, 0x54, 0x06], 101) == [[1, 2, 3], [4, 5, 6]]
    assert read_with(range(18), 16)[1][2] == [15, 16, 17]
    assert read_with(range(6), at=208, words=bytes(8)) == [[0, 1, 2], [3, 4, 5]]


def test_mrc_place(cli, tmp_path):
    save_mrc(tmp_path / "a.rec", VOLUME, origin=(10, -20, 30))
    cli("segment", "a.rec", "-k", 3)
    assert_same_place(tmp_path / "a.rec", tmp_path / "a.labels.nrrd")
    assert isopleth.read(tmp_path / "a.labels.nrrd").unit == "angstrom"

    path = save_mrc(tmp_path / "b.map", VOLUME, mapc=3, mapr=1, maps=2, nxstart=10)
    image = assert_reads_as(path, VOLUME)
    assert image.spacing == (2, 1.5, 4)
    assert image.affine[:3].tolist() == [[0, -1.5, 0, 0], [0, 0, -2, 0], [4, 0, 0, 40]]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_versions_types_and_orders(tmp_path, version):
    for code, endian, order in itertools.product([*TYPES, "?", "f2"], "<>", "CF"):
        values = (VOLUME - 10).astype(endian + code, order)
        with open(tmp_path / "a.npy", "wb") as file:
            np.lib.format.write_array(file, values, (version, 0))
        assert_reads_as(tmp_path / "a.npy", values.astype("f4" if code == "f2" else code))


@pytest.mark.parametrize("order", "CF")
def test_npy_axes(tmp_path, order):
    path = tmp_path / "a.npy"
    for shape, axes in [((6, 3), "yx"), ((3, 6, 7), "zyx"), ((6, 7, 4), "yxc")]:
        np.save(path, values := np.random.default_rng(3).random(shape).copy(order))
        assert assert_reads_as(path, values).axes == axes
    for axes in "cyx", "yxc", "xyz", "czyx", "tczyx":
        values = np.random.default_rng(3).random((2, 5, 7, 6, 3 + len(axes) % 2 * 5)[-len(axes) :])
        np.save(path, values.copy(order))
        wanted = [axes.index(axis) for axis in "tzyxc" if axis in axes]
        assert_reads_as(path, values.transpose(wanted), axes=axes)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([[{}]]), "pickled"),
        (np.zeros((2, 2), "c8"), "complex"),
        (np.zeros((2, 2), [("a", "u1")]), "not booleans"),
        (np.zeros(5), "1 axes"),
        (np.zeros((2,) * 5), "--axes"),
    ],
)
def test_arrays_that_are_no_images(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(OSError, match=cause):
        isopleth.read(tmp_path / "a.npy")


def painted(seed, palette=0):
    indices = np.zeros((20, 24), np.uint8)
    indices[seed : seed + 9, 2 * seed : 15] = np.random.default_rng(seed).integers(1, 5)
    picture = Image.fromarray(indices)
    picture.putpalette(np.random.default_rng(palette).integers(0, 256, 15, np.uint8).tobytes())
    return picture


@pytest.mark.parametrize("interlace", [False, True])
def test_gif_palette_and_transparency(tmp_path, interlace):
    picture = painted(3)
    picture.save(tmp_path / "a.gif", interlace=interlace, optimize=False, transparency=0)
    image = assert_reads_as(tmp_path / "a.gif", np.asarray(picture.convert("RGB")))
    np.testing.assert_array_equal(image.mask, np.asarray(picture) != 0)
    assert_reads_as(tmp_path / "a.gif", np.asarray(picture), labels=True)


@pytest.mark.parametrize("disposal", [1, 2, 3])
@pytest.mark.parametrize("palettes", [1, 4])
@pytest.mark.parametrize("clear", [{}, {"transparency": 0}])
def test_gif_frames_are_what_pillow_shows(tmp_path, disposal, palettes, clear):
    first, *rest = (painted(i, i % palettes) for i in range(4))
    options = {"disposal": [1, disposal, disposal, 1], "optimize": False, **clear}
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, **options)
    image = isopleth.read(tmp_path / "a.gif")
    assert image.axes.startswith("t")
    with Image.open(tmp_path / "a.gif") as peer:
        for i in range(4):
            peer.seek(i)
            shown = np.asarray(peer.convert("RGBA"))
            visible = shown[..., 3] > 0
            np.testing.assert_array_equal(image.array[i].squeeze()[visible], shown[visible, :3])
            assert visible.all() if image.mask is None else (image.mask[i] == visible).all()


def whole_files(folder):
    for name, packed in ("raw.mha", False), ("packed.mha", True):
        SimpleITK.WriteImage(placed(VOLUME), folder / name, packed)
    for name in "a.mgh", "a.mgz":
        nibabel.save(nibabel.MGHImage(VOLUME, np.eye(4)), folder / name)
    save_mrc(folder / "a.mrc", VOLUME)
    np.save(folder / "a.npy", VOLUME)
    painted(1).save(folder / "a.gif")
    return sorted(folder.iterdir())


def test_cut_files_are_errors(tmp_path):
    for path in whole_files(tmp_path):
        data = path.read_bytes()
        # An MGH file ends with five numbers that it may leave out.
        end = len(data) - (20 if path.suffix == ".mgh" else 0)
        for size in [*range(1, end, 13), end - 1]:
            path.write_bytes(data[:size])
            with pytest.raises(OSError, match=r"truncated|known format|holds no"):
                isopleth.read(path)


def test_data_files_and_archives_say_what_to_name(tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(range(6)))
    (tmp_path / "a.mhd").write_text(
        "NDims = 2\nDimSize = 3 2\nElementType = MET_UCHAR\nElementDataFile = a.raw\n"
    )
    with pytest.raises(OSError, match=r"give .*a\.mhd"):
        isopleth.read(tmp_path / "a.raw")
    np.savez(tmp_path / "b.npz", np.eye(3))
    with pytest.raises(OSError, match="unpack it"):
        isopleth.read(tmp_path / "b.npz")


def test_claims_beyond_the_file_are_refused(tmp_path):
    array = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2**40)}
    np.lib.format.write_array_header_1_0(array, fields)
    files = {path.suffix: path.read_bytes() for path in whole_files(tmp_path)}
    for data in [
        array.getvalue(),
        files[".mha"].replace(b"DimSize = 7 6 5", b"DimSize = 99999 99999 99999"),
        gzip.compress(files[".mgh"][:4] + b"\x7f" * 16 + files[".mgh"][20:]),
        b"\x7f" * 12 + files[".mrc"][12:],
        files[".gif"][:6] + b"\xff" * 4 + files[".gif"][10:],
    ]:
        (tmp_path / "bomb").write_bytes(data)
        with pytest.raises(OSError, match="need at least"):
            isopleth.read(tmp_path / "bomb")


@pytest.mark.parametrize(
    ("kind", "start"),
    [("czi", b"ZISRAWFILE"), ("nd2", b"\xda\xce\xbe\x0a"), ("lif", b"p\0\0\0\x11\x22\0\0*")],
)
def test_vendor_formats_name_their_converter(cli, tmp_path, kind, start):
    (tmp_path / "a.dat").write_bytes(start + bytes(99))
    with pytest.raises(OSError, match=f"pip install bioio bioio-{kind} "):
        isopleth.read(tmp_path / "a.dat")
    (tmp_path / "a.dat").rename(tmp_path / f"a.{kind.upper()}")
    (tmp_path / "b.heic").touch()
    said = cli("objects", ".", status=1).stderr
    assert f"a.{kind.upper()}; after `pip install bioio bioio-{kind} " in said
    assert "b.heic; convert them to PNG" in said
