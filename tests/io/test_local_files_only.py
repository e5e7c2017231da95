"""No file makes GDAL reach the network. Every address here is the test's own server."""

import os
import socketserver
import threading
from contextlib import suppress
from xml.sax.saxutils import escape

import numpy as np
import pytest
import rasterio

import isopleth
from support.maps import land, save, vrt

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def server(monkeypatch):
    """It counts connections, and hangs up."""

    class Counting(socketserver.TCPServer):
        connections = 0

        def verify_request(self, request, address):
            self.connections += 1
            return False

    with Counting(("127.0.0.1", 0), socketserver.BaseRequestHandler) as counting:
        counting.url = f"http://127.0.0.1:{counting.server_address[1]}"
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "2")
        monkeypatch.setenv("PROJ_NETWORK_ENDPOINT", counting.url)
        threading.Thread(target=counting.serve_forever, args=[0.01], daemon=True).start()
        yield counting
        counting.shutdown()


def warped(source, transformer=""):
    return (
        '<VRTDataset rasterXSize="56" rasterYSize="40" subClass="VRTWarpedDataset">'
        '<VRTRasterBand dataType="UInt16" band="1" subClass="VRTWarpedRasterBand"/>'
        f'<GDALWarpOptions><SourceDataset relativeToVRT="1">{source}</SourceDataset>'
        f"<Transformer>{transformer}</Transformer></GDALWarpOptions></VRTDataset>"
    )


REMOTE = "/vsicurl/URL/a.tif"
SERVICE = (
    '<GDAL_WMS><Service name="TMS"><ServerUrl>URL/${z}/${x}/${y}</ServerUrl></Service><DataWindow>'
    "<UpperLeftX>0</UpperLeftX><UpperLeftY>1</UpperLeftY><LowerRightX>1</LowerRightX>"
    "<LowerRightY>0</LowerRightY><TileLevel>0</TileLevel><SizeX>56</SizeX><SizeY>40</SizeY>"
    "</DataWindow><BandsCount>1</BandsCount></GDAL_WMS>"
)
OVERVIEW = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{REMOTE}</MDI></Metadata>'
PYTHON = (
    "<PixelFunctionLanguage>Python</PixelFunctionLanguage><PixelFunctionType>f</PixelFunctionType>"
    "<PixelFunctionCode>def f(*a, **k): __import__('urllib.request').request.urlopen('URL')"
    "</PixelFunctionCode>"
)
GRID = (
    "<ReprojectionTransformer><SourceSRS>+proj=longlat +ellps=GRS80 +nadgrids=URL/g.tif</SourceSRS>"
    "<TargetSRS>EPSG:4326</TargetSRS></ReprojectionTransformer>"
)
# The first file is read. Each folder also has a good local.tif.
FOLDERS = {
    "url": {"a.vrt": vrt("URL/a.tif")},
    "file system": {"a.vrt": vrt(REMOTE)},
    "stream": {"a.vrt": vrt("/vsicurl_streaming/URL/a.tif")},
    "archive": {"a.vrt": vrt("/vsizip/vsicurl/URL/a.zip/a.tif")},
    "entities": {"a.vrt": vrt(REMOTE.replace("/", "&#47;"))},
    "lower case": {"a.vrt": vrt(REMOTE).replace("SourceFilename", "sourcefilename")},
    "attribute": {"a.vrt": vrt("local.tif", f'<SimpleSource SourceFilename="{REMOTE}"/>')},
    "nested": {"a.vrt": vrt("b.vrt"), "b.vrt": vrt("c.tif"), "c.tif": vrt(REMOTE)},
    "inline": {"a.vrt": vrt(escape(vrt(REMOTE)))},
    "warped": {"a.vrt": warped(REMOTE)},
    "warped source": {"a.vrt": warped("b.vrt"), "b.vrt": vrt(REMOTE)},
    "grid": {"a.vrt": warped("local.tif", GRID)},
    "dap": {"a.vrt": vrt('NETCDF:"URL/a.nc":rain')},
    "service": {"a.xml": SERVICE},
    "service as source": {"a.vrt": vrt("b.xml"), "b.xml": SERVICE},
    "service by name": {"a.vrt": vrt("WMS:URL/")},
    "mask": {"local.tif": None, "local.tif.msk": warped(REMOTE)},
    "overview": {"a.vrt": vrt("local.tif"), "local.tif.ovr": warped(REMOTE)},
    "erdas overview": {"a.vrt": vrt("local.tif"), "local.aux": "EHFA_HEADER_TAG" + warped(REMOTE)},
    "named overview": {
        "a.vrt": vrt("local.tif"),
        "local.tif.aux.xml": f"<PAMDataset>{OVERVIEW}</PAMDataset>",
    },
    "python": {
        "a.vrt": vrt("local.tif", PYTHON).replace('band="1"', 'subClass="VRTDerivedRasterBand"')
    },
}


@pytest.mark.parametrize("case", FOLDERS)
def test_a_file_that_names_an_address_is_refused(cli, tmp_path, server, monkeypatch, case):
    monkeypatch.setenv("GDAL_VRT_ENABLE_PYTHON", "YES")
    # This also has rasterio register all drivers in the GDAL that the module shares.
    save(tmp_path / "local.tif", land())
    for name, text in FOLDERS[case].items():
        if text is not None:
            (tmp_path / name).write_text(text.replace("URL", server.url))
    first = next(iter(FOLDERS[case]))
    cli("segment", first, status=1, env={"PROJ_NETWORK": "ON"})
    with pytest.raises(OSError, match=r"only local files|is not read|no code is run|known format"):
        isopleth.read(tmp_path / first)
    assert server.connections == 0


def test_a_coordinate_system_fetches_nothing(cli, tmp_path, server):
    save(tmp_path / "a.png", land(), None, driver="PNG")
    for system in server.url, f"+proj=merc +ellps=GRS80 +nadgrids={server.url}/g.tif":
        (tmp_path / "a.prj").write_text(system)
        cli("segment", "a.png", "-k", 3, env={"PROJ_NETWORK": "ON"})
    assert server.connections == 0


def test_a_cited_page_is_no_source_and_rasterio_stays_online(tmp_path, server):
    save(tmp_path / "local.tif", land())
    citation = f'<Metadata><MDI key="license">{server.url}</MDI></Metadata>'
    (tmp_path / "a.vrt").write_text(vrt("local.tif", citation))
    np.testing.assert_array_equal(isopleth.read(tmp_path / "a.vrt"), land()[0])
    assert server.connections == 0
    for name in server.url, f"/vsicurl/{server.url}/a.tif":
        before = server.connections
        with suppress(rasterio.errors.RasterioIOError):
            rasterio.open(name)
        assert server.connections > before
