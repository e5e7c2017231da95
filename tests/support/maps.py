"""Small maps, written by rasterio."""

import numpy as np
import rasterio
from rasterio.transform import from_origin

UTM = from_origin(500000, 5000000, 10, 10)
NO_LIBRARIES = {"ISOPLETH_GDAL": "/absent/libgdal.so", "ISOPLETH_OPENSLIDE": "/absent/slide.so"}
STREAMED = {"ISOPLETH_MEMORY": "0.001"}
LOSSLESS = {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}


def land(height=40, width=56, bands=1, dtype="u2", seed=0):
    """Patches of three covers with a little noise, as (band, y, x)."""
    random = np.random.default_rng(seed)
    cover = random.integers(3, size=(height // 8 + 1, width // 8 + 1)).repeat(8, 0).repeat(8, 1)
    noise = random.integers(9, size=(bands, height, width))
    return (20 + 40 * cover[:height, :width] + noise).astype(dtype)


def save(path, values, crs="EPSG:32633", transform=UTM, driver="GTiff", **options):
    count, height, width = values.shape
    with rasterio.open(
        path, "w", driver, width, height, count, crs, transform, values.dtype, **options
    ) as target:
        target.write(values)
    return path


def pixels_of(path):
    with rasterio.open(path) as file:
        return file.read(1)


def vrt(source, extra=""):
    """Of the size of `land`."""
    return (
        '<VRTDataset rasterXSize="56" rasterYSize="40"><VRTRasterBand dataType="UInt16" band="1">'
        f'{extra}<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "<SourceBand>1</SourceBand></SimpleSource></VRTRasterBand></VRTDataset>"
    )
