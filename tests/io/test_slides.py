"""Slides that need OpenSlide, against its Python binding and the pixels that were written."""

import io
import struct

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

import isopleth
from support.maps import NO_LIBRARIES, STREAMED, land


def tissue(height, width):
    return np.moveaxis(land(height, width, 3, "u1"), 0, -1)


def save_aperio(path):
    options = {"compression": 33005, "compressionargs": {"reversible": True, "codecformat": "j2k"}}
    description = "Aperio Image Library\n|MPP = 0.25"
    tifffile.imwrite(
        path, tissue(530, 700), tile=(240, 240), description=description, metadata=None, **options
    )


def save_ventana(path):
    """Two by two tiles, whose columns overlap by 40 pixels."""
    joints = "".join(
        f'<TileJointInfo FlagJoined="1" Confidence="100" Direction="{way}" Tile1="{a}" '
        f'Tile2="{b}" OverlapX="{40 * (way == "RIGHT")}" OverlapY="0"/>'
        for way, a, b in [("RIGHT", 1, 2), ("RIGHT", 4, 3), ("UP", 1, 4), ("UP", 2, 3)]
    )
    stitching = (
        '<EncodeInfo><SlideStitchInfo><ImageInfo AOIScanned="1" NumRows="2" NumCols="2" Pos-X="0" '
        f'Pos-Y="0" Width="128" Height="128">{joints}</ImageInfo></SlideStitchInfo><AoiOrigin>'
        '<AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>'
    )
    pages = [
        (tissue(16, 16), "Label Image", '<iScan Magnification="40" ScanRes="0.25"/>'),
        (tissue(256, 256), "level=0 mag=40 quality=90", stitching),
    ]
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for pixels, description, xml in pages:
            tags = [(700, "B", len(xml), xml.encode())]
            file.write(
                pixels, tile=(128, 128), description=description, extratags=tags, metadata=None
            )


def save_wide_ndpi(path):
    """One JPEG that is wider than its header can say, made of a narrow one's restart intervals."""
    piece, repeats = 2048, 33
    stream = io.BytesIO()
    Image.fromarray(tissue(8, piece)).save(stream, "JPEG", subsampling=0, restart_marker_rows=1)
    narrow = stream.getvalue()
    width_at, scan = narrow.index(b"\xff\xc0") + 7, narrow.index(b"\xff\xda") + 14
    markers = [*(0xD0 + i % 8 for i in range(repeats - 1)), 0xD9]
    jpeg = narrow[:width_at] + bytes(2) + narrow[width_at + 2 : scan]
    jpeg += b"".join(narrow[scan:-1] + bytes([marker]) for marker in markers)
    # Tags of one value each. 65421 is the magnification, as a float.
    shorts = {258: 8, 259: 7, 262: 6, 277: 3}
    longs = {256: piece * repeats, 257: 8, 273: 12, 278: 8, 279: len(jpeg), 65420: 1}
    entries = [struct.pack("<HHIf", 65421, 11, 1, 20), struct.pack("<HHIi", 65424, 9, 1, 0)]
    for kind, tags in (3, shorts), (4, longs):
        entries += [struct.pack("<HHII", tag, kind, 1, value) for tag, value in tags.items()]
    entries.sort(key=lambda entry: entry[1::-1])
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(8 + 4 * len(entries))
    path.write_bytes(b"II*\0" + struct.pack("<Q", 12 + len(jpeg)) + jpeg + directory)


SLIDES = {"a.svs": save_aperio, "a.bif": save_ventana, "a.ndpi": save_wide_ndpi}


@pytest.mark.parametrize("name", SLIDES)
def test_a_slide_is_what_openslide_shows(cli, tmp_path, name):
    SLIDES[name](tmp_path / name)
    with openslide.OpenSlide(tmp_path / name) as slide:
        shown = np.asarray(slide.read_region((0, 0), 0, slide.dimensions))
    image = isopleth.read(tmp_path / name)
    np.testing.assert_array_equal(image, shown[..., :3])
    right = isopleth.segment(shown[..., :3], k=3, channel_axis=-1, mask=shown[..., 3] > 0).labels
    for memory in {}, STREAMED:
        cli("segment", name, "-k", 3, env=memory)
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.labels.tif"), right)
    assert '"isopleth[slides]"' in cli("info", name, env=NO_LIBRARIES, status=1).stderr


def test_jpeg_2000_tiles_and_their_size(tmp_path):
    save_aperio(tmp_path / "a.svs")
    image = isopleth.read(tmp_path / "a.svs")
    np.testing.assert_array_equal(image, tissue(530, 700))
    assert (image.spacing, image.unit) == ((0.25, 0.25), "um")


def test_objects_of_a_streamed_slide(cli, tmp_path):
    save_aperio(tmp_path / "a.svs")
    cli("objects", "a.svs", "-o", "whole")
    cli("objects", "a.svs", "-o", "parts", env=STREAMED)
    whole, parts = ((tmp_path / way / "a.objects.csv").read_text() for way in ("whole", "parts"))
    assert whole == parts
    assert whole.count("\n") > 10


def test_a_damaged_tile_is_an_error(cli, tmp_path):
    save_aperio(tmp_path / "a.svs")
    with tifffile.TiffFile(tmp_path / "a.svs") as file:
        last = file.pages.first.dataoffsets[-1]
    (tmp_path / "a.svs").write_bytes((tmp_path / "a.svs").read_bytes()[: last + 9])
    assert "a.svs: OpenSlide reports" in cli("segment", "a.svs", env=STREAMED, status=1).stderr


def test_an_ordinary_slide_needs_no_library(cli, data):
    path = data / "formats/wsi/CMU-1-Small-Region.svs"
    assert cli.record("info", path, env=NO_LIBRARIES)["shape"][:2] == [2967, 2220]
