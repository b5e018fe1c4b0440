"""Type names shared by all code. Importing them loads no numerical library."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any

Tree = dict[str, Any]  # nested dictionaries of arrays: what an archive holds
Settings = dict[str, Any]  # one section of the YAML settings
