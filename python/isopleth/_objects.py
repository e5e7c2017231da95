from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from . import _native
from ._image import Spacing, as_image, strokes_on
from ._keywords import with_keywords
from ._labels import HoldsLabels, labels_of
from ._measure import MeasureOptions, table_of
from ._model import Model, native_model
from ._notices import warn_of
from ._segment import FitOptions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class ObjectsOptions(FitOptions, MeasureOptions, total=False):
    foreground: str | None
    diameter: float | None
    class_: int | None
    no_split: bool | None
    min_pixels: int | None
    max_pixels: int | None
    exclude_border: bool | None
    k: int | None


class FrameCount(NamedTuple):
    """What `objects` found at one time point."""

    objects: int
    confidence: float
    foreground: str


@dataclass(eq=False, repr=False, slots=True)
class Objects(HoldsLabels):
    """The result of `objects`. A notebook shows its labels as a picture.

    Attributes
    ----------
    labels : ndarray
        From 1 to `count` in reading order, and 0 elsewhere: uint8, uint16 or uint32, as needed.
    table : dict of str to ndarray
        Columns with a value for each object, as from `measure`.
    foreground : str
        What was taken as objects: "bright", "dark", "color", "class" or "strokes".
    notices : tuple of str
        What may be unexpected. Each was also given as a `Notice` warning.
    positive_share : float or None
        With the stains "hdab", the share of the objects that are positive.
    confidence : float
        From 0 to 1: how clear the outlines are, and how far ahead of any other reading of the
        image. It is 1 for a mask, a class or strokes; of time points, the lowest.
    frames : tuple of named tuples
        For each time point, empty ones included: the number of its `objects`, its `confidence`
        and its `foreground`.
    """

    labels: NDArray[Any]
    table: dict[str, NDArray[Any]]
    foreground: str
    notices: tuple[str, ...]
    positive_share: float | None = None
    confidence: float = 1.0
    frames: tuple[FrameCount, ...] = ()

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(self.table["label"])

    def __repr__(self) -> str:
        return f"<isopleth.Objects of {self.labels.shape}, count={self.count}>"


@with_keywords(_native.objects_keywords)
def objects(
    image: ArrayLike,
    *,
    model: Model | None = None,
    strokes: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = None,
    axes: str | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[ObjectsOptions],
) -> Objects:
    """Find the objects of an image or volume, separate those that touch, and measure them.

    The image's clearest outlines say what its objects are like, so they need no size or threshold.
    An array of booleans, or of two values, is a mask: its pixels are taken as they are.

    Parameters
    ----------
    image : array_like or Image
        As for `segment`. Each time point stands alone.
    strokes : array_like, optional
        Painted examples as for `segment`: one number on the background, and another on a few
        objects. Which is which is found, unless `class_` gives that of the objects.
    foreground : str
        Whether the objects are "bright" or "dark"; "auto" finds out.
    diameter : float, optional
        Their typical diameter in pixels, if those of another size are found.
    class_ : int, optional
        Take the pixels of this class of a segmentation, from 1, as the objects'.
    no_split : bool
        Leave objects that touch, by a side or a corner, as one.
    min_pixels, max_pixels : int
        Drop the objects of fewer or of more pixels.
    exclude_border : bool
        Drop the objects that touch the image's edge.
    spacing : float or sequence of float, optional
        The size of a pixel along (y, x) or (z, y, x); by default that of an `Image`, or 1.
    ring, stains, positive_above, texture
        As for `measure`.
    mask, nodata, channel_axis, axes, channels, gray, threads, progress
        As for `segment`.
    model, k, **options
        The classes for `class_`, or how to fit them, as for `segment`.

    Returns
    -------
    Objects

    Examples
    --------
    >>> y, x = np.mgrid[:30, :50]
    >>> discs = (np.hypot(y - 15, x - 15) < 10) | (np.hypot(y - 15, x - 32) < 10)
    >>> result = isopleth.objects(discs, spacing=0.5)
    >>> result.count, result.table["centroid_y"]
    (2, array([7.5, 7.5]))
    >>> isopleth.objects(discs, no_split=True).count
    1
    """
    pixels = as_image(image, mask, nodata, channel_axis, spacing, axes=axes)
    keywords = {"class_" if name == "class" else name: value for name, value in options.items()}
    parts = _native.objects(pixels, native_model(model), strokes_on([pixels], [strokes]), keywords)
    warn_of(parts["notices"])
    return Objects(
        labels_of(parts["labels"], pixels),
        table_of(parts),
        parts["foreground"],
        parts["notices"],
        parts["positive_share"],
        parts["confidence"],
        tuple(FrameCount(*frame) for frame in parts["frames"]),
    )
