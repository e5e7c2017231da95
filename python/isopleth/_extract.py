from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._image import Spacing, as_image
from ._keywords import RunOptions, with_keywords
from ._labels import HoldsLabels, labels_of
from ._notices import warn_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


class ExtractOptions(RunOptions, total=False):
    box: Sequence[int] | None
    point: Sequence[int] | Sequence[Sequence[int]] | None
    outside: Sequence[int] | Sequence[Sequence[int]] | None
    method: str | None


@dataclass(eq=False, repr=False, slots=True)
class Extraction(HoldsLabels):
    """The result of `extract`. A notebook shows its mask as a picture.

    Attributes
    ----------
    mask : ndarray
        uint8: 1 on the object and 0 elsewhere. Also named `labels`.
    pixels : int
        The object's size; 0 if nothing stands out.
    area : float or None
        In a 2-D image, its size in the square of `unit`, if the spacing is known.
    volume : float or None
        In a volume, its size in the cube of `unit`, if the spacing is known.
    milliliters : float or None
        The same in mL, if the unit is known too.
    diameter : float
        Its longest diameter, in the spacing's unit, or in pixels without a spacing.
    unit : str
        The image's unit of length, such as "mm"; empty if it is unknown.
    box : tuple of int
        The tightest (x, y, width, height) around it, or (x, y, z, width, height, depth).
    notices : tuple of str
        What may be unexpected. Each was also given as a `Notice` warning.
    """

    labels: NDArray[np.uint8]
    pixels: int
    area: float | None
    volume: float | None
    milliliters: float | None
    diameter: float
    unit: str
    box: tuple[int, ...]
    notices: tuple[str, ...]

    @property
    def mask(self) -> NDArray[np.uint8]:
        """The same as `labels`."""
        return self.labels

    def __repr__(self) -> str:
        return f"<isopleth.Extraction of {self.pixels} pixels in the box {self.box}>"


@with_keywords(_native.extract_keywords)
def extract(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[ExtractOptions],
) -> Extraction:
    """Outline one object or lesion in an image or a volume, from a box or a point.

    The box finds the object, or without one the first point does. All other marks correct it near
    them. Results on medical images are for research, not for diagnosis.

    Parameters
    ----------
    image : array_like or Image
        Gray, RGB or any other channels. The scale and offset of the values do not matter.
    box : (x, y, width, height) or (x, y, z, width, height, depth), optional
        Around the whole object, with a little room; x is the column, y the row and z the slice. It
        may reach past the image.
    point : (x, y) or (x, y, z), or a list of them, optional
        Pixels in the object. Without a box, the first should lie near its middle.
    outside : (x, y) or (x, y, z), or a list of them, optional
        Pixels that are not in the object.
    method : str, optional
        A method of `segment`, such as "makm", whose classes replace the 64 color classes.
    mask, nodata, channel_axis, axes, spacing, threads, progress
        As for `segment`.

    Returns
    -------
    Extraction

    Raises
    ------
    ValueError
        If a mark misses the pixels that count, or if the image is a time series.

    Examples
    --------
    >>> image = np.zeros((60, 100))
    >>> image[20:40, 10:40] = 1
    >>> found = isopleth.extract(image, box=(5, 15, 40, 30), spacing=0.5)
    >>> found.box, found.pixels, found.area
    ((10, 20, 30, 20), 600, 150.0)
    >>> isopleth.extract(image, point=(25, 30)).box
    (10, 20, 30, 20)
    >>> stack = np.zeros((20, 60, 100))
    >>> stack[5:15] = image
    >>> round(isopleth.extract(stack, point=(25, 30, 10), spacing=(2, 1, 1)).volume, -2)
    12000.0
    """
    pixels = as_image(image, mask, nodata, channel_axis, spacing, axes=axes)
    found, size, area, volume, milliliters, diameter, box, notices = _native.extract(
        pixels, options
    )
    warn_of(notices)
    return Extraction(
        labels_of(found, pixels),
        size,
        area,
        volume,
        milliliters,
        diameter,
        pixels.unit,
        tuple(box),
        notices,
    )
