"""OME-Zarr through the package zarr, on behalf of src/io/zarr.cpp.

The module calls `answer`; the command starts this file as a program. Lists in requests and
answers have an entry for each of t, z, y, x and c.
"""

from __future__ import annotations

import itertools
import json
import math
import os
import shutil
import signal
import struct
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import pixel_type

AXES = "tzyxc"
# The order that the specification asks for.
WRITTEN_AXES = "tczyx"
AXIS_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
ZARR_FORMATS = {"0.4": 2, "0.5": 3}
LONGEST_SIDE_OF_LAST_LEVEL = 256

Json = dict[str, Any]


@dataclass
class Store:
    """The levels of an image from the finest on, and a letter for each of their axes."""

    levels: list[Any]
    axes: str

    def listed(self, values: Any, absent: Any) -> list[Any]:
        by_axis = dict(zip(self.axes, values, strict=True))
        return [by_axis.get(axis, absent) for axis in AXES]

    def own(self, values: list[Any]) -> tuple[Any, ...]:
        return tuple(values[AXES.index(axis)] for axis in self.axes)

    def place(self, request: Json, pixels: Any) -> tuple[tuple[slice, ...], Any]:
        """The request's index into the finest level, and its pixels with that level's axes."""
        ends = zip(self.own(request["start"]), self.own(request["shape"]), strict=True)
        values = np.frombuffer(pixels, pixel_type(self.levels[0].dtype))
        lengths = [request["shape"][AXES.index(axis)] for axis in AXES if axis in self.axes]
        order = sorted(self.axes, key=AXES.index)
        turned = values.reshape(lengths).transpose([order.index(axis) for axis in self.axes])
        return tuple(slice(start, start + length) for start, length in ends), turned


# What "describe" last found at each path, and the stores between "create" and "finish".
described: dict[str, Store] = {}
unfinished: dict[str, Store] = {}


def ome_attributes(group: Any) -> Json:
    attributes: Json = dict(group.attrs)
    return dict(attributes.get("ome", attributes))


def open_image(path: str, notices: list[str]) -> Any:
    import zarr

    # A LocalStore takes no name for a URL.
    group = zarr.open(zarr.storage.LocalStore(Path(path), read_only=True), mode="r")
    if not isinstance(group, zarr.Group):
        raise ValueError(
            "it is a plain Zarr array; name the OME-Zarr image that it is a level of, or open it "
            "in Python with dask.array.from_zarr"
        )
    attributes = ome_attributes(group)
    if "multiscales" in attributes:
        return group
    if "bioformats2raw.layout" in attributes and "plate" not in attributes:
        if "1" in group:
            notices.append("it holds several images, of which the first was read")
        return group["0"]
    raise ValueError("it is no OME-Zarr image; of a plate or collection, name one image's folder")


def axis_letters(axes: list[Json]) -> str:
    kinds = {"time": "t", "channel": "c"}
    names = [kinds.get(axis.get("type", ""), axis["name"].lower()) for axis in axes]
    if len(set(names)) < len(names) or not {"y", "x"} <= set(names) <= set(AXES):
        raise ValueError(f"its axes are {', '.join(names)}; y, x and any of t, z and c can be read")
    return "".join(names)


def placement(transforms: list[Json], count: int) -> tuple[list[float], list[float]]:
    """The one scale and translation that do what these do in turn."""
    scale, shift = np.ones(count), np.zeros(count)
    for step in transforms:
        if step["type"] == "scale":
            scale, shift = scale * step["scale"], shift * step["scale"]
        elif step["type"] == "translation":
            shift = shift + step["translation"]
        elif step["type"] != "identity":
            raise ValueError(f"its transformation of the type {step['type']} cannot be read")
    return scale.tolist(), shift.tolist()


def describe(path: str, _request: Json, _pixels: Any) -> Json:
    notices: list[str] = []
    group = open_image(path, notices)
    attributes = ome_attributes(group)
    image = attributes["multiscales"][0]
    if not all(isinstance(axis, dict) for axis in image.get("axes", [None])):
        raise ValueError("only versions 0.4 and 0.5 of OME-Zarr can be read")
    finest = image["datasets"][0]
    array = group[finest["path"]]
    # Such a codec would run whatever a chunk holds.
    if any(type(codec).__name__ == "Pickle" for codec in (*array.filters, *array.compressors)):
        raise ValueError("its chunks are pickled, and pickles are never read")
    store = described[path] = Store([array], axis_letters(image["axes"]))
    if array.ndim != len(store.axes) or 0 in (*array.shape, *array.chunks):
        raise ValueError(f"it names {len(store.axes)} axes for an array of shape {array.shape}")
    key = "coordinateTransformations"
    scale, shift = placement([*finest.get(key, []), *(image.get(key) or [])], array.ndim)
    shape = store.listed(array.shape, 1)
    channels = (attributes.get("omero") or {}).get("channels", [])
    names = [str(channel.get("label") or "") for channel in channels]
    return {
        "shape": shape,
        "chunk": store.listed(map(min, array.chunks, array.shape), 1),
        "chunk_bytes": float(math.prod(array.chunks) * array.dtype.itemsize),
        "type": pixel_type(array.dtype).name,
        "scale": store.listed(scale, 1),
        "translation": store.listed(shift, 0),
        "units": store.listed((str(axis.get("unit") or "") for axis in image["axes"]), ""),
        "channel_names": names if len(names) == shape[-1] else [],
        "notices": notices,
    }


def read(path: str, request: Json, pixels: Any) -> Json:
    from zarr.buffer import default_buffer_prototype

    index, values = described[path].place(request, pixels)
    target = default_buffer_prototype().nd_buffer.from_numpy_array(values)
    described[path].levels[0].get_basic_selection(index, out=target)
    return {}


def create(path: str, request: Json, _pixels: Any) -> Json:
    import zarr

    version = os.environ.get("ISOPLETH_OME_ZARR") or "0.5"
    if version not in ZARR_FORMATS:
        raise ValueError(f"ISOPLETH_OME_ZARR is {version!r}; give 0.4 or 0.5")
    lengths = dict(zip(AXES, request["shape"], strict=True))
    store = Store([], "".join(a for a in WRITTEN_AXES if lengths[a] > 1 or a in "yx"))
    unfinished[path] = store
    options: Json = {"zarr_format": ZARR_FORMATS[version]}
    group = zarr.create_group(zarr.storage.LocalStore(Path(path)), **options)
    # Blosc is the one codec that all readers of 0.4 have.
    layout: Json = {"dimension_names": list(store.axes)}
    if version == "0.4":
        layout = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
        layout["compressors"] = {"id": "blosc", "cname": "zstd", "clevel": 1}

    datasets = []
    for level in itertools.count():
        steps = np.array([2**level if axis in "yx" else 1 for axis in store.axes])
        shape = (-(-np.array(store.own(request["shape"])) // steps)).tolist()
        chunks = tuple(map(min, store.own(request["chunk"]), shape))
        store.levels.append(
            group.create_array(
                str(level), shape=shape, chunks=chunks, dtype=request["type"], **layout
            )
        )
        transforms = [{"type": "scale", "scale": (steps * store.own(request["scale"])).tolist()}]
        if any(shift := store.own(request["translation"])):
            transforms.append({"type": "translation", "translation": shift})
        datasets.append({"path": str(level), "coordinateTransformations": transforms})
        if max(shape[-2:]) <= LONGEST_SIDE_OF_LAST_LEVEL:
            break

    axes = [
        {"name": axis, "type": AXIS_TYPES[axis]} | ({"unit": unit} if unit else {})
        for axis, unit in zip(store.axes, store.own(request["units"]), strict=True)
    ]
    stamp = {"version": version}
    own_stamp = stamp if version == "0.4" else {}
    labels = request["labels"] and np.dtype(request["type"]).kind in "iu"
    image = {
        "name": "labels" if labels else "image",
        "type": "nearest",
        "axes": axes,
        "datasets": datasets,
    }
    attributes: Json = {"multiscales": [image | own_stamp]}
    if labels:
        attributes["image-label"] = own_stamp
    group.attrs.update(attributes if version == "0.4" else {"ome": stamp | attributes})
    return {}


def write(path: str, request: Json, pixels: Any) -> Json:
    store = unfinished[path]
    index, values = store.place(request, pixels)
    # One chunk at a time, so that none is written after another's error has removed the store.
    for channel in range(request["shape"][-1]):
        own = tuple(slice(channel, channel + 1) if a == "c" else slice(None) for a in store.axes)
        place = tuple(own[i] if a == "c" else index[i] for i, a in enumerate(store.axes))
        store.levels[0][place] = values[own]
    return {}


def finish(path: str, _request: Json, _pixels: Any) -> Json:
    """Each level takes every second row and column of the one before, so labels stay labels."""
    for fine, coarse in itertools.pairwise(unfinished[path].levels):
        starts = map(range, itertools.repeat(0), coarse.shape, coarse.chunks)
        for start in itertools.product(*starts):
            index = [slice(at, at + size) for at, size in zip(start, coarse.chunks, strict=True)]
            doubled = [slice(2 * part.start, 2 * part.stop) for part in index[-2:]]
            coarse[*index] = fine[*index[:-2], *doubled][..., ::2, ::2]
    del unfinished[path]
    return {}


VERBS = {verb.__name__: verb for verb in (describe, read, create, write, finish)}


def answer(path: str | os.PathLike[str], text: str, pixels: Any) -> str:
    request = json.loads(text)
    try:
        return json.dumps(VERBS[request["do"]](os.fspath(path), request, pixels), allow_nan=False)
    except ImportError:
        cause = "OME-Zarr needs the package zarr; run `pip install 'isopleth[zarr]'`"
    except json.JSONDecodeError as error:
        cause = f"the store is corrupt: its metadata is no JSON ({error})"
    except (OSError, ValueError) as error:
        cause = str(error)
    except Exception as error:  # Each codec has errors of its own.
        cause = f"the store is corrupt ({type(error).__name__}: {error})"
    return json.dumps({"error": cause.encode(errors="replace").decode()})


def serve() -> None:
    """Answers until the command ends, and leaves no unfinished store even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sizes = struct.Struct("=4Q")
    try:
        while head := requests.read(sizes.size):
            path_size, text_size, given, wanted = sizes.unpack(head)
            path, text = os.fsdecode(requests.read(path_size)), requests.read(text_size).decode()
            pixels = requests.read(given) if given else bytearray(wanted)
            reply = answer(path, text, pixels).encode()
            answers.write(struct.pack("=Q", len(reply)) + reply)
            answers.write(pixels if wanted else b"")
            answers.flush()
    finally:
        for path in unfinished:
            shutil.rmtree(path, ignore_errors=True)


if __name__ == "__main__":
    serve()
