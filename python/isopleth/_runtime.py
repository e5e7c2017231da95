"""Loads this environment's own oneTBB, if it has one, before the native module asks for any.

A process gets one library of that name. The system's is older, and would break packages that are
imported later and need theirs, such as scikit-learn-intelex.
"""

import ctypes
import os
import sys

_OWN_TBB = os.path.join(sys.prefix, "lib", "libtbb.so.12")

if os.path.exists(_OWN_TBB):
    ctypes.CDLL(_OWN_TBB)
