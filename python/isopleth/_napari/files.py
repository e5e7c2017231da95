"""Files as layers and labels as files: napari's reader and writer, which the panel uses too."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import Image, read, write
from .._arrays import PIXEL_AXES, without_channels
from .._image import geometry_with

LayerData = tuple[Any, dict[str, Any], str]

# napari knows these by the same names.
LENGTH_UNITS = ("pm", "angstrom", "nm", "um", "mm", "cm", "m", "km", "inch", "ft")
# More channels than this get a slider, and not a layer each.
MOST_CHANNEL_LAYERS = 8
CHANNEL_COLORS = ("blue", "green", "red", "magenta", "cyan", "yellow", "bop orange", "gray")


@dataclass(frozen=True, eq=False)
class Origin:
    """What a layer's metadata keeps, under "isopleth", of the file behind it.

    `axes` are the layer's. `channel` is the one of `image` that it shows, if it shows only one.
    """

    path: str
    image: Image
    axes: str
    channel: int | None = None

    def __deepcopy__(self, memo: object) -> Origin:
        """A duplicate of a layer needs no second copy of the file's pixels."""
        return self


def blank(shape: tuple[int, ...], axes: str, geometry: Any) -> Image:
    """A grid that takes no memory."""
    return Image(np.broadcast_to(np.uint8(0), shape), axes, geometry=geometry)


def calibrated(grid: Image, axes: str, state: Mapping[str, Any]) -> Image:
    """`grid` with the pixel size that a layer with these axes, scale, affine and units shows."""
    space = [place for place, axis in enumerate(axes) if axis in "zyx"]
    stretch = np.linalg.norm(np.asarray(state["affine"])[:-1, :-1], axis=0)
    sizes = (np.abs(state["scale"]) * stretch)[space].tolist()
    lengths = [1 * state["units"][place] for place in space]
    unit = ""
    if lengths[-1].is_compatible_with("m"):
        unit = next((name for name in LENGTH_UNITS if lengths[-1].m_as(name) == 1), "um")
        sizes = [
            size * length.m_as(unit) if length.is_compatible_with(unit) else size
            for size, length in zip(sizes, lengths, strict=True)
        ]
    same_unit = unit == (grid.unit if grid.unit in LENGTH_UNITS else "")
    if same_unit and np.allclose(sizes, grid.spacing or 1, rtol=1e-9, atol=0):
        return grid
    return replace(grid, geometry=geometry_with(",".join(map(repr, sizes)) + unit, grid))


def reader_for(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    paths = path if isinstance(path, list) else [path]
    return read_layers if all(map(os.path.exists, paths)) else None


def read_layers(path: str | list[str]) -> list[LayerData]:
    """Several paths are the slices of one volume."""
    paths = path if isinstance(path, list) else [path]
    first = Path(paths[0])
    labels = not {".labels", ".strokes", ".seg"}.isdisjoint(first.suffixes[:-1])
    several = len(paths) > 1
    image = read(paths if several else first, labels=labels, volume=several)
    name = Path(first.name.removesuffix(".gz")).stem

    def layer(data: Any, axes: str, channel: int | None = None, **state: Any) -> LayerData:
        space = [axis for axis in axes if axis in "zyx"]
        sizes = dict(zip(space, image.spacing or (), strict=False))
        unit = image.unit if image.unit in LENGTH_UNITS else "pixel"
        common = {
            "name": name,
            "scale": [sizes.get(axis, 1) for axis in axes],
            "units": [unit if axis in sizes else "pixel" for axis in axes],
            "axis_labels": tuple(axes),
            "metadata": {"isopleth": Origin(os.path.abspath(first), image, axes, channel)},
        }
        return data, common | state, "image" if "rgb" in state else "labels"

    axes = image.pixel_axes
    if image.channel_axis is None:
        whole_numbers = labels and image.dtype.kind in "bui"
        return [layer(image.array, axes) if whole_numbers else layer(image.array, axes, rgb=False)]
    planes = np.moveaxis(image.array, image.channel_axis, 0)
    if len(planes) == 3 and image.dtype == np.uint8 and not image.channel_names:
        return [layer(np.moveaxis(planes, 0, -1), axes, rgb=True)]
    if len(planes) > MOST_CHANNEL_LAYERS:
        return [layer(planes, "c" + axes, rgb=False)]
    names = image.channel_names or [f"channel {index}" for index in range(len(planes))]
    colors = ("red", "green", "blue") if len(planes) == 3 and not image.channel_names else None
    return [
        layer(
            plane,
            axes,
            index,
            rgb=False,
            name=f"{name} {names[index]}",
            colormap=(colors or CHANNEL_COLORS)[index],
            blending="additive" if index else "translucent_no_depth",
        )
        for index, plane in enumerate(planes)
    ]


def refuse_to_replace(path: str, inputs: Sequence[str]) -> None:
    for each in inputs:
        if os.path.exists(path) and os.path.exists(each) and os.path.samefile(path, each):
            raise OSError(f"{path} is the image itself; choose another name")


def write_labels(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    labels = np.asarray(data[0] if state["multiscale"] else data)
    if labels.ndim > len(PIXEL_AXES) + ("isopleth" in state["metadata"]):
        raise ValueError(f"the labels have {labels.ndim} axes, but a file holds only t, z, y and x")
    axes, geometry = PIXEL_AXES[-labels.ndim :], None
    origin = state["metadata"].get("isopleth")
    if origin and len(origin.axes) == labels.ndim:
        axes = origin.axes
        if without_channels(labels.shape, axes) == origin.image.pixel_shape:
            geometry = origin.image.geometry
        # Labels that were opened may be corrected in place. Those made here name their image.
        if not np.may_share_memory(origin.image.array, labels):
            refuse_to_replace(path, [origin.path])
    if "c" in axes:
        labels = labels.squeeze(axes.index("c"))
    grid = calibrated(blank(labels.shape, axes.replace("c", ""), geometry), axes, state)
    write(path, labels, like=grid, labels=True)
    return [path]
