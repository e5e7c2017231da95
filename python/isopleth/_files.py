from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._image import Image, Spacing, as_image, as_labels, geometry_with
from ._labels import are_labels, labels_of
from ._notices import warn_of
from ._waiting import interruptibly

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# GDAL and OpenSlide may be in any package's wheel.
_native.set_package_folders([entry for entry in sys.path if isinstance(entry, str)])

# Less than this is over before anyone can press Ctrl-C, and is not worth a thread.
QUICK_FILE_BYTES = 1 << 20
QUICK_ARRAY_BYTES = 16 << 20


def read(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    labels: bool = False,
    axes: str | None = None,
    volume: bool = False,
    spacing: Spacing | None = None,
    page: int | None = None,
    series: str | None = None,
    variable: str | None = None,
    threads: int | None = None,
) -> Image:
    """Read an image or volume, with its values in their stored type.

    Parameters
    ----------
    path : str or path
        A file, whose format is known from the content, an OME-Zarr store, or a folder with one
        DICOM series in or below it. With `volume`, a folder of images or a list of files.
    labels : bool
        The file holds labels, a mask or ground truth: a palette gives its indices, not its colors,
        and a lossy file must be nearly black and white.
    axes : str, optional
        A letter of ``"tzyxc"`` for each of the file's axes, where it is silent or wrong. With
        ``"c"`` every channel is data, alpha too.
    volume : bool
        The files, or the folder's images in natural order, are the slices of one volume.
    spacing : float, sequence of float or str, optional
        The size of a pixel in place of the file's, such as ``"0.65um"`` or ``"2,0.5,0.5mm"``.
    page : int, optional
        One page of a multi-page file, from 0. By default pages of one size make a volume.
    series : str, optional
        The UID of the series to read from a DICOM folder that holds several.
    variable : str, optional
        The variable to read from a netCDF file that holds several.
    threads : int, optional
        The most threads to use; by default one for each core.

    Returns
    -------
    Image
        Works as an array, and carries its mask, nodata value, axes and geometry into other calls.

    Raises
    ------
    OSError
        If the file is missing, damaged or of an unknown format.

    Examples
    --------
    >>> isopleth.write("ramp.png", np.array([[300, 4000, 60000]], np.uint16))
    >>> image = isopleth.read("ramp.png")
    >>> np.asarray(image)
    array([[  300,  4000, 60000]], dtype=uint16)
    """
    single = isinstance(path, str | bytes | os.PathLike)
    if not single and not volume:
        raise TypeError(f"path takes one file, not {type(path).__name__}, unless volume is True")
    given: Any = [path] if single else path
    paths = [os.fspath(each) for each in given]
    keywords = {"labels": labels, "axes": axes, "volume": volume, "page": page, "series": series}
    keywords["variable"] = variable
    decode = partial(_native.read, paths, keywords | {"threads": threads})
    quick = single and os.path.isfile(paths[0]) and os.path.getsize(paths[0]) < QUICK_FILE_BYTES
    image = Image(**(decode() if quick else interruptibly(decode)))
    if spacing is not None:
        image.geometry = geometry_with(spacing, image)
    if labels and image.channel_axis is None:
        image.array = labels_of(image.array, image)
    warn_of(image.notices)
    return image


def write(
    path: str | os.PathLike[str],
    array: ArrayLike,
    *,
    like: Image | None = None,
    labels: bool | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    unit: str = "mm",
    threads: int | None = None,
) -> None:
    """Write labels or an image, whole or not at all.

    Parameters
    ----------
    path : str or path
        The extension picks the format. An OME-Zarr store replaces only an unedited one of ours.
    array : array_like or Image
        The values. A mask is not written: a `Notice` says when left-out pixels would count again.
    like : Image, optional
        The image that the array belongs to. Its axes and geometry pass to the file.
    labels : bool, optional
        Mark the values as labels, so that a PNG gets a palette. By default this is done for the
        label arrays that isopleth made, and for views of them.
    channel_axis : int, optional
        The axis that holds channels.
    axes : str, optional
        A letter of ``"tzyxc"`` for each axis, such as ``"tyx"``.
    spacing : float, sequence of float or str, optional
        The size of a pixel along (y, x) or (z, y, x), for an array without a geometry.
    unit : str
        The unit of `spacing`, if that names none.
    threads : int, optional
        The most threads to use. The bytes do not depend on it.

    Raises
    ------
    OSError
        If the file cannot be written, or its format cannot hold the values exactly.

    Examples
    --------
    >>> isopleth.write("scan.tif", np.array([[5, 6, 90, 91, 7]], np.uint8), spacing=0.5)
    >>> image = isopleth.read("scan.tif")
    >>> isopleth.write("scan.labels.tif", isopleth.segment(image, k=2).labels, like=image)
    >>> isopleth.read("scan.labels.tif", labels=True).spacing
    (0.5, 0.5)
    """
    path = os.fspath(path)
    if like is not None and not isinstance(like, Image):
        raise TypeError(f"like takes an image from isopleth.read, not {type(like).__name__}")
    if labels is None:
        values = array.array if isinstance(array, Image) else array
        labels = isinstance(values, np.ndarray) and are_labels(values)

    unnamed = channel_axis is None and axes is None
    if unnamed and (labels or (like is not None and np.shape(array) == like.pixel_shape)):
        image = as_image(as_labels(array, like), spacing=spacing)
    else:
        if unnamed and like is not None and np.shape(array) == like.shape:
            axes = like.axes
        image = as_image(array, channel_axis=channel_axis, spacing=spacing, axes=axes)
    if like is not None:
        _place_like(image, like, spacing)
    elif spacing is not None and not image.unit:
        image.geometry.unit = unit
    if labels and path.lower().endswith(".png"):
        image.array = _narrowed(image.array)
    encode = partial(_native.stage, path, image, {"labels": labels, "threads": threads})
    (encode() if image.array.nbytes < QUICK_ARRAY_BYTES else interruptibly(encode)).commit()
    if notice := _native.lost_geometry_notice(path, image):
        warn_of([notice])
    if lost := _count_unmarked(image, labels, _native.keeps_nodata(path)):
        warn_of([f"{lost} left-out pixels count again in {path}; write their mask to a file too"])


def _narrowed(labels: NDArray[Any]) -> NDArray[Any]:
    """Integers in a type that a PNG holds, if they fit."""
    if labels.dtype.kind not in "iu" or labels.dtype in (np.uint8, np.uint16) or labels.size == 0:
        return labels
    narrow = np.min_scalar_type(labels.max())
    return labels.astype(narrow) if labels.min() >= 0 and narrow.itemsize <= 2 else labels


def _count_unmarked(image: Image, labels: bool, keeps_nodata: bool) -> int:
    """The left-out pixels that nothing in the written file tells from the others."""
    if image.mask is None and (image.nodata is None or keeps_nodata):
        return 0
    channels = () if image.channel_axis is None else (image.channel_axis,)
    blank = np.any(image.array == image.nodata, channels)
    lost = blank if image.mask is None else blank | (image.mask == 0)
    lost = lost & np.isfinite(image.array).all(channels)
    if keeps_nodata:
        lost &= ~blank
    if labels:
        lost &= image.array.any(channels)
    return int(np.count_nonzero(lost))


def _place_like(image: Image, like: Image, spacing: Spacing | None) -> None:
    if spacing is not None:
        raise ValueError("give like or spacing, not both")
    if image.pixel_shape != like.pixel_shape:
        raise ValueError(
            f"the array's pixels have shape {image.pixel_shape}, but those of like have "
            f"{like.pixel_shape}, so its geometry would misplace them"
        )
    pixel_axes = iter(like.pixel_axes)
    image.axes = "".join(axis if axis == "c" else next(pixel_axes) for axis in image.axes)
    image.geometry = like.geometry
