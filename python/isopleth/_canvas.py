from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import is_lazy
from ._image import Spacing, as_image, strokes_on
from ._labels import labels_of
from ._model import Model, segment_parts
from ._notices import warn_of
from ._segment import Segmentation

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Canvas:
    """An image that is being painted on. It keeps the features, so that a new stroke is quick.

    Parameters
    ----------
    image : array_like or Image
        It is not copied, and must not change. Of a Dask array nothing is kept.
    mask, nodata, channel_axis, axes, spacing, channels, gray, range, median, min_pixels, threads
        As for `segment`.
    memory : float
        In MiB. Features that need more are computed anew in each call, a tile at a time.

    Examples
    --------
    >>> image = np.full((40, 60), 10)
    >>> image[:, 30:] = 200
    >>> strokes = np.zeros_like(image)
    >>> strokes[:, 10], strokes[:, 50] = 1, 2
    >>> isopleth.Canvas(image).segment(strokes).counts
    array([1200, 1200])
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        nodata: float | None = None,
        channel_axis: int | None = None,
        axes: str | None = None,
        spacing: Spacing | None = None,
        channels: int | Sequence[int] | None = None,
        gray: bool | None = None,
        range: Sequence[float] | None = None,
        median: int | None = None,
        min_pixels: int | None = None,
        threads: int | None = None,
        memory: float = _native.canvas_memory / 2**20,
    ) -> None:
        if not 0 <= memory < 2**40:
            raise ValueError(f"memory is {memory}; give the most MiB to keep, or 0 for none")
        self._options: dict[str, Any] = {
            "channels": channels,
            "gray": gray,
            "range": range,
            "median": median,
            "min_pixels": min_pixels,
            "threads": threads,
        }
        self._lazy = None
        if is_lazy(image):
            self._lazy = (image, None, mask, nodata, channel_axis, axes, spacing)
        else:
            self._image = as_image(image, mask, nodata, channel_axis, spacing, axes=axes)
            self._kept = _native.Canvas(self._image, int(memory * 2**20), self._options)

    def segment(
        self, strokes: ArrayLike, *, progress: Callable[[float], object] | None = None
    ) -> Segmentation:
        """Give what `isopleth.segment` gives with these strokes: all of them, not only new ones.

        Other threads run meanwhile. To stop the call, raise in `progress`; the canvas stays usable.
        """
        if strokes is None:
            raise TypeError("strokes is None; give an array in the shape of the labels")
        if self._lazy:
            parts = segment_parts(*self._lazy, self._options | {"progress": progress}, strokes)
        else:
            running = {"threads": self._options["threads"], "progress": progress}
            parts = self._kept.segment(self._image, *strokes_on([self._image], [strokes]), running)
            parts["labels"] = labels_of(parts["labels"], self._image)
            parts["model"] = Model(parts["model"])
        warn_of(parts["model"].notices)
        return Segmentation(**parts)
