from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _native
from ._arrays import is_lazy
from ._image import Spacing, as_image, strokes_on
from ._keywords import RunOptions
from ._labels import labels_of
from ._notices import warn_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Model:
    """Fitted classes, from `fit`, `Segmentation.model` or `Model.load`.

    Class ``i``, from 0, has label ``i + 1``. Classes run from dark to bright, or have the numbers
    of their strokes.

    Examples
    --------
    >>> model = isopleth.fit([[10, 100, 200], [10, 200]], k=3)
    >>> model.save("study.json")
    >>> isopleth.Model.load("study.json").predict([205, 12])
    array([3, 1], dtype=uint8)
    """

    __slots__ = ("_fitted",)

    def __init__(self, fitted: Any) -> None:
        if not isinstance(fitted, _native.Model):
            raise TypeError("a model comes from isopleth.fit or isopleth.Model.load")
        self._fitted = fitted

    @property
    def method(self) -> str:
        """The method that found the classes."""
        return str(self._fitted.method)

    @property
    def k(self) -> int:
        """The number of classes."""
        return int(self._fitted.k)

    @property
    def centers(self) -> NDArray[np.float64]:
        """A row for each class and a column for each channel, in the image's units."""
        return np.asarray(self._fitted.centers)

    @property
    def thresholds(self) -> NDArray[np.float64]:
        """For one channel, the highest value of each class but the last. Empty for several."""
        return np.asarray(self._fitted.thresholds)

    @property
    def starts(self) -> NDArray[np.float64]:
        """The centers that the method started from; no rows if it needs no start."""
        return np.asarray(self._fitted.starts)

    @property
    def iterations(self) -> int | None:
        """The steps that the method took, if it iterates."""
        iterations: int | None = self._fitted.iterations
        return iterations

    @property
    def basis(self) -> str:
        """What the number of classes rests on, if it was found."""
        return str(self._fitted.basis)

    @property
    def runner_up(self) -> int | None:
        """Another number of classes that suits almost as well, if the choice was close."""
        runner_up: int | None = self._fitted.runner_up
        return runner_up

    @property
    def notices(self) -> tuple[str, ...]:
        """What may be unexpected about the fit. They are not saved."""
        return tuple(self._fitted.notices)

    def predict(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        nodata: float | None = None,
        channel_axis: int | None = None,
        axes: str | None = None,
        spacing: Spacing | None = None,
        smooth: bool = False,
        bias_field: bool = False,
        **options: Unpack[RunOptions],
    ) -> NDArray[Any]:
        """The labels of an image. ``segment(image, model=model)`` gives the full result.

        The parameters are those of `segment`.
        """
        steps = {"smooth": smooth, "bias_field": bias_field, **options}
        parts = segment_parts(image, self._fitted, mask, nodata, channel_axis, axes, spacing, steps)
        warn_of(parts["model"].notices)
        labels: NDArray[Any] = parts["labels"]
        return labels

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that `load` and the command line's ``--model`` read."""
        _native.save_model(os.fspath(path), self._fitted)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read a model file. Raises OSError if it is missing or is no valid model."""
        return cls(_native.load_model(os.fspath(path)))

    def __getstate__(self) -> tuple[str, tuple[str, ...]]:
        return self._fitted.to_json(), self.notices

    def __setstate__(self, state: tuple[str, tuple[str, ...]]) -> None:
        self._fitted = _native.model_from_json(state[0])
        self._fitted.notices = state[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._fitted.to_json() == other._fitted.to_json()

    def __hash__(self) -> int:
        return hash(self._fitted.to_json())

    def __repr__(self) -> str:
        return f"<isopleth.Model of {self.method}, k={self.k}>"


def native_model(model: Model | None) -> Any:
    """What C++ takes for the keyword `model`."""
    if not isinstance(model, Model | None):
        raise TypeError(f"model takes an isopleth.Model, not {model!r}; see Model.load")
    return model and model._fitted


def segment_parts(
    image: ArrayLike,
    given: Any,
    mask: ArrayLike | None,
    nodata: float | None,
    channel_axis: int | None,
    axes: str | None,
    spacing: Spacing | None,
    options: dict[str, Any],
    strokes: ArrayLike | None = None,
) -> dict[str, Any]:
    """The members of a `Segmentation`, by the `given` native model or by a fit."""
    if is_lazy(image):
        from . import _dask

        threads = options.get("threads")
        chunked = _dask.ChunkedImage(image, mask, nodata, channel_axis, axes, spacing, threads)
        parts = _dask.segment(chunked, given, strokes, options)
    else:
        pixels = as_image(image, mask, nodata, channel_axis, spacing, axes=axes)
        parts = _native.segment(pixels, given, strokes_on([pixels], [strokes]), options)
        shape = pixels.pixel_shape
        parts["labels"] = labels_of(parts["labels"], pixels)
        for name in {"memberships", "fractions"} & parts.keys():
            parts[name] = parts[name].reshape(*shape, parts["model"].k)
        if "field" in parts:
            channels = parts["black_levels"].shape[1:]
            parts["field"] = parts["field"].reshape(shape + (channels if channels != (1,) else ()))
    return parts | {"model": Model(parts["model"])}
