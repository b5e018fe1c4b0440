"""Speech emotion recognition by factor analysis.

>>> model = emofactor.load_model("models/light.h5")
>>> model.predict("call.wav").emotion
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from emofactor.errors import UserError

if TYPE_CHECKING:
    from emofactor.inference.model import Model

__version__ = "0.1.0"
__all__ = ["UserError", "load_model"]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that a recipe saved. Raises UserError if the file is not one."""
    from emofactor.inference.model import Model  # importing the package loads no numerical library

    return Model(path)
