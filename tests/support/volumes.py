"""Volumes as ITK reads them."""

import numpy as np
import SimpleITK


def assert_same_place(a, b):
    first, second = SimpleITK.ReadImage(a), SimpleITK.ReadImage(b)
    assert first.GetSize() == second.GetSize()
    for name in "GetOrigin", "GetSpacing", "GetDirection":
        np.testing.assert_allclose(getattr(first, name)(), getattr(second, name)(), atol=1e-5)
