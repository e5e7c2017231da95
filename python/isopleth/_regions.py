from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._image import as_image
from ._keywords import RunOptions, with_keywords
from ._labels import HoldsLabels, labels_of
from ._notices import warn_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


@dataclass(eq=False, repr=False, slots=True)
class Regions(HoldsLabels):
    """The result of `regions`. A notebook shows its labels as a picture.

    Attributes
    ----------
    labels : ndarray
        From 1 in reading order, and 0 where a pixel is left out: uint8, or wider when needed.
    sizes : ndarray
        The pixels in each region.
    notices : tuple of str
        What may be unexpected. Each was also given as a `Notice` warning.
    """

    labels: NDArray[Any]
    sizes: NDArray[np.int64]
    notices: tuple[str, ...]

    @property
    def count(self) -> int:
        """The number of regions."""
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"<isopleth.Regions of {self.labels.shape}, count={self.count}>"


@with_keywords(_native.regions_keywords)
def regions(
    image: ArrayLike,
    n: int | None = None,
    *,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    **options: Unpack[RunOptions],
) -> Regions:
    """Cut a 2-D image into connected regions of like color and texture.

    Small watershed basins merge, the most alike neighbors first, until the next merge would cross
    a clear edge.

    Parameters
    ----------
    image : array_like or Image
        Gray, RGB or any other channels. The scale and offset of the values do not matter.
    n : int, optional
        The number of regions. Without it, it is found.
    mask, nodata, channel_axis, axes, **options
        As for `segment`; the options are `threads` and `progress`.

    Returns
    -------
    Regions

    Raises
    ------
    ValueError
        If `n` is below 1, or if the image is a volume.

    Examples
    --------
    Two squares of one value are two regions:

    >>> image = np.zeros((60, 100))
    >>> image[20:40, 10:30] = image[20:40, 60:80] = 1
    >>> found = isopleth.regions(image)
    >>> found.count, found.sizes
    (3, array([5200,  400,  400]))
    """
    pixels = as_image(image, mask, nodata, channel_axis, axes=axes)
    labels, sizes, notices = _native.regions(pixels, {"n": n, **options})
    warn_of(notices)
    return Regions(labels_of(labels, pixels), sizes, notices)
