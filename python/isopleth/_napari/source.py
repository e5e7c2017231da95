"""An image layer as isopleth sees it: its axes, its pixels, and the place of its results."""

from __future__ import annotations

import math
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dask.array
import numpy as np

from .. import Image
from .._arrays import CHANNEL_DIMS, TIME_DIMS, without_channels
from .._image import as_image
from .files import Origin, blank, calibrated

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# Dask has few type annotations.
da: Any = dask.array

# What the sliders can be, by their number. The first is taken if the layer does not say.
SLIDER_AXES = {0: [""], 1: ["z", "t", "c"], 2: ["tz", "zc", "cz", "tc", "ct"]}
SLIDER_AXES[3] = ["tcz", "tzc", "ctz"]
AXIS_NAMES = {"t": "time", "z": "slices", "c": "channels"}
TIMES = " \N{MULTIPLICATION SIGN} "
# Of a layer that is not in memory, no more than this is loaded.
MOST_BYTES = 2 << 30
# A multiscale layer starts at its finest level of no more pixels than this.
HANDY_PIXELS = 1 << 25


def origin_of(layer: Any) -> Origin | None:
    """The file behind a layer, unless its pixels have since been cropped or projected."""
    origin: Origin | None = layer.metadata.get("isopleth")
    shape = tuple(layer.level_shapes[0])
    if origin is None or len(origin.axes) != len(shape):
        return None
    return origin if without_channels(shape, origin.axes) == origin.image.pixel_shape else None


def possible_axes(layer: Any) -> list[str]:
    """What the layer's axes can be, without that of RGB. The likeliest is first."""
    choices = [sliders + "yx" for sliders in SLIDER_AXES.get(layer.ndim - 2, [])]
    origin = origin_of(layer)
    if origin and "c" in origin.image.axes:
        choices = [axes for axes in choices if axes.find("c") == origin.axes.find("c")]
    elif layer.rgb:
        choices = [axes for axes in choices if "c" not in axes]
    labels = [str(label).lower() for label in layer.axis_labels]
    named = "".join(
        "c" if label in CHANNEL_DIMS else "t" if label in TIME_DIMS else label for label in labels
    )
    if named.endswith("yxc") and named[:-3] in ("", "z", "t", "tz") and not layer.rgb:
        choices.append(named)
    # Sliders that are named count even if the rows and columns are not.
    return sorted(choices, key=lambda axes: (axes != named, not named.startswith(axes[:-2])))


def usable_levels(layer: Any) -> list[int]:
    """The levels that can be loaded, from the finest; or else the coarsest."""
    levels = layer.data if layer.multiscale else [layer.data]
    return [index for index, level in enumerate(levels) if _fits([level])] or [len(levels) - 1]


def fellow_channels(layer: Any, images: Sequence[Any]) -> list[Any]:
    """The layers, itself among them, that may be the channels of one image."""

    def grid(each: Any) -> tuple[Any, ...]:
        origin = origin_of(each)
        file = origin.image if origin else None
        shapes = np.asarray(each.level_shapes).tolist()
        return id(file), each.source.path, each.rgb, shapes, [*each.scale], [*each.translate]

    return [layer] if layer.rgb else [each for each in images if grid(each) == grid(layer)]


def _fits(arrays: Sequence[Any]) -> bool:
    lazy = [array for array in arrays if not isinstance(array, np.ndarray)]
    return sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in lazy) <= MOST_BYTES


class Source:
    """One level of an image layer, or of several that are its channels.

    It is made on the window's thread. `load` and `chunked` touch no layer, and suit any thread.
    """

    def __init__(self, layer: Any, axes: str, level: int, together: Sequence[Any]) -> None:
        self.layer, self.axes, self.level = layer, axes, level
        self.pixel_axes = axes.replace("c", "")
        lengths = dict(zip(axes, map(int, layer.level_shapes[level]), strict=True))
        self.pixel_shape = tuple(lengths[axis] for axis in self.pixel_axes)
        # A result has one long step along a slider of channels, so that it shows with each.
        self.layer_shape = tuple(1 if axis == "c" else lengths[axis] for axis in axes)
        self._steps = np.divide(layer.level_shapes[0], self.layer_shape)

        self._arrays = [each.data[level] if each.multiscale else each.data for each in together]
        self._array_axes = axes + "c" * layer.rgb
        self._has_alpha = layer.rgb and self._arrays[0].shape[-1] == 4
        self._loaded: Image | None = None
        self._loading = threading.Lock()

        origin = origin_of(layer)
        self.path: str = origin.path if origin else layer.source.path or ""
        self.file = origin.image if origin else None
        # Of a file's channels, those to use. A model that names them suits other such files.
        self.channels: list[int] | None = None
        self._names: tuple[str, ...] = origin.image.channel_names if origin else ()
        origins = [origin_of(each) for each in together]
        if origin and origin.channel is not None and all(map(_is_as_read, together)):
            self._arrays = [np.moveaxis(origin.image.array, origin.image.axes.index("c"), -1)]
            self._array_axes += "c"
            chosen = sorted(each.channel for each in origins if each and each.channel is not None)
            self.channels = chosen if len(chosen) < self._arrays[0].shape[-1] else None
        elif len(together) > 1 or (origin and origin.channel is not None):
            self._names = ()

        self._file_grid = blank(self.pixel_shape, self.pixel_axes, self.file and self.file.geometry)
        state = self.placement()
        self.grid = calibrated(self._file_grid, axes, state)

    @property
    def fits_in_memory(self) -> bool:
        return _fits(self._arrays)

    @property
    def unit(self) -> str:
        """Of lengths, as it is shown."""
        return self.grid.unit.replace("um", "µm") or ("" if self.grid.spacing else "pixel")

    def describe(self) -> str:
        space = self.pixel_shape["t" in self.axes :]
        text = TIMES.join(map(str, reversed(space))) + " pixels"
        if spacing := self.grid.spacing:
            text += f" of {TIMES.join(f'{size:.4g}' for size in reversed(spacing))} {self.unit}"
        return text.rstrip() + (f", {self.pixel_shape[0]} time points" if "t" in self.axes else "")

    def load(self, at: Mapping[str, int] | None = None) -> Image:
        """All the pixels, which are then kept, or those `at` one time point or slice."""
        if at:
            return self._read(at)
        with self._loading:
            self._loaded = image = self._loaded or self._read({})
            return image

    def unload(self) -> None:
        self._loaded = None

    def chunked(self) -> tuple[Any, dict[str, Any]]:
        """A Dask array, and the keywords that say what it is."""
        values, axes, mask = self._joined(list(map(da.asarray, self._arrays)), {})
        return values, {"axes": axes, "mask": mask, "spacing": self.grid.spacing}

    def _read(self, at: Mapping[str, int]) -> Image:
        index = tuple(at.get(axis, slice(None)) for axis in self._array_axes)
        # Zarr would load what is indexed before its size is known.
        parts = [
            (array if isinstance(array, np.ndarray) else da.asarray(array))[index]
            for array in self._arrays
        ]
        if not _fits(parts):
            raise ValueError(
                f"this image is not in memory, and is larger than the {MOST_BYTES >> 30} GiB that "
                "the panel loads. Classes works on all of it; for the rest, crop it first"
            )
        values, axes, mask = self._joined(list(map(np.asarray, parts)), at)
        image = as_image(values, mask, self.file.nodata if self.file else None, axes=axes)
        image.geometry, image.channel_names = self.grid.geometry, self._names
        return image

    def _joined(self, parts: list[Any], at: Mapping[str, int]) -> tuple[Any, str, Any]:
        """The values, their axes and their mask."""
        axes = "".join(axis for axis in self._array_axes if axis not in at)
        if self._has_alpha:
            return parts[0][..., :3], axes, parts[0][..., 3] != 0
        mask: Any = self.file.mask if self.file else None
        if mask is not None:
            mask = mask.all(self.axes.index("c")) if mask.ndim > len(self.pixel_axes) else mask
            mask = mask[tuple(at.get(axis, slice(None)) for axis in self.pixel_axes)]
        if len(parts) > 1:
            return np.stack(parts, -1), axes + "c", mask
        return parts[0], axes, mask

    def placement(self) -> dict[str, Any]:
        """The state that puts a layer of `layer_shape` on the image, wherever that is now."""
        layer = self.layer
        first_center = layer.data_to_world((self._steps - 1) / 2)
        return {
            "scale": layer.scale * self._steps,
            "translate": layer.affine.inverse(first_center),
            "rotate": layer.rotate,
            "shear": layer.shear,
            "affine": layer.affine.affine_matrix,
            "units": layer.units,
            "axis_labels": layer.axis_labels,
        }

    def origin_of_results(self) -> Origin:
        return Origin(self.path, self._file_grid, self.axes)

    def pixel_at(self, world: ArrayLike) -> NDArray[np.float64]:
        """A place along `pixel_axes`, from one in the layer's world."""
        place = (np.asarray(self.layer.world_to_data(world)) + 0.5) / self._steps - 0.5
        return np.array(without_channels(tuple(place), self.axes))

    def in_layer(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """Places along `pixel_axes`, as those in a layer of `layer_shape`."""
        places = np.asarray(pixels, float)
        return np.insert(places, self.axes.index("c"), 0, -1) if "c" in self.axes else places


def _is_as_read(layer: Any) -> bool:
    origin = origin_of(layer)
    in_memory = isinstance(layer.data, np.ndarray)
    return bool(origin and in_memory and np.may_share_memory(layer.data, origin.image.array))
