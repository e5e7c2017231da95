"""Contact sheets: the worst results of a set, each beside its image and its truth."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage import segmentation

import isopleth
from bench.scores import Array, Window

ROWS = 4
PANEL_SIDE = 400
CAPTION_HEIGHT = 16
TINTS = np.array([(1, 0, 0), (0, 0.4, 1), (1, 1, 0), (0, 1, 0), (1, 0, 1), (0, 1, 1), (1, 0.5, 0)])


def shown_colors(image: isopleth.Image) -> Array:
    """Three channels from the first to the last, last among the axes."""
    axis = image.channel_axis
    values = image.array[..., None] if axis is None else np.moveaxis(image.array, axis, -1)
    return values[..., np.linspace(0, values.shape[-1] - 1, 3).astype(int)]


def stretched(colors: Array) -> Array:
    low, high = np.nanpercentile(colors, [0.5, 99.5])
    shares: Array = np.nan_to_num((colors - low) / ((high - low) or 1))
    return shares.clip(0, 1)


def resized(values: Array) -> Array:
    scale = PANEL_SIDE / max(values.shape[:2])
    rows, columns = ((np.arange(int(n * scale)) / scale).astype(int) for n in values.shape[:2])
    return np.asarray(values[np.ix_(rows, columns)])


def painted(colors: Array, labels: Array) -> Array:
    """Labels as a tint, with white outlines."""
    tint = TINTS[(labels.astype(int) - 1) % len(TINTS)]
    picture = np.where(labels[..., None] > 0, (colors + tint) / 2, colors)
    picture[segmentation.find_boundaries(labels, mode="inner")] = 1
    return picture


@dataclass
class Row:
    score: float
    name: str
    image: isopleth.Image
    # The first is the truth, or what else the others should resemble.
    labels: dict[str, Array]
    window: Window = ()

    def panels(self) -> dict[str, Array]:
        """Of a volume, the slice that has most of the truth."""
        colors = shown_colors(self.image)[self.window]
        maps = {title: labels[self.window] for title, labels in self.labels.items()}
        truth = next(iter(maps.values()))
        plane = np.count_nonzero(truth, axis=(1, 2)).argmax() if truth.ndim == 3 else slice(None)
        colors = stretched(resized(colors[plane]))
        pictures = {title: painted(colors, resized(each[plane])) for title, each in maps.items()}
        return {f"{self.score:.2f}  {self.name}": colors} | pictures


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)

    def add(self, row: Row) -> None:
        self.rows = sorted([*self.rows, row], key=lambda each: each.score)[:ROWS]

    def save(self, path: Path) -> None:
        rows = [row.panels() for row in self.rows]
        heights = [len(next(iter(panels.values()))) + CAPTION_HEIGHT for panels in rows]
        sheet = Image.new("RGB", (len(rows[0]) * PANEL_SIDE, sum(heights)))
        for top, panels in zip(np.cumsum([0, *heights[:-1]]).tolist(), rows, strict=True):
            for column, (title, picture) in enumerate(panels.items()):
                left = column * PANEL_SIDE
                ImageDraw.Draw(sheet).text((left + 2, top + 2), title)
                panel = Image.fromarray((255 * picture).astype(np.uint8))
                sheet.paste(panel, (left, top + CAPTION_HEIGHT))
        path.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(path)
