"""Automatic, repeatable segmentation of images and volumes by clustering.

>>> import isopleth
>>> isopleth.segment([[10, 12, 200, 11, 198]], k=2).labels
array([[1, 1, 2, 1, 2]], dtype=uint8)
"""

from . import _runtime as _runtime  # first, as it must precede the native module

# isort: split
from . import _native
from ._canvas import Canvas
from ._compare import Trial, compare
from ._evaluate import Evaluation, evaluate, pool
from ._export import export
from ._extract import Extraction, extract
from ._files import read, write
from ._image import Image
from ._malaria import InfectionCount, Smear, malaria
from ._measure import Measurements, measure
from ._model import Model
from ._notices import Notice
from ._objects import Objects, objects
from ._regions import Regions, regions
from ._segment import Segmentation, fit, segment

__version__: str = _native.version

__all__ = [
    "Canvas",
    "Evaluation",
    "Extraction",
    "Image",
    "InfectionCount",
    "Measurements",
    "Model",
    "Notice",
    "Objects",
    "Regions",
    "Segmentation",
    "Smear",
    "Trial",
    "compare",
    "evaluate",
    "export",
    "extract",
    "fit",
    "malaria",
    "measure",
    "objects",
    "pool",
    "read",
    "regions",
    "segment",
    "write",
]
