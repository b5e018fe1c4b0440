"""Type names shared by the numerical code."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Tree = dict[str, Any]  # nested dictionaries of arrays: what an archive holds
Settings = dict[str, Any]  # one section of the YAML settings
