"""Inputs past each limit, and small files that claim or unpack to far more than they hold."""

import bz2
import gzip
import io
import json
import os
import resource
import struct
import zlib

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import uid

from support import dicom
from support.files import files_in, load, save, stripes
from support.programs import limits_addresses

MEMORY = 300_000_000
ZEROS = bytes(10_000_000)
PLANE = stripes(shape=(8, 12))[0]
NRRD = "NRRD0004\ntype: uchar\ndimension: {}\nsizes: {}\nencoding: {}\n\n"

pytestmark = limits_addresses


def capped(cli, *arguments, status=1, memory=MEMORY):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        # Without the limits, these files take minutes or hours.
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return cli(*arguments, "--threads", 2, status=status, preexec_fn=cap)


def deflated_zeros(count):
    """Of `count` times ZEROS, without a header or an end."""
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(ZEROS) + packer.flush(zlib.Z_FULL_FLUSH)) * count


def png(side, data, before=b""):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + before + chunk(b"IDAT" + data) + chunk(b"IEND")


def encoded(kind, **options):
    Image.fromarray(PLANE).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def jpeg(side, marker=b"\xff\xc0"):
    before, _, after = encoded("JPEG").partition(b"\xff\xc0")
    return before + marker + after[:3] + struct.pack(">2H", side, side) + after[7:]


def jpeg_of_many_scans(marker):
    data = encoded("JPEG", progressive=True).replace(b"\xff\xc2", marker)
    first = data.index(b"\xff\xda")
    # A scan that leaves no bits for later ones may come again.
    scan = data[first : first + 9] + b"\0" + data[first + 10 : data.index(b"\xff\xc4", first)]
    return data[:first] + scan * 200 + b"\xff\xd9"


def webp(side):
    data = encoded("WEBP", lossless=True)
    return data[:21] + struct.pack("<I", (side - 1) * (1 + (1 << 14))) + data[25:]


def tiff(values=PLANE, tags=None, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    file.seek(0)
    with tifffile.TiffFile(file) as parsed:
        for name, value in (tags or {}).items():
            parsed.pages[0].tags[name].overwrite(value, dtype="I")
    return file.getvalue()


def sparse_tiff(side, tile):
    none = [0] * (side // tile) ** 2
    sizes = {"ImageWidth": side, "ImageLength": side, "TileWidth": tile, "TileLength": tile}
    return tiff(tags=sizes | {"TileOffsets": none, "TileByteCounts": none}, tile=(16, 16))


def imagej_dots(count, **options):
    text = f"ImageJ=1\nimages={count}\n"
    return tiff(PLANE[:1, :1], description=text, metadata=None, **options) + bytes(count)


def ome_that_repeats_its_pages():
    pixels = '<Pixels SizeX="1" SizeY="1" SizeZ="2000">' + "<TiffData/>" * 200_000 + "</Pixels>"
    text = f'<OME xmlns="http://www.openmicroscopy.org"><Image>{pixels}</Image></OME>'
    return tiff(np.zeros((2000, 1, 1), "u1"), description=text, metadata=None, photometric=1)


def nifti(shape):
    header = nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype("u1")
    return header.binaryblock + bytes(4)


def dicom_bytes(data):
    return dicom.save(io.BytesIO(), data).getvalue()


def deflated_dicom(count):
    data = dicom.dataset(PLANE)
    data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    whole = dicom_bytes(data)
    return whole[: 144 + struct.unpack_from("<I", whole, 140)[0]] + deflated_zeros(count)


def dicom_dots(count, **elements):
    data = dicom.dataset(np.zeros((count, 1, 1), "u1"), **elements)
    data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return dicom_bytes(data)


def huge_compressed_dicom():
    data = dicom.dataset(PLANE, Rows=60_000, Columns=60_000)
    return dicom_bytes(dicom.compressed(data, uid.JPEGBaseline8Bit, [jpeg(60_000)]))


CLAIM = "2000000 x 2000000 pixels"
SQUARE = {"ImageWidth": 2_000_000, "ImageLength": 2_000_000, "RowsPerStrip": 2_000_000}
REFUSED = {
    "png claim": (CLAIM, lambda: png(2_000_000, zlib.compress(b"a"))),
    "png bomb": ("GB of memory", lambda: png(40_000, b"\x78\x9c" + deflated_zeros(161))),
    "png without room for labels": (
        "MB of memory",
        lambda: png(14_000, b"\x78\x9c" + deflated_zeros(20)),
    ),
    "png chunk": ("truncated", lambda: png(1, b"", before=b"\x4b\0\0\0eXIfMM")),
    "jpeg claim": ("65000 x 65000 pixels", lambda: jpeg(65_000)),
    "arithmetic jpeg claim": ("need at least", lambda: jpeg(10_000, b"\xff\xc9")),
    "jpeg scans": ("100 scans", lambda: jpeg_of_many_scans(b"\xff\xc2")),
    "arithmetic jpeg scans": ("100 scans", lambda: jpeg_of_many_scans(b"\xff\xca")),
    "webp claim": ("of memory", lambda: webp(16_383)),
    "pnm claim": (CLAIM, lambda: b"P2 2000000 2000000 255 1"),
    "bmp claim": (CLAIM, lambda: (b := encoded("BMP"))[:18] + b"\x80\x84\x1e\0" * 2 + b[26:]),
    "tiff claim": (CLAIM, lambda: tiff(tags=SQUARE, compression="zstd")),
    "sparse tiff": (r"10^12", lambda: sparse_tiff(1 << 21, 1 << 13)),
    "tiff tile": ("of memory", lambda: sparse_tiff(1 << 16, 1 << 16)),
    "tiff channels": ("4096", lambda: tiff(np.zeros((2, 2, 4097), "u1"), planarconfig="contig")),
    "tiff pages": ("1,000,000", lambda: imagej_dots(1_000_001)),
    "ome planes": ("OME-XML", ome_that_repeats_its_pages),
    "nifti claim": (CLAIM, lambda: gzip.compress(nifti((2_000_000, 2_000_000)))),
    "nifti overflow": ("e+37 pixels", lambda: nifti((1, 1, 1 << 62, 1 << 62))),
    "nifti channels": ("4096", lambda: nifti((1, 1, 1, 1, 4097)) + bytes(4097)),
    "nifti bomb": (
        "of memory",
        lambda: gzip.compress(nifti((999,) * 3)) + gzip.compress(ZEROS) * 100,
    ),
    "gzip surplus": ("far more", lambda: gzip.compress(nifti((2, 2)) + ZEROS * 2, 1)),
    "bzip2 surplus": (
        "far more",
        lambda: NRRD.format(2, "2 2", "bzip2").encode() + bz2.compress(ZEROS * 2),
    ),
    "bzip2 bomb": (
        "of memory",
        lambda: NRRD.format(3, "1000 1000 1000", "bzip2").encode() + bz2.compress(ZEROS) * 100,
    ),
    "dicom bomb": ("of memory", lambda: deflated_dicom(200)),
    "dicom frames": ("1,000,000", lambda: dicom_dots(1_000_001)),
    "dicom claim": ("of memory", huge_compressed_dicom),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_past_a_limit_is_refused(cli, tmp_path, name):
    cause, content = REFUSED[name]
    (tmp_path / "in.img").write_bytes(content())
    message = capped(cli, "segment", "in.img").stderr
    assert "in.img: " in message
    assert cause in message
    assert files_in(tmp_path) == ["in.img"]


def test_deflated_dicom_has_a_limit_of_its_own(cli, tmp_path):
    (tmp_path / "in.dcm").write_bytes(deflated_dicom(1000))
    assert "500 MB" in capped(cli, "info", "in.dcm", memory=4_000_000_000).stderr


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "WEBP", "PPM"])
def test_a_file_larger_than_memory_is_not_loaded(cli, tmp_path, kind):
    (tmp_path / "in.img").write_bytes(encoded(kind))
    os.truncate(tmp_path / "in.img", 10 * MEMORY)
    assert "need 3 GB of memory" in capped(cli, "segment", "in.img").stderr


def test_many_planes_do_not_each_repeat_a_long_table(cli, tmp_path):
    (tmp_path / "in.tif").write_bytes(imagej_dots(200_000, colormap=np.ones((3, 256), "u2")))
    place = {"ImagePositionPatient": [0, 0, 0], "ImageOrientationPatient": dicom.AXIAL}
    offsets = [str(z) for z in range(23_000)]
    (tmp_path / "in.dcm").write_bytes(dicom_dots(23_000, GridFrameOffsetVector=offsets, **place))
    lines = capped(cli, "info", "in.tif", "in.dcm", "--json", status=0).stdout.splitlines()
    assert [json.loads(line)["shape"][0] for line in lines] == [200_000, 23_000]


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        ("nested", lambda: "[" * 1_000_000),
        ("too many", lambda: json.dumps(dict.fromkeys(range(500_000), 0))),
        ("too many", lambda: "[" + "{}," * 500_000),
        ("too many", lambda: "[" + "0," * 20_000_000),
    ],
)
def test_a_model_past_a_limit_is_refused(cli, tmp_path, cause, text):
    save(tmp_path / "in.png", PLANE)
    (tmp_path / "m.json").write_text(text())
    assert cause in capped(cli, "segment", "in.png", "--model", "m.json").stderr


def test_a_huge_model_is_refused_unread(cli, tmp_path):
    save(tmp_path / "in.png", PLANE)
    with open(tmp_path / "m.json", "wb") as file:
        file.truncate(1 << 30)
    assert "over 256 MB" in capped(cli, "segment", "in.png", "--model", "m.json").stderr


def test_the_most_classes_work(cli, tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (32, 32, 256), np.uint8)
    (tmp_path / "in.tif").write_bytes(tiff(values, planarconfig="contig"))
    model = {"format": "isopleth-model", "version": 1, "method": "lloyd", "median": 1}
    centers = values.reshape(1024, 256).tolist()
    model |= {"input_channels": 256, "centers": centers, "starts": centers}
    (tmp_path / "m.json").write_text(json.dumps(model))
    capped(cli, "segment", "in.tif", "--model", "m.json", status=0)
    np.testing.assert_array_equal(load(tmp_path / "in.labels.tif").ravel(), np.arange(1, 1025))

    (tmp_path / "m.json").write_text(json.dumps(model | {"centers": centers + centers[:1]}))
    assert "1024" in capped(cli, "segment", "in.tif", "--model", "m.json").stderr
    assert "1024" in capped(cli, "segment", "in.tif", "-k", 1025, status=2).stderr
    assert "255" in capped(cli, "segment", "in.tif", "--median", 257, status=2).stderr


@pytest.mark.parametrize("command", ["objects", "regions", "compare"])
def test_work_that_outgrows_memory_fails_that_file_alone(cli, tmp_path, command):
    save(tmp_path / "large.png", np.tile(PLANE, (1300, 900)), compress_level=1)
    save(tmp_path / "small.png", PLANE)
    done = capped(cli, *command.split(), "large.png", "small.png", "--json")
    large, small = map(json.loads, done.stdout.splitlines()[:2])
    assert "memory" in large["error"]
    assert "error" not in small
