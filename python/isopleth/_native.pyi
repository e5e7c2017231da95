# The compiled module is private. The modules that wrap it carry the types.
from typing import Any

def __getattr__(name: str) -> Any: ...
